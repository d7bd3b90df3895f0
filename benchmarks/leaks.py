"""How often find_leaks is right, how good its cures are, and what it costs.

Name the parts to run: panels, honest, folds, planted, cures, speed. By default all run.
"finding" is the share of cases with a finding, and "condition" that with only a
condition. Columns that restate y are measured in features.py.
"""

import argparse
import contextlib
import io
import time
import warnings
from collections.abc import Iterator
from functools import cache, partial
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

from sklearn_splitdiag import Leaks, find_groups, find_leaks
from sklearn_splitdiag._leaks.result import make_leaks
from sklearn_splitdiag._leaks.search import check_leaks, search_leaks
from sklearn_splitdiag._permutation.workers import Workers
from sklearn_splitdiag._schemes.split import Split
from sklearn_splitdiag._table.dataset import Dataset

SETS = list(tables.SETS)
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


def ranked(leaks: Leaks, is_found: bool) -> dict[str, Any]:
    is_asked = bool(leaks.conditions) and not is_found
    return {"finding": is_found, "condition": is_asked, "leaks": leaks}


def judged(
    sides: Sides, seed: int, options: Options, kinds: Any = None, time: Any = None
) -> dict[str, Any]:
    leaks = find_leaks(*sides, time=time, random_state=seed)
    found = leaks.findings["kind"].isin(kinds).any() if kinds else leaks.found
    # The peers are slow, so they see each case once.
    others = peers(sides) if options.peers and seed == 0 else {}
    return ranked(leaks, found) | others


def report(
    title: str, cases: list[dict[str, Any]], by: list[str], are_leaks: bool
) -> None:
    """Show the rates, and list the cases that are not plainly right."""
    table = pd.DataFrame(cases).drop(columns=["leaks", "table"]).groupby(by, sort=False)
    show(title, table.mean().astype(float).assign(cases=table.size()))
    names = [
        f"{c['table']} {'/'.join(c['leaks'].findings['kind'])}".strip()
        + " (condition)" * c["condition"]
        for c in cases
        if c["finding"] != are_leaks or c["condition"]
    ]
    print(pd.Series(names, dtype=object).value_counts().to_dict())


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
        for e in tables.SETS[p]["panels"]
        for s in range(options.draws)
    ):
        X, y, entity = tables.panel(entry, seed)
        case = {"set": part, "table": tables.name_of(entry)}
        # A name that says "id" would be a hint.
        X, ids = X.drop(columns=entity), X[entity]
        for form, values in {"number": ids, "text": "e" + ids.astype(str)}.items():
            leaks = find_leaks(*by_row(X.assign(q=values), y, seed), random_state=seed)
            named.append({**case, "id": form, **ranked(leaks, names(leaks, "q"))})
        if is_harmful(entry):
            dropped.append({**case, **judged(by_row(X, y, seed), seed, options)})
        for form, table in {"kept": X.assign(q=ids), "dropped": X}.items():
            result = judged(
                by_group(table, y, ids, seed),
                seed,
                options,
                ("copies", "near_copies", "neighbours"),
            )
            result["finding"] |= names(result["leaks"], "q")
            other = result["leaks"].found and not result["finding"]
            grouped.append({**case, "id": form, **result, "other findings": other})
    report("Panels split by row: the id is named", named, ["set", "id"], True)
    report("Harmful panels without their id", dropped, ["set"], True)
    report("Panels split by entity: false alarms", grouped, ["set", "id"], False)


def independent(options: Options) -> Iterator[tuple[dict[str, str], Any, Any, int]]:
    for part in options.sets:
        for entry in tables.SETS[part]["independent"] + tables.SETS[part]["generated"]:
            for seed in range(options.draws):
                case = {"set": part, "table": tables.name_of(entry)}
                yield case, *tables.independent(entry, seed), seed


def honest(options: Options) -> None:
    cases = [
        case | judged(by_row(X, y, seed), seed, options)
        for case, X, y, seed in independent(options)
    ]
    report("Tables of independent rows: false alarms", cases, ["set"], False)


def folds(options: Options) -> None:
    cases = []
    for case, X, y, seed in independent(options):
        dataset = Dataset.read(X, y)
        cv = KFold([5, 10, 3][seed % 3], shuffle=True, random_state=seed)
        splits = [Split(dataset, *sides) for sides in cv.split(X)]
        search = search_leaks(splits, check_leaks(True), Workers(), raises=True)
        leaks = make_leaks(search, splits)
        cases.append(case | ranked(leaks, leaks.found))
    report("Folds of independent rows: false alarms", cases, ["set"], False)


def planted(options: Options) -> None:
    leaky, twins = [], []
    for part, seed in ((p, s) for p in options.sets for s in range(options.draws)):
        for table, make in makers(part):
            for case in make(seed):
                wanted = [case.kind] if case.is_leak else None
                (leaky if case.is_leak else twins).append(
                    {"set": part, "case": case.name, "table": f"{table} {case.name}"}
                    | judged(case.sides, seed, options, wanted, case.time)
                )
    report("Planted leaks, found under the right kind", leaky, ["set", "case"], True)
    report("Their honest twins: false alarms", twins, ["set", "case"], False)


def cures(options: Options) -> None:
    results = {}
    for part, entry in (
        (p, e) for p in options.sets for e in tables.SETS[p]["panels"] if is_harmful(e)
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


if __name__ == "__main__":
    every = panels, honest, folds, planted, cures, speed
    parts = {part.__name__: part for part in every}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", default=list(parts))
    parser.add_argument("--sets", nargs="*", default=SETS, choices=SETS)
    parser.add_argument("--draws", type=int, default=3, help="splits of each table")
    parser.add_argument("--peers", action="store_true", help="run cleanlab too")
    arguments = parser.parse_args()
    for name in arguments.parts:
        parts[name](arguments)
