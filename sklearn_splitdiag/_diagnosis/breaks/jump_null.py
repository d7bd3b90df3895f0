"""Put the jumps of all measures on one scale, and say how large they ordinarily get.

Training holds only a few stretches as long as the test period: too few to rank it
among. So each jump is divided by the largest that placebo cuts gave, and that ratio is
compared with a smooth law for how far a series breaks its own records. The constants
were fitted on the tuning series of benchmarks/forward.py.
"""

from collections.abc import Sequence

import numpy as np

from ..._schemes.earlier_cuts import EarlierCuts
from .jumps import Jump

# Each measure's family, and the z that it may reach even in a history without jumps.
_MEASURES = {
    "missing": ("missing", 1.6),
    "extreme": ("extreme", 0.65),
    "large": ("large", 1.6),
    "zero": ("zero", 1.6),
    "value": ("value", 2.7),
    "repeats": ("repeats", 2.0),
    "level": ("means", 2.0),
    "size": ("means", 2.0),
    "steps": ("means", 2.0),
}
# Causes come before their symptoms: a stuck value also moves the level.
CAUSES_FIRST = list(_MEASURES)
# A ratio above r turns up _RATE * r ** -_TAIL times in a period as long as training.
_RATE, _TAIL = 12.0, 6.0
# The quantile of the placebo stretches' own ratios that counts as 1.
_ORDINARY = 0.75
# Levels and spreads break their records by more than shares do, as trends turn.
_WANDERING = 1.15


def jump_ratios(measures: Sequence[str], jumps: Sequence[Jump]) -> np.ndarray:
    """Divide each jump by its usual size at the placebo cuts."""
    if not jumps:
        return np.empty(0)
    families = np.array([_MEASURES[measure][0] for measure in measures])
    least = np.array([_MEASURES[measure][1] for measure in measures])
    placebo = np.array([jump.placebo for jump in jumps])
    count = placebo.shape[1]
    # The largest of a very few stretches is often far below the next one's.
    caution = 1 + 4 / count**2
    scales = np.hypot(least, caution * placebo.max(axis=1))
    # Each stretch is judged as the test period is, by stretches that share no window
    # with it. Many columns, or erratic ones, break records often and are forgiven more.
    apart = np.abs(np.arange(count)[:, None] - np.arange(count)) > min(3, count // 8)
    others = np.stack([placebo[:, far].max(axis=1) for far in apart], axis=1)
    ratios = placebo / np.hypot(least[:, None], caution * others)
    for family in set(families):
        worst = ratios[families == family].max(axis=0)
        scales[families == family] *= max(1, np.quantile(worst, _ORDINARY))
    scales[families == "means"] *= _WANDERING
    return np.array([jump.z for jump in jumps]) / scales


def ordinary_ratios(cuts: EarlierCuts, count: int) -> np.ndarray:
    """Give evenly spaced quantiles of the largest ratio in an unbroken test period."""
    length = max(cuts.n_test, cuts.short) / cuts.n_train
    # Further ahead, a series also meets seasons that a short history has not shown.
    rate = _RATE * length * max(1, 0.75 + length)
    chances = (np.arange(count) + 0.5) / count
    return (rate / -np.log(chances)) ** (1 / _TAIL)
