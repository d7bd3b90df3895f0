"""More test rows in levels that training lacks than chance gives."""

from collections.abc import Iterator

import numpy as np

from ..._display.words import percent
from ..._exceptions import quote
from ..._findings.finding import Finding
from ..._schemes.split import Split
from ..._statistics.zscores import Unseen
from ..contrast import OfColumn, Prepared, mean_finding
from ..pooled import Pooled
from ..sides import label_of, level_counts
from .levels import rows_by_level


class NewLevels(OfColumn):
    two_sided = False

    def describe(self, split: Split, z: float) -> Finding:
        column = self.column
        test, train = level_counts(split, column)
        new = np.flatnonzero(train == 0)
        labels = (label_of(column, level) for level in new[np.argsort(-test[new])])
        share = test[new].sum() / len(split.test)
        fact = (
            f"`{column.name}` has a level that training lacks in {percent(share)} "
            f"of test rows: {quote(labels)}."
        )
        remedy = "Stratify by this column, or see that the model copes with new levels."
        return mean_finding(
            fact,
            share,
            np.isin(column.values, new),
            title="New levels",
            harm="The model is scored on levels that it has never seen.",
            remedy=remedy,
        )


def contrasts(pooled: Pooled) -> Iterator[Prepared]:
    for column in pooled.categories:
        yield NewLevels(column), Unseen, rows_by_level(column)
