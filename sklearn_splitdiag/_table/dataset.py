"""The caller's table with its rows' groups, time, place and weights, read once."""

from collections.abc import Callable, Hashable
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, Self, TypeVar

import numpy as np
from scipy import sparse

from .. import _limits
from . import containers
from .altering import without_positions
from .containers import is_frame, take_rows
from .groups import Groups
from .inputs import Inputs
from .lookup import is_one_name, names_columns, read_numbers, role_names
from .matching import check_width, find_positions
from .model import Column, Table
from .places import on_sphere, read_coords
from .reading import for_comparison, read_table
from .stacking import stack_rows
from .times import Clock, read_clocks, read_time

Value = TypeVar("Value")
_NEITHER = None, None
_KEPT_FROM_THE_MODEL = "target", "groups", "sample_weight"


class Deriving:
    def derived(self, function: Callable[[Self], Value]) -> Value:
        """Give `function(self)`, which is computed once for all who ask."""
        known = vars(self).setdefault("_derived", {})
        if function not in known:
            known[function] = function(self)
        return known[function]


@dataclass(frozen=True, eq=False, kw_only=True)
class Dataset(Deriving):
    """All the rows of a table, or of both sides of a split. It knows no test rows.

    `inputs` lacks the columns that were named as the target, groups or weights, and
    `as_passed` still has them. `roles` lists the columns of X that each option named.
    """

    inputs: Inputs
    as_passed: Inputs
    columns: Any = None
    use_target: bool = True
    time: Column | None = None
    coords: np.ndarray | None = None
    degrees: bool = False
    # The places that will be predicted, as `points`, unless they are the whole map.
    places: np.ndarray | None = None
    weights: np.ndarray | None = None
    roles: dict[str, list[Hashable]] = field(default_factory=dict)
    # Whether X became a frame when a column was taken out, to keep positions.
    was_array: bool = False
    # For some of a dataset's rows: that dataset, and their positions in it.
    source: "tuple[Dataset, np.ndarray] | None" = None

    @classmethod
    def read(cls, X: Any, y: Any = None, *, groups: Any = None, **options: Any) -> Self:
        """Read a whole table. Groups, time, coords and weights are names or values."""
        if groups is not None and names_columns(groups, passed := Inputs.whole(X, y)):
            return cls._read(passed, groups=groups, **options)
        return cls._read(Inputs.whole(X, y, groups), **options)

    @classmethod
    def of_sides(
        cls,
        X: tuple[Any, Any],
        y: tuple[Any, Any] = _NEITHER,
        *,
        groups: tuple[Any, Any] = _NEITHER,
        weights: tuple[Any, Any] = _NEITHER,
        **options: Any,
    ) -> Self:
        """Read a (train, test) pair. Time and coords are names, or pairs of values."""
        given = None if all(side is None for side in weights) else weights
        return cls._read(Inputs.of_sides(X, y, groups), weights=given, **options)

    @classmethod
    def _read(
        cls,
        passed: Inputs,
        *,
        target: Any = None,
        groups: Any = None,
        time: Any = None,
        coords: Any = None,
        degrees: bool = False,
        weights: Any = None,
        columns: Any = None,
        use_target: bool = True,
    ) -> Self:
        roles = role_names(
            passed, target=target, groups=groups, coords=coords, sample_weight=weights
        )
        inputs, columns = _take_out(passed, roles, columns)
        times = None if time is None else read_time(time, passed)
        if times is not None and is_one_name(time, passed):
            roles["time"] = [times.name]
        return cls(
            inputs=inputs,
            as_passed=replace(inputs, X=passed.X),
            columns=columns,
            use_target=use_target,
            time=times,
            coords=read_coords(coords, degrees, passed),
            degrees=bool(degrees),
            weights=None if weights is None else _read_weights(weights, passed),
            roles=roles,
            was_array=is_frame(inputs.X[0]) and not is_frame(passed.X[0]),
        )

    @property
    def n_rows(self) -> int:
        return self.inputs.n_rows

    @property
    def groups(self) -> Groups | None:
        return self.inputs.coded_groups

    @property
    def clocks(self) -> list[Clock]:
        """The time that was named, or else all that may be one, surest first."""
        return self.derived(read_clocks)

    @cached_property
    def table(self) -> Table:
        """The typed columns and y, even if all that varies is near-unique text."""
        return read_table(self.inputs, self.columns, use_target=self.use_target)

    @cached_property
    def compared_table(self) -> Table:
        """The table, for a test of its columns: refused if none can be compared."""
        return for_comparison(self.table)

    @cached_property
    def X(self) -> Any:
        """All rows in the caller's own container, for the caller's model."""
        X = stack_rows(self.inputs.X, "X")
        return X.to_numpy() if self.was_array else X

    def name_in_X(self, name: Hashable) -> Hashable:
        """Find a table's column in `X`, where an array's positions may have shifted."""
        names = self.inputs.names
        return names.index(name) if self.was_array and name in names else name

    @cached_property
    def y(self) -> Any:
        if self.inputs.y is None:
            return None
        y = stack_rows(self.inputs.y, "y")
        is_one_column = self.source is None and len(self.roles.get("target", ())) == 1
        return containers.take_columns(y, 0) if is_one_column else y

    @cached_property
    def points(self) -> np.ndarray | None:
        """The coords, such that straight lines order pairs of rows by distance."""
        if self.coords is None or not self.degrees:
            return self.coords
        return on_sphere(self.coords)

    def labels(self, rows: np.ndarray) -> list[Any]:
        """Name rows by the index of X, or else by position in the table passed."""
        if self.source is not None:
            return self.source[0].labels(self.source[1][rows])
        train, test = (containers.row_labels(self.inputs.X[i], "X") for i in (0, -1))
        in_test = rows >= len(train)
        parts = train[rows[~in_test]], test[rows[in_test] - len(train)]
        named = [iter(part.tolist()) for part in parts]
        return [next(named[side]) for side in in_test.tolist()]

    def take(self, rows: np.ndarray) -> "Dataset":
        """Give some of the rows as a dataset. Its columns are typed anew."""
        X, groups = take_rows(stack_rows(self.inputs.X, "X"), rows), self.inputs.groups
        groups = groups and take_rows(stack_rows(groups, "groups"), rows)
        y = None if self.y is None else take_rows(self.y, rows)
        inputs = Inputs.whole(X, y, groups)
        return replace(
            self,
            inputs=inputs,
            as_passed=inputs,
            time=self.time and self.time.take(rows),
            coords=None if self.coords is None else self.coords[rows],
            weights=None if self.weights is None else self.weights[rows],
            source=(self, rows),
        )


