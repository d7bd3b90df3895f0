"""A column that follows a numeric y, equals it, or is a threshold on it."""

import numpy as np
import pandas as pd

from ..._display.words import percent, shorten, spell
from ..._findings.figures import Figure, chart, series
from ..._statistics.ranks import Ranks
from ..._table.model import Column
from .restatement import (
    LEAST_COUNT,
    Restatement,
    are_enough,
    is_informative,
    line_fit,
    rank_fit,
    where_unfilled,
)

# Strong honest predictors stay below: carat explains 93% of the ranks of price.
_LEAST_RANK_FIT = 0.99
# A noisy copy of a skewed y loses ranks where values are dense, but stays on the line.
_LEAST_LINE_FIT = 0.997
# A copy with noise in proportion fits less well.
_CLOSE, _CLOSE_FIT = 0.05, 0.85
# Past this, levels may be the ids of entities that each have one y.
_MOST_LEVELS = 14


def follows(column: Column, y: Column) -> Restatement | None:
    """Say how closely a column follows y, where it is not missing or filled in."""
    if y.has_levels:
        return None
    # Rows that share one y, such as zero, would agree whatever the others do.
    varied, present = is_informative(y), ~np.isnan(column.values)
    rows = varied & (present if column.has_levels else is_informative(column))
    if not are_enough(rows[varied]):
        return None
    values, targets = column.values[rows], y.values[rows]
    # With a few values left, a fit could be chance.
    if len(np.unique(targets)) < 4:
        return None
    if column.has_levels:
        codes = np.unique(values, return_inverse=True)[1]
        if codes.max() >= min(_MOST_LEVELS, len(codes) / 5):
            return None
        values = (np.bincount(codes, Ranks(targets).average()) / np.bincount(codes))[
            codes
        ]
    ranks, line = rank_fit(values, targets), line_fit(values, targets)
    error = np.abs(values + column.offset - targets - y.offset)
    is_close = error <= _CLOSE * np.abs(targets + y.offset)
    # Few values are often equal by nature, as the schooling of spouses is.
    is_equal = (error == 0) & (len(np.unique(targets)) > len(targets) / 5)
    if line >= _LEAST_LINE_FIT and ranks > 0.5:
        fact = f"alone explains {percent(line)} of the variance of `{y.name}`"
    elif ranks >= _LEAST_RANK_FIT:
        fact = f"rises or falls with `{y.name}` all but perfectly"
    elif is_close.mean() >= 1 - _CLOSE and ranks >= _CLOSE_FIT:
        fact = f"is within {_CLOSE:.0%} of `{y.name}`"
    elif is_equal.mean() > 0.5 and is_equal.sum() >= LEAST_COUNT:
        fact = f"equals `{y.name}` in {percent(is_equal.sum() / varied.sum())} of rows"
        return Restatement(fact, _figure(column, y))
    else:
        return None
    if rows[varied].mean() < 1 - _CLOSE and not column.has_levels:
        fact += where_unfilled(rows[varied].mean())
    return Restatement(fact, _figure(column, y))


def cuts(column: Column, y: Column) -> Restatement | None:
    """Say where a column of two values cuts y, if it is a threshold on it."""
    present = ~np.isnan(column.values)
    if y.holds_classes or not are_enough(present):
        return None
    values, targets = column.values[present], y.values[present]
    on = values == values[0]
    # A threshold with few rows on one side gives little of y away.
    if min(on.sum(), (~on).sum()) < max(0.15 * len(on), 10) or np.ptp(values[~on]):
        return None
    low, high = sorted((np.sort(targets[on]), np.sort(targets[~on])), key=np.median)
    # A large honest effect parts y as well, but at a gap. A zero is a state of its own.
    reach = len(on) // 20
    is_cut = low[0] < low[-1] < high[0] < high[-1]
    if not is_cut or high[reach] - low[-1 - reach] > 0.7 * targets.std():
        return None
    threshold = spell(y.kind, low[-1] + y.offset)
    fact = f"says without fail whether `{y.name}` is above {threshold}"
    return Restatement(fact, _figure(column, y))


def bands(column: Column, y: Column) -> Restatement | None:
    """Say if a column's labels, or its codes from 0 or 1, are bands of y."""
    present = ~np.isnan(column.values)
    if y.holds_classes or not are_enough(present):
        return None
    values, targets = column.values[present], y.values[present]
    levels = np.unique(values)
    # Other numbers, such as the year, may well part a y that only ever rises.
    is_code = 0 <= levels[0] <= 1 and not (levels % 1).any() and not column.offset
    if not (column.has_levels or is_code) or not 3 <= len(levels) <= len(values) / 10:
        return None
    ends = pd.Series(targets).groupby(values).agg(["min", "max"]).sort_values("min")
    gaps = ends["min"].to_numpy()[1:] - ends["max"].to_numpy()[:-1]
    # Entities may part y too, but with gaps between them.
    if (
        gaps.min() <= 0
        or not np.median(gaps) < np.median(ends["max"] - ends["min"]) / 2
    ):
        return None
    fact = f"cuts `{y.name}` into {len(levels)} bands, without fail"
    return Restatement(fact, _figure(column, y))


def _figure(column: Column, y: Column) -> Figure:
    name, target = shorten(column.name, 40), shorten(y.name, 40)
    return chart(
        "Each point is a row",
        [series("rows", column.values + column.offset, y.values + y.offset)],
        x_label=f"{name}, by the number of its level" if column.has_levels else name,
        y_label=target,
        x_kind="date" if column.kind == "date" else "number",
    )
