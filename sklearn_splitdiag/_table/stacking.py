"""Put the two sides of a split back together, for the caller's own code to use."""

from collections.abc import Sequence
from typing import Any

import narwhals.stable.v2 as nw
import numpy as np
import pandas as pd
from scipy import sparse

from . import containers
from .containers import as_columns, as_pandas, foreign, is_frame, shape_of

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
        containers.refuse_dataset(side, what)
    names, test_names = map(containers.column_names, sides)
    if names is not None and test_names is not None:
        containers.check_same_columns(names, test_names, what)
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
        below = pd.Series(as_columns(test, what)[0][1]).to_frame(0)
        return _stack_frames(train.to_frame(0), below)[0].rename(train.name)
    if foreign(train) is not None and type(train) is type(test):
        return _stack_foreign(foreign(train), foreign(test))
    if names is not None:
        return _as_foreign(_stack_frames(train, test), foreign(train))
    if isinstance(train, list | tuple) and isinstance(test, list | tuple):
        return [*train, *test]
    if any(map(np.ma.isMaskedArray, sides)):
        return np.ma.concatenate([np.ma.asarray(side) for side in sides])
    # NumPy's own type for bytes would drop their final NULs.
    dtypes = (object if np.asarray(side).dtype.kind == "S" else None for side in sides)
    return np.concatenate([*map(np.asarray, sides, dtypes)])


def stack_at_one_precision(sides: Sequence[Any]) -> tuple[Any, list[str]]:
    """Stack X with floats at the coarser side's precision. Give any note on that."""
    stacked, notes = stack_rows(sides, "X"), [f"{COARSER}."]
    if sparse.issparse(stacked) or isinstance(stacked, np.ndarray | pd.Series):
        dtype = coarser_float([getattr(side, "dtype", None) for side in sides])
        if dtype is not None and stacked.dtype.kind == "f":
            return rounded_to(stacked, dtype), notes
    if len(sides) == 1 or not is_frame(stacked):
        return stacked, []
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
            cells = rounded_to(stacked.iloc[:, position], dtype)
            stacked.isetitem(position, cells.to_numpy())
    elif casts:
        narrowed = nw.nth(*casts).cast(nw.Float32)
        stacked = foreign(stacked).with_columns(narrowed).to_native()
    return stacked, notes if casts else []


def _as_foreign(frame: pd.DataFrame, like: Any) -> Any:
    columns = {
        name: cells.to_numpy()
        if isinstance(cells.dtype, np.dtype) and cells.dtype.kind != "O"
        else cells.astype(object).where(cells.notna(), None).tolist()
        for name, cells in frame.items()
    }
    return nw.from_dict(columns, backend=like.implementation).to_native()


def _stack_frames(train: Any, test: Any) -> pd.DataFrame:
    above, below = as_pandas(train), as_pandas(test)
    if not is_frame(test):
        below = below.set_axis(above.columns, axis=1)
    stacked = pd.concat([above, below])
    # Sides with different lists of categories have lost their type.
    for position, dtype in enumerate(above.dtypes):
        if isinstance(dtype, pd.CategoricalDtype):
            theirs = below.columns.get_indexer_for(above.columns[[position]])[0]
            cells = stacked.iloc[:, position]
            dtypes = dtype, below.iloc[:, theirs].dtype
            ordered = (d for d in dtypes if getattr(d, "ordered", False))
            holders = (d for d in ordered if cells.dropna().isin(d.categories).all())
            stacked.isetitem(position, cells.astype(next(holders, "category")).array)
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
        chunks = (a.chunks + b.cast(a.type).chunks for a, b in natives)
        return pa.table([*map(pa.chunked_array, chunks)], names=train.columns)
    above, below = zip(*pairs, strict=True)
    return nw.concat([train.select(above), test.select(below)]).to_native()


def _of_one_type(train: Any, test: Any) -> Sequence[Any]:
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
        enums = (dtype for dtype in (ours, theirs) if dtype == nw.Enum)
        shared = next((d for d in enums if seen <= {*d.categories}), nw.String)
    elif ours.is_temporal() and theirs.is_temporal():
        units = [None, "s", "ms", "us", "ns"]
        own, other = (getattr(dtype, "time_unit", None) for dtype in (ours, theirs))
        shared = theirs if units.index(other) > units.index(own) else ours
    return [s if s.dtype == shared else s.cast(shared) for s in (train, test)]
