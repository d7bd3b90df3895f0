"""Ranks and row hashes against their slow, literal versions."""

import gc
import weakref

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse
from scipy.stats import rankdata

from sklearn_splitdiag._statistics.neighbours import (
    hash_cells,
    hash_rows,
    sample_by_content,
)
from sklearn_splitdiag._statistics.ranks import Ranks, ranks_of
from sklearn_splitdiag._table.model import Column

AWKWARD = [0.0, -0.0, 1.0, 1 + 1e-12, -3.0, 1e300, np.inf, -np.inf, np.nan, -np.nan]


def as_columns(matrix):
    return [Column(i, "number", values) for i, values in enumerate(matrix.T)]


def assert_ranked_as_scipy_does(values):
    ranks, n_present = Ranks(values), max(np.count_nonzero(~np.isnan(values)), 1)
    average = rankdata(values, nan_policy="omit")
    dense = rankdata(values, "dense", nan_policy="omit")
    np.testing.assert_array_equal(ranks.average(), average)
    np.testing.assert_array_equal(ranks.dense(), np.nan_to_num(dense) - 1)
    shares = np.nan_to_num((average - 0.5) / n_present, nan=0.5)
    np.testing.assert_allclose(ranks.percentiles(), shares)


@given(st.lists(st.sampled_from(AWKWARD) | st.floats(), min_size=1, max_size=30))
def test_ranks_equal_scipys(values):
    assert_ranked_as_scipy_does(np.array(values))


@pytest.mark.parametrize("share_awkward", [0, 0.3])
def test_ranks_of_a_long_column_equal_scipys(share_awkward):
    rng = np.random.default_rng(0)
    awkward = rng.random(8000) < share_awkward
    values = np.where(awkward, rng.choice(AWKWARD, 8000), rng.normal(size=8000))
    assert_ranked_as_scipy_does(values)


def test_a_column_is_ranked_once_and_forgotten_with_its_ranks():
    column = Column("x", "number", np.arange(5.0))
    ranks = weakref.ref(ranks_of(column))
    assert ranks_of(column) is ranks()
    del column
    gc.collect()
    assert ranks() is None


def test_rows_have_equal_hashes_exactly_if_they_are_equal():
    matrix = np.random.default_rng(0).choice(AWKWARD, (5000, 4))
    literal = pd.factorize(pd.Series([str(row) for row in (matrix + 0.0).tolist()]))[0]
    hashed = pd.factorize(hash_rows(as_columns(matrix)))[0]
    np.testing.assert_array_equal(hashed, literal)


def test_sparse_rows_have_equal_hashes_exactly_if_they_are_equal():
    matrix = np.random.default_rng(0).choice([0.0, 0, 0, 1, 2], (3000, 6))
    hashed = hash_rows(as_columns(matrix[:, :1]), sparse.csc_array(matrix[:, 1:]))
    literal = np.unique(matrix, axis=0, return_inverse=True)[1].ravel()
    np.testing.assert_array_equal(pd.factorize(hashed)[0], pd.factorize(literal)[0])


def test_a_column_can_be_taken_out_of_a_hash():
    columns = as_columns(np.random.default_rng(0).normal(size=(50, 3)))
    without = hash_rows(columns) - hash_cells(columns[2].values, 2)
    np.testing.assert_array_equal(without, hash_rows(columns[:2]))


def test_a_sample_by_content_ignores_the_order_of_the_rows():
    matrix = np.random.default_rng(0).normal(size=(200, 3))
    a, b = (m[sample_by_content(as_columns(m), 20)] for m in (matrix, matrix[::-1]))
    np.testing.assert_array_equal(a, b)
