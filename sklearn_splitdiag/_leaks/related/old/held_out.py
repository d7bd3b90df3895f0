"""Whether the user has plainly chosen what to hold out."""

import numpy as np

from .finding import Search
from .rows import Dummies, is_whole
from .time import clocks, is_forward

_MOST_COLUMNS = 500


def chosen_hold_out(search: Search) -> str | None:
    """Say what the split holds out, if that was no accident."""
    groups = search.groups
    # Groups of one row each make a row-wise split.
    if (
        groups is not None
        and groups.max() + 1 < len(groups)
        and _are_apart(groups, search.rows.is_test)
    ):
        return "the split holds out the groups passed"
    for clock in clocks(search.rows):
        if is_forward(clock, search.rows.is_test):
            return f"the split is forward in {clock.name!r}"
    rows = search.rest
    dense = [] if rows.wide_sparse is not None else rows.features
    for column in (*rows.text, *dense[:_MOST_COLUMNS]):
        if not (column.has_levels or is_whole(column)):
            continue
        known = ~np.isnan(column.values)
        codes, is_test = column.codes()[known], rows.is_test[known]
        repeats = np.bincount(codes)[codes] > 1
        # Two values may only mark the sides. A random split would cut such repeats.
        if (
            len(np.unique(codes)) > 2
            and min(repeats[is_test].sum(), repeats[~is_test].sum())
            >= max(8, rows.is_test.sum() / 4)
            and _are_apart(codes, is_test)
        ):
            name = column.name[0] if isinstance(column.name, Dummies) else column.name
            return f"the split holds out whole values of {name!r}"
    return None


def _are_apart(codes: np.ndarray, is_test: np.ndarray) -> bool:
    return not np.isin(codes[is_test], codes[~is_test]).any()
