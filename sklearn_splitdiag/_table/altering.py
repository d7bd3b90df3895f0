"""Make altered copies of X for the caller's code, and read what that code returns."""

from collections.abc import Hashable, Mapping, Sequence
from functools import partial
from itertools import pairwise
from numbers import Integral
from typing import Any

import narwhals.stable.v2 as nw
import numpy as np
import pandas as pd
from scipy import sparse

from .containers import (
    Cells,
    as_columns,
    column_names,
    foreign,
    take_columns,
    take_rows,
)
from .dates import parse_dates, read_dates, read_durations
from .kinds import NUMERIC, as_floats, family_of


def holds_columns(X: Any, names: Sequence[Hashable]) -> bool:
    """Whether X has these columns by name or, if it has no names, by position."""
    if (known := column_names(X)) is not None:
        return all(name in known for name in names)
    return _as_matrix(X).ndim == 2 and all(isinstance(n, Integral) for n in names)


def _as_matrix(X: Any) -> Any:
    is_matrix = sparse.issparse(X) or isinstance(X, np.ndarray)
    return X if is_matrix else np.array(X, dtype=object)


def _cells(frame: Any, name: Hashable) -> Any:
    """Give a frame's column in its own type, to be indexed by position."""
    if isinstance(frame, pd.DataFrame):
        return frame.iloc[:, (column_names(frame) or []).index(name)].array
    return foreign(frame)[name]


def with_columns_replaced(X: Any, new: Mapping[Any, Any]) -> Any:
    """Copy X with new numbers in the named columns or, in a frame, any cells."""
    if (known := column_names(X)) is None:
        X, values = _as_matrix(X), np.column_stack(list(new.values()))
        if sparse.issparse(X):
            places = sparse.eye_array(X.shape[1], format="csr")[list(new)]
            return with_constant_columns(X, [*new]) + sparse.csr_array(values) @ places
        X = X.astype(np.result_type(X, np.float32))
        X[:, list(new)] = values
        return X
    if isinstance(X, pd.DataFrame):
        X = X.copy(deep=False)
        for name, cells in new.items():
            X.isetitem(known.index(name), cells)
        return X
    frame = foreign(X)
    as_series = partial(nw.new_series, backend=frame.implementation)
    columns = (
        c if isinstance(c, nw.Series) else as_series(n, c) for n, c in new.items()
    )
    return frame.with_columns(columns).to_native()


def with_constant_columns(X: Any, names: Sequence[Hashable]) -> Any:
    """Copy X with one of its own values all down each named column."""
    if sparse.issparse(X):
        is_blanked = np.isin(np.arange(X.shape[1]), np.array(names))
        return X @ sparse.diags_array(1.0 - is_blanked)
    if column_names(X) is None:
        X = _as_matrix(X).copy()
        for name in names:
            X[:, name] = X[pd.notna(X[:, name]).argmax(), name]
        return X
    constant = {}
    for name in names:
        cells = _cells(X, name)
        missing = cells.is_null() if isinstance(cells, nw.Series) else cells.isna()
        constant[name] = cells[np.full(len(cells), np.asarray(missing).argmin())]
    return with_columns_replaced(X, constant)


def with_cells_of(X: Any, other: Any, name: Any) -> Any:
    """Copy X with one column from a table of the same kind and length."""
    if column_names(X) is not None:
        return with_columns_replaced(X, {name: _cells(other, name)})
    cells = take_columns(_as_matrix(other), [name])
    if sparse.issparse(X):
        return with_columns_replaced(X, {name: cells})
    X = _as_matrix(X).astype(np.result_type(_as_matrix(X), cells))
    X[:, [name]] = np.asarray(cells)
    return X


def altered_copy(data: Any, rows: np.ndarray, donors: Mapping[int, np.ndarray]) -> Any:
    """Copy some rows. In the columns at some positions, each takes its donor's cell.

    Cells come from the same column, so they keep its type and its range.
    """
    copy = take_rows(data, rows)
    if not isinstance(data, pd.DataFrame):
        cells = (take_rows(take_columns(data, [i]), donors[i][rows]) for i in donors)
        return foreign(copy).with_columns(foreign(c)[:, 0] for c in cells).to_native()
    copy = copy.copy()
    for position, donor in donors.items():
        copy.isetitem(position, data.iloc[:, position].array.take(donor[rows]))
    # Code that joins new columns to a numbered frame counts on numbers without holes.
    return copy.reset_index(drop=True) if is_numbered(data.index) else copy


def is_numbered(index: pd.Index) -> bool:
    return index.equals(pd.RangeIndex(len(index)))


def without_positions(table: Any, positions: list[int]) -> Any:
    """Leave some columns out of a frame, or empty them in a sparse matrix."""
    if sparse.issparse(table):
        # Not removed, since positions are the only names that it has.
        emptied = table.tocsr(copy=True)
        emptied.data[np.isin(emptied.indices, positions)] = 0
        emptied.eliminate_zeros()
        return emptied
    if isinstance(table, pd.DataFrame):
        # Slices share the caller's values, where a list of positions would copy them.
        ends = pairwise([-1, *sorted(set(positions)), table.shape[1]])
        return pd.concat([table.iloc[:, a + 1 : b] for a, b in ends], axis=1)
    return take_columns(table, [i for i in range(table.shape[1]) if i not in positions])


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
    return {name: _plain(cells) for name, cells in as_columns(table, "X")}


def dense(values: Any) -> np.ndarray:
    return values.toarray()[:, 0] if sparse.issparse(values) else values


def index_columns(table: Any) -> dict[Hashable, np.ndarray]:
    """Give the levels of a pandas index. Those without a name go by their number."""
    if not isinstance(table, pd.DataFrame | pd.Series):
        return {}
    return {
        ("level", i) if name is None else name: _plain(table.index.get_level_values(i))
        for i, name in enumerate(table.index.names)
    }


def _plain(cells: Cells) -> np.ndarray:
    """Give numbers as such, dates as seconds since 1970, and anything else as text."""
    series = pd.Series(cells)
    if isinstance(series.dtype, pd.CategoricalDtype):
        series = series.astype(object)
    if isinstance(series.dtype, np.dtype) and series.dtype.kind in "iuf":
        return series.to_numpy(copy=True)
    if (family := family_of(series)) in NUMERIC or series.isna().all():
        return as_floats(series).astype(float)
    if family == "dates":
        return read_dates(series).sum(axis=0)
    if family == "durations":
        return read_durations(series)
    is_text = pd.api.types.infer_dtype(series) == "string"
    codes, levels = pd.factorize(series if is_text else series.map(str, "ignore"))
    if (dates := parse_dates(np.asarray(levels))) is not None:
        return np.append(dates.sum(axis=0), np.nan)[codes]
    return np.append(np.asarray(levels, dtype=object), [None])[codes]
