"""A column that all but restates y."""

import math
from collections.abc import Hashable
from dataclasses import replace
from itertools import pairwise

import numpy as np
from scipy.special import gammaln
from scipy.stats import rankdata

from .._display.words import spell
from .._table.coding import standardise
from .._table.model import Column, sparse_column
from .columns import sample_rows, take_columns, unmerged
from .rows import Rows

_SAMPLE_ROWS = 3000
_SCREENED_COLUMNS = 30
_MOST_TARGETS = 20
# Strong honest predictors stay below: carat explains 93% of the ranks of price.
_LEAST_RANK_FIT = 0.99
# A noisy copy of a skewed y loses ranks where values crowd, but stays on the line.
_LEAST_LINE_FIT, _RANK_FIT_ON_LINE = 0.997, 0.5
# A copy with noise in proportion, or with a few cells changed, fits less well.
_CLOSE, _CLOSE_FIT = 0.05, 0.85
# The mean error over the classes. Petal width misplaces 4% of the irises.
_MOST_CLASS_ERROR = 0.035
# A threshold with fewer rows than this on one side gives little of y away.
_LEAST_SIDE = 0.15


def restating_columns(rows: Rows, rng: np.random.Generator) -> dict[Hashable, str]:
    """Name the columns that restate y, each with its evidence."""
    restating: dict[Hashable, str] = {}
    for target in rows.targets[:_MOST_TARGETS]:
        sample = sample_rows(
            np.flatnonzero(~np.isnan(target.values)), _SAMPLE_ROWS, rng
        )
        (y,) = take_columns([target], sample)
        if not y.values_differ:
            continue
        columns, n_tried = _screened(rows, sample, y)
        for column in columns:
            evidence = _sorts_classes(column, y, n_tried) or _tracks(column, y)
            evidence = evidence or _cuts(column, y)
            if column.has_missing and not evidence:
                absent = Column(column.name, "number", np.isnan(column.values) * 1.0)
                evidence = _sorts_classes(absent, y, n_tried)
                evidence = (
                    evidence
                    and f"by being missing or not {evidence.removeprefix('alone ')}"
                )
            if evidence:
                restating.setdefault(column.name, evidence)
    return restating


def _screened(rows: Rows, sample: np.ndarray, y: Column) -> tuple[list[Column], int]:
    """Give the sampled columns worth a close look, and how many there were in all."""
    if rows.wide_sparse is not None:
        centred = standardise(y.values)
        matrix = rows.wide_sparse[sample].tocsc()
        matrix.data = np.nan_to_num(matrix.data, posinf=0, neginf=0)
        spread = matrix.power(2).sum(axis=0) - matrix.sum(axis=0) ** 2 / len(sample)
        fit = (matrix.T @ centred) ** 2 / np.maximum(spread, 1e-300)
        best = np.argsort(-fit)[:5].tolist()
        return [sparse_column(matrix, i, rows.names[i]) for i in best], len(fit)
    # A y that rises with the date follows time, which is a kind of its own.
    clock = None if rows.time is None else rows.time.name
    columns = [
        c
        for c in rows.features
        if c.name != clock and (c.kind != "date" or c.has_missing)
    ]
    columns += [c for c in rows.text if c.has_missing]
    columns = [own for column in columns for own in unmerged(column)]
    if len(columns) <= _SCREENED_COLUMNS:
        return take_columns(columns, sample), len(columns)
    few = sample[:300]
    values = np.array([column.values[few] for column in columns])
    is_odd = ~np.isfinite(values).all(axis=1) | [
        column.has_levels for column in columns
    ]
    ranks = rankdata(np.nan_to_num(values), axis=1) - (len(few) + 1) / 2
    fit = (ranks @ rankdata(y.values[:300])) ** 2 / np.maximum(
        (ranks**2).sum(axis=1), 1
    )
    # A correlation says nothing of levels, or of which cells are missing.
    best = np.union1d(
        np.argsort(-fit)[:_SCREENED_COLUMNS],
        np.flatnonzero(is_odd)[: 4 * _SCREENED_COLUMNS],
    )
    return take_columns([columns[i] for i in best], sample), len(columns)


def _fit(a: np.ndarray, b: np.ndarray) -> float:
    return float(np.mean(standardise(a) * standardise(b)) ** 2)


def _has_few_levels(column: Column, y: Column) -> bool:
    """An id also fixes a y that is constant in its entity. That is another kind."""
    n_classes = len(np.unique(y.values)) if y.holds_classes else 0
    return len(np.unique(column.values)) <= min(
        max(14, 2 * n_classes), len(y.values) / 5
    )


