"""How much of a best score is luck, for having been picked among several."""

from collections.abc import Callable, Mapping, Sequence
from typing import TypeVar

import numpy as np

from .intervals import CrossValidated

_DRAWS = 400
# Sums over this many batches of units show how the candidates' errors go together.
_MOST_BATCHES = 1024
# A candidate that is this many standard errors behind had no chance to be picked.
_OUT_OF_REACH = 3

Name = TypeVar("Name")


def contenders(standing: np.ndarray, best: int, leader: CrossValidated) -> np.ndarray:
    """List the candidates that might have won on other rows, the winner first."""
    reach = _OUT_OF_REACH * (leader.centre - leader.interval(0.68)[0])
    near = np.flatnonzero(standing >= standing[best] - reach)
    return np.append(best, near[near != best])


def luck_of_best(
    scores: Mapping[Name, Sequence[CrossValidated]],
    levels: Mapping[Name, np.ndarray],
    pick: Callable[[Mapping[Name, np.ndarray]], np.ndarray],
    rng: np.random.Generator,
) -> dict[Name, float]:
    """Give, for each scoring, how far the first contender's level is too high.

    Draw errors Z as the test rows would give them. The scores plus Z and the scores
    less Z are independent. So pick by the first, and the second is a fair score of the
    pick. To first order, that is picking on a bootstrap sample and scoring on the rows
    that it leaves out (Tsamardinos et al. 2018).
    """
    leader, *others = next(iter(scores.values()))
    if not others:
        return dict.fromkeys(scores, 0.0)
    units = leader.units
    measured = {key: [one.measure(units) for one in of] for key, of in scores.items()}
    replays = any(one.scale.is_replayed for of in measured.values() for one in of)
    batches = units.batches if replays else units.codes % _MOST_BATCHES
    normal = rng.standard_normal((_DRAWS // 2, batches.max() + 1))
    normal = np.vstack([normal, -normal])
    errors = {}
    for key, of in measured.items():
        sums = [np.bincount(batches, m.scale.slope(m.loss) * m.influence) for m in of]
        errors[key] = normal @ np.nan_to_num(sums).T
    picked = pick(errors)
    luck = {}
    for key, error in errors.items():
        fair = levels[key][picked] - error[np.arange(_DRAWS), picked]
        # A search that cannot pick otherwise has no luck, not even by rounding.
        luck[key] = max(0.0, levels[key][0] - fair.mean()) if picked.any() else 0.0
    return luck
