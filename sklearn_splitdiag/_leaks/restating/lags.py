"""Tell an honest lag from a restatement: where y changes slowly, both follow it."""

from collections.abc import Collection, Hashable, Iterator, Sequence
from itertools import chain

import numpy as np
import pandas as pd

from ..._table.candidates import candidate_times
from ..._table.dataset import Dataset
from ..._table.model import Column
from ..columns import is_named_as_id, is_whole
from ..rows import Rows
from .restatement import is_informative, line_fit, rank_fit

_MOST_TIMES, _MOST_SERIES = 3, 8
# The last known y must leave no more than this share unexplained, to excuse anything.
_SLOW = 0.25
_EXACT = 1e-12
_YEARS = 1800, 2100


def is_lag(
    column: Column,
    y: Column,
    rows: Rows,
    dataset: Dataset,
    suspects: Collection,
    lags: Sequence[Column],
) -> bool:
    """Whether a column tells little more than the last y: of a series, or in `lags`."""
    is_classes = y.holds_classes or y.has_few_whole_values
    usable = ~np.isnan(column.values + y.values)
    if not (is_classes or column.has_levels):
        usable &= is_informative(column)
    steps = _successions(y, rows, dataset, suspects)
    lasts = chain(
        ((lag.values, np.arange(len(rows))) for lag in _closest(lags, y)),
        ((y.values[earlier], later) for earlier, later in steps),
    )
    for before, later in lasts:
        kept = usable[later] & ~np.isnan(before)
        last, own = before[kept], y.values[later[kept]]
        # A y that never changes is no series.
        if kept.sum() <= usable.sum() / 4 or np.array_equal(last, own):
            continue
        values = column.values[later[kept]]
        if is_classes:
            errors = [(_misplaced(values, own), _misplaced(last, own))]
        else:
            errors = [
                (1 - fit(values, own), 1 - fit(last, own))
                for fit in (line_fit, rank_fit)
            ]
        # It restates y only if it explains most of y's change, on either scale.
        if min(change for _, change in errors) <= _SLOW and not any(
            error + _EXACT < change / 2 for error, change in errors
        ):
            return True
    return False


def _closest(lags: Sequence[Column], y: Column) -> list[Column]:
    """Give the latest lag, if any. A column that beats an older one may be honest."""
    return sorted(lags, key=lambda lag: np.nanvar(lag.values - y.values))[:1]


def holds_other_rows_targets(column: Column, y: Column) -> bool:
    """Whether it is mostly not the row's own y, but is often another row's."""
    if y.holds_classes or y.has_few_whole_values:
        return False
    present = is_informative(column) & ~np.isnan(y.values)
    values, own = column.values[present] + column.offset, y.values + y.offset
    others = values[values != own[present]]
    if column.has_levels or len(others) <= len(values) / 2:
        return False
    # No lag is an exact line in y, as a rank that counts the other way is.
    if line_fit(values, own[present]) > 1 - _EXACT:
        return False
    # Values on y's own grid are found among its values as often as these repeat.
    targets = pd.Index(own[~np.isnan(own)])
    chance = targets.duplicated(keep=False).mean()
    # The first period's lags are of rows that are not in the table.
    return bool(pd.Index(others).isin(targets).mean() > chance + 1 / 3)


def _misplaced(values: np.ndarray, classes: np.ndarray) -> float:
    """Give the share of the classes' Gini impurity that is left within each value."""
    cells = pd.DataFrame({"value": values, "class": classes}).value_counts()
    within = (cells**2 / cells.groupby(level=0).transform("sum")).sum() / len(values)
    overall = (cells.groupby(level=1).sum() ** 2).sum() / len(values) ** 2
    return float((1 - within) / max(1 - overall, 1e-12))


def _successions(
    y: Column, rows: Rows, dataset: Dataset, suspects: Collection[Hashable]
) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """Yield rows and the next of their series, for each likely time and series."""
    columns = [c for c in (*rows.text, *rows.features) if c.name not in suspects]
    times = [
        each.column.values[rows.positions]
        for each in dataset.derived(candidate_times)
        if each.column.name not in suspects
    ] or [c.values for c in columns if _holds_years(c)]
    labels = [c for c in columns if c.has_levels or is_whole(c)]
    labels.sort(key=lambda column: (not is_named_as_id(column), not column.has_levels))
    series = [np.zeros(len(rows)), *(c.values for c in labels[:_MOST_SERIES])]
    if dataset.groups is not None:
        series.insert(0, dataset.groups[0][rows.positions])
    for time in times[:_MOST_TIMES]:
        for key in series:
            order = np.lexsort((time, key))
            follows = (np.diff(key[order]) == 0) & (np.diff(time[order]) > 0)
            yield order[:-1][follows], order[1:][follows]
    # The table's own order counts too, unless it was sorted by y.
    steps = np.diff(y.values)
    if not y.holds_classes and min(np.mean(steps > 0), np.mean(steps < 0)) > 0.1:
        yield np.arange(len(rows) - 1), np.arange(1, len(rows))


def _holds_years(column: Column) -> bool:
    low, high = np.fmin.reduce(column.values), np.fmax.reduce(column.values)
    return is_whole(column) and bool(_YEARS[0] <= low < high <= _YEARS[1])
