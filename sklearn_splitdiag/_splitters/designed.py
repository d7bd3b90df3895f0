"""Splitters that design one split by a rule, to use or to compare."""

from abc import abstractmethod
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any, ClassVar

import numpy as np
import pandas as pd
from scipy.sparse import issparse
from sklearn.cluster import KMeans
from sklearn.preprocessing import maxabs_scale

from .. import _limits
from .._exceptions import warn
from .._permutation.settings import as_random_state
from .._schemes.grouped import GroupScheme
from .._schemes.layout import TEST, TRAIN, Holdout, Layout, Pair
from .._table.dataset import Dataset
from .._table.inputs import refuse_placeholders
from .._table.reading import read_columns, read_targets
from . import distances
from .base import Splitter, generator
from .distances import Points, table_points


@dataclass(eq=False, repr=False, kw_only=True)
class DesignedSplitter(Splitter):
    test_size: float = 0.2

    _is_quadratic: ClassVar[bool] = True
    _compares_target: ClassVar[bool] = False

    @abstractmethod
    def _training_rows(self, dataset: Dataset, layout: Layout) -> np.ndarray: ...

    def split(self, X: Any, y: Any = None, groups: Any = None) -> Iterator[Pair]:
        """Design the split, and iterate over its one pair of training and test rows.

        Parameters
        ----------
        X : table
            The features.
        y : array-like, default=None
            The target.
        groups : None
            A designed split cannot keep groups whole, and warns if it is given any.

        Returns
        -------
        iterator of (train, test)
            Row positions. The training rows are in a fixed, shuffled order.
        """
        refuse_placeholders(X, groups)
        columns = getattr(self, "columns", None)
        dataset = Dataset.read(X, y, columns=columns, use_target=self._compares_target)
        if hasattr(self, "columns"):
            dataset.inputs.require_features(type(self).__name__)
        if self._is_quadratic:
            _limits.DESIGNED_ROWS.check(dataset.n_rows, "X")
        dataset.inputs.require_rows(2)
        if groups is not None:
            warn(
                f"{type(self).__name__} ignores groups, so a group may be on both "
                "sides. Use DiagnosedShuffleSplit to keep groups whole."
            )
        usual = DesignedSplitter.test_size
        layout = Holdout.of(dataset.n_rows, self.test_size, None, usual)
        train = self._training_rows(dataset, layout)
        test = np.setdiff1d(np.arange(dataset.n_rows), train)
        # Shuffled, because `learning_curve` takes prefixes of the training rows.
        return iter([(np.random.default_rng(0).permutation(np.sort(train)), test)])


@dataclass(eq=False, repr=False, kw_only=True)
class ByDistance(DesignedSplitter):
    metric: str = "euclidean"
    columns: Any = None


class KennardStoneSplit(ByDistance):
    """Train on the rows that span the features, and test on those in between.

    Starts with the two rows farthest apart, and keeps adding the row farthest from
    those chosen (CADEX). The test rows are easy ones, so their score flatters.

    Parameters
    ----------
    test_size : float or int, default=0.2
        A share or a number of rows.
    metric : {"euclidean", "mahalanobis"}, default="euclidean"
        The distance between rows, over all their columns, standardised. With more
        columns than rows, Mahalanobis' is taken on leading components.
    columns : names, positions or callable, default=None
        The columns of X to use, or a function from X to features.

    Examples
    --------
    >>> from sklearn_splitdiag import KennardStoneSplit
    >>> train, test = next(KennardStoneSplit().split([[0], [1], [5], [7], [10]]))
    >>> test
    array([1])
    """

    def _training_rows(self, dataset: Dataset, layout: Layout) -> np.ndarray:
        X = table_points(dataset.compared_table, self.metric)
        return distances.farthest_first(Points.of(X), layout.sizes[TRAIN])


class SPXYSplit(ByDistance):
    """Train on the rows that span both the features and the target.

    This is Kennard-Stone on the sum of the X distance and the y distance, each
    divided by its maximum. It requires y. Numbers in y are continuous, even integers:
    cast class labels to a category.

    Parameters
    ----------
    test_size, metric, columns
        As for `KennardStoneSplit`. The metric is that of X.

    Examples
    --------
    >>> from sklearn_splitdiag import SPXYSplit
    >>> X, y = [[0], [1], [5], [7], [10]], [0.0, 9.0, 5.0, 6.0, 10.0]
    >>> next(SPXYSplit().split(X, y))[1]
    array([3])
    """

    def _training_rows(self, dataset: Dataset, layout: Layout) -> np.ndarray:
        if dataset.inputs.y is None:
            raise ValueError("SPXYSplit requires y. Pass it, or use KennardStoneSplit.")
        # Whole numbers are continuous here, however few: 1 is nearer to 2 than to 9.
        targets = read_targets(dataset.inputs.y, set())
        numbers = [replace(column, is_target=False) for column in targets]
        y = distances.column_points(numbers, dataset.n_rows)
        X = table_points(dataset.compared_table, self.metric)
        X, y = (a / (distances.farthest_pair(Points.of(a))[2] or 1) for a in (X, y))
        return distances.farthest_first(Points.of(X, y), layout.sizes[TRAIN])


