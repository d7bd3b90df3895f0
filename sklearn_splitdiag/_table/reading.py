"""Turn X and y, whole or as the two sides of a split, into a `Table`."""

from collections.abc import Hashable, Sequence
from dataclasses import replace
from numbers import Integral
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from .. import _limits
from .._exceptions import quote
from . import containers
from .containers import USE_COLUMNS
from .inputs import Inputs
from .kinds import read_cells
from .matching import find_positions, is_selection, match_columns
from .model import Column, Table, sparse_column
from .notes import column_notes, warn_of_misread_file
from .reduction import N_COMPONENTS, sparse_components
from .stacking import COARSER, stack_at_one_precision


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
