"""The one test for related rows: do the errors of linked rows agree?

The statistic is Moran's I of a pilot's residuals, scaled to be the correlation of a
row's residual with the mean of its links'. A leak needs a lower confidence bound on it.
"""

from collections.abc import Collection, Hashable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from scipy.optimize import isotonic_regression

from ..._findings.figures import Figure, chart, series
from ..._pilots.smooth import Basis
from ..._table.coding import standardise
from ..rows import Rows

FOLDS = 5
# A table of up to this many rows is used whole. A longer one is sampled.
PILOT_ROWS = 5000
# Dozens of graphs are tried on one table, so the bound lies this many errors down.
_ERRORS = 3
# A correlation that is surely above this can move a score by a hundredth or more.
_LEAST_CORRELATION = 0.1
# In units of y's variance. Residuals much smaller than this cannot move a score.
_NEGLIGIBLE_VARIANCE = 0.02
# One odd value or one step in a curve makes the rows of fewer values than this agree.
_LEAST_BREADTH = 3
# A row is linked to at most this many of its nearest.
LINKS = 4


def _basis(rows: Rows) -> Basis:
    return Basis.additive(rows.inputs, len(rows))


def additive_residuals(
    rows: Rows,
    sample: np.ndarray,
    folds: np.ndarray | None = None,
    without: Collection[Hashable] = (),
) -> np.ndarray:
    """Give the additive pilot's out-of-fold residuals of a sample, and 0 elsewhere."""
    if folds is None:
        folds = np.random.default_rng(0).permutation(len(sample)) % FOLDS
    if len(rows) <= PILOT_ROWS:
        basis = rows.derived(_basis).take(sample)
    else:
        basis = Basis.additive([c.take(sample) for c in rows.inputs], len(sample))
    dropped = [place for place, c in enumerate(rows.inputs) if c.name in without]
    return _placed(basis.residuals(rows.y[sample], folds, dropped), sample, rows)


def plain_residuals(
    rows: Rows, sample: np.ndarray, without: Collection[Hashable], count: int = FOLDS
) -> np.ndarray:
    """Give the residuals of a rising curve of a line in the `count` best numbers.

    Splines err alike on alike rows, as when they miss a threshold on a sum of
    columns. If this plain model leaves no agreement, the rows are not related.
    """
    numbers = [c for c in rows.inputs if not c.has_levels and c.name not in without]
    free = np.array([standardise(c.values[sample]) for c in numbers])
    left = _centred(y := rows.y[sample])
    for _ in range(min(count, len(free))):
        free /= np.linalg.norm(free, axis=1, keepdims=True).clip(1e-6)
        best = free[np.square(free @ left).sum(axis=1).argmax()].copy()
        left -= np.outer(best, best @ left)
        free -= np.outer(free @ best, best)
    for values, errors in zip(y.T, left.T, strict=True):
        # Rows that the line fits alike, up to rounding, get one value.
        runs = np.unique(np.float32(values - errors), return_inverse=True)[1]
        sizes = np.bincount(runs)
        curve = isotonic_regression(np.bincount(runs, values) / sizes, weights=sizes)
        errors[:] = values - curve.x[runs]
    return _placed(left, sample, rows)


def _placed(errors: np.ndarray, sample: np.ndarray, rows: Rows) -> np.ndarray:
    # Far errors are drawn in, so that no few rows decide a test.
    residuals, bound = np.zeros(rows.y.shape), 3 * errors.std(axis=0)
    residuals[sample] = np.clip(_centred(errors), -bound, bound)
    return residuals


@dataclass(frozen=True, eq=False)
class Agreement:
    """The centred residuals of some `rows`, beside the mean of their links'.

    Links `reach` so far from their `places`. Rows with one code in `units` are a single
    piece of evidence.
    """

    rows: np.ndarray
    own: np.ndarray
    linked: np.ndarray
    units: np.ndarray
    places: np.ndarray
    reach: int

    @property
    def correlation(self) -> float:
        scale = np.linalg.norm(self.own) * np.linalg.norm(self.linked)
        return float(np.vdot(self.own, self.linked) / scale) if scale > 0 else 0.0

    @property
    def variance(self) -> float:
        return float(np.vdot(self.own, self.own) / max(len(self.own), 1))

    @property
    def explained(self) -> float:
        """The share of y's variance that the links explain."""
        return max(self.correlation, 0) ** 2 * self.variance

    @property
    def harm(self) -> float:
        """The share of the residual variance that the links explain."""
        return self.explained / max(self.variance, _NEGLIGIBLE_VARIANCE)

    @property
    def error(self) -> float:
        """The standard error of the correlation, whatever the residuals' tails."""
        left = self.own - _slope(self.own, self.linked) * self.linked
        parts = (left * self.linked).sum(axis=1)
        # A few units can look alike by luck.
        spread = max(p @ p for p in (parts, np.bincount(self.units, parts)))
        scale = np.vdot(self.own, self.own) * np.vdot(self.linked, self.linked)
        # Each link counts from both of its ends.
        return float(np.sqrt(2 * spread / scale)) if scale > 0 else np.inf

    @property
    def low(self) -> float:
        """A lower bound on the root of the harm. It is 0 if a few rows decide it."""
        bound = float(np.sqrt(self.harm) - _ERRORS * self.error)
        return bound if self.is_broad(self.rows, 2) else 0.0

    @property
    def is_leak(self) -> bool:
        return self.low >= _LEAST_CORRELATION

    def is_broad(self, places: np.ndarray, times: int = 1) -> bool:
        """Whether the rows agree in effectively several of their `places`."""
        parts = np.bincount(places, (self.own * self.linked).sum(axis=1))
        return bool(0 < np.sqrt(times * _LEAST_BREADTH * parts @ parts) <= parts.sum())

    def figure(self, title: str, relatives: str) -> Figure:
        """Draw each row's error against that of its links."""
        column = (self.own * self.linked).sum(axis=0).argmax()
        x, y = self.linked[:, column], self.own[:, column]
        ends, name = np.array([x.min(), x.max()]), "what a model can copy"
        line = series(name, ends, ends * _slope(y, x), style="line", role="mark")
        return chart(
            title,
            [series("rows", x, y), line],
            x_label=f"unexplained y of {relatives}",
            y_label="unexplained y of the row",
        )


