"""How much one row's residual says about another's."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd


def tamed(residuals: np.ndarray) -> np.ndarray:
    """Centre residuals and draw in the far ones, so that no few rows decide."""
    centred = residuals - residuals.mean(axis=0)
    bound = 3 * centred.std(axis=0)
    centred = np.clip(centred, -bound, bound)
    return centred - centred.mean(axis=0)


def sums_by(codes: np.ndarray, values: np.ndarray, count: int) -> np.ndarray:
    return np.array([np.bincount(codes, column, count) for column in values.T]).T


def entity_effects(residuals: np.ndarray, entities: Sequence[np.ndarray]) -> np.ndarray:
    """Give the part of the residuals that is the mean of each row's entities."""
    effects = np.zeros_like(residuals)
    for entity in entities:
        codes = pd.factorize(entity)[0]
        sizes = np.bincount(codes)
        means = sums_by(codes, residuals - effects, len(sizes)) / sizes[:, None]
        effects += means[codes] * ((sizes[codes] > 1) & (entity >= 0))[:, None]
    return effects


@dataclass(frozen=True)
class Agreement:
    """The correlation of rows' residuals with their relatives', and its weight."""

    correlation: float
    # The correlation in standard errors.
    z: float
    # The share of y's variance that the relatives explain.
    explained: float

    @classmethod
    def of(cls, own: np.ndarray, relatives: np.ndarray) -> "Agreement":
        if len(own) < 4:
            return cls(0.0, 0.0, 0.0)
        own, relatives = own - own.mean(axis=0), relatives - relatives.mean(axis=0)
        products = (own * relatives).sum(axis=1)
        scale = np.sqrt((own**2).sum() * (relatives**2).sum())
        if not scale > 0:
            return cls(0.0, 0.0, 0.0)
        correlation = float(np.clip(products.sum() / scale, -0.999, 0.999))
        # Where a few pairs carry the products, as with a rare class, they count as few.
        n_pairs = min(
            len(own) - 3,
            4 * np.abs(products).sum() ** 2 / max((products**2).sum(), 1e-300),
        )
        explained = max(correlation, 0) ** 2 * own.var(axis=0).sum()
        return cls(
            correlation,
            float(np.arctanh(correlation) * np.sqrt(n_pairs)),
            float(explained),
        )

    def reaches(self, correlation: float, z: float, explained: float = 0) -> bool:
        return (
            self.correlation >= correlation
            and self.z >= z
            and self.explained >= explained
        )
