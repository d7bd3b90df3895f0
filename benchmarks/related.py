"""How well related rows are found and kept together, and what that costs.

Name the parts to run: ranks, clocks, groups, cures, space, speed. By default all run.
"""

import argparse
import time
from collections.abc import Iterator
from functools import cache

import leaks_tables as tables
import numpy as np
import pandas as pd
from common import load, one_hot, show
from scipy.ndimage import gaussian_filter, map_coordinates
from scipy.signal import lfilter
from sklearn.datasets import make_friedman1
from sklearn.ensemble import RandomForestRegressor
from sklearn.model_selection import (
    GroupKFold,
    GroupShuffleSplit,
    cross_val_score,
    train_test_split,
)

from sklearn_splitdiag import SpatialKFold, audit_score, find_groups, find_leaks
from sklearn_splitdiag._leaks.kinds import KINDS
from sklearn_splitdiag._leaks.shared import usable_rows
from sklearn_splitdiag._schemes.split import Split
from sklearn_splitdiag._table.dataset import Dataset

FOREST = RandomForestRegressor(15, max_features=0.5, random_state=0)
# The panels on which a forest errs 1.1 times as much by entity as by row, or more.
HARMFUL = {
    "tuning": "Guns Gasoline Produc airfare PSID7682 Fatalities Grunfeld USSeatBelts "
    "Cigar EmplUK SumHes gapminder prison txhousing",
    "aside": "Crime Snmesp Parity driving countymurders jtrain big9salary castle",
}
# Clusters, and their standard deviation as a share of the map's side.
DESIGNS = {"even": (0, 0.0), "loose": (25, 0.03), "tight": (12, 0.02)}
N_SITES = 400
# Package, target, longitude and latitude.
MAPS = {
    "Sacramento": ("modeldata", "price", "longitude", "latitude"),
    "ames": ("modeldata", "Sale_Price", "Longitude", "Latitude"),
    "quakes": ("datasets", "depth", "long", "lat"),
}


