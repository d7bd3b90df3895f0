"""The definition of a copy, and when the copies in a split are a leak.

Rows are copies if they are equal in X and y, leaving out columns that only number them.
Where rows are equal by chance, others differ in just one column, and show how often.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd
from scipy import sparse, stats

from ..._schemes.split import Split
from ..._statistics.neighbours import hash_cells, hash_rows
from ..._statistics.ranks import occurrences
from ..._table.dataset import Dataset
from ..columns import holds_prose, is_row_number, says_much
from ..folds import N_FOLDS
from ..rows import (
    ALPHA,
    class_with_excess,
    is_training_resampled,
    pairs_across,
    table_rows,
)
from ..similarity import POOL_ROWS, SAMPLE_ROWS, evenly

# Real tables hold a few accidental duplicates, which move no score.
_LEAST_SHARE, _LEAST_COUNT = 0.01, 3
# Columns depend on each other, so honest tables reach about twice the estimated chance.
_TIMES_CHANCE = 3
# With more repeats than this, the columns only describe a few cases, such as visits.
_MOST_REPEATS = 0.8
# Chance is read from this many of the coarsest columns.
_COLUMNS = 40
# Chance gives an unusual row this many equals. More would hide copies among natural
# repeats, and fewer would leave a coarse table no unusual rows.
_UNUSUAL = 0.25
# Where chance repeats more rows than this, keeping one of each would bias a score.
MOST_NATURAL = 0.03


@dataclass(frozen=True)
class Excess:
    """The share of some distinct rows that have an equal, and what chance gives."""

    observed: float
    expected: float
    # The share of all distinct rows that chance repeats.
    natural: float
    # The class of whose unusual rows this holds, or None for all rows.
    label: int | None = None


class EqualRows:
    """A dataset's families of equal rows."""

    def __init__(self, dataset: Dataset) -> None:
        self.rows = rows = dataset.derived(table_rows)
        self.columns = [c for c in (*rows.dense, *rows.text) if not is_row_number(c)]
        self.hashes = self.families = np.arange(len(rows))
        # A first column without ties rules out copies, for far less than hashing.
        first = np.sort(self.columns[0].values) if self.columns else np.empty(0)
        if rows.wide_sparse is not None or not (first[:-1] < first[1:]).all():
            self.hashes = hash_rows([*self.columns, *rows.targets], rows.wide_sparse)
            self.families = pd.factorize(self.hashes)[0]
        self.n_repeats = len(rows) - int(self.families.max()) - 1

    def equal_in_X(self) -> np.ndarray:
        """Number the rows that are equal in X alone."""
        salted = enumerate(self.rows.targets, len(self.columns))
        in_y = sum(hash_cells(y.values, salt) for salt, y in salted)
        return pd.factorize(self.hashes - in_y)[0]

    def has_equal(self, reference: np.ndarray) -> np.ndarray:
        """Mark the rows that equal another row of the reference."""
        counts = np.bincount(self.families[reference], minlength=len(self.families))
        return counts[self.families] > reference

    @cached_property
    def is_telling(self) -> np.ndarray:
        """Mark the rows that say enough to be copies. "Thanks!" repeats by itself."""
        if (matrix := self.rows.wide_sparse) is not None:
            return np.diff(matrix.indptr) > 2
        if not self.columns or not all(map(holds_prose, self.columns)):
            return np.ones(len(self.families), dtype=bool)
        return np.any([says_much(column) for column in self.columns], axis=0)

    @property
    def is_one_variable(self) -> bool:
        """Whether the rows may be the values of one column, with no other to vary."""
        if self.rows.wide_sparse is not None or any(map(holds_prose, self.columns)):
            return False
        n_columns = len(self.columns) + len(self.rows.targets)
        return n_columns == 1 or self.n_repeats > _MOST_REPEATS * len(self.families)

    def distinct(self, among: np.ndarray) -> np.ndarray:
        """Give one of each family: one very common row, as of zeros, is natural."""
        rows = np.flatnonzero(among)
        return rows[np.unique(self.hashes[rows], return_index=True)[1]]

    def chances(self, queries: np.ndarray, reference: np.ndarray) -> np.ndarray:
        """Estimate from each column how many equals chance gives each query.

        That is its number of rows that differ there alone, times its value's odds.
        """
        others = self.distinct(reference)
        if (matrix := self.rows.wide_sparse) is not None:
            return _has_close_pattern(matrix, queries, evenly(others, POOL_ROWS))
        columns = [*self.columns, *self.rows.targets]
        variety = [len(pd.unique(evenly(c.values, SAMPLE_ROWS))) for c in columns]
        n_equal = np.isin(self.hashes[queries], self.hashes[others])
        chances = []
        for salt in np.argsort(variety, kind="stable")[:_COLUMNS].tolist():
            values = columns[salt].values
            own, theirs = (hash_cells(values[r], salt) for r in (queries, others))
            rest = np.sort(self.hashes[others] - theirs)
            n_alike = occurrences(rest, self.hashes[queries] - own)
            n_same = occurrences(np.sort(theirs), own)
            odds = (n_same - n_equal) / np.maximum(len(others) - n_same, 1)
            chances.append((n_alike - n_equal) * odds)
        return np.transpose(chances)

    @cached_property
    def excess(self) -> Excess | None:
        """Say if the table holds more copies than chance gives, wherever they lie."""
        everyone = np.ones(len(self.families), dtype=bool)
        return self.excess_among(everyone, everyone) if self.n_repeats else None

    def excess_among(
        self, asked: np.ndarray, reference: np.ndarray, by_class: bool = True
    ) -> Excess | None:
        repeated = self.has_equal(reference) & self.is_telling & asked
        if repeated.sum() < max(_LEAST_COUNT, _LEAST_SHARE * asked.sum()):
            return None
        most = POOL_ROWS if self.rows.wide_sparse is None else SAMPLE_ROWS
        queries = evenly(self.distinct(asked), most)
        chances, repeated = self.chances(queries, reference), repeated[queries]
        chance, count = chances.sum(axis=0).max(), repeated.sum()
        natural = np.minimum(chances, 1).mean(axis=0).max()
        if by_class and (classes := self.rows.classes) is not None:
            # Copying takes unusual rows as well, which chance seldom repeats.
            is_unusual = chances.mean(axis=1) < _UNUSUAL
            marks = classes[queries[is_unusual]], repeated[is_unusual]
            if found := class_with_excess(*marks, np.bincount(classes)):
                label, observed, expected = found
                return Excess(observed, expected, natural, label)
        pvalue = stats.poisson.sf(count - 1, _TIMES_CHANCE * chance)
        if count < _LEAST_COUNT or pvalue > ALPHA or self.is_one_variable:
            return None
        return Excess(repeated.mean(), chance / len(queries), natural)


