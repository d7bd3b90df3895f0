"""Higher or lower values."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from ..._findings.finding import Finding
from ..._schemes.split import Split
from ..._statistics.histograms import BinMeans
from ..._statistics.ranks import Ranks
from ..._table.model import Column
from ..contrast import OfColumn, Prepared, mean_finding, share_finding
from ..pooled import Pooled, variety
from ..sides import exact_value, finite_sides, spell_value
from .levels import changed_share


@dataclass(frozen=True, eq=False)
class Location(OfColumn):
    ranks: Ranks

    @property
    def weight(self) -> float:
        return variety(self.ranks)

    @property
    def scores(self) -> np.ndarray:
        return self.ranks.normal_scores

    def describe(self, split: Split, z: float) -> Finding:
        column = self.column
        if self.ranks.n_distinct == 2 or (column.is_target and column.holds_classes):
            return self._of_classes(split)
        values = finite_sides(split, column)
        means, medians = ([f(side) for side in values] for f in (np.mean, np.median))
        words = ("later", "earlier") if column.kind == "date" else ("higher", "lower")
        mean, median = (
            " against ".join(spell_value(column, value) for value in pair)
            for pair in (means, medians)
        )
        fact = (
            f"`{column.name}` tends to be {words[z < 0]} in test rows than in training "
            f"rows: mean {mean}, median {median}."
        )
        return mean_finding(fact, _effect(split, column), self.scores)

    def _of_classes(self, split: Split) -> Finding:
        column, codes = self.column, self.ranks.dense()
        test, train = (
            np.bincount(codes[rows] + 1, minlength=codes.max() + 2)[1:] / len(rows)
            for rows in (split.test, split.train)
        )
        # Of two that have changed as much, the rarer is the one to name.
        changed = np.lexsort((train, -np.abs(test - train).round(9)))[0]
        value = float(self.ranks.value_at(self.ranks.bounds[changed]))
        what = f"`{self.name}` is {exact_value(column, value)}"
        found = share_finding(split, codes == changed, what, **changed_share(column))
        return replace(found, effect=_effect(split, column))


def _effect(split: Split, column: Column) -> float:
    """Give the difference of means: in days, for dates and durations."""
    test, train = map(np.mean, finite_sides(split, column))
    return float(test - train) / (1 if column.kind == "number" else 86_400)


def contrasts(pooled: Pooled) -> Iterator[Prepared]:
    """Compare the mean ranks, as Wilcoxon's test does."""
    for columns, histograms in pooled.binned:
        located = [Location(column, pooled.ranks[column]) for column in columns]
        yield (
            located,
            histograms.zscores,
            BinMeans(histograms, histograms.percentiles()),
        )
