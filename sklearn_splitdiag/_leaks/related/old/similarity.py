"""How alike two rows are, when agreeing on a rare value counts for much.

In each column two rows score -log(the share of rows from one's value to the other's).
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import numpy as np
from scipy import sparse
from scipy.special import ndtri

from ...._table.model import Column
from .nearest import nearest, without_self

# Columns are cut into this many bins, so that a similarity is a look-up.
_BINS = 256
_SAMPLE_ROWS = 2000
# The part of the weights that is learnt from residuals, which are noisy guides.
_TRUST = 0.6


def _binned(column: Column) -> np.ndarray:
    """Number a column's bins in order, with missing values in the last."""
    values = column.values
    if column.has_levels:
        codes = column.codes()
        return codes % _BINS if codes.max() >= _BINS else codes
    sample = np.sort(values[:: 1 + len(values) // 50_000])
    sample = sample[~np.isnan(sample)]
    edges = np.unique(sample)
    if len(edges) >= _BINS - 1:
        edges = np.unique(
            sample[np.linspace(0, len(sample) - 1, _BINS - 2).astype(int)]
        )
    return np.where(np.isnan(values), len(edges) + 1, np.searchsorted(edges, values))


def _surprises(column: Column, shares: np.ndarray) -> np.ndarray:
    """Give the score of each pair of bins, less that of two random rows."""
    if column.has_levels:
        between = np.where(np.eye(len(shares), dtype=bool), shares, 1.0)
    else:
        above = shares.cumsum()
        below = above - shares
        between = np.maximum.outer(above, above) - np.minimum.outer(below, below)
        if column.has_missing:
            between[-1, :-1] = between[:-1, -1] = 1
    scores = -np.log(np.maximum(between, 1e-7))
    return (scores - shares @ scores @ shares).astype(np.float32)


@dataclass(frozen=True, eq=False)
class Similarity:
    """Each row's bin in each column, the columns' scores of bins, and their weights."""

    bins: np.ndarray
    scores: tuple[np.ndarray, ...]
    weights: np.ndarray

    @classmethod
    def of(cls, columns: Sequence[Column], rng: np.random.Generator) -> "Similarity":
        bins = np.empty((len(columns[0].values), len(columns)), dtype=np.uint8)
        scores, normal = [], []
        sample = rng.choice(len(bins), min(len(bins), _SAMPLE_ROWS), replace=False)
        for position, column in enumerate(columns):
            bins[:, position] = codes = _binned(column)
            shares = np.bincount(codes) / len(codes)
            scores.append(_surprises(column, shares))
            normal.append(ndtri((shares.cumsum() - shares / 2)[codes[sample]]))
        return cls(bins, tuple(scores), 1 / redundancy(np.array(normal)))

    def between(self, rows: np.ndarray, others: np.ndarray) -> np.ndarray:
        """Give the unweighted score of each pair of rows in each column."""
        pairs = zip(self.scores, self.bins[rows].T, self.bins[others].T, strict=True)
        return np.array([scores[a, b] for scores, a, b in pairs]).T

    def against(self, queries: np.ndarray) -> Callable[[slice], np.ndarray]:
        """Give a function for a block of rows' similarities: rows x queries."""
        columns = zip(self.weights, self.scores, self.bins[queries].T, strict=True)
        lookup = np.vstack(
            [np.float32(w) * s.take(own, axis=1) for w, s, own in columns]
        )
        starts = np.cumsum([0, *map(len, self.scores[:-1])], dtype=np.int32)

        def similarities(rows: slice) -> np.ndarray:
            cells = self.bins[rows] + starts
            ends = np.arange(0, cells.size + 1, len(starts), dtype=np.int32)
            ones = np.ones(cells.size, dtype=np.float32)
            shape = len(cells), len(lookup)
            return sparse.csr_array((ones, cells.ravel(), ends), shape=shape) @ lookup

        return similarities

    def neighbours(
        self, queries: np.ndarray, count: int
    ) -> tuple[np.ndarray, np.ndarray]:
        """Give each query's most similar other rows, and their similarities."""
        scores, n_rows = self.against(queries), len(self.bins)
        return nearest(
            lambda rows: without_self(scores(rows), rows, queries),
            n_rows,
            len(queries),
            min(count, n_rows - 1),
        )

    def guided_by(self, sets: np.ndarray, residuals: np.ndarray) -> "Similarity":
        """Weigh up the columns in which agreeing goes with agreeing residuals.

        Each line of `sets` and of `residuals` holds a row, then its neighbours.
        """
        near = sets[:, 1:]
        agreement = self.between(np.repeat(sets[:, 0], near.shape[1]), near.ravel())
        agreement = agreement.reshape(*near.shape, -1)
        agreement -= agreement.mean(axis=1, keepdims=True)
        agreement = agreement.reshape(near.size, -1).astype(float)
        gaps = np.sqrt(np.abs(residuals[:, :1] - residuals[:, 1:]).sum(axis=2))
        gram = agreement.T @ agreement
        gram += np.diag(0.1 * np.diag(gram) + 0.05 * near.size)
        slopes = np.maximum(np.linalg.solve(gram, -agreement.T @ gaps.ravel()), 0)
        learnt = slopes * self.weights.sum() / (slopes.sum() or 1)
        return replace(self, weights=(1 - _TRUST) * self.weights + _TRUST * learnt)

    def sharpened(self, queries: np.ndarray) -> "Similarity":
        """Weigh up the columns in which neighbours agree: those fixed in an entity."""
        near = self.neighbours(queries, 3)[0]
        agreement = self.between(np.repeat(queries, near.shape[1]), near.ravel())
        most = self.between(queries, queries).mean(axis=0)
        share = np.clip(agreement.mean(axis=0) / np.maximum(most, 1e-6), 0.02, 1)
        return replace(self, weights=self.weights * share / share.max())


def redundancy(normal: np.ndarray) -> np.ndarray:
    """Count, for each column, the columns that say much the same, itself included."""
    normal = normal - normal.mean(axis=1, keepdims=True)
    normal /= np.maximum(np.linalg.norm(normal, axis=1, keepdims=True), 1e-12)
    return np.maximum(((normal @ normal.T) ** 4).sum(axis=1), 1)
