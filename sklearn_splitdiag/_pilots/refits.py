"""Refit the user's estimator on splits, and score it on both sides."""

import traceback
import warnings
from collections import Counter
from collections.abc import Iterable
from numbers import Real
from typing import Any

import numpy as np
from sklearn import clone, config_context, get_config
from sklearn.exceptions import FitFailedWarning
from sklearn.utils import get_tags

from .._permutation.workers import Workers
from .._schemes.layout import Parts
from .._table.containers import take_rows
from .._table.dataset import Dataset
from .aic import RefitScoring
from .scorer import call_with_target

# The train and test score, and the traceback if they could not be had.
Outcome = tuple[float, float, str | None]


class Refitter:
    """Fits clones on rows of the caller's raw data."""

    def __init__(
        self,
        estimator: Any,
        dataset: Dataset,
        scoring: Any,
        n_parameters: int | None,
        error_score: Any,
    ) -> None:
        if not (isinstance(error_score, Real) or error_score == "raise"):
            raise ValueError(
                f"error_score must be 'raise' or a number; got {error_score!r}."
            )
        self.estimator = clone(estimator)
        if (
            hasattr(estimator, "__sklearn_tags__")
            and get_tags(estimator).input_tags.pairwise
        ):
            raise ValueError(
                "estimator takes a precomputed kernel or distances, which cannot be "
                "split anew by rows. Pass one that takes the features."
            )
        self.X, self.y = dataset.X, dataset.y
        self.scoring = RefitScoring(estimator, self.y, scoring, n_parameters)
        self.error_score = error_score
        self.config = get_config()

    def _outcome(self, parts: Parts) -> Outcome:
        train, test = (
            (
                take_rows(self.X, rows),
                None if self.y is None else take_rows(self.y, rows),
            )
            for rows in parts
        )
        with config_context(**self.config):
            try:
                model = clone(self.estimator)
                call_with_target(model.fit, train[0], y=train[1])
            except Exception:
                return self._failed()
            # Outside any guard: a model without coefficients is no chance failure.
            scorer = self.scoring.scorer_for(model)
            try:
                return float(scorer(model, *train)), float(scorer(model, *test)), None
            except Exception:
                return self._failed()

    def _failed(self) -> Outcome:
        if self.error_score == "raise":
            raise
        return self.error_score, self.error_score, traceback.format_exc()

    def score(
        self, splits: Iterable[Parts], total: int, workers: Workers
    ) -> np.ndarray:
        """Give the train and test score of each split: splits × 2."""
        outcomes = list(
            workers.map(
                self._outcome,
                splits,
                title="Refitting",
                total=total,
                prefer="processes",
            )
        )
        failures = Counter(trace for *_, trace in outcomes if trace is not None)
        if failures:
            commonest = f"The commonest failure:\n{failures.most_common(1)[0][0]}"
            if failures.total() == total:
                raise ValueError(
                    f"All the {total} fits failed. Check that estimator and scoring "
                    f"suit the data: the estimator gets X as it is. {commonest}"
                )
            warnings.warn(
                f"{failures.total()} fits failed out of a total of {total}, and their "
                f"scores are set to {self.error_score}. {commonest}",
                FitFailedWarning,
                stacklevel=2,
            )
        return np.array([outcome[:2] for outcome in outcomes], dtype=float)
