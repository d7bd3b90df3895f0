"""`audit_predictions`: coverage, segments, the baseline and speed, beside peers."""

import argparse
import warnings
from collections.abc import Iterator
from functools import cache, partial
from itertools import product
from typing import Any

import confidenceinterval
import numpy as np
import pandas as pd
from common import extra_bytes, race, show
from fairlearn.metrics import MetricFrame
from scipy import stats
from scores_coverage import TAILS
from scores_tables import TABLES as SHARED
from scores_tables import linear, read
from sklearn import ensemble, linear_model, metrics
from sklearn.preprocessing import KBinsDiscretizer
from sliceline.slicefinder import Slicefinder

from sklearn_splitdiag import audit_predictions, audit_score, estimate_score

TABLES = {
    "tuning": SHARED["benchmark"] + SHARED["held-out"],
    "held-out": [
        ("AER", "HealthInsurance", "insurance"),
        ("modeldata", "attrition", "Attrition"),
        ("survival", "flchain", "sex"),
        ("Ecdat", "Computers", "price"),
        ("Ecdat", "Males", "wage"),
    ],
}
MSE = "neg_mean_squared_error"
Records = Iterator[dict[str, Any]]


def _auc(y: np.ndarray, p: np.ndarray, axis: int = -1) -> np.ndarray:
    events = y.sum(axis)
    ranks = (stats.rankdata(p, axis=axis) * y).sum(axis) - events * (events + 1) / 2
    return ranks / (events * (y.shape[axis] - events))


# Each takes resamples along an axis, so that the bootstrap is quick.
STATISTICS = {
    "accuracy": lambda y, p, axis=-1: (y == (p > 0.5)).mean(axis),
    "f1": lambda y, p, axis=-1: (
        2 * (y * (p > 0.5)).sum(axis) / (y + (p > 0.5)).sum(axis)
    ),
    "roc_auc": _auc,
    MSE: lambda y, p, axis=-1: -((y - p) ** 2).mean(axis),
}
PEERS = {
    "accuracy": lambda y, p: confidenceinterval.accuracy_score(y, 1 * (p > 0.5)),
    "f1": lambda y, p: confidenceinterval.f1_score(y, 1 * (p > 0.5), average="binary"),
    "roc_auc": confidenceinterval.roc_auc_score,
}


@cache
def population(source: Any) -> tuple[np.ndarray, np.ndarray]:
    """Give y and the predictions of a linear model that was fitted on other rows."""
    X, y = read(source)
    train, rest = np.split(
        np.random.default_rng(0).permutation(len(y))[:30_000], [1000]
    )
    model = linear(y).fit(X[train], y[train])
    is_binary = y.dtype.kind == "i"
    return y[rest], model.predict_proba(X[rest])[:, 1] if is_binary else model.predict(
        X[rest]
    )


def _intervals(
    y: np.ndarray, p: np.ndarray, scoring: str, truth: float, seed: int
) -> Records:
    ours = audit_predictions(y, p, scoring=scoring)
    options = {"paired": True, "vectorized": True, "n_resamples": 1000, "rng": seed}
    ends = {
        "audit_predictions": (ours.low, ours.high),
        "scipy bootstrap": stats.bootstrap(
            (y, p), STATISTICS[scoring], **options
        ).confidence_interval,
    }
    if scoring in PEERS:
        ends["confidenceinterval"] = PEERS[scoring](y, p)[1]
    for method, (low, high) in ends.items():
        yield {
            "scoring": scoring,
            "method": method,
            "covers": low <= truth <= high,
            "ours, over its width": (ours.high - ours.low) / (high - low or np.nan),
            "warns": any("cannot bound" in note for note in ours.notes),
        }


