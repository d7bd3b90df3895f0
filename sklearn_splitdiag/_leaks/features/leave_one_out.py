"""A column that is the mean of y in the other rows of a category.

Within a category it falls exactly as a row's own y rises, so it gives that y away.
"""

from collections.abc import Iterator, Sequence
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from ..._findings.figures import chart, series
from ..._table.model import MAX_INTEGER_CLASSES, Column
from .level_means import Mark, Sources, rounding, solve_smoothing

# For speed: the rows that are read, and the largest categories that are looked for.
_SAMPLE_ROWS, _LARGEST_LEVEL, _LARGEST_OF_AMOUNTS = 20_000, 1000, 100
# Fewer test rows than this show nothing, and nor does a smaller share of them.
_LEAST_WITNESSES, _LEAST_SHARE = 8, 0.15
# What rounding, and a few odd rows, may leave of an exact fit.
_SLACK = 0.02


def find_leave_one_out(
    columns: Sequence[Column], sources: Sources, categories: Sequence[Column]
) -> Iterator[Mark]:
    """Use a category of the table if one fits, and else look for its levels."""
    step = 1 + len(sources.rows) // _SAMPLE_ROWS
    rows, witnesses, y = (
        a[::step] for a in (sources.rows, sources.witnesses, sources.y)
    )
    matrix = np.array([column.values[rows] for column in columns])
    marked = set()
    for category in categories:
        for i in _falling_within(category.values[rows], matrix, y, witnesses):
            if i not in marked and (
                mark := _with_category(columns[i], category, sources)
            ):
                marked.add(i)
                yield mark
    for i in sorted(set(range(len(columns))) - marked):
        values = matrix[i]
        levels = _levels_on_lines(values, y)
        if step == 1 and not _is_shown(levels, witnesses):
            levels = _levels_of_totals(values, y)
        if _is_shown(levels, witnesses):
            yield _mark(
                columns[i], values, Sources(rows, witnesses, y, sources.words), levels
            )


def _is_shown(levels: np.ndarray, witnesses: np.ndarray) -> bool:
    shown = levels[witnesses] >= 0
    return bool(shown.sum() >= max(_LEAST_WITNESSES, _LEAST_SHARE * len(shown)))


def _falling_within(
    levels: np.ndarray, matrix: np.ndarray, y: np.ndarray, witnesses: np.ndarray
) -> list[int]:
    """Give the columns that, within each level, depend on y alone and fall with it."""
    order = np.lexsort((y, levels))
    low, high = order[:-1], order[1:]
    pairs = np.flatnonzero(
        (levels[low] == levels[high]) & (witnesses[low] | witnesses[high])
    )
    rises = y[high[pairs]] > y[low[pairs]]
    if rises.sum() <= 2 or len(pairs) < _LEAST_WITNESSES:
        return []
    changes = matrix[:, high[pairs]] - matrix[:, low[pairs]]
    breaks = np.where(rises, changes > 0, np.abs(changes) > 0).mean(axis=1)
    # Rounding may hide most of the falls, but turns none into a rise.
    falls = (changes[:, rises] < 0).mean(axis=1) > _LEAST_SHARE
    return np.flatnonzero(falls & (breaks <= _SLACK)).tolist()


def _others_mean(
    category: Column, sources: Sources, smoothing: float, train: np.ndarray
) -> np.ndarray:
    """Give each row the mean of y in the other training rows of its level, or NaN."""
    codes, used = category.codes(), np.isin(sources.rows, train)
    own, counted = np.zeros((2, len(codes)))
    own[sources.rows[used]], counted[sources.rows[used]] = sources.y[used], 1
    total, n = (np.bincount(codes, each)[codes] - each for each in (own, counted))
    return np.where(
        n > 0, (total + smoothing * sources.y[used].mean()) / (n + smoothing), np.nan
    )


def _with_category(column: Column, category: Column, sources: Sources) -> Mark | None:
    values = column.values[sources.rows]
    codes = category.codes()[sources.rows]
    n, total = np.bincount(codes)[codes] - 1, np.bincount(codes, sources.y)[codes]
    known = (n > 0) & np.isfinite(values)
    means = (total - sources.y)[known] / n[known]
    for smoothing in [*solve_smoothing(values[known], n[known], means), 0]:
        made = _others_mean(category, sources, smoothing, sources.rows)[sources.rows]
        if np.corrcoef(made[known], values[known])[0, 1] ** 2 >= 1 - _SLACK:
            line = np.polyfit(made[known], values[known], 1)
            encode = partial(_encode, category, sources, smoothing, line)
            levels = np.where(known, codes, -1)
            return _mark(
                column, values, sources, levels, category=category, recompute=encode
            )
    return None


def _encode(
    category: Column,
    sources: Sources,
    smoothing: float,
    line: np.ndarray,
    train: np.ndarray,
) -> np.ndarray:
    made = _others_mean(category, sources, smoothing, train)
    return np.polyval(
        line, np.nan_to_num(made, nan=sources.y[np.isin(sources.rows, train)].mean())
    )


