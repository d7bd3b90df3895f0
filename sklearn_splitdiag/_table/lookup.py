"""Options that either name columns of X, or give a value for each row."""

from collections.abc import Hashable, Sequence
from datetime import date
from decimal import Decimal
from numbers import Integral
from typing import Any
from uuid import UUID

import numpy as np
import pandas as pd
from scipy import sparse

from .. import _limits
from .._exceptions import quote
from . import containers
from .containers import Cells, take_columns
from .groups import Groups, check_spellings, number_distinct, read_group_column
from .inputs import Inputs, per_side
from .matching import PASS_THE_SPLITS, find_positions, require_present
from .model import Column
from .reading import read_columns


def is_one_name(option: Any, inputs: Inputs) -> bool:
    if isinstance(option, tuple):
        return pd.api.types.is_hashable(option) and option in inputs.names
    return isinstance(option, str | bytes) or not hasattr(option, "__len__")


def names_columns(option: Any, inputs: Inputs) -> bool:
    """Whether an option names columns of X, rather than giving each row's value."""
    if is_one_name(option, inputs):
        return True
    if not isinstance(option, list | tuple | pd.Index):
        return False
    is_long = len(option) > max(len(inputs.names), 2)
    if is_long or not all(is_one_name(key, inputs) for key in option):
        return False
    are_text = all(isinstance(key, str) and key in inputs.names for key in option)
    return len(option) != inputs.n_rows or (are_text and len({*option}) == len(option))


def role_names(inputs: Inputs, **options: Any) -> dict[str, list[Hashable]]:
    """List the columns of X that each option names. Options with values have none."""
    roles = {}
    for role, wanted in options.items():
        if wanted is not None and (role == "target" or names_columns(wanted, inputs)):
            inputs.require_features(role)
            keys = [wanted] if is_one_name(wanted, inputs) else wanted
            positions = find_positions(inputs.names, keys, role)
            roles[role] = [inputs.names[position] for position in positions]
    return roles


def require_names(wanted: Any, inputs: Inputs, option: str) -> None:
    """Refuse values where they could not follow the rows, as in nested folds."""
    if wanted is not None and not names_columns(wanted, inputs):
        raise ValueError(
            f"Here {option} must name a column of X; got a {type(wanted).__name__}. "
            "Put the values in a column: they must follow the rows when X is a subset."
        )


def find_cells(
    wanted: Any, inputs: Inputs, option: str
) -> tuple[Hashable, list[Cells]]:
    """Give the name, and each side's cells, of a column or of values passed instead."""
    if not is_one_name(wanted, inputs):
        if names_columns(wanted, inputs) and len(inputs.X) == 1:
            raise ValueError(f"{option} must name one column of X; got {wanted!r}.")
        sides = sides_of(wanted, inputs, option)
        return option, [only_cells(side, option) for side in sides]
    inputs.require_features(option)
    train, *others = inputs.X
    name, first = _named_cells(wanted, train, option)
    # A position is one among the training columns, and frames match by name.
    key = name if all(map(containers.is_frame, inputs.X)) else wanted
    return name, [first, *(_named_cells(key, X, option)[1] for X in others)]


def read_numbers(wanted: Any, inputs: Inputs, option: str) -> np.ndarray:
    """Give rows x columns of finite numbers, from columns of X or from values."""
    if names_columns(wanted, inputs):
        keys = [wanted] if is_one_name(wanted, inputs) else wanted
        columns = read_columns(inputs.X, "X", keys, option)
    else:
        columns = read_columns(sides_of(wanted, inputs, option), option)
    _limits.CELLS.check(inputs.n_rows * len(columns), option)
    numbers = np.column_stack([_as_numbers(column, option) for column in columns])
    remedy = "Give each a finite number, or drop those rows."
    require_present(~np.isfinite(numbers).all(axis=1), inputs.sizes, option, remedy)
    return numbers


def _as_numbers(column: Column, option: str) -> np.ndarray:
    if column.kind == "number":
        return column.values + column.offset
    if pd.api.types.infer_dtype(column.levels) == "boolean":
        return column.per_row(column.levels.astype(float))
    odd = column.levels[pd.isna(pd.to_numeric(column.levels, errors="coerce"))]
    held = f"values such as {odd[0]!r}" if len(odd) else "something else"
    raise ValueError(
        f"{option} must hold numbers, but column {column.name!r} holds {held}. "
        "Convert it with pd.to_numeric."
    )


def refuse_subset_of_columns(wanted: Any, inputs: Inputs, option: str) -> None:
    """Refuse a position in the lone features that `SequentialFeatureSelector` tries.

    It starts with one column at a time, so position 0 is then each feature in turn.
    Unsorted fractions are a feature rather than a time or a key.
    """
    X = inputs.X[0]
    is_lone = isinstance(X, np.ndarray) and X.shape[1:] == (1,) and X.dtype.kind == "f"
    if not is_lone or inputs.y is None or not isinstance(wanted, Integral):
        return
    if (X % 1).any() and (np.diff(X[:, 0]) < 0).any():
        raise ValueError(
            f"{option}={wanted} is a position, but X is one unnamed column that looks "
            "like a feature, as SequentialFeatureSelector passes each in turn. "
            f"{PASS_THE_SPLITS} If it is the right column, pass a frame."
        )


