"""What the two audits cost beside the fits that a user makes anyway, in CPU seconds."""

import argparse
import time
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from common import show
from scale import normal
from sklearn.ensemble import HistGradientBoostingRegressor
from sklearn.linear_model import Ridge
from sklearn.model_selection import KFold, cross_validate
from threadpoolctl import threadpool_limits

import sklearn_splitdiag as sd

Contests = dict[str, tuple[Callable[[], Any], Callable[[], Any]]]


def ridge() -> Contests:
    n_rows, rng = 200_000, np.random.default_rng(1)
    (X, y), sites = normal(n_rows, 20), rng.choice(rng.random((300, 2)), n_rows)
    maps = {
        "no coords": None,
        "an even sample": rng.random((n_rows, 2)),
        "300 clusters": sites + rng.normal(0, 0.005, sites.shape),
        "300 sites": sites,
    }
    audit = partial(sd.audit_score, Ridge(), X, y, random_state=0)
    fits = partial(cross_validate, Ridge(), X, y)
    return {
        f"audit_score, 200,000 × 20, {name}": (partial(audit, coords=coords), fits)
        for name, coords in maps.items()
    }


def boosting() -> Contests:
    (X, y), short = normal(1_000_000, 20), normal(100_000, 20)
    sides = X[200_000:], X[:200_000], y[200_000:], y[:200_000]
    model = HistGradientBoostingRegressor(early_stopping=False)
    cv = KFold(5, shuffle=True, random_state=0)
    return {
        "audit_split with leaks, 1,000,000 × 20, against one fit": (
            partial(sd.audit_split, *sides, random_state=0),
            partial(model.fit, X, y),
        ),
        "audit_score, 100,000 × 20": (
            partial(sd.audit_score, model, *short, cv=cv, random_state=0),
            partial(cross_validate, model, *short, cv=cv),
        ),
    }


def cpu_seconds(work: Callable[[], Any]) -> float:
    start = time.process_time()
    work()
    return time.process_time() - start


def report(title: str, contests: Contests, repeats: int) -> None:
    best = {
        name: np.min([list(map(cpu_seconds, pair)) for _ in range(repeats)], axis=0)
        for name, pair in contests.items()
    }
    table = pd.DataFrame(best, index=["audit", "fits"]).T
    show(title, table.assign(ratio=table["audit"] / table["fits"]))


if __name__ == "__main__":
    parts = {"ridge": ridge, "boosting": boosting}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", help=", ".join(parts))
    parser.add_argument("--repeats", type=int, default=3)
    options = parser.parse_args()
    with threadpool_limits(1):
        for part in options.parts or parts:
            report(part, parts[part](), options.repeats)
