"""Read a column whose cells are vectors, images or lists of labels as several."""

import math
from collections.abc import Hashable, Sequence
from dataclasses import replace
from functools import partial
from itertools import chain
from typing import Any

import numpy as np
import pandas as pd

from .. import _limits
from .containers import Cells, is_array, way_out
from .kinds import read_column
from .model import Column

_LABELS = "Read as lists of labels, with a 0/1 column for each label: {}."


def read_cells(
    name: Hashable, sides: Sequence[Cells], what: str, takes_labels: bool
) -> list[Column]:
    """Read one of the caller's columns: as several, if its cells are lists."""
    firsts, columns = [*map(_first_cell, sides)], None
    if any(map(_is_list, firsts)):
        columns = _indicators(name, sides) if takes_labels else None
        if not (columns := columns or _elements(name, sides, what)):
            raise ValueError(_unreadable(name, sides, what))
    elif not takes_labels and any(map(_is_float_tuple, firsts)):
        columns = _elements(name, sides, what)
    return columns or [read_column(name, sides, what)]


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
    parts = cell if isinstance(cell, tuple) else ()
    return {isinstance(part, float | np.floating) for part in parts} == {True}


def elements_per_cell(cells: Cells) -> int:
    """Say, from its first value, how many columns a column is read as."""
    first = _first_cell(cells)
    return int(np.asarray(first, dtype=object).size) if _is_list(first) else 1


def _present(cells: Cells) -> tuple[np.ndarray, np.ndarray]:
    objects = np.asarray(cells, dtype=object)
    present = ~pd.isna(objects)
    return objects[present], present


def _stacked(side: Cells) -> np.ndarray:
    """Stack cells of numbers in one shape, or raise. A missing cell is all NaN."""
    cells, present = _present(side)
    matrix = np.array([np.asarray(cell) for cell in cells])
    if matrix.dtype.kind == "O" and not any(isinstance(v, str) for v in matrix.flat):
        matrix = np.where(pd.isna(matrix), np.nan, matrix).astype(float)
    are_vectors = matrix.dtype.kind in "biuf" and matrix.ndim > 1 and matrix.size
    if len(cells) and not are_vectors:
        raise ValueError("The cells are not vectors of numbers.")
    if present.all():
        return matrix
    dtype = matrix.dtype if matrix.dtype.kind == "f" else float
    padded = np.full((len(side), *matrix.shape[1:]), np.nan, dtype)
    padded[present] = matrix
    return padded


def _elements(name: Hashable, sides: Sequence[Cells], what: str) -> list[Column] | None:
    """Expand vectors or images of one shape."""
    width = max(map(elements_per_cell, sides))
    _limits.COLUMNS.check(width, f"Column {name!r}")
    _limits.CELLS.check(width * sum(map(len, sides)), what)
    try:
        matrices = [*map(_stacked, sides)]
        # A side without values has no shape of its own.
        (shape,) = {matrix.shape[1:] for matrix in matrices} - {()}
    except (ValueError, TypeError):
        return None
    flat = (matrix.reshape(len(matrix), -1) for matrix in matrices)
    lines = (np.broadcast_to(m, (len(m), math.prod(shape))).T for m in flat)
    return [
        replace(read_column(name, cells), name=f"{name}[{i}]")
        for i, cells in enumerate(zip(*lines, strict=True))
    ]


def _indicators(name: Hashable, sides: Sequence[Cells]) -> list[Column] | None:
    """Read lists of labels as 0/1 columns, unless they may be something else.

    Numbers in lists of one length are several targets. Fractions are no labels, and
    lists that mostly repeat an entry are sequences.
    """
    cells, present = map(np.concatenate, zip(*map(_present, sides), strict=True))
    collections = list | tuple | set | frozenset
    if not all(isinstance(cell, collections) or np.ndim(cell) == 1 for cell in cells):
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
    make = partial(Column, kind="number", is_integer=True, remark=(_LABELS, name))
    return [make(f"{name}[{label}]", values=marks[i]) for i, label in enumerate(labels)]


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
