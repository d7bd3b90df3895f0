"""Rows with their targets and a model's outputs, under one metric."""

from dataclasses import replace
from functools import cached_property
from typing import Any

import numpy as np

from .._exceptions import ignoring_warnings
from .._pilots.outputs import Outputs
from .._table.containers import take_rows
from .metrics import Metric, as_matrix, classes_of, coded, recognise
from .replay import SCALE, Replay
from .uncertainty import Measured, Units

# Rows enough to show that a formula is a scorer's metric.
_CHECKED_ROWS = 2000


class ScoredRows:
    """Gives any scorer's loss and influence values, by replaying it."""

    def __init__(self, replay: Replay) -> None:
        self.replay, self.outputs = replay, replay.outputs
        self.name, self.scale = self.outputs.scorer.metric_name, SCALE
        given = self.outputs.weights
        self.weights = np.ones(self.outputs.n_rows) if given is None else given

    @staticmethod
    def of(outputs: Outputs, y: Any) -> "ScoredRows":
        """Use a formula only if it gives the scorer's own value, and add any score.

        Of many rows that have no score yet, a sample is enough to show that.
        """
        is_sampled = not outputs.is_scored and outputs.n_rows > 2 * _CHECKED_ROWS
        if is_sampled and (known := _formulate(outputs, y)):
            some = np.arange(0, outputs.n_rows, outputs.n_rows // _CHECKED_ROWS)
            sample = ScoredRows.of(outputs.take(some), take_rows(y, some))
            if not sample.scale.is_replayed:
                known.outputs = replace(outputs, score=known.score, is_scored=True)
                return known
        if not outputs.is_scored:
            with ignoring_warnings():
                outputs = outputs.scored(y)
        if known := _formulate(outputs, y):
            # Float32 predictions leave the scorer about this much rounding.
            rounding = 1e-5 * max(abs(outputs.score), abs(known.scale.offset)) + 1e-12
            if abs(known.score - outputs.score) <= rounding:
                return known
        return ScoredRows(Replay(outputs, y))

    @cached_property
    def loss(self) -> float:
        return self.replay.loss(np.arange(self.outputs.n_rows))

    @property
    def score(self) -> float:
        return self.scale.score(self.loss)

    def shares(self) -> np.ndarray:
        """Give how much of a fold's error each row stands for."""
        return self.weights / self.weights.sum()

    def measure(self, units: Units, positions: Any = slice(None)) -> Measured:
        """Give the loss and the influence values.

        `positions` are the places of these rows among those of `units`. A replayed
        scorer's influence values mean something only when summed over `units.batches`.
        """
        return self.replay.measure(units.batches[positions])

    def extremes_of(self, others: "ScoredRows") -> np.ndarray:
        """Give what each of some other rows would carry of these rows' loss."""
        factor = 1 if self.replay.is_total else len(others.weights) / len(self.weights)
        return factor * others.replay.unseen_rows.extremes


class Formulated(ScoredRows):
    """A known metric, with the targets and the outputs as its formula takes them."""

    def __init__(self, replay: Replay, metric: Metric, y: Any, output: Any) -> None:
        super().__init__(replay)
        self.metric, self.name, self.scale = metric, metric.name, metric.scale
        self.y, self.output = y, output
        self.loss, self.influence = metric.evaluate(y, output, self.weights)

    def loss_of(self, output: np.ndarray) -> float:
        return self.metric.evaluate(self.y, output, self.weights)[0]

    def shares(self) -> np.ndarray:
        """In a ranking, a class answers for it in inverse proportion to its size."""
        weights = self.weights
        if self.metric.output == "ranks":
            weights = weights / (self.y @ (weights @ self.y) + (weights == 0)) ** 2
        return weights / weights.sum()

    @np.errstate(all="ignore")
    def measure(self, units: Units, positions: Any = slice(None)) -> Measured:
        metric, loss, shares = self.metric, self.loss, super().shares()
        influence, none = shares * self.influence, np.zeros(len(shares))
        if metric.output == "numbers" and not self.scale.is_share:
            # If none errs, one more row may be as far off as a guess of the mean.
            rise = 0.0 if loss else self.loss_of(self.y.mean(axis=0)) * shares @ shares
            carried = influence + np.sign(influence) * loss * shares
            return Measured(loss, self.scale, influence, carried, rise)
        if not self.scale.is_share:
            # A wrong row's log loss is at most that of the least chance given.
            least = max(self.output.min(), np.finfo(self.output.dtype).eps)
            rise = -np.log(float(least)) / 2 * (shares @ shares)
            return Measured(loss, self.scale, influence, none, rise)
        counted = metric.counted(self.y, self.output) if metric.counted else none + 1
        # A rate of no rows may be anything.
        one_row = np.nan_to_num(shares**2 @ counted / (shares @ counted) ** 2, nan=1)
        rise = metric.wrong_row * one_row.max() if counted.any() else np.inf
        of_labels = metric.output in ("labels", "numbers")
        if loss == 1 and of_labels and metric.is_by_class:
            # F1's first hit counts for more than its first miss.
            rise /= metric.wrong_row
        return Measured(loss, self.scale, influence, none, rise, of_labels=of_labels)

    def extremes_of(self, others: ScoredRows) -> np.ndarray:
        if not isinstance(others, Formulated):
            return np.empty(0)
        y, n_others = np.vstack([others.y, self.y]), len(others.y)
        output = np.vstack([others.output, self.output])
        weights = np.append(np.zeros(n_others), self.weights)
        loss, influence = self.metric.evaluate(y, output, weights)
        carried = (influence + np.sign(influence) * loss)[:n_others] / len(self.y)
        return carried * others.weights / others.weights.mean()


def _formulate(outputs: Outputs, y: Any) -> Formulated | None:
    is_plain = len(outputs.responses) == 1 and not (outputs.params or outputs.constants)
    if y is None or outputs.scorer.metric is None or not is_plain:
        return None
    (response,), targets = outputs.responses.values(), as_matrix(y)
    classes = classes_of(outputs, targets)
    metric = recognise(outputs.scorer, classes)
    if metric is None or (known := coded(targets, metric.output, classes)) is None:
        return None
    output: Any = as_matrix(response)
    if metric.output in ("numbers", "labels"):
        output = coded(output, metric.output, classes)
    elif output.dtype.kind not in "biuf" or not np.isfinite(output).all():
        return None
    elif metric.output == "ranks":
        output = output * np.array([-1.0, 1.0] if output.shape[1] == 1 else 1.0)
    elif output.dtype.kind != "f":
        # The log loss is clipped at the precision that the chances come in.
        output = output.astype(float)
    if output is None or output.shape != known.shape:
        return None
    return Formulated(Replay(outputs, y), metric, known, output)
