"""The models, tables and scorings that people have, and the errors for wrong ones."""

import numpy as np
import pandas as pd
import polars as pl
import pytest
from scipy import sparse
from sklearn import metrics
from sklearn.cluster import KMeans
from sklearn.compose import make_column_transformer
from sklearn.datasets import make_classification, make_regression
from sklearn.exceptions import NotFittedError
from sklearn.feature_extraction import DictVectorizer
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegression, PoissonRegressor, Ridge
from sklearn.model_selection import GridSearchCV, train_test_split
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder
from sklearn.svm import SVC

from sklearn_splitdiag import estimate_score

X, y = make_classification(200, 4, flip_y=0.2, random_state=0)
NAMES = np.array(["no", "yes"])[y]


def estimate(model, X, y, **options):
    split = train_test_split(X, y, random_state=0)
    model.fit(split[0], split[2])
    options = {"correct": True, "leaks": False} | options
    return estimate_score(model, *split, random_state=0, **options)


def numbers(e):
    return pytest.approx([e.score, e.estimate, e.low, e.high], abs=2e-3)


@pytest.fixture(scope="module")
def usual():
    return numbers(estimate(LogisticRegression(), X, y, scoring="roc_auc"))


@pytest.mark.parametrize(
    ("X", "y"),
    [
        (pl.DataFrame(X), pl.Series(NAMES)),
        (pd.DataFrame(X), pd.Series(pd.Categorical(NAMES, ["yes", "no"]))),
        (sparse.csr_array(X), y == 1),
        (X.tolist(), y.tolist()),
    ],
)
def test_containers_and_labels_give_one_result(X, y, usual):
    e = estimate(LogisticRegression(), X, y, scoring="roc_auc")
    assert [e.score, e.estimate, e.low, e.high] == usual


def test_a_search_is_scored_by_its_own_scoring(usual):
    e = estimate(GridSearchCV(LogisticRegression(), {}, scoring="roc_auc", cv=2), X, y)
    assert e.scoring == "ROC AUC" and [e.score, e.estimate, e.low, e.high] == usual


def test_raw_frames_texts_and_several_targets_are_corrected():
    rng = np.random.default_rng(0)
    frame = pd.DataFrame({"size": X[:, 0], "kind": np.where(X[:, 1] > 0, "a", "b")})
    coder = make_column_transformer(
        (OneHotEncoder(), ["kind"]), remainder="passthrough"
    )
    texts = [" ".join(f"w{i}" for i in rng.integers(40, size=5) + 10 * k) for k in y]
    by_no = metrics.make_scorer(metrics.f1_score, pos_label="no")
    several = make_regression(200, 3, n_targets=2, noise=50, random_state=0)
    for e in (
        estimate(make_pipeline(coder, SVC()), frame, y, scoring="roc_auc"),
        estimate(make_pipeline(TfidfVectorizer(), SVC()), texts, NAMES, scoring=by_no),
        estimate(Ridge(), *several),
        estimate(LogisticRegression(), X, y, stratify=True),
    ):
        assert e.corrected and e.low < e.estimate < e.high < 1


def test_what_the_pilots_cannot_read_still_gets_an_interval():
    rows = [dict(enumerate(row)) for row in X]
    e = estimate(
        make_pipeline(DictVectorizer(sparse=False), SVC()), rows, y, leaks=True
    )
    assert e.sound
    assert not e.corrected and e.low < e.score < e.high and "X" in e.notes[0]


def test_a_tiny_test_set_is_not_corrected():
    e = estimate(Ridge(), X[:20], X[:20, 0] + y[:20])
    assert not e.corrected and "20 rows" in e.notes[0] and e.low < e.score < e.high


def test_an_unsigned_loss_keeps_its_sign():
    scorer = metrics.make_scorer(metrics.mean_squared_error)
    e, negated = (
        estimate(Ridge(), X, y, scoring=s) for s in (scorer, "neg_mean_squared_error")
    )
    assert [-e.score, -e.estimate, -e.high, -e.low] == numbers(negated)
    assert repr(e).split(",")[1][:20] == repr(negated).split(",")[1][:20]


