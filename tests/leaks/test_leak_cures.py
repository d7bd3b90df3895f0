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
    texts,
)
from scipy import sparse
from sklearn.ensemble import ExtraTreesClassifier, ExtraTreesRegressor
from sklearn.linear_model import LinearRegression
from sklearn.metrics import adjusted_rand_score
from sklearn.model_selection import GroupKFold, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer
from sklearn.utils import check_array
from tables import real

import sklearn_splitdiag
from sklearn_splitdiag import find_groups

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
    assert leaks.score_without_leaks == pytest.approx(honest, abs=0.05)
    groups = find_groups(X, y, random_state=0)
    grouped = cross_val_score(model, X, y, groups=groups, cv=GroupKFold(), **options)
    assert grouped.mean() == pytest.approx(honest, abs=0.05)


@pytest.mark.parametrize("has_id", [True, False])
def test_the_price_of_siblings_is_about_the_grouped_score(has_id):
    X, y, ids = panel()
    X = X.assign(q=ids) if has_id else X
    options = {"scoring": "neg_mean_absolute_error"}
    leaks = search(*split(X, y), estimator=FOREST, **options)
    truth = cross_val_score(FOREST, X, y, groups=ids, cv=GroupKFold(), **options).mean()
    assert leaks.score > 0.8 * truth
    assert leaks.score_without_leaks == pytest.approx(truth, rel=0.1)


@pytest.mark.parametrize("interpolate", [False, True])
def test_the_price_of_resampling_is_chance_for_a_random_target(interpolate):
    X, y = independent(800)[0], imbalanced(800, seed=1)[1]
    forest = ExtraTreesClassifier(20, random_state=0)
    leaks = search(
        *split(*oversampled(X, y, interpolate)), estimator=forest, scoring="roc_auc"
    )
    assert leaks.score > 0.85
    assert leaks.score_without_leaks == pytest.approx(0.5, abs=0.15)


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
    assert "no score without 'zq'" in leaks.notes[-1]
    assert leaks.to_dict()["score_without_leaks"] is None


def test_workers_change_no_result_and_show_progress(capsys):
    sides = split(*panel()[:2])
    alone = search(*sides, estimator=LinearRegression())
    assert not capsys.readouterr().err
    with parallel_config("threading"):
        spread = search(*sides, estimator=LinearRegression(), n_jobs=2, verbose=True)
    assert spread.to_dict() == alone.to_dict()
    assert "Refitting" in capsys.readouterr().err


def test_rows_that_stand_alone_get_their_own_group():
    X, y = independent()
    assert find_groups(X, y, random_state=0).tolist() == list(range(400))
    assert find_groups(X, random_state=0).tolist() == list(range(400))


@pytest.mark.parametrize("has_y", [True, False])
def test_groups_follow_the_entity_column(has_y):
    X, y, ids = panel()
    assert (
        adjusted_rand_score(
            ids, find_groups(X.assign(q=ids), y if has_y else None, random_state=0)
        )
        == 1
    )


def test_rows_without_an_id_stand_alone():
    X, y, ids = panel(noise=5)
    groups = find_groups(X.assign(q=np.where(ids < 10, np.nan, ids)), y, random_state=0)
    assert len(set(groups[ids < 10])) == 50
    assert len(set(groups[ids >= 10])) == 70


def test_groups_recover_siblings():
    X, y, ids = panel()
    assert adjusted_rand_score(ids, find_groups(X, y, random_state=0)) > 0.9


def test_groups_join_edited_texts():
    every = texts()
    groups = find_groups([*every, *map(str.title, every[:30])], random_state=0)
    assert groups.tolist() == [*range(300), *range(30)]


@pytest.mark.parametrize(
    "table", [panel()[:2], oversampled(*imbalanced())], ids=["siblings", "copies"]
)
def test_a_split_by_the_groups_has_no_leak(table):
    X, y = map(np.asarray, table)
    groups = find_groups(X, y, random_state=0)
    assert np.bincount(groups).max() < len(X) / 5
    train, test = next(GroupKFold().split(X, groups=groups))
    assert not search(X[train], X[test], y[train], y[test]).found


@pytest.mark.parametrize(
    "form",
    [lambda X: X, pl.from_pandas, pa.table, np.asarray, sparse.coo_array],
    ids=["pandas", "polars", "pyarrow", "array", "sparse"],
)
def test_the_printed_cures_run_on_the_callers_table(form):
    X, y, ids = panel()
    X = X.assign(q=ids, leak=2 * y)
    leaks = search(form(X[80:]), form(X[:80]), y[80:], y[:80])
    messages = leaks.findings.set_index("kind")["message"]
    names = {"X": form(X), "y": y, "np": np, **vars(sklearn_splitdiag)}
    assert eval(messages["target"].split(": ")[-1][:-1], names).shape == (400, 7)
    train = eval(messages["column"].split(": ")[-1][:-1], names)[2]
    assert not set(ids[train.index]) & set(np.delete(ids, train.index))


@pytest.mark.parametrize("seed", range(3))
def test_siblings_that_are_only_just_found_get_their_groups(seed):
    X = real("AER", "USAirlines")
    y = X.pop("cost")
    assert find_groups(X, y, random_state=seed).max() < 20
