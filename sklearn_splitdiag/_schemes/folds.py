"""The layout of a partition, in which every part is tested in turn."""

import warnings
from collections.abc import Iterator

import numpy as np
import pandas as pd
from sklearn.model_selection import KFold, StratifiedKFold

from .._exceptions import SplitError
from .._limits import check_count
from .allocation import Allocation, FoldQuotas, Quotas, Strata, round_robin
from .layout import Layout, Pair, Parts


class Folds(Layout):
    notes = ("Each fold is compared with the worst folds of random partitions.",)
    covers_table = True
    n_always_trained = 0

    @classmethod
    def of(cls, n_rows: int, n_splits: int) -> "Folds":
        if check_count("n_splits", n_splits, 2) > n_rows:
            raise ValueError(
                f"n_splits={n_splits} is more than the {n_rows} rows. Use fewer folds."
            )
        size, extra = divmod(n_rows, n_splits)
        return cls(tuple(size + (fold < extra) for fold in range(n_splits)))

    @property
    def held_out(self) -> range:
        return range(len(self.sizes))

    def pairs(self, parts: Parts, rng: np.random.Generator) -> Iterator[Pair]:
        for number, test in enumerate(parts):
            train = np.concatenate(parts[:number] + parts[number + 1 :])
            # Shuffled, because `learning_curve` takes prefixes of the training rows.
            yield rng.permutation(train), test

    def families(self, values: np.ndarray) -> np.ndarray:
        return values.max(axis=1, keepdims=True)

    def check_groups(self, sizes: np.ndarray, labels: np.ndarray) -> None:
        if len(sizes) < (n_folds := len(self.sizes)):
            raise SplitError(
                self._too_few_groups(len(sizes), f"n_splits={n_folds} folds")
            )

    def allocation(self, strata: Strata) -> Allocation:
        return round_robin(strata.codes, len(self.sizes))

    def quotas(self, label_counts: np.ndarray, slack: float) -> Quotas:
        return FoldQuotas(label_counts, len(self.sizes))

    def sklearn_can(self, counts: np.ndarray, has_continuous: bool) -> bool:
        return (counts.min() if has_continuous else counts.max()) >= len(self.sizes)

    def sklearn_splits(
        self, strata: np.ndarray, state: np.random.RandomState
    ) -> Iterator[Parts]:
        kfold = StratifiedKFold if strata.any() else KFold
        splitter = kfold(len(self.sizes), shuffle=True, random_state=state)
        while True:
            with warnings.catch_warnings():
                # Small classes are in the notes, and the user has nothing to do.
                warnings.filterwarnings(
                    "ignore", "The (least populated|number of unique)"
                )
                folds = tuple(test for _, test in splitter.split(strata, strata))
            yield folds

    def sklearn_order(self, codes: np.ndarray, ranks: np.ndarray) -> np.ndarray:
        return pd.factorize(codes)[0]
