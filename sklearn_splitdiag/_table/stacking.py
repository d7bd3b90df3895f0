"""Put the two sides of a split back together, for the caller's own code to use."""

from collections.abc import Sequence
from typing import Any

import narwhals.stable.v2 as nw
import numpy as np
import pandas as pd
from scipy import sparse

from .containers import (
    as_columns,
    check_same_columns,
    column_names,
    foreign,
    in_native_order,
    is_frame,
    refuse_dataset,
    shape_of,
)

COARSER = (
    "The sides differ in floating-point precision, and are compared at the coarser"
)
# Those that Int64 cannot hold.
_WIDE_INTEGERS = (nw.UInt64, nw.Int128, nw.UInt128)


def coarser_float(dtypes: Sequence[Any]) -> np.dtype | None:
    """Give the narrowest float type, if it is below float64 and not every side's."""
    widths = set()
    for dtype in dtypes:
        # Nullable, Arrow and sparse types wrap one of NumPy's.
        plain = getattr(dtype, "numpy_dtype", getattr(dtype, "subtype", dtype))
        is_float = isinstance(plain, np.dtype) and plain.kind == "f"
        widths.add(min(plain.itemsize, 8) if is_float else 8)
    return np.dtype(f"f{min(widths)}") if len(widths) > 1 else None


def rounded_to(values: Any, dtype: np.dtype) -> Any:
    # A value too large for the type is infinite on the other side too.
    with np.errstate(over="ignore"):
        return values.astype(dtype)


def stack_rows(sides: Sequence[Any], what: str) -> Any:
    """Put the test rows below the training rows, in the training side's container."""
    if len(sides) == 1:
        return sides[0]
    train, test = sides
    for side in sides:
        refuse_dataset(side, what)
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
    if stored := [side for side in sides if sparse.issparse(side)]:
        # `*` multiplies a sparse array by elements, and a sparse matrix as a matrix.
        is_array = isinstance(stored[0], sparse.sparray)
        kind = sparse.csr_array if is_array else sparse.csr_matrix
        return kind(sparse.vstack([kind(side) for side in sides], format="csr"))
    if isinstance(train, pd.DataFrame):
        return _stack_frames(train, test)
    if isinstance(train, pd.Series):
        below = pd.Series(as_columns(test, what)[0][1], name=train.name)
        return _with_categories(pd.concat([train, below]), train, below)
    if foreign(train) is not None and type(train) is type(test):
        return _stack_foreign(foreign(train), foreign(test))
    if names is not None:
        return _as_foreign(_stack_frames(_as_pandas(train), test), foreign(train))
    if isinstance(train, list | tuple) and isinstance(test, list | tuple):
        return [*train, *test]
    if any(map(np.ma.isMaskedArray, sides)):
        return np.ma.concatenate([np.ma.asarray(side) for side in sides])
    return np.concatenate([_as_array(train), _as_array(test)])


def _as_array(side: Any) -> np.ndarray:
    array = np.asarray(side)
    # NumPy's own type for bytes would drop their final NULs.
    return np.asarray(side, dtype=object) if array.dtype.kind == "S" else array


def stack_at_one_precision(sides: Sequence[Any]) -> tuple[Any, bool]:
    """Stack X with floats at the coarser side's precision; say if the sides' differ."""
    stacked = stack_rows(sides, "X")
    if len(sides) == 1 or isinstance(stacked, list):
        return stacked, False
    if sparse.issparse(stacked) or isinstance(stacked, np.ndarray | pd.Series):
        dtype = coarser_float([getattr(side, "dtype", None) for side in sides])
        if dtype is None or stacked.dtype.kind != "f":
            return stacked, False
        return rounded_to(stacked, dtype), True
    if not is_frame(stacked):
        return stacked, False
    train, test = (dict(as_columns(side, "X")) for side in sides)
    partners = [test[name] for name in train] if is_frame(sides[1]) else test.values()
    casts = {
        position: dtype
        for position, pair in enumerate(zip(train.values(), partners, strict=True))
        if all(cells.dtype.kind in "iuf" for cells in pair)
        and (dtype := coarser_float([cells.dtype for cells in pair]))
    }
    if isinstance(stacked, pd.DataFrame):
        for position, dtype in casts.items():
            stacked.isetitem(
                position, rounded_to(stacked.iloc[:, position], dtype).to_numpy()
            )
    elif casts:
        narrowed = nw.nth(*casts).cast(nw.Float32)
        stacked = foreign(stacked).with_columns(narrowed).to_native()
    return stacked, bool(casts)


