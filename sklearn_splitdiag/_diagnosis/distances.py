"""The two statistics as plain numbers, without a test."""

from typing import Any

from .._permutation.test import measure
from .._permutation.workers import one_blas_thread
from .._schemes.given import holdout_layout, part_labels
from .._schemes.split import Split
from .._table.dataset import Dataset
from .distance_test import STATISTICS


def _distance(name: str, dataset: Dataset) -> float:
    split = Split.holdout(dataset)
    with one_blas_thread():
        statistic = STATISTICS[name](dataset.compared_table)
    labels = part_labels(split)[:, None]
    return float(measure(statistic, holdout_layout(split), False, labels)[0, 0])


def lambda_distance(
    X_train: Any,
    X_test: Any,
    y_train: Any = None,
    y_test: Any = None,
    *,
    columns: Any = None,
) -> float:
    """Measure the Mahalanobis distance Λ between the two sides of a split.

    Λ is the mean squared distance of each side's rows from the other side's centre,
    averaged over the two sides. On a random split it is near the number of coded
    columns. Smaller is not better: use `diagnose_split` to judge it.

    Parameters
    ----------
    X_train, X_test : table
        The two sides, with three rows or more between them.
    y_train, y_test : array-like, default=None
        The target, which counts as further columns.
    columns : names, positions or callable, default=None
        The columns of X to compare, or a function from X to features.

    Returns
    -------
    float
        Infinite if some direction separates the two sides exactly.

    Examples
    --------
    >>> from sklearn_splitdiag import lambda_distance
    >>> round(lambda_distance([[0.0], [2.0]], [[1.0], [3.0]]), 6)
    1.0
    """
    dataset = Dataset.of_sides((X_train, X_test), (y_train, y_test), columns=columns)
    dataset.inputs.require_rows(3)
    return _distance("lambda", dataset)


def ks_distance(
    X_train: Any,
    X_test: Any,
    y_train: Any = None,
    y_test: Any = None,
    *,
    columns: Any = None,
) -> float:
    """Measure the largest Kolmogorov-Smirnov distance over the columns.

    Each level of a category counts as a 0/1 column. Missing numbers sort after all
    others, so that a difference in their share counts too.

    Parameters
    ----------
    X_train, X_test : table
        The two sides.
    y_train, y_test : array-like, default=None
        The target, which counts as further columns.
    columns : names, positions or callable, default=None
        The columns of X to compare, or a function from X to features.

    Returns
    -------
    float
        From 0, for equal distributions, to 1.

    Examples
    --------
    >>> from sklearn_splitdiag import ks_distance
    >>> ks_distance([[1], [2], [3], [4]], [[3], [4]])
    0.5
    """
    dataset = Dataset.of_sides((X_train, X_test), (y_train, y_test), columns=columns)
    return _distance("ks", dataset)
