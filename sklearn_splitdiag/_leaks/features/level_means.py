"""A column whose values are a formula of the mean of y among the rows that hold them.

Take a column's distinct values as levels. A level's mean of y is uncertain by its
standard error, so no formula of it gives the value exactly, unless it made the value.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np
import pandas as pd
from scipy.special import gammaln

from ..._findings.figures import Figure, chart, series
from ..._table.model import Column
from .formulas import Formula, Levels, usual_formulas
from .marks import SMOOTHINGS, Mark, Sources, rounding

_MOST_LEVELS = 150
_LEAST_CORRELATION = 0.5
# Minus the log of the chance of so close a fit. It allows for all formulas tried.
_LEAST_EVIDENCE = 17
# After scaling, rounding is unknown. These shares of the values' spread are tried.
_TOLERANCES = (1e-5, 1e-2)
# Of the levels that fit, this share must stop fitting without the test rows.
_LEAST_CHANGED = 0.4
_LEAST_LEVELS_ON_GRID = 12
_MOST_ROWS_FOR_MEDIANS = 100_000


@dataclass(frozen=True, eq=False)
class Fit:
    """A scaled formula that gives the values of the levels `hits`, to a `tolerance`."""

    formula: Formula
    intercept: float
    slope: float
    tolerance: float
    hits: np.ndarray
    n_merged: np.ndarray
    n_levels: int

    def __call__(self, levels: Levels) -> np.ndarray:
        return self.intercept + self.slope * self.formula(levels)[0]


def find_level_means(
    column: Column, readings: Sequence[Sources], categories: Sequence[Column]
) -> Mark | None:
    """Try each reading of y, all of which have the same rows."""
    rows, witnesses = readings[0].rows, readings[0].witnesses
    codes, values = pd.factorize(column.values[rows], use_na_sentinel=False)
    is_witnessed = np.bincount(codes[witnesses], minlength=len(values)) > 0
    for sources in readings:
        levels = Levels.of(codes, sources.y, len(values))
        # A level whose rows all agree may be one entity, or a copy of y.
        varies = levels.variance > 1e-9 * levels.overall_variance
        tried = np.flatnonzero(varies & is_witnessed & np.isfinite(values))
        if len(tried) < 2:
            continue
        tried = tried[np.argsort(values[tried])][:: 1 + len(tried) // _MOST_LEVELS]
        covariance = np.cov(values[tried], levels.mean[tried], aweights=levels.n[tried])
        if (
            not covariance[0, 1] ** 2
            >= _LEAST_CORRELATION**2 * covariance.diagonal().prod()
        ):
            continue
        is_in_range = (
            sources.y.min() < values[tried[0]] < values[tried[-1]] < sources.y.max()
        )
        if is_in_range and len(rows) <= _MOST_ROWS_FOR_MEDIANS:
            levels = _with_untied_medians(codes, sources.y, len(values))
        if (fit := _best_fit(values, levels, tried, sources.y)) is None:
            continue
        if not _fits_pure_levels(
            fit, levels.take(np.flatnonzero(~varies)), values[~varies]
        ):
            continue
        others = levels
        if not witnesses.all():
            medians = fit.formula.words == "median"
            others = Levels.of(
                codes[~witnesses], sources.y[~witnesses], len(values), medians
            )
            # Merged levels keep their size, or they would all seem to have changed.
            misfit = np.abs(fit(others.take(fit.hits, fit.n_merged)) - values[fit.hits])
            if np.mean(misfit <= fit.tolerance) > 1 - _LEAST_CHANGED:
                continue
        category = _category(column, sources, fit, categories)
        is_whole = category is not None or _keeps_levels_apart(
            fit, levels, varies, values
        )
        return Mark(
            column=column,
            fact=f"Its value is the {fit.formula.words} of {sources.words} "
            f"among the rows that share it, for {len(fit.hits):,} of the "
            f"{fit.n_levels:,} values tried.",
            figure=_figure(column, sources, values, fit, levels, others),
            category=category,
            recompute=partial(_encode, category or column, sources, fit)
            if is_whole
            else None,
        )
    return None


def _with_untied_medians(codes: np.ndarray, y: np.ndarray, size: int) -> Levels:
    """A median that several rows hold may be a list price that most customers pay."""
    levels = Levels.of(codes, y, size, medians=True)
    is_tied = np.bincount(codes, y == levels.median[codes], size) > 1
    return replace(levels, median=np.where(is_tied, np.nan, levels.median))


def _best_fit(
    values: np.ndarray, levels: Levels, tried: np.ndarray, y: np.ndarray
) -> Fit | None:
    owner, n_merged = _possible_merges(levels.take(tried), y)
    starts, options = np.flatnonzero(n_merged == 1), levels.take(tried[owner], n_merged)
    n_options, own = np.bincount(owner), values[tried]
    unmerged = starts[n_options == 1] if (n_options == 1).sum() > 2 else starts
    solved = _solve_smoothing(own[owner[unmerged]], options.take(unmerged))
    formulas = usual_formulas(y.min() == 0 and y.max() == 1, [*SMOOTHINGS, *solved])
    made, rates = np.stack([formula(options) for formula in formulas], axis=1)
    made[~np.isfinite(made)] = np.nan
    errors = rates * np.sqrt(options.variance / options.n)

    ones = np.ones((len(formulas), 1))
    lines = [(0 * ones, ones, rounding(own), 0)]
    # Means of a few rows lie on a grid, and so on a line in a column that does too.
    # A balanced design's means also lie on a line in its doses.
    gaps = np.diff(np.sort(values[np.isfinite(values)]))
    steps = gaps / gaps.min()
    is_on_coarse_grid = np.median(steps) < 10 and np.allclose(
        steps, steps.round(), atol=0.01
    )
    is_even = steps.max() < 1.01
    is_few = len(own) < (_LEAST_LEVELS_ON_GRID if is_on_coarse_grid else 4)
    if (own % 1).any() and not (is_even or is_few):
        intercept, slope = _median_lines(made[:, unmerged], own[owner[unmerged]])
        floor = 1e-6 * np.abs(own).max()
        lines += [(intercept, slope, floor + t * own.std(), 2) for t in _TOLERANCES]
    best, most = None, float(_LEAST_EVIDENCE)
    for intercept, slope, tolerance, n_fitted in lines:
        is_close = np.abs(intercept + slope * made - own[owner]) <= tolerance
        is_hit = np.logical_or.reduceat(is_close, starts, axis=1)
        chances = 0.8 * tolerance * n_options / np.abs(slope * errors[:, starts])
        evidence = _evidence(is_hit, chances, n_fitted)
        if evidence[i := evidence.argmax()] > most:
            first = np.flatnonzero(is_close[i])
            first = first[np.unique(owner[first], return_index=True)[1]]
            line = float(intercept[i, 0]), float(slope[i, 0])
            best = Fit(
                formulas[i],
                *line,
                tolerance,
                tried[owner[first]],
                n_merged[first],
                len(own),
            )
            most = evidence[i]
    return best


def _fits_pure_levels(fit: Fit, levels: Levels, values: np.ndarray) -> bool:
    """Levels whose rows all agree prove nothing, but can still refute a formula."""
    ends = fit(levels), fit(levels.take(np.arange(len(values)), levels.n))
    misfit = np.maximum(np.minimum(*ends) - values, values - np.maximum(*ends))
    # A level of one row often gets the overall mean, and infinite odds some limit.
    is_refuted = (misfit > 2 * fit.tolerance) & np.isfinite(misfit) & (levels.n > 1)
    return bool(is_refuted.sum() <= max(2, len(fit.hits) / 2))


def _possible_merges(levels: Levels, y: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Give each level with each number of categories that may have merged into it.

    Categories with the same size and the same total of y get the same value. That
    happens only if y is whole, and their number then divides both size and total.
    """
    common = np.ones(len(levels.n), dtype=int)
    if not (y[:1000] % 1).any() and levels.overall_variance < 100:
        totals = np.rint(levels.n * levels.mean).astype(int)
        common = np.gcd(levels.n.astype(int), totals)
    counts = np.arange(1, min(common.max(), 200) + 1)
    owner, place = np.nonzero(common[:, None] % counts == 0)
    return owner, counts[place]


