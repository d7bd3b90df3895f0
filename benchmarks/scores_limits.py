"""`estimate_score` on panels, series, shifted test sets and large tables.

Run it through scores.py.
"""

from typing import Any

import numpy as np
import pandas as pd
from common import extra_bytes, load, one_hot, race, seconds, show
from scipy.signal import lfilter
from sklearn import datasets, ensemble, linear_model
from sklearn.metrics import get_scorer
from sklearn.model_selection import train_test_split
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from sklearn_splitdiag import estimate_score

# Each has several hundred entities, so that most are left to give the truth.
PANELS = [
    ("AER", "PSID7682", "id", "wage"),
    ("Ecdat", "Males", "nr", "wage"),
    ("HLMdiag", "wages", "id", "lnw"),
    ("Ecdat", "LaborSupply", "id", "lnwg"),
    ("mlmRev", "egsingle", "childid", "math"),
    ("wooldridge", "wagepan", "nr", "union"),
]


def as_numbers(X: pd.DataFrame, y: pd.Series) -> tuple[np.ndarray, np.ndarray]:
    """Code classes as integers, and amounts as floats."""
    classifies = y.nunique() <= 20
    return one_hot(X), pd.factorize(y, sort=True)[0] if classifies else y.to_numpy(
        float
    )


def linear(y: np.ndarray) -> tuple[Any, str]:
    """Give a linear model for y, and the headline scoring."""
    if y.dtype.kind != "i":
        model, scoring = linear_model.Ridge(10), "neg_mean_squared_error"
    else:
        model, scoring = linear_model.LogisticRegression(max_iter=500), "roc_auc_ovr"
    return make_pipeline(StandardScaler(), model), scoring


def report_panels(draws: int) -> None:
    """Draw 50 or 100 entities, and hold out a fifth of them."""
    records = []
    for package, name, entity, target in PANELS:
        table = load(package, name)
        groups = pd.factorize(table.pop(entity))[0]
        X, y = as_numbers(table.drop(columns=target), table[target])
        for seed in range(draws):
            n_test = 20 if seed % 2 else 10
            place = np.random.default_rng(seed).permutation(groups.max() + 1)[groups]
            test, unseen = place < n_test, place >= 5 * n_test
            train = ~test & ~unseen
            model, scoring = linear(y)
            if seed % 4 > 1:
                kind = "Classifier" if y.dtype.kind == "i" else "Regressor"
                model = getattr(ensemble, f"RandomForest{kind}")(30, random_state=0)
            model.fit(X[train], y[train])
            truth = get_scorer(scoring)(model, X[unseen], y[unseen])
            split = X[train], X[test], y[train], y[test]
            by_group = {"groups_train": groups[train], "groups_test": groups[test]}
            for method, options in {
                "groups": by_group,
                "groups, uncorrected": by_group | {"correct": False},
                "rows, uncorrected": {"correct": False},
            }.items():
                e = estimate_score(
                    model, *split, scoring=scoring, random_state=seed, **options
                )
                values = e.low <= truth <= e.high, e.corrected, e.high - e.low
                records.append(
                    (method, name, n_test, *values, (e.estimate - truth) ** 2)
                )
    keys = ["method", "panel", "test groups"]
    found = pd.DataFrame(records, columns=[*keys, "cover", "corrected", "width", "mse"])
    cells = found.groupby(keys).mean()
    ratios = np.log(cells[["width", "mse"]] / cells.loc["groups, uncorrected"]).dropna(
        axis=1, how="all"
    )
    ratios = np.exp(
        ratios.groupby("method").mean() * pd.Series({"width": 1, "mse": 0.5})
    )
    summary = cells.groupby("method")[["cover", "corrected"]].mean()
    show("Panels", summary.join(ratios.rename(columns={"mse": "error"})))
    for key in keys[1:]:
        show("Coverage", cells["cover"].groupby(["method", key]).mean().unstack())


