"""Levels that one side spells differently, has exchanged, or holds alone."""

from collections.abc import Hashable, Set
from itertools import combinations

import numpy as np
from scipy import stats

from ..._findings.finding import Finding
from ..._schemes.split import Split
from ..._table.model import Column
from ..._table.notes import folded
from ..pooled import Pooled, commonest
from ..sides import (
    exact_value,
    finite_sides,
    label_of,
    level_counts,
    standard_error,
    z_score,
)
from .cause import cause_finding

# Every pair of the commonest levels is tried, against so many other columns.
_MOST_LEVELS = 12
_MOST_COLUMNS = 40
# The fall in chi-square that an exchange must give: a z of 6, for up to 66 pairs.
_CLEAR = 36
# Rarer levels are often on one side alone, and fewer values are a plain category.
_LEAST_ROWS, LEAST_GROUPS = 8, 10
# Timestamps and prices repeat in fewer rows than this share by chance.
_GROUPED = 0.25
# This share of true group splits is given up, to tell them from recoded columns.
_SMALLER = 0.01


def respelled(column: Column, split: Split) -> Finding | None:
    """Name the levels of one side that the other spells differently."""
    if not column.has_levels:
        return None
    test, train = level_counts(split, column)
    if test.all() and train.all():
        return None
    in_training: dict[str, list[int]] = {}
    for level in np.flatnonzero(train).tolist():
        in_training.setdefault(folded(column.levels[level]), []).append(level)
    pairs = [
        (level, twin)
        for level in np.flatnonzero(test).tolist()
        for twin in in_training.get(folded(column.levels[level]), ())
        if not (train[level] and test[twin])
    ]
    if not pairs:
        return None
    spelled = "; ".join(
        f"{label_of(column, a)!r} in test and {label_of(column, b)!r} in training"
        for a, b in pairs[:3]
    )
    return cause_finding(
        "spelling",
        f"Levels of `{column.name}` differ only in case, spacing or accents: "
        f"{spelled}.",
        "Spell them alike on both sides.",
        np.isin(column.values, [level for level, _ in pairs]) & split.is_test,
    )


def renamed(column: Column, split: Split) -> Finding | None:
    """Find a level that only test has, as common as one that only training has."""
    if not column.has_levels:
        return None
    test, train = level_counts(split, column)
    new, old = np.argmax(test * (train == 0)), np.argmax(train * (test == 0))
    if train[new] or test[old] or min(test[new], train[old]) < _LEAST_ROWS:
        return None
    either = np.isin(column.values, [new, old])
    # Where many levels are on one side alone, some two of them match by chance.
    if (
        abs(z_score(split, either)) > 3
        or np.count_nonzero(test * (train == 0) >= _LEAST_ROWS) > 2
        or 2 * test[new] < test[train == 0].sum()
    ):
        return None
    return cause_finding(
        "spelling",
        f"`{column.name}` is {label_of(column, int(new))!r} only in test rows, about "
        f"as often as it is {label_of(column, int(old))!r} only in training rows: "
        "probably one level under two names.",
        "Spell them alike on both sides.",
        either & split.is_test,
        could_be_drift=True,
    )


def held_out_groups(column: Column, split: Split) -> Finding | None:
    """Find a column of many repeated values, of which the sides share none."""
    test, train = (
        np.unique(side, return_counts=True) for side in finite_sides(split, column)
    )
    sizes = sorted([test[1], train[1]], key=np.sum)
    repeated = [np.count_nonzero(counts > 1) for counts in sizes]
    if (
        sum(repeated) < LEAST_GROUPS
        or min(repeated) < 2
        or np.isin(test[0], train[0]).any()
        or min(np.mean(np.repeat(counts > 1, counts)) for counts in sizes) < _GROUPED
        # Groups are as large on either side. Values that were only recoded after a
        # row-wise split have fewer rows on the smaller side.
        or stats.mannwhitneyu(*sizes, alternative="less").pvalue < _SMALLER
    ):
        return None
    return cause_finding(
        "held-out groups",
        f"No value of `{column.name}` is on both sides, though its values repeat: the "
        "split holds out whole groups, but was compared with row-wise splits.",
        "Audit again with groups_train= and groups_test=, such as this column. Until "
        "then the other findings mean little.",
    )


def swapped(
    column: Column, pooled: Pooled, split: Split, moved: Set[Hashable]
) -> Finding | None:
    """Find two levels whose shares, and whose rows' other columns, fit if exchanged."""
    values, codes = np.unique(column.values, return_inverse=True)
    levels = commonest(np.bincount(codes) * ~np.isnan(values), _MOST_LEVELS)
    others = [
        s.scores
        for s in pooled.scored
        if s.column is not column and s.column.name not in moved
    ][-_MOST_COLUMNS:]
    counts = np.array(
        [
            np.bincount(codes[r], minlength=len(values))
            for r in (split.test, split.train)
        ]
    )
    sums = np.array(
        [
            [np.bincount(codes[rows], s[rows], len(values)) for s in others]
            for rows in (split.test, split.train)
        ]
    ).reshape(2, len(others), len(values))
    means = sums / np.maximum(counts, 1)[:, None]
    shares = counts / [[len(split.test)], [len(split.train)]]

    def misfit(test: int, train: int) -> np.ndarray:
        """Give chi-squares of a level's test rows against a level's training rows."""
        gap = 2 * (
            np.arcsin(shares[0, test] ** 0.5) - np.arcsin(shares[1, train] ** 0.5)
        )
        variance = 1 / counts[0, test] + 1 / counts[1, train]
        gaps = means[0, :, test] - means[1, :, train]
        return np.array([(gap / standard_error(split)) ** 2, gaps @ gaps / variance])

    best, most = None, _CLEAR
    for a, b in combinations(levels, 2):
        before, after = misfit(a, a) + misfit(b, b), misfit(a, b) + misfit(b, a)
        # The other columns are correlated, so their chi-square has no fixed bound.
        fits = counts[:, [a, b]].all() and after[0] < 20 and after[1] < before[1] + 10
        if fits and (gain := np.sum(before - after)) > most:
            best, most = (a, b), gain
    if best is None:
        return None
    first, second = (exact_value(column, v) for v in values[list(best)])
    return cause_finding(
        "swapped levels",
        f"Test rows in which `{column.name}` is {first} look like training rows in "
        f"which it is {second}, and the reverse: probably the two levels are swapped.",
        "Encode both sides with one mapping, fitted on the training rows.",
        np.isin(codes, best) & split.is_test,
    )
