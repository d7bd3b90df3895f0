"""The price of a leak, and the groups that close it."""

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from joblib import parallel_config
from leaky import (
    imbalanced,
    independent,
    oversampled,
    panel,
    search,
    series,
    split,
    survey,
)
from scipy import sparse
from sklearn import clone
from sklearn.ensemble import ExtraTreesClassifier, ExtraTreesRegressor
from sklearn.linear_model import LinearRegression
from sklearn.model_selection import GroupKFold, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer
from sklearn.utils import check_array

from sklearn_splitdiag import audit_score, audit_split, find_groups

FOREST = ExtraTreesRegressor(10, random_state=0)


def test_without_a_leak_both_scores_are_the_models_own():
    X_train, X_test, y_train, y_test = sides = split(*independent())
    model = LinearRegression()
    leaks = search(*sides, estimator=model)
    assert not hasattr(model, "coef_")
    own = model.fit(X_train, y_train).score(X_test, y_test)
    assert leaks.score == leaks.score_without_leaks == pytest.approx(own)
    assert search(*sides).score is search(*sides).score_without_leaks is None


def test_oversampling_among_natural_repeats_is_closed_to_the_honest_score():
    X, y = survey()
    model, options = ExtraTreesClassifier(10, random_state=0), {"scoring": "roc_auc"}
    honest = cross_val_score(model, X, y, **options).mean()
    X, y = oversampled(X, y)
    leaks = search(*split(X, y), estimator=model, **options)
    assert leaks.score > honest + 0.15
    assert np.isnan(leaks.score_without_leaks)
    groups = find_groups(X, y, random_state=0)
    grouped = cross_val_score(model, X, y, groups=groups, cv=GroupKFold(), **options)
    assert grouped.mean() == pytest.approx(honest, abs=0.05)


@pytest.mark.parametrize("interpolate", [False, True])
def test_the_price_of_resampling_is_chance_for_a_random_target(interpolate):
    X, y = independent(800)[0], imbalanced(800, seed=1)[1]
    forest = ExtraTreesClassifier(20, random_state=0)
    leaks = search(
        *split(*oversampled(X, y, interpolate)), estimator=forest, scoring="roc_auc"
    )
    assert leaks.score > 0.85
    closed = np.nan if interpolate else 0.5
    assert leaks.score_without_leaks == pytest.approx(closed, abs=0.15, nan_ok=True)


def test_the_price_of_time_is_the_forward_score():
    X, y = series()
    X = X.assign(date=X.index)
    leaks = search(*split(X, y), time="date", estimator=LinearRegression())
    forward = LinearRegression().fit(X[:320], y[:320]).score(X[320:], y[320:])
    assert leaks.score_without_leaks == pytest.approx(forward)


@pytest.mark.parametrize(
    "container", [pd.DataFrame, pl.from_pandas, np.asarray, sparse.csr_array]
)
def test_the_price_of_a_restated_target_is_the_score_without_it(container):
    X, y = independent()
    X_train, X_test, y_train, y_test = split(X.assign(q=2 * y), y)
    # It must go on finding the column.
    model = make_pipeline(
        FunctionTransformer(
            lambda X: check_array(X, accept_sparse="csr")[:, [0, 1, 2, 3, 4, 5]]
        ),
        LinearRegression(),
    )
    leaks = search(
        container(X_train), container(X_test), y_train, y_test, estimator=model
    )
    without = (
        LinearRegression()
        .fit(X_train.iloc[:, :5], y_train)
        .score(X_test.iloc[:, :5], y_test)
    )
    assert (leaks.score, leaks.score_without_leaks) == pytest.approx(
        (1, without), abs=1e-4
    )
    assert X_train["q"].equals(2 * y_train)


def test_a_derived_column_cannot_be_priced_and_a_note_says_so():
    X, y = independent()
    leaks = search(
        *split(X.assign(q=y), y),
        estimator=LinearRegression(),
        columns=lambda X: X.add_prefix("z"),
    )
    assert np.isnan(leaks.score_without_leaks)
    assert "`zq`" in leaks.notes[-1]
    assert leaks.to_dict()["score_without_leaks"] is None


def test_workers_change_no_result_and_show_progress(capsys):
    sides = split(*panel()[:2])
    alone = search(*sides, estimator=LinearRegression())
    assert not capsys.readouterr().err
    with parallel_config("threading"):
        spread = search(*sides, estimator=LinearRegression(), n_jobs=2, verbose=True)
    assert spread.to_dict() == alone.to_dict()
    assert "Fitting" in capsys.readouterr().err


def test_the_price_of_oversampling_is_the_score_on_new_rows():
    X, y = imbalanced(6000)
    sides = split(*oversampled(X[:1500], y[:1500]))
    model = ExtraTreesClassifier(20, random_state=0)
    leaks = search(*sides, estimator=model)
    truth = model.fit(sides[0], sides[2]).score(X[1500:].to_numpy(), y[1500:])
    assert leaks.score > truth + 0.08
    assert leaks.score_without_leaks == pytest.approx(truth, abs=0.04)