def report_series(draws: int) -> None:
    """Split a series forward, 800/200. Its errors are autoregressive, of variance 1."""
    records = []
    for memory in (0.0, 0.7, 0.9):
        for seed in range(draws):
            rng = np.random.default_rng(seed)
            X, shocks = rng.normal(size=(1000, 1)), rng.normal(size=1100)
            y = X[:, 0] + lfilter([(1 - memory**2) ** 0.5], [1, -memory], shocks)[100:]
            model = linear_model.LinearRegression().fit(X[:800], y[:800])
            truth = -(1 + model.intercept_**2 + (model.coef_[0] - 1) ** 2)
            split = X[:800], X[800:], y[:800], y[800:]
            for method, options in {
                "time": {"time": (np.arange(800), np.arange(800, 1000))},
                "rows": {"correct": False},
            }.items():
                e = estimate_score(
                    model, *split, scoring="neg_mean_squared_error", **options
                )
                records.append((method, memory, e.low <= truth <= e.high))
    found = pd.DataFrame(records, columns=["method", "autocorrelation", "cover"])
    show("Coverage in series", found.groupby([*found][:2])["cover"].mean().unstack())


def report_shifts(tables: dict[str, tuple[np.ndarray, np.ndarray]], draws: int) -> None:
    """Move the test rows' strongest feature, or their y, by one standard deviation."""
    records = []
    for name, (X, y) in tables.items():
        strongest = pd.DataFrame(X).corrwith(pd.Series(y)).abs().idxmax()
        step = X[:, strongest].std() * (np.arange(X.shape[1]) == strongest)
        for seed in range(draws):
            X_train, X_test, y_train, y_test = train_test_split(
                X, y, train_size=480, test_size=120, random_state=seed
            )
            model, scoring = linear(y)
            model.fit(X_train, y_train)
            sign = (-1) ** seed
            tests = {
                "none": (X_test, y_test),
                "feature": (X_test + sign * step, y_test),
            }
            if y.dtype.kind != "i":
                tests["target"] = X_test, y_test + sign * y.std()
            for moved, (X_new, y_new) in tests.items():
                split = X_train, X_new, y_train, y_new
                e = estimate_score(model, *split, scoring=scoring, random_state=seed)
                records.append((name, moved, e.corrected))
    found = pd.DataFrame(records, columns=["table", "moved", "corrected"])
    show("Share corrected", found.groupby([*found][:2])["corrected"].mean().unstack())


def report_speed() -> None:
    """Time a call for the forest itself, then for a linear model as the rows grow."""
    diamonds = load("ggplot2", "diamonds").sample(10_000, random_state=0)
    price = diamonds.pop("price")
    rows = {}
    for name, (X, y) in {
        "diamonds": as_numbers(diamonds, price),
        "friedman1": datasets.make_friedman1(10_000, noise=1, random_state=0),
        "CPSSW8": as_numbers(
            (wages := load("AER", "CPSSW8")[:10_000]).drop(columns="earnings"),
            wages["earnings"],
        ),
    }.items():
        split = train_test_split(X, y, test_size=0.2, random_state=0)
        forest = ensemble.RandomForestRegressor(random_state=0)
        works = {
            "forest fit, s": lambda f=forest, s=split: f.fit(s[0], s[2]),
            "corrected": lambda f=forest, s=split: estimate_score(f, *s),
            "bootstrap": lambda f=forest, s=split: estimate_score(
                f, *s, scoring="neg_median_absolute_error"
            ),
        }
        times = race(works, 2)
        rows[name] = times / [1, times.iloc[0], times.iloc[0]]
    show("10,000 rows: a call, in fits of a default forest", pd.DataFrame(rows).T)

    costs = {}
    for n_rows in (10_000, 100_000, 1_000_000):
        X, y = datasets.make_friedman1(n_rows, noise=1, random_state=0)
        split = train_test_split(X, y, test_size=0.2, random_state=0)
        model = linear_model.Ridge().fit(split[0], split[2])

        def work(model: Any = model, split: Any = split) -> None:
            estimate_score(model, *split, random_state=0)

        costs[n_rows] = {"s": seconds(work, 1), "MB": extra_bytes(work) / 1e6}
    show("Growth with the rows, on ten columns", pd.DataFrame(costs).T)
