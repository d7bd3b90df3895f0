"""Refitting an estimator on simulated splits."""

import numpy as np
import pytest
from sklearn.base import BaseEstimator
from sklearn.cluster import KMeans
from sklearn.compose import make_column_transformer
from sklearn.exceptions import FitFailedWarning
from sklearn.linear_model import LinearRegression, LogisticRegression, Ridge
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder
from sklearn.tree import DecisionTreeRegressor
from tables import halves, mixed, regression

from sklearn_splitdiag import (
    DuplexSplit,
    SplitDiagnostic,
    compare_splitters,
    diagnose_split,
)

X, y = regression()


def performance(estimator, X=X, y=y, **options):
    options = {"n_refits": 20, "n_simulations": 19, "random_state": 0, **options}
    return diagnose_split(
        *halves(X), *halves(y), estimator=estimator, **options
    ).performance


class Fussy(Ridge):
    def fit(self, X, y):
        if X.max() == regression()[0].max():
            raise ArithmeticError("too large")
        return super().fit(X, y)


def test_a_pipeline_gets_the_raw_frame_and_its_coefficients_count():
    frame = mixed()
    coder = make_column_transformer(
        (OneHotEncoder(), ["city"]), ("passthrough", ["age"])
    )
    model = make_pipeline(coder, Ridge())
    result = performance(model, frame)
    errors = model.fit(frame[50:], y[50:]).predict(frame[:50]) - y[:50]
    assert result.test_score == pytest.approx(np.log(np.mean(errors**2)) + 2 * 6 / 50)
    assert list(result.simulations) == ["statistic", "train_score", "test_score"]
    assert len(result.simulations.dropna()) == 20


def test_each_refit_is_paired_with_its_own_statistic():
    wild = X.copy()
    wild[100, 2] = 1000
    found = performance(
        Ridge(), wild, n_refits=60, scoring=lambda model, X, y: X.max()
    ).simulations
    has_it = found["test_score"] == 1000
    assert found["statistic"][has_it].min() > found["statistic"][~has_it].max()


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.FitFailedWarning")
@pytest.mark.filterwarnings("ignore:One or more of the test scores are non-finite")
def test_a_search_rejects_its_invalid_candidates_in_every_refit():
    search = GridSearchCV(Ridge(), {"alpha": [-1e-4, 1e6]}, cv=2)
    found = performance(
        search, n_refits=3, scoring=lambda model, X, y: model.best_params_["alpha"]
    )
    assert found.test_score == 1e6
    assert list(found.simulations["test_score"]) == [1e6] * 3


def test_a_model_without_coefficients_needs_n_parameters():
    tree = DecisionTreeRegressor(max_depth=2)
    with pytest.raises(ValueError, match="n_parameters"):
        performance(tree)
    few, many = (performance(tree, n_parameters=k).test_score for k in (1, 6))
    assert many - few == pytest.approx(2 * 5 / 50)


@pytest.mark.parametrize("scoring", ["normalized_aic", "neg_mean_squared_error"])
def test_the_reading_knows_which_way_is_better(scoring):
    easy = np.r_[X[:50] @ [1.0, 2.0, 0.0], y[50:]]
    assert (
        "better than 20 of 20"
        in performance(LinearRegression(), y=easy, scoring=scoring).reading
    )


def test_failed_fits_follow_error_score():
    with pytest.warns(FitFailedWarning, match="too large"):
        scores = performance(Fussy(), error_score=-7).simulations["test_score"]
    assert 0 < (scores == -7).sum() < 20
    with pytest.raises(ArithmeticError):
        performance(Fussy(), error_score="raise")
    with pytest.raises(ValueError, match="All the 21 fits failed"):
        performance(Ridge(alpha=-1))


def test_only_diagnose_fits_the_estimator():
    check = SplitDiagnostic(estimator=Ridge(alpha=-1), n_refits=3).fit(X[50:], y[50:])
    assert 0 < check.score(X[:50], y[:50]) <= 1
    check.set_params(estimator__alpha=1.0)
    assert len(check.diagnose(X[:50], y[:50]).performance.simulations) == 3
    assert not hasattr(check.estimator, "coef_")


@pytest.mark.parametrize(
    ("n_refits", "concludes"), [(5, False), (18, False), (19, True)]
)
def test_few_refits_give_a_count_and_no_conclusion(n_refits, concludes):
    easy = np.r_[X[:50] @ [1.0, 2.0, 0.0], y[50:]]
    reading = performance(Ridge(), y=easy, scoring="r2", n_refits=n_refits).reading
    assert f"better than {n_refits} of {n_refits} " in reading
    assert "%" not in reading
    assert ("flatters" in reading) == concludes


@pytest.mark.filterwarnings("ignore:Only one class is present")
@pytest.mark.filterwarnings("ignore::sklearn.exceptions.FitFailedWarning")
@pytest.mark.parametrize("positives", [[0, 60, 120], [60, 90, 120]])
def test_undefined_scores_are_counted(positives):
    labels = np.isin(np.arange(200), positives).astype(int)
    result = performance(LogisticRegression(), y=labels, scoring="roc_auc")
    undefined = result.simulations["test_score"].isna().sum()
    assert 0 < undefined < 20
    assert f"on {undefined} of the 20 random splits" in result.reading
    assert (f"of {20 - undefined} random" in result.reading) == (0 in positives)


@pytest.mark.parametrize(
    ("model", "target"),
    [(LogisticRegression(), y > 0), (Ridge(), np.c_[y, y**2])],
)
def test_where_the_aic_has_no_meaning_the_estimator_scores_itself(model, target):
    result = diagnose_split(*halves(X), *halves(target), estimator=model, n_refits=2)
    expected = model.fit(X[50:], target[50:]).score(X[:50], target[:50])
    assert result.performance.test_score == pytest.approx(expected)
    assert result.performance.greater_is_better
    comparison = compare_splitters([DuplexSplit()], X, target, estimator=model)
    for notes in (result.notes, comparison.notes):
        assert "own score" in notes[-1]
    with pytest.raises(ValueError, match="another scoring"):
        performance(model, y=target, n_parameters=3)


class Unsupervised(BaseEstimator):
    def fit(self, X):
        return self

    def score(self, X):
        return len(X)


@pytest.mark.parametrize(
    ("model", "scoring"),
    [
        (KMeans(2, n_init=1), lambda model, X: len(X)),
        (KMeans(2, n_init=1), lambda model, X, y: len(X)),
        (Unsupervised(), None),
        (Unsupervised(), "normalized_aic"),
    ],
)
def test_without_y_none_is_passed_only_where_it_is_demanded(model, scoring):
    result = diagnose_split(*halves(X), estimator=model, scoring=scoring, n_refits=2)
    assert (result.performance.train_score, result.performance.test_score) == (150, 50)


def test_a_supervised_model_needs_y():
    with pytest.raises(ValueError, match="Pass y"):
        diagnose_split(*halves(X), estimator=Ridge())
