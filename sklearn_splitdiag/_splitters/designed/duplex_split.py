"""A split whose two sides both span the features."""

import numpy as np

from ..._schemes.layout import TRAIN, Layout
from ..._table.dataset import Dataset
from . import farthest
from .base import ByDistance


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
        return farthest.duplex(self._features(dataset), layout.sizes[TRAIN])
