"""The caller's X, y and groups as they were passed, with their lengths checked."""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from .. import _limits
from . import containers
from .containers import Shape
from .groups import Groups, read_groups
from .matching import PASS_THE_SPLITS, side_names


@dataclass(frozen=True, eq=False)
class Inputs:
    """The caller's arguments: one entry for a whole table, or two for a split."""

    X: tuple[Any, ...]
    y: tuple[Any, ...] | None
    groups: tuple[Any, ...] | None
    sizes: tuple[int, ...]

    @classmethod
    def whole(cls, X: Any, y: Any = None, groups: Any = None) -> "Inputs":
        refuse_placeholders(X, groups)
        return cls.of_sides([X], [y], [groups])

    @classmethod
    def of_sides(
        cls, X: Sequence[Any], y: Sequence[Any] = (), groups: Sequence[Any] = ()
    ) -> "Inputs":
        names = side_names("X", X)
        shapes = list(map(containers.full_shape, X, names))
        sizes = tuple(shape[0] for shape in shapes)
        if len(X) == 2:
            _refuse_y_as_test_side(*shapes, has_y=bool(y) and y[0] is not None)
        for name, size in zip(names, sizes, strict=True):
            if size == 0:
                hint = "Pass at least one."
                if len(X) == 1 and isinstance(X[0], np.ndarray):
                    hint += f" If a library passed it: {PASS_THE_SPLITS}"
                raise ValueError(f"{name} has no rows. {hint}")
        _limits.ROWS.check(sum(sizes), "X")
        checked = per_side("y", y, sizes), per_side("groups", groups, sizes)
        return cls(tuple(X), *checked, sizes)

    @property
    def n_rows(self) -> int:
        return sum(self.sizes)

    @cached_property
    def names(self) -> Sequence[Hashable]:
        """The names of X's columns, or their positions. The training side's count."""
        return containers.names_or_positions(self.X[0])

    @cached_property
    def coded_groups(self) -> Groups | None:
        return None if self.groups is None else read_groups(self.groups)

    def require_rows(self, least: int = _limits.MIN_ROWS) -> None:
        if self.n_rows < least:
            raise ValueError(
                f"The table has too few rows (n_samples={self.n_rows}). At least "
                f"{least} are needed, both sides counted together."
            )

    def require_features(self, user: str) -> None:
        """Refuse an X that a library has put in place of the caller's features."""
        is_flat = isinstance(X := self.X[0], np.ndarray) and X.ndim == 1
        if is_flat and self.y is not None and np.array_equal(X, self.y[0]):
            raise ValueError(
                f"{user} needs the columns of X, but X is y itself, as xgboost.cv "
                f"passes it. {PASS_THE_SPLITS}"
            )


def refuse_placeholders(X: Any, groups: Any) -> None:
    """Refuse the call of LightGBM's `cv`, whose X is uninitialised memory."""
    if not isinstance(X, np.ndarray) or not isinstance(groups, np.ndarray):
        return
    if groups.dtype.kind in "iuf" and X.size <= groups.size > 1 and not groups.any():
        raise ValueError(
            "groups puts every row in one group, and X has at most one column. These "
            "look like the placeholders that lightgbm.cv passes in place of the data. "
            + PASS_THE_SPLITS
        )


def per_side(what: str, sides: Sequence[Any], sizes: Sequence[int]) -> tuple | None:
    """Check that an optional argument has an entry for each row of each side."""
    if all(side is None for side in sides):
        return None
    names = zip(side_names(what, sides), side_names("X", sides), strict=True)
    for side, size, (name, x_name) in zip(sides, sizes, names, strict=True):
        if side is None:
            raise ValueError(
                f"{name} is missing. Pass {what} for both sides, or for neither."
            )
        if what == "y" and isinstance(side, str):
            raise TypeError(
                f"{name} must hold the target's values; got the name {side!r}. Pass "
                f"that column, as in X[{side!r}], or use target= where the call has it."
            )
        containers.check_rows(side, name, size, x_name)
    return tuple(sides)


def _refuse_y_as_test_side(train: Shape, test: Shape, *, has_y: bool) -> None:
    """Refuse `f(X, y)` and `f(X_train, y_train, X_test, y_test)` for a split."""
    if train[0] != test[0] or not np.prod(test[1:]) == 1 < np.prod(train[1:]):
        return
    if has_y:
        raise ValueError(
            "The second argument looks like y_train. The order is that of "
            "train_test_split: X_train, X_test, y_train, y_test."
        )
    raise ValueError(
        "The second argument looks like y, but this call takes a training table "
        "and a test table. Split first, and pass *train_test_split(X, y); or, to "
        "judge a model by cross-validation, call audit_score(model, X, y)."
    )
