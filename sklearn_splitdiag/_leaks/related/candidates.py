"""The columns that could name an entity, and the links among rows of one value."""

import re
from itertools import islice

import numpy as np
import pandas as pd

from ..._statistics.ranks import ranks_of
from ..._table.dataset import Dataset
from ..._table.model import Column
from ..columns import is_named_as_id, is_whole, last_word
from ..rows import Rows
from .clocks import clocks
from .moran import MOST_LINKS, Links

_MOST_CANDIDATES = 24
# Fewer values are a plain category, such as low, middle and high.
_LEAST_VALUES, _MANY_GROUPS = 4, 20
# A value on this many times the usual number of rows is a default, such as "unknown".
_TIMES_USUAL = 20
_SCREENED_ROWS = 20_000
_PERIOD_NAME = re.compile("year|yr|quarter|month|week|days?|hour|time|period|wave")


def candidates(dataset: Dataset, rows: Rows) -> list[tuple[Column, np.ndarray]]:
    """Give the columns that could name an entity, likeliest first, with their codes."""
    dense = [] if rows.wide_sparse is not None else rows.features
    times = [c.column for c in dataset.derived(clocks) if c.is_certain]
    periods = [c for c in dense if _is_period(c)][:_MOST_CANDIDATES]
    taken = [*(c.name for c in (*times, *periods)), *dataset.roles.get("coords", ())]
    moments = [(c.values[rows.positions], c.kind == "date") for c in times]
    moments += [(c.values, False) for c in periods]
    ticks = [(pd.factorize(values)[0], is_date) for values, is_date in moments]
    columns = sorted(
        (c for c in (*rows.text, *dense) if c.name not in taken),
        key=lambda c: (not is_named_as_id(c), not c.has_levels, not is_whole(c)),
    )
    found = (
        (column, codes)
        for column in columns[: 10 * _MOST_CANDIDATES]
        if (codes := repeated_values(column)) is not None
        and not any(_follows_time(column, codes, *each) for each in ticks)
    )
    return list(islice(found, _MOST_CANDIDATES))


def is_label(column: Column) -> bool:
    """Whether a column's values are names, whose order means nothing."""
    return column.has_levels or is_named_as_id(column)


def repeated_values(column: Column) -> np.ndarray | None:
    """Number a column's values in order, if they repeat as ids do. Defaults get -1."""
    values = column.values
    if column.kind in ("date", "duration"):
        return None
    # This turns down a long column of measurements without sorting all of it.
    rng = np.random.default_rng(0)
    screened = values[rng.choice(len(values), min(len(values), _SCREENED_ROWS), False)]
    if not is_label(column) and np.diff(np.sort(screened)).all():
        return None
    codes = pd.factorize(values, sort=True)[0]
    sizes = np.bincount(codes + 1)[1:]
    if len(sizes) < _LEAST_VALUES:
        return None
    is_rare = sizes <= max(len(values) / 10, _TIMES_USUAL * np.median(sizes))
    repeats = sizes[is_rare & (sizes > 1)]
    least = len(values) * (0.1 if is_label(column) else 0.4)
    if len(repeats) < _LEAST_VALUES or repeats.sum() < least:
        return None
    return np.where(np.append(is_rare, False)[codes], codes, -1)


def nesting(inner: np.ndarray, outer: np.ndarray) -> float:
    """Give the share of rows with one `inner` code that have one `outer` code too."""
    known = inner >= 0
    usual = np.empty(inner.max() + 1, dtype=outer.dtype)
    usual[inner[known]] = outer[known]
    repeats = known.sum() - np.count_nonzero(np.bincount(inner[known]))
    return 1 - np.sum(usual[inner[known]] != outer[known]) / max(repeats, 1)


def is_nested(inner: np.ndarray, outer: np.ndarray) -> bool:
    return nesting(inner, outer) >= 0.98


def _is_period(column: Column) -> bool:
    if is_named_as_id(column):
        return False
    if _PERIOD_NAME.fullmatch(last_word(column.name)):
        return True
    return (
        is_whole(column)
        and np.fmin.reduce(column.values) >= 1900
        and np.fmax.reduce(column.values) <= 2100
    )


def _follows_time(
    column: Column, codes: np.ndarray, periods: np.ndarray, is_date: bool
) -> bool:
    """Whether a column is set by the time, as a price index is."""
    if periods.max() >= len(periods) / 1.5 or not is_nested(periods, codes):
        return False
    # Each id may have a date of its own, such as that of signing up.
    is_code = column.has_levels or is_whole(column)
    return not (is_code and is_date and is_nested(codes, periods))


def links_by_value(
    codes: np.ndarray, rng: np.random.Generator, *, is_ordered: bool = False
) -> Links:
    """Link each row to others of its value, drawn at random.

    Of ordered values, the rows of the next lower and higher ones are the controls: a
    curve that the pilot has missed is shared with them, and an entity's effect is not.
    """
    order = rng.permutation(np.flatnonzero(codes >= 0))
    order = order[np.argsort(codes[order], kind="stable")]
    start, end = (
        np.searchsorted(codes[order], codes[order], side)[:, None]
        for side in ("left", "right")
    )
    turns, size = np.arange(1, MOST_LINKS + 1), end - start
    others = order[start + (np.arange(len(order))[:, None] - start + turns) % size]
    controls = None
    if is_ordered:
        sides = np.stack([start - turns, end + turns - 1], axis=2)
        places = sides.reshape(len(order), 2 * MOST_LINKS)
        exists = (places >= 0) & (places < len(order))
        controls = np.where(exists, order[places * exists], -1)
    links = Links(order, np.where(turns < size, others, -1), controls)
    return links.of_rows(size[:, 0] > 1).closest(size.max(initial=2) - 1)


def value_sizes(codes: np.ndarray) -> np.ndarray:
    """Count the rows of each value."""
    sizes = np.bincount(codes + 1)[1:]
    return sizes[sizes > 0]


def is_balanced(codes: np.ndarray) -> bool:
    """Whether most values are on equally many rows, three or more, as in a panel."""
    sizes = value_sizes(codes)
    return np.bincount(sizes)[3:].max(initial=0) >= len(sizes) / 2


def is_quantity(column: Column, codes: np.ndarray, rows: Rows) -> bool:
    """Whether a number measures something, as an area does, and is no mere code."""
    if is_label(column) or (is_whole(column) and is_balanced(codes)):
        return False
    if not is_whole(column):
        return True
    others = [c for c in (*rows.inputs, *rows.targets) if not c.has_levels]
    own = ranks_of(column).normal_scores.astype(float)
    # Codes too may go with the entities' traits, by chance.
    least = np.clip(3 / np.sqrt(codes.max() + 1), 0.3, 0.6)
    return any(
        abs(own @ ranks_of(other).normal_scores) / len(own) >= least
        and not _are_numbered_together(codes, other)
        for other in others
        if other is not column
    )


def _are_numbered_together(codes: np.ndarray, other: Column) -> bool:
    """Whether one column numbers the parts of the other's, as pupils in schools."""
    if not is_whole(other) or other.is_target:
        return False
    inner, outer = sorted((codes, other.codes()), key=lambda each: -each.max())
    # A band of a quantity is nested too, but there are few bands.
    return _MANY_GROUPS <= outer.max() < inner.max() and is_nested(inner, outer)
