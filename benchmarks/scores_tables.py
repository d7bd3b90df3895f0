"""The tables and models of the benchmarks of scores."""

from functools import cache
from typing import Any

import numpy as np
import pandas as pd
from common import dates_as_numbers, load, one_hot
from sklearn import ensemble, linear_model
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from yardstick import TABLES as YARDSTICK

from sklearn_splitdiag._scores.holdout import Holdout, read_holdout

TABLES = {
    **YARDSTICK,
    # The methods were settled on the yardstick's tables, before any of these was tried.
    "held-out": [
        ("AER", "CPSSW8", "earnings"),
        ("Ecdat", "BudgetFood", "wfood"),
        ("Ecdat", "VietNamH", "lntotal"),
        ("modeldata", "mlc_churn", "churn"),
        ("AER", "SmokeBan", "smoker"),
        ("ISLR", "Default", "student"),
        ("carData", "GSSvocab", "educGroup"),
    ],
}
# These columns restate the target.
RESTATED = {"VietNamH": ["lnrlfood"], "GSSvocab": ["educ"]}
MSE = "neg_mean_squared_error"
NEITHER = None, None

Source = tuple[str, str, str]


def as_numbers(X: pd.DataFrame, y: pd.Series) -> tuple[np.ndarray, np.ndarray]:
    """Code classes as integers, and any other y as floats."""
    if y.nunique() <= 20:
        return one_hot(X), pd.factorize(y, sort=True)[0]
    return one_hot(X), y.to_numpy(float)


@cache
def read(source: Source) -> tuple[np.ndarray, np.ndarray]:
    X = load(*source[:2]).dropna(subset=source[2])
    X = X.drop(columns=RESTATED.get(source[1], []))
    y = X.pop(source[2])
    return as_numbers(dates_as_numbers(X), y)


def linear(y: np.ndarray) -> Any:
    classifier = linear_model.LogisticRegression(max_iter=500)
    model = classifier if y.dtype.kind == "i" else linear_model.Ridge(10)
    return make_pipeline(StandardScaler(), model)


def boosting(y: np.ndarray) -> Any:
    kind = "Classifier" if y.dtype.kind == "i" else "Regressor"
    model = getattr(ensemble, f"HistGradientBoosting{kind}")
    return model(max_iter=40, max_leaf_nodes=8, max_bins=63, learning_rate=0.15)


def assess(
    split: Any,
    groups: Any = NEITHER,
    weights: Any = NEITHER,
    time: Any = None,
    **options: Any,
) -> Holdout:
    """Prepare a split once for many scorings. Leaks move no interval: skip them."""
    holdout = read_holdout(None, split[:2], split[2:], groups, weights, time, None)
    return Holdout(holdout, leaks=False, **options)


def estimate(
    holdout: Holdout, model: Any, scoring: Any, truth: float
) -> dict[str, Any]:
    """Give what `estimate_score` gives, beside the truth."""
    row = holdout.rank({0: model}, scoring).table.iloc[0]
    low, high = row.low, row.high
    return {
        "score": row.score,
        "estimate": row.estimate,
        "truth": truth,
        "covers": low <= truth <= high,
        "too high": low > truth,
        "width": high - low,
        "corrected": holdout.correction is not None and not holdout.refusals,
    }
