"""Fit each candidate once on each fold, and record its outputs on the test rows."""

import time
import warnings
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
from sklearn import clone, config_context, get_config
from sklearn.pipeline import Pipeline
from sklearn.utils import _safe_indexing

from ..._permutation.workers import Workers
from ..._pilots.outputs import Outputs, record, record_like
from ..._pilots.scorer import Scorer
from ..._schemes.split import Split
from ..._table.containers import count_rows, take_rows
from ..._table.dataset import Dataset
from .metadata import WEIGHTS, Metadata, of_rows
from .scorings import Key, entries
from .searches import count_fits, is_pairwise

# The result says this once, in place of a warning from each fold.
_UNDEFINED = r"R\^2 score is not well-defined|Only one class"


@dataclass(frozen=True, eq=False)
class Scored:
    """One scorer's outputs on one fold. `problem` is the error that left no score.

    X is kept only with the model. `new` has the outputs on this fold's part of X_new.
    """

    outputs: Outputs
    weights: Any
    X: Any
    problem: str = ""
    new: Outputs | None = None
    n_coefficients: int = 0


@dataclass(frozen=True, eq=False)
class FoldFit:
    """What is kept of one fit. `figures` are its other entries of `cv_results_`."""

    scored: dict[Key, Scored] = field(default_factory=dict)
    figures: dict[str, float] = field(default_factory=dict)
    n_fits: int = 1
    failure: str = ""


def describe(error: BaseException) -> str:
    return f"{type(error).__name__}: {str(error).strip().rstrip('.')}"


def advice_on_failure(dataset: Dataset) -> str:
    """Say what may keep a model from being fitted on a fold."""
    if dataset.time is None:
        return (
            "If it can be fitted on all rows, the fold lacks something that it needs, "
            "such as a class: shuffle or stratify the folds."
        )
    advice = (
        "If it can be fitted on all rows, the early rows lack something that it needs, "
        "such as a class: start testing later."
    )
    if names := dataset.roles.get("time"):
        advice += (
            f" If it cannot read the column {names[0]!r}, move that to the index of X, "
            "where time= finds it too, or drop it and pass its values as time=."
        )
    return advice


@dataclass(frozen=True, eq=False)
class Fitter:
    """All that a worker needs. X may be a function of the training positions.

    A search that `forgives` goes on without the candidates that fail.
    """

    subject: str
    estimators: Sequence[Any]
    metadata: Sequence[Metadata]
    scorers: Mapping[Key, Scorer]
    X: Any
    y: Any
    n_rows: int
    advice: str
    X_new: Any = None
    forgives: bool = False
    scores_training: bool = False
    config: dict[str, Any] = field(default_factory=get_config)

    def fit_all(self, splits: Sequence[Split], workers: Workers) -> list[list[FoldFit]]:
        """Give the fits, by candidate and then by fold."""
        n_new = 0 if self.X_new is None else count_rows(self.X_new, "X_new")
        new = np.array_split(np.arange(n_new), len(splits))
        tasks = [
            (candidate, fold, split.train, split.test, new[fold - 1])
            for candidate in range(len(self.estimators))
            for fold, split in enumerate(splits, 1)
        ]
        title = f"Fitting {self.subject}"
        fits = list(
            workers.map(
                self._fit, tasks, title=title, total=len(tasks), prefer="processes"
            )
        )
        return [fits[k : k + len(splits)] for k in range(0, len(fits), len(splits))]

    def _fit(self, task: tuple[Any, ...]) -> FoldFit:
        with config_context(**self.config):
            try:
                return self._fit_and_score(*task)
            except Exception as error:
                if not self.forgives:
                    raise
                return FoldFit(failure=describe(error.__cause__ or error))

    def _fit_and_score(
        self,
        candidate: int,
        fold: int,
        train: np.ndarray,
        test: np.ndarray,
        new: np.ndarray,
    ) -> FoldFit:
        model, metadata = clone(self.estimators[candidate]), self.metadata[candidate]
        X = self.X(train) if callable(self.X) else self.X

        def features(X: Any, rows: np.ndarray) -> Any:
            taken = take_rows(X, rows)
            return _safe_indexing(taken, train, axis=1) if is_pairwise(model) else taken

        def side(rows: np.ndarray) -> tuple[Any, Any]:
            return features(X, rows), None if self.y is None else take_rows(
                self.y, rows
            )

        (X_train, y_train), start = side(train), time.perf_counter()
        params = of_rows(metadata.fit, train, self.n_rows)
        try:
            model.fit(X_train, *[] if y_train is None else [y_train], **params)
        except Exception as error:
            raise ValueError(
                f"There is no score, since {self.subject} could not be fitted on the "
                f"training rows of fold {fold}. {describe(error)}. {self.advice}"
            ) from error
        fitted = time.perf_counter()
        scored = self._score(model, *side(test), test, metadata)
        figures = {"fit_time": fitted - start}
        figures["score_time"] = time.perf_counter() - fitted
        if self.scores_training:
            for key, one in self._score(model, *side(train), train, metadata).items():
                figures[f"train_{key.name or 'score'}"] = one.outputs.score
        if len(new):
            X_new = features(self.X_new, new)
            for key, one in scored.items():
                scored[key] = replace(one, new=record_like(one.outputs, model, X_new))
        return FoldFit(scored, figures, count_fits(model))

    def _score(
        self, model: Any, X: Any, y: Any, rows: np.ndarray, metadata: Metadata
    ) -> dict[Key, Scored]:
        scored = {}
        for key, scorer in self.scorers.items():
            params = of_rows(metadata.scorers[key], rows, self.n_rows)
            try:
                for own, entry in entries(key, scorer, model, X, y, params).items():
                    scored[own] = _record(model, X, y, entry, dict(params))
            except Exception as error:
                raise unsuited(self.subject, scorer.name, describe(error)) from error
        return scored


def _record(model: Any, X: Any, y: Any, scorer: Scorer, params: Any) -> Scored:
    weights, problem = params.pop(WEIGHTS, None), ""
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", _UNDEFINED)
        try:
            (outputs,) = record(model, X, y, [scorer], weights, params=[params])
        except (ValueError, ZeroDivisionError) as error:
            # The rows may be too few for the metric. Their outputs can still be pooled.
            problem = describe(error)
            (outputs,) = record(model, X, y, [scorer], scores=False, params=[params])
    X = None if outputs.model is None else X
    return Scored(
        outputs, weights, X, problem, n_coefficients=_count_coefficients(model)
    )


def _count_coefficients(model: Any) -> int:
    """Count those in use for one target, if the model is linear."""
    if isinstance(model, Pipeline):
        return _count_coefficients(model[-1])
    coefficients = getattr(getattr(model, "best_estimator_", model), "coef_", None)
    if not isinstance(coefficients, np.ndarray):
        return 0
    return int(np.count_nonzero(np.atleast_2d(coefficients)[0]))


def unsuited(subject: str, scoring: str, cause: str) -> ValueError:
    remedy = "Choose a scoring that suits the model and y, or larger folds."
    if WEIGHTS in cause:
        remedy = f"Weights always weigh the score, so its scorer must take {WEIGHTS}."
    return ValueError(
        f"There is no score, since {subject} cannot be scored by {scoring!r} on these "
        f"folds. {cause}. {remedy}"
    )
