"""Tell whether whole numbers with many values may be the labels of classes."""

import numpy as np

from .._table.model import Column
from .layout import Layout

# Codes fill most of their range, even when some classes did not turn up. The prices
# of ggplot2's diamonds, the densest quantity tried, fill 63% of theirs.
_CODES_FILL = 0.75
# In units of 1 / sqrt(test rows). A random split's KS distance is seldom this small.
_HARMLESS_DISTANCE = 0.5


def may_be_labels(column: Column, layout: Layout) -> bool:
    """Whether to keep a row of each value in training, as for a class.

    That keeps values of one row out of the test set, which would rob a quantity such as
    a price of its tail. So the values must look like codes, or lose little by it.
    """
    if column.kind != "number":
        return False
    present = column.values[~np.isnan(column.values)]
    if not np.isfinite(present).all() or (present != present.round()).any():
        return False
    values, counts = np.unique(present, return_counts=True)
    if len(values) > layout.n_rows - layout.smallest or counts.max() == 1:
        return False
    fill = len(values) / (values[-1] - values[0] + 1)
    if fill == 1 and (column.is_integer or values[0] in (0, 1)):
        return True
    if not column.is_integer or 2 * len(values) > len(present):
        return False
    repeated = counts * (counts > 1)
    gap = np.cumsum(repeated / repeated.sum() - counts / counts.sum())
    harmless = np.abs(gap).max() * np.sqrt(layout.smallest) <= _HARMLESS_DISTANCE
    return bool(fill >= _CODES_FILL or harmless)
