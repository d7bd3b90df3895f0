"""Another share of missing values."""

from collections.abc import Iterator

import numpy as np

from ..._findings.finding import Finding
from ..._schemes.split import Split
from ..._statistics.zscores import Shares
from ..contrast import OfColumn, Prepared, share_figure, share_finding
from ..pooled import Pooled


class Missing(OfColumn):
    def describe(self, split: Split, z: float) -> Finding:
        is_missing, what = np.isnan(self.column.values), f"`{self.name}` is missing"
        return share_finding(
            split,
            is_missing,
            what,
            title="Missing values",
            harm="One side lacks more values than the other, so the score may not hold "
            "for rows like the training rows.",
            remedy="Check that both sides were collected and cleaned in the same way.",
            figures=(share_figure(split, is_missing, f"{self.name} is missing"),),
        )


def contrasts(pooled: Pooled) -> Iterator[Prepared]:
    for column in pooled.table.dense_columns:
        if column.has_missing:
            yield Missing(column), Shares, np.flatnonzero(np.isnan(column.values))
