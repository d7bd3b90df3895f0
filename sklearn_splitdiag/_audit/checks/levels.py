"""Another share of a level."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from ..._findings.finding import Finding
from ..._schemes.split import Split
from ..._statistics.counting import RowSets
from ..._statistics.zscores import Shares
from ..._table.model import Column
from ..contrast import OfColumn, Prepared, share_finding
from ..pooled import Pooled, commonest
from ..sides import label_of

# The commonest levels of a column are each compared. More cost time and power.
MOST_LEVELS = 256


@dataclass(frozen=True, eq=False)
class Level(OfColumn):
    level: int
    # Columns weigh alike, and within one the common levels weigh more.
    prior: float

    @property
    def weight(self) -> float:
        return self.prior

    @property
    def scores(self) -> np.ndarray:
        return self.column.values == self.level

    def describe(self, split: Split, z: float) -> Finding:
        column = self.column
        what = f"`{self.name}` is {label_of(column, self.level)!r}"
        return share_finding(split, self.scores, what, **changed_share(column))


def changed_share(column: Column) -> dict[str, str]:
    """Give the words of a finding on the share of a class or a level."""
    harm = (
        "The classes have other shares in the test rows, which moves most scores."
        if column.is_target
        else "The test rows are another mix than the training rows, and the score "
        "holds for that mix."
    )
    remedy = (
        "If the shares should be equal, look at how each side was chosen, or split "
        "again with stratify= on this column."
    )
    return {"title": "A changed share", "harm": harm, "remedy": remedy}


def rows_by_level(column: Column) -> RowSets:
    return RowSets.of_codes(np.nan_to_num(column.values, nan=-1).astype(np.intp))


def contrasts(pooled: Pooled) -> Iterator[Prepared]:
    for column in pooled.categories:
        if column.values_differ:
            levels = rows_by_level(column)
            sizes = levels.sizes
            chosen = commonest(sizes, MOST_LEVELS)
            priors = (sizes / sizes.sum() + 1 / len(chosen)) / 2
            if len(chosen) == 2 and not column.has_missing:
                # Of two levels either tells all, and the rarer is the one to name.
                chosen, priors = chosen[1:], np.ones(len(sizes))
            for level in chosen.tolist():
                rows = levels.rows[levels.bounds[level] : levels.bounds[level + 1]]
                yield Level(column, level, priors[level]), Shares, rows