def only_cells(values: Any, option: str) -> Cells:
    (_, cells), *others = containers.as_columns(values, option)
    if others:
        raise ValueError(
            f"{option} has {1 + len(others)} columns. Pass one value for each row."
        )
    return cells


def sides_of(values: Any, inputs: Inputs, option: str) -> Sequence[Any]:
    sides = [values] if len(inputs.X) == 1 else values
    if not isinstance(sides, list | tuple) or len(sides) != len(inputs.X):
        raise ValueError(
            f"{option} must name a column of X, or be a (train, test) pair of arrays; "
            f"got a {type(values).__name__} of length {len(values):,}."
        )
    per_side(option, sides, inputs.sizes)
    return sides


def _named_cells(wanted: Any, X: Any, option: str) -> tuple[Hashable, Cells]:
    if isinstance(wanted, bool | slice) or not isinstance(wanted, Hashable):
        raise ValueError(f"{option} must name one column of X; got {wanted!r}.")
    names = containers.names_or_positions(X)
    if isinstance(X, pd.DataFrame | pd.Series) and wanted not in names:
        if wanted is not None and wanted in X.index.names:
            level = X.index.get_level_values(X.index.names.index(wanted))
            return wanted, only_cells(level, option)
        is_dated = isinstance(X.index, pd.DatetimeIndex | pd.PeriodIndex)
        if is_dated and option == "time" and isinstance(wanted, str):
            raise ValueError(
                f"time names {wanted!r}, which is not a column of X or its index. Its "
                f"columns are {quote(names, 8)}. To use the dates of the index, pass "
                f"X.rename_axis({wanted!r})."
            )
    if containers.is_frame(X) or sparse.issparse(X):
        (position,) = find_positions(names, [wanted], option)
        return names[position], only_cells(take_columns(X, [position]), option)
    columns = containers.as_columns(X, "X")
    return columns[find_positions([name for name, _ in columns], [wanted], option)[0]]


def read_labels_of(wanted: Any, inputs: Inputs, option: str) -> list[Groups]:
    """Number the values of each column or index level that an option names."""
    keys = [wanted] if is_one_name(wanted, inputs) else list(wanted)
    if not keys:
        raise ValueError(f"{option} is empty. Name at least one column of X.")
    if not all(is_one_name(key, inputs) for key in keys) or len(keys) >= inputs.n_rows:
        require_names(wanted, inputs, option)
    columns = dict(find_cells(key, inputs, option) for key in keys)
    return [
        read_group_column(f"{option} column {name!r}", sides)
        for name, sides in columns.items()
    ]


def read_key(key: Any, inputs: Inputs) -> tuple[np.ndarray, list[str]]:
    """Number the rows' keys, and spell each in the one way that is hashed."""
    require_names(key, inputs, "key")
    refuse_subset_of_columns(key, inputs, "key")
    name, (cells,) = find_cells(key, inputs, "key")
    subject = f"key column {name!r}"
    try:
        codes, levels = pd.factorize(cells)
    except TypeError as error:
        raise ValueError(
            f"{subject} holds {error}. Make it a column of text or whole numbers."
        ) from error
    remedy = "Give each a key."
    if levels.dtype.kind in "iu":
        require_present(codes < 0, inputs.sizes, subject, remedy)
        return codes, list(map(str, levels.tolist()))
    # As Python floats, float32 keys would not show that they have lost digits.
    as_stored = levels.dtype.kind == "f"
    values = np.asarray(levels) if as_stored else pd.Series(levels).tolist()
    spelled = [_spell_key(value, subject) for value in values]
    pairs = zip(spelled, values, strict=True)
    is_blank = [not (t if isinstance(v, bytes) else t.strip()) for t, v in pairs]
    require_present(np.array([*is_blank, True])[codes], inputs.sizes, subject, remedy)
    # Cells that differ, such as 7 and "7", may be one key.
    merged, distinct = number_distinct(spelled)
    check_spellings(subject, distinct)
    return merged[codes], distinct


def _spell_key(value: Any, subject: str) -> str:
    """Every stored `HashSplit` depends on these spellings: they may never change."""
    if isinstance(value, str | UUID):
        return str(value)
    if isinstance(value, bytes):
        text = value.decode("utf-8", "surrogateescape")
        # Arrow, polars and many databases hand a UUID over as its 16 bytes.
        is_uuid = len(value) == 16 and not text.isprintable()
        return str(UUID(bytes=value)) if is_uuid else text
    if isinstance(value, Integral | np.bool_):
        return str(int(value))
    if isinstance(value, Decimal) and value.is_finite():
        return str(int(value)) if value == int(value) else f"{value:f}".rstrip("0")
    if isinstance(value, float | np.floating):
        if not np.spacing(np.abs(value)) <= 1:
            raise ValueError(
                f"{subject} holds {value}, which as a float has lost its last digits. "
                "Read the column as integers or as text."
            )
        if value == int(value):
            return str(int(value))
        return np.format_float_positional(float(value))
    if isinstance(value, date | np.datetime64 | pd.Period):
        moment = pd.Timestamp(getattr(value, "start_time", value))
        in_utc = moment.tz_convert(None) if moment.tzinfo else moment
        return in_utc.isoformat().removesuffix("T00:00:00")
    raise ValueError(
        f"{subject} holds {type(value).__name__} objects, such as {value!r}, which "
        "have no lasting spelling. Make it a column of text or whole numbers."
    )
