"""Each metric against scikit-learn's, and its influence against added rows."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import stats
from scipy.special import softmax
from sklearn import metrics as sk

from sklearn_splitdiag._pilots.scorer import Scorer
from sklearn_splitdiag._scores.metrics import recognise
from sklearn_splitdiag._scores.uncertainty import Measured, Scale, Uncertainty, Units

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
    *((function, {}, 2) for function in (sk.f1_score, sk.recall_score)),
    (sk.precision_score, {"zero_division": 0}, 2),
    (sk.precision_score, {"average": "macro", "zero_division": 0}, 4),
    (sk.recall_score, {"pos_label": 0}, 2),
    (sk.recall_score, {"average": "weighted"}, 4),
    (sk.fbeta_score, {"beta": 2}, 2),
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
    scorer = Scorer.of(sk.make_scorer(function, **options), None)
    metric = recognise(scorer, list(range(width)))
    rng = np.random.default_rng(seed)
    noise = rng.normal(size=(n, width))
    if metric.output == "numbers":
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


@settings(max_examples=120)
@given(st.sampled_from(CASES), st.integers(5, 60), st.integers(0, 999), st.booleans())
def test_metrics_equal_scikit_learns(chosen, n, seed, is_weighted):
    function, options, _ = chosen
    metric, y, output, theirs = case(*chosen, n, seed)
    w = np.ones(n)
    if is_weighted and options.get("multi_class") != "ovo":
        w = np.random.default_rng(seed).lognormal(size=n)
        options = options | {"sample_weight": w}
    loss, influence = metric.formula(y, output, w / w.sum())
    assert metric.scale.score(loss) == pytest.approx(function(*theirs, **options))
    assert w @ influence == pytest.approx(0, abs=1e-8)


@pytest.mark.parametrize("chosen", CASES, ids=lambda c: f"{c[0].__name__}{c[1:]}")
def test_influence_is_the_effect_of_more_weight_on_a_row(chosen):
    metric, y, output, _ = case(*chosen, 40, 0)
    w, step = np.random.default_rng(0).dirichlet(np.full(40, 3)), 1e-7
    loss, influence = metric.formula(y, output, w)
    for row in range(0, 40, 7):
        moved = (1 - step) * w + step * (np.arange(40) == row)
        change = metric.formula(y, output, moved)[0] - loss
        assert change / step == pytest.approx(influence[row], rel=1e-3, abs=1e-4)


def mean_of(losses, *, is_share=False):
    n, scale = len(losses), Scale(0, 1, is_share=is_share)
    influence = (losses - losses.mean()) / n
    return Measured(losses.mean(), scale, influence, losses / n, rise=is_share / n)


def interval(measured, units, confidence):
    found = Uncertainty.of(measured, units)
    return found.around(measured.loss, measured.scale, confidence)


def rows(count):
    return Units(np.arange(count), "rows")


def test_variance_is_that_of_the_groups_means():
    values = np.random.default_rng(0).random(60)
    found = Uncertainty.of(mean_of(values), Units(np.arange(60) // 5, "groups"))
    means = values.reshape(12, 5).mean(axis=1)
    assert found.variance == pytest.approx(stats.sem(means) ** 2)
    assert found.freedom == pytest.approx(11)


@pytest.mark.parametrize("wrong", [0, 3, 40, 200])
def test_a_plain_share_has_about_wilsons_interval(wrong):
    measured = mean_of((np.arange(200) < wrong).astype(float), is_share=True)
    assert interval(measured, rows(200), 0.95) == pytest.approx(
        stats.binomtest(wrong, 200).proportion_ci(method="wilson"), abs=0.004
    )


@pytest.mark.parametrize(("freedom", "least"), [(30, 0.95), (6, 0.94), (3, 0.87)])
def test_intervals_of_a_skewed_loss_cover(freedom, least):
    losses = np.random.default_rng(0).standard_t(freedom, size=(500, 200)) ** 2
    ends = np.array([interval(mean_of(row), rows(200), 0.95) for row in losses])
    truth = freedom / (freedom - 2)
    assert np.isfinite(ends).all()
    assert least <= np.mean((ends[:, 0] <= truth) & (truth <= ends[:, 1])) < 1


def test_a_light_tail_or_a_cluster_of_large_losses_widens_nothing():
    light = np.random.default_rng(0).normal(size=1000) ** 2
    for losses in (light, np.append(light / 100, np.full(10, 1.0))):
        assert Uncertainty.of(mean_of(losses), rows(len(losses))).excess == 0


def test_folds_average_their_scores_and_a_repeat_adds_no_precision():
    losses, halves = np.random.default_rng(0).random(40), np.split(np.arange(40), 2)
    parts = [mean_of(losses[half]) for half in halves]
    once, twice = (Measured.average(parts * k, halves * k, 40) for k in (1, 2))
    assert once.loss == pytest.approx(losses.mean())
    assert np.allclose(once.influence, twice.influence)
    assert np.allclose(once.influence[:20], parts[0].influence / 2)
