"""Stand-ins for the folds of a cross-validation, so that one search serves them all."""

from collections.abc import Sequence

import numpy as np

from .._schemes.split import Split
from .._table.model import Column

# Small folds are pooled until they test this share of the rows.
_TEST_SHARE = 0.2
# Pooling may take no more than this share of a fold's training rows away.
_MOST_LOST = 0.3
_MOST_STAND_INS = 5


def stand_ins(splits: Sequence[Split], rng: np.random.Generator) -> list[Split]:
    """Pool folds into a few splits. The first stands in for all of them.

    Forward folds start from the last, which has the longest past. Others start from
    the middle, as the last fold of a table in time order would pass for a forward one.
    The rest join at random: adjacent folds would take each other's relatives away.
    """
    is_forward = not splits[-1].is_test[splits[0].train].any()
    start = len(splits) - 1 if is_forward else len(splits) // 2
    others = [place for place in rng.permutation(len(splits)) if place != start]
    waiting = [splits[place] for place in (*others, start)]
    pooled: list[Split] = []
    while waiting and len(pooled) < _MOST_STAND_INS:
        first, refused = waiting.pop(), []
        n_rows, n_pooled = first.dataset.n_rows, 1
        train, test = first.is_train, first.is_test
        while waiting and test.sum() < int(_TEST_SHARE * n_rows):
            other = waiting.pop()
            # A fold's own masks would be kept with it, and there may be n folds.
            common = train & (np.bincount(other.train, minlength=n_rows) > 0)
            if common.sum() < (1 - _MOST_LOST) * len(first.train):
                refused.append(other)
                continue
            train, n_pooled = common, n_pooled + 1
            test = test | (np.bincount(other.test, minlength=n_rows) > 0)
        waiting += refused
        sides = np.flatnonzero(train), np.flatnonzero(test)
        pooled.append(first if n_pooled == 1 else Split(first.dataset, *sides))
    return pooled


def is_forward(time: np.ndarray, split: Split) -> bool:
    return split.is_forward_in(time)


def forward_time(split: Split) -> Column | None:
    return split.forward_time
