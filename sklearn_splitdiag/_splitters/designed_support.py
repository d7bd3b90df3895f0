"""SPlit: the rows that have the least energy distance to the data."""

from collections.abc import Iterator

import numpy as np

# Large enough to hide NumPy's overhead, and small enough for the processor's cache.
_BLOCK_CELLS = 2**17
# A large table gets fewer steps, so that time stays within this many distances.
_DISTANCE_BUDGET = 2**31
_STEPS = 5, 100
# The usual value for Nesterov's method.
_MOMENTUM = 0.9
# As a share of the data's spread. It keeps a point from sticking to a row.
_SOFTENING = 0.03


class _Cloud:
    """Points, laid out so that one product gives the squared distances to them."""

    def __init__(self, points: np.ndarray) -> None:
        self.extended = np.column_stack([points, np.ones_like(points[:, 0])])
        squares = (points * points).sum(axis=1)
        self.factor = np.vstack([-2 * points.T, squares, np.ones_like(squares)])

    def distances(self, others: np.ndarray, least: float = 0.0) -> Iterator[np.ndarray]:
        """Yield blocks of the matrix others × points."""
        squares = (others * others).sum(axis=1)
        left = np.column_stack([others, np.ones_like(squares), squares])
        step = max(16, _BLOCK_CELLS // len(self.extended))
        for start in range(0, len(left), step):
            block = left[start : start + step] @ self.factor
            yield np.sqrt(np.maximum(block, least**2, out=block), out=block)

    def rows_of_distances(self, others: np.ndarray) -> Iterator[np.ndarray]:
        return (row for block in self.distances(others) for row in block)

    def summed_distances(self, others: np.ndarray) -> np.ndarray:
        """Sum each point's distances to the others."""
        total = np.zeros(len(self.extended))
        for block in self.distances(others):
            total += block.sum(axis=0)
        return total

    def pull(self, others: np.ndarray, softening: float) -> list[np.ndarray]:
        """For each of the others, average point / distance, and 1 / distance."""
        blocks = self.distances(others, softening)
        sums = np.vstack([np.reciprocal(b, out=b) @ self.extended for b in blocks])
        return np.hsplit(sums / len(self.extended), [-1])


def support_points(
    data: np.ndarray, count: int, rng: np.random.Generator
) -> np.ndarray:
    """Move free points into place, and give each its nearest unused row.

    Each step is Mak and Joseph's: the data attract a point, and the others repel it.
    """
    data = np.ascontiguousarray(data, dtype=np.float32)
    cloud = _Cloud(data)
    softening = _SOFTENING * float(np.sqrt(data.var(axis=0).sum()))
    points = data[rng.choice(len(data), count, replace=False)]
    points += rng.normal(scale=0.01, size=points.shape)
    previous = points
    for _ in range(np.clip(_DISTANCE_BUDGET // (count * len(data)), *_STEPS)):
        ahead, previous = points + _MOMENTUM * (points - previous), points
        toward, weight = cloud.pull(ahead, softening)
        away, repulsion = _Cloud(ahead).pull(ahead, softening)
        points = (toward + ahead * repulsion - away) / weight
    taken = np.zeros(len(data), dtype=np.float32)
    for distances in cloud.rows_of_distances(points):
        taken[(distances + taken).argmin()] = np.inf
    return _polished(data, cloud, np.flatnonzero(taken))


def _polished(data: np.ndarray, cloud: _Cloud, rows: np.ndarray) -> np.ndarray:
    """Offer each row's place to the free row that lowers the energy distance most."""
    # What a row adds to the energy distance, up to a factor, while it is chosen.
    costs = cloud.summed_distances(data) * (len(rows) / len(data))
    costs -= cloud.summed_distances(data[rows])
    barred = np.zeros(len(data))
    barred[rows] = np.inf
    for place, leaving in enumerate(cloud.rows_of_distances(data[rows])):
        barred[rows[place]] = 0
        costs += leaving
        rows[place] = chosen = (costs + barred).argmin()
        costs -= next(cloud.rows_of_distances(data[chosen, None]))
        barred[chosen] = np.inf
    return rows