def test_a_callable_is_replayed_on_predictions_that_are_made_once():
    calls = []

    class Counted(Ridge):
        def predict(self, X):
            calls.append(len(X))
            return super().predict(X)

    def absolute(model, X, y):
        assert isinstance(model, Ridge) and X.shape[1] == len(model.coef_)
        return -np.abs(model.predict(X) - y).mean()

    e = estimate(Counted(), X, y, scoring=absolute)
    assert not e.corrected and "does not cover" in e.notes[0] and len(calls) <= 4
    known = estimate(Ridge(), X, y, scoring="neg_mean_absolute_error", correct=False)
    assert [e.low, e.high] == pytest.approx([known.low, known.high], abs=0.035)
    assert 120 < e.rows_needed((e.high - e.low) / 2) <= 200


def test_a_score_that_only_looks_known_is_replayed():
    partial = metrics.make_scorer(
        metrics.roc_auc_score, response_method="predict_proba", max_fpr=0.3
    )
    for e in (
        estimate(PoissonRegressor(alpha=0.01), X, y),
        estimate(LogisticRegression(), X, y, scoring=partial),
    ):
        assert not e.corrected and e.low < e.score == e.estimate < e.high


def test_a_replayed_scorer_gets_whole_groups():
    seen = []

    def counts(model, X, y):
        seen.append(np.bincount(X[:, 0].astype(int), minlength=6))
        return float(y.mean())

    groups = np.array([0, 1, 2, 1, 2, 2, 3, 4, 5, 3])
    rows, values = groups[:, None], np.arange(10.0)
    options = {"groups_train": groups + 6, "groups_test": groups, "scoring": counts}
    model = Ridge().fit(rows, values)
    estimate_score(model, rows, rows, values, values, leaks=False, **options)
    copies = np.array(seen) / np.bincount(groups)
    assert len(np.unique(copies[np.isin(copies, (1, 3)).all(axis=1)], axis=0)) >= 8


def test_a_total_has_the_interval_of_its_mean_times_the_rows():
    mean, total = (
        estimate(LogisticRegression(), X, y, scoring=metrics.make_scorer(cost))
        for cost in (lambda y, p: np.mean(y != p), lambda y, p: np.sum(y != p))
    )
    assert [total.low, total.high] == pytest.approx(
        [50 * mean.low, 50 * mean.high], abs=1
    )


def test_several_labels_and_no_labels_get_an_interval():
    labels = np.c_[y, X[:, 0] > 0]
    for e in (
        estimate(KNeighborsClassifier(), X, labels, scoring="f1_macro"),
        estimate(KNeighborsClassifier(), X, labels, scoring="roc_auc"),
        estimate_score(
            KMeans(2, random_state=0).fit(X[:150]), X[:150], X[150:], None, None
        ),
    ):
        assert -np.inf < e.low < e.score < e.high < np.inf


WEIGHTS = np.random.default_rng(0).lognormal(size=200)
SPLIT = X[:150], X[150:], y[:150], y[150:]


@pytest.mark.parametrize(
    "scoring", [None, "roc_auc", "neg_brier_score", "f1", "matthews_corrcoef"]
)
def test_weighted_scores_are_scikit_learns_and_their_intervals_wider(scoring):
    model = make_pipeline(LogisticRegression()).fit(*SPLIT[::2])
    e, scaled, even, plain = (
        estimate_score(
            model, *SPLIT, scoring=scoring, sample_weight_test=w, leaks=False
        )
        for w in (WEIGHTS[150:], pd.Series(9 * WEIGHTS[150:]), [2] * 50, None)
    )
    scorer = metrics.get_scorer(scoring or "accuracy")
    assert (
        e.score
        == e.estimate
        == scorer(model, *SPLIT[1::2], sample_weight=WEIGHTS[150:])
    )
    assert [e.score, e.estimate, e.low, e.high] == numbers(scaled)
    assert [even.score, even.estimate, even.low, even.high] == numbers(plain)
    # For its loss, which the weights move too.
    best = round(plain.score) if plain.score < 0 else 1
    assert (e.high - e.low) / (best - e.score) > (plain.high - plain.low) / (
        best - plain.score
    )


