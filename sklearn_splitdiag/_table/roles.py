"""Columns with a role other than feature: the target, groups, weights and place."""

from collections.abc import Hashable, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from .. import _limits
from . import containers
from .frames import foreign
from .matching import check_width, find_positions
from .reading import Inputs, per_side, read_columns

EARTH_RADIUS_KM = 6371.0088
_KEPT_FROM_THE_MODEL = "target", "groups", "sample_weight"


def _names(table: Any) -> Sequence[Any]:
    shape = containers.full_shape(table, "X")
    return containers.column_names(table) or range(shape[1] if shape[1:] else 1)


def names_columns(option: Any, X: Any) -> bool:
    """Whether an option names columns of X, rather than giving each row's value."""
    if np.isscalar(option):
        return True
    if not isinstance(option, list | tuple | pd.Index):
        return False
    names = _names(X)
    if pd.api.types.is_hashable(option) and option in names:
        return True
    return (
        len(option) != containers.count_rows(X, "X")
        and len(option) <= max(len(names), 2)
        and all(map(np.isscalar, option))
    )


def role_names(inputs: Inputs, **options: Any) -> dict[str, list[Hashable]]:
    """List the columns of X that each option names. Options with values have none."""
    X, roles = inputs.X[0], {}
    for role, wanted in options.items():
        if wanted is not None and (role == "target" or names_columns(wanted, X)):
            names = _names(X)
            is_one = isinstance(wanted, tuple) and wanted in names
            positions = find_positions(names, [wanted] if is_one else wanted, role)
            roles[role] = [names[position] for position in positions]
    return roles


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
    if not sparse.issparse(table):
        return _take_columns(table, others)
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
    names = _names(inputs.X[0])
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
            positions = find_positions(_names(table), wanted, option)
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


def _read_numbers(wanted: Any, inputs: Inputs, option: str) -> np.ndarray:
    """Give rows x columns of finite numbers, from columns of X or from values."""
    if names_columns(wanted, inputs.X[0]):
        columns = read_columns(inputs.X, "X", wanted, option)
    else:
        sides = [wanted] if len(inputs.X) == 1 else wanted
        if not isinstance(sides, list | tuple) or len(sides) != len(inputs.X):
            raise ValueError(
                f"{option} must name columns of X, or be a (train, test) pair."
            )
        per_side(option, sides, inputs.sizes)
        columns = read_columns(sides, option)
    if any(column.kind != "number" for column in columns):
        raise ValueError(f"{option} must hold numbers. Convert it with pd.to_numeric.")
    _limits.CELLS.check(inputs.n_rows * len(columns), option)
    numbers = np.column_stack([column.values + column.offset for column in columns])
    if (missing := np.flatnonzero(~np.isfinite(numbers).all(axis=1))).size:
        raise ValueError(
            f"{option} is missing or infinite for {missing.size:,} of the rows, first "
            f"at position {missing[0]}. Fill it in, or drop those rows."
        )
    return numbers


def read_weights(weights: Any, inputs: Inputs) -> np.ndarray:
    values, *others = _read_numbers(weights, inputs, "sample_weight").T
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


def read_coords(coords: Any, degrees: bool, inputs: Inputs) -> np.ndarray | None:
    if coords is None:
        if degrees:
            raise ValueError("degrees=True describes coords. Pass coords= too.")
        return None
    values = _read_numbers(coords, inputs, "coords")
    if degrees:
        check_degrees(values, "coords")
    return values


def check_degrees(coords: np.ndarray, option: str) -> None:
    if coords.shape[1] != 2:
        raise ValueError(
            f"With degrees=True, {option} is longitude then latitude; got "
            f"{coords.shape[1]} columns."
        )
    reach = np.abs(coords).max(axis=0)
    if reach[0] > 360 or reach[1] > 90:
        raise ValueError(
            f"With degrees=True, {option} is longitude then latitude, but its columns "
            f"reach {reach[0]:g} and {reach[1]:g}. Swap them or, if they are plain "
            "distances, leave degrees out."
        )


def on_sphere(coords: np.ndarray) -> np.ndarray:
    """Turn longitude and latitude into points in space, in kilometres."""
    longitude, latitude = np.radians(coords).T
    ring = np.cos(latitude)
    return EARTH_RADIUS_KM * np.column_stack(
        [ring * np.cos(longitude), ring * np.sin(longitude), np.sin(latitude)]
    )


def refuse_y_as_test_side(X: tuple[Any, Any], y: tuple[Any, Any]) -> None:
    """Refuse `audit_split(X, y)`, where a training and a test table are needed."""
    train, test = (containers.full_shape(side, "X") for side in X)
    is_y = train[0] == test[0] and np.prod(test[1:]) == 1 < np.prod(train[1:])
    if is_y and all(side is None for side in y):
        raise ValueError(
            "The second argument looks like y, but this call takes a training table "
            "and a test table. Split first, and pass *train_test_split(X, y); or, to "
            "judge a model by cross-validation, call audit_score(model, X, y)."
        )
