"""Test rows that repeat each other and no training row, as after a careless join."""

from collections.abc import Iterator
from dataclasses import dataclass

from ..._display.words import percent
from ..._findings.finding import Finding
from ..._schemes.split import Split
from ..._statistics.counting import RowSets
from ..._statistics.zscores import Unseen
from ..contrast import Contrast, Prepared, mean_finding, share_figure
from ..pooled import Pooled
from ..sides import tested_counts, tested_in

# Five pairs of equal rows that are all tested have a chance of 1e-7.
CHANCE = 0.001


@dataclass(frozen=True, eq=False)
class Repeats(Contrast):
    sets: RowSets
    two_sided = False

    def describe(self, split: Split, z: float) -> Finding:
        repeated = tested_in(
            split, self.sets, tested_counts(split, self.sets) == self.sets.sizes
        )
        count = int(repeated.sum())
        share = count / len(split.test)
        fact = (
            f"{count:,} test rows ({percent(share)}) equal another test row and no "
            "training row, more than the table's duplicates would give by chance."
        )
        remedy = (
            "Look for a join or a resampling that repeated them. If the split keeps "
            "equal rows together on purpose, pass its groups."
        )
        return mean_finding(
            fact,
            share,
            repeated,
            title="Repeated test rows",
            harm="Some test rows count several times, so the score is less certain "
            "than it looks.",
            remedy=remedy,
            figures=(share_figure(split, repeated, "Repeats of a test row"),),
        )


def contrasts(pooled: Pooled) -> Iterator[Prepared]:
    if (sets := pooled.equal_rows) is not None:
        yield Repeats(sets), Unseen, sets