def patients(n_rows: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Give five visits of each patient, in random order, with X, y and the ids."""
    rng = np.random.default_rng(0)
    ids = rng.permutation(n_rows) // 5
    X = rng.normal(size=(n_rows // 5, 20))[ids] + rng.normal(0, 0.3, (n_rows, 20))
    return X, rng.normal(0, 2, n_rows // 5)[ids] + rng.normal(0, 0.5, n_rows), ids


def rank_of(X: pd.DataFrame, y: np.ndarray, seed: int) -> dict[str, bool]:
    """Say what a shuffled split is told of its entities and its time."""
    leaks = find_leaks(*train_test_split(X, y, random_state=seed), random_state=seed)
    found = leaks.findings["kind"].isin(["column", "time"]).any()
    asked = any(" values of " in c or " later in " in c for c in leaks.conditions)
    return {"finding": found, "condition": asked and not found}


def counts(title: str, cases: list[dict[str, object]], by: list[str]) -> None:
    table = pd.DataFrame(cases).groupby(by, sort=False)
    show(title, table.sum().assign(cases=table.size()))


def ranks(options: argparse.Namespace) -> None:
    """Give each panel its own y, and then honest ones, with its id named `q`."""
    cases = []
    for part, entry in ((p, e) for p in tables.PANELS for e in tables.PANELS[p]):
        X, y, entity = tables.panel(entry, options.first)
        targets, rng = {"own": y}, np.random.default_rng(options.first)
        numbers = X.drop(columns=entity).select_dtypes("float").dropna(axis=1)
        if numbers.shape[1]:
            used = numbers.sample(min(3, numbers.shape[1]), axis=1, random_state=rng)
            line = (used / used.std()) @ rng.normal(size=used.shape[1])
            honest = line / line.std() + rng.normal(size=len(X))
            targets |= {"honest": honest, "rare": honest > honest.quantile(0.93)}
        X = X.rename(columns={entity: "q"})
        cases += [
            {"set": "tuning" if part in ("core", "further") else "held out", "y": name}
            | rank_of(X, target, options.first)
            for name, target in targets.items()
        ]
    counts("Panels split by row", cases, ["y", "set"])


def clocks(options: argparse.Namespace) -> None:
    """Let y follow a series or a curve, along a number that may be named as a time."""
    cases = []
    for seed, n_rows in enumerate((300, 500, 1000, 3000, 12_000), 100 + options.first):
        rng = np.random.default_rng(seed)
        a, noise, steps, bell = rng.normal(size=(4, n_rows))
        even = np.sort(rng.random(n_rows))
        for shape, values, effect in (
            ("series", even, steps.cumsum() / 2),
            ("series", even, lfilter([1], [1, -0.8], steps)),
            ("curve of an even number", even, 3 * np.sin(9 * even)),
            ("curve of an even number", even, 4 * (even > 0.4)),
            ("curve of a measurement", bell, 2 * bell**2),
            ("curve of a measurement", bell, 4 * (bell > 0.3)),
        ):
            for name in ("time", "q"):
                X = pd.DataFrame({name: values, "a": a})
                ranked = rank_of(X, a + noise + effect, seed)
                cases.append({"y follows": shape, "name": name} | ranked)
    counts("A number that may be a time", cases, ["y follows", "name"])


def groups(options: argparse.Namespace) -> None:
    results = {}
    for n_rows in options.rows or (4000, 40_000, 400_000):
        X, y, ids = patients(n_rows)
        start = time.process_time()
        found = find_groups(X, y, random_state=0)
        seconds = time.process_time() - start
        train, test = next(GroupShuffleSplit(random_state=0).split(X, y, found))
        results[n_rows] = {
            "test rows with a sibling in training": np.isin(
                ids[test], ids[train]
            ).mean(),
            "rows in a group": n_rows / (found.max() + 1),
            "CPU seconds": seconds,
        }
    show("find_groups, with five rows to an entity", pd.DataFrame(results).T)


def cures(options: argparse.Namespace) -> None:
    entries = {tables.name_of(e): e for part in tables.PANELS.values() for e in part}
    scoring, closed = "neg_root_mean_squared_error", {}
    for part in options.sets:
        for name in HARMFUL[part].split():
            X, y, entity = tables.panel(entries[name], 0)
            ids = X.pop(entity).to_numpy()
            X = one_hot(X)
            for form, table in {"with the id": np.c_[X, ids], "without": X}.items():
                audit = audit_score(FOREST, table, y, scoring=scoring, random_state=0)
                cv = GroupKFold(5, shuffle=True, random_state=0)
                truth = cross_val_score(
                    FOREST, table, y, groups=ids, cv=cv, scoring=scoring
                ).mean()
                share = (audit.score - audit.estimate) / (audit.score - truth)
                closed.setdefault((part, name), {})[form] = share
    table = pd.DataFrame(closed).T.fillna(0)
    show("The share of the gap to the grouped score that audit_score closes", table)
    show("Its median", table.groupby(level=0, sort=False).median())


def sites(design: str, rng: np.random.Generator) -> tuple[pd.DataFrame, np.ndarray]:
    """Sample a field with features of two sizes, of which X knows a part."""
    count, spread = DESIGNS[design]
    places = rng.random((N_SITES, 2))
    if count:
        places = places[rng.integers(count, size=N_SITES)]
        places = np.clip(places + rng.normal(0, spread, places.shape), 0, 1)
    layers = [gaussian_filter(rng.normal(size=(150, 150)), s) for s in (15, 4, 10, 6)]
    coarse, fine, a, b = (
        map_coordinates(layer / layer.std(), 149 * places.T, order=1)
        for layer in layers
    )
    y = coarse + 0.5 * fine + 0.5 * a + rng.normal(0, 0.3, N_SITES)
    return pd.DataFrame(places, columns=["east", "north"]).assign(a=a, b=b), y


@cache
def real_map(name: str) -> tuple[pd.DataFrame, np.ndarray]:
    package, target, *_ = MAPS[name]
    X = load(package, name)
    return X.drop(columns=target), np.log(X[target].to_numpy())


def judged(
    X: pd.DataFrame, y: np.ndarray, seed: int, **place: object
) -> Iterator[tuple[str, set[str]]]:
    """Give the kinds that are found in a shuffled split, and in one spatial fold."""
    folds = list(SpatialKFold(5, **place, random_state=seed).split(X))
    shuffled = train_test_split(np.arange(len(X)), test_size=0.2, random_state=seed)
    for name, (a, b) in {"shuffled": shuffled, "spatial": folds[seed % 5]}.items():
        leaks = find_leaks(X.iloc[a], X.iloc[b], y[a], y[b], **place, random_state=seed)
        yield name, set(leaks.findings["kind"])


def space(options: argparse.Namespace) -> None:
    cases = []
    for seed in range(options.first, options.first + options.draws):
        for design in DESIGNS:
            X, y = sites(design, np.random.default_rng(seed))
            cases += [
                (design, *c) for c in judged(X, y, seed, coords=["east", "north"])
            ]
        for name in MAPS if seed < options.first + 5 else ():
            place = {"coords": list(MAPS[name][2:]), "degrees": True}
            cases += [(name, *c) for c in judged(*real_map(name), seed, **place)]
    table = pd.DataFrame(
        [(*case, "space" in kinds, bool(kinds)) for *case, kinds in cases],
        columns=["sample", "split", "space", "any kind"],
    ).groupby(["sample", "split"], sort=False)
    show("The share of draws that are flagged", table.mean().assign(draws=table.size()))


def speed(options: argparse.Namespace) -> None:
    """Time the four kinds alone, on a table that has already been read."""
    results = {}
    for n_rows in options.rows or (1000, 10_000, 100_000, 1_000_000):
        X, y = make_friedman1(n_rows, 20, noise=1, random_state=0)
        sides = train_test_split(X, y, random_state=0)
        split = Split.holdout(Dataset.of_sides(sides[:2], sides[2:]))
        split.derived(usable_rows).y  # noqa: B018
        results[n_rows] = {}
        for kind in (k for k in KINDS if ".related." in k.look.__module__):
            start = time.process_time()
            list(kind.look(split, np.random.default_rng(0)))
            results[n_rows][kind.name] = time.process_time() - start
    table = pd.DataFrame(results).T
    show("CPU seconds on 20 columns", table.assign(all=table.sum(axis=1)))


if __name__ == "__main__":
    parts = {
        part.__name__: part for part in (ranks, clocks, groups, cures, space, speed)
    }
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", default=list(parts))
    parser.add_argument("--rows", nargs="*", type=int)
    parser.add_argument("--sets", nargs="*", default=list(HARMFUL), choices=HARMFUL)
    parser.add_argument("--draws", type=int, default=60)
    parser.add_argument("--first", type=int, default=0, help="the first draw's seed")
    arguments = parser.parse_args()
    for name in arguments.parts:
        parts[name](arguments)
