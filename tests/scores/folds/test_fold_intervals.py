"""The interval of a cross-validated score, and what it counts as independent."""

import numpy as np
import pytest
from evaluated import evaluated, headline
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn import model_selection as selection
from sklearn.dummy import DummyRegressor
from sklearn.linear_model import LinearRegression
from sklearn.metrics import make_scorer
from sklearn.tree import DecisionTreeClassifier

ERROR = "neg_mean_absolute_error"
FOLDS = selection.KFold(5, shuffle=True, random_state=0)


def line(n_rows, seed=0):
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(n_rows, 2))
    return X, X[:, 0] + rng.normal(size=n_rows)


def width(X, y, cv=FOLDS, scoring=ERROR, **options):
    found = headline(
        evaluated(LinearRegression(), X, y, cv, scoring=scoring, **options)
    )
    return found.high - found.low


def test_the_interval_is_that_of_the_rows_losses_and_a_little_more():
    X, y = line(2000)
    losses = np.abs(y - selection.cross_val_predict(LinearRegression(), X, y, cv=FOLDS))
    literal = 2 * 1.96 * losses.std() / 2000**0.5
    assert width(X, y) / literal == pytest.approx(1.1**0.5, abs=0.02)
    assert width(X, y, confidence=0.5) / width(X, y) == pytest.approx(0.35, abs=0.03)


def test_the_interval_holds_the_score_of_the_refitted_model():
    holds = []
    for seed in range(80):
        X, y = line(100, seed)
        model = LinearRegression().fit(X, y)
        excess = np.sum((model.coef_ - [1, 0]) ** 2) + model.intercept_**2
        found = headline(evaluated(model, X, y, 3))
        holds.append(found.low <= 1 - (1 + excess) / 2 <= found.high)
    assert np.mean(holds) >= 0.9


def test_an_unknown_scorer_gets_about_the_interval_of_its_formula():
    unknown = make_scorer(lambda y, predicted: -np.abs(y - predicted).mean())
    assert width(*line(600), scoring=unknown) == pytest.approx(
        width(*line(600)), rel=0.3
    )


def test_testing_a_row_again_adds_no_certainty():
    X, y = line(300)
    repeated = selection.RepeatedKFold(n_repeats=4, random_state=0)
    assert width(X, y, repeated) == pytest.approx(width(X, y), rel=0.05)
    steps = np.arange(300)
    apart, overlapping = (
        [(steps[:cut], steps[cut:][:40]) for cut in range(100, 261, step)]
        for step in (40, 10)
    )
    assert width(X, y, overlapping, time=steps) > 0.85 * width(X, y, apart, time=steps)


def test_copies_in_a_group_add_no_certainty():
    X, y = line(100)
    groups = np.arange(100).repeat(6)
    copied = width(X[groups], y[groups], selection.GroupKFold(5), groups=groups)
    # Groups get larger allowances than rows. Six times the rows would give 0.4.
    assert 1 <= copied / width(X, y) < 1.4


def test_rows_of_no_weight_count_for_nothing():
    X, y = line(400)
    assert width(X, y, weights=np.full(400, 7.0)) == pytest.approx(width(X, y))
    halved = width(X, y, weights=np.arange(400) % 2)
    assert 1.3 < halved / width(X, y) < 1.7


@pytest.mark.parametrize(
    ("cv", "options", "units"),
    [
        (FOLDS, {}, "rows"),
        (FOLDS, {"coords": np.c_[np.arange(400), np.zeros(400)]}, "areas"),
        (selection.TimeSeriesSplit(), {}, "blocks of time"),
        (selection.KFold(), {}, "folds"),
        (
            [(np.arange(k, 400, 9), np.arange(k + 100, k + 130)) for k in (0, 200)],
            {},
            "folds",
        ),
    ],
)
def test_units_follow_what_the_rows_share(cv, options, units):
    X, y = line(400)
    y = y * np.linspace(0.1, 3, 400) ** 2
    found = evaluated(DummyRegressor(), X, y, cv, scoring=ERROR, **options)
    assert found.ranking.leader.tested.units.name == units


def test_a_perfect_score_has_an_interval():
    y = np.arange(60) % 2
    found = headline(evaluated(DecisionTreeClassifier(), y[:, None], y, 3))
    assert 0.85 < found.low < 0.96 and found.estimate == found.high == 1


def test_r2_of_small_groups_is_pooled():
    X, y = line(60)
    groups = np.argsort(np.argsort(X[:, 0])) // 3
    found = evaluated(
        LinearRegression(), X, y, selection.LeaveOneGroupOut(), groups=groups
    )
    assert headline(found).score < -1 < headline(found).low < headline(found).estimate
    assert headline(found).estimate == pytest.approx(0.5, abs=0.1)


def test_new_rows_move_the_estimate_and_not_the_score():
    rng = np.random.default_rng(0)
    X = rng.uniform(0, 1, (500, 2))
    y = rng.normal(size=500) * (0.2 + 2 * X[:, 0])
    X_new = rng.uniform([0.7, 0], 1, (200, 2))
    models = {"line": LinearRegression(), "mean": DummyRegressor()}
    plain = evaluated(models, X, y, FOLDS, scoring=ERROR).ranking.table
    moved = evaluated(models, X, y, FOLDS, scoring=ERROR, X_new=X_new).ranking.table
    truth = -1.9 * (2 / np.pi) ** 0.5
    assert sorted(moved["score"]) == sorted(plain["score"])
    assert (moved.low < truth).all() and (truth < moved.high).all()
    assert (moved.high < plain.low).all()


@pytest.mark.filterwarnings("ignore::UserWarning")
@settings(max_examples=15, deadline=None, derandomize=True)
@given(
    seed=st.integers(0, 1000),
    n_rows=st.integers(12, 40),
    scoring=st.sampled_from(["accuracy", "f1", "roc_auc", "balanced_accuracy"]),
)
def test_the_estimate_of_a_share_lies_in_its_interval_and_range(seed, n_rows, scoring):
    X, y = line(n_rows, seed)
    tree = DecisionTreeClassifier(random_state=0)
    search = selection.GridSearchCV(
        tree, {"max_depth": [1, 2, 4]}, cv=3, scoring=scoring
    )
    found = headline(evaluated(search, X, y > np.median(y)))
    assert 0 <= found.low <= found.estimate <= found.score + 0.2
    assert found.low < found.high <= 1 and found.estimate <= found.high
