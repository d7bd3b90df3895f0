"""`compare_models`, and how both results print, plot and pickle."""

import json
import pickle
from dataclasses import FrozenInstanceError, replace

import numpy as np
import pandas as pd
import pytest
from sklearn.base import BaseEstimator, RegressorMixin
from sklearn.dummy import DummyRegressor
from sklearn.exceptions import NotFittedError
from sklearn.linear_model import (
    LogisticRegression,
    PoissonRegressor,
    Ridge,
    TweedieRegressor,
)
from sklearn.tree import DecisionTreeClassifier

from sklearn_splitdiag import compare_models, estimate_score

MSE = "neg_mean_squared_error"
ODD = "<b>$x^$"
rng = np.random.default_rng(0)
X = rng.normal(size=(400, 3))
y = X[:, 0] + rng.normal(size=400)
SPLIT = X[:300], X[300:], y[:300], y[300:]
MODELS = {
    name: model.fit(X[:300], y[:300])
    for name, model in {ODD: DummyRegressor(), "a": Ridge(1), "b": Ridge(5)}.items()
}


@pytest.fixture(scope="module")
def comparison():
    return compare_models(MODELS, *SPLIT, correct=True, random_state=0)


@pytest.fixture(scope="module")
def estimate():
    return estimate_score(MODELS["a"], *SPLIT, correct=True, random_state=0)


def test_the_table_is_ranked_and_agrees_with_estimate_score(comparison, estimate):
    table = comparison.table
    assert " ".join(table) == (
        "score estimate low high difference difference_low difference_high"
    )
    assert table["estimate"].is_monotonic_decreasing and table.index[-1] == ODD
    own = [getattr(estimate, column) for column in [*table][:4]]
    assert table.loc["a"][:4].tolist() == pytest.approx(own, abs=1e-3)
    assert table["difference"].equals(table["estimate"] - table["estimate"].max())
    assert table.iloc[0, 4:].tolist() == [0, 0, 0]
    assert (table["difference_high"] < 0).tolist() == [False, False, True]
    # Pairing cancels the luck that two models share.
    close = table.iloc[1]
    assert close.difference_high - close.difference_low < (close.high - close.low) / 5


def test_the_headline_gives_an_errors_difference_from_the_reference():
    c = compare_models(MODELS, *SPLIT, scoring=MSE, reference=ODD, leaks=False)
    name, (gap, low, high) = c.table.index[0], -c.table.iloc[0, 4:]
    assert (
        f"The best candidate, {name!r}, is better than the reference, {ODD!r}: the "
        f"paired difference in mean squared error is {gap:.2f} "
        f"({high:.2f} to {low:.2f})."
    ) in repr(c).splitlines()[0]


def median_error(model, X, y):
    return -np.median(np.abs(model.predict(X) - y))


@pytest.mark.parametrize("scoring", ["neg_root_mean_squared_error", median_error])
def test_identical_predictions_differ_by_nothing(scoring):
    twins = {"a": MODELS["a"], "mean": MODELS[ODD], "copy": Ridge(1).fit(*SPLIT[::2])}
    table = compare_models(twins, *SPLIT, scoring=scoring, random_state=0).table
    assert table.index.tolist() == ["a", "copy", "mean"]
    assert table.loc["copy"].tolist() == [*table.loc["a"][:4], 0, 0, 0]
    assert table.iloc[2].difference_low < table.iloc[2].difference < 0


def test_classifiers_that_agree_only_on_the_test_rows_may_still_differ():
    tree = DecisionTreeClassifier(random_state=0).fit(X, y > 0)
    other = DecisionTreeClassifier(random_state=0).fit(X[5:], y[5:] > 0)
    models = {"tree": tree, "same": tree, "other": other}
    c = compare_models(models, *SPLIT[:2], y[:300] > 0, y[300:] > 0, leaks=False)
    assert c.table.loc["same"][4:].tolist() == [0, 0, 0]
    difference, low, high = c.table.loc["other"][4:]
    assert low < difference == 0 < high


