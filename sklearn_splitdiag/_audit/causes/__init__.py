"""Name what happened to a column that the checks have flagged.

A cause is named only if undoing it would make the sides alike.
"""

from collections.abc import Hashable, Sequence, Set
from itertools import product

import numpy as np

from ..._findings.finding import Finding
from ..._schemes.split import Split
from ..._table.model import Column
from ..pooled import Pooled
from . import levels, rows, swaps, transforms, values
from .cause import SortedSides

# Looking for a cause sorts a column several times, so only the worst are looked into.
MOST_COLUMNS = 30
# Time alone brings these about, or their likeness.
_OF_DRIFT = ("cut", "out of range", "swapped levels")
# Picking rows by a related column brings about the likeness of these.
_OF_SELECTION = ("swapped levels", "out of range", "filled-in value", "cap", "rounding")
# These leave the two sides with no value in common.
_OF_WHOLE_SIDES = (
    "spelling",
    "shift",
    "factor",
    "sign",
    "logarithm",
    "cut",
    "swapped columns",
)
# The first that is no guess is taken, so the more specific come first.
_OF_NUMBERS = (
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


def _of_numbers(column: Column, split: Split) -> Finding | None:
    samples = SortedSides.both(column, split)
    if not all(len(sample.ours) for sample in samples):
        return None
    cause = rows.infinity(column, split)
    for explain, sample in product(_OF_NUMBERS, samples):
        if cause is not None and not cause.evidence.is_guess:
            break
        found = explain(sample)
        if cause is None or (found is not None and not found.evidence.is_guess):
            cause = found
    return cause


def _of_column(
    column: Column, pooled: Pooled, split: Split, moved: Set[Hashable]
) -> Finding | None:
    ranks, cause = pooled.ranks.get(column), None
    if column.has_levels or (ranks and ranks.n_distinct <= 2):
        cause = (
            levels.respelled(column, split)
            or levels.renamed(column, split)
            or levels.swapped(column, pooled, split, moved)
        )
    if cause is None and ranks:
        cause = _of_numbers(column, split) or swaps.reversed_sign(column, pooled, split)
    return cause


def could_be_selection(cause: Finding) -> bool:
    traits = cause.evidence
    return not traits.step and (traits.could_be_drift or cause.cause in _OF_SELECTION)


def _is_one_to_one(cause: Finding) -> bool:
    traits = cause.evidence
    return bool(traits.step) or (
        cause.cause in _OF_WHOLE_SIDES and not (traits.is_guess or traits.is_corrupt)
    )


def find_causes(
    columns: Sequence[Column],
    pooled: Pooled,
    split: Split,
    moved: Set[Hashable],
    with_new_values: Sequence[Column],
) -> dict[Hashable, Finding]:
    """Give the cause of each column that shows one. Swapped columns share theirs.

    `moved` names the columns that fail without a partner.
    """
    causes = swaps.swapped_columns(columns, pooled, split)
    with np.errstate(all="ignore"):
        for column in columns:
            if column.name not in causes and (
                cause := _of_column(column, pooled, split, moved)
            ):
                causes[column.name] = cause
    # An id is likelier to be the groups than a measurement that is fixed within them.
    for column in sorted(
        with_new_values, key=lambda c: not (c.has_levels or c.is_integer)
    ):
        cause = causes.get(column.name)
        is_explained = cause is not None and _is_one_to_one(cause)
        if not is_explained and (groups := levels.held_out_groups(column, split)):
            return {
                name: cause
                for name, cause in causes.items()
                if cause.cause in ("sentinel", "spelling")
            } | {column.name: groups}
    # A moderate shift or factor that nothing proves is what another population shows.
    return {
        name: cause
        for name, cause in causes.items()
        if not (cause.evidence.is_guess and cause.evidence.could_be_drift)
    }


def causes_despite_drift(
    columns: Sequence[Column], pooled: Pooled, split: Split
) -> dict[Hashable, Finding]:
    """Give the causes that hold even though the test rows are the latest."""
    causes = find_causes(columns, pooled, split, set(), ())
    return {
        name: cause
        for name, cause in causes.items()
        if not (
            cause.evidence.is_guess
            or cause.evidence.could_be_drift
            or cause.cause in _OF_DRIFT
        )
        and (cause.evidence.marked is None or cause.evidence.marked[split.test].any())
    }
