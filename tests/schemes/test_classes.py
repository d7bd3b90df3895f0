"""Every class keeps a training row, and those without a test row are counted."""

import numpy as np
import pandas as pd
import polars as pl
import pytest
from tables import continuous, real

import sklearn_splitdiag as sd

QUICK = {"n_simulations": 19, "n_candidates": 10, "stratify": True}
CASTS = [np.asarray, pl.Series, lambda y: y.astype(float), lambda y: y.astype(str)]


def training_rows(form, y, groups=None, seeds=2, **options):
    X = continuous(len(y))
    for seed in range(seeds):
        chosen = {"random_state": seed, **QUICK, **options}
        if form == "three-way":
            yield sd.diagnosed_train_val_test_split(
                X, y, np.arange(len(y)), val_size=0.2, groups=groups, **chosen
            )[6]
            continue
        cv = {
            "holdout": sd.DiagnosedShuffleSplit(2, test_size=1 / 3, **chosen),
            "small training": sd.DiagnosedShuffleSplit(2, train_size=0.4, **chosen),
            "folds": sd.DiagnosedKFold(3, **chosen),
        }[form]
        yield from (train for train, _ in cv.split(X, y, groups))


@pytest.mark.parametrize("form", ["holdout", "small training", "three-way"])
@pytest.mark.parametrize(
    "y",
    [
        *(cast(np.repeat(np.arange(45), [10, 1, 2] * 15)) for cast in CASTS),
        np.repeat(np.arange(45) * 137 + 1000, [10, 1, 2] * 15),
        np.repeat(np.arange(60), 100 // np.arange(1, 61)),
    ],
    ids=["int", "polars", "float", "text", "far apart", "by frequency"],
)
def test_each_of_many_classes_keeps_a_training_row(form, y):
    for train in training_rows(form, y):
        assert set(np.asarray(y)[train]) == set(y)


def test_no_class_of_two_rows_lies_in_one_fold():
    y = np.repeat(np.arange(40), [9, 2] * 20)
    assert all(len(set(y[train])) == 40 for train in training_rows("folds", y))


@pytest.mark.parametrize("criterion", ["lambda", "balanced"])
@pytest.mark.parametrize("form", ["holdout", "three-way", "folds"])
@pytest.mark.parametrize("spread", ["pure", "mixed"])
def test_each_class_keeps_a_training_group(form, spread, criterion):
    groups = np.repeat(np.arange(66), np.arange(66) % 5 + 4)
    y = groups // 3
    if spread == "mixed":
        # Each group has three common classes, and a row of a class of two groups.
        y = np.where(
            np.diff(groups, prepend=-1), 3 + groups // 2, np.arange(len(y)) % 3
        )
    for train in training_rows(form, y, groups, seeds=1, criterion=criterion):
        assert set(y[train]) == set(y)


def test_a_class_in_one_group_stays_in_training():
    groups = np.arange(200) // 5
    y = np.where(groups == 0, "rare", np.where(groups % 2, "odd", "even"))
    cv = sd.DiagnosedShuffleSplit(20, test_size=0.4, random_state=0, **QUICK)
    assert all(0 in train for train, _ in cv.split(continuous(), y, groups))
    notes = cv.diagnose(continuous(), y, groups)[0].notes
    assert "The classes that lie in one group (1) are kept in training." in notes


def test_classes_that_cannot_all_be_trained_on_are_noted():
    groups = np.arange(200) // 5
    cv = sd.DiagnosedTrainTestSplit(random_state=0, **QUICK)
    (diagnosis,) = cv.diagnose(continuous(), groups.astype(str), groups)
    assert diagnosis.n_test == 50
    assert any("not all can keep a training row" in n for n in diagnosis.notes)


def test_whole_prices_keep_their_tail_in_the_test_set():
    price = real("ggplot2", "diamonds")["price"][::10].to_numpy()
    cv = sd.DiagnosedShuffleSplit(1, test_size=0.2, random_state=0, **QUICK)
    train, test = next(cv.split(continuous(len(price)), price))
    assert sd.ks_distance(price[train], price[test]) < 0.002


def test_small_ordered_classes_are_pooled_in_their_order():
    names = np.random.default_rng(0).permutation(60).astype(str)
    y = pd.Series(pd.Categorical(np.repeat(names, 3), names, ordered=True))
    cv = sd.DiagnosedShuffleSplit(5, test_size=18, random_state=0, **QUICK)
    for _, test in cv.split(continuous(180), y):
        assert np.bincount(test // 30).tolist() == [3] * 6


@pytest.mark.parametrize("cast", CASTS)
@pytest.mark.parametrize("groups", [None, np.arange(540) // 2])
def test_untested_classes_are_counted(cast, groups):
    y = np.repeat(np.arange(14), [300, 150, 50, 20] + [2] * 10)
    X, target = continuous(540), cast(y)
    cv = sd.DiagnosedTrainTestSplit(test_size=0.2, random_state=0, **QUICK)
    a, b = next(cv.split(X, target, groups))
    given = sd.audit_split(
        X[a], X[b], target[a], target[b], stratify=True, n_simulations=19
    )
    expected = f"{14 - len(set(y[b]))} of the 14 classes have no test row"
    for result in (cv.diagnose(X, target, groups)[0], given):
        assert any(note.startswith(expected) for note in result.notes)


def test_tested_classes_need_no_note():
    cv = sd.DiagnosedKFold(4, random_state=0, **QUICK)
    for rows, is_noted in ((4, False), (3, True)):
        notes = cv.diagnose(continuous(), np.arange(200) < rows)[0].notes
        assert any("no test row" in note for note in notes) == is_noted
