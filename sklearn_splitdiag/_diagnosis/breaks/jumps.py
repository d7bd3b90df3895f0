"""Compare the rows before and after each cut of a series: real, placebo and later."""

from dataclasses import dataclass

import numpy as np

from ..._schemes.earlier_cuts import CutWindows, EarlierCuts

# The constants were tuned on the series that benchmarks/forward.py lists as tuning.
# Added to a share's variance, so that a handful of rare events is no jump.
_SHARE_VARIANCE = 0.02
# A window's variance counts as at least this part of the usual one.
_USUAL_VARIANCE = 0.1
# The real cut is named in advance, and a later one is the best of many.
_REAL_CUT_WEIGHT = 1.15


@dataclass(frozen=True, eq=False)
class Jump:
    """The largest z of a measure from the real cut on, and in each earlier stretch."""

    z: float
    placebo: np.ndarray
    before: slice
    after: slice


def share_jumps(
    cuts: EarlierCuts, codes: np.ndarray, weights: np.ndarray
) -> list[Jump]:
    """Find the largest jumps in the share of any code from 1 up, by a z-test."""
    width = int(codes.max()) + 1
    counts = np.bincount(
        cuts.segment * width + codes, weights, (len(cuts.edges) - 1) * width
    )
    jumps = []
    for windows, before, after in _sums(cuts, counts.reshape(-1, width).T):
        n_before, n_after = before.sum(axis=0), after.sum(axis=0)
        with np.errstate(divide="ignore", invalid="ignore"):
            pooled = (before + after) / (n_before + n_after)
            variance = pooled * (1 - pooled) + _SHARE_VARIANCE
            z = np.abs(after / n_after - before / n_before)
            z /= np.sqrt(variance * (1 / n_before + 1 / n_after))
        jumps.append(_jump(cuts, windows, z[1:].max(axis=0, initial=0)))
    return jumps


def mean_jumps(
    cuts: EarlierCuts, values: np.ndarray, weights: np.ndarray, least_variance: float
) -> list[Jump]:
    """Find the largest jumps in the mean, against the windows' own variance."""
    steps = (values - cuts.previous_mean(values))[: cuts.n_train]
    steps = steps[~np.isnan(steps)]
    # A column that is constant within dates varies only from one to the next.
    least_variance += steps @ steps / max(len(steps), 1) / 4
    weights, values = weights * ~np.isnan(values), np.nan_to_num(values)
    powers = np.stack([weights, weights * values, weights * values**2])
    jumps = []
    for windows, *sides in _sums(cuts, np.add.reduceat(powers, cuts.edges[:-1], 1)):
        counts, totals, squares = np.stack(sides, axis=1)
        with np.errstate(divide="ignore", invalid="ignore"):
            means = totals / counts
            variances = np.maximum(squares / counts - means**2, 0)
            usual = np.nan_to_num(variances[0, windows.cut <= cuts.real]).mean()
            variance = variances.mean(axis=0) + _USUAL_VARIANCE * usual
            z = np.abs(means[1] - means[0])
            z /= np.sqrt((variance + least_variance) * (1 / counts).sum(axis=0))
        # One or two values are outliers, however many rows of a date repeat them.
        n_after = cuts.edges[windows.end] - cuts.edges[windows.cut]
        z[counts[1] < np.minimum(n_after, 3) - 0.5] = 0
        if cuts.gap > cuts.longest_gap:
            # A trend moves in proportion to the time that is skipped.
            across = (windows.start < cuts.real) & (windows.cut >= cuts.real)
            z[across] *= cuts.longest_gap / cuts.gap
        jumps.append(_jump(cuts, windows, z))
    return jumps


def _sums(
    cuts: EarlierCuts, sums: np.ndarray
) -> list[tuple[CutWindows, np.ndarray, np.ndarray]]:
    """Add up the segments' sums, in the windows before and after each cut."""
    running = np.zeros((len(sums), len(cuts.edges)))
    np.cumsum(sums, axis=1, out=running[:, 1:])
    return [
        (
            w,
            running[:, w.stop] - running[:, w.start],
            running[:, w.end] - running[:, w.cut],
        )
        for w in cuts.windows
    ]


def _jump(cuts: EarlierCuts, windows: CutWindows, z: np.ndarray) -> Jump:
    z = np.where(np.isfinite(z), z, 0)
    is_placebo = windows.cut < cuts.real
    placebo = np.zeros(cuts.n_stretches)
    np.maximum.at(placebo, cuts.stretch_of_edge[windows.cut[is_placebo]], z[is_placebo])
    z[windows.cut == cuts.real] *= _REAL_CUT_WEIGHT
    best = np.where(is_placebo, -1, z).argmax()
    start, stop, cut, end = (
        int(cuts.edges[edge[best]])
        for edge in (windows.start, windows.stop, windows.cut, windows.end)
    )
    return Jump(float(z[best]), placebo, slice(start, stop), slice(cut, end))
