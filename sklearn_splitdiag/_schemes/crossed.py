"""Splits of pairs, such as drug and cell line, whose test rows are new in each."""

from collections.abc import Sequence
from itertools import chain

import numpy as np
import pandas as pd

from .._exceptions import SplitError
from .._table.groups import Groups, number_distinct
from .layout import Pair

# Draws in a row that may leave a side empty, before the table is called too sparse.
_MOST_EMPTY_DRAWS = 200


def crossed_splits(
    columns: Sequence[Groups],
    n_splits: int,
    share: float,
    rng: np.random.Generator,
    groups: np.ndarray | None = None,
) -> list[Pair]:
    """Hold out a share of each column's values, in turn until all have been.

    A value that is in several columns, as a protein is on either side of a pair, is
    held out of all of them at once. Numbered `groups` that are tested leave training.
    """
    values, kinds = _shared_numbers(columns)
    splits: list[Pair] = []
    n_empty = 0
    while len(splits) < n_splits:
        turns = _turns(kinds, rng) // share
        for turn in range(min(int(1 / share + 1e-9), n_splits - len(splits))):
            is_new = (turns == turn)[values]
            train, test = map(np.flatnonzero, (~is_new.any(axis=0), is_new.all(axis=0)))
            if groups is not None:
                train = train[~np.isin(groups[train], groups[test])]
            n_empty = 0 if len(train) and len(test) else n_empty + 1
            if not n_empty:
                splits.append((rng.permutation(train), test))
            elif n_empty == _MOST_EMPTY_DRAWS:
                raise SplitError(_too_sparse(share, lacks_test=not len(test)))
    return splits


def _shared_numbers(columns: Sequence[Groups]) -> tuple[np.ndarray, np.ndarray]:
    """Number values across the columns; and by which of the columns they are in."""
    numbers, distinct = number_distinct(chain(*(labels for _, labels in columns)))
    lookups = np.split(numbers, np.cumsum([len(labels) for _, labels in columns])[:-1])
    kinds = np.zeros(len(distinct), dtype=np.intp)
    for lookup in lookups:
        kinds *= 2
        kinds[lookup] += 1
        kinds = pd.factorize(kinds)[0]
    pairs = zip(lookups, columns, strict=True)
    return np.array([lookup[codes] for lookup, (codes, _) in pairs]), kinds


def _turns(kinds: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Space each kind's values evenly from 0 to 1, in random order."""
    ranks = pd.Series(rng.random(len(kinds))).groupby(kinds).rank().to_numpy()
    counts = np.bincount(kinds)
    return (ranks - rng.random(len(counts))[kinds]) / counts[kinds]


def _too_sparse(share: float, *, lacks_test: bool) -> str:
    if lacks_test:
        return (
            f"At test_size={share}, no row is new in every column of by, so the test "
            "side is empty. Raise test_size, or name fewer columns."
        )
    return (
        f"At test_size={share}, every row has a value or a group that is held out, so "
        "the training side is empty. Lower test_size, or name fewer columns."
    )
