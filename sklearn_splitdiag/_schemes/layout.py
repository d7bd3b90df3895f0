"""The parts that a split has, and how large each is."""

from dataclasses import dataclass
from functools import cached_property
from numbers import Integral, Real
from typing import Any, Literal

import numpy as np
from sklearn.model_selection import ShuffleSplit

from .._limits import check_count

TRAIN, TEST = 0, 1

# One split, as the row positions of each part.
Parts = tuple[np.ndarray, ...]


@dataclass(frozen=True)
class Layout:
    """Rows per part.

    A holdout is (train, test), or (train, test, left out). A three-way split is
    (train, validation, test). Folds have one part each.
    """

    kind: Literal["holdout", "three-way", "folds"]
    sizes: tuple[int, ...]

    @classmethod
    def of_sides(cls, n_rows: int, n_train: int, n_test: int) -> "Layout":
        left_out = n_rows - n_train - n_test
        return cls("holdout", (n_train, n_test, left_out)[: 3 if left_out else 2])

    @classmethod
    def holdout(
        cls, n_rows: int, test_size: Any, train_size: Any, default: float
    ) -> "Layout":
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

    @classmethod
    def three_way(cls, n_rows: int, val_size: Any, test_size: Any) -> "Layout":
        _check_size("val_size", val_size, n_rows)
        _check_size("test_size", test_size, n_rows)
        n_val, n_test = (
            cls.holdout(n_rows, size, None, 0).sizes[TEST]
            for size in (val_size, test_size)
        )
        if n_val + n_test >= n_rows:
            raise ValueError(
                f"val_size={val_size} and test_size={test_size} take "
                f"{n_val + n_test:,} of {n_rows:,} rows, and leave none for training. "
                "Lower them."
            )
        return cls("three-way", (n_rows - n_val - n_test, n_val, n_test))

    @classmethod
    def folds(cls, n_rows: int, n_splits: int) -> "Layout":
        if check_count("n_splits", n_splits, 2) > n_rows:
            raise ValueError(
                f"n_splits={n_splits} is more than the {n_rows} rows. Use fewer folds."
            )
        size, extra = divmod(n_rows, n_splits)
        return cls("folds", tuple(size + (fold < extra) for fold in range(n_splits)))

    @cached_property
    def n_rows(self) -> int:
        return sum(self.sizes)

    @property
    def held_out(self) -> range:
        """The parts that are compared with their training rows."""
        if self.kind == "folds":
            return range(len(self.sizes))
        return range(1, 3 if self.kind == "three-way" else 2)

    @property
    def covers_table(self) -> bool:
        """Whether a held-out part's training rows are all the other rows."""
        return self.kind == "folds" or len(self.sizes) == 2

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
