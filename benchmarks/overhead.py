"""The CPU time of every public call, beside the fits that a user makes anyway."""

import argparse
import time
import warnings
from collections import defaultdict
from collections.abc import Callable
from functools import partial
from itertools import product
from typing import Any

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
from common import show
from scale import normal
from scipy import sparse
from sklearn.compose import make_column_transformer
from sklearn.ensemble import HistGradientBoostingRegressor
from sklearn.linear_model import Ridge
from sklearn.model_selection import KFold, cross_validate
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from threadpoolctl import threadpool_limits

import sklearn_splitdiag as sd

Work = Callable[[], Any]
SIZES = 3000, 90_000
CONTAINERS = "NumPy", "pandas", "polars", "pyarrow", "sparse"
NUMBERS = [f"x{i}" for i in range(12)]
SHUFFLED = KFold(5, shuffle=True, random_state=0)


def cpu_seconds(work: Work) -> float:
    start = time.process_time()
    work()
    return time.process_time() - start


def report(title: str, contests: dict[str, tuple[Work, Work]], repeats: int) -> None:
    """Time each audit and its fits in turns, so that a busy spell slows both alike."""
    best = {
        name: np.min([list(map(cpu_seconds, pair)) for _ in range(repeats)], axis=0)
        for name, pair in contests.items()
    }
    table = pd.DataFrame(best, index=["audit", "fits"]).T
    show(title, table.assign(ratio=table["audit"] / table["fits"]))


