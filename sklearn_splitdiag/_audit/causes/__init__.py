"""Name what happened to a column that the checks have flagged.

A cause is named only if undoing it would make the sides alike.
"""

from collections.abc import Hashable, Iterable, Sequence, Set
from itertools import product

import numpy as np

from ..._schemes.split import Split
from ..._table.model import Column
from ..contrast import Pooled
from . import mismatches, quantities
from .cause import Cause, SortedSides

# Looking for a cause sorts a column several times, so only the worst are looked into.
MOST_COLUMNS = 30
# Groups that are held out bring about the likeness of all causes but these.
_DESPITE_GROUPS = ("sentinel", "spelling")
# The first that is no guess is taken, so the more specific come first.
OF_NUMBERS = [
    quantities.single_precision,
    quantities.known_function,
    quantities.cut,
    quantities.rounding,
    quantities.linear_change,
    quantities.cap,
    quantities.repeated_value,
    quantities.some_flipped,
    quantities.some_rescaled,
    quantities.out_of_range,
]


def _of_numbers(column: Column, split: Split) -> Cause | None:
    samples, guess = SortedSides.both(column, split), None
    if all(len(sample.ours) for sample in samples):
        for explain, sample in product(OF_NUMBERS, samples):
            if (found := explain(sample)) and not found.is_guess:
                return found
            guess = guess or found
    return guess


@np.errstate(all="ignore")
def find_causes(
    names: Iterable[Hashable],
    split: Split,
    moved: Set[Hashable] = frozenset(),
    new_valued: Sequence[Column] = (),
) -> dict[Hashable, Cause]:
    """Give the cause of each named column that shows one.

    `moved` names the columns that fail without a partner.
    """
    dense = {column.name: column for column in split.dataset.table.columns}
    columns = [dense[name] for name in dict.fromkeys(names) if name in dense]
    if not (columns := columns[:MOST_COLUMNS]):
        return {}
    pooled = split.dataset.derived(Pooled)
    correlations = mismatches.Correlations(columns, pooled, split)
    causes = correlations.swapped_columns()
    for column in (c for c in columns if c.name not in causes):
        ranks = pooled.ranks.get(column)
        cause = mismatches.respelled(column, split) if column.has_levels else None
        if column.has_levels or (ranks and ranks.n_distinct <= 2):
            cause = cause or mismatches.swapped_levels(column, split, moved)
        if ranks and not cause:
            cause = _of_numbers(column, split) or correlations.reversed_sign(column)
        if cause:
            causes[column.name] = cause
    # An id is likelier to be the groups than a measurement that is fixed within them.
    for column in sorted(new_valued, key=lambda c: not (c.has_levels or c.is_integer)):
        own = causes.get(column.name, Cause())
        # A change of all values would by itself leave the sides with none in common.
        is_whole = own.name and own.marked is None and not own.is_guess
        if is_whole or own.name == "spelling":
            continue
        if groups := mismatches.held_out_groups(column, split):
            kept = {n: c for n, c in causes.items() if c.name in _DESPITE_GROUPS}
            return kept | {column.name: groups}
    return causes
