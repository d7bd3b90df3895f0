"""Schemes that put a set number of units in each part."""

from collections.abc import Iterator

import numpy as np

from .allocation import Allocation
from .base import Scheme
from .layout import Layout, Parts
from .sampling import Sampler


class CountedScheme(Scheme):
    """Deals each stratum's units at random, in the numbers that a rule gives."""

    def __init__(
        self,
        layout: Layout,
        strata: np.ndarray,
        allocation: Allocation,
        unit_of_row: np.ndarray | None = None,
        notes: tuple[str, ...] = (),
    ) -> None:
        self.layout = layout
        self.strata = strata
        self.unit_of_row = unit_of_row
        self.notes = notes
        self.allocation = allocation
        self.sampler = Sampler(strata, layout.label_dtype)

    def draw_units(self, n_splits: int, rng: np.random.Generator) -> np.ndarray:
        return self.sampler.deal(self.allocation.counts(n_splits, rng), rng)


class SklearnScheme(CountedScheme):
    """A scheme that scikit-learn has too. Its candidates are scikit-learn's own."""

    def candidates(self, random_state: np.random.RandomState) -> Iterator[Parts]:
        return self.layout.sklearn_splits(self.strata, random_state)
