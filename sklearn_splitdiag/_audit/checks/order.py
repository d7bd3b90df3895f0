"""An id or a date whose values tell the sides apart.

Its statistic is the KS distance, so it is calibrated with the distribution check.
"""

import numpy as np

from ..._table.model import Column
from ..finding import Finding
from ..pooled import distinct_share

# A KS distance that puts most test rows on one stretch of an id or a date.
IN_ORDER = 0.45


def shows_order(column: Column, distance: float) -> bool:
    """Whether a column is an id or a date, with the test rows mostly in one stretch."""
    return distance >= IN_ORDER and (
        column.kind == "date" or (column.is_integer and distinct_share(column) >= 0.9)
    )


def in_order(column: Column, distance: float, below: np.ndarray) -> Finding:
    fact = (
        f"`{column.name}` shows that the split follows the order of the rows: its "
        f"values tell test rows from training rows (KS distance {distance:.2g})."
    )
    remedy = (
        f"If the test rows are meant to be the latest, pass time={column.name!r} to "
        "judge the split as a forward one. If not, shuffle before splitting."
        if column.kind != "text" and not column.is_target
        else "Shuffle before splitting or, if the test rows are meant to be the "
        "latest, pass their dates as time=."
    )
    return Finding(distance, fact, remedy, below, check="order")
