"""Name what happened to a column that the checks have flagged.

A cause is named only if undoing it would make the sides alike.
"""

from collections.abc import Hashable, Sequence
from itertools import product

import numpy as np

from ..._table.model import Column
from ..finding import Sides
from ..pooled import Pooled
from . import levels, rows, swaps, transforms, values
from .cause import Cause, Sample

# The first that is no guess is taken, so the more specific come first.
_OF_AMOUNTS = (
    transforms.cut,
    values.rounding,
    transforms.transform,
    values.cap,
    values.repeated_value,
    rows.sign,
    rows.beyond_range,
)


def _of_amounts(column: Column, sides: Sides) -> Cause | None:
    samples = Sample.both(column, sides)
    if not all(len(sample.ours) for sample in samples):
        return None
    cause = rows.infinity(column, sides)
    for explain, sample in product(_OF_AMOUNTS, samples):
        if cause is not None and not cause.is_guess:
            break
        found = explain(sample)
        if cause is None or (found is not None and not found.is_guess):
            cause = found
    return cause


def find_causes(
    columns: Sequence[Column], pooled: Pooled, sides: Sides
) -> dict[Hashable, Cause]:
    """Give the cause of each column that shows one. Swapped columns share theirs."""
    causes = swaps.swapped_columns(columns, pooled, sides)
    for column in columns:
        if column.name in causes:
            continue
        with np.errstate(all="ignore"):
            ranks, cause = pooled.amounts.get(column), None
            if column.has_levels or (ranks and ranks.n_distinct <= 2):
                cause = levels.respelled(column, sides) or levels.swapped(
                    column, pooled, sides
                )
            if cause is None and ranks:
                cause = _of_amounts(column, sides) or swaps.reversed_sign(
                    column, pooled, sides
                )
        if cause is not None:
            causes[column.name] = cause
    return causes
