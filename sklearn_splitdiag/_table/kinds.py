"""Decide what a column holds, and code it on the pooled rows."""

import re
from collections.abc import Callable, Hashable, Sequence
from dataclasses import replace
from itertools import chain
from typing import Any

import numpy as np
import pandas as pd

from .. import _limits
from .._exceptions import warn
from .containers import Cells, is_array, way_out
from .dates import (
    looks_like_date,
    parse_dates,
    read_dates,
    read_durations,
    since_earliest,
)
from .model import Column
from .stacking import COARSER, coarser_float, rounded_to

_NUMBER = re.compile(r"[+-]?(\d+\.?\d*|\.\d+)([eE][+-]?\d+)?")
_FORMATTED_NUMBER = re.compile(r"[-−+(]?[$€£]? ?-?\d[\d.,'\s]*[-%$€£)]?")
# float64 holds every integer up to this.
_EXACT_INTEGERS = 2**53
# Up to this many values are a category, however short the table.
_FEW_LEVELS = 20
# A column looks like dates or numbers if this share does: a few cells may be dirty.
_MOSTLY = 0.8
_UNPARSED_DATES = (
    "Read as categories, in no order, though most values look like dates: {}. Not all "
    "can be read in only one way. Parse them first, with pd.to_datetime."
)

_FAMILY_OF_KIND = {
    "b": "booleans",
    "i": "integers",
    "u": "integers",
    "f": "numbers",
    "M": "dates",
    "m": "durations",
    "U": "text",
    "S": "text",
    "T": "text",
}
_FAMILY_OF_OBJECTS = {
    "empty": "nothing",
    "boolean": "booleans",
    "integer": "integers",
    "floating": "numbers",
    "mixed-integer-float": "numbers",
    "decimal": "numbers",
    "datetime": "dates",
    "datetime64": "dates",
    "date": "dates",
    "period": "dates",
    "timedelta": "durations",
    "timedelta64": "durations",
    "time": "times of day",
    "string": "text",
    "bytes": "text",
}
_NUMERIC = {"booleans", "integers", "numbers"}
_LABELS = "Read as lists of labels, with a 0/1 column for each label: {}."


def read_column(
    name: Hashable, sides: Sequence[Cells], *, is_target: bool = False
) -> Column:
    """Pool one column's cells from every side, as what they are."""
    families = _families(name, sides, "y" if is_target else "X")
    if any(map(_is_categorical, sides)) or families <= {"booleans"}:
        column = _from_labels(name, *_factorize(sides), is_target)
        return replace(column, ranks=_declared_ranks(column.levels, sides))
    if families <= _NUMERIC:
        return _from_numbers(name, sides, "numbers" not in families, is_target)
    if families == {"text"}:
        return _from_text(name, sides, is_target)
    if "dates" in families:
        values, origin = since_earliest([read_dates(side) for side in sides])
        return Column(name, "date", values, origin=origin, is_target=is_target)
    values = np.concatenate([read_durations(side) for side in sides])
    return Column(name, "duration", values, is_target=is_target)


def read_labels(name: str, sides: Sequence[Cells]) -> tuple[np.ndarray, np.ndarray]:
    """Number the distinct labels on every side; a missing one is -1."""
    if len(sides) > 1:
        _families(name, sides, name)
    try:
        return _factorize(sides)
    except TypeError as error:
        raise ValueError(
            f"{name} holds lists or records, which cannot be labels ({error}). Give "
            "each row one value, such as a tuple or a string."
        ) from error


def _is_categorical(cells: Cells) -> bool:
    return isinstance(cells.dtype, pd.CategoricalDtype)


def _declared_ranks(levels: np.ndarray, sides: Sequence[Cells]) -> np.ndarray | None:
    """Place the levels as a side does whose ordered categories hold them all."""
    for dtype in (side.dtype for side in sides):
        if isinstance(dtype, pd.CategoricalDtype) and dtype.ordered:
            places = {level: i for i, level in enumerate(dtype.categories)}
            if all(level in places for level in levels):
                return np.array([places[level] for level in levels], dtype=float)
    return None


