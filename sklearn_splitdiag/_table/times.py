"""Each row's time: the one that the user names, or the columns that may tell it."""

import re
from collections.abc import Hashable, Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from datetime import date, timedelta
from functools import reduce
from numbers import Real
from typing import TYPE_CHECKING, Any, Literal, get_args

import numpy as np
import pandas as pd

from .containers import Cells
from .dates import (
    YEAR_FIRST,
    date_column,
    digit_dates,
    looks_like_date,
    parse_dates,
    year_last_dates,
)
from .inputs import Inputs
from .kinds import read_column
from .lookup import find_cells, only_cells, refuse_subset_of_columns, require_names
from .matching import require_present
from .model import Column

if TYPE_CHECKING:
    from .dataset import Dataset

_LOCAL_MIDNIGHT = r"[T ]00:00:00[+-]\d\d:?\d\d$"
_TIME_WORD = re.compile(
    "t|ts|(date)?time|timestamp|date|epoch|elapsed|m?s|sec(ond)?s?|day|step"
)
# A date's parts, largest first, with the range of each.
_PARTS = {
    "year|yr": (1800, 2100),
    "quarter|qtr": (1, 4),
    "month|mo|mon|mnth": (1, 12),
    "week|wk|weekofyear": (0, 53),
    "day|dayof(month|year)?|doy": (1, 366),
}
# Seconds since 1970, from 1985 to 2050.
_EPOCH_RANGE = 4.7e8, 2.5e9
# So many values rule out most columns, whatever their length.
_FIRST_VALUES = 20
# A number with fewer values may come round again, as the hour of the day does.
_LEAST_MOMENTS = 50
# In shares of the range. A bell curve strays 0.2 or more from an even spread.
_UNEVEN = 0.12

Sureness = Literal["certain", "likely", "possible"]


@dataclass(frozen=True, eq=False)
class Clock:
    """What may be the time of each pooled row, NaN where it is missing.

    It is "certain" if the user named it or its values are dates, "likely" for numbers
    that spell dates but may mean something else, and "possible" for a number that only
    `is_named` as a time, or is spread as evenly as one.

    `parts` are the columns of X that hold it, and `level` its place in the index if it
    is there instead. `parsing` is the argument that `pd.to_datetime` needs, if any.
    """

    column: Column
    sureness: Sureness = "certain"
    is_named: bool = False
    parts: tuple[Hashable, ...] = ()
    level: int | None = None
    parsing: str = ""

    @property
    def is_certain(self) -> bool:
        return self.sureness == "certain"

    @property
    def is_plausible(self) -> bool:
        """Whether more speaks for it than the spread of its values."""
        return self.sureness != "possible" or self.is_named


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
    sides = [_as_moments(cells, at_end=option == "label_end") for cells in sides]
    column = read_column(name, sides)
    if len(column.levels):
        column = _from_levels(column, subject)
    if column.kind == "number":
        _refuse_year_last(column.values + column.offset, subject)
        if found := digit_dates(column.values + column.offset, YEAR_FIRST):
            column = date_column(name, next(iter(found.values())))
    elif column.kind == "date" and (zone := _zone(sides[0])) is not None:
        column = replace(column, origin=column.origin.tz_convert(zone))
    remedy = "Fill it in, or drop those rows."
    require_present(~np.isfinite(column.values), inputs.sizes, subject, remedy)
    return column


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


@np.errstate(all="ignore")
def read_clocks(dataset: "Dataset") -> list[Clock]:
    """List the time that was named, or else all that may be one, surest first."""
    if dataset.time is not None:
        return [Clock(dataset.time, parts=tuple(dataset.roles.get("time", ())))]
    table = dataset.table
    columns = [c for c in (*table.columns, *table.text) if not c.is_target]
    found = [*_from_parts(columns)]
    others = [(None, c) for c in columns if not (found and c.name in found[0].parts)]
    for level, column in (*_index_levels(dataset.inputs), *others):
        clock = _as_clock(column, level is not None)
        if clock and clock.column.values_differ:
            # A date of birth tells an age, and seldom when a row came.
            if clock.is_certain and {"birth", "born", "dob"} & {*words_of(column.name)}:
                clock = replace(clock, sureness="likely")
            parts = (column.name,) if level is None else ()
            found.append(replace(clock, level=level, parts=parts))
    found.sort(key=lambda clock: (not clock.is_named, str(clock.column.name)))
    return sorted(found, key=lambda clock: get_args(Sureness).index(clock.sureness))


def words_of(name: object) -> list[str]:
    """Split a name into its words. The last says what it is, as in "customerAge"."""
    return [w.lower() for w in re.findall(r"[A-Z]?[a-z]+|[A-Z]+", str(name))] or [""]


def is_evenly_spread(values: np.ndarray) -> bool:
    """Whether values fill their range evenly, as those of a counter do."""
    values = np.sort(values[np.isfinite(values)])
    even = np.linspace(values[0], values[-1], len(values))
    return bool(np.abs(values - even).max() < _UNEVEN * np.ptp(values))


