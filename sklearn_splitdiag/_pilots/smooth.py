"""A pilot too smooth to memorise rows: a ridge regression on linear splines.

Its features are fixed, so leaving a fold out needs no new pass over the table.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
from scipy.linalg import cho_factor, cho_solve
from scipy.special import ndtri

from .._statistics.ranks import ranks_of
from .._table.coding import common_levels, standardise
from .._table.model import Column

# With features of about unit variance, this is the noise against one feature's effect.
_RIDGE = 3.0
_KNOTS = np.linspace(0, 1, 6)
# Past this many columns in all, splines would cost more time than they are worth.
_MOST_SPLINES = 40


def ridge_slopes(gram: np.ndarray, moments: np.ndarray, penalty: float) -> np.ndarray:
    """Solve (gram + penalty I) slopes = moments."""
    factor = cho_factor(gram + penalty * np.eye(len(gram)), check_finite=False)
    return cho_solve(factor, moments, check_finite=False)


def _features(column: Column, has_spline: bool) -> Iterator[np.ndarray]:
    if column.has_levels:
        codes = common_levels(column)
        yield from (codes == np.arange(codes.max() + 1)[:, None]).astype(float)
        return
    if column.has_missing:
        yield np.isnan(column.values).astype(float)
    if not column.values_differ:
        return
    yield np.clip(standardise(column.values), -4, 4)
    if has_spline and (ranks := ranks_of(column)).n_distinct > 2:
        shares = ranks.percentiles()
        yield ndtri(shares) / 2
        yield from np.maximum(1 - np.abs(shares - _KNOTS[1:-1, None]) / _KNOTS[1], 0)


@dataclass(frozen=True, eq=False)
class Basis:
    """Features of the rows, with the position of the column behind each, or -1."""

    matrix: np.ndarray
    sources: np.ndarray

    @classmethod
    def additive(cls, columns: Sequence[Column], n_rows: int) -> "Basis":
        """Give each number a linear spline, and each common level a step."""
        # A large constant is an intercept that the penalty hardly touches.
        vectors, sources = [np.full(n_rows, 10.0)], [-1]
        for position, column in enumerate(columns):
            for vector in _features(column, len(columns) <= _MOST_SPLINES):
                vectors.append(vector - vector.mean())
                sources.append(position)
        return cls(np.array(vectors).T.copy(), np.array(sources))

    def take(self, rows: np.ndarray) -> "Basis":
        return Basis(self.matrix[rows], self.sources)

    def residuals(
        self, y: np.ndarray, folds: np.ndarray, without: Sequence[int] = ()
    ) -> np.ndarray:
        """Give each row's residual from a fit on the other folds, `without` columns."""
        matrix = self.matrix
        if len(without):
            matrix = matrix.compress(~np.isin(self.sources, without), axis=1)
        parts = [np.flatnonzero(folds == fold) for fold in np.unique(folds)]
        blocks = [matrix.take(part, axis=0) for part in parts]
        grams = [block.T @ block for block in blocks]
        moments = [b.T @ y[part] for b, part in zip(blocks, parts, strict=True)]
        gram, moment, predicted = sum(grams), sum(moments), np.empty_like(y)
        for k, part in enumerate(parts):
            slopes = ridge_slopes(gram - grams[k], moment - moments[k], _RIDGE)
            predicted[part] = blocks[k] @ slopes
        return y - np.clip(predicted, y.min(axis=0), y.max(axis=0))
