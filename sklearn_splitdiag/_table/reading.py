"""Turn X and y into a `Table`, with notes on how they were read."""

import math
import re
import unicodedata
from collections import defaultdict
from collections.abc import Hashable, Sequence
from dataclasses import replace
from numbers import Integral
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from .. import _limits
from .._exceptions import quote, warn
from . import containers
from .coding import N_COMPONENTS, sparse_components
from .containers import USE_COLUMNS
from .inputs import Inputs
from .kinds import read_column
from .lists import elements_per_cell, read_cells
from .matching import check_width, find_positions, is_selection, match_columns
from .model import Column, Table, sparse_column
from .stacking import stack_at_one_precision

# Spellings are compared in Python, so this bounds the time that a note takes.
_MOST_LEVELS_SPELLED = 10_000
# Enough rows to find a value in a column of vectors.
_FIRST_ROWS = 16
_TEXT = (
    "Left out as near-unique text: {}. If such a column holds dates or numbers, parse "
    "it first, with pd.to_datetime or pd.to_numeric."
)
_CONSTANT = "Left out as constant or all missing: {}."
_AS_CLASSES = (
    "Target read as classes, though it looks like a count or a rating: {}. If it is "
    "one, cast it to float."
)
_AS_CONTINUOUS = (
    "Target read as continuous, though it looks like the codes of classes: {}. If it "
    "is, cast it to category."
)


def read_table(inputs: Inputs, columns: Any = None, use_target: bool = True) -> Table:
    """Type the chosen columns of X, and y, on the pooled rows."""
    sides, columns, notes = _apply(columns, inputs)
    matrix, features = None, []
    names: list[Hashable] = []
    components: tuple[Column, ...] = ()
    if not any(map(_is_sparse, sides)):
        features = read_columns(sides, "X", columns)
    else:
        matrix, names, rounding = _read_sparse(sides, columns)
        notes += rounding
        if len(names) <= N_COMPONENTS:
            features = [sparse_column(matrix, *named) for named in enumerate(names)]
            matrix, names = None, []
        else:
            components = sparse_components(matrix)
            notes.append(
                f"X is sparse, so most tests see only the {len(components)} leading "
                f"components of its {len(names):,} columns, and may miss a change in a "
                "rare one. KS compares them all. Choose fewer with columns=."
            )
    if inputs.coded_groups is not None:
        # Every group split differs completely in such a column, which blinds the tests.
        features = [c for c in features if not c.is_nested_in(inputs.coded_groups[0])]
    read = features
    if use_target and inputs.y is not None:
        read = features + read_targets(inputs.y, {*names, *(c.name for c in features)})
    _warn_of_misread_file(read)
    compared = [column for column in read if column.kind != "text"]
    names += [column.name for column in compared]
    # An inferred type would turn these into NaN, which is another name.
    dtype = object if any(name is None or name is pd.NA for name in names) else None
    return Table(
        n_rows=inputs.n_rows,
        columns=tuple(column for column in compared if column.varies),
        names=pd.Index(names, dtype, tupleize_cols=False),
        notes=(*notes, *_column_notes(read)),
        text=tuple(column for column in read if column.kind == "text"),
        wide_sparse=matrix,
        components=components,
    )


def _apply(columns: Any, inputs: Inputs) -> tuple[Sequence[Any], Any, list[str]]:
    """Call a function given as `columns`. Give the sides, the choice and any notes."""
    if not callable(columns):
        return inputs.X, columns, []
    # One call on all rows, so that both sides get the same features.
    X, notes = stack_at_one_precision(inputs.X)
    result = columns(containers.shallow_copy(X))
    if is_selection(result, X, inputs.n_rows):
        return inputs.X, result, []
    containers.check_rows(result, "the result of columns=", inputs.n_rows, "X")
    return [result], None, notes


