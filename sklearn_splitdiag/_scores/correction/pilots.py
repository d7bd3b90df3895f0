"""The pilots of one split, fitted once, or the reason why they must not be used."""

from typing import Any

import numpy as np
from sklearn.base import BaseEstimator
from sklearn.utils import get_tags

from ..._permutation.settings import Settings
from ..._permutation.workers import one_blas_thread
from ..._pilots.features import pilot_features, unit_codes
from ..._pilots.predictions import Predictions, predict_rows
from ..._schemes.split import Split
from ..._table.coding import code_columns, standardise
from ..influence import Measured, ScoredRows
from ..influence.matrices import as_matrix, coded
from .control import Corrected, subtract_luck
from .randomness import find_difference, find_preparation, target_columns

# With fewer on a side, a blend of five pilots would mostly fit chance.
_LEAST_ROWS, _LEAST_GROUPS = 20, 5
# With fewer test rows in a class, the mimic's metric is no guide to the model's.
_LEAST_OF_CLASS = 3
# The pilots' time grows with the classes or the columns of y.
_MOST_TARGETS = 64


class Correction:
    """Corrects any model's loss on a split that covers its table."""

    def __init__(self, split: Split, settings: Settings) -> None:
        self.split, self.settings = split, settings
        self.codes = unit_codes(split.dataset)
        self._pilots: dict[tuple[Any, ...], Predictions | str] = {}

    def apply(
        self, model: Any, rows: ScoredRows, measured: Measured
    ) -> Corrected | str:
        """Correct a loss, or say why that must not be done."""
        if reason := self._unsuited_split():
            return reason
        if (tested := rows.formulated) is None:
            return "the correction does not cover this scoring with this y"
        if rows.replay.weights is not None:
            return "the correction does not cover weighted rows"
        if isinstance(model, BaseEstimator) and get_tags(model).input_tags.pairwise:
            return "X is a precomputed kernel, which the pilot models cannot use"
        metric, split = tested.metric, self.split
        if metric.is_by_class and tested.y.sum(axis=0).min() < _LEAST_OF_CLASS:
            return f"the correction needs {_LEAST_OF_CLASS} test rows of each class"
        y = coded(as_matrix(split.dataset.y), metric.output, tested.classes)
        if y is None:
            return "y_train has values that the model does not predict"
        key = () if metric.output == "numbers" else tuple(tested.classes)
        with one_blas_thread():
            if key not in self._pilots:
                self._pilots[key] = self._fit_pilots(y, len(key))
            if isinstance(pilots := self._pilots[key], str):
                return pilots
            sides = split.train, split.test
            return subtract_luck(tested, measured, y, pilots, sides) or (
                "the model's loss is the same on every test row, or the pilot models "
                "cannot tell where it is high"
            )

    def _unsuited_split(self) -> str:
        split = self.split
        train, test = (
            np.unique(self.codes[rows]) for rows in (split.train, split.test)
        )
        if split.dataset.time is not None:
            return "a split in time is no random sample of the table"
        if np.isin(test, train).any():
            return "groups are on both sides, so this is no random split of groups"
        if min(len(split.train), len(split.test)) < _LEAST_ROWS:
            return f"the correction needs {_LEAST_ROWS} rows on each side"
        if min(len(train), len(test)) < _LEAST_GROUPS:
            return f"the correction needs {_LEAST_GROUPS} groups on each side"
        return ""

    def _fit_pilots(self, y: np.ndarray, n_classes: int) -> Predictions | str:
        split = self.split
        if y.shape[1] > _MOST_TARGETS:
            return f"y has more than {_MOST_TARGETS} classes or columns"
        if not np.ptp(y[split.train], axis=0).all():
            return "y, or one of its classes, does not vary among the training rows"
        try:
            features = split.dataset.derived(pilot_features)
            X = code_columns(features, len(y))
        except (ValueError, TypeError) as error:
            cause = str(error).split(". ")[0].rstrip(".")
            return f"the pilot models cannot read X as a table ({cause})"
        if not X.matrix.size:
            return "X has no column that the pilot models can learn from"
        if preparation := find_preparation(split, y, self.codes):
            return f"the training rows are not untouched: {preparation}"
        # Of two classes, one is the mirror image of the other.
        if n_classes <= 2:
            y = np.column_stack([*map(standardise, y.T[n_classes // 2 :])])
        rng = np.random.default_rng([*self.settings.entropy, 0])
        pilots = predict_rows(X.matrix, y, self.codes, split.is_train, rng)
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
