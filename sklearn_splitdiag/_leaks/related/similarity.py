"""How alike two rows are, when agreeing on a rare value counts for much.

In each column, two rows' surprise is -log(the share of rows from one's value to the
other's). At first a similarity sums those. It then learns from its nearest pairs what
each surprise is worth, as record linkage does (Fellegi and Sunter 1969).
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from scipy import sparse
from scipy.optimize import isotonic_regression
from scipy.special import ndtri

from ..._statistics.neighbours import highest_scoring, redundancy
from ..._table.model import Column

# Columns are cut into bins, and surprises into steps, so that a score is a look-up.
_BINS = 256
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
    of bins, and `scores` what each step adds to the similarity.
    """

    bins: np.ndarray
    shares: tuple[np.ndarray, ...]
    steps: tuple[np.ndarray, ...]
    scores: np.ndarray

    @classmethod
    def of(cls, columns: Sequence[Column]) -> "Similarity":
        bins = np.array([_binned(column) for column in columns])
        shares = tuple(np.bincount(codes) / len(codes) for codes in bins)
        steps = tuple(map(_surprises, columns, shares))
        unweighted = cls(np.ascontiguousarray(bins.T), shares, steps, np.empty(0))
        weights = 1 / redundancy(unweighted.sample().normal_scores().T)
        return replace(unweighted, scores=np.outer(weights, _STEP * np.arange(_STEPS)))

    def __len__(self) -> int:
        return len(self.bins)

    def take(self, rows: np.ndarray | slice) -> "Similarity":
        return replace(self, bins=self.bins[rows])

    def sample(self) -> "Similarity":
        return self.take(np.s_[:: 1 + len(self) // _SAMPLE_ROWS])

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
        return self._total(self._steps_between(rows, others))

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

    def _total(self, steps: np.ndarray) -> np.ndarray:
        return np.asarray(sum(map(np.take, self.scores, steps)))

    def to(self, bins: np.ndarray) -> Callable[[slice], np.ndarray]:
        """Give a function for a block of rows' similarities to some binned queries."""
        columns = zip(self.scores.astype(np.float32), self.steps, bins.T, strict=True)
        lookup = np.vstack(
            [scores.take(steps.take(own, axis=1)) for scores, steps, own in columns]
        )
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
        fitted = replace(self, scores=self.scores * (weights / first)[:, None])
        for _ in range(_ROUNDS):
            order = np.argsort(-fitted._total(steps), axis=1)
            likely = np.arange(len(rows))[:, None], order[:, :_LIKELY_SIBLINGS]
            odds = np.exp(-2 * gaps[likely]).ravel() + 1e-9
            ratios = [
                _likelihood_ratios(own[likely].ravel(), odds, strangers)
                for own, strangers in zip(steps, self._strangers, strict=True)
            ]
            fitted = replace(self, scores=np.log(ratios) * first[:, None])
        fitted = replace(
            self, scores=np.log(ratios) * np.sqrt(first * weights)[:, None]
        )
        order = np.argsort(-fitted._total(steps), axis=1)
        return fitted, np.take_along_axis(others, order, axis=1)

    @cached_property
    def _strangers(self) -> list[np.ndarray]:
        """The share of random pairs of rows at each step, for each column."""
        return [
            np.bincount(steps.ravel(), np.outer(shares, shares).ravel(), _STEPS) + 1e-12
            for steps, shares in zip(self.steps, self.shares, strict=True)
        ]


def _binned(column: Column) -> np.ndarray:
    """Number a column's bins in order, with missing values in the last."""
    values = column.values
    if column.has_levels:
        return (np.nan_to_num(values, nan=-1) + 1).astype(np.intp).astype(np.uint8)
    sample = np.sort(values[:: 1 + len(values) // _SAMPLE_ROWS])
    sample = sample[~np.isnan(sample)]
    edges = np.unique(sample)
    if len(edges) >= _BINS - 1:
        edges = np.unique(sample[np.linspace(0, len(sample) - 1, _BINS - 2, dtype=int)])
    bins = np.searchsorted(edges, values).astype(np.uint8)
    bins[np.isnan(values)] = len(edges) + 1
    return bins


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
