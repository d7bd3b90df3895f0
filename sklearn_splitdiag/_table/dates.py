"""Dates and durations as seconds. pandas' own arithmetic spans only 292 years."""

import re
from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from .containers import Cells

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
YEAR_LAST = (
    "%m%Y",
    *(
        f"{date}{rest}"
        for date in ("%d%m", "%m%d")
        for rest in ("%y", "%Y", "%Y%H%M", "%Y%H%M%S")
    ),
)
# Each field's NumPy unit, the next larger one, and the number that it counts from.
_FIELDS = {
    "m": ("M", "Y", 1),
    "d": ("D", "M", 1),
    "H": ("h", "D", 0),
    "M": ("m", "h", 0),
    "S": ("s", "m", 0),
}
# Databases give the last of these years to what has not ended.
_FIRST_YEAR, _LAST_YEAR, _OPEN_YEAR = 1800, 2199, 9999
_LONGEST_SPAN_OF_SHORT_YEARS = 45 * 365 * 86_400
# So many values rule out most layouts, whatever the length of the column.
_FIRST_VALUES = 50


def _moments(dates: pd.Series) -> np.ndarray:
    """Give the whole seconds since 1970 and their fractions, as two rows."""
    naive = dates if dates.dt.tz is None else dates.dt.tz_convert(None)
    ticks = _TICKS[dates.dt.unit]
    whole, rest = np.divmod(naive.to_numpy().view(np.int64), ticks)
    return np.where(dates.isna().to_numpy(), np.nan, [whole, rest / ticks])


def _moment(cell: Any) -> tuple[float, float]:
    try:
        stamp = pd.Timestamp(cell)
    except ValueError:
        return np.nan, np.nan
    if stamp is pd.NaT:
        return np.nan, np.nan
    whole, rest = divmod(int(stamp.asm8.view(np.int64)), _TICKS[stamp.unit])
    return whole, rest / _TICKS[stamp.unit]


def _parsed(cells: np.ndarray) -> np.ndarray:
    """Read distinct dates, as objects or one-way text. What is no date is NaN."""
    series = pd.Series(cells, dtype=object)
    moments = _moments(
        pd.to_datetime(series, format="mixed", utc=True, errors="coerce")
    )
    # In bulk, pandas may insist on nanoseconds, which end in 2262.
    for position in np.flatnonzero(np.isnan(moments[0])):
        if not _is_within_nanoseconds(cells[position]):
            moments[:, position] = _moment(cells[position])
    return moments


def _is_within_nanoseconds(cell: Any) -> bool:
    year = re.search(r"\d{4}", str(cell))
    return year is None or "1678" <= year[0] < "2262"


def parse_dates(levels: np.ndarray) -> np.ndarray | None:
    """Read text that is all blank or dates that read one way; else give None."""
    spellings = (str(level).strip() for level in levels)
    if not all(not text or _reads_one_way(text) for text in spellings):
        return None
    text = np.array([str(level).strip() for level in levels], dtype=object)
    moments = _parsed(text)
    missing = np.isnan(moments[0])
    return moments if not missing.all() and (missing == (text == "")).all() else None


def _reads_one_way(text: str) -> bool:
    return bool(_ISO_DATE.fullmatch(text) or _ONE_WAY_DATE.fullmatch(text))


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
        return _moments(series)
    codes, levels = pd.factorize(series)
    cells = np.fromiter(map(_first_day, levels), object, len(levels))
    return np.append(_parsed(cells), [[np.nan]] * 2, axis=1)[:, codes]


def _first_day(cell: Any) -> Any:
    if isinstance(cell, pd.Period):
        return np.datetime64(cell.asfreq("us", "start").ordinal, "us")
    return cell.strip() if isinstance(cell, str) else cell


def since_earliest(sides: Sequence[np.ndarray]) -> tuple[np.ndarray, pd.Timestamp]:
    """Count moments in seconds from the earliest whole second, and give that too."""
    whole, fractions = np.concatenate(sides, axis=1)
    start = int(np.nan_to_num(np.fmin.reduce(whole)))
    return whole - start + fractions, pd.Timestamp(np.datetime64(start, "s"), tz="UTC")


def read_durations(cells: Cells) -> np.ndarray:
    """Give one side's durations, or times of day, in seconds."""
    series = _as_series(cells)
    if series.dtype.kind == "m":
        return series.to_numpy().view(np.int64) / np.where(
            series.isna(), np.nan, _TICKS[series.dt.unit]
        )
    codes, levels = pd.factorize(series)
    return np.array([*map(_seconds, levels), np.nan])[codes]


def _seconds(cell: Any) -> float:
    if isinstance(cell, pd.Timedelta | np.timedelta64):
        ticks = pd.Timedelta(cell)
        return int(ticks.asm8.view(np.int64)) / _TICKS[ticks.unit]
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
    spans = map(_span, digit_dates(values, ("%y%m%d",)).values())
    longest = min(spans, default=np.inf)
    return {
        layout: seconds
        for layout, seconds in digit_dates(values, YEAR_LAST).items()
        if _span(seconds) < longest and not _may_be_counter(values, seconds, layout)
    }


def _span(seconds: np.ndarray) -> float:
    return float(np.nanmax(seconds) - np.nanmin(seconds))


def _may_be_counter(values: np.ndarray, seconds: np.ndarray, layout: str) -> bool:
    """Whether numbers may fit a layout by chance, as 10325 to 11325 fit "%m%d%y".

    A counter's last digits run through every "year". Numbers that are in the order of
    their dates do no harm, and are taken for dates only if they have eight digits.
    """
    present = ~np.isnan(values)
    numbers, seconds = values[present], seconds[present]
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
    for letter, (unit, larger, first) in _FIELDS.items():
        later = moments + np.asarray(fields.get(letter, first) - first, f"m8[{unit}]")
        # A field that is out of range, as on 31 April, carries over.
        if (later.astype(f"M8[{larger}]") != moments).any():
            return None
        moments = later
    return moments.astype(np.int64).astype(float)
