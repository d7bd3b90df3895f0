"""A split that holds out whole clusters."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from sklearn.cluster import KMeans
from sklearn.preprocessing import maxabs_scale

from ... import _limits
from ..._permutation.settings import as_random_state
from ..._schemes.building import group_scheme
from ..._schemes.layout import TRAIN, Layout
from ..._table.dataset import Dataset
from .base import DesignedSplitter
from .points import SparsePoints, table_points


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
        usual = min(
            int(np.clip(4 * dataset.n_rows // layout.smallest, 10, 100)), dataset.n_rows
        )
        count = _limits.check_count(
            "n_clusters", usual if self.n_clusters is None else self.n_clusters, 2
        )
        state = as_random_state(self.random_state)
        found = table_points(dataset.compared_table)
        points = found.matrix if isinstance(found, SparsePoints) else found
        if self.n_clusters is None:
            count = min(count, len(np.unique(points @ state.random(points.shape[1]))))
        clusters = KMeans(count, random_state=state).fit_predict(points)
        if points is not found and np.bincount(clusters).max() > max(layout.sizes):
            # At variance 1 a rare word makes its row an outlier, and a cluster alone.
            clusters = KMeans(count, random_state=state).fit_predict(
                maxabs_scale(points)
            )
        codes = np.unique(clusters, return_inverse=True)[1]
        scheme = group_scheme(layout, codes, None, "clusters", "raise n_clusters")
        return next(scheme.candidates(state))[TRAIN]
