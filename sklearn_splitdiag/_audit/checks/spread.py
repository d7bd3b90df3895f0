"""Narrower or wider values."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from scipy.special import ndtri

from ..._findings.finding import Finding
from ..._schemes.split import Split
from ..._statistics.histograms import BinMeans
from ..._statistics.ranks import Ranks
from ..contrast import OfColumn, Prepared, mean_finding
from ..pooled import Pooled, variety
from ..sides import finite_sides, spell_difference, spell_shares, spell_value

# A tail's rows count in full up to the first share from an end, and not past the
# second. One such ramp sees cuts of most depths, for the power that one contrast costs.
_TAIL = 0.04, 0.10
# With fewer values than this a column has less of a tail, and weighs less.
_MANY_VALUES = 30


@dataclass(frozen=True, eq=False)
class Spread(OfColumn):
    ranks: Ranks

    @property
    def weight(self) -> float:
        return min(self.ranks.n_distinct / _MANY_VALUES, 1) * variety(self.ranks)

    def _found(self, split: Split, z: float, fact: str, scores: np.ndarray) -> Finding:
        test, train = (side.std() for side in finite_sides(split, self.column))
        harm = (
            f"The test rows seem to come from a {'narrower' if z < 0 else 'wider'} "
            f"population, so the score may look too {'good' if z < 0 else 'bad'}."
        )
        return mean_finding(fact, test / train if train else np.inf, scores, harm=harm)

    def describe(self, split: Split, z: float) -> Finding:
        test, train = (side.std() for side in finite_sides(split, self.column))
        # The contrast goes by ranks in the table, which a side's own spread can belie.
        link = ":" if (z < 0) == (test < train) else ", despite a"
        fact = (
            f"`{self.name}` lies at the table's extremes {'less' if z < 0 else 'more'} "
            f"often in test rows than in training rows{link} standard deviation of "
            f"{spell_difference(self.column, test)} against "
            f"{spell_difference(self.column, train)}."
        )
        return self._found(
            split, z, fact, self.ranks.normal_scores.astype(np.float32) ** 2
        )


@dataclass(frozen=True, eq=False)
class Tails(Spread):
    """The rows outside two positions in the column's order."""

    first: int
    last: int

    def describe(self, split: Split, z: float) -> Finding:
        column = self.column
        low, high = self.ranks.value_at(np.array([self.first, self.last]))
        outer = (column.values < low) | (column.values > high)
        fact = (
            f"`{self.name}` is {'narrower' if z < 0 else 'wider'} in test rows: it "
            f"lies outside {spell_value(column, low)} to {spell_value(column, high)} "
            f"in {spell_shares(split, outer)}."
        )
        return self._found(split, z, fact, outer)


def contrasts(pooled: Pooled) -> Iterator[Prepared]:
    """Compare the squared normal scores, as Klotz's test does, and the tails."""
    for columns, histograms in pooled.binned:
        ranks = [pooled.ranks[column] for column in columns]
        # With two values, spread is location.
        counts = np.array([[each.n_distinct > 2] for each in ranks])
        percentiles = histograms.percentiles()
        squares = ndtri(percentiles.clip(1e-9, 1 - 1e-9)) ** 2
        means = BinMeans(histograms, squares * counts)
        yield list(map(Spread, columns, ranks)), histograms.zscores, means
        depth = np.minimum(percentiles, 1 - percentiles)
        sizes = np.diff(histograms.cuts) * (depth < _TAIL[1])
        first = (sizes * (percentiles < 0.5)).sum(axis=1)
        last = histograms.cuts[:, -2] - 1 - (sizes.sum(axis=1) - first)
        means = BinMeans(histograms, np.interp(depth, _TAIL, [1, 0]) * counts)
        yield list(map(Tails, columns, ranks, first, last)), histograms.zscores, means
