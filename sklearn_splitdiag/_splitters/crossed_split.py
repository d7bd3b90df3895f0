"""Splits of pairs, in which both members of a tested pair are new."""

from collections.abc import Iterator
from dataclasses import KW_ONLY, dataclass
from itertools import chain, islice
from numbers import Real
from typing import Any

import numpy as np
import pandas as pd

from .._exceptions import SplitError
from .._limits import check_draws
from .._schemes.base import Scheme
from .._schemes.layout import Holdout, Pair
from .._table.dataset import Dataset
from .._table.groups import number_distinct
from .._table.lookup import read_labels_of
from .base import SplitterWithGroups, generator

# Draws in a row that may leave a side empty, before the table is called too sparse.
_MOST_EMPTY_DRAWS = 200
_NO_TEST = (
    "no row is new in every column of by, so the test side is empty. Raise test_size, "
    "or name fewer columns."
)
_NO_TRAINING = (
    "every row has a value or a group that is held out, so the training side is empty. "
    "Lower test_size, or name fewer columns."
)


@dataclass(eq=False, repr=False)
class CrossedSplit(SplitterWithGroups):
    """Test on rows that are new in every one of several columns.

    It scores a model of pairs, such as drug and cell line or user and item, on pairs
    of which it has seen neither member. A row that is new in only some of the columns
    is on neither side. A value that occurs in several columns, as a protein does on
    either side of an interaction, is held out of all of them at once.

    Parameters
    ----------
    n_splits : int, default=5
        The number of splits. They hold out different values until all have had a turn.
    by : list of column names or positions, or index level names
        The columns in which test rows must be new. None of their values may be missing.
    test_size : float, default=0.2
        The share of each column's values that is held out. With two columns, 0.2 tests
        about 4% of the rows and trains on about 64%.
    random_state : int, RandomState or None, default=None
        Fixes which values are held out.

    Examples
    --------
    >>> import pandas as pd
    >>> from sklearn_splitdiag import CrossedSplit
    >>> pairs = [(f"d{i}", f"c{j}") for i in range(10) for j in range(20)]
    >>> X = pd.DataFrame(pairs, columns=["drug", "cell"])
    >>> cv = CrossedSplit(2, by=["drug", "cell"], random_state=0)
    >>> [(len(train), len(test)) for train, test in cv.split(X)]
    [(128, 8), (128, 8)]
    """

    n_splits: int = 5
    _: KW_ONLY
    by: Any = None
    test_size: float = 0.2
    random_state: Any = None

    def split(self, X: Any, y: Any = None, groups: Any = None) -> Iterator[Pair]:
        """Iterate over the training and test rows of each split.

        Parameters
        ----------
        X : table
            The features, with the columns of `by`.
        y : array-like, default=None
            Not used.
        groups : array-like, default=None
            Each row's group. Groups that are tested are left out of training.

        Returns
        -------
        iterator of (train, test)
            Row positions. The training rows are in random order.
        """
        n_splits = check_draws("n_splits", self.n_splits)
        if not isinstance(self.test_size, Real) or not 0 < self.test_size < 1:
            raise ValueError(
                "test_size must be a share of each column's values, between 0 and 1; "
                f"got {self.test_size!r}."
            )
        if self.by is None:
            raise ValueError(
                "CrossedSplit needs by=, the columns in which test rows must be new, "
                'as in by=["user", "item"].'
            )
        scheme = CrossedScheme(Dataset.read(X, y, groups=groups), self)
        rng = generator(self.random_state)
        splits = list(islice(scheme.splits(rng), n_splits))
        # Shuffled, because `learning_curve` takes prefixes of the training rows.
        return iter([(rng.permutation(train), test) for train, test in splits])


class CrossedScheme(Scheme):
    """Holds out a share of each column's values, in turn until all have been."""

    def __init__(self, dataset: Dataset, splitter: CrossedSplit) -> None:
        columns = read_labels_of(splitter.by, dataset.as_passed, "by")
        self.share, self.groups = splitter.test_size, dataset.groups
        # Values are numbered across the columns. Those of a kind are in the same ones.
        numbers, distinct = number_distinct(chain(*(labels for _, labels in columns)))
        self.kinds, values = np.zeros(len(distinct), dtype=np.intp), []
        for codes, labels in columns:
            own, numbers = np.split(numbers, [len(labels)])
            values.append(own[codes])
            self.kinds *= 2
            self.kinds[own] += 1
            self.kinds = pd.factorize(self.kinds)[0]
        self.values = np.array(values)
        # The usual sizes, since each split has its own.
        n_rows, shares = dataset.n_rows, (1 - self.share, self.share)
        n_train, n_test = (max(int(n_rows * s ** len(columns)), 1) for s in shares)
        self.layout = Holdout((n_train, n_test, n_rows - n_train - n_test))
        self.strata, self.unit_of_row = np.zeros(n_rows, np.uint8), np.arange(n_rows)

    def draw_units(self, n_splits: int, rng: np.random.Generator) -> np.ndarray:
        drawn = (self.layout.labels_of(next(self.splits(rng))) for _ in range(n_splits))
        return np.column_stack(list(drawn))

    def splits(self, rng: np.random.Generator) -> Iterator[Pair]:
        """Yield training and test rows without end."""
        kinds, counts, n_empty = self.kinds, np.bincount(self.kinds), 0
        while True:
            # Each kind's values are spaced evenly from 0 to 1, in random order.
            ranks = pd.Series(rng.random(len(kinds))).groupby(kinds).rank().to_numpy()
            spaced = (ranks - rng.random(len(counts))[kinds]) / counts[kinds]
            turns = spaced // self.share
            for turn in range(int(1 / self.share + 1e-9)):
                is_new = (turns == turn)[self.values]
                train = np.flatnonzero(~is_new.any(axis=0))
                test = np.flatnonzero(is_new.all(axis=0))
                if self.groups is not None:
                    train = train[~np.isin(self.groups[0][train], self.groups[0][test])]
                n_empty = 0 if len(train) and len(test) else n_empty + 1
                if n_empty == _MOST_EMPTY_DRAWS:
                    reason = _NO_TRAINING if len(test) else _NO_TEST
                    raise SplitError(f"At test_size={self.share}, {reason}")
                if not n_empty:
                    yield train, test
