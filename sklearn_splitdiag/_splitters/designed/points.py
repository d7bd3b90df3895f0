"""Rows as points, so that a distance between them uses every column."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from scipy import sparse

from ... import _limits
from ..._table.coding import MAX_EXACT_WIDTH, code_columns, orthonormal_basis
from ..._table.model import Column, Table, sparse_column

# Whitened rows are dense whatever the table was. This many take 128 MB.
_MOST_WHITENED_CELLS = 2**24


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
