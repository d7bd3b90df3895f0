"""Estimates that must stay near the truth, on ordinary work that is easy to misread."""

import numpy as np
import pandas as pd
import polars as pl
import pytest
from sklearn.base import BaseEstimator
from sklearn.ensemble import StackingRegressor
from sklearn.frozen import FrozenEstimator
from sklearn.linear_model import LinearRegression, LogisticRegression, Ridge
from sklearn.metrics import get_scorer
from sklearn.model_selection import (
    GridSearchCV,
    KFold,
    LeaveOneOut,
    RandomizedSearchCV,
    StratifiedKFold,
    TimeSeriesSplit,
)
from sklearn.multioutput import MultiOutputRegressor
from sklearn.neighbors import KNeighborsRegressor
from sklearn.pipeline import make_pipeline
from sklearn.tree import DecisionTreeClassifier

import sklearn_splitdiag as sd

SHUFFLED = KFold(5, shuffle=True, random_state=0)


def audit(*arguments, **options):
    return sd.audit_score(*arguments, random_state=0, **options)


def classes(n_rows, intercept=0.0, seed=0):
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(n_rows, 4))
    return X, (1.5 * X[:, 0] + intercept + rng.logistic(size=n_rows) > 0).astype(int)


@pytest.mark.parametrize("form", [pd.DataFrame, pl.from_pandas, np.asarray])
def test_a_trend_that_the_model_follows_is_no_shift_of_new_rows(form):
    rng = np.random.default_rng(0)
    table = pd.DataFrame({"a": rng.normal(size=700), "t": np.arange(700)})
    y = table["a"] + table["t"] / 100 + rng.normal(size=700)
    report = audit(
        Ridge(),
        form(table[:600]),
        y[:600],
        time=1 if form is np.asarray else "t",
        X_new=form(table[600:]),
        scoring="neg_mean_absolute_error",
    )
    assert report.sound and report.estimate == pytest.approx(-0.8, abs=0.15)


def test_new_rows_far_outside_are_unsound_and_no_error():
    X, _ = classes(300, seed=4)
    y = X[:, 0] + np.random.default_rng(1).normal(size=300)
    assert not audit(Ridge(), X, y, X_new=X + 30, leaks=False).sound


@pytest.mark.parametrize("by_splitter", [True, False])
def test_places_inside_the_clusters_are_no_leak(by_splitter):
    rng = np.random.default_rng(0)
    sites = rng.uniform(0, 100, (12, 2))[rng.integers(12, size=900)]
    places = pd.DataFrame(rng.normal(sites, 2), columns=["x", "y"])
    z = np.sin(places["x"] / 12) + np.cos(places["y"] / 9) + rng.normal(0, 0.2, 900)
    model, X, new = KNeighborsRegressor(), places[:400], places[400:]
    options = {"coords": ["x", "y"], "X_new": new}
    if by_splitter:
        cv = sd.SpatialKFold(coords=["x", "y"], predict_at=new, random_state=0)
        options = {"cv": cv}
    report = audit(model, X, z[:400], **options)
    truth = model.fit(X, z[:400]).score(new, z[400:])
    assert report.sound and report.estimate == pytest.approx(truth, abs=0.03)


def test_average_precision_is_not_taken_from_folds_with_two_positives():
    model, scoring = LogisticRegression(), "average_precision"
    gaps = []
    for seed in range(6):
        X, y = classes(400, -3.6, seed)
        report = audit(
            model, X, y, cv=StratifiedKFold(10), scoring=scoring, leaks=False
        )
        truth = get_scorer(scoring)(model.fit(X, y), *classes(20_000, -3.6, 99))
        assert report.low < truth < report.high
        gaps.append([report.score - truth, report.estimate - truth])
    reported, expected = np.mean(gaps, axis=0)
    assert abs(expected) < reported / 2


@pytest.mark.parametrize(
    ("model", "can_tell"),
    [
        (LogisticRegression(), True),
        (LogisticRegression(C=0.001), False),
        (DecisionTreeClassifier(max_depth=1), False),
    ],
)
def test_an_auc_that_pooling_decides_is_not_given(model, can_tell):
    report = audit(
        model, *classes(60), cv=LeaveOneOut(), scoring="roc_auc", leaks=False
    )
    assert report.sound == can_tell
    assert report.estimate > 0.7 if can_tell else np.isnan(report.estimate)


