"""Influence values for any scorer, by replaying it on reweighted copies of the rows."""

import math
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import product
from typing import Any

import numpy as np
from scipy.linalg import hadamard

from .._exceptions import ignoring_warnings
from .._pilots.outputs import Outputs
from .._table.containers import take_rows
from .metrics import as_matrix, class_codes, classes_of, coded
from .uncertainty import N_BATCHES, TAIL_ROWS, Measured, Scale

SCALE = Scale(0, -1, is_replayed=True)
# Each of these rows and pairs of classes costs a call of the scorer.
_EXTREME_ROWS, _RARE_CLASSES = TAIL_ROWS + 1, 3
_UNSCORABLE = ValueError, ArithmeticError, LookupError, TypeError, AttributeError


@dataclass(frozen=True, eq=False)
class Replay:
    """A scorer of which nothing is known, with all that it takes to call it again."""

    outputs: Outputs
    y: Any

    @property
    def n_rows(self) -> int:
        return self.outputs.n_rows

    def loss(self, rows: np.ndarray) -> float:
        """Give minus the score of some of the rows, or NaN if they have none."""
        return self._loss(rows, self.outputs.take(rows))

    def _loss(self, targets: np.ndarray, outputs: Outputs) -> float:
        y = None if self.y is None else take_rows(self.y, targets)
        # The scorer has had its say on the real rows.
        with ignoring_warnings():
            try:
                return -outputs.replay(y)
            except _UNSCORABLE:
                return np.nan

    @cached_property
    def _rows(self) -> np.ndarray:
        return np.arange(self.n_rows)

    @cached_property
    def _own_loss(self) -> float:
        return self.loss(self._rows)

    @cached_property
    def _doubled(self) -> float:
        return self.loss(np.tile(self._rows, 2))

    @property
    def is_total(self) -> bool:
        """Whether the score is a sum over the rows, such as a cost, and no mean."""
        half = self._doubled / 2
        return half != 0 and math.isclose(half, self._own_loss, rel_tol=1e-5)

    @property
    def is_by_query(self) -> bool:
        """Whether the scorer sees which rows belong together, and minds repeats."""
        sees_rows = self.outputs.X is not None or bool(self.outputs.params)
        is_mean = math.isclose(self._doubled, self._own_loss, rel_tol=1e-5)
        return sees_rows and not (is_mean or self.is_total)

    def _jackknife(self, batches: np.ndarray) -> Measured:
        """Leave each batch out in turn, which keeps queries whole and in order."""
        influence = np.zeros(self.n_rows)
        for batch in np.unique(batches) if np.ptp(batches) else ():
            own = batches == batch
            effect = self._own_loss - self.loss(self._rows[~own])
            influence[own] = effect * (1 - own.mean()) / own.sum()
        return Measured(self._own_loss, SCALE, influence, np.zeros(self.n_rows))

    def measure(self, batches: np.ndarray) -> Measured:
        """Find each batch's influence by Fay's balanced repeated replication.

        Each replicate has a batch once or three times. Unlike a jackknife, that holds
        for a median, and unlike a bootstrap, it never loses a rare class.
        """
        rows, loss, signs = self._rows, self._own_loss, hadamard(N_BATCHES + 1)[:, 1:]
        if self.is_by_query:
            return self._jackknife(batches)
        tripled = (np.tile(rows[sign[batches] > 0], 2) for sign in signs)
        losses = np.array([self.loss(np.append(rows, more)) for more in tripled])
        sizes = np.bincount(batches, minlength=N_BATCHES)
        effects = 2 * (losses - self._doubled) @ signs / len(signs)
        if self.is_total:
            effects = effects / 2 - loss * sizes / self.n_rows
        influence = effects[batches] / sizes[batches]
        return replace(self.unseen_rows, influence=influence)

    @cached_property
    def unseen_rows(self) -> Measured:
        """Find what one more row could do, and the values that the loss cannot pass."""
        zeros = np.zeros(self.n_rows)
        found = Measured(self._own_loss, SCALE, zeros, zeros)
        if self.y is None:
            return found
        y = as_matrix(self.y)
        if classes := classes_of(self.outputs, y):
            return self._with_unseen_classes(found, y, classes)
        numbers = coded(y, "numbers", [])
        return found if numbers is None else self._with_unseen_numbers(found, numbers)

    def _with_unseen_classes(
        self, found: Measured, y: np.ndarray, classes: list[Any]
    ) -> Measured:
        codes = class_codes(y, classes)
        _, examples, counts = np.unique(codes, return_index=True, return_counts=True)
        examples = examples[np.argsort(counts)]
        examples = np.unique([*examples[:_RARE_CLASSES], examples[-1]])
        pairs = product(examples, repeat=2)
        changes = [self._one_more(row, target, y[row, 0]) for row, target in pairs]
        absent = [c for k, c in enumerate(classes) if k not in codes][:_RARE_CLASSES]
        changes += [self._one_more(examples[0], examples[0], label) for label in absent]
        if absent and not any(changes):
            # Without that class, the rows show nothing of the score.
            changes = [-np.inf, np.inf]
        # The first is a perfect model, and the second is wrong on every row.
        ordered = examples[np.argsort(codes[examples])]
        others = np.where(codes == codes[ordered[0]], ordered[-1], ordered[0])
        constants = [np.full(self.n_rows, row) for row in examples]
        trials = [y[rows] for rows in (self._rows, others, *constants)]
        found = replace(found, of_labels="predict" in self.outputs.responses)
        return _with_changes(found, changes, self._bounds(trials, 2))

    def _with_unseen_numbers(self, found: Measured, y: np.ndarray) -> Measured:
        predicted = self.outputs.responses.get("predict")
        given = (
            None if predicted is None else coded(as_matrix(predicted), "numbers", [])
        )
        is_known = given is not None and given.shape == y.shape
        errors = np.abs(y - (given if is_known else y.mean(axis=0))).sum(axis=1)
        worst = np.argsort(-errors)[:_EXTREME_ROWS]
        spread = y.std(axis=0)
        # A deviance has no value where a prediction is exactly 0.
        bounds = self._bounds([y + 1e-12 * spread, y + spread, y - spread, y[::-1]], 1)
        changes = [self._one_more(row, row) for row in worst]
        # A row carries what it changes, and its share of the way from a perfect score.
        share = np.abs(found.loss - np.array([0, *bounds])).min() / self.n_rows
        extremes = np.zeros(self.n_rows)
        extremes[worst] = np.nan_to_num(changes + np.sign(changes) * share)
        if not any(changes):
            # A middling row turns out to be off by about one standard deviation.
            middle = np.argsort(y[:, 0])[self.n_rows // 2]
            gaps = np.abs(y - y[middle]).sum(axis=1)
            other = int(np.where(gaps > 0, abs(gaps - spread.sum()), np.inf).argmin())
            changes = [self._one_more(middle, other), self._one_more(other, middle)]
            # A maximum ignores a repeated row, and has no bound that a sample shows.
            best = np.full(2, errors.argmin())
            if errors.any() and self.loss(np.append(best, worst[0])) == found.loss:
                changes = [np.inf if found.loss > self.loss(best) else -np.inf]
        return _with_changes(replace(found, extremes=extremes), changes, bounds)

    def _predicting(self, labels: np.ndarray) -> Outputs:
        """Give the outputs of a model that is sure of these predictions."""
        responses = dict(self.outputs.responses)
        for method, response in responses.items():
            if not isinstance(response, np.ndarray):
                continue
            if method == "predict" and labels.size == response.size:
                responses[method] = labels.reshape(response.shape)
            elif method != "predict" and labels.shape[1] == 1:
                sure = (labels == np.asarray(self.outputs.classes)).astype(float)
                responses[method] = sure if response.ndim > 1 else 2 * sure[:, -1] - 1
        return replace(self.outputs, responses=responses)

    def _one_more(self, row: int, target: int, label: Any = None) -> float:
        """Give the effect of one more row, with the y of `target` and maybe a label."""
        rows, targets = (np.append(self._rows, more) for more in (row, target))
        outputs = self.outputs.take(rows)
        labels = outputs.responses.get("predict")
        if label is not None and isinstance(labels, np.ndarray):
            labels[-1] = label
        return self._loss(targets, outputs) - self._own_loss

    def _bounds(self, trials: list[np.ndarray], n_ends: int) -> tuple[float, float]:
        """Take an extreme model's loss for a bound, if it is 0 or ±1 and unbeaten."""
        rows = self._rows
        losses = np.round([self._loss(rows, self._predicting(t)) for t in trials], 9)
        ends = {*losses[:n_ends]} & {-1.0, 0.0, 1.0}
        seen = np.append(losses, round(self._own_loss, 9))
        low, high = np.fmin.reduce(seen), np.fmax.reduce(seen)
        if low == high:
            return -np.inf, np.inf
        return low if low in ends else -np.inf, high if high in ends else np.inf


def _with_changes(
    found: Measured, changes: list[float], bounds: tuple[float, float]
) -> Measured:
    rise, fall = np.nanmax([0, *changes]), -np.nanmin([0, *changes])
    return replace(found, rise=float(rise), fall=float(fall), bounds=bounds)
