"""Assess fitted models on one holdout: by influence values, or else by bootstrap."""

from collections.abc import Hashable, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
from sklearn.base import BaseEstimator
from sklearn.utils import get_tags

from .._permutation.workers import one_blas_thread
from . import bootstrap, correction
from .holdout import Holdout
from .intervals import Uncertainty
from .outputs import read_output
from .scorers import Metric, call_scorer, likely_scorer, read_scoring, recognise

# With fewer test rows in a class, the mimic's metric is no guide to the model's.
_LEAST_OF_CLASS = 3


@dataclass(frozen=True, eq=False)
class Scored:
    """A model's score. `metric` and `output` are None where the scorer is unknown."""

    model: Any
    score: float
    metric: Metric | None = None
    output: np.ndarray | None = None


def score_model(holdout: Holdout, model: Any, scoring: Any, subject: str) -> Scored:
    """Score the test rows, and find the metric that gives that very score."""
    score = call_scorer(scoring, model, holdout.X_test, holdout.y_test, subject)
    targets = holdout.targets
    metric = recognise(likely_scorer(model, scoring), targets.classes)
    if metric is not None and (y := targets.matrix(metric)) is not None:
        output = read_output(model, holdout.X_test, metric, targets)
        if output is not None:
            with np.errstate(all="ignore"):
                own = metric.scale.score(metric.measure(y[-len(output) :], output)[0])
            # Float32 predictions leave the scorer about this much rounding.
            if abs(own - score) <= 1e-5 * max(abs(score), abs(metric.scale.offset)):
                return Scored(model, score, metric, output)
    return Scored(model, score)


class ByInfluence:
    """One model's estimate and interval, under a metric that is known.

    `refusal` says why the estimate is just the score, or is empty.
    """

    def __init__(self, holdout: Holdout, scored: Scored) -> None:
        metric, output = scored.metric, scored.output
        assert metric is not None and output is not None
        y = holdout.targets.matrix(metric)
        assert y is not None
        self.holdout, self.score, self.scale = holdout, scored.score, metric.scale
        self.model, self.metric, self.y, self.output = scored.model, metric, y, output
        pilots = self._unsuited() or holdout.pilots(y)
        estimated, self.refusal = None, ""
        if isinstance(pilots, str):
            self.refusal = pilots
        else:
            with one_blas_thread():
                estimated = correction.corrected(metric, y, output, pilots)
            if estimated is None:
                self.refusal = (
                    "the model's loss is the same on every test row, or the pilot "
                    "models cannot tell where it is high"
                )
        self.estimated = estimated or correction.plain(metric, y, output)
        loss = self.estimated.loss
        self.estimate = self.scale.score(loss) if estimated else self.score

        self.least = self._least_error()
        self.uncertainty = max(
            (
                Uncertainty.of(self.estimated.parts, u, self.least)
                for u in holdout.units
            ),
            key=lambda found: sum(found.of_difference(self.scale, holdout.confidence)),
        )
        low, high = self.uncertainty.of_score(loss, self.scale, holdout.confidence)
        self.low, self.high = min(low, self.estimate), max(high, self.estimate)

    def _least_error(self) -> float:
        """Give how far one row that goes the other way would move the loss."""
        metric, holdout, rows = self.metric, self.holdout, self.holdout.n_test
        if metric.by_class:
            counts = holdout.targets.test_counts
            rows = counts[counts > 0].min()
        least = float(metric.row_weight / rows)
        if metric.output == "labels":
            # F1's first hit counts four times as much as its first miss.
            return least * (4 if metric.by_class and self.estimated.loss == 1 else 1)
        # A row that is far off is so for the pilots too, and they have seen both sides.
        return least * (1 if self.refusal else (holdout.n_test / len(self.y)) ** 0.5)

    def _unsuited(self) -> str:
        model = self.model
        if self.holdout.refusal:
            return self.holdout.refusal
        if isinstance(model, BaseEstimator) and get_tags(model).input_tags.pairwise:
            return "X is a precomputed kernel, which the pilot models cannot use"
        if (
            self.metric.by_class
            and self.holdout.targets.test_counts.min() < _LEAST_OF_CLASS
        ):
            return f"the correction needs {_LEAST_OF_CLASS} test rows of each class"
        return ""

    def _predicts_as(self, other: "ByInfluence") -> bool:
        if not np.array_equal(self.output, other.output):
            return False
        if self.metric.output != "labels":
            return True
        # Different classifiers often agree on every test row, as on a rare class.
        X_train = self.holdout.data.X[0]
        return np.array_equal(self.model.predict(X_train), other.model.predict(X_train))

    def interval_less(self, best: "ByInfluence", confidence: float) -> list[float]:
        """Give the interval of this model's score less another's."""
        if self._predicts_as(best):
            return [0.0, 0.0]
        own, other = (
            side.estimated.parts.times(side.scale.slope(side.estimated.loss))
            for side in (self, best)
        )
        # Scores that rank the rows nearly alike differ by far less than one wrong row.
        least = self.least if self.metric.output == "labels" else 0.0
        down, up = np.max(
            [
                Uncertainty.of(own.less(other), units, least).of_difference(
                    self.scale, confidence
                )
                for units in self.holdout.units
            ],
            axis=0,
        )
        most = abs(self.scale.factor) if self.scale.is_share else np.inf
        difference = self.estimate - best.estimate
        return np.clip([difference - down, difference + up], -most, most).tolist()


class ByBootstrap:
    """One model's score and interval, from its score on resamples of each kind."""

    refusal = (
        "the correction does not cover this scoring with this y, so the interval is a "
        "bootstrap of the test side"
    )

    def __init__(
        self, holdout: Holdout, score: float, resampled: list[np.ndarray]
    ) -> None:
        self.holdout, self.resampled = holdout, resampled
        self.score = self.estimate = score
        ends = [
            bootstrap.percentile_interval(score, scores, units, holdout.confidence)
            for scores, units in zip(resampled, holdout.units, strict=True)
        ]
        self.low, self.high = max(ends, key=lambda pair: pair[1] - pair[0])

    def interval_less(self, best: "ByBootstrap", confidence: float) -> list[float]:
        """Give the interval of this model's score less another's."""
        pairs = zip(self.resampled, best.resampled, self.holdout.units, strict=True)
        reach = max(
            bootstrap.reach_of_difference(own - other, units, confidence)
            for own, other, units in pairs
        )
        return [self.score - best.score - reach, self.score - best.score + reach]


Assessment = ByInfluence | ByBootstrap


def assess(
    holdout: Holdout, scored: Mapping[Hashable, Scored], scoring: Any
) -> dict[Hashable, Assessment]:
    """Assess all models in the same way, so that they can be compared in pairs."""
    if all(one.metric is not None for one in scored.values()):
        return {name: ByInfluence(holdout, one) for name, one in scored.items()}
    models, rng = [one.model for one in scored.values()], holdout.rng(1)
    resampled = [
        bootstrap.resample_scores(
            read_scoring(scoring), models, holdout.X_test, holdout.y_test, units, rng
        )
        for units in holdout.units
    ]
    return {
        name: ByBootstrap(holdout, one.score, [scores[:, i] for scores in resampled])
        for i, (name, one) in enumerate(scored.items())
    }
