"""Read `stratify`, and sort the rows into strata."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property, partial, reduce
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from .._table import containers
from .._table.inputs import Inputs
from .._table.lookup import names_columns, sides_of
from .._table.model import Column
from .._table.reading import read_columns, read_targets
from .._table.stacking import stack_rows
from .allocation import Strata
from .labels import Labels
from .layout import TRAIN, Layout
from .multilabel import sort_by_labels

# Whole groups can follow a continuous target only coarsely.
_BINS_WITH_GROUPS = 4
# Codes fill most of their range, even when some classes did not turn up. The prices
# of ggplot2's diamonds, the densest quantity tried, fill 63% of theirs.
_CODES_FILL = 0.75
# In units of 1 / sqrt(test rows). A random split's KS distance is seldom this small.
_HARMLESS_DISTANCE = 0.5
_SMALL = "Strata too small to be in every part ({:,}) are pooled with their neighbours."


@dataclass(frozen=True, eq=False)
class StratifyBy:
    """The columns to stratify by, and whether they came as a 2-D table.

    They are read on demand, since sparse labels seldom need to be made dense.
    """

    read: Callable[[], list[Column]]
    is_table: bool
    sparse_labels: Labels | None = None

    @cached_property
    def columns(self) -> list[Column]:
        return self.read()

    @cached_property
    def _labels(self) -> tuple[Labels, np.ndarray] | None:
        """Labels that overlap, and the rows in each of their combinations."""
        labels = self.sparse_labels
        if labels is None and len(self.columns) > 1:
            labels = Labels.of_indicators(self.columns)
        if labels is None or labels.per_row.max() < 2:
            return None
        return labels, np.bincount(sort_by_labels(labels)[0])

    def take(self, rows: np.ndarray) -> "StratifyBy":
        return StratifyBy([c.take(rows) for c in self.columns].copy, self.is_table)

    def separate_labels(self, layout: Layout) -> Labels | None:
        """Give 0/1 labels whose combinations have too few rows to be the strata."""
        if self._labels is None:
            return None
        labels, counts = self._labels
        enough = counts.min() >= layout.held_out.stop and len(counts) <= layout.smallest
        return None if enough else labels

    def class_columns(self, layout: Layout) -> list[Column]:
        """List the columns of classes, and last a lone other one that may hold some."""
        classes = [column for column in self.columns if holds_classes(column)]
        others = [column for column in self.columns if not holds_classes(column)]
        if len(others) == 1 and _may_be_labels(others[0], layout):
            return classes + others
        return classes

    def classes(self, layout: Layout) -> Labels | None:
        """Give the labels, or every class of every column of classes."""
        if self._labels is not None:
            return self._labels[0]
        columns = self.class_columns(layout)
        return Labels.of_classes(columns) if columns else None


def read_stratify(
    stratify: Any, inputs: Inputs, *, takes_arrays: bool
) -> StratifyBy | None:
    """Find the columns that `stratify` means: y, columns of X, or its own values."""
    if stratify is None or isinstance(stratify, bool | np.bool_):
        if not stratify:
            return None
        if (sides := inputs.y) is None:
            raise ValueError(
                "stratify=True stratifies by y, but no y was given. Pass y, or name "
                "columns of X in stratify."
            )
        what, read = "y", partial(read_targets, sides, set())
    elif names_columns(stratify, inputs):
        columns = read_columns(inputs.X, "X", stratify, "stratify", takes_labels=True)
        return StratifyBy(columns.copy, len(columns) > 1)
    elif takes_arrays:
        what, sides = "stratify", tuple(sides_of(stratify, inputs, "stratify"))
        read = partial(read_columns, sides, what, takes_labels=True)
    else:
        raise ValueError(
            "Here stratify must be True (by y) or column names of X. An array would "
            "not follow the rows when they are subset, as in nested cross-validation."
        )
    is_table = len(containers.shape_of(sides[0], what)) > 1
    is_sparse = is_table and all(map(sparse.issparse, sides))
    if is_sparse and (labels := Labels.of_sparse(stack_rows(sides, what))):
        return StratifyBy(read, is_table, labels)
    columns = read()
    return StratifyBy(columns.copy, is_table or len(columns) > 1)


def cross(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """Number the combinations of two codes, in order."""
    return pd.factorize(first * (second.max() + 1) + second, sort=True)[0]


def holds_classes(column: Column) -> bool:
    return column.has_levels or column.has_few_whole_values


def _codes_in_order(column: Column) -> np.ndarray:
    values = column.values if column.ranks is None else column.in_order()
    return pd.factorize(values, sort=True, use_na_sentinel=False)[0]


def _fills_groups(column: Column, groups: np.ndarray) -> bool:
    """Whether groups hold one or two values each, and values two groups or more."""
    codes, n_groups = column.codes(), groups.max() + 1
    n_cells = len(pd.unique(codes * n_groups + groups))
    return bool(2 * (codes.max() + 1) <= n_cells <= 2 * n_groups)


def make_strata(
    by: StratifyBy, layout: Layout, groups: np.ndarray | None = None
) -> Strata:
    """Use the classes as they are where that works, and bin continuous columns.

    Bins are as fine as the smallest part allows, or a few to a class with `groups`.
    """
    discrete = [
        column
        for column in by.class_columns(layout)
        if holds_classes(column) or groups is None or _fills_groups(column, groups)
    ]
    continuous = [column for column in by.columns if column not in discrete]
    is_ordered = not all(map(holds_classes, by.columns))
    codes = np.zeros(layout.n_rows, dtype=np.intp)
    alone = np.zeros(layout.n_rows, dtype=bool)
    for classes in map(Column.codes, discrete):
        alone |= np.bincount(classes)[classes] == 1
        codes = cross(codes, classes)

    if groups is None:
        exact = reduce(cross, map(Column.codes, continuous), codes)
        if layout.sklearn_can(counts := np.bincount(exact), is_ordered):
            # scikit-learn's draws follow the order in which it numbers the classes.
            if layout.is_partition:
                notes = _small_strata_notes(counts, layout)
                return Strata(pd.factorize(exact)[0], notes, sklearn_can=True)
            return Strata(_by_name(exact, by), sklearn_can=True)

    if np.bincount(codes).min() * layout.smallest < layout.n_rows:
        # Small strata share places with their neighbours, so a declared order counts.
        codes = reduce(cross, map(_codes_in_order, discrete), np.zeros_like(codes))
    for done, column in enumerate(continuous):
        places = np.bincount(codes) * layout.smallest / layout.n_rows
        if groups is not None:
            most = _BINS_WITH_GROUPS ** (1 - done / len(continuous))
            places = np.minimum(places, most)
        n_bins = np.floor(places ** (1 / (len(continuous) - done)) + 1e-9)
        codes = cross(codes, _bins_within(codes, column, np.maximum(n_bins, 1)))

    notes = ()
    if not continuous:
        notes = _small_strata_notes(np.bincount(codes[~alone]), layout)
        if is_ordered:
            notes += (
                f"As strata, the whole numbers of {discrete[-1].name!r} are taken for "
                "classes. If they are a quantity, stratify by pd.qcut bins of it.",
            )
    keep = 0 < alone.sum() <= layout.sizes[TRAIN] and not layout.is_partition
    if keep:
        codes = cross(alone.astype(np.intp), np.where(alone, 0, codes))
        notes += (f"Classes with a single row ({alone.sum():,}) are kept in training.",)
    elif alone.any():
        notes += (f"Classes with a single row ({alone.sum():,}) are pooled.",)
    return Strata(
        codes,
        notes,
        keeps_last=bool(keep),
        is_binned=bool(continuous),
        are_classes=len(by.columns) == len(discrete) == 1,
        is_ordered=is_ordered,
    )


def _small_strata_notes(counts: np.ndarray, layout: Layout) -> tuple[str, ...]:
    small = np.count_nonzero((counts > 0) & (counts * layout.smallest < layout.n_rows))
    return (_SMALL.format(small),) if small else ()


def _by_name(codes: np.ndarray, by: StratifyBy) -> np.ndarray:
    """Number the classes in the order of their names."""
    if not by.is_table:
        return codes
    examples = np.unique(codes, return_index=True)[1]
    spelled = []
    for column in by.columns:
        values = column.values[examples]
        if column.has_levels and not column.has_missing:
            values = column.levels[values.astype(int)]
        spelled.append(values)
    # scikit-learn joins a table's row into one string, and sorts those.
    joined = [" ".join(map(str, row)) for row in zip(*spelled, strict=True)]
    return np.argsort(np.argsort(joined))[codes]


def _bins_within(cells: np.ndarray, column: Column, n_bins: np.ndarray) -> np.ndarray:
    """Cut each cell into quantile bins. Ties share one, as do missing values."""
    ranks = pd.Series(column.values).groupby(cells).rank(method="min").to_numpy() - 1
    bins = np.floor(ranks * n_bins[cells] / np.bincount(cells)[cells])
    return np.where(np.isnan(bins), n_bins.max(), bins).astype(np.intp)


def _may_be_labels(column: Column, layout: Layout) -> bool:
    """Whether to keep a row of each value in training, as for a class.

    That keeps values of one row out of the test set, which would rob a quantity such as
    a price of its tail. So the values must look like codes, or lose little by it.
    """
    present = column.values[~np.isnan(column.values)]
    if column.kind != "number" or np.isinf(present).any() or np.modf(present)[0].any():
        return False
    values, counts = np.unique(present, return_counts=True)
    if len(values) > layout.n_rows - layout.smallest or counts.max() == 1:
        return False
    fill = len(values) / (values[-1] - values[0] + 1)
    if fill == 1 and (column.is_integer or values[0] in (0, 1)):
        return True
    if not column.is_integer or 2 * len(values) > len(present):
        return False
    repeated = counts * (counts > 1)
    gap = np.cumsum(repeated / repeated.sum() - counts / counts.sum())
    harmless = np.abs(gap).max() * np.sqrt(layout.smallest) <= _HARMLESS_DISTANCE
    return bool(fill >= _CODES_FILL or harmless)
