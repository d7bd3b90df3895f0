"""Count, slice, stack and take apart the containers that users hold data in."""

from collections import Counter
from collections.abc import Hashable, Iterable, Mapping, Sequence
from copy import deepcopy
from typing import Any, TypeAlias

import narwhals as nw
import numpy as np
import pandas as pd
from scipy import sparse
from sklearn.utils import _safe_indexing

from .._exceptions import quote

USE_COLUMNS = "Pass columns=, a function that turns X into a table of features."
_LEAVE_Y_OUT = "Leave y out of the test: in a splitter, with use_target=False."

# One column's raw cells on one side of a split.
Cells: TypeAlias = np.ndarray | pd.Series


def _foreign(data: Any) -> Any:
    """Wrap a frame or series that is not pandas'; return None for anything else."""
    if isinstance(data, pd.DataFrame | pd.Series | np.ndarray | list | tuple):
        return None
    wrapped = nw.from_native(data, allow_series=True, pass_through=True)
    if isinstance(wrapped, nw.LazyFrame):
        raise TypeError("Got a lazy frame, whose rows are not known. Collect it first.")
    return wrapped if isinstance(wrapped, nw.DataFrame | nw.Series) else None


def _way_out(argument: str) -> str:
    return _LEAVE_Y_OUT if argument.startswith("y") else USE_COLUMNS


def is_frame(data: Any) -> bool:
    return isinstance(data, pd.DataFrame) or isinstance(_foreign(data), nw.DataFrame)


def shape_of(data: Any, argument: str) -> tuple[int, ...]:
    """Give the shape without converting the data. A list has only a length."""
    _foreign(data)
    if len(getattr(data, "shape", ())):
        return tuple(data.shape)
    if isinstance(data, str | bytes | Mapping | set) or not hasattr(data, "__len__"):
        if hasattr(data, "__array__") and np.asarray(data).ndim:
            return np.asarray(data).shape
        hint = " Pass the data itself, not its name." * isinstance(data, str)
        raise TypeError(
            f"{argument} must be a frame, an array, a sparse matrix or a list of rows; "
            f"got {type(data).__name__}.{hint}"
        )
    return (len(data),)


def count_rows(data: Any, argument: str) -> int:
    return shape_of(data, argument)[0]


def check_rows(data: Any, argument: str, expected: int, other: str) -> None:
    found = count_rows(data, argument)
    if found != expected:
        raise ValueError(
            f"Inconsistent numbers of samples: {argument} has {found:,} rows, but "
            f"{other} has {expected:,}. Pass one entry for each row, in the same order."
        )


def take_rows(data: Any, rows: np.ndarray) -> Any:
    """Select rows by position, keeping the container's type."""
    if isinstance(data, pd.DataFrame | pd.Series):
        return data.take(rows)
    if (wrapped := _foreign(data)) is not None:
        return wrapped[rows].to_native()
    if sparse.issparse(data):
        return data.tocsr()[rows]
    return _safe_indexing(
        data if hasattr(data, "__getitem__") else np.asarray(data), rows
    )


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
    return _foreign(data).clone().to_native() if is_frame(data) else data


def column_names(data: Any) -> list[Hashable] | None:
    """Give a frame's column names, with repeats numbered; None for other data."""
    if not is_frame(data):
        return None
    names = data.columns if isinstance(data, pd.DataFrame) else _foreign(data).columns
    return numbered(list(names))


def numbered(names: Iterable[Hashable]) -> list[Hashable]:
    """Tell repeated names apart, as "a" and "a (2)"."""
    seen: Counter[Hashable] = Counter()
    unique: list[Hashable] = []
    for name in names:
        seen[name] += 1
        unique.append(name if seen[name] == 1 else f"{name} ({seen[name]})")
    return unique


def check_same_columns(
    train: Sequence[Hashable], test: Sequence[Hashable], what: str
) -> None:
    problems = []
    for names, others, side in (
        (train, set(test), "test"),
        (test, set(train), "train"),
    ):
        if absent := [name for name in names if name not in others]:
            problems.append(f"{what}_{side} lacks {quote(absent)}")
    if problems:
        raise ValueError(
            f"The two sides have different columns: {'; '.join(problems)}. Give both "
            "the same columns, or choose the shared ones with columns=."
        )


