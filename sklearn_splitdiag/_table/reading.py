"""Turn X and y, whole or as the two sides of a split, into a `Table`."""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass
from functools import cached_property
from numbers import Integral
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from .. import _limits
from .._exceptions import quote
from . import containers
from .containers import USE_COLUMNS
from .groups import Groups, read_groups
from .kinds import read_column
from .matching import find_positions, match_columns, side_names
from .model import Column, Table, sparse_column
from .notes import column_notes, name_columns
from .reduction import N_COMPONENTS, sparse_components


@dataclass(frozen=True, eq=False)
class Data:
    """The caller's arguments: one entry for a whole table, or two for a split."""

    X: tuple[Any, ...]
    y: tuple[Any, ...] | None
    groups: tuple[Any, ...] | None
    sizes: tuple[int, ...]

    @classmethod
    def whole(cls, X: Any, y: Any = None, groups: Any = None) -> "Data":
        return cls._checked([X], [y], [groups])

    @classmethod
    def split(
        cls,
        X: tuple[Any, Any],
        y: tuple[Any, Any] = (None, None),
        groups: tuple[Any, Any] = (None, None),
    ) -> "Data":
        return cls._checked(X, y, groups)

    @classmethod
    def _checked(
        cls, X: Sequence[Any], y: Sequence[Any], groups: Sequence[Any]
    ) -> "Data":
        names = side_names("X", X)
        sizes = tuple(map(containers.count_rows, X, names))
        for name, size in zip(names, sizes, strict=True):
            if size == 0:
                raise ValueError(f"{name} has no rows. Pass at least one.")
        _limits.ROWS.check(sum(sizes), "X")
        return cls(
            tuple(X), per_side("y", y, sizes), per_side("groups", groups, sizes), sizes
        )

    @property
    def n_rows(self) -> int:
        return sum(self.sizes)

    @cached_property
    def coded_groups(self) -> Groups | None:
        return None if self.groups is None else read_groups(self.groups)

    def require_rows(self, least: int = _limits.MIN_ROWS) -> None:
        if self.n_rows < least:
            raise ValueError(
                f"The table has too few rows (n_samples={self.n_rows}). At least "
                f"{least} are needed, both sides counted together."
            )


def per_side(
    what: str, sides: Sequence[Any], sizes: Sequence[int]
) -> tuple[Any, ...] | None:
    """Check that an optional argument has an entry for each row of each side."""
    if all(side is None for side in sides):
        return None
    names = zip(side_names(what, sides), side_names("X", sides), strict=True)
    for side, size, (name, x_name) in zip(sides, sizes, names, strict=True):
        if side is None:
            raise ValueError(
                f"{name} is missing. Pass {what} for both sides, or for neither."
            )
        containers.check_rows(side, name, size, x_name)
    return tuple(sides)


def read_table(data: Data, columns: Any = None, *, use_target: bool = True) -> Table:
    """Type the chosen columns of X, and y, on the pooled rows."""
    sides: Sequence[Any] = data.X
    if callable(columns):
        # One call on all rows, so that both sides get the same features.
        sides = [columns(containers.shallow_copy(containers.stack_rows(sides, "X")))]
        containers.check_rows(sides[0], "the result of columns=", data.n_rows, "X")
        columns = None
    notes: list[str] = []
    matrix = None
    components: tuple[Column, ...] = ()
    if any(map(_is_sparse, sides)):
        matrix, names = _read_sparse(sides, columns)
        features = []
        if len(names) <= N_COMPONENTS:
            features = [sparse_column(matrix, *named) for named in enumerate(names)]
            matrix, names = None, []
            notes.append("X is sparse, and narrow enough to be read column by column.")
        else:
            components = sparse_components(matrix)
            notes.append(
                f"X is sparse. KS compares all its {len(names):,} columns; for "
                f"anything else it is reduced to its {len(components)} leading "
                "components."
            )
    else:
        features, names = read_columns(sides, "X", columns), []
        _require_comparable(features)
    if data.coded_groups is not None:
        # Every group split differs completely in such a column, which blinds the tests.
        nested = [c for c in features if c.is_nested_in(data.coded_groups[0])]
        features = [column for column in features if column not in nested]
        notes += name_columns("Left out, as each level lies in one group: {}.", nested)
    targets = []
    if use_target and data.y is not None:
        targets = read_targets(data.y, {*names, *(column.name for column in features)})
    read = features + targets
    compared = [column for column in read if column.kind != "text"]
    names += [column.name for column in compared]
    return Table(
        n_rows=data.n_rows,
        columns=tuple(column for column in compared if column.varies),
        names=pd.Index(names, tupleize_cols=False),
        notes=(*notes, *column_notes(read)),
        text=tuple(column for column in read if column.kind == "text"),
        wide_sparse=matrix,
        components=components,
    )


def read_columns(
    sides: Sequence[Any], what: str, wanted: Any = None, option: str = "columns"
) -> list[Column]:
    """Type some or all columns of X, or of an argument shaped like it."""
    if any(map(_is_sparse, sides)):
        matrix, names = _read_sparse(sides, wanted, option)
        _limits.CELLS.check(matrix.shape[0] * len(names), what)
        return [sparse_column(matrix, *named) for named in enumerate(names)]
    return [read_column(*named) for named in match_columns(sides, what, wanted, option)]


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
        targets.append(read_column(name, cells, is_target=True))
    return targets


def _is_sparse(data: Any) -> bool:
    if isinstance(data, pd.DataFrame):
        return data.shape[1] > N_COMPONENTS and all(
            isinstance(dtype, pd.SparseDtype) and dtype.fill_value == 0
            for dtype in data.dtypes
        )
    return sparse.issparse(data)


def _read_sparse(
    sides: Sequence[Any], wanted: Any, option: str = "columns"
) -> tuple[sparse.csc_array, list[Hashable]]:
    names = containers.column_names(sides[0])
    matrices = []
    for side in sides:
        if names is not None and (own := containers.column_names(side)) is not None:
            containers.check_same_columns(names, own, "X")
            side = side[names]
        is_frame = _is_sparse(side) and not sparse.issparse(side)
        matrices.append(side.sparse.to_coo() if is_frame else side)
    if wanted is None:
        _limits.SPARSE_COLUMNS.check(containers.shape_of(matrices[0], "X")[-1], "X")
    _limits.CELLS.check(sum(getattr(side, "nnz", 0) for side in matrices), "X")
    stacked = containers.stack_rows(matrices, "X")
    if stacked.dtype.kind == "c":
        raise ValueError("Complex data not supported: X holds complex numbers.")
    known: Sequence[Hashable] = range(stacked.shape[1]) if names is None else names
    if wanted is not None:
        positions = find_positions(known, wanted, option)
        stacked, known = stacked.tocsr()[:, positions], [known[i] for i in positions]
    matrix = sparse.csc_array(stacked, dtype=float, copy=True)
    matrix.sum_duplicates()
    matrix.eliminate_zeros()
    return matrix, list(known)


def _require_comparable(features: list[Column]) -> None:
    text = [column.name for column in features if column.kind == "text"]
    if text and not any(column.varies for column in features if column.kind != "text"):
        raise ValueError(
            f"X has nothing to compare: all that varies is near-unique text (column "
            f"{quote(text)}). {USE_COLUMNS}"
        )
