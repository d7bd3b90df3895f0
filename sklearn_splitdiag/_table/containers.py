"""Count, slice and take apart the containers that users hold data in."""

import math
import os
from collections import Counter
from collections.abc import Collection, Hashable, Iterable, Mapping, Sequence
from copy import deepcopy
from typing import Any, TypeAlias

import narwhals.stable.v2 as nw
import numpy as np
import pandas as pd
from narwhals.stable.v2.dependencies import get_pyarrow
from scipy import sparse
from sklearn.utils import _safe_indexing

from .._exceptions import quote

# One column's raw cells on one side of a split.
Cells: TypeAlias = np.ndarray | pd.Series
Shape: TypeAlias = tuple[int, ...]
USE_COLUMNS = "Pass columns=, a function that turns X into a table of features."
_LEAVE_Y_OUT = "Leave y out of the test: in a splitter, with use_target=False."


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


def _foreign_cells(series: Any) -> Cells:
    dtype = series.dtype
    if dtype in (nw.Categorical, nw.Enum):
        if series.implementation.is_pyarrow():
            return _arrow_categorical(series.to_native())
        order = dtype.categories if dtype == nw.Enum else None
        return pd.Series(pd.Categorical(series.to_list(), order, order is not None))
    if dtype in (nw.Int128, nw.UInt128) or dtype == nw.Struct:
        return pd.Series(series.to_list(), dtype=object)
    if dtype.is_integer() and series.null_count():
        numbers, missing = series.fill_null(0).to_numpy(), series.is_null().to_numpy()
        return pd.Series(pd.arrays.IntegerArray(numbers, missing))
    if dtype == nw.Datetime and dtype.time_zone:
        in_utc = series.dt.convert_time_zone("UTC").dt.replace_time_zone(None)
        moments = pd.Series(in_utc.to_numpy()).dt.tz_localize("UTC")
        return moments.dt.tz_convert(dtype.time_zone)
    values = series.to_numpy()
    return pd.Series(list(values), dtype=object) if values.ndim > 1 else values


def _arrow_categorical(column: Any) -> pd.Series:
    """Read a chunked Arrow dictionary, with its order if it has one."""
    listed = [chunk.dictionary.to_pylist() for chunk in column.chunks]
    levels = pd.Index([v for own in listed for v in own if pd.notna(v)]).unique()
    codes = []
    for own, chunk in zip(listed, column.chunks, strict=True):
        places = chunk.indices.cast("int64").fill_null(-1).to_numpy()
        codes.append(np.append(levels.get_indexer(own), -1)[places])
    dtype = pd.CategoricalDtype(levels, column.type.ordered)
    return pd.Series(pd.Categorical.from_codes(np.concatenate(codes), dtype=dtype))


def is_arrow(data: Any) -> bool:
    pa = get_pyarrow()
    kinds = (pa.Table, pa.RecordBatch, pa.ChunkedArray, pa.Array) if pa else ()
    return isinstance(data, kinds)


def _take_arrow(data: Any, rows: np.ndarray) -> Any:
    """Select the rows of any Arrow container. Its own `take` refuses some layouts."""
    pa = get_pyarrow()
    if isinstance(data, pa.Table | pa.RecordBatch):
        columns = [_take_arrow(column, rows) for column in data.columns]
        return type(data).from_arrays(columns, schema=data.schema)
    if pa.types.is_run_end_encoded(data.type):
        from_runs = pa.array(data.to_pylist(), data.type.value_type)
        taken = pa.array(from_runs.take(rows).to_pylist(), data.type)
        return taken if isinstance(data, pa.Array) else pa.chunked_array([taken])
    plain = {"string_view": pa.large_string(), "binary_view": pa.large_binary()}
    if str(data.type) in plain:
        return data.cast(plain[str(data.type)]).take(rows).cast(data.type)
    return data.take(rows)


def way_out(argument: str) -> str:
    """Give the remedy for an argument whose values cannot be read."""
    if argument.startswith("X"):
        return USE_COLUMNS
    return _LEAVE_Y_OUT if argument.startswith("y") else "Pass one value for each row."


