"""A column that is the mean of y in the other rows of a category.

Within a category it falls exactly as a row's own y rises, so it gives that y away.
"""

from collections.abc import Iterator, Sequence
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from ..._findings.figures import chart, series
from ..._table.model import Column
from .marks import SMOOTHINGS, Mark, Sources, rounding

_SAMPLE_ROWS, _MOST_PAIRS = 20_000, 300
_LEAST_WITNESSES, _LEAST_SHARE = 8, 0.15
_LEAST_FIT = 0.999
_LARGEST_LEVEL, _MOST_CELLS, _LARGEST_OF_ANY_Y = 1000, 1000, 100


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
    is_count = step == 1 and not (y % 1).any() and np.ptp(y) <= 20
    for i, values in enumerate(matrix):
        if i in marked:
            continue
        levels = _levels_on_lines(values, y)
        if is_count and not _is_shown(levels, witnesses):
            levels = _levels_of_fractions(values, y)
        elif step == 1 and not _is_shown(levels, witnesses):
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
    if rises.sum() < 3 or len(pairs) < _LEAST_WITNESSES:
        return []
    tied, rising = (
        matrix[:, high[some[:_MOST_PAIRS]]] - matrix[:, low[some[:_MOST_PAIRS]]]
        for some in (pairs[~rises], pairs[rises])
    )
    breaks = (np.abs(tied) > 0).sum(axis=1) + (rising > 0).sum(axis=1)
    # Rounding may hide most of the falls, but turns none into a rise.
    falls = (rising < 0).mean(axis=1) > 0.2
    return np.flatnonzero(falls & (breaks <= 0.02 * len(pairs[:_MOST_PAIRS]))).tolist()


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
    for smoothing in SMOOTHINGS:
        made = _others_mean(category, sources, smoothing, sources.rows)[sources.rows]
        known = np.isfinite(made + values)
        if (
            known.sum() > 2
            and np.corrcoef(made[known], values[known])[0, 1] >= _LEAST_FIT
        ):
            line = np.polyfit(made[known], values[known], 1)
            levels = np.where(known, category.codes()[sources.rows], -1)
            encode = partial(_encode, category, sources, smoothing, line)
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
    is_straight = np.abs(slopes[1:] / slopes[:-1] - 1) < 0.02
    falling, rising = (is_straight & (sign * slopes[1:] > 0) for sign in (-1, 1))
    # Points on a grid line up by chance, as often one way as the other. A remainder,
    # such as a budget less y, has one slope, and that of a mean depends on its size.
    if falling.sum() < 10 + 5 * rising.sum():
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


def _levels_of_fractions(values: np.ndarray, y: np.ndarray) -> np.ndarray:
    """Find sets of n rows whose total y is, in each of them, (n - 1) value + y."""
    levels, known = np.full(len(y), -1), np.flatnonzero(np.isfinite(values))
    own, tolerance = values[known], rounding(values)
    if len(known) < _LEAST_WITNESSES or np.ptp(own) == 0:
        return levels
    if own.min() < y.min() or own.max() > y.max():
        # If it was scaled, its ends are likely those of y, from levels of two rows.
        own, tolerance = y.min() + (own - own.min()) / np.ptp(own) * np.ptp(y), 1e-6
    if abs(own.mean() - y[known].mean()) > 0.1 * y.std():
        return levels
    cell_of, cells = pd.factorize(own + 1j * y[known])
    if len(cells) > _MOST_CELLS:
        return levels
    counts, found = np.bincount(cell_of), np.full(len(cells), -1)
    sizes = np.arange(2, min(_LARGEST_LEVEL, len(y)))[::-1, None]
    totals = (sizes - 1) * cells.real + cells.imag
    is_whole = np.abs(totals - totals.round()) <= sizes * tolerance
    for line in np.flatnonzero(is_whole @ counts >= sizes[:, 0]):
        size, free = sizes[line, 0], np.flatnonzero(is_whole[line] & (found < 0))
        distinct, group = np.unique(totals[line, free].round(), return_inverse=True)
        n, sums = (
            np.bincount(group, counts[free] * each) for each in (1, cells.imag[free])
        )
        # Several categories may have the same size and total.
        is_level = (
            (n % size == 0) & (sums * size == n * distinct) & (np.bincount(group) > 1)
        )
        found[free] = np.where(is_level[group], found.max() + 1 + group, -1)
    if len(np.unique(found)) > 4:
        levels[known] = found[cell_of]
    return levels


def _levels_of_totals(values: np.ndarray, y: np.ndarray) -> np.ndarray:
    """Find the same sets for any y: their rows tie in (n - 1) value + y."""
    levels, known = np.full(len(y), -1), np.flatnonzero(np.isfinite(values))
    own, targets = values[known], y[known]
    # The means of the others add up to a category's total, as its targets do.
    if (
        len(known) < _LEAST_WITNESSES
        or abs(own.mean() - targets.mean()) > 0.05 * y.std()
        or not y.min() <= own.min() < own.max() <= y.max()
    ):
        return levels
    tolerance, noise = rounding(values), np.std(targets - own)
    # The fewer rows a category has, the more of y's own noise is left in its mean.
    (own_variance, shared), (_, variance) = np.cov(own, targets)
    usual = 1 + max(variance - shared, 0) / max(own_variance - shared, 1e-3 * variance)
    largest = int(np.fmin(10 * usual, _LARGEST_OF_ANY_Y))
    for size in range(2, min(largest, len(known))):
        # Past this, rounding lets any rows add up by chance.
        if 2 * size**0.5 * tolerance > noise / 50:
            break
        totals = (size - 1) * own + targets
        ordered = np.sort(totals)
        if (ordered[size - 1 :] - ordered[: 1 - size]).min() > 2 * size * tolerance:
            continue
        order = np.argsort(totals)
        ties = np.cumsum(np.diff(ordered, prepend=-np.inf) > 2 * size * tolerance)
        n, sums = np.bincount(ties), np.bincount(ties, targets[order])
        error = np.abs(sums[ties] - ordered)
        is_level = (n[ties] == size) & (error <= 2 * size * tolerance)
        levels[known[order[is_level]]] = levels.max() + 1 + ties[is_level]
    return levels


def _mark(
    column: Column,
    values: np.ndarray,
    sources: Sources,
    levels: np.ndarray,
    **cure: Any,
) -> Mark:
    shown = np.isin(levels, np.argsort(-np.bincount(levels[levels >= 0]))[:8])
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
