"""What `audit_score` reports, and the folds that it reports it from."""

import json
import pickle

import numpy as np
import pandas as pd
import pytest
from sklearn.datasets import load_iris
from sklearn.feature_selection import SelectKBest, f_regression
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.model_selection import (
    GridSearchCV,
    GroupKFold,
    KFold,
    LeaveOneOut,
    RepeatedKFold,
    ShuffleSplit,
    StratifiedKFold,
    TimeSeriesSplit,
    cross_val_score,
)
from sklearn.tree import DecisionTreeRegressor

import sklearn_splitdiag as sd

SHUFFLED = KFold(5, shuffle=True, random_state=0)


def independent(n_rows=200, seed=0):
    rng = np.random.default_rng(seed)
    X = pd.DataFrame(rng.normal(size=(n_rows, 3)), columns=list("abc"))
    return X, X["a"] + rng.normal(size=n_rows)


def patients():
    X, y = independent(480)
    patient = np.arange(480) // 6
    effects = 2 * np.random.default_rng(1).normal(size=80)
    trait = np.random.default_rng(2).normal(size=80)[patient]
    return X.assign(patient=patient, c=trait), y + effects[patient]


def audit(*arguments, **options):
    return sd.audit_score(*arguments, random_state=0, **options)


def kinds(report):
    return report.leaks.findings["kind"].tolist()


class CountingTree(DecisionTreeRegressor):
    seen = ()

    def fit(self, X, y):
        CountingTree.seen += (X,)
        return super().fit(X, y)


@pytest.fixture
def tree():
    CountingTree.seen = ()
    return CountingTree(min_samples_leaf=3, random_state=0)


@pytest.mark.parametrize(
    "cv",
    [
        4,
        SHUFFLED,
        RepeatedKFold(n_splits=3, n_repeats=2, random_state=0),
        ShuffleSplit(3, test_size=0.2, train_size=0.5, random_state=0),
        TimeSeriesSplit(3),
        [(np.arange(150), np.arange(150, 200))],
        [(np.arange(200) % 4 > 0, np.arange(200) % 4 == 0)],
        sd.DiagnosedKFold(3, random_state=0),
    ],
    ids=lambda cv: type(cv).__name__,
)
def test_the_score_is_scikit_learns_own(cv):
    X, y = independent()
    report = audit(Ridge(), X, y, cv=cv)
    scores = cross_val_score(Ridge(), X, y, cv=cv)
    assert report.score == pytest.approx(scores.mean(), abs=1e-12)
    assert report.folds[report.scoring].tolist() == pytest.approx(scores)
    assert report.sound and report.low < report.estimate < report.high


def test_default_folds_are_scikit_learns_for_the_seed():
    X, y = independent()
    expected = cross_val_score(Ridge(), X, y, cv=SHUFFLED).mean()
    assert audit(Ridge(), X, y).score == pytest.approx(expected)
    cv = StratifiedKFold(5, shuffle=True, random_state=0)
    expected = cross_val_score(LogisticRegression(), X, y > 1, cv=cv).mean()
    assert audit(LogisticRegression(), X, y > 1).score == pytest.approx(expected)


def test_default_folds_that_fail_by_chance_are_drawn_again_before_any_fit(tree):
    X, y = independent(100)
    for seed in range(20):
        options = {"alpha": 0.5, "leaks": False, "random_state": seed}
        cv = KFold(5, shuffle=True, random_state=seed)
        if not sd.audit_score(Ridge(), X, y, cv=cv, **options).passed:
            break
    report = sd.audit_score(tree, X, y, **options)
    assert report.passed and "earlier draw" in report.methods
    assert len(tree.seen) == 5


def test_without_a_leak_each_fold_is_fitted_once_and_the_model_is_untouched(tree):
    report = audit(tree, *independent())
    assert report.sound and len(tree.seen) == report.to_dict()["n_fits"] == 5
    assert not hasattr(tree, "tree_")


def test_a_search_is_audited_on_its_own_folds_or_inside_outer_ones():
    X, y = independent()
    search = GridSearchCV(
        DecisionTreeRegressor(max_features=1, min_samples_leaf=9),
        {"random_state": range(12)},
    )
    report = audit(search, X, y)
    assert report.score == pytest.approx(search.fit(X, y).best_score_)
    assert report.estimate < report.score
    (stored,) = report.to_dict()["searches"]
    assert stored["best"] == search.best_params_ and stored["tied"]
    nested = audit(search, X, y, cv=2)
    assert nested.score == pytest.approx(cross_val_score(search, X, y, cv=2).mean())


