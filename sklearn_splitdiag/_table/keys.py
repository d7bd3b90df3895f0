"""Read the one column that places each row: its time, or the key to hash."""

import re
from collections.abc import Hashable
from dataclasses import replace
from datetime import date
from decimal import Decimal
from numbers import Integral
from typing import Any
from uuid import UUID

import narwhals as nw
import numpy as np
import pandas as pd
from scipy import sparse

from .._exceptions import quote
from . import containers
from .containers import Cells
from .kinds import read_column
from .matching import find_positions
from .model import Column
from .reading import Inputs, per_side

_LOCAL_MIDNIGHT = r"[T ]00:00:00[+-]\d\d:?\d\d$"


def read_time(
    time: Any, data: Inputs, *, takes_arrays: bool = True, option: str = "time"
) -> Column:
    """Give each pooled row's time, as a date, a duration or a number.

    The origin of dates is in their own time zone, where they have one.
    """
    name, sides = _find(time, data, option, takes_arrays)
    sides = [_as_moments(cells, at_end=option == "label_end") for cells in sides]
    subject = option if name == option else f"{option} column {name!r}"
    column = read_column(name, sides)
    if len(column.levels):
        column = _from_levels(column, subject)
    _refuse_month_dot_year(column, subject)
    _require_present(
        ~np.isfinite(column.values), data, subject, "Fill it in, or drop those rows."
    )
    if column.kind == "date" and (zone := _zone(sides[0])) is not None:
        return replace(column, origin=column.origin.tz_convert(zone))
    return column


def has_zone(time: Any, data: Inputs, option: str) -> bool:
    """Whether a column of dates says which time zone it is in."""
    cells = _find(time, data, option, takes_arrays=False)[1][0]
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


def _refuse_month_dot_year(column: Column, subject: str) -> None:
    if column.kind != "number":
        return
    months, rest = np.divmod(column.values[np.isfinite(column.values)][:1000], 1)
    years = 10_000 * rest
    fits = (abs(months - 6.5) < 6) & (abs(years - 2000) < 100)
    if len(fits) and fits.all() and np.ptp(months) and np.ptp(years) > 0.5:
        raise ValueError(
            f"{subject} holds values such as {months[0] + rest[0]:07.4f}, which look "
            "like a month and a year, and as numbers are not in time order. Parse "
            'it first, with pd.to_datetime(..., format="%m.%Y").'
        )


def read_key(key: Any, data: Inputs) -> tuple[np.ndarray, list[str]]:
    """Number the rows' keys, and spell each in the one way that is hashed."""
    name, (cells,) = _find(key, data, "key", takes_arrays=False)
    subject = f"key column {name!r}"
    try:
        codes, levels = pd.factorize(cells)
    except TypeError as error:
        raise ValueError(
            f"{subject} holds {error}. Make it a column of text or whole numbers."
        ) from error
    if levels.dtype.kind in "iu":
        spelled = list(map(str, levels.tolist()))
    else:
        # As Python floats, float32 keys would not show that they have lost digits.
        as_stored = levels.dtype.kind == "f"
        values = np.asarray(levels) if as_stored else pd.Series(levels).tolist()
        spelled = [_spell_key(value, subject) for value in values]
    blank = np.array([not text.strip() for text in spelled] + [True])
    _require_present(blank[codes], data, subject, "Give each row a key.")
    # Cells that differ, such as 7 and "7", may be one key.
    merged, distinct = pd.factorize(np.array(spelled, dtype=object))
    return merged[codes], distinct.tolist()


def _spell_key(value: Any, subject: str) -> str:
    """Every stored `HashSplit` depends on these spellings: they may never change."""
    if isinstance(value, str | UUID):
        return str(value)
    if isinstance(value, bytes):
        text = value.decode("utf-8", "surrogateescape")
        # Arrow, polars and many databases hand a UUID over as its 16 bytes.
        is_uuid = len(value) == 16 and not text.isprintable()
        return str(UUID(bytes=value)) if is_uuid else text
    if isinstance(value, Integral | np.bool_):
        return str(int(value))
    if isinstance(value, Decimal) and value.is_finite():
        return str(int(value)) if value == int(value) else f"{value:f}".rstrip("0")
    if isinstance(value, float | np.floating):
        if not np.spacing(np.abs(value)) <= 1:
            raise ValueError(
                f"{subject} holds {value}, which as a float has lost its last digits. "
                "Read the column as integers or as text."
            )
        if value == int(value):
            return str(int(value))
        return np.format_float_positional(float(value))
    if isinstance(value, date | np.datetime64 | pd.Period):
        moment = pd.Timestamp(getattr(value, "start_time", value))
        in_utc = moment.tz_convert(None) if moment.tzinfo else moment
        return in_utc.isoformat().removesuffix("T00:00:00")
    raise ValueError(
        f"{subject} holds {type(value).__name__} objects, such as {value!r}, which "
        "have no lasting spelling. Make it a column of text or whole numbers."
    )


