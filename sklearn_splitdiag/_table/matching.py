"""Find columns by name or position, and pair those of the two sides."""

import math
from collections.abc import Hashable, Sequence
from difflib import get_close_matches
from numbers import Integral
from typing import Any

import numpy as np
import pandas as pd

from .. import _limits
from .._exceptions import quote
from . import containers
from .containers import Cells, as_key, as_lists, foreign

PASS_THE_SPLITS = (
    "Make the splits from your own table, and pass them instead of the splitter: "
    "list(cv.split(X, y))."
)


def side_names(what: str, sides: Sequence[Any]) -> list[str]:
    return [what] if len(sides) == 1 else [f"{what}_train", f"{what}_test"]


def find_positions(
    names: Sequence[Hashable], wanted: Any, option: str
) -> Sequence[int]:
    """Find columns by name or, failing that, by position. None stands for all."""
    if wanted is None:
        return range(len(names))
    if isinstance(wanted, slice):
        wanted = (
            range(len(names))[wanted]
            if isinstance(wanted.start or wanted.stop or 0, Integral)
            else pd.Series(names, names).loc[wanted]
        )
    keys = _as_keys(wanted, names)
    if _is_mask(keys, names):
        if len(keys) != len(names):
            raise ValueError(
                f"{option} is a mask of length {len(keys):,}, but X has "
                f"{len(names):,} columns. Give True or False for each column."
            )
        keys, names = np.flatnonzero(keys).tolist(), range(len(names))
    if not keys:
        raise ValueError(f"{option} is empty. Name at least one column of X.")
    by_name = {} if isinstance(names, range) else {n: i for i, n in enumerate(names)}
    positions = []
    for key in keys:
        if isinstance(key, Hashable) and key in by_name:
            positions.append(by_name[key])
        elif isinstance(key, Integral) and -len(names) <= int(key) < len(names):
            positions.append(int(key) % len(names))
        else:
            raise ValueError(_no_such_column(key, names, option))
    return list(dict.fromkeys(positions))


def _no_such_column(key: Any, names: Sequence[Hashable], option: str) -> str:
    message = f"{option} names {key!r}, which is not a column of X."
    if isinstance(key, str) and isinstance(names[0], Integral) and names[0] == 0:
        return (
            f"{message} Here X has no column names, so pass a frame. If RFECV, LassoCV "
            f"or the like dropped them: {PASS_THE_SPLITS}"
        )
    spelled = {name.casefold(): name for name in names if isinstance(name, str)}
    if close := get_close_matches(str(key).casefold(), spelled, 1, cutoff=0.8):
        message += f" Did you mean {spelled[close[0]]!r}?"
    return f"{message} Its columns are {quote(names, 8)}."


def _as_keys(wanted: Any, names: Sequence[Hashable]) -> list[Any]:
    if isinstance(wanted, pd.Series) and wanted.dtype.kind == "b":
        # As in pandas, a mask that is labelled with the columns goes by its labels.
        chosen = dict(zip(map(as_key, wanted.index), wanted, strict=True))
        if len(wanted) == len(names) and all(name in chosen for name in names):
            return [chosen[name] for name in names]
    if hasattr(wrapped := foreign(wanted), "to_list"):
        wanted = wrapped.to_list()
    return list(map(as_key, wanted if pd.api.types.is_list_like(wanted) else [wanted]))


def _is_mask(keys: list[Any], names: Sequence[Hashable]) -> bool:
    if not keys or not all(isinstance(key, bool | np.bool_) for key in keys):
        return False
    # `get_dummies` of a boolean column names its columns False and True.
    named = {name for name in names if isinstance(name, bool | np.bool_)}
    return len(keys) == len(names) or not named.issuperset(keys)


def is_selection(result: Any, X: Any, n_rows: int) -> bool:
    """Whether a function of X returned a choice of columns, rather than features."""
    if isinstance(result, str | slice):
        return True
    is_list = isinstance(result, list | tuple | pd.Index | pd.Series | np.ndarray)
    if not is_list or getattr(result, "ndim", 1) != 1:
        return False
    if len(result) > len(containers.names_or_positions(X)) > 1:
        return False
    known = set(containers.column_names(X) or [])
    are_names = all(isinstance(k, Hashable) and as_key(k) in known for k in result)
    if len(result) == n_rows:
        # One value for each row, unless they are all different columns' names.
        return are_names and len({k for k in result if isinstance(k, str)}) == n_rows
    return are_names or all(isinstance(k, str | Integral | np.bool_) for k in result)


def match_columns(
    sides: Sequence[Any], what: str, wanted: Any = None, option: str = "columns"
) -> list[tuple[Hashable, list[Cells]]]:
    """Pair the sides' columns: by name if both are frames, otherwise by position."""
    shapes = [containers.full_shape(side, what) for side in sides]
    n_rows = sum(shape[0] for shape in shapes)
    if wanted is None:
        check_width(n_rows, math.prod(shapes[0][1:]), what)
    if max(map(len, shapes)) > 2 and len({s[1:] for s in shapes} - {()}) > 1:
        raise ValueError(
            f"Rows of {what}_train have shape {shapes[0][1:]}, but those of "
            f"{what}_test have {shapes[1][1:]}. Give both the same shape."
        )
    if any(isinstance(s, list | tuple) and containers.is_ragged(s) for s in sides):
        # On the other side, the lists may all be as long by chance.
        sides = [as_lists(s) if isinstance(s, list | tuple) else s for s in sides]
    first, *others = map(containers.as_columns, sides, side_names(what, sides))
    if not (names := [name for name, _ in first]):
        raise ValueError(f"{what} has no columns. Pass at least one.")
    chosen = find_positions(names, wanted, option)
    check_width(n_rows, len(chosen), what)
    matched = [(names[i], [first[i][1]]) for i in chosen]
    for other in others:
        if (what == "X" or len(names) > 1) and all(map(containers.is_frame, sides)):
            partners, ours = dict(other), dict(matched)
            theirs = partners if wanted is None else partners.keys() & ours
            containers.check_same_columns(ours, theirs, what)
            found = [partners[name] for name, _ in matched]
        elif len(other) == len(names):
            found = [other[i][1] for i in chosen]
        else:
            raise ValueError(
                f"{what}_train has {len(names)} columns, but {what}_test has "
                f"{len(other)}. Give both the same columns."
            )
        for (_, cells), partner in zip(matched, found, strict=True):
            cells.append(partner)
    return matched


def check_width(n_rows: int, n_columns: int, what: str) -> None:
    _limits.COLUMNS.check(n_columns, what)
    _limits.CELLS.check(n_rows * n_columns, what)


def require_present(
    is_missing: np.ndarray, sizes: Sequence[int], subject: str, remedy: str
) -> None:
    """Refuse missing values among the pooled rows of sides that have these sizes."""
    if not (missing := np.flatnonzero(is_missing)).size:
        return
    first, place = missing[0], " of the training rows" if len(sizes) == 2 else ""
    if first >= sizes[0]:
        first, place = first - sizes[0], " of the test rows"
    raise ValueError(
        f"{subject} is missing for {missing.size:,} of the rows, first at position "
        f"{first}{place}. {remedy}"
    )
