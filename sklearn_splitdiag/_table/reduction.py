"""Leading components, for tables too wide to use whole."""

from typing import Any

import numpy as np
from scipy import sparse
from sklearn.utils.extmath import randomized_svd

from .model import Column

# More components see more of a wide table, at a cost in time and in Λ's power.
N_COMPONENTS = 64


def leading_components(matrix: Any) -> np.ndarray:
    """Project rows on the leading directions: at most one for every four rows."""
    count = max(1, min(N_COMPONENTS, matrix.shape[0] // 4))
    # Untransposed, the random start lies among the columns. The result then ignores
    # the order of the rows, and so which of them are test rows.
    directions = randomized_svd(
        matrix, count, n_iter=2, transpose=False, random_state=0
    )[2]
    return matrix @ directions.T


def sparse_components(matrix: sparse.csc_array) -> tuple[Column, ...]:
    """Stand in for a wide sparse matrix, without making it dense."""
    # Hashed text is mostly empty columns, and each would cost as much as a full one.
    scaled = matrix[:, np.flatnonzero(np.diff(matrix.indptr))]
    if not scaled.nnz:
        return ()
    odd = ~np.isfinite(scaled.data)
    extremes = np.where(scaled.data[odd] < 0, -2, 2)
    scaled.data[odd] = 0
    largest = np.ravel(abs(scaled).max(axis=0).toarray())
    scaled.data /= np.repeat(np.where(largest > 0, largest, 1), np.diff(scaled.indptr))
    # Infinite and missing entries count as extreme values.
    scaled.data[odd] = extremes
    scores = leading_components(scaled.tocsr())
    spread = scores.std(axis=0)
    return tuple(
        Column(f"sparse component {i + 1}", "number", scores[:, i].copy())
        for i in np.flatnonzero(spread > 1e-9 * np.abs(scores).max())
    )