def report_coverage(tables: str, draws: int) -> None:
    """Draw 50, 200 or 600 predictions of a real table, with ten events or more."""
    records = []
    for source, size, seed in product(
        TABLES[tables], (50, 200, 600), range(draws // 3)
    ):
        y, p = population(source)
        if y.dtype.kind == "i" and y.max() > 1:
            continue
        rng, is_binary = np.random.default_rng([seed, size]), y.dtype.kind == "i"
        size_needed = int(12 / min(y.mean(), 1 - y.mean())) if is_binary else 0
        rows = rng.integers(len(y), size=max(size, size_needed))
        for scoring in PEERS if is_binary else [MSE]:
            truth = STATISTICS[scoring](y, p)
            found = _intervals(y[rows], p[rows], scoring, truth, seed)
            records += [record | {"rows": size, "table": source[1]} for record in found]
    found = pd.DataFrame(records).groupby(["scoring", "rows", "method"])
    show("Holds the truth", found["covers"].mean().unstack())
    show(
        "Our width over theirs, median",
        found["ours, over its width"].median().unstack(),
    )
    ours = pd.DataFrame(records).query("method == 'audit_predictions'")
    show(
        "Ours, by table", ours.groupby(["table", "scoring"])["covers"].mean().unstack()
    )


def report_tails(tables: str, draws: int) -> None:
    records = []
    for source, size, seed in product(TAILS, (50, 400), range(draws // 2)):
        y, p = population(source)
        rows = np.random.default_rng([seed, size]).integers(len(y), size=size)
        found = _intervals(y[rows], p[rows], MSE, STATISTICS[MSE](y, p), seed)
        records += [record | {"rows": size, "table": source[1]} for record in found]
    found = pd.DataFrame(records)
    show(
        "Heavy tails: holds the truth",
        found.groupby(["table", "rows", "method"])["covers"].mean().unstack(),
    )
    ours = found.query("method == 'audit_predictions'")
    show(
        "Holds it, or says that it cannot",
        (ours.covers | ours.warns).groupby([ours.table, ours.rows]).mean().unstack(),
    )


def report_marks(tables: str, draws: int) -> None:
    """Marks of unequal groups that differ much, and the best of 40 close models."""
    records = []
    for seed in range(3 * draws):
        rng = np.random.default_rng(seed)
        for count in (20, 50):
            groups = np.arange(count).repeat(rng.integers(3, 30, count))
            passes = rng.random(len(groups)) < rng.beta(4, 1, count)[groups]
            ratings = rng.binomial(4, rng.beta(4, 1, count)[groups]) + 1
            for name, marks, truth in (
                ("pass or fail", passes, 0.8),
                ("1 to 5", ratings, 4.2),
            ):
                found = audit_predictions(None, marks, groups=groups)
                records.append(
                    (f"{name}, {count} groups", found.low <= truth <= found.high)
                )
        if seed < draws:
            y, truths = rng.integers(2, size=300), rng.uniform(0.76, 0.8, 40)
            noise = 0.5**0.5 * (rng.normal(size=(300, 1)) + rng.normal(size=(300, 40)))
            is_right = stats.norm.cdf(noise) < truths
            found = audit_predictions(
                y, dict(enumerate(np.where(is_right.T, y, 1 - y)))
            )
            records.append(
                (
                    "the best of 40",
                    found.low <= truths[found.table["model"][0]] <= found.high,
                )
            )
    show("Holds the truth", pd.DataFrame(records).groupby(0)[1].agg(["mean", "size"]))


def report_named_segments(tables: str, draws: int) -> None:
    """Twelve equal segments of 600 real predictions."""
    records = []
    for source, seed in product(TABLES[tables], range(draws // 2)):
        (y, p), rng = population(source), np.random.default_rng(seed)
        rows, segment = rng.integers(len(y), size=600), rng.integers(12, size=600)
        scoring = MSE if y.dtype.kind == "f" else [*PEERS][seed % 3]
        if scoring != MSE and y.max() > 1:
            continue
        table = audit_predictions(
            y[rows], p[rows], scoring=scoring, by=segment
        ).segments
        claims = (table["difference_low"] > 0) | (table["difference_high"] < 0)
        records.append(("audit_predictions", scoring, claims.any()))
        if seed < 6:
            frame = MetricFrame(
                metrics=lambda y, p, name=scoring: STATISTICS[name](
                    np.asarray(y), np.asarray(p)
                ),
                y_true=y[rows],
                y_pred=p[rows],
                sensitive_features=segment,
                n_boot=100,
                ci_quantiles=[0.025, 0.975],
                random_state=seed,
            )
            low, high = frame.by_group_ci
            records.append(
                (
                    "MetricFrame",
                    scoring,
                    ((low > frame.overall) | (high < frame.overall)).any(),
                )
            )
    found = pd.DataFrame(records, columns=["method", "scoring", "claims"])
    both = pd.concat([found, found.assign(scoring="all")]).groupby(
        ["method", "scoring"]
    )
    show("Some difference is claimed", both["claims"].agg(["mean", "size"]))


def report_weak_segments(tables: str, draws: int) -> None:
    """2,000 rows of 6 columns, with 10 to 20% errors outside the planted segment."""
    records = []
    cases = {
        "nothing": (0.06, 1),
        "6% of rows, 3 times": (0.06, 3),
        "12% of rows, twice": (0.12, 2),
    }
    for (name, (share, times)), rate, seed in product(
        cases.items(), (0.1, 0.15, 0.2), range(draws)
    ):
        rng = np.random.default_rng([seed, times])
        X = pd.DataFrame(rng.random((2000, 6)), columns=list("abcdef"))
        inside = (X.a > 2 / 3) & (X.b < 3 * share)
        is_wrong, y = (
            rng.random(2000) < rate * np.where(inside, times, 1),
            rng.integers(2, size=2000),
        )
        table = audit_predictions(
            y, y ^ is_wrong, X, by=True, random_state=seed
        ).segments
        record = {"planted": name, "errors": rate, "found": len(table) > 0}
        if len(table) and times > 1:
            holds = X.eval(table["segment"][0])
            truth = 1 - rate * np.where(inside, times, 1)[holds].mean()
            record |= {
                "overlap": inside[holds].mean(),
                "bias": table["score"][0] - truth,
            }
        if seed < draws // 5:
            bins = KBinsDiscretizer(6, encode="ordinal").fit_transform(X)
            slices = Slicefinder(
                alpha=0.95, k=1, max_l=2, min_sup=30, verbose=False
            ).fit(bins, 1.0 * is_wrong)
            record["sliceline finds"] = float(len(slices.top_slices_) > 0)
        records.append(record)
    show("by=True", pd.DataFrame(records).groupby(["planted", "errors"]).mean())


def report_baseline(tables: str, draws: int) -> None:
    """How often a model beats the baseline. All but the last two have no skill."""
    records, options = [], {"leaks": False, "random_state": 0}
    for seed in range(draws):
        rng = np.random.default_rng(seed)
        X, y, walk = (
            rng.normal(size=(300, 5)),
            rng.integers(2, size=300),
            rng.normal(size=301).cumsum(),
        )
        t, ridge, logistic = (
            np.arange(300),
            linear_model.Ridge(),
            linear_model.LogisticRegression(),
        )

        def holdout(X: Any, y: Any, t: Any = t, model: Any = ridge) -> Any:
            split = X[:220], X[220:], y[:220], y[220:]
            return estimate_score(
                model.fit(*split[::2]), *split, time=(t[:220], t[220:]), **options
            )

        found = {
            "noise, given accuracy": audit_predictions(y, rng.integers(2, size=300)),
            "noise, given AUC": audit_predictions(y, rng.random(300)),
            "noise, best of 40": audit_predictions(
                y, dict(enumerate(rng.random((40, 300))))
            ),
            "noise, fitted accuracy": audit_score(logistic, X, y, **options),
            "noise, fitted AUC": audit_score(
                logistic, X, y, scoring="roc_auc", **options
            ),
            "noise, fitted R2": audit_score(ridge, X[:, 1:], X[:, 0], **options),
            "walk, given": audit_predictions(
                walk[1:], walk[:-1] + X[:, 0] / 20, time=t
            ),
            "walk, fitted on its lag": audit_score(
                ridge, walk[:-1, None] / 7, walk[1:], time=t, **options
            ),
            "walk, fitted on time": audit_score(
                ridge, t[:, None], walk[1:], time=t, **options
            ),
            "walk, holdout on time": holdout(t[:, None], walk[1:]),
            "skill, a walk from its cause": holdout(walk[1:, None], walk[1:] + X[:, 0]),
            "skill, folds": audit_score(
                ensemble.BaggingRegressor(ridge, 2), X, X[:, 0] + y, **options
            ),
        }
        records.append({name: one.beats_baseline for name, one in found.items()})
    show("Beats the baseline", pd.DataFrame(records).astype(float).mean())


def report_speed(tables: str, draws: int) -> None:
    rng, lines = np.random.default_rng(0), {}

    def drawn(n_rows: int, n_models: int) -> Any:
        y = rng.integers(2, size=n_rows)
        scores = {
            k: stats.norm.cdf(y - 0.5 + rng.normal(size=n_rows))
            for k in range(n_models)
        }
        return y, scores

    y, (p,) = (both := drawn(100_000, 1))[0], both[1].values()
    options = {
        "paired": True,
        "n_resamples": 1000,
        "method": "percentile",
        "batch": 10,
        "vectorized": False,
    }
    times = race({"ours": partial(audit_predictions, y, p)}, 5)
    times = times.combine_first(
        race(
            {
                "scipy": partial(
                    stats.bootstrap, (y, p), metrics.roc_auc_score, **options
                )
            },
            1,
        )
    )
    show(
        f"An AUC on 100,000 rows, s: {times['scipy'] / times['ours']:.0f} times as "
        "quick",
        times,
    )
    for size in (10_000, 1), (100_000, 1), (1_000_000, 1), (10_000, 50), (10_000, 500):
        call = partial(audit_predictions, *drawn(*size))
        lines[size] = {"s": race({0: call}, 2)[0], "MB": extra_bytes(call) / 1e6}
    show("By rows and models", pd.DataFrame(lines).T)


def main() -> None:
    reports = {
        k.removeprefix("report_"): v
        for k, v in globals().items()
        if k.startswith("report_")
    }
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", default=reports, help=", ".join(reports))
    parser.add_argument("--tables", choices=TABLES, default="held-out")
    parser.add_argument("--draws", type=int, default=200)
    options = parser.parse_args()
    warnings.simplefilter("ignore")
    for part in options.parts:
        reports[part](options.tables, options.draws)


if __name__ == "__main__":
    main()
