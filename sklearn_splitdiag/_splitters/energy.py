"""SPlit: the rows that have the least energy distance to the data."""

from collections.abc import Iterator
from itertools import chain
from typing import Any

import numpy as np

from .distances import Matrix, Points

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
    """Move free points into place, and give each its nearest unused row.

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
