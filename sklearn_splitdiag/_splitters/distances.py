"""Rows as points, and Kennard-Stone, SPXY and DUPLEX on them, in linear memory."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from scipy import sparse
from scipy.spatial.distance import cdist

from .. import _limits
from .._table.coding import MAX_EXACT_WIDTH, code_columns, orthonormal_basis
from .._table.model import Column, Table, sparse_column

# Whitened rows are dense whatever the table was. This many take 128 MB.
_MOST_WHITENED_CELLS = 2**24
# Rows whose distances to all others are held at once: 13 MB at the limit of rows.
_ROWS_AT_ONCE = 16
# Distances this close, relatively, differ only by rounding. The first row then wins.
_TIE = 1 - 1e-12


class SparsePoints:
    """The rows of a sparse matrix, with their squared lengths."""

    def __init__(self, matrix: Any, squares: np.ndarray | None = None) -> None:
        self.matrix, self.shape = matrix, matrix.shape
        self.squares = (matrix * matrix).sum(axis=1) if squares is None else squares

    def __len__(self) -> int:
        return self.shape[0]

    def __getitem__(self, rows: Any) -> "SparsePoints":
        return SparsePoints(self.matrix[rows], self.squares[rows])

    def __truediv__(self, scale: float) -> "SparsePoints":
        return SparsePoints(self.matrix / scale)

    def centre(self) -> "SparsePoints":
        return SparsePoints(sparse.csr_array(self.matrix.mean(axis=0)[None]))

    def distances_to(self, others: "SparsePoints") -> np.ndarray:
        """Give the Euclidean distances: these rows × the others."""
        if len(self) == 1:
            products = (others.matrix @ self.matrix.toarray()[0])[None]
        else:
            products = (others.matrix @ self.matrix.T).toarray().T
        sums = self.squares[:, None] + others.squares
        squared = sums - 2 * products
        # What is left of equal rows is rounding, which would break their ties.
        return np.sqrt(np.where(squared > 1e-13 * sums, squared, 0))


Points = np.ndarray | SparsePoints


def table_points(table: Table, metric: str = "euclidean") -> Points:
    """Standardise or whiten a table. A wide sparse one stays sparse."""
    _limits.check_choice("metric", metric, ("euclidean", "mahalanobis"))
    if (matrix := table.wide_sparse) is None:
        return column_points(table.columns, table.n_rows, metric)
    if metric == "euclidean":
        return _require_variation(_sparse_points(matrix, table.columns))
    filled = np.flatnonzero(np.diff(matrix.indptr))
    if len(filled) * table.n_rows > _MOST_WHITENED_CELLS:
        return column_points(table.dense_columns, table.n_rows, metric)
    return column_points(_read(matrix, filled), table.n_rows, metric)


def column_points(
    columns: Sequence[Column], n_rows: int, metric: str = "euclidean"
) -> Points:
    """Code dense columns. An ordered category counts by its levels' places."""
    columns = [
        replace(c, kind="number", values=c.in_order()) if c.ranks is not None else c
        for c in columns
    ]
    # More columns than rows cannot be whitened: all rows would be equally far apart.
    if metric == "mahalanobis":
        coded = orthonormal_basis(columns, n_rows, max(n_rows, MAX_EXACT_WIDTH))
    else:
        coded = code_columns(columns, n_rows, most_exact=np.inf)
    return _require_variation(coded.matrix)


def _require_variation(points: Points) -> Points:
    if not points.shape[1]:
        raise ValueError(
            "A designed split needs columns that vary, and X or y has none. Pass "
            "others, or use DiagnosedShuffleSplit."
        )
    return points


def _read(matrix: sparse.csc_array, positions: np.ndarray) -> list[Column]:
    columns = (sparse_column(matrix, i, i) for i in positions.tolist())
    return [column for column in columns if column.varies]


def _sparse_points(matrix: sparse.csc_array, targets: Sequence[Column]) -> SparsePoints:
    """Scale each column to variance 1. Distances need no centring."""
    n_rows, counts = matrix.shape[0], np.diff(matrix.indptr)
    # Mostly filled columns may have a large offset, and odd values need their rules.
    as_dense = counts > n_rows / 2
    as_dense[np.repeat(np.arange(len(counts)), counts)[~np.isfinite(matrix.data)]] = (
        True
    )
    scaled = matrix[:, np.flatnonzero(~as_dense & (counts > 0))]
    counts = np.diff(scaled.indptr)
    if scaled.nnz:
        scaled.data /= np.repeat(
            np.maximum.reduceat(abs(scaled.data), scaled.indptr[:-1]), counts
        )
    variances = (scaled * scaled).mean(axis=0) - scaled.mean(axis=0) ** 2
    scaled.data /= np.repeat(np.sqrt(variances), counts)
    if dense := [*_read(matrix, np.flatnonzero(as_dense)), *targets]:
        scaled = sparse.hstack([scaled, sparse.csc_array(column_points(dense, n_rows))])
    rows = sparse.csr_array(scaled)
    # k-means takes no wider indices, and the limit on stored values makes them fit.
    rows.indices, rows.indptr = (
        a.astype(np.int32) for a in (rows.indices, rows.indptr)
    )
    return SparsePoints(rows)