@dataclass(frozen=True, eq=False)
class Links:
    """Some `rows`, each with its `nearest` others, of which the first few are links.

    The outer half are controls: nearly as alike, but no cure would take them away.
    What they explain is a pilot's misfit, and does not count.
    """

    rows: np.ndarray
    nearest: np.ndarray

    def agreement(
        self, residuals: np.ndarray, reaches: Sequence[int] = (1, 2, LINKS)
    ) -> Agreement:
        """Compare rows with as many of their closest links as predict them best."""
        rows, outer = self.rows, self.nearest[:, self.nearest.shape[1] // 2 :]
        control = _centred(residuals[outer].mean(axis=1))

        def mean(lines: np.ndarray) -> np.ndarray:
            values = _centred(residuals[lines].mean(axis=1))
            return values - _slope(values, control) * control

        own = mean(rows[:, None])
        linked = {reach: mean(self.nearest[:, :reach]) for reach in reaches}
        options = (Agreement(rows, own, linked[k], rows, rows, k) for k in reaches)
        return max(options, key=lambda option: option.correlation)


@dataclass(frozen=True, eq=False)
class Line:
    """Some `rows`, by their whole `places` in a column. Equal values have one place.

    `values` are the residuals of all rows. Rows with one code in `units` are known to
    be related, and are never linked.
    """

    values: np.ndarray
    rows: np.ndarray
    places: np.ndarray
    units: np.ndarray

    @classmethod
    def of(
        cls,
        values: np.ndarray,
        rows: np.ndarray,
        places: np.ndarray,
        known: np.ndarray | None,
    ) -> "Line":
        """Take the units from `known`, which has a code for each of all rows, or -1."""
        own = rows if known is None else np.where(known[rows] < 0, ~rows, known[rows])
        units = np.unique(own, return_inverse=True)[1]
        return cls(values, rows, places.astype(int), units)

    def agreement(self, reach: int = 0, beyond: int | None = None) -> Agreement:
        """Link each row to all within `reach` places, or to those `beyond` some."""
        cells = np.c_[np.ones(len(self.rows)), _centred(self.values[self.rows])]
        sums = self._sums(cells, reach)
        if beyond is not None:
            sums -= self._sums(cells, beyond)
        kept = sums[:, 0] > 0
        # The mean of few links is drawn in, as a model would draw it.
        own, linked = cells[kept, 1:], sums[kept, 1:] / (sums[kept, :1] + 1)
        rows, units, places = self.rows[kept], self.units[kept], self.places[kept]
        return Agreement(rows, _centred(own), _centred(linked), units, places, reach)

    @cached_property
    def ties(self) -> Agreement:
        """The agreement of the rows that have one place."""
        return self.agreement()

    def strongest(self, reaches: Sequence[int]) -> Agreement:
        return max(map(self.agreement, reaches), key=lambda option: option.correlation)

    def _sums(self, cells: np.ndarray, reach: int) -> np.ndarray:
        by_unit = self.places + self.units * (self.places.max(initial=0) + reach + 1)
        everyone = _window_sums(cells, self.places, reach)
        return everyone - _window_sums(cells, by_unit, reach)

    def crosses(self, is_test: np.ndarray, reaches: Sequence[int] = (0,)) -> bool:
        """Whether rows that agree lie across the split, and not side by side."""
        sides = replace(self, values=is_test[:, None] * 1.0)
        across = map(replace(self, units=is_test[self.rows] * 1).agreement, reaches)
        return not any(sides.agreement(reach).is_leak for reach in reaches) or any(
            replace(each, units=each.rows).is_leak and each.is_broad(each.places)
            for each in across
        )


def _window_sums(cells: np.ndarray, keys: np.ndarray, reach: int) -> np.ndarray:
    keys, sums = keys[order := np.argsort(keys)], np.empty_like(cells)
    totals = np.vstack([np.zeros(cells.shape[1]), cells[order].cumsum(axis=0)])
    start, end = np.searchsorted(keys, [keys - reach, keys + reach + 1])
    sums[order] = totals[end] - totals[start]
    return sums


def _centred(values: np.ndarray) -> np.ndarray:
    return values - values.sum(axis=0) / max(len(values), 1)


def _slope(values: np.ndarray, predictor: np.ndarray) -> float:
    """Give the slope of least squares, or 0 if that is negative."""
    product = np.vdot(values, predictor)
    return float(product / np.vdot(predictor, predictor)) if product > 0 else 0.0
