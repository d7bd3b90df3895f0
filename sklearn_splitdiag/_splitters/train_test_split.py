"""A sound holdout in place of `train_test_split`, with a validation part or not."""

from dataclasses import dataclass, field, replace
from datetime import timedelta
from functools import partial
from typing import Any, TypeAlias

from pandas.tseries.offsets import BaseOffset

from .._diagnosis.result import Diagnosis
from .._schemes.forward import Timeline
from .._schemes.layout import Holdout, Parts, ThreeWay
from .._schemes.split import Split
from .._table.containers import check_rows, take_rows
from .._table.dataset import Dataset
from .._table.times import read_time
from .base import with_roles
from .choosing import (
    Chosen,
    ChosenByTime,
    Options,
    choose,
    choose_by_time,
    read_dataset,
)
from .diagnosed import DiagnosedSplitter

# A share or a number of rows; with `time`, also a duration.
Size: TypeAlias = float | str | timedelta | BaseOffset


def read_arrays(
    options: Options, arrays: tuple[Any, ...], groups: Any, time: Any
) -> Dataset:
    if not arrays:
        raise ValueError(
            "At least one array is required: pass X, and y if there is one."
        )
    X, y = (*arrays, None)[:2]
    dataset = read_dataset(options, X, y, groups, time=time, takes_arrays=True)
    for number, array in enumerate(arrays[2:], start=3):
        if array is not None:
            check_rows(array, f"array {number}", dataset.n_rows, "X")
    return dataset


def slice_arrays(arrays: tuple[Any, ...], parts: Parts) -> list[Any]:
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
    _last: Chosen | ChosenByTime | Diagnosis | None = field(default=None, init=False)

    def _read(self, X: Any, y: Any, groups: Any) -> Dataset:
        return read_arrays(self, (X, y), groups, self.time)

    def _as_made(self, split: Split) -> Split:
        if self.time is None:
            return split
        return with_roles(split, time=read_time(self.time, split.dataset.as_passed))

    def _choose(self, dataset: Dataset) -> Chosen | ChosenByTime:
        sizes: dict[str, Any] = {
            "test_size": self.test_size,
            "train_size": self.train_size,
            "default": 0.25,
        }
        if self.time is not None:
            return choose_by_time(self, dataset, partial(Timeline.holdout, **sizes))
        lay_out = partial(Holdout.of, **sizes)
        return choose(self, dataset, lay_out, shuffle=self.shuffle, takes_arrays=True)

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
        dataset = read_arrays(splitter, arrays, groups, splitter.time)
        self._last = chosen = splitter._choose(dataset)
        return slice_arrays(arrays, chosen.splits[0])

    @property
    def diagnosis_(self) -> Diagnosis:
        """The `Diagnosis` of the last call's split, worked out when first read."""
        if self._last is None:
            raise AttributeError(
                "diagnosis_ exists once the splitter has been called on data."
            )
        if not isinstance(self._last, Diagnosis):
            (self._last,) = self._last.diagnoses()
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
    sizes: dict[str, Any] = {"val_size": val_size, "test_size": test_size}
    if time is not None:
        by_time = choose_by_time(options, dataset, partial(Timeline.three_way, **sizes))
        return slice_arrays(arrays, by_time.splits[0])
    chosen = choose(options, dataset, partial(ThreeWay.of, **sizes), takes_arrays=True)
    return slice_arrays(arrays, chosen.splits[0])
