"""Another shape, or repeated values that training lacks."""

from collections.abc import Hashable, Iterator
from dataclasses import dataclass, replace

import numpy as np

from ..._display.profiles import profile
from ..._display.words import percent, spell
from ..._statistics.counting import RowSets
from ..._statistics.sorting import sort_column, sort_columns, varying_names
from ..._statistics.zscores import Distances, Unseen
from ..._table.model import Column, Table
from ..contrast import Contrast, OfColumn, Prepared
from ..finding import RESPLIT, SAME_UNITS, Finding, Sides, value_of
from ..pooled import Pooled, commonest
from .levels import MOST_LEVELS
from .order import in_order, shows_order


@dataclass(frozen=True, eq=False)
class Distance(Contrast):
    """A column's KS distance. A sparse column is read only if it is flagged."""

    table: Table
    column_name: Hashable

    @property
    def name(self) -> Hashable:
        return self.column_name

    def describe(self, sides: Sides, z: float) -> Finding:
        column = self.table.column(self.name)
        if is_text := column.kind == "text":
            column = Column(column.name, "number", column.in_order())
        summary = profile(column, sides.train, sides.test)
        at, train, test = (summary[k][summary["gap"]] for k in ("at", "train", "test"))
        distance = abs(test - train)
        if is_text or shows_order(column, distance):
            return in_order(column, distance)
        fact = (
            f"`{column.name}` is {'present and ' * column.has_missing}at most "
            f"{spell(column.kind, at)} in {percent(test)} of test rows and "
            f"{percent(train)} of training rows (KS distance {distance:.2g})."
        )
        return Finding(distance, fact, RESPLIT)


@dataclass(frozen=True, eq=False)
class NewValues(OfColumn):
    sets: RowSets

    def describe(self, sides: Sides, z: float) -> Finding:
        column, sets = self.column, self.sets
        new = sets.sizes * (sides.tested(sets) == sets.sizes)
        example = column.values[sets.rows[sets.bounds[new.argmax()]]]
        share = new.sum() / len(sides.test)
        fact = (
            f"`{column.name}` has a repeated value that training lacks in "
            f"{percent(share)} of test rows, such as {value_of(column, example)}."
        )
        return Finding(share, fact, f"{SAME_UNITS} If rows come in groups, pass them.")


def contrasts(pooled: Pooled) -> Iterator[Prepared]:
    table = pooled.table
    amounts = replace(
        table, columns=tuple(c for c in table.columns if c in pooled.amounts)
    )
    for name, column in zip(varying_names(amounts), sort_columns(amounts), strict=True):
        yield Distance(table, name), Distances, column
    # Text is looked at for its order alone.
    for text in table.text:
        column = sort_column(Column(text.name, "number", text.in_order()))
        yield Distance(table, text.name), Distances, column
    for amount, ranks in pooled.amounts.items():
        repeated = commonest(ranks.sizes, MOST_LEVELS, least=2)
        if len(ranks.sizes) > 2 and len(repeated):
            numbers = np.full(len(ranks.sizes) + 1, -1)
            numbers[repeated] = np.arange(len(repeated))
            sets = RowSets.of_codes(numbers[ranks.runs])
            yield NewValues(amount, sets), Unseen, sets
