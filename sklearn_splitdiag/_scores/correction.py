"""Take the luck of the test rows out of a score, with a control variate."""

from dataclasses import replace
from typing import Any

import numpy as np

from .._permutation.settings import Settings
from .._permutation.workers import one_blas_thread
from .._pilots import guesses
from .._pilots.guesses import PilotPredictions, pilot_features, unit_codes
from .._pilots.refits import is_pairwise
from .._schemes.split import Split
from .._table.coding import code_columns, standardise
from .intervals import Moved, Score
from .metrics import classes_of, coded
from .predictions import why_no_table
from .randomness import find_difference, find_preparation, target_columns
from .scored_rows import Formulated

# With fewer on a side, a blend of five pilots would mostly fit chance.
_LEAST_ROWS, _LEAST_GROUPS = 20, 5
# With fewer test rows in a class, the mimic's metric is no guide to the model's.
_LEAST_OF_CLASS = 3
# The pilots' time grows with the classes or the columns of y.
_MOST_TARGETS = 64
# A part of the noise gives the slope. The whole would flatten a bounded metric.
_STEP = 0.3


class Correction:
    """Corrects any model's loss on a split that covers its table."""

    def __init__(self, split: Split, settings: Settings) -> None:
        self.split, self.settings = split, settings
        self.codes = unit_codes(split.dataset)
        self._pilots: dict[tuple[Any, ...], PilotPredictions | str] = {}

    @one_blas_thread()
    def apply(self, base: Score) -> Score | str:
        """Correct a score, or say why that must not be done."""
        split = self.split
        train, test = (np.unique(self.codes[s]) for s in (split.train, split.test))
        if split.dataset.time is not None:
            return "a split in time is no random sample of the table"
        if np.isin(test, train).any():
            return "groups are on both sides, so this is no random split of groups"
        if min(len(split.train), len(split.test)) < _LEAST_ROWS:
            return f"the correction needs {_LEAST_ROWS} rows on each side"
        if min(len(train), len(test)) < _LEAST_GROUPS:
            return f"the correction needs {_LEAST_GROUPS} groups on each side"
        if (tested := base.known) is None:
            return "the correction does not cover this scoring with this y"
        if base.folds[0].weights is not None:
            return "the correction does not cover weighted rows"
        if is_pairwise(base.folds[0].model):
            return "X is a precomputed kernel, which the pilot models cannot use"
        metric = tested.metric
        if metric.is_by_class and tested.y.sum(axis=0).min() < _LEAST_OF_CLASS:
            return f"the correction needs {_LEAST_OF_CLASS} test rows of each class"
        classes = classes_of(tested.outputs, base.predictions.y[split.test])
        if (y := coded(base.predictions.y, metric.output, classes)) is None:
            return "y_train has values that the model does not predict"
        key = () if metric.output == "numbers" else tuple(classes)
        if key not in self._pilots:
            self._pilots[key] = self._fit_pilots(y, len(key))
        if isinstance(pilots := self._pilots[key], str):
            return pilots
        return _subtract_luck(base, tested, y, pilots) or (
            "the model's loss is the same on every test row, or the pilot models "
            "cannot tell where it is high"
        )

    def _fit_pilots(self, y: np.ndarray, n_classes: int) -> PilotPredictions | str:
        split = self.split
        if y.shape[1] > _MOST_TARGETS:
            return f"y has more than {_MOST_TARGETS} classes or columns"
        if not np.ptp(y[split.train], axis=0).all():
            return "y, or one of its classes, does not vary among the training rows"
        if cause := why_no_table(split.dataset):
            return f"the pilot models cannot read X as a table ({cause})"
        X = code_columns(features := split.dataset.derived(pilot_features), len(y))
        if not X.matrix.size:
            return "X has no column that the pilot models can learn from"
        if preparation := find_preparation(split, y, self.codes):
            return f"the training rows are not untouched: {preparation}"
        # Of two classes, one is the mirror image of the other.
        if n_classes <= 2:
            y = np.column_stack([*map(standardise, y.T[n_classes // 2 :])])
        rng = np.random.default_rng([*self.settings.entropy, 0])
        pilots = guesses.predict_rows(X.matrix, y, self.codes, split.is_train, rng)
        residuals = y - y.mean(axis=0) - np.median(pilots.values, axis=2)
        derived = target_columns(y, residuals)
        if differs := find_difference(features, X, derived, split, self.settings):
            return (
                "the test rows are no random sample of the table. They differ from the "
                f"training rows by far more than chance, most of all in {differs}. The "
                "interval is for new rows like the test rows. Find the cause with "
                "audit_split, and pass the groups or the time if the split was by them"
            )
        return pilots.mirrored() if n_classes == 2 else pilots


def _fit_mimic(tested: Formulated, y: np.ndarray, pilots: np.ndarray) -> guesses.Blend:
    """Blend the pilots of the test rows to give the model's outputs. It sees no y."""
    output, kind = tested.output, tested.metric.output
    sample = guesses.blend_rows(len(output))
    given = pilots[sample], output[sample].astype(float)
    if kind == "numbers":
        # A linear pilot can run wild on one odd row, where the model may well not.
        both = np.vstack([y, output])
        blend = guesses.blend_numbers(*given)
        return lambda rows: np.clip(blend(rows), both.min(axis=0), both.max(axis=0))
    are_chances = output.min() >= 0 and np.allclose(output.sum(axis=1), 1)
    is_linear = kind == "ranks" and not are_chances
    return (guesses.blend_scores if is_linear else guesses.blend_chances)(*given)


def _subtract_luck(
    base: Score, tested: Formulated, y: np.ndarray, pilots: PilotPredictions
) -> Score | None:
    """Subtract the luck that a mimic of the model had. Give None if it tells nothing.

    The mimic's loss is known on the test rows and on all rows, and the gap is its luck.
    """
    (split,), metric, measured = base.predictions.splits, tested.metric, base.measured
    train, test = split.train, split.test
    n, m = len(y), len(test)
    loss, influence = measured.loss, measured.influence * m
    if influence.std() <= 1e-12 * loss or loss == 0:
        return None
    values = pilots.values if metric.output == "ranks" else pilots.values + pilots.lean
    mimic = _fit_mimic(tested, y, values[test])
    control = mimic(values)
    on_test, mimicked = metric.evaluate(y[test], control[test], np.ones(m))
    on_all, overall = metric.evaluate(y, control, np.ones(n))
    if mimicked @ influence <= 0:
        return None
    # A steeper slope is mostly chance, and would magnify a wild training row.
    slope = min(float(mimicked @ influence / (mimicked @ mimicked)), 1.0)
    # The test rows are a part of the table, which bounds the loss on all of it.
    most = 1 - (1 - loss) * m / n if metric.scale.is_share else np.inf
    estimate = float(np.clip(loss - slope * (on_test - on_all), loss * m / n, most))

    explained, unexplained = slope * overall / n, (influence - slope * mimicked) / m
    # Each training row's pilots learnt from the others, so two rows' losses share a
    # term. Its variance is that of the change which the pilots' noise makes.
    noisy = (mimic(values + step * pilots.noise) for step in (_STEP, -_STEP))
    up, down = (metric.evaluate(y, output, np.ones(n))[1] for output in noisy)
    shared = slope * (up - down)[train] / (2 * _STEP * n)
    of_table = explained @ explained + shared @ shared
    # A row that is far off is so for the pilots too, and they have seen both sides.
    unseen = (m / n) ** 0.5
    units = np.unique(unit_codes(split.dataset)[train], return_inverse=True)[1]
    lines = explained[train], shared
    moved = replace(
        measured,
        loss=estimate,
        influence=explained[test] + unexplained,
        extremes=measured.extremes * unseen,
        rise=measured.rise * (1 if measured.of_labels else unseen),
        of_training=np.array([np.bincount(units, line) for line in lines]),
        table_share=float(of_table / (of_table + unexplained @ unexplained)),
    )
    return Moved(base, lambda units: moved)
