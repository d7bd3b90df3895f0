"""The estimate for `X_new`, beside the plain score and importance weights.

Run it through scores.py. A row joins the new population with the chance 1/2, or with
logistic(±1.5 z) for the standardised rank z of a strong column. Of the others, 1,500
train the model and 500 test it. The truth is the score on up to 3,000 new rows. Errors
and widths are geometric means, over tables, models and scorings, of ratios to the plain
score's.
"""

import numpy as np
import pandas as pd
from common import show
from scipy.special import expit
from scipy.stats import rankdata, zscore
from scores_tables import MSE, Source, assess, boosting, estimate, linear, read
from sklearn.metrics import get_scorer

NUMBERS = [MSE, "neg_mean_absolute_error", "r2"]
CLASSES = ["accuracy", "neg_log_loss", "roc_auc_ovr"]


def _strong_columns(X: np.ndarray, y: np.ndarray) -> list[int]:
    """Give the column nearest to y, and the nearest of those with many values."""
    order = np.argsort(-pd.DataFrame(X).corrwith(pd.Series(y)).abs().to_numpy())
    return [order[0], next(j for j in order if len(np.unique(X[:, j])) > 10)]


def _draw(X: np.ndarray, y: np.ndarray, z: np.ndarray, seed: int) -> list[dict]:
    rng = np.random.default_rng(seed)
    is_new = rng.random(len(y)) < expit(z)
    test, train = np.split(rng.permutation(np.flatnonzero(~is_new))[:2000], [500])
    new = rng.permutation(np.flatnonzero(is_new))[:3000]
    split = X[train], X[test], y[train], y[test]
    sides = np.repeat([0, 1], [len(train), len(new)])
    chances = linear(sides).fit(X[np.append(train, new)], sides).predict_proba(X[test])
    odds = chances[:, 1] / chances[:, 0]
    methods = {
        "X_new": assess(split, X_new=X[new], random_state=seed),
        "plain score": assess(split),
        "importance weights": assess(split, weights=(None, odds)),
    }
    records, is_sound = [], not methods["X_new"].new_rows.findings
    for make in (linear, boosting):
        model = make(y).fit(X[train], y[train])
        for scoring in CLASSES if y.dtype.kind == "i" else NUMBERS:
            truth = get_scorer(scoring)(model, X[new], y[new])
            labels = {"model": make.__name__, "scoring": scoring, "sound": is_sound}
            records += [
                estimate(holdout, model, scoring, truth) | labels | {"method": method}
                for method, holdout in methods.items()
            ]
    return records


def report_new_rows(sources: list[Source], draws: int) -> None:
    records = []
    for source in sources:
        X, y = read(source)
        columns = _strong_columns(X, y)
        for seed in range(draws // 8):
            slope = 0 if seed % 3 == 2 else 1.5 * (-1) ** seed
            z = slope * zscore(rankdata(X[:, columns[seed // 6 % 2]]))
            labels = {"table": source[1], "shifted": slope != 0}
            records += [record | labels for record in _draw(X, y, z, seed)]
    found = pd.DataFrame(records).assign(error=lambda f: (f.estimate - f.truth) ** 2)
    keys = ["method", "shifted", "table", "model", "scoring"]
    cells = found.groupby(keys)[["error", "covers", "sound"]].mean()
    cells["width"] = found.groupby(keys)["width"].median()
    ratios = np.log(
        cells[["error", "width"]] / cells.loc["plain score"][["error", "width"]]
    )
    cells[["error", "width"]] = ratios.reorder_levels(keys) * [0.5, 1]
    for title, part, by in (
        ("By table", cells.loc["X_new"], ["shifted", "table"]),
        ("By scoring", cells.loc["X_new"], ["shifted", "scoring"]),
        ("The score on new rows", cells, ["shifted", "method"]),
    ):
        means = part.groupby(by).mean()
        show(title, means.assign(error=np.exp(means.error), width=np.exp(means.width)))
