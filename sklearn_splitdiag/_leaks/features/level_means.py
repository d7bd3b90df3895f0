"""A column whose values are a formula of the mean of y among the rows that hold them.

Take a column's distinct values as levels. A level's mean of y is uncertain by its
standard error, so no formula of it gives the value exactly, unless it made the value.
"""

from collections.abc import Callable, Iterator, Sequence
from functools import partial
from itertools import product
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.special import expit, gammaln, logit

from ..._findings.figures import Figure, chart, series
from ..._table.model import Column

# People round to at most so many decimals. Past that, single precision hides it.
_MOST_DECIMALS = 6
# Enough rows to see how a column was rounded, or whether its values repeat.
SCREENED_ROWS = 5000
# For speed, on more rows than this only the plain mean of y is tried.
MANY_ROWS = 100_000
# For speed: the levels that are tried, and the categories that may merge into one.
_MOST_LEVELS = 150
# Minus the log of the chance of so close a fit: 1 in 1,000, over 25,000 formulas,
# columns and readings of y.
_LEAST_EVIDENCE = 17
# After scaling, rounding is unknown. These shares of the values' spread are tried.
_TOLERANCES = (1e-5, 1e-2)
# Means of a few rows lie on a grid, and so on a line in a column of few steps.
_FEW_STEPS = 12
# So small a share of rows in the wrong category moves no score.
_MOST_MERGED = 0.03


class Sources(NamedTuple):
    """The rows that a column may have been computed from, and the target in them.

    A mark counts only if it shows in the `witnesses`. For a leak these are the test
    rows, and for an honest preparation all of the sources, which are the training rows.
    `y` is a number, such as 1 for one class, and `words` name it.
    """

    rows: np.ndarray
    witnesses: np.ndarray
    y: np.ndarray
    words: str
    is_class: bool = False

    def sample(self, most: int = SCREENED_ROWS) -> "Sources":
        step = 1 + len(self.rows) // most
        rows, witnesses, y = (a[::step] for a in (self.rows, self.witnesses, self.y))
        return self._replace(rows=rows, witnesses=witnesses, y=y)

    def spell(self, statistic: str) -> str:
        statistic = statistic.replace("mean", "rate") if self.is_class else statistic
        return f"the {statistic} of {self.words}"


class Mark(NamedTuple):
    """How a column was computed from y.

    `recompute` does so again from the given rows alone, where the table allows it.
    `category` is the column that was encoded, if the table has it.
    """

    column: Column
    fact: str
    figure: Figure
    share: float = 1.0
    is_fill: bool = False
    # Whether it moves with a row's own y, and not only with its category's.
    follows_own_y: bool = False
    category: Column | None = None
    recompute: Callable[[np.ndarray], np.ndarray] | None = None


