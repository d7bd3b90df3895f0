"""Compare the rows before and after each cut of a series: real, placebo and later."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

# The constants were tuned on the series that benchmarks/forward.py lists as tuning.
# Short windows place a jump, and long ones find a change in a share of the rows.
_SHORT_WINDOWS, _FEWEST_ROWS, _LONG = 32, 8, 4
# Cuts closer together than this part of a window would all give the same jump.
_CUTS_PER_WINDOW = 12
# Added to a share's variance, so that a handful of rare events is no jump.
_SHARE_VARIANCE = 0.02
# A window's variance counts as at least this part of the usual one.
_USUAL_VARIANCE = 0.1
# The real cut is named in advance, and a later one is the best of many.
_REAL_CUT_WEIGHT = 1.15


@dataclass(frozen=True, eq=False)
class Windows:
    """For each cut, the edges of the rows before it and of the rows after it."""

    start: np.ndarray
    stop: np.ndarray
    cut: np.ndarray
    end: np.ndarray


@dataclass(frozen=True, eq=False)
class Jump:
    """The largest z of a measure from the real cut on, and in each earlier stretch."""

    z: float
    placebo: np.ndarray
    before: slice
    after: slice


class Cuts:
    """Where a series, in time order and with its training rows first, can be cut."""

    def __init__(self, times: np.ndarray, n_train: int) -> None:
        # Part of a date is seldom like the whole, so a shared one counts as tested.
        self.first_test = n_train
        n_train = int(np.searchsorted(times[:n_train], times[n_train])) or n_train
        self.times, self.n_train, self.n_test = times, n_train, len(times) - n_train
        is_first = np.r_[True, times[1:] != times[:-1]]
        self.date = np.cumsum(is_first) - 1
        self.date_starts = np.flatnonzero(is_first)
        self.short = max(_FEWEST_ROWS, n_train // _SHORT_WINDOWS)
        self.long = _LONG * self.short
        stride = max(1, min(self.short, self.n_test) // _CUTS_PER_WINDOW)
        kept = np.diff(self.date_starts // stride, prepend=-1) > 0
        self.edges = np.union1d(self.date_starts[kept], [n_train, len(times)])
        self.real = int(np.searchsorted(self.edges, n_train))
        self.segment = np.repeat(np.arange(len(self.edges) - 1), np.diff(self.edges))

    @cached_property
    def gap(self) -> float:
        """The time that the real cut skips, if no step in training is as long."""
        steps = np.diff(self.times[: self.n_train + 1])
        return float(steps[-1]) if steps[-1] > 1.5 * steps[:-1].max(initial=0) else 0.0

    @property
    def gap_rows(self) -> float:
        """The rows that the gap would hold, at the pace of training."""
        return self.gap / self._span * self.n_train

    @property
    def longest_gap(self) -> float:
        """Placebo cuts that skipped more would be too few."""
        return self._span / 3

    @property
    def _span(self) -> float:
        return float(self.times[self.n_train - 1] - self.times[0])

    @cached_property
    def windows(self) -> list[Windows]:
        after = min(self.long, max(self.n_train // 6, self.short))
        both = (
            self._windows(self.short, self.short),
            self._windows(3 * self.long, after),
        )
        return [w for w in both if (w.cut < self.real).any() and self.real in w.cut]

    def _windows(self, n_before: int, n_after: int) -> Windows:
        # No window may be just the part of a date with which the table ends.
        sizes = np.diff(self.date_starts[1:])
        whole_date = int(sizes.min()) if len(sizes) else 1
        edges, least_before = self.edges, max(min(n_after, self.n_test), self.short)
        n_after = min(max(n_after, whole_date), self.n_test)
        stop = cut = np.arange(1, len(edges) - 1)
        if self.gap:
            placebo = cut[cut < self.real]
            moment = self.times[edges[placebo]] - min(self.gap, self.longest_gap)
            rows = np.searchsorted(self.times, moment, side="right")
            stop = np.r_[cut, np.minimum(np.searchsorted(edges, rows), placebo)]
            cut = np.r_[cut, placebo]
        start = np.maximum(
            np.searchsorted(edges, edges[stop] - n_before, "right") - 1, 0
        )
        end = np.searchsorted(edges, edges[cut] + n_after)
        # A placebo cut sees no test row, or a break would raise its own yardstick.
        fits = end <= np.where(cut < self.real, self.real, len(edges) - 1)
        fits &= edges[stop] >= least_before
        return Windows(start[fits], stop[fits], cut[fits], end[fits])

    @cached_property
    def _stretch_of_edge(self) -> np.ndarray:
        """Number the stretches of training, a short window each, that hold a cut."""
        stretch = self.edges // self.short
        cuts = self.windows[0].cut if self.windows else np.empty(0, dtype=int)
        used = np.unique(stretch[cuts[cuts < self.real]])
        return np.minimum(np.searchsorted(used, stretch), len(used) - 1)

    @property
    def n_stretches(self) -> int:
        return int(self._stretch_of_edge.max()) + 1

    @property
    def can_judge(self) -> bool:
        """Whether there are placebo cuts enough to compare with one another."""
        return self.n_train >= 3 * _FEWEST_ROWS and self.n_stretches >= 2

    def previous_mean(self, values: np.ndarray) -> np.ndarray:
        """Give each row the mean of the date before its own, or NaN."""
        present = ~np.isnan(values)
        totals = np.add.reduceat(np.where(present, values, 0), self.date_starts)
        counts = np.add.reduceat(present, self.date_starts, dtype=float)
        return np.r_[np.nan, totals / np.where(counts, counts, np.nan)][self.date]

    def share_jumps(self, codes: np.ndarray, weights: np.ndarray) -> list[Jump]:
        """Find the largest jumps in the share of any code from 1 up, by a z-test."""
        width = int(codes.max()) + 1
        counts = np.bincount(
            self.segment * width + codes, weights, (len(self.edges) - 1) * width
        )
        jumps = []
        for windows, before, after in self._sums(counts.reshape(-1, width).T):
            n_before, n_after = before.sum(axis=0), after.sum(axis=0)
            with np.errstate(divide="ignore", invalid="ignore"):
                pooled = (before + after) / (n_before + n_after)
                variance = pooled * (1 - pooled) + _SHARE_VARIANCE
                z = np.abs(after / n_after - before / n_before)
                z /= np.sqrt(variance * (1 / n_before + 1 / n_after))
            jumps.append(self._jump(windows, z[1:].max(axis=0, initial=0)))
        return jumps

    def mean_jumps(
        self, values: np.ndarray, weights: np.ndarray, least_variance: float
    ) -> list[Jump]:
        """Find the largest jumps in the mean, against the windows' own variance."""
        steps = (values - self.previous_mean(values))[: self.n_train]
        steps = steps[~np.isnan(steps)]
        # A column that is constant within dates varies only from one to the next.
        least_variance += steps @ steps / max(len(steps), 1) / 4
        weights, values = weights * ~np.isnan(values), np.nan_to_num(values)
        powers = np.stack([weights, weights * values, weights * values**2])
        jumps = []
        for windows, *sides in self._sums(np.add.reduceat(powers, self.edges[:-1], 1)):
            counts, totals, squares = np.stack(sides, axis=1)
            with np.errstate(divide="ignore", invalid="ignore"):
                means = totals / counts
                variances = np.maximum(squares / counts - means**2, 0)
                usual = np.nan_to_num(variances[0, windows.cut <= self.real]).mean()
                variance = variances.mean(axis=0) + _USUAL_VARIANCE * usual
                z = np.abs(means[1] - means[0])
                z /= np.sqrt((variance + least_variance) * (1 / counts).sum(axis=0))
            # One or two values are outliers, however many rows of a date repeat them.
            n_after = self.edges[windows.end] - self.edges[windows.cut]
            z[counts[1] < np.minimum(n_after, 3) - 0.5] = 0
            if self.gap > self.longest_gap:
                # A trend moves in proportion to the time that is skipped.
                across = (windows.start < self.real) & (windows.cut >= self.real)
                z[across] *= self.longest_gap / self.gap
            jumps.append(self._jump(windows, z))
        return jumps

    def _sums(self, sums: np.ndarray) -> list[tuple[Windows, np.ndarray, np.ndarray]]:
        """Add up the segments' sums, in the windows before and after each cut."""
        running = np.zeros((len(sums), len(self.edges)))
        np.cumsum(sums, axis=1, out=running[:, 1:])
        return [
            (
                w,
                running[:, w.stop] - running[:, w.start],
                running[:, w.end] - running[:, w.cut],
            )
            for w in self.windows
        ]

    def _jump(self, windows: Windows, z: np.ndarray) -> Jump:
        z = np.where(np.isfinite(z), z, 0)
        is_placebo = windows.cut < self.real
        placebo = np.zeros(self.n_stretches)
        np.maximum.at(
            placebo, self._stretch_of_edge[windows.cut[is_placebo]], z[is_placebo]
        )
        z[windows.cut == self.real] *= _REAL_CUT_WEIGHT
        best = np.where(is_placebo, -1, z).argmax()
        start, stop, cut, end = (
            int(self.edges[edge[best]])
            for edge in (windows.start, windows.stop, windows.cut, windows.end)
        )
        return Jump(float(z[best]), placebo, slice(start, stop), slice(cut, end))
