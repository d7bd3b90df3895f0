"""`score` is scikit-learn's own figure, for all that `cross_validate` takes."""

import numpy as np
import pandas as pd
import polars as pl
import pytest
import sklearn
from distributed import Client
from evaluated import evaluated, headline
from joblib import parallel_config
from scipy import sparse
from sklearn import model_selection as selection
from sklearn.cluster import KMeans
from sklearn.compose import TransformedTargetRegressor, make_column_transformer
from sklearn.datasets import make_classification, make_regression
from sklearn.ensemble import VotingRegressor
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.linear_model import LogisticRegression, PoissonRegressor, Ridge
from sklearn.metrics import get_scorer, r2_score
from sklearn.neighbors import KNeighborsRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler
from sklearn.svm import SVC
from sklearn.tree import DecisionTreeClassifier

X, y = make_regression(90, 4, noise=40, random_state=0)
Xc, yc = make_classification(90, 4, flip_y=0.2, random_state=0)
WEIGHTS = np.random.default_rng(0).uniform(0.2, 3, 90)
FOLDS = selection.KFold(3, shuffle=True, random_state=0)
FRAME = pd.DataFrame({"x": X[:, 0], "shop": ["a", "b", "c"] * 30}, index=[7] * 90)
TEXTS = [f"word{i % 7} class{label}{i % 2}" for i, label in enumerate(yc * (y > -80))]
ENCODER = make_column_transformer((OneHotEncoder(), ["shop"]), remainder="passthrough")


def hits(model, X, y):
    return float(np.mean(model.predict(X) == y))


def two_scores(model, X, y):
    return {"hits": hits(model, X, y), "own": model.score(X, y)}


def profit(model, X, y):
    return float(np.sum((model.predict(X) == y) * np.abs(X[:, 0])))


CASES = {
    "frame": (make_pipeline(ENCODER, Ridge()), FRAME, pd.Series(y), None),
    "polars": (Ridge(), pl.DataFrame(X), pl.Series(y), "neg_root_mean_squared_error"),
    "texts": (make_pipeline(CountVectorizer(), SVC()), TEXTS, list(yc), "roc_auc"),
    "sparse": (Ridge(), sparse.coo_array(X), y, ["r2", "neg_median_absolute_error"]),
    "kernel": (SVC(kernel="precomputed"), Xc @ Xc.T, yc, "accuracy"),
    "targets": (Ridge(), X, np.c_[y, X[:, 0] + y], None),
    "labels": (DecisionTreeClassifier(random_state=0), Xc, np.c_[yc, y > 0], None),
    "no y": (KMeans(2, n_init=1, random_state=0), X, None, None),
    "own score": (PoissonRegressor(), X, np.abs(y), None),
    "text classes": (LogisticRegression(), Xc, np.array(["no", "yes"])[yc], "f1_macro"),
    "dict": (LogisticRegression(), Xc, yc, {"a": "neg_log_loss", "b": hits}),
    "returns a dict": (LogisticRegression(), Xc, yc, two_scores),
    "reads X": (LogisticRegression(), Xc, yc, profit),
}


def assert_as_scikit_learn(found, expected):
    scores = [values for name, values in expected.items() if name.startswith("test_")]
    np.testing.assert_allclose(found.folds.iloc[:, 4:].T, scores, rtol=1e-12)
    np.testing.assert_allclose(found.ranking.table["score"], np.mean(scores, axis=1))


@pytest.mark.parametrize("case", CASES)
def test_score_is_that_of_cross_validate(case):
    model, X, y, scoring = CASES[case]
    found = evaluated(model, X, y, FOLDS, scoring=scoring)
    expected = selection.cross_validate(model, X, y, cv=FOLDS, scoring=scoring)
    assert_as_scikit_learn(found, expected)
    table = found.ranking.table
    assert ((table.low < table.estimate) & (table.estimate < table.high)).all()
    assert np.isfinite(table[["low", "high"]]).all(axis=None)
    assert found.n_fits == 3 and not found.findings
    assert not hasattr(model, "n_features_in_")


@pytest.mark.parametrize("library", ["lightgbm.LGBM", "xgboost.XGB"])
def test_boosting_of_other_libraries(library):
    module, prefix = library.split(".")
    make = getattr(pytest.importorskip(module), f"{prefix}Classifier")
    model, scoring = make(n_estimators=3, n_jobs=1, verbosity=0), ["roc_auc", "f1"]
    expected = selection.cross_validate(model, Xc, yc, cv=FOLDS, scoring=scoring)
    assert_as_scikit_learn(evaluated(model, Xc, yc, FOLDS, scoring=scoring), expected)
    found = evaluated(model, Xc, yc, FOLDS, weights=WEIGHTS)
    assert (
        found.fitted["model"].weighs_fit
        and found.ranking.leader.tested.metric == "accuracy"
    )


