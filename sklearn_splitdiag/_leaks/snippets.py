"""The code in a cure, spelled so that it runs on the caller's kind of table."""

from collections.abc import Hashable
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from .._table.containers import is_frame


def _as_matrix(X: Any) -> str | None:
    """Spell X as something that takes `[:, columns]`, if that is what it is."""
    if sparse.issparse(X):
        return "X.tocsr()"
    return "X" if isinstance(X, np.ndarray) and X.ndim == 2 else None


def column_of(X: Any, name: Hashable) -> str | None:
    if is_frame(X) or getattr(getattr(X, "dtype", None), "names", None):
        return f"X[{name!r}]"
    if sparse.issparse(X):
        return f"X.tocsr()[:, [{name}]].toarray()"
    return _as_matrix(X) and f"X[:, {name}]"


def without_columns(X: Any, names: list[Hashable]) -> str | None:
    if is_frame(X):
        return f"X.drop({'columns=' * isinstance(X, pd.DataFrame)}{names!r})"
    matrix = _as_matrix(X)
    return matrix and f"{matrix}[:, ~np.isin(range(X.shape[1]), {names!r})]"
