"""What strata and groups cost, beside a plain test."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from common import diamonds_numeric, load, race, show

from sklearn_splitdiag import (
    DiagnosedShuffleSplit,
    diagnose_split,
    diagnosed_train_test_split,
)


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


def main() -> None:
    report_costs()
    report_growth()
    report_shares()


if __name__ == "__main__":
    main()
