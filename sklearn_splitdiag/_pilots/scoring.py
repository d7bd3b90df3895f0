"""The normalised AIC, or any of scikit-learn's scorers."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
from sklearn.base import is_classifier
from sklearn.metrics import check_scoring, mean_squared_error
from sklearn.pipeline import Pipeline

from .._limits import check_count
from .._table.containers import shape_of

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


class Scoring:
    """One validated way to score fitted models."""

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
        self.n_parameters = n_parameters
        self.greater_is_better = scoring != AIC
        self.name = (
            scoring
            if isinstance(scoring, str)
            else getattr(scoring, "__name__", "score")
        )
        self.scorer = None if scoring == AIC else check_scoring(estimator, scoring)
        if scoring == AIC:
            _check_regression(estimator, y)

    def scorer_for(self, model: Any) -> Callable[[Any, Any, Any], float]:
        return self.scorer or partial(
            normalized_aic, self.n_parameters or count_parameters(model)
        )


def _check_regression(estimator: Any, y: Any) -> None:
    if y is None:
        problem = "no y was given. Pass y, or choose another scoring"
    elif hasattr(estimator, "__sklearn_tags__") and is_classifier(estimator):
        problem = (
            "estimator is a classifier. Choose another scoring, such as 'accuracy'"
        )
    elif np.prod(shape_of(y, "y")[1:]) > 1:
        problem = "y has several columns. Choose another scoring, such as 'r2'"
    else:
        return
    raise ValueError(
        f"scoring={AIC!r} is for the regression of one target, but {problem}."
    )
