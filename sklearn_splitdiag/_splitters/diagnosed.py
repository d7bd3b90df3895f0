"""Splitters whose random splits are tested or optimised, and their functions."""

from abc import abstractmethod
from collections.abc import Iterator
from dataclasses import KW_ONLY, dataclass, field, replace
from datetime import timedelta
from typing import Any, TypeAlias

from pandas.tseries.offsets import BaseOffset

from .._diagnosis.result import Diagnosis
from .._schemes.forward import Timeline
from .._schemes.layout import Folds, Holdout, Pair, Parts, ThreeWay
from .._schemes.split import Split
from .._table.containers import take_rows
from .._table.times import read_time
from .base import SplitterWithGroups
from .choosing import Chosen, Options, choose, read_arrays, take_forward

# A share or a number of rows; with `time`, also a duration.
Size: TypeAlias = float | str | timedelta | BaseOffset


@dataclass(eq=False, repr=False, kw_only=True)
class DiagnosedSplitter(Options, SplitterWithGroups):
    _takes_arrays = False

    @abstractmethod
    def _choose(self, arrays: tuple[Any, ...], groups: Any) -> Chosen: ...

    def split(self, X: Any, y: Any = None, groups: Any = None) -> Iterator[Pair]:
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
        return self._choose((X, y), groups).pairs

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
        return self._choose((X, y), groups).diagnose()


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

    def _choose(self, arrays: tuple[Any, ...], groups: Any) -> Chosen:
        dataset = read_arrays(self, arrays, groups)
        return choose(self, dataset, Folds.of(dataset.n_rows, self.n_splits))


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

    def _choose(self, arrays: tuple[Any, ...], groups: Any) -> Chosen:
        dataset = read_arrays(self, arrays, groups)
        layout = Holdout.of(dataset.n_rows, self.test_size, self.train_size, 0.1)
        return choose(self, dataset, layout, self.n_splits)


def _slice(arrays: tuple[Any, ...], parts: Parts) -> list[Any]:
    return [
        None if array is None else take_rows(array, rows)
        for array in arrays
        for rows in parts
    ]


@dataclass(eq=False, repr=False, kw_only=True)
class DiagnosedTrainTestSplit(DiagnosedSplitter):
    """One sound holdout: call it as you would `train_test_split`.

    It also serves as a ``cv=`` of one split.

    Parameters
    ----------
    test_size, train_size : float or int, default=None
        Shares or numbers of rows, also with groups. By default a quarter is tested.
    shuffle : bool, default=True
        If False, the first rows are for training. That one split is returned
        whatever its verdict, with a `SplitWarning` if it fails.
    time : column name or position, index level name or array-like, default=None
        Tests the latest rows, with no date on both sides, and returns rows in time
        order. Sizes may then be durations, as in `ForwardSplit`, and tested groups
        leave training. `stratify`, `sample_weight` and `criterion` are refused.
    criterion, n_candidates, stratify, sample_weight, use_target
        How the split is chosen: see :ref:`splitter-options`.
    alpha, n_simulations, columns, n_jobs, random_state, verbose
        See :ref:`shared-options`.

    Examples
    --------
    >>> from sklearn.datasets import load_diabetes
    >>> from sklearn_splitdiag import DiagnosedTrainTestSplit
    >>> X, y = load_diabetes(return_X_y=True)
    >>> splitter = DiagnosedTrainTestSplit(test_size=0.2, random_state=0)
    >>> X_train, X_test, y_train, y_test = splitter(X, y)
    >>> len(X_test), splitter.diagnosis_.passed
    (89, True)
    """

    test_size: Size | None = None
    train_size: Size | None = None
    shuffle: bool = True
    time: Any = None
    _last: Chosen | Diagnosis | None = field(default=None, init=False)

    _takes_arrays = True

    def _roles(self, split: Split) -> dict[str, Any]:
        if self.time is None:
            return {}
        return {"time": read_time(self.time, split.dataset.as_passed)}

    def _choose(self, arrays: tuple[Any, ...], groups: Any) -> Chosen:
        dataset = read_arrays(self, arrays, groups, self.time)
        sizes = self.test_size, self.train_size, 0.25
        if dataset.time is None:
            return choose(self, dataset, Holdout.of(dataset.n_rows, *sizes))
        parts = Timeline(dataset.time, dataset.groups).holdout(*sizes)
        return take_forward(self, dataset, parts)

    def __call__(
        self,
        *arrays: Any,
        groups: Any = None,
        stratify: Any = None,
        time: Any = None,
        sample_weight: Any = None,
    ) -> list[Any]:
        """Split arrays into a training and a test part.

        Parameters
        ----------
        *arrays
            X, then y if there is one. Further arrays are only sliced.
        groups : array-like, default=None
            Each row's group. No group is put on both sides. With several columns,
            rows that share a value in any of them stay together.
        stratify, time, sample_weight : default=None
            Override the splitter's own, for this call.

        Returns
        -------
        list
            The training and the test part of each array, in its own type.
        """
        self._last = None
        given = {"stratify": stratify, "time": time, "sample_weight": sample_weight}
        splitter = replace(self, **{k: v for k, v in given.items() if v is not None})
        self._last = chosen = splitter._choose(arrays, groups)
        return _slice(arrays, chosen.splits[0])

    @property
    def diagnosis_(self) -> Diagnosis:
        """The `Diagnosis` of the last call's split, worked out when first read."""
        if self._last is None:
            raise AttributeError(
                "diagnosis_ exists once the splitter has been called on data."
            )
        if not isinstance(self._last, Diagnosis):
            (self._last,) = self._last.diagnose()
        return self._last

    def __getstate__(self) -> dict[str, Any]:
        # A pickle keeps the summary, not the table that it would be worked out from.
        return super().__getstate__() | {"_last": getattr(self, "diagnosis_", None)}