def _levels_on_lines(values: np.ndarray, y: np.ndarray) -> np.ndarray:
    """Number the runs of rows that, in the column's order, lie on one falling line.

    A category's values lie close together, so its rows tend to be next to each other.
    """
    levels, order = np.full(len(y), -1), np.argsort(values)
    is_new = np.r_[True, (np.diff(values[order]) != 0) | (np.diff(y[order]) != 0)]
    points = order[is_new]
    slopes = np.diff(values[points]) / np.diff(y[points])
    is_straight = np.abs(slopes[1:] / slopes[:-1] - 1) < _SLACK
    falling, rising = (is_straight & (sign * slopes[1:] > 0) for sign in (-1, 1))
    # Points on a grid line up by chance, as often one way as the other. A remainder,
    # such as a budget less y, has one slope, and that of a mean depends on its size.
    if falling.sum() < _LEAST_WITNESSES + rising.sum() / _LEAST_SHARE:
        return levels
    steepness = -slopes[1:][falling]
    on_lines = points[:-2][falling]
    is_one_line = np.corrcoef(values[on_lines], y[on_lines])[0, 1] < -0.5
    if is_one_line or np.isclose(np.median(steepness), 1):
        return levels
    runs = np.where(falling, np.cumsum(~falling), -1)
    of_point = np.max(
        [np.pad(runs, (k, 2 - k), constant_values=-1) for k in range(3)], axis=0
    )
    levels[order] = of_point[np.cumsum(is_new) - 1]
    return levels


def _levels_of_totals(values: np.ndarray, y: np.ndarray) -> np.ndarray:
    """Find sets of n rows whose total y is, in each of them, (n - 1) value + y."""
    levels, known = np.full(len(y), -1), np.flatnonzero(np.isfinite(values))
    own, targets, tolerance = values[known], y[known], rounding(values)
    if len(known) < _LEAST_WITNESSES:
        return levels
    is_count = not (y % 1).any() and np.ptp(y) <= MAX_INTEGER_CLASSES
    if is_count and (own.min() < y.min() or own.max() > y.max()):
        # If it was scaled, its ends are likely those of y, from levels of two rows.
        own = y.min() + (own - own.min()) / np.ptp(own) * np.ptp(y)
        tolerance = 2 * rounding(own)
    # Whole values, such as earlier grades, swap with y's as those of a pair do.
    if tolerance >= 0.5 and is_count:
        return levels
    # The means of the others add up to a category's total, as its targets do.
    is_in_range = y.min() <= own.min() < own.max() <= y.max()
    if not is_in_range or abs(own.mean() - targets.mean()) > 2 * _SLACK * y.std():
        return levels
    cell_of, cells = pd.factorize(own + 1j * targets)
    counts, found = np.bincount(cell_of), np.full(len(cells), -1)
    # A category of a count has few cells. Of another y, it has one for each row.
    largest = min(len(known), _LARGEST_LEVEL, _LARGEST_LEVEL**2 // (2 * len(cells)))
    if not is_count:
        # Past this, rounding lets any rows add up by chance.
        blurred = (_SLACK * np.std(targets - own) / (2 * tolerance)) ** 2
        largest = int(min(largest, blurred, _LARGEST_OF_AMOUNTS))
    for size in range(largest - 1, 1, -1):
        totals, allowed = (size - 1) * cells.real + cells.imag, size * tolerance
        is_whole = np.abs(totals - totals.round()) <= allowed if is_count else True
        free = np.flatnonzero(is_whole & (found < 0))
        totals, allowed = (totals.round(), 0) if is_count else (totals, 2 * allowed)
        # Each other total takes a row, so too few may be left for a level.
        if counts[free].sum() - (np.diff(np.sort(totals[free])) > allowed).sum() < size:
            continue
        free = free[np.argsort(totals[free])]
        ties = np.cumsum(np.diff(totals[free], prepend=-np.inf) > allowed) - 1
        n, sums = (np.bincount(ties, counts[free] * v) for v in (1, cells.imag[free]))
        # Several categories may have the same size and total.
        is_level = ((n % size == 0) & (np.bincount(ties) > 1))[ties]
        is_level &= np.abs((sums * size / n)[ties] - totals[free]) <= allowed
        found[free[is_level]] = found.max() + 1 + ties[is_level]
    if len(np.unique(found)) > _LEAST_WITNESSES / 2:
        levels[known] = found[cell_of]
    return levels


def _mark(
    column: Column,
    values: np.ndarray,
    sources: Sources,
    levels: np.ndarray,
    **cure: Any,
) -> Mark:
    shown = np.isin(
        levels, np.argsort(-np.bincount(levels[levels >= 0]))[:_LEAST_WITNESSES]
    )
    points = pd.DataFrame({"y": sources.y, "value": values})[shown]
    points -= points.groupby(levels[shown]).transform("mean")
    train, test = points[~sources.witnesses[shown]], points[sources.witnesses[shown]]
    return Mark(
        column=column,
        follows_own_y=True,
        fact=f"It is the mean of {sources.words} in the other rows of a category, so "
        "within one it falls exactly as a row's own target rises.",
        figure=chart(
            f"In each category, `{column.name}` falls as a test row's target rises",
            [
                series("training rows", train["y"], train["value"], role="train"),
                series("test rows", test["y"], test["value"], role="mark"),
            ],
            x_label="target, less the mean of its category",
            y_label=f"{column.name}, likewise",
        ),
        **cure,
    )
