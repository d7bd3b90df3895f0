"""Cross-validators whose random splits are tested or optimised."""

from abc import abstractmethod
from collections.abc import Iterator
from dataclasses import KW_ONLY, dataclass
from functools import partial
from typing import Any

import numpy as np

from .._diagnosis.result import Diagnosis
from .._schemes.layout import Folds, Holdout
from .._table.dataset import Dataset
from .base import SplitterWithGroups
from .choosing import Chosen, ChosenByTime, Options, choose, read_dataset


@dataclass(eq=False, repr=False, kw_only=True)
class DiagnosedSplitter(Options, SplitterWithGroups):
    @abstractmethod
    def _choose(self, dataset: Dataset) -> Chosen | ChosenByTime: ...

    def split(
        self, X: Any, y: Any = None, groups: Any = None
    ) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        """Choose the splits, and iterate over their training and test rows.

        Parameters
        ----------
        X : table
            The features.
        y : array-like, default=None
            The target.
        groups : array-like, default=None
            Each row's group. No group is put on two sides. With several columns,
            rows that share a value in any of them stay together.

        Returns
        -------
        iterator of (train, test)
            Row positions. The training rows are in random order, or in time order
            with ``time=``.
        """
        return self._choose(self._read(X, y, groups)).pairs()

    def diagnose(self, X: Any, y: Any = None, groups: Any = None) -> list[Diagnosis]:
        """Choose the splits as `split` does, and describe each. Nothing is stored.

        With an integer ``random_state`` they are the very splits that `split` gives.

        Parameters
        ----------
        X, y, groups
            As for `split`.

        Returns
        -------
        list of Diagnosis
            By KS for ``criterion="ks"``, by earlier cuts with ``time=``, and otherwise
            by Λ.
        """
        return self._choose(self._read(X, y, groups)).diagnoses()

    def _read(self, X: Any, y: Any, groups: Any) -> Dataset:
        return read_dataset(self, X, y, groups, takes_arrays=False)


@dataclass(eq=False, repr=False)
class DiagnosedKFold(DiagnosedSplitter):
    """A sound partition into folds, in place of a shuffled `KFold`.

    Every row is tested once, so `cross_val_predict` and stacking work. A partition is
    judged by its worst fold, against the worst folds of random partitions.

    Parameters
    ----------
    n_splits : int, default=5
        The number of folds, at least 2.
    criterion, n_candidates, stratify, sample_weight, use_target
        How the partition is chosen: see :ref:`splitter-options`.
    alpha, n_simulations, columns, n_jobs, random_state, verbose
        See :ref:`shared-options`.

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> from sklearn_splitdiag import DiagnosedKFold
    >>> X, y = load_iris(return_X_y=True)
    >>> cv = DiagnosedKFold(3, stratify=True, random_state=0)
    >>> [len(test) for train, test in cv.split(X, y)]
    [50, 50, 50]
    """

    n_splits: int = 5

    def _choose(self, dataset: Dataset) -> Chosen:
        return choose(self, dataset, partial(Folds.of, n_splits=self.n_splits))


@dataclass(eq=False, repr=False)
class DiagnosedShuffleSplit(DiagnosedSplitter):
    """Random train/test splits that are sound, in place of `ShuffleSplit`.

    Parameters
    ----------
    n_splits : int, default=10
        The number of splits.
    test_size, train_size : float or int, default=None
        Shares or numbers of rows, also with groups. By default a tenth is tested.
    criterion, n_candidates, stratify, sample_weight, use_target
        How splits are chosen: see :ref:`splitter-options`.
    alpha, n_simulations, columns, n_jobs, random_state, verbose
        See :ref:`shared-options`.

    Examples
    --------
    >>> from sklearn.datasets import load_diabetes
    >>> from sklearn.linear_model import Ridge
    >>> from sklearn.model_selection import cross_val_score
    >>> from sklearn_splitdiag import DiagnosedShuffleSplit
    >>> X, y = load_diabetes(return_X_y=True)
    >>> cv = DiagnosedShuffleSplit(3, test_size=0.2, random_state=0)
    >>> cross_val_score(Ridge(), X, y, cv=cv).shape
    (3,)
    >>> [diagnosis.passed for diagnosis in cv.diagnose(X, y)]
    [True, True, True]
    """

    n_splits: int = 10
    _: KW_ONLY
    test_size: float | None = None
    train_size: float | None = None

    def _choose(self, dataset: Dataset) -> Chosen:
        sizes = partial(
            Holdout.of,
            test_size=self.test_size,
            train_size=self.train_size,
            default=0.1,
        )
        return choose(self, dataset, sizes, self.n_splits)
