"""Strata and groups."""

import tracemalloc
from functools import partial

import numpy as np
import pandas as pd
import pytest
from scipy import stats
from sklearn.datasets import load_diabetes
from tables import continuous, halves, mixed, real, uneven_groups

from sklearn_splitdiag import (
    DiagnosedKFold,
    DiagnosedShuffleSplit,
    DiagnosedTrainTestSplit,
    SplitError,
    SplitWarning,
    audit_split,
    diagnose_split,
    diagnosed_train_test_split,
    ks_distance,
)
from sklearn_splitdiag._permutation.simulation import chunk_sizes
from sklearn_splitdiag._schemes.allocation import Strata, allocate, fixed
from sklearn_splitdiag._schemes.base import CountedScheme
from sklearn_splitdiag._schemes.layout import Folds, Layout


@pytest.mark.parametrize(
    ("strata", "counts", "n_labelings"),
    [
        ([0] * 7, [[5], [2]], 21),
        ([0] * 5, [[2], [2], [1]], 30),
        ([0, 1, 0, 1, 0, 1, 1], [[2, 2], [1, 2]], 18),
        ([0] * 30 + [1, 1], [[29, 1], [1, 1]], 60),
        ([0, 1, 0, 1, 0], [[1, 1]] + [[0, 0]] * 40 + [[1, 0], [1, 1]], 12),
    ],
)
def test_every_labeling_is_equally_likely(strata, counts, n_labelings):
    layout, rule = Layout(tuple(map(sum, counts))), partial(fixed, np.array(counts))
    scheme = CountedScheme(layout, Strata(np.array(strata)), rule)
    labels = scheme.draw(20_000, np.random.default_rng(0))
    seen = np.unique(labels, axis=1, return_counts=True)[1]
    assert len(seen) == n_labelings
    assert stats.chisquare(seen).pvalue > 0.001


@pytest.mark.parametrize("n_strata", [1, 7])
def test_many_folds_are_drawn_in_little_memory(n_strata):
    strata, layout = Strata(np.arange(3000) % n_strata), Folds.of(3000, 300)
    scheme = CountedScheme(layout, strata, allocate(strata, layout))
    rng = np.random.default_rng(0)
    tracemalloc.start()
    labels = scheme.draw(chunk_sizes(3000, 999, 300)[0], rng)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 5 * labels.nbytes
    counts = scheme.allocation(1, rng)[..., 0]
    np.testing.assert_array_equal(strata.by_part(labels[:, 0], 300), counts)


def test_continuous_target_is_matched_closely():
    X, y = load_diabetes(return_X_y=True)
    cv = DiagnosedShuffleSplit(20, test_size=0.2, stratify=True, random_state=0)
    assert max(ks_distance(y[a], y[b]) for a, b in cv.split(X, y)) < 0.04


def test_several_columns_and_missing_values_are_strata():
    X = mixed(400)
    X.loc[:39, "city"] = None
    _, test = diagnosed_train_test_split(X, stratify=["city", "member"], random_state=0)
    whole, part = (
        t.groupby(["city", "member"], dropna=False).size() for t in (X, test)
    )
    assert np.abs(whole.to_numpy() / 4 - part.to_numpy()).max() < 1


def test_a_class_of_one_row_goes_to_training():
    y = np.array(["a"] * 60 + ["b"] * 39 + ["alone"])
    cv = DiagnosedShuffleSplit(30, test_size=0.3, stratify=True, random_state=0)
    assert all(99 in train for train, _ in cv.split(continuous(100), y))
    assert any(
        "kept in training" in note for note in cv.diagnose(continuous(100), y)[0].notes
    )


def test_more_classes_than_test_rows_are_pooled():
    splitter = DiagnosedTrainTestSplit(
        test_size=10, stratify=(np.arange(90) % 30).astype(str)
    )
    assert len(splitter(continuous(90))[1]) == 10
    assert any("pooled" in note for note in splitter.diagnosis_.notes)


@pytest.mark.parametrize("stratify", [None, "y", "service"])
def test_lecturers_of_insteval(stratify):
    X = real("lme4", "InstEval")
    cv = DiagnosedShuffleSplit(
        10, test_size=0.2, stratify=stratify, n_simulations=99, random_state=0
    )
    for train, test in cv.split(X, groups=X["d"]):
        assert abs(len(test) / len(X) - 0.2) < 0.02
        assert not set(X["d"][train]) & set(X["d"][test])
        if stratify:
            a, b = (
                X[stratify][side].value_counts(normalize=True) for side in (train, test)
            )
            assert (a - b).abs().max() < 0.02


