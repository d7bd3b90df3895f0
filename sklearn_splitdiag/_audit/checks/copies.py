"""More test rows that copy training rows than the table's duplicates explain."""

from collections.abc import Iterator
from dataclasses import dataclass

from ..._display.words import percent
from ..._statistics.counting import RowSets
from ..._statistics.zscores import Seen
from ..contrast import Contrast, Prepared
from ..finding import Finding, Sides
from ..pooled import Pooled


@dataclass(frozen=True, eq=False)
class Copies(Contrast):
    sets: RowSets
    two_sided = False

    def describe(self, sides: Sides, z: float) -> Finding:
        copied = sides.in_sets(self.sets, sides.tested(self.sets) < self.sets.sizes)
        count = int(copied.sum())
        share = count / len(sides.test)
        fact = (
            f"{count:,} test rows ({percent(share)}) are copies of training rows, "
            "more than the table's duplicates would give by chance."
        )
        return Finding(
            share, fact, "Remove the duplicates, and then split again.", copied
        )


def contrasts(pooled: Pooled) -> Iterator[Prepared]:
    if (sets := pooled.equal_rows) is not None:
        yield Copies(sets), Seen, sets
