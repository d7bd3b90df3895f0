"""Columns with a role other than feature: the target, groups and weights."""

from collections.abc import Hashable
from dataclasses import replace
from itertools import pairwise
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from .. import _limits
from . import containers
from .frames import foreign
from .inputs import Inputs
from .lookup import read_numbers
from .matching import check_width, find_positions

_KEPT_FROM_THE_MODEL = "target", "groups", "sample_weight"


def _take_columns(table: Any, positions: list[int]) -> Any:
    if isinstance(table, pd.DataFrame):
        return table.iloc[:, positions]
    if sparse.issparse(table):
        return table.tocsr()[:, positions]
    return foreign(table)[:, positions].to_native()


def flat(table: Any) -> Any:
    """Give a table of one column as a model takes y."""
    if isinstance(table, np.ndarray):
        return table[:, 0]
    if isinstance(table, pd.DataFrame):
        return table.iloc[:, 0]
    return foreign(table)[:, 0].to_native()


def _without(table: Any, positions: list[int]) -> Any:
    others = np.setdiff1d(np.arange(table.shape[1]), positions).tolist()
    if not others:
        raise ValueError(
            "target, groups and sample_weight name every column. Leave at least one "
            "feature."
        )
    if isinstance(table, pd.DataFrame):
        # Slices share the caller's values, where a list of positions would copy them.
        ends = pairwise([-1, *sorted(set(positions)), table.shape[1]])
        return pd.concat(
            [table.iloc[:, a + 1 : b] for a, b in ends if b > a + 1], axis=1
        )
    if not sparse.issparse(table):
        return _take_columns(table, others)
    _limits.CELLS.check(table.nnz, "X")
    # Emptied, not removed, since positions are the only names that it has.
    emptied = table.tocsr(copy=True)
    emptied.data[np.isin(emptied.indices, positions)] = 0
    emptied.eliminate_zeros()
    return emptied


def take_out(
    inputs: Inputs, roles: dict[str, list[Hashable]], columns: Any
) -> tuple[Inputs, Any]:
    """Move the target, groups and weights out of X. Give `columns` as it then reads."""
    moved = {role: roles[role] for role in _KEPT_FROM_THE_MODEL if role in roles}
    if not moved:
        return inputs, columns
    if "target" in moved and inputs.y is not None:
        raise ValueError(
            "target names a column of X as the target, but y is given too. Pass only "
            "one of the two."
        )
    names = inputs.names
    if columns is None and not sparse.issparse(inputs.X[0]):
        check_width(inputs.n_rows, len(names), "X")
    X: list[Any] = []
    values: dict[str, list[Any]] = {role: [] for role in moved}
    for table, side in zip(inputs.X, ("X_train", "X_test"), strict=False):
        if not containers.is_frame(table) and not sparse.issparse(table):
            # As frames, unnamed columns keep their positions for names.
            cells = dict(containers.as_columns(table, "X"))
            table = pd.DataFrame(cells, copy=False)
        taken = []
        for role, wanted in moved.items():
            option = role if len(inputs.X) == 1 else f"In {side}, {role}"
            positions = find_positions(
                containers.names_or_positions(table), wanted, option
            )
            columns_taken = _take_columns(table, positions)
            is_sparse = sparse.issparse(table)
            values[role].append(columns_taken.toarray() if is_sparse else columns_taken)
            taken += positions
        X.append(_without(table, taken))
    if columns is not None and not callable(columns):
        # Positions and masks refer to the tables as they were passed.
        gone = {name for wanted in moved.values() for name in wanted}
        chosen = (names[i] for i in find_positions(names, columns, "columns"))
        columns = [name for name in chosen if name not in gone]
    y, groups = (tuple(values.get(role, ())) for role in ("target", "groups"))
    return replace(
        inputs, X=tuple(X), y=y or inputs.y, groups=groups or inputs.groups
    ), columns


def read_weights(weights: Any, inputs: Inputs) -> np.ndarray:
    values, *others = read_numbers(weights, inputs, "sample_weight").T
    if others:
        raise ValueError(
            f"sample_weight has {1 + len(others)} columns. Pass one number a row."
        )
    if (negative := np.flatnonzero(values < 0)).size:
        raise ValueError(
            f"sample_weight is negative for {negative.size:,} of the rows, first at "
            f"position {negative[0]}. Pass weights of 0 or more."
        )
    if not all(side.any() for side in np.split(values, np.cumsum(inputs.sizes)[:-1])):
        raise ValueError("sample_weight is 0 for every row. Give some rows a weight.")
    return values
