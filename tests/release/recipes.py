"""What is stored from release 0.1.0: its objects, signatures and seeded results.

It uses only the API of 0.1.0, so the tests can run the same recipes on today's code.
"""

import inspect
import json
import zlib
from functools import partial
from importlib.metadata import version

import numpy as np
import pandas as pd
from sklearn.linear_model import Ridge
from sklearn.model_selection import GridSearchCV, ShuffleSplit
from sklearn.pipeline import make_pipeline
from threadpoolctl import threadpool_info

import sklearn_splitdiag as sd

QUICK = {"n_simulations": 99, "random_state": 0}
ROWS, TESTED = 120, 30

_rng = np.random.RandomState(0)
X = _rng.normal(size=(ROWS, 3)).round(3)
y = (X @ [1.0, 2.0, 0.0] + _rng.normal(size=ROWS)).round(3)
classes = _rng.choice(["a", "b", "c"], ROWS, p=[0.5, 0.3, 0.2])
groups = _rng.randint(40, size=ROWS)
frame = pd.DataFrame(X, columns=["p", "q", "r"]).assign(
    r=lambda rows: rows["r"].mask(rows["r"] > 1.2),
    city=_rng.choice(["Oslo", "Lima", "Pune"], ROWS),
    day=pd.Timestamp("2020-01-01") + pd.to_timedelta(_rng.randint(900, size=ROWS), "D"),
)

# The target, the groups and `stratify` of each scheme.
SCHEMES = {
    "plain": (y, None, None),
    "classes": (classes, None, True),
    "continuous": (y, None, True),
    "groups": (y, groups, None),
    "groups and classes": (classes, groups, True),
}
DESIGNED = {
    "KennardStoneSplit": {},
    "SPXYSplit": {"test_size": 0.25},
    "DuplexSplit": {"metric": "mahalanobis"},
    "SupportPointSplit": {"random_state": 0},
    "AdversarialSplit": {"by": 1, "end": "low"},
    "ClusterSplit": {"n_clusters": 30, "random_state": 0},
}


def sides(*arrays):
    return [side for array in arrays for side in (array[TESTED:], array[:TESTED])]


def environment():
    """Name what a pickle's opening, or the rounding of a search, may depend on."""
    packages = ("numpy", "scipy", "pandas", "scikit-learn")
    kernels = {str(pool.get("architecture")) for pool in threadpool_info()} - {"None"}
    return {name: version(name) for name in packages} | {"blas": sorted(kernels)}


def objects():
    train, test = sides(frame)
    test = test.assign(p=test["p"] + 2, city=test["city"].replace("Lima", "Kyiv"))
    check = sd.SplitDiagnostic(estimator=Ridge(), n_refits=3, **QUICK)
    diagnosis = check.fit(X[TESTED:], y[TESTED:]).diagnose(X[:TESTED], y[:TESTED])
    called = sd.DiagnosedTrainTestSplit(**QUICK)
    called(frame, y)
    pipeline = make_pipeline(sd.SplitDiagnostic(on_shift="raise", **QUICK), Ridge())
    search = GridSearchCV(
        pipeline, {"ridge__alpha": [0.1, 1]}, cv=sd.DiagnosedKFold(5, **QUICK)
    )
    splitters = [ShuffleSplit(random_state=0), sd.DuplexSplit()]
    return {
        "failed audit": sd.audit_split(train, test, *sides(y), **QUICK),
        "passed audit": sd.audit_split(*sides(frame), **QUICK),
        "diagnosis": diagnosis,
        "performance": diagnosis.performance,
        "score": check.score(X[:TESTED]),
        "comparison": sd.compare_splitters(splitters, X, y, estimator=Ridge(), **QUICK),
        "called holdout": called,
        "DiagnosedTrainTestSplit": sd.DiagnosedTrainTestSplit(test_size=0.3, **QUICK),
        "DiagnosedShuffleSplit": sd.DiagnosedShuffleSplit(2, criterion="ks", **QUICK),
        "DiagnosedKFold": sd.DiagnosedKFold(3, stratify=True, **QUICK),
        **{name: getattr(sd, name)(**options) for name, options in DESIGNED.items()},
        "unfitted estimator": sd.SplitDiagnostic(statistic="ks", **QUICK),
        "estimator on arrays": sd.SplitDiagnostic(**QUICK).fit(X[TESTED:], y[TESTED:]),
        "estimator on a frame": sd.SplitDiagnostic(**QUICK).fit(train),
        "pipeline": pipeline.fit(X, y),
        "search": search.fit(X, y),
        "error": sd.SplitError("refused"),
        "warning": sd.SplitWarning("mind this"),
    }


