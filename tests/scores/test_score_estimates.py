"""What `estimate_score` promises: less error, honest intervals, and its refusals."""

import pickle
from functools import partial

import numpy as np
import pytest
from scipy.signal import lfilter
from sklearn.dummy import DummyClassifier
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.metrics import get_scorer, make_scorer
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor

import sklearn_splitdiag as sd
from sklearn_splitdiag import SplitWarning
from sklearn_splitdiag._pilots.guesses import predict_rows
from sklearn_splitdiag._scores.estimate import estimate_from
from sklearn_splitdiag._scores.holdout import Holdout, read_holdout

estimate_score = partial(sd.estimate_score, leaks=False)
NEITHER = None, None
MSE = "neg_mean_squared_error"


def table(n=400, seed=0):
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(n, 2))
    return X, X[:, 0] + rng.normal(size=n)


def fitted(X, y, n_train=320, model=None):
    model = model or (LinearRegression if y.dtype == float else LogisticRegression)()
    model.fit(X[:n_train], y[:n_train])
    return model, X[:n_train], X[n_train:], y[:n_train], y[n_train:]


def true_score(model, noise=1.0):
    return -(noise + model.intercept_**2 + np.sum((model.coef_ - [1, 0]) ** 2))


def assess(split, groups=NEITHER, time=None, **options):
    holdout = read_holdout(None, split[:2], split[2:], groups, NEITHER, time, None)
    return Holdout(holdout, leaks=False, random_state=0, **options)


def test_the_corrected_estimate_is_closer_than_the_score_and_its_interval_covers():
    found = []
    for seed in range(20):
        model, *split = fitted(*table(200, seed), 160)
        e = estimate_score(model, *split, scoring=MSE, correct=True, random_state=seed)
        found.append(np.array([e.score, e.estimate, e.low, e.high]) - true_score(model))
    plain, error, low, high = np.transpose(found)
    assert np.linalg.norm(error) < 0.65 * np.linalg.norm(plain)
    assert abs(error.mean()) < 0.2 * plain.std()
    assert np.mean((low <= 0) & (high >= 0)) >= 0.9
    assert np.mean(high - low) < 0.7 * 3.92 * plain.std()


@pytest.mark.parametrize(
    ("edges", "scorings"),
    [
        (None, f"r2 {MSE} neg_root_mean_squared_error neg_mean_absolute_error"),
        ([0], "roc_auc average_precision f1 balanced_accuracy neg_brier_score"),
        ([-0.6, 0.6], "accuracy neg_log_loss f1_macro roc_auc_ovr roc_auc_ovo"),
    ],
)
def test_easy_test_rows_are_marked_down(edges, scorings):
    X, y = table(600)
    # The test rows are drawn from the easiest nine tenths.
    hard = np.argsort(np.abs(y - X[:, 0]))[-60:]
    order = np.append(hard, np.setdiff1d(np.arange(600), hard))
    y = y if edges is None else np.digitize(y, edges)
    model, *split = fitted(X[order], y[order], 500)
    holdout = assess(split, correct=True)
    for scoring in scorings.split():
        e = estimate_from(holdout, model, scoring)
        assert e.score == get_scorer(scoring)(model, split[1], split[3])
        assert e.corrected and e.low < e.estimate < min(e.score, e.high), scoring
    public = estimate_score(
        model, *split, scoring=scoring, correct=True, random_state=0
    )
    assert public.to_dict() == e.to_dict()


def test_no_pilot_learns_from_a_test_row_or_a_rows_own_group():
    (X, y), groups = table(100), np.arange(100) // 5

    def predict(y):
        found = predict_rows(
            X, y[:, None], groups, groups < 16, np.random.default_rng(0)
        )
        return found.values

    values = predict(y)
    assert np.array_equal(predict(y + 9 * (groups >= 16)), values)
    changed = predict(y + 9 * (groups == 3))
    assert np.array_equal(changed[groups == 3], values[groups == 3])
    assert not np.allclose(changed[groups == 4], values[groups == 4])


@pytest.mark.parametrize(
    ("change", "blamed"),
    [
        (lambda X, y: (X + np.array([1, 0]), y), "column `0`|depends"),
        (lambda X, y: (X * [1, 0.1], y), "column `1`"),
        (lambda X, y: (X, y + y.std()), "in y|depends"),
        (lambda X, y: (X, y - 2 * X[:, 0]), "how y depends on X"),
    ],
)
def test_a_shifted_test_set_is_not_corrected(change, blamed):
    model, X_train, X_test, y_train, y_test = fitted(*table(500), 400)
    X_test, y_test = change(X_test, y_test)
    e = estimate_from(
        assess((X_train, X_test, y_train, y_test), correct=True), model, None
    )
    assert not e.corrected and e.estimate == e.score
    assert "no random sample" in e.notes[0]
    assert any(words in e.notes[0] for words in blamed.split("|"))


