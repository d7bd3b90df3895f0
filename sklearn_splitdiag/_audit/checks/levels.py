"""Another share of a level."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from ..._statistics.counting import RowSets
from ..._statistics.zscores import Shares
from ..._table.model import Column
from ..._table.notes import folded
from ..contrast import OfColumn, Prepared
from ..finding import STRATIFY, Finding, Sides, label_of
from ..pooled import Pooled, commonest

# The commonest levels of a column are each compared. More cost time and power.
MOST_LEVELS = 256


@dataclass(frozen=True, eq=False)
class Level(OfColumn):
    level: int

    def describe(self, sides: Sides, z: float) -> Finding:
        column = self.column
        effect, words = sides.shares(column.values == self.level)
        fact = f"`{column.name}` is {label_of(column, self.level)!r} in {words}."
        return Finding(effect, fact, respellings(column, sides) or STRATIFY)


def respellings(column: Column, sides: Sides) -> str:
    """Name the levels of one side that the other spells differently, if any."""
    test, train = sides.level_counts(column)
    if test.all() and train.all():
        return ""
    in_training: dict[str, list[int]] = {}
    for level in np.flatnonzero(train).tolist():
        in_training.setdefault(folded(column.levels[level]), []).append(level)
    pairs = [
        f"{label_of(column, level)!r} in test and "
        f"{label_of(column, twin)!r} in training"
        for level in np.flatnonzero(test).tolist()
        for twin in in_training.get(folded(column.levels[level]), ())
        if not (train[level] and test[twin])
    ]
    if not pairs:
        return ""
    return (
        f"Levels of `{column.name}` differ only in case, spacing or accents: "
        f"{'; '.join(pairs[:3])}. Spell them alike on both sides."
    )


def rows_by_level(column: Column) -> RowSets:
    return RowSets.of_codes(np.nan_to_num(column.values, nan=-1).astype(np.intp))


def contrasts(pooled: Pooled) -> Iterator[Prepared]:
    for column in pooled.categories:
        if column.values_differ:
            levels = rows_by_level(column)
            # Of two levels, either tells all.
            is_binary = len(levels.sizes) == 2 and not column.has_missing
            for level in commonest(levels.sizes, 1 if is_binary else MOST_LEVELS):
                rows = levels.rows[levels.bounds[level] : levels.bounds[level + 1]]
                yield Level(column, int(level)), Shares, rows
