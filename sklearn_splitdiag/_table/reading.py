"""Turn X and y into a `Table`, with notes on how they were read."""

import math
import re
import unicodedata
from collections.abc import Hashable, Iterator, Sequence
from dataclasses import replace
from numbers import Integral
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from .. import _limits
from .._exceptions import quote, warn
from .._limits import MIN_ROWS
from . import containers
from .coding import N_COMPONENTS, sparse_components
from .containers import USE_COLUMNS
from .inputs import Inputs
from .kinds import elements_per_cell, read_cells, read_column
from .matching import check_width, find_positions, is_selection, match_columns
from .model import Column, Table, sparse_column
from .stacking import COARSER, stack_at_one_precision

# Spellings are compared in Python, so this bounds the time that a note takes.
_MOST_LEVELS_SPELLED = 10_000
# Enough rows to find a value in a column of vectors.
_FIRST_ROWS = 16


def read_table(
    inputs: Inputs, columns: Any = None, *, use_target: bool = True
) -> Table:
    """Type the chosen columns of X, and y, on the pooled rows."""
    sides, columns, notes = _apply(columns, inputs)
    matrix = None
    components: tuple[Column, ...] = ()
    if any(map(is_sparse, sides)):
        matrix, names, is_rounded = _read_sparse(sides, columns)
        notes += _precision_notes(is_rounded)
        features = []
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
    else:
        features, names = read_columns(sides, "X", columns), []
    if inputs.coded_groups is not None:
        # Every group split differs completely in such a column, which blinds the tests.
        features = [c for c in features if not c.is_nested_in(inputs.coded_groups[0])]
    targets = []
    if use_target and inputs.y is not None:
        targets = read_targets(
            inputs.y, {*names, *(column.name for column in features)}
        )
    read = features + targets
    warn_of_misread_file(read)
    compared = [column for column in read if column.kind != "text"]
    names += [column.name for column in compared]
    # An inferred type would turn these into NaN, which is another name.
    has_missing_name = any(name is None or name is pd.NA for name in names)
    return Table(
        n_rows=inputs.n_rows,
        columns=tuple(column for column in compared if column.varies),
        names=pd.Index(
            names, object if has_missing_name else None, tupleize_cols=False
        ),
        notes=(*notes, *column_notes(read)),
        text=tuple(column for column in read if column.kind == "text"),
        wide_sparse=matrix,
        components=components,
    )


def _apply(columns: Any, inputs: Inputs) -> tuple[Sequence[Any], Any, list[str]]:
    """Call a function given as `columns`. Give the sides, the choice and any notes."""
    if not callable(columns):
        return inputs.X, columns, []
    # One call on all rows, so that both sides get the same features.
    X, is_rounded = stack_at_one_precision(inputs.X)
    result = columns(containers.shallow_copy(X))
    if is_selection(result, X, inputs.n_rows):
        return inputs.X, result, []
    containers.check_rows(result, "the result of columns=", inputs.n_rows, "X")
    return [result], None, _precision_notes(is_rounded)


def _precision_notes(is_rounded: bool) -> list[str]:
    return [f"{COARSER}."] if is_rounded else []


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
    if any(map(is_sparse, sides)):
        matrix, names, _ = _read_sparse(sides, wanted, option)
        _limits.CELLS.check(matrix.shape[0] * len(names), what)
        return [sparse_column(matrix, *named) for named in enumerate(names)]
    columns = [
        column
        for name, cells in match_columns(sides, what, wanted, option)
        for column in read_cells(name, cells, what, takes_labels=takes_labels)
    ]
    return _renamed_apart(columns)


def _renamed_apart(columns: list[Column]) -> list[Column]:
    """Tell the element "a[0]" of a column "a" from a column of that name."""
    names = containers.numbered(column.name for column in columns)
    return [
        column if name is column.name else replace(column, name=name)
        for column, name in zip(columns, names, strict=True)
    ]


def read_targets(sides: Sequence[Any], taken: set[Hashable]) -> list[Column]:
    """Type y, under names that no column of X has."""
    if any(map(sparse.issparse, sides)):
        _limits.CELLS.check(sum(np.prod(side.shape) for side in sides), "y")
        sides = [side.toarray() if sparse.issparse(side) else side for side in sides]
    matched = match_columns(sides, "y")
    targets = []
    for name, cells in matched:
        if isinstance(name, Integral):
            name = "y" if len(matched) == 1 else f"y{name}"
        while name in taken:
            name = f"{name} (target)"
        for column in read_cells(name, cells, "y", is_target=True, takes_labels=True):
            while column.name in taken:
                column = replace(column, name=f"{column.name} (target)")
            targets.append(column)
    return targets


def is_sparse(X: Any) -> bool:
    if isinstance(X, pd.DataFrame):
        return X.shape[1] > N_COMPONENTS and all(
            isinstance(dtype, pd.SparseDtype) and dtype.fill_value == 0
            for dtype in X.dtypes
        )
    return sparse.issparse(X)


