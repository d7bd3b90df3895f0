"""Name what happened to a column that the checks have flagged.

A cause is named only if undoing it would make the sides alike.
"""

from collections.abc import Hashable, Sequence, Set
from itertools import product

import numpy as np

from ..._table.model import Column
from ..finding import Sides
from ..pooled import Pooled
from . import levels, rows, swaps, transforms, values
from .cause import Cause, Sample

# Looking for a cause sorts a column several times, so only the worst are looked into.
MOST_COLUMNS = 30
# Time alone brings these about, or their likeness.
_OF_DRIFT = ("cut", "out of range", "swapped levels")
# The first that is no guess is taken, so the more specific come first.
_OF_AMOUNTS = (
    values.single_precision,
    transforms.standardised,
    transforms.cut,
    transforms.exact_transform,
    values.rounding,
    transforms.transform,
    transforms.logarithm,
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


def _of_column(
    column: Column, pooled: Pooled, sides: Sides, moved: Set[Hashable]
) -> Cause | None:
    ranks, cause = pooled.amounts.get(column), None
    if column.has_levels or (ranks and ranks.n_distinct <= 2):
        cause = (
            levels.respelled(column, sides)
            or levels.renamed(column, sides)
            or levels.swapped(column, pooled, sides, moved)
        )
    if cause is None and ranks:
        cause = _of_amounts(column, sides) or swaps.reversed_sign(column, pooled, sides)
    return cause


def find_causes(
    columns: Sequence[Column],
    pooled: Pooled,
    sides: Sides,
    moved: Set[Hashable],
    with_new_values: Sequence[Column],
) -> dict[Hashable, Cause]:
    """Give the cause of each column that shows one. Swapped columns share theirs.

    `moved` names the columns that fail without a partner.
    """
    causes = swaps.swapped_columns(columns, pooled, sides)
    with np.errstate(all="ignore"):
        for column in columns:
            if column.name not in causes and (
                cause := _of_column(column, pooled, sides, moved)
            ):
                causes[column.name] = cause
    # An id is likelier to be the groups than an amount that is fixed within them.
    for column in sorted(
        with_new_values, key=lambda c: not (c.has_levels or c.is_integer)
    ):
        cause = causes.get(column.name)
        is_explained = cause is not None and cause.is_one_to_one
        if not is_explained and (groups := levels.held_out_groups(column, sides)):
            return {
                name: cause
                for name, cause in causes.items()
                if cause.name in ("sentinel", "spelling")
            } | {column.name: groups}
    return causes


def causes_despite_drift(
    columns: Sequence[Column], pooled: Pooled, sides: Sides
) -> dict[Hashable, Cause]:
    """Give the causes that hold even though the test rows are the latest."""
    causes = find_causes(columns, pooled, sides, set(), ())
    return {
        name: cause
        for name, cause in causes.items()
        if not (cause.is_guess or cause.could_be_drift or cause.name in _OF_DRIFT)
        and (cause.marked is None or cause.marked[sides.test].any())
    }
