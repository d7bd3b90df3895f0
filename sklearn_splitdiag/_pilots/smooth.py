"""A pilot too smooth to memorise rows, whose fit without any set of rows is cheap.

It is a ridge regression on fixed features, so leaving rows out needs no new pass over
the table.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
from scipy.special import ndtri
from scipy.stats import rankdata

from .._table.coding import common_levels, standardise
from .._table.model import Column

# With features of about unit variance, this is the noise against one feature's effect.
_RIDGE = 3.0
_KNOTS = np.linspace(0, 1, 6)
# Past this many columns in all, bends would cost more time than they are worth.
_MOST_BENT_COLUMNS = 40
_INTERACTING_COLUMNS = 8
_WAVES = 160
_BLOCK_ROWS = 1024
_LINK_KNOTS = np.linspace(-2, 3, 11)


def rank_shares(values: np.ndarray) -> np.ndarray:
    """Give the share of rows below each value. Missing values go to the middle."""
    present = ~np.isnan(values)
    shares = np.full(len(values), 0.5)
    shares[present] = (rankdata(values[present]) - 0.5) / max(present.sum(), 1)
    return shares


def _features(column: Column, bends: bool) -> Iterator[np.ndarray]:
    if column.has_levels:
        codes = common_levels(column)
        yield from (codes == np.arange(codes.max() + 1)[:, None]).astype(float)
        return
    if column.has_missing:
        yield np.isnan(column.values).astype(float)
    if not column.values_differ:
        return
    yield np.clip(standardise(column.values), -4, 4)
    shares = rank_shares(column.values)
    if bends and len(np.unique(shares)) > 2:
        yield ndtri(shares) / 2
        yield from np.maximum(1 - np.abs(shares - _KNOTS[1:-1, None]) / _KNOTS[1], 0)


@dataclass(frozen=True, eq=False)
class Basis:
    """Features of the rows, with the position of the column behind each, or -1."""

    matrix: np.ndarray
    sources: np.ndarray

    @classmethod
    def additive(cls, columns: Sequence[Column], n_rows: int) -> "Basis":
        """Give each number a bent line, and each common level a step."""
        bends = len(columns) <= _MOST_BENT_COLUMNS
        # A large constant is an intercept that the penalty hardly touches.
        vectors, sources = [np.full(n_rows, 10.0)], [-1]
        for position, column in enumerate(columns):
            for vector in _features(column, bends):
                vectors.append(vector - vector.mean())
                sources.append(position)
        return cls(np.array(vectors).T, np.array(sources))

    def without(self, positions: Sequence[int]) -> "Basis":
        kept = ~np.isin(self.sources, positions)
        return Basis(self.matrix[:, kept], self.sources[kept])

    def with_interactions(self, y: np.ndarray, rng: np.random.Generator) -> "Basis":
        """Add products and random waves of the columns that matter most to y."""
        Z, positions = self.matrix, np.unique(self.sources[1:])
        if not len(positions):
            return self
        slopes = _slopes(Z.T @ Z, Z.T @ y)
        effects = [
            Z[:, own] @ slopes[own] for own in positions[:, None] == self.sources
        ]
        strength = np.array([effect.var(axis=0).sum() for effect in effects])
        chosen = np.argsort(-strength)[:_INTERACTING_COLUMNS]
        # A number's first feature is its value. A category is summed up by its effect.
        inputs = np.array(
            [
                standardise(_summary(Z[:, self.sources == positions[i]], effects[i]))
                for i in chosen
            ]
        ).T
        inputs = np.clip(inputs, -3, 3)
        first, second = np.triu_indices(len(chosen), 1)
        weights = (strength[chosen] / (strength.max() or 1) + 0.02) ** 0.25
        directions = rng.normal(size=(len(chosen), _WAVES)) * weights[:, None]
        directions *= rng.uniform(0.5, 2.5, _WAVES) / np.linalg.norm(weights)
        waves = np.cos(
            (inputs @ directions + rng.uniform(0, 2 * np.pi, _WAVES)).astype(np.float32)
        )
        # Bends of the additive prediction stand in for a link function.
        links = [
            np.tanh(2 * (standardise(total)[:, None] - _LINK_KNOTS))
            for total in (Z @ slopes[:, :4]).T
        ]
        added = [*links, inputs[:, first] * inputs[:, second] / 4, waves / 4]
        matrix = np.hstack([Z, *added])
        return Basis(
            matrix,
            np.pad(self.sources, (0, matrix.shape[1] - Z.shape[1]), constant_values=-1),
        )


def _summary(features: np.ndarray, effect: np.ndarray) -> np.ndarray:
    varied = [f for f in features.T[:2] if len(np.unique(f)) > 2]
    return varied[0] if varied else effect[:, 0]


def _slopes(gram: np.ndarray, moments: np.ndarray) -> np.ndarray:
    return np.linalg.solve(gram + _RIDGE * np.eye(len(gram)), moments)


def residuals_by_fold(basis: Basis, y: np.ndarray, folds: np.ndarray) -> np.ndarray:
    """Give each row's residual from the fit on the other folds."""
    Z = basis.matrix
    parts = [folds == fold for fold in np.unique(folds)]
    grams = [(block := Z[part]).T @ block for part in parts]
    moments = [Z[part].T @ y[part] for part in parts]
    gram, moment = sum(grams), sum(moments)
    predicted = np.empty_like(y)
    for part, own_gram, own_moment in zip(parts, grams, moments, strict=True):
        predicted[part] = Z[part] @ _slopes(gram - own_gram, moment - own_moment)
    return y - np.clip(predicted, y.min(axis=0), y.max(axis=0))


class Fit:
    """The pilot fitted on some rows, from which any of them can be taken out again."""

    def __init__(self, basis: Basis, y: np.ndarray, fitted: np.ndarray) -> None:
        Z, self.y, self.fitted = basis.matrix, y, fitted
        seen = Z[fitted]
        factor = np.linalg.cholesky(seen.T @ seen + _RIDGE * np.eye(Z.shape[1]))
        self.whitened = Z @ np.linalg.inv(factor).T
        self.errors = y - self.whitened @ (self.whitened.T @ (y * fitted[:, None]))

    def residuals_without(self, sets: np.ndarray) -> np.ndarray:
        """Give each set's residuals from the fit without that set.

        `sets` has one set of row numbers to a line. The result is sets x rows x y's.
        """
        residuals = np.empty((*sets.shape, self.y.shape[1]))
        step = max(_BLOCK_ROWS // sets.shape[1], 1)
        for start in range(0, len(sets), step):
            rows = sets[start : start + step]
            block = self.whitened[rows]
            hat = block @ block.transpose(0, 2, 1) * self.fitted[rows][:, None, :]
            residuals[start : start + step] = np.linalg.solve(
                np.eye(rows.shape[1]) - hat, self.errors[rows]
            )
        y = self.y[sets]
        return y - np.clip(y - residuals, self.y.min(axis=0), self.y.max(axis=0))
