"""What release 0.3.0 added to the objects and seeded results in `recipes_0_2`.

To pin a release, run this with that release's code: ``python recipes_0_3.py FOLDER``.
"""

import json
import pickle
import sys
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
import recipes
import recipes_0_2
from recipes import checksum
from recipes_0_2 import LEAKY, amount, dated, patient, plain
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.model_selection import GridSearchCV, KFold, train_test_split

import sklearn_splitdiag as sd

_rng = np.random.RandomState(2)
_area = _rng.randint(20, size=len(plain))
_sites = _rng.uniform(-40, 40, size=(30, 2))
MAPS = {
    "even": _rng.uniform(-40, 40, size=(600, 2)),
    "loose": _sites[np.arange(600) % 30] + _rng.normal(size=(600, 2)) * 2,
    "sites": _sites[np.arange(600) % 30],
    "large": _sites[np.arange(12_000) % 30] + _rng.normal(size=(12_000, 2)),
}
SPATIAL = {
    "plain": {},
    "degrees": {"degrees": True, "n_splits": 3},
    "buffer": {"buffer": 3.0},
    "predict_at": {"predict_at": _rng.uniform(-60, 60, size=(200, 2))},
}
TABLES = LEAKY | {
    "condition": (
        plain.assign(area=_area.astype(str)),
        amount + 2 * _rng.normal(size=20)[_area],
    )
}
located = plain.assign(east=MAPS["loose"][:, 0], north=MAPS["loose"][:, 1])
crossed = pd.DataFrame({"user": _rng.randint(40, size=600), "item": _area})
later = plain[:200].assign(a=plain["a"][:200] + 1)


def _audit(table=LEAKY["none"], model=None, **options):
    return sd.audit_score(model or Ridge(), *table, random_state=0, **options)


def _holdout(call, table, **options):
    split = train_test_split(*table, random_state=0)
    if call is sd.find_leaks:
        return call(*split, random_state=0, **options)
    models = {a: Ridge(a).fit(split[0], split[2]) for a in (0.1, 100)}
    given = models if call is sd.compare_models else models[0.1]
    return call(given, *split, random_state=0, **options)


def _trace(make, **options):
    sales = pd.DataFrame({"day": range(100), "sold": np.arange(100) ** 2 % 17})
    return sd.trace_leaks(
        lambda rows: make(rows["sold"]).to_frame("smooth"),
        sales,
        target="sold",
        random_state=0,
        **options,
    )


def objects():
    search = GridSearchCV(Ridge(), {"alpha": [0.1, 10, 1000]})
    several = {"loose": Ridge(0.1), "tight": Ridge(1000), "search": search}
    weights = 1.0 + patient % 3
    mapped = located, amount + 3 * np.sin(located["east"] / 5)
    return recipes_0_2.objects() | {
        "plain score": _audit(),
        "score of classes": _audit(
            (plain, amount > 0), LogisticRegression(), scoring=["roc_auc", "f1"]
        ),
        "score of a search": _audit(model=search),
        "score of a nested search": _audit(model=search, cv=3, leaks=False),
        "scores of several models": _audit(model=several),
        "score with a leak": _audit(LEAKY["column"]),
        "score with copies": _audit(LEAKY["copies"]),
        "score with the target": _audit(LEAKY["target"]),
        "score with a condition": _audit(TABLES["condition"]),
        "score on new rows": _audit(X_new=later),
        "score on far rows": _audit(X_new=later + 9),
        "score by groups": _audit(groups=patient, sample_weight=weights),
        "score over time": _audit(time=dated["day"]),
        "score on a map": _audit(mapped, coords=["east", "north"]),
        "score of failed folds": _audit(
            (plain.sort_values("a"), amount[plain.sort_values("a").index]), cv=KFold(3)
        ),
        **{
            f"{result} with {state}": _holdout(call, table, **options)
            for result, call in [
                ("estimate", sd.estimate_score),
                ("comparison", sd.compare_models),
            ]
            for state, table, options in [
                ("a leak", LEAKY["column"], {}),
                ("a condition", TABLES["condition"], {}),
                ("new rows", LEAKY["none"], {"X_new": later}),
            ]
        },
        **{
            f"leaks of {name}": _holdout(sd.find_leaks, LEAKY[name])
            for name in ("near_copies", "neighbours", "time", "target")
        },
        "leaks with a condition": _holdout(sd.find_leaks, TABLES["condition"]),
        "trace of the future": _trace(
            lambda sold: sold.rolling(7, center=True).mean(), time="day"
        ),
        "trace of the target": _trace(lambda sold: 2 * sold),
        "clean trace": _trace(lambda sold: sold.shift(), time="day"),
        "SpatialKFold": sd.SpatialKFold(3, coords=[0, 1], random_state=0),
        "CrossedSplit": sd.CrossedSplit(by=["user", "item"], random_state=0),
    }


def readings(stored):
    if isinstance(stored, sd.ScoreAudit):
        numbers = [stored.score, stored.estimate, stored.low, stored.high]
        known = [None if np.isnan(number) else number for number in numbers]
        return [*known, stored.pvalue, int(stored.sound), len(stored.folds)]
    if isinstance(stored, sd.CrossedSplit):
        return [checksum(stored.split(crossed))]
    return recipes_0_2.readings(stored)


def _spatial(name, **options):
    cv = sd.SpatialKFold(coords=[0, 1], random_state=0, **options)
    return [checksum(cv.split(MAPS[name]))]


def _crossed(**options):
    cv = sd.CrossedSplit(by=["user", "item"], random_state=1, **options)
    return [checksum(cv.split(crossed))]


SEEDED = recipes_0_2.SEEDED | {
    **{
        f"SpatialKFold, {name}, {how}": partial(_spatial, name, **options)
        for name in MAPS
        for how, options in SPATIAL.items()
        if name != "large" or how == "plain"
    },
    "CrossedSplit": partial(_crossed, n_splits=3),
    "cross-validated score": lambda: [_audit(cv=3, leaks=False).score],
}


def store(folder):
    def write(name, mapping):
        lines = (f"{json.dumps(k)}: {json.dumps(v)}" for k, v in mapping.items())
        (folder / f"{name}.json").write_text("{\n" + ",\n".join(lines) + "\n}\n")

    made = objects()
    for name, each in made.items():
        (folder / f"{name.replace(' ', '_')}.pickle").write_bytes(pickle.dumps(each))
    with_dicts = {n: each for n, each in made.items() if hasattr(each, "to_dict")}
    write("dicts", {name: each.to_dict() for name, each in with_dicts.items()})
    write("readings", {name: readings(each) for name, each in made.items()})
    write("signatures", recipes.signatures())
    write("seeded", {name: recipe() for name, recipe in SEEDED.items()})
    write("environment", recipes.environment())


if __name__ == "__main__":
    store(Path(sys.argv[1]))
