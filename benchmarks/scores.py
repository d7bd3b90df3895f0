"""How close `estimate_score` and `compare_models` come to a model's true score.

Each draw takes 600 rows of a large table, splits them 480/120 at random, and fits a
linear model, a support vector machine and boosting. The truth is a fitted model's score
on up to 10,000 rows never drawn. Errors and widths are geometric means over the tables
and models. Bias is in the plain score's standard errors.

One `Holdout` serves all scorings of a draw. That gives the same results as the public
calls, and fits the pilots once.
"""

import argparse
import warnings
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
import pandas as pd
import scores_limits
from common import show
from joblib import Parallel, delayed
from scipy import stats
from scores_tables import TABLES, Source, read
from sklearn import ensemble, linear_model, svm
from sklearn.compose import TransformedTargetRegressor
from sklearn.metrics import check_scoring
from sklearn.model_selection import KFold, cross_validate
from sklearn.preprocessing import StandardScaler

from sklearn_splitdiag._scores.assessing import Scored, score_model
from sklearn_splitdiag._scores.comparing import compare_on
from sklearn_splitdiag._scores.estimating import estimate_on
from sklearn_splitdiag._scores.holdout import Holdout
from sklearn_splitdiag._table.reading import Inputs

N_TRAIN, DRAWN, UNSEEN, RESAMPLES = 480, 600, 10_000, 200
ERRORS = ["mean_squared_error", "root_mean_squared_error", "mean_absolute_error"]
AMOUNTS = [*(f"neg_{name}" for name in ERRORS), "r2"]
CHANCES = ["neg_log_loss", "neg_brier_score"]
TWO = ["roc_auc", "average_precision", "accuracy", "balanced_accuracy", "f1", *CHANCES]
MANY = ["roc_auc_ovr", "roc_auc_ovo", "f1_macro", "f1_weighted", *TWO[1:4], *CHANCES]
HEADLINE = ["neg_mean_squared_error", "roc_auc"]

Record = dict[str, Any]


def make_models(classifies: bool) -> dict[str, Any]:
    """Give the three kinds of model, then two that are close to the linear one."""
    small = {"max_iter": 60, "max_leaf_nodes": 8}
    if classifies:
        return {
            "linear": linear_model.LogisticRegression(max_iter=500),
            "svm": svm.SVC(),
            "boosting": ensemble.HistGradientBoostingClassifier(**small),
            "shrunk": linear_model.LogisticRegression(C=0.1),
            "shrunk more": linear_model.LogisticRegression(C=0.02),
        }
    return {
        "linear": linear_model.Ridge(),
        "svm": TransformedTargetRegressor(svm.SVR(), transformer=StandardScaler()),
        "boosting": ensemble.HistGradientBoostingRegressor(**small),
        "shrunk": linear_model.Ridge(15),
        "shrunk more": linear_model.Ridge(60),
    }


def bootstrap(holdout: Holdout, scored: Scored, seed: int) -> list[float]:
    """Give the plain percentile interval, by the package's quicker form of a metric."""
    metric, output = scored.metric, scored.output
    y = holdout.targets.matrix(metric)[N_TRAIN:]
    resamples = np.random.default_rng(seed).integers(len(y), size=(RESAMPLES, len(y)))
    losses = [metric.measure(y[rows], output[rows])[0] for rows in resamples]
    ends = np.nanquantile(losses, [0.025, 0.975], method="weibull")
    return sorted(map(metric.scale.score, ends))


def delong(y: np.ndarray, scores: np.ndarray) -> list[float]:
    ordered = (np.sign(scores[y == 1, None] - scores[y == 0]) + 1) / 2
    error = np.hypot(stats.sem(ordered.mean(axis=0)), stats.sem(ordered.mean(axis=1)))
    return np.clip(ordered.mean() + 1.96 * error * np.array([-1, 1]), 0, 1).tolist()


def five_folds(folds: np.ndarray) -> list[float]:
    reach = stats.t.ppf(0.975, 4) * stats.sem(folds)
    return [folds.mean(), folds.mean() - reach, folds.mean() + reach]


def estimates(
    holdout: Holdout, model: Any, scorings: list[str], drawn: Any, seed: int
) -> Iterator[tuple[str, str, list[Any]]]:
    """Yield a scoring, a method, and its estimate and interval."""
    cv = KFold(5, shuffle=True, random_state=seed)
    folds = cross_validate(model, *drawn, cv=cv, scoring=scorings)
    for scoring in scorings:
        e = estimate_on(holdout, model, scoring)
        scored = score_model(holdout, model, scoring, "model")
        yield scoring, "ours", [e.estimate, e.low, e.high, e.corrected]
        yield scoring, "bootstrap", [e.score, *bootstrap(holdout, scored, seed)]
        yield scoring, "5-fold", five_folds(folds[f"test_{scoring}"])
        if scoring == "roc_auc":
            ends = delong(holdout.y_test, scored.output[:, 1])
            yield scoring, "DeLong", [e.score, *ends]


def comparison(
    holdout: Holdout, models: dict[str, Any], scoring: str, truth: pd.Series
) -> Record:
    table = compare_on(holdout, models, scoring).table
    truth = truth[table.index]
    true = truth - truth.iloc[0]
    pairs = np.triu_indices(len(table), 1)

    def ordered(values: pd.Series) -> float:
        signs = [
            np.sign(np.subtract.outer(*[v.to_numpy()] * 2)) for v in (values, truth)
        ]
        return float(np.mean((1 + signs[0] * signs[1])[pairs] / 2))

    return {
        "any missed": not true.between(
            table["difference_low"], table["difference_high"]
        ).all(),
        "best by estimate": truth.iloc[0] == truth.max(),
        "best by score": truth[table["score"].idxmax()] == truth.max(),
        "pairs by estimate": ordered(table["estimate"]),
        "pairs by score": ordered(table["score"]),
    }