@pytest.mark.parametrize(("criterion", "count"), [("lambda", 200), ("balanced", 80)])
def test_large_and_small_groups_have_the_same_chance(criterion, count):
    groups = uneven_groups()
    cv = DiagnosedShuffleSplit(
        count, test_size=0.2, criterion=criterion, random_state=0
    )
    tested = [test for _, test in cv.split(continuous(len(groups)), groups=groups)]
    assert max(abs(len(test) / len(groups) - 0.2) for test in tested) < 0.02
    chances = (
        np.bincount(np.concatenate([np.unique(groups[t]) for t in tested])) / count
    )
    assert chances.reshape(4, 10).mean(axis=1) == pytest.approx([0.2] * 4, abs=0.05)


@pytest.mark.filterwarnings("ignore::sklearn_splitdiag.SplitWarning")
def test_no_fold_is_empty():
    groups = np.repeat(range(5), [80, 1, 1, 2, 16])
    folds = DiagnosedKFold(5, random_state=0).split(continuous(100), groups=groups)
    assert sorted(len(test) for _, test in folds) == [1, 1, 2, 16, 80]


@pytest.mark.parametrize("test", [diagnose_split, audit_split])
def test_a_group_on_both_sides_fails_and_is_named(test):
    train, held = halves(np.repeat([f"patient {i}" for i in range(50)], 4))
    result = test(*halves(continuous()), groups_train=train, groups_test=held)
    assert (result.passed, result.pvalue) == (False, 0.001)
    said = result.findings["message"] if test is audit_split else result.notes
    assert "'patient 12'" in " ".join(said)


def test_a_split_that_is_not_stratified_as_claimed_fails():
    y = np.r_[np.arange(50) % 10 == 0, np.arange(150) % 2 == 0]
    result = diagnose_split(
        *halves(continuous()), *halves(y), stratify=True, random_state=0
    )
    assert not result.passed
    assert any("not stratified" in note for note in result.notes)


@pytest.mark.parametrize(
    ("cv", "groups", "message"),
    [
        (DiagnosedShuffleSplit(), [7] * 100, "1 distinct group,"),
        (DiagnosedKFold(5), np.arange(100) % 3, "3 distinct groups.*n_splits=5"),
        (
            DiagnosedShuffleSplit(test_size=0.2),
            ["x"] * 90 + [*"abcdefghij"],
            "'x' has 90 rows.*80",
        ),
    ],
)
def test_impossible_requests_give_the_numbers(cv, groups, message):
    with pytest.raises(SplitError, match=message):
        cv.split(continuous(100), groups=groups)


def test_missing_group_labels_are_an_error():
    with pytest.raises(ValueError, match="groups is missing for 1 of the rows"):
        diagnosed_train_test_split(
            continuous(10), groups=pd.Series([*"aabbccdde", None])
        )


def test_an_unreachable_size_gets_the_nearest_and_a_warning():
    groups = np.repeat(range(3), [30, 35, 35])
    with pytest.warns(SplitWarning, match=r"\[70, 30\]"):
        _, test = diagnosed_train_test_split(
            continuous(100), groups=groups, test_size=0.2
        )
    assert len(test) == 30


def test_an_unshuffled_split_keeps_groups_whole():
    groups = np.arange(200) // 4
    *_, train, test = diagnosed_train_test_split(
        continuous(), None, groups, groups=groups, shuffle=False, random_state=0
    )
    assert train.max() < test.min()


@pytest.mark.parametrize("statistic", ["lambda", "ks"])
def test_a_column_of_the_groups_does_not_blind_the_test(statistic):
    X = pd.DataFrame(continuous()).assign(site=[f"site {i // 5}" for i in range(200)])
    X.loc[:49, 0] += 50
    train, test = halves(X)
    groups = {"groups_train": train["site"], "groups_test": test["site"]}
    result = diagnose_split(train, test, statistic=statistic, **groups)
    assert not result.passed
    assert "site" not in result.column_distances


def test_a_test_that_cannot_fail_says_so():
    groups = np.arange(200) // 25
    X = continuous(8, 7)[groups]
    with pytest.warns(SplitWarning, match="No split can fail"):
        result = DiagnosedKFold(4, random_state=0).diagnose(X, groups=groups)[0]
    assert "No split can fail" in result.notes[0]
