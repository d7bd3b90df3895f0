"""Take the target out of whole tables that hold it."""

from numbers import Integral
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


def _without(table: Any, positions: list[int], others: list[int]) -> Any:
    if not sparse.issparse(table):
        return _take_columns(table, others)
    # Emptied, not removed, since positions are the only names that it has.
    emptied = table.tocsr(copy=True)
    emptied.data[np.isin(emptied.indices, positions)] = 0
    emptied.eliminate_zeros()
    return emptied


def _is_position(key: Any) -> bool:
    return isinstance(key, Integral) and not isinstance(key, bool)


def separate_target(
    data: Data, target: Any, columns: Any, stratify: Any, time: Any
) -> tuple[Data, Any, Any, Any]:
    """Give X and y apart, and the options that choose columns as they then read."""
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
        X.append(_without(table, chosen, others))
        y.append(_take_columns(table, chosen))

    # Positions and masks refer to the tables as they were passed.
    names = _names(tables[0])
    chosen = find_positions(names, target, "target")
    if columns is not None and not callable(columns):
        kept = find_positions(names, columns, "columns")
        columns = [names[position] for position in kept if position not in chosen]
    if _is_position(time):
        time = names[find_positions(names, time, "time")[0]]
    keys = stratify if isinstance(stratify, list) else [stratify]
    if all(isinstance(key, str) or _is_position(key) for key in keys):
        stratify = tuple(
            _take_columns(t, find_positions(_names(t), keys, "stratify"))
            for t in tables
        )
    return Data(tuple(X), tuple(y), data.groups, data.sizes), columns, stratify, time
