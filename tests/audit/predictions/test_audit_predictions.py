"""How `audit_predictions` reads what it is given, and agrees with the others."""

import json
import pickle

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.special import expit, softmax
from sklearn import metrics
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.model_selection import GroupKFold, KFold, TimeSeriesSplit

import sklearn_splitdiag as sd

rng = np.random.default_rng(0)
X = pd.DataFrame(rng.normal(size=(300, 3)), columns=list("abc"))
AMOUNTS = X["a"].to_numpy() + rng.normal(size=300)
P = expit(2 * X["a"].to_numpy())
Y = (rng.random(300) < P).astype(int)
NAMES = np.array(["cat", "dog", "eel"])
CHANCES = softmax(2 * X.to_numpy(), axis=1)
KINDS = NAMES[(X + rng.normal(size=X.shape)).to_numpy().argmax(axis=1)]
TWO = np.c_[AMOUNTS, X["b"]]
TAGS, TAG_CHANCES = (TWO > 0).astype(int), expit(X[["a", "c"]].to_numpy())
WEIGHTS = rng.uniform(0.2, 3, 300)
HITS = metrics.make_scorer(
    lambda y, p, sample_weight=None: np.average(y == p, weights=sample_weight)
)

READINGS = {
    "numbers": (AMOUNTS, X["a"], None, "r2", metrics.r2_score(AMOUNTS, X["a"])),
    "labels": (Y, P > 0.5, None, "accuracy", np.mean((P > 0.5) == Y)),
    "float labels": (Y * 1.0, P.round(), None, "accuracy", np.mean(P.round() == Y)),
    "chance": (Y, P, None, "roc_auc", metrics.roc_auc_score(Y, P)),
    "score": (NAMES[Y], X["a"] * 9, None, "roc_auc", metrics.roc_auc_score(Y, P)),
    "points": (
        Y,
        (P * 9).round(),
        None,
        "roc_auc",
        metrics.roc_auc_score(Y, (P * 9).round()),
    ),
    "named chance": (
        NAMES[Y],
        pd.Series(1 - P, name="cat"),
        None,
        "roc_auc",
        metrics.roc_auc_score(Y, P),
    ),
    "likeliest": (Y, P, "f1", "f1", metrics.f1_score(Y, P > 0.5)),
    "chance as number": (Y, P, "r2", "r2", metrics.r2_score(Y, P)),
    "matrix": (
        KINDS,
        CHANCES,
        None,
        "accuracy",
        np.mean(NAMES[CHANCES.argmax(axis=1)] == KINDS),
    ),
    "named matrix": (
        KINDS,
        pd.DataFrame(CHANCES, columns=NAMES)[["eel", "cat", "dog"]],
        "neg_log_loss",
        "neg_log_loss",
        -metrics.log_loss(KINDS, CHANCES),
    ),
    "absent class": (
        Y,
        CHANCES,
        None,
        "accuracy",
        np.mean(CHANCES.argmax(axis=1) == Y),
    ),
    "ratings": (
        Y + (AMOUNTS > 0),
        2 * P,
        None,
        "r2",
        metrics.r2_score(Y + (AMOUNTS > 0), 2 * P),
    ),
    "targets": (TWO, X[["a", "c"]], None, "r2", metrics.r2_score(TWO, X[["a", "c"]])),
    "tags": (
        TAGS,
        TAG_CHANCES,
        "f1_macro",
        "f1_macro",
        metrics.f1_score(TAGS, TAG_CHANCES > 0.5, average="macro"),
    ),
    "tags' chances": (
        TAGS,
        TAG_CHANCES,
        "roc_auc",
        "roc_auc",
        metrics.roc_auc_score(TAGS, TAG_CHANCES),
    ),
    "function": (
        Y,
        P,
        lambda m, X, y: np.mean(m.predict(X) == y),
        "score",
        np.mean((P > 0.5) == Y),
    ),
    "one-hot": (
        KINDS[:, None] == NAMES,
        CHANCES,
        None,
        "accuracy",
        np.mean(NAMES[CHANCES.argmax(axis=1)] == KINDS),
    ),
    "risk": (
        np.rec.fromarrays([AMOUNTS, Y]),
        P,
        metrics.make_scorer(lambda y, p: np.mean(y["f1"] * p)),
        "score",
        np.mean(Y * P),
    ),
    "marks": (None, P, None, "mean", P.mean()),
    "any marks": (None, 100 + AMOUNTS, None, "mean", 100 + AMOUNTS.mean()),
}


