"""Equal rows by their hashes, and nearest rows. No n x n matrix is ever held."""

from collections.abc import Callable, Iterator, Sequence
from typing import Any

import numpy as np
from scipy import sparse
from scipy.spatial import KDTree

from .._table.model import Column

# Scores held at once. This bounds the memory of every search.
_BLOCK_CELLS = 2**19
# In more dimensions a tree visits most rows, and a matrix product is quicker.
_TREE_DIMENSIONS = 4
# SplitMix64's multiplier and increment.
_MULTIPLIER = np.uint64(0xBF58476D1CE4E5B9)
_INCREMENT = np.uint64(0x9E3779B97F4A7C15)
# A sparse matrix's columns are salted from here, apart from the dense ones.
_FIRST_SPARSE_SALT = 2**30


def nearest(
    points: np.ndarray, queries: np.ndarray, count: int, own: np.ndarray | None = None
) -> tuple[np.ndarray, np.ndarray]:
    """Give each query's `count` nearest points and their distances, nearest first.

    `own` holds the row of `points` that each query is. That row is passed over.
    """
    if points.shape[1] <= _TREE_DIMENSIONS:
        spare = own is not None
        count = min(count, len(points) - spare)
        tree = KDTree(points, balanced_tree=False, compact_nodes=False)
        distances, rows = tree.query(queries, np.arange(1, count + spare + 1))
        if own is None:
            return rows, distances
        kept = np.argsort(rows == own[:, None], axis=1, kind="stable")[:, :count]
        return np.take_along_axis(rows, kept, 1), np.take_along_axis(distances, kept, 1)
    # Far from the origin, the products below would lose the differences.
    centre = points.mean(axis=0)
    points, queries = points - centre, queries - centre
    half_norms = np.einsum("ij,ij->i", points, points)[:, None] / 2
    rows, scores = highest_scoring(
        lambda block: points[block] @ queries.T - half_norms[block],
        len(points),
        len(queries),
        count,
        own=own,
    )
    squares = np.einsum("ij,ij->i", queries, queries)[:, None] - 2 * scores
    return rows, np.sqrt(np.maximum(squares, 0))