def _find(
    wanted: Any, data: Inputs, option: str, takes_arrays: bool
) -> tuple[Hashable, list[Cells]]:
    """Give the name, and each side's cells, of a column or of values passed instead."""
    names = containers.column_names(data.X[0]) or []
    if not pd.api.types.is_list_like(wanted) and not hasattr(wanted, "__len__"):
        is_name = True
    else:
        is_name = isinstance(wanted, str) or (
            isinstance(wanted, tuple)
            and pd.api.types.is_hashable(wanted)
            and wanted in names
        )
    if is_name:
        name, first = _named_cells(wanted, data.X[0], option)
        # A position is one among the training columns, and frames match by name.
        others = [
            _named_cells(
                name if names and containers.is_frame(X) else wanted, X, option
            )
            for X in data.X[1:]
        ]
        return name, [first, *(cells for _, cells in others)]
    if not takes_arrays:
        raise ValueError(
            f"{option} must be one column's name or position, or an index level's "
            f"name; got a {type(wanted).__name__}. Put the values in a column of X: "
            "they must follow the rows when X is a subset."
        )
    sides = [wanted]
    if len(data.X) == 2:
        if not isinstance(wanted, list | tuple) or len(wanted) != 2:
            raise ValueError(
                f"{option} must name a column, or be a (train, test) pair of arrays; "
                f"got a {type(wanted).__name__} of length {len(wanted):,}."
            )
        sides = list(wanted)
    per_side(option, sides, data.sizes)
    return option, [_only_cells(side, option) for side in sides]


def _named_cells(wanted: Any, X: Any, option: str) -> tuple[Hashable, Cells]:
    names = containers.column_names(X)
    if isinstance(X, pd.DataFrame | pd.Series) and wanted not in (names or []):
        levels = [level for level in X.index.names if level is not None]
        if wanted in levels:
            level = X.index.get_level_values(X.index.names.index(wanted))
            return wanted, _only_cells(level, option)
        if isinstance(wanted, str) and names:
            raise ValueError(
                f"{option} names {wanted!r}, which is not a column of X or a level of "
                f"its index. Its columns are {quote(names, 8)}. To use an index "
                "without a name, name it with rename_axis."
            )
    if isinstance(wanted, bool | slice) or not isinstance(wanted, Hashable):
        raise ValueError(f"{option} must name one column of X; got {wanted!r}.")
    if names is not None:
        (position,) = find_positions(names, [wanted], option)
        if isinstance(X, pd.DataFrame):
            return names[position], _only_cells(X.iloc[:, position], option)
        series = nw.from_native(X).get_column(str(names[position]))
        return names[position], _only_cells(series.to_native(), option)
    if sparse.issparse(X):
        (position,) = find_positions(range(X.shape[1]), [wanted], option)
        return position, X.tocsc()[:, [position]].toarray()[:, 0]
    columns = containers.as_columns(X, "X")
    (position,) = find_positions([name for name, _ in columns], [wanted], option)
    return columns[position]


def _only_cells(values: Any, option: str) -> Cells:
    (_, cells), *others = containers.as_columns(values, option)
    if others:
        raise ValueError(
            f"{option} has {1 + len(others)} columns. Pass one value for each row."
        )
    # Dates from other frame libraries arrive in UTC, without their zone.
    if isinstance(cells, np.ndarray) and cells.dtype.kind == "M":
        series = nw.from_native(values, series_only=True, pass_through=True)
        if zone := getattr(getattr(series, "dtype", None), "time_zone", None):
            return pd.Series(cells).dt.tz_localize("UTC").dt.tz_convert(zone)
    return cells


def _head(cells: Cells) -> pd.Series:
    return pd.Series(cells[:1] if isinstance(cells, np.ndarray) else cells.head(1))


def _zone(cells: Cells) -> Any:
    """Give the time zone of the first row: for text, its offset from UTC."""
    (first,) = _head(cells)
    if isinstance(first, str):
        first = pd.Timestamp(first.strip())
    return getattr(first, "tzinfo", None)


def _from_levels(column: Column, subject: str) -> Column:
    """Read categories and text whose labels are dates or numbers, or are ordered."""
    labels = read_column(column.name, [pd.Series(column.levels, dtype=object)])
    if labels.has_levels:
        text = pd.Series(column.levels, dtype=object).map(str)
        numbers = pd.to_numeric(text, errors="coerce")
        if numbers.isna().any() and column.ranks is not None:
            return Column(column.name, "number", column.in_order(), is_integer=True)
        if numbers.isna().any():
            dates = pd.to_datetime(text, format="ISO8601", utc=True, errors="coerce")
            odd = text[numbers.isna() & dates.isna()].tolist() or text.tolist()
            raise ValueError(
                f"{subject} holds values such as {odd[0]!r}, which are not ISO 8601 "
                "dates or numbers. Parse it first, with pd.to_datetime."
            )
        labels = read_column(column.name, [numbers])
    codes = np.nan_to_num(column.values, nan=-1).astype(np.intp)
    return replace(labels, values=np.append(labels.values, np.nan)[codes])


def _require_present(
    is_missing: np.ndarray, data: Inputs, subject: str, remedy: str
) -> None:
    if not (missing := np.flatnonzero(is_missing)).size:
        return
    first, place = missing[0], ""
    if len(data.sizes) == 2:
        in_test = first >= data.sizes[0]
        first -= data.sizes[0] * in_test
        place = f" of the {'test' if in_test else 'training'} rows"
    raise ValueError(
        f"{subject} is missing for {missing.size:,} of the rows, first at position "
        f"{first}{place}. {remedy}"
    )
