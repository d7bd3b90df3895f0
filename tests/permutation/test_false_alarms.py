"""Honest splits are rejected at the rate alpha."""

import numpy as np
import pytest
import tables
from simulations import draws
from sklearn.model_selection import (
    GroupShuffleSplit,
    KFold,
    ShuffleSplit,
    StratifiedShuffleSplit,
    train_test_split,
)
from tables import assert_rate

from sklearn_splitdiag import (
    DiagnosedKFold,
    DiagnosedShuffleSplit,
    SplitError,
    audit_split,
    diagnose_split,
    diagnosed_train_val_test_split,
)

STATISTICS = ["lambda", "ks"]
# With 19 simulations the test is just as exact as with 999.
QUICK = {"n_simulations": 19}


def assert_uniform(pvalues, *, at_most=False):
    """Check the rate at 0.05, and at 0.25, where few splits tell far more."""
    pvalues = np.fromiter(pvalues, float)
    for alpha in (0.05, 0.25):
        assert_rate(pvalues <= alpha, alpha, at_most=at_most)


def random_pvalues(test, X, count, **options):
    for seed in range(draws(count)):
        sides = train_test_split(X, random_state=seed)
        yield test(*sides, random_state=seed, **QUICK, **options).pvalue


@pytest.mark.parametrize("statistic", STATISTICS)
@pytest.mark.parametrize(
    ("kind", "count"), [("continuous", 150), ("mixed", 40), ("tied", 40)]
)
def test_random_splits(kind, count, statistic):
    X = getattr(tables, kind)(307)
    pvalues = random_pvalues(diagnose_split, X, count, statistic=statistic)
    assert_uniform(pvalues, at_most=kind == "tied")


def is_refused(split, *data, **options):
    try:
        split(*data, **options)
    except SplitError:
        return True
    return False


def test_both_sizes_given():
    X = tables.continuous(150)
    options = {"test_size": 20, "train_size": 50, "n_candidates": 1, **QUICK}
    splitters = (
        DiagnosedShuffleSplit(1, random_state=s, **options) for s in range(draws(100))
    )
    assert_rate([is_refused(cv.split, X) for cv in splitters], 0.05)


def test_both_sizes_given_with_ks():
    options = {"test_size": 23, "train_size": 52, "n_candidates": 1, **QUICK}
    cv = DiagnosedShuffleSplit(
        1, criterion="ks", random_state=np.random.RandomState(0), **options
    )
    X = tables.continuous(150)
    assert_uniform(cv.diagnose(X)[0].pvalue for _ in range(draws(60)))


@pytest.mark.parametrize("n_splits", [2, 10])
def test_partitions(n_splits):
    X = tables.continuous(100)
    options = {"n_candidates": 1, **QUICK}
    splitters = (
        DiagnosedKFold(n_splits, random_state=s, **options) for s in range(draws(120))
    )
    assert_rate([is_refused(cv.split, X) for cv in splitters], 0.05)


def test_three_way_splits():
    X = tables.continuous(100)
    refused = [
        is_refused(
            diagnosed_train_val_test_split,
            X,
            n_candidates=1,
            random_state=seed,
            **QUICK,
        )
        for seed in range(draws(120))
    ]
    assert_rate(refused, 0.05)


def clustered():
    groups = tables.uneven_groups(40, 12)
    X = tables.continuous(len(groups)) + 3 * tables.continuous(40, seed=1)[groups]
    return X, np.digitize(X[:, 0], [-1, 3]), groups


def honest_pvalues(test, scheme, count, **options):
    X, y, groups = clustered()
    maker = {
        "plain": ShuffleSplit,
        "strata": StratifiedShuffleSplit,
        "groups": GroupShuffleSplit,
    }
    cv = maker[scheme](draws(count), test_size=0.2, random_state=0)
    for seed, (a, b) in enumerate(
        cv.split(X, y, groups if scheme == "groups" else None)
    ):
        if scheme == "groups":
            options |= {"groups_train": groups[a], "groups_test": groups[b]}
        yield test(
            X[a],
            X[b],
            y[a],
            y[b],
            stratify=scheme == "strata",
            random_state=seed,
            **QUICK,
            **options,
        ).pvalue


@pytest.mark.parametrize("statistic", STATISTICS)
@pytest.mark.parametrize("scheme", ["strata", "groups"])
def test_splits_against_their_own_scheme(scheme, statistic):
    assert_uniform(honest_pvalues(diagnose_split, scheme, 60, statistic=statistic))


@pytest.mark.parametrize("scheme", ["plain", "strata", "groups"])
def test_audit(scheme):
    assert_uniform(honest_pvalues(audit_split, scheme, 50, leaks=False))


@pytest.mark.parametrize("kind", ["mixed", "tied"])
def test_audit_on_other_tables(kind):
    pvalues = random_pvalues(audit_split, getattr(tables, kind)(), 30, leaks=False)
    assert_uniform(pvalues, at_most=kind == "tied")


def test_the_audits_checks_on_cells_keep_within_their_chances():
    X = tables.mixed(600)
    X = X.assign(**X.select_dtypes(float).round())
    audits = (
        audit_split(
            *train_test_split(X, random_state=s), leaks=False, random_state=s, **QUICK
        )
        for s in range(draws(12))
    )
    checks = [audit.to_dict()["checks"] for audit in audits]
    spoke = [
        min(each.get(name, 1) for name in ("extremes", "spikes", "bands", "corners"))
        < 1
        for each in checks
    ]
    assert_rate(spoke, 0.01, at_most=True)


def test_reducing_a_wide_table_keeps_the_test_exact():
    X = np.random.default_rng(0).normal(size=(40, 60))
    assert_uniform(random_pvalues(diagnose_split, X, 30))


def test_each_fold_is_judged_against_worst_folds():
    X = tables.continuous(200)
    folds = DiagnosedKFold(10, random_state=0).diagnose(X)
    train, test = next(KFold(10).split(X))
    single = diagnose_split(X[train], X[test], random_state=0)
    assert len({fold.threshold for fold in folds}) == 1
    assert folds[0].threshold > single.threshold
