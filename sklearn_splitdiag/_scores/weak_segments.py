"""Search for rules of one or two columns whose rows a model predicts worst."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd

from .._limits import SEARCHED_COLUMNS
from .._permutation.workers import one_blas_thread
from .._table.model import Column
from .intervals import Score
from .metrics import as_matrix, coded
from .segments import Segment, rounded_cuts, spell_value

# With fewer rows, a segment's score says next to nothing.
_LEAST_ROWS = 30
# Five cuts, so that a pair of columns can mark as little as 3% of the rows.
_SHARES = np.arange(1, 6) / 6
# Only the conditions that do best alone are paired with all others.
_PAIRED = 16
_SHUFFLES = 199
# Rows × conditions that are searched, which bounds the time.
_CELLS = 4_000_000
_MOST_SEGMENTS = 5


def _conditions(column: Column, rows: np.ndarray) -> Iterator[tuple[str, np.ndarray]]:
    values, name = column.values, column.name
    counts = pd.Series(values[rows]).value_counts()
    if column.has_levels or len(counts) <= 2:
        for value in counts.index[counts >= _LEAST_ROWS][: 2 * len(_SHARES)]:
            yield f"{name} = {spell_value(column, value)}", values == value
    else:
        for cut in rounded_cuts(column, rows, _SHARES):
            yield f"{name} <= {spell_value(column, cut)}", values <= cut
            yield f"{name} > {spell_value(column, cut)}", values > cut
    if column.has_missing:
        yield f"{name} is missing", np.isnan(values)


def _losses(score: Score) -> tuple[np.ndarray, np.ndarray]:
    """Give each test's loss, and its class if the metric weighs the classes apart."""
    assert score.pooled is not None
    rows, known = score.pooled, score.known
    outputs, y = rows.replay.outputs, as_matrix(rows.replay.y)
    strata = np.zeros(len(y), int)
    if known and known.metric.is_by_class:
        return known.evaluate(rows.weights)[1] * rows.weights, known.y.argmax(axis=1)
    if known:
        # Squares or logarithms would let a few rows hide every segment.
        return np.abs(known.y - known.output).mean(axis=1) * rows.weights, strata
    given = as_matrix(
        outputs.responses.get("predict", next(iter(outputs.responses.values())))
    )
    if score.metric == "mean mark":
        return -given[:, 0] * rows.weights, strata
    if outputs.classes is None:
        return np.abs(y - given.astype(float)).mean(axis=1) * rows.weights, strata
    if "predict" in outputs.responses:
        return (y != given).mean(axis=1) * rows.weights, strata
    actual = np.asarray(coded(y, "labels", list(outputs.classes)))
    given = given if given.shape[1] > 1 else given * [-1, 1]
    return -(actual * given).sum(axis=1) * rows.weights, actual.argmax(axis=1)


class _Rules:
    """Gives the rule with the largest z-score of any losses on the same rows."""

    def __init__(self, marks: np.ndarray, spread: np.ndarray) -> None:
        self.marks, variance = marks, (spread**2).astype(np.float32)
        # Row i and column j stand for both conditions, so the diagonal for one alone.
        own, counts = (marks * variance) @ marks.T, marks @ marks.T
        self.errors = np.sqrt(np.maximum(own * (1 - own / variance.sum()), 0))
        is_fit = (counts >= _LEAST_ROWS) & (counts <= marks.shape[1] - _LEAST_ROWS)
        self.errors[~is_fit | (self.errors == 0)] = np.inf

    def best(self, losses: np.ndarray) -> tuple[float, Any, Any]:
        losses = losses.astype(np.float32)
        alone = self.marks @ losses / self.errors.diagonal()
        first = np.argsort(-alone)[:_PAIRED]
        z = (self.marks[first] * losses) @ self.marks.T / self.errors[first]
        i, j = np.unravel_index(z.argmax(), z.shape)
        # A second condition must earn its place by a standard error.
        single = max(first[i], j, key=lambda k: alone[k])
        is_single = z[i, j] < alone[single] + 1
        return (z[i, j], single, single) if is_single else (z[i, j], first[i], j)


