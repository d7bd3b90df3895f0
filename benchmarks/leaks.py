"""How often find_leaks is right, how good its cures are, and what it costs.

Name the parts to run: panels, honest, planted, cures, speed. By default all run.
"""

import argparse
import contextlib
import io
import warnings
from collections.abc import Iterator
from functools import cache, partial
from typing import Any

import leaks_tables as tables
import numpy as np
import pandas as pd
from cleanlab import Datalab
from common import extra_bytes, load, one_hot, race, seconds, show
from imblearn.over_sampling import SMOTE, RandomOverSampler
from sklearn.datasets import load_digits, make_friedman1
from sklearn.ensemble import RandomForestRegressor
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.model_selection import (
    GroupKFold,
    KFold,
    cross_val_predict,
    cross_val_score,
    train_test_split,
)
from sklearn.preprocessing import scale

from sklearn_splitdiag import Leaks, find_groups, find_leaks

SEEDS = range(3)
SETS = ["core", "further", "aside"]
HARMFUL = 1.1
FOREST = RandomForestRegressor(30, random_state=0)
# The peers only list rows, so they get the share from which find_leaks counts copies.
PEER_SHARE = 0.01

Split = list[Any]


def by_row(X: Any, y: Any, seed: int) -> Split:
    return train_test_split(X, y, test_size=0.2, random_state=seed)


def by_group(X: pd.DataFrame, y: pd.Series, groups: pd.Series, seed: int) -> Split:
    held = groups.isin(groups.drop_duplicates().sample(frac=0.2, random_state=seed))
    return [X[~held], X[held], y[~held], y[held]]


def peers(split: Split) -> dict[str, bool]:
    """Say whether exact matching, and cleanlab's near duplicates, cross the split."""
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


def judged(split: Split, seed: int, kinds: tuple[str, ...] = ()) -> dict[str, Any]:
    leaks = find_leaks(*split, random_state=seed)
    found = leaks.findings["kind"].isin(kinds).any() if kinds else leaks.found
    # The peers are slow, so they see each case once.
    return {"find_leaks": found, **(peers(split) if seed == 0 else {}), "leaks": leaks}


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


