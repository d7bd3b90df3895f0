"""How often the checks fail honest folds, group splits and spatial splits.

Beside each rate is the share of planted faults that they still catch. Leaks are not
looked for. The tables of `HELD_OUT` had no part in tuning.

    python benchmarks/audit_schemes.py [folds forward groups maps] [--draws 100]
"""

import argparse
import warnings
from collections.abc import Iterable
from typing import Any

import forward
import numpy as np
import pandas as pd
from audit_faults import HELD_OUT, TABLES
from common import load, show
from sklearn import model_selection as ms
from sklearn.cluster import KMeans

import sklearn_splitdiag as sd
from sklearn_splitdiag._audit.verdict import check_splits
from sklearn_splitdiag._permutation.settings import Settings
from sklearn_splitdiag._schemes.split import Split
from sklearn_splitdiag._schemes.strata import read_stratify
from sklearn_splitdiag._table.dataset import Dataset

# Enough for twenty folds to fail, and a fifth of the default's time.
SIMULATIONS = 199


def fails(
    X: Any, pairs: Iterable, seed: int, stratify: Any = None, **roles: Any
) -> bool:
    """Check folds as `audit_score` does, without fitting a model."""
    dataset = Dataset.read(X, **roles)
    by = read_stratify(stratify, dataset.as_passed, takes_arrays=True)
    splits = [Split(dataset, train, test, by) for train, test in pairs]
    settings = Settings.of(0.05, SIMULATIONS, seed, None, False)
    return not check_splits(splits, settings).passed


def folds_trial(name: str, seed: int) -> dict[str, bool]:
    package, number, _, category = (TABLES | HELD_OUT)[name]
    X = load(package, name).dropna(subset=category).sample(300, random_state=seed)
    shuffled = {"shuffle": True, "random_state": seed}
    honest = {
        "KFold": ms.KFold(**shuffled),
        "KFold, unshuffled": ms.KFold(10),
        "StratifiedKFold": ms.StratifiedKFold(**shuffled),
        "RepeatedKFold": ms.RepeatedKFold(n_repeats=10, random_state=seed),
        "ShuffleSplit, half unused": ms.ShuffleSplit(
            train_size=0.3, test_size=0.2, random_state=seed
        ),
    }
    found = {
        label: fails(
            X, cv.split(X, X[category]), seed, category if "Strat" in label else None
        )
        for label, cv in honest.items()
    }
    noise = np.random.default_rng(seed).normal(size=len(X))
    keys = {
        "sorted by a number": X[number],
        "sorted by a category": X[category],
        "loosely sorted": X[number].rank(pct=True) + 0.6 * noise,
    }
    for label, key in keys.items():
        rows = X.iloc[np.argsort(key.to_numpy(), kind="stable")]
        found[f"fault: {label}"] = fails(rows, ms.KFold().split(rows), seed)
    return found


def report_folds(draws: int) -> None:
    rates = {
        label: pd.DataFrame(
            folds_trial(list(tables)[seed % 3], seed) for seed in range(draws)
        ).mean()
        for label, tables in (("tuning", TABLES), ("held out", HELD_OUT))
    }
    show(f"Cross-validations of 300 rows that fail, of {draws}", pd.DataFrame(rates))