@pytest.mark.parametrize("n_splits", [1, 3])
def test_series_that_end_at_different_times_are_judged_each_by_its_own(n_splits):
    days = np.concatenate([np.arange(100 + 20 * shop) for shop in range(4)])
    X = pd.DataFrame({"shop": np.cumsum(days == 0), "day": days})
    X["x"], noise = np.random.default_rng(0).normal(size=(2, len(X)))
    cv = sd.ForwardSplit(n_splits, time="day", series="shop", test_size=10)
    report = audit(Ridge(), X, X["x"] + noise, cv=cv)
    assert report.sound and any("series=" in note for note in report.notes)


def test_the_interval_allows_for_a_linear_model_that_is_short_of_rows():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(2150, 100))
    y = X.sum(axis=1) / 5 + rng.normal(size=2150)
    truth = LinearRegression().fit(X[:150], y[:150]).score(X[150:], y[150:])
    report = audit(LinearRegression(), X[:150], y[:150])
    assert report.sound and report.score + 0.3 < truth < report.high


@pytest.mark.parametrize("search", [GridSearchCV, RandomizedSearchCV])
@pytest.mark.filterwarnings("ignore:The total space")
def test_the_estimate_is_for_the_setting_that_a_leaky_search_picks(search):
    rng, groups = np.random.default_rng(0), np.arange(3000) // 6
    X = rng.normal(size=(500, 5))[groups] + rng.normal(0, 0.3, (3000, 5))
    y = X[:, 0] + rng.normal(0, 1.2, 500)[groups] + rng.normal(0, 0.4, 3000)
    model = search(KNeighborsRegressor(), {"n_neighbors": [1, 30]}, cv=SHUFFLED)
    report = audit(model, X[:600], y[:600], groups=groups[:600])
    truth = model.fit(X[:600], y[:600]).score(X[600:], y[600:])
    assert report.low < truth < report.high < 0.2
    assert report.to_dict()["searches"][0]["best"] == model.best_params_


class Sampler(BaseEstimator):
    def fit_resample(self, X, y):
        return X, y

    def fit(self, X, y=None):
        return self

    def transform(self, X):
        return X


def test_a_sampler_before_a_search_is_a_leak():
    class Resampling(type(make_pipeline(Ridge()))):
        pass

    search = GridSearchCV(LogisticRegression(), {"C": [1, 9]}, cv=2)
    report = audit(Resampling([("a", Sampler()), ("b", search)]), *classes(100))
    assert report.leaks.findings["kind"].tolist() == ["selection"]


@pytest.mark.parametrize(
    "model",
    [
        make_pipeline(Sampler(), Ridge()),
        MultiOutputRegressor(KNeighborsRegressor()),
        StackingRegressor([("ridge", Ridge())], KNeighborsRegressor()),
    ],
)
def test_weights_skip_a_fit_with_a_part_that_cannot_take_them(model):
    X, _ = classes(100)
    y = X[:, :2] if isinstance(model, MultiOutputRegressor) else X[:, 0]
    report = audit(model, X, y, sample_weight=1 + np.arange(100) % 3, leaks=False)
    assert any("fitted without" in note for note in report.notes)


@pytest.mark.parametrize("form", [pd.DataFrame, pl.from_pandas, np.asarray])
def test_a_column_that_was_taken_out_is_no_shift_of_new_rows(form):
    X = pd.DataFrame(classes(600)[0], columns=list("abcd"))
    y = X["a"] + X.pop("d")
    new = form(X[300:].assign(q=np.nan))
    report = audit(Ridge(), form(X.assign(q=2 * y)[:300]), y[:300], X_new=new)
    assert report.estimate == pytest.approx(0.5, abs=0.1)
    assert report.to_dict()["new_rows"]["outside_share"] < 0.05


def test_blocks_that_train_on_the_future_are_replaced_by_forward_folds():
    day = np.arange(500)
    X, y = pd.DataFrame({"day": day}), day + 5 * classes(500)[0][:, 0]
    report = audit(KNeighborsRegressor(), X, y, time="day", cv=5)
    assert not report.sound and report.estimate < 0


def test_folds_that_follow_the_rows_are_a_backtest_of_a_panel():
    rng, shop = np.random.default_rng(0), np.arange(600) % 50
    X = pd.DataFrame({"shop": shop, "x": rng.normal(size=600)})
    y = X["x"] + 2 * rng.normal(size=50)[shop] + rng.normal(size=600)
    for groups in (None, "shop"):
        assert audit(Ridge(), X, y, cv=TimeSeriesSplit(3), groups=groups).sound


def test_a_frozen_model_is_sound_only_on_a_condition():
    X, y = classes(200)
    frozen = FrozenEstimator(DecisionTreeClassifier().fit(X, y))
    assert "frozen" in audit(frozen, X, y).leaks.conditions[0]
