"""A result is unsound for a leak, or for a model that has seen the test rows."""

import pickle

import numpy as np
import pytest
from sklearn.datasets import make_classification
from sklearn.ensemble import RandomForestClassifier, RandomForestRegressor
from sklearn.linear_model import Ridge
from sklearn.model_selection import train_test_split
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import PolynomialFeatures
from sklearn.tree import DecisionTreeClassifier

from sklearn_splitdiag import compare_models, estimate_score

X, y = make_classification(800, 8, flip_y=0.3, random_state=0)
SPLIT = train_test_split(X, y, random_state=0)


def kinds(result):
    return [finding["kind"] for finding in result.to_dict()["findings"]]


def test_copies_on_both_sides_make_the_score_unsound():
    rng = np.random.default_rng(0)
    rows = rng.integers(200, size=600)
    split = train_test_split(X[rows], rng.normal(size=200)[rows], random_state=0)
    model = RandomForestRegressor(10, random_state=0).fit(*split[::2])
    e = estimate_score(model, *split, correct=True, random_state=0)
    assert not e and not e.sound and e.leaks.found and not e.corrected
    assert kinds(e) == ["copies"] and e.to_dict()["leaks"]["found"]
    assert "expect" not in repr(e) and "expect" not in e.plot().get_title().lower()
    assert repr(pickle.loads(pickle.dumps(e))) == repr(e)
    comparison = compare_models({"forest": model}, *split, random_state=0)
    assert not comparison and "best" not in repr(comparison)
    for leaks in (False, ["time"]):
        assert estimate_score(model, *split, leaks=leaks, random_state=0).sound


@pytest.mark.parametrize(
    "model",
    [
        RandomForestClassifier(15, random_state=0),
        DecisionTreeClassifier(random_state=0),
        KNeighborsClassifier(1),
    ],
)
def test_a_model_that_has_seen_the_test_rows_is_unsound(model):
    other = train_test_split(X, y, random_state=1)[::2]
    for rows, expected in (((X, y), ["seen"]), (other, ["seen"]), (SPLIT[::2], [])):
        before = model.fit(*rows).predict(X)
        e = estimate_score(model, *SPLIT, leaks=False, random_state=0)
        assert kinds(e) == expected and e.sound == (not expected)
        assert np.array_equal(model.predict(X), before)


def test_a_comparison_names_the_model_that_has_seen_them():
    models = {
        "honest": DecisionTreeClassifier(random_state=0).fit(*SPLIT[::2]),
        "all rows": DecisionTreeClassifier(random_state=0).fit(X, y),
    }
    found = compare_models(models, *SPLIT, leaks=False, random_state=0).to_dict()
    (finding,) = found["findings"]
    assert not found["sound"] and "'all rows'" in finding["message"]


def test_models_far_better_than_the_pilots_stay_sound():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(5000, 12))
    y = X[:, 0] * X[:, 1] + X[:, 2] * X[:, 3] + 0.3 * rng.normal(size=5000)
    split = X[:200], X[200:400], y[:200], y[200:400]
    # The second has learnt from more rows, none of them these.
    for rows in (slice(200), slice(400, None)):
        model = make_pipeline(PolynomialFeatures(), Ridge()).fit(X[rows], y[rows])
        assert estimate_score(model, *split, leaks=False, random_state=0).sound


def test_an_ordinary_model_is_never_refitted():
    fits = []

    class Counted(RandomForestClassifier):
        def fit(self, X, y):
            fits.append(len(X))
            return super().fit(X, y)

    assert estimate_score(Counted(10).fit(*SPLIT[::2]), *SPLIT, random_state=0)
    assert fits == [600]


def test_sides_that_differ_make_the_promise_conditional():
    X_train, X_test, y_train, y_test = SPLIT
    model = KNeighborsClassifier().fit(X_train, y_train)
    scaled = X_test * np.where(np.arange(8) == 3, 60, 1)
    honest, spoilt = (
        estimate_score(model, X_train, rows, y_train, y_test, random_state=0)
        for rows in (X_test, scaled)
    )
    assert not honest.notes and ", if" not in str(honest)
    assert ", if" in str(spoilt).splitlines()[0] and "`3`" in spoilt.notes[0]
