"""Dates and durations as seconds. pandas' own arithmetic spans only 292 years."""

import re
from collections.abc import Hashable, Sequence
from contextlib import suppress
from typing import Any

import numpy as np
import pandas as pd

from .containers import Cells
from .model import Column

_ISO_DATE = re.compile(
    r"\d{4}-(0[1-9]|1[0-2])(-\d{2}([T ]\d{2}[\d:.,]* ?(Z|[+-][\d:]+)?)?)?"
)
_MONTH = (
    r"(jan(uary)?|feb(ruary)?|mar(ch)?|apr(il)?|may|june?|july?|aug(ust)?"
    r"|sep(t|tember)?|oct(ober)?|nov(ember)?|dec(ember)?)\.?"
)
_DAY = r"\d\d?(st|nd|rd|th)?"
# The year comes first, or has four digits beside a month's name.
_ONE_WAY_DATE = re.compile(
    r"((mon|tue|wed|thu|fri|sat|sun)[a-z]*,? )?"
    rf"(\d{{4}}[-/.](0?[1-9]|1[0-2])[-/.]\d\d?|({_DAY}[-/. ]*)?{_MONTH}[-/, ]*\d{{4}}"
    rf"|{_MONTH}[- ]{_DAY}[-, ]+\d{{4}}|\d{{4}}[- ]{_MONTH}([- ]\d\d?)?)"
    r"([T, ]+\d\d?:\d\d[\d:.]* ?([ap]m)? ?(z|utc|gmt|[+-]\d\d:?\d\d)?)?",
    re.IGNORECASE,
)
_AMBIGUOUS_DATE = re.compile(
    r"(\d{4}[-/.]\d\d?[-/.]\d\d?|\d\d?[-/.]\d\d?[-/.]\d{4}|\d\d?/\d\d?/\d\d"
    rf"|\d\d?[- ]{_MONTH}[- ]\d\d)([T, ].*)?",
    re.IGNORECASE,
)
_TICKS = {"s": 1, "ms": 10**3, "us": 10**6, "ns": 10**9}
YEAR_FIRST = "%Y%m", "%Y%m%d", "%Y%m%d%H", "%Y%m%d%H%M", "%Y%m%d%H%M%S"
# As numbers, these are not in the order of time.
_DAY_FIRST = "%d%m%y", "%d%m%Y", "%d%m%Y%H%M", "%d%m%Y%H%M%S"
_YEAR_LAST = "%m%Y", *_DAY_FIRST, *(f"%m%d{layout[4:]}" for layout in _DAY_FIRST)
# NumPy's unit for each field after the year.
_UNITS = {"m": "M", "d": "D", "H": "h", "M": "m", "S": "s"}
# Databases give the last of these years to what has not ended.
_FIRST_YEAR, _LAST_YEAR, _OPEN_YEAR = 1800, 2199, 9999
_LONGEST_SPAN_OF_SHORT_YEARS = 45 * 365 * 86_400
# So many values rule out most layouts, whatever the length of the column.
_FIRST_VALUES = 50


def _moments(dates: Any) -> np.ndarray:
    """Give NumPy's dates as two rows: whole seconds since 1970, and their fractions."""
    ticks = _TICKS[np.datetime_data(dates.dtype)[0]]
    whole, rest = np.divmod(dates.view(np.int64), ticks)
    return np.where(np.isnat(dates), np.nan, [whole, rest / ticks])


def _parsed(cells: Sequence[Any]) -> np.ndarray:
    """Read distinct dates, as objects or one-way text. What is no date is NaN."""
    series = pd.Series(cells, dtype=object)
    dates = pd.to_datetime(series, format="mixed", utc=True, errors="coerce")
    moments = _moments(dates.dt.tz_convert(None).to_numpy())
    # In bulk, pandas may insist on nanoseconds, which end in 2262.
    for position in dates.index[dates.isna()]:
        with suppress(ValueError):
            moments[:, position] = _moments(pd.Timestamp(cells[position]).asm8)
    return moments


def parse_dates(levels: np.ndarray) -> np.ndarray | None:
    """Read text that is all blank or dates that read one way; else give None."""
    spellings = filter(None, (str(level).strip() for level in levels))
    if not all(_ISO_DATE.fullmatch(t) or _ONE_WAY_DATE.fullmatch(t) for t in spellings):
        return None
    moments = _parsed(text := [str(level).strip() for level in levels])
    n_read = np.count_nonzero(~np.isnan(moments[0]))
    return moments if 0 < n_read == len(text) - text.count("") else None


def looks_like_date(text: str) -> bool:
    return bool(_AMBIGUOUS_DATE.fullmatch(text) or _ONE_WAY_DATE.fullmatch(text))


def _as_series(cells: Cells) -> pd.Series:
    """Give Arrow's dates, in UTC, and its durations the types of NumPy."""
    if isinstance(cells.dtype, pd.ArrowDtype) and cells.dtype.kind in "mM":
        cells = pd.Series(cells).array.__arrow_array__().to_numpy()
    return pd.Series(cells)


