"""Find columns by name or position, and pair those of the two sides."""

from collections.abc import Hashable, Sequence
from numbers import Integral
from typing import Any

import numpy as np
import pandas as pd

from .. import _limits
from .._exceptions import quote
from . import containers
from .containers import Cells


def side_names(what: str, sides: Sequence[Any]) -> list[str]:
    return [what] if len(sides) == 1 else [f"{what}_train", f"{what}_test"]


def find_positions(names: Sequence[Hashable], wanted: Any, option: str) -> list[int]:
    """Find columns by name or, failing that, by position."""
    if isinstance(wanted, slice):
        wanted = (
            range(len(names))[wanted]
            if isinstance(wanted.start or wanted.stop or 0, Integral)
            else pd.Series(names, names).loc[wanted]
        )
    keys = list(wanted) if pd.api.types.is_list_like(wanted) else [wanted]
    if len(keys) == len(names) and all(isinstance(k, bool | np.bool_) for k in keys):
        keys = [name for name, chosen in zip(names, keys, strict=True) if chosen]
    if not keys:
        raise ValueError(f"{option} is empty. Name at least one column of X.")
    by_name = (
        {} if isinstance(names, range) else {name: i for i, name in enumerate(names)}
    )
    positions = []
    for key in keys:
        if isinstance(key, Hashable) and key in by_name:
            positions.append(by_name[key])
        elif isinstance(key, Integral) and -len(names) <= int(key) < len(names):
            positions.append(int(key) % len(names))
        else:
            hint = (
                " Here X has no column names: use positions." if names[0] == 0 else ""
            )
            raise ValueError(
                f"{option} names {key!r}, which is not a column of X. Its columns "
                f"are {quote(names, 8)}.{hint}"
            )
    return list(dict.fromkeys(positions))


def match_columns(
    sides: Sequence[Any], what: str, wanted: Any = None, option: str = "columns"
) -> list[tuple[Hashable, list[Cells]]]:
    """Pair the sides' columns: by name if both are frames, otherwise by position."""
    shapes = [containers.shape_of(side, what) for side in sides]
    n_rows = sum(shape[0] for shape in shapes)
    if wanted is None and len(shapes[0]) == 2:
        _check_width(n_rows, shapes[0][1], what)
    first, *others = map(containers.as_columns, sides, side_names(what, sides))
    names = [name for name, _ in first]
    if not names:
        raise ValueError(f"{what} has no columns. Pass at least one.")
    chosen = (
        range(len(names)) if wanted is None else find_positions(names, wanted, option)
    )
    _check_width(n_rows, len(chosen), what)
    matched = [(names[i], [first[i][1]]) for i in chosen]
    for other in others:
        if all(map(containers.is_frame, sides)) and (what == "X" or len(names) > 1):
            by_name = dict(other)
            chosen_names = [names[i] for i in chosen]
            present = (
                by_name if wanted is None else [n for n in chosen_names if n in by_name]
            )
            containers.check_same_columns(chosen_names, list(present), what)
            partners = [by_name[name] for name in chosen_names]
        elif len(other) == len(names):
            partners = [other[i][1] for i in chosen]
        else:
            raise ValueError(
                f"{what}_train has {len(names)} columns, but {what}_test has "
                f"{len(other)}. Give both the same columns."
            )
        for (_, cells), partner in zip(matched, partners, strict=True):
            cells.append(partner)
    return matched


def _check_width(n_rows: int, n_columns: int, what: str) -> None:
    _limits.COLUMNS.check(n_columns, what)
    _limits.CELLS.check(n_rows * n_columns, what)
