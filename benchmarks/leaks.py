"""How often find_leaks is right, how good its cures are, and what it costs.

Name the parts to run: panels, honest, folds, planted, cures, speed, constants. By
default all run. With --kinds, only those kinds are planted and only they count.
"""

import argparse
import ast
import contextlib
import io
import time
import warnings
from collections.abc import Iterator
from functools import cache, partial
from pathlib import Path
from typing import Any

import leaks_tables as tables
import numpy as np
import pandas as pd
from common import extra_bytes, one_hot, show
from leaks_planted import Sides, by_row, makers
from sklearn.datasets import make_friedman1
from sklearn.ensemble import RandomForestRegressor
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.model_selection import (
    GroupKFold,
    KFold,
    cross_val_predict,
    cross_val_score,
)
from sklearn.preprocessing import scale

import sklearn_splitdiag
from sklearn_splitdiag import Leaks, find_groups, find_leaks
from sklearn_splitdiag._leaks.result import make_leaks
from sklearn_splitdiag._leaks.search import check_leaks, search_leaks
from sklearn_splitdiag._permutation.workers import Workers
from sklearn_splitdiag._schemes.split import Split
from sklearn_splitdiag._table.dataset import Dataset

SETS = ["core", "further", "aside"]
HARMFUL = 1.1
FOREST = RandomForestRegressor(30, random_state=0)
# The peers only list rows, so they get the share from which find_leaks counts copies.
PEER_SHARE = 0.01

Options = argparse.Namespace


def by_group(X: pd.DataFrame, y: pd.Series, groups: pd.Series, seed: int) -> Sides:
    held = groups.isin(groups.drop_duplicates().sample(frac=0.2, random_state=seed))
    return [X[~held], X[held], y[~held], y[held]]


def peers(split: Sides) -> dict[str, bool]:
    """Say whether exact matching, and cleanlab's near duplicates, cross the split."""
    from cleanlab import Datalab

    X = pd.concat([pd.DataFrame(side) for side in split[:2]], ignore_index=True)
    n_train = len(split[0])
    hashes = pd.util.hash_pandas_object(X, index=False)
    if isinstance(split[0], list):
        features = (
            TfidfVectorizer(max_features=2000).fit_transform(X.iloc[:, 0]).toarray()
        )
    else:
        dates = X.select_dtypes("datetime")
        features = scale(one_hot(X.assign(**dates.astype("int64"))))
    lab = Datalab({"row": np.arange(len(X))}, verbosity=0)
    with (
        contextlib.redirect_stdout(io.StringIO()),
        warnings.catch_warnings(action="ignore"),
    ):
        lab.find_issues(features=features, issue_types={"near_duplicate": {}})
    near = lab.get_issues("near_duplicate")["near_duplicate_sets"][n_train:]
    return {
        "exact matching": hashes[n_train:].isin(hashes[:n_train]).mean() >= PEER_SHARE,
        "cleanlab": np.mean([min(rows, default=n_train) < n_train for rows in near])
        >= PEER_SHARE,
    }


def judged(
    sides: Sides, seed: int, options: Options, kinds: Any = None, time: Any = None
) -> dict[str, Any]:
    leaks = find_leaks(*sides, time=time, random_state=seed)
    found = leaks.findings["kind"].isin(kinds or options.kinds).any()
    # The peers are slow, so they see each case once.
    others = peers(sides) if options.peers and seed == 0 else {}
    return {"find_leaks": found, **others, "leaks": leaks}


def rates(cases: list[dict[str, Any]], by: list[str]) -> pd.DataFrame:
    grouped = (
        pd.DataFrame(cases).drop(columns=["leaks", "table"]).groupby(by, sort=False)
    )
    return grouped.mean().astype(float).assign(cases=grouped.size())


def listed(title: str, cases: list[dict[str, Any]], found: bool) -> None:
    names = [
        f"{c['table']} {'/'.join(c['leaks'].findings['kind'])}".strip()
        for c in cases
        if c["find_leaks"] == found
    ]
    print(f"{title}: {pd.Series(names, dtype=object).value_counts().to_dict()}")