@pytest.mark.parametrize("case", READINGS)
def test_each_kind_of_prediction_gets_scikit_learns_score(case):
    y, predictions, scoring, name, expected = READINGS[case]
    report = sd.audit_predictions(y, predictions, scoring=scoring)
    assert (report.scoring, report.score) == (name, pytest.approx(expected))
    assert report.low < report.estimate == report.score < report.high < np.inf
    assert report and report.leaks is None and len(report.predictions) == 300
    assert str(report).startswith("If these rows were new to the model")


@pytest.mark.parametrize(
    "form",
    [
        list,
        pd.Series,
        pl.Series,
        pa.array,
        lambda v: pa.chunked_array([v]),
        lambda v: pd.DataFrame({"v": v}).convert_dtypes(),
    ],
)
def test_any_container_gives_the_same(form):
    def audit(form):
        y, p, groups, by = (
            form(v.tolist()) for v in (NAMES[Y], P, np.arange(300) % 30, KINDS)
        )
        report = sd.audit_predictions(
            y, p, groups=groups, by=by, sample_weight=form(WEIGHTS.tolist())
        )
        return [report.score, report.low, *report.segments["low"]]

    assert audit(form) == pytest.approx(audit(np.array))


@pytest.mark.parametrize(
    ("arguments", "options", "words"),
    [
        ((Y, P[1:]), {}, "299 rows"),
        ((None, {"a": P, "b": P[1:]}), {}, r"\['b'\] has 299 rows"),
        ((Y[:1], P[:1]), {}, "y has 1 row, which cannot show"),
        (([], []), {}, "y has 0 rows"),
        (
            (Y, {"a": P, "b": np.where(Y, P, np.nan)}),
            {},
            r"predictions\['b'\] is missing",
        ),
        ((KINDS, [None, *KINDS[1:]]), {}, "missing .* position 0"),
        ((np.where(Y, 1, np.nan), P), {}, "y is missing"),
        ((KINDS, np.char.upper(KINDS)), {}, "labels that y lacks: '"),
        ((Y, Y + 1), {}, "labels that y lacks: 2"),
        ((NAMES[Y], Y), {}, "labels that y lacks"),
        ((KINDS, P), {}, "3 classes"),
        ((KINDS, X), {}, "sum to 1"),
        ((KINDS, CHANCES[:, :2]), {}, "2 columns, but y has 3"),
        ((Y, Y), {"scoring": "roc_auc"}, "holds labels"),
        ((Y, X["a"]), {"scoring": "neg_log_loss"}, "no probabilities"),
        ((Y, {"a": P, "b": Y}), {}, "different kinds"),
        ((Y, {}), {}, "empty"),
        ((Y, {"a": P}), {"reference": "b"}, "reference must name"),
        ((None, P), {"scoring": "r2"}, "Leave scoring out"),
        ((None, KINDS), {}, "one number a row"),
        ((pd.Series(Y), pd.Series(P)[::-1]), {}, "different orders"),
        ((Y, P, X), {"groups": X["a"][::-1]}, "different orders"),
        ((Y, P), {"by": True}, "Pass X="),
        ((Y, P), {"groups": Y[1:]}, "groups has 299"),
        ((Y, P), {"folds": np.where(Y, 1, np.nan)}, "folds"),
        ((Y, P), {"by": [f"n{k % 250}" for k in range(300)]}, "limit"),
    ],
)
def test_an_error_names_its_cause(arguments, options, words):
    with pytest.raises(ValueError, match=words):
        sd.audit_predictions(*arguments, **options)


@pytest.mark.parametrize("scoring", ["accuracy", "roc_auc", "neg_log_loss", HITS])
@pytest.mark.parametrize(
    "roles", [{}, {"groups": np.arange(300) % 25}, {"sample_weight": WEIGHTS}]
)
def test_the_same_predictions_give_the_same_interval(scoring, roles):
    cv = GroupKFold(4) if "groups" in roles else KFold(4, shuffle=True, random_state=0)
    fitted = sd.audit_score(
        LogisticRegression(), X, Y, cv=cv, scoring=scoring, leaks=False, **roles
    )
    saved = fitted.predictions
    given = sd.audit_predictions(
        saved["y"], saved.iloc[:, 3], folds=saved["fold"], scoring=scoring, **roles
    )
    for name in ("score", "low", "high", "baseline"):
        assert getattr(given, name) == pytest.approx(getattr(fitted, name))


