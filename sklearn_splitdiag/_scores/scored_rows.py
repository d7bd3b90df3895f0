"""Rows with their targets and a model's outputs, under one metric."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from .._exceptions import ignoring_warnings
from .._pilots.outputs import Outputs
from .._table.containers import take_rows
from .metrics import Metric, as_matrix, classes_of, coded, coded_output, recognise
from .replay import SCALE, Replay
from .uncertainty import Measured, Scale, Units

# Rows enough to show that a formula is a scorer's metric.
_CHECKED_ROWS = 2000


@dataclass(frozen=True, eq=False)
class Formulated:
    """A known metric, with the targets and the outputs as its formula takes them."""

    metric: Metric
    classes: list[Any]
    y: np.ndarray
    output: np.ndarray

    def evaluate(self, weights: np.ndarray) -> tuple[float, np.ndarray]:
        """Give the loss, and each row's influence per unit of its share of weight."""
        with np.errstate(all="ignore"):
            return self.metric.formula(self.y, self.output, weights / weights.sum())

    def loss_of(self, output: np.ndarray, weights: np.ndarray) -> float:
        return replace(self, output=output).evaluate(weights)[0]

    def measure(self, weights: np.ndarray) -> Measured:
        metric, shares = self.metric, weights / weights.sum()
        loss, influence = self.evaluate(weights)
        influence = shares * influence
        none = np.zeros(len(shares))
        if metric.output == "numbers" and not metric.scale.is_share:
            rise = 0.0
            if not loss:
                # One more row may be as far off as a guess of the mean.
                mean = np.broadcast_to(self.y.mean(axis=0), self.y.shape)
                rise = self.loss_of(mean, weights) * (shares @ shares)
            carried = influence + np.sign(influence) * loss * shares
            return Measured(loss, metric.scale, influence, carried, rise)
        if not metric.scale.is_share:
            # A wrong row's log loss is at most that of the least chance given.
            least = max(self.output.min(), np.finfo(self.output.dtype).eps)
            rise = -np.log(float(least)) / 2 * (shares @ shares)
            return Measured(loss, metric.scale, influence, none, rise)
        counted = metric.counted(self.y, self.output)
        # A rate of no rows may be anything.
        one_row = np.nan_to_num(shares**2 @ counted / (shares @ counted) ** 2, nan=1)
        rise = metric.wrong_row * one_row.max() if counted.any() else np.inf
        of_labels = metric.output in ("labels", "numbers")
        if loss == 1 and of_labels and metric.is_by_class:
            # F1's first hit counts for more than its first miss.
            rise /= metric.wrong_row
        return Measured(loss, metric.scale, influence, none, rise, of_labels=of_labels)


@dataclass(eq=False)
class ScoredRows:
    """Gives a metric's loss and influence values, by formula or by replay."""

    replay: Replay
    formulated: Formulated | None = None

    @classmethod
    def of(cls, outputs: Outputs, y: Any) -> "ScoredRows":
        """Use a formula only if it gives the scorer's own value, and add any score.

        Of many rows that have no score yet, a sample is enough to show that.
        """
        known = None if y is None else _formulate(outputs, y)
        rows = cls(Replay(outputs, y), known)
        if known and not outputs.is_scored and outputs.n_rows > 2 * _CHECKED_ROWS:
            some = np.arange(0, outputs.n_rows, outputs.n_rows // _CHECKED_ROWS)
            if cls.of(outputs.take(some), take_rows(y, some)).formulated:
                score = rows.scale.score(rows.loss)
                rows.replay = Replay(replace(outputs, score=score, is_scored=True), y)
                return rows
        if not outputs.is_scored:
            with ignoring_warnings():
                rows.replay = Replay(outputs := outputs.scored(y), y)
        if known is None:
            return rows
        # Float32 predictions leave the scorer about this much rounding.
        rounding = 1e-5 * max(abs(outputs.score), abs(rows.scale.offset)) + 1e-12
        agrees = abs(rows.scale.score(rows.loss) - outputs.score) <= rounding
        return rows if agrees else cls(rows.replay)

    @property
    def outputs(self) -> Outputs:
        return self.replay.outputs

    @property
    def name(self) -> str:
        known = self.formulated
        return known.metric.name if known else self.outputs.scorer.metric_name

    @property
    def scale(self) -> Scale:
        return self.formulated.metric.scale if self.formulated else SCALE

    @property
    def weights(self) -> np.ndarray:
        given = self.outputs.weights
        return np.ones(self.outputs.n_rows) if given is None else given

    @property
    def shares(self) -> np.ndarray:
        """How much of a fold's error each row stands for.

        In a ranking, a class answers for it in inverse proportion to its size.
        """
        weights, known = self.weights, self.formulated
        if known is not None and known.metric.output == "ranks":
            weights = weights / (known.y @ (weights @ known.y) + (weights == 0)) ** 2
        return weights / weights.sum()

    @cached_property
    def _by_formula(self) -> Measured | None:
        with np.errstate(all="ignore"):
            return self.formulated.measure(self.weights) if self.formulated else None

    @cached_property
    def loss(self) -> float:
        if self._by_formula is None:
            return self.replay.loss(np.arange(self.replay.n_rows))
        return self._by_formula.loss

    def measure(self, units: Units, positions: Any = slice(None)) -> Measured:
        """Give the loss and the influence values.

        `positions` are the places of these rows among those of `units`. A replayed
        scorer's influence values mean something only when summed over `units.batches`.
        """
        return self._by_formula or self.replay.measure(units.batches[positions])

    def extremes_among(self, tested: "ScoredRows") -> np.ndarray:
        """Give what each of these rows would carry of the loss of other rows."""
        share = 1 / tested.replay.n_rows
        if tested.formulated is None:
            factor = 1 if tested.replay.is_total else self.replay.n_rows * share
            return factor * self.replay.unseen_rows.extremes
        if (own := self.formulated) is None:
            return np.empty(0)
        y = np.vstack([own.y, tested.formulated.y])
        output = np.vstack([own.output, tested.formulated.output])
        both = replace(own, y=y, output=output)
        loss, influence = both.evaluate(np.append(np.zeros(len(own.y)), tested.weights))
        carried = (influence + np.sign(influence) * loss)[: len(own.y)]
        return carried * share * self.weights / self.weights.mean()


def _formulate(outputs: Outputs, y: Any) -> Formulated | None:
    is_plain = len(outputs.responses) == 1 and not (outputs.params or outputs.constants)
    if outputs.scorer.metric is None or not is_plain:
        return None
    (response,), targets = outputs.responses.values(), as_matrix(y)
    classes = classes_of(outputs, targets)
    metric = recognise(outputs.scorer, classes)
    if metric is None or (known := coded(targets, metric.output, classes)) is None:
        return None
    output = coded_output(response, metric.output, classes)
    if output is None or output.shape != known.shape:
        return None
    return Formulated(metric, classes, known, output)
