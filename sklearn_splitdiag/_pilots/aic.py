"""The normalised AIC, or any of scikit-learn's scorers."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
from sklearn.base import is_classifier, is_clusterer, is_outlier_detector, is_regressor
from sklearn.metrics import mean_squared_error
from sklearn.pipeline import Pipeline

from .._limits import check_count
from .._table.containers import shape_of
from .scorer import Scorer

AIC = "normalized_aic"


def normalized_aic(n_parameters: int, model: Any, X: Any, y: Any) -> float:
    """Give log(RSS / n) + 2K / n, which is -inf for a perfect fit."""
    predicted = model.predict(X)
    with np.errstate(divide="ignore"):
        fit = np.log(mean_squared_error(y, predicted))
    return float(fit + 2 * n_parameters / len(predicted))


def count_parameters(model: Any) -> int:
    """Count the coefficients, the intercept and the variance."""
    if isinstance(model, Pipeline):
        return count_parameters(model[-1])
    for wrapped in ("best_estimator_", "regressor_"):
        if hasattr(model, wrapped):
            return count_parameters(getattr(model, wrapped))
    if not hasattr(model, "coef_"):
        raise ValueError(
            f"scoring={AIC!r} counts a model's coefficients, and "
            f"{type(model).__name__} has none. Give their number in n_parameters, or "
            "choose another scoring, such as 'r2'."
        )
    has_intercept = getattr(model, "fit_intercept", hasattr(model, "intercept_"))
    return int(np.prod(np.shape(model.coef_))) + bool(has_intercept) + 1


class RefitScoring:
    """One validated way to score fitted models, with notes on how it was chosen."""

    def __init__(
        self, estimator: Any, y: Any, scoring: Any, n_parameters: int | None
    ) -> None:
        if not (scoring is None or isinstance(scoring, str) or callable(scoring)):
            raise ValueError(
                f"scoring must be {AIC!r}, the name of one scikit-learn scorer, a "
                f"callable or None; got {scoring!r}."
            )
        if n_parameters is not None:
            check_count("n_parameters", n_parameters)
        self.notes: tuple[str, ...] = ()
        if scoring == AIC and (problem := _unsuited_to_aic(estimator, y)):
            reason = (
                f"scoring={AIC!r} is for the regression of one target, but {problem}."
            )
            if y is None and _is(estimator, is_classifier, is_regressor):
                raise ValueError(f"{reason} Pass y.")
            if n_parameters is not None or not hasattr(estimator, "score"):
                raise ValueError(f"{reason} Choose another scoring.")
            scoring = None
            self.notes = (
                f"{reason} So the estimator's own score method is used. Choose "
                "another with scoring=.",
            )
        self.n_parameters = n_parameters
        self.greater_is_better = scoring != AIC
        self.scorer = None if scoring == AIC else Scorer.of(scoring, estimator)
        self.name = getattr(scoring, "__name__", "score")
        if isinstance(scoring, str):
            self.name = scoring

    def scorer_for(self, model: Any) -> Callable[[Any, Any, Any], float]:
        return self.scorer or partial(
            normalized_aic, self.n_parameters or count_parameters(model)
        )


def _is(estimator: Any, *kinds: Callable[[Any], bool]) -> bool:
    return hasattr(estimator, "__sklearn_tags__") and any(k(estimator) for k in kinds)


def _unsuited_to_aic(estimator: Any, y: Any) -> str:
    if y is None:
        return "no y was given"
    if _is(estimator, is_classifier):
        return "estimator is a classifier"
    row = np.shape(y[0]) if isinstance(y, list | tuple) else shape_of(y, "y")[1:]
    if np.prod(row) > 1:
        return "y has several columns"
    if _is(estimator, is_clusterer, is_outlier_detector):
        return "estimator is no regressor"
    return ""
