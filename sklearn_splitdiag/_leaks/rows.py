"""A split's rows, as the search for leaks sees them."""

import zlib
from collections.abc import Hashable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np
import pandas as pd
from scipy import sparse

from .._schemes.split import Split
from .._statistics.neighbours import hash_cells, hash_rows
from .._statistics.ranks import ranks_of
from .._table.coding import code_columns, leading_components, standardise
from .._table.dataset import Dataset
from .._table.model import Column
from .balance import Balance
from .columns import (
    is_row_number,
    members,
    take_columns,
    with_dummies_merged,
    with_levels_as_dates,
)
from .similarity import Points

# Below this no correlation that the rules ask for can be told from chance.
LEAST_ROWS, LEAST_TEST_ROWS = 40, 8
# Wider tables are summed up in this many columns, for pilots and for similarity.
MOST_COLUMNS = 64
_MOST_TARGETS = 12
_BLOCK_CELLS = 2**20
# Past this, ranking every column takes longer than a quick model does.
_RANKED_ROWS = 2**16
# One wild value in 200 would otherwise hold most of y's variance.
_TAILS = 0.005, 0.995
# Squares of larger values overflow.
_LARGEST = 1e150


@dataclass(frozen=True, eq=False)
class Rows:
    """Some or all rows of a dataset, in its order. `positions` are their places."""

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
    # Shared by all splits that hold these same rows.
    _pools: dict[Hashable, tuple[np.ndarray, np.ndarray]] = field(default_factory=dict)

    def __len__(self) -> int:
        return len(self.positions)

    def where(self, kept: np.ndarray) -> "Rows":
        if kept.all():
            return self
        rows = np.flatnonzero(kept)
        return Rows(
            self.positions[rows],
            self.is_test[rows],
            take_columns(self.features, rows),
            take_columns(self.text, rows),
            take_columns(self.targets, rows),
            None if self.time is None else take_columns([self.time], rows)[0],
            None if self.wide_sparse is None else self.wide_sparse[rows],
            self.names,
            self.balance,
        )

    def spread(self, codes: np.ndarray, n_rows: int) -> np.ndarray:
        """Give each row of the dataset its code, or -1 if it is not among these."""
        every = np.full(n_rows, -1)
        every[self.positions] = codes
        return every

    def without(self, names: Sequence[object]) -> "Rows":
        if not names:
            return self
        kept = [c for c in self.features if not set(members(c.name)) & set(names)]
        return replace(self, features=kept)

    def pool(
        self, points: Points, asked: np.ndarray, raw: bool = False
    ) -> tuple[np.ndarray, np.ndarray]:
        """Give `points.pool`, which several kinds ask for."""
        key = *points.columns, asked.tobytes(), raw and np.ptp(points.width) > 0
        if key not in self._pools:
            self._pools[key] = points.pool(asked, self.targets, raw)
        return self._pools[key]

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
            y = np.clip(y, *np.quantile(y, _TAILS, axis=0))
        y = y - y.mean(axis=0)
        return np.ascontiguousarray(y / (np.sqrt(y.var(axis=0).sum()) or 1))

    @cached_property
    def inputs(self) -> list[Column]:
        """The features, less row numbers. Those of a wide table are summed up."""
        columns = [c for c in self.features if not is_row_number(c)]
        if len(columns) <= MOST_COLUMNS:
            return [column for column in columns if column.varies]
        coded = np.empty((len(self), len(columns)), dtype=np.float32, order="F")
        for places, block in standard_blocks(columns):
            coded[:, places] = block.T
        half = MOST_COLUMNS // 2
        strength = np.zeros(len(columns))
        if self.targets:
            strength = ((self.y.T.astype(np.float32) @ coded) ** 2).sum(axis=0)
        components = leading_components(coded)[:, :half].T.astype(float)
        return [columns[i] for i in np.argsort(-strength)[:half]] + [
            Column(("component", i), "number", v) for i, v in enumerate(components)
        ]


def table_rows(dataset: Dataset) -> Rows:
    """Give all rows of a dataset. None is a test row."""
    table, matrix = dataset.table, dataset.table.wide_sparse
    columns = [
        with_levels_as_dates(c)
        for c in (*table.features, *table.text)
        if not c.is_target
    ]
    return Rows(
        np.arange(table.n_rows),
        np.zeros(table.n_rows, dtype=bool),
        list(with_dummies_merged([c for c in columns if c.kind != "text"])),
        [column for column in columns if column.kind == "text"],
        [column for column in table.targets if column.values_differ],
        dataset.time,
        None if matrix is None else matrix.tocsr(),
        table.names,
    )


def row_order(dataset: Dataset) -> np.ndarray:
    """Shuffle the rows by their content, whatever its units and the table's order."""
    table = dataset.table
    keys, sums = np.zeros(table.n_rows, dtype=np.uint64), np.zeros(table.n_rows)
    for column in (*table.features, *table.text, *table.targets):
        values = column.values
        if column.has_levels:
            codes = [zlib.crc32(repr(level).encode()) for level in column.levels]
            keys += hash_cells(values := column.per_row(np.array(codes, float)), 0)
        elif table.n_rows <= _RANKED_ROWS:
            keys += hash_cells(ranks_of(column).dense(), ranks_of(column).n_distinct)
        # These break the keys' ties. The curve keeps a grid from adding up to more.
        sums += np.tanh(standardise(values) / 2 + 0.5)
    if table.wide_sparse is not None:
        keys += hash_rows([], table.wide_sparse)
    order = np.argsort(sums)
    # Equal rows must not stay side by side.
    return np.random.default_rng(0).permutation(order[keys[order].argsort(stable=True)])


def chosen_originals(families: np.ndarray, order: np.ndarray) -> np.ndarray:
    """Give each row the one that stands for its family: the last in this order."""
    chosen = np.empty(families.max() + 1, dtype=int)
    chosen[families[order]] = order
    return chosen[families]


def split_rows(split: Split) -> Rows:
    """Give the rows of both sides of a split."""
    rows = replace(
        split.dataset.derived(table_rows),
        is_test=split.is_test,
        balance=split.derived(class_balance),
    )
    return rows.where(split.is_train | split.is_test)


def class_balance(split: Split) -> Balance:
    classes = split.dataset.derived(table_rows).classes
    if classes is None:
        return Balance()
    if len(split.dataset.inputs.sizes) == 1:
        # Folds are cut from one table, so neither side was resampled alone.
        whole = Balance.of(classes, np.zeros_like(split.is_test))
        return Balance(of_table=whole.of_table)
    return Balance.of(classes, split.is_test)


def standard_blocks(columns: Sequence[Column]) -> Iterator[tuple[slice, np.ndarray]]:
    """Standardise many columns at a time, as columns x rows. Missing values give 0."""
    step = max(_BLOCK_CELLS // len(columns[0].values), 1)
    for start in range(0, len(columns), step):
        places = slice(start, start + step)
        block = np.array([column.values for column in columns[places]])
        known = np.isfinite(block)
        block = np.clip(np.where(known, block, 0), -_LARGEST, _LARGEST)
        block -= block.sum(axis=1, keepdims=True) / np.maximum(
            known.sum(axis=1, keepdims=True), 1
        )
        block *= known
        spread = block.std(axis=1, keepdims=True)
        yield places, block / np.where(spread, spread, 1)


def _are_graded(target: Column) -> bool:
    """Whether integer classes thin out as counts do. Labels seldom do."""
    if target.has_levels:
        return False
    counts = np.bincount(target.codes())
    return len(counts) > 4 and counts.max() > 10 * counts.min()
