"""The groups that close a leak, and the price that they give."""

import numpy as np
import pandas as pd
import pytest
from leaky import imbalanced, independent, oversampled, panel, search, split, texts
from sklearn.ensemble import ExtraTreesRegressor
from sklearn.metrics import adjusted_rand_score
from sklearn.model_selection import GroupKFold, cross_val_score
from tables import real

from sklearn_splitdiag import find_groups

FOREST = ExtraTreesRegressor(10, random_state=0)


@pytest.mark.parametrize("has_id", [True, False])
def test_the_price_of_siblings_is_about_the_grouped_score(has_id):
    X, y, ids = panel()
    X = X.assign(q=ids) if has_id else X
    options = {"scoring": "neg_mean_absolute_error"}
    leaks = search(*split(X, y), estimator=FOREST, **options)
    truth = cross_val_score(FOREST, X, y, groups=ids, cv=GroupKFold(), **options).mean()
    assert leaks.score > 0.8 * truth
    assert leaks.score_without_leaks == pytest.approx(truth, rel=0.1)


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


@pytest.mark.parametrize("seed", range(3))
def test_siblings_that_are_only_just_found_get_their_groups(seed):
    X = real("AER", "USAirlines")
    y = X.pop("cost")
    assert find_groups(X, y, random_state=seed).max() < 20


def test_siblings_stay_together_across_the_blocks_of_a_long_table():
    rng, ids = np.random.default_rng(0), np.arange(12500) // 5
    X = rng.normal(size=(2500, 20))[ids] + rng.normal(0, 0.3, (12500, 20))
    groups = find_groups(X, rng.normal(size=2500)[ids] + X[:, 0], random_state=0)
    train, test = next(GroupKFold().split(X, groups=groups))
    assert np.isin(ids[test], ids[train]).mean() < 0.05
    assert groups.max() > 2000


@pytest.mark.parametrize("has_y", [True, False])
def test_a_mere_number_is_never_the_entity(has_y):
    X = real("modeldata", "ames")
    y = X.pop("Sale_Price")
    groups = find_groups(X, y if has_y else None, random_state=0)
    for name in X.select_dtypes("integer"):
        assert pd.Series(groups).groupby(X[name]).nunique().max() > 2


def test_groups_follow_the_patient_and_not_the_visit():
    X, y, ids = panel(60, 8, noise=5)
    visits = 4 * ids + pd.Series(ids).groupby(ids).cumcount() // 2
    groups = find_groups(X.assign(visit_id=visits, q=ids), y, random_state=0)
    assert adjusted_rand_score(ids, groups) == 1
