"""How often the default 95% interval holds a fitted model's true score.

Run it through scores.py. The truth is the score on rows that were never drawn.
"""

from collections.abc import Callable
from itertools import product
from typing import Any

import numpy as np
import pandas as pd
from common import load, one_hot, show
from scipy.signal import lfilter
from scores_tables import MSE, as_numbers, assess, boosting, estimate, linear, read
from sklearn import ensemble, linear_model, metrics, tree
from sklearn.feature_selection import SelectKBest, f_regression
from sklearn.metrics import get_scorer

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
# The allowance for heavy tails was set on the first three.
TAILS = [
    ("Ecdat", "MedExp", "med"),
    ("AER", "CPS1988", "wage"),
    ("AER", "NMES1988", "visits"),
    ("wooldridge", "k401ksubs", "nettfa"),
    ("Ecdat", "Wages1", "wage"),
    ("AER", "CPSSW8", "earnings"),
]

# X and y with the training rows, and the rows from `n_train` on left as they were.
Prepared = tuple[np.ndarray, np.ndarray, np.ndarray, int]


def _encoded(rng: np.random.Generator) -> Prepared:
    X, level = rng.normal(size=(9000, 3)), rng.integers(100, size=9000)
    y = X[:, 0] + 0.4 * rng.normal(size=100)[level] + rng.normal(size=len(X))
    means = pd.Series(y[:800]).groupby(level[:800]).mean().reindex(range(100)).fillna(0)
    return np.c_[X, means.to_numpy()[level]], y, np.arange(800), 800


def _selected(choose: Callable[..., np.ndarray], width: int) -> Callable[..., Prepared]:
    def draw(rng: np.random.Generator) -> Prepared:
        first = rng.normal(size=(240, width))
        y = 0.6 * first[:, :3].sum(axis=1) + rng.normal(size=240)
        kept = np.sort(choose(first, y))
        # Only the columns that matter or were kept need to be drawn for other rows.
        used = np.union1d(kept, range(3))
        others = rng.normal(size=(6000, len(used)))
        y = np.append(y, 0.6 * others[:, :3].sum(axis=1) + rng.normal(size=6000))
        X = np.vstack([first[:, kept], others[:, np.isin(used, kept)]])
        return X, y, np.arange(240), 240

    return draw


def _best(X: np.ndarray, y: np.ndarray) -> np.ndarray:
    return SelectKBest(f_regression, k=20).fit(X, y).get_support(indices=True)


def _lasso(X: np.ndarray, y: np.ndarray) -> np.ndarray:
    return np.argsort(-np.abs(linear_model.Lasso(0.08).fit(X, y).coef_))[:25]


