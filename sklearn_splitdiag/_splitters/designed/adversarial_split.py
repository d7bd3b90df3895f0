"""A split that holds out one end of a column."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from ... import _limits
from ..._schemes.layout import TRAIN, Layout
from ..._table.dataset import Dataset
from ..._table.reading import read_columns, read_targets
from .base import DesignedSplitter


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
