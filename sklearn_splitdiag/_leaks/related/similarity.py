"""How alike two rows are, when agreeing on a rare value counts for much.

In each column, two rows' surprise is -log(the share of rows from one's value to the
other's). At first a similarity sums those. It then learns from its nearest pairs what
each surprise is worth, as record linkage does (Fellegi and Sunter 1969).
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import numpy as np
from scipy import sparse
from scipy.optimize import isotonic_regression
from scipy.special import ndtri

from ..._statistics.neighbours import highest_scoring, redundancy
from ..._table.model import Column

# Columns are cut into bins, and surprises into steps, so that a score is a look-up.
_BINS, _ROWS_IN_A_BIN = (64, 256), 6
_STEP, _STEPS = 0.4, 32
_SAMPLE_ROWS = 20_000
# The part of the columns' weights that is learnt from residuals, which are noisy.
_TRUST = 0.6
# The share of siblings that may differ in a column as strangers do.
_STRAYS = 0.03
_ROUNDS, _LIKELY_SIBLINGS = 3, 3


@dataclass(frozen=True, eq=False)
class Similarity:
    """Each row's bin in each column, and what it counts that two bins are close.

    For each column, `shares` are those of its bins, `steps` the surprise of each pair
    of bins, `scores` what each step adds to the similarity, and `tables` what each
    pair of bins adds.
    """

    bins: np.ndarray
    shares: tuple[np.ndarray, ...]
    steps: tuple[np.ndarray, ...]
    scores: np.ndarray
    tables: tuple[np.ndarray, ...] = ()

    @classmethod
    def of(cls, columns: Sequence[Column]) -> "Similarity":
        bins = np.array([_binned(column) for column in columns])
        shares = tuple(np.bincount(codes) / len(codes) for codes in bins)
        steps = tuple(map(_surprises, columns, shares))
        unweighted = cls(np.ascontiguousarray(bins.T), shares, steps, np.empty(0))
        weights = 1 / redundancy(unweighted.sample().normal_scores().T)
        return unweighted._scored(np.outer(weights, _STEP * np.arange(_STEPS)))

    def _scored(self, scores: np.ndarray) -> "Similarity":
        tables = tuple(map(np.take, scores.astype(np.float32), self.steps))
        return replace(self, scores=scores, tables=tables)

    def __len__(self) -> int:
        return len(self.bins)

    def take(self, rows: np.ndarray) -> "Similarity":
        return replace(self, bins=self.bins.take(rows, axis=0))

    def sample(self) -> "Similarity":
        return self.take(np.arange(0, len(self), 1 + len(self) // _SAMPLE_ROWS))

    def normal_scores(self) -> np.ndarray:
        """Give the rows as points, with each column spread as a normal one is."""
        middles = [np.float32(ndtri(s.cumsum() - s / 2)) for s in self.shares]
        return np.stack(list(map(np.take, middles, self.bins.T)), axis=1)

    def without_clumps(self, rng: np.random.Generator) -> "Similarity":
        """Draw as many independent rows, with these columns and rank correlations."""
        points = self.sample().normal_scores()
        points -= points.mean(axis=0)
        points /= np.maximum(np.linalg.norm(points, axis=0), 1e-12)
        variances, directions = np.linalg.eigh(points.T @ points)
        mixing = directions * np.sqrt(np.maximum(variances, 0))
        drawn = mixing @ rng.standard_normal(self.bins.T.shape, dtype=np.float32)
        # Looking a draw up in a fine grid is quicker than searching the bins' edges.
        grid = np.linspace(-4, 4, 4001)
        places = (np.clip(drawn, -4, 4, out=drawn) * 500 + 2000.5).astype(np.int16)
        bins = [
            np.searchsorted(ndtri(shares.cumsum()[:-1]), grid).astype(np.uint8)[own]
            for shares, own in zip(self.shares, places, strict=True)
        ]
        return replace(self, bins=np.stack(bins, axis=1))

    def between(self, rows: np.ndarray, others: np.ndarray) -> np.ndarray:
        """Give the similarity of each row to its counterpart among the others."""
        return _total(self.scores, self._steps_between(rows, others))

    def width(self, rows: np.ndarray, others: np.ndarray) -> int:
        """Count the columns that do much to make these pairs of rows alike."""
        steps = self._steps_between(rows, others)
        parts = np.take_along_axis(self.scores, steps, axis=1).mean(axis=1)
        return int(np.sum(parts >= parts.max() / 4))

    def _steps_between(self, rows: np.ndarray, others: np.ndarray) -> np.ndarray:
        ours, theirs = self.bins[rows], self.bins[others]
        return np.array(
            [steps[ours[..., j], theirs[..., j]] for j, steps in enumerate(self.steps)]
        )

    def to(self, bins: np.ndarray) -> Callable[[slice], np.ndarray]:
        """Give a function for a block of rows' similarities to some binned queries."""
        columns = zip(self.tables, bins.T, strict=True)
        lookup = np.vstack([table.take(own, axis=1) for table, own in columns])
        starts = np.cumsum([0, *map(len, self.shares[:-1])], dtype=np.int32)

        def similarities(rows: slice) -> np.ndarray:
            cells = self.bins[rows] + starts
            ends = np.arange(0, cells.size + 1, len(starts), dtype=np.int32)
            ones = np.ones(cells.size, dtype=np.float32)
            shape = len(cells), len(lookup)
            return sparse.csr_array((ones, cells.ravel(), ends), shape=shape) @ lookup

        return similarities

    def nearest(self, queries: np.ndarray, count: int) -> tuple[np.ndarray, np.ndarray]:
        """Give each query's most similar other rows, and their similarities."""
        scores = self.to(self.bins[queries])
        return highest_scoring(scores, len(self), len(queries), count, own=queries)

    def fitted(
        self, rows: np.ndarray, others: np.ndarray, residuals: np.ndarray
    ) -> tuple["Similarity", np.ndarray]:
        """Learn what siblings look like, and put each row's `others` in the new order.

        A pair is the likelier to be siblings, the better its residuals agree.
        """
        steps = self._steps_between(rows[:, None], others)
        gaps = np.square(residuals[rows, None] - residuals[others]).sum(axis=2)
        gaps /= np.square(residuals[rows]).sum(axis=1).mean() or 1
        first = self.scores[:, 1] / _STEP
        weights = _guided(first, steps, gaps)
        scores = self.scores * (weights / first)[:, None]
        strangers = [
            np.bincount(table.ravel(), np.outer(shares, shares).ravel(), _STEPS) + 1e-12
            for table, shares in zip(self.steps, self.shares, strict=True)
        ]
        for _ in range(_ROUNDS):
            order = np.argsort(-_total(scores, steps), axis=1)
            likely = np.arange(len(rows))[:, None], order[:, :_LIKELY_SIBLINGS]
            odds = np.exp(-2 * gaps[likely]).ravel() + 1e-9
            ratios = [
                _likelihood_ratios(own[likely].ravel(), odds, at_random)
                for own, at_random in zip(steps, strangers, strict=True)
            ]
            scores = np.log(ratios) * first[:, None]
        scores *= np.sqrt(weights / first)[:, None]
        order = np.argsort(-_total(scores, steps), axis=1)
        return self._scored(scores), np.take_along_axis(others, order, axis=1)


