"""Balanced splits: their KS distance, their speed beside Twinning, and fairness."""

import numpy as np
import pandas as pd
from common import diamonds_numeric, extra_bytes, load, one_hot, seconds, show
from twinning import twin

from sklearn_splitdiag import DiagnosedShuffleSplit, ks_distance


def rows_tested(
    X: pd.DataFrame, y: pd.Series | None, seed: int, criterion: str = "balanced"
) -> np.ndarray:
    cv = DiagnosedShuffleSplit(1, test_size=0.2, criterion=criterion, random_state=seed)
    return next(cv.split(X, y))[1]


def report_distances(n_seeds: int = 10) -> None:
    table = diamonds_numeric()
    X, y, coded = table.drop(columns="price"), table["price"], one_hot(table)
    ways = {
        "ks": lambda seed: rows_tested(X, y, seed, "ks"),
        "twinning": lambda seed: twin(coded, r=5, u1=seed).astype(int),
        "balanced": lambda seed: rows_tested(X, y, seed),
        "balanced, no y": lambda seed: rows_tested(table, None, seed),
    }
    distances = pd.DataFrame(
        {
            name: [
                ks_distance(table.drop(t), table.loc[t])
                for t in map(way, range(n_seeds))
            ]
            for name, way in ways.items()
        }
    )
    summary = distances.agg(["mean", "max"]).T
    show(
        "Largest KS distance on the numeric columns of diamonds",
        summary.assign(ratio_to_ks=summary["mean"] / distances["ks"].mean()),
    )


def report_speed() -> None:
    table = load("ggplot2", "diamonds")
    coded, rng = one_hot(table), np.random.default_rng(0)
    larger = pd.concat([table] * 10, ignore_index=True)
    numbers = larger.select_dtypes("number").columns
    larger[numbers] = larger[numbers] * rng.normal(1, 0.01, (len(larger), len(numbers)))
    costs = {"twinning": [seconds(lambda: twin(coded, r=5, u1=0)), np.nan]}
    for name, rows in {"balanced": table, "balanced, 10 × the rows": larger}.items():
        X, y = rows.drop(columns="price"), rows["price"]

        def work(X: pd.DataFrame = X, y: pd.Series = y) -> None:
            rows_tested(X, y, 0)

        costs[name] = [seconds(work), extra_bytes(work) / 1e6]
    measured = pd.DataFrame(costs, index=["s", "MB"]).T
    show(
        "All ten columns of diamonds",
        measured.join((measured / measured.loc["balanced"]).add_suffix(" ratio")),
    )


def report_fairness(n_splits: int = 300) -> None:
    rows = {}
    for package, name, target in (
        ("ggplot2", "diamonds", "price"),
        ("AER", "CPS1988", "wage"),
        ("modeldata", "wa_churn", "churn"),
    ):
        X = load(package, name).sample(600, random_state=0)
        outlying = np.abs(
            pd.DataFrame(one_hot(X)).apply(lambda c: (c - c.mean()) / c.std())
        )
        y = X.pop(target)
        cv = DiagnosedShuffleSplit(
            n_splits, test_size=0.2, criterion="balanced", random_state=0
        )
        chances = (
            np.bincount(np.concatenate([t for _, t in cv.split(X, y)]), minlength=600)
            / n_splits
        )
        rows[name] = {
            "least": chances.min(),
            "most": chances.max(),
            "spread": chances.std(),
            "12 most outlying": chances[outlying.max(axis=1).nlargest(12).index].mean(),
            "passing Lambda": np.mean([d.passed for d in cv.diagnose(X, y)]),
        }
    spread = np.sqrt(0.16 / n_splits)
    show(
        f"Chance of being tested (random splits: 0.2, spread {spread:.3f})",
        pd.DataFrame(rows).T,
    )


def main() -> None:
    report_distances()
    report_speed()
    report_fairness()


if __name__ == "__main__":
    main()