def refuse_dataset(data: Any, argument: str) -> None:
    """Refuse a Hugging Face dataset, which NumPy would take for a list of dicts."""
    is_like = hasattr(type(data), "to_pandas") and hasattr(data, "column_names")
    if is_like and foreign(data) is None:
        raise TypeError(
            f"{argument} is a {type(data).__name__}, which is not read as a table. "
            "Pass dataset.to_pandas(). To split the dataset itself, give the rows "
            "of a splitter's split() to dataset.select()."
        )


def is_frame(data: Any) -> bool:
    return isinstance(data, pd.DataFrame) or isinstance(foreign(data), nw.DataFrame)


def shape_of(data: Any, argument: str) -> Shape:
    """Give the shape without converting the data. A list has only a length."""
    if isinstance(data, pd.DataFrame | pd.Series):
        return data.shape
    if isinstance(nw.from_native(data, pass_through=True), nw.LazyFrame):
        raise TypeError("Got a lazy frame, whose rows are not known. Collect it first.")
    if isinstance(getattr(data, "shape", None), tuple) and data.shape:
        return tuple(data.shape)
    # A pipeline has a length too.
    is_other = isinstance(data, str | bytes | Mapping | set) or hasattr(data, "fit")
    if not is_other and hasattr(data, "__len__"):
        return (len(data),)
    if hasattr(data, "__array__") and np.asarray(data).ndim:
        return np.asarray(data).shape
    refuse_dataset(data, argument)
    raise TypeError(
        f"{argument} must be a frame, an array, a sparse matrix or a list of rows; "
        f"got {type(data).__name__}. {_instead_of(data)}".rstrip()
    )


def _instead_of(data: Any) -> str:
    if isinstance(data, str | os.PathLike):
        return "Pass the data itself, not its name."
    if hasattr(data, "fit"):
        return "That is a model. To judge one, call audit_score(model, X, y)."
    if not isinstance(data, Mapping):
        return ""
    if hasattr(data, "column_names"):
        return "Pass one of its datasets, as in data['train'].to_pandas()."
    is_bunch = {"data", "target"} <= set(data)
    return "Pass its .data and .target." if is_bunch else "Pass pd.DataFrame(data)."


def full_shape(data: Any, argument: str) -> Shape:
    """Give the shape, taking the rows of a list to be like its first."""
    if isinstance(data, list | tuple) and data and _is_row(data[0]):
        return (len(data), *shape_of(data[0], argument))
    return shape_of(data, argument)


def count_rows(data: Any, argument: str) -> int:
    return shape_of(data, argument)[0]


def check_rows(data: Any, argument: str, expected: int, other: str) -> None:
    if (found := count_rows(data, argument)) != expected:
        raise ValueError(
            f"Inconsistent numbers of samples: {argument} has {found:,} rows, but "
            f"{other} has {expected:,}. Pass one entry for each row, in the same order."
        )


def take_rows(data: Any, rows: np.ndarray) -> Any:
    """Select rows by position, keeping the container's type."""
    if isinstance(data, pd.DataFrame) and any(map(_is_view, data.dtypes)):
        return data.apply(take_rows, rows=rows)
    if isinstance(data, pd.Series) and _is_view(data.dtype):
        taken = _take_arrow(data.array.__arrow_array__(), rows)
        return pd.Series(taken, data.index[rows], data.dtype, data.name)
    if isinstance(data, pd.DataFrame | pd.Series):
        return in_native_order(data).take(rows)
    if type(data) is np.ndarray and data.flags.c_contiguous:
        # Several times as fast as indexing.
        return data.take(rows, axis=0)
    if is_arrow(data):
        return _take_arrow(data, rows)
    if (wrapped := foreign(data)) is not None:
        return wrapped[rows].to_native()
    if sparse.issparse(data):
        return data.tocsr()[rows]
    refuse_dataset(data, "The data")
    can_be_indexed = hasattr(data, "__getitem__")
    return _safe_indexing(data if can_be_indexed else np.asarray(data), rows)


