"""The parts that a split has, and their sizes: holdouts, three ways and folds."""

from collections.abc import Iterator
from dataclasses import dataclass
from numbers import Integral, Real
from typing import Any, ClassVar

import numpy as np
from sklearn.model_selection import (
    KFold,
    ShuffleSplit,
    StratifiedKFold,
    StratifiedShuffleSplit,
)

from .._exceptions import SplitError, ignoring_warnings, warn
from .._limits import check_count
from .._table.groups import Groups

TRAIN, TEST = 0, 1

# One split, as the row positions of each part.
Parts = tuple[np.ndarray, ...]
Pair = tuple[np.ndarray, np.ndarray]


@dataclass(frozen=True)
class Layout:
    """Rows per part. The first is for training, unless the parts are a partition."""

    sizes: tuple[int, ...]

    is_partition: ClassVar[bool] = False

    @property
    def n_rows(self) -> int:
        return sum(self.sizes)

    @property
    def held_out(self) -> range:
        """The parts that are compared with their training rows."""
        return range(0 if self.is_partition else 1, len(self.sizes))

    @property
    def covers_table(self) -> bool:
        """Whether a held-out part's training rows are all the other rows."""
        return self.is_partition or len(self.sizes) == 2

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

    def pairs(self, parts: Parts, rng: np.random.Generator) -> Iterator[Pair]:
        """Yield the training and the test rows of each held-out part."""
        for part in self.held_out:
            train = parts[TRAIN]
            if self.is_partition:
                # Shuffled, because `learning_curve` takes prefixes of these rows.
                train = rng.permutation(np.hstack(parts[:part] + parts[part + 1 :]))
            yield train, parts[part]

    def families(self, values: np.ndarray) -> np.ndarray:
        """Turn splits × held-out parts into splits × statistics with one null each."""
        if self.is_partition:
            return values.max(axis=1, keepdims=True)
        # Parts of different sizes have different nulls.
        return values.reshape(len(values), -1)

    def check_groups(self, groups: Groups) -> None:
        """Refuse groups that cannot fill the parts."""
        sizes, used = np.bincount(groups[0]), self.held_out.stop
        purpose = f"n_splits={used} folds" if self.is_partition else f"{used} sides"
        if len(sizes) == 1:
            raise SplitError(
                f"groups has 1 distinct group, too few for {purpose}. Pass finer "
                "groups. If a library passes placeholders, give it the splits: "
                "list(cv.split(X, y))."
            )
        if len(sizes) < used:
            raise SplitError(
                f"groups has {len(sizes)} distinct groups, too few for {purpose}. Pass "
                "finer groups, or ask for fewer parts."
            )
        if not self.is_partition and sizes.max() > max(self.sizes):
            raise SplitError(
                f"Group {groups[1][sizes.argmax()]!r} has {sizes.max():,} rows, more "
                f"than the training side's {self.sizes[TRAIN]:,}. Hold out fewer rows, "
                "or pass finer groups."
            )

    def warn_of_sizes(
        self, found: np.ndarray, units: str = "groups", cure: str = "pass finer groups"
    ) -> None:
        """Warn if whole units give parts that are far from these sizes."""
        used = slice(self.held_out.stop)
        asked, found = np.array(self.sizes[used]), found[used]
        if (np.abs(found - asked) > np.minimum(0.02 * self.n_rows, 0.25 * asked)).any():
            warn(
                f"Whole {units} cannot give parts of {asked.tolist()} rows. The "
                f"nearest sizes found, {found.tolist()}, are used instead. Ask for "
                f"those, or {cure}."
            )

    def sklearn_can(self, counts: np.ndarray, has_continuous: bool) -> bool:
        """Whether scikit-learn draws such splits, for strata of these sizes."""
        if self.is_partition:
            return (counts.min() if has_continuous else counts.max()) >= len(self.sizes)
        fits = counts.min() >= 2 and len(counts) <= self.smallest
        return fits and len(self.held_out) == 1

    def sklearn_split(self, strata: np.ndarray, state: np.random.RandomState) -> Parts:
        """Draw scikit-learn's own next split, where `sklearn_can`."""
        if not self.is_partition:
            kind = StratifiedShuffleSplit if strata.any() else ShuffleSplit
            sizes = {"train_size": self.sizes[TRAIN], "test_size": self.sizes[TEST]}
            return next(kind(random_state=state, **sizes).split(strata, strata))
        kind = StratifiedKFold if strata.any() else KFold
        splitter = kind(len(self.sizes), shuffle=True, random_state=state)
        # Small classes are in the notes, and the user has nothing to do.
        with ignoring_warnings("The (least populated|number of unique)"):
            return tuple(test for _, test in splitter.split(strata, strata))


class Holdout(Layout):
    """The parts are (train, test), or (train, test, left out)."""

    held_out = range(1, 2)

    @classmethod
    def of_sides(cls, n_rows: int, n_train: int, n_test: int) -> "Holdout":
        left_out = n_rows - n_train - n_test
        return cls((n_train, n_test, left_out)[: 3 if left_out else 2])

    @classmethod
    def of(cls, n_rows: int, test_size: Any, train_size: Any, usual: Any) -> "Holdout":
        """Round the sizes as scikit-learn does. Without either, `usual` is tested."""
        if test_size is None and train_size is None:
            test_size = usual
        sizes = {"test_size": test_size, "train_size": train_size}
        _check_sizes(n_rows, **{k: v for k, v in sizes.items() if v is not None})
        sizer = ShuffleSplit(1, random_state=0, **sizes)
        return cls.of_sides(n_rows, *map(len, next(sizer.split(np.empty((n_rows, 0))))))


class ThreeWay(Layout):
    """The parts are (train, validation, test)."""

    @classmethod
    def of(cls, n_rows: int, val_size: Any, test_size: Any) -> "ThreeWay":
        _check_sizes(n_rows, val_size=val_size, test_size=test_size)
        n_val = Holdout.of(n_rows, val_size, None, 0).sizes[TEST]
        n_test = Holdout.of(n_rows, test_size, None, 0).sizes[TEST]
        if n_val + n_test >= n_rows:
            raise ValueError(
                f"val_size={val_size} and test_size={test_size} take "
                f"{n_val + n_test:,} of {n_rows:,} rows, and leave none for training. "
                "Lower them."
            )
        return cls((n_rows - n_val - n_test, n_val, n_test))


def _check_sizes(n_rows: int, **sizes: Any) -> None:
    for name, size in sizes.items():
        is_number = isinstance(size, Real) and not isinstance(size, bool)
        if not (is_number and 0 < size < (n_rows if isinstance(size, Integral) else 1)):
            raise ValueError(
                f"{name} must be a share between 0 and 1, or a number of rows from 1 "
                f"to {n_rows - 1:,}; got {size!r}."
            )


class Folds(Layout):
    """Each part is tested in turn."""

    is_partition = True

    @classmethod
    def of(cls, n_rows: int, n_splits: int) -> "Folds":
        if check_count("n_splits", n_splits, 2) > n_rows:
            raise ValueError(
                f"n_splits={n_splits} is more than the {n_rows} rows. Use fewer folds."
            )
        size, extra = divmod(n_rows, n_splits)
        return cls(tuple(size + (fold < extra) for fold in range(n_splits)))