def _oversampled(rng: np.random.Generator) -> Prepared:
    X = rng.normal(size=(12_000, 5))
    y = (X[:, 0] + X[:, 1] + rng.logistic(size=len(X)) > 2.2).astype(int)
    rare = np.flatnonzero(y[:800])
    return X, y, np.append(np.arange(800), rng.choice(rare, len(rare) // 2)), 800


def _trimmed(rng: np.random.Generator) -> Prepared:
    X = rng.normal(size=(51_000, 5))
    y = X[:, 0] + X[:, 1] + rng.standard_t(5, size=len(X))
    return X, y, np.flatnonzero(abs(y[:800] - y[:800].mean()) < 3 * y[:800].std()), 800


PREPARATIONS = {
    "a category mean-encoded": (_encoded, "r2"),
    "SelectKBest, 20 of 1,000": (_selected(_best, 1000), "r2"),
    "a lasso's 25 of 400": (_selected(_lasso, 400), "r2"),
    "the rare class oversampled": (_oversampled, "neg_log_loss"),
    "y beyond 3 SD dropped": (_trimmed, MSE),
}


def report_preparations(draws: int) -> None:
    """Prepare the training rows alone. A fifth of the draws take the slower calls."""
    records = []
    for name, (prepare, scoring) in PREPARATIONS.items():
        for seed in range(draws):
            X, y, train, n_train = prepare(np.random.default_rng(seed))
            test, new = slice(n_train, n_train * 5 // 4), slice(n_train * 5 // 4, None)
            split = X[train], X[test], y[train], y[test]
            model = linear(y).fit(split[0], split[2])
            truth = get_scorer(scoring)(model, X[new], y[new])
            record = {
                "covers": estimate(assess(split), model, scoring, truth)["covers"]
            }
            if seed % 5 == 0:
                e = estimate_score(
                    model, *split, scoring=scoring, correct=True, random_state=seed
                )
                record |= {
                    "sound": e.sound,
                    "correct=True stands down": not e.corrected,
                }
            records.append(record | {"preparation": name})
    found = pd.DataFrame(records).set_index("preparation").astype(float)
    show("After preparing the training rows", found.groupby(level=0, sort=False).mean())


def _sensitivity(y: np.ndarray, predicted: np.ndarray) -> float:
    return float(predicted[y == 1].mean())


def _matthews(y: np.ndarray, predicted: np.ndarray) -> float:
    return float(np.nan_to_num(np.corrcoef(y, predicted)[0, 1]))


def report_rare_classes(draws: int) -> None:
    """Test on 10 to 40 positives among 400 rows, with models from poor to perfect."""
    scorings = {
        "specificity": metrics.make_scorer(metrics.recall_score, pos_label=0),
        "recall, as a user's function": metrics.make_scorer(_sensitivity),
        "MCC, as a user's function": metrics.make_scorer(_matthews),
    }
    names = (
        "recall precision f1 balanced_accuracy roc_auc average_precision neg_log_loss"
    )
    scorings |= {name: get_scorer(name) for name in names.split()}
    records = []
    for n_positive in (10, 20, 40):
        for gap in (1.5, 3, 4.5):
            rng = np.random.default_rng([n_positive, int(10 * gap)])
            y = (rng.random(100_000) < n_positive / 400).astype(int)
            X = rng.normal(size=(len(y), 2)) + np.outer(y, [gap, 0])
            for weights in (None, "balanced"):
                model = linear_model.LogisticRegression(class_weight=weights)
                model.fit(X[:1600], y[:1600])
                truths = {name: score(model, X, y) for name, score in scorings.items()}
                for _ in range(draws // 6):
                    test = rng.integers(1600, len(y), 400)
                    split = assess((X[:100], X[test], y[:100], y[test]))
                    records += [
                        estimate(split, model, scoring, truths[name])
                        | {"scoring": name, "positives": n_positive}
                        for name, scoring in scorings.items()
                    ]
    found = pd.DataFrame(records).groupby(["scoring", "positives"])
    show("Coverage with a rare class", found["covers"].mean().unstack())
    show("Median width", found["width"].median().unstack())


def _squared_error(y: np.ndarray, predicted: np.ndarray) -> float:
    return -float(np.mean((y - predicted) ** 2))


def report_tails(draws: int) -> None:
    """Draw 600 or 2,000 rows with a heavy-tailed y, and hold out a fifth."""
    scorings = {
        name: get_scorer(name) for name in (MSE, "r2", "neg_mean_absolute_error")
    }
    scorings["a user's squared error"] = metrics.make_scorer(_squared_error)
    records = []
    for source in TAILS:
        X, y = read(source)
        for seed in range(draws):
            rows, n_test = (
                np.random.default_rng(seed).permutation(len(y)),
                (120, 400)[seed % 2],
            )
            test, train, new = np.split(rows, [n_test, 5 * n_test])
            deep = tree.DecisionTreeRegressor(min_samples_leaf=5, random_state=0)
            model = (deep if seed % 4 > 1 else linear(y)).fit(X[train], y[train])
            split = assess((X[train], X[test], y[train], y[test]))
            for name, scoring in scorings.items():
                found = estimate(split, model, scoring, scoring(model, X[new], y[new]))
                found["width"] /= abs(found["truth"] - (name == "r2"))
                records.append(found | {"table": source[1], "scoring": name})
    found = pd.DataFrame(records).groupby(["table", "scoring"], sort=False)
    show("Coverage with heavy tails", found["covers"].mean().unstack())
    show("Wholly above the truth", found["too high"].mean().unstack())
    show("Median width, over the true loss", found["width"].median().unstack())


def _surveys() -> dict[str, tuple[np.ndarray, np.ndarray, np.ndarray]]:
    crashes, wives = load("DAAG", "nassCDS").dropna(), load("Ecdat", "HI")
    known = one_hot(
        crashes[["dvcat", "airbag", "seatbelt", "frontal", "sex", "ageOFocc"]]
    )
    hurt, weights = crashes["injSeverity"].between(3, 4), crashes["weight"].to_numpy()
    traits, wght = (
        one_hot(wives.drop(columns=["wght", "whrswk", "whi"])),
        wives["wght"].to_numpy(float),
    )
    return {
        "nassCDS, badly hurt": (known, hurt.to_numpy(int), weights),
        "nassCDS, dead": (known, (crashes["dead"] == "dead").to_numpy(int), weights),
        "nassCDS, severity": (known, crashes["injSeverity"].to_numpy(float), weights),
        "HI, insured": (traits, (wives["whi"] == "yes").to_numpy(int), wght),
        "HI, hours": (traits, wives["whrswk"].to_numpy(float), wght),
    }


def report_weights(draws: int) -> None:
    """Draw 1,000 or 4,000 rows of a survey, and hold out a quarter."""
    records = []
    for name, (X, y, w) in _surveys().items():
        scorings = [MSE, "r2", "neg_mean_absolute_error"]
        if y.dtype.kind == "i":
            scorings = ["accuracy", "roc_auc", "neg_log_loss", "neg_brier_score", "f1"]
        for seed in range(draws):
            rows, n_test = (
                np.random.default_rng(seed).permutation(len(y)),
                (250, 1000)[seed % 2],
            )
            test, train, new = np.split(rows, [n_test, 4 * n_test])
            model = linear(y).fit(X[train], y[train])
            split = assess(
                (X[train], X[test], y[train], y[test]), weights=(w[train], w[test])
            )
            for scoring in scorings:
                scorer = get_scorer(scoring)
                truth = scorer(model, X[new], y[new], sample_weight=w[new])
                found = estimate(split, model, scoring, truth)
                assert found["score"] == scorer(
                    model, X[test], y[test], sample_weight=w[test]
                )
                records.append(found | {"table": name, "scoring": scoring})
    found = pd.DataFrame(records)
    cells = found.groupby(["scoring", "table"])
    show("Coverage with survey weights", cells["covers"].mean().unstack())
    show("Median width", cells["width"].median().unstack())
    show("Over all scorings", found.groupby("table")[["covers", "too high"]].mean())


def report_panels(draws: int) -> None:
    """Draw 50 or 100 entities, and hold out a fifth of them."""
    records = []
    for package, name, entity, target in PANELS:
        table = load(package, name)
        groups = pd.factorize(table.pop(entity))[0]
        X, y = as_numbers(table.drop(columns=target), table[target])
        scoring = "roc_auc" if y.dtype.kind == "i" else MSE
        for seed in range(draws // 5):
            n_test = 20 if seed % 2 else 10
            place = np.random.default_rng(seed).permutation(groups.max() + 1)[groups]
            test, new = place < n_test, place >= 5 * n_test
            train = ~test & ~new
            model = (boosting if seed % 4 > 1 else linear)(y).fit(X[train], y[train])
            truth = get_scorer(scoring)(model, X[new], y[new])
            split, pair = (
                (X[train], X[test], y[train], y[test]),
                (groups[train], groups[test]),
            )
            for method, holdout in {
                "groups": assess(split, pair),
                "groups, correct=True": assess(
                    split, pair, correct=True, random_state=seed
                ),
                "groups left out": assess(split),
            }.items():
                found = estimate(holdout, model, scoring, truth)
                records.append(found | {"method": method})
    show(
        "Panels",
        pd.DataFrame(records).groupby("method")[["covers", "corrected"]].mean(),
    )


def report_series(draws: int) -> None:
    """Split a series forward, 800/200. Its errors are autoregressive, of variance 1."""
    records, times = [], (np.arange(800), np.arange(800, 1000))
    for memory in (0.0, 0.7, 0.9):
        for seed in range(2 * draws):
            rng = np.random.default_rng(seed)
            X, shocks = rng.normal(size=(1000, 1)), rng.normal(size=1100)
            y = X[:, 0] + lfilter([(1 - memory**2) ** 0.5], [1, -memory], shocks)[100:]
            model = linear_model.LinearRegression().fit(X[:800], y[:800])
            truth = -(1 + model.intercept_**2 + (model.coef_[0] - 1) ** 2)
            split = X[:800], X[800:], y[:800], y[800:]
            for method, time in {"time=": times, "time left out": None}.items():
                found = estimate(assess(split, time=time), model, MSE, truth)
                records.append(found | {"method": method, "autocorrelation": memory})
    found = pd.DataFrame(records).groupby(["method", "autocorrelation"])
    show("Coverage in series", found["covers"].mean().unstack())


def report_seen(sources: list[Any], draws: int) -> None:
    """Fit on the training rows, on all rows, or on another split of 1,000 rows."""
    records = []
    for source in sources:
        X, y = read(source)
        kind = "Classifier" if y.dtype.kind == "i" else "Regressor"
        models = {
            "linear": linear(y),
            "shallow forest": getattr(ensemble, f"RandomForest{kind}")(20, max_depth=4),
            "boosting": getattr(ensemble, f"HistGradientBoosting{kind}")(
                max_bins=63, max_iter=50
            ),
            "forest": getattr(ensemble, f"RandomForest{kind}")(20, max_features=0.3),
        }
        for seed in range(max(draws // 30, 1)):
            rng = np.random.default_rng(seed)
            test, train = np.split(
                rows := rng.choice(len(y), 1000, replace=False), [250]
            )
            split = X[train], X[test], y[train], y[test]
            fits = {
                "training rows": train,
                "all rows": rows,
                "another split": rng.permutation(rows)[:750],
            }
            for fitted_on, seen in fits.items():
                for name, model in models.items():
                    found = estimate_score(
                        model.fit(X[seen], y[seen]),
                        *split,
                        leaks=False,
                        random_state=seed,
                    )
                    records.append((fitted_on, name, not found.sound))
    found = pd.DataFrame(records, columns=["fitted on", "model", "unsound"])
    show(
        "Said to have seen the test rows",
        found.groupby([*found][:2])["unsound"].mean().unstack(),
    )


def report_winners(sources: list[Any], draws: int) -> None:
    """Pick the best of 50 trees, fitted on 300 rows, by 100 or 400 test rows."""
    records = []
    for source, seed in product(sources, range(draws // 4)):
        X, y = read(source)
        rows = np.random.default_rng(seed).permutation(len(y))
        train, test, new = np.split(rows[:10_000], [300, 400 + 300 * (seed % 2)])
        classifies = y.dtype.kind == "i"
        kind = tree.DecisionTreeClassifier if classifies else tree.DecisionTreeRegressor
        options = {"max_depth": 6, "max_features": 0.3, "min_samples_leaf": 3}
        models = {
            k: kind(random_state=k, **options).fit(X[train], y[train])
            for k in range(50)
        }
        scoring = "accuracy" if classifies else "r2"
        if y.max() == 1 and seed % 4 > 1:
            scoring = "roc_auc"
        holdout = assess((X[train], X[test], y[train], y[test]), random_state=seed)
        best = holdout.rank(models, scoring).table.iloc[0]
        truth = get_scorer(scoring)(models[best.model], X[new], y[new])
        alone = estimate(holdout, models[best.model], scoring, truth)
        records.append(
            {
                "scoring": scoring,
                "covers": best.low <= truth <= best.high,
                "without the correction": alone["covers"],
                "width, over that": (best.high - best.low) / alone["width"],
            }
        )
    found = pd.DataFrame(records)
    both = pd.concat([found, found.assign(scoring="all")]).groupby("scoring")
    show("The winner of 50 fitted models", both.mean().assign(cases=both.size()))