def rounding(values: np.ndarray) -> float:
    """Give the most that rounding to decimals, or to single precision, has changed."""
    sample = values[:: 1 + len(values) // SCREENED_ROWS]
    sample = sample[np.isfinite(sample)]
    single = 2 * float(np.finfo(np.float32).eps) * np.abs(sample).max(initial=0)
    for decimals in range(_MOST_DECIMALS + 1):
        if (np.abs(sample - sample.round(decimals)) <= single).all():
            return float(0.5 * 10.0**-decimals + single)
    return float(single)


def solve_smoothing(values: np.ndarray, n: np.ndarray, mean: np.ndarray) -> list[float]:
    """Give m if values are a + b (n mean + m prior) / (n + m), which is linear in m."""
    scaled = (values - values.mean()) / values.std()
    terms = np.column_stack([-scaled / n, 1 / n, mean, 1 + 0 * values])
    if len(values) <= terms.shape[1] or not np.isfinite(terms).all():
        return []
    smoothing = np.linalg.lstsq(terms, scaled)[0][0]
    return [smoothing.round(), smoothing] if smoothing > 0 else []


class Levels(NamedTuple):
    """The size of each level, and the mean, variance and median of y in it."""

    n: np.ndarray
    mean: np.ndarray
    # As a share of the variance over all rows.
    variance: np.ndarray
    median: np.ndarray
    # The mean over all rows.
    overall: float

    @classmethod
    def of(cls, codes: np.ndarray, y: np.ndarray, size: int, medians: bool) -> "Levels":
        n, centred = np.bincount(codes, minlength=size), y - (centre := y.mean())
        mean = np.bincount(codes, centred, size) / n
        variance = np.bincount(codes, centred**2, size) / n - mean**2
        median = np.full(size, np.nan)
        if medians:
            median[n > 0] = pd.Series(y).groupby(codes).median()
        share = variance * len(y) / (centred @ centred)
        return cls(n, mean + centre, share, median, centre)

    def take(self, levels: np.ndarray, n_merged: np.ndarray | int = 1) -> "Levels":
        own = self.mean[levels], self.variance[levels], self.median[levels]
        return Levels(self.n[levels] / n_merged, *own, self.overall)


class Formula(NamedTuple):
    """A level's mean, drawn to a `prior` as by `smoothing` rows, through a `link`."""

    words: str
    smoothing: float | Callable[[Levels], np.ndarray] = 0
    link: str = ""
    prior: float | None = None

    def __call__(self, levels: Levels) -> tuple[np.ndarray, np.ndarray]:
        """Give each level's value, and how fast that changes with its mean."""
        prior, m = self.prior or levels.overall, self.smoothing
        weight = levels.n / (levels.n + (m(levels) if callable(m) else m))
        centre = levels.median if self.words == "median" else levels.mean
        value = prior + weight * (centre - prior)
        if self.link == "log odds":
            return logit(value), weight / (value * (1 - value))
        return (np.log(value), weight / value) if self.link else (value, weight)


def _formulas(values: np.ndarray, levels: Levels, is_share: bool) -> Iterator[Formula]:
    """Yield those by which people encode, with the smoothings that the values imply."""
    links = product(("", "log odds"), (None, 0.5)) if is_share else [("", None)]
    for link, prior in links:
        own = expit(values) if link else values
        implied = levels.n * (levels.mean - own) / (own - (prior or levels.overall))
        solved = [] if link else solve_smoothing(own, levels.n, levels.mean)
        for m in dict.fromkeys([0, 0.5, 1, 2, np.median(implied).round(), *solved]):
            if m >= 0:
                words = ("smoothed " if m else "") + (link or "mean")
                yield Formula(words, m, link, prior)
    # The defaults of scikit-learn's TargetEncoder, and of category_encoders'.
    yield Formula("smoothed mean", lambda each: each.variance)
    yield Formula("smoothed mean", lambda each: each.n * np.exp((20 - each.n) / 10))
    yield Formula("smoothed mean", lambda each: each.n * np.exp(1 - each.n))
    yield Formula("log of the mean", link="log")
    yield Formula("median")


class Fit(NamedTuple):
    """A scaled formula that gives the values of the levels `hits`, to a `tolerance`."""

    formula: Formula
    intercept: float
    slope: float
    tolerance: float
    hits: np.ndarray
    n_merged: np.ndarray

    def __call__(self, levels: Levels) -> np.ndarray:
        return self.intercept + self.slope * self.formula(levels)[0]

    def encode(self, column: Column, sources: Sources, train: np.ndarray) -> np.ndarray:
        """Encode a category from the training rows. A new level gets their mean."""
        codes, used = column.codes(), np.isin(sources.rows, train)
        seen, medians = codes[sources.rows[used]], self.formula.words == "median"
        values = self(Levels.of(seen, sources.y[used], codes.max() + 1, medians))
        overall = self(Levels.of(0 * seen, sources.y[used], 1, medians))
        # Infinite odds are drawn in to the most extreme of the others.
        finite = np.append(values[np.isfinite(values)], overall)
        values = values.clip(finite.min(), finite.max())
        return np.where(np.isnan(values), overall, values)[codes]

    def gives(self, column: Column, category: Column, sources: Sources) -> bool:
        errors = self.encode(category, sources, sources.rows) - column.values
        is_close = np.abs(errors[sources.rows]) <= 2 * self.tolerance
        return category is not column and is_close.mean() >= 0.5


def find_level_means(
    column: Column, readings: Sequence[Sources], categories: Sequence[Column]
) -> Mark | None:
    """Try each reading of y, all of which have the same rows."""
    rows, witnesses = readings[0].rows, readings[0].witnesses
    codes, values = pd.factorize(column.values[rows], use_na_sentinel=False)
    is_witnessed = np.bincount(codes[witnesses], minlength=len(values)) > 0
    for sources in readings:
        y, levels = sources.y, Levels.of(codes, sources.y, len(values), medians=False)
        # A level whose rows all agree may be one entity, or a copy of y.
        varies = ~np.isclose(levels.variance, 0)
        tried = np.flatnonzero(varies & is_witnessed & np.isfinite(values))
        if len(tried) < 2:
            continue
        tried = tried[np.argsort(values[tried])][:: 1 + len(tried) // _MOST_LEVELS]
        spread = np.cov(values[tried], levels.mean[tried], aweights=levels.n[tried])
        if not abs(spread[0, 1]) >= np.sqrt(spread.diagonal().prod()) / 2:
            continue
        is_in_range = y.min() < values[tried[0]] < values[tried[-1]] < y.max()
        if is_in_range and len(rows) <= MANY_ROWS:
            levels = Levels.of(codes, y, len(values), medians=True)
            # A median that several rows hold may be a list price that most of them pay.
            levels.median[np.bincount(codes, y == levels.median[codes]) > 1] = np.nan
        if not (fit := _best_fit(values, levels, tried, y)):
            continue
        own, words = values[fit.hits], fit.formula.words
        made = without = fit(levels.take(fit.hits, fit.n_merged))
        if (others := ~witnesses).any():
            fewer = Levels.of(codes[others], y[others], len(values), words == "median")
            # Merged levels keep their size, or they would all seem to have changed.
            without = fit(fewer.take(fit.hits, fit.n_merged))
            if np.mean(np.abs(without - own) <= fit.tolerance) > 0.5:
                continue
        category = next((c for c in categories if fit.gives(column, c, sources)), None)
        encode = None
        if category or _keeps_levels_apart(fit, levels, varies, values):
            encode = partial(fit.encode, category or column, sources)
        fact = (
            f"Its value is {sources.spell(words)} among the rows that share it, for "
            f"{len(own):,} of the {len(tried):,} values tried."
        )
        figure = chart(
            f"`{column.name}` matches {sources.spell(words)} only with the test rows",
            [
                series("from training rows", own, without, role="train"),
                series("from all rows", own, made, role="mark"),
            ],
            x_label=f"value of {column.name}",
            y_label=f"{words} of the target, on that scale",
        )
        return Mark(column, fact, figure, category=category, recompute=encode)
    return None


def _best_fit(
    values: np.ndarray, levels: Levels, tried: np.ndarray, y: np.ndarray
) -> Fit | None:
    owner, n_merged = _possible_merges(levels.take(tried), y)
    starts, options = np.flatnonzero(n_merged == 1), levels.take(tried[owner], n_merged)
    n_options, own = np.bincount(owner), values[tried]
    unmerged = starts[n_options == 1] if (n_options == 1).sum() > 2 else starts
    is_share = y.min() == 0 and y.max() == 1
    formulas = [*_formulas(own[owner[unmerged]], options.take(unmerged), is_share)]
    made, rates = np.stack([formula(options) for formula in formulas], axis=1)
    made[~np.isfinite(made)] = np.nan
    errors = rates * y.std() * np.sqrt(options.variance / options.n)

    ones = np.ones((len(formulas), 1))
    lines = [(0 * ones, ones, rounding(own), 0)]
    gaps = np.diff(np.sort(values[np.isfinite(values)]))
    steps = gaps / gaps.min()
    are_whole = np.allclose(steps, steps.round(), atol=max(_TOLERANCES))
    is_on_grid = are_whole and np.median(steps) < _FEW_STEPS
    # A balanced design's means lie on a line in its doses, however many those are.
    is_few = len(own) < _FEW_STEPS or steps.round().max() == 1
    if (own % 1).any() and len(own) > 2 and not (is_on_grid and is_few):
        intercept, slope = _median_lines(made[:, unmerged], own[owner[unmerged]])
        lines += [(intercept, slope, t * own.std(), 2) for t in _TOLERANCES]
    best, most = None, float(_LEAST_EVIDENCE)
    for intercept, slope, tolerance, n_fitted in lines:
        is_close = np.abs(intercept + slope * made - own[owner]) <= tolerance
        is_hit = np.logical_or.reduceat(is_close, starts, axis=1)
        chances = tolerance * n_options / np.abs(slope * errors[:, starts])
        evidence = _evidence(is_hit, chances, n_fitted)
        if evidence[i := evidence.argmax()] > most:
            first, most = np.flatnonzero(is_close[i]), evidence[i]
            first = first[np.unique(owner[first], return_index=True)[1]]
            line = intercept[i, 0], slope[i, 0], tolerance
            best = Fit(formulas[i], *line, tried[owner[first]], n_merged[first])
    return best


def _possible_merges(levels: Levels, y: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Give each level with each number of categories that may have merged into it.

    Categories with the same size and the same total of y get the same value. That
    happens only if y is a count, and their number then divides both size and total.
    """
    common = np.ones(len(levels.n), dtype=int)
    if np.ptp(y) < _MOST_LEVELS and np.array_equal(y, y.round()):
        totals = np.rint(levels.n * levels.mean).astype(int)
        common = np.gcd(levels.n.astype(int), totals)
    counts = np.arange(1, min(common.max(), _MOST_LEVELS) + 1)
    owner, place = np.nonzero(common[:, None] % counts == 0)
    return owner, counts[place]


def _median_lines(made: np.ndarray, own: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Fit a line for each formula, unmoved by a few odd levels. `own` is sorted."""
    half = len(own) // 2
    slope = _medians((own[-half:] - own[:half]) / (made[:, -half:] - made[:, :half]))
    return _medians(own - slope * made), slope


def _medians(matrix: np.ndarray) -> np.ndarray:
    middle = np.maximum((~np.isnan(matrix)).sum(axis=1, keepdims=True) - 1, 0) // 2
    return np.take_along_axis(np.sort(matrix, axis=1), middle, axis=1)


def _evidence(is_hit: np.ndarray, chances: np.ndarray, n_fitted: int) -> np.ndarray:
    """Give minus the log of the chance of these hits, less those that the fit made."""
    surprise = np.where(is_hit & (chances < 1), -np.log(chances), 0)
    surprise = np.sort(surprise, axis=1)[:, : is_hit.shape[1] - n_fitted]
    n, hits = is_hit.shape[1], is_hit.sum(axis=1)
    ways = gammaln(n + 1) - gammaln(hits + 1) - gammaln(n - hits + 1)
    return np.where(hits >= max(n / 2, 2), surprise.sum(axis=1) - ways, 0)


def _keeps_levels_apart(
    fit: Fit, levels: Levels, varies: np.ndarray, values: np.ndarray
) -> bool:
    """Whether the values can stand in for the categories. Any that merged did by y."""
    is_merged = ~varies & (levels.n > 1)
    is_merged[fit.hits] = fit.n_merged > 1
    room = np.ptp(values[np.isfinite(values)]) / (2 * rounding(values))
    shares = np.average(is_merged, weights=levels.n), len(values) / room
    return bool(max(shares) <= _MOST_MERGED)
