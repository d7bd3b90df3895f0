"""Read `stratify`, and sort the rows into strata."""

from collections.abc import Hashable
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from .._table import containers
from .._table.model import Column
from .._table.reading import Data, per_side, read_columns, read_targets
from .allocation import Strata
from .layout import Layout


@dataclass(frozen=True, eq=False)
class StratifyBy:
    """The columns to stratify by, and whether they came as a 2-D table."""

    columns: list[Column]
    is_table: bool


def read_stratify(
    stratify: Any, data: Data, *, takes_arrays: bool
) -> StratifyBy | None:
    """Find the columns that `stratify` means: y, columns of X, or its own values."""
    if stratify is None or isinstance(stratify, bool | np.bool_):
        if not stratify:
            return None
        if data.y is None:
            raise ValueError(
                "stratify=True stratifies by y, but no y was given. Pass y, or name "
                "columns of X in stratify."
            )
        columns = read_targets(data.y, set())
        return StratifyBy(columns, len(containers.shape_of(data.y[0], "y")) > 1)
    if _are_names(stratify, data):
        columns = read_columns(data.X, "X", stratify, "stratify")
        return StratifyBy(columns, len(columns) > 1)
    if not takes_arrays:
        raise ValueError(
            "Here stratify must be True (by y) or column names of X. An array would "
            "not follow the rows when they are subset, as in nested cross-validation."
        )
    sides = [stratify] if len(data.X) == 1 else stratify
    if not isinstance(sides, list | tuple) or len(sides) != len(data.X):
        raise ValueError(
            "stratify must be True (by y), column names of X, or a (train, test) pair "
            "of arrays."
        )
    per_side("stratify", sides, data.sizes)
    is_table = len(containers.shape_of(sides[0], "stratify")) > 1
    return StratifyBy(read_columns(sides, "stratify"), is_table)


def _are_names(stratify: Any, data: Data) -> bool:
    if np.isscalar(stratify):
        return True
    if not isinstance(stratify, list | tuple | pd.Index):
        return False
    names = set(containers.column_names(data.X[0]) or ())
    if all(isinstance(key, Hashable) and key in names for key in stratify):
        return len(set(stratify)) == len(stratify)
    return (
        len(stratify) != data.n_rows
        and all(map(np.isscalar, stratify))
        and len(stratify) <= max(20, len(names))
    )


def _cross(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    return pd.factorize(first * (second.max() + 1) + second, sort=True)[0]


def _holds_classes(column: Column) -> bool:
    return column.has_levels or column.has_few_whole_values


def make_strata(by: StratifyBy, layout: Layout, max_bins: int | None = None) -> Strata:
    """Use the classes as they are where that works, and bin continuous columns.

    Bins are as fine as the smallest part allows, or `max_bins` to a class.
    """
    codes = np.zeros(layout.n_rows, dtype=np.intp)
    alone = np.zeros(layout.n_rows, dtype=bool)
    for column in filter(_holds_classes, by.columns):
        classes = column.codes()
        alone |= np.bincount(classes)[classes] == 1
        codes = _cross(codes, classes)
    continuous = [column for column in by.columns if not _holds_classes(column)]

    if max_bins is None:
        exact = codes
        for column in continuous:
            exact = _cross(exact, column.codes())
        counts = np.bincount(exact)
        if layout.sklearn_can(counts, bool(continuous)):
            notes = (
                () if layout.n_always_trained else _small_strata_notes(counts, layout)
            )
            ordered = layout.sklearn_order(exact, _ranks_by_name(exact, by))
            return Strata(ordered, np.zeros(len(counts), bool), True, notes=notes)

    for done, column in enumerate(continuous):
        places = np.bincount(codes) * layout.smallest / layout.n_rows
        if max_bins is not None:
            places = np.minimum(places, max_bins ** (1 - done / len(continuous)))
        n_bins = np.floor(places ** (1 / (len(continuous) - done)) + 1e-9)
        codes = _cross(codes, _bins_within(codes, column.values, np.maximum(n_bins, 1)))

    notes = ()
    if continuous:
        notes = (f"Continuous strata are cut into {codes.max() + 1:,} quantile bins.",)
    else:
        notes = _small_strata_notes(np.bincount(codes[~alone]), layout)
    keep = 0 < alone.sum() <= layout.n_always_trained
    if keep:
        codes = _cross(alone.astype(np.intp), np.where(alone, 0, codes))
        notes += (f"Classes with a single row ({alone.sum():,}) are kept in training.",)
    elif alone.any():
        notes += (f"Classes with a single row ({alone.sum():,}) are pooled.",)
    kept = np.zeros(codes.max() + 1, dtype=bool)
    kept[-1] = keep
    return Strata(codes, kept, is_binned=bool(continuous), notes=notes)


def _small_strata_notes(counts: np.ndarray, layout: Layout) -> tuple[str, ...]:
    small = np.count_nonzero((counts > 0) & (counts * layout.smallest < layout.n_rows))
    if not small:
        return ()
    return (
        f"Strata too small to be in every part ({small:,}) are pooled with their "
        "neighbours.",
    )


def _ranks_by_name(codes: np.ndarray, by: StratifyBy) -> np.ndarray:
    """Sort the classes as scikit-learn does, since its draws follow that order."""
    if not by.is_table:
        return np.arange(codes.max() + 1)
    examples = np.unique(codes, return_index=True)[1]
    spelled = []
    for column in by.columns:
        values = column.values[examples]
        if column.has_levels and not column.has_missing:
            values = column.levels[values.astype(int)]
        spelled.append(values)
    # scikit-learn joins a table's row into one string, and sorts those.
    joined = [" ".join(map(str, row)) for row in zip(*spelled, strict=True)]
    return np.argsort(np.argsort(joined))


def _bins_within(
    cells: np.ndarray, values: np.ndarray, n_bins: np.ndarray
) -> np.ndarray:
    """Cut each cell into quantile bins. Ties share one, as do missing values."""
    ranks = pd.Series(values).groupby(cells).rank(method="min").to_numpy() - 1
    bins = np.floor(ranks * n_bins[cells] / np.bincount(cells)[cells])
    return np.where(np.isnan(bins), n_bins.max(), bins).astype(np.intp)
