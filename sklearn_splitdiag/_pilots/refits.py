"""Score the user's estimator on both sides of many splits, by AIC or any scorer."""

import traceback
import warnings
from collections import Counter
from collections.abc import Iterable
from numbers import Real
from typing import Any

import numpy as np
from sklearn import clone, config_context, get_config
from sklearn.base import is_classifier, is_clusterer, is_outlier_detector, is_regressor
from sklearn.exceptions import FitFailedWarning
from sklearn.metrics import mean_squared_error
from sklearn.model_selection import cross_validate
from sklearn.pipeline import Pipeline
from sklearn.utils import get_tags

from .._exceptions import as_raised
from .._limits import check_count
from .._permutation.workers import Workers
from .._schemes.layout import Parts
from .._table.containers import is_arrow, shape_of, take_rows
from .._table.dataset import Dataset
from .scorer import Scorer, has_plain_score, is_a, usual_scorer

AIC = "normalized_aic"


class _NoCoefficients(ValueError):
    """No chance failure of one fit, so `error_score` does not cover it."""


class _ArrowRows:
    """Lets any release of scikit-learn take rows of any pyarrow container."""

    def __init__(self, data: Any) -> None:
        self.data, self.shape = data, shape_of(data, "X")

    def __len__(self) -> int:
        return self.shape[0]

    def __getitem__(self, key: Any) -> Any:
        return take_rows(self.data, key[0] if isinstance(key, tuple) else key)


def indexable(data: Any) -> Any:
    return _ArrowRows(data) if is_arrow(data) else data


def is_pairwise(model: Any) -> bool:
    return is_a(model, lambda tagged: get_tags(tagged).input_tags.pairwise)


def count_parameters(model: Any) -> int:
    """Count the coefficients, the intercept and the variance."""
    if isinstance(model, Pipeline):
        return count_parameters(model[-1])
    for wrapped in ("best_estimator_", "regressor_"):
        if hasattr(model, wrapped):
            return count_parameters(getattr(model, wrapped))
    if not hasattr(model, "coef_"):
        raise _NoCoefficients(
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
            if y is None and is_a(estimator, is_classifier, is_regressor):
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
        self.name = scoring if isinstance(scoring, str) else self.name
        is_plain = scoring is None and has_plain_score(estimator)
        scorer = usual_scorer(estimator) if is_plain else self.scorer
        self.metric = scorer.metric_name if scorer else AIC

    def __call__(self, model: Any, X: Any, y: Any = None) -> float:
        """Give the score, or else log(RSS / n) + 2K / n: -inf for a perfect fit."""
        if self.scorer is not None:
            return self.scorer(model, X, y)
        predicted = model.predict(X)
        count = self.n_parameters or count_parameters(model)
        with np.errstate(divide="ignore"):
            return np.log(mean_squared_error(y, predicted)) + 2 * count / len(predicted)


def _unsuited_to_aic(estimator: Any, y: Any) -> str:
    if y is None:
        return "no y was given"
    if is_a(estimator, is_classifier):
        return "estimator is a classifier"
    row = np.shape(y[0]) if isinstance(y, list | tuple) else shape_of(y, "y")[1:]
    if np.prod(row) > 1:
        return "y has several columns"
    if is_a(estimator, is_clusterer, is_outlier_detector):
        return "estimator is no regressor"
    return ""


class Refitter:
    """Has scikit-learn fit clones on rows of the caller's raw data."""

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
        if is_pairwise(estimator):
            raise ValueError(
                "estimator takes a precomputed kernel or distances, which cannot be "
                "split anew by rows. Pass one that takes the features."
            )
        self.X, self.y = indexable(dataset.X), indexable(dataset.y)
        self.scoring = RefitScoring(estimator, dataset.y, scoring, n_parameters)
        self.error_score = error_score
        self.config = get_config()

    def _outcome(self, parts: Parts) -> tuple[float, float, str | None]:
        """Give the train and test score, and the traceback of any failure."""
        options = {"cv": [parts], "scoring": self.scoring, "return_train_score": True}
        try:
            with config_context(**self.config):
                found = cross_validate(
                    self.estimator, self.X, self.y, error_score="raise", **options
                )
        except Exception as error:
            if self.error_score == "raise" or isinstance(error, _NoCoefficients):
                raise as_raised(error) from None
            return self.error_score, self.error_score, traceback.format_exc()
        return found["train_score"][0], found["test_score"][0], None

    def score(
        self, splits: Iterable[Parts], total: int, workers: Workers
    ) -> np.ndarray:
        """Give the train and test score of each split: splits × 2."""
        tasks = workers.map(
            self._outcome, splits, title="Refitting", total=total, prefer="processes"
        )
        # In threads, scikit-learn's tasks would leave each other's filters behind.
        with warnings.catch_warnings():
            outcomes = list(tasks)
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
