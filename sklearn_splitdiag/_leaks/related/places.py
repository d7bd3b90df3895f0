"""Tell relatives in space from those of another sort."""

import numpy as np

from ..._table.dataset import Dataset

# Linked rows are neighbours if they lie this many times closer than random rows do.
_TIMES_CLOSER = 3


def are_neighbours(dataset: Dataset, pairs: np.ndarray) -> bool:
    """Whether pairs of rows mostly lie together on the map, if the dataset has one.

    New places will lie in the same districts, so the kind "space" alone judges them.
    """
    if dataset.points is None or not len(pairs):
        return False
    ours, theirs = dataset.points[pairs.T]
    strangers = np.random.default_rng(0).permutation(theirs)
    linked, random = np.median(np.linalg.norm(ours - [theirs, strangers], axis=2), 1)
    return bool(linked * _TIMES_CLOSER <= random)