def stack_rows(sides: Sequence[Any], what: str) -> Any:
    """Put the test rows below the training rows, in the training side's container."""
    if len(sides) == 1:
        return sides[0]
    train, test = sides
    names, test_names = column_names(train), column_names(test)
    if names is not None and test_names is not None:
        check_same_columns(names, test_names, what)
    else:
        width, other = shape_of(train, what)[1:], shape_of(test, what)[1:]
        if width and other and width != other and np.prod(width + other) > 1:
            raise ValueError(
                f"Rows of {what}_train have shape {width}, but those of {what}_test "
                f"have {other}. Give both the same columns."
            )
    if any(map(sparse.issparse, sides)):
        return sparse.vstack([sparse.csr_matrix(side) for side in sides], format="csr")
    if isinstance(train, pd.DataFrame):
        return _stack_frames(train, test)
    if isinstance(train, pd.Series):
        return pd.concat(
            [train, pd.Series(as_columns(test, what)[0][1], name=train.name)]
        )
    if names is not None and type(train) is type(test):
        return _stack_foreign_frames(_foreign(train), _foreign(test))
    if names is not None:
        stacked = _stack_frames(_as_pandas(train), test)
        columns = {name: cells.to_numpy() for name, cells in stacked.items()}
        return nw.from_dict(columns, backend=_foreign(train).implementation).to_native()
    if isinstance(train, list | tuple) and isinstance(test, list | tuple):
        return [*train, *test]
    return np.concatenate([np.asarray(train), np.asarray(test)])


def _as_pandas(data: Any) -> pd.DataFrame:
    if isinstance(data, pd.DataFrame):
        return data
    return pd.DataFrame(dict(as_columns(data, "X")))


def _stack_frames(train: pd.DataFrame, test: Any) -> pd.DataFrame:
    below = _as_pandas(test)
    if not is_frame(test):
        below = below.set_axis(train.columns, axis=1)
    stacked = pd.concat([train, below])
    # Sides with different category lists would otherwise lose the dtype.
    declared = train.select_dtypes("category").columns
    return (
        stacked.astype(dict.fromkeys(declared, "category"))
        if len(declared)
        else stacked
    )


def _stack_foreign_frames(train: Any, test: Any) -> Any:
    shared = {}
    for name, dtype in train.schema.items():
        other = test.schema[name]
        if dtype != other:
            if dtype.is_numeric() and other.is_numeric():
                shared[name] = nw.Float64()
            else:
                shared[name] = other if train[name].is_null().all() else dtype
    casts = [nw.col(name).cast(dtype) for name, dtype in shared.items()]
    sides = [side.select(train.columns) for side in (train, test)]
    return nw.concat([s.with_columns(casts) if casts else s for s in sides]).to_native()


def _foreign_cells(series: Any) -> Cells:
    dtype = series.dtype
    if dtype in (nw.Categorical, nw.Enum):
        return pd.Series(series.to_list(), dtype="category")
    if dtype.is_integer() and series.null_count():
        missing = series.is_null().to_numpy()
        return pd.Series(
            pd.arrays.IntegerArray(series.fill_null(0).to_numpy(), missing)
        )
    if dtype == nw.Datetime and dtype.time_zone:
        series = series.dt.convert_time_zone("UTC").dt.replace_time_zone(None)
    if dtype.is_nested():
        return pd.Series(series.to_list())
    return series.to_numpy()


def as_columns(data: Any, argument: str) -> list[tuple[Hashable, Cells]]:
    """Take dense data apart into named columns. Unnamed ones go by position."""
    wrapped = _foreign(data)
    if isinstance(wrapped, nw.DataFrame):
        return [(s.name, _foreign_cells(s)) for s in wrapped.iter_columns()]
    if isinstance(wrapped, nw.Series):
        return [(wrapped.name or 0, _foreign_cells(wrapped))]
    if isinstance(data, pd.DataFrame):
        cells = (series for _, series in data.items())
        return list(zip(column_names(data) or [], cells, strict=True))
    if isinstance(data, pd.MultiIndex):
        return as_columns(data.to_frame(index=False), argument)
    if isinstance(data, pd.Series | pd.Index | pd.api.extensions.ExtensionArray):
        name = getattr(data, "name", None)
        return [(0 if name is None else name, pd.Series(data))]
    if isinstance(data, list | tuple):
        return as_columns(_from_list(data, argument), argument)
    if np.ma.isMaskedArray(data) or np.asarray(data).dtype.names:
        return as_columns(pd.DataFrame(data), argument)
    array = np.asarray(data)
    if array.ndim > 2:
        raise ValueError(
            f"{argument} has {array.ndim} dimensions, and a table has two. "
            + _way_out(argument)
        )
    return list(enumerate(array.reshape(len(array), -1).T))


def _from_list(rows: Sequence[Any], argument: str) -> pd.DataFrame | pd.Series:
    if not isinstance(rows[0], list | tuple | np.ndarray):
        return pd.Series(rows, dtype=object)
    widths = {len(row) if hasattr(row, "__len__") else 1 for row in rows}
    if len(widths) > 1:
        raise ValueError(
            f"The rows of {argument} have different lengths, from {min(widths)} to "
            f"{max(widths)}. {_way_out(argument)}"
        )
    return pd.DataFrame([list(row) for row in rows])
