"""A split whose smaller side represents the table."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from ..._schemes.layout import TEST, TRAIN, Layout
from ..._table.dataset import Dataset
from ..base import generator
from .base import DesignedSplitter
from .energy import support_points
from .points import table_points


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
        smaller = support_points(points, layout.smallest, generator(self.random_state))
        if layout.sizes[TRAIN] < layout.sizes[TEST]:
            return smaller
        return np.setdiff1d(np.arange(dataset.n_rows), smaller)