@pytest.mark.parametrize(
    ("model", "keyword"),
    [
        (Ridge(), "sample_weight"),
        (make_pipeline(StandardScaler(), Ridge()), "ridge__sample_weight"),
        (TransformedTargetRegressor(Ridge()), "sample_weight"),
        (VotingRegressor([("a", Ridge()), ("b", "drop")]), "sample_weight"),
        (VotingRegressor([("a", Ridge()), ("b", KNeighborsRegressor())]), None),
        (KNeighborsRegressor(), None),
    ],
)
def test_weights_weigh_the_score_and_reach_a_fit_that_takes_them(model, keyword):
    expected = []
    for train, test in FOLDS.split(X):
        params = {keyword: WEIGHTS[train]} if keyword else {}
        predicted = sklearn.clone(model).fit(X[train], y[train], **params).predict(X)
        expected.append(r2_score(y[test], predicted[test], sample_weight=WEIGHTS[test]))
    found = evaluated(model, X, y, FOLDS, weights=WEIGHTS)
    assert_as_scikit_learn(found, {"test_": expected})
    assert found.fitted["model"].weighs_fit == (keyword is not None)


def test_params_reach_only_fit_without_routing():
    params = {"sample_weight": list(WEIGHTS)}
    expected = selection.cross_validate(Ridge(), X, y, cv=FOLDS, params=params)
    assert_as_scikit_learn(evaluated(Ridge(), X, y, FOLDS, params=params), expected)


@pytest.mark.parametrize("own", [True, False])
def test_params_are_routed(own):
    with sklearn.config_context(enable_metadata_routing=True):
        model = Ridge().set_fit_request(sample_weight="of_fit")
        model.set_score_request(sample_weight="of_score")
        scoring = {
            "weighted": get_scorer("r2").set_score_request(sample_weight="of_score"),
            "not": get_scorer("r2").set_score_request(sample_weight=False),
        }
        options = {"params": {"of_fit": WEIGHTS, "of_score": WEIGHTS[::-1]}}
        options["scoring"] = None if own else scoring
        expected = selection.cross_validate(model, X, y, cv=FOLDS, **options)
        assert_as_scikit_learn(evaluated(model, X, y, FOLDS, **options), expected)


def test_leave_one_out_has_no_r2_but_a_pooled_estimate():
    cv, rows = selection.LeaveOneOut(), slice(30)
    found = evaluated(Ridge(), X[rows], y[rows], cv)
    pooled = r2_score(
        y[rows], selection.cross_val_predict(Ridge(), X[rows], y[rows], cv=cv)
    )
    assert np.isnan(headline(found).score) and not found.findings
    assert headline(found).low < headline(found).estimate == pytest.approx(pooled)
    assert "fold of one row" in found.notes[0]


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("scoring", ["f1", "matthews_corrcoef", "neg_log_loss"])
def test_a_mean_of_single_rows_is_not_taken_for_the_metric(scoring):
    cv, X, y = selection.LeaveOneOut(), Xc[:30], yc[:30]
    model = DecisionTreeClassifier(max_depth=1, random_state=0)
    found = headline(evaluated(model, X, y, cv, scoring=scoring))
    method = "predict_proba" if "log" in scoring else "predict"
    outputs = selection.cross_val_predict(model, X, y, cv=cv, method=method)
    scorer = get_scorer(scoring)
    pooled = scorer._sign * scorer._score_func(y, outputs)
    assert found.low < found.estimate == pytest.approx(pooled)


def test_a_fold_with_one_class_is_a_finding():
    ones = np.flatnonzero(yc)[:3]
    others = np.delete(np.arange(90), ones)
    tests = [ones, *np.array_split(others, 4)]
    X, y, cv = Xc, yc, [(np.delete(np.arange(90), test), test) for test in tests]
    found = evaluated(SVC(), X, y, cv, scoring="roc_auc")
    others = selection.cross_val_score(SVC(), X, y, cv=cv[1:], scoring="roc_auc")
    assert np.isnan(headline(found).score)
    assert headline(found).estimate == pytest.approx(others.mean())
    assert [(f.kind, f.size) for f in found.findings] == [("undefined", 3 / 90)]


@pytest.mark.parametrize(
    ("model", "y", "scoring", "message"),
    [
        (LogisticRegression(), np.arange(90) >= 60, None, "lack a class, so shuffle"),
        (Ridge(), y, "accuracy", "cannot be scored by 'accuracy'"),
        (Ridge(), y, "neg_log_loss", "cannot be scored by 'neg_log_loss'"),
        (Ridge(), y, lambda *_: np.nan, "It is nan"),
        (Ridge(), y, [hits], "must hold names"),
        (Ridge(), y, [], "scoring is empty"),
        ({"a": Ridge(), "b": SVC()}, yc, None, "cannot be ranked"),
        ({"a": Ridge(), "b": PoissonRegressor()}, yc, None, "cannot be ranked"),
    ],
)
def test_what_has_no_score_is_an_error(model, y, scoring, message):
    with pytest.raises(ValueError, match=message):
        evaluated(model, X, y, selection.KFold(3), scoring=scoring)


def test_dask_gives_what_one_core_does(capsys):
    search = selection.GridSearchCV(Ridge(), {"alpha": [1, 3, 10]}, cv=FOLDS)
    alone = evaluated(search, X, y, verbose=True)
    assert "9/9" in capsys.readouterr().err
    client = Client(processes=False, n_workers=2, dashboard_address=None)
    with client, parallel_config("dask"):
        spread = evaluated(search, X, y, n_jobs=2)
    pd.testing.assert_frame_equal(
        alone.ranking.table, spread.ranking.table, check_exact=True
    )
