"""What the tests of a column against y share."""

from dataclasses import dataclass

import numpy as np

from ..._display.words import percent
from ..._findings.figures import Figure
from ..._statistics.ranks import Ranks
from ..._table.coding import standardise
from ..._table.model import Column

# A column may be missing or filled in but for this share of the rows, and this many.
LEAST_SHARE, LEAST_COUNT = 0.1, 15
# The mean error over the classes. Petal width misplaces 4% of the irises.
MOST_CLASS_ERROR = 0.035


@dataclass(frozen=True, eq=False)
class Restatement:
    """How a column gives y away. The `fact` follows the column's name."""

    fact: str
    figure: Figure
    is_after_outcome: bool = False


def is_informative(column: Column) -> np.ndarray:
    """Mark the values but the missing and the commonest, which may be a fill."""
    present = ~np.isnan(column.values)
    values, counts = np.unique(column.values[present], return_counts=True)
    return (
        present & (column.values != values[counts.argmax()]) if len(values) else present
    )


def are_enough(rows: np.ndarray) -> bool:
    return bool(rows.sum() >= max(LEAST_COUNT, LEAST_SHARE * len(rows)))


def where_unfilled(share: float) -> str:
    return f", in the {percent(share)} of rows where it is not missing or filled in"


def line_fit(a: np.ndarray, b: np.ndarray) -> float:
    """Give the share of one's variance that a straight line in the other explains."""
    return float(np.mean(standardise(a) * standardise(b)) ** 2)


def rank_fit(a: np.ndarray, b: np.ndarray) -> float:
    return line_fit(Ranks(a).average(), Ranks(b).average())
