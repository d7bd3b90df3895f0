"""The definition of a copy, and when the copies in a split are a leak.

Rows are copies if they are equal in X and y, leaving out columns that only number them.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd
from scipy import stats

from ..._schemes.split import Split
from ..._statistics.hashing import hash_rows
from ..._table.dataset import Dataset
from ..columns import holds_prose, is_row_number, says_much
from ..rows import class_balance, table_rows
from .chance import Excess, HashedRows, excess_of_copies

# Real tables hold a few accidental duplicates, which move no score.
_LEAST_SHARE, _LEAST_COUNT = 0.01, 3
# However few, copies count if a random split would put so many across this seldom.
_CROSSING_PVALUE = 0.001


class EqualRows:
    """A dataset's families of equal rows."""

    def __init__(self, dataset: Dataset) -> None:
        rows = dataset.derived(table_rows)
        dense = [] if rows.wide_sparse is not None else rows.features
        columns = [c for c in (*dense, *rows.text) if not is_row_number(c)]
        if columns or rows.wide_sparse is not None:
            hashes = hash_rows([*columns, *rows.targets], rows.wide_sparse)
        else:
            hashes = np.arange(len(rows), dtype=np.uint64)
        self.hashed = HashedRows(rows, columns, hashes)
        self.families = pd.factorize(hashes)[0]
        self.n_repeats = len(rows) - int(self.families.max()) - 1

    def equal_in_X(self) -> np.ndarray:
        """Number the rows that are equal in X alone."""
        return pd.factorize(self.hashed.in_X())[0]

    def has_equal(self, reference: np.ndarray) -> np.ndarray:
        """Mark the rows that equal another row of the reference."""
        counts = np.bincount(self.families[reference], minlength=len(self.families))
        return counts[self.families] > reference

    @cached_property
    def is_telling(self) -> np.ndarray:
        """Mark the rows that say enough to be copies. "Thanks!" repeats by itself."""
        columns, matrix = self.hashed.columns, self.hashed.rows.wide_sparse
        if matrix is not None:
            return np.diff(matrix.indptr) > 2
        if not columns or not all(map(holds_prose, columns)):
            return np.ones(len(self.families), dtype=bool)
        return np.any([says_much(column) for column in columns], axis=0)


@dataclass(frozen=True, eq=False)
class LeakingCopies:
    """The test rows that repeat a training row, and why that is no accident."""

    rows: np.ndarray
    # None if repeats are few or natural, but the split puts too many across.
    excess: Excess | None


def copy_families(dataset: Dataset) -> np.ndarray:
    """Give each row a code, which its copies share."""
    return dataset.derived(EqualRows).families


def repeated_test_rows(split: Split) -> np.ndarray:
    """Give the positions of the test rows that equal a training row, even by chance."""
    equal = split.dataset.derived(EqualRows)
    if not equal.n_repeats:
        return np.empty(0, dtype=int)
    return np.flatnonzero(equal.has_equal(split.is_train) & split.is_test)


def leaking_copies(split: Split) -> LeakingCopies | None:
    """Say which test rows are copies, if chance or a few accidents cannot give them."""
    if len(rows := split.derived(repeated_test_rows)) < _LEAST_COUNT:
        return None
    excess = _excess(split, split.is_test, split.is_train)
    # Resampled or grouped sides are no random split of rows, whatever crosses.
    if excess is None and (
        split.derived(class_balance).of_training
        or split.dataset.groups is not None
        or crossing_pvalue(split) > _CROSSING_PVALUE
    ):
        return None
    return LeakingCopies(rows, excess)


def copies_on_any_side(split: Split) -> Excess | None:
    """Say if the split's rows hold more copies than chance gives, wherever they lie."""
    used = split.is_train | split.is_test
    copies = split.derived(leaking_copies)
    return (copies and copies.excess) or _excess(split, used, used)


def crossing_pvalue(split: Split) -> float:
    """Bound the chance that a random split puts as many families on both sides."""
    families = split.dataset.derived(copy_families)
    tested, trained = (
        np.bincount(families[side], minlength=len(families))
        for side in (split.is_test, split.is_train)
    )
    sizes = (tested + trained)[tested + trained > 1]
    share = tested.sum() / (tested.sum() + trained.sum())
    chances = 1 - share**sizes - (1 - share) ** sizes
    # Unequal chances only narrow the count's spread (Hoeffding 1956).
    crossing = np.count_nonzero(tested * trained)
    return float(stats.binom.sf(crossing - 1, len(sizes), chances.mean()))


def originals_of(families: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Give each row the one row, drawn at random, that stands for its family."""
    order = rng.permutation(len(families))
    chosen = np.empty(families.max() + 1, dtype=int)
    chosen[families[order]] = order
    return chosen[families]


def _excess(split: Split, asked: np.ndarray, reference: np.ndarray) -> Excess | None:
    equal = split.dataset.derived(EqualRows)
    if not equal.n_repeats:
        return None
    repeated = equal.has_equal(reference) & equal.is_telling & asked
    if repeated.sum() < max(_LEAST_COUNT, _LEAST_SHARE * asked.sum()):
        return None
    balance, rng = split.derived(class_balance), np.random.default_rng(0)
    return excess_of_copies(equal.hashed, repeated, asked, reference, balance, rng)
