"""Signs that the training rows were prepared with their y, which is honest practice."""

import numpy as np

from ..._schemes.split import Split
from ..rows import LEAST_ROWS
from .encoding import find_marks
from .selection import chosen_on_training_rows


def prepared_with_y(split: Split) -> str | None:
    """Say what shows that the training rows' y has shaped the features, if anything.

    Such rows are easier than new ones, and no fair sample to correct a score by.
    """
    if len(split.train) < LEAST_ROWS or not len(split.test):
        return None
    with np.errstate(all="ignore"):
        for mark in find_marks(split.dataset, split.is_train, split.is_train):
            return f"`{mark.column.name}` was computed from the training rows' target"
        if chosen_on_training_rows(split):
            return "the columns look chosen for their fit to the training rows' target"
    return None
