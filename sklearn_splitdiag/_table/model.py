"""The typed table that every other layer works on."""

import re
from collections.abc import Hashable
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, Literal

import numpy as np
import pandas as pd
from scipy import sparse

from .containers import as_key

# Keeps digits and rating scales as classes, and abalone's 28 ring counts continuous.
MAX_INTEGER_CLASSES = 20
_DIGITS = re.compile(r"\d+")

Kind = Literal["number", "date", "duration", "category", "text"]


@dataclass(frozen=True, eq=False)
class Column:
    """One column of the pooled rows.

    `values` are float64, NaN where missing. Categories and near-unique text hold
    positions in `levels`; dates and durations hold seconds. Dates and huge integers
    are counted from `origin`, so that float64 keeps their differences.

    `ranks` gives each level's place in a declared order. `remark` is a note with {} for
    a name, and that name: this column's, or that of the lists that it is part of.
    """

    name: Hashable
    kind: Kind
    values: np.ndarray
    levels: np.ndarray = field(default_factory=lambda: np.empty(0, dtype=object))
    origin: Any = 0
    is_integer: bool = False
    is_target: bool = False
    ranks: np.ndarray | None = None
    remark: tuple[str, Hashable] | None = None

    @property
    def has_levels(self) -> bool:
        return self.kind in ("category", "text")

    @property
    def offset(self) -> float:
        """What `values` are counted from. For dates, in seconds since 1970."""
        return float(self.origin.timestamp() if self.kind == "date" else self.origin)

    @cached_property
    def has_missing(self) -> bool:
        return bool(np.isnan(self.values.min()))

    @cached_property
    def values_differ(self) -> bool:
        """Whether the values that are present differ by more than rounding."""
        low = float(np.fmin.reduce(self.values))
        high = float(np.fmax.reduce(self.values))
        if self.is_integer or np.isinf([low, high]).any():
            return high > low
        return high - low > 1e-15 * max(abs(low), abs(high))

    @property
    def varies(self) -> bool:
        is_partly_missing = self.has_missing and not np.isnan(self.values).all()
        return self.values_differ or is_partly_missing

    @property
    def holds_classes(self) -> bool:
        """Whether, as a target, this column holds classes rather than a quantity."""
        return self.has_levels or (self.is_integer and self.has_few_whole_values)

    @cached_property
    def has_few_whole_values(self) -> bool:
        present = self.values[~np.isnan(self.values)]
        are_whole = np.array_equal(present, present.round())
        return are_whole and len(pd.unique(present)) <= MAX_INTEGER_CLASSES

    def is_nested_in(self, groups: np.ndarray) -> bool:
        """Whether this is a category with each level in one of the numbered groups."""
        if self.kind != "category":
            return False
        codes = self.codes()
        home = np.empty(codes.max() + 1, dtype=groups.dtype)
        home[codes] = groups
        return np.array_equal(home[codes], groups)

    def in_order(self) -> np.ndarray:
        """Give values that sort as the column does: text with "a9" before "a10"."""
        if self.ranks is not None:
            return self.per_row(self.ranks)
        if self.kind != "text":
            return self.values
        keys = [_DIGITS.sub(lambda run: run[0].zfill(24), str(t)) for t in self.levels]
        return self.per_row(pd.factorize(pd.Series(keys), sort=True)[0])

    def per_row(self, per_level: np.ndarray) -> np.ndarray:
        """Give each row the number that its level has, or NaN where it has none."""
        codes = np.nan_to_num(self.values, nan=-1).astype(np.intp)
        return np.append(per_level, np.nan)[codes]

    def take(self, rows: np.ndarray) -> "Column":
        return replace(self, values=self.values[rows])

    def codes(self) -> np.ndarray:
        """Number the distinct values in order, with missing values last."""
        return pd.factorize(self.values, sort=True, use_na_sentinel=False)[0]


@dataclass(frozen=True, eq=False)
class Table:
    """The pooled rows. Nothing here knows which of them are test rows.

    `columns` are those that vary. `names` lists every compared column, constant
    ones and those of `wide_sparse` too. `text` holds the near-unique text columns.
    """

    n_rows: int
    columns: tuple[Column, ...]
    names: pd.Index
    notes: tuple[str, ...] = ()
    text: tuple[Column, ...] = ()
    wide_sparse: sparse.csc_array | None = None
    # The leading components of `wide_sparse`, which stand in for it in dense work.
    components: tuple[Column, ...] = ()

    @cached_property
    def _by_name(self) -> dict[Hashable, Column]:
        return {column.name: column for column in self.dense_columns + self.text}

    def column(self, name: Hashable) -> Column:
        """Find a column that varies, be it dense, text or sparse."""
        name = as_key(name)
        if name in self._by_name or self.wide_sparse is None:
            return self._by_name[name]
        return sparse_column(self.wide_sparse, self.names.get_loc(name), name)

    @property
    def dense_columns(self) -> tuple[Column, ...]:
        return self.components + self.columns

    @property
    def features(self) -> list[Column]:
        return [column for column in self.dense_columns if not column.is_target]

    @property
    def targets(self) -> list[Column]:
        return [column for column in self.columns if column.is_target]


def sparse_column(matrix: sparse.csc_array, position: int, name: Hashable) -> Column:
    """Read one column of a sparse matrix."""
    stored = slice(*matrix.indptr[position : position + 2])
    values = np.zeros(matrix.shape[0])
    values[matrix.indices[stored]] = matrix.data[stored]
    return Column(name, "number", values)
