"""What strata and groups cost, beside a plain test, and how true they are.

``python schemes.py costs growth linked`` runs the timings alone.
"""

import sys
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from common import diamonds_numeric, load, race, show
from sklearn.model_selection import GroupKFold, train_test_split

from sklearn_splitdiag import (
    DiagnosedShuffleSplit,
    audit_split,
    diagnose_split,
    diagnosed_train_test_split,
)
from sklearn_splitdiag._table.groups import read_groups


def jobs(
    table: pd.DataFrame, stratify: pd.Series | None, groups: np.ndarray | None
) -> dict[str, Callable[[], Any]]:
    """Give the drawing of a split that passes, and both tests of that split."""
    draw = partial(
        diagnosed_train_test_split,
        test_size=0.2,
        stratify=stratify,
        groups=groups,
        random_state=0,
    )
    train, test, _, _, *extra = draw(table, None, groups, stratify)
    options = {
        "groups_train": extra[0],
        "groups_test": extra[1],
        "stratify": None if stratify is None else tuple(extra[2:]),
    }
    return {
        "test by lambda": partial(diagnose_split, train, test, **options),
        "test by ks": partial(diagnose_split, train, test, statistic="ks", **options),
        "draw": partial(draw, table),
    }


def costs(cases: dict[Any, dict[str, Callable[[], Any]]], repeats: int) -> pd.DataFrame:
    """Time each case's jobs: cases × jobs."""
    names = next(iter(cases.values()))
    return pd.DataFrame(
        {
            job: race({k: case[job] for k, case in cases.items()}, repeats)
            for job in names
        }
    )


def report_costs() -> None:
    table, cut = diamonds_numeric(), load("ggplot2", "diamonds")["cut"]
    rng = np.random.default_rng(0)
    few, many = (rng.integers(count, size=len(table)) for count in (1000, 10_000))
    schemes = {
        "plain": (None, None),
        "by cut": (cut, None),
        "by price": (table["price"], None),
        "1,000 groups": (None, few),
        "10,000 groups": (None, many),
        "1,000 groups, by cut": (cut, few),
    }
    times = costs({name: jobs(table, *scheme) for name, scheme in schemes.items()}, 7)
    show("Time on diamonds, as a ratio to a plain split's", times / times.loc["plain"])


def report_growth() -> None:
    rng, cases = np.random.default_rng(0), {}
    for count in (1000, 10_000, 100_000):
        groups = np.repeat(np.arange(count), rng.integers(1, 8, count))
        cases[count] = jobs(
            pd.DataFrame(rng.normal(size=(len(groups), 7))), None, groups
        )
    table = costs(cases, 3)
    show(
        "Growth in time for ten times the groups, of four rows each",
        (table / table.shift()).dropna(),
    )


def report_shares() -> None:
    lectures, rows = load("lme4", "InstEval"), {}
    sizes = np.linspace(1, 80, 40).round().astype(int)
    uneven = pd.DataFrame({"d": np.repeat(np.arange(40), sizes)})
    uneven["x"] = np.random.default_rng(0).normal(size=len(uneven))
    for name, table, stratify in (
        ("InstEval", lectures, None),
        ("InstEval by y", lectures, "y"),
        ("InstEval by service", lectures, "service"),
        ("40 groups of 1 to 80 rows", uneven, None),
    ):
        cv = DiagnosedShuffleSplit(
            300, test_size=0.2, stratify=stratify, random_state=0
        )
        splits = list(cv.split(table, groups=table["d"]))
        tested = np.bincount(
            np.concatenate([t for _, t in splits]), minlength=len(table)
        )
        groups = (
            pd.Series(tested / len(splits)).groupby(table["d"]).agg(["mean", "size"])
        )
        quarters = np.array_split(groups.sort_values("size")["mean"].to_numpy(), 4)
        classes = (
            pd.get_dummies(table[stratify]).to_numpy()
            if stratify
            else np.zeros((len(table), 1))
        )
        rows[name] = {
            "worst size miss": max(abs(len(t) / len(table) - 0.2) for _, t in splits),
            "worst class gap": max(
                np.abs(classes[a].mean(0) - classes[b].mean(0)).max() for a, b in splits
            ),
            "chance, smallest quarter": quarters[0].mean(),
            "chance, largest quarter": quarters[-1].mean(),
        }
    show("Group splits at test_size=0.2, over 300 splits", pd.DataFrame(rows).T)


def report_linked() -> None:
    """Split a million visits by patient, and by patient and device."""
    n_rows, rng = 1_000_000, np.random.default_rng(0)
    patient = rng.integers(200_000, size=n_rows)
    # One visit in twenty uses another patient's device.
    borrowed = rng.random(n_rows) < 0.05
    device = np.where(borrowed, rng.integers(200_000, size=n_rows), patient)
    numbers = pd.DataFrame({"patient": patient, "device": device})
    X, rows = rng.normal(size=(n_rows, 3)), {}
    split = partial(
        diagnosed_train_test_split, X, None, numbers, n_simulations=99, random_state=0
    )
    for kind, both in (("numbers", numbers), ("text", numbers.astype(str))):
        one = both["patient"]
        splitting = race(
            {1: partial(split, groups=one), 2: partial(split, groups=both)}, 2
        )
        reading = race(
            {1: partial(read_groups, [one]), 2: partial(read_groups, [both])}, 2
        )
        train, test = split(groups=both)[4:]
        rows[kind] = {
            "split, two columns to one": splitting[2] / splitting[1],
            "reading the groups alone": reading[2] / reading[1],
            "values on both sides": sum(test[c].isin(train[c]).sum() for c in numbers),
        }
    show("Linked groups on a million rows", pd.DataFrame(rows).T)


def report_false_alarms(count: int = 400) -> None:
    """Test honest splits that are not made quite as the options say."""
    tests = {"lambda": diagnose_split, "audit": partial(audit_split, leaks=False)}
    rows = []
    for seed in range(count):
        rng, quick = (
            np.random.default_rng(seed),
            {"n_simulations": 39, "random_state": seed},
        )
        X = rng.normal(size=(500, 3))
        y = X.sum(axis=1) + rng.normal(size=len(X))
        sides = train_test_split(X, y, stratify=pd.qcut(y, 5), random_state=seed)
        groups = np.repeat(range(60), np.ceil(rng.lognormal(1, 1.5, 60)).astype(int))
        X = rng.normal(size=(60, 4))[groups] + rng.normal(size=(len(groups), 4)) / 2
        a, b = next(GroupKFold(5).split(X, groups=groups))
        for name, test in tests.items():
            binned = test(*sides, stratify=True, **quick)
            fold = test(
                X[a], X[b], groups_train=groups[a], groups_test=groups[b], **quick
            )
            explained = any("One large group" in note for note in fold.notes)
            rows.append(
                {
                    "test": name,
                    "five quantile bins": not binned.passed,
                    "first fold of GroupKFold": not fold.passed,
                    "of which unexplained": not (fold.passed or explained),
                }
            )
    rates = pd.DataFrame(rows).groupby("test").mean()
    show(f"False alarms at alpha=0.05, over {count} splits", rates)


def main() -> None:
    reports = {
        "costs": report_costs,
        "growth": report_growth,
        "linked": report_linked,
        "shares": report_shares,
        "alarms": report_false_alarms,
    }
    for name in sys.argv[1:] or reports:
        reports[name]()


if __name__ == "__main__":
    main()
