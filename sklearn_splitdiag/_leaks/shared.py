"""What the kinds of leak share. Call each through `split.derived`, which keeps it.

They take no seed, so that all kinds see the same rows whichever asks first.
"""

from collections.abc import Hashable

import numpy as np

from .._schemes.split import Split
from .._table.containers import shape_of
from .._table.dataset import Dataset
from .copies.exact import MOST_NATURAL, EqualRows, copies_across
from .copies.near import NEIGHBOURS, NearCopies, interpolated, near_copies
from .features.encoding import leaking_marks
from .restating import Restatement, restating_columns
from .rows import Rows, chosen_originals, split_rows
from .similarity import POOL_ROWS

# So few repeats are joined without a test: it does no harm if they are chance.
_RARE_REPEATS = 0.02


def rows_without_copies(split: Split) -> Rows:
    """Keep one of each family of copies, even of those that lie within one side."""
    rows, equal = split.derived(split_rows), split.dataset.derived(EqualRows)
    if not (split.derived(copies_across) or equal.excess):
        return rows
    families = equal.families[rows.positions]
    order = np.random.default_rng(0).permutation(len(rows))
    return rows.where(chosen_originals(families, order) == np.arange(len(rows)))


def restatements(split: Split) -> dict[Hashable, Restatement]:
    """Give the columns that restate y."""
    rows, whole = split.derived(rows_without_copies), split.dataset.derived(whole_table)
    is_fold = split is not whole and len(split.dataset.inputs.sizes) == 1
    if is_fold and split.covers_table and not whole.derived(restatements):
        return {}
    return restating_columns(rows.labelled, split.dataset, np.random.default_rng(0))


def comparable_rows(split: Split) -> Rows:
    """Give the rows without exact copies, and without the columns that restate y."""
    return split.derived(rows_without_copies).without(list(split.derived(restatements)))


def distinct_rows(split: Split) -> Rows:
    """Also take out the rows that were made up in training: they pass for siblings."""
    rows = split.derived(comparable_rows)
    is_worth_it = rows.is_resampled and len(rows) <= POOL_ROWS
    if not is_worth_it or not (made_up := interpolated(rows)):
        return rows
    return rows.where(rows.is_test | (made_up.of_all_rows() < 0))


def usable_rows(split: Split) -> Rows:
    """Give the distinct rows that have a y, without encodings that follow it."""
    marks = split.derived(leaking_marks)
    names = [mark.column.name for mark in marks if mark.follows_own_y]
    return split.derived(distinct_rows).without(names).labelled


def whole_table(dataset: Dataset) -> Split:
    """Give all rows as a split with no test rows, to see them as a split's are seen."""
    return Split(dataset, np.arange(dataset.n_rows), np.empty(0, dtype=int))


def near_copies_within(split: Split) -> list[NearCopies]:
    """Give the ways in which test rows, or else any rows, are near copies of others."""
    rows = split.derived(comparable_rows)
    # A precomputed kernel or graph has a column for each row, and relates them all.
    n_rows, *widths = shape_of(split.dataset.as_passed.X[0], "X")
    if widths == [n_rows] or len(rows) <= NEIGHBOURS:
        return []
    if not rows.is_resampled and (made_up := interpolated(rows)):
        return [made_up]
    return list(near_copies(rows, rows.is_test | (not rows.is_test.any())))


def copy_groups(split: Split) -> list[np.ndarray]:
    """Give codes that copies share, and codes that near copies share. -1 is alone."""
    equal, groupings = split.dataset.derived(EqualRows), []
    excess = split.derived(copies_across) or equal.excess
    if excess and excess.label is not None and excess.natural > MOST_NATURAL:
        # Holding out one class of rows with one X would teach the model the other.
        groupings.append(equal.equal_in_X())
    elif excess or equal.n_repeats <= max(2, _RARE_REPEATS * len(equal.families)):
        groupings.append(equal.families)
    rows, n_rows = split.derived(comparable_rows), split.dataset.n_rows
    near = split.derived(near_copies_within)
    return [*groupings, *(rows.spread(each.families(), n_rows) for each in near)]
