"""Layouts with one training part: holdouts and three-way splits."""

from collections.abc import Iterator
from numbers import Integral, Real
from typing import Any

import numpy as np
from sklearn.model_selection import ShuffleSplit, StratifiedShuffleSplit

from .._exceptions import SplitError
from .allocation import Allocation, LargestRemainder, Strata, Systematic, TrainingFirst
from .layout import TEST, TRAIN, Layout, Pair, Parts


class _OneTrainingPart(Layout):
    @property
    def covers_table(self) -> bool:
        return len(self.sizes) == 2

    @property
    def n_always_trained(self) -> int:
        return self.sizes[TRAIN]

    def pairs(self, parts: Parts, rng: np.random.Generator) -> Iterator[Pair]:
        return ((parts[TRAIN], parts[part]) for part in self.held_out)

    def families(self, values: np.ndarray) -> np.ndarray:
        # Parts of different sizes have different nulls.
        return values.reshape(len(values), -1)

    def check_groups(self, sizes: np.ndarray, labels: np.ndarray) -> None:
        if len(sizes) < self.held_out.stop:
            raise SplitError(
                self._too_few_groups(len(sizes), f"{self.held_out.stop} sides")
            )
        if sizes.max() > max(self.sizes):
            raise SplitError(
                f"Group {labels[sizes.argmax()]!r} has {sizes.max():,} rows, more than "
                f"the training side's {self.sizes[TRAIN]:,}. Hold out fewer rows, or "
                "pass finer groups."
            )

    def allocation(self, strata: Strata) -> Allocation:
        if strata.sklearn_can:
            return LargestRemainder(np.bincount(strata.codes), self.sizes)
        sizes = np.bincount(strata.codes)
        rule = Systematic(sizes, self.sizes, strata.kept)
        if strata.are_classes and not rule.trains_every_stratum:
            # The rows of the kept stratum are classes of their own.
            each = np.where(strata.kept, sizes, 1)
            if each.sum() <= self.sizes[TRAIN]:
                return TrainingFirst(sizes, self.sizes, strata.kept)
        return rule


class Holdout(_OneTrainingPart):
    """The parts are (train, test), or (train, test, left out)."""

    held_out = range(1, 2)

    @classmethod
    def of_sides(cls, n_rows: int, n_train: int, n_test: int) -> "Holdout":
        left_out = n_rows - n_train - n_test
        return cls((n_train, n_test, left_out)[: 3 if left_out else 2])

    @classmethod
    def of(
        cls, n_rows: int, test_size: Any, train_size: Any, default: float
    ) -> "Holdout":
        for name, size in (("test_size", test_size), ("train_size", train_size)):
            if size is not None:
                _check_size(name, size, n_rows)
        if test_size is None and train_size is None:
            test_size = default
        sizer = ShuffleSplit(
            1, test_size=test_size, train_size=train_size, random_state=0
        )
        train, test = next(sizer.split(np.empty((n_rows, 0))))
        return cls.of_sides(n_rows, len(train), len(test))

    def sklearn_can(self, counts: np.ndarray, has_continuous: bool) -> bool:
        return counts.min() >= 2 and len(counts) <= self.smallest

    def sklearn_splits(
        self, strata: np.ndarray, state: np.random.RandomState
    ) -> Iterator[Parts]:
        splitter = (StratifiedShuffleSplit if strata.any() else ShuffleSplit)(
            train_size=self.sizes[TRAIN], test_size=self.sizes[TEST], random_state=state
        )
        while True:
            yield next(splitter.split(strata, strata))


class ThreeWay(_OneTrainingPart):
    """The parts are (train, validation, test)."""

    held_out = range(1, 3)

    @classmethod
    def of(cls, n_rows: int, val_size: Any, test_size: Any) -> "ThreeWay":
        _check_size("val_size", val_size, n_rows)
        _check_size("test_size", test_size, n_rows)
        n_val, n_test = (
            Holdout.of(n_rows, size, None, 0).sizes[TEST]
            for size in (val_size, test_size)
        )
        if n_val + n_test >= n_rows:
            raise ValueError(
                f"val_size={val_size} and test_size={test_size} take "
                f"{n_val + n_test:,} of {n_rows:,} rows, and leave none for training. "
                "Lower them."
            )
        return cls((n_rows - n_val - n_test, n_val, n_test))


def _check_size(name: str, size: Any, n_rows: int) -> None:
    limit = n_rows if isinstance(size, Integral) else 1
    if (
        isinstance(size, bool)
        or not isinstance(size, Real)
        or not 0 < float(size) < limit
    ):
        raise ValueError(
            f"{name} must be a share between 0 and 1, or a number of rows from 1 to "
            f"{n_rows - 1:,}; got {size!r}."
        )