def test_a_leak_is_closed_and_the_text_walks_to_the_estimate(tree):
    X, y = patients()
    report = audit(tree, X, y)
    plain = DecisionTreeRegressor(**tree.get_params())
    grouped = cross_val_score(plain, X, y, groups=X["patient"], cv=GroupKFold(5)).mean()
    assert not report and report.passed and kinds(report) == ["column"]
    assert report.low < grouped < report.high < report.score
    assert report.leaks.score_without_leaks == report.estimate
    steps = report.to_dict()["steps"]
    assert [step["value"] for step in steps] == [report.score, report.estimate]
    assert "patient" in steps[-1]["step"] and "reported;" in str(report)
    labels = [label.get_text() for label in report.plot().get_yticklabels()]
    assert labels[0] == "reported" and "patient" in labels[1]
    assert audit(tree, X, y, leaks=False).sound


def test_named_groups_are_held_out_and_kept_from_the_model(tree):
    X, y = patients()
    report = audit(tree, X.assign(y=y, w=1.0), target="y", groups="patient")
    assert report.sound and "80 groups" in report.methods
    assert {tuple(seen) for seen in tree.seen} == {("a", "b", "c", "w")}
    assert (report.folds["n_test"] % 6 == 0).all()


def test_groups_that_the_folds_ignore_are_a_leak_unless_they_go_forward():
    X, y = patients()
    ignored = audit(Ridge(), X, y, groups="patient", cv=SHUFFLED)
    assert kinds(ignored) == ["column"]
    search = GridSearchCV(Ridge(), {"alpha": [1, 10]}, cv=SHUFFLED)
    assert kinds(audit(search, X, y, groups="patient", cv=GroupKFold(3))) == ["column"]
    dated = X.assign(visit=np.arange(480) % 6)
    assert audit(Ridge(), dated, y, groups="patient", time="visit").sound


def test_a_leak_that_cannot_be_closed_gives_no_number():
    rng = np.random.default_rng(0)
    X, y = rng.normal(size=(120, 3000)), rng.normal(size=120)
    report = audit(Ridge(), SelectKBest(f_regression, k=40).fit_transform(X, y), y)
    assert kinds(report) == ["selection"] and report.score > 0.2
    assert np.isnan([report.estimate, report.low, report.high]).all()
    assert np.isnan(report.leaks.score_without_leaks)
    assert "xpect" not in str(report).splitlines()[0]
    report.plot(), report.to_html()


def test_unshuffled_folds_of_a_sorted_table_fail_and_promise_nothing():
    model = LogisticRegression(max_iter=300)
    report = audit(model, *load_iris(return_X_y=True), cv=KFold(3))
    assert not report.passed and not report.sound and len(report.findings)
    assert "xpect" not in str(report).splitlines()[0]


def test_leave_one_out_pools_what_single_rows_lack():
    report = audit(Ridge(), *independent(50), cv=LeaveOneOut(), scoring="r2")
    assert np.isnan(report.score) and report.sound
    assert report.low < report.estimate < report.high


def test_a_fold_without_a_score_never_passes():
    X, _ = independent(60)
    labels = np.arange(60) % 20 == 0
    report = audit(LogisticRegression(), X, labels, cv=SHUFFLED, scoring="roc_auc")
    assert np.isnan(report.score) and not report.passed


def test_a_splitter_tells_the_time_or_the_place():
    X, y = independent(300)
    table = X.assign(t=np.arange(300), y=y + np.arange(300) / 100)
    forward = audit(Ridge(), table, target="y", cv=sd.ForwardSplit(3, time="t"))
    assert forward.sound and "later rows" in str(forward)
    cv = sd.SpatialKFold(3, coords=["b", "c"], random_state=0)
    assert "new places" in str(audit(Ridge(), X, y, cv=cv))
    assert "spatial folds" in audit(Ridge(), X, y, coords=["b", "c"]).methods


def test_new_rows_move_the_estimate_and_never_the_score():
    X, _ = independent(1500)
    y = X["a"] + np.exp(X["b"] / 2) * np.random.default_rng(1).normal(size=1500)
    new = independent(1500, seed=2)[0].query("b > 0")
    plain = audit(Ridge(), X, y, scoring="neg_mean_absolute_error")
    moved = audit(Ridge(), X, y, scoring="neg_mean_absolute_error", X_new=new)
    assert moved.sound and moved.score == plain.score and moved.high < plain.low
    assert not audit(Ridge(), X, y, X_new=new + 10).sound


def test_several_models_and_scorings_make_one_table():
    models = {"far": Ridge(1e5), "a": Ridge(1), "b": Ridge(2)}
    report = audit(models, *independent(), scoring=["r2", "neg_mean_absolute_error"])
    table = report.table.set_index(["model", "scoring"])
    assert " ".join(table) == (
        "score estimate low high difference difference_low difference_high"
    )
    assert len(table) == 6 and report.estimate == table["estimate"].iloc[0]
    assert table.loc[("far", "r2"), "difference_high"] < 0
    assert str(report).count("too close to call") == 2


