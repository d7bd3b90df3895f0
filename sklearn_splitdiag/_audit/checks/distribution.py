"""Another shape, or repeated values that training lacks."""

from collections.abc import Hashable, Iterator
from dataclasses import dataclass, replace

import numpy as np

from ..._display.profiles import profile
from ..._display.words import percent, spell
from ..._findings.finding import Finding
from ..._schemes.batch import Batch
from ..._schemes.split import Split
from ..._statistics.counting import RowSets
from ..._statistics.sorting import sort_column, sort_columns, varying_names
from ..._statistics.zscores import Distances, Unseen, unit_spread
from ..._table.model import Column, Table
from ..contrast import SPLIT_AGAIN, Contrast, OfColumn, Prepared, mean_finding
from ..pooled import Pooled, commonest
from ..sides import spell_value, tested_counts, tested_in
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

    def describe(self, split: Split, z: float) -> Finding:
        column = self.table.column(self.name)
        if is_text := column.kind == "text":
            column = Column(column.name, "number", column.in_order())
        summary = profile(column, split.train, split.test)
        at, train, test = (summary[k][summary["gap"]] for k in ("at", "train", "test"))
        distance, below = abs(test - train), column.values + column.offset <= at
        if is_text or shows_order(column, distance):
            return in_order(self.table.column(self.name), distance, below)
        at_most = "present and at most" if column.has_missing else "at most"
        fact = (
            f"`{column.name}` is {at_most} {spell(column.kind, at)} in {percent(test)} "
            f"of test rows and {percent(train)} of training rows."
        )
        return mean_finding(fact, distance, below)


@dataclass(frozen=True, eq=False)
class NewValues(OfColumn):
    sets: RowSets
    two_sided = False

    def describe(self, split: Split, z: float) -> Finding:
        column, sets = self.column, self.sets
        is_new = tested_counts(split, sets) == sets.sizes
        new = sets.sizes * is_new
        example = column.values[sets.rows[sets.bounds[new.argmax()]]]
        share = new.sum() / len(split.test)
        fact = (
            f"`{column.name}` has a repeated value that training lacks in "
            f"{percent(share)} of test rows, such as {spell_value(column, example)}."
        )
        remedy = f"{SPLIT_AGAIN} If the split keeps groups whole, pass them."
        return mean_finding(fact, share, tested_in(split, sets, is_new), remedy=remedy)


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
    for numeric, ranks in pooled.ranks.items():
        if 2 < ranks.n_distinct < ranks.n_present:
            bounds = ranks.bounds
            sizes = np.diff(bounds)
            is_chosen = np.zeros(len(sizes), dtype=bool)
            is_chosen[commonest(sizes, MOST_LEVELS, least=2)] = True
            rows = ranks.order[: ranks.n_present][np.repeat(is_chosen, sizes)]
            sets = RowSets(rows, np.append(0, sizes[is_chosen].cumsum()))
            yield NewValues(numeric, sets), Unseen, sets
