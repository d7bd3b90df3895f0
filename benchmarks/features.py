"""How often columns that give y away are named, and their honest twins flagged.

Each leak is made before the split, and its twin from the training rows alone. The
tables that are held out were first run on fixed rules.
"""

import argparse
import time
from collections.abc import Collection
from itertools import product
from typing import Any

import numpy as np
import pandas as pd
from common import show
from features_planted import ENCODED, KINDS, drawn, encode, training_rows
from leaks_tables import GENERATED, INDEPENDENT, PANELS, independent, panel
from sklearn.ensemble import HistGradientBoostingRegressor

from sklearn_splitdiag import find_leaks
from sklearn_splitdiag._leaks import features
from sklearn_splitdiag._leaks.features import prepared_with_y
from sklearn_splitdiag._leaks.kinds import target
from sklearn_splitdiag._leaks.shared import rows_without_copies
from sklearn_splitdiag._schemes.split import Split
from sklearn_splitdiag._table.dataset import Dataset

LOOKS = {"target": target.look, **{kind.name: kind.look for kind in features.KINDS}}


def sides(X: Any, y: Any, is_train: np.ndarray) -> tuple[Any, ...]:
    return X[is_train], X[~is_train], y[is_train], y[~is_train]


def as_split(X: Any, y: Any, is_train: np.ndarray) -> Split:
    parts = sides(X, y, is_train)
    return Split.holdout(Dataset.of_sides(parts[:2], parts[2:]))


def rates(name: str, group: str, draws: int) -> None:
    kind, make, entries = KINDS[name]
    rows = []
    for entry, seed in product(entries[group], range(draws)):
        for case, X, y, is_train in make(entry, np.random.default_rng(seed)):
            ranks = {f[2] for f in own_findings(as_split(X, y, is_train), [kind])}
            found = {"finding": "evident" in ranks, "condition": ranks == {"possible"}}
            rows.append({**case, "table": entry.split()[1], **found})
    results = pd.DataFrame(rows)
    for by in (["leaks"], ["leaks", "form"], ["leaks", "table"]):
        grouped = results.groupby(by)[["finding", "condition"]]
        show(f"{name}, {group} tables", grouped.mean().assign(cases=grouped.size()))


def own_findings(split: Split, kinds: Collection[str] = LOOKS) -> list[tuple]:
    with np.errstate(all="ignore"):
        looks = (LOOKS[kind](split, np.random.default_rng(0)) for kind in kinds)
        return [(f.kind, f.column, f.certainty) for look in looks for f in look]


def false_alarms(draws: int) -> None:
    rows = []
    for group, seed in product(INDEPENDENT, range(draws)):
        tables = {
            e: independent(e, seed) for e in (*INDEPENDENT[group], *GENERATED[group])
        }
        panels = {e: panel(e, seed)[:2] for e in PANELS[group]}
        for entry, (X, y) in {**tables, **panels}.items():
            split = as_split(X, y, training_rows(len(X), np.random.default_rng(seed)))
            found, prepared = own_findings(split), prepared_with_y(split)
            if found or prepared:
                print(entry, seed, found, prepared)
            ranks = {certainty for *_, certainty in found}
            rows.append(
                (group, "evident" in ranks, ranks == {"possible"}, bool(prepared))
            )
    results = pd.DataFrame(
        rows, columns=["group", "finding", "condition", "seen as prepared"]
    )
    show("Untouched tables", results.groupby("group").agg(["sum", "size"]))


def prices(draws: int) -> None:
    """Compare the price of an encoding with its honest twin's score on that split."""
    rows = []
    model = HistGradientBoostingRegressor(max_iter=30)
    for entry, form, seed in product(
        ENCODED["tuning"], ("mean", "leave one out"), range(draws)
    ):
        rng = np.random.default_rng(seed)
        X, y, column = drawn(entry, rng)
        is_train = training_rows(len(X), rng)
        leaky, twin = (
            sides(
                X.assign(
                    encoded=encode(form, X[column], y, is_train | leaks, 0),
                    **{column: pd.factorize(X[column])[0]},
                ),
                y,
                is_train,
            )
            for leaks in (True, False)
        )
        found = find_leaks(*leaky, estimator=model, random_state=seed)
        honest = model.fit(twin[0], twin[2]).score(twin[1], twin[3])
        rows.append(
            (entry.split()[1], form, found.score, found.score_without_leaks, honest)
        )
    results = pd.DataFrame(
        rows, columns=["table", "form", "reported", "priced", "twin"]
    )
    show("R2", results.groupby(["table", "form"]).mean())


def speed(n_rows: int) -> None:
    rng = np.random.default_rng(0)
    normal = rng.normal(size=(n_rows, 20))
    y = normal[:, :5].sum(axis=1) + rng.normal(size=n_rows)
    mixed = np.c_[
        normal[:, :7].round(2),
        normal[:, 7:13],
        rng.poisson(np.arange(1, 8), (n_rows, 7)),
    ]
    cases = {
        "normal": (normal, y),
        "mixed": (mixed, y),
        "mixed, classes": (mixed, y > 0),
    }
    for entry in (
        "modeldata ames Sale_Price",
        "modeldata credit_data Status",
        "modeldata cells class",
    ):
        cases[entry.split()[1]] = independent(entry, 0)
    rows = {}
    for name, (X, y) in cases.items():
        is_train = training_rows(len(X), rng)
        split = as_split(X, y, is_train)
        # Other kinds need these too.
        split.derived(rows_without_copies)
        start = time.process_time()
        own_findings(split)
        middle = time.process_time()
        find_leaks(*sides(X, y, is_train), random_state=0)
        own, whole = middle - start, time.process_time() - middle
        rows[name] = {
            "rows": len(X),
            "these kinds": own,
            "find_leaks": whole,
            "added": own / (whole - own),
        }
    show("CPU seconds", pd.DataFrame(rows).T)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "parts", nargs="*", default=[*KINDS, "alarms", "prices", "speed"]
    )
    parser.add_argument("--draws", type=int, default=2)
    parser.add_argument("--rows", type=int, default=1_000_000, help="for speed")
    parser.add_argument("--tables", nargs="+", default=["tuning", "held out"])
    arguments = parser.parse_args()
    for part in arguments.parts:
        if part in KINDS:
            for group in arguments.tables:
                rates(part, group, arguments.draws)
        elif part == "speed":
            speed(arguments.rows)
        else:
            {"alarms": false_alarms, "prices": prices}[part](arguments.draws)


if __name__ == "__main__":
    main()
