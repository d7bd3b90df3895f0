"""Decide what a column holds, and code it on the pooled rows."""

import re
from collections.abc import Callable, Hashable, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from .. import _limits
from .._exceptions import warn
from .containers import Cells, way_out
from .dates import date_column, looks_like_date, parse_dates, read_dates, read_durations
from .model import Column
from .stacking import COARSER, coarser_float, rounded_to

_NUMBER = r"[+-]?(\d+\.?\d*|\.\d+)([eE][+-]?\d+)?"
_FORMATTED_NUMBER = re.compile(rf"{_NUMBER}|[-−+(]?[$€£]? ?-?\d[\d.,'\s]*[-%$€£)]?")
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
# What cells may hold, with NumPy's letters for it and the names that pandas infers.
_FAMILIES = {
    "nothing": ("empty",),
    "booleans": ("b", "boolean"),
    "integers": ("i", "u", "integer"),
    "numbers": ("f", "floating", "mixed-integer-float", "decimal"),
    "dates": ("M", "datetime", "datetime64", "date", "period"),
    "durations": ("m", "timedelta", "timedelta64"),
    "times of day": ("time",),
    "text": ("U", "S", "T", "string", "bytes"),
}
_FAMILY = {kind: family for family, kinds in _FAMILIES.items() for kind in kinds}
NUMERIC = {"booleans", "integers", "numbers"}


def read_column(name: Hashable, sides: Sequence[Cells], what: str = "X") -> Column:
    """Pool one column's cells from every side, as what they are."""
    families = _families(name, sides, what)
    declared = [s.dtype for s in sides if isinstance(s.dtype, pd.CategoricalDtype)]
    if declared or families <= {"booleans"}:
        column = _from_labels(name, *_factorize(sides))
        # Levels are placed as on a side whose ordered categories hold them all.
        for dtype in (dtype for dtype in declared if dtype.ordered):
            places = {level: float(i) for i, level in enumerate(dtype.categories)}
            if None not in (ranks := [*map(places.get, column.levels)]):
                return replace(column, ranks=np.array(ranks))
        return column
    if families <= NUMERIC:
        return _from_numbers(name, sides, is_integer="numbers" not in families)
    if families == {"text"}:
        return _from_text(name, *_factorize(sides))
    if "dates" in families:
        return date_column(name, *np.hstack([read_dates(side) for side in sides]))
    return Column(name, "duration", np.hstack([read_durations(side) for side in sides]))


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


def family_of(objects: Any) -> str | None:
    """Say what objects hold, or None for a mixture or an unknown type."""
    return _FAMILY.get(pd.api.types.infer_dtype(objects))


def _family(name: Hashable, cells: Any, what: str) -> str:
    kind = "string" if isinstance(cells.dtype, pd.StringDtype) else cells.dtype.kind
    if kind in _FAMILY:
        return _FAMILY[kind]
    declared = isinstance(cells.dtype, pd.CategoricalDtype)
    objects = np.asarray(cells.drop_duplicates() if declared else cells, dtype=object)
    objects = objects[~pd.isna(objects)]
    if (family := family_of(objects)) or declared:
        return family or "text"
    found = {}
    for cell in {type(cell): cell for cell in objects}.values():
        if isinstance(cell, complex):
            raise ValueError(
                f"Complex data not supported: column {name!r} holds complex numbers. "
                "Split it into its real and imaginary parts."
            )
        if not isinstance(cell, Hashable):
            raise ValueError(
                f"Column {name!r} holds {type(cell).__name__} objects, which cannot be "
                f"compared. {way_out(what)}"
            )
        found[family_of([cell]) or "text"] = cell
    if set(found) <= NUMERIC:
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
    filled = {f: s for f, s in zip(found, sides, strict=True) if not pd.isna(s).all()}
    if len(filled) <= 1 or set(filled) <= NUMERIC:
        return set(filled)
    may_be_dates = set(filled) == {"dates", "text"}
    if may_be_dates and parse_dates(_factorize([filled["text"]])[1]) is not None:
        return {"dates"}
    raise ValueError(
        f"Column {name!r} holds {found[0]} on the training side, but {found[1]} on "
        "the test side. Convert both sides to one type."
    )