def _read_sparse(
    sides: Sequence[Any], wanted: Any, option: str = "columns"
) -> tuple[sparse.csc_array, list[Hashable], bool]:
    """Give the pooled matrix, its names, and whether a side had to be rounded."""
    names = containers.column_names(sides[0])
    matrices = []
    for side in sides:
        if names is not None and (own := containers.column_names(side)) is not None:
            containers.check_same_columns(names, own, "X")
            side = side[names]
        is_frame = is_sparse(side) and not sparse.issparse(side)
        matrices.append(side.sparse.to_coo() if is_frame else side)
    if wanted is None:
        _limits.SPARSE_COLUMNS.check(containers.shape_of(matrices[0], "X")[-1], "X")
    _limits.CELLS.check(sum(getattr(side, "nnz", 0) for side in matrices), "X")
    stacked, is_rounded = stack_at_one_precision(matrices)
    if stacked.dtype.kind == "c":
        raise ValueError("Complex data not supported: X holds complex numbers.")
    known: Sequence[Hashable] = range(stacked.shape[1]) if names is None else names
    if wanted is not None:
        positions = find_positions(known, wanted, option)
        stacked, known = stacked.tocsr()[:, positions], [known[i] for i in positions]
    matrix = sparse.csc_array(stacked, dtype=float, copy=True)
    matrix.sum_duplicates()
    matrix.eliminate_zeros()
    return matrix, list(known), is_rounded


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
    return "".join(
        c
        for c in letters
        if not c.isspace() and unicodedata.category(c) not in ("Mn", "Cf")
    )


def name_columns(note: str, columns: list[Column]) -> list[str]:
    """Fill the columns' names into a note, which is dropped if there are none."""
    return [note.format(quote(column.name for column in columns))] if columns else []


def _respellings(column: Column) -> Iterator[str]:
    spellings: dict[str, list[object]] = {}
    for level in column.levels[:_MOST_LEVELS_SPELLED]:
        spellings.setdefault(folded(level), []).append(level)
    if alike := [labels for labels in spellings.values() if len(labels) > 1]:
        yield (
            f"Levels of {column.name!r} that differ only in case, spacing or accents "
            f"count as different, such as {quote(alike[0], 3)}."
        )


def _remarks(columns: list[Column]) -> Iterator[str]:
    subjects: dict[str, dict[object, None]] = {}
    for column in columns:
        for remark in column.remarks:
            name = column.name if column.source is None else column.source
            subjects.setdefault(remark, {})[name] = None
    return (remark.format(quote(names)) for remark, names in subjects.items())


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


def _doubtful_targets(targets: list[Column], *, read_as_classes: bool) -> list[Column]:
    return [
        target
        for target in targets
        if target.holds_classes == read_as_classes
        and _looks_like_classes(target) == (not read_as_classes)
    ]


def warn_of_misread_file(columns: list[Column]) -> None:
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
    return adds_up and int(np.count_nonzero(values > 0)) > 2 * MIN_ROWS


def column_notes(columns: list[Column]) -> list[str]:
    """Give the notes that could change what the caller does."""
    used = [c for c in columns if c.kind != "text" and c.varies]
    targets = [c for c in used if c.is_target]
    topics = {
        "Left out as near-unique text: {}. If such a column holds dates or numbers, "
        "parse it first, with pd.to_datetime or pd.to_numeric.": [
            c for c in columns if c.kind == "text"
        ],
        "Left out as constant or all missing: {}.": [
            c for c in columns if c.kind != "text" and not c.varies
        ],
        "Target read as classes, though it looks like a count or a rating: {}. If it "
        "is one, cast it to float.": _doubtful_targets(targets, read_as_classes=True),
        "Target read as continuous, though it looks like the codes of classes: {}. If "
        "it is, cast it to category.": _doubtful_targets(
            targets, read_as_classes=False
        ),
    }
    return [
        *_remarks(columns),
        *(note for topic in topics.items() for note in name_columns(*topic)),
        *(note for column in used for note in _respellings(column)),
    ]


def check_limits(X: Any, y: Any = None, columns: Any = None) -> None:
    """Refuse what `read_table` would refuse for its size. A function is not called."""
    shape = containers.full_shape(X, "X")
    _limits.ROWS.check(shape[0], "X")
    if not math.prod(shape):
        return
    if y is not None:
        target = containers.shape_of(y, "y")
        _limits.CELLS.check(math.prod(target), "y")
    if callable(columns):
        return
    if is_sparse(X):
        if columns is None:
            _limits.SPARSE_COLUMNS.check(shape[-1], "X")
        _limits.CELLS.check(getattr(X, "nnz", 0), "X")
        return
    names = containers.names_or_positions(X)
    chosen = (
        range(len(names))
        if columns is None
        else find_positions(names, columns, "columns")
    )
    check_width(shape[0], len(chosen), "X")
    if containers.is_frame(X):
        _check_cells(X, shape[0], chosen)


def _check_cells(frame: Any, n_rows: int, chosen: Sequence[int]) -> None:
    """Count the elements of vectors and, if there are rows enough, the levels."""
    head = containers.take_rows(frame, np.arange(min(n_rows, _FIRST_ROWS)))
    first = containers.as_columns(head, "X")
    check_width(n_rows, sum(elements_per_cell(first[i][1]) for i in chosen), "X")
    # With fewer rows, so many levels make near-unique text, which has no limit.
    if n_rows > 2 * _limits.LEVELS.most:
        labelled = [i for i in chosen if first[i][1].dtype.kind in "OUS"]
        whole = containers.as_columns(frame, "X") if labelled else []
        for name, cells in (whole[i] for i in labelled):
            if elements_per_cell(cells) == 1:
                read_column(name, [cells])
