"""Find the columns and index levels that may hold each row's time."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import date, timedelta
from numbers import Real

import numpy as np
import pandas as pd

from .dataset import Dataset
from .dates import looks_like_date
from .digits import YEAR_FIRST, digit_dates, year_last_dates
from .kinds import read_column
from .lookup import only_cells
from .model import Column
from .times import as_dates

# Seconds since 1970, from 1985 to 2050.
_EPOCH_RANGE = 4.7e8, 2.5e9
_UNITS_IN_A_SECOND = 1.0, 1e3, 1e6, 1e9
# So many values rule out most columns, whatever their length.
_FIRST_VALUES = 20


@dataclass(frozen=True, eq=False)
class CandidateTime:
    """A time for each pooled row, NaN where it is missing.

    `level` is its place in the index of X, if it is there; the column's name may then
    be None. `parsing` is the argument that `pd.to_datetime` needs before the column can
    serve as `time=`, if any. `is_certain` is False for numbers that are merely of the
    size of a count of seconds, as ids and prices may be.
    """

    column: Column
    level: int | None = None
    parsing: str = ""
    is_certain: bool = True


def candidate_times(dataset: Dataset) -> list[CandidateTime]:
    """List the time that was named, or else all that look like one, surest first."""
    if dataset.time is not None:
        return [CandidateTime(dataset.time)]
    table = dataset.table
    columns = [c for c in (*table.columns, *table.text) if not c.is_target]
    found = [
        candidate
        for level, column in (
            *dataset.derived(index_levels),
            *((None, c) for c in columns),
        )
        if (candidate := _as_time(column, level)) and candidate.column.values_differ
    ]
    return sorted(found, key=lambda candidate: not candidate.is_certain)


def index_levels(dataset: Dataset) -> list[tuple[int, Column]]:
    """Read the levels of the index that could hold a time."""
    return list(_index_levels(dataset))


def _index_levels(dataset: Dataset) -> Iterator[tuple[int, Column]]:
    sides = dataset.inputs.X
    if not all(isinstance(X, pd.DataFrame | pd.Series) for X in sides):
        return
    for level in range(min(X.index.nlevels for X in sides)):
        values = [X.index.get_level_values(level) for X in sides]
        if not _may_be_time(values[0][0], is_named=values[0].name is not None):
            continue
        try:
            cells = [only_cells(side, "index") for side in values]
            yield level, read_column(values[0].name, cells)
        except ValueError:
            # An index may hold anything, and nobody asked for it to be read.
            continue


def _may_be_time(label: object, is_named: bool) -> bool:
    if isinstance(label, str):
        return label.isdigit() or looks_like_date(label)
    if isinstance(label, Real):
        return is_named or not label < 10_000
    return isinstance(label, date | timedelta | pd.Period)


def _as_time(column: Column, level: int | None) -> CandidateTime | None:
    if column.kind == "date" or (column.kind == "duration" and level is not None):
        return CandidateTime(column, level)
    if column.kind == "number":
        return _from_numbers(column, column.values, level)
    first = [str(label).strip() for label in column.levels[:_FIRST_VALUES]]
    if not first or not all(t.isdigit() or looks_like_date(t) for t in first):
        return None
    text = pd.Series(column.levels, dtype=object).map(str).str.strip()
    if first[0].isdigit():
        numbers = pd.to_numeric(text, errors="coerce").to_numpy(float)
        return _from_numbers(column, column.per_row(numbers), level)
    return _from_text(column, text, level)


def _from_numbers(
    column: Column, values: np.ndarray, level: int | None
) -> CandidateTime | None:
    if (values[:_FIRST_VALUES] + column.offset < 10_000).any():
        return None
    values = values + column.offset
    for seconds in digit_dates(values, YEAR_FIRST).values():
        return CandidateTime(as_dates(column.name, seconds), level)
    for layout, seconds in year_last_dates(values).items():
        dates = as_dates(column.name, seconds)
        return CandidateTime(dates, level, f'format="{layout}"')
    low, high = np.fmin.reduce(values), np.fmax.reduce(values)
    for count in _UNITS_IN_A_SECOND:
        if _EPOCH_RANGE[0] <= low / count and high / count <= _EPOCH_RANGE[1]:
            dates = as_dates(column.name, values / count)
            return CandidateTime(dates, level, is_certain=False)
    return None


def _from_text(
    column: Column, text: pd.Series, level: int | None
) -> CandidateTime | None:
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
    dates = as_dates(column.name, column.per_row(seconds.to_numpy()))
    return CandidateTime(dates, level, f'format="{best}"')