def read_columns(
    sides: Sequence[Any],
    what: str,
    wanted: Any = None,
    option: str = "columns",
    *,
    takes_labels: bool = False,
) -> list[Column]:
    """Type some or all columns of X, or of an argument shaped like it.

    With `takes_labels`, lists of labels become 0/1 columns, as they do in y.
    """
    if any(map(_is_sparse, sides)):
        matrix, names, _ = _read_sparse(sides, wanted, option)
        _limits.CELLS.check(matrix.shape[0] * len(names), what)
        return [sparse_column(matrix, *named) for named in enumerate(names)]
    columns = [
        column
        for name, cells in match_columns(sides, what, wanted, option)
        for column in read_cells(name, cells, what, takes_labels)
    ]
    # The element "a[0]" of a column "a" is told from a column of that name.
    names = containers.numbered(column.name for column in columns)
    return [
        column if name is column.name else replace(column, name=name)
        for column, name in zip(columns, names, strict=True)
    ]


def read_targets(sides: Sequence[Any], taken: set[Hashable]) -> list[Column]:
    """Type y, under names that no column of X has."""
    if stored := [side for side in sides if sparse.issparse(side)]:
        _limits.CELLS.check(sum(math.prod(side.shape) for side in stored), "y")
        sides = [side.toarray() if sparse.issparse(side) else side for side in sides]
    matched = match_columns(sides, "y")
    targets = []
    for name, cells in matched:
        if isinstance(name, Integral):
            name = "y" if len(matched) == 1 else f"y{name}"
        while name in taken:
            name = f"{name} (target)"
        for column in read_cells(name, cells, "y", takes_labels=True):
            while column.name in taken:
                column = replace(column, name=f"{column.name} (target)")
            targets.append(replace(column, is_target=True))
    return targets


def _is_sparse(X: Any) -> bool:
    if isinstance(X, pd.DataFrame):
        return X.shape[1] > N_COMPONENTS and all(
            isinstance(dtype, pd.SparseDtype) and dtype.fill_value == 0
            for dtype in X.dtypes
        )
    return sparse.issparse(X)


def _read_sparse(
    sides: Sequence[Any], wanted: Any, option: str = "columns"
) -> tuple[sparse.csc_array, list[Hashable], list[str]]:
    """Give the pooled matrix, its names, and a note if a side had to be rounded."""
    names = containers.column_names(sides[0])
    matrices = []
    for side in sides:
        own = containers.column_names(side)
        if names is not None and own is not None and own != names:
            containers.check_same_columns(names, own, "X")
            side = side[names]
        is_frame = _is_sparse(side) and not sparse.issparse(side)
        matrices.append(side.sparse.to_coo() if is_frame else side)
    if wanted is None:
        _limits.SPARSE_COLUMNS.check(containers.shape_of(matrices[0], "X")[-1], "X")
    _limits.CELLS.check(sum(getattr(side, "nnz", 0) for side in matrices), "X")
    stacked, notes = stack_at_one_precision(matrices)
    if stacked.dtype.kind == "c":
        raise ValueError("Complex data not supported: X holds complex numbers.")
    known: Sequence[Hashable] = range(stacked.shape[1]) if names is None else names
    if wanted is not None:
        positions = find_positions(known, wanted, option)
        stacked, known = stacked.tocsr()[:, positions], [known[i] for i in positions]
    matrix = sparse.csc_array(stacked, dtype=float, copy=True)
    matrix.sum_duplicates()
    matrix.eliminate_zeros()
    return matrix, list(known), notes


def for_comparison(table: Table) -> Table:
    """Fall back on y if X is only near-unique text, such as paths; or else refuse."""
    text = [column.name for column in table.text if not column.is_target]
    if table.features or not text:
        return table
    problem = (
        "X has nothing to compare: all that varies is near-unique text (column "
        f"{quote(text)})."
    )
    if not table.targets:
        raise ValueError(f"{problem} {USE_COLUMNS}")
    note = (
        f"{problem} So y alone is compared. To compare X too, pass columns=, a "
        "function that turns it into features."
    )
    return replace(table, notes=(note, *table.notes))


def folded(label: object) -> str:
    """Spell a label without its case, spacing and accents."""
    letters = unicodedata.normalize("NFKD", str(label)).casefold()
    unspaced = "".join(letters.split())
    return "".join(c for c in unspaced if unicodedata.category(c) not in ("Mn", "Cf"))


def name_columns(note: str, columns: list[Column]) -> list[str]:
    """Fill the columns' names into a note, which is dropped if there are none."""
    return [note.format(quote(column.name for column in columns))] if columns else []