def take_columns(table: Any, positions: Any) -> Any:
    """Select columns by position. Those of a sparse matrix are made dense."""
    if isinstance(table, pd.DataFrame):
        return in_native_order(table).iloc[:, positions]
    if sparse.issparse(table):
        return table.tocsr()[:, positions].toarray()
    frame = foreign(table)
    return table[:, positions] if frame is None else frame[:, positions].to_native()


def _is_view(dtype: Any) -> bool:
    return isinstance(dtype, pd.ArrowDtype) and dtype.name.endswith("_view[pyarrow]")


def in_native_order(data: Any) -> Any:
    """Give an array, series or frame this machine's byte order, which pandas needs."""
    is_table = isinstance(data, pd.DataFrame)
    dtypes = data.dtypes if is_table else [data.dtype]
    if all(dtype.isnative for dtype in dtypes if isinstance(dtype, np.dtype)):
        return data
    if is_table:
        return data.apply(in_native_order)
    return data.astype(data.dtype.newbyteorder("="))


def row_labels(data: Any, argument: str) -> pd.Index:
    if isinstance(data, pd.DataFrame | pd.Series):
        return data.index
    return pd.RangeIndex(count_rows(data, argument))


def snapshot(data: Any) -> Any:
    """Copy data, so that the caller's later edits do not reach the copy."""
    return data.copy() if isinstance(data, pd.DataFrame | pd.Series) else deepcopy(data)


def shallow_copy(data: Any) -> Any:
    """Share the values, but keep a renaming of columns from reaching the caller."""
    if isinstance(data, pd.DataFrame):
        return data.copy(deep=False)
    if is_frame(data) and not is_arrow(data):
        return foreign(data).clone().to_native()
    return data


def column_names(data: Any) -> list[Hashable] | None:
    """Give a frame's column names, with repeats numbered; None for other data."""
    frame = data if isinstance(data, pd.DataFrame) else foreign(data)
    return numbered(list(frame.columns)) if is_frame(data) else None


def names_or_positions(data: Any) -> Sequence[Hashable]:
    return column_names(data) or range(math.prod(full_shape(data, "X")[1:]))


def as_key(name: Any) -> Any:
    """Spell a column's name so that lookups find it: every NaN is the same object."""
    if isinstance(name, str | int):
        return name
    if isinstance(name, np.integer):
        # Compared with a tuple, NumPy's own integers give an array.
        return int(name)
    if isinstance(name, tuple) and any(as_key(part) is np.nan for part in name):
        return tuple(map(as_key, name))
    return np.nan if isinstance(name, float | np.floating) and name != name else name


def numbered(names: Iterable[Hashable]) -> list[Hashable]:
    """Tell repeated names apart, as "a" and "a (2)"."""
    seen: Counter[Hashable] = Counter()
    unique: list[Hashable] = []
    for name in map(as_key, names):
        seen[name] += 1
        unique.append(name if seen[name] == 1 else f"{name} ({seen[name]})")
    return unique


def check_same_columns(train: Collection, test: Collection, what: str) -> None:
    problems = [
        f"{what}_{side} lacks {quote(absent)}"
        for side, own, others in (("test", {*test}, train), ("train", {*train}, test))
        if (absent := [name for name in others if name not in own])
    ]
    if problems:
        raise ValueError(
            f"The two sides have different columns: {'; '.join(problems)}. Give both "
            "the same columns, or choose the shared ones with columns=."
        )


