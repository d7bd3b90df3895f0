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
from . import mismatches, transforms, values
from .cause import SortedSides

# Looking for a cause sorts a column several times, so only the worst are looked into.
MOST_COLUMNS = 30
# Picking rows by a related column brings about the likeness of these.
_OF_SELECTION = ("filled-in value", "cap", "rounding")
# The first that is no guess is taken, so the more specific come first.
OF_NUMBERS = [
    values.single_precision,
    transforms.known_function,
    transforms.cut,
    values.rounding,
    transforms.linear_change,
    values.cap,
    values.repeated_value,
    transforms.some_flipped,
    transforms.some_rescaled,
    transforms.out_of_range,
]


def _of_numbers(column: Column, split: Split) -> Finding | None:
    samples, guess = SortedSides.both(column, split), None
    if all(len(sample.ours) for sample in samples):
        for explain, sample in product(OF_NUMBERS, samples):
            if (found := explain(sample)) and not found.evidence.is_guess:
                return found
            guess = guess or found
    return guess


def could_be_selection(cause: Finding) -> bool:
    traits = cause.evidence
    return not traits.step and (traits.could_be_drift or cause.cause in _OF_SELECTION)


def _is_one_to_one(cause: Finding) -> bool:
    """Whether a cause by itself would leave the sides with no value in common."""
    is_whole = cause.evidence.marked is None and not cause.evidence.is_guess
    return is_whole or cause.cause == "spelling"


@np.errstate(all="ignore")
def find_causes(
    columns: Sequence[Column],
    split: Split,
    moved: Set[Hashable] = frozenset(),
    with_new_values: Sequence[Column] = (),
) -> dict[Hashable, Finding]:
    """Give the cause of each column that shows one. Swapped columns share theirs.

    `moved` names the columns that fail without a partner.
    """
    pooled = split.dataset.derived(Pooled)
    correlations = mismatches.Correlations(columns, pooled, split)
    causes = correlations.swapped_columns()
    for column in (c for c in columns if c.name not in causes):
        ranks = pooled.ranks.get(column)
        cause = mismatches.respelled(column, split) if column.has_levels else None
        if column.has_levels or (ranks and ranks.n_distinct <= 2):
            cause = cause or mismatches.swapped_levels(column, pooled, split, moved)
        if ranks and not cause:
            cause = _of_numbers(column, split) or correlations.reversed_sign(column)
        if cause:
            causes[column.name] = cause
    # An id is likelier to be the groups than a measurement that is fixed within them.
    for column in sorted(
        with_new_values, key=lambda c: not (c.has_levels or c.is_integer)
    ):
        is_explained = column.name in causes and _is_one_to_one(causes[column.name])
        if not is_explained and (groups := mismatches.held_out_groups(column, split)):
            kept = {
                n: c for n, c in causes.items() if c.cause in ("sentinel", "spelling")
            }
            return kept | {column.name: groups}
    return causes


def causes_despite_drift(
    columns: Sequence[Column], split: Split
) -> dict[Hashable, Finding]:
    """Give the causes that hold even though the test rows are the latest."""
    return {
        name: cause
        for name, cause in find_causes(columns, split).items()
        if not (cause.evidence.is_guess or cause.evidence.could_be_drift)
        and cause.cause != "cut"
        and (cause.evidence.marked is None or cause.evidence.marked[split.test].any())
    }
