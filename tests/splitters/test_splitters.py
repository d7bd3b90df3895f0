"""The criteria, and the holdout forms."""

import pickle
from functools import partial

import literal
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from scipy import sparse
from sklearn.model_selection import KFold, StratifiedKFold, train_test_split
from tables import continuous, mixed, regression

from sklearn_splitdiag import (
    DiagnosedKFold,
    DiagnosedShuffleSplit,
    DiagnosedTrainTestSplit,
    SplitError,
    SplitWarning,
    diagnosed_train_test_split,
    diagnosed_train_val_test_split,
    ks_distance,
    lambda_distance,
)
from sklearn_splitdiag._diagnosis.holdout import DistanceTest
from sklearn_splitdiag._permutation import simulation
from sklearn_splitdiag._permutation.settings import Settings, Stream
from sklearn_splitdiag._schemes.building import build_scheme
from sklearn_splitdiag._schemes.layout import Folds, Holdout, ThreeWay
from sklearn_splitdiag._table.inputs import Inputs
from sklearn_splitdiag._table.reading import read_table


@pytest.mark.parametrize(
    "sizes", [{}, {"test_size": 0.07}, {"test_size": 20, "train_size": 0.5}]
)
@pytest.mark.parametrize("strata", [None, "labels", "table"])
def test_scikit_learns_split_is_kept_exactly_when_it_passes(sizes, strata):
    X = continuous(100)
    labels = np.random.default_rng(0).choice(["b", "a"], (100, 2))
    stratify = {"labels": labels[:, 0], "table": labels}.get(strata)
    kept = []
    for seed in range(25):
        options = {"stratify": stratify, "random_state": seed, **sizes}
        theirs = train_test_split(X, **options)
        splitter = DiagnosedTrainTestSplit(alpha=0.3, n_simulations=99, **options)
        ours = splitter(X)
        assert splitter.diagnosis_.passed
        kept.append(all(map(np.array_equal, ours, theirs)))
        assert kept[-1] == (lambda_distance(*theirs) <= splitter.diagnosis_.threshold)
    assert 0 < sum(kept) < 25


@pytest.mark.parametrize("kfold", [KFold, StratifiedKFold])
def test_scikit_learns_folds_are_kept_when_they_pass(kfold):
    X, y = continuous(100), np.arange(100) % 3
    ours = DiagnosedKFold(
        stratify=kfold is StratifiedKFold, alpha=0.001, random_state=1
    )
    theirs = kfold(shuffle=True, random_state=1)
    np.testing.assert_equal(*([t for _, t in cv.split(X, y)] for cv in (ours, theirs)))


def test_ks_criterion_beats_random_splits():
    X = continuous(300)
    chosen = DiagnosedShuffleSplit(5, criterion="ks", random_state=0).diagnose(X)
    assert all(d.statistic_name == "ks" and d.pvalue > 0.93 for d in chosen)


@pytest.mark.parametrize("criterion", ["lambda", "ks", "balanced"])
@pytest.mark.parametrize("kind", [DiagnosedShuffleSplit, DiagnosedKFold])
def test_diagnose_describes_the_splits_that_split_gives(kind, criterion):
    X, y = regression()
    cv = kind(3, criterion=criterion, random_state=0)
    state = dict(vars(cv))
    measure = ks_distance if criterion == "ks" else lambda_distance
    for (a, b), result in zip(cv.split(X, y), cv.diagnose(X, y), strict=True):
        assert result.statistic == pytest.approx(measure(X[a], X[b], y[a], y[b]))
        assert result.passed
    assert vars(cv) == state


@pytest.mark.parametrize(
    ("criterion", "expected"), [("lambda", 1), ("ks", 0), ("balanced", 0)]
)
def test_the_null_is_simulated_once_and_only_if_needed(
    monkeypatch, criterion, expected
):
    drawn, draw = [], simulation.draw_chunk
    monkeypatch.setattr(
        simulation, "draw_chunk", lambda *a: drawn.append(a[2:]) or draw(*a)
    )
    DiagnosedShuffleSplit(criterion=criterion, alpha=0.5).split(continuous())
    null = [chunk for key, chunk in drawn if key == (Stream.NULL,)]
    assert (bool(null), len(set(null))) == (expected, len(null))


@pytest.mark.parametrize(
    "layout", [Holdout((150, 50)), ThreeWay((120, 30, 50)), Folds((50,) * 4)]
)
def test_stopping_early_decides_as_the_whole_null_does(layout):
    table, scheme = (
        read_table(Inputs.whole(continuous())),
        build_scheme(layout, None, None),
    )
    settings = Settings.of(0.2, 999, 0, None, False)
    whole = DistanceTest("lambda", table, scheme, settings)
    outcomes = set()
    for labels in scheme.draw(20, np.random.default_rng(0)).T:
        test = DistanceTest("lambda", table, scheme, settings)
        passed = test.passes(labels)
        outcomes.add((passed, sum(map(len, test._chunks)) < 999))
        verdict = whole.judge(labels)
        assert passed == verdict.passed
        assert test.judge(labels).pvalue == verdict.pvalue
    assert {(True, True), (False, False)} <= outcomes


