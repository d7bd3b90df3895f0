"""Rows as points, and the designs that pick some by distance, in linear memory."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import chain, cycle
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
# Large enough to hide NumPy's overhead, and small enough for the processor's cache.
_BLOCK_CELLS = 2**17
# Support points take fewer steps on a large table, to stay within so many distances.
_DISTANCE_BUDGET = 2**31
_STEPS = 5, 100
# Past this many columns, a distance counts for more in that budget.
_USUAL_WIDTH = 1000
# Passes of swaps over sparse rows. A fourth changes next to nothing.
_SPARSE_PASSES = 3
# The usual value for Nesterov's method.
_MOMENTUM = 0.9
# As a share of the data's spread. It keeps a point from sticking to a row.
_SOFTENING = 0.03
# A row for each point: an array, or a sparse matrix.
Matrix = Any


@dataclass(eq=False)
class Points:
    """Rows, with their squared lengths if sparse. Distances in `target` are added."""

    matrix: Matrix
    squares: np.ndarray | None
    target: np.ndarray | None

    @classmethod
    def of(cls, matrix: Matrix, target: np.ndarray | None = None) -> "Points":
        if sparse.issparse(matrix):
            return cls(matrix, (matrix * matrix).sum(axis=1), target)
        return cls(np.ascontiguousarray(matrix), None, target)

    def __len__(self) -> int:
        return self.matrix.shape[0]

    def __getitem__(self, rows: Any) -> "Points":
        squares = None if self.squares is None else self.squares[rows]
        target = None if self.target is None else self.target[rows]
        return Points(self.matrix[rows], squares, target)

    def centre(self) -> "Points":
        mean = self.matrix.mean(axis=0)[None]
        target = None if self.target is None else self.target.mean(axis=0)[None]
        return self.of(mean if self.squares is None else sparse.csr_array(mean), target)

    def distances_to(self, others: "Points") -> np.ndarray:
        """Give the Euclidean distances: these rows × the others."""
        if self.squares is None:
            found = cdist(self.matrix, others.matrix)
        else:
            if len(self) == 1:
                products = (others.matrix @ self.matrix.toarray()[0])[None]
            else:
                products = (others.matrix @ self.matrix.T).toarray().T
            sums = self.squares[:, None] + others.squares
            squared = sums - 2 * products
            # What is left of equal rows is rounding, which would break their ties.
            found = np.sqrt(np.where(squared > 1e-13 * sums, squared, 0))
        if self.target is not None:
            found += cdist(self.target, others.target)
        return found


def table_points(table: Table, metric: str = "euclidean") -> Matrix:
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
) -> np.ndarray:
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


def _require_variation(points: Matrix) -> Matrix:
    if not points.shape[1]:
        raise ValueError(
            "A designed split needs columns that vary, and X or y has none. Pass "
            "others, or use DiagnosedShuffleSplit."
        )
    return points


def _read(matrix: sparse.csc_array, positions: np.ndarray) -> list[Column]:
    columns = (sparse_column(matrix, i, i) for i in positions.tolist())
    return [column for column in columns if column.varies]


def _sparse_points(matrix: sparse.csc_array, targets: Sequence[Column]) -> Matrix:
    """Scale each column to variance 1. Distances need no centring."""
    n_rows, counts = matrix.shape[0], np.diff(matrix.indptr)
    # Mostly filled columns may have a large offset, and odd values need their rules.
    as_dense = counts > n_rows / 2
    columns = np.repeat(np.arange(len(counts)), counts)
    as_dense[columns[~np.isfinite(matrix.data)]] = True
    scaled = matrix[:, np.flatnonzero(~as_dense & (counts > 0))]
    counts = np.diff(scaled.indptr)
    largest = np.maximum.reduceat(abs(scaled.data), scaled.indptr[:-1])
    scaled.data /= np.repeat(largest, counts)
    variances = (scaled * scaled).mean(axis=0) - scaled.mean(axis=0) ** 2
    scaled.data /= np.repeat(np.sqrt(variances), counts)
    if dense := [*_read(matrix, np.flatnonzero(as_dense)), *targets]:
        scaled = sparse.hstack([scaled, sparse.csc_array(column_points(dense, n_rows))])
    rows = sparse.csr_array(scaled)
    # k-means takes no wider indices, and the limit on stored values makes them fit.
    rows.indices = rows.indices.astype(np.int32)
    rows.indptr = rows.indptr.astype(np.int32)
    return rows


def _first_largest(values: np.ndarray) -> int:
    return int((values >= values.max() * _TIE).argmax())


def farthest_pair(points: Points) -> tuple[int, int, float]:
    """Find the two rows farthest apart, and their distance.

    Two rows are no farther apart than the sum of their distances from the centre, so
    rows are visited from the outside in, and most never are.
    """
    radii = points.centre().distances_to(points)[0]
    order = np.argsort(-radii)
    inward, radii = points[order], radii[order]
    reach, longest = np.zeros(len(order)), 0.0
    for start in range(0, len(order), step := _ROWS_AT_ONCE):
        stop = np.count_nonzero(radii + radii[start] >= longest * _TIE**2)
        if stop <= start:
            break
        block = inward[start : start + step].distances_to(inward[start:stop])
        for rows, axis in ((order[start : start + step], 1), (order[start:stop], 0)):
            reach[rows] = np.maximum(reach[rows], block.max(axis=axis))
        longest = max(longest, block.max())
    first = _first_largest(reach)
    from_first = points[first : first + 1].distances_to(points)[0]
    from_first[first] = -1
    return first, _first_largest(from_first), longest


def farthest_first(points: Points, *sizes: int) -> np.ndarray:
    """Give the first side's rows, by Kennard-Stone for one side and DUPLEX for two.

    Each side starts with the farthest pair of free rows. They then take turns adding
    the free row farthest from their own, until one is full.
    """
    everyone = rows = np.arange(len(points))
    sides: list[list[int]] = [[] for _ in sizes]
    # Each row's distance to each side's nearest row, or -1 once it is taken.
    nearest, n_stale = np.full((len(sizes), len(rows)), np.inf), 0
    for side in cycle(range(len(sizes))):
        is_new = not sides[side]
        if not is_new and any(len(sides[i]) == size for i, size in enumerate(sizes)):
            break
        if is_new or n_stale * 16 > len(rows):
            free, n_stale = np.flatnonzero(nearest[0] >= 0), 0
            points, rows, nearest = points[free], rows[free], nearest.take(free, axis=1)
        taken = farthest_pair(points)[:2] if is_new else [_first_largest(nearest[side])]
        for place in taken[: sizes[side]]:
            distances = points[place : place + 1].distances_to(points)[0]
            np.minimum(nearest[side], distances, out=nearest[side])
            nearest[:, place] = -1
            sides[side].append(rows[place])
            n_stale += 1
    if len(sides[0]) == sizes[0]:
        return np.array(sides[0])
    return np.setdiff1d(everyone, sides[1])


class _Cloud:
    """The distances from any rows to a fixed set of them."""

    def __init__(self, points: Points | np.ndarray) -> None:
        self.points, self.step = points, max(16, _BLOCK_CELLS // len(points))
        if isinstance(points, np.ndarray):
            # Dense points are laid out so that one product gives squared distances.
            self.extended = np.column_stack([points, np.ones_like(points[:, 0])])
            squares = (points * points).sum(axis=1)
            self.factor = np.vstack([-2 * points.T, squares, np.ones_like(squares)])

    def distances(self, others: Any, least: float = 0.0) -> Iterator[np.ndarray]:
        """Yield blocks of the matrix others × points."""
        blocks = [slice(i, i + self.step) for i in range(0, len(others), self.step)]
        if isinstance(self.points, Points):
            yield from (others[rows].distances_to(self.points) for rows in blocks)
            return
        squares = (others * others).sum(axis=1)
        left = np.column_stack([others, np.ones_like(squares), squares])
        for block in (left[rows] @ self.factor for rows in blocks):
            yield np.sqrt(np.maximum(block, least**2, out=block), out=block)

    def pull(self, others: np.ndarray, softening: float) -> list[np.ndarray]:
        """For each of the others, average point / distance, and 1 / distance."""
        blocks = self.distances(others, softening)
        sums = np.vstack([np.reciprocal(b, out=b) @ self.extended for b in blocks])
        return np.hsplit(sums / len(self.extended), [-1])


def support_points(data: Matrix, count: int, rng: np.random.Generator) -> np.ndarray:
    """SPlit: move free points into place, and give each its nearest unused row.

    Each step is Mak and Joseph's: the data attract a point, and the others repel it.
    Free points would be dense, so sparse rows are drawn at random and only swapped.
    """
    start = rng.choice(data.shape[0], count, replace=False)
    if not isinstance(data, np.ndarray):
        return _polished(_Cloud(Points.of(data)), start, _SPARSE_PASSES)
    data = np.ascontiguousarray(data, dtype=np.float32)
    cloud = _Cloud(data)
    softening = _SOFTENING * float(np.sqrt(data.var(axis=0).sum()))
    previous = points = data[start]
    points += rng.normal(scale=0.01, size=points.shape)
    cost = count * len(data) * max(1, data.shape[1] // _USUAL_WIDTH)
    for _ in range(np.clip(_DISTANCE_BUDGET // cost, *_STEPS)):
        ahead, previous = points + _MOMENTUM * (points - previous), points
        toward, weight = cloud.pull(ahead, softening)
        away, repulsion = _Cloud(ahead).pull(ahead, softening)
        points = (toward + ahead * repulsion - away) / weight
    taken = np.zeros(len(data), dtype=np.float32)
    for distances in chain.from_iterable(cloud.distances(points)):
        taken[(distances + taken).argmin()] = np.inf
    return _polished(cloud, np.flatnonzero(taken), 1)


def _polished(cloud: _Cloud, rows: np.ndarray, passes: int) -> np.ndarray:
    """Offer each row's place to the free row that lowers the energy distance most."""
    data, barred = cloud.points, np.zeros(len(cloud.points))
    to_all, to_chosen = (
        sum((block.sum(axis=0) for block in cloud.distances(some)), barred)
        for some in (data, data[rows])
    )
    # What a row adds to the energy distance, up to a factor, while it is chosen.
    costs = to_all * (len(rows) / len(data)) - to_chosen
    barred[rows] = np.inf
    for _ in range(passes):
        blocks = cloud.distances(data[rows])
        for place, leaving in enumerate(chain.from_iterable(blocks)):
            barred[rows[place]] = 0
            costs += leaving
            rows[place] = chosen = (costs + barred).argmin()
            costs -= next(cloud.distances(data[chosen : chosen + 1]))[0]
            barred[chosen] = np.inf
    return rows
