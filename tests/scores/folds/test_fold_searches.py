"""Searches on their own folds, nested ones, and the luck of a best score."""

import numpy as np
import pytest
import sklearn
from evaluated import evaluated, headline
from scipy.stats import loguniform
from sklearn import model_selection as selection
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.datasets import make_classification, make_regression
from sklearn.dummy import DummyRegressor
from sklearn.exceptions import FitFailedWarning
from sklearn.experimental import enable_halving_search_cv  # noqa: F401
from sklearn.feature_selection import SelectKBest
from sklearn.linear_model import Ridge, RidgeClassifier
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import StandardScaler

X, y = make_regression(90, 20, noise=150, random_state=0)
GRID, SEVERAL = {"alpha": [0.1, 10, 30, 1000]}, ["neg_mean_absolute_error", "r2"]
GROUPS = np.arange(90) // 3


class Column(ClassifierMixin, BaseEstimator):
    """Predicts one column of X, and counts its fits."""

    n_fits = 0

    def __init__(self, column=0):
        self.column = column

    def fit(self, X, y):
        Column.n_fits += 1
        self.classes_ = np.array([0, 1])
        return self

    def predict(self, X):
        return X[:, self.column]


def guesses(seed, accuracies):
    rng = np.random.default_rng(seed)
    y = rng.integers(2, size=120)
    return np.where(
        rng.random((120, len(accuracies))) < accuracies, y[:, None], 1 - y[:, None]
    ), y


def simplest_within_one_error(results):
    means, best = results["mean_test_score"], results["rank_test_score"].argmin()
    assert (results["mean_train_score"] > means).all() and results[
        "mean_fit_time"
    ].all()
    near = means >= means[best] - results["std_test_score"][best] / 3**0.5
    return int(np.argmax(near * results["param_alpha"].astype(float)))


def grid(**options):
    return GridSearchCV(Ridge(), GRID, **{"cv": 3} | options)


SEARCHES = {
    "grid": grid(),
    "no refit": grid(refit=False, scoring="neg_median_absolute_error"),
    "refit by name": grid(scoring=SEVERAL, refit="r2"),
    "random": selection.RandomizedSearchCV(
        Ridge(), {"alpha": loguniform(1, 100)}, n_iter=3, cv=3, random_state=0
    ),
    "steps": GridSearchCV(
        Pipeline([("last", Ridge())]), {"last": [DummyRegressor(), Ridge()]}, cv=3
    ),
    "last step": make_pipeline(StandardScaler(), "passthrough", grid()),
}


@pytest.mark.parametrize("case", SEARCHES)
def test_score_is_best_score(case):
    found = evaluated(SEARCHES[case], X, y)
    fitted = sklearn.clone(SEARCHES[case]).fit(X, y)
    search = fitted[-1] if case == "last step" else fitted
    assert headline(found).score == pytest.approx(search.best_score_, rel=1e-12)
    assert repr(found.fitted["model"].settings[0]) == repr(search.best_params_)
    assert found.n_fits == 3 * len(search.cv_results_["params"])
    assert headline(found).low < headline(found).estimate < headline(found).high
    assert not found.findings and not found.fitted["model"].is_nested


def test_a_function_chooses_as_in_the_search():
    search = grid(refit=simplest_within_one_error, return_train_score=True)
    found, results = evaluated(search, X, y), search.fit(X, y).cv_results_
    assert found.fitted["model"].settings[0] == search.best_params_
    assert search.best_index_ != results["rank_test_score"].argmin()
    assert headline(found).score == results["mean_test_score"][search.best_index_]


def test_another_scoring_reports_on_the_search_s_own_choice():
    found = evaluated(grid(), X, y, scoring=SEVERAL[0])
    search = grid(scoring=SEVERAL, refit="r2").fit(X, y)
    scores = search.cv_results_[f"mean_test_{SEVERAL[0]}"]
    assert found.ranking.table["score"].tolist() == [
        pytest.approx(scores[search.best_index_])
    ]


def test_weights_in_params_count_as_in_the_search():
    weights, search = np.linspace(0.1, 3, 90), grid(scoring="r2")
    found = evaluated(search, X, y, params={"sample_weight": weights})
    expected = search.fit(X, y, sample_weight=weights).best_score_
    assert headline(found).score == pytest.approx(expected)
    pipeline = Pipeline([("scale", StandardScaler()), ("tune", search)])
    params = {"scale__sample_weight": weights[::-1], "tune__sample_weight": weights}
    found = evaluated(pipeline, X, y, params=params)
    expected = pipeline.fit(X, y, **params)[-1].best_score_
    assert headline(found).score == pytest.approx(expected)


def test_failed_settings_are_left_out_and_named():
    with pytest.warns(FitFailedWarning, match="Got -1"):
        found = evaluated(GridSearchCV(Ridge(), {"alpha": [-1, 1]}, cv=3), X, y)
    assert found.fitted["model"].settings == [{"alpha": 1}]
    assert "1 of its 2 settings" in found.notes[-1]
    for options in ({}, {"error_score": "raise"}):
        with pytest.raises(ValueError, match=r"(?s)failed on these folds.*Got -1"):
            evaluated(GridSearchCV(Ridge(), {"alpha": [-1]}, **options), X, y)