def test_stopping_on_lower_bounds_decides_alike_on_a_long_table():
    table, scheme = (
        read_table(Inputs.whole(continuous(6000))),
        build_scheme(Holdout((4500, 1500)), None, None),
    )
    make = partial(
        DistanceTest, "lambda", table, scheme, Settings.of(0.1, 999, 0, None, False)
    )
    whole, by_bounds = make(), 0
    for labels in scheme.draw(12, np.random.default_rng(0)).T:
        test = make()
        assert test.passes(labels) == whole.judge(labels).passed
        by_bounds += not test._chunks
    assert 0 < by_bounds < 12


def test_no_passing_candidate_is_an_error():
    cv = DiagnosedShuffleSplit(n_candidates=2, alpha=0.99, random_state=0)
    with pytest.raises(SplitError, match="n_candidates=2"):
        cv.split(continuous())


def test_unshuffled_split_is_returned_with_a_warning_if_it_fails():
    X = continuous(100)
    np.testing.assert_equal(
        diagnosed_train_test_split(X, shuffle=False, random_state=0), [X[:75], X[75:]]
    )
    X[75:] += 5
    with pytest.warns(SplitWarning, match="shuffle=False") as caught:
        train, _ = diagnosed_train_test_split(X, shuffle=False)
    assert caught[0].filename == __file__
    np.testing.assert_equal(train, X[:75])


@pytest.mark.parametrize(
    "container",
    [
        np.asarray,
        np.ndarray.tolist,
        pd.DataFrame,
        pl.DataFrame,
        sparse.csr_matrix,
        lambda X: pa.table({"a": X[:, 0]}),
    ],
)
def test_containers_keep_their_type(container):
    X, extra = container(continuous(40)), [object() for _ in range(40)]
    parts = diagnosed_train_test_split(X, pd.Series(range(40)), extra, random_state=0)
    assert [type(part) for part in parts[::2]] == [type(X), pd.Series, list]
    assert parts[5] == [extra[row] for row in parts[3]]


def test_index_is_kept_and_rows_go_by_position():
    X = mixed(60).set_index(["city", "member"])
    train, test, _, rows = diagnosed_train_test_split(
        X, np.arange(60), use_target=False
    )
    pd.testing.assert_frame_equal(test, X.iloc[rows])
    assert len(train) == 45


def test_three_way_sizes_are_shares_of_the_whole():
    parts = diagnosed_train_val_test_split(
        *regression(200), val_size=0.1, test_size=0.2
    )
    assert [len(part) for part in parts] == [140, 20, 40] * 2


def test_a_pickled_holdout_splitter_keeps_the_diagnosis_but_no_rows():
    splitter = DiagnosedTrainTestSplit(random_state=0)
    assert not hasattr(splitter, "diagnosis_")
    splitter(continuous(20_000))
    stored = pickle.dumps(splitter)
    assert len(stored) < 50_000
    assert pickle.loads(stored).diagnosis_.pvalue == splitter.diagnosis_.pvalue


def test_a_random_state_instance_moves_on():
    cv = DiagnosedShuffleSplit(1, random_state=np.random.RandomState(0))
    first, second = (set(next(cv.split(continuous()))[1]) for _ in range(2))
    assert first != second


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"criterion": "best"}, "criterion must be one of"),
        ({"test_size": 1.5}, "test_size must be a share"),
        ({"train_size": 0}, "train_size must be a share"),
        ({"alpha": 5}, "alpha must be"),
        ({"alpha": 0.001, "n_simulations": 99}, "n_simulations=999 or more"),
        ({"n_candidates": 0}, "n_candidates must be"),
        ({"n_jobs": 0}, "n_jobs must be"),
        ({"random_state": "seed"}, "random_state must be"),
        ({"stratify": True}, "no y was given"),
        ({"stratify": np.arange(200) % 2}, "True .by y. or column names"),
        ({"columns": ["height"]}, "'height', which is not a column"),
    ],
)
def test_bad_options_are_named(options, message):
    with pytest.raises(ValueError, match=message):
        DiagnosedShuffleSplit(**options).split(mixed())


@pytest.mark.parametrize("sizes", [(40, 8, 12), (10, 20, 30)])
def test_both_parts_of_a_three_way_split_have_the_literal_lambda(sizes):
    X, scheme = continuous(60, 3), build_scheme(ThreeWay(sizes), None, None)
    settings = Settings.of(0.05, 99, 0, None, False)
    test = DistanceTest("lambda", read_table(Inputs.whole(X)), scheme, settings)
    labels = scheme.draw(4, np.random.default_rng(0))
    slow = [[literal.lambda_(X[s == 0], X[s == p]) for p in (1, 2)] for s in labels.T]
    np.testing.assert_allclose(test.measure(labels), slow, rtol=1e-9)