def find_weak_segments(
    score: Score, confidence: float, rng: np.random.Generator
) -> list[Segment]:
    """List the segments that are weaker than any rule is once the losses are shuffled.

    Each one's rows are set aside before the next is sought.
    """
    predictions = score.predictions
    features = predictions.dataset.table.features
    SEARCHED_COLUMNS.check(len(features), "X")
    conditions = [
        one for column in features for one in _conditions(column, predictions.rows)
    ]
    if not conditions:
        return []
    tests, classes = _losses(score)
    places = np.concatenate(predictions.places)
    losses, strata = (
        np.bincount(places, tests) / np.bincount(places),
        np.zeros(len(predictions.rows), int),
    )
    strata[places] = classes
    left = np.sort(rng.permutation(len(losses))[: _CELLS // len(conditions)])
    found: list[Segment] = []
    with one_blas_thread():
        while len(found) < _MOST_SEGMENTS and len(left) >= 2 * _LEAST_ROWS:
            by_class = pd.Series(losses[left]).groupby(strata[left])
            centred = losses[left] - by_class.transform("mean").to_numpy()
            spread = by_class.transform("std", ddof=0).to_numpy()
            if not spread.any():
                break
            marks = np.array(
                [holds[predictions.rows[left]] for _, holds in conditions], np.float32
            )
            centred, spread = centred / spread.max(), spread / spread.max()
            standard = centred / np.where(spread > 0, spread, 1)
            rules = _Rules(marks, spread)
            z, i, j = rules.best(centred)
            shuffles = _shuffles(
                standard,
                spread > 0,
                score.units.codes[left],
                rng,
            )
            # The search can stop as soon as too many shuffles have done as well.
            allowed = int((1 - confidence) * (_SHUFFLES + 1)) - 2
            for shuffled in shuffles:
                if (allowed := allowed - (rules.best(shuffled * spread)[0] >= z)) < 0:
                    return found
            is_inside = marks[i] * marks[j] > 0
            text = " and ".join(conditions[k][0] for k in sorted({i, j}))
            shrinkage = (
                _luck(rules, centred, score.units.codes[left], rng)
                / centred[is_inside].mean()
            )
            found.append(
                Segment(
                    text,
                    conditions[i][1] & conditions[j][1],
                    float(np.clip(shrinkage, 0, 1)),
                )
            )
            left = left[~is_inside]
    return found


def _shuffles(
    values: np.ndarray, varies: np.ndarray, units: np.ndarray, rng: np.random.Generator
) -> Iterator[np.ndarray]:
    """Shuffle the units' means among the units, and each unit's rows within it."""
    order = np.flatnonzero(varies)[np.argsort(units[varies], kind="stable")]
    codes = np.unique(units[order], return_inverse=True)[1]
    means = np.bincount(codes, values[order]) / np.bincount(codes)
    deviations, shuffled = values[order] - means[codes], np.zeros(len(values))
    for _ in range(_SHUFFLES):
        own = rng.permutation(means)[codes]
        if len(means) < len(codes):
            own += deviations[np.argsort(codes + rng.random(len(codes)))]
        shuffled[order] = own - own.mean()
        yield shuffled


def _luck(
    rules: _Rules, losses: np.ndarray, units: np.ndarray, rng: np.random.Generator
) -> float:
    """Give how much of other samples' noise the search would pick up, for each row."""
    picked = []
    for _ in range(_LEAST_ROWS):
        noise = rng.standard_normal(units.max() + 1)[units] * losses
        for sign in (1, -1):
            _, i, j = rules.best(losses + sign * (noise - noise.mean()))
            picked.append(
                sign
                * (noise - noise.mean())[rules.marks[i] * rules.marks[j] > 0].mean()
            )
    return float(np.mean(picked))