def ridge(repeats: int) -> None:
    n_rows, rng = 200_000, np.random.default_rng(1)
    (X, y), sites = normal(n_rows, 20), rng.choice(rng.random((300, 2)), n_rows)
    options: dict[str, dict[str, Any]] = {
        "defaults": {},
        "a shuffled cv": {"cv": SHUFFLED},
        "cv=5": {"cv": 5},
        "groups": {"groups": rng.integers(n_rows // 10, size=n_rows)},
        "time": {"time": np.arange(n_rows)},
        "coords, 300 sites": {"coords": sites},
        "coords, an even sample": {"coords": rng.random((n_rows, 2))},
        "coords, 300 clusters": {"coords": sites + rng.normal(0, 0.005, sites.shape)},
    }
    audit = partial(sd.audit_score, Ridge(), X, y, random_state=0)
    fits = partial(cross_validate, Ridge(), X, y)
    contests = {name: (partial(audit, **own), fits) for name, own in options.items()}
    report("audit_score of a ridge, 200,000 × 20", contests, repeats)


def boosting(repeats: int) -> None:
    (X, y), short = normal(1_000_000, 20), normal(200_000, 20)
    sides = X[200_000:], X[:200_000], y[200_000:], y[:200_000]
    model = HistGradientBoostingRegressor(early_stopping=False)
    contests = {
        "audit_split with leaks, 1,000,000 × 20, against one fit": (
            partial(sd.audit_split, *sides, random_state=0),
            partial(model.fit, X, y),
        ),
        "audit_score, 200,000 × 20": (
            partial(sd.audit_score, model, *short, cv=SHUFFLED, random_state=0),
            partial(cross_validate, model, *short, cv=SHUFFLED),
        ),
    }
    report("Histogram boosting", contests, repeats)


def table(container: str, n_rows: int) -> tuple[Any, np.ndarray, Any]:
    """Give 12 numbers and 4 categories, or 16 of 2,000 words, with y and a model."""
    rng = np.random.default_rng(2)
    if container == "sparse":
        cells = np.repeat(np.arange(n_rows), 16), rng.integers(2000, size=16 * n_rows)
        X = sparse.csr_array((np.ones(16 * n_rows), cells), shape=(n_rows, 2000))
        return X, X @ rng.normal(size=2000) + rng.normal(0, 4, n_rows), Ridge()
    numbers = np.c_[rng.normal(size=(n_rows, 8)), rng.gamma(2, size=(n_rows, 4))].round(
        3
    )
    codes = rng.integers([2, 6, 15, 80], size=(n_rows, 4))
    y = (numbers[:, 5:10].sum(axis=1) + rng.normal(0, 2, n_rows)).round(2)
    if container == "NumPy":
        return np.c_[numbers, codes], y, Ridge()
    frame = pd.DataFrame(numbers, columns=NUMBERS)
    for i, own in enumerate(codes.T):
        frame[f"c{i}"] = pd.Categorical(np.char.add("level ", own.astype(str)))
    convert = {"pandas": pd.DataFrame, "polars": pl.from_pandas, "pyarrow": pa.table}
    model = make_pipeline(make_column_transformer((StandardScaler(), NUMBERS)), Ridge())
    return convert[container](frame), y, model


def public_calls(container: str, n_rows: int, state: int = 0) -> dict[str, Work]:
    (X, y, model), cut = table(container, n_rows), n_rows // 5
    sides, seed = (X[cut:], X[:cut], y[cut:], y[:cut]), {"random_state": state}
    guesses = y + np.sin(np.arange(n_rows))
    model.fit(X[cut:], y[cut:])

    def split(splitter: Any, rows: slice = slice(None)) -> Work:
        return lambda: list(splitter.split(X[rows], y[rows]))

    def diagnostic() -> None:
        sd.SplitDiagnostic(**seed).fit(X[cut:], y[cut:]).score(X[:cut], y[:cut])

    def watched() -> None:
        with sd.watch() as run:
            model.fit(X[cut:], y[cut:]).score(X[:cut], y[:cut])
        run.audit()

    # These compare all pairs of rows, and get a tenth of them.
    tenth = slice(n_rows // 10)
    pairwise = sd.KennardStoneSplit(), sd.SPXYSplit(), sd.DuplexSplit()
    splitters = (
        sd.DiagnosedShuffleSplit(1, **seed),
        sd.DiagnosedKFold(**seed),
        sd.ClusterSplit(**seed),
        sd.AdversarialSplit(),
    )
    if container != "sparse":
        names = (0, 1, 14, 15) if container == "NumPy" else ("x0", "x1", "c2", "c3")
        splitters += (
            sd.ForwardSplit(time=names[0]),
            sd.HashSplit(key=names[3]),
            sd.CrossedSplit(by=list(names[2:]), **seed),
            sd.SpatialKFold(coords=list(names[:2]), **seed),
        )
    works = {
        "cross_validate": partial(cross_validate, model, X, y),
        "audit_score": partial(sd.audit_score, model, X, y, **seed),
        "audit_predictions": lambda: sd.audit_predictions(
            y, guesses, X=X, folds=np.arange(n_rows) % 5, **seed
        ),
        "watch": watched,
        "audit_split": partial(sd.audit_split, *sides, **seed),
        "find_leaks": partial(sd.find_leaks, *sides, **seed),
        "find_groups": partial(sd.find_groups, X, y, **seed),
        "estimate_score": partial(sd.estimate_score, model, *sides, **seed),
        "compare_models": partial(
            sd.compare_models, {1: model, 2: model}, *sides, **seed
        ),
        "diagnose_split": partial(sd.diagnose_split, *sides, **seed),
        "lambda_distance": partial(sd.lambda_distance, *sides),
        "ks_distance": partial(sd.ks_distance, *sides),
        "SplitDiagnostic": diagnostic,
        "compare_splitters": partial(sd.compare_splitters, [SHUFFLED], X, y, **seed),
        "diagnosed_train_test_split": partial(
            sd.diagnosed_train_test_split, X, y, **seed
        ),
        "diagnosed_train_val_test_split": partial(
            sd.diagnosed_train_val_test_split, X, y, **seed
        ),
        "DiagnosedTrainTestSplit": lambda: sd.DiagnosedTrainTestSplit(**seed)(X, y),
        **{type(each).__name__: split(each) for each in splitters},
        **{
            f"{type(each).__name__}, a tenth": split(each, tenth)
            for each in (*pairwise, sd.SupportPointSplit(**seed))
        },
    }
    if container in ("pandas", "polars"):
        works["trace_leaks"] = partial(
            sd.trace_leaks,
            lambda data: data[NUMBERS[2:]],
            X,
            target="x1",
            time="x0",
            **seed,
        )
    return works


def calls(repeats: int) -> None:
    """Take medians over seeds: a candidate near `alpha` needs all its simulations."""
    seconds, baselines = defaultdict(list), {}
    for n_rows in SIZES:
        fits, times = public_calls("NumPy", n_rows)["cross_validate"], []
        for container, state in product(CONTAINERS, range(repeats)):
            for name, work in public_calls(container, n_rows, state).items():
                times.append(cpu_seconds(fits))
                seconds[name, n_rows, container].append(cpu_seconds(work))
        baselines[n_rows] = np.median(times)
    wide = pd.Series(seconds).map(np.median).unstack([1, 2], sort=False)
    ratios = wide.div(pd.Series(baselines), level=0)
    ratios["growth", "most"] = (wide[SIZES[1]] / wide[SIZES[0]]).max(axis=1)
    show("Seconds for cross_validate of a ridge on the array", pd.Series(baselines))
    show(
        f"Ratios to those, and growth for {SIZES[1] // SIZES[0]} times the rows", ratios
    )


if __name__ == "__main__":
    parts = {"ridge": ridge, "boosting": boosting, "calls": calls}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", help=", ".join(parts))
    parser.add_argument("--repeats", type=int, default=3)
    options = parser.parse_args()
    warnings.simplefilter("ignore", sd.SplitWarning)
    with threadpool_limits(1):
        for part in options.parts or parts:
            parts[part](options.repeats)
