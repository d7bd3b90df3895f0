"""Call the user's scorer, and recognise the metric behind it."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, Literal

import numpy as np
from sklearn import metrics as sk
from sklearn.base import BaseEstimator, is_classifier, is_regressor
from sklearn.exceptions import NotFittedError
from sklearn.pipeline import Pipeline
from sklearn.utils.validation import check_is_fitted

from . import metrics
from .intervals import Scale

Scorer = Callable[..., float]
Output = Literal["amounts", "labels", "chances", "ranks"]


@dataclass(frozen=True)
class Metric:
    """A metric that has influence values, as a loss of one kind of `output`.

    `by_class` says that a rare class weighs as much as a common one. `row_weight` is
    how far one wrong row moves the loss, times the rows (of its class, if `by_class`).
    `row_loss` is the mean over rows behind the metric, where a row's part is unbounded.
    """

    name: str
    output: Output
    measure: Callable[[np.ndarray, np.ndarray], metrics.Measured]
    scale: Scale
    by_class: bool = False
    row_weight: float = 0.0
    row_loss: Callable[[np.ndarray, np.ndarray], metrics.Measured] | None = None
    methods: tuple[str, ...] = ("predict",)


_ERROR, _SHARE = Scale(0, 1), Scale(1, -1, is_share=True)
_SQUARES = partial(Metric, output="amounts", row_loss=metrics.squared_error)
_ACCURACY = Metric("accuracy", "labels", metrics.error_rate, _SHARE, row_weight=1)
_PLAIN: dict[Any, Metric] = {
    sk.mean_squared_error: _SQUARES(
        "mean squared error", measure=metrics.squared_error, scale=_ERROR
    ),
    sk.root_mean_squared_error: _SQUARES(
        "root mean squared error",
        measure=metrics.squared_root_error,
        scale=Scale(0, 1, power=0.5),
    ),
    sk.r2_score: _SQUARES(
        "R2", measure=metrics.unexplained_variance, scale=Scale(1, -1)
    ),
    sk.mean_absolute_error: Metric(
        "mean absolute error",
        "amounts",
        metrics.absolute_error,
        _ERROR,
        row_loss=metrics.absolute_error,
    ),
    sk.log_loss: Metric(
        "log loss", "chances", metrics.log_loss, _ERROR, row_loss=metrics.log_loss
    ),
    sk.accuracy_score: _ACCURACY,
}
_OF_ONE_CLASS = {
    sk.f1_score: ("F1", "f1"),
    sk.roc_auc_score: ("ROC AUC", "auc"),
    sk.average_precision_score: ("average precision", "average_precision"),
}
_DEFAULTS = sk.get_scorer("r2"), sk.get_scorer("accuracy")


def read_scoring(scoring: Any) -> Scorer:
    """Give the function that scores a model, from any one scikit-learn scoring."""
    if scoring is None:
        return lambda model, *data: model.score(*data)
    if isinstance(scoring, str) and scoring in sk.get_scorer_names():
        return sk.get_scorer(scoring)
    if not callable(scoring):
        raise ValueError(
            "scoring must be one name from sklearn.metrics.get_scorer_names(), a "
            f"callable or None; got {scoring!r}."
        )
    if getattr(scoring, "__module__", "").startswith(
        "sklearn.metrics."
    ) and not hasattr(scoring, "get_metadata_routing"):
        raise ValueError(
            f"scoring is the metric {scoring_name(scoring)}, not a scorer. Wrap it in "
            "sklearn.metrics.make_scorer, or pass its name."
        )
    return scoring


def scoring_name(scoring: Any) -> str:
    if isinstance(scoring, str):
        return scoring
    return getattr(getattr(scoring, "_score_func", scoring), "__name__", "score")


def call_scorer(scoring: Any, model: Any, X: Any, y: Any, subject: str) -> float:
    """Score the test rows, or say why that cannot be done."""
    scorer = read_scoring(scoring)
    if isinstance(model, type) or not any(
        hasattr(model, name) for name in ("fit", "predict", "score")
    ):
        raise TypeError(
            f"{subject} must be a fitted estimator or pipeline; got {type(model)}."
        )
    try:
        score = scorer(model, X, y)
    except (ValueError, TypeError, AttributeError, KeyError, IndexError) as error:
        _require_fitted(model, subject)
        raise ValueError(
            f"{subject} ({type(model).__name__}) cannot be scored on the test rows "
            f"with scoring={scoring!r}: {str(error).strip().rstrip('.')}. "
            + _remedy(model, str(error))
        ) from error
    if np.ndim(score) or np.asarray(score).dtype.kind not in "biuf":
        raise ValueError(
            f"scoring must give one number, but gave {score!r}. Pass one scorer at a "
            "time."
        )
    if not np.isfinite(score):
        raise ValueError(
            f"The score of {subject} on the test rows is {score}. They may be too few, "
            "or all of one class: hold out more rows, stratify, or change scoring."
        )
    return float(score)


def _require_fitted(model: Any, subject: str) -> None:
    if not isinstance(model, BaseEstimator):
        return
    try:
        check_is_fitted(model)
    except NotFittedError:
        raise NotFittedError(
            f"{subject} ({type(model).__name__}) is not fitted, and is never fitted "
            "here. Call its fit(X_train, y_train) first."
        ) from None


def _remedy(model: Any, cause: str) -> str:
    if "pos_label" in cause:
        return "Name the positive class, with make_scorer(..., pos_label=...)."
    suited = ""
    if isinstance(model, BaseEstimator) and is_classifier(model):
        suited = ", such as 'accuracy' for a classifier"
    elif isinstance(model, BaseEstimator) and is_regressor(model):
        suited = ", such as 'r2' for a regressor"
    return (
        f"Choose a scoring that suits the model and y{suited}, and pass X_test in the "
        "form that the model was fitted on."
    )


def likely_scorer(model: Any, scoring: Any) -> Any:
    """Give the scorer, or for None the one that the model's `score` usually is."""
    if scoring is not None:
        return read_scoring(scoring)
    if isinstance(model, Pipeline):
        return likely_scorer(model[-1], None)
    if hasattr(model, "best_estimator_") and hasattr(model, "scorer_"):
        if model.scoring is None:
            return likely_scorer(model.best_estimator_, None)
        scorer = model.scorer_
        return scorer.get(model.refit) if isinstance(scorer, dict) else scorer
    return _DEFAULTS[hasattr(model, "classes_")]


