"""Sizes along time, as rows, shares or durations, and how to step back by one."""

import math
import re
from dataclasses import dataclass, field
from datetime import timedelta
from numbers import Integral, Real
from typing import Any

import numpy as np
import pandas as pd

from .._table.model import Column

_SECOND, _DAY = pd.Timedelta(seconds=1), pd.Timedelta(days=1)
_MONDAY = pd.Timestamp("2000-01-03")
_COUNT_AND_UNIT = re.compile(r"\s*(\d*)\s*([A-Za-z]+)\s*")
# pandas reads none of these as a length. A lone "m" stays its minute.
_MONTHS = {
    **dict.fromkeys(["M", "ME", "MS", "mo", "month", "months"], 1),
    **dict.fromkeys(["Q", "QE", "QS", "q", "quarter", "quarters"], 3),
    **dict.fromkeys(["Y", "YE", "YS", "y", "year", "years"], 12),
}
_DAYS = {
    **dict.fromkeys(["D", "d", "day", "days"], 1),
    **dict.fromkeys(["W", "w", "week", "weeks"], 7),
}
_OLDER_UNITS = {"H": "h", "T": "min", "S": "s"}
# The pandas offsets that are one of those units long, such as `BMonthEnd`.
_OFFSET_NAME = re.compile(
    r"(?:B|(?:Custom)?Business)?(Month|Quarter|Year)(?:Begin|End)|(Day|Week)"
)
# pandas reads "1,5D" as 15 days, and takes the months of "P1M" or "1M 2D" for minutes.
_MISREAD = re.compile(r"\d[,\s]+\d|^\s*P[^T]*M|\d\s*M\b")
# Numbers in this range can be years. Decimal ones are often rounded to two places.
_YEARS, _YEAR_ROUNDING = (1000, 3000), 0.01
# So many rows show a series' pace, whatever its length.
_MOST_SAMPLED = 5000


