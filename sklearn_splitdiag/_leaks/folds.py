"""Folds that no seed chose: stand-ins for the user's, and ones that the table fixes."""

from collections.abc import Sequence

import numpy as np

from .._schemes.split import Split
from .._table.dataset import Dataset
from .rows import row_order, table_rows

# As in scikit-learn. The search for leaks is measured on test sides of a fifth.
N_FOLDS = 5
# Pooling folds may take a fifth of the training rows for testing, and little more.
_MOST_LOST = 0.3


def deal(dataset: Dataset, groups: np.ndarray | None, n_folds: int) -> np.ndarray:
    """Give each row a fold. Groups go in turn by class and size, so folds are alike."""
    order, classes = dataset.derived(row_order), dataset.derived(table_rows).classes
    groups = np.arange(len(order)) if groups is None else groups
    sizes, places = np.bincount(groups), np.empty(groups.max() + 1, dtype=int)
    places[groups[order]] = np.arange(len(order))
    keys: list[np.ndarray] = [-sizes]
    if classes is not None:
        # A class goes by its first place, since its code may follow the rows' order.
        firsts = np.empty(classes.max() + 1)
        firsts[classes[order[::-1]]] = np.arange(len(order))[::-1]
        keys.append(np.bincount(groups, firsts[classes]) / sizes)
    # Each round of the deal goes in a new order, or one fold would get all the largest.
    rounds = np.tile(np.arange(n_folds), (-(-len(sizes) // n_folds), 1))
    turns = np.random.default_rng(0).permuted(rounds, axis=1).ravel()
    folds, by_place = np.empty(len(sizes), dtype=int), np.argsort(places)
    folds[by_place[np.lexsort([key[by_place] for key in keys])]] = turns[: len(sizes)]
    return folds[groups]


def fixed_folds(splits: Sequence[Split]) -> list[Split]:
    """Stand in for folds that were drawn at random, by rows or by the groups passed."""
    dataset, groups = splits[0].dataset, None
    if dataset.groups is not None and all(s.holds_out_groups for s in splits):
        groups = dataset.groups[0]
    folds = deal(dataset, groups, min(len(splits), N_FOLDS))
    return [
        Split(dataset, np.flatnonzero(folds != k), np.flatnonzero(folds == k))
        for k in np.unique(folds)
    ]


def stand_ins(splits: Sequence[Split]) -> list[Split]:
    """Pool small folds into a few splits. The first stands in for all of them.

    Forward folds start from the last, which has the longest past. Others start from
    the middle, as the last fold of a table in time order would pass for a forward one.
    The rest join at random: adjacent folds would take each other's relatives away.
    """
    are_growing = not splits[-1].is_test[splits[0].train].any()
    start = len(splits) - 1 if are_growing else len(splits) // 2
    order = np.random.default_rng(0).permutation(len(splits))
    waiting = [splits[place] for place in (*order[order != start], start)]
    pooled: list[Split] = []
    while waiting and len(pooled) < N_FOLDS:
        first, refused = waiting.pop(), []
        n_rows, n_pooled = first.dataset.n_rows, 1
        train, test = first.is_train, first.is_test
        while waiting and test.sum() < n_rows // N_FOLDS:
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
