"""Multi-label strata, beside iterative-stratification and random splits.

``python labels.py speed`` runs the timings alone.
"""

import sys
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from common import load, race, show
from iterstrat.ml_stratifiers import (
    MultilabelStratifiedKFold,
    MultilabelStratifiedShuffleSplit,
)
from scipy import sparse
from sklearn.datasets import make_multilabel_classification
from sklearn.model_selection import GroupShuffleSplit, KFold, ShuffleSplit

import sklearn_splitdiag as sd
from sklearn_splitdiag._schemes.building import build_scheme
from sklearn_splitdiag._schemes.layout import Holdout
from sklearn_splitdiag._schemes.strata import read_stratify
from sklearn_splitdiag._table.inputs import Inputs

PEER = "iterative-stratification"
QUICK = {"n_simulations": 19, "stratify": True}
Pairs = Iterator[tuple[np.ndarray, np.ndarray]]


def falling(n_rows: int, seed: int = 0, topics: int = 0) -> np.ndarray:
    """Make 50 labels that fall from 30% to 0.2%, correlated within any topics."""
    rng = np.random.default_rng(seed)
    scores = rng.normal(size=(n_rows, 50))
    if topics:
        scores += rng.normal(size=(n_rows, topics))[:, np.arange(50) % topics]
    ranks = scores.argsort(axis=0).argsort(axis=0)
    return (ranks < rng.binomial(n_rows, np.geomspace(0.3, 0.002, 50))).astype(int)


def other_tables() -> dict[str, np.ndarray]:
    """Give label sets of other shapes, on which nothing was tuned."""
    films = load("dslabs", "movielens").drop_duplicates("movieId")
    genres = films["genres"].str.get_dummies().to_numpy()
    made = make_multilabel_classification(
        1000, n_classes=30, n_labels=4, random_state=0
    )
    return {
        "MovieLens genres": genres,
        "MovieLens genres, 600 films": genres[::15][:600],
        "make_multilabel_classification": made[1],
    }


def measure(Y: np.ndarray, pairs: Pairs, share: float) -> dict[str, float]:
    """Average each measure over the test sets. Misses of shares are in points."""
    Y = Y[:, Y.any(axis=0)]
    rows = []
    for _, test in pairs:
        miss = 100 * np.abs(Y[test].mean(axis=0) - Y.mean(axis=0))
        rows.append(
            {
                "labels untested": np.sum(~Y[test].any(axis=0)),
                "mean miss": miss.mean(),
                "worst miss": miss.max(),
                "relative miss": np.mean(miss / Y.mean(axis=0)),
                "size miss": np.floor(abs(len(test) - share * len(Y)) + 1e-9),
            }
        )
    return dict(pd.DataFrame(rows).mean())


def compare(tables: list[np.ndarray], splitters: dict[str, Any]) -> pd.DataFrame:
    rows = []
    for seed, Y in enumerate(tables):
        X = np.random.default_rng(seed).normal(size=(len(Y), 2))
        for name, make in splitters.items():
            pairs = make(random_state=seed).split(X, Y)
            rows.append({"splitter": name, **measure(Y, pairs, 0.2)})
    return pd.DataFrame(rows).groupby("splitter", sort=False).mean()


def report_shares() -> None:
    holdouts = {
        "ours": partial(sd.DiagnosedShuffleSplit, 3, test_size=0.2, **QUICK),
        PEER: partial(MultilabelStratifiedShuffleSplit, 3, test_size=0.2),
        "random": partial(ShuffleSplit, 3, test_size=0.2),
    }
    folds = {
        "ours": partial(sd.DiagnosedKFold, 5, **QUICK),
        PEER: partial(MultilabelStratifiedKFold, 5, shuffle=True),
        "random": partial(KFold, 5, shuffle=True),
    }
    cases = {
        f"{n:,} rows": [falling(n, seed) for seed in range(count)]
        for n, count in ((500, 10), (1000, 10), (2000, 10), (10_000, 3))
    }
    cases["2,000 rows, correlated"] = [falling(2000, seed, 5) for seed in range(10)]
    cases |= {name: [Y] * 3 for name, Y in other_tables().items()}
    for title, splitters in (("test_size=0.2", holdouts), ("five folds", folds)):
        results = {name: compare(tables, splitters) for name, tables in cases.items()}
        show(f"Label shares, {title}", pd.concat(results))


