"""Compare a returned column between two runs, and tell a scaler from a leak."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from .alterations import Alteration
from .matching import are_equal

# Sums taken in another order differ in their last digits, and variances in more.
_ROUNDING_STEPS, _SHARE_OF_SPREAD = 100, 1e-6
# Labels repeat. The ranks of a measurement do not.
_ROWS_PER_LABEL = 5


@dataclass(frozen=True, eq=False, kw_only=True)
class Movement:
    """How one column answered one alteration.

    `rows`, with their values `before` and `after`, are a few to show: the earliest
    that moved, and then others. `tested` counts the rows whose whole future, or whose
    own target, was hidden, and `n_moved` those of them that moved.
    """

    alteration: Alteration
    rows: np.ndarray
    before: np.ndarray
    after: np.ndarray
    moved: np.ndarray
    n_moved: int
    # Whether all rows moved as a scaler's do. None if the values are too few to tell.
    is_rescaled: bool | None
    is_renumbered: bool


def are_numbers(*columns: np.ndarray) -> bool:
    return all(values.dtype.kind in "iufb" for values in columns)


def tolerance(values: np.ndarray, precision: float) -> float:
    """Give the largest change in a column that rounding could explain."""
    if values.dtype.kind != "f" or not (finite := values[np.isfinite(values)]).size:
        return 0.0
    precision = max(precision, float(np.finfo(values.dtype).eps))
    finite = finite.astype(float)
    size, spread = np.abs(finite).mean(), np.abs(finite - finite.mean()).mean()
    return float(_ROUNDING_STEPS * precision * size + _SHARE_OF_SPREAD * spread)


def differ(before: np.ndarray, after: np.ndarray, allowed: float) -> np.ndarray:
    moved = ~are_equal(before, after)
    if allowed and are_numbers(before, after):
        moved[moved] = ~(np.abs(before[moved] - after[moved].astype(float)) <= allowed)
    return moved


def rescaling(before: np.ndarray, after: np.ndarray, allowed: float) -> bool | None:
    """Whether one increasing straight line takes all values to their new ones."""
    if not are_numbers(before, after):
        return False
    finite = np.isfinite(before)
    if not finite.any() or differ(before[~finite], after[~finite], 0).any():
        return False
    old, new = before[finite].astype(float), after[finite].astype(float)
    if np.ptp(old) <= allowed:
        return None if len(pd.unique(new)) == 1 else False
    if not np.isfinite(new).all():
        return False
    centred = old - old.mean()
    slope = centred @ new / (centred @ centred)
    misfit = np.abs(new - new.mean() - slope * centred).max()
    if slope <= 0 or misfit > allowed * (1 + slope):
        return False
    # Any two values lie on a line.
    between = (old > old.min() + allowed) & (old < old.max() - allowed)
    return not _is_count(old, new, slope) if between.any() else None


def _is_count(old: np.ndarray, new: np.ndarray, slope: float) -> bool:
    """Whether a column counts rows, or totals what is still to come."""
    if min(old.min(), new.min()) < 0:
        return False
    steps = np.diff(old)
    is_sorted = len(steps) > 10 and ((steps <= 0).all() or (steps >= 0).all())
    is_total = is_sorted and np.isclose(slope, 1)
    return bool(is_total or not (np.r_[old, new] % 1).any())


def recodes(values: np.ndarray, target: np.ndarray) -> bool:
    """Whether a column is the target again, maybe logged, binned or relabelled."""
    pairs = pd.DataFrame({"target": target, "value": values}).dropna().drop_duplicates()
    in_order = pairs.sort_values("target")["value"]
    return pairs["target"].is_unique and (
        in_order.is_monotonic_increasing
        or not are_numbers(values, target)
        or len(pairs) == 2
    )


def is_centred(values: np.ndarray) -> bool:
    return are_numbers(values) and abs(np.nanmean(values)) < 1e-5 * np.nanstd(values)


def is_renumbering(before: np.ndarray, after: np.ndarray) -> bool:
    """Whether whole numbers became others, one to one and in the same order."""
    if not are_numbers(before, after) or (np.r_[before, after] % 1 > 0).any():
        return False
    return np.array_equal(*(pd.factorize(v, sort=True)[0] for v in (before, after)))


def are_label_codes(values: np.ndarray, times: np.ndarray) -> bool:
    """Whether a column numbers a few labels without holes, and is no countdown."""
    codes, levels = pd.factorize(values, sort=True)
    return bool(
        1 < len(levels) <= len(values) / _ROWS_PER_LABEL
        and (np.diff(levels) == 1).all()
        and (np.diff(codes[np.argsort(times)]) > 0).any()
    )