def test_weights_inside_a_scorer_stay_with_their_rows():
    model, w = Ridge().fit(*SPLIT[::2]), WEIGHTS[150:]
    for metric in (metrics.mean_absolute_error, metrics.explained_variance_score):
        inside = estimate_score(
            model,
            *SPLIT,
            scoring=metrics.make_scorer(metric, sample_weight=w),
            leaks=False,
        )
        beside = estimate_score(
            model,
            *SPLIT,
            scoring=metrics.make_scorer(metric),
            sample_weight_test=w,
            leaks=False,
        )
        assert [inside.score, inside.estimate, inside.low, inside.high] == numbers(
            beside
        )


@pytest.mark.parametrize(
    ("changes", "error", "words"),
    [
        ({"model": SVC(), "scoring": "roc_auc"}, NotFittedError, "not fitted.*fit"),
        ({"model": SVC}, TypeError, "must be a fitted estimator"),
        ({"scoring": "neg_log_loss"}, ValueError, "predict_proba.*Choose a scoring"),
        ({"scoring": "f1"}, ValueError, "Name the positive class"),
        ({"scoring": "auc"}, ValueError, "get_scorer_names"),
        ({"scoring": ["f1"]}, ValueError, "one name"),
        ({"scoring": metrics.f1_score}, ValueError, "make_scorer"),
        ({"scoring": lambda *_: np.nan}, ValueError, "is nan"),
        ({"scoring": lambda *_: {"a": 1}}, ValueError, "one number"),
        ({"X_train": X[:150, :3]}, ValueError, "different columns"),
        ({"y_test": NAMES[151:]}, ValueError, "y_test has 49 rows"),
        ({"y_train": y[:150]}, ValueError, "y_train holds numbers"),
        ({"groups_test": y[150:]}, ValueError, "groups_train is missing"),
        ({"sample_weight_test": -WEIGHTS[150:]}, ValueError, "negative"),
        ({"sample_weight_test": WEIGHTS}, ValueError, "sample_weight_test has 200"),
        ({"sample_weight_test": [np.nan] * 50}, ValueError, "missing"),
        ({"sample_weight_train": WEIGHTS[:150]}, ValueError, "_test is missing"),
        (
            {"scoring": lambda m, X, y: 1, "sample_weight_test": WEIGHTS[150:]},
            ValueError,
            "takes sample_weight",
        ),
        (
            {"scoring": lambda m, X, y: WEIGHTS[150:] @ (m.predict(X) == y)},
            ValueError,
            "pass them as sample_weight_test",
        ),
        ({"X_new": X[:, :3]}, ValueError, "different columns.*X_new"),
        ({"X_new": X * [1, 1, 1, np.nan]}, ValueError, "cannot predict X_new"),
        ({"X_new": X[:0]}, ValueError, "X_new has no rows"),
        ({"leaks": "all"}, ValueError, "leaks must be"),
        ({"confidence": 95}, ValueError, "between 0 and 1"),
        ({"correct": "no"}, ValueError, "True or False"),
    ],
)
def test_errors_give_the_cause_and_the_remedy(changes, error, words):
    arguments = {
        "model": SVC().fit(X[:150], NAMES[:150]),
        "X_train": X[:150],
        "X_test": X[150:],
        "y_train": NAMES[:150],
        "y_test": NAMES[150:],
    }
    with pytest.raises(error, match=words):
        estimate_score(**arguments | changes)


@pytest.mark.parametrize("dtype", ["boolean", "bool[pyarrow]"])
def test_nullable_booleans_are_scored_as_booleans(dtype):
    X = np.random.default_rng(0).normal(size=(300, 3))
    y, estimates = pd.Series(X[:, 0] + X[:, 1] ** 2 > 1), []
    for target in (y, y.astype(dtype)):
        sides = X[:200], X[200:], target[:200], target[200:]
        model = LogisticRegression().fit(sides[0], sides[2])
        estimates.append(estimate_score(model, *sides, correct=True, random_state=0))
    plain, nullable = estimates
    assert nullable.corrected
    assert (nullable.low, nullable.high) == pytest.approx((plain.low, plain.high))
