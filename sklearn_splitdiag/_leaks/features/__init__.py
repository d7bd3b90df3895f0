"""Leaks that were made with the features, before the split."""

import numpy as np

from ..._schemes.split import Split
from ..kind import Kind
from ..rows import LEAST_ROWS
from . import encoding, overlap, selection

KINDS = [
    Kind("overlap", overlap.look, needs_y=False),
    Kind("encoding", encoding.look),
    Kind("selection", selection.look),
]


def prepared_with_y(split: Split) -> str | None:
    """Say what shows that the training rows' y has shaped the features, if anything.

    Such rows are easier than new ones, and no fair sample to correct a score by.
    """
    if len(split.train) < LEAST_ROWS or not len(split.test):
        return None
    with np.errstate(all="ignore"):
        for mark in encoding.find_marks(split.dataset, split.is_train, split.is_train):
            return f"`{mark.column.name}` was computed from the training rows' target"
        if selection.chosen_on_training_rows(split):
            return "the columns look chosen for their fit to the training rows' target"
    return None
