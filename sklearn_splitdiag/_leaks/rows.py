"""The pooled rows, as the search for leaks sees them."""

import re
from collections.abc import Hashable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from datetime import date
from functools import cached_property

import numpy as np
import pandas as pd
from scipy import sparse

from .._table.coding import code_columns
from .._table.dates import looks_like_date
from .._table.kinds import read_column
from .._table.model import Column, Table
from .._table.reduction import leading_components
from .balance import Balance

# Wider tables are summed up in this many columns, for pilots and for similarity.
_MOST_COLUMNS = 64
_MOST_TARGETS = 12
_BLOCK_CELLS = 2**20
_LEAST_WORDS = 3
_ID_NAME = re.compile(
    "id|uu?id|guid|key|nr|subject|patient|participant|person|user|customer|client|"
    "household|firm|company|device|speaker|author"
)


def last_word(name: object) -> str:
    """Give the word that says what a column is: "age" for "customerAge"."""
    return ["", *re.findall(r"[A-Z]?[a-z]+|[A-Z]+", str(name))][-1].lower()


def is_named_as_id(column: Column) -> bool:
    return bool(_ID_NAME.fullmatch(last_word(column.name))) and not isinstance(
        column.name, Dummies
    )


def is_whole(column: Column) -> bool:
    if column.kind != "number" or float(column.values[0]) % 1 > 0:
        return False
    values = column.values[:: 1 + len(column.values) // 5000]
    return not (np.abs(values - values.round()) > 0).any()


def holds_prose(column: Column) -> bool:
    """Whether a column holds sentences or titles, rather than names or codes."""
    if len(column.levels) < len(column.values) / 20:
        return False
    sample = column.levels[:: 1 + len(column.levels) // 200]
    return bool(np.mean([is_prose(text) for text in sample]) >= 0.3)


def is_prose(text: object) -> bool:
    # Some scripts are written without spaces.
    return isinstance(text, str) and (
        len(text.split(maxsplit=_LEAST_WORDS)) > _LEAST_WORDS
        or (len(text) >= 15 and not text.isascii())
    )


def some(rows: np.ndarray, most: int, rng: np.random.Generator) -> np.ndarray:
    """Draw at most `most` of the rows, in random order."""
    return rng.choice(rows, min(len(rows), most), replace=False)


def standard_blocks(columns: Sequence[Column]) -> Iterator[tuple[slice, np.ndarray]]:
    """Standardise many columns at a time, as columns x rows. Missing values give 0."""
    step = max(_BLOCK_CELLS // len(columns[0].values), 1)
    for start in range(0, len(columns), step):
        places = slice(start, start + step)
        block = np.array([column.values for column in columns[places]])
        known = np.isfinite(block)
        block = np.clip(np.where(known, block, 0), -1e150, 1e150)
        block -= block.sum(axis=1, keepdims=True) / np.maximum(
            known.sum(axis=1, keepdims=True), 1
        )
        block *= known
        yield places, block / np.maximum(block.std(axis=1, keepdims=True), 1e-150)


def take(columns: Iterable[Column], rows: np.ndarray) -> list[Column]:
    return [replace(column, values=column.values[rows]) for column in columns]


@dataclass(frozen=True, eq=False)
class Rows:
    """Some or all of the pooled rows. `positions` are their places among all."""

    positions: np.ndarray
    is_test: np.ndarray
    features: list[Column]
    text: list[Column]
    targets: list[Column]
    time: Column | None
    wide_sparse: sparse.csr_array | None
    # Those of the sparse columns come first.
    names: pd.Index
    # Of the whole split, whichever rows are taken out.
    balance: Balance = field(default_factory=Balance)

    @classmethod
    def of(cls, table: Table, n_train: int, time: Column | None = None) -> "Rows":
        positions = np.arange(table.n_rows)
        matrix = table.wide_sparse
        columns = [
            _as_dates(c) for c in (*table.features, *table.text) if not c.is_target
        ]
        rows = cls(
            positions,
            positions >= n_train,
            list(with_dummies_merged([c for c in columns if c.kind != "text"])),
            [column for column in columns if column.kind == "text"],
            [column for column in table.targets if column.values_differ],
            time,
            None if matrix is None else matrix.tocsr(),
            table.names,
        )
        return replace(rows, balance=Balance.of(rows.classes, rows.is_test))

    def __len__(self) -> int:
        return len(self.positions)

    def where(self, kept: np.ndarray) -> "Rows":
        if kept.all():
            return self
        rows = np.flatnonzero(kept)
        return Rows(
            self.positions[rows],
            self.is_test[rows],
            take(self.features, rows),
            take(self.text, rows),
            take(self.targets, rows),
            None if self.time is None else take([self.time], rows)[0],
            None if self.wide_sparse is None else self.wide_sparse[rows],
            self.names,
            self.balance,
        )

    def without(self, names: Sequence[object]) -> "Rows":
        return replace(
            self,
            features=[
                c for c in self.features if not set(members(c.name)) & set(names)
            ],
        )

    @cached_property
    def labelled(self) -> "Rows":
        """The rows that have a target."""
        missing = np.ones(len(self), dtype=bool)
        for target in self.targets:
            missing &= np.isnan(target.values)
        return self.where(~missing)

    @cached_property
    def classes(self) -> np.ndarray | None:
        """Each row's class, if y is one column of them."""
        is_one = len(self.targets) == 1 and (
            self.targets[0].holds_classes or self.targets[0].has_few_whole_values
        )
        return self.targets[0].codes() if is_one else None

    @cached_property
    def y(self) -> np.ndarray:
        """The targets as numbers of total variance 1, with far values drawn in."""
        # Few whole values are often counts or grades, whose order a pilot can use.
        targets = [
            replace(t, is_target=t.holds_classes and not _are_graded(t))
            for t in self.targets
        ]
        y = code_columns(targets, len(self)).matrix
        if y.shape[1] > _MOST_TARGETS:
            y = leading_components(y)[:, :_MOST_TARGETS]
        elif not any(target.holds_classes for target in self.targets):
            y = np.clip(y, *np.quantile(y, [0.005, 0.995], axis=0))
        y = y - y.mean(axis=0)
        return np.ascontiguousarray(y / (np.sqrt(y.var(axis=0).sum()) or 1))

    @cached_property
    def inputs(self) -> list[Column]:
        """The features, less row numbers. Those of a wide table are summed up."""
        columns = [c for c in self.features if not is_row_number(c)]
        if len(columns) <= _MOST_COLUMNS:
            return [column for column in columns if column.varies]
        coded = np.empty((len(self), len(columns)), dtype=np.float32, order="F")
        for places, block in standard_blocks(columns):
            coded[:, places] = block.T
        half = _MOST_COLUMNS // 2
        strength = np.zeros(len(columns))
        if self.targets:
            strength = ((self.y.T.astype(np.float32) @ coded) ** 2).sum(axis=0)
        components = leading_components(coded)[:, :half].T.astype(float)
        return [columns[i] for i in np.argsort(-strength)[:half]] + [
            Column(("component", i), "number", v) for i, v in enumerate(components)
        ]


def _as_dates(column: Column) -> Column:
    """Read a category whose levels are dates as those dates."""
    if not len(column.levels):
        return column
    first = column.levels[0]
    if not isinstance(first, date) and not looks_like_date(str(first)):
        return column
    dates = read_column(column.name, [pd.Series(column.levels, dtype=object)])
    codes = np.nan_to_num(column.values, nan=-1).astype(np.intp)
    values = np.append(dates.values, np.nan)[codes]
    return replace(dates, values=values) if dates.kind == "date" else column


def _are_graded(target: Column) -> bool:
    """Whether integer classes thin out as counts do. Labels seldom do."""
    if target.has_levels:
        return False
    counts = np.bincount(target.codes())
    return len(counts) > 4 and counts.max() > 10 * counts.min()


def is_row_number(column: Column) -> bool:
    """Whether a column only numbers the rows, as a copy's fresh id would."""
    values = column.values
    if column.kind == "text":
        return len(column.levels) >= len(values) and not holds_prose(column)
    return (
        is_whole(column)
        and (is_named_as_id(column) or np.ptp(values) < 3 * len(values))
        and bool(np.diff(np.sort(values)).all())
    )


def _switch(column: Column) -> np.ndarray | None:
    """Give the rows in which a column of two values has the higher one."""
    values = column.values
    if (
        isinstance(column.name, Dummies)
        or column.has_missing
        or len(set(values[:8].tolist())) > 2
    ):
        return None
    on = values == values.max()
    return on if (on | (values == values.min())).all() else None


def with_dummies_merged(columns: Sequence[Column]) -> Iterator[Column]:
    """Turn each run of one-hot columns back into the category that it codes."""
    run: list[Column] = []
    codes = np.empty(0)
    for column in (*columns, None):
        on = None if column is None else _switch(column)
        if run and (on is None or codes[on].any()):
            names = Dummies(c.name for c in run)
            merged = Column(names, "category", codes, np.arange(len(run) + 1))
            yield run[0] if len(run) == 1 else merged
            run = []
        if column is not None and on is not None:
            if not run:
                codes = np.zeros(len(on))
            run.append(column)
            codes[on] = len(run)
        elif column is not None:
            yield column


class Dummies(tuple):
    """The names of the one-hot columns that code one category."""

    __slots__ = ()


def unmerged(column: Column) -> list[Column]:
    """Give the user's own columns for a column, which may be merged from several."""
    if not isinstance(column.name, Dummies):
        return [column]
    return [
        Column(name, "number", (column.values == code) * 1.0, is_integer=True)
        for code, name in enumerate(column.name, 1)
    ]


def members(name: Hashable) -> list[Hashable]:
    """Give the user's names for a column, which may be merged from several."""
    return list(name) if isinstance(name, Dummies) else [name]