def test_the_result_is_stored_whole_and_its_page_escapes_names(tree):
    X, y = patients()
    name = "<b>$who$ `'"
    report = audit({"<i>": tree}, X.rename(columns={"patient": name}), y)
    opened = pickle.loads(pickle.dumps(report))
    assert json.dumps(opened.to_dict(), allow_nan=False) == json.dumps(report.to_dict())
    page = opened.to_html()
    assert "<b>" not in page and "<i>" not in page and "Methods" in page
    assert page.count("<svg") >= 2
    report.plot().figure.canvas.draw()


@pytest.mark.parametrize(
    ("call", "error", "words"),
    [
        (lambda X, y: sd.audit_score(X, y), TypeError, "audit_score(model, X, y)"),
        (lambda X, y: sd.audit_score(Ridge, X, y), TypeError, "Ridge()"),
        (lambda X, y: sd.audit_score(Ridge(), X, "a"), TypeError, "target='a'"),
        (lambda X, y: sd.audit_score(Ridge(), X), ValueError, "target="),
        (lambda X, y: sd.audit_score({}, X, y), ValueError, "empty"),
        (lambda X, y: audit(Ridge(), X, y, cv=iter([])), ValueError, "no folds"),
        (lambda X, y: audit(Ridge(), X, y, cv=[([0, 1], [1])]), ValueError, "also"),
        (lambda X, y: audit(Ridge(), X, y, confidence=95), ValueError, "confidence"),
        (lambda X, y: audit(Ridge(), X, y, sample_weight=y), ValueError, "negative"),
        (lambda X, y: audit(Ridge(), X, y, groups=[1] * 200), ValueError, "one value"),
        (lambda X, y: audit(Ridge(), X, y, scoring="f1"), ValueError, "f1"),
    ],
)
def test_a_wrong_call_is_told_the_right_one(call, error, words):
    with pytest.raises(error) as raised:
        call(*independent())
    assert words in str(raised.value)


@pytest.mark.parametrize("named", [{}, {"groups": "patient"}])
def test_the_printed_cure_reaches_the_folds_of_a_search(named):
    X, y = patients()
    grid = {"max_depth": [2, 8]}
    model = GridSearchCV(DecisionTreeRegressor(random_state=0), grid, cv=SHUFFLED)
    leaky = audit(model, X, y, **named)
    exec(leaky.leaks._findings[0].code, {"model": model, "X": X, "y": y})
    assert not leaky.sound and audit(model, X, y, groups="patient").sound
    assert "DecisionTreeRegressor, tuned by GridSearchCV" in leaky.methods


def test_the_printed_cure_shuffles_the_folds_of_a_search():
    X, y = independent()
    X, y = X.iloc[y.argsort()], y.sort_values()
    model = GridSearchCV(Ridge(), {"alpha": [1, 9]})
    exec(audit(model, X, y)._findings[0].code, {"model": model, "X": X, "y": y})
    assert audit(model, X, y).sound


def test_a_forecast_for_known_groups_counts_blocks_of_time():
    X, y = independent(600)
    shop, day = np.arange(600) % 6, np.arange(600) // 6
    plain, known = (
        audit(Ridge(), X, y * (1 + shop), time=day, groups=groups, leaks=False)
        for groups in (None, shop)
    )
    assert (known.low, known.high) == (plain.low, plain.high)


def test_a_model_that_cannot_read_the_time_is_never_told_to_shuffle():
    X, y = independent()
    X["day"] = pd.date_range("2024-01-01", periods=len(X))
    with pytest.raises(ValueError, match="move that to the index") as error:
        audit(Ridge(), X, y, time="day")
    assert "shuffle" not in str(error.value)
    assert audit(Ridge(), X.set_index("day"), y.to_numpy(), time="day").sound


@pytest.mark.parametrize("cv", [None, SHUFFLED])
def test_a_long_table_has_its_few_copies_found_and_its_shuffle_trusted(cv):
    X, y = independent(70_000)
    rows = np.r_[np.arange(70_000), np.arange(900)]
    report = audit(Ridge(), X.iloc[rows], y.iloc[rows], cv=cv)
    assert report.pvalue == 1
    assert "equal a training row" in str(report.leaks)


def test_a_long_sorted_table_still_fails_unshuffled_folds():
    X, y = independent(70_000)
    order = np.argsort(y)
    assert not audit(Ridge(), X.iloc[order], y.iloc[order], cv=5, leaks=False).passed


@pytest.mark.parametrize(
    ("n_groups", "shuffles", "are_compared"),
    [(0, True, False), (0, False, True), (5000, True, False), (500, True, True)],
)
def test_only_shuffles_of_many_units_go_uncompared(n_groups, shuffles, are_compared):
    X, y = np.random.default_rng(0).normal(size=(2, 70_000))
    options = {"groups": np.arange(70_000) % n_groups} if n_groups else {}
    options |= {"cv": None if shuffles else 5, "leaks": False, "random_state": 0}
    report = sd.audit_score(Ridge(), X[:, None], y, **options)
    assert ("The folds were compared" in report.methods) == are_compared