def diagnosed_train_test_split(
    *arrays: Any,
    test_size: Size | None = None,
    train_size: Size | None = None,
    shuffle: bool = True,
    groups: Any = None,
    time: Any = None,
    criterion: str = "lambda",
    n_candidates: int = Options.n_candidates,
    stratify: Any = None,
    sample_weight: Any = None,
    use_target: bool = True,
    alpha: float = Options.alpha,
    n_simulations: int = Options.n_simulations,
    columns: Any = None,
    n_jobs: int | None = None,
    random_state: Any = None,
    verbose: bool = False,
) -> list[Any]:
    """Split arrays into a sound training and test part, as `train_test_split` would.

    Parameters
    ----------
    *arrays
        X, then y if there is one. Further arrays are only sliced.
    test_size, train_size : float or int, default=None
        Shares or numbers of rows, also with groups. By default a quarter is tested.
    shuffle : bool, default=True
        If False, the first rows are for training. That one split is returned
        whatever its verdict, with a `SplitWarning` if it fails.
    time : column name or position, index level name or array-like, default=None
        Tests the latest rows, with no date on both sides, and returns rows in time
        order. Sizes may then be durations, as in `ForwardSplit`, and tested groups
        leave training. `stratify`, `sample_weight` and `criterion` are refused.
    groups : array-like, default=None
        Each row's group. No group is put on both sides. With several columns,
        rows that share a value in any of them stay together.
    criterion, n_candidates, stratify, sample_weight, use_target
        How the split is chosen: see :ref:`splitter-options`.
    alpha, n_simulations, columns, n_jobs, random_state, verbose
        See :ref:`shared-options`.

    Returns
    -------
    list
        The training and the test part of each array, in its own type.

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> from sklearn_splitdiag import diagnosed_train_test_split
    >>> X, y = load_iris(return_X_y=True)
    >>> X_train, X_test, y_train, y_test = diagnosed_train_test_split(
    ...     X, y, test_size=0.2, stratify=y, random_state=0
    ... )
    >>> X_train.shape, X_test.shape
    ((120, 4), (30, 4))
    """
    return DiagnosedTrainTestSplit._among(locals())(*arrays, groups=groups)


def diagnosed_train_val_test_split(
    *arrays: Any,
    val_size: Size = 0.1,
    test_size: Size = 0.2,
    groups: Any = None,
    time: Any = None,
    criterion: str = "lambda",
    n_candidates: int = Options.n_candidates,
    stratify: Any = None,
    sample_weight: Any = None,
    use_target: bool = True,
    alpha: float = Options.alpha,
    n_simulations: int = Options.n_simulations,
    columns: Any = None,
    n_jobs: int | None = None,
    random_state: Any = None,
    verbose: bool = False,
) -> list[Any]:
    """Split arrays into a sound training, validation and test part.

    Each held-out part is compared with the training rows. The worse of the two
    p-values is calibrated on random three-way splits.

    Parameters
    ----------
    *arrays
        X, then y if there is one. Further arrays are only sliced.
    val_size : float or int, default=0.1
        A share of the whole table, or a number of rows.
    test_size : float or int, default=0.2
        Likewise.
    groups : array-like, default=None
        Each row's group. No group is put in two parts. With several columns,
        rows that share a value in any of them stay together.
    time : column name or position, index level name or array-like, default=None
        Tests the latest rows and validates on those before them. See
        `diagnosed_train_test_split`.
    criterion, n_candidates, stratify, sample_weight, use_target
        How the split is chosen: see :ref:`splitter-options`.
    alpha, n_simulations, columns, n_jobs, random_state, verbose
        See :ref:`shared-options`.

    Returns
    -------
    list
        The training, validation and test part of each array, in its own type.

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> from sklearn_splitdiag import diagnosed_train_val_test_split
    >>> parts = diagnosed_train_val_test_split(load_iris().data, random_state=0)
    >>> [len(part) for part in parts]
    [105, 15, 30]
    """
    options = Options._among(locals())
    dataset = read_arrays(options, arrays, groups, time)
    if dataset.time is None:
        layout = ThreeWay.of(dataset.n_rows, val_size, test_size)
        return _slice(arrays, choose(options, dataset, layout).splits[0])
    parts = Timeline(dataset.time, dataset.groups).three_way(val_size, test_size)
    return _slice(arrays, take_forward(options, dataset, parts).splits[0])
