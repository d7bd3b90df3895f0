"""The parts that a split has, and their sizes: holdouts, three ways and folds."""

import warnings
from abc import ABC, abstractmethod
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from numbers import Integral, Real
from typing import Any, ClassVar

import numpy as np
import pandas as pd
from sklearn.model_selection import (
    KFold,
    ShuffleSplit,
    StratifiedKFold,
    StratifiedShuffleSplit,
)

from .._exceptions import SplitError
from .._limits import check_count
from .allocation import (
    Allocation,
    FoldQuotas,
    LargestRemainder,
    NearestQuotas,
    Quotas,
    Strata,
    Systematic,
    TrainingFirst,
    round_robin,
)

TRAIN, TEST = 0, 1

# One split, as the row positions of each part.
Parts = tuple[np.ndarray, ...]
Pair = tuple[np.ndarray, np.ndarray]


@dataclass(frozen=True)
class Layout(ABC):
    """Rows per part. Each form of split answers for itself what that implies."""

    sizes: tuple[int, ...]

    notes: ClassVar[tuple[str, ...]] = ()

    @cached_property
    def n_rows(self) -> int:
        return sum(self.sizes)

    @property
    @abstractmethod
    def held_out(self) -> range:
        """The parts that are compared with their training rows."""

    @property
    @abstractmethod
    def covers_table(self) -> bool:
        """Whether a held-out part's training rows are all the other rows."""

    @property
    @abstractmethod
    def n_always_trained(self) -> int:
        """The rows that can be kept for training in every pair of sides."""

    @abstractmethod
    def pairs(self, parts: Parts, rng: np.random.Generator) -> Iterator[Pair]:
        """Yield the training and the test rows of each held-out part."""

    @abstractmethod
    def families(self, values: np.ndarray) -> np.ndarray:
        """Turn splits × held-out parts into splits × statistics with one null each."""

    @abstractmethod
    def check_groups(self, sizes: np.ndarray, labels: np.ndarray) -> None:
        """Refuse groups that cannot fill the parts."""

    @abstractmethod
    def allocation(self, strata: Strata) -> Allocation:
        """Give the rule that shares several strata out among the parts."""

    def _too_few_groups(self, count: int, purpose: str) -> str:
        if count == 1:
            return (
                f"groups has 1 distinct group, too few for {purpose}. Pass finer "
                "groups. If a library passes placeholders, give it the splits: "
                "list(cv.split(X, y))."
            )
        return (
            f"groups has {count} distinct groups, too few for {purpose}. Pass finer "
            "groups, or ask for fewer parts."
        )

    def quotas(self, label_counts: np.ndarray, slack: float) -> Quotas:
        """Give the rule that shares overlapping labels out among the parts."""
        return NearestQuotas(label_counts, self.sizes, slack)

    def sklearn_can(self, counts: np.ndarray, has_continuous: bool) -> bool:
        """Whether scikit-learn draws such splits, for strata of these sizes."""
        return False

    def sklearn_splits(
        self, strata: np.ndarray, state: np.random.RandomState
    ) -> Iterator[Parts]:
        """Yield scikit-learn's own splits without end, where `sklearn_can`."""
        raise NotImplementedError

    def sklearn_order(self, codes: np.ndarray, ranks: np.ndarray) -> np.ndarray:
        """Number strata as scikit-learn does, given the ranks of their sorted names."""
        return ranks[codes]

    @property
    def smallest(self) -> int:
        """The rows in the smallest part that is used."""
        return min(self.sizes[: self.held_out.stop])

    @property
    def label_dtype(self) -> np.dtype:
        # One value to spare, for the samplers' own use.
        return np.min_scalar_type(len(self.sizes))

    def labels_of(self, parts: Parts) -> np.ndarray:
        """Give each row its part's number. Rows in none of `parts` get the last."""
        labels = np.full(self.n_rows, len(self.sizes) - 1, dtype=self.label_dtype)
        for number, rows in enumerate(parts):
            labels[rows] = number
        return labels

    def parts_of(self, labels: np.ndarray, rng: np.random.Generator) -> Parts:
        """List the rows of each part that is used, in random order."""
        return tuple(
            rng.permutation(np.flatnonzero(labels == number))
            for number in range(self.held_out.stop)
        )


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