def _total(scores: np.ndarray, steps: np.ndarray) -> np.ndarray:
    return np.asarray(sum(map(np.take, scores, steps)))


def _binned(column: Column) -> np.ndarray:
    """Number a column's bins in order, with missing values in the last."""
    values = column.values
    if column.has_levels:
        return ((np.nan_to_num(values, nan=-1) + 1) % _BINS[1]).astype(np.uint8)
    sample = np.sort(values[:: 1 + len(values) // _SAMPLE_ROWS])
    sample = sample[~np.isnan(sample)]
    edges = np.unique(sample)
    # Two bins are for values past the last edge, and for missing ones.
    most = np.clip(len(values) // _ROWS_IN_A_BIN, *_BINS) - 2
    if len(edges) > most:
        edges = np.unique(sample[np.linspace(0, len(sample) - 1, most, dtype=int)])
    if len(values) <= _SAMPLE_ROWS or not len(edges):
        bins = np.searchsorted(edges, values).astype(np.uint8)
    else:
        bins = _looked_up(edges, values)
    if column.has_missing:
        bins[np.isnan(values)] = len(edges) + 1
    return bins


def _looked_up(edges: np.ndarray, values: np.ndarray) -> np.ndarray:
    """Bin by the leading 18 bits of a value's distance from the middle edge.

    That parts values which differ by a 500th of it, and is far quicker than a search.
    """

    def keys(numbers: np.ndarray) -> np.ndarray:
        offsets = np.empty(len(numbers), dtype=np.float32)
        np.subtract(numbers, edges[len(edges) // 2], out=offsets, casting="unsafe")
        return offsets.view(np.uint32) >> 14

    # Keys rise with positive offsets, and start again from 2**17 for negative ones.
    own, table = keys(edges), np.empty(2**18, dtype=np.uint8)
    is_low = own >= 2**17
    table[: 2**17] = is_low.sum() + np.searchsorted(own[~is_low], np.arange(2**17))
    table[2**17 :] = is_low.sum() - np.searchsorted(
        own[is_low][::-1], np.arange(2**17, 2**18), side="right"
    )
    return table.take(keys(values))


def _surprises(column: Column, shares: np.ndarray) -> np.ndarray:
    shares = shares.astype(np.float32)
    if column.has_levels:
        between = np.where(np.eye(len(shares), dtype=bool), shares, 1)
    else:
        above = shares.cumsum()
        below = above - shares
        between = np.maximum.outer(above, above) - np.minimum.outer(below, below)
        if column.has_missing:
            between[-1, :-1] = between[:-1, -1] = 1
    steps = 0.5 - np.log(np.clip(between, 1e-7, 1)) / _STEP
    return np.minimum(steps, _STEPS - 1).astype(np.uint8)


def _guided(weights: np.ndarray, steps: np.ndarray, gaps: np.ndarray) -> np.ndarray:
    """Weigh up the columns in which being close goes with agreeing residuals."""
    surprises = _STEP * (steps - steps.mean(axis=2, keepdims=True))
    surprises = surprises.reshape(len(steps), -1)
    gram = surprises @ surprises.T
    gram += np.diag(0.1 * np.diag(gram) + 0.05 * gaps.size)
    slopes = np.maximum(np.linalg.solve(gram, -surprises @ gaps.ravel() ** 0.25), 0)
    return (1 - _TRUST) * weights + _TRUST * slopes * weights.sum() / (
        slopes.sum() or 1
    )


def _likelihood_ratios(
    steps: np.ndarray, odds: np.ndarray, strangers: np.ndarray
) -> np.ndarray:
    """Say how much commoner each step is among siblings than among strangers."""
    siblings = np.bincount(steps, odds, _STEPS) / odds.sum()
    ratios = isotonic_regression(siblings / strangers, weights=strangers).x
    return (1 - _STRAYS) * ratios + _STRAYS
