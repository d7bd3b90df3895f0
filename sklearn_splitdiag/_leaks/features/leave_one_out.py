"""A column that is the mean of y in the other rows of a category.

Within a category it falls exactly as a row's own y rises, so it gives that y away.
"""

from collections.abc import Iterator, Sequence
from itertools import compress

import numpy as np
import pandas as pd

from ..._findings.figures import chart, series
from ..._table.model import MAX_INTEGER_CLASSES, Column
from .level_means import Mark, Sources, rounding, solve_smoothing

# For speed: the rows of a first look, and the largest categories that are looked for.
_SAMPLE_ROWS, _LARGEST_LEVEL, _LARGEST_OF_AMOUNTS = 20_000, 10_000, 100
# The distinct values of a column whose totals are computed, and how many totals: more
# if its mean is exactly that of y.
_MOST_VALUES, _MOST_TOTALS, _MOST_IF_EXACT = 250_000, 500_000, 5_000_000
# Fewer test rows than this show nothing, and nor does a smaller share of them.
_LEAST_WITNESSES, _LEAST_SHARE = 8, 0.15
# What rounding, and a few odd rows, may leave of an exact fit.
_SLACK = 0.02


def find_leave_one_out(
    columns: Sequence[Column], sources: Sources, categories: Sequence[Column]
) -> Iterator[Mark]:
    """Use a category of the table if one fits, and else look for its levels."""
    sample = sources.sample(_SAMPLE_ROWS)
    matrix = np.array([column.values[sample.rows] for column in columns])
    left = dict(zip(columns, matrix, strict=True))
    for category in categories if columns else ():
        for column in compress(columns, _fall_within(category, matrix, sample)):
            if column in left and (mark := _with_category(column, category, sources)):
                del left[column]
                yield mark
    for column, values in left.items():
        if _is_shown(levels := _levels_on_lines(values, sample.y), sample):
            yield _mark(column, sample, levels)
        elif len(pd.unique(values)) / len(values) * len(sources.y) > _MOST_VALUES:
            continue
        elif _is_shown(levels := _levels_of_totals(column, sources), sources):
            yield _mark(column, sources, levels)


def _is_shown(levels: np.ndarray, sources: Sources) -> bool:
    least = max(_LEAST_WITNESSES, _LEAST_SHARE * np.count_nonzero(sources.witnesses))
    return bool(np.count_nonzero((levels >= 0) & sources.witnesses) >= least)


def _fall_within(category: Column, matrix: np.ndarray, sources: Sources) -> list[bool]:
    """Mark the columns that, within each level, depend on y alone and fall with it."""
    levels, y, witnesses = category.values[sources.rows], sources.y, sources.witnesses
    order = np.lexsort((y, levels))
    low, high = order[:-1], order[1:]
    pairs = (levels[low] == levels[high]) & (witnesses[low] | witnesses[high])
    rises = y[high[pairs]] > y[low[pairs]]
    if rises.sum() <= 2 or len(rises) < _LEAST_WITNESSES:
        return []
    changes = matrix[:, high[pairs]] - matrix[:, low[pairs]]
    breaks = np.where(rises, changes > 0, np.abs(changes) > 0).mean(axis=1)
    # Rounding may hide most of the falls, but turns none into a rise.
    falls = (changes[:, rises] < 0).mean(axis=1) > _LEAST_SHARE
    return (falls & (breaks <= _SLACK)).tolist()


