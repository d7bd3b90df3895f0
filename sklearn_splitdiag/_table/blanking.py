"""Take the information out of some columns, and leave X fit for the same model."""

from collections.abc import Hashable, Sequence
from numbers import Integral
from typing import Any

import narwhals as nw
import numpy as np
import pandas as pd
from scipy import sparse

from .containers import column_names, shape_of


def with_constant_columns(X: Any, names: Sequence[Hashable]) -> Any:
    """Copy X with one value all down each named column. Give None if one is absent."""
    known = column_names(X)
    if known is None:
        X = (
            X
            if sparse.issparse(X) or isinstance(X, np.ndarray)
            else np.array(X, dtype=object)
        )
        shape = shape_of(X, "X")
        if len(shape) != 2 or not all(isinstance(name, Integral) for name in names):
            return None
        if sparse.issparse(X):
            return X @ sparse.diags_array(1.0 - np.isin(np.arange(shape[1]), names))  # type: ignore[arg-type]
        X = X.copy()
        for name in names:
            X[:, name] = X[pd.notna(X[:, name]).argmax(), name]
        return X
    if any(name not in known for name in names):
        return None
    if isinstance(X, pd.DataFrame):
        X = X.copy()
        for position in map(known.index, names):
            cells = X.iloc[:, position]
            X.isetitem(
                position, cells.array.take(np.full(len(X), cells.notna().argmax()))
            )
        return X
    frame = nw.from_native(X, eager_only=True)
    first = np.zeros(len(frame), dtype=int)
    return frame.with_columns(
        frame[str(name)].drop_nulls()[first] for name in names
    ).to_native()
