"""Wherever scikit-learn gives a score, `audit_score` gives the same one.

Models, searches, splitters, scorers, groups, weights and routing are composed at
random. Set SPLITDIAG_DRAWS=2000 for a long run.
"""

import os
import pickle
import random
import warnings
from itertools import permutations

import numpy as np
import pandas as pd
import pytest
import sklearn
from sklearn import model_selection as selection
from sklearn.base import clone
from sklearn.datasets import make_classification
from sklearn.experimental import enable_halving_search_cv  # noqa: F401
from sklearn.feature_selection import SelectKBest
from sklearn.linear_model import LogisticRegression, PoissonRegressor, Ridge
from sklearn.metrics import get_scorer, make_scorer
from sklearn.neighbors import KNeighborsClassifier, KNeighborsRegressor
from sklearn.pipeline import Pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor

import sklearn_splitdiag as sd

N = 72
X, LABELS = make_classification(N, 4, flip_y=0.2, random_state=0)
AMOUNTS = np.exp(X[:, 0] / 2 + np.random.default_rng(0).normal(0, 0.5, N))
WEIGHTS = np.random.default_rng(1).uniform(0.2, 3, N)
GROUPS = np.random.default_rng(2).permutation(np.repeat(list("qwertyuiopas"), 6))
MODELS = {
    True: [
        (LogisticRegression(), {"C": [0.01, 1]}),
        (DecisionTreeClassifier(random_state=0), {"max_depth": [1, 2, -1]}),
        (KNeighborsClassifier(), {"n_neighbors": [3, 9, 70]}),
    ],
    False: [
        (Ridge(), {"alpha": [0.1, 30, 1000]}),
        (PoissonRegressor(), {"alpha": [0.01, 3]}),
        (DecisionTreeRegressor(random_state=0), {"max_depth": [1, 3]}),
        (KNeighborsRegressor(), {"n_neighbors": [3, 9, 70]}),
    ],
}
NAMES = {
    True: ["accuracy", "roc_auc", "f1", "neg_log_loss", "balanced_accuracy"],
    False: ["r2", "neg_mean_absolute_error", "neg_root_mean_squared_error"],
}
SPLITTERS = [
    lambda: 3,
    lambda: selection.KFold(3, shuffle=True, random_state=0),
    lambda: selection.ShuffleSplit(2, test_size=0.3, train_size=0.5, random_state=0),
    lambda: selection.RepeatedKFold(n_splits=2, n_repeats=2, random_state=0),
    lambda: selection.TimeSeriesSplit(2),
    lambda: selection.GroupKFold(3),
    lambda: selection.GroupShuffleSplit(1, test_size=0.3, random_state=0),
    lambda: selection.PredefinedSplit(np.arange(N) % 4 - 1),
    lambda: list(selection.KFold(2).split(X)),
    lambda: selection.GroupKFold(2).split(X, groups=GROUPS),
]


def miss(y, predicted):
    return -np.mean(np.abs(y - predicted))


def worst_group(y, predicted, groups=None):
    errors = pd.Series(np.abs(np.asarray(y) - predicted))
    return -(errors.mean() if groups is None else errors.groupby(groups).mean().max())


def reads_X(model, X, y, sample_weight=None):
    errors = np.abs(np.asarray(X)[:, :1].T * (model.predict(X) - np.asarray(y)))
    return -np.average(errors[0], weights=sample_weight)


def two_scores(model, X, y):
    return {"a": miss(y, model.predict(X)), "b": model.score(X, y)}


def runner_up(results):
    ranks = next(v for key, v in results.items() if key.startswith("rank_test"))
    assert len([key for key in results if key.startswith("rank_test")]) <= 2
    return int(np.argsort(ranks, kind="stable")[1])


def requesting(estimator, weighs):
    for method in ("fit", "score"):
        setter = getattr(estimator, f"set_{method}_request", None)
        if setter and "sample_weight" in str(estimator.get_metadata_routing()):
            try:
                setter(sample_weight=weighs)
            except TypeError:
                continue
    return estimator


def draw_scoring(draw, classifies, routes):
    first, second = draw([*permutations(NAMES[classifies], 2)])
    if routes and draw([False, True]):
        weighted = get_scorer(first).set_score_request(sample_weight=True)
        by_group = make_scorer(worst_group).set_score_request(groups=True)
        return draw([weighted, by_group, {"a": weighted, "b": by_group}])
    choices = [None, first, [first, second], {"a": second, "b": make_scorer(miss)}]
    return draw([*choices, make_scorer(miss), reads_X, two_scores])


