"""Columns whose cells are lists: vectors to expand, or sets of labels."""

from collections.abc import Hashable, Sequence
from dataclasses import replace
from itertools import chain
from typing import Any

import numpy as np
import pandas as pd

from .. import _limits
from .containers import Cells, is_array, way_out
from .kinds import read_column
from .model import Column

_LABELS = "Read as lists of labels, with a 0/1 column for each label: {}."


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