def _take_out(
    inputs: Inputs, roles: dict[str, list[Hashable]], columns: Any
) -> tuple[Inputs, Any]:
    """Move the target, groups and weights out of X. Give `columns` as it then reads."""
    moved = {role: roles[role] for role in _KEPT_FROM_THE_MODEL if role in roles}
    if not moved:
        return inputs, columns
    if "target" in moved and inputs.y is not None:
        raise ValueError(
            "target names a column of X as the target, but y is given too. Pass only "
            "one of the two."
        )
    names = inputs.names
    _limits.CELLS.check(sum(X.nnz for X in inputs.X if sparse.issparse(X)), "X")
    if columns is None and not sparse.issparse(inputs.X[0]):
        check_width(inputs.n_rows, len(names), "X")
    X: list[Any] = []
    values: dict[str, list[Any]] = {role: [] for role in moved}
    for table, side in zip(inputs.X, ("X_train", "X_test"), strict=False):
        if not is_frame(table) and not sparse.issparse(table):
            table = containers.as_pandas(table)
        own = containers.names_or_positions(table)
        taken: list[int] = []
        for role, wanted in moved.items():
            option = role if len(inputs.X) == 1 else f"In {side}, {role}"
            taken += (positions := find_positions(own, wanted, option))
            values[role].append(containers.take_columns(table, positions))
        if len(set(taken)) == len(own):
            raise ValueError(
                "target, groups and sample_weight name every column. Leave at least "
                "one feature."
            )
        X.append(without_positions(table, taken))
    if columns is not None and not callable(columns):
        # Positions and masks refer to the tables as they were passed.
        gone = {name for wanted in moved.values() for name in wanted}
        chosen = (names[i] for i in find_positions(names, columns, "columns"))
        columns = [name for name in chosen if name not in gone]
    y = tuple(values.get("target", ())) or inputs.y
    groups = tuple(values.get("groups", ())) or inputs.groups
    return replace(inputs, X=tuple(X), y=y, groups=groups), columns


def _read_weights(weights: Any, inputs: Inputs) -> np.ndarray:
    values, *others = read_numbers(weights, inputs, "sample_weight").T
    if others:
        raise ValueError(
            f"sample_weight has {1 + len(others)} columns. Pass one number a row."
        )
    if (negative := np.flatnonzero(values < 0)).size:
        raise ValueError(
            f"sample_weight is negative for {negative.size:,} of the rows, first at "
            f"position {negative[0]}. Pass weights of 0 or more."
        )
    if not all(side.any() for side in np.split(values, np.cumsum(inputs.sizes)[:-1])):
        raise ValueError("sample_weight is 0 for every row. Give some rows a weight.")
    return values