def _tracks(column: Column, y: Column) -> str | None:
    """Say how closely a column follows an amount, if it all but equals it."""
    present = ~np.isnan(column.values)
    if y.has_levels or present.sum() < max(10, len(present) / 2):
        return None
    values, amounts = column.values[present], y.values[present]
    if column.has_levels:
        if not _has_few_levels(column, y):
            return None
        codes = np.unique(values, return_inverse=True)[1]
        values = (np.bincount(codes, rankdata(amounts)) / np.bincount(codes))[codes]
    rank_fit, line_fit = (
        _fit(rankdata(values), rankdata(amounts)),
        _fit(values, amounts),
    )
    if max(rank_fit, line_fit) < _CLOSE_FIT:
        return None
    # Rows that share one value, such as zero, would agree whatever the others do.
    distinct, counts = np.unique(amounts, return_counts=True)
    rest = amounts != distinct[counts.argmax()]
    if rest.sum() < 5:
        return None
    rest_fit = _fit(rankdata(values[rest]), rankdata(amounts[rest]))
    if line_fit >= _LEAST_LINE_FIT and max(rank_fit, rest_fit) >= _RANK_FIT_ON_LINE:
        return f"alone explains {line_fit:.2%} of the variance of {y.name!r}"
    is_close = np.abs(values - amounts)[rest] <= _CLOSE * np.abs(amounts[rest])
    if (
        not column.has_levels
        and is_close.mean() >= 0.95
        and min(rank_fit, rest_fit) >= _CLOSE_FIT
    ):
        return f"is within {_CLOSE:.0%} of {y.name!r} in {is_close.mean():.0%} of rows"
    if min(rank_fit, rest_fit + 0.02) >= _LEAST_RANK_FIT:
        return (
            f"alone explains {rank_fit:.2%} of the variance in the ranks of {y.name!r}"
        )
    return None


def _cuts(column: Column, y: Column) -> str | None:
    """Say where a column of two values cuts an amount, if it is a threshold on it."""
    on = column.values == column.values[0]
    others = column.values[~on]
    if (
        y.holds_classes
        or min(on.sum(), len(others)) < max(_LEAST_SIDE * len(on), 10)
        or np.ptp(others) != 0
    ):
        return None
    low, high = sorted((np.sort(y.values[on]), np.sort(y.values[~on])), key=np.median)
    # A large honest effect parts y as well, but at a gap. A zero is a state of its own.
    reach = len(on) // 20
    width = high[reach] - low[-1 - reach]
    is_cut = low[-1] < high[0] and low[0] < low[-1] and high[0] < high[-1]
    if not (is_cut and width <= 0.7 * y.values.std()):
        return None
    threshold = spell(y.kind, low[-1] + y.offset)
    return f"says without fail whether {y.name!r} is above {threshold}"


def _sorts_classes(column: Column, y: Column, n_tried: int) -> str | None:
    """Say how well a column sorts rows into their classes, if all but perfectly."""
    if not (y.holds_classes or y.has_few_whole_values):
        return None
    classes = y.codes()
    sizes = np.bincount(classes)
    if column.has_levels and not _has_few_levels(column, replace(y, is_integer=True)):
        return None
    cells = column.codes() if column.has_levels else _intervals(column.values, classes)
    counts = np.bincount(
        cells * len(sizes) + classes, minlength=(cells.max() + 1) * len(sizes)
    )
    # Each class weighs the same, or any column would restate a rare one. Classes of
    # a few rows are too noisy to weigh in full.
    weights = 1 / np.maximum(sizes, 10)
    guesses = (counts.reshape(-1, len(sizes)) * weights).argmax(axis=1)[cells]
    wrong = guesses != classes
    error = weights[classes[wrong]].sum() / (weights @ sizes)
    # The log of the ways to deal out the classes, against the ways to get them right.
    ways = gammaln(len(classes) + 1) - gammaln(sizes + 1).sum()
    luck = (
        np.log(n_tried)
        + (cells.max() + 1) * np.log(len(sizes))
        + wrong.sum() * np.log(len(classes) / max(wrong.sum(), 1) * math.e)
    )
    if error > _MOST_CLASS_ERROR or ways < luck + 7:
        return None
    # A strong honest measurement errs both ways, where the classes' tails overlap.
    if len(np.unique(classes[wrong])) > 1 and not _is_stepped(column, classes):
        return None
    return f"alone gives the class in {y.name!r} of {1 - wrong.mean():.1%} of rows"


def _is_stepped(column: Column, classes: np.ndarray) -> bool:
    """Whether a column all but takes one value in some class, as a label does."""
    if column.has_levels or column.has_missing:
        return True
    quartiles = np.array(
        [
            np.quantile(column.values[classes == c], [0.25, 0.5, 0.75])
            for c in np.unique(classes)
        ]
    )
    step = np.ptp(quartiles[:, 1]) / max(len(quartiles) - 1, 1)
    return bool((quartiles[:, 2] - quartiles[:, 0]).min() <= 0.05 * step)


def _intervals(values: np.ndarray, classes: np.ndarray) -> np.ndarray:
    """Cut a column into one interval for each class, with missing values apart."""
    present = ~np.isnan(values)
    ranks = rankdata(values[present], method="dense")
    own = [np.sort(ranks[classes[present] == c]) for c in np.unique(classes[present])]
    own.sort(key=lambda sample: sample[len(sample) // 2])
    cuts = []
    for low, high in pairwise(own):
        options = np.concatenate([low, high])
        below = [
            np.searchsorted(s, options, side="right") / len(s) for s in (low, high)
        ]
        cuts.append(options[np.argmax(below[0] - below[1])])
    cells = np.full(len(values), len(cuts) + 1)
    cells[present] = np.searchsorted(np.sort(cuts), ranks)
    return cells