@dataclass(frozen=True)
class Duration:
    """Calendar months, calendar days, elapsed seconds, or another pandas offset."""

    as_given: str = field(compare=False)
    months: int = 0
    days: int = 0
    seconds: float = 0.0
    offset: Any = None

    @property
    def elapsed(self) -> float:
        """Its days and seconds, where no clock changes."""
        return self.days * _DAY.total_seconds() + self.seconds

    def before(
        self, time: Column, value: float, count: int = 1, *, as_window: bool = False
    ) -> float:
        """Give the time `count` durations before `value`, as the column counts it.

        Windows of months end with a day, and with a month if `value` lies in its last
        day or weekday. Where no month has two dates, months are always whole.
        """
        if value == -np.inf:
            return value
        if time.kind != "date":
            return value - count * self._plain_length(time)
        # Where the rows ignore daylight saving time, so do days.
        sample = time.values[:: 1 + len(time.values) // 1000]
        if self.seconds or (self.days and not (sample % _DAY.total_seconds()).any()):
            return value - count * self.elapsed
        moment = time.origin + np.timedelta64(math.floor(value), "s")
        fraction, clock = value % 1, moment.tz_localize(None)
        try:
            if self.months and ((is_monthly := _is_monthly(time)) or as_window):
                day = clock.normalize() - pd.DateOffset(months=count * self.months)
                if not as_window:
                    return _value(time, day.replace(day=1))
                is_last = is_monthly or clock.is_month_end
                is_last_weekday = pd.offsets.BMonthEnd().is_on_offset(clock)
                if is_last or (is_last_weekday and np.is_busday(_days(time)).all()):
                    day += pd.offsets.MonthEnd(0)
                return _value(time, day + _DAY) - 2 * self.rounding(time)
            step = pd.DateOffset(months=self.months, days=self.days)
            return _value(time, clock - count * (self.offset or step)) + fraction
        except (OverflowError, ValueError):
            # Earlier than any date can be.
            return -np.inf

    def rounding(self, time: Column) -> float:
        """Give the difference within which a row lies on a computed boundary."""
        if time.kind == "number":
            return _YEAR_ROUNDING
        return 4 * float(np.spacing(np.abs(time.values).max()))

    def _plain_length(self, time: Column) -> float:
        if time.kind == "duration" and not self.months and self.offset is None:
            return self.elapsed
        low, high = time.values.min() + time.offset, time.values.max() + time.offset
        are_years = time.kind == "number" and _YEARS[0] <= low <= high <= _YEARS[1]
        if are_years and self.months:
            return self.months / _MONTHS["year"]
        held = "years" if are_years else f"{time.kind}s"
        raise ValueError(
            f"{self.as_given} needs dates, but time holds {held}. Give it as rows or a "
            "share, or pass time= a column of dates (see pd.to_datetime)."
        )


def _days(time: Column, most: int = _MOST_SAMPLED) -> np.ndarray:
    seconds = np.unique(time.values[:: 1 + len(time.values) // most]).astype("m8[s]")
    days = time.origin.as_unit("s") + pd.TimedeltaIndex(seconds)
    return days.tz_localize(None).to_numpy().astype("M8[D]")


def _is_monthly(time: Column) -> bool:
    """Whether no month has two dates. A sample rules most series out."""
    samples = (_days(time, most) for most in (_MOST_SAMPLED, len(time.values) + 1))
    return all(np.diff(days.astype("M8[M]")).all() for days in samples)


def _value(time: Column, clock: pd.Timestamp) -> float:
    moment = clock.tz_localize(time.origin.tz, True, nonexistent="shift_forward")
    return (moment - time.origin) / _SECOND


def read_size(option: str, size: Any, n_rows: int, *, least: int = 1) -> int | Duration:
    """Give a number of rows, of `least` or more, or a duration."""
    if isinstance(size, str | timedelta | np.timedelta64 | pd.offsets.BaseOffset):
        if fields := _read_duration(size):
            duration = Duration(f"{option}={size!r}", **fields)
            length = duration.months + duration.elapsed
            if duration.offset is not None:
                length = (_MONDAY - (_MONDAY - duration.offset)) / _SECOND
            if length > 0:
                return duration
            if length == least == 0:
                return 0
    elif isinstance(size, Integral):
        if not isinstance(size, bool) and int(size) >= least:
            return int(size)
    elif isinstance(size, Real) and (0 < float(size) < 1 or size == least == 0):
        # As scikit-learn rounds: what is held out goes up, and training goes down.
        rounded = math.floor if "train" in option else math.ceil
        return max(rounded(float(size) * n_rows), least)
    raise ValueError(
        f"{option} must be a number of rows from {least} up, a share between 0 and 1, "
        f"or a duration such as '28D', '12h' or '3M'; got {size!r}."
    )


def _read_duration(size: Any) -> dict[str, Any]:
    """Give the fields of a `Duration`, or none if the size is no length of time."""
    if isinstance(size, np.timedelta64) and size.dtype in ("m8[M]", "m8[Y]"):
        return {"months": int(size.astype("m8[M]").astype(int))}
    if named := _OFFSET_NAME.fullmatch(type(size).__name__):
        size = f"{size.n}{(named[1] or named[2]).lower()}"
    if isinstance(size, str):
        if match := _COUNT_AND_UNIT.fullmatch(size):
            count, unit = int(match[1] or 1), match[2]
            for name, units in (("months", _MONTHS), ("days", _DAYS)):
                if unit in units:
                    return {name: count * units[unit]}
            if unit == "B":
                return {"offset": pd.offsets.BDay(count)}
            size = f"{count}{_OLDER_UNITS.get(unit, unit)}"
        elif not re.search("[A-Za-z:]", size) or _MISREAD.search(size):
            return {}
    elif type(size) is pd.DateOffset:
        if {"months", "years"} >= set(size.kwds) > set():
            years, months = (size.kwds.get(unit, 0) for unit in ("years", "months"))
            return {"months": size.n * (years * _MONTHS["year"] + months)}
        return {"offset": size} if all(unit[-1] == "s" for unit in size.kwds) else {}
    elif isinstance(size, pd.offsets.BusinessDay | pd.offsets.BusinessHour):
        return {"offset": size}
    try:
        return {"seconds": pd.Timedelta(size) / _SECOND}
    except ValueError:
        # Other offsets step back to a date of their own, such as Easter.
        return {}