def read_dates(cells: Cells) -> np.ndarray:
    """Give one side's whole seconds since 1970 and their fractions, as two rows."""
    series = _as_series(cells)
    if series.dtype.kind == "M":
        return _moments(series.to_numpy(f"M8[{series.dt.unit}]"))
    codes, levels = pd.factorize(series)
    return _parsed([*map(_first_day, levels), None])[:, codes]


def _first_day(cell: Any) -> Any:
    if isinstance(cell, pd.Period):
        return np.datetime64(cell.asfreq("us", "start").ordinal, "us")
    return cell.strip() if isinstance(cell, str) else cell


def date_column(name: Hashable, seconds: np.ndarray, fractions: Any = 0) -> Column:
    """Count moments, in seconds since 1970, from the earliest whole second."""
    start = int(np.nan_to_num(np.fmin.reduce(seconds)) // 1)
    origin = pd.Timestamp(np.datetime64(start, "s"), tz="UTC")
    return Column(name, "date", seconds - start + fractions, origin=origin)


def read_durations(cells: Cells) -> np.ndarray:
    """Give one side's durations, or times of day, in seconds."""
    series = _as_series(cells)
    if series.dtype.kind == "m":
        return series.to_numpy() / np.timedelta64(1, "s")
    codes, levels = pd.factorize(series)
    return np.array([*map(_seconds, levels), np.nan])[codes]


def _seconds(cell: Any) -> float:
    if isinstance(cell, pd.Timedelta | np.timedelta64):
        return pd.Timedelta(cell).asm8 / np.timedelta64(1, "s")
    if hasattr(cell, "total_seconds"):
        return cell.total_seconds()
    return 3600 * cell.hour + 60 * cell.minute + cell.second + cell.microsecond / 1e6


def digit_dates(values: np.ndarray, layouts: tuple[str, ...]) -> dict[str, np.ndarray]:
    """Give seconds since 1970 under each layout that all values fit. NaN stays NaN."""
    present = ~np.isnan(values)
    numbers = values[present]
    if not len(numbers) or not 10_000 < numbers.min() < numbers.max() < 1e14:
        return {}
    found = {}
    for layout in layouts:
        may_fit = _read_digits(numbers[:_FIRST_VALUES], layout) is not None
        if may_fit and (seconds := _read_digits(numbers, layout)) is not None:
            found[layout] = np.full(len(values), np.nan)
            found[layout][present] = seconds
    return found


def year_last_dates(values: np.ndarray) -> dict[str, np.ndarray]:
    """Read dates whose year comes last, unless it may as well come first."""
    if digit_dates(values, YEAR_FIRST):
        return {}
    # Days that are taken for years spread the dates over decades.
    present = ~np.isnan(values)
    rivals = digit_dates(values[present], ("%y%m%d",)).values()
    longest = min(map(np.ptp, rivals), default=np.inf)
    return {
        layout: seconds
        for layout, seconds in digit_dates(values, _YEAR_LAST).items()
        if np.ptp(seconds[present]) < longest
        and not _may_be_counter(values[present], seconds[present], layout)
    }


def _may_be_counter(numbers: np.ndarray, seconds: np.ndarray, layout: str) -> bool:
    """Whether numbers may fit a layout by chance, as 10325 to 11325 fit "%m%d%y".

    A counter's last digits run through every "year". Numbers that are in the order of
    their dates do no harm, and are taken for dates only if they have eight digits.
    """
    if "%y" in layout and np.ptp(seconds) > _LONGEST_SPAN_OF_SHORT_YEARS:
        return True
    if "%d" in layout and "%Y" in layout and np.ptp(numbers // 10_000):
        return False
    return bool((np.diff(seconds[np.argsort(numbers)]) >= 0).all())


def _read_digits(numbers: np.ndarray, layout: str) -> np.ndarray | None:
    """Give seconds since 1970, or None unless every number is a real moment."""
    rest, fields = numbers.astype(np.int64), {}
    if (rest != numbers).any():
        return None
    for letter in reversed(re.findall("%(.)", layout)):
        rest, fields[letter] = np.divmod(rest, 10_000 if letter == "Y" else 100)
    # Two digits mean 1969 to 2068, as in `strptime`.
    years = fields["Y"] if "Y" in fields else (fields["y"] - 1969) % 100 + 1969
    is_year = (years >= _FIRST_YEAR) & (years <= _LAST_YEAR) | (years == _OPEN_YEAR)
    if rest.any() or not is_year.all():
        return None
    moments = (years - 1970).astype("M8[Y]")
    for letter, unit in _UNITS.items():
        first = 1 if letter in "md" else 0
        later = moments + np.asarray(fields.get(letter, first) - first, f"m8[{unit}]")
        # A field that is out of range, as on 31 April, carries over.
        if (later.astype(moments.dtype) != moments).any():
            return None
        moments = later
    return moments.astype(np.int64).astype(float)
