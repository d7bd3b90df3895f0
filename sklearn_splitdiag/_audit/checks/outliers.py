"""Too many or too few outlying rows."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from ..._findings.finding import Finding
from ..._schemes.split import Split
from ..._statistics.ranks import Ranks
from ..._statistics.zscores import Means, in_bytes
from ..contrast import Contrast, Prepared, mean_finding, share_figure
from ..pooled import Pooled
from ..sides import difference, spell_shares

# It names no column, so the checks that do come first.
CHANCE = 0.003


@dataclass(frozen=True, eq=False)
class Outliers(Contrast):
    is_outlying: np.ndarray

    def describe(self, split: Split, z: float) -> Finding:
        marked = self.is_outlying
        return mean_finding(
            f"The test side has too {'few' if z < 0 else 'many'} outlying rows: the "
            f"most outlying fifth of the table holds {spell_shares(split, marked)}.",
            difference(split, marked),
            marked,
            harm=f"The score may look too {'good' if z < 0 else 'bad'}.",
            figures=(share_figure(split, marked, "Outlying rows"),),
        )


def contrasts(pooled: Pooled) -> Iterator[Prepared]:
    # By rank, so that one wild row weighs no more than a few.
    percentiles = Ranks((pooled.leverage * pooled.table.n_rows).round(7)).percentiles()
    yield Outliers(percentiles > 0.8), Means, in_bytes(-np.log1p(-percentiles))
