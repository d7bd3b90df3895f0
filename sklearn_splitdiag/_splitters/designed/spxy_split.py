"""A split whose training rows span the features and the target."""

from dataclasses import replace

import numpy as np

from ..._schemes.layout import TRAIN, Layout
from ..._table.dataset import Dataset
from ..._table.reading import read_targets
from . import farthest
from .base import ByDistance
from .points import column_points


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
        numbers = [
            replace(c, is_target=False) for c in read_targets(dataset.inputs.y, set())
        ]
        target = column_points(numbers, dataset.n_rows)
        return farthest.spxy(self._features(dataset), target, layout.sizes[TRAIN])
