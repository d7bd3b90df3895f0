"""A split whose training rows span the features."""

import numpy as np

from ..._schemes.layout import TRAIN, Layout
from ..._table.dataset import Dataset
from . import farthest
from .base import ByDistance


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
        return farthest.kennard_stone([self._features(dataset)], layout.sizes[TRAIN])