def error(X: np.ndarray, y: pd.Series, groups: Any = None) -> float:
    cv = KFold(5) if groups is None else GroupKFold(5, shuffle=True, random_state=0)
    predicted = cross_val_predict(FOREST, X, y, groups=groups, cv=cv)
    return float(np.sqrt(np.mean((predicted - y) ** 2)))


@cache
def errors(entry: str) -> tuple[float, float]:
    """Give a forest's error by row and by entity, with the id dropped."""
    X, y, entity = tables.panel(entry, 0)
    features = one_hot(X.drop(columns=entity))
    return error(features, y), error(features, y, X[entity])


def is_harmful(entry: str) -> bool:
    return errors(entry)[1] >= HARMFUL * errors(entry)[0]


def names(leaks: Leaks, column: str) -> bool:
    return column in leaks.findings.query("kind == 'column'")["column"].tolist()


def panels(options: Options) -> None:
    named, dropped, grouped = [], [], []
    for part, entry, seed in (
        (p, e, s)
        for p in options.sets
        for e in tables.PANELS[p]
        for s in range(options.draws)
    ):
        X, y, entity = tables.panel(entry, seed)
        case = {"set": part, "table": tables.name_of(entry)}
        # A name that says "id" would be a hint.
        X, ids = X.drop(columns=entity), X[entity]
        for form, values in {"number": ids, "text": "e" + ids.astype(str)}.items():
            leaks = find_leaks(*by_row(X.assign(q=values), y, seed), random_state=seed)
            named.append(
                {**case, "id": form, "find_leaks": names(leaks, "q"), "leaks": leaks}
            )
        if is_harmful(entry):
            dropped.append({**case, **judged(by_row(X, y, seed), seed, options)})
        for form, table in {"kept": X.assign(q=ids), "dropped": X}.items():
            result = judged(
                by_group(table, y, ids, seed),
                seed,
                options,
                ("copies", "near_copies", "neighbours"),
            )
            result["find_leaks"] |= names(result["leaks"], "q")
            other = result["leaks"].found and not result["find_leaks"]
            grouped.append({**case, "id": form, **result, "other findings": other})
    show("Panels split by row: the id is named", rates(named, ["set", "id"]))
    listed("Missed", named, False)
    show("Harmful panels without their id: a leak is found", rates(dropped, ["set"]))
    listed("Missed", dropped, False)
    show("Panels split by entity: false alarms", rates(grouped, ["set", "id"]))
    listed("False alarms", grouped, True)


def independent(options: Options) -> Iterator[tuple[dict[str, str], Any, Any, int]]:
    for part in options.sets:
        for entry in (*tables.INDEPENDENT[part], *tables.GENERATED[part]):
            for seed in range(options.draws):
                case = {"set": part, "table": tables.name_of(entry)}
                yield case, *tables.independent(entry, seed), seed


def honest(options: Options) -> None:
    cases = [
        case | judged(by_row(X, y, seed), seed, options)
        for case, X, y, seed in independent(options)
    ]
    for case in cases:
        case["conditions"] = bool(case["leaks"].conditions)
    show("Tables of independent rows: false alarms", rates(cases, ["set"]))
    listed("False alarms", cases, True)
    print(
        "Conditions:",
        {c["table"]: c["leaks"].conditions for c in cases if c["conditions"]},
    )


def folds(options: Options) -> None:
    cases = []
    for case, X, y, seed in independent(options):
        dataset = Dataset.read(X, y)
        cv = KFold([5, 10, 3][seed % 3], shuffle=True, random_state=seed)
        splits = [Split(dataset, *sides) for sides in cv.split(X)]
        search = search_leaks(splits, options.kinds, seed, Workers(), raises=True)
        leaks = make_leaks(search, splits)
        cases.append(case | {"find_leaks": leaks.found, "leaks": leaks})
    show("Folds of independent rows: false alarms", rates(cases, ["set"]))
    listed("False alarms", cases, True)


