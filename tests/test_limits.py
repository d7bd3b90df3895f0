"""Requests past the stated limits are refused before anything large is made."""

import tracemalloc

import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from tables import continuous

import sklearn_splitdiag as sd
from sklearn_splitdiag._table.dataset import Dataset

X = continuous()


def phantom(*shape):
    """A table of any size that takes no memory."""
    return np.broadcast_to(0.0, shape)


def many_levels():
    return pd.DataFrame({"c": pd.Categorical(np.arange(2_100_000) // 2)})


@pytest.mark.parametrize(
    ("request_", "message"),
    [
        (lambda: sd.diagnose_split(phantom(10**9, 2), phantom(9, 2)), "rows"),
        (lambda: sd.audit_split(phantom(9, 10**6), phantom(9, 10**6)), "columns"),
        (lambda: sd.diagnosed_train_test_split(phantom(10**7, 1000)), "stored values"),
        (
            lambda: sd.DiagnosedKFold().split(sparse.csr_array((99, 10**8))),
            "sparse columns",
        ),
        (lambda: sd.DiagnosedKFold().split(many_levels()), "levels"),
        (lambda: sd.diagnose_split(X, X, n_simulations=10**9), "random splits"),
        (lambda: sd.diagnose_split(X, X, n_refits=10**9), "random splits"),
        (
            lambda: sd.DiagnosedShuffleSplit(n_candidates=10**9).split(X),
            "random splits",
        ),
        (lambda: sd.KennardStoneSplit().split(phantom(10**6, 9)), "rows"),
    ],
)
def test_refusals_give_the_cause_and_a_way_out(request_, message):
    with pytest.raises(ValueError, match=rf"{message}, and the limit is [\d,]+\. \w+"):
        request_()


def long_vectors():
    return pd.DataFrame({"v": [phantom(90_000)] * 10_000})


@pytest.mark.parametrize(
    ("table", "message"),
    [
        (lambda: phantom(10**9, 2), "rows"),
        (lambda: phantom(9, 10**6), "columns"),
        (lambda: phantom(9, 1000, 1000), "columns"),
        (lambda: [phantom(10**6)] * 9, "columns"),
        (lambda: phantom(10**7, 1000), "stored values"),
        (long_vectors, "stored values"),
        (lambda: sparse.csr_array((99, 10**8)), "sparse columns"),
        (many_levels, "levels"),
    ],
)
@pytest.mark.parametrize("call", [sd.SplitDiagnostic().fit, sd.DiagnosedKFold().split])
def test_fit_refuses_what_the_splitters_refuse(call, table, message):
    with pytest.raises(ValueError, match=rf"{message}, and the limit is"):
        call(table())


@pytest.mark.parametrize("columns", [[0, 1], lambda X: X[:, :2]])
def test_fit_counts_only_the_chosen_columns(columns):
    check = sd.SplitDiagnostic(columns=columns).fit(phantom(9, 100_001))
    assert check.n_features_in_ == 100_001


@pytest.mark.parametrize("role", ["target", "groups", "weights"])
def test_a_table_past_the_limits_is_refused_before_a_column_is_taken_out(role):
    X = np.broadcast_to(np.int8(1), (1_000_000, 600))
    tracemalloc.start()
    with pytest.raises(ValueError, match="stored values"):
        Dataset.read(X, **{role: 0})
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 1e6