def test_a_search_that_cannot_rank_is_a_finding():
    found = evaluated(grid(cv=selection.LeaveOneOut()), X[:12], y[:12])
    assert found.fitted["model"].settings[0] == {"alpha": 0.1}
    assert [finding.kind for finding in found.findings] == ["undefined"]


def test_the_best_of_equal_settings_is_brought_back_to_their_level():
    search, lines = GridSearchCV(Column(), {"column": range(12)}, cv=2), []
    Column.n_fits = 0
    for seed in range(20):
        found = evaluated(search, *guesses(seed, [0.7] * 12))
        lines.append([*headline(found)[["score", "estimate", "low", "high"]]])
    score, estimate, low, high = np.transpose(lines)
    assert Column.n_fits == 20 * 12 * 2
    assert score.mean() > 0.755 and estimate.mean() == pytest.approx(0.7, abs=0.02)
    assert np.mean((low < 0.7) & (high > 0.7)) >= 0.9


def test_a_clear_winner_keeps_its_score_and_only_its_twin_is_tied():
    X, y = guesses(0, [0.5, 0.9, 0.55])
    search = GridSearchCV(Column(), {"column": range(4)})
    found = evaluated(search, X[:, [0, 1, 2, 1]], y)
    assert headline(found).estimate == headline(found).score
    assert [found.fitted["model"].settings[k] for k in found.ranking.tied["model"]] == [
        {"column": 3}
    ]


def test_the_best_of_equal_models_allows_for_the_pick():
    models, errors, holds = {k: Column(k) for k in range(8)}, [], []
    for seed in range(15):
        table = evaluated(models, *guesses(seed, [0.7] * 8), 2).ranking.table
        assert table["estimate"].is_monotonic_decreasing
        errors.append(table.loc[0, ["score", "estimate"]].astype(float) - 0.7)
        holds.append((table["difference_high"] >= 0).all())
    assert np.mean(errors, axis=0) == pytest.approx([0.06, 0], abs=0.025)
    assert np.mean(holds) >= 0.9


def test_a_worse_model_is_told_from_the_best():
    found = evaluated({"bad": Column(0), "good": Column(1)}, *guesses(0, [0.6, 0.9]), 3)
    best, other = (line for _, line in found.ranking.table.iterrows())
    assert found.ranking.best == "good" and best.estimate == best.score
    assert other.difference == pytest.approx(other.score - best.score)
    assert other.difference_low < -0.3 < other.difference_high < 0


def test_selection_before_the_search_is_a_leak_that_is_closed():
    X, y = np.random.default_rng(0).normal(size=(80, 1000)), np.arange(80) % 2
    search = GridSearchCV(RidgeClassifier(), {"alpha": [1, 100]}, cv=3)
    model = make_pipeline(SelectKBest(k=20), search)
    found = evaluated(model, X, y)
    assert headline(found).score == model.fit(X, y)[-1].best_score_ > 0.8
    assert headline(found).low < 0.5 < headline(found).high
    assert [finding.kind for finding in found.findings] == ["selection"]


def test_outer_folds_nest_the_search():
    found = evaluated(grid(), X, y, 2)
    expected = selection.cross_val_score(grid(), X, y, cv=2).mean()
    assert headline(found).score == pytest.approx(expected)
    assert found.fitted["model"].is_nested and found.n_fits == 2 * (4 * 3 + 1)
    assert (
        headline(evaluated(grid(refit=False), X, y, 2)).score == headline(found).score
    )


def test_a_search_that_adapts_reports_its_own_score_and_a_nested_estimate():
    X, y = make_classification(90, random_state=0)
    options = {"cv": 3, "random_state": 0}
    search = selection.HalvingGridSearchCV(RidgeClassifier(), GRID, **options)
    found = headline(evaluated(search, X, y))
    assert found.estimate == selection.cross_val_score(search, X, y, cv=3).mean()
    assert found.score == search.fit(X, y).best_score_


@pytest.mark.parametrize("routes", [False, True])
def test_groups_reach_inner_folds_that_take_them(routes):
    cv = selection.GroupKFold(2)
    with sklearn.config_context(enable_metadata_routing=True):
        model = make_pipeline(StandardScaler(), grid(cv=cv))
        expected = selection.cross_val_score(
            model, X, y, cv=cv, params={"groups": GROUPS}
        )
    with sklearn.config_context(enable_metadata_routing=routes):
        found = evaluated(model, X, y, cv, groups=GROUPS)
    assert (
        headline(found).score == pytest.approx(expected.mean()) and not found.findings
    )


def test_inner_folds_that_ignore_groups_are_a_leak_unless_forward():
    found = evaluated(grid(), X, y, selection.GroupKFold(2), groups=GROUPS)
    assert [finding.kind for finding in found.findings] == ["column"]
    forward = selection.TimeSeriesSplit(2)
    assert not evaluated(grid(), X, y, forward, groups=GROUPS % 5).findings
