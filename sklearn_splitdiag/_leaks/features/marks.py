"""What the marks of a column that was computed from y have in common."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from ..._findings.figures import Figure
from ..._table.model import Column

# The weights of the overall mean that people smooth with, in rows.
SMOOTHINGS = (0, 0.5, 1, 2, 3, 4, 5, 8, 10, 15, 20, 25, 30, 40, 50, 100, 200, 300, 500)
_MOST_DECIMALS = 6


@dataclass(frozen=True, eq=False)
class Sources:
    """The rows that a column may have been computed from, and the target in them.

    A mark counts only if it shows in the `witnesses`. For a leak these are the test
    rows, and for an honest preparation all of the sources, which are the training rows.
    `y` is a number, such as 1 for one class, and `words` name it.
    """

    rows: np.ndarray
    witnesses: np.ndarray
    y: np.ndarray
    words: str


@dataclass(frozen=True, eq=False, kw_only=True)
class Mark:
    """How a column was computed from y.

    `recompute` does so again from the given rows alone, where the table allows it.
    `category` is the column that was encoded, if the table has it.
    """

    column: Column
    fact: str
    figure: Figure
    share: float = 1.0
    is_fill: bool = False
    # Whether it moves with a row's own y, and not only with its category's.
    follows_own_y: bool = False
    category: Column | None = None
    recompute: Callable[[np.ndarray], np.ndarray] | None = None


def rounding(values: np.ndarray) -> float:
    """Give the most that rounding to decimals, or to single precision, has changed."""
    sample = values[:: 1 + len(values) // 500]
    sample = sample[np.isfinite(sample)]
    single = 2e-7 * np.abs(sample).max(initial=0)
    for decimals in range(_MOST_DECIMALS + 1):
        if (np.abs(sample - sample.round(decimals)) <= single).all():
            return float(0.5 * 10.0**-decimals + single)
    return float(single)
