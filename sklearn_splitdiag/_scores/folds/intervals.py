"""One candidate's score under one scoring, with its interval."""

from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property
from typing import Any

import numpy as np
from scipy.special import chdtri

from ..._pilots.outputs import Outputs
from ..._table.containers import take_rows
from ..influence import Measured, ScoredRows, alike
from ..new_rows import NewRows
from ..uncertainty import Uncertainty, Units, difference
from .fitting import Scored
from .tested_rows import TestedRows

# A row is tested in one fold and trained on in the others, so the folds' errors agree.
# That adds between none and all of the variance that the test rows show: about this
# share for a score, and more for a difference, in which the rows' own noise cancels.
# Groups are few, so each one moves the fits more than a row does.
_SHARED, _SHARED_BY_GROUPS, _SHARED_IN_DIFFERENCE = 0.1, 0.4, 0.6
# A fold's model lacks the rows that it is tested on, so its errors are larger than the
# final model's: by about this many standard errors, times the share that it lacks.
_PESSIMISM = 0.75
# A model that may keep less than this share of its error is still learning fast.
_STEEP = 0.9
# The mean of an unknown metric over smaller folds is not taken for the metric.
_LEAST_FOLD = 10
# Folds count as the units if they differ more than this seldom by chance.
_FOLDS_ALPHA = 0.01
# A row's absence moves a local model, such as a tree's leaf, more than the prior.
_TIMES_LACK = 2.5


