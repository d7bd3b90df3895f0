"""The baseline, segments and calibration, against their literal definitions."""

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit, logit
from sklearn import metrics
from sklearn.dummy import DummyClassifier, DummyRegressor
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.model_selection import KFold, cross_val_score

import sklearn_splitdiag as sd

CV = KFold(4, shuffle=True, random_state=0)
rng = np.random.default_rng(0)
X = pd.DataFrame(rng.normal(size=(800, 3)), columns=list("abc"))
AMOUNTS = np.exp(X["a"] / 2 + rng.normal(0, 0.4, 800))
P = expit(2 * X["a"].to_numpy() - 1.5)
Y = (rng.random(800) < P).astype(int)
PINBALL = metrics.make_scorer(
    metrics.mean_pinball_loss, alpha=0.9, greater_is_better=False
)


def audit(*arguments, **options):
    return sd.audit_score(*arguments, leaks=False, random_state=0, **options)


@pytest.mark.parametrize(
    ("scoring", "dummy"),
    [
        ("r2", DummyRegressor()),
        ("neg_mean_absolute_error", DummyRegressor(strategy="median")),
        (PINBALL, DummyRegressor(strategy="quantile", quantile=0.9)),
        ("accuracy", DummyClassifier()),
        ("f1", DummyClassifier(strategy="constant", constant=1)),
        ("neg_log_loss", DummyClassifier()),
        ("roc_auc", DummyClassifier()),
    ],
)
def test_the_baseline_is_the_best_dummy_on_the_same_folds(scoring, dummy):
    model, y = (
        (Ridge(), AMOUNTS)
        if isinstance(dummy, DummyRegressor)
        else (LogisticRegression(), Y)
    )
    report = audit(model, X, y, cv=CV, scoring=scoring)
    expected = cross_val_score(dummy, X, y, cv=CV, scoring=scoring).mean()
    assert report.baseline == pytest.approx(expected, rel=0.01)
    assert report.beats_baseline is (scoring is not PINBALL)


def test_a_score_that_any_guess_gets_is_sound_and_the_headline_says_so():
    y = np.where(np.arange(800) % 20, "good", "bad")
    model, split = (
        LogisticRegression().fit(X[:400], y[:400]),
        (X[:400], X[400:], y[:400], y[400:]),
    )
    for report in (
        sd.audit_score(model, X, y, random_state=0),
        sd.estimate_score(model, *split),
        sd.compare_models({"a": model, "b": model}, *split),
        sd.audit_predictions(y, model.predict(X)),
    ):
        assert (
            report.sound
            and report.beats_baseline is False
            and report.baseline == pytest.approx(0.95)
        )
        assert 'is no better than always saying "good"' in str(report).splitlines()[0]
        assert "events of class bad" in report.methods and "Methods" in report.to_html()


@pytest.mark.parametrize("scoring", ["accuracy", "roc_auc"])
def test_noise_seldom_beats_the_baseline(scoring):
    noise = np.random.default_rng(1).random((60, 200))
    beats = [
        sd.audit_predictions(np.arange(200) % 2, p, scoring=scoring).beats_baseline
        for p in noise
    ]
    assert np.mean(beats) <= 0.05


@pytest.mark.parametrize("named", [True, False])
def test_a_forecast_must_beat_the_previous_value_of_its_series(named):
    walks = np.random.default_rng(2).normal(size=(101, 3)).cumsum(axis=0) + np.array(
        [0, 50, 90]
    )
    day, shop = np.divmod(np.arange(300), 3)
    lag, y = walks[:-1].ravel(), walks[1:].ravel()
    table = pd.DataFrame({"lag": lag / 10 if named else lag})
    options = {
        "time": day,
        "groups": shop if named else None,
        "scoring": "neg_mean_absolute_error",
    }
    report = audit(Ridge(), table, y, **options)
    tested = report.predictions["row"]
    assert report.baseline == pytest.approx(-np.abs(y - lag)[tested].mean(), rel=0.02)
    assert report.beats_baseline is False and "previous y" in str(report)
    assert audit(Ridge(), table.assign(cause=y - lag), y, **options).beats_baseline