def test_a_holdout_gives_the_interval_of_estimate_score():
    model = LogisticRegression().fit(X[:200], Y[:200])
    fitted = sd.estimate_score(
        model, X[:200], X[200:], Y[:200], Y[200:], scoring="f1", leaks=False
    )
    given = sd.audit_predictions(Y[200:], model.predict_proba(X[200:]), scoring="f1")
    assert (given.low, given.high) == (fitted.low, fitted.high)
    pd.testing.assert_frame_equal(given.calibration, fitted.calibration)
    assert fitted.predictions["row"].tolist() == [*range(200, 300)]


def test_folds_that_follow_each_other_in_time_are_forward():
    time = np.arange(300)
    fitted = sd.audit_score(
        Ridge(), X, AMOUNTS, time=time, cv=TimeSeriesSplit(5), leaks=False
    )
    saved = fitted.predictions
    given = sd.audit_predictions(
        saved["y"], saved["Ridge"], folds=saved["fold"], time=saved["row"]
    )
    assert given.sound and given.score == pytest.approx(fitted.score)
    assert given.high - given.low == pytest.approx(fitted.high - fitted.low, rel=0.05)
    assert given.plot(kind="folds").get_xlabel() == "time"


@pytest.mark.parametrize("table", [None, X])
@pytest.mark.parametrize(
    "roles", [{"groups": np.arange(300) // 6}, {"time": np.arange(300)}]
)
def test_folds_that_break_the_groups_or_the_time_leave_no_estimate(roles, table):
    report = sd.audit_predictions(Y, P, table, folds=np.arange(300) % 5, **roles)
    assert not report and np.isnan(report.estimate) and report.beats_baseline is None


def test_a_leak_in_the_table_leaves_no_estimate_unless_it_is_accepted():
    table = X.assign(late=3 * AMOUNTS + 1, fold=np.array(list("vwxyz") * 60))
    leaky = sd.audit_predictions(AMOUNTS, AMOUNTS + X["b"] / 9, table, folds="fold")
    assert leaky.leaks.findings["column"].tolist() == ["late"] and np.isnan(
        leaky.estimate
    )
    assert leaky.predictions["fold"].tolist() == table["fold"].tolist()
    assert sd.audit_predictions(
        AMOUNTS, X["a"], table, folds="fold", accept=["late"]
    ).sound


def guesses(seed, accuracies):
    rng = np.random.default_rng(seed)
    return {k: np.where(rng.random(300) < a, Y, 1 - Y) for k, a in accuracies.items()}


def test_a_reference_is_no_candidate():
    models = guesses(1, {"old": 0.8, "new": 0.82})
    table = sd.audit_predictions(Y, models, reference="old").table.set_index("model")
    assert table["estimate"].equals(table["score"])
    gap = (models["new"] == Y) * 1.0 - (models["old"] == Y)
    new = table.loc["new"]
    assert new.difference == pytest.approx(gap.mean())
    assert new.difference_high - new.difference_low == pytest.approx(
        2 * 1.96 * gap.std() / 300**0.5, rel=0.08
    )


@pytest.mark.parametrize(
    ("accuracy", "verdict"),
    [
        (0.95, "is better than"),
        (0.8, "cannot be told apart from"),
        (0.6, "is worse than"),
    ],
)
def test_the_headline_holds_the_new_model_against_the_reference(accuracy, verdict):
    models = guesses(1, {"old": 0.8, "new": accuracy})
    report = sd.audit_predictions(Y, models, reference="old")
    gap, low, high = report.table.set_index("model").loc["new"].iloc[-3:]
    headline = str(report).splitlines()[0]
    assert headline.endswith(
        f"'new' {verdict} the reference, 'old': the paired difference in accuracy is "
        f"{gap:.2f} ({low:.2f} to {high:.2f})."
    )
    assert "best model, old" not in headline
    assert "reference" not in str(sd.audit_predictions(Y, models))


@pytest.mark.parametrize(
    ("scoring", "given"),
    [
        *((name, P) for name in ("f1", "recall", "average_precision")),
        *(("neg_brier_score", p) for p in (P, np.c_[1 - P, P])),
        ("f1", X["a"] * 9),
        (metrics.make_scorer(metrics.f1_score, average="macro"), np.c_[1 - P, P]),
    ],
)
def test_text_labels_score_as_numbers_do_if_the_positive_class_is_plain(scoring, given):
    text, coded = (
        sd.audit_predictions(y, given, scoring=scoring).table
        for y in (np.where(Y, "yes", "no"), Y)
    )
    pd.testing.assert_frame_equal(text, coded)


@pytest.mark.parametrize(
    ("scoring", "given"),
    [
        ("f1", np.where(P > 0.5, "yes", "no")),
        ("f1", pd.Series(1 - P, name="no")),
        ("average_precision", np.c_[1 - P, P]),
    ],
)
def test_an_unknown_positive_class_has_a_remedy_that_runs(scoring, given):
    y = np.where(Y, "yes", "no")
    with pytest.raises(ValueError, match=r"positive class.*'no' or 'yes'") as caught:
        sd.audit_predictions(y, given, scoring=scoring)
    named = eval(str(caught.value).split("scoring=")[1][:-1], vars(metrics).copy())
    expected = sd.audit_predictions(Y, P, scoring=scoring).score
    assert sd.audit_predictions(y, given, scoring=named).score == pytest.approx(
        expected
    )


def test_a_table_without_folds_is_said_to_be_unsearched():
    words = "No leak could be looked for"
    assert words in str(sd.audit_predictions(Y, P, X))
    assert words not in str(sd.audit_predictions(Y, P, X, folds=np.arange(300) % 5))
    assert words not in str(sd.audit_predictions(Y, P, X, leaks=False))


@settings(max_examples=15, deadline=None, derandomize=True)
@given(seed=st.integers(0, 999), count=st.integers(2, 8), named=st.booleans())
def test_differences_are_those_of_the_estimates(seed, count, named):
    keys = [0, 0.5, "b", (1, 2), 4, 5, 6, 7][:count]
    reference = keys[-1] if named else None
    report = sd.audit_predictions(
        Y, guesses(seed, dict.fromkeys(keys, 0.8)), reference=reference
    )
    table, names = report.table, report.table["model"].tolist()
    assert sorted(map(repr, names)) == sorted(map(repr, keys)) and str(report)
    base = table["estimate"][names.index(reference) if named else 0]
    assert table["difference"].tolist() == pytest.approx(
        (table["estimate"] - base).tolist()
    )
    assert (
        table["estimate"].is_monotonic_decreasing
        and (table["estimate"] <= table["score"]).all()
    )


def test_the_best_of_many_holds_its_true_score_and_prints_briefly():
    reports = [
        sd.audit_predictions(Y, guesses(k, dict.fromkeys(range(40), 0.7)))
        for k in range(8)
    ]
    assert np.mean([r.estimate for r in reports]) == pytest.approx(0.7, abs=0.015)
    assert all(r.low < 0.7 < r.high for r in reports)
    assert len(str(reports[0]).splitlines()) < 30


def test_the_predictions_are_neither_stored_nor_shared_with_the_caller():
    own = P.copy()
    report = sd.audit_predictions(Y, {"<b>": own}, by=pd.Series(KINDS, name="<i>"))
    own[:] = 0
    opened = pickle.loads(pickle.dumps(report))
    assert np.array_equal(report.predictions["<b>"], P) and opened.predictions is None
    assert json.dumps(opened.to_dict(), allow_nan=False) == json.dumps(report.to_dict())
    page = opened.to_html()
    assert "<b>" not in page and "<i>" not in page and page.count("<svg") == 3


@pytest.mark.parametrize(
    "scoring", ["roc_auc", "average_precision", "f1", "neg_log_loss", "r2"]
)
def test_a_formula_scores_many_rows_as_scikit_learn_does(scoring):
    rows = np.random.default_rng(0).integers(300, size=9000)
    scorer, weights = metrics.get_scorer(scoring), WEIGHTS[rows]
    given = P[rows] > 0.5 if scoring == "f1" else P[rows]
    expected = scorer._sign * scorer._score_func(Y[rows], given, sample_weight=weights)
    report = sd.audit_predictions(
        Y[rows], P[rows], scoring=scoring, sample_weight=weights
    )
    assert report.score == pytest.approx(expected, abs=1e-12)


def test_a_metric_that_names_its_own_positive_class_keeps_it():
    def recall_of_bad(y, labels, pos_label="bad"):
        return np.mean(labels[y == pos_label] == pos_label)

    y, chances = ["bad", "bad", "good", "good"] * 10, [0.1, 0.2, 0.3, 0.9] * 10
    scoring = metrics.make_scorer(recall_of_bad)
    assert sd.audit_predictions(y, chances, scoring=scoring).score == 1
