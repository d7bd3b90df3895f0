"""A split's rows as the search for leaks sees them, and the sizes of their classes."""

import zlib
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np
import pandas as pd
from scipy import sparse, stats

from .._schemes.split import Split
from .._statistics.neighbours import hash_cells, hash_rows
from .._statistics.ranks import ranks_of
from .._table.coding import code_columns, leading_components, standardise
from .._table.dataset import Dataset, Deriving
from .._table.model import Column
from .by_class import has_classes
from .columns import is_row_number, members, with_dummies_merged, with_levels_as_dates
from .similarity import HUGE, Points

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
# A table is put to a few of these tests, and should fail none by chance.
ALPHA = 1e-3
# ADASYN and dropped rows leave classes this nearly equal.
_NEARLY = 0.98
# Nobody resamples to change a class's odds by less.
_LEAST_ODDS_RATIO = 1.25
# A class that was not added to shows what chance gives, up to this factor.
_TIMES_OTHER = 2


@dataclass(frozen=True, eq=False)
class Rows(Deriving):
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
    # Whether the split's training side alone was resampled, whichever rows these are.
    is_resampled: bool = False
    # Shared by all splits that hold these same rows.
    _points: dict[tuple[Column, ...], Points] = field(default_factory=dict)

    def __len__(self) -> int:
        return len(self.positions)

    def where(self, kept: np.ndarray) -> "Rows":
        return self if kept.all() else self.take(np.flatnonzero(kept))

    def take(self, rows: np.ndarray) -> "Rows":
        return Rows(
            self.positions[rows],
            self.is_test[rows],
            [column.take(rows) for column in self.features],
            [column.take(rows) for column in self.text],
            [column.take(rows) for column in self.targets],
            self.time and self.time.take(rows),
            None if self.wide_sparse is None else self.wide_sparse[rows],
            self.names,
            self.is_resampled,
        )

    def spread(self, codes: np.ndarray, n_rows: int) -> np.ndarray:
        """Give each row of the dataset its code, or -1 if it is not among these."""
        every = np.full(n_rows, -1)
        every[self.positions] = codes
        return every

    def without(self, names: Sequence[object]) -> "Rows":
        kept = [c for c in self.features if set(names).isdisjoint(members(c.name))]
        return replace(self, features=kept) if names else self

    def points(self, columns: Sequence[Column]) -> Points:
        """Give some columns as points. Several kinds ask for the same ones."""
        if (key := tuple(columns)) not in self._points:
            self._points[key] = Points(columns, self.targets)
        return self._points[key]

    @property
    def dense(self) -> list[Column]:
        """The features, unless they only stand in for a wide sparse matrix."""
        return self.features if self.wide_sparse is None else []

    @cached_property
    def labelled(self) -> "Rows":
        """The rows that have a target."""
        return self.where(~np.all([np.isnan(y.values) for y in self.targets], axis=0))

    @cached_property
    def classes(self) -> np.ndarray | None:
        """Each row's class, if y is one column of them."""
        is_one = len(self.targets) == 1 and has_classes(self.targets[0])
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
    inputs = (c for c in (*table.features, *table.text) if not c.is_target)
    columns = [with_levels_as_dates(column) for column in inputs]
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


def pairs_across(codes: np.ndarray, train: np.ndarray, test: np.ndarray) -> np.ndarray:
    """Pair the marked test rows with a training row of their code, if there is one."""
    partners = np.full(codes.max() + 2, -1)
    partners[codes[train]] = np.flatnonzero(train)
    rows = np.flatnonzero(test & (codes >= 0) & (partners[codes] >= 0))
    return np.column_stack([rows, partners[codes[rows]]])


def split_rows(split: Split) -> Rows:
    """Give the rows of both sides of a split."""
    rows = replace(split.dataset.derived(table_rows), is_test=split.is_test)
    rows = replace(rows, is_resampled=split.derived(is_training_resampled))
    return rows.where(split.is_train | split.is_test)


def standard_blocks(columns: Sequence[Column]) -> Iterator[tuple[slice, np.ndarray]]:
    """Standardise many columns at a time, as columns x rows. Missing values give 0."""
    step = max(_BLOCK_CELLS // len(columns[0].values), 1)
    for start in range(0, len(columns), step):
        places = slice(start, start + step)
        block = np.array([column.values for column in columns[places]])
        known = np.isfinite(block)
        block = np.clip(np.where(known, block, 0), -HUGE, HUGE)
        block -= (block.sum(axis=1) / known.sum(axis=1).clip(1))[:, None]
        block *= known
        spread = block.std(axis=1, keepdims=True)
        yield places, block / np.where(spread, spread, 1)


def _are_graded(target: Column) -> bool:
    """Whether integer classes thin out as counts do. Labels seldom do."""
    if target.has_levels:
        return False
    counts = np.bincount(target.codes())
    return len(counts) > 4 and counts.max() > 10 * counts.min()


def is_training_resampled(split: Split) -> bool:
    """Whether the classes' sizes show that the training side alone was resampled."""
    classes = split.dataset.derived(table_rows).classes
    # Folds are cut from one table, so neither side was resampled alone.
    if classes is None or len(split.dataset.inputs.sizes) == 1:
        return False
    sizes = np.bincount(classes)
    train = np.bincount(classes[~split.is_test], minlength=len(sizes))
    if np.sum(train == train.max()) > np.sum(sizes == sizes.max()):
        return True
    is_table_even = np.sum(sizes >= _NEARLY * sizes.max()) > 1
    return not is_table_even and is_evened_out(train, sizes - train)


def is_evened_out(train: np.ndarray, test: np.ndarray) -> bool:
    """Whether the training side's class counts are those of a resampled test side.

    Resampling evens the classes out. It never reverses them, as flipped labels do.
    """
    common = test.argmax()
    if not train.all() or train[common] < _NEARLY * train.max():
        return False
    kept, before = train[common], test[common]
    others, others_before = train.sum() - kept, test.sum() - before
    if not others_before or before * others < _LEAST_ODDS_RATIO * kept * others_before:
        return False
    total = train.sum() + test.sum()
    return bool(stats.hypergeom.cdf(kept, total, kept + before, train.sum()) <= ALPHA)


def class_with_excess(
    labels: np.ndarray, is_marked: np.ndarray, sizes: np.ndarray
) -> tuple[int, float, float] | None:
    """Find a class with far more rows that bear a sampler's mark than another has.

    `labels` and `is_marked` are of some rows, and `sizes` count all. Give the class,
    its share of marked rows, and the other's.
    """
    seen = np.bincount(labels, minlength=len(sizes))
    hits = np.bincount(labels[is_marked], minlength=len(sizes))
    rates = hits / np.maximum(seen, 1)
    # A sampler leaves one of the largest classes alone.
    other = np.where(sizes * _LEAST_ODDS_RATIO >= sizes.max(), rates, np.inf).argmin()
    if not (is_ahead := rates > _TIMES_OTHER * rates[other]).any():
        return None
    label = int(np.argmax(hits * is_ahead))
    n_seen, n_hits = (counts[label] + counts[other] for counts in (seen, hits))
    null = stats.nchypergeom_fisher(n_seen, n_hits, seen[label], _TIMES_OTHER)
    if null.sf(hits[label] - 1) * (len(sizes) - 1) > ALPHA:
        return None
    return label, rates[label], rates[other]
