"""Read each row's time: from a column, an index level or the values passed."""

import re
from collections.abc import Hashable
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from .containers import Cells
from .dates import parse_dates, since_earliest
from .digits import YEAR_FIRST, digit_dates, year_last_dates
from .inputs import Inputs
from .kinds import read_column
from .lookup import find_cells, refuse_subset_of_columns, require_names, require_present
from .model import Column

_LOCAL_MIDNIGHT = r"[T ]00:00:00[+-]\d\d:?\d\d$"


def read_time(
    time: Any, inputs: Inputs, *, takes_arrays: bool = True, option: str = "time"
) -> Column:
    """Give each pooled row's time, as a date, a duration or a number.

    The origin of dates is in their own time zone, where they have one.
    """
    if not takes_arrays:
        require_names(time, inputs, option)
    refuse_subset_of_columns(time, inputs, option)
    name, sides = find_cells(time, inputs, option)
    subject = option if name == option else f"{option} column {name!r}"
    column = _read_moments(name, sides, subject, at_end=option == "label_end")
    is_missing = ~np.isfinite(column.values)
    require_present(is_missing, inputs, subject, "Fill it in, or drop those rows.")
    return column


def _read_moments(
    name: Hashable, sides: list[Cells], subject: str, *, at_end: bool = False
) -> Column:
    """Read cells as times. Periods count from their start, or else `at_end`."""
    sides = [_as_moments(cells, at_end=at_end) for cells in sides]
    column = read_column(name, sides)
    if len(column.levels):
        column = _from_levels(column, subject)
    if column.kind == "number":
        _refuse_year_last(column.values + column.offset, subject)
        for seconds in digit_dates(column.values + column.offset, YEAR_FIRST).values():
            return as_dates(name, seconds)
    elif column.kind == "date" and (zone := _zone(sides[0])) is not None:
        return replace(column, origin=column.origin.tz_convert(zone))
    return column


def as_dates(name: Hashable, seconds: np.ndarray) -> Column:
    """Make a column of dates from seconds since 1970."""
    values, origin = since_earliest([np.array(np.divmod(seconds, 1))])
    return Column(name, "date", values, origin=origin)


def has_zone(time: Any, inputs: Inputs) -> bool:
    """Whether a column of dates says which time zone it is in."""
    cells = find_cells(time, inputs, "time")[1][0]
    return _zone(_as_moments(cells, at_end=False)) is not None


def _as_moments(cells: Cells, *, at_end: bool) -> Cells:
    """Give periods as their first or last second, and local midnights as dates."""
    (first,) = head = _head(cells)
    if isinstance(first, pd.Period):
        periods = pd.Series(cells).astype(head.infer_objects().dtype).dt
        start = periods.start_time
        return periods.end_time.dt.floor("s").clip(lower=start) if at_end else start
    if isinstance(first, str) and re.search(_LOCAL_MIDNIGHT, first):
        # Text has lost its zone, and one offset cannot follow daylight saving time.
        text = pd.Series(cells).astype("string")
        if text.str.contains(_LOCAL_MIDNIGHT).all() and text.str[-6:].nunique() > 1:
            return text.str.replace(_LOCAL_MIDNIGHT, "", regex=True)
    return cells


def _refuse_year_last(values: np.ndarray, subject: str) -> None:
    """Refuse numbers such as 27012021 and 01.2021, which do not sort as their dates."""
    layouts = [*year_last_dates(values)]
    # Without its point, 01.2021 is the month and year 12021.
    if "%m%Y" in year_last_dates((values * 10_000).round(2)):
        layouts = ["%m.%Y"]
    if layouts:
        first = values[np.isfinite(values)][0]
        example = f"{first:07.4f}" if first % 1 else f"{first:.0f}"
        formats = " or ".join(f'format="{layout}"' for layout in layouts)
        raise ValueError(
            f"{subject} holds values such as {example}, which look like a month or a "
            "day and then a year, and as numbers are not in time order. Parse it "
            f"first, as text with its leading zeros, by pd.to_datetime with {formats}."
        )


def _head(cells: Cells) -> pd.Series:
    return pd.Series(cells[:1] if isinstance(cells, np.ndarray) else cells.head(1))


def _zone(cells: Cells) -> Any:
    """Give the time zone of the first row: for text, its offset from UTC."""
    (first,) = _head(cells)
    if isinstance(first, str) and ":" in first:
        first = pd.Timestamp(first.strip())
    return getattr(first, "tzinfo", None)


def _from_levels(column: Column, subject: str) -> Column:
    """Read categories and text whose labels are dates or numbers, or are ordered."""
    labels = read_column(column.name, [pd.Series(column.levels, dtype=object)])
    if labels.has_levels:
        text = pd.Series(column.levels, dtype=object).map(str).str.strip()
        numbers = pd.to_numeric(text, errors="coerce")
        is_odd = numbers.isna() & (text != "")
        if is_odd.any() and column.ranks is not None:
            return Column(column.name, "number", column.in_order(), is_integer=True)
        if is_odd.any():
            unread = (t for t in text[is_odd] if parse_dates(np.array([t])) is None)
            raise ValueError(
                f"{subject} holds values such as {next(unread, text[0])!r}, which are "
                "not numbers or dates that can be read in only one way. Parse it "
                "first, with pd.to_datetime and its format=."
            )
        labels = read_column(column.name, [numbers])
    return replace(labels, values=column.per_row(labels.values))
