"""Sort and rank a column once, for everything that asks about its order."""

from collections.abc import Hashable, Iterator
from dataclasses import dataclass
from functools import cached_property, lru_cache
from typing import Any
from weakref import WeakKeyDictionary

import numpy as np
from scipy.special import ndtri

from .._table.model import Column, Table


class Ranks:
    """The rows in order, missing ones last, and the bounds of the runs of ties."""

    def __init__(self, values: np.ndarray) -> None:
        self.values = np.asarray(values, dtype=float)
        order, ordered = sort(self.values)
        self.order = order.astype(np.int32)
        self.n_present = int(np.searchsorted(ordered, np.nan))
        changes = _run_bounds(ordered[: self.n_present])
        self.n_distinct = int(np.count_nonzero(changes)) - 1
        # Without ties the bounds would take as much memory as the order.
        self._bounds = None if changes.all() else changes.nonzero()[0].astype(np.int32)

    @property
    def bounds(self) -> np.ndarray:
        """Run i of equal values is `order[bounds[i]:bounds[i + 1]]`."""
        if self._bounds is None:
            return np.arange(self.n_present + 1, dtype=np.int32)
        return self._bounds

    @cached_property
    def commonest_share(self) -> float:
        """The share of the present rows that hold the commonest value."""
        commonest = 1 if self._bounds is None else np.diff(self._bounds).max()
        return float(commonest / max(self.n_present, 1))

    def value_at(self, positions: np.ndarray | int) -> np.ndarray:
        return self.values[self.order[positions]]

    def average(self) -> np.ndarray:
        """Rank from 1, with ties at their mean rank. Missing values get NaN."""
        bounds = self.bounds
        return self._by_row((bounds[:-1] + bounds[1:] + 1) / 2, np.nan)

    def dense(self) -> np.ndarray:
        """Number the distinct values in order, from 0. Missing values get -1."""
        return self._by_row(np.arange(self.n_distinct), -1)

    def percentiles(self) -> np.ndarray:
        """Give the share of rows below each, ties counting half. Missing gets 0.5."""
        return self._by_row(_middles(self.bounds), 0.5)

    @cached_property
    def normal_scores(self) -> np.ndarray:
        """Standardised, in half precision. Missing values get 0, which is the mean."""
        if self._bounds is None:
            return self._by_row(_untied_scores(self.n_present), 0)
        return self._by_row(_normal_scores(self._bounds), 0)

    def _by_row(self, per_run: np.ndarray, if_missing: float) -> np.ndarray:
        if self._bounds is not None:
            per_run = np.repeat(per_run, np.diff(self._bounds))
        by_row = np.full(len(self.order), if_missing, dtype=per_run.dtype)
        by_row[self.order[: self.n_present]] = per_run
        return by_row


_RANKED: WeakKeyDictionary[Column, Ranks] = WeakKeyDictionary()


def ranks_of(column: Column) -> Ranks:
    """Rank a column's values. The ranks are kept for as long as the column lives."""
    if column not in _RANKED:
        _RANKED[column] = Ranks(column.values)
    return _RANKED[column]


def occurrences(ordered: np.ndarray, values: Any, slack: float = 0) -> np.ndarray:
    below = np.searchsorted(ordered, values - slack)
    return np.asarray(np.searchsorted(ordered, values + slack, "right") - below)


def _middles(bounds: np.ndarray) -> np.ndarray:
    return (bounds[:-1] + bounds[1:]) / (2 * bounds[-1])


def _normal_scores(bounds: np.ndarray) -> np.ndarray:
    scores, shares = ndtri(_middles(bounds)), np.diff(bounds) / bounds[-1]
    scores -= shares @ scores
    return (scores / (np.sqrt(shares @ scores**2) or 1)).astype(np.float16)


@lru_cache(maxsize=1)
def _untied_scores(n_rows: int) -> np.ndarray:
    return _normal_scores(np.arange(n_rows + 1))


@dataclass(frozen=True, eq=False)
class SortedColumn:
    """One column's segments, end to end. `ends_run` marks the last row of each run."""

    rows: np.ndarray
    ends_run: np.ndarray
    lengths: np.ndarray
    n_rows: int


def sort(values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Give the rows in order, missing ones last, and the values in that order."""
    if (missing := np.isnan(values)).any():
        # A single NaN would keep NumPy from its vectorised sort.
        present = np.flatnonzero(~missing)
        order = np.append(present[np.argsort(values[present])], np.flatnonzero(missing))
    else:
        order = np.argsort(values)
    return order, values[order]


def _filled_sparse(table: Table) -> np.ndarray:
    matrix = table.wide_sparse
    return np.flatnonzero([] if matrix is None else np.diff(matrix.indptr))


def varying_names(table: Table) -> list[Hashable]:
    """Name the columns that `sort_columns` yields."""
    return [*table.names[_filled_sparse(table)], *(c.name for c in table.columns)]


def sort_columns(table: Table) -> Iterator[SortedColumn]:
    matrix: Any = table.wide_sparse
    for position in _filled_sparse(table).tolist():
        stored = slice(matrix.indptr[position], matrix.indptr[position + 1])
        order = np.argsort(matrix.data[stored])
        rows, values = matrix.indices[stored][order], matrix.data[stored][order]
        zero = int(np.searchsorted(values, 0))
        yield _toward(rows, _run_bounds(values), zero, zero, table.n_rows)
    yield from map(sort_column, table.columns)


def sort_column(column: Column) -> SortedColumn:
    if column.has_levels:
        codes = column.codes()
        lengths = np.bincount(codes)
        rows = np.argsort(codes.astype(np.min_scalar_type(len(lengths))), kind="stable")
        ends_run = np.zeros(len(rows), dtype=bool)
        ends_run[np.cumsum(lengths) - 1] = True
        return SortedColumn(rows.astype(np.int32), ends_run, lengths, len(rows))
    values = column.values if column.values_differ else column.values * 0
    order, ordered = sort(values)
    changes = _run_bounds(ordered)
    bounds = np.flatnonzero(changes)
    commonest = np.diff(bounds).argmax()
    return _toward(order, changes, bounds[commonest], bounds[commonest + 1], len(order))


def _run_bounds(ordered: np.ndarray) -> np.ndarray:
    """Mark the bounds of the runs. Missing values sort last, as one run."""
    changes = np.ones(len(ordered) + 1, dtype=bool)
    np.not_equal(ordered[1:], ordered[:-1], out=changes[1:-1])
    changes[np.searchsorted(ordered, np.nan) + 1 : -1] = False
    return changes


def _toward(
    rows: np.ndarray, changes: np.ndarray, low: int, high: int, n_rows: int
) -> SortedColumn:
    """Make a segment up to position `low`, and another down to position `high`."""
    return SortedColumn(
        np.concatenate([rows[:low], rows[high:][::-1]], dtype=np.int32),
        np.concatenate([changes[1 : low + 1], changes[high:-1][::-1]]),
        np.array([length for length in (low, len(rows) - high) if length]),
        n_rows,
    )