def _has_close_pattern(
    matrix: sparse.csr_array, queries: np.ndarray, reference: np.ndarray
) -> np.ndarray:
    """Mark the sparse rows from which another differs in just one or two entries."""
    own, others = ((matrix[r] != 0).astype(np.float32) for r in (queries, reference))
    differing = own.sum(1)[:, None] + others.sum(1) - 2 * (own @ others.T).toarray()
    return ((differing > 0) & (differing <= 2)).any(axis=1, keepdims=True)


def copy_families(dataset: Dataset) -> np.ndarray:
    """Give each row a code, which its copies share."""
    return dataset.derived(EqualRows).families


def leaking_copies(split: Split) -> np.ndarray | None:
    """Pair test rows with their copies, if chance or accidents cannot give them."""
    if not (equal := split.dataset.derived(EqualRows)).n_repeats:
        return None
    pairs = pairs_across(equal.families, split.is_train, split.is_test)
    is_leak = split.derived(copies_across) or (
        len(pairs) >= _LEAST_COUNT
        # Resampled or grouped sides are no random split of rows, whatever crosses.
        and not split.derived(is_training_resampled)
        and split.dataset.groups is None
        # Each of the folds gets this test.
        and crossing_pvalue(split) <= ALPHA / N_FOLDS
    )
    return pairs if is_leak else None


def copies_across(split: Split) -> Excess | None:
    """Say if more test rows repeat a training row than chance gives."""
    if not (equal := split.dataset.derived(EqualRows)).n_repeats:
        return None
    rows = np.flatnonzero(equal.has_equal(split.is_train) & split.is_test)
    is_resampled = split.derived(is_training_resampled)
    excess = equal.excess if len(rows) >= _LEAST_SHARE * len(split.test) else None
    if len(split.dataset.inputs.sizes) == 1:
        return excess
    # Copies within one side are no leak. Only a class's excess, which takes all rows
    # to show, is read from the table, if it reaches the test rows.
    if excess and excess.label is not None and not is_resampled:
        is_own = np.asarray(equal.rows.classes) == excess.label
        if 2 * is_own[rows].sum() > excess.observed * is_own[split.test].sum():
            return excess
    return equal.excess_among(split.is_test, split.is_train, not is_resampled)


def crossing_pvalue(split: Split) -> float:
    """Bound the chance that a random split puts as many families on both sides."""
    families = split.dataset.derived(copy_families)
    tested = np.bincount(families[split.is_test], minlength=len(families))
    trained = np.bincount(families[split.is_train], minlength=len(families))
    sizes = (tested + trained)[tested + trained > 1]
    share = tested.sum() / (tested.sum() + trained.sum())
    chances = 1 - share**sizes - (1 - share) ** sizes
    # Unequal chances only narrow the count's spread (Hoeffding 1956).
    crossing = np.count_nonzero(tested * trained)
    return float(stats.binom.sf(crossing - 1, len(sizes), chances.mean()))