def _family(name: Hashable, cells: Cells, what: str) -> str:
    if cells.dtype.kind in _FAMILY_OF_KIND:
        return _FAMILY_OF_KIND[cells.dtype.kind]
    if isinstance(cells.dtype, pd.StringDtype):
        return "text"
    declared = _is_categorical(cells)
    objects = np.asarray(cells.drop_duplicates() if declared else cells, dtype=object)  # type: ignore[union-attr]
    objects = objects[~pd.isna(objects)]
    family = _FAMILY_OF_OBJECTS.get(pd.api.types.infer_dtype(objects))
    if family is not None or declared:
        return family or "text"
    examples = {type(cell): cell for cell in objects}
    if any(isinstance(cell, complex) for cell in examples.values()):
        raise ValueError(
            f"Complex data not supported: column {name!r} holds complex numbers. "
            "Split it into its real and imaginary parts."
        )
    for cell in examples.values():
        if not isinstance(cell, Hashable):
            raise ValueError(
                f"Column {name!r} holds {type(cell).__name__} objects, which cannot be "
                f"compared. {way_out(what)}"
            )
    found = {
        _FAMILY_OF_OBJECTS.get(pd.api.types.infer_dtype([cell]), "text"): cell
        for cell in examples.values()
    }
    if set(found) <= _NUMERIC:
        return "numbers"
    if len(found) == 1:
        return next(iter(found))
    mixture = " and ".join(f"{kind} (such as {cell!r})" for kind, cell in found.items())
    or_omit = ", or leave it out with columns=" if what == "X" else ""
    raise ValueError(
        f"Column {name!r} mixes {mixture}. Convert it to one type, with "
        f"pd.to_numeric(..., errors='coerce') or astype(str){or_omit}."
    )


def _families(name: Hashable, sides: Sequence[Cells], what: str) -> set[str]:
    found = [_family(name, side, what) for side in sides]
    if len(set(found)) == 1:
        return set(found) - {"nothing"}
    # A side without values has whatever type its reader guessed.
    filled = {
        family: side
        for family, side in zip(found, sides, strict=True)
        if not pd.isna(side).all()
    }
    if len(filled) <= 1 or set(filled) <= _NUMERIC:
        return set(filled)
    if (
        set(filled) == {"dates", "text"}
        and parse_dates(_factorize([filled["text"]])[1]) is not None
    ):
        return {"dates"}
    raise ValueError(
        f"Column {name!r} holds {found[0]} on the training side, but {found[1]} on "
        "the test side. Convert both sides to one type."
    )


def _factorize(sides: Sequence[Cells]) -> tuple[np.ndarray, np.ndarray]:
    coded = [pd.factorize(side) for side in sides]
    # As objects, NumPy's own nanosecond dates would become integers.
    own_levels = [
        np.asarray(pd.Index(own) if own.dtype.kind in "mM" else own, dtype=object)
        for _, own in coded
    ]
    if len(sides) == 1:
        return coded[0][0], own_levels[0]
    shared, levels = pd.factorize(np.concatenate(own_levels))
    lookups = np.split(shared, [len(own_levels[0])])
    codes = [
        np.append(lookup, -1)[own]
        for lookup, (own, _) in zip(lookups, coded, strict=True)
    ]
    return np.concatenate(codes), levels


def _spread(per_level: np.ndarray, codes: np.ndarray) -> np.ndarray:
    return np.append(per_level, np.nan)[codes]


def _is_near_unique(codes: np.ndarray, n_levels: int) -> bool:
    present = int(np.count_nonzero(codes >= 0))
    return n_levels > max(_FEW_LEVELS, present / 2) or n_levels == present >= 5


def _from_labels(
    name: Hashable, codes: np.ndarray, levels: np.ndarray, is_target: bool
) -> Column:
    if _is_near_unique(codes, len(levels)):
        values = _spread(np.arange(len(levels)), codes)
        return Column(name, "text", values, levels, is_target=is_target)
    _limits.LEVELS.check(len(levels), f"Column {name!r}")
    # Sorted, because the order of appearance would betray which rows came first.
    try:
        order = np.argsort(levels)
    except TypeError:
        order = np.argsort([repr(level) for level in levels])
    values = _spread(np.argsort(order), codes)
    return Column(name, "category", values, levels[order], is_target=is_target)


def _from_text(name: Hashable, sides: Sequence[Cells], is_target: bool) -> Column:
    codes, levels = _factorize(sides)
    if (dates := parse_dates(levels)) is not None:
        seconds, origin = since_earliest([dates])
        values = _spread(seconds, codes)
        return Column(name, "date", values, origin=origin, is_target=is_target)
    if _mostly(looks_like_date, levels):
        column = _from_labels(name, codes, levels, is_target)
        is_left_out = column.kind == "text"
        return column if is_left_out else replace(column, remarks=(_UNPARSED_DATES,))
    if (
        len(levels) > _FEW_LEVELS
        and (numbers := _parse_numbers(name, levels)) is not None
    ):
        return Column(name, "number", _spread(numbers, codes), is_target=is_target)
    return _from_labels(name, codes, levels, is_target)