def highest_scoring(
    scores: Callable[[slice], np.ndarray],
    n_rows: int,
    n_queries: int,
    count: int,
    own: np.ndarray | None = None,
) -> tuple[np.ndarray, np.ndarray]:
    """Give each query's `count` best rows and their scores, best first.

    `scores` gives a new array for a block of rows, as rows x queries. `own` holds the
    row that each query is. That row is passed over.
    """
    count = min(count, n_rows - (own is not None))
    step = max(_BLOCK_CELLS // max(n_queries, 1), 2 * count)

    def block_from(start: int) -> np.ndarray:
        block = scores(slice(start, min(start + step, n_rows)))
        if own is not None:
            inside = np.flatnonzero((own >= start) & (own < start + step))
            block[own[inside] - start, inside] = -np.inf
        return block

    best, rows = _largest(np.ascontiguousarray(block_from(0).T), count)
    for start in range(step, n_rows, step):
        block = block_from(start)
        # Few rows beat the best so far, and finding them is cheaper than a selection.
        row, query = np.divmod(np.flatnonzero(block > best.min(axis=1)), n_queries)
        if not len(query):
            continue
        order = np.argsort(query.astype(np.min_scalar_type(n_queries)), kind="stable")
        row, query = row[order], query[order]
        place = np.arange(len(query)) - np.searchsorted(query, query)
        more = np.full((n_queries, place.max() + 1), -np.inf, dtype=best.dtype)
        more_rows = np.zeros(more.shape, dtype=rows.dtype)
        more[query, place], more_rows[query, place] = block[row, query], start + row
        best, kept = _largest(np.hstack([best, more]), count)
        rows = np.take_along_axis(np.hstack([rows, more_rows]), kept, axis=1)
    order = np.argsort(-best, axis=1, kind="stable")
    return np.take_along_axis(rows, order, 1), np.take_along_axis(best, order, 1)


def _largest(scores: np.ndarray, count: int) -> tuple[np.ndarray, np.ndarray]:
    places = np.argpartition(scores, -count, axis=1)[:, -count:]
    return np.take_along_axis(scores, places, axis=1), places


def compact_blocks(points: Any, most: int) -> Iterator[np.ndarray]:
    """Part the rows into blocks of at most `most`, keeping similar rows together."""
    n_rows = points.shape[0]
    if sparse.issparse(points):
        # Rows with much the same entries mostly have the same least hashed column.
        hashed = np.append(points.indices.astype(np.int64) * 2654435761 % 2**31, 0)
        order = np.minimum.reduceat(hashed, points.indptr[:-1]).argsort(kind="stable")
        yield from map(np.sort, np.array_split(order, -(-n_rows // most)))
        return
    pending = [np.arange(n_rows)]
    while pending:
        rows = pending.pop()
        if len(rows) <= most:
            yield np.sort(rows)
            continue
        spread = points[rows[:: 1 + len(rows) // 1000]].std(axis=0)
        order = np.argsort(points[rows, spread.argmax()], kind="stable")
        pending += np.array_split(rows[order], 2)


def redundancy(columns: np.ndarray) -> np.ndarray:
    """Count, for each column, the columns that say much the same, itself included.

    `columns` holds one to a line. A distance divides by this to count them once.
    """
    centred = columns - columns.mean(axis=1, keepdims=True)
    centred /= np.maximum(np.linalg.norm(centred, axis=1, keepdims=True), 1e-12)
    return np.maximum(((centred @ centred.T) ** 4).sum(axis=1), 1)


def hash_cells(values: np.ndarray, salt: int | np.ndarray) -> np.ndarray:
    """Hash each value with its column's number, so that a row's hash is their sum."""
    hashes = _mix(_bits(values))
    hashes += (np.array(salt, dtype=np.uint64, ndmin=1) + np.uint64(1)) * _INCREMENT
    return _mix(hashes)


def hash_rows(
    columns: Sequence[Column], matrix: sparse.sparray | None = None
) -> np.ndarray:
    """Give equal rows, and in practice only those, equal hashes.

    Column i adds ``hash_cells(column.values, i)``. Subtract that to leave it out.
    """
    n_rows = len(columns[0].values) if matrix is None else matrix.shape[0]
    hashes = np.zeros(n_rows, dtype=np.uint64)
    for salt, column in enumerate(columns):
        hashes += hash_cells(column.values, salt)
    if matrix is not None:
        rows = matrix.tocsr()
        cells = hash_cells(rows.data, rows.indices + _FIRST_SPARSE_SALT)
        cells[rows.data == 0] = 0
        hashes += np.diff(np.append(np.uint64(0), cells.cumsum())[rows.indptr])
    return hashes


def sample_by_content(columns: Sequence[Column], size: int) -> np.ndarray:
    """Choose and order rows by their values alone, wherever in the table they lie."""
    keys = np.zeros(len(columns[0].values), dtype=np.uint64)
    for column in columns:
        keys += _bits(column.values)
        _mix(keys)
    last = min(size, len(keys)) - 1
    rows = np.argpartition(keys, last)[: last + 1]
    return rows[np.argsort(keys[rows])]


def _bits(values: np.ndarray) -> np.ndarray:
    # Adding zero gives -0.0 the bits of 0.0, and all NaNs are given one pattern.
    numbers = np.add(values, 0.0, dtype=np.float64)
    numbers[np.isnan(numbers)] = np.nan
    return numbers.view(np.uint64)


def _mix(bits: np.ndarray) -> np.ndarray:
    """Scramble in place, one to one. The shifts carry the high bits down."""
    bits ^= bits >> np.uint64(32)
    bits *= _MULTIPLIER
    bits ^= bits >> np.uint64(29)
    return bits
