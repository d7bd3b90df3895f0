"""A given split is compared with splits that are made as it was."""

import numpy as np
import pandas as pd
import pytest
from simulations import draws
from sklearn.model_selection import GroupKFold, StratifiedGroupKFold, train_test_split
from tables import assert_rate, continuous, regression, uneven_groups

import sklearn_splitdiag as sd

QUICK = {"n_simulations": 19, "stratify": True}


def unchosen(count, X, y, groups=None):
    """Draw our own stratified splits, with no choice among candidates."""
    options = {"criterion": "ks", "n_candidates": 1, "random_state": 0, **QUICK}
    return sd.DiagnosedShuffleSplit(count, test_size=0.25, **options).split(
        X, y, groups
    )


def test_false_alarms_for_continuous_strata():
    X, y = regression()
    results = [
        sd.diagnose_split(X[a], X[b], y[a], y[b], random_state=seed, **QUICK)
        for seed, (a, b) in enumerate(unchosen(draws(50), X, y))
    ]
    assert_rate([not result.passed for result in results], 0.05)


@pytest.mark.parametrize("maker", ["ours", "StratifiedGroupKFold"])
def test_false_alarms_for_strata_with_groups(maker):
    groups = uneven_groups(40, 8)
    X = continuous(len(groups)) + 3 * continuous(40, seed=1)[groups]
    y = np.digitize(X[:, 0], [-1, 3])
    splits = unchosen(draws(30), X, y, groups)
    if maker != "ours":
        cvs = (
            StratifiedGroupKFold(4, shuffle=True, random_state=s)
            for s in range(draws(4))
        )
        splits = (pair for cv in cvs for pair in cv.split(X, y, groups))
    rejected = [
        not sd.diagnose_split(
            *(X[a], X[b], y[a], y[b]),
            groups_train=groups[a],
            groups_test=groups[b],
            random_state=seed,
            **QUICK,
        ).passed
        for seed, (a, b) in enumerate(splits)
    ]
    # Both match the classes' rows, where the random splits match only their groups.
    assert_rate(rejected, 0.05, at_most=True)


def binned_split(y, bins, seed):
    X = continuous(len(y))
    return train_test_split(X, y, test_size=0.2, stratify=bins, random_state=seed)


@pytest.mark.parametrize("bins", ["qcut", "cut"])
def test_false_alarms_for_coarser_bins(bins):
    y = np.random.default_rng(0).gamma(4, size=300)
    strata = pd.qcut(y, 5, labels=False) if bins == "qcut" else np.digitize(y, [2, 7])
    rejected = [
        not sd.diagnose_split(
            *binned_split(y, strata, s), random_state=s, **QUICK
        ).passed
        for s in range(draws(40))
    ]
    assert_rate(rejected, 0.05, at_most=bins == "cut")


@pytest.mark.parametrize("n_bins", [3, 5, 10])
@pytest.mark.parametrize("dtype", [float, int])
def test_the_quantile_bins_are_found_and_named(n_bins, dtype):
    y = np.random.default_rng(0).gamma(4, 10, size=3001).astype(dtype)
    sides = binned_split(y, pd.qcut(y, n_bins, labels=False), 0)
    notes = " ".join(sd.diagnose_split(*sides, **QUICK).notes)
    assert f"follows {n_bins} quantile bins of `y`" in notes


@pytest.mark.parametrize("y", [np.arange(200.0), np.arange(200) // 2])
def test_a_shifted_target_fails_and_the_remedy_is_named(y):
    held = (np.arange(200) % 2 == 0) & (np.arange(200) < 100)
    X = continuous()
    result = sd.diagnose_split(X[~held], X[held], y[~held], y[held], **QUICK)
    assert not result.passed
    assert any("Pass the very classes or bins" in note for note in result.notes)


def group_fold(seed, fold, shift=0):
    rng = np.random.default_rng(seed)
    g = np.repeat(np.arange(60), np.ceil(rng.lognormal(1, 1.5, 60)).astype(int))
    X = rng.normal(size=(60, 4))[g] + 0.5 * rng.normal(size=(len(g), 4))
    a, b = list(GroupKFold(4).split(X, groups=g))[fold]
    options = {"groups_train": g[a], "groups_test": g[b], "random_state": seed}
    return sd.diagnose_split(X[a], X[b] + shift, n_simulations=19, **options)


@pytest.mark.parametrize("fold", [0, 1])
def test_the_first_folds_of_group_kfold_fail_at_alpha(fold):
    assert_rate(
        [not group_fold(seed, fold) for seed in range(draws(40))], 0.05, at_most=True
    )


def test_a_shifted_first_fold_fails_or_says_that_it_cannot():
    results = [group_fold(seed, 0, shift=5) for seed in range(20)]
    passed = [result for result in results if result]
    assert len(passed) <= 8
    assert all(
        "one group" in str(result) or "says little" in str(result) for result in passed
    )
