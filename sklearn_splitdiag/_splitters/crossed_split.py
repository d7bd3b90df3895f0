"""Splits of pairs, in which both members of a tested pair are new."""

from collections.abc import Iterator
from dataclasses import KW_ONLY, dataclass
from itertools import islice
from numbers import Real
from typing import Any

import numpy as np

from .._limits import check_draws
from .._schemes.crossed import CrossedScheme
from .._table.dataset import Dataset
from .._table.lookup import read_labels_of
from .base import SplitterWithGroups, generator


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

    def split(
        self, X: Any, y: Any = None, groups: Any = None
    ) -> Iterator[tuple[np.ndarray, np.ndarray]]:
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
        scheme = self._scheme(Dataset.read(X, y, groups=groups))
        rng = generator(self.random_state)
        splits = list(islice(scheme.splits(rng), n_splits))
        # Shuffled, because `learning_curve` takes prefixes of the training rows.
        return iter([(rng.permutation(train), test) for train, test in splits])

    def _scheme(self, dataset: Dataset) -> CrossedScheme:
        columns = read_labels_of(self.by, dataset.as_passed, "by")
        codes = None if dataset.groups is None else dataset.groups[0]
        return CrossedScheme(columns, self.test_size, codes)
