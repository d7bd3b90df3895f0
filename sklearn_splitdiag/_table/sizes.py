"""Hold a table to the stated limits without reading it whole."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from .. import _limits
from . import containers
from .kinds import elements_per_cell, read_column
from .matching import check_width, find_positions
from .reading import is_sparse

# Enough rows to find a value in a column of vectors.
_FIRST_ROWS = 16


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
