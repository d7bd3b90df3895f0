"""Schemes that put a set number of units in each part."""

import warnings
from collections.abc import Iterator

import numpy as np
from sklearn.model_selection import (
    KFold,
    ShuffleSplit,
    StratifiedKFold,
    StratifiedShuffleSplit,
)

from .allocation import Allocation
from .base import Scheme
from .layout import TEST, TRAIN, Layout, Parts
from .sampling import Dealer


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
        self.dealer = Dealer(strata, layout.label_dtype)

    def draw_units(self, n_splits: int, rng: np.random.Generator) -> np.ndarray:
        return self.dealer.deal(self.allocation.counts(n_splits, rng), rng)


class SklearnScheme(CountedScheme):
    """A scheme that scikit-learn has too. Its candidates are scikit-learn's own."""

    def candidates(self, random_state: np.random.RandomState) -> Iterator[Parts]:
        sizes, rows = self.layout.sizes, self.strata
        stratified = len(self.dealer.sizes) > 1
        if self.layout.kind == "folds":
            kfold = StratifiedKFold if stratified else KFold
            splitter = kfold(len(sizes), shuffle=True, random_state=random_state)
        else:
            splitter = (StratifiedShuffleSplit if stratified else ShuffleSplit)(
                1,
                train_size=sizes[TRAIN],
                test_size=sizes[TEST],
                random_state=random_state,
            )
        while True:
            if self.layout.kind != "folds":
                yield next(splitter.split(rows, rows))
                continue
            with warnings.catch_warnings():
                # Small classes are in the notes, and the user has nothing to do.
                warnings.filterwarnings(
                    "ignore", "The (least populated|number of unique)"
                )
                folds = tuple(test for _, test in splitter.split(rows, rows))
            yield folds
