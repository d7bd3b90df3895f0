"""Code typed columns as a standardised matrix, reduced if it is too wide."""

from collections.abc import Hashable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import sparse
from scipy.linalg import helmert
from sklearn.utils.extmath import randomized_svd

from .. import _limits
from .._exceptions import quote
from .model import Column

# More components see more of a wide table, at a cost in time and in Λ's power.
N_COMPONENTS = 64
# Each level is a dimension of Λ, and rare ones add more noise than signal.
_MAX_LEVELS = 50
# Whitening is cubic in the columns: past this it outlasts the simulations.
MAX_EXACT_WIDTH = 1000
# A direction whose spread is a millionth of a column's is rounding, as in float32.
LEAST_VARIANCE = 1e-12
# Large enough to hide NumPy's overhead, and small enough for the processor's cache.
_BLOCK_ROWS = 8192


def leading_components(matrix: Any) -> np.ndarray:
    """Project rows on the leading directions: at most one for every four rows."""
    count = max(1, min(N_COMPONENTS, matrix.shape[0] // 4))
    if sparse.issparse(matrix) and matrix.shape[0] > max(matrix.shape[1], _BLOCK_ROWS):
        return matrix @ _directions_of_tall(matrix, count)
    # Untransposed, the random start lies among the columns. The result then ignores
    # the order of the rows, and so which of them are test rows.
    svd = randomized_svd(matrix, count, n_iter=2, transpose=False, random_state=0)
    return matrix @ svd[2].T


def _directions_of_tall(matrix: sparse.csr_array, count: int) -> np.ndarray:
    """Do as `randomized_svd` does, but for its slow QR factorisation of all rows."""
    start = np.random.RandomState(0).normal(size=(matrix.shape[1], count + 10))
    for _ in range(2):
        start = matrix.T @ (matrix @ start)
    # From an orthonormal start, the sketch's own products can whiten it accurately.
    sketch = matrix @ np.linalg.qr(start)[0]
    variances, axes = np.linalg.eigh(sketch.T @ sketch)
    kept = variances > LEAST_VARIANCE * variances[-1]
    whiten = axes[:, kept] / np.sqrt(variances[kept])
    right, _, left = np.linalg.svd(matrix.T @ sketch @ whiten, full_matrices=False)
    scores = left[:count] @ whiten.T @ sketch.T
    return right[:, :count] * np.sign([own[np.abs(own).argmax()] for own in scores])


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
    scores = leading_components(scaled.tocsr()).T.copy()
    return tuple(
        Column(f"sparse component {i + 1}", "number", scores[i])
        for i in np.flatnonzero(scores.std(axis=1) > 1e-9 * np.abs(scores).max())
    )


@dataclass(frozen=True, eq=False)
class Coded:
    """A centred matrix, with the table column behind each of its columns."""

    matrix: np.ndarray
    sources: list[Hashable]
    notes: list[str]


def common_levels(column: Column) -> np.ndarray:
    """Code a column's common levels from 0, then its rare ones, then missing."""
    codes = column.codes()
    counts = np.bincount(codes)[: codes.max() + 1 - column.has_missing]
    least = max(min(10, len(codes) // 20), len(codes) // 200, 2)
    if len(counts) > _MAX_LEVELS:
        least = max(least, np.sort(counts)[-_MAX_LEVELS - 1] + 1)
    common = counts >= least
    lookup = np.where(common, np.cumsum(common) - 1, common.sum())
    return np.append(lookup, lookup.max(initial=-1) + 1)[codes]


def standardise(values: np.ndarray) -> np.ndarray:
    """Centre and scale. Missing values go to the mean, infinite ones past the rest."""
    finite = np.isfinite(values)
    complete = finite.all()
    present = values if complete else values[finite]
    low, high = (present.min(), present.max()) if present.size else (0.0, 0.0)
    # Halves cannot overflow, and a shift to the middle is exact for large offsets.
    scaled = values - (low / 2 + high / 2)
    scaled /= (high / 2 - low / 2) or 1.0
    if not complete:
        scaled = np.clip(scaled, -3, 3)
        scaled[np.isnan(scaled)] = np.nanmean(scaled)
    scaled -= scaled.mean()
    scaled /= np.sqrt(np.mean(scaled * scaled)) or 1.0
    return scaled


def code_columns(
    columns: Sequence[Column], n_rows: int, most_exact: float = MAX_EXACT_WIDTH
) -> Coded:
    """Code the columns so that each has variance 1, reduced past `most_exact`."""
    classes = {
        column: common_levels(column).astype(np.uint8)
        for column in columns
        if column.has_levels or (column.is_target and column.holds_classes)
    }
    sources: list[Hashable] = []
    for column in columns:
        if column in classes:
            sources += [column.name] * int(classes[column].max())
        else:
            sources += [column.name] * (column.values_differ + column.has_missing)
    _limits.CELLS.check(n_rows * len(sources), "X, with its categories coded,")
    matrix = np.empty((n_rows, len(sources)), order="F")
    vectors = (v for column in columns for v in _vectors(column, classes.get(column)))
    for position, vector in enumerate(vectors):
        matrix[:, position] = vector
    return _reduced(matrix) if len(sources) > most_exact else Coded(matrix, sources, [])


def _vectors(column: Column, classes: np.ndarray | None) -> Iterator[np.ndarray]:
    if classes is not None:
        # Helmert contrasts: all levels equally far apart, and a total variance of 1.
        shares = np.bincount(classes) / len(classes)
        for row in helmert(len(shares)):
            yield ((row - row @ shares) / np.sqrt(1 - shares @ shares))[classes]
        return
    if column.values_differ:
        yield standardise(column.values)
    if column.has_missing:
        yield standardise(np.isnan(column.values).astype(float))


def _reduced(matrix: np.ndarray) -> Coded:
    (n_rows, width), scores = matrix.shape, leading_components(matrix)
    note = (
        f"The table is wide ({width:,} coded columns for {n_rows:,} rows), so Lambda "
        f"sees only its {scores.shape[1]} leading components, and may miss a change in "
        "one column. Choose fewer with columns=."
    )
    return Coded(scores, [], [note])


def orthonormal_basis(
    columns: Sequence[Column], n_rows: int, most_exact: float = MAX_EXACT_WIDTH
) -> Coded:
    """Express the centred table in a basis Z with ZᵀZ = I."""
    coded = code_columns(columns, n_rows, most_exact)
    variances, directions = np.linalg.eigh(coded.matrix.T @ coded.matrix / n_rows)
    if np.count_nonzero(variances > LEAST_VARIANCE) > n_rows - 2:
        coded = _reduced(coded.matrix)
        variances, directions = np.linalg.eigh(coded.matrix.T @ coded.matrix / n_rows)
    kept = variances > max(LEAST_VARIANCE, 1e-14 * variances.max(initial=0))
    if coded.sources and not kept.all():
        involved = np.flatnonzero((directions[:, ~kept] ** 2).sum(axis=1) > 1e-6)
        names = dict.fromkeys(coded.sources[i] for i in involved)
        coded.notes.append(
            f"Some of {quote(names)} are duplicated or collinear, in their values or "
            "in where they are missing. Lambda counts what they share once."
        )
    rotation = directions[:, kept] / np.sqrt(n_rows * variances[kept])
    basis = _rotate(coded.matrix, rotation)
    if variances[kept].min(initial=1) < 1e-3:
        # The first pass loses accuracy with the square of the condition number.
        basis -= basis.mean(axis=0)
        variances, directions = np.linalg.eigh(basis.T @ basis)
        basis = _rotate(basis, directions / np.sqrt(variances))
    return Coded(basis, [], coded.notes)


def _rotate(matrix: np.ndarray, rotation: np.ndarray) -> np.ndarray:
    """Multiply in place, so that a large table is never held twice."""
    rank = rotation.shape[1]
    for start in range(0, len(matrix), _BLOCK_ROWS):
        block = matrix[start : start + _BLOCK_ROWS]
        block[:, :rank] = block @ rotation
    return matrix[:, :rank]
