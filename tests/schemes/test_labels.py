"""Multi-label strata."""

from functools import partial

import numpy as np
import pandas as pd
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import sparse
from sklearn.model_selection import StratifiedKFold, train_test_split
from tables import assert_rate, continuous

import sklearn_splitdiag as sd
from sklearn_splitdiag._schemes.labels import Labels
from sklearn_splitdiag._schemes.layout import Folds, Holdout, ThreeWay
from sklearn_splitdiag._schemes.multilabel import (
    LabelScheme,
    rarest_first,
    sort_by_labels,
)

QUICK = {"n_simulations": 19, "stratify": True}


def falling(n=400, n_labels=12, rarest=0.01, seed=0):
    shares = np.geomspace(0.3, rarest, n_labels)
    return (np.random.default_rng(seed).random((n, n_labels)) < shares).astype(int)


def draw(Y, layout, n_splits):
    scheme = LabelScheme(layout, Labels.of_sparse(Y))
    return scheme.draw(n_splits, np.random.default_rng(0))


@given(seed=st.integers(0, 2**31))
def test_partners_agree_on_all_rarer_labels(seed):
    rng = np.random.default_rng(seed)
    labels = Labels.of_sparse(rng.random((25, 5)) < rng.random(5))
    order = rarest_first(labels).tolist()
    Y = labels.matrix.toarray()[:, order]
    combinations, swaps = sort_by_labels(labels)
    expected = np.unique(Y, axis=0, return_inverse=True)[1]
    np.testing.assert_array_equal(combinations, expected.ravel())
    rows = np.argsort(combinations, kind="stable")
    assert {
        (order.index(s.label), holder, partner)
        for s in swaps
        for holder, first, count in zip(
            s.holders, s.first_partner, s.n_partners, strict=True
        )
        for partner in rows[first : first + count]
    } == {
        (k, i, j)
        for k, i, j in np.ndindex(Y.shape[1], 25, 25)
        if Y[i, k] > Y[j, k] and (Y[i, :k] == Y[j, :k]).all()
    }


