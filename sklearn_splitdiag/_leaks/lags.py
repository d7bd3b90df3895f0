"""Honest lags of a slow series, which follow y as closely as a leak does."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from .._table.dataset import Dataset
from .._table.model import Column
from .._table.times import Clock, read_clocks
from .by_class import EXACT, has_classes, is_informative, unexplained
from .columns import is_named_as_id, is_whole
from .rows import Rows

# To excuse anything, the last y must be known in this share of the rows, and leave no
# more than this share unexplained. A series rises in some of its steps, and falls too.
_LEAST_KNOWN, _SLOW, _LEAST_TURNS = 0.25, 0.25, 0.1
# For speed: the rows that are judged, and the columns that may name the series.
_SAMPLE_ROWS, _MOST_LABELS = 6000, 14


def judge(
    suspects: list[Column], y: Column, rows: Rows, dataset: Dataset
) -> Iterator[tuple[Column, bool | None]]:
    """Say of each column whether it is a lag. None if no last y is known to tell."""
    lags = [column for column in suspects if _holds_other_rows_targets(column, y)]
    for column in suspects:
        lasts = _last_targets(y, rows, dataset, suspects, lags)
        yield column, column in lags or _is_lag(column, y, lasts)


def likely_clocks(dataset: Dataset) -> list[Clock]:
    clocks = dataset.derived(read_clocks)
    return [c for c in clocks if c.sureness != "possible" or c.is_named]


def _holds_other_rows_targets(column: Column, y: Column) -> bool:
    """Whether it is mostly not the row's own y, but is often another row's."""
    if has_classes(y) or column.has_levels:
        return False
    present = is_informative(column.values) & ~np.isnan(y.values)
    values, own = column.values[present] + column.offset, y.values + y.offset
    others = values[values != own[present]]
    # No lag is an exact line in y, as a rank that counts the other way is.
    if len(others) <= len(values) / 2 or unexplained(values, own[present])[1] < EXACT:
        return False
    # Values on y's own grid are found among its values as often as these repeat. The
    # first period's lags are of rows that are not in the table.
    targets = pd.Index(own[~np.isnan(own)])
    chance = targets.duplicated(keep=False).mean()
    return bool(pd.Index(others).isin(targets).mean() > chance + 1 / 3)


def _is_lag(
    column: Column, y: Column, lasts: Iterator[tuple[np.ndarray, np.ndarray]]
) -> bool | None:
    """Whether a column tells little more than the last y. None if that tells little."""
    usable = ~np.isnan(column.values + y.values)
    if not (has_classes(y) or column.has_levels):
        usable &= is_informative(column.values)
    left = _impurity if has_classes(y) else unexplained
    is_lag = None
    for before, later in lasts:
        kept = np.flatnonzero(usable[later] & ~np.isnan(before))
        if len(kept) <= _LEAST_KNOWN * usable.sum():
            continue
        kept = kept[:: 1 + len(kept) // _SAMPLE_ROWS]
        own = y.values[later[kept]]
        change = left(before[kept], own)
        # A y that never changes is no series. A restatement explains most of a change.
        if change.min() <= _SLOW and not np.array_equal(before[kept], own):
            error = left(column.values[later[kept]], own)
            if is_lag := bool((error + EXACT >= change / 2).all()):
                break
    return is_lag


def forecasts(rows: Rows, dataset: Dataset) -> bool:
    """Whether later rows of several series are predicted, which X need not name."""
    for clock in likely_clocks(dataset)[:1]:
        time = pd.Series(clock.column.values[rows.positions])
        is_forward = time[rows.is_test].min() >= time[~rows.is_test].max()
        return (is_forward or dataset.time is not None) and not time.is_unique
    return False


def _impurity(values: np.ndarray, classes: np.ndarray) -> np.ndarray:
    """Give the share of the classes' Gini impurity that is left within each value."""
    cells = pd.DataFrame({"value": values, "class": classes}).value_counts()
    within = (cells**2 / cells.groupby(level=0).transform("sum")).sum() / len(values)
    overall = (cells.groupby(level=1).sum() ** 2).sum() / len(values) ** 2
    return np.array([(1 - within) / max(1 - overall, EXACT)])


def _last_targets(
    y: Column, rows: Rows, dataset: Dataset, suspects: list[Column], lags: list[Column]
) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """Yield the y before some rows, and those rows, for each likely time and series."""
    # Only the latest lag counts: a column that beats an older one may be honest.
    for lag in sorted(lags, key=lambda lag: np.nanvar(lag.values - y.values))[:1]:
        yield lag.values, np.arange(len(rows))
    names = {column.name for column in suspects}
    labels = [c for c in (*rows.text, *rows.features) if c.name not in names]
    labels = [c for c in labels if c.has_levels or is_whole(c)]
    labels.sort(key=lambda c: (not is_named_as_id(c), not c.has_levels, str(c.name)))
    series = [np.zeros(len(rows)), *(c.values for c in labels[:_MOST_LABELS])]
    if dataset.groups is not None:
        series.insert(0, dataset.groups[0][rows.positions])
    for clock in [c for c in likely_clocks(dataset) if c.column.name not in names][:2]:
        time = clock.column.values[rows.positions]
        for key in series:
            order = np.lexsort((time, key))
            follows = (np.diff(key[order]) == 0) & (np.diff(time[order]) > 0)
            yield y.values[order[:-1][follows]], order[1:][follows]
    # The table's own order may be that of time, unless it was sorted by y.
    steps = np.diff(y.values)
    if (
        not y.holds_classes
        and min(np.mean(steps > 0), np.mean(steps < 0)) > _LEAST_TURNS
    ):
        yield y.values[:-1], np.arange(1, len(rows))
