"""Each metric against scikit-learn's, and its influence against added rows."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import stats
from scipy.special import softmax
from sklearn import metrics as sk

from sklearn_splitdiag._scores.intervals import Contributions, Scale, Uncertainty, Units
from sklearn_splitdiag._scores.scorers import recognise

CASES = [
    *(
        (function, {}, n_columns)
        for function in (
            sk.mean_squared_error,
            sk.root_mean_squared_error,
            sk.mean_absolute_error,
            sk.r2_score,
        )
        for n_columns in (1, 3)
    ),
    *(
        (function, {}, n_classes)
        for function in (
            sk.accuracy_score,
            sk.balanced_accuracy_score,
            sk.log_loss,
            sk.average_precision_score,
        )
        for n_classes in (2, 4)
    ),
    (sk.brier_score_loss, {}, 2),
    (sk.roc_auc_score, {}, 2),
    (sk.f1_score, {}, 2),
    (sk.f1_score, {"pos_label": 0}, 2),
    (sk.f1_score, {"average": "macro"}, 2),
    *((sk.f1_score, {"average": a}, 4) for a in ("micro", "macro", "weighted")),
    *(
        (sk.roc_auc_score, {"multi_class": kind, "average": average}, 4)
        for kind in ("ovr", "ovo")
        for average in ("macro", "weighted")
    ),
]


def case(function, options, width, n, seed):
    """Give the metric, its two matrices, and scikit-learn's form of the same."""
    metric = recognise(sk.make_scorer(function, **options), list(range(width)))
    rng = np.random.default_rng(seed)
    noise = rng.normal(size=(n, width))
    if metric.output == "amounts":
        y = rng.normal(size=(n, width)) * np.arange(1, width + 1)
        return metric, y, y + noise, (y, y + noise)
    labels = np.append(np.arange(width), rng.binomial(width - 1, 0.4, n - width))
    y = np.eye(width)[labels]
    # Rounding makes ties.
    chances = softmax((y + noise).round(), axis=1)
    if metric.output == "labels":
        predicted = chances.argmax(axis=1)
        return metric, y, np.eye(width)[predicted], (labels, predicted)
    return metric, y, chances, (labels, chances[:, 1] if width == 2 else chances)


@settings(max_examples=80)
@given(st.sampled_from(CASES), st.integers(5, 60), st.integers(0, 999))
def test_metrics_equal_scikit_learns(chosen, n, seed):
    metric, y, output, theirs = case(*chosen, n, seed)
    loss, influence = metric.measure(y, output)
    assert metric.scale.score(loss) == pytest.approx(chosen[0](*theirs, **chosen[1]))
    assert influence.sum() == pytest.approx(0, abs=1e-8)


@pytest.mark.parametrize("chosen", CASES, ids=lambda c: f"{c[0].__name__}{c[1:]}")
def test_influence_is_the_effect_of_one_more_such_row(chosen):
    metric, y, output, _ = case(*chosen, 40, 0)
    loss, influence = metric.measure(y, output)
    many = np.tile(np.arange(40), 100)
    for row in range(0, 40, 7):
        rows = np.append(many, row)
        change = metric.measure(y[rows], output[rows])[0] - loss
        assert change * len(rows) == pytest.approx(influence[row], rel=0.01, abs=0.005)


def uncertainty(values, codes=None):
    codes = np.arange(len(values)) if codes is None else codes
    parts = Contributions((values - values.mean()) / len(values))
    return Uncertainty.of(parts, Units(codes, 0, "groups"), 0.0)


def test_variance_is_that_of_the_groups_means():
    values = np.random.default_rng(0).normal(size=60)
    found = uncertainty(values, np.arange(60) // 5)
    assert found.variance == pytest.approx(
        stats.sem(values.reshape(12, 5).mean(1)) ** 2
    )
    assert found.freedom == pytest.approx(11)


@pytest.mark.parametrize("wrong", [0, 3, 40, 200])
def test_a_plain_share_has_about_wilsons_interval(wrong):
    values = (np.arange(200) < wrong).astype(float)
    parts = Contributions((values - values.mean()) / 200)
    found = Uncertainty.of(parts, Units(np.arange(200), 0, "rows"), 1 / 200)
    ends = found.of_score(wrong / 200, Scale(0, 1, is_share=True), 0.95)
    assert ends == pytest.approx(
        stats.binomtest(wrong, 200).proportion_ci(method="wilson"), abs=0.004
    )


def test_intervals_of_a_skewed_loss_cover():
    losses = np.random.default_rng(0).standard_t(6, size=(1000, 100)) ** 2
    ends = [uncertainty(row).of_score(row.mean(), Scale(0, 1), 0.95) for row in losses]
    assert 0.94 <= np.mean([low <= 1.5 <= high for low, high in ends]) <= 0.985