def _solve_smoothing(values: np.ndarray, levels: Levels) -> list[float]:
    """Give m if values are a + b (n mean + m prior) / (n + m), which is linear in m."""
    if len(values) < 8:
        return []
    scaled = (values - values.mean()) / values.std()
    terms = np.column_stack(
        [-scaled / levels.n, 1 / levels.n, levels.mean, 1 + 0 * values]
    )
    smoothing = np.linalg.lstsq(terms, scaled)[0][0]
    return [smoothing] if smoothing > 0 else []


def _median_lines(
    made: np.ndarray, values: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Fit a line for each formula, unmoved by a few odd levels. `values` are sorted."""
    half = len(values) // 2
    slope = _medians(
        (values[-half:] - values[:half]) / (made[:, -half:] - made[:, :half])
    )
    return _medians(values - slope * made), slope


def _medians(matrix: np.ndarray) -> np.ndarray:
    middle = np.maximum((~np.isnan(matrix)).sum(axis=1, keepdims=True) - 1, 0) // 2
    return np.take_along_axis(np.sort(matrix, axis=1), middle, axis=1)


def _evidence(is_hit: np.ndarray, chances: np.ndarray, n_fitted: int) -> np.ndarray:
    """Give minus the log of the chance of these hits, less those that the fit made."""
    surprise = np.where(is_hit & (chances < 1), -np.log(chances), 0)
    surprise = np.sort(surprise, axis=1)[:, : is_hit.shape[1] - n_fitted]
    n, hits = is_hit.shape[1], is_hit.sum(axis=1)
    ways = gammaln(n + 1) - gammaln(hits + 1) - gammaln(n - hits + 1)
    return np.where(hits >= n / 2, surprise.sum(axis=1) - ways, 0)


def _encode(
    category: Column, sources: Sources, fit: Fit, train: np.ndarray
) -> np.ndarray:
    """Encode all rows from the training rows. A new level gets their overall value."""
    codes, used = category.codes(), np.isin(sources.rows, train)
    seen, medians = codes[sources.rows[used]], fit.formula.words == "median"
    values = fit(Levels.of(seen, sources.y[used], codes.max() + 1, medians))
    overall = fit(Levels.of(0 * seen, sources.y[used], 1, medians))
    finite = values[np.isfinite(values)]
    return np.where(np.isnan(values), overall, values.clip(finite.min(), finite.max()))[
        codes
    ]


def _category(
    column: Column, sources: Sources, fit: Fit, categories: Sequence[Column]
) -> Column | None:
    """Find the column from which the formula gives this one."""
    rows = sources.rows[:: 1 + len(sources.rows) // 5000]
    for category in categories:
        pairs = pd.DataFrame(
            {"level": category.values[rows], "value": column.values[rows]}
        )
        if category is not column and pairs.drop_duplicates()["level"].is_unique:
            misfit = np.abs(
                _encode(category, sources, fit, sources.rows) - column.values
            )
            if np.mean(misfit[sources.rows] <= 2 * fit.tolerance) >= 0.5:
                return category
    return None


def _keeps_levels_apart(
    fit: Fit, levels: Levels, varies: np.ndarray, values: np.ndarray
) -> bool:
    """Whether the values can stand in for the categories. Any that merged did by y."""
    merged = (
        levels.n[~varies & (levels.n > 1)].sum()
        + levels.n[fit.hits[fit.n_merged > 1]].sum()
    )
    collisions = (
        2 * rounding(values) * len(values) / np.ptp(values[np.isfinite(values)])
    )
    return bool(merged <= 0.02 * levels.n.sum() and collisions <= 0.05)


def _figure(
    column: Column,
    sources: Sources,
    values: np.ndarray,
    fit: Fit,
    levels: Levels,
    others: Levels,
) -> Figure:
    shown = values[fit.hits]
    everywhere, training = (
        fit(each.take(fit.hits, fit.n_merged)) for each in (levels, others)
    )
    return chart(
        f"`{column.name}` matches {sources.words} only if the test rows are counted",
        [
            series("from training rows", shown, training, role="train"),
            series("from all rows", shown, everywhere, role="mark"),
        ],
        x_label=f"value of {column.name}",
        y_label=f"{fit.formula.words} of the target, on that scale",
    )
