"""How much `correct=True` gains on untouched tables, and how comparisons fare.

Run it through scores.py. Each draw takes 600 rows of a large table, splits them 480/120
at random, and fits a linear model, a support vector machine and boosting. The truth is
a fitted model's score on up to 10,000 rows never drawn. Errors and widths are geometric
means, over tables and models, of ratios to the default's.
"""

from typing import Any

import numpy as np
import pandas as pd
from common import show
from scores_tables import MSE, Source, assess, boosting, estimate, linear, read
from sklearn import svm
from sklearn.compose import TransformedTargetRegressor
from sklearn.metrics import check_scoring
from sklearn.preprocessing import StandardScaler

NUMBERS = [MSE, "neg_mean_absolute_error", "r2"]
TWO_CLASSES = ["roc_auc", "average_precision", "accuracy", "f1", "recall", "precision"]
MANY_CLASSES = ["accuracy", "f1_macro"]


def _misses(holdout: Any, models: dict, scoring: str, truths: dict) -> bool:
    """Whether any interval of a difference from the best misses, as in a comparison."""
    table = holdout.rank(models, scoring).table
    truth = np.array([truths[name][scoring] for name in table["model"]])
    gaps = truth - truth[0]
    return bool(((gaps < table.difference_low) | (gaps > table.difference_high)).any())


def _draw(source: Source, seed: int) -> tuple[list[dict], list[dict]]:
    X, y = read(source)
    rows = np.random.default_rng(seed).permutation(len(y))[:10_600]
    X, y = StandardScaler().fit(X[rows[:480]]).transform(X[rows]), y[rows]
    split = X[:480], X[480:600], y[:480], y[480:600]
    machine, scorings = svm.SVC(), TWO_CLASSES if y.max() == 1 else MANY_CLASSES
    if y.dtype.kind != "i":
        machine = TransformedTargetRegressor(svm.SVR(), transformer=StandardScaler())
        scorings = NUMBERS
    models = {"linear": linear(y), "svm": machine, "boosting": boosting(y)}
    truths = {
        name: check_scoring(model, scorings)(model.fit(*split[::2]), X[600:], y[600:])
        for name, model in models.items()
    }
    records, compared = [], []
    for correct in (False, True):
        holdout = assess(split, correct=correct, random_state=seed)
        records += [
            estimate(holdout, model, scoring, truths[name][scoring])
            | {
                "correct": correct,
                "scoring": scoring,
                "table": source[1],
                "model": name,
            }
            for name, model in models.items()
            for scoring in scorings
        ]
        missed = _misses(holdout, models, scorings[0], truths)
        compared.append({"correct": correct, "any interval misses": missed})
    return records, compared


def report_correction(sources: list[Source], draws: int) -> None:
    results = [_draw(source, seed) for source in sources for seed in range(draws // 5)]
    found, compared = (
        pd.DataFrame([record for records in side for record in records])
        for side in zip(*results, strict=True)
    )
    found["error"] = (found["estimate"] - found["truth"]) ** 2
    cells = found.groupby(["correct", "scoring", "table", "model"])
    cells = cells[["error", "width", "covers", "corrected"]].mean()
    plain, ours = cells.loc[False], cells.loc[True].copy()
    ours[["error", "width"]] = np.log(ours / plain)[["error", "width"]] * [0.5, 1]
    ours = ours.assign(**{"default covers": plain["covers"]}).dropna()
    means = ours.groupby("scoring").mean()
    means.loc["squared error and ROC AUC"] = ours.loc[[MSE, "roc_auc"]].mean()
    show(
        "correct=True",
        means.assign(error=np.exp(means.error), width=np.exp(means.width)),
    )
    show("Comparisons of three models", compared.groupby("correct").mean())