def as_columns(data: Any, argument: str) -> list[tuple[Hashable, Cells]]:
    """Take dense data apart into named columns. Unnamed ones go by position."""
    if isinstance(data, pd.DataFrame):
        cells = (_pandas_cells(series) for _, series in data.items())
        return list(zip(column_names(data) or [], cells, strict=True))
    if isinstance(data, pd.MultiIndex):
        return as_columns(data.to_frame(index=False), argument)
    if isinstance(data, pd.Series | pd.Index | pd.api.extensions.ExtensionArray):
        name = getattr(data, "name", None)
        return [(0 if name is None else as_key(name), _pandas_cells(pd.Series(data)))]
    if isinstance(wrapped := foreign(data), nw.DataFrame):
        return [(s.name, _foreign_cells(s)) for s in wrapped.iter_columns()]
    if isinstance(wrapped, nw.Series):
        return [(wrapped.name or 0, _foreign_cells(wrapped))]
    if isinstance(data, list | tuple):
        return as_columns(_from_list(data), argument)
    refuse_dataset(data, argument)
    array = data if np.ma.isMaskedArray(data) else np.asarray(data)
    if array.dtype.names:
        return [(name, _array_cells(array[name])) for name in array.dtype.names]
    if array.ndim > 2 and not argument.startswith("X"):
        raise ValueError(
            f"{argument} has {array.ndim} dimensions, and a table has two. "
            + way_out(argument)
        )
    return list(enumerate(map(_array_cells, array.reshape(len(array), -1).T)))


def as_pandas(data: Any) -> pd.DataFrame:
    """Give dense data as a frame, in which unnamed columns are named by position."""
    if isinstance(data, pd.DataFrame):
        return in_native_order(data)
    return pd.DataFrame(dict(as_columns(data, "X")), copy=False)


def _pandas_cells(series: pd.Series) -> Cells:
    dtype = series.dtype
    arrow_type = dtype.name if isinstance(dtype, pd.ArrowDtype) else ""
    if _is_view(dtype) or "arrow.uuid" in arrow_type:
        return pd.Series(series.array.__arrow_array__().to_pylist(), dtype=object)
    if arrow_type.startswith("dict"):
        return _arrow_categorical(series.array.__arrow_array__())
    return in_native_order(series)


def _array_cells(array: np.ndarray) -> Cells:
    """Read one column of an array, or one field. Masked cells are missing."""
    values = in_native_order(np.asarray(array))
    if values.dtype.kind == "S" and values.ndim == 1 and _are_digests(values):
        values = values.view(f"V{values.itemsize}").astype(object)
    if values is not array and np.ma.is_masked(array):
        masked = np.ma.getmaskarray(array)
        if values.dtype.kind in "iu" and values.ndim == 1:
            return pd.Series(pd.arrays.IntegerArray(values, masked))
        values = values.astype(values.dtype if values.dtype.kind in "fmM" else object)
        values[masked] = None
    return pd.Series(list(values), dtype=object) if values.ndim > 1 else values


def _are_digests(values: np.ndarray) -> bool:
    """Whether bytes are binary and of one length, so that a final NUL is a part."""
    sample = values[:100].tolist()
    is_full = [len(cell) == values.itemsize for cell in sample]
    is_text = b"".join(sample).decode("utf-8", "surrogateescape").isprintable()
    return not is_text and 2 * sum(is_full) >= len(sample)


def is_ragged(rows: Sequence[Any]) -> bool:
    """Whether a list holds rows that differ in length."""
    return _is_row(rows[0]) and len({len(r) if _is_row(r) else -1 for r in rows}) > 1


def _is_row(cell: Any) -> bool:
    return isinstance(cell, list | tuple) or is_array(cell)


def is_array(cell: Any) -> bool:
    """Whether a cell is a dense array or tensor, and no scalar."""
    return hasattr(cell, "__array__") and len(getattr(cell, "shape", ())) > 0


def as_lists(rows: Sequence[Any]) -> pd.Series:
    """Hold each of a list's rows as one cell."""
    cells = [list(row) if isinstance(row, tuple) else row for row in rows]
    return pd.Series(cells, dtype=object)


def _from_list(rows: Sequence[Any]) -> Any:
    if not _is_row(rows[0]):
        return pd.Series(rows, dtype=object)
    are_arrays = hasattr(rows[0], "shape") and np.asarray(rows[0]).dtype.kind in "biuf"
    if is_ragged(rows) or (are_arrays and len({np.shape(row) for row in rows}) > 1):
        return as_lists(rows)
    if are_arrays:
        return (np.ma if np.ma.isMaskedArray(rows[0]) else np).stack(rows)
    return pd.DataFrame([list(row) for row in rows])
