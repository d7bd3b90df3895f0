"""Give some columns other values, and leave X fit for the same model."""

from collections.abc import Hashable, Mapping, Sequence
from numbers import Integral
from typing import Any

import narwhals.stable.v2 as nw
import numpy as np
import pandas as pd
from scipy import sparse

from .containers import column_names, shape_of


def holds_columns(X: Any, names: Sequence[Hashable]) -> bool:
    """Whether X has these columns by name or, if it has no names, by position."""
    if (known := column_names(X)) is not None:
        return all(name in known for name in names)
    is_matrix = len(shape_of(_as_matrix(X), "X")) == 2
    return is_matrix and all(isinstance(name, Integral) for name in names)


def with_constant_columns(X: Any, names: Sequence[Hashable]) -> Any:
    """Copy X with one of its own values all down each named column."""
    if (known := column_names(X)) is None:
        X = _as_matrix(X)
        if sparse.issparse(X):
            is_blanked = np.isin(np.arange(X.shape[1]), np.array(names))
            return X @ sparse.diags_array(1.0 - is_blanked)
        X = X.copy()
        for name in names:
            X[:, name] = X[pd.notna(X[:, name]).argmax(), name]
        return X
    if isinstance(X, pd.DataFrame):
        X = X.copy(deep=False)
        for position in map(known.index, names):
            cells = X.iloc[:, position]
            first = np.full(len(X), cells.notna().argmax())
            X.isetitem(position, cells.array.take(first))
        return X
    frame = nw.from_native(X, eager_only=True)
    first = np.zeros(len(frame), dtype=int)
    constant = (frame[str(name)].drop_nulls()[first] for name in names)
    return frame.with_columns(constant).to_native()


def with_columns_replaced(X: Any, numbers: Mapping[Hashable, np.ndarray]) -> Any:
    """Copy X with new numbers in the named columns."""
    if (known := column_names(X)) is None:
        X, values = _as_matrix(X), np.column_stack(list(numbers.values()))
        if sparse.issparse(X):
            places = sparse.eye_array(X.shape[1], format="csr")[list(numbers)]
            return (
                with_constant_columns(X, [*numbers]) + sparse.csr_array(values) @ places
            )
        X = X.astype(np.result_type(X, np.float32))
        X[:, list(numbers)] = values
        return X
    if isinstance(X, pd.DataFrame):
        X = X.copy(deep=False)
        for name, values in numbers.items():
            X.isetitem(known.index(name), values)
        return X
    frame = nw.from_native(X, eager_only=True)
    new = (
        nw.new_series(str(name), values, backend=frame.implementation)
        for name, values in numbers.items()
    )
    return frame.with_columns(new).to_native()


def with_cells_of(X: Any, other: Any, name: Any) -> Any:
    """Copy X with one column from a table of the same kind and length."""
    if (known := column_names(X)) is None:
        cells = _as_matrix(other)
        if sparse.issparse(cells):
            return with_columns_replaced(X, {name: cells.tocsc()[:, [name]].toarray()})
        X = _as_matrix(X).astype(np.result_type(_as_matrix(X), np.asarray(cells)))
        X[:, name] = np.asarray(cells)[:, name]
        return X
    if isinstance(X, pd.DataFrame):
        X = X.copy(deep=False)
        X.isetitem(known.index(name), pd.DataFrame(other)[name].array)
        return X
    frame, cells = (nw.from_native(each, eager_only=True) for each in (X, other))
    return frame.with_columns(cells[name]).to_native()


def _as_matrix(X: Any) -> Any:
    is_matrix = sparse.issparse(X) or isinstance(X, np.ndarray)
    return X if is_matrix else np.array(X, dtype=object)
