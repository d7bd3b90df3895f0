"""SPlit: the rows that have the least energy distance to the data."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from .distances import Points, SparsePoints

# Large enough to hide NumPy's overhead, and small enough for the processor's cache.
_BLOCK_CELLS = 2**17
# A large table gets fewer steps, so that time stays within this many distances.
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


class _Distances:
    """The distances from any rows to a fixed set of them."""

    def __init__(self, points: Any) -> None:
        self.points, self.step = points, max(16, _BLOCK_CELLS // len(points))

    def distances(self, others: Any) -> Iterator[np.ndarray]:
        """Yield blocks of the matrix others × points."""
        for start in range(0, len(others), self.step):
            yield others[start : start + self.step].distances_to(self.points)

    def rows_of_distances(self, others: Any) -> Iterator[np.ndarray]:
        return (row for block in self.distances(others) for row in block)

    def summed_distances(self, others: Any) -> np.ndarray:
        """Sum each point's distances to the others."""
        total = np.zeros(len(self.points))
        for block in self.distances(others):
            total += block.sum(axis=0)
        return total


class _Cloud(_Distances):
    """Dense points, laid out so that one product gives the squared distances."""

    def __init__(self, points: np.ndarray) -> None:
        super().__init__(points)
        self.extended = np.column_stack([points, np.ones_like(points[:, 0])])
        squares = (points * points).sum(axis=1)
        self.factor = np.vstack([-2 * points.T, squares, np.ones_like(squares)])

    def distances(self, others: np.ndarray, least: float = 0.0) -> Iterator[np.ndarray]:
        squares = (others * others).sum(axis=1)
        left = np.column_stack([others, np.ones_like(squares), squares])
        for start in range(0, len(left), self.step):
            block = left[start : start + self.step] @ self.factor
            yield np.sqrt(np.maximum(block, least**2, out=block), out=block)

    def pull(self, others: np.ndarray, softening: float) -> list[np.ndarray]:
        """For each of the others, average point / distance, and 1 / distance."""
        blocks = self.distances(others, softening)
        sums = np.vstack([np.reciprocal(b, out=b) @ self.extended for b in blocks])
        return np.hsplit(sums / len(self.extended), [-1])


def support_points(data: Points, count: int, rng: np.random.Generator) -> np.ndarray:
    """Move free points into place, and give each its nearest unused row.

    Each step is Mak and Joseph's: the data attract a point, and the others repel it.
    Free points would be dense, so sparse rows are drawn at random and only swapped.
    """
    if isinstance(data, SparsePoints):
        rows = rng.choice(len(data), count, replace=False)
        return _polished(data, _Distances(data), rows, _SPARSE_PASSES)
    data = np.ascontiguousarray(data, dtype=np.float32)
    cloud = _Cloud(data)
    softening = _SOFTENING * float(np.sqrt(data.var(axis=0).sum()))
    points = data[rng.choice(len(data), count, replace=False)]
    points += rng.normal(scale=0.01, size=points.shape)
    previous = points
    cost = count * len(data) * max(1, data.shape[1] // _USUAL_WIDTH)
    for _ in range(np.clip(_DISTANCE_BUDGET // cost, *_STEPS)):
        ahead, previous = points + _MOMENTUM * (points - previous), points
        toward, weight = cloud.pull(ahead, softening)
        away, repulsion = _Cloud(ahead).pull(ahead, softening)
        points = (toward + ahead * repulsion - away) / weight
    taken = np.zeros(len(data), dtype=np.float32)
    for distances in cloud.rows_of_distances(points):
        taken[(distances + taken).argmin()] = np.inf
    return _polished(data, cloud, np.flatnonzero(taken))


def _polished(
    data: Points, cloud: _Distances, rows: np.ndarray, passes: int = 1
) -> np.ndarray:
    """Offer each row's place to the free row that lowers the energy distance most."""
    # What a row adds to the energy distance, up to a factor, while it is chosen.
    costs = cloud.summed_distances(data) * (len(rows) / len(data))
    costs -= cloud.summed_distances(data[rows])
    barred = np.zeros(len(data))
    barred[rows] = np.inf
    for _ in range(passes):
        for place, leaving in enumerate(cloud.rows_of_distances(data[rows])):
            barred[rows[place]] = 0
            costs += leaving
            rows[place] = chosen = (costs + barred).argmin()
            costs -= next(cloud.rows_of_distances(data[chosen : chosen + 1]))
            barred[chosen] = np.inf
    return rows