def signatures():
    """List each public callable's parameters, as (name, kind, default)."""
    callables = {}
    for name in sd.__all__:
        public = getattr(sd, name)
        if not inspect.isclass(public):
            callables[name] = public
        elif not issubclass(public, Exception):
            callables[name] = public
            for method, member in inspect.getmembers(public, inspect.isfunction):
                if member.__module__.startswith(sd.__name__) and (
                    method == "__call__" or not method.startswith("_")
                ):
                    callables[f"{name}.{method}"] = member
    return {
        name: [
            [p.name, p.kind.name, "" if p.default is p.empty else repr(p.default)]
            for p in inspect.signature(each).parameters.values()
            if not p.name.startswith("_")
        ]
        for name, each in callables.items()
    }


def checksum(splits):
    """Sum up the rows of every part, in their order."""
    rows = [[np.asarray(part).tolist() for part in parts] for parts in splits]
    return zlib.crc32(json.dumps(rows).encode())


def _drawn(form, criterion, scheme):
    target, units, stratify = SCHEMES[scheme]
    options = {"criterion": criterion, "stratify": stratify, "n_candidates": 20} | QUICK
    if form == "three-way":
        arrays = frame, target, np.arange(ROWS)
        parts = sd.diagnosed_train_val_test_split(*arrays, groups=units, **options)
        return [checksum([parts[6:]])]
    cv = {
        "holdout": partial(sd.DiagnosedTrainTestSplit, test_size=0.25, train_size=0.5),
        "shuffle": partial(sd.DiagnosedShuffleSplit, 2, test_size=0.25),
        "folds": partial(sd.DiagnosedKFold, 3),
    }[form](**options)
    pvalues = [diagnosis.pvalue for diagnosis in cv.diagnose(frame, target, units)]
    return [checksum(cv.split(frame, target, units)), *pvalues]


def _tested(test, scheme):
    target, units, stratify = SCHEMES[scheme]
    cv = sd.DiagnosedTrainTestSplit(stratify=stratify, n_simulations=19, random_state=1)
    a, b = next(cv.split(frame, target, units))
    options = {"stratify": stratify} | QUICK
    if units is not None:
        options |= {"groups_train": units[a], "groups_test": units[b]}
    split = frame.iloc[a], frame.iloc[b], target[a], target[b]
    result = sd.diagnose_split(*split, statistic=test, **options)
    return [result.pvalue, result.statistic, result.threshold]


def _designed(name):
    return [checksum(getattr(sd, name)(**DESIGNED[name]).split(X, y))]


SEEDED = {
    **{
        f"{form}, {criterion}, {scheme}": partial(_drawn, form, criterion, scheme)
        for form in ("holdout", "shuffle", "folds", "three-way")
        for criterion in ("lambda", "ks", "balanced")
        for scheme in SCHEMES
    },
    **{
        f"test by {test}, {scheme}": partial(_tested, test, scheme)
        for test in ("lambda", "ks")
        for scheme in SCHEMES
    },
    **{name: partial(_designed, name) for name in DESIGNED},
}


def readings(stored):
    """Give what using a stored object yields, in plain values."""
    if hasattr(stored, "get_n_splits"):
        return [checksum(stored.split(X, y))]
    if hasattr(stored, "predict"):
        return stored.predict(X)[:3].tolist()
    if isinstance(stored, sd.SplitDiagnostic):
        rows = frame if hasattr(stored, "feature_names_in_") else X
        if not hasattr(stored, "n_features_in_"):
            stored.fit(rows[TESTED:])
        return [stored.score(rows[:TESTED]).pvalue, stored.diagnose(rows[:9]).pvalue]
    if isinstance(stored, sd.SplitterComparison):
        return stored.table.to_numpy(float).ravel().tolist()
    names = ("pvalue", "statistic", "threshold", "train_score", "test_score")
    return [getattr(stored, name) for name in names if hasattr(stored, name)]