def _euclidean(first: Any, second: Any) -> np.ndarray:
    if isinstance(first, SparsePoints):
        return first.distances_to(second)
    return cdist(first, second)


def _centre(space: Points) -> Points:
    return (
        space.centre() if isinstance(space, SparsePoints) else space.mean(axis=0)[None]
    )


def _distances(first: Sequence[Points], second: Sequence[Points]) -> np.ndarray:
    """Sum the Euclidean distances in each of a few spaces."""
    total = _euclidean(first[0], second[0])
    for ours, theirs in zip(first[1:], second[1:], strict=True):
        total += _euclidean(ours, theirs)
    return total


def _rows(spaces: Sequence[Points], rows: np.ndarray | slice) -> list[Points]:
    return [space[rows] for space in spaces]


def _first_largest(values: np.ndarray) -> int:
    return int((values >= values.max() * _TIE).argmax())


def farthest_pair(spaces: Sequence[Points]) -> tuple[int, int, float]:
    """Find the two rows farthest apart, and their distance.

    Two rows are no farther apart than the sum of their distances from the centre, so
    rows are visited from the outside in, and most never are.
    """
    radii = _distances([_centre(space) for space in spaces], spaces)[0]
    order = np.argsort(-radii)
    inward, radii = _rows(spaces, order), radii[order]
    reach, longest = np.zeros(len(order)), 0.0
    for start in range(0, len(order), step := _ROWS_AT_ONCE):
        stop = np.count_nonzero(radii + radii[start] >= longest * _TIE**2)
        if stop <= start:
            break
        block = _distances(
            _rows(inward, slice(start, start + step)), _rows(inward, slice(start, stop))
        )
        for rows, axis in ((order[start : start + step], 1), (order[start:stop], 0)):
            reach[rows] = np.maximum(reach[rows], block.max(axis=axis))
        longest = max(longest, block.max())
    first = _first_largest(reach)
    from_first = _distances(_rows(spaces, slice(first, first + 1)), spaces)[0]
    from_first[first] = -1
    return first, _first_largest(from_first), longest


class _FreeRows:
    """The rows not yet taken, with their distances to each side's nearest row."""

    def __init__(self, spaces: Sequence[Points], n_sides: int) -> None:
        self.spaces = [
            s if isinstance(s, SparsePoints) else np.ascontiguousarray(s)
            for s in spaces
        ]
        self.rows = np.arange(len(spaces[0]))
        self.nearest = np.full((n_sides, len(self.rows)), np.inf)
        self.sides: list[list[int]] = [[] for _ in range(n_sides)]
        self.n_stale = 0

    def take_pair(self, side: int, most: int) -> None:
        self._compact()
        pair = farthest_pair(self.spaces)[:2] if len(self.rows) > 1 else (0,)
        for position in pair[:most]:
            self._take(side, position)

    def take_farthest(self, side: int) -> None:
        if self.n_stale * 16 > len(self.rows):
            self._compact()
        self._take(side, _first_largest(self.nearest[side]))

    def _take(self, side: int, position: int) -> None:
        taken = _rows(self.spaces, slice(position, position + 1))
        np.minimum(
            self.nearest[side],
            _distances(taken, self.spaces)[0],
            out=self.nearest[side],
        )
        self.nearest[:, position] = -1
        self.sides[side].append(self.rows[position])
        self.n_stale += 1

    def _compact(self) -> None:
        free = np.flatnonzero(self.nearest[0] >= 0)
        self.spaces, self.rows = _rows(self.spaces, free), self.rows[free]
        self.nearest, self.n_stale = self.nearest.take(free, axis=1), 0


def kennard_stone(spaces: Sequence[Points], count: int) -> np.ndarray:
    """Start with the farthest pair; keep adding the row farthest from those chosen."""
    free = _FreeRows(spaces, 1)
    free.take_pair(0, count)
    while len(free.sides[0]) < count:
        free.take_farthest(0)
    return np.array(free.sides[0])


def spxy(X: Points, y: Points, count: int) -> np.ndarray:
    """Run Kennard-Stone on the sum of the X and y distances, each over its maximum."""
    return kennard_stone(
        [space / (farthest_pair([space])[2] or 1) for space in (X, y)], count
    )


def duplex(X: Points, n_train: int) -> np.ndarray:
    """Let the sides take turns adding the free row farthest from their own rows."""
    sizes = (n_train, len(X) - n_train)
    free = _FreeRows([X], 2)
    for side, size in enumerate(sizes):
        free.take_pair(side, size)
    side = 0
    while all(len(rows) < size for rows, size in zip(free.sides, sizes, strict=True)):
        free.take_farthest(side)
        side = 1 - side
    if len(free.sides[0]) == n_train:
        return np.array(free.sides[0])
    return np.setdiff1d(np.arange(len(X)), free.sides[1])
