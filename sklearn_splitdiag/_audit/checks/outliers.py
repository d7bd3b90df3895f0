"""Too many or too few outlying rows."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from ..._statistics.zscores import Means, in_bytes
from ..contrast import Contrast, Prepared
from ..finding import RESPLIT, Finding, Sides
from ..pooled import Pooled, Ranks

# It names no column, so the checks that do come first.
CHANCE = 0.003


@dataclass(frozen=True, eq=False)
class Outliers(Contrast):
    is_outlying: np.ndarray

    def describe(self, sides: Sides, z: float) -> Finding:
        effect, words = (
            sides.difference(self.is_outlying),
            sides.shares(self.is_outlying),
        )
        fact = (
            f"The test side has too {'few' if z < 0 else 'many'} outlying rows: the "
            f"most outlying fifth of the table holds {words}."
        )
        return Finding(
            effect,
            fact,
            RESPLIT if z < 0 else f"See influential_rows. {RESPLIT}",
            self.is_outlying,
        )


def contrasts(pooled: Pooled) -> Iterator[Prepared]:
    # By rank, so that one wild row weighs no more than a few.
    percentiles = Ranks((pooled.leverage * pooled.table.n_rows).round(7)).percentiles()
    yield Outliers(percentiles > 0.8), Means, in_bytes(-np.log1p(-percentiles))
