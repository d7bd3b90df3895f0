"""More test rows that copy training rows than the table's duplicates explain."""

from collections.abc import Iterator
from dataclasses import dataclass

from ..._display.words import percent
from ..._findings.finding import Finding
from ..._leaks.copies.exact import leaking_copies
from ..._schemes.split import Split
from ..._statistics.counting import RowSets
from ..._statistics.zscores import Seen
from ..contrast import Contrast, Prepared, mean_finding, share_figure
from ..pooled import Pooled
from ..sides import tested_counts, tested_in


@dataclass(frozen=True, eq=False)
class Copies(Contrast):
    sets: RowSets
    two_sided = False

    def may_fail(self, split: Split) -> bool:
        # So that the audit reports no copies that the search for leaks does not.
        return split.derived(leaking_copies) is not None

    def describe(self, split: Split, z: float) -> Finding:
        copied = tested_in(
            split, self.sets, tested_counts(split, self.sets) < self.sets.sizes
        )
        count = int(copied.sum())
        share = count / len(split.test)
        fact = (
            f"{count:,} test rows ({percent(share)}) are copies of training "
            "rows, more than the table's duplicates would give by chance."
        )
        return mean_finding(
            fact,
            share,
            copied,
            harm="The model has seen these rows, so the score is too high.",
            remedy="Remove the duplicates, and then split again.",
            figures=(share_figure(split, copied, "Copies of a training row"),),
        )


def contrasts(pooled: Pooled) -> Iterator[Prepared]:
    if (sets := pooled.equal_rows) is not None:
        yield Copies(sets), Seen, sets