class CrossValidated:
    """The folds' scores, and what each tested row adds to the error of their mean."""

    def __init__(self, folds: Sequence[Scored], tested: TestedRows) -> None:
        self.folds, self.tested = folds, tested
        self.scores = np.array([fold.outputs.score for fold in folds])
        self.score = float(self.scores.mean())
        self._measured: dict[int, Measured] = {}

    @cached_property
    def pooled(self) -> ScoredRows | None:
        """All test rows as one sample, unless the scorer needs each fold's model."""
        if any(fold.outputs.model is not None for fold in self.folds):
            return None
        outputs = Outputs.stack([fold.outputs for fold in self.folds])
        weights = None
        if self.folds[0].weights is not None:
            weights = np.concatenate([fold.weights for fold in self.folds])
        X = self._X(self.tested.stacked)
        return ScoredRows.of(outputs, self.tested.all_y, X, weights)

    @cached_property
    def by_fold(self) -> list[ScoredRows]:
        parts = []
        for fold, split, y in zip(
            self.folds, self.tested.splits, self.tested.y, strict=True
        ):
            X = self._X(split.test) if fold.X is None else fold.X
            parts.append(ScoredRows.of(fold.outputs, y, X, fold.weights))
        return alike(parts)

    def _X(self, rows: np.ndarray) -> Any:
        """Give the features only to a scorer that may look at them."""
        sees_X = (
            self.folds[0].outputs.scorer.metric is None or self.tested.all_y is None
        )
        return take_rows(self.tested.X, rows) if sees_X else None

    @cached_property
    def pooled_score(self) -> float:
        rows = self.pooled
        return np.nan if rows is None else rows.scale.score(rows.loss())

    @cached_property
    def pools(self) -> bool:
        """Whether the pooled score is nearer to that on new rows than the mean is.

        In a small fold, R², RMSE, F1 and average precision are biased. But ROC AUC is
        not, a forecast is scored by its window, and an unknown metric may be a total.
        """
        if self.pooled is None or not np.isfinite(self.score):
            return self.pooled is not None
        are_small = bool(np.median(self.tested.sizes) < _LEAST_FOLD)
        if (known := self.pooled.formulated) is None:
            return are_small
        if known.metric.is_unbiased:
            return False
        if known.metric.output == "ranks":
            are_small = known.y.sum(axis=0).min() < _LEAST_FOLD * len(self.folds)
        return are_small or not self.tested.is_forward

    @cached_property
    def is_spoilt_by_pooling(self) -> bool:
        """Whether a pooled ranking shows which class each fit lacked, and not skill.

        A fit that tests a class has less of it to train on, and gives it less chance.
        """
        rows = self.pooled
        known = rows.formulated if rows is not None and self.pools else None
        if rows is None or known is None or known.metric.output != "ranks":
            return False
        tested, shares = self.tested, known.y.mean(axis=0)
        starts = np.r_[0, tested.sizes.cumsum()[:-1]]
        excess = np.add.reduceat(known.y - shares, starts).repeat(tested.sizes, axis=0)
        n_train = (1 - tested.untrained_share) * tested.dataset.n_rows
        # How much less of a class was trained on for its own rows than for the others.
        spread = np.maximum(shares * (1 - shares), 1e-12)
        lack = (excess * (known.y - shares)).mean(axis=0) / spread / n_train
        if "predict_proba" not in rows.replay.outputs.responses:
            lack = lack / spread
        # Ties are left out, by winning them in both.
        nearly, fully = (
            replace(known, output=known.output + times * lack * known.y)
            for times in (1e-6, _TIMES_LACK)
        )
        gain = nearly.evaluate(rows.weights)[0] - fully.evaluate(rows.weights)[0]
        return gain > 2 * Uncertainty.of(self.measured, self.units).variance ** 0.5

    @property
    def centre(self) -> float:
        return self.pooled_score if self.pools else self.score

    def measure(self, units: Units) -> Measured:
        if id(units) not in self._measured:
            self._measured[id(units)] = self._measure(units)
        return self._measured[id(units)]

    def _measure(self, units: Units) -> Measured:
        tested, rows = self.tested, self.pooled
        # Replaying is slow, so once serves all folds if it gives about their mean.
        serves_all = (
            rows is not None
            and rows.is_replayed
            and abs(self.pooled_score - self.score) <= self.scores.std() / 2
        )
        if rows is not None and (self.pools or serves_all):
            places = tested.all_places
            whole = rows.measure(units, places)
            by_row = Measured.average([whole], [places], len(tested.rows))
            return moved_to(by_row, self.centre)
        parts = self.by_fold
        pairs = zip(parts, tested.places, strict=True)
        measured = [part.measure(units, places) for part, places in pairs]
        mean = np.mean([part.loss for part in measured])
        for k, (part, own) in enumerate(zip(measured, parts, strict=True)):
            # A fold's influence values sum to zero. What it differs by counts too.
            offset = (part.loss - mean) * own.weights / own.weights.sum()
            measured[k] = replace(part, influence=part.influence + offset)
        return Measured.average(measured, tested.places, len(tested.rows))

    @cached_property
    def units(self) -> Units:
        """The kind of unit that gives the widest interval."""

        def width(units: Units) -> float:
            found = Uncertainty.of(self.measure(units), units)
            return found.quantile(0.95) * found.variance**0.5

        units = max(self.tested.kinds_of_unit, key=width)
        folds = self.tested.folds
        if 1 < len(folds) < len(units) and not self.measure(units).scale.is_replayed:
            # Folds that were cut along something not passed show it by differing.
            measured, freedom = self.measure(units), len(folds) - 1
            within, between = (Uncertainty.of(measured, u) for u in (units, folds))
            chance = chdtri(freedom, _FOLDS_ALPHA) / freedom
            if between.variance > chance * within.variance:
                return folds
        return units

    @property
    def measured(self) -> Measured:
        return self.measure(self.units)

    def possible(self, score: float) -> float:
        """Keep a score that was moved within what the metric can give."""
        inside = moved_to(self.measured, score).score
        return score if np.isclose(inside, score, rtol=1e-6, atol=1e-15) else inside

    @cached_property
    def plain(self) -> float:
        """The folds' mean, unless it is missing or plainly off the pooled score."""
        scale, loss = self.measured.scale, self.measured.loss
        error = Uncertainty.of(self.measured, self.units).variance ** 0.5
        rounding = 1e-6 * max(abs(self.centre), abs(scale.offset))
        is_near = (
            abs(self.score - self.centre) <= abs(scale.slope(loss)) * error + rounding
        )
        return self.score if is_near else self.centre

    @property
    def shared_variance(self) -> float:
        return _SHARED_BY_GROUPS if self.units.name == "groups" else _SHARED

    def interval(self, confidence: float, luck: float = 0.0) -> tuple[float, float]:
        measured = moved_to(self.measured, self.centre - luck)
        scale, loss = measured.scale, measured.loss
        found = self._with_shared(measured, self.units, self.shared_variance)
        # The luck is an average, and this run's differs from it by most of its size.
        found = found.plus((loss - self.measured.loss) ** 2 / 2)
        if not scale.is_share and len(self.folds) > 1:
            weights = self.tested.dataset.weights
            if self.units.name == "rows" and (weights is None or not np.ptp(weights)):
                # That covers one more row like the worst, but not a heavy tail.
                beyond = found.most_up - measured.influence.max()
                found = replace(found, most_up=max(beyond, measured.rise))
            if not scale.is_replayed and 0 < found.variance < np.inf and loss:
                errors = _PESSIMISM * self.tested.untrained_share
                loss *= np.exp(-errors * found.variance**0.5 / loss)
        low, high = found.around(loss, scale, confidence, measured.bounds)
        if self.is_still_learning:
            ends = found.around(measured.loss * self.loss_of_refit, scale, confidence)
            return min(low, ends[0]), max(high, ends[1])
        return low, high

    @property
    def is_still_learning(self) -> bool:
        return self.loss_of_refit < _STEEP

    @cached_property
    def loss_of_refit(self) -> float:
        """Give the share of its error that a linear model may keep on all the rows.

        Least squares with p coefficients on n rows errs by n / (n - p) times the noise.
        Past n, further coefficients matter less again.
        """
        known = None if self.pooled is None else self.pooled.formulated
        if known is None or known.metric.output != "numbers":
            return 1.0
        n_all = self.tested.dataset.n_rows
        n = n_all * (1 - self.tested.untrained_share)
        p = max(*(fold.n_coefficients for fold in self.folds), 1.0)
        p = min(p, n * n / p, 0.9 * n)
        return float((1 - p / n) / (1 - p / n_all))

    def reach_from(self, other: "CrossValidated", confidence: float) -> np.ndarray:
        """Give how far down and up the interval of a paired difference reaches."""
        reaches = []
        for units in {id(u): u for u in (self.units, other.units)}.values():
            gap = difference(self.measure(units), other.measure(units))
            found = self._with_shared(gap, units, _SHARED_IN_DIFFERENCE)
            reaches.append(found.reach(gap.scale, confidence))
        return np.max(reaches, axis=0)

    def _with_shared(
        self, measured: Measured, units: Units, share: float
    ) -> Uncertainty:
        found = Uncertainty.of(measured, units)
        return found.plus(share * found.variance) if len(self.folds) > 1 else found


class OnNewRows(CrossValidated):
    """The same folds, with the score and its error moved to the rows of X_new."""

    def __init__(self, base: CrossValidated, new_rows: NewRows) -> None:
        super().__init__(base.folds, base.tested)
        self.base, self.new_rows, self.units = base, new_rows, base.units

    @property
    def centre(self) -> float:
        return self.measured.score

    def _measure(self, units: Units) -> Measured:
        base, rows, positions = self.base, self.base.pooled, self.tested.stacked
        if rows is None:
            rows, positions = base.by_fold[0], self.tested.splits[0].test
        outputs = Outputs.stack([fold.new for fold in self.folds if fold.new])
        return self.new_rows.adjust(base.measure(units), rows, positions, outputs)


def moved_to(measured: Measured, score: float) -> Measured:
    """Give the same influence values around another score."""
    scale = measured.scale
    loss = (score - scale.offset) / scale.factor
    if not scale.is_replayed:
        loss = np.clip(loss, 0, 1 if scale.is_share else np.inf) ** (1 / scale.power)
    return replace(measured, loss=float(loss))