def report_forward(draws: int) -> None:
    rates = {}
    for group, entries in forward.SERIES.items():
        count = max(draws // len(entries.split()), 1)
        rates[group] = np.mean(
            [
                fails(X, sd.ForwardSplit(time=time).split(X), 0, time=time)
                for entry in entries.split()
                for X, time in forward.windows(entry, count)
                if X[time].nunique() > 6
            ]
        )
    show("Five forward folds of real series that fail", pd.Series(rates))


def groups_trial(n_groups: int, spread: float, seed: int) -> dict[str, bool]:
    rng = np.random.default_rng(seed)
    sizes = np.ceil(rng.lognormal(2, spread, n_groups)).astype(int)
    groups = np.repeat(np.arange(n_groups), sizes)
    X = rng.normal(size=(n_groups, 3))[groups] + rng.normal(size=(len(groups), 3))
    folds = list(ms.GroupKFold().split(X, groups=groups))

    def holdout(test: Any, a: Any, b: Any, shift: float = 0, **options: Any) -> bool:
        options |= {"groups_train": groups[a], "groups_test": groups[b]}
        options |= {"n_simulations": SIMULATIONS, "random_state": seed}
        return not test(X[a], X[b] + shift, **options).passed

    drawn = next(ms.GroupShuffleSplit(random_state=seed).split(X, groups=groups))
    return {
        "first fold, Lambda": holdout(sd.diagnose_split, *folds[0]),
        "first fold, audit": holdout(sd.audit_split, *folds[0], leaks=False),
        "second fold, audit": holdout(sd.audit_split, *folds[1], leaks=False),
        "GroupShuffleSplit, audit": holdout(sd.audit_split, *drawn, leaks=False),
        "all folds": fails(X, folds, seed, groups=groups),
        "fault: first fold shifted": holdout(sd.audit_split, *folds[0], 5, leaks=False),
    }


def report_groups(draws: int) -> None:
    rates = {
        f"{count} groups, spread {spread}": pd.DataFrame(
            groups_trial(count, spread, seed) for seed in range(draws)
        ).mean()
        for count, spread in ((30, 0.5), (30, 1), (60, 1.5))
    }
    show(f"Splits of uneven groups that fail, of {draws}", pd.DataFrame(rates))


def field(seed: int) -> pd.DataFrame:
    """Sample smooth fields at 400 places: evenly, or in loose or tight clusters."""
    rng = np.random.default_rng(seed)
    sites = rng.random(((400, 20, 10)[seed % 3], 2))
    at = sites[np.arange(400) % len(sites)]
    at = at + rng.normal(size=at.shape) * (0, 0.05, 0.015)[seed % 3]
    waves = np.cos(at @ rng.normal(0, 6, (2, 40)) + rng.uniform(0, 7, 40))
    values = waves @ rng.normal(0, 0.2, (40, 4)) + rng.normal(0, 0.3, (400, 4))
    return pd.DataFrame(np.c_[at, values], columns=["x", "y", *"abcd"])


def real_map(seed: int) -> pd.DataFrame:
    package, name, *place = (
        ("datasets", "quakes", "long", "lat"),
        ("modeldata", "Sacramento", "longitude", "latitude"),
    )[seed % 2]
    rows = load(package, name).sample(400, random_state=seed)
    return rows.rename(columns=dict(zip(place, "xy", strict=True)))


def maps_trial(X: pd.DataFrame, seed: int) -> dict[str, bool]:
    coords, rng = ["x", "y"], np.random.default_rng(seed)
    folds = list(sd.SpatialKFold(coords=coords, random_state=seed).split(X))
    areas = KMeans(25, n_init=1, random_state=seed).fit_predict(X[coords])
    along = X[coords].to_numpy() @ rng.normal(size=2)
    tested = {
        "a fold of SpatialKFold": np.isin(np.arange(len(X)), folds[seed % 5][1]),
        "5 of 25 areas": np.isin(areas, rng.choice(25, 5, replace=False)),
        "one end of the map": along > np.quantile(along, 0.8),
        "shuffled": rng.random(len(X)) < 0.2,
    }

    def audit(is_test: np.ndarray, table: pd.DataFrame = X, **options: Any) -> bool:
        options |= {"leaks": False, "n_simulations": SIMULATIONS, "random_state": seed}
        return not sd.audit_split(table[~is_test], table[is_test], **options).passed

    found = {label: audit(mask, coords=coords) for label, mask in tested.items()}
    mask, name = tested["5 of 25 areas"], X.select_dtypes("number").columns[2]
    spoilt = X.assign(**{name: X[name].mask(mask, X[name] * 1000)})
    return found | {
        "all folds of SpatialKFold": fails(X, folds, seed, coords=coords),
        "5 of 25 areas, without coords": audit(mask),
        "fault: other units in 5 of 25 areas": audit(mask, spoilt, coords=coords),
    }


def report_maps(draws: int) -> None:
    rates = {
        label: pd.DataFrame(maps_trial(make(s), s) for s in range(draws)).mean()
        for label, make in (("simulated", field), ("real", real_map))
    }
    show(f"Spatial splits that fail, of {draws}", pd.DataFrame(rates))


def main(arguments: list[str] | None = None) -> None:
    parts = {
        "folds": report_folds,
        "forward": report_forward,
        "groups": report_groups,
        "maps": report_maps,
    }
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", help=", ".join(parts))
    parser.add_argument("--draws", type=int, default=100)
    options = parser.parse_args(arguments)
    # Rare classes and uneven groups draw warnings that are beside the point here.
    warnings.simplefilter("ignore", UserWarning)
    for part in options.parts or parts:
        parts[part](options.draws)


if __name__ == "__main__":
    main()
