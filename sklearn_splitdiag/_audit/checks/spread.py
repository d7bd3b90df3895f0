"""Narrower or wider values."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from ..._statistics.zscores import Means, Shares, in_bytes
from ..contrast import OfColumn, Prepared
from ..finding import MOVED, Finding, Sides, amount_of, value_of
from ..pooled import Pooled

# Shares of the rows at each end. Two catch cuts of most depths; more cost power.
_TAILS = (0.05, 0.10)


class Spread(OfColumn):
    def describe(self, sides: Sides, z: float) -> Finding:
        column = self.column
        test, train = (side.std() for side in sides.finite(column))
        # The contrast goes by ranks in the table, which a side's own spread can belie.
        link = ":" if (z < 0) == (test < train) else ", despite a"
        fact = (
            f"`{column.name}` lies at the table's extremes "
            f"{'less' if z < 0 else 'more'} often in test rows than in training "
            f"rows{link} standard deviation of "
            f"{amount_of(column, test)} against {amount_of(column, train)}."
        )
        return Finding(test / train if train else np.inf, fact, _tail_remedy(z))


@dataclass(frozen=True, eq=False)
class Tails(Spread):
    low: float
    high: float

    def describe(self, sides: Sides, z: float) -> Finding:
        column = self.column
        outer = (column.values < self.low) | (column.values > self.high)
        low, high = (value_of(column, bound) for bound in (self.low, self.high))
        fact = (
            f"`{column.name}` is {'narrower' if z < 0 else 'wider'} in test rows: it "
            f"lies outside {low} to {high} in {sides.shares(outer)[1]}."
        )
        return Finding(super().describe(sides, z).effect, fact, _tail_remedy(z))


def _tail_remedy(z: float) -> str:
    looks = "good" if z < 0 else "bad"
    return f"The test score may look too {looks}. {MOVED}"


def contrasts(pooled: Pooled) -> Iterator[Prepared]:
    for column, ranks in pooled.amounts.items():
        if len(ranks.sizes) <= 2:
            continue
        yield Spread(column), Means, in_bytes(ranks.scores.astype(np.float32) ** 2)
        from_median = np.abs(ranks.percentiles() - 0.5)
        for tail in _TAILS:
            if (outer := from_median > 0.5 - tail).any():
                inner = column.values[~outer]
                tails = Tails(column, np.nanmin(inner), np.nanmax(inner))
                yield tails, Shares, np.flatnonzero(outer).astype(np.int32)