@settings(max_examples=25)
@given(seed=st.integers(0, 2**31), n=st.integers(8, 60), density=st.floats(0.1, 0.9))
def test_sizes_are_exact_whatever_the_labels(seed, n, density):
    Y = np.random.default_rng(seed).random((n, 9)) < density
    for layout in (Holdout((n - 2, 2)), Holdout((2, 3, n - 5)), Folds.of(n, n // 2)):
        for parts in draw(Y, layout, 3).T:
            assert tuple(np.bincount(parts)) == layout.sizes


@pytest.mark.parametrize(
    ("layout", "rounding"),
    [
        (Holdout((800, 200)), 0.5),
        (Holdout((500, 200, 300)), 0.5),
        (ThreeWay((700, 100, 200)), 0.5),
        (Folds.of(1000, 5), 0.99),
    ],
    ids=repr,
)
def test_every_part_has_its_share_of_fifty_labels(layout, rounding):
    Y = falling(1000, 50, 0.002)
    parts = draw(Y, layout, 20)
    assert len(np.unique(parts, axis=1).T) == 20
    for part in layout.held_out:
        miss = np.abs((parts == part).T @ Y - Y.sum(0) * layout.sizes[part] / 1000)
        assert np.mean(miss <= rounding + 1e-9) > 0.98


def test_every_row_has_a_fair_chance():
    Y = falling(rarest=0.05)
    chances = draw(Y, Holdout((320, 80)), 2000).mean(axis=1)
    assert 0.14 < chances.min() < chances.max() < 0.26
    by_number = pd.Series(chances).groupby(np.minimum(Y.sum(axis=1), 3)).mean()
    assert by_number.to_numpy() == pytest.approx(0.2, abs=0.01)


def test_roundings_do_not_pile_up_on_the_last_labels():
    Y = np.repeat(np.eye(60, dtype=int), 7, axis=0)
    Y[0, 1] = 1
    tested = draw(Y, Holdout((336, 84)), 50).T @ Y
    assert tested.min() == 1
    assert tested.max() <= 3


def as_lists(Y):
    return [[f"tag{label:02}" for label in np.flatnonzero(row)] for row in Y]


@pytest.mark.parametrize(
    "convert",
    [
        sparse.csr_matrix,
        sparse.coo_array,
        pd.DataFrame,
        pl.DataFrame,
        np.ndarray.tolist,
        lambda Y: Y.astype(bool),
        lambda Y: pd.DataFrame(Y).astype(pd.SparseDtype(int, 0)),
        as_lists,
        lambda Y: pd.Series(map(set, as_lists(Y))),
        lambda Y: pl.Series(as_lists(Y)),
    ],
)
def test_every_form_of_labels_gives_the_same_split(convert):
    Y, rows = falling(), np.arange(400)
    options = {"n_simulations": 19, "use_target": False, "random_state": 0}
    _, expected = sd.diagnosed_train_test_split(rows, stratify=Y, **options)
    _, test = sd.diagnosed_train_test_split(rows, stratify=convert(Y), **options)
    cv = sd.DiagnosedTrainTestSplit(stratify=True, **options)
    assert set(test) == set(expected) == set(next(cv.split(rows, convert(Y)))[1])


def test_a_column_of_lists_can_be_named():
    Y = falling()
    X = pd.DataFrame({"x": continuous(400)[:, 0], "tags": as_lists(Y)})
    cv = sd.DiagnosedShuffleSplit(1, test_size=0.25, stratify="tags", columns=["x"])
    assert np.abs(Y[next(cv.split(X))[1]].sum(0) - Y.sum(0) / 4).max() <= 0.5


@pytest.mark.parametrize("criterion", ["lambda", "ks", "balanced"])
@pytest.mark.parametrize("grouped", [False, True])
def test_every_criterion_keeps_the_labels_even(criterion, grouped):
    Y, groups = falling(), np.arange(400) // 3 if grouped else None
    options = {"criterion": criterion, "n_candidates": 10, "random_state": 0, **QUICK}
    for train, test in sd.DiagnosedKFold(3, **options).split(
        continuous(400), Y, groups
    ):
        miss = np.abs(Y[test].sum(axis=0) - Y.sum(axis=0) / 3)
        # Random folds miss by 2.3 rows on average.
        assert miss.mean() < (1.2 if grouped else 0.5)
        assert Y[test].any(axis=0)[Y.sum(axis=0) > 3].all()
        assert not grouped or not set(groups[train]) & set(groups[test])


def test_common_combinations_are_split_as_scikit_learn_does():
    Y, rows = falling(400, 3, 0.25), np.arange(400)
    options = {"alpha": 0.001, "random_state": 0}
    np.testing.assert_equal(
        sd.diagnosed_train_test_split(rows, stratify=sparse.csr_array(Y), **options),
        train_test_split(rows, stratify=Y, random_state=0),
    )
    ours = sd.DiagnosedKFold(3, stratify=True, **options).split(rows, Y)
    theirs = StratifiedKFold(3, shuffle=True, random_state=0).split(rows, Y @ [4, 2, 1])
    assert [set(test) for _, test in ours] == [set(test) for _, test in theirs]


def test_untested_labels_are_counted_and_named():
    Y = pd.DataFrame(falling(rarest=0.1)).assign(odd=np.arange(400) == 7)
    cv = sd.DiagnosedTrainTestSplit(random_state=0, **QUICK)
    notes = " ".join(cv.diagnose(continuous(400), Y)[0].notes)
    assert "1 of the 13 labels has no test row" in notes
    assert "'odd'" in notes.partition("no test row")[2]


def driven_by(Y):
    return Y @ np.random.default_rng(1).normal(size=(Y.shape[1], 3)) + continuous(
        len(Y)
    )


@pytest.mark.parametrize(
    ("test", "count"),
    [(sd.diagnose_split, 120), (partial(sd.audit_split, leaks=False), 30)],
)
def test_false_alarms_on_labels(test, count):
    Y = falling(150, 7, 0.03)
    X = driven_by(Y)
    rejected = [
        not test(X[~held], X[held], Y[~held], Y[held], random_state=i, **QUICK).passed
        for i, held in enumerate(draw(Y, Holdout((120, 30)), count).T == 1)
    ]
    assert_rate(rejected, 0.05)


def test_a_given_split_fails_for_a_shift_or_for_skewed_labels():
    Y = falling()
    X, held = driven_by(Y), draw(Y, Holdout((300, 100)), 1)[:, 0] == 1

    def audit(held, shift=0):
        sides = X[~held], X[held] + shift, Y[~held], Y[held]
        return sd.audit_split(*sides, stratify=True, n_simulations=99, random_state=0)

    assert audit(held).passed
    assert not any("not stratified" in note for note in audit(held).notes)
    assert not audit(held, shift=1).passed
    skewed = audit(np.isin(np.arange(400), np.argsort(Y[:, 0], kind="stable")[:100]))
    assert not skewed.passed
    assert any("not stratified" in note for note in skewed.notes)