def report_groups() -> None:
    Y, groups = falling(2000), np.random.default_rng(0).integers(400, size=2000)
    X, options = np.arange(2000.0)[:, None], {"test_size": 0.2, "random_state": 0}
    splitters = {
        "ours": sd.DiagnosedShuffleSplit(30, **options, **QUICK),
        "random": GroupShuffleSplit(30, **options),
    }
    rows = {k: measure(Y, cv.split(X, Y, groups), 0.2) for k, cv in splitters.items()}
    show("Label shares of 2,000 rows in 400 groups", pd.DataFrame(rows).T)


def draw(Y: Any, n_splits: int = 1, seed: int = 0) -> np.ndarray:
    """Read the labels and draw holdouts, without their test: rows × splits."""
    data = Inputs.whole(np.empty((Y.shape[0], 1)), Y)
    by = read_stratify(True, data, takes_arrays=False)
    scheme = build_scheme(Holdout.of(data.n_rows, 0.2, None, 0), by, None)
    return scheme.draw(n_splits, np.random.default_rng(seed))


def report_chances() -> None:
    Y = falling(2000)
    chances = pd.Series(draw(Y, 2000).mean(axis=1))
    rarest = np.where(Y, Y.sum(axis=0), len(Y)).min(axis=1)
    kinds = pd.cut(rarest, [0, 2, 10, 100, len(Y) - 1, len(Y)])
    table = chances.groupby(kinds, observed=True).agg(["size", "min", "mean", "max"])
    show("A row's chance of a test at 0.2, by the rows of its rarest label", table)


def report_false_alarms(count: int = 300) -> None:
    Y, rng = falling(1000), np.random.default_rng(0)
    X = Y @ rng.normal(size=(50, 4)) + rng.normal(size=(len(Y), 4))
    peer = MultilabelStratifiedShuffleSplit(count, test_size=0.2, random_state=0)
    splits = {
        "ours": [(side == 0, side == 1) for side in draw(Y, count).T],
        PEER: list(peer.split(X, Y)),
    }
    tests: dict[str, Callable[..., Any]] = {
        "lambda": sd.diagnose_split,
        "ks": partial(sd.diagnose_split, statistic="ks"),
        "audit": partial(sd.audit_split, leaks=False),
    }
    rates = {
        maker: {
            name: np.mean(
                [
                    not test(X[a], X[b], Y[a], Y[b], random_state=seed, **QUICK).passed
                    for seed, (a, b) in enumerate(pairs)
                ]
            )
            for name, test in tests.items()
        }
        for maker, pairs in splits.items()
    }
    show(f"False alarms at alpha=0.05, over {count} splits", pd.DataFrame(rates).T)


def report_speed() -> None:
    Y = falling(100_000)
    X = np.random.default_rng(0).normal(size=(len(Y), 2))
    peer = MultilabelStratifiedShuffleSplit(1, test_size=0.2, random_state=0)
    whole = partial(sd.diagnosed_train_test_split, X, test_size=0.2, random_state=0)
    works = {
        PEER: lambda: next(peer.split(X, Y)),
        "one draw": partial(draw, Y),
        "one draw, sparse": partial(draw, sparse.csr_array(Y)),
        "64 draws": partial(draw, Y, 64),
        "one split with its test": partial(whole, stratify=Y),
    }
    times = race(works, 3)
    show(f"Time at 100,000 rows, as a ratio to {PEER}'s", times / times[PEER])


def main() -> None:
    reports = {
        "speed": report_speed,
        "shares": report_shares,
        "groups": report_groups,
        "chances": report_chances,
        "alarms": report_false_alarms,
    }
    for name in sys.argv[1:] or reports:
        reports[name]()


if __name__ == "__main__":
    main()