def test_the_price_of_near_copies_is_the_score_on_new_rows():
    X, y = (part.to_numpy() for part in independent(3000))
    rows = np.arange(1600) % 800
    noise = np.random.default_rng(1).normal(0, 1e-3, (1600, 5))
    sides = split(X[rows] + noise, y[rows])
    leaks = search(*sides, estimator=FOREST)
    truth = clone(FOREST).fit(sides[0], sides[2]).score(X[800:], y[800:])
    assert leaks.score > truth + 0.2
    assert leaks.score_without_leaks == pytest.approx(truth, abs=0.12)


def test_interpolated_rows_have_no_price_and_a_note_says_what_to_run():
    sides = split(*oversampled(*imbalanced(), interpolate=True))
    leaks = search(*sides, estimator=LinearRegression())
    assert np.isnan(leaks.score_without_leaks)
    assert "before resampling" in leaks.notes[0]


@pytest.mark.parametrize(
    "form", [pd.DataFrame, pl.from_pandas, pa.table, np.asarray, sparse.coo_array]
)
def test_the_printed_code_runs_on_the_callers_table_and_cures_it(form):
    X, y = independent()
    rows = np.arange(500) % 400
    X, y = X.assign(**{'it\'s "y"\\': 2 * y}).iloc[rows], y.to_numpy()[rows]
    leaks = search(form(X[:400]), form(X[400:]), y[:400], y[400:])
    codes = {finding.kind: finding.code for finding in leaks._findings}
    names = {"X": form(X), "y": y}
    exec(codes["target"] + "\n" + codes["copies"], names)
    assert not search(
        *(names[n] for n in ("X_train", "X_test", "y_train", "y_test"))
    ).found


def test_copies_among_rows_that_are_common_by_nature_have_no_price():
    X, y = imbalanced()
    X[:100], y[:100] = 0, 0
    leaks = search(*split(*oversampled(X, y)), estimator=LinearRegression())
    assert leaks.findings["kind"][0] == "copies"
    assert np.isnan(leaks.score_without_leaks)


@pytest.mark.parametrize("form", [pd.DataFrame, np.asarray])
def test_a_target_inside_the_table_moves_no_column_of_a_cure(form):
    X, y = independent()
    table = form(pd.concat([y, X.assign(q=2 * y)], axis=1).iloc[np.arange(500) % 400])
    target = "y" if form is pd.DataFrame else 0
    names = {"model": LinearRegression(), "X": table}
    audit = audit_score(names["model"], table, target=target, random_state=0)
    honest = cross_val_score(names["model"], X, y).mean()
    assert audit.estimate == pytest.approx(honest, abs=0.03)
    exec("\n".join(finding.code for finding in audit.leaks._findings), names)
    assert names["X"].shape == (500, 6)


def test_the_printed_split_keeps_a_named_target_from_the_features():
    X, y = independent()
    table = pd.concat([y, X], axis=1).iloc[np.arange(500) % 400]
    audit = audit_split(table[:400], table[400:], target="y", random_state=0)
    exec(audit.leaks._findings[0].code, names := {"X": table})
    assert list(names["X_train"]) == list(X) and names["y_train"].name == "y"


def test_near_copies_of_one_class_alone_have_no_price():
    X, y = oversampled(*imbalanced())
    X = np.c_[X, X**2, np.sin(3 * X)]
    X[400:] += np.random.default_rng(0).normal(0, 0.01, X[400:].shape)
    leaks = search(*split(X, y), estimator=LinearRegression())
    assert leaks.findings["kind"][0] == "near_copies"
    assert np.isnan(leaks.score_without_leaks)


def test_the_cures_of_an_array_point_to_its_own_columns():
    X, y, ids = panel()
    table = np.c_[2 * y, ids, X["f"]]
    names = {"model": FOREST, "X": table, "y": y}
    leaks = audit_score(FOREST, table, y, random_state=0).leaks
    assert leaks.findings["column"].tolist() == [0, 1]
    *head, last = "\n".join(found.code for found in leaks._findings).splitlines()
    exec("\n".join(head), names)
    second = eval(last, names)
    assert second.sound and "in 80 groups" in second.methods


def test_new_groups_keep_the_old_ones_from_the_model():
    X, y, ids = panel()
    visit = ids * 10 + pd.Series(ids).groupby(ids).cumcount() // 2
    X = X.assign(patient=ids, visit=[f"v{k}" for k in visit])
    leaks = audit_score(FOREST, X, y, groups="visit", random_state=0).leaks
    *head, last = leaks._findings[0].code.splitlines()
    exec("\n".join(head), names := {"model": FOREST, "X": X, "y": y})
    assert eval(last, names).sound
