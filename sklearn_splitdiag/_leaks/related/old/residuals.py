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


def intraclass(
    codes: np.ndarray, residuals: np.ndarray, is_ordered: bool = False
) -> tuple[float, float, float]:
    """Give the correlation within entities, its z, and the covariance."""
    known = codes >= 0
    codes, residuals = np.unique(codes[known], return_inverse=True)[1], residuals[known]
    sizes = np.bincount(codes)
    repeated = sizes > 1
    squares = (residuals**2).sum(axis=1)
    if repeated.sum() < 2 or not (total := squares[repeated[codes]].sum()) > 0:
        return 0.0, 0.0, 0.0
    sums = sums_by(codes, residuals, len(sizes))
    own, mates = np.bincount(codes, squares), np.maximum(sizes - 1, 1)
    within = (((sums**2).sum(axis=1) - own) / mates).sum()
    # The spread of that sum if the residuals' signs were random.
    spread = np.sqrt(
        (2 * (own**2 - np.bincount(codes, squares**2)) / mates**2).sum()
        / residuals.shape[1]
    )
    if is_ordered:
        # A bend that the pilot missed is shared with the next value too. An id is not.
        means, weights = (sums / sizes[:, None])[repeated], sizes[repeated]
        adjacent = (means[1:] * means[:-1]).sum(axis=1)
        within -= max(adjacent @ (weights[1:] + weights[:-1]) / 2, 0)
    return within / total, within / max(spread, 1e-300), within / len(known)
