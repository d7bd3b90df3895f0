"""Higher or lower values."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from ..._statistics.histograms import BinMeans
from ..contrast import OfColumn, Prepared
from ..finding import MOVED, Finding, Sides, value_of
from ..pooled import Pooled, Ranks

_SECONDS_PER_DAY = 86_400


@dataclass(frozen=True, eq=False)
class Location(OfColumn):
    ranks: Ranks

    @property
    def weight(self) -> float:
        return self.ranks.variety

    def describe(self, sides: Sides, z: float) -> Finding:
        column = self.column
        values = sides.finite(column)
        means, medians = ([f(side) for side in values] for f in (np.mean, np.median))
        words = ("later", "earlier") if column.kind == "date" else ("higher", "lower")
        mean, median = (
            " against ".join(value_of(column, value) for value in pair)
            for pair in (means, medians)
        )
        fact = (
            f"`{column.name}` tends to be {words[z < 0]} in test rows than in training "
            f"rows: mean {mean}, median {median}."
        )
        unit = 1 if column.kind == "number" else _SECONDS_PER_DAY
        return Finding((means[0] - means[1]) / unit, fact, MOVED, self.ranks.scores)


def contrasts(pooled: Pooled) -> Iterator[Prepared]:
    """Compare the mean ranks, as Wilcoxon's test does."""
    for columns, histograms in pooled.binned:
        located = [Location(column, pooled.amounts[column]) for column in columns]
        yield (
            located,
            histograms.zscores,
            BinMeans(histograms, histograms.percentiles()),
        )
