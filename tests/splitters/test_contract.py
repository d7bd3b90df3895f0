"""What every splitter promises, for every criterion and scheme."""

import pickle

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from tables import mixed

import sklearn_splitdiag as sd

SCHEMES = ["plain", "classes", "continuous", "groups", "groups and classes"]
DESIGNED = [
    sd.KennardStoneSplit(),
    sd.SPXYSplit(),
    sd.DuplexSplit(metric="mahalanobis"),
    sd.SupportPointSplit(random_state=0),
    sd.AdversarialSplit(),
    sd.ClusterSplit(n_clusters=30, random_state=0),
]


def draw(form, X, y, groups, **options):
    """Give each split's parts, training rows first, and the shares that were asked."""
    if form == "three-way":
        parts = sd.diagnosed_train_val_test_split(
            X,
            y,
            np.arange(len(X)),
            val_size=0.15,
            test_size=0.25,
            groups=groups,
            **options,
        )
        return [parts[6:]], [0.6, 0.15, 0.25]
    cv, shares = {
        "shuffle": (sd.DiagnosedShuffleSplit(2, test_size=0.3, **options), [0.7, 0.3]),
        "both sizes": (
            sd.DiagnosedShuffleSplit(1, test_size=0.2, train_size=0.5, **options),
            [0.5, 0.2],
        ),
        "holdout": (sd.DiagnosedTrainTestSplit(**options), [0.75, 0.25]),
        "folds": (sd.DiagnosedKFold(4, **options), [0.75, 0.25]),
    }[form]
    splits = list(pickle.loads(pickle.dumps(cv)).split(X, y, groups))
    assert len(splits) == cv.get_n_splits()
    return splits, shares


@pytest.mark.parametrize("scheme", SCHEMES)
@pytest.mark.parametrize("criterion", ["lambda", "ks", "balanced"])
@pytest.mark.parametrize(
    "form", ["shuffle", "both sizes", "holdout", "folds", "three-way"]
)
@settings(max_examples=2)
@given(seed=st.integers(0, 2**31), n=st.integers(120, 260))
def test_splitter_contract(form, criterion, scheme, seed, n):
    rng = np.random.default_rng(seed)
    X = mixed(n, seed)
    y = (
        rng.normal(size=n)
        if scheme == "continuous"
        else rng.choice(["a", "b"], n, p=[0.7, 0.3])
    )
    groups = rng.integers(n // 2, size=n).astype(str) if "groups" in scheme else None
    options = {
        "criterion": criterion,
        "stratify": scheme not in ("plain", "groups"),
        "n_simulations": 19,
        "n_candidates": 20,
        "random_state": seed,
    }
    before = X.copy()
    splits, shares = draw(form, X, y, groups, **options)
    pd.testing.assert_frame_equal(X, before)
    np.testing.assert_equal(draw(form, X, y, groups, **options)[0], splits)
    for parts in splits:
        rows = np.concatenate(parts)
        assert len(set(rows)) == len(rows)
        assert form == "both sizes" or set(rows) == set(range(n))
        assert (np.diff(parts[0]) < 0).any()
        for part, share in zip(parts, shares, strict=True):
            assert abs(len(part) - share * n) < 2 + (groups is not None) * 0.02 * n
            if "classes" in scheme:
                slack = 1.5 / len(part) + (groups is not None) * 0.02
                assert abs(np.mean(y[part] == "a") - np.mean(y == "a")) <= slack
        if groups is not None:
            assert sum(len(set(groups[part])) for part in parts) == len(
                set(groups[rows])
            )
    if form == "folds":
        assert sorted(np.concatenate([test for _, test in splits])) == list(range(n))


@pytest.mark.parametrize("scheme", ["labels", "groups and labels", "linked groups"])
@pytest.mark.parametrize(
    ("form", "criterion"),
    [("holdout", "balanced"), ("folds", "lambda"), ("three-way", "ks")],
)
@settings(max_examples=2)
@given(seed=st.integers(0, 2**31), n=st.integers(120, 260))
def test_contract_with_labels_and_linked_groups(form, criterion, scheme, seed, n):
    rng = np.random.default_rng(seed)
    y = (rng.random((n, 8)) < np.geomspace(0.3, 0.02, 8)).astype(int)
    groups = {
        "labels": None,
        "groups and labels": rng.integers(n // 2, size=(n, 1)),
        "linked groups": rng.integers(3 * n, size=(n, 2)),
    }[scheme]
    options = {
        "criterion": criterion,
        "stratify": "labels" in scheme,
        "n_simulations": 19,
        "n_candidates": 20,
        "random_state": seed,
    }
    X, has_groups = mixed(n, seed), groups is not None
    splits, shares = draw(form, X, y, groups, **options)
    np.testing.assert_equal(draw(form, X, y, groups, **options)[0], splits)
    for parts in splits:
        assert sorted(np.concatenate(parts)) == list(range(n))
        for part, share in zip(parts, shares, strict=True):
            assert abs(len(part) - share * n) < 2 + has_groups * 0.02 * n
            error = np.abs(y[part].sum(axis=0) - y.sum(axis=0) * len(part) / n)
            assert "labels" not in scheme or error.mean() < 1 + has_groups
        for values in groups.T if has_groups else ():
            assert sum(len(set(values[part])) for part in parts) == len(set(values))


@pytest.mark.parametrize("splitter", DESIGNED, ids=repr)
@settings(max_examples=3)
@given(seed=st.integers(0, 2**31))
def test_designed_splitter_contract(splitter, seed):
    X, y = mixed(150, seed), np.random.default_rng(seed).normal(size=150)
    ((train, test),) = splitter.split(X, y)
    assert splitter.get_n_splits() == 1
    assert sorted([*train, *test]) == list(range(150))
    assert abs(len(test) - 30) <= 3 * isinstance(splitter, sd.ClusterSplit)
    again = pickle.loads(pickle.dumps(splitter)).split(X, y)
    np.testing.assert_equal(list(again), [(train, test)])


@pytest.mark.parametrize("has_groups", [False, True])
@pytest.mark.parametrize(
    "splitter",
    [
        sd.ForwardSplit(3, time="day", gap=2),
        sd.DiagnosedTrainTestSplit(time="day"),
        sd.HashSplit(key="owner", test_size=0.3),
    ],
    ids=lambda splitter: type(splitter).__name__,
)
@settings(max_examples=3)
@given(seed=st.integers(0, 2**31))
def test_keyed_splitter_contract(splitter, has_groups, seed):
    """Sizes are not exact. Along time, rows are in order and need not all be used."""
    rng = np.random.default_rng(seed)
    days, owners = rng.integers(60, size=200), rng.integers(150, size=200)
    X, groups = mixed(200, seed).assign(day=days, owner=owners), None
    before, state = X.copy(), dict(vars(splitter))
    if has_groups:
        groups = owners
    splits = list(splitter.split(X, None, groups))
    pd.testing.assert_frame_equal(X, before)
    assert vars(splitter) == state and len(splits) == splitter.get_n_splits()
    again = pickle.loads(pickle.dumps(splitter)).split(X, None, groups)
    np.testing.assert_equal(list(again), splits)
    for train, test in splits:
        assert len({*train, *test}) == len(train) + len(test)
        assert not has_groups or not set(owners[train]) & set(owners[test])
        if isinstance(splitter, sd.HashSplit):
            assert len(train) + len(test) == 200 and (np.diff(train) < 0).any()
        else:
            assert days[train].max() < days[test].min()
            assert (np.diff(days[np.r_[train, test]]) >= 0).all()
