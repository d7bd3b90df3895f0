"""How close a holdout's score is to the model's true score, by way of splitting.

Each draw takes 600 rows of a large table and splits them 80/20. A model's root loss
on the holdout is compared with its root loss on up to 4,000 rows never drawn. The
error ratio is the root-mean-square relative error over that of random splits.
Optimism is how much too good the holdout looks, in points, beyond random splits.

The five folds of the cross-validation serve as the five random splits of each draw.
"""

import argparse
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from common import dates_as_numbers, load, one_hot, show
from joblib import Parallel, delayed
from sklearn import ensemble, linear_model, neighbors
from sklearn.metrics import roc_auc_score
from sklearn.model_selection import KFold
from sklearn.preprocessing import StandardScaler

from sklearn_splitdiag import DiagnosedShuffleSplit

TABLES = {
    "benchmark": [
        ("ggplot2", "diamonds", "price"),
        ("modeldata", "hotel_rates", "avg_price_per_room"),
        ("AER", "CollegeDistance", "score"),
        ("modeldata", "wa_churn", "churn"),
        ("wooldridge", "k401ksubs", "pira"),
        ("Ecdat", "Benefits", "ui"),
    ],
    # The first three targets have heavy tails; the last has four classes.
    "other": [
        ("AER", "CPS1988", "wage"),
        ("AER", "NMES1988", "visits"),
        ("Ecdat", "Computers", "price"),
        ("modeldata", "credit_data", "Status"),
        ("AER", "HealthInsurance", "insurance"),
        ("modeldata", "hpc_data", "class"),
    ],
}
DRAWN, UNSEEN = 600, 4000
CORE_MODELS = ["linear", "neighbours", "trees"]
MODELS = [*CORE_MODELS, "boosting"]

Split = tuple[np.ndarray, np.ndarray]


def make_model(name: str, classifies: bool) -> Any:
    forest = {"n_estimators": 50, "min_samples_leaf": 2, "random_state": 0}
    boosting = {"max_iter": 60, "max_leaf_nodes": 8}
    regressor, classifier = {
        "linear": (linear_model.Ridge(), linear_model.LogisticRegression(max_iter=500)),
        "neighbours": (
            neighbors.KNeighborsRegressor(),
            neighbors.KNeighborsClassifier(15),
        ),
        "trees": (
            ensemble.RandomForestRegressor(**forest),
            ensemble.RandomForestClassifier(**forest),
        ),
        "boosting": (
            ensemble.HistGradientBoostingRegressor(**boosting),
            ensemble.HistGradientBoostingClassifier(**boosting),
        ),
    }[name]
    return classifier if classifies else regressor


def ours(**options: Any) -> Callable[[pd.DataFrame, pd.Series, int], list[Split]]:
    return lambda X, y, seed: list(
        DiagnosedShuffleSplit(1, test_size=0.2, random_state=seed, **options).split(
            X, y
        )
    )


def twinning(X: pd.DataFrame, y: pd.Series, seed: int) -> list[Split]:
    from twinning import twin

    test = twin(one_hot(X.assign(target=y)), r=5, u1=seed % len(X)).astype(int)
    return [(np.setdiff1d(np.arange(len(X)), test), test)]


METHODS = {
    "random": lambda X, y, seed: list(
        KFold(5, shuffle=True, random_state=seed).split(X)
    ),
    # With so small an alpha nothing is rejected, so this is plain stratification.
    "stratified": ours(stratify=True, alpha=0.001),
    "lambda": ours(criterion="lambda"),
    "ks": ours(criterion="ks"),
    "balanced": ours(criterion="balanced"),
    "balanced-no-y": ours(criterion="balanced", use_target=False),
    "twinning": twinning,
}


def prepared(
    package: str, name: str, target: str
) -> tuple[pd.DataFrame, pd.Series, np.ndarray]:
    X = load(package, name)
    y = X.pop(target)
    X = dates_as_numbers(X)
    return X, y, one_hot(X)


def score_draw(
    source: tuple[str, str, str], seed: int, methods: list[str], models: list[str]
) -> list[dict[str, Any]]:
    X, y, coded = prepared(*source)
    rows = np.random.default_rng(seed).permutation(len(X))[: DRAWN + UNSEEN]
    drawn, unseen = rows[:DRAWN], np.arange(DRAWN, len(rows))
    features = StandardScaler().fit(coded[drawn]).transform(coded[rows])
    classifies = y.nunique() <= 20
    target = (
        pd.factorize(y, sort=True)[0][rows] if classifies else y.to_numpy(float)[rows]
    )

    def scores(model: Any, rows: np.ndarray) -> tuple[float, float]:
        if not classifies:
            return np.mean((model.predict(features[rows]) - target[rows]) ** 2), np.nan
        chances, truth = (
            model.predict_proba(features[rows]),
            target[rows, None] == model.classes_,
        )
        auc = (
            roc_auc_score(truth[:, 1], chances[:, 1])
            if len(model.classes_) == 2
            else np.nan
        )
        return np.mean(((chances - truth) ** 2).sum(axis=1)), auc

    records = []
    for method in methods:
        for train, test in METHODS[method](X.iloc[drawn], y.iloc[drawn], seed):
            for name in models:
                model = make_model(name, classifies).fit(features[train], target[train])
                values = (
                    source[1],
                    seed,
                    method,
                    name,
                    *scores(model, test),
                    *scores(model, unseen),
                )
                keys = (
                    "table",
                    "draw",
                    "method",
                    "model",
                    "loss",
                    "auc",
                    "true_loss",
                    "true_auc",
                )
                records.append(dict(zip(keys, values, strict=True)))
    return records


