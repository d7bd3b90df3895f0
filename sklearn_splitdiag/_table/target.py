"""Take the target out of whole tables that hold it."""

from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from . import containers
from .frames import foreign
from .matching import find_positions
from .reading import Data


def _names(table: Any) -> list[Any]:
    shape = containers.shape_of(table, "X")
    return containers.column_names(table) or list(range(shape[1] if shape[1:] else 1))


def _take_columns(table: Any, positions: list[int]) -> Any:
    if isinstance(table, pd.DataFrame):
        return table.iloc[:, positions]
    if sparse.issparse(table):
        return table.tocsr()[:, positions]
    return foreign(table)[:, positions].to_native()


def separate_target(
    data: Data, target: Any, columns: Any, stratify: Any
) -> tuple[Data, Any, Any]:
    """Give X and y apart, and `columns` and `stratify` as they then read."""
    if data.y is not None:
        raise ValueError(
            "target names a column of X as the target, but y is given too. Pass only "
            "one of the two."
        )
    # As frames, unnamed columns keep their positions for names.
    tables = [
        side
        if containers.is_frame(side) or sparse.issparse(side)
        else pd.DataFrame(dict(containers.as_columns(side, "X")))
        for side in data.X
    ]
    X, y = [], []
    for table, side in zip(tables, ("X_train", "X_test"), strict=True):
        names = _names(table)
        chosen = find_positions(names, target, f"In {side}, target")
        if not (others := np.setdiff1d(np.arange(len(names)), chosen).tolist()):
            raise ValueError("target names every column. Leave at least one feature.")
        X.append(_take_columns(table, others))
        y.append(_take_columns(table, chosen))
    targets = [names[position] for position in chosen]
    if isinstance(columns, list) and all(
        name in names for name in columns if not isinstance(name, bool)
    ):
        columns = [
            name for name in columns if isinstance(name, bool) or name not in targets
        ]
    keys = stratify if isinstance(stratify, list) else [stratify]
    if all(isinstance(key, str) for key in keys) and set(keys) & set(targets):
        stratify = tuple(
            _take_columns(t, find_positions(_names(t), keys, "stratify"))
            for t in tables
        )
    return Data(tuple(X), tuple(y), data.groups, data.sizes), columns, stratify