def in_pipeline(draw, last, routes, scoring):
    # In scikit-learn, a second look at X would get the rows that the first one scaled.
    copies = isinstance(scoring, list | dict) or scoring in (reads_X, two_scores)
    steps = [None, StandardScaler(), StandardScaler(copy=copies), SelectKBest(k=2)]
    if (step := draw(steps)) is None:
        return last, ""
    step = requesting(clone(step), False) if routes else step
    return Pipeline([("first", step), ("last", last)]), "last__"


def draw_search(draw, model, grid, scoring, cv):
    names = ["a", "b"] if scoring is two_scores else scoring
    has_several = isinstance(names, list | dict)
    refits = [*names, runner_up] if has_several else [True, False, runner_up]
    options = {"cv": cv, "scoring": scoring, "refit": draw(refits)}
    options["error_score"] = draw([np.nan, 0, -9])
    kind = draw(["grid", "grid", "random", "halving"])
    if kind == "random":
        return selection.RandomizedSearchCV(
            model, grid, n_iter=2, random_state=0, **options
        )
    if kind == "halving" and not has_several:
        options |= {"min_resources": N // 2, "factor": 2, "random_state": 0}
        return selection.HalvingGridSearchCV(model, grid, **options)
    return selection.GridSearchCV(model, grid, **options)


def check(draw, routes):
    classifies = draw([False, True])
    y = LABELS if classifies else AMOUNTS
    table = draw([X, pd.DataFrame(X).add_prefix("x")]).copy()
    model, grid = draw(MODELS[classifies])
    model = requesting(clone(model), draw([False, True])) if routes else clone(model)
    scoring, make_cv = (
        draw_scoring(draw, classifies, routes),
        draw(SPLITTERS),
    )
    model, prefix = in_pipeline(draw, model, routes, scoring)
    role = draw(["plain", "own folds", "own folds", "outer folds"])
    search_prefix = ""
    if role != "plain":
        grid = {prefix + key: values for key, values in grid.items()}
        model = draw_search(draw, model, grid, scoring, 2)
        if not prefix:
            model, search_prefix = in_pipeline(draw, model, routes, scoring)
    params, has_groups = {}, "Group" in type(make_cv()).__name__
    if draw([False, True]):
        params[
            "sample_weight" if routes else f"{search_prefix}{prefix}sample_weight"
        ] = WEIGHTS
    groups = {"groups": GROUPS} if has_groups or draw([False, True]) else {}
    if routes:
        params, groups = params | groups, {}
    theirs = clone(model)
    try:
        if role == "own folds":
            theirs.set_params(**{f"{search_prefix}cv": make_cv()})
            more = {f"{search_prefix}groups": GROUPS} if groups else {}
            search = theirs.fit(table.copy(), y, **params, **more)
            search = search[-1] if search_prefix else search
            results = search.cv_results_
            if (results.get("mean_test_score", X) == search.error_score).all():
                return False
            means = [
                v[search.best_index_]
                for k, v in results.items()
                if k.startswith("mean_test")
            ]
        else:
            options = {"scoring": scoring, "params": params, "cv": make_cv(), **groups}
            results = selection.cross_validate(theirs, table, y, **options)
            means = [v.mean() for k, v in results.items() if k.startswith("test_")]
    except (ValueError, TypeError, AttributeError, KeyError):
        means = [np.nan]
    if not np.isfinite(means).all():
        return False

    options = {"scoring": scoring, "cv": make_cv()}
    if role == "own folds":
        model.set_params(**{f"{search_prefix}cv": options.pop("cv")})
        options = {}
    before = pickle.dumps(table)
    report = sd.audit_score(
        model,
        table,
        y,
        params=params,
        leaks=False,
        random_state=0,
        **options,
        **groups,
    )
    assert sorted(report.table["score"]) == pytest.approx(sorted(means), abs=1e-9)
    if role == "own folds" and hasattr(search, "best_score_"):
        assert report.score == pytest.approx(search.best_score_, abs=1e-9)
    assert pickle.dumps(table) == before and not hasattr(model, "n_features_in_")
    return True


@pytest.mark.parametrize("seed", range(int(os.environ.get("SPLITDIAG_DRAWS", 40))))
def test_any_composition_has_scikit_learns_score(seed):
    draw, routes = random.Random(seed).choice, seed % 3 == 0
    with (
        warnings.catch_warnings(),
        sklearn.config_context(enable_metadata_routing=routes),
    ):
        warnings.simplefilter("ignore")
        # A composition that scikit-learn cannot score is drawn again.
        assert any(check(draw, routes) for _ in range(50))