def _looks_like_classes(target: Column) -> bool | None:
    """Tell the codes of classes from counts, which have a tail. None for neither."""
    values = target.values[np.isfinite(target.values)]
    if target.kind != "number" or (values != values.round()).any():
        return None
    distinct, counts = np.unique(values, return_counts=True)
    if len(distinct) < 3:
        return None
    is_even = len(counts) < 5 or 10 * counts.min() >= counts.max() >= 5
    return bool(is_even and (np.diff(distinct) == 1).all())


def _warn_of_misread_file(columns: list[Column]) -> None:
    """Warn of what `read_csv` lets through: another separator, or a row of totals."""
    names = [c.name for c in columns if not c.is_target]
    if len(names) == 1 and re.search(r"[;\t|].+[;\t|]", str(names[0])):
        warn(
            f"X has the one column {names[0]!r}, so its file was probably read with "
            "the wrong separator. See sep= and decimal= of pd.read_csv."
        )
    totals = [c for c in columns if c.kind == "number" and _holds_own_total(c)]
    if len(totals) > 1 and len({np.nanargmax(c.values) for c in totals}) == 1:
        warn(
            "One row holds the sum of all the others in "
            f"{quote(c.name for c in totals)}. If it is a spreadsheet's row of totals, "
            "drop it: it will sway any score."
        )


def _holds_own_total(column: Column) -> bool:
    values = np.nan_to_num(column.values) if column.has_missing else column.values
    with np.errstate(all="ignore"):
        adds_up = math.isclose(values.sum() / values.max(), 2)
    # A few small counts can add up by chance.
    return adds_up and int(np.count_nonzero(values > 0)) > 2 * _limits.MIN_ROWS


def _column_notes(columns: list[Column]) -> list[str]:
    """Give the notes that could change what the caller does."""
    compared = [c for c in columns if c.kind != "text"]
    remarks = [c.remark for c in columns if c.remark]
    remarks += [(_TEXT, c.name) for c in columns if c.kind == "text"]
    remarks += [(_CONSTANT, c.name) for c in compared if not c.varies]
    for c in (c for c in compared if c.is_target):
        if _looks_like_classes(c) == (not c.holds_classes):
            remarks.append((_AS_CLASSES if c.holds_classes else _AS_CONTINUOUS, c.name))
    subjects = defaultdict(list)
    for note, name in dict.fromkeys(remarks):
        subjects[note].append(name)
    notes = [note.format(quote(names)) for note, names in subjects.items()]
    for column in compared:
        spellings = defaultdict(list)
        for level in column.levels[:_MOST_LEVELS_SPELLED]:
            spellings[folded(level)].append(level)
        if alike := [labels for labels in spellings.values() if len(labels) > 1]:
            notes.append(
                f"Levels of {column.name!r} that differ only in case, spacing or "
                f"accents count as different, such as {quote(alike[0], 3)}."
            )
    return notes


def check_limits(X: Any, y: Any = None, columns: Any = None) -> None:
    """Refuse what `read_table` would refuse for its size. A function is not called."""
    shape = containers.full_shape(X, "X")
    _limits.ROWS.check(shape[0], "X")
    if not math.prod(shape):
        return
    if y is not None:
        _limits.CELLS.check(math.prod(containers.shape_of(y, "y")), "y")
    if callable(columns):
        return
    if _is_sparse(X):
        if columns is None:
            _limits.SPARSE_COLUMNS.check(shape[-1], "X")
        _limits.CELLS.check(getattr(X, "nnz", 0), "X")
        return
    n_rows, names = shape[0], containers.names_or_positions(X)
    chosen = find_positions(names, columns, "columns")
    check_width(n_rows, len(chosen), "X")
    if not containers.is_frame(X):
        return
    head = containers.take_rows(X, np.arange(min(n_rows, _FIRST_ROWS)))
    first = containers.as_columns(head, "X")
    check_width(n_rows, sum(elements_per_cell(first[i][1]) for i in chosen), "X")
    # With fewer rows, so many levels make near-unique text, which has no limit.
    if n_rows > 2 * _limits.LEVELS.most:
        for i in (i for i in chosen if first[i][1].dtype.kind in "OUS"):
            ((_, cells),) = containers.as_columns(containers.take_columns(X, [i]), "X")
            if elements_per_cell(cells) == 1:
                read_column(names[i], [cells])
