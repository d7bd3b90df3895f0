"""Another shape, or repeated values that training lacks."""

from collections.abc import Hashable, Iterator
from dataclasses import dataclass, replace

import numpy as np

from ..._display.profiles import profile
from ..._display.words import percent, spell
from ..._schemes.batch import Batch
from ..._statistics.counting import RowSets
from ..._statistics.sorting import sort_column, sort_columns, varying_names
from ..._statistics.zscores import Distances, Unseen, unit_spread
from ..._table.model import Column, Table
from ..contrast import Contrast, OfColumn, Prepared
from ..finding import RESPLIT, SAME_UNITS, Finding, Sides, value_of
from ..pooled import Pooled, commonest
from .levels import MOST_LEVELS
from .order import in_order, shows_order

# Location and spread see the faint differences in shape sooner.
CHANCE = 0.005


@dataclass(frozen=True, eq=False)
class Distance(Contrast):
    """A column's KS distance. A sparse column is read only if it is flagged."""

    table: Table
    column_name: Hashable
    two_sided = False
    # Kolmogorov's tail is ten times the normal one, and his mean 0.87.
    multiplicity, usual = 10.0, 1.74

    @property
    def name(self) -> Hashable:
        return self.column_name

    def describe(self, sides: Sides, z: float) -> Finding:
        column = self.table.column(self.name)
        if is_text := column.kind == "text":
            column = Column(column.name, "number", column.in_order())
        summary = profile(column, sides.train, sides.test)
        at, train, test = (summary[k][summary["gap"]] for k in ("at", "train", "test"))
        distance, below = abs(test - train), column.values + column.offset <= at
        if is_text or shows_order(column, distance):
            return in_order(self.table.column(self.name), distance, below)
        fact = (
            f"`{column.name}` is {'present and ' * column.has_missing}at most "
            f"{spell(column.kind, at)} in {percent(test)} of test rows and "
            f"{percent(train)} of training rows (KS distance {distance:.2g})."
        )
        return Finding(distance, fact, RESPLIT, below)


@dataclass(frozen=True, eq=False)
class NewValues(OfColumn):
    sets: RowSets
    two_sided = False

    def describe(self, sides: Sides, z: float) -> Finding:
        column, sets = self.column, self.sets
        is_new = sides.tested(sets) == sets.sizes
        new = sets.sizes * is_new
        example = column.values[sets.rows[sets.bounds[new.argmax()]]]
        share = new.sum() / len(sides.test)
        fact = (
            f"`{column.name}` has a repeated value that training lacks in "
            f"{percent(share)} of test rows, such as {value_of(column, example)}."
        )
        return Finding(
            share,
            fact,
            f"{SAME_UNITS} If rows come in groups, pass them.",
            sides.in_sets(sets, is_new),
        )


def _distances(excess: np.ndarray, batch: Batch) -> np.ndarray:
    return 2 * np.maximum(excess.max(axis=1), -excess.min(axis=1)) / unit_spread(batch)


def contrasts(pooled: Pooled) -> Iterator[Prepared]:
    table = pooled.table
    for columns, histograms in pooled.binned:
        yield [Distance(table, c.name) for c in columns], histograms.zscores, _distances
    sparse = replace(table, columns=())
    for name, column in zip(varying_names(sparse), sort_columns(sparse), strict=True):
        yield Distance(table, name), Distances, column
    # Text is looked at for its order alone.
    for text in table.text:
        column = sort_column(Column(text.name, "number", text.in_order()))
        yield Distance(table, text.name), Distances, column
    for amount, ranks in pooled.amounts.items():
        if 2 < ranks.n_distinct < ranks.n_present:
            bounds = ranks.bounds
            sizes = np.diff(bounds)
            is_chosen = np.zeros(len(sizes), dtype=bool)
            is_chosen[commonest(sizes, MOST_LEVELS, least=2)] = True
            rows = ranks.order[: ranks.n_present][np.repeat(is_chosen, sizes)]
            sets = RowSets(rows, np.append(0, sizes[is_chosen].cumsum()))
            yield NewValues(amount, sets), Unseen, sets
