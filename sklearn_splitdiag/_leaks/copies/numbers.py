"""Rows of numbers that lie closer together than their neighbours' spacing explains."""

from collections.abc import Iterator

import numpy as np

from ..._statistics.neighbours import compact_blocks, redundancy
from ..._statistics.ranks import Ranks
from ..._table.model import Column
from ..rows import Rows
from .interpolation import Segments
from .matches import BLOCK_ROWS, MOST_CHANCE, Matches
from .points import Points

_NEIGHBOURS, _INNER_NEIGHBOURS = 20, 13
# How far a copy may be, against the last neighbour.
_MOST_NEARNESS = 0.6
_MANY_COLUMNS, _EVEN_COLUMNS = 24, 10
_TINY = 1e-100


class Numbers:
    """Dense rows. Distances are taken both in standard units and as they stand."""

    name = None

    def __init__(
        self, rows: Rows, columns: list[Column], rng: np.random.Generator
    ) -> None:
        self.rows, self.points = rows, Points(columns, rng)
        sample, self.scale = self.points.sample, self.points.scale
        self.weightings = _weightings(columns, self.scale)
        ordered = np.sort(sample, axis=0)

        def tied(gap: int) -> np.ndarray:
            return np.mean(ordered[:-gap] == ordered[gap:], axis=0)

        # SMOTE leaves many values in a 0/1 column, but most rows on those two.
        self.is_fine = (tied(1) < 1 - 10 / len(sample)) & (tied(len(sample) // 3) < 0.1)
        self.is_fine &= [not column.has_levels for column in columns]
        self.is_unique = tied(5) < 0.005
        self.freedom = _freedom(sample[:1000])
        # A sampler may stop short of equal classes, so their sizes rule nothing out.
        may_be_resampled = rows.classes is not None and not rows.balance.of_training
        self.segments = Segments(self.points, rows.classes, may_be_resampled)

    def blocks(self) -> Iterator[np.ndarray]:
        return compact_blocks(
            self.points.at(np.arange(len(self.rows))), self.scale, BLOCK_ROWS
        )

    def matches(self, queries: np.ndarray, reference: np.ndarray) -> Matches:
        close, nearness, lists = np.full(len(queries), -1), np.ones(len(queries)), []
        for weights in self.weightings:
            neighbours = self.points.neighbours(
                queries, reference, weights, _NEIGHBOURS
            )
            lists.append(neighbours)
            is_close, ratios = self._is_close(queries, neighbours, weights)
            close = np.where(is_close, neighbours[:, 0], close)
            nearness = np.where(is_close | (close < 0), ratios, nearness)
        found = np.flatnonzero(close >= 0)
        agrees = _have_one_target(self.rows, queries[found], close[found])
        chance = _have_one_target(self.rows, queries[found], neighbours[found, -1])
        # Copies keep their label, where rows that are alike by nature often differ.
        if (~agrees).sum() > 0.3 * (~chance).sum() + 0.02 * len(found):
            agrees[:] = False
        close[found[~agrees]] = -1
        nearest = np.hstack([neighbours[:, :12] for neighbours in lists])
        return Matches(close, nearness, *self.segments.through(queries, nearest))

    def _is_close(
        self, queries: np.ndarray, neighbours: np.ndarray, weights: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        """In m dimensions the nearest of k rows is r times as far with chance k r^m."""
        size = neighbours.shape[1]
        inner = size * _INNER_NEIGHBOURS // _NEIGHBOURS
        gaps = self.points.at(neighbours[:, [0, inner - 1, -1]].T)
        gaps -= self.points.at(queries)
        squares = (gaps * weights) ** 2
        first, middle, edge = np.sqrt(squares.sum(axis=2))
        growth = np.median(np.log(np.maximum(edge, _TINY) / np.maximum(middle, _TINY)))
        most_dimensions = np.log(size / inner) / max(growth, _TINY)
        differs = squares[1:].any(axis=0)

        def is_unlikely(counted: np.ndarray, worth: float) -> np.ndarray:
            own, *others = np.sqrt((squares * counted).sum(axis=2))
            ratio = own / np.maximum(np.mean(others, axis=0), _TINY)
            dimensions = np.minimum(worth * (counted @ self.freedom), most_dimensions)
            return (ratio <= _MOST_NEARNESS) & (size * ratio**dimensions <= MOST_CHANCE)

        # A common value is often equal by chance or by a shared source, so it takes
        # very many of those to tell anything, as in an image.
        is_close = is_unlikely(
            differs & self.is_fine & ((gaps[0] != 0) | self.is_unique), 1
        )
        is_close |= is_unlikely(differs, 0.2) & (differs.sum(axis=1) >= _MANY_COLUMNS)
        shares = (weights / self.scale) ** 2
        if shares.sum() ** 2 < _EVEN_COLUMNS * (shares**2).sum():
            # A few columns of large numbers decide, but a copy is close in all.
            standard = np.linalg.norm(gaps[[0, 2]] * self.scale, axis=2)
            is_close &= standard[0] <= 0.85 * standard[1]
        nearness = first / np.maximum(edge, _TINY)
        return is_close & (first > 0) & (nearness <= _MOST_NEARNESS), nearness


def _weightings(columns: list[Column], scale: np.ndarray) -> list[np.ndarray]:
    """Weigh the numbers as they stand, as SMOTE does, and all in standard units."""
    is_number = np.array([column.kind == "number" for column in columns])
    # Where the scales are all but equal, so are the neighbours.
    if not is_number.any() or (is_number.all() and scale.max() < 1.2 * scale.min()):
        return [scale]
    return [is_number * scale[is_number].min(initial=1), scale]


def _freedom(sample: np.ndarray) -> np.ndarray:
    """Give each column's share of a dimension: a column and its square make one."""
    # Wide tables have plenty anyway.
    if sample.shape[1] > 200:
        return np.ones(sample.shape[1])
    return 1 / redundancy(np.array([Ranks(v).percentiles() for v in sample.T]))


def _have_one_target(rows: Rows, queries: np.ndarray, others: np.ndarray) -> np.ndarray:
    same = np.ones(len(queries), dtype=bool)
    for target in rows.targets:
        values = target.values
        spread = (
            0 if target.holds_classes else 0.02 * np.std(values[np.isfinite(values)])
        )
        same &= ~(np.abs(values[queries] - values[others]) > spread)
    return same
