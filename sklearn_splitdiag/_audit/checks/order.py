"""An id or a date whose values tell the sides apart.

Its statistic is the KS distance, so it is calibrated with the distribution check.
"""

import numpy as np

from ..._findings.finding import Finding
from ..._statistics.ranks import ranks_of
from ..._table.model import Column
from ..contrast import mean_finding

# A KS distance that puts most test rows on one stretch of an id or a date.
IN_ORDER = 0.45


def shows_order(column: Column, distance: float) -> bool:
    """Whether a column is an id or a date, with the test rows mostly in one stretch."""
    if distance < IN_ORDER:
        return False
    return column.kind == "date" or (
        column.is_integer and ranks_of(column).n_distinct >= 0.9 * len(column.values)
    )


def in_order(column: Column, distance: float, below: np.ndarray) -> Finding:
    remedy = (
        f"If the test rows are meant to be the latest, pass time={column.name!r} to "
        "judge the split as a forward one. If not, shuffle before splitting."
        if column.kind != "text" and not column.is_target
        else "Shuffle before splitting or, if the test rows are meant to be the "
        "latest, pass their dates as time=."
    )
    return mean_finding(
        f"The split follows the order of `{column.name}`: most test rows lie in one "
        "stretch of its values.",
        distance,
        below,
        kind="order",
        title="A split in order",
        harm="The score holds for one stretch of the table, not for a random new row.",
        remedy=remedy,
    )
