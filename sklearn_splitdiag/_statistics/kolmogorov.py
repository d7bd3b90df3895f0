"""The largest two-sample Kolmogorov-Smirnov distance over the columns.

With m test and k training rows, the gap after t test and r training rows is
t·k − r·m, a whole number, so ties stay ties. It is first taken at the ends of bins.
Only the few bins that could hold a larger gap are then scanned row by row.
"""

from collections.abc import Hashable, Iterable, Iterator
from dataclasses import dataclass

import numpy as np
import pandas as pd

from .._schemes.batch import Batch
from .._table.model import Column, Table
from .counting import RowSets
from .lanes import Lanes, column_lanes, sparse_lanes

_BINS_PER_SLAB = 1024
_SCAN_CELLS = 2**18


@dataclass(frozen=True, eq=False)
class _Suspects:
    """Bins that may hide a split's largest gap, with the gap at their start."""

    bins: np.ndarray
    splits: np.ndarray
    start_gap: np.ndarray
    ceiling: np.ndarray


class _Slab:
    """The lanes of a few columns, cut into bins that end where runs end."""

    def __init__(self, columns: list[Lanes], width: int) -> None:
        self.ends_run = np.concatenate([lanes.ends_run for lanes in columns])
        lane_bounds = np.cumsum(
            np.concatenate([[0], *(lanes.lengths for lanes in columns)])
        )
        runs = np.append(0, np.flatnonzero(self.ends_run) + 1)
        # A bin is one long run, or the short runs that start in one window.
        opens_bin = np.ones(len(runs), dtype=bool)
        opens_bin[1:-1] = (np.diff(runs[:-1] // width) > 0) | (
            np.diff(runs[1:]) >= width
        )
        opens_bin[np.searchsorted(runs, lane_bounds)] = True
        bounds = runs[opens_bin]
        self.bins = RowSets(np.concatenate([lanes.rows for lanes in columns]), bounds)
        self.has_interior = np.diff(np.flatnonzero(opens_bin)) > 1
        self.longest_scan = int(self.bins.sizes[self.has_interior].max(initial=0))
        lane_bins = np.searchsorted(bounds, lane_bounds)
        self.lane_start = np.repeat(lane_bins[:-1], np.diff(lane_bins))
        self.rows_passed = bounds[1:] - bounds[self.lane_start]
        column_starts = np.cumsum([0, *(len(lanes.rows) for lanes in columns[:-1])])
        self.column_bins = np.searchsorted(bounds, column_starts)

    def _passed(self, mask: np.ndarray, dtype: type[np.integer]) -> np.ndarray:
        running = self.bins.running(mask)
        passed = running.take(self.lane_start, axis=0)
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

    def screen(self, batch: Batch, largest: np.ndarray) -> _Suspects:
        """Raise `largest` to the gaps at the bins' ends, and list bins to scan."""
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
        start = np.where(self.lane_start[bins] == bins, 0, gaps[bins - 1, splits])
        ceiling = np.maximum(np.abs(start), sizes[bins, splits])
        ceiling = (
            ceiling
            + (self.bins.bounds[bins + 1] - self.bins.bounds[bins]) * slope[splits]
        )
        kept = ceiling >= largest[splits]
        return _Suspects(bins[kept], splits[kept], start[kept], ceiling[kept])

    def scan(
        self, batch: Batch, bins: np.ndarray, splits: np.ndarray, start: np.ndarray
    ) -> np.ndarray:
        """Find the largest gap inside each of the given bins, for its split."""
        first, stop = self.bins.bounds[bins], self.bins.bounds[bins + 1]
        positions = first + np.arange((stop - first).max())[:, None]
        inside = positions < stop
        np.minimum(positions, stop - 1, out=positions)
        cells = self.bins.rows[positions] * np.intp(len(batch)) + splits
        in_test = batch.test.reshape(-1)[cells]
        in_train = (
            1 - in_test if batch.train is None else batch.train.reshape(-1)[cells]
        )
        steps = in_test * batch.n_train[splits] - in_train * batch.n_test[splits]
        steps[0] += start
        gaps = np.abs(np.cumsum(steps, axis=0, out=steps), out=steps)
        gaps *= inside & self.ends_run[positions]
        return gaps.max(axis=0)

    def pieces(self, chosen: np.ndarray) -> Iterator[np.ndarray]:
        step = _SCAN_CELLS // max(self.longest_scan, 1)
        return (chosen[i : i + step] for i in range(0, len(chosen), step))


class KolmogorovSmirnov:
    """KS distances of the columns in `names`, which are those that vary."""

    notes: tuple[str, ...] = ()

    def __init__(self, table: Table, extra: Iterable[Column] = ()) -> None:
        self.names: list[Hashable] = []
        self.slabs: list[_Slab] = []
        width = int(np.clip(np.sqrt(table.n_rows) / 4, 8, 127))
        pending: list[Lanes] = []
        n_bins = 0
        for name, lanes in _all_lanes(table, extra):
            self.names.append(name)
            pending.append(lanes)
            n_bins += len(lanes.lengths) + len(lanes.rows) // width
            if n_bins >= _BINS_PER_SLAB:
                self.slabs.append(_Slab(pending, width))
                pending, n_bins = [], 0
        if pending:
            self.slabs.append(_Slab(pending, width))

    def evaluate(self, batch: Batch) -> np.ndarray:
        largest = np.zeros(len(batch), dtype=np.int64)
        screened = [slab.screen(batch, largest) for slab in self.slabs]
        for slab, found in zip(self.slabs, screened, strict=True):
            for piece in slab.pieces(
                np.flatnonzero(found.ceiling >= largest[found.splits])
            ):
                splits = found.splits[piece]
                inner = slab.scan(
                    batch, found.bins[piece], splits, found.start_gap[piece]
                )
                np.maximum.at(largest, splits, inner)
        return largest / (batch.n_test * batch.n_train)

    def binned_distances(self, batch: Batch) -> np.ndarray:
        """Take each column's distance at the bins' ends only: columns × splits."""
        gaps = [
            np.maximum.reduceat(np.abs(slab.gaps(batch)), slab.column_bins)
            for slab in self.slabs
        ]
        return np.concatenate(gaps) / (batch.n_test * batch.n_train)

    def column_distances(self, batch: Batch, names: pd.Index) -> pd.Series:
        """Take each named column's exact distance, for a batch of one split."""
        largest = [np.empty(0)]
        for slab in self.slabs:
            ends = slab.gaps(batch)[:, 0].astype(np.int64)
            gaps = np.abs(ends)
            for bins in slab.pieces(np.flatnonzero(slab.has_interior)):
                start = np.where(slab.lane_start[bins] == bins, 0, ends[bins - 1])
                gaps[bins] = slab.scan(batch, bins, np.zeros_like(bins), start)
            largest.append(np.maximum.reduceat(gaps, slab.column_bins))
        distances = pd.Series(
            np.concatenate(largest) / (batch.n_test[0] * batch.n_train[0]),
            index=pd.Index(self.names, dtype=object, tupleize_cols=False),
            name="ks_distance",
        )
        return distances.reindex(names, fill_value=0.0)


def _all_lanes(
    table: Table, extra: Iterable[Column]
) -> Iterator[tuple[Hashable, Lanes]]:
    if table.wide_sparse is not None:
        names = list(table.names)
        for position in np.flatnonzero(np.diff(table.wide_sparse.indptr)).tolist():
            yield names[position], sparse_lanes(table.wide_sparse, position)
    for column in (*table.columns, *extra):
        yield column.name, column_lanes(column)
