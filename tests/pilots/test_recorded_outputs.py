"""Scorers replayed on recorded outputs, against the same scorers on the model."""

import pickle

import numpy as np
import pytest
from sklearn.datasets import make_classification
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.metrics import get_scorer
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline

from sklearn_splitdiag._pilots.outputs import Description, Outputs, StandIn, record
from sklearn_splitdiag._pilots.scorer import Scorer
from sklearn_splitdiag._pilots.smooth import ridge_slopes
from sklearn_splitdiag._scores.scored_rows import ScoredRows
from sklearn_splitdiag._scores.uncertainty import Uncertainty, Units

X, y = make_classification(300, 6, n_informative=4, n_classes=3, random_state=0)
MODEL = LogisticRegression().fit(X, y)


def recorded(scoring, model=MODEL, rows=slice(None)):
    return record(
        StandIn(model, X[rows], {}), y[rows], Scorer.of(scoring, model), {}, {}
    )


def profit(model, X, y):
    return np.mean(X[:, 0] * (model.predict(X) == y))


@pytest.mark.parametrize("scoring", ["f1_macro", "neg_log_loss", "roc_auc_ovo", profit])
def test_any_rows_replay_to_the_models_own_score_without_the_model(scoring):
    outputs = pickle.loads(pickle.dumps(recorded(scoring)))
    rows = np.random.default_rng(0).integers(300, size=200)
    expected = get_scorer(scoring)(MODEL, X[rows], y[rows])
    assert isinstance(outputs.model, Description) and (outputs.X is None) == (
        scoring is not profit
    )
    assert outputs.take(rows).replay(y[rows]) == pytest.approx(expected)
    scored = ScoredRows.of(outputs.take(rows), y[rows])
    assert scored.scale.score(scored.loss) == pytest.approx(expected)


@pytest.mark.parametrize("scoring", ["accuracy", "f1_macro", "neg_log_loss"])
@pytest.mark.parametrize("size", [1, 10])
def test_replaying_gives_the_variance_of_the_formula(scoring, size):
    scored, units = (
        ScoredRows.of(recorded(scoring), y),
        Units(np.arange(300) // size, ""),
    )
    known, replayed = (
        Uncertainty.of(rows.measure(units), units).variance
        for rows in (scored, ScoredRows(scored.replay))
    )
    # Thirty groups are each a batch, and 300 rows are dealt into 63.
    assert replayed == pytest.approx(known, rel=0.05 if size > 1 else 0.4)


def test_a_models_own_score_is_named_only_if_it_is_that_metric():
    class Halved(LogisticRegression):
        def score(self, X, y):
            return super().score(X, y) / 2

    search = GridSearchCV(
        MODEL, {}, scoring=["accuracy", "f1_macro"], refit="f1_macro", cv=2
    )
    for model, name in ((search, "macro F1"), (Ridge(), "R2"), (Halved(), "score")):
        outputs = recorded(None, make_pipeline(model).fit(X, y))
        assert ScoredRows.of(outputs, y).name == name
        assert outputs.score == pytest.approx(model.score(X, y))


def test_fits_that_know_different_classes_are_pooled():
    lacking = LogisticRegression().fit(X[y != 1], y[y != 1])
    parts = [recorded("neg_log_loss", model) for model in (lacking, MODEL)]
    chances = Outputs.stack(parts).responses["predict_proba"]
    assert np.array_equal(
        chances[:300], np.insert(lacking.predict_proba(X), 1, 0, axis=1)
    )
    assert np.array_equal(chances[300:], MODEL.predict_proba(X))


def test_the_ridge_is_scikit_learns():
    slopes = Ridge(3, fit_intercept=False).fit(X, y).coef_
    assert np.allclose(ridge_slopes(X.T @ X, X.T @ y, 3), slopes)