def _index_levels(inputs: Inputs) -> Iterator[tuple[int, Column]]:
    """Read the levels of the index that could hold a time."""
    sides = inputs.X
    if not all(isinstance(X, pd.DataFrame | pd.Series) for X in sides):
        return
    for level in range(min(X.index.nlevels for X in sides)):
        values = [X.index.get_level_values(level) for X in sides]
        label = values[0][0]
        if isinstance(label, str):
            may_be_time = label.isdigit() or looks_like_date(label)
        elif isinstance(label, Real):
            may_be_time = values[0].name is not None or not label < 10_000
        else:
            may_be_time = isinstance(label, date | timedelta | pd.Period)
        # An index may hold anything, and nobody asked for it to be read.
        with suppress(ValueError):
            if may_be_time:
                cells = [only_cells(side, "index") for side in values]
                yield level, read_column(values[0].name, cells)


def _from_parts(columns: list[Column]) -> Iterator[Clock]:
    """Join columns such as `month` and `day` into a number that sorts as the date."""
    parts: dict[str, Column] = {}
    for column in sorted(columns, key=lambda c: (len(str(c.name)), str(c.name))):
        # In "day_of_month", the first such word is the unit.
        words = words_of(column.name)
        units = [u for w in words for u in _PARTS if re.fullmatch(u, w)]
        is_weekday = {"day", "week"} <= {*words}
        if units and not is_weekday and _counts_within(column, *_PARTS[units[0]]):
            parts.setdefault(units[0], column)
    found = [parts[unit] for unit in _PARTS if unit in parts]
    if len(found) > 1:
        names = tuple(column.name for column in found)
        values = reduce(lambda a, b: 1000 * a + b, (c.values for c in found))
        yield Clock(Column(names[0], "number", values), "likely", True, names)


def _counts_within(column: Column, low: float, high: float) -> bool:
    values = column.values
    return column.kind == "number" and not any(
        ((part < low) | (part > high) | (part % 1 > 0)).any()
        for part in (values[:_FIRST_VALUES], values)
    )


def _as_clock(column: Column, is_index: bool) -> Clock | None:
    if column.kind == "date" or (column.kind == "duration" and is_index):
        return Clock(column)
    if column.kind == "number" and (clock := _from_digits(column, column.values)):
        return clock
    if not column.has_levels:
        return _from_number(column, is_index)
    first = [str(label).strip() for label in column.levels[:_FIRST_VALUES]]
    if not first or not all(t.isdigit() or looks_like_date(t) for t in first):
        return None
    text = pd.Series(column.levels, dtype=object).map(str).str.strip()
    if not first[0].isdigit():
        return _from_text(column, text)
    numbers = pd.to_numeric(text, errors="coerce").to_numpy(float)
    return _from_digits(column, column.per_row(numbers))


def _is_named_as_time(column: Column) -> bool:
    return bool(_TIME_WORD.fullmatch(words_of(column.name)[-1]))


def _from_digits(column: Column, values: np.ndarray) -> Clock | None:
    """Read numbers such as 20210127, and counts of seconds or less since 1970."""
    if (values[:_FIRST_VALUES] + column.offset < 10_000).any():
        return None
    values = values + column.offset
    for seconds in digit_dates(values, YEAR_FIRST).values():
        return Clock(date_column(column.name, seconds))
    for layout, seconds in year_last_dates(values).items():
        return Clock(date_column(column.name, seconds), parsing=f'format="{layout}"')
    low, high = np.fmin.reduce(values), np.fmax.reduce(values)
    for count in 1000.0 ** np.arange(4):
        if _EPOCH_RANGE[0] <= low / count and high / count <= _EPOCH_RANGE[1]:
            # Ids and prices may be of this size too, but are not all whole minutes.
            is_sure = _is_named_as_time(column) or not (values / count % 60 > 0).any()
            dates = date_column(column.name, values / count)
            return Clock(dates, "certain" if is_sure else "likely")
    return None


def _from_number(column: Column, is_index: bool) -> Clock | None:
    (year, years), word = next(iter(_PARTS.items())), words_of(column.name)[-1]
    if _counts_within(column, *years):
        is_named = bool(re.fullmatch(year, word))
        return Clock(column, "likely" if is_named else "possible", is_named)
    if re.fullmatch(f"{year}|period|wave", word):
        return Clock(column, "possible", True)
    values = column.values[:: 1 + len(column.values) // 10_000]
    if len(pd.unique(values)) < _LEAST_MOMENTS:
        return None
    if _is_named_as_time(column):
        return Clock(column, "certain" if is_index else "possible", True)
    is_counter = not is_index and is_evenly_spread(values)
    return Clock(column, "possible") if is_counter else None


def _from_text(column: Column, text: pd.Series) -> Clock | None:
    """Read dates such as 27/01/2021 in the order, of day and month, that more fit."""
    # Any date that fits both orders shows the separators and the time of day.
    example = re.sub(r"^\d\d?(\D)\d\d?(?=\1)", r"01\g<1>02", text[0])
    # pandas guesses no year of two digits.
    example, is_short = re.subn(r"^(\d\d?\W\w+\W)(\d\d)\b", r"\g<1>2021", example)
    if (month_first := pd.tseries.api.guess_datetime_format(example)) is None:
        return None
    if is_short:
        month_first = month_first.replace("%Y", "%y")
    readings = {
        layout: pd.to_datetime(text, format=layout, utc=True, errors="coerce")
        for layout in (month_first, re.sub("^%m(.)%d", r"%d\1%m", month_first))
    }
    best = max(readings, key=lambda layout: readings[layout].count())
    seconds = (readings[best] - pd.Timestamp(0, tz="UTC")).dt.total_seconds()
    dates = date_column(column.name, column.per_row(seconds.to_numpy()))
    return Clock(dates, parsing=f'format="{best}"')