def run(
    tables: str, draws: int, methods: list[str], models: list[str], n_jobs: int
) -> pd.DataFrame:
    tasks = (
        delayed(score_draw)(source, seed, methods, models)
        for source in TABLES[tables]
        for seed in range(draws)
    )
    return pd.DataFrame(
        [record for records in Parallel(n_jobs)(tasks) for record in records]
    )


def with_errors(records: pd.DataFrame) -> pd.DataFrame:
    """Add cross-validation, and how much too good each score looks."""
    folds = records[records["method"] == "random"].drop(columns="method")
    cross_validated = folds.groupby(["table", "draw", "model"], as_index=False).mean()
    records = pd.concat([records, cross_validated.assign(method="5-fold")])
    return records.assign(
        loss_error=1 - np.sqrt(records["loss"] / records["true_loss"]),
        auc_error=records["auc"] - records["true_auc"],
    )


def resampled(records: pd.DataFrame, error: str) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Give error ratios and optimism: of the draws in column 0, then of bootstraps."""
    records = records.dropna(subset=error).assign(square=lambda r: r[error] ** 2)
    cells = records.groupby(["method", "table", "model", "draw"])[
        [error, "square"]
    ].mean()
    n_draws = records["draw"].nunique()
    counts = np.random.default_rng(0).multinomial(
        n_draws, np.ones(n_draws) / n_draws, 500
    )
    weights = np.vstack([np.ones(n_draws), counts]).T / n_draws
    mean, square = (cells[name].unstack("draw").dot(weights) for name in cells)
    baseline = mean.index.droplevel("method")
    ratio = np.sqrt(square / square.loc["random"].loc[baseline].to_numpy())
    return ratio, 100 * (mean - mean.loc["random"].loc[baseline].to_numpy())


def with_uncertainty(samples: pd.DataFrame, digits: int) -> pd.Series:
    spread = samples.iloc[:, 1:].std(axis=1)
    return samples[0].combine(
        spread, lambda value, sd: f"{value:.{digits}f} ± {sd:.{digits}f}"
    )


def pooled(ratio: pd.DataFrame, models: list[str]) -> pd.DataFrame:
    """Take the geometric mean over tables and models."""
    chosen = ratio[ratio.index.isin(models, level="model")]
    return np.exp(np.log(chosen).groupby("method").mean())


def report(records: pd.DataFrame) -> None:
    ratio, optimism = resampled(records, "loss_error")
    summary = {
        "three models": pooled(ratio, CORE_MODELS),
        "boosting": pooled(ratio, ["boosting"]),
        "ROC AUC": pooled(resampled(records, "auc_error")[0], MODELS),
    }
    show("Error ratio by table and model", with_uncertainty(ratio, 2).unstack("method"))
    show("Optimism by table and model", with_uncertainty(optimism, 1).unstack("method"))
    show(
        "Error ratio, geometric mean",
        pd.DataFrame({k: with_uncertainty(v, 2) for k, v in summary.items()}),
    )
    medians = optimism.groupby(["method", "model"]).median()
    show(
        "Optimism, median over the tables",
        with_uncertainty(medians, 1).unstack("model"),
    )


def plot(records: pd.DataFrame, path: Path) -> None:
    from matplotlib import pyplot as plt

    ratio = resampled(records, "loss_error")[0]
    overall = pooled(ratio, CORE_MODELS).sort_values(0)
    _, ax = plt.subplots(figsize=(7, 3.6), layout="constrained")
    for height, method in enumerate(overall.index):
        cells = ratio.loc[method, 0].drop("boosting", level="model")
        ax.plot(
            cells,
            [height] * len(cells),
            "|",
            color="0.6",
            label="one table and model" * (not height),
        )
    spread = 2 * overall.iloc[:, 1:].std(axis=1)
    ax.errorbar(
        overall[0],
        range(len(overall)),
        xerr=spread,
        fmt="o",
        label="geometric mean ± 2 standard errors",
    )
    ax.set_yticks(range(len(overall)), overall.index)
    ax.set_xlabel("Error of the test score, as a ratio to a random split's")
    ax.legend(loc="lower right")
    plt.savefig(path, dpi=110)


def main(arguments: list[str] | None = None) -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--tables", choices=TABLES, default="benchmark")
    parser.add_argument("--draws", type=int, default=60)
    parser.add_argument("--methods", nargs="+", choices=METHODS, default=list(METHODS))
    parser.add_argument("--plot", type=Path, help="where to save the figure")
    options = parser.parse_args(arguments)
    methods = list(dict.fromkeys(["random", *options.methods]))
    records = with_errors(
        run(options.tables, options.draws, methods, MODELS, n_jobs=-1)
    )
    report(records)
    if options.plot:
        plot(records, options.plot)


if __name__ == "__main__":
    main()
