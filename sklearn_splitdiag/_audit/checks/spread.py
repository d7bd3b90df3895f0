"""Narrower or wider values."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from scipy.special import ndtri

from ..._statistics.histograms import (
    BinMeans,
)
from ..contrast import OfColumn, Prepared
from ..finding import (
    MOVED,
    Finding,
    Sides,
    amount_of,
    value_of,
)
from ..pooled import Pooled, Ranks

# Shares of the rows at each end. Two catch cuts of most depths; more cost power.
_TAILS = (0.05, 0.10)


@dataclass(frozen=True, eq=False)
class Spread(OfColumn):
    ranks: Ranks

    def _found(self, sides: Sides, z: float, fact: str, scores: np.ndarray) -> Finding:
        test, train = (side.std() for side in sides.finite(self.column))
        fact += f" The test score may look too {'good' if z < 0 else 'bad'}."
        return Finding(test / train if train else np.inf, fact, MOVED, scores)

    def describe(self, sides: Sides, z: float) -> Finding:
        test, train = (side.std() for side in sides.finite(self.column))
        # The contrast goes by ranks in the table, which a side's own spread can belie.
        link = ":" if (z < 0) == (test < train) else ", despite a"
        fact = (
            f"`{self.name}` lies at the table's extremes {'less' if z < 0 else 'more'} "
            f"often in test rows than in training rows{link} standard deviation of "
            f"{amount_of(self.column, test)} against {amount_of(self.column, train)}."
        )
        return self._found(sides, z, fact, self.ranks.scores.astype(np.float32) ** 2)


@dataclass(frozen=True, eq=False)
class Tails(Spread):
    """The rows outside two positions in the column's order."""

    first: int
    last: int

    def describe(self, sides: Sides, z: float) -> Finding:
        column = self.column
        low, high = self.ranks.value_at(np.array([self.first, self.last]))
        outer = (column.values < low) | (column.values > high)
        fact = (
            f"`{self.name}` is {'narrower' if z < 0 else 'wider'} in test rows: it "
            f"lies outside {value_of(column, low)} to {value_of(column, high)} in "
            f"{sides.shares(outer)}."
        )
        return self._found(sides, z, fact, outer)


def contrasts(pooled: Pooled) -> Iterator[Prepared]:
    """Compare the squared normal scores, as Klotz's test does, and the tails."""
    for columns, histograms in pooled.binned:
        ranks = [pooled.amounts[column] for column in columns]
        # With two values, spread is location.
        counts = np.array([[each.n_distinct > 2] for each in ranks])
        percentiles = histograms.percentiles()
        squares = ndtri(percentiles.clip(1e-9, 1 - 1e-9)) ** 2
        means = BinMeans(histograms, squares * counts)
        yield list(map(Spread, columns, ranks)), histograms.zscores, means
        for tail in _TAILS:
            low, high = percentiles < tail, percentiles > 1 - tail
            sizes = np.diff(histograms.cuts)
            first = (sizes * low).sum(axis=1)
            last = histograms.cuts[:, -2] - (sizes * high).sum(axis=1) - 1
            means = BinMeans(histograms, 1.0 * (low | high) * counts)
            yield (
                list(map(Tails, columns, ranks, first, last)),
                histograms.zscores,
                means,
            )
