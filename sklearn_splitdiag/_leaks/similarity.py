"""Which rows are alike, and how alike independent rows would be.

In each column, two rows' surprise is -log(the share of rows from one's value to the
other's). At first a similarity sums those. It then learns from its nearest pairs what
each surprise is worth, as record linkage does (Fellegi and Sunter 1969).
"""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass, replace
from functools import lru_cache

import numpy as np
from scipy import sparse
from scipy.optimize import isotonic_regression
from scipy.special import ndtri
from scipy.stats import rankdata, special_ortho_group

from .._statistics.neighbours import (
    compact_blocks,
    highest_scoring,
    nearest,
    redundancy,
)
from .._table.model import Column

# These bound the work. Each query is compared with a pool of rows, which in a longer
# table is made of those around a few anchors.
QUERIES, POOL_ROWS, _ANCHORS, _AROUND = 512, 12_000, 16, 256
# More rows than most sources have, so that a row's last neighbours are strangers.
NEIGHBOURHOOD = 48
# Enough rows to tell a column's spread, or its correlation with another.
SAMPLE_ROWS = 1000
# Columns are cut into bins, and surprises into steps, so that a score is a look-up.
_BINS, _STEP, _STEPS = 256, 0.4, 16
# The share of siblings that may differ in a column as strangers do.
_STRAYS = 0.03
# Each random partition of a long table brings some more siblings together.
_PARTITIONS = 10
_ROUNDS = _LIKELY_SIBLINGS = 3
# Past these, a ratio or a square would overflow.
TINY, HUGE = 1e-12, 1e150