def recognise(scorer: Any, classes: list[Any]) -> Metric | None:
    """Guess a scorer's metric from what `make_scorer` was given.

    scikit-learn keeps that private, so a guess counts only if it gives the same score.
    """
    function = getattr(scorer, "_score_func", None)
    metric = _metric(function, getattr(scorer, "_kwargs", {}), classes)
    if metric is None:
        return None
    sign = getattr(scorer, "_sign", 1)
    return replace(
        metric,
        name="negative " * (sign < 0) + metric.name,
        scale=metric.scale.times(sign),
        methods=tuple(np.atleast_1d(getattr(scorer, "_response_method", "predict"))),
    )


def _metric(
    function: Any, options: dict[str, Any], classes: list[Any]
) -> Metric | None:
    if not any(function is known for known in (*_PLAIN, *_OF_ONE_CLASS, *_OF_CLASSES)):
        return None
    if function in _PLAIN:
        return _PLAIN[function]
    if len(classes) < 2:
        return None
    if function in _OF_CLASSES:
        return _OF_CLASSES[function](len(classes))
    name, key = _OF_ONE_CLASS[function]
    average = options.get("average", "binary" if key == "f1" else "macro")
    if key == "f1" and average == "micro":
        return replace(_ACCURACY, name="micro F1")
    measure: Callable[..., metrics.Measured] = partial(metrics.one_against_rest, key)
    # A row that is ranked wrongly seldom passes all rows of the other class.
    weight = 0.5 if key == "f1" else 0.25
    if len(classes) == 2 and (key != "f1" or average == "binary"):
        positive = classes[1] if key == "auc" else options.get("pos_label", 1)
        if positive not in classes:
            return None
        average = classes.index(positive)
    else:
        name, weight = f"{average} {name}", weight * 2 / len(classes)
        if options.get("multi_class") == "ovo":
            name, measure = f"one-vs-one {name}", metrics.one_against_one
    output: Output = "labels" if key == "f1" else "ranks"
    return Metric(name, output, partial(measure, average), _SHARE, True, weight)


def _balanced_accuracy(n_classes: int) -> Metric:
    measure = metrics.balanced_error_rate
    return Metric("balanced accuracy", "labels", measure, _SHARE, True, 1 / n_classes)


def _brier(n_classes: int) -> Metric:
    scale = Scale(0, 1 if n_classes == 2 else 2, is_share=True)
    return Metric("Brier score", "chances", metrics.brier, scale, row_weight=0.5)


_OF_CLASSES = {
    sk.balanced_accuracy_score: _balanced_accuracy,
    sk.brier_score_loss: _brier,
}
