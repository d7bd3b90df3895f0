"""Make altered copies of a frame, and read what feature code returns for them."""

from collections.abc import Hashable, Mapping
from typing import Any

import narwhals.stable.v2 as nw
import numpy as np
import pandas as pd
from scipy import sparse

from . import containers
from .containers import Cells
from .dates import parse_dates

_NUMBERS = {"integer", "floating", "mixed-integer-float", "decimal", "boolean", "empty"}
_EPOCH, _SECOND = np.datetime64(0, "s"), np.timedelta64(1, "s")


def altered_copy(data: Any, rows: np.ndarray, donors: Mapping[int, np.ndarray]) -> Any:
    """Copy some rows. In the columns at some positions, each takes its donor's cell.

    Cells come from the same column, so they keep its type and its range.
    """
    if not isinstance(data, pd.DataFrame):
        frame, *donated = (
            nw.from_native(containers.take_rows(data, taken), eager_only=True)
            for taken in (rows, *(donor[rows] for donor in donors.values()))
        )
        cells = (each[:, i] for i, each in zip(donors, donated, strict=True))
        return frame.with_columns(*cells).to_native()
    copy = containers.take_rows(data, rows).copy()
    for position, donor in donors.items():
        copy.isetitem(position, data.iloc[:, position].array.take(donor[rows]))
    # Code that joins new columns to a numbered frame counts on numbers without holes.
    return copy.reset_index(drop=True) if is_numbered(data.index) else copy


def is_numbered(index: pd.Index) -> bool:
    return index.equals(pd.RangeIndex(len(index)))


def without_positions(data: Any, positions: list[int]) -> Any:
    others = [i for i in range(data.shape[1]) if i not in positions]
    if isinstance(data, pd.DataFrame):
        return data.iloc[:, others]
    return nw.from_native(data, eager_only=True)[:, others].to_native()


def as_table(returned: Any) -> Any:
    """Give the features of an (X, y) pair, of a dict of columns or of a lazy frame."""
    if isinstance(returned, tuple):
        return as_table(returned[0])
    if isinstance(returned, Mapping):
        return pd.DataFrame(returned)
    if isinstance(returned, pd.DataFrame):
        # Its columns may share a name, which narwhals refuses.
        return returned
    frame = nw.from_native(returned, pass_through=True)
    return frame.collect().to_native() if isinstance(frame, nw.LazyFrame) else returned


def plain_columns(table: Any) -> dict[Hashable, Any]:
    """Take a table apart into arrays that compare alike whatever library made them.

    Those of a sparse matrix stay sparse: see `dense`.
    """
    if sparse.issparse(table):
        matrix = sparse.csc_array(table)
        return {i: matrix[:, [i]] for i in range(matrix.shape[1])}
    return {name: plain(cells) for name, cells in containers.as_columns(table, "X")}


def dense(values: Any) -> np.ndarray:
    return values.toarray()[:, 0] if sparse.issparse(values) else values


def index_columns(table: Any) -> dict[Hashable, np.ndarray]:
    """Give the levels of a pandas index. Those without a name go by their number."""
    if not isinstance(table, pd.DataFrame | pd.Series):
        return {}
    return {
        ("level", i) if name is None else name: plain(table.index.get_level_values(i))
        for i, name in enumerate(table.index.names)
    }


def plain(cells: Cells) -> np.ndarray:
    """Give numbers as such, dates as seconds since 1970, and anything else as text."""
    series = pd.Series(cells)
    if isinstance(series.dtype, pd.CategoricalDtype):
        series = series.astype(object)
    if isinstance(series.dtype, np.dtype) and series.dtype.kind in "iuf":
        return series.to_numpy(copy=True)
    holds = pd.api.types.infer_dtype(series, skipna=True)
    if holds in _NUMBERS or series.isna().all():
        numbers = series.astype(object).where(series.notna(), np.nan)
        return numbers.to_numpy(dtype=float)
    if holds in ("datetime", "datetime64", "date"):
        moments = pd.to_datetime(series, utc=True).dt.tz_convert(None)
        return (moments.to_numpy() - _EPOCH) / _SECOND
    if holds in ("timedelta", "timedelta64"):
        return pd.to_timedelta(series).to_numpy() / _SECOND
    text = series if holds == "string" else series.map(str, na_action="ignore")
    codes, levels = pd.factorize(text)
    if (dates := parse_dates(np.asarray(levels))) is not None:
        return np.append(dates.sum(axis=0), np.nan)[codes]
    return np.append(np.asarray(levels, dtype=object), [None])[codes]
