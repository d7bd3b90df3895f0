"""Another share of missing values."""

from collections.abc import Iterator

import numpy as np

from ..._statistics.zscores import Shares
from ..contrast import OfColumn, Prepared
from ..finding import Finding, Sides
from ..pooled import Pooled


class Missing(OfColumn):
    def describe(self, sides: Sides, z: float) -> Finding:
        column = self.column
        effect, words = sides.shares(np.isnan(column.values))
        remedy = "Check that both sides were collected and cleaned in the same way."
        return Finding(effect, f"`{column.name}` is missing in {words}.", remedy)


def contrasts(pooled: Pooled) -> Iterator[Prepared]:
    for column in pooled.table.dense_columns:
        if column.has_missing:
            yield Missing(column), Shares, np.flatnonzero(np.isnan(column.values))
