"""Test rows that repeat each other and no training row, as after a careless join."""

from collections.abc import Iterator
from dataclasses import dataclass

from ..._display.words import percent
from ..._statistics.counting import RowSets
from ..._statistics.zscores import Unseen
from ..contrast import Contrast, Prepared
from ..finding import Finding, Sides
from ..pooled import Pooled

# Five pairs of equal rows that are all tested have a chance of 1e-7.
CHANCE = 0.001


@dataclass(frozen=True, eq=False)
class Repeats(Contrast):
    sets: RowSets
    two_sided = False

    def describe(self, sides: Sides, z: float) -> Finding:
        repeated = sides.in_sets(self.sets, sides.tested(self.sets) == self.sets.sizes)
        count = int(repeated.sum())
        share = count / len(sides.test)
        fact = (
            f"{count:,} test rows ({percent(share)}) equal another test row and no "
            "training row, more than the table's duplicates would give by chance."
        )
        remedy = (
            "Look for a join or a resampling that repeated them. If the split keeps "
            "equal rows together on purpose, pass its groups."
        )
        return Finding(share, fact, remedy, repeated)


def contrasts(pooled: Pooled) -> Iterator[Prepared]:
    if (sets := pooled.equal_rows) is not None:
        yield Repeats(sets), Unseen, sets
