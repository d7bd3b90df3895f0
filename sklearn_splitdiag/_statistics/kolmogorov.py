"""The largest two-sample Kolmogorov-Smirnov distance over the columns.

With m test and k training rows, the gap after t test and r training rows is
t·k − r·m, a whole number, so ties stay ties. It is first taken at the ends of bins.
Only the few bins that could hold a larger gap are then scanned row by row.
"""

from collections.abc import Iterable, Iterator

import numpy as np
import pandas as pd

from .._schemes.batch import Batch
from .._table.model import Table
from .counting import BLOCK_CELLS, SETS_AT_ONCE, RowSets
from .ranks import SortedColumn, sort_columns, varying_names


class _Block:
    """A few sorted columns, cut into bins that end where runs end."""

    def __init__(self, columns: list[SortedColumn], width: int) -> None:
        self.ends_run = np.concatenate([column.ends_run for column in columns])
        segment_bounds = np.hstack([0, *(c.lengths for c in columns)]).cumsum()
        runs = np.append(0, np.flatnonzero(self.ends_run) + 1)
        # A bin is one long run, or the short runs that start in one window.
        opens_bin = np.ones(len(runs), dtype=bool)
        opens_bin[1:-1] = np.diff(runs[:-1] // width) > 0
        opens_bin[1:-1] |= np.diff(runs[1:]) >= width
        opens_bin[np.searchsorted(runs, segment_bounds)] = True
        bounds = runs[opens_bin]
        self.bins = RowSets(np.concatenate([column.rows for column in columns]), bounds)
        self.has_interior = np.diff(np.flatnonzero(opens_bin)) > 1
        self.longest_scan = int(self.bins.sizes[self.has_interior].max(initial=0))
        segment_bins = np.searchsorted(bounds, segment_bounds)
        self.segment_start = np.repeat(segment_bins[:-1], np.diff(segment_bins))
        self.rows_passed = bounds[1:] - bounds[self.segment_start]
        column_starts = np.cumsum([0, *(len(column.rows) for column in columns[:-1])])
        self.column_bins = np.searchsorted(bounds, column_starts)

    def _passed(self, mask: np.ndarray, dtype: type[np.integer]) -> np.ndarray:
        running = self.bins.running(mask)
        passed = running.take(self.segment_start, axis=0)
        np.subtract(running[1:], passed, out=passed)
        return passed.astype(dtype, copy=False)

    def gaps(self, batch: Batch) -> np.ndarray:
        """Take the signed gap at the end of each bin: bins × splits."""
        n = len(batch.test)
        dtype = np.int32 if n * int(batch.n_test.max()) < 2**31 else np.int64
        m, k = batch.n_test.astype(dtype), batch.n_train.astype(dtype)
        gaps = self._passed(batch.test, dtype)
        if batch.train is None:
            gaps *= n
            gaps -= self.rows_passed.astype(dtype)[:, None] * (m if np.ptp(m) else m[0])
        else:
            gaps *= k
            gaps -= self._passed(batch.train, dtype) * m
        return gaps

    def screen(self, batch: Batch, largest: np.ndarray) -> tuple[np.ndarray, ...]:
        """Raise `largest` to the gaps at the bins' ends, and list bins to scan.

        Give the bins, their splits, the gaps at their start, and the most within.
        """
        gaps = self.gaps(batch)
        sizes = np.abs(gaps)
        np.maximum(largest, sizes.max(axis=0), out=largest)
        # A gap that must come back down can rise by at most this much per row.
        slope = batch.n_test * batch.n_train / (batch.n_test + batch.n_train)
        floor = np.maximum(largest - self.longest_scan * slope - 1, -1)
        near = sizes > floor.astype(sizes.dtype)
        near[1:] |= near[:-1].copy()
        near &= self.has_interior[:, None]
        bins, splits = np.divmod(np.flatnonzero(near), len(batch))
        start = np.where(self.segment_start[bins] == bins, 0, gaps[bins - 1, splits])
        ceiling = np.maximum(np.abs(start), sizes[bins, splits])
        ceiling = ceiling + self.bins.sizes[bins] * slope[splits]
        kept = ceiling >= largest[splits]
        return bins[kept], splits[kept], start[kept], ceiling[kept]

    def scan(
        self, batch: Batch, bins: np.ndarray, splits: np.ndarray, start: np.ndarray
    ) -> np.ndarray:
        """Find the largest gap inside each of the given bins, for its split."""
        largest = np.empty(len(bins), dtype=np.int64)
        step = BLOCK_CELLS // max(self.longest_scan, 1)
        for some in (slice(i, i + step) for i in range(0, len(bins), step)):
            first, stop = self.bins.bounds[[bins[some], bins[some] + 1]]
            positions = first + np.arange((stop - first).max())[:, None]
            inside, own = positions < stop, splits[some]
            np.minimum(positions, stop - 1, out=positions)
            cells = self.bins.rows[positions] * np.intp(len(batch)) + own
            in_test = batch.test.take(cells)
            in_train = 1 - in_test if batch.train is None else batch.train.take(cells)
            steps = in_test * batch.n_train[own] - in_train * batch.n_test[own]
            steps[0] += start[some]
            gaps = np.abs(np.cumsum(steps, axis=0, out=steps), out=steps)
            gaps *= inside & self.ends_run[positions]
            largest[some] = gaps.max(axis=0)
        return largest


class KolmogorovSmirnov:
    """KS distances of the columns in `names`, which are those that vary."""

    notes: tuple[str, ...] = ()

    def __init__(self, table: Table) -> None:
        self.names = varying_names(table)
        self.blocks = list(bin_columns(sort_columns(table), table.n_rows))

    def evaluate(self, batch: Batch) -> np.ndarray:
        largest = np.zeros(len(batch), dtype=np.int64)
        screened = [(block, block.screen(batch, largest)) for block in self.blocks]
        for block, (bins, splits, start, ceiling) in screened:
            kept = ceiling >= largest[splits]
            inner = block.scan(batch, bins[kept], splits[kept], start[kept])
            np.maximum.at(largest, splits[kept], inner)
        return largest / (batch.n_test * batch.n_train)

    def column_distances(self, batch: Batch, names: pd.Index) -> pd.Series:
        """Take each named column's exact distance, for a batch of one split."""
        largest = [np.empty(0)]
        for block in self.blocks:
            ends = block.gaps(batch)[:, 0].astype(np.int64)
            gaps, bins = np.abs(ends), np.flatnonzero(block.has_interior)
            start = np.where(block.segment_start[bins] == bins, 0, ends[bins - 1])
            gaps[bins] = block.scan(batch, bins, np.zeros_like(bins), start)
            largest.append(np.maximum.reduceat(gaps, block.column_bins))
        distances = np.concatenate(largest) / (batch.n_test[0] * batch.n_train[0])
        own = pd.Index(self.names, dtype=object, tupleize_cols=False)
        return pd.Series(distances, own, name="ks_distance").reindex(names).fillna(0)


def bin_columns(columns: Iterable[SortedColumn], n_rows: int) -> Iterator[_Block]:
    # Wider bins are fewer to count, and longer to scan.
    width = int(np.clip(np.sqrt(n_rows) / 4, 8, 127))
    pending: list[SortedColumn] = []
    n_bins = 0
    for column in columns:
        pending.append(column)
        n_bins += len(column.lengths) + len(column.rows) // width
        if n_bins >= SETS_AT_ONCE:
            yield _Block(pending, width)
            pending, n_bins = [], 0
    if pending:
        yield _Block(pending, width)
