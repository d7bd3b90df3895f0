"""`tolerance=` excuses only what it may."""

from functools import partial

import numpy as np
import pytest
from planted import entries, shop

import sklearn_splitdiag as sd

audit_split = partial(
    sd.audit_split, target="spend", leaks=False, n_simulations=399, random_state=0
)


@pytest.fixture(scope="module")
def long_table():
    X = np.random.default_rng(0).normal(size=(60_000, 3))
    return X[:45_000], X[45_000:]


def test_tolerance_excuses_a_small_shift_and_no_large_one(long_table):
    train, test = long_table
    run = partial(audit_split, train, target=None, n_simulations=99)
    small, large = (test + np.array([shift, 0, 0]) for shift in (0.06, 0.5))
    assert not run(small).passed
    excused = run(small, tolerance=0.05)
    assert (excused.passed, excused.pvalue > 0.05, len(excused.findings)) == (
        True,
        True,
        0,
    )
    assert "Within tolerance=0.05, at about 2." in excused.notes[-1]
    assert run(large, tolerance=0.05).flagged_columns == [0]


def test_tolerance_excuses_no_corrupt_value_copy_or_shared_group(long_table):
    train, test = long_table
    run = partial(audit_split, train, target=None, n_simulations=99, tolerance=0.5)
    coded = np.where(np.arange(len(test))[:, None] < [10, 0, 0], -9999, test)
    assert entries(run(coded)) == [(0, "sentinel")]
    assert run(np.vstack([test, train[:100]])).findings["check"].tolist() == ["copies"]
    groups = {
        "groups_train": np.arange(45_000) // 100,
        "groups_test": 449 + np.arange(15_000) // 100,
    }
    assert run(test, **groups).findings["check"].tolist() == ["groups"]


@pytest.mark.parametrize("tolerance", [-0.1, 5, "small", True, np.nan])
def test_a_bad_tolerance_is_named(tolerance):
    with pytest.raises(ValueError, match="tolerance must be a share"):
        audit_split(*shop(50), tolerance=tolerance)
