"""More test rows in levels that training lacks than chance gives."""

from collections.abc import Iterator

import numpy as np

from ..._display.words import percent
from ..._exceptions import quote
from ..._statistics.zscores import Unseen
from ..contrast import OfColumn, Prepared
from ..finding import Finding, Sides, label_of
from ..pooled import Pooled
from .levels import rows_by_level


class NewLevels(OfColumn):
    two_sided = False

    def describe(self, sides: Sides, z: float) -> Finding:
        column = self.column
        test, train = sides.level_counts(column)
        new = np.flatnonzero(train == 0)
        labels = (label_of(column, level) for level in new[np.argsort(-test[new])])
        share = test[new].sum() / len(sides.test)
        fact = (
            f"`{column.name}` has a level that training lacks in {percent(share)} "
            f"of test rows: {quote(labels)}."
        )
        remedy = "Stratify by this column, or see that the model copes with new levels."
        return Finding(share, fact, remedy, np.isin(column.values, new))


def contrasts(pooled: Pooled) -> Iterator[Prepared]:
    for column in pooled.categories:
        yield NewLevels(column), Unseen, rows_by_level(column)