class DuplexSplit(ByDistance):
    """Spread both sides over the features.

    The sides take turns adding the free row farthest from their own rows. Once the
    smaller is full, the other gets the rest.

    Parameters
    ----------
    test_size, metric, columns
        As for `KennardStoneSplit`.

    Examples
    --------
    >>> from sklearn_splitdiag import DuplexSplit
    >>> next(DuplexSplit(test_size=2).split([[0], [1], [5], [7], [10]]))[1]
    array([1, 3])
    """

    def _training_rows(self, dataset: Dataset, layout: Layout) -> np.ndarray:
        X = table_points(dataset.compared_table, self.metric)
        return distances.farthest_first(Points.of(X), *layout.sizes)


@dataclass(eq=False, repr=False, kw_only=True)
class SupportPointSplit(DesignedSplitter):
    """Make the smaller side represent the table, by support points (SPlit).

    Free points are moved to minimise their energy distance to the rows of X and y.
    Each then takes its nearest unused row. A last pass swaps any row for one that
    lowers the energy distance, since in many dimensions the nearest row is far off.

    Parameters
    ----------
    test_size, columns
        As for `KennardStoneSplit`.
    random_state : int, RandomState or None, default=None
        Fixes where the points start.

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> from sklearn_splitdiag import SupportPointSplit
    >>> X, y = load_iris(return_X_y=True)
    >>> train, test = next(SupportPointSplit(random_state=0).split(X, y))
    >>> len(train), len(test)
    (120, 30)
    """

    columns: Any = None
    random_state: Any = None

    _compares_target = True

    def _training_rows(self, dataset: Dataset, layout: Layout) -> np.ndarray:
        points = table_points(dataset.compared_table)
        rng = generator(self.random_state)
        smaller = distances.support_points(points, layout.smallest, rng)
        if layout.sizes[TRAIN] < layout.sizes[TEST]:
            return smaller
        return np.setdiff1d(np.arange(dataset.n_rows), smaller)


@dataclass(eq=False, repr=False, kw_only=True)
class AdversarialSplit(DesignedSplitter):
    """Hold out one end of a column or of the target, to test extrapolation.

    Parameters
    ----------
    test_size : float or int, default=0.2
        A share or a number of rows.
    by : column name or position, default=None
        The column of X to sort by. None means y. Ties keep the rows' order, and
        rows where it is missing go to training first.
    end : {"high", "low"}, default="high"
        The end that is held out.

    Examples
    --------
    >>> from sklearn_splitdiag import AdversarialSplit
    >>> next(AdversarialSplit(by=0).split([[0], [10], [5], [7], [1]]))[1]
    array([1])
    """

    by: Any = None
    end: str = "high"

    _is_quadratic = False

    def _training_rows(self, dataset: Dataset, layout: Layout) -> np.ndarray:
        _limits.check_choice("end", self.end, ("high", "low"))
        if self.by is not None:
            dataset.inputs.require_features("by")
            columns = read_columns(dataset.inputs.X, "X", self.by, "by")
        elif dataset.inputs.y is not None:
            columns = read_targets(dataset.inputs.y, set())
        else:
            raise ValueError(
                "AdversarialSplit sorts by y, but got none. Pass y, or name a column "
                "of X in by."
            )
        if len(columns) > 1 or not columns[0].values_differ:
            raise ValueError(
                "AdversarialSplit sorts by one column that varies, but "
                f"{'y' if self.by is None else 'by'} is constant or has several. "
                "Name one in by."
            )
        order = pd.Series(columns[0].in_order()).sort_values(
            ascending=self.end == "high", kind="stable", na_position="first"
        )
        return order.index.to_numpy()[: layout.sizes[TRAIN]]


@dataclass(eq=False, repr=False, kw_only=True)
class ClusterSplit(DesignedSplitter):
    """Hold out whole k-means clusters, to test on regions that training lacks.

    Parameters
    ----------
    test_size : float or int, default=0.2
        A share or a number of rows. Whole clusters may only approach it.
    n_clusters : int, default=None
        By default, enough for about four on the smaller side, and from 10 to 100.
    columns : names, positions or callable, default=None
        The columns of X to use, or a function from X to features.
    random_state : int, RandomState or None, default=None
        Fixes the clusters, and which of them are held out.

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> from sklearn_splitdiag import ClusterSplit
    >>> train, test = next(ClusterSplit(random_state=0).split(load_iris().data))
    >>> abs(len(test) - 30) <= 3
    True
    """

    n_clusters: int | None = None
    columns: Any = None
    random_state: Any = None

    _is_quadratic = False

    def _training_rows(self, dataset: Dataset, layout: Layout) -> np.ndarray:
        state = as_random_state(self.random_state)
        points = table_points(dataset.compared_table)
        if self.n_clusters is None:
            n_distinct = len(np.unique(points @ state.random(points.shape[1])))
            count = min(max(4 * dataset.n_rows // layout.smallest, 10), 100, n_distinct)
        else:
            count = _limits.check_count("n_clusters", self.n_clusters, 2)
        k_means = KMeans(count, random_state=state)
        clusters = k_means.fit_predict(points)
        if issparse(points) and np.bincount(clusters).max() > max(layout.sizes):
            # At variance 1 a rare word makes its row an outlier, and a cluster alone.
            clusters = k_means.fit_predict(maxabs_scale(points))
        scheme = GroupScheme(layout, np.unique(clusters, return_inverse=True)[1], None)
        layout.warn_of_sizes(scheme.nearest_sizes, "clusters", "raise n_clusters")
        return next(scheme.candidates(state))[TRAIN]