def test_without_a_lag_the_baseline_is_the_last_trained_value():
    y, time = np.random.default_rng(3).normal(size=300).cumsum(), np.arange(300)
    table, model = X[:300], Ridge().fit(X[:200], y[:200])
    sides = table[:200], table[200:], y[:200], y[200:]
    found = sd.estimate_score(
        model,
        *sides,
        time=(time[:200], time[200:]),
        scoring="neg_mean_squared_error",
        leaks=False,
    )
    guesses = y[199], y[:200].mean()
    assert found.baseline == pytest.approx(
        -min(np.mean((y[200:] - g) ** 2) for g in guesses)
    )


def test_errors_are_positive_numbers_in_text_and_plots():
    report = sd.audit_predictions(
        AMOUNTS, np.exp(X["a"] / 2), scoring="neg_median_absolute_error"
    )
    assert (
        report.score < 0
        and "a median absolute error of 0.2" in str(report)
        and "-0" not in str(report)
    )
    assert report.plot().get_xlim()[0] > 0


def test_named_segments_have_their_own_scores():
    site = np.where(
        np.arange(800) < 5, "tiny", np.where((Y == 0) & (X["b"] > 1), "pure", "main")
    )
    table = X.assign(
        site=site, age=np.where(X["c"] > 2, np.nan, (40 + 10 * X["c"]).round())
    )
    found = sd.audit_predictions(Y, P, table, by=["site", "age"]).segments.set_index(
        "segment"
    )
    assert found["score"].isna().tolist()[:7] == [False, True, True] + [False] * 4
    assert found["rows"].sum() == 1600 and found.index[-1] == "age is missing"
    for text, row in found.iloc[3:7].iterrows():
        holds = table.eval(text)
        own, others = (
            metrics.roc_auc_score(Y[rows], P[rows]) for rows in (holds, ~holds)
        )
        assert [row.rows, row.score, row.difference] == pytest.approx(
            [holds.sum(), own, own - others]
        )
        assert (
            row.low < own < row.high
            and row.difference_low < row.difference < row.difference_high
        )


def test_each_group_can_be_a_segment_and_a_named_column_stays_in_X():
    table = X.assign(site=np.arange(800) % 5)
    found = audit(Ridge(), table, AMOUNTS, groups="site", by="site").segments
    assert len(found) == 5 and (found["high"] - found["low"]).max() < 0.5
    assert audit(Ridge(), X, AMOUNTS, by="a").score == audit(Ridge(), X, AMOUNTS).score
    split = X[:400], X[400:], AMOUNTS[:400], AMOUNTS[400:]
    model = Ridge().fit(*split[::2])
    named, given = (
        sd.estimate_score(model, *split, by=by, leaks=False).segments
        for by in ("b", X["b"][400:])
    )
    assert named.equals(given) and named["rows"].sum() == 400


def test_equal_segments_are_seldom_told_apart():
    claims = []
    for seed in range(25):
        rng = np.random.default_rng(seed)
        found = sd.audit_predictions(
            None, rng.random(600) < 0.8, by=rng.integers(12, size=600)
        ).segments
        claims.append(
            ((found["difference_low"] > 0) | (found["difference_high"] < 0)).any()
        )
    assert np.mean(claims) <= 0.08


def weak(seed, times, **options):
    rng = np.random.default_rng(seed)
    table = pd.DataFrame(
        {
            "age": rng.integers(20, 80, 1500),
            "sex": rng.choice(["F", "M"], 1500),
            "x": rng.random(1500),
        }
    )
    inside = (table["age"] > 59) & (table["sex"] == "F")
    y = rng.normal(size=1500)
    errors = rng.normal(size=1500) * np.where(inside, times, 1) / 3
    return sd.audit_predictions(
        y, y + errors, table, by=True, random_state=0, **options
    )