def planted(options: Options) -> None:
    leaky, twins = [], []
    for part, seed in ((p, s) for p in options.sets for s in range(options.draws)):
        for table, kinds, make in makers(part):
            for case in make(seed) if kinds & set(options.kinds) else ():
                wanted = [case.kind] if case.is_leak else None
                (leaky if case.is_leak else twins).append(
                    {"set": part, "case": case.name, "table": f"{table} {case.name}"}
                    | judged(case.sides, seed, options, wanted, case.time)
                )
    if leaky:
        show(
            "Planted leaks: found, and of the right kind", rates(leaky, ["set", "case"])
        )
        listed("Missed", leaky, False)
    if twins:
        show("Their honest twins: false alarms", rates(twins, ["set", "case"]))
        listed("False alarms", twins, True)


def cures(options: Options) -> None:
    results = {}
    for part, entry in (
        (p, e) for p in options.sets for e in tables.PANELS[p] if is_harmful(e)
    ):
        X, y, entity = tables.panel(entry, 0)
        ids, X = X[entity], X.drop(columns=entity)
        features, scoring = one_hot(X), "neg_root_mean_squared_error"
        leaks = find_leaks(
            *by_row(features, y, 0), estimator=FOREST, scoring=scoring, random_state=0
        )
        cv = GroupKFold(5, shuffle=True, random_state=0)
        truth = cross_val_score(
            FOREST, features, y, groups=ids, cv=cv, scoring=scoring
        ).mean()
        ratio = error(features, y, find_groups(X, y, random_state=0)) / errors(entry)[1]
        results[part, tables.name_of(entry)] = {
            "harm": errors(entry)[1] / errors(entry)[0],
            "error by find_groups / by entity": ratio,
            "off by": abs(ratio - 1),
            "gap closed by the price": (leaks.score - leaks.score_without_leaks)
            / (leaks.score - truth),
        }
    table = pd.DataFrame(results).T
    show("Cures, with the id dropped", table)
    show("Their medians", table.groupby(level=0, sort=False).median())


def cpu_seconds(work: Any) -> float:
    start = time.process_time()
    work()
    return time.process_time() - start


def speed(options: Options) -> None:
    costs = {}
    for n_rows in (3000, 100_000, 1_000_000):
        sides = by_row(*make_friedman1(n_rows, 20, noise=1, random_state=0), 0)
        search = partial(find_leaks, *sides, random_state=0)
        costs[n_rows] = {
            "CPU seconds": min(cpu_seconds(search) for _ in range(2)),
            "MB": extra_bytes(search) / 1e6,
        }
    show("find_leaks on 20 columns, by rows", pd.DataFrame(costs).T)


def constants(options: Options) -> None:
    """Count the numbers in the source but 0, 1 and 2, be they tuned or only sizes."""
    root = Path(sklearn_splitdiag.__file__).parent / "_leaks"
    counts = pd.Series(
        {
            path.relative_to(root): sum(
                type(node.value) in (int, float) and node.value not in (0, 1, 2)
                for node in ast.walk(ast.parse(path.read_text()))
                if isinstance(node, ast.Constant)
            )
            for path in root.rglob("*.py")
        }
    )
    by_folder = counts.groupby(
        lambda path: path.parts[0] if path.parts[1:] else "."
    ).sum()
    show(f"Constants in _leaks: {counts.sum()}", by_folder)


if __name__ == "__main__":
    every = panels, honest, folds, planted, cures, speed, constants
    parts = {part.__name__: part for part in every}
    kinds = check_leaks(True)
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", default=list(parts))
    parser.add_argument("--sets", nargs="*", default=SETS, choices=SETS)
    parser.add_argument("--kinds", nargs="*", default=kinds, choices=kinds)
    parser.add_argument("--draws", type=int, default=3, help="splits of each table")
    parser.add_argument("--peers", action="store_true", help="run cleanlab too")
    arguments = parser.parse_args()
    for name in arguments.parts:
        if name not in ("panels", "cures") or {"column", "neighbours"} & {
            *arguments.kinds
        }:
            parts[name](arguments)
