"""Splits of pairs."""

import pickle

import numpy as np
import pandas as pd
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from tables import assert_rate

import sklearn_splitdiag as sd


def pairs(n=600, seed=0):
    rng = np.random.default_rng(seed)
    drug, cell = rng.integers(30, size=n), rng.integers(20, size=n)
    return pd.DataFrame(
        {
            "drug": [f"d{i}" for i in drug],
            "cell": [f"c{i}" for i in cell],
            "dose": rng.normal(size=30)[drug] + rng.normal(size=20)[cell],
        }
    )


def splits(X, n_splits=5, groups=None, **options):
    options = {"by": ["drug", "cell"], "random_state": 0} | options
    return list(sd.CrossedSplit(n_splits, **options).split(X, None, groups))


@settings(max_examples=20)
@given(
    seed=st.integers(0, 2**31),
    n=st.integers(40, 300),
    share=st.sampled_from([0.1, 0.2, 0.35, 0.6]),
    n_splits=st.integers(1, 8),
)
def test_contract(seed, n, share, n_splits):
    X = pairs(n, seed)
    cv = sd.CrossedSplit(n_splits, by=["drug", "cell"], test_size=share, random_state=1)
    state, found = dict(vars(cv)), list(cv.split(X))
    assert vars(cv) == state and len(found) == cv.get_n_splits() == n_splits
    np.testing.assert_equal(list(pickle.loads(pickle.dumps(cv)).split(X)), found)
    for train, test in found:
        assert len(train) and len(test)
        for name in ("drug", "cell"):
            assert not set(X[name][train]) & set(X[name][test])


def test_each_value_has_one_turn_and_no_usable_row_is_left_out():
    X = pairs().drop(columns="dose")
    X = pd.merge(X[["drug"]].drop_duplicates(), X[["cell"]].drop_duplicates(), "cross")
    found = splits(X)
    assert [(len(a), len(b)) for a, b in found] == [(24 * 16, 6 * 4)] * 5
    assert X.drug[np.concatenate([test for _, test in found])].nunique() == 30
    assert (np.diff(found[0][0]) < 0).any()


@pytest.mark.parametrize("kind", [int, str])
def test_a_value_in_both_columns_is_held_out_of_both(kind):
    X = np.random.default_rng(0).integers(40, size=(500, 2)).astype(kind)
    for train, test in splits(X, by=[0, 1]):
        assert not set(X[train].ravel()) & set(X[test].ravel())


def test_containers_index_levels_and_groups():
    X = pairs()
    for other in (pl.from_pandas(X), X.set_index(["drug", "cell"])):
        np.testing.assert_equal(splits(other), splits(X))
    plate = np.arange(600) % 100
    for train, test in splits(X, groups=plate):
        assert not set(plate[train]) & set(plate[test])


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"by": None}, "needs by="),
        ({"by": []}, "by is empty"),
        ({"by": ["drug", "cel"]}, "Did you mean 'cell'"),
        ({"by": ["drug", "gappy"]}, "by column 'gappy' is missing for 1"),
        ({"by": np.zeros((600, 2))}, "must name a column"),
        ({"by": ["drug", "same"]}, "is empty"),
        ({"test_size": 3}, "share of each column's values"),
    ],
)
def test_errors_name_the_cause(options, message):
    X = pairs().assign(same="x", gappy=lambda X: X.cell.where(X.index != 2))
    with pytest.raises(ValueError, match=message):
        splits(X, **options)


def test_groups_that_collapse_point_to_it():
    X = pairs()
    with pytest.raises(sd.SplitError, match=r"CrossedSplit\(by=\['drug', 'cell'\]\)"):
        sd.DiagnosedKFold().split(X, groups=X[["drug", "cell"]])


def test_compare_splitters_judges_it_against_crossed_splits():
    options, rejected = {"n_simulations": 19, "columns": ["dose"]}, []
    for seed in range(40):
        cv = sd.CrossedSplit(by=["drug", "cell"], random_state=seed)
        found = sd.compare_splitters([cv], pairs(seed=seed), random_state=0, **options)
        rejected.append(not found.table["passed"].all())
    assert_rate(rejected, 0.05)


def test_a_crossed_holdout_is_audited_with_both_columns_as_groups():
    rng = np.random.default_rng(0)
    X = pd.DataFrame(rng.integers([0, 50], [40, 90], (1500, 2)), columns=["u", "v"])
    X["x"], y = rng.normal(size=(2, 1500))
    a, b = next(sd.CrossedSplit(1, by=["u", "v"], random_state=0).split(X))
    groups = {"groups_train": X.iloc[a, :2], "groups_test": X.iloc[b, :2]}
    assert sd.audit_split(X.iloc[a], X.iloc[b], y[a], y[b], **groups, random_state=0)