@pytest.mark.parametrize(
    "options",
    [{}, {"scoring": "neg_median_absolute_error"}, {"groups": np.arange(1500) // 30}],
)
def test_a_weak_segment_is_found_and_named(options):
    report = weak(0, 2, **options)
    (text,) = report.segments["segment"]
    assert (
        text.startswith(("age > 5", "age > 6"))
        and text.endswith(" and sex = F")
        and text in str(report)
    )


def test_a_search_seldom_invents_a_segment_even_among_groups_that_differ():
    assert sum(len(weak(seed, 1).segments) for seed in range(20)) <= 2
    invented = 0
    for seed in range(40):
        rng, groups = np.random.default_rng(seed), np.arange(900) // 30
        table, marks = (
            rng.random((30, 4))[groups],
            rng.random(900) < rng.beta(4, 2, 30)[groups],
        )
        invented += (
            len(
                sd.audit_predictions(
                    None, marks, table, groups=groups, by=True, random_state=0
                ).segments
            )
            > 0
        )
    assert invented <= 4


def test_calibration_is_a_logistic_fit_and_a_ratio():
    extreme = expit(2 * logit(P) + 2.5)
    report = sd.audit_predictions(Y, extreme)
    slope = (
        LogisticRegression(C=1e9, tol=1e-9).fit(logit(extreme)[:, None], Y).coef_.item()
    )
    assert report.calibration["estimate"].tolist() == pytest.approx(
        [slope, Y.sum() / extreme.sum()], rel=1e-3
    )
    assert "too extreme and too high" in report.notes[0]
    assert not sd.audit_predictions(Y, P).notes
    assert sd.audit_predictions(Y, logit(P)).calibration is None


def test_the_intervals_of_calibration_hold_1():
    events = np.random.default_rng(1).random((60, 800)) < P
    tables = [sd.audit_predictions(y, P).calibration for y in events]
    held = np.mean(
        [(table["low"] < 1) & (table["high"] > 1) for table in tables], axis=0
    )
    assert ((held >= 0.88) & (held < 1)).all()


def test_a_good_model_gains_one_line_and_each_plot_draws():
    report = audit(LogisticRegression(), X, Y, scoring="roc_auc", by="b")
    for kind in (None, "models", "segments", "calibration"):
        report.plot(kind=kind).figure.canvas.draw()
    with pytest.raises(ValueError, match="kind must be one of"):
        report.plot(kind="folds")
    assert len(report.plot().get_yticklabels()) == 1
    assert len(str(sd.audit_predictions(Y, P)).splitlines()) == 3


def test_a_tail_that_no_sample_bounds_is_told():
    errors = np.random.default_rng(0).standard_t([[2], [99]], size=(2, 400))
    heavy, light = (
        sd.audit_predictions(X["a"][:400], X["a"][:400] + e) for e in errors
    )
    assert "cannot bound" in heavy.notes[0] and not light.notes


def test_the_other_class_s_probabilities_are_named_as_such():
    rng = np.random.default_rng(0)
    risk = rng.uniform(0.05, 0.95, 500)
    report = sd.audit_predictions(rng.random(500) < risk, 1 - risk)
    assert any("run against y" in note for note in report.notes)
    assert not any("Calibrate" in note for note in report.notes)
    assert "other class's" in str(report).splitlines()[0]


def test_calibration_is_that_of_the_class_that_the_scoring_names():
    scoring = metrics.make_scorer(metrics.f1_score, pos_label=0)
    report = sd.audit_predictions(Y, np.c_[1 - P, P], scoring=scoring)
    ratio = (1 - Y).sum() / (1 - P).sum()
    assert report.calibration.loc["ratio", "estimate"] == pytest.approx(ratio)


def test_a_segment_of_a_forecast_shares_the_luck_of_its_windows():
    time = np.arange(800)
    errors = np.repeat([1, 1, 6, 2, 9], 160) * np.random.default_rng(0).normal(size=800)
    options = {"time": time, "folds": time // 160, "by": time % 40 > 0}
    report = sd.audit_predictions(
        X["a"], X["a"] + errors, scoring="neg_mean_absolute_error", **options
    )
    most = report.segments.sort_values("rows").iloc[-1]
    assert most["high"] - most["low"] > 0.8 * (report.high - report.low)


def test_among_several_models_the_calibrated_one_is_named():
    report = sd.audit_predictions(Y, {"sharp": P, "blind": P[::-1]})
    assert "given for sharp alone" in " ".join(str(report).split())