@pytest.mark.parametrize("prepared", ["trimmed", "oversampled", "encoded", "selected"])
def test_prepared_training_rows_are_not_corrected(prepared):
    (X, y), train = table(1000), np.arange(800)
    rng = np.random.default_rng(1)
    if prepared == "trimmed":
        train = train[np.abs(y[train]) < 2.5]
    elif prepared == "oversampled":
        y = y > 1.5
        train = np.append(train, np.flatnonzero(y[train])[:40])
    elif prepared == "encoded":
        level = rng.integers(60, size=1000)
        means = np.bincount(level[train], y[train]) / np.bincount(level[train])
        X = np.c_[X, means[level]]
    else:
        X = np.c_[X, rng.normal(size=(1000, 1000))]
        X = X[:, np.argsort(-np.abs(y[train] @ X[train]))[:25]]
    model = fitted(X[train], y[train], len(train))[0]
    e = estimate_score(model, X[train], X[800:], y[train], y[800:], correct=True)
    assert not e.corrected and e.estimate == e.score
    assert "not untouched" in e.notes[0]


def test_the_default_gives_the_score_and_a_wider_interval():
    arguments = fitted(*table())
    before = pickle.dumps(arguments)
    e = estimate_score(*arguments, correct=True, random_state=0)
    plain = sd.estimate_score(*arguments, random_state=0)
    assert e.corrected and not plain.corrected and plain.sound and not plain.notes
    assert plain.estimate == plain.score == e.score
    assert e.high - e.low < 0.7 * (plain.high - plain.low)
    assert pickle.dumps(arguments) == before


def panel(seed):
    (X, y), groups = table(500, seed), np.arange(500) // 10
    y = y + np.random.default_rng([seed, 1]).normal(scale=2, size=50)[groups]
    return fitted(X, y, 380), {
        "groups_train": groups[:380],
        "groups_test": groups[380:],
    }


def test_groups_and_blocks_of_time_restore_the_coverage():
    def covers(arguments, noise, **options):
        (model, *split), truth = arguments, true_score(arguments[0], noise)
        holdout = assess(split, **options)
        low, high = holdout.rank({0: model}, MSE).table.loc[0, ["low", "high"]]
        return low <= truth <= high

    found = []
    for seed in range(60):
        arguments, groups = panel(seed)
        X, y = table(500, seed)
        series = fitted(X, X[:, 0] + lfilter([0.19**0.5], [1, -0.9], y - X[:, 0]), 300)
        time = np.arange(300), np.arange(300, 500)
        found.append(
            [
                covers(arguments, 5, groups=tuple(groups.values())),
                covers(series, 1, time=time),
            ]
        )
        found.append([covers(arguments, 5), covers(series, 1)])
    assert np.mean(found[::2], axis=0).min() >= 0.88
    assert np.mean(found[1::2], axis=0).max() <= 0.8


def test_groups_are_corrected_unless_they_are_on_both_sides():
    arguments, groups = panel(0)
    e = estimate_score(*arguments, **groups, correct=True, random_state=0)
    assert e.corrected and "12 groups" in repr(e)
    groups["groups_test"] = groups["groups_test"] - 2
    with pytest.warns(SplitWarning, match="both sides: 36, 37"):
        assert not estimate_score(*arguments, **groups, correct=True).corrected


def test_one_test_group_gives_the_whole_range():
    groups = {"groups_train": np.arange(320), "groups_test": [999] * 80}
    with pytest.warns(SplitWarning, match="single group"):
        e = estimate_score(*fitted(*table()), **groups)
    assert (e.low, e.high) == (-np.inf, 1)
    with pytest.raises(ValueError, match="Hold out more"):
        e.rows_needed(0.1)


def test_time_is_never_corrected_and_a_shuffled_split_is_noted():
    e = estimate_score(*fitted(*table()), time=1, correct=True)
    assert not e.corrected and "older than the last training row" in repr(e)


@pytest.mark.parametrize("model", [LinearRegression(), DecisionTreeRegressor()])
@pytest.mark.parametrize(
    "scoring", [MSE, make_scorer(lambda y, p: -np.mean((y - p) ** 2))]
)
def test_a_far_training_row_widens_the_bad_side(model, scoring):
    X, y = table()
    X[0] = 0, 9
    usual = estimate_score(*fitted(X, y, model=model), scoring=scoring)
    y[0] += 40
    e = estimate_score(*fitted(X, y, model=model), scoring=scoring)
    # That row alone, as one in 400, adds 4 to the squared error.
    assert usual.low > e.score - 4 > e.low > -np.inf
    assert not usual.notes and "far larger errors" in e.notes[0]