def test_equally_good_models_are_seldom_told_apart():
    class OneColumn(RegressorMixin, BaseEstimator):
        def __init__(self, column):
            self.column = column

        def predict(self, X):
            return X[:, self.column] / 2

    models, told = {k: OneColumn(k) for k in range(6)}, []
    for rows in np.random.default_rng(0).normal(size=(40, 100, 7)):
        X, y = rows[:, :6], rows.sum(axis=1) / 2
        c = compare_models(models, X[:2], X[2:], y[:2], y[2:], scoring=MSE, leaks=False)
        told.append((c.table["difference_high"] < 0).any())
    # Intervals for one pair at a time would do so in about a third of these.
    assert np.mean(told) <= 0.08


@pytest.mark.parametrize(
    ("models", "error", "words"),
    [
        ([Ridge()], TypeError, "dict of fitted models"),
        ({}, ValueError, "empty"),
        ({"raw": Ridge()}, NotFittedError, "Model 'raw'"),
        (
            {"r": MODELS["a"], "c": LogisticRegression().fit(X, y > 0)},
            ValueError,
            "'r2', 'accuracy'. Pass one scoring",
        ),
    ],
)
def test_errors_name_the_model(models, error, words):
    with pytest.raises(error, match=words):
        compare_models(models, *SPLIT[:2], y[:300] > 0, y[300:] > 0)


def test_own_scores_are_compared_only_if_they_are_one_metric():
    split = *SPLIT[:2], np.exp(y[:300]), np.exp(y[300:])
    poisson, same, gamma = (
        model.fit(*split[::2])
        for model in (
            PoissonRegressor(),
            TweedieRegressor(power=1),
            TweedieRegressor(power=2),
        )
    )
    table = compare_models({"a": poisson, "b": same}, *split, leaks=False).table
    assert table.score["a"] == pytest.approx(poisson.score(*split[1::2]))
    with pytest.raises(ValueError, match=r"power=2.*Pass one scoring"):
        compare_models({"b": same, "c": gamma}, *split, leaks=False)


def test_the_readings(comparison, estimate):
    for score, luck in (
        (0.83, "easier than"),
        (0.79, "harder than"),
        (0.81, "about as hard as"),
    ):
        e = replace(estimate, score=score, estimate=0.8101, low=0.77, high=0.85)
        assert repr(e).startswith(
            f"R2 {score} on the test rows, which were {luck} most; expect 0.81 (0.77 "
            "to 0.85) on new rows."
        )
    second = comparison.table.index[1]
    assert f"told apart from it: {second!r}.\nWorse: {ODD!r}." in repr(comparison)
    for result in (comparison, estimate):
        assert repr(result).isascii()
        assert result and json.loads(json.dumps(result.to_dict()))["sound"] is True
    assert comparison.to_dict()["table"][-1]["model"] == ODD
    assert estimate.to_dict()["low"] == estimate.low
    assert "<b>" not in comparison._repr_html_()


def test_results_are_frozen_and_pickle_under_public_names(comparison, estimate):
    for result in (comparison, estimate):
        stored = pickle.dumps(result)
        assert b"sklearn_splitdiag._" not in stored
        assert repr(pickle.loads(stored)) == repr(result)
        with pytest.raises(FrozenInstanceError):
            result.corrected = False
    assert pickle.loads(stored).rows_needed(0.05) == estimate.rows_needed(0.05)
    pd.testing.assert_frame_equal(
        pickle.loads(pickle.dumps(comparison)).table, comparison.table
    )


def test_plots_draw_the_intervals(comparison, estimate):
    ax = comparison.plot()
    ax.figure.canvas.draw()
    table = comparison.table
    assert [label.get_text() for label in ax.get_yticklabels()] == [*table.index]
    drawn = [line.get_xdata() for line in ax.lines[1::2]]
    assert np.allclose(drawn, table[["difference_low", "difference_high"]])
    ax.clear()
    assert estimate.plot(ax=ax) is ax
    assert [estimate.low, estimate.high] in [[*line.get_xdata()] for line in ax.lines]
