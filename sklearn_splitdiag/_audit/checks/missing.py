"""Another share of missing values."""

from collections.abc import Iterator

import numpy as np

from ..._statistics.zscores import Shares
from ..contrast import OfColumn, Prepared
from ..finding import Finding, Sides
from ..pooled import Pooled


class Missing(OfColumn):
    def describe(self, sides: Sides, z: float) -> Finding:
        return sides.of_shares(
            np.isnan(self.column.values),
            f"`{self.name}` is missing",
            "Check that both sides were collected and cleaned in the same way.",
        )


def contrasts(pooled: Pooled) -> Iterator[Prepared]:
    for column in pooled.table.dense_columns:
        if column.has_missing:
            yield Missing(column), Shares, np.flatnonzero(np.isnan(column.values))
