"""Sort each column once, into the segments along which the KS distance is scanned.

A segment lists rows from one end of a column toward its commonest value, whose rows
then need no visit: they are the zeros of a sparse column. A category has one segment
for each level. The two sides are compared wherever a run of tied values ends.
"""

from collections.abc import Hashable, Iterator
from dataclasses import dataclass

import numpy as np
from scipy import sparse

from .._table.model import Column, Table

# From about here, sorting whole numbers is faster than `argsort`.
_PACKED_ROWS = 5000


@dataclass(frozen=True, eq=False)
class SortedColumn:
    """One column's segments, end to end. `ends_run` marks the last row of each run."""

    rows: np.ndarray
    ends_run: np.ndarray
    lengths: np.ndarray
    n_rows: int


def sort(values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Give the rows in order, missing ones last, and the values in that order."""
    if len(values) < _PACKED_ROWS:
        order = np.argsort(values)
        return order, values[order]
    with np.errstate(over="ignore"):
        bits = values.astype(np.float32).view(np.int32)
    # These keys rise with the values, and carry their row in their lower half.
    keys = (
        (bits ^ ((bits >> 31) | np.int32(-(2**31)))).view(np.uint32).astype(np.uint64)
    )
    keys <<= np.uint64(32)
    keys |= np.arange(len(keys), dtype=np.uint64)
    keys.sort()
    order = keys.astype(np.uint32).astype(np.intp)
    # A merge sort is quick on what is nearly in order, and settles the last digits.
    nearly = values[order]
    finish = np.argsort(nearly, kind="stable")
    return order[finish], nearly[finish]


def _filled_sparse(table: Table) -> np.ndarray:
    matrix = table.wide_sparse
    return np.flatnonzero([] if matrix is None else np.diff(matrix.indptr))


def varying_names(table: Table) -> list[Hashable]:
    """Name the columns that `sort_columns` yields."""
    return [*table.names[_filled_sparse(table)], *(c.name for c in table.columns)]


def sort_columns(table: Table) -> Iterator[SortedColumn]:
    for position in _filled_sparse(table).tolist():
        yield sort_sparse_column(table.wide_sparse, position)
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
    changes = run_bounds(ordered)
    bounds = np.flatnonzero(changes)
    commonest = np.diff(bounds).argmax()
    return _toward(order, changes, bounds[commonest], bounds[commonest + 1], len(order))


def sort_sparse_column(matrix: sparse.csc_array, position: int) -> SortedColumn:
    stored = slice(matrix.indptr[position], matrix.indptr[position + 1])
    order = np.argsort(matrix.data[stored])
    values = matrix.data[stored][order]
    zero = int(np.searchsorted(values, 0))
    return _toward(
        matrix.indices[stored][order], run_bounds(values), zero, zero, matrix.shape[0]
    )


def run_bounds(ordered: np.ndarray) -> np.ndarray:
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
