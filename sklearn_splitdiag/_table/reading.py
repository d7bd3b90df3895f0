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
from .containers import USE_COLUMNS, Cells
from .kinds import read_column, read_labels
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
        names = _side_names("X", X)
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
    def coded_groups(self) -> tuple[np.ndarray, np.ndarray] | None:
        """Each row's group number, and the groups' labels."""
        return None if self.groups is None else _read_groups(self.groups)

    def require_rows(self, least: int = _limits.MIN_ROWS) -> None:
        if self.n_rows < least:
            raise ValueError(
                f"The table has too few rows (n_samples={self.n_rows}). At least "
                f"{least} are needed, both sides counted together."
            )


def _side_names(what: str, sides: Sequence[Any]) -> list[str]:
    return [what] if len(sides) == 1 else [f"{what}_train", f"{what}_test"]


def per_side(
    what: str, sides: Sequence[Any], sizes: Sequence[int]
) -> tuple[Any, ...] | None:
    """Check that an optional argument has an entry for each row of each side."""
    if all(side is None for side in sides):
        return None
    names = zip(_side_names(what, sides), _side_names("X", sides), strict=True)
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
    return [read_column(*named) for named in _match(sides, what, wanted, option)]


def read_targets(sides: Sequence[Any], taken: set[Hashable]) -> list[Column]:
    """Type y, under names that no column of X has."""
    if any(map(sparse.issparse, sides)):
        _limits.CELLS.check(sum(np.prod(side.shape) for side in sides), "y")
        sides = [side.toarray() if sparse.issparse(side) else side for side in sides]
    matched = _match(sides, "y")
    targets = []
    for name, cells in matched:
        if isinstance(name, Integral):
            name = "y" if len(matched) == 1 else f"y{name}"
        while name in taken:
            name = f"{name} (target)"
        targets.append(read_column(name, cells, is_target=True))
    return targets


def _read_groups(sides: Sequence[Any]) -> tuple[np.ndarray, np.ndarray]:
    matched = _match(sides, "groups")
    if len(matched) != 1:
        raise ValueError(
            f"groups has {len(matched)} columns. Pass one label for each row, such as "
            "frame.groupby([...]).ngroup()."
        )
    codes, labels = read_labels("groups", matched[0][1])
    if (missing := np.flatnonzero(codes < 0)).size:
        raise ValueError(
            f"groups is missing for {missing.size:,} of the rows, first at position "
            f"{missing[0]}. Give each a label: a new one if the row stands alone."
        )
    return codes, labels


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
        positions = _positions(known, wanted, option)
        stacked, known = stacked.tocsr()[:, positions], [known[i] for i in positions]
    matrix = sparse.csc_array(stacked, dtype=float, copy=True)
    matrix.sum_duplicates()
    matrix.eliminate_zeros()
    return matrix, list(known)


def _positions(names: Sequence[Hashable], wanted: Any, option: str) -> list[int]:
    """Find columns by name or, failing that, by position."""
    if isinstance(wanted, slice):
        wanted = (
            range(len(names))[wanted]
            if isinstance(wanted.start or wanted.stop or 0, Integral)
            else pd.Series(names, names).loc[wanted]
        )
    keys = list(wanted) if pd.api.types.is_list_like(wanted) else [wanted]
    if len(keys) == len(names) and all(isinstance(k, bool | np.bool_) for k in keys):
        keys = [name for name, chosen in zip(names, keys, strict=True) if chosen]
    if not keys:
        raise ValueError(f"{option} is empty. Name at least one column of X.")
    by_name = (
        {} if isinstance(names, range) else {name: i for i, name in enumerate(names)}
    )
    positions = []
    for key in keys:
        if isinstance(key, Hashable) and key in by_name:
            positions.append(by_name[key])
        elif isinstance(key, Integral) and -len(names) <= int(key) < len(names):
            positions.append(int(key) % len(names))
        else:
            hint = (
                " Here X has no column names: use positions." if names[0] == 0 else ""
            )
            raise ValueError(
                f"{option} names {key!r}, which is not a column of X. Its columns "
                f"are {quote(names, 8)}.{hint}"
            )
    return list(dict.fromkeys(positions))


def _match(
    sides: Sequence[Any], what: str, wanted: Any = None, option: str = "columns"
) -> list[tuple[Hashable, list[Cells]]]:
    """Pair the sides' columns: by name if both are frames, otherwise by position."""
    shapes = [containers.shape_of(side, what) for side in sides]
    n_rows = sum(shape[0] for shape in shapes)
    if wanted is None and len(shapes[0]) == 2:
        _check_width(n_rows, shapes[0][1], what)
    first, *others = map(containers.as_columns, sides, _side_names(what, sides))
    names = [name for name, _ in first]
    if not names:
        raise ValueError(f"{what} has no columns. Pass at least one.")
    chosen = range(len(names)) if wanted is None else _positions(names, wanted, option)
    _check_width(n_rows, len(chosen), what)
    matched = [(names[i], [first[i][1]]) for i in chosen]
    for other in others:
        if all(map(containers.is_frame, sides)) and (what == "X" or len(names) > 1):
            by_name = dict(other)
            chosen_names = [names[i] for i in chosen]
            present = (
                by_name if wanted is None else [n for n in chosen_names if n in by_name]
            )
            containers.check_same_columns(chosen_names, list(present), what)
            partners = [by_name[name] for name in chosen_names]
        elif len(other) == len(names):
            partners = [other[i][1] for i in chosen]
        else:
            raise ValueError(
                f"{what}_train has {len(names)} columns, but {what}_test has "
                f"{len(other)}. Give both the same columns."
            )
        for (_, cells), partner in zip(matched, partners, strict=True):
            cells.append(partner)
    return matched


def _check_width(n_rows: int, n_columns: int, what: str) -> None:
    _limits.COLUMNS.check(n_columns, what)
    _limits.CELLS.check(n_rows * n_columns, what)


def _require_comparable(features: list[Column]) -> None:
    text = [column.name for column in features if column.kind == "text"]
    if text and not any(column.varies for column in features if column.kind != "text"):
        raise ValueError(
            f"X has nothing to compare: all that varies is near-unique text (column "
            f"{quote(text)}). {USE_COLUMNS}"
        )