def _mostly(looks_right: Callable[[str], bool], levels: np.ndarray) -> bool:
    sample = [str(level).strip() for level in levels[:: 1 + len(levels) // 200]]
    return sum(map(looks_right, sample)) >= _MOSTLY * len(sample) > 0


def _looks_like_number(text: str) -> bool:
    return bool(_FORMATTED_NUMBER.fullmatch(text) or _NUMBER.fullmatch(text))


def _parse_numbers(name: Hashable, levels: np.ndarray) -> np.ndarray | None:
    """Parse decimal numbers stored as text. Plain digits may be codes, and stay."""
    if not _mostly(_looks_like_number, levels):
        return None
    text = pd.Series(levels).astype(str).str.strip().str.replace("−", "-")
    filled = text[text != ""]
    odd = filled[~filled.str.fullmatch(_NUMBER.pattern)]
    if len(odd):
        warn(
            f"Column {name!r} looks like numbers, but is read as text because of "
            f"values such as {odd.iloc[0]!r}. If it holds numbers, convert it: see "
            "decimal=, thousands= and na_values= of pd.read_csv."
        )
    if len(odd) or filled.str.isdigit().all():
        return None
    return _as_floats(pd.to_numeric(text, errors="coerce"))


def _as_floats(cells: Cells) -> np.ndarray:
    if isinstance(cells.dtype, np.dtype) and cells.dtype.kind in "biuf":
        return np.asarray(cells)
    missing = np.asarray(pd.isna(cells))
    values = np.full(len(cells), np.nan)
    values[~missing] = np.asarray(cells[~missing], dtype=float)
    return values


def _from_numbers(
    name: Hashable, sides: Sequence[Cells], is_integer: bool, is_target: bool
) -> Column:
    values = np.concatenate([_as_floats(side) for side in sides], dtype=float)
    origin, remarks = 0, []
    is_mixed = not is_integer and sides[0].dtype != sides[-1].dtype
    filled = [side.dtype for side in sides if is_mixed and not pd.isna(side).all()]
    if is_mixed and (dtype := coarser_float(filled)) is not None:
        values = rounded_to(values, dtype).astype(float)
        remarks.append(COARSER + ", in {}.")
    if is_integer and np.fmax.reduce(np.abs(values)) > _EXACT_INTEGERS:
        codes, levels = _factorize(sides)
        origin = int(levels.min())
        values = _spread(np.array([float(int(v) - origin) for v in levels]), codes)
    return Column(
        name,
        "number",
        values,
        origin=origin,
        is_integer=is_integer,
        is_target=is_target,
        remarks=tuple(remarks),
    )


def _first_cell(cells: Cells) -> Any:
    """Give the first value of a column that may hold lists; otherwise None."""
    dtype = cells.dtype
    if dtype.kind != "O" or isinstance(dtype, pd.CategoricalDtype | pd.StringDtype):
        return None
    first = _present(cells.take([0]))[0]
    return next(iter(first if len(first) else _present(cells)[0]), None)


def _is_list(cell: Any) -> bool:
    return isinstance(cell, list | set) or is_array(cell)


def _is_float_tuple(cell: Any) -> bool:
    """Tell coordinates from the tuples that serve as labels."""
    return (
        isinstance(cell, tuple)
        and len(cell) > 0
        and all(isinstance(part, float | np.floating) for part in cell)
    )


def elements_per_cell(cells: Cells) -> int:
    """Say, from its first value, how many columns a column is read as."""
    first = _first_cell(cells)
    return int(np.asarray(first, dtype=object).size) if _is_list(first) else 1


def read_cells(
    name: Hashable,
    sides: Sequence[Cells],
    what: str,
    *,
    is_target: bool = False,
    takes_labels: bool = False,
) -> list[Column]:
    """Read one of the caller's columns: as several, if its cells are lists."""
    if all(side.dtype.kind != "O" for side in sides):
        return [read_column(name, sides, is_target=is_target)]
    firsts = [cell for cell in map(_first_cell, sides) if cell is not None]
    columns = None
    if any(map(_is_list, firsts)):
        columns = _indicators(name, sides) if takes_labels else None
        columns = columns or _elements(name, sides, what)
        if columns is None:
            raise ValueError(_unreadable(name, sides, what))
    elif not takes_labels and any(map(_is_float_tuple, firsts)):
        columns = _elements(name, sides, what)
    if columns is None:
        return [read_column(name, sides, is_target=is_target)]
    return [replace(column, is_target=is_target) for column in columns]


def _present(cells: Cells) -> tuple[np.ndarray, np.ndarray]:
    objects = np.asarray(cells, dtype=object)
    present = ~pd.isna(objects)
    return objects[present], present


def _numbers(cells: np.ndarray) -> np.ndarray | None:
    """Stack cells of one shape into a matrix, if they hold only numbers."""
    try:
        matrix = np.array([np.asarray(cell) for cell in cells])
        if matrix.dtype.kind == "O" and matrix.ndim > 1:
            matrix = np.where(pd.isna(matrix), np.nan, matrix)
            if not any(isinstance(part, str) for part in matrix.flat):
                matrix = matrix.astype(float)
    except (ValueError, TypeError):
        return None
    return matrix if matrix.dtype.kind in "biuf" and matrix.ndim > 1 else None


def _elements(name: Hashable, sides: Sequence[Cells], what: str) -> list[Column] | None:
    """Expand vectors or images of one shape. A missing one is missing throughout."""
    width = max(map(elements_per_cell, sides))
    _limits.COLUMNS.check(width, f"Column {name!r}")
    _limits.CELLS.check(width * sum(map(len, sides)), what)
    found = [_present(side) for side in sides]
    matrices = [_numbers(cells) for cells, _ in found if len(cells)]
    filled = [matrix for matrix in matrices if matrix is not None and matrix.size]
    if len(filled) < len(matrices) or len({m.shape[1:] for m in filled}) > 1:
        return None
    whole, remaining = [], iter(filled)
    for cells, present in found:
        matrix = next(remaining) if len(cells) else filled[0][:0]
        matrix = matrix.reshape(len(matrix), filled[0][0].size)
        if not present.all():
            dtype = matrix.dtype if matrix.dtype.kind == "f" else float
            padded = np.full((len(present), matrix.shape[1]), np.nan, dtype)
            padded[present] = matrix
            matrix = padded
        whole.append(matrix.T)
    columns = (
        read_column(f"{name}[{i}]", cells)
        for i, cells in enumerate(zip(*whole, strict=True))
    )
    return [replace(column, source=name) for column in columns]


def _indicators(name: Hashable, sides: Sequence[Cells]) -> list[Column] | None:
    """Read lists of labels as 0/1 columns, unless they may be something else.

    Numbers in lists of one length are several targets. Fractions are no labels, and
    lists that mostly repeat an entry are sequences.
    """
    found = [_present(side) for side in sides]
    cells, present = (np.concatenate(parts) for parts in zip(*found, strict=True))
    if not all(
        isinstance(cell, list | tuple | set | frozenset) or np.ndim(cell) == 1
        for cell in cells
    ):
        return None
    lengths = np.fromiter(map(len, cells), np.intp, len(cells))
    entries = np.fromiter(chain.from_iterable(cells), object, lengths.sum())
    kind = pd.api.types.infer_dtype(entries, skipna=False)
    are_sets = any(isinstance(cell, set | frozenset) for cell in cells)
    if kind != "string" and not (kind == "integer" and (are_sets or np.ptp(lengths))):
        return None
    codes, labels = pd.factorize(entries, sort=True)
    _limits.COLUMNS.check(len(labels), f"{name!r}, with a column for each label,")
    _limits.CELLS.check(len(labels) * len(present), f"{name!r}, as 0/1 labels,")
    marks = np.zeros((len(labels), len(present)))
    marks[codes, np.repeat(np.flatnonzero(present), lengths)] = 1
    if np.mean(marks.sum(axis=0)[present] < lengths) > 0.5:
        return None
    marks[:, ~present] = np.nan
    return [
        Column(
            f"{name}[{label}]",
            "number",
            values,
            is_integer=True,
            source=name,
            remarks=(_LABELS,),
        )
        for label, values in zip(labels, marks, strict=True)
    ]


def _unreadable(name: Hashable, sides: Sequence[Cells], what: str) -> str:
    cells = np.concatenate([_present(side)[0] for side in sides])
    example = next(filter(_is_list, cells))
    lengths = {len(c) for c in cells if _is_list(c) or isinstance(c, tuple)}
    if not all(_is_list(cell) or isinstance(cell, tuple) for cell in cells):
        problem = "among single values"
    elif len(lengths) > 1:
        problem = f"of different lengths, from {min(lengths)} to {max(lengths)}"
    else:
        problem = "that are not numbers in one shape"
    subject = f"Column {name!r}" if what == "X" and name != 0 else what
    return (
        f"{subject} holds {type(example).__name__} objects {problem}, which cannot be "
        f"compared. {way_out(what)}"
    )
