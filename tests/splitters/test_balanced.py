"""The balanced criterion."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.linear_model import LinearRegression
from sklearn.model_selection import ShuffleSplit
from tables import continuous, mixed, real, regression

from sklearn_splitdiag import DiagnosedKFold, DiagnosedShuffleSplit, ks_distance
from sklearn_splitdiag._pilots import losses as pilots
from sklearn_splitdiag._splitters.balancing import BalancingVariables
from sklearn_splitdiag._table.inputs import Inputs
from sklearn_splitdiag._table.reading import read_table


def balanced(n_splits=1, **options):
    options = {"test_size": 0.2, "random_state": 0, **options}
    return DiagnosedShuffleSplit(n_splits, criterion="balanced", **options)


def test_scores_are_steadier_and_no_better_for_each_target():
    X, y = regression(400)
    y = np.column_stack([y, X[:, 2] + np.random.default_rng(1).normal(size=400)])

    def losses(cv):
        return np.array(
            [
                ((LinearRegression().fit(X[a], y[a]).predict(X[b]) - y[b]) ** 2).mean(
                    axis=0
                )
                for a, b in cv.split(X, y)
            ]
        )

    ours, random = (
        losses(balanced(30)),
        losses(ShuffleSplit(500, test_size=0.2, random_state=0)),
    )
    assert (ours.std(axis=0) < random.std(axis=0) / 3).all()
    assert ours.mean(axis=0) == pytest.approx(random.mean(axis=0), rel=0.03)


def test_every_row_has_a_fair_chance_wild_ones_too():
    X, y = regression(200)
    X[0, 0], y[1], y[2] = 40, 60, -12
    X = pd.DataFrame(X).assign(
        level=["rare" if i == 3 else "usual" for i in range(200)]
    )
    tested = [test for _, test in balanced(200).split(X, y)]
    chances = np.bincount(np.concatenate(tested), minlength=200) / 200
    assert len({frozenset(test) for test in tested}) == 200
    assert 0.07 < chances.min() <= chances.max() < 0.4
    assert chances[:4].mean() == pytest.approx(0.2, abs=0.05)


def test_diamonds_are_matched_better_than_by_the_ks_criterion():
    X = real("ggplot2", "diamonds").select_dtypes("number")
    by_ks = DiagnosedShuffleSplit(1, test_size=0.2, criterion="ks", random_state=0)
    ours, theirs = (
        ks_distance(*(X.iloc[side] for side in next(cv.split(X))))
        for cv in (balanced(), by_ks)
    )
    assert ours < 0.6 * theirs


@pytest.mark.parametrize("options", [{}, {"stratify": True}])
def test_every_fold_is_balanced(options):
    X, y = regression(500)
    folds = DiagnosedKFold(criterion="balanced", random_state=0, **options).split(X, y)
    assert max(ks_distance(X[a], X[b]) for a, b in folds) < 0.09


def test_without_the_target_only_features_count():
    X, y = regression()
    ignored = balanced(use_target=False).split(X, y)
    np.testing.assert_equal(list(ignored), list(balanced().split(X)))


@pytest.mark.parametrize(
    ("X", "y"),
    [
        (np.ones((40, 2)), None),
        (np.ones((40, 2)), np.arange(40.0)),
        (continuous(40), np.ones(40)),
        (continuous(6), np.arange(6.0)),
        (continuous(40), np.r_[np.nan, np.inf, np.arange(38.0)]),
        (continuous(40), np.r_[1, np.zeros(39, dtype=int)]),
        (continuous(40), continuous(40, 80)),
        (continuous(40, 600), np.arange(40) % 3),
    ],
)
def test_awkward_tables(X, y):
    ((train, test),) = balanced().split(X, y)
    assert sorted([*train, *test]) == list(range(len(X)))


@pytest.mark.parametrize("pilot", pilots._PILOTS)
@settings(max_examples=15)
@given(n=st.sampled_from([6, 100, 30_000]), group_size=st.sampled_from([1, 3, 15_000]))
def test_pilots_score_every_row_and_none_whose_group_they_saw(pilot, n, group_size):
    units = np.arange(n) // min(group_size, n // 2)
    scored = np.zeros(n, dtype=bool)
    for seen, unseen in pilot.samples(units, np.random.default_rng(0)):
        assert len(seen)
        assert not np.isin(units[unseen], units[seen]).any()
        scored[unseen] = True
    assert scored.all()


def test_a_groups_traits_are_the_sum_of_its_rows():
    table, losses = read_table(Inputs.whole(mixed())), continuous(200, 2) ** 2
    groups = np.arange(200) % 30
    rows = BalancingVariables(table, np.arange(200), losses, 40).of_units(
        np.arange(200)
    )
    by_group = BalancingVariables(table, groups, losses, 40)
    expected = pd.DataFrame(rows).groupby(groups).sum().to_numpy()
    assert by_group.of_units(np.arange(30)) == pytest.approx(expected, abs=1e-4)
    assert by_group.of_parts(np.zeros(30, dtype=int), 1) == pytest.approx(0, abs=1e-3)


def test_progress_is_shown_only_when_asked(capsys):
    balanced().split(*regression())
    assert capsys.readouterr() == ("", "")
    balanced(verbose=True).split(*regression())
    assert "pilot" in capsys.readouterr().err