def test_notes_a_rare_class_only_where_the_scoring_weighs_it():
    X, y = table()
    arguments = fitted(X, y > 2.2)
    e = estimate_score(*arguments, scoring="roc_auc")
    assert "Class True has too few test rows" in e.notes[0]
    assert not estimate_score(*arguments).notes


def hit_rate(model, X, y):
    return np.mean(model.predict(X)[y])


SHARES = ["accuracy", "roc_auc", "f1", "average_precision", "recall", "jaccard"]


@pytest.mark.parametrize("scoring", [*SHARES, hit_rate])
def test_perfect_and_constant_models_keep_an_interval_inside_the_range(scoring):
    X, _ = table()
    X[:, 0] = y = X[:, 0] > 0.3
    perfect, constant = (
        estimate_score(*fitted(X, y, model=model), scoring=scoring)
        for model in (DecisionTreeClassifier(), DummyClassifier())
    )
    assert 0.8 < perfect.low < 0.99 < perfect.estimate == perfect.high == 1
    assert 0 <= constant.low <= constant.estimate < constant.high < 1


@pytest.mark.parametrize("scoring", ["recall", hit_rate])
def test_sixteen_of_sixteen_has_about_the_exact_interval(scoring):
    X, _ = table()
    X[:, 0] = y = np.arange(400) % 5 == 0
    e = estimate_score(*fitted(X, y), scoring=scoring)
    assert (e.low, e.high) == pytest.approx((0.025 ** (1 / 16), 1), abs=0.045)


@pytest.mark.filterwarnings("ignore:Precision is ill-defined")
def test_the_precision_of_no_predictions_may_be_anything():
    X, y = table()
    e = estimate_score(*fitted(X, y > 1, model=DummyClassifier()), scoring="precision")
    assert (e.low, e.high) == (0, 1)


@pytest.mark.parametrize("scoring", ["r2", MSE, "explained_variance"])
def test_exact_predictions_of_numbers_keep_a_width(scoring):
    X = table()[0].round().clip(-1, 1)
    e = estimate_score(
        *fitted(X, X[:, 0], model=DecisionTreeRegressor()), scoring=scoring
    )
    assert e.score - 0.2 < e.low < e.score - 0.01 and e.high == e.score


@pytest.mark.filterwarnings("ignore:A single label")
def test_test_rows_without_a_class_show_nothing_of_a_correlation():
    arguments = fitted(table()[0], np.arange(400) < 20)
    e = estimate_score(*arguments, scoring="matthews_corrcoef")
    assert e.low <= -1 and e.high >= 1 and "too few test rows" in e.notes[0]


def test_only_a_maximum_has_an_open_end():
    arguments = fitted(*table())
    e = estimate_score(*arguments, scoring="neg_max_error")
    assert (e.low, e.high) == (-np.inf, e.score)
    e = estimate_score(*arguments, scoring="neg_median_absolute_error")
    assert -1 < e.low < e.score < e.high < -0.3


def test_a_model_with_no_loss_has_no_luck_to_take_out():
    X, _ = table()
    X[:, 0] = y = X[:, 0] > 0
    e = estimate_score(
        *fitted(X, y, model=DecisionTreeClassifier()), correct=True, random_state=0
    )
    assert not e.corrected and "same on every test row" in e.notes[0]


@pytest.mark.parametrize("correct", [True, False])
def test_rows_needed_gives_that_width_on_that_many_rows(correct):
    X, y = table(6000)

    def estimate(n_test):
        arguments = fitted(X[: 480 + n_test], y[: 480 + n_test], 480)
        return estimate_score(*arguments, correct=correct, random_state=0)

    e = estimate(120)
    assert e.rows_needed(e.high - e.low) == 120
    wanted = (e.high - e.low) * 0.6
    larger = estimate(needed := e.rows_needed(wanted))
    assert type(needed) is int
    assert larger.high - larger.low == pytest.approx(wanted, rel=0.2)
    with pytest.raises(ValueError, match="width must be"):
        e.rows_needed(0)


def test_a_higher_confidence_widens_the_interval():
    arguments = fitted(*table())
    narrow, wide = (estimate_score(*arguments, confidence=c) for c in (0.8, 0.99))
    assert wide.low < narrow.low < narrow.high < wide.high
