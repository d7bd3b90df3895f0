"""How much of a best score is luck, for having been picked among several."""

from collections.abc import Callable, Hashable, Mapping, Sequence

import numpy as np

from ..uncertainty import Units
from .intervals import CrossValidated

_DRAWS = 400
# Sums over this many batches of units show how the candidates' errors go together.
_MOST_BATCHES = 1024
# The noise that is added for the pick, in standard errors.
NOISE = 0.7
# A candidate that is this many standard errors behind had no chance to be picked.
_OUT_OF_REACH = 3

Errors = Mapping[Hashable, np.ndarray]


def contenders(standing: np.ndarray, best: int, leader: CrossValidated) -> np.ndarray:
    """List the candidates that might have won on other rows, the winner first."""
    low = leader.interval(leader.measured, 0.68)[0]
    reach = _OUT_OF_REACH * (leader.centre - low)
    near = np.flatnonzero(standing >= standing[best] - reach)
    return np.append(best, near[near != best])


def luck_of_best(
    scores: Mapping[Hashable, Sequence[CrossValidated]],
    pick: Callable[[Errors], np.ndarray],
    levels: Mapping[Hashable, np.ndarray],
    units: Units,
    rng: np.random.Generator,
) -> dict[Hashable, float]:
    """Give, for each scoring, how far the first contender's level is too high.

    Draw errors Z as the test rows would give them. The scores plus aZ and the scores
    less Z/a are independent. So pick by the first, and the second is a fair score of
    the pick. To first order, a = 1 is picking on a bootstrap sample and scoring on the
    rows that it leaves out (Tsamardinos et al. 2018).
    """
    measured = {key: [one.measure(units) for one in of] for key, of in scores.items()}
    replays = any(one.scale.is_replayed for of in measured.values() for one in of)
    batches = units.batches if replays else units.codes % _MOST_BATCHES
    normal = rng.standard_normal((_DRAWS // 2, batches.max() + 1))
    normal = np.vstack([normal, -normal])
    errors = {}
    for key, of in measured.items():
        sums = [np.bincount(batches, m.scale.slope(m.loss) * m.influence) for m in of]
        errors[key] = normal @ np.nan_to_num(sums).T
    picked = pick({key: NOISE * error for key, error in errors.items()})
    luck = {}
    for key, error in errors.items():
        fair = levels[key][picked] - error[np.arange(_DRAWS), picked] / NOISE
        # A search that cannot pick otherwise has no luck, not even by rounding.
        luck[key] = max(0.0, levels[key][0] - fair.mean()) if picked.any() else 0.0
    return luck
