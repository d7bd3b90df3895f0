"""The scheme of a forward split: placebo cuts, and the windows around each."""

from typing import NamedTuple

import numpy as np

from .._table.model import Column

# Short windows place a jump, and long ones find a change in a share of the rows.
_SHORT_WINDOWS, _FEWEST_ROWS, _LONG = 32, 8, 4
# Cuts closer together than this part of a window would all give the same jump.
_CUTS_PER_WINDOW = 12


class CutWindows(NamedTuple):
    """For each cut, the edges of the rows before it and of the rows after it."""

    start: np.ndarray
    stop: np.ndarray
    cut: np.ndarray
    end: np.ndarray


class EarlierCuts:
    """The splits that are like a forward one: cuts of its own training rows.

    `rows` are the training rows in time order, then the test rows. Every other
    position here is a place in `rows`.
    """

    def __init__(self, time: Column, train: np.ndarray, test: np.ndarray) -> None:
        in_order = [s[np.argsort(time.values[s], kind="stable")] for s in (train, test)]
        self.time, self.rows = time, np.concatenate(in_order)
        times, n_train = time.values[self.rows], len(train)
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
        self.real = real = int(np.searchsorted(self.edges, n_train))
        self.segment = np.repeat(np.arange(len(self.edges) - 1), np.diff(self.edges))
        # The time that the real cut skips, if no step in training is as long.
        steps = np.diff(times[: n_train + 1])
        self.gap = float(steps[-1] * (steps[-1] > 1.5 * steps[:-1].max(initial=0)))
        self._span = float(times[n_train - 1] - times[0])
        # Placebo cuts that skipped more would be too few.
        self.longest_gap = self._span / 3
        after = min(self.long, max(n_train // 6, self.short))
        sizes = (self.short, self.short), (3 * self.long, after)
        both = (self._windows(*size) for size in sizes)
        self.windows = [w for w in both if real in w.cut and (w.cut < real).any()]
        # Number the stretches of training, a short window each, that hold a cut.
        stretch = self.edges // self.short
        cuts = self.windows[0].cut if self.windows else np.empty(0, dtype=int)
        used = np.unique(stretch[cuts[cuts < real]])
        self.stretch_of_edge = np.minimum(np.searchsorted(used, stretch), len(used) - 1)
        self.n_stretches = len(used)
        # Whether there are placebo cuts enough to compare with one another.
        self.can_judge = n_train >= 3 * _FEWEST_ROWS and self.n_stretches >= 2

    @property
    def gap_rows(self) -> float:
        """The rows that the gap would hold, at the pace of training."""
        return self.gap / self._span * self.n_train

    def _windows(self, n_before: int, n_after: int) -> CutWindows:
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
        start = (np.searchsorted(edges, edges[stop] - n_before, "right") - 1).clip(0)
        end = np.searchsorted(edges, edges[cut] + n_after)
        # A placebo cut sees no test row, or a break would raise its own yardstick.
        fits = end <= np.where(cut < self.real, self.real, len(edges) - 1)
        fits &= edges[stop] >= least_before
        return CutWindows(start[fits], stop[fits], cut[fits], end[fits])
