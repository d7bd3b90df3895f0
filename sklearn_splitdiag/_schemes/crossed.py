"""Splits of pairs, such as drug and cell line, whose test rows are new in each."""

from collections.abc import Iterator, Sequence
from itertools import chain

import numpy as np
import pandas as pd

from .._exceptions import SplitError
from .._table.groups import Groups, number_distinct
from .base import Scheme
from .layout import Holdout, Pair

# Draws in a row that may leave a side empty, before the table is called too sparse.
_MOST_EMPTY_DRAWS = 200


class CrossedScheme(Scheme):
    """Holds out a share of each column's values, in turn until all have been.

    A value that is in several columns, as a protein is on either side of a pair, is
    held out of all of them at once. Numbered `groups` that are tested leave training.
    """

    def __init__(
        self, columns: Sequence[Groups], share: float, groups: np.ndarray | None = None
    ) -> None:
        self.values, self.kinds = _shared_numbers(columns)
        self.share, self.groups = share, groups
        n_rows = self.values.shape[1]
        # The usual sizes, since each split has its own.
        n_train, n_test = (int(n_rows * s ** len(columns)) for s in (1 - share, share))
        n_train, n_test = max(n_train, 1), max(n_test, 1)
        self.layout = Holdout((n_train, n_test, n_rows - n_train - n_test))
        self.strata, self.unit_of_row = np.zeros(n_rows, np.uint8), np.arange(n_rows)
        self.notes = ()

    def draw_units(self, n_splits: int, rng: np.random.Generator) -> np.ndarray:
        drawn = (self.layout.labels_of(next(self.splits(rng))) for _ in range(n_splits))
        return np.column_stack(list(drawn))

    def splits(self, rng: np.random.Generator) -> Iterator[Pair]:
        """Yield training and test rows without end."""
        n_empty = 0
        while True:
            turns = _turns(self.kinds, rng) // self.share
            for turn in range(int(1 / self.share + 1e-9)):
                is_new = (turns == turn)[self.values]
                train = np.flatnonzero(~is_new.any(axis=0))
                test = np.flatnonzero(is_new.all(axis=0))
                if self.groups is not None:
                    train = train[~np.isin(self.groups[train], self.groups[test])]
                n_empty = 0 if len(train) and len(test) else n_empty + 1
                if n_empty == _MOST_EMPTY_DRAWS:
                    raise SplitError(_too_sparse(self.share, lacks_test=not len(test)))
                if not n_empty:
                    yield train, test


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
