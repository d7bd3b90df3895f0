"""Read the arguments for fitted models, and say what is wrong with them."""

from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, is_classifier, is_regressor
from sklearn.exceptions import NotFittedError
from sklearn.utils.validation import check_is_fitted

from .._exceptions import quote
from .._pilots.outputs import Outputs, record
from .._pilots.scorer import Scorer
from .._schemes.split import Split
from .._table import containers
from .._table.dataset import Dataset
from .influence.matrices import as_matrix

Pair = tuple[Any, Any]


def read_holdout(
    X: Pair, y: Pair, groups: Pair, weights: Pair, time: Any, stratify: Any
) -> Split:
    """Read a split as its model takes it. The training rows need no weights."""
    check_same_columns(X, ("X_train", "X_test"))
    if weights[0] is None and weights[1] is not None:
        weights = np.ones(containers.count_rows(X[0], "X_train")), weights[1]
    dataset = Dataset.of_sides(X, y, groups=groups, weights=weights, time=time)
    if dataset.inputs.y is not None:
        _check_same_targets(*map(as_matrix, y))
    return Split.holdout(dataset, stratify)


def sides_as_passed(split: Split) -> list[tuple[Any, Any, Any]]:
    """Give X, y and the weights of the training side, then of the test side.

    Stacking may change a column's type, and the model must get what the user passed.
    """
    inputs, weights = split.dataset.inputs, split.dataset.weights
    shares = [
        None if weights is None else weights[r] for r in (split.train, split.test)
    ]
    return list(zip(inputs.X, inputs.y or (None, None), shares, strict=True))


def check_same_columns(tables: Pair, arguments: tuple[str, str]) -> None:
    """Refuse two tables that one model cannot both take."""
    names, others = map(containers.column_names, tables)
    shapes, cause = [*map(containers.shape_of, tables, arguments)], ""
    if names is not None and others is not None:
        if absent := sorted({*names} ^ {*others}, key=str):
            cause = f"only one of them has {quote(absent)}"
    elif min(map(len, shapes)) > 1 and shapes[0][1:] != shapes[1][1:]:
        cause = f"their shapes are {shapes[0]} and {shapes[1]}"
    if cause:
        raise ValueError(
            f"There are different columns in {' and '.join(arguments)}: {cause}. Pass "
            "both as the model takes them."
        )


def _check_same_targets(train: np.ndarray, test: np.ndarray) -> None:
    if train.shape[1] != test.shape[1]:
        raise ValueError(
            f"y_train has {train.shape[1]} columns, but y_test has {test.shape[1]}. "
            "Give both the same columns."
        )
    for pair in zip(train[0], test[0], strict=True):
        kinds = ["text" if isinstance(value, str) else "numbers" for value in pair]
        if kinds[0] != kinds[1] and not any(map(pd.isna, pair)):
            raise ValueError(
                f"y_train holds {kinds[0]}, but y_test holds {kinds[1]}. Pass both as "
                "the model was fitted on."
            )


def record_test_rows(
    model: Any, scoring: Any, X: Any, y: Any, weights: Any, subject: str
) -> Outputs:
    """Score the test rows, or say why that cannot be done."""
    if isinstance(model, type) or not any(
        hasattr(model, name) for name in ("fit", "predict", "score")
    ):
        raise TypeError(
            f"{subject} must be a fitted estimator or pipeline; got {type(model)}."
        )
    scorer = Scorer.of(scoring, model)
    if weights is not None and "sample_weight" in scorer.options:
        raise ValueError(
            "scoring holds weights, and sample_weight_test is given too. Pass only "
            "sample_weight_test."
        )
    try:
        (outputs,) = record(model, X, y, [scorer], weights)
    except (ValueError, TypeError, AttributeError, KeyError, IndexError) as error:
        _require_fitted(model, subject)
        cause = str(error).strip().rstrip(".")
        raise ValueError(
            f"{subject} ({type(model).__name__}) cannot be scored on the test rows "
            f"with scoring={scoring!r}: {cause}. {_remedy(model, cause)}"
        ) from error
    if not np.isfinite(outputs.score):
        raise ValueError(
            f"{subject} has a score on the test rows that is {outputs.score}. They may "
            "be too few, or all of one class: hold out more rows, stratify, or change "
            "scoring."
        )
    return outputs


def _require_fitted(model: Any, subject: str) -> None:
    if not isinstance(model, BaseEstimator):
        return
    try:
        check_is_fitted(model)
    except NotFittedError:
        raise NotFittedError(
            f"{subject} ({type(model).__name__}) is not fitted. Call its fit(X_train, "
            "y_train) first, or cross-validate it with audit_score(model, X, y)."
        ) from None


def _remedy(model: Any, cause: str) -> str:
    if "pos_label" in cause:
        return "Name the positive class, with make_scorer(..., pos_label=...)."
    if "sample_weight" in cause:
        return "Choose a scoring that takes sample_weight, or leave the weights out."
    suited = ""
    if isinstance(model, BaseEstimator) and is_classifier(model):
        suited = ", such as 'accuracy' for a classifier"
    elif isinstance(model, BaseEstimator) and is_regressor(model):
        suited = ", such as 'r2' for a regressor"
    return (
        f"Choose a scoring that suits the model and y{suited}, and pass X_test in the "
        "form that the model was fitted on."
    )