def _with_category(column: Column, category: Column, sources: Sources) -> Mark | None:
    rows, y, codes = sources.rows, sources.y, category.codes()

    def encode(train: np.ndarray, smoothing: float) -> np.ndarray:
        """Give each row the mean of y in the other training rows of its level."""
        used, (own, counted) = np.isin(rows, train), np.zeros((2, len(codes)))
        own[rows[used]], counted[rows[used]], prior = y[used], 1, y[used].mean()
        total, n = (np.bincount(codes, each)[codes] - each for each in (own, counted))
        return np.where(n > 0, (total + smoothing * prior) / (n + smoothing), prior)

    n_others = np.bincount(codes[rows])[codes[rows]] - 1
    is_known = (n_others > 0) & np.isfinite(column.values[rows])
    values, means = column.values[rows[is_known]], encode(rows, 0)[rows[is_known]]
    for m in [*solve_smoothing(values, n_others[is_known], means), 0]:
        made = encode(rows, m)[rows[is_known]]
        if np.corrcoef(made, values)[0, 1] ** 2 >= 1 - _SLACK:
            break
    else:
        return None
    line = np.poly1d(np.polyfit(made, values, 1))
    mark = _mark(column, sources, np.where(is_known, codes[rows], -1))
    return mark._replace(category=category, recompute=lambda at: line(encode(at, m)))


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
    shifted = [np.pad(runs, (k, 2 - k), constant_values=-1) for k in range(3)]
    levels[order] = np.max(shifted, axis=0)[np.cumsum(is_new) - 1]
    return levels


def _levels_of_totals(column: Column, sources: Sources) -> np.ndarray:
    """Find sets of n rows whose total y is, in each of them, (n - 1) value + y.

    A sample would hold no category whole, so this reads all rows.
    """
    y, values = sources.y, column.values[sources.rows]
    levels, known = np.full(len(y), -1), np.isfinite(values)
    own, targets = (values, y) if known.all() else (values[known], y[known])
    tolerance = rounding(values)
    if len(own) < _LEAST_WITNESSES:
        return levels
    is_count = np.ptp(y) <= MAX_INTEGER_CLASSES and np.array_equal(y, y.round())
    if not y.min() <= own.min() < own.max() <= y.max():
        if not is_count:
            return levels
        # If it was scaled, its ends are likely those of y, from levels of two rows.
        own = y.min() + (own - own.min()) / np.ptp(own) * np.ptp(y)
        tolerance = 2 * rounding(own)
    # The means of the others add up to a category's total, as its targets do. A row
    # that is alone may have got the overall mean. Any centred columns add up alike.
    errors, prior = own - targets, y.mean()
    others = errors[abs(own - prior) > tolerance]
    error = min(abs(each.mean()) for each in (errors, others) if len(each))
    is_exact = error <= tolerance < abs(prior)
    is_near = len(y) < _SAMPLE_ROWS and error <= 2 * _SLACK * y.std()
    # Whole values, such as earlier grades, swap with y's as those of a pair do.
    if not (is_exact or is_near) or (tolerance >= 0.5 and is_count):
        return levels
    cell_of, cells = pd.factorize(own + 1j * targets)
    counts, found = np.bincount(cell_of), np.full(len(cells), -1)
    most = _MOST_IF_EXACT if is_exact else _MOST_TOTALS
    largest = min(len(own), _LARGEST_LEVEL, most // len(cells))
    if is_count:
        # A category's values lie 1 / (n - 1) apart, and its rows share a few of them.
        step = np.diff(np.unique(cells.real)).min()
        largest = int(min(largest, (np.ptp(y) + 1) * min(2 / step, counts.max() + 1)))
    else:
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


def _mark(column: Column, sources: Sources, levels: np.ndarray) -> Mark:
    largest = np.argsort(-np.bincount(levels[levels >= 0]))[:_LEAST_WITNESSES]
    shown = np.isin(levels, largest)
    points = pd.DataFrame({"y": sources.y, "value": column.values[sources.rows]})[shown]
    points -= points.groupby(levels[shown]).transform("mean")
    train, test = points[~sources.witnesses[shown]], points[sources.witnesses[shown]]
    fact = (
        f"It is {sources.spell('mean')} in the other rows of a category, so within "
        "one it falls exactly as a row's own target rises."
    )
    figure = chart(
        f"In each category, `{column.name}` falls as a test row's target rises",
        [
            series("training rows", train["y"], train["value"], role="train"),
            series("test rows", test["y"], test["value"], role="mark"),
        ],
        x_label="target, less the mean of its category",
        y_label=f"{column.name}, likewise",
    )
    return Mark(column, fact, figure, follows_own_y=True)