def evenly(rows: np.ndarray, most: int) -> np.ndarray:
    """Take at most so many of the rows, at equal steps."""
    count = min(len(rows), most)
    return rows[np.arange(count) * len(rows) // max(count, 1)]


def in_batches(queries: np.ndarray) -> list[np.ndarray]:
    return np.array_split(queries, -(-len(queries) // QUERIES))


class Points:
    """Rows as points, read from the table's columns, which are never copied whole."""

    def __init__(self, columns: Sequence[Column], targets: Sequence[Column]) -> None:
        self.columns, self.targets = columns, targets
        self.values = [*map(_as_numbers, columns)]
        self._pools: dict[Hashable, tuple[np.ndarray, np.ndarray]] = {}
        ends = np.array([(v.min(), v.max()) for v in self.values])
        self.low, self.width = ends[:, 0], np.diff(ends)[:, 0]
        self.width[self.width == 0] = 1
        # Noise is added alike to columns that share a unit, as pixels do.
        if 2 * np.median(self.width) > self.width.max():
            self.width[:] = self.width.max()

    def __len__(self) -> int:
        return len(self.values[0])

    def at(self, rows: np.ndarray | slice, raw: bool = False) -> np.ndarray:
        """Give some rows, with columns between 0 and 1: all on one scale if `raw`."""
        points = np.array([v[rows] for v in self.values]).T
        points -= self.low
        return np.divide(points, self.width.max() if raw else self.width, out=points)

    def pool(
        self, asked: np.ndarray, raw: bool = False
    ) -> tuple[np.ndarray, np.ndarray]:
        """Choose rows to compare, and the places of some `asked` rows among them."""
        key = asked.tobytes(), raw and np.ptp(self.width) > 0
        if key not in self._pools:
            self._pools[key] = self._pool(asked, raw)
        return self._pools[key]

    def _pool(self, asked: np.ndarray, raw: bool) -> tuple[np.ndarray, np.ndarray]:
        """A short table is taken whole, in an order that only its content decides."""
        if len(self) <= POOL_ROWS:
            # The numbers of equally common levels depend on which came first.
            sums = sum(
                np.bincount(v.astype(int))[v.astype(int)] / len(v)
                if column.has_levels
                else (v - v.min()) / (np.ptp(v) or 1)
                for column, v in zip(self.columns, self.values, strict=True)
            )
            keys = [*(y.values for y in self.targets), np.array(sums, np.float32)]
            pool = np.lexsort(keys)
            return pool, evenly(np.flatnonzero(asked[pool]), QUERIES)
        anchors = np.random.default_rng(0).choice(np.flatnonzero(asked), _ANCHORS)
        centres, scores = self.at(anchors, raw), np.empty((_ANCHORS, len(self)), "f4")
        for start in range(0, len(self), POOL_ROWS):
            points = self.at(block := np.s_[start : start + POOL_ROWS], raw).T
            squares = np.einsum("ij,ij->j", points, points)
            np.subtract(squares / 2, centres @ points, out=scores[:, block])
        around, queries = [anchors], [anchors]
        for gaps in scores:
            rows = np.flatnonzero(gaps <= np.partition(gaps, _AROUND)[_AROUND])
            around.append(rows := rows[np.argsort(gaps[rows])[:_AROUND]])
            queries.append(rows[asked[rows]][: QUERIES // _ANCHORS])
        pool = np.unique(np.concatenate(around))
        return pool, np.searchsorted(pool, np.unique(np.concatenate(queries)))


def _as_numbers(column: Column) -> np.ndarray:
    """Number levels from the commonest. Missing and infinite values go past others."""
    values = column.values
    if column.has_levels:
        codes = column.codes()
        return rankdata(-np.bincount(codes), "ordinal")[codes].astype(float)
    if values.min() > -HUGE and values.max() < HUGE:
        return values
    finite = np.abs(values) < HUGE
    present = values[finite] if finite.any() else np.zeros(1)
    step = present.std() or 1
    beyond = np.where(values > 0, present.max() + step, present.min() - step)
    return np.where(finite, values, beyond)


def normal_scores(table: np.ndarray) -> np.ndarray:
    """Spread each column as a normal one is."""
    return ndtri((rankdata(table, axis=0) - 0.5) / len(table)).astype(np.float32)


def independent_rows(table: np.ndarray) -> np.ndarray:
    """Simulate the null: independent rows, with these values and rank correlations.

    It is a Gaussian copula, drawn by mixing rows so that no order of columns matters.
    """
    scores = normal_scores(evenly(table, SAMPLE_ROWS))
    shape = len(table), len(scores)
    mixing = np.random.default_rng(0).random(shape, dtype=np.float32) - 0.5
    order = np.argsort(mixing @ (scores - scores.mean(axis=0)), axis=0)
    drawn = np.empty_like(table)
    np.put_along_axis(drawn, order, np.sort(table, axis=0), axis=0)
    return drawn


@dataclass(frozen=True, eq=False)
class Similarity:
    """Each row's bin in each column, and what it counts that two bins are close.

    For each column, `steps` holds the surprise of each pair of bins, `strangers` how
    common each step is among all pairs, and `scores` what it adds to the similarity.
    """

    bins: np.ndarray
    steps: tuple[np.ndarray, ...]
    strangers: tuple[np.ndarray, ...]
    scores: np.ndarray

    @classmethod
    def of(cls, columns: Sequence[Column]) -> "Similarity":
        bins = np.column_stack([_binned(column) for column in columns])
        weights = 1 / redundancy(normal_scores(evenly(bins, SAMPLE_ROWS)).T)
        tables = (
            _surprises(tuple(np.bincount(own).tolist()), c.has_levels, c.has_missing)
            for c, own in zip(columns, bins.T, strict=True)
        )
        steps, strangers = zip(*tables, strict=True)
        return cls(bins, steps, strangers, np.outer(weights, _STEP * np.arange(_STEPS)))

    def __len__(self) -> int:
        return len(self.bins)

    def take(self, rows: np.ndarray) -> "Similarity":
        return replace(self, bins=self.bins[rows])

    def simulated(self, rows: np.ndarray) -> "Similarity":
        """Give the similarity of independent rows that are otherwise like these."""
        return replace(self, bins=independent_rows(self.bins[rows]))

    def between(self, rows: np.ndarray, others: np.ndarray) -> np.ndarray:
        """Give the similarity of each row to its counterpart among the others."""
        return _total(self.scores, self._steps_between(rows, others))

    def _steps_between(self, rows: np.ndarray, others: np.ndarray) -> np.ndarray:
        columns = zip(self.steps, self.bins.T, strict=True)
        return np.array([steps[bins[rows], bins[others]] for steps, bins in columns])

    def nearest(
        self, queries: np.ndarray, count: int, among: np.ndarray | None = None
    ) -> tuple[np.ndarray, np.ndarray]:
        """Give each query's most similar other rows, and their similarities.

        With `among`, give places in those rows, of which the query may be one.
        """
        if len(parts := in_batches(queries)) > 1:
            found = (self.nearest(part, count, among) for part in parts)
            others, scores = map(np.vstack, zip(*found, strict=True))
            return others, scores
        *starts, width = np.cumsum([0, *map(len, self.steps)], dtype=np.int32)
        lookup = np.empty((width, len(queries)), dtype=np.float32)
        for j, part in enumerate(np.split(lookup, starts[1:])):
            table = np.float32(self.scores[j]).take(self.steps[j])
            table.take(self.bins[queries, j], axis=1, out=part, mode="clip")
        bins, own = (self.bins, queries) if among is None else (self.bins[among], None)

        def similarities(rows: slice) -> np.ndarray:
            cells = bins[rows] + starts
            ends = np.arange(0, cells.size + 1, len(starts), dtype=np.int32)
            ones = np.ones(cells.size, dtype=np.float32)
            marks = sparse.csr_array((ones, cells.ravel(), ends), (len(cells), width))
            # By columns, each line of the lookup is read once: three times as quick.
            return marks.tocsc() @ lookup

        return highest_scoring(similarities, len(bins), len(queries), count, own=own)

    def nearest_of_all(self, count: int) -> tuple[np.ndarray, np.ndarray]:
        """Do so for every row. A long table is searched in random blocks."""
        if len(self) <= POOL_ROWS:
            return self.nearest(np.arange(len(self)), count)
        rng, weights = np.random.default_rng(0), np.ptp(self.scores, axis=1)
        points = normal_scores(self.bins) * np.float32(weights)
        found = np.empty((len(self), _PARTITIONS, count), dtype=np.int32)
        for turn in range(_PARTITIONS):
            rotation = special_ortho_group.rvs(len(weights), random_state=rng)
            for block in compact_blocks(points @ np.float32(rotation), QUERIES):
                inside, own = points[block], np.arange(len(block))
                found[block, turn] = block[nearest(inside, inside, count, own=own)[0]]
        best, scores = found[:, 0], np.empty((len(self), count))
        for part in in_batches(np.arange(len(self))):
            rows = np.sort(found[part].reshape(len(part), -1))
            totals = self.between(part[:, None], rows)
            totals[np.diff(rows, prepend=-1) == 0] = -np.inf
            kept = np.arange(len(part))[:, None], np.argsort(-totals)[:, :count]
            best[part], scores[part] = rows[kept], totals[kept]
        return best, scores

    def fitted(
        self, rows: np.ndarray, others: np.ndarray, residuals: np.ndarray
    ) -> "Similarity":
        """Learn what siblings look like, from some rows and their nearest `others`.

        A pair is the likelier to be siblings, the better its residuals agree.
        """
        steps, scores = self._steps_between(rows[:, None], others), self.scores
        gaps = np.square(residuals[rows, None] - residuals[others]).sum(axis=2)
        gaps /= np.square(residuals[rows]).sum(axis=1).mean() or 1
        weights = self.scores[:, 1:2] / _STEP
        for _ in range(_ROUNDS):
            order = np.argsort(-_total(scores, steps), axis=1)
            likely = np.arange(len(rows))[:, None], order[:, :_LIKELY_SIBLINGS]
            odds = np.exp(-2 * gaps[likely]).ravel() + TINY
            siblings = [np.bincount(own[likely].ravel(), odds, _STEPS) for own in steps]
            # How much commoner each step is among siblings than among strangers.
            pairs = zip(np.divide(siblings, odds.sum()), self.strangers, strict=True)
            ratios = [isotonic_regression(a / b, weights=b).x for a, b in pairs]
            scores = weights * np.log((1 - _STRAYS) * np.array(ratios) + _STRAYS)
        return replace(self, scores=scores)


def _total(scores: np.ndarray, steps: np.ndarray) -> np.ndarray:
    return np.asarray(sum(map(np.take, scores, steps)))


def _binned(column: Column) -> np.ndarray:
    """Number a column's bins in order, with missing values in the last."""
    if column.has_levels:
        return (_as_numbers(column) % _BINS).astype(np.uint8)
    values = np.sort(column.values[~np.isnan(column.values)])
    # Two bins are for values past the last edge, and for missing ones.
    if len(edges := np.unique(values)) > _BINS - 2:
        edges = np.unique(evenly(values, _BINS - 2))
    bins = np.searchsorted(edges, column.values) + np.isnan(column.values)
    return bins.astype(np.uint8)


# All columns without ties have the same counts.
@lru_cache(maxsize=1)
def _surprises(
    counts: tuple[int, ...], has_levels: bool, has_missing: bool
) -> tuple[np.ndarray, np.ndarray]:
    """Give the step of each pair of bins, and the share of all pairs at each step."""
    shares = (exact := np.divide(counts, sum(counts))).astype(np.float32)
    below = (above := shares.cumsum()) - shares
    between = np.maximum.outer(above, above) - np.minimum.outer(below, below)
    if has_levels:
        between = np.where(np.eye(len(shares), dtype=bool), shares, 1)
    elif has_missing:
        between[-1, :-1] = between[:-1, -1] = 1
    steps = 0.5 - np.log(np.clip(between, TINY, 1)) / _STEP
    steps = np.minimum(steps, _STEPS - 1).astype(np.uint8)
    return steps, np.bincount(
        steps.ravel(), np.outer(exact, exact).ravel(), _STEPS
    ) + TINY
