"""Frames and series of libraries other than pandas, such as polars and pyarrow."""

from typing import Any, TypeAlias

import narwhals.stable.v2 as nw
import numpy as np
import pandas as pd
from narwhals.stable.v2.dependencies import get_pyarrow

# One column's raw cells on one side of a split.
Cells: TypeAlias = np.ndarray | pd.Series


def foreign(data: Any) -> Any:
    """Wrap a frame or series that is not pandas'; return None for anything else."""
    if isinstance(data, pd.DataFrame | pd.Series | np.ndarray | list | tuple):
        return None
    if (pa := get_pyarrow()) and isinstance(data, pa.Array | pa.RecordBatch):
        data = (
            pa.chunked_array([data]) if isinstance(data, pa.Array) else pa.table(data)
        )
    wrapped = nw.from_native(data, allow_series=True, pass_through=True)
    return wrapped if isinstance(wrapped, nw.DataFrame | nw.Series) else None


def refuse_lazy_frame(data: Any) -> None:
    if isinstance(nw.from_native(data, pass_through=True), nw.LazyFrame):
        raise TypeError("Got a lazy frame, whose rows are not known. Collect it first.")


def foreign_cells(series: Any) -> Cells:
    dtype = series.dtype
    if dtype in (nw.Categorical, nw.Enum):
        return pd.Series(_categorical(series))
    if dtype in (nw.Int128, nw.UInt128) or dtype == nw.Struct:
        return pd.Series(series.to_list(), dtype=object)
    if dtype.is_integer() and series.null_count():
        missing = series.is_null().to_numpy()
        return pd.Series(
            pd.arrays.IntegerArray(series.fill_null(0).to_numpy(), missing)
        )
    if dtype == nw.Datetime and dtype.time_zone:
        in_utc = series.dt.convert_time_zone("UTC").dt.replace_time_zone(None)
        moments = pd.Series(in_utc.to_numpy()).dt.tz_localize("UTC")
        return moments.dt.tz_convert(dtype.time_zone)
    values = series.to_numpy()
    return pd.Series(list(values), dtype=object) if values.ndim > 1 else values


def _categorical(series: Any) -> pd.Categorical:
    if series.implementation.is_pyarrow():
        return arrow_categorical(series.to_native())
    if series.dtype == nw.Enum:
        return pd.Categorical(series.to_list(), series.dtype.categories, ordered=True)
    return pd.Categorical(series.to_list())


def arrow_categorical(column: Any) -> pd.Categorical:
    """Read a chunked Arrow dictionary, with its order if it has one."""
    listed = [chunk.dictionary.to_pylist() for chunk in column.chunks]
    levels = pd.Index([v for own in listed for v in own if pd.notna(v)]).unique()
    codes = [
        np.append(levels.get_indexer(own), -1)[
            chunk.indices.cast("int64").fill_null(-1).to_numpy()
        ]
        for own, chunk in zip(listed, column.chunks, strict=True)
    ]
    return pd.Categorical.from_codes(np.concatenate(codes), levels, column.type.ordered)


def is_arrow(data: Any) -> bool:
    pa = get_pyarrow()
    return pa is not None and isinstance(
        data, pa.Table | pa.RecordBatch | pa.ChunkedArray | pa.Array
    )


def take_arrow(data: Any, rows: np.ndarray) -> Any:
    """Select the rows of any Arrow container. Its own `take` refuses some layouts."""
    pa = get_pyarrow()
    if isinstance(data, pa.Table | pa.RecordBatch):
        columns = [take_arrow(column, rows) for column in data.columns]
        return type(data).from_arrays(columns, schema=data.schema)
    if pa.types.is_run_end_encoded(data.type):
        from_runs = pa.array(data.to_pylist(), data.type.value_type)
        taken = pa.array(from_runs.take(rows).to_pylist(), data.type)
        return taken if isinstance(data, pa.Array) else pa.chunked_array([taken])
    plain = {"string_view": pa.large_string(), "binary_view": pa.large_binary()}
    if str(data.type) in plain:
        return data.cast(plain[str(data.type)]).take(rows).cast(data.type)
    return data.take(rows)