def _factorize(sides: Sequence[Cells]) -> tuple[np.ndarray, np.ndarray]:
    codes, own = zip(*map(pd.factorize, sides), strict=True)
    # As objects, NumPy's own nanosecond dates would become integers.
    boxed = (pd.Index(each) if each.dtype.kind in "mM" else each for each in own)
    levels = [np.asarray(each, dtype=object) for each in boxed]
    if len(sides) == 1:
        return codes[0], levels[0]
    shared, distinct = pd.factorize(np.concatenate(levels))
    train, test = (np.append(part, -1) for part in np.split(shared, [len(levels[0])]))
    return np.concatenate([train[codes[0]], test[codes[1]]]), distinct


def _spread(per_level: np.ndarray, codes: np.ndarray) -> np.ndarray:
    return np.append(per_level, np.nan)[codes]


def _from_labels(name: Hashable, codes: np.ndarray, levels: np.ndarray) -> Column:
    """Make a category, or text if nearly every row has a label of its own."""
    n_present = int(np.count_nonzero(codes >= 0))
    if len(levels) > max(_FEW_LEVELS, n_present / 2) or len(levels) == n_present >= 5:
        return Column(name, "text", _spread(np.arange(len(levels)), codes), levels)
    _limits.LEVELS.check(len(levels), f"Column {name!r}")
    # Sorted, because the order of appearance would betray which rows came first.
    try:
        order = np.argsort(levels)
    except TypeError:
        order = np.argsort([repr(level) for level in levels])
    return Column(name, "category", _spread(np.argsort(order), codes), levels[order])


def _from_text(name: Hashable, codes: np.ndarray, levels: np.ndarray) -> Column:
    if (dates := parse_dates(levels)) is not None:
        return date_column(name, *(_spread(part, codes) for part in dates))
    are_dates = _mostly(looks_like_date, levels)
    are_many = len(levels) > _FEW_LEVELS and not are_dates
    if are_many and (numbers := _parse_numbers(name, levels)) is not None:
        return Column(name, "number", _spread(numbers, codes))
    column = _from_labels(name, codes, levels)
    # Near-unique text is left out, with a note of its own.
    if are_dates and column.kind == "category":
        return replace(column, remark=(_UNPARSED_DATES, name))
    return column


def _mostly(looks_right: Callable[[str], object], levels: np.ndarray) -> bool:
    sample = [str(level).strip() for level in levels[:: 1 + len(levels) // 200]]
    return len([*filter(looks_right, sample)]) >= _MOSTLY * len(sample) > 0


def _parse_numbers(name: Hashable, levels: np.ndarray) -> np.ndarray | None:
    """Parse decimal numbers stored as text. Plain digits may be codes, and stay."""
    if not _mostly(_FORMATTED_NUMBER.fullmatch, levels):
        return None
    text = pd.Series(levels).astype(str).str.strip().str.replace("−", "-")
    filled = text[text != ""]
    odd = filled[~filled.str.fullmatch(_NUMBER)]
    if len(odd):
        warn(
            f"Column {name!r} looks like numbers, but is read as text because of "
            f"values such as {odd.iloc[0]!r}. If it holds numbers, convert it: see "
            "decimal=, thousands= and na_values= of pd.read_csv."
        )
    if len(odd) or filled.str.isdigit().all():
        return None
    return as_floats(pd.to_numeric(text, errors="coerce"))


def as_floats(cells: Cells) -> np.ndarray:
    if isinstance(cells.dtype, np.dtype) and cells.dtype.kind in "biuf":
        return np.asarray(cells)
    missing = np.asarray(pd.isna(cells))
    values = np.full(len(cells), np.nan)
    values[~missing] = np.asarray(cells[~missing], dtype=float)
    return values


def _from_numbers(name: Hashable, sides: Sequence[Cells], is_integer: bool) -> Column:
    values = np.concatenate([as_floats(side) for side in sides], dtype=float)
    if is_integer and np.fmax.reduce(np.abs(values)) > _EXACT_INTEGERS:
        codes, levels = _factorize(sides)
        origin = int(levels.min())
        values = _spread(np.array([float(int(v) - origin) for v in levels]), codes)
        return Column(name, "number", values, origin=origin, is_integer=True)
    is_mixed = not is_integer and sides[0].dtype != sides[-1].dtype
    filled = [side.dtype for side in sides if is_mixed and not pd.isna(side).all()]
    if (dtype := coarser_float(filled)) is not None:
        values = rounded_to(values, dtype).astype(float)
        return Column(name, "number", values, remark=(COARSER + ", in {}.", name))
    return Column(name, "number", values, is_integer=is_integer)