def panels(sets: list[str]) -> None:
    named, dropped, grouped = [], [], []
    for part, entry, seed in (
        (p, e, s) for p in sets for e in tables.PANELS[p] for s in SEEDS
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
            dropped.append({**case, **judged(by_row(X, y, seed), seed)})
        for form, table in {"kept": X.assign(q=ids), "dropped": X}.items():
            result = judged(
                by_group(table, y, ids, seed),
                seed,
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


def honest(sets: list[str]) -> None:
    cases = [
        {
            "set": part,
            "table": tables.name_of(entry),
            **judged(by_row(*tables.independent(entry, seed), seed), seed),
        }
        for part in sets
        for entry in (*tables.INDEPENDENT[part], *tables.GENERATED[part])
        for seed in SEEDS
    ]
    show("Tables of independent rows: false alarms", rates(cases, ["set"]))
    listed("False alarms", cases, True)


def resampled(entry: str, seed: int) -> Iterator[tuple[str, Split, tuple[str, ...]]]:
    X, y = tables.independent(entry, seed)
    if y.nunique() > 2 or y.value_counts(normalize=True).max() < 0.6:
        return
    X, y = one_hot(X), pd.factorize(y)[0]
    for name, sampler, kind in (
        ("oversampling", RandomOverSampler, "copies"),
        ("SMOTE", SMOTE, "near_copies"),
    ):
        resample = sampler(random_state=seed).fit_resample
        yield f"{name} before the split", by_row(*resample(X, y), seed), (kind,)
        X_train, X_test, y_train, y_test = by_row(X, y, seed)
        X_train, y_train = resample(X_train, y_train)
        yield f"{name} after it (no leak)", [X_train, X_test, y_train, y_test], ()


def restated(entry: str, seed: int) -> Iterator[tuple[str, Split, tuple[str, ...]]]:
    X, y = tables.independent(entry, seed)
    amounts = y if y.dtype.kind in "fi" else pd.Series(pd.factorize(y)[0], y.index)
    noise = 0.02 * amounts.std() * np.random.default_rng(seed).normal(size=len(y))
    column = amounts + noise if seed % 2 else 3 * amounts + 1
    X = pd.concat([X, column.rename("q")], axis=1).rename(columns=str)
    yield "y rescaled or with 2% noise", by_row(X, y, seed), ("target",)


def edited_texts(texts: pd.Series, seed: int) -> Split:
    rng = np.random.default_rng(seed)
    texts = texts.drop_duplicates().sample(1500, random_state=seed).tolist()
    for place in range(30):
        words = texts[place].split()
        words[rng.integers(len(words))] = "other"
        texts[-1 - place] = " ".join(words) if place % 2 else texts[place].upper()
    y = rng.integers(2, size=len(texts))
    return [texts[:1200], texts[1200:], y[:1200], y[1200:]]


def special(seed: int) -> Iterator[tuple[str, Split, tuple[str, ...]]]:
    rng = np.random.default_rng(seed)
    X, y = load_digits(return_X_y=True)
    for share, noise in ((0.1, 0.25), (0.3, 1.0), (1.0, 0.5)):
        rows = rng.permutation(len(X))[: int(share * len(X))]
        copies = X[rows] + rng.normal(0, noise, X[rows].shape)
        yield (
            "noisy copies of digits",
            by_row(np.vstack([X, copies]), np.r_[y, y[rows]], seed),
            ("near_copies",),
        )
    for texts in (
        load("modeldata", "training_data")["review"],
        load("dslabs", "trump_tweets")["text"],
    ):
        yield "edited texts", edited_texts(texts, seed), ("near_copies",)
    for name, target in (
        ("hotel_rates", "avg_price_per_room"),
        ("Chicago", "ridership"),
    ):
        frame = load("modeldata", name).sample(tables.MOST_ROWS, random_state=seed)
        yield (
            "shuffled time",
            by_row(frame.drop(columns=target), frame[target], seed),
            ("time",),
        )


def planted(sets: list[str]) -> None:
    cases = []
    for part, seed in ((p, s) for p in sets for s in SEEDS):
        plantings = [("", special(seed))] if part == "core" else []
        for entry in tables.INDEPENDENT[part]:
            plantings += [(entry, resampled(entry, seed))]
            plantings += [(entry, restated(entry, seed))] * (part != "further")
        for entry, splits in plantings:
            for leak, split, kinds in splits:
                table = f"{tables.name_of(entry)} {leak}"
                cases.append(
                    {
                        "set": part,
                        "leak": leak,
                        "table": table,
                        **judged(split, seed, kinds),
                    }
                )
    show("Planted leaks: found, and of the right kind", rates(cases, ["set", "leak"]))
    listed("Missed", [c for c in cases if "no leak" not in c["leak"]], False)
    listed("False alarms", [c for c in cases if "no leak" in c["leak"]], True)


def cures(sets: list[str]) -> None:
    results = {}
    for part, entry in (
        (p, e) for p in sets for e in tables.PANELS[p] if is_harmful(e)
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


def speed(sets: list[str]) -> None:
    X, y, entity = tables.panel("HLMdiag wages id lnw", 0)
    # A panel's few values make the forest quick.
    panel = np.tile(one_hot(X.drop(columns=entity)), 2)[:, :20], y
    friedman = make_friedman1(3000, 20, noise=1, random_state=0)
    for name, (X, y) in {"Friedman's table": friedman, "a panel": panel}.items():
        split = by_row(X, y, 0)
        times = race(
            {
                "find_leaks": partial(find_leaks, *split, random_state=0),
                "forest": partial(RandomForestRegressor().fit, split[0], split[2]),
            },
            repeats=2,
        )
        times["ratio"] = times["find_leaks"] / times["forest"]
        show(f"Seconds on {name}, {X.shape[0]:,} x {X.shape[1]}", times)
    costs = {}
    for n_rows in (1000, 10_000, 100_000, 1_000_000):
        split = by_row(*make_friedman1(n_rows, 20, noise=1, random_state=0), 0)
        search = partial(find_leaks, *split, random_state=0)
        costs[n_rows] = {"seconds": seconds(search, 2), "MB": extra_bytes(search) / 1e6}
    table = pd.DataFrame(costs).T
    show("Growth, on 20 columns", table.join(table / table.shift(), rsuffix=", ratio"))


if __name__ == "__main__":
    parts = {part.__name__: part for part in (panels, honest, planted, cures, speed)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", default=list(parts))
    parser.add_argument("--sets", nargs="*", default=SETS, choices=SETS)
    arguments = parser.parse_args()
    for name in arguments.parts:
        parts[name](arguments.sets)