def _as_pandas(data: Any) -> pd.DataFrame:
    if isinstance(data, pd.DataFrame):
        return in_native_order(data)
    return pd.DataFrame(dict(as_columns(data, "X")))


def _as_foreign(frame: pd.DataFrame, like: Any) -> Any:
    columns = {
        name: cells.to_numpy()
        if isinstance(cells.dtype, np.dtype) and cells.dtype.kind != "O"
        else cells.astype(object).where(cells.notna(), None).tolist()
        for name, cells in frame.items()
    }
    return nw.from_dict(columns, backend=like.implementation).to_native()


def _with_categories(stacked: pd.Series, *sides: pd.Series) -> pd.Series:
    """Restore the dtype that sides with different category lists lose."""
    if not isinstance(sides[0].dtype, pd.CategoricalDtype):
        return stacked
    for side in sides:
        is_ordered = getattr(side.dtype, "ordered", False)
        if is_ordered and stacked.dropna().isin(side.dtype.categories).all():
            return stacked.astype(side.dtype)
    return stacked.astype("category")


def _stack_frames(train: pd.DataFrame, test: Any) -> pd.DataFrame:
    train, below = in_native_order(train), _as_pandas(test)
    if not is_frame(test):
        below = below.set_axis(train.columns, axis=1)
    stacked = pd.concat([train, below])
    for position, dtype in enumerate(train.dtypes):
        if isinstance(dtype, pd.CategoricalDtype):
            theirs = below.columns.get_indexer_for(train.columns[[position]])[0]
            cells = stacked.iloc[:, position], train.iloc[:, position]
            restored = _with_categories(*cells, below.iloc[:, theirs])
            stacked.isetitem(position, restored.array)
    return stacked


def _stack_foreign(train: Any, test: Any) -> Any:
    if isinstance(train, nw.Series):
        frames = (side.alias("cells").to_frame() for side in (train, test))
        return foreign(_stack_foreign(*frames))["cells"].alias(train.name).to_native()
    pairs = [_of_one_type(train[name], test[name]) for name in train.columns]
    if train.implementation.is_pyarrow():
        # By columns, since tables that differ in nullability cannot be joined.
        pa = nw.get_native_namespace(train)
        natives = ([side.to_native() for side in pair] for pair in pairs)
        columns = [
            pa.chunked_array(a.chunks + b.cast(a.type).chunks) for a, b in natives
        ]
        return pa.table(columns, names=train.columns)
    above, below = zip(*pairs, strict=True)
    return nw.concat([train.select(above), test.select(below)]).to_native()


def _of_one_type(train: Any, test: Any) -> tuple[Any, Any]:
    """Cast a column's two sides to a type that holds them both."""
    ours, theirs = train.dtype, test.dtype
    if ours == theirs:
        return train, test
    labelled = (nw.String, nw.Categorical, nw.Enum)
    shared = ours
    if train.null_count() == len(train):
        shared = theirs
    elif all(d.is_numeric() or d == nw.Boolean for d in (ours, theirs)):
        fits = (d.is_integer() and d not in _WIDE_INTEGERS for d in (ours, theirs))
        shared = nw.Int64 if all(fits) else nw.Float64
    elif ours in labelled and theirs in labelled:
        train, test = train.cast(nw.String), test.cast(nw.String)
        seen = {*train.unique().to_list(), *test.unique().to_list()} - {None}
        holders = (
            d for d in (ours, theirs) if d == nw.Enum and seen <= {*d.categories}
        )
        shared = next(holders, nw.String)
    elif ours.is_temporal() and theirs.is_temporal():
        shared = max(ours, theirs, key=_fineness)
    return (
        train if train.dtype == shared else train.cast(shared),
        test if test.dtype == shared else test.cast(shared),
    )


def _fineness(dtype: Any) -> int:
    return [None, "s", "ms", "us", "ns"].index(getattr(dtype, "time_unit", None))