def score_draw(source: Source, seed: int) -> tuple[list[Record], list[Record]]:
    warnings.simplefilter("ignore")
    X, y = read(source)
    rows = np.random.default_rng(seed).permutation(len(y))[: DRAWN + UNSEEN]
    X, y = StandardScaler().fit(X[rows[:N_TRAIN]]).transform(X[rows]), y[rows]
    train, test = slice(N_TRAIN), slice(N_TRAIN, DRAWN)
    n_classes = y.max() + 1 if y.dtype.kind == "i" else 0
    scorings = AMOUNTS if not n_classes else TWO if n_classes == 2 else MANY
    holdout = Holdout(
        Inputs.split((X[train], X[test]), (y[train], y[test])), random_state=seed
    )
    models, truths, records = make_models(n_classes > 0), {}, []
    for name, model in models.items():
        model.fit(X[train], y[train])
        needs_chances = [*CHANCES, "roc_auc_ovr", "roc_auc_ovo"] * (name == "svm")
        own = [scoring for scoring in scorings if scoring not in needs_chances]
        truths[name] = check_scoring(model, own)(model, X[DRAWN:], y[DRAWN:])
        if name.startswith("shrunk"):
            continue
        drawn = X[:DRAWN], y[:DRAWN]
        for scoring, method, values in estimates(holdout, model, own, drawn, seed):
            records.append(
                dict(
                    zip(["estimate", "low", "high", "corrected"], values, strict=False)
                )
                | {"table": source[1], "model": name, "method": method}
                | {"scoring": scoring + " (3+ classes)" * int(n_classes > 2)}
                | {"truth": truths[name][scoring]}
            )
    compared, truth = [], pd.DataFrame(truths)
    for trio, names in {
        "close": ["linear", "shrunk", "shrunk more"],
        "three kinds": ["linear", "svm", "boosting"],
    }.items():
        for scoring in {*HEADLINE, "r2", "accuracy"} & {*scorings}:
            three = {name: models[name] for name in names}
            found = comparison(holdout, three, scoring, truth.loc[scoring])
            compared.append({"models": trio, "scoring": scoring} | found)
    return records, compared


def by_cell(records: pd.DataFrame) -> pd.DataFrame:
    """Summarise the draws of each method, scoring, table and model."""
    error = records["estimate"] - records["truth"]
    cells = records.assign(
        bias=error,
        error=error**2,
        coverage=records["truth"].between(records["low"], records["high"]),
        width=records["high"] - records["low"],
        corrected=records["corrected"].astype(float),
    ).groupby(["method", "scoring", "table", "model"])
    widths = cells["width"].median()
    cells = cells[["error", "bias", "coverage", "width", "corrected"]].mean()
    cells = cells.assign(error=np.sqrt(cells["error"]), median_width=widths)
    plain = cells.loc["bootstrap"].loc[cells.index.droplevel("method")]
    plain = plain.set_axis(cells.index).replace(0, np.nan)
    ratios = ["error", "width", "median_width"]
    cells[ratios] /= plain[ratios]
    return cells.assign(bias=cells["bias"] / plain["error"])


def pooled(cells: pd.DataFrame, by: str | list[str]) -> pd.DataFrame:
    def geometric(ratios: pd.Series) -> float:
        return float(np.exp(np.log(ratios[ratios > 0]).mean()))

    ways: dict[str, str | Callable[..., float]] = dict.fromkeys(cells, "mean")
    ways |= dict.fromkeys(["error", "width", "median_width"], geometric)
    return cells.groupby(by).agg(ways).round(3)


def report_estimates(tables: str, draws: int, n_jobs: int) -> None:
    tasks = [
        delayed(score_draw)(source, seed)
        for source in TABLES[tables]
        for seed in range(draws)
    ]
    records, compared = (
        pd.DataFrame([record for records in side for record in records])
        for side in zip(*Parallel(n_jobs)(tasks), strict=True)
    )
    cells = by_cell(records)
    headline = cells[cells.index.isin(HEADLINE, level="scoring")]
    show("Each scoring, against the bootstrap", pooled(cells, ["scoring", "method"]))
    show("Squared error and ROC AUC, ours", pooled(headline.loc["ours"], "table"))
    show("Squared error and ROC AUC", pooled(headline, "method"))
    show("All scorings", pooled(cells, "method"))
    show("Comparisons", compared.groupby(["models", "scoring"]).mean())
    show("All comparisons", compared.drop(columns="scoring").groupby("models").mean())


def main() -> None:
    parts = ["estimates", "panels", "series", "shifts", "speed"]
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", default=parts, help=", ".join(parts))
    parser.add_argument("--tables", choices=TABLES, default="benchmark")
    parser.add_argument("--draws", type=int, default=40)
    parser.add_argument("--n-jobs", type=int, default=-1)
    options = parser.parse_args()
    warnings.simplefilter("ignore")
    reports = {
        "estimates": lambda: report_estimates(
            options.tables, options.draws, options.n_jobs
        ),
        "panels": lambda: scores_limits.report_panels(options.draws),
        "series": lambda: scores_limits.report_series(10 * options.draws),
        "shifts": lambda: scores_limits.report_shifts(
            {source[1]: read(source) for source in TABLES[options.tables]},
            options.draws // 4,
        ),
        "speed": scores_limits.report_speed,
    }
    for part in options.parts:
        reports[part]()


if __name__ == "__main__":
    main()
