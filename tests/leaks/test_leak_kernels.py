"""The fast paths of the search, against their literal definitions."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from sklearn_splitdiag._leaks import nearest
from sklearn_splitdiag._leaks.families import joined
from sklearn_splitdiag._leaks.residuals import intraclass
from sklearn_splitdiag._leaks.similarity import Similarity
from sklearn_splitdiag._pilots.smooth import _RIDGE, Basis, Fit, residuals_by_fold
from sklearn_splitdiag._table.model import Column


def numbers(matrix):
    return [Column(i, "number", values) for i, values in enumerate(matrix.T)]


def test_the_search_in_blocks_finds_the_best_rows(monkeypatch):
    monkeypatch.setattr(nearest, "_BLOCK_CELLS", 70)
    scores = np.random.default_rng(0).normal(size=(503, 7))
    rows, best = nearest.nearest(lambda block: scores[block], 503, 7, 4)
    assert np.array_equal(rows, np.argsort(-scores, axis=0)[:4].T)
    assert np.array_equal(best, -np.sort(-scores, axis=0)[:4].T)


def test_compact_blocks_hold_each_row_once():
    points = np.random.default_rng(0).normal(size=(101, 3))
    blocks = list(nearest.compact_blocks(points, np.ones(3), 20))
    assert max(map(len, blocks)) <= 20
    assert sorted(np.concatenate(blocks)) == list(range(101))


def test_similarity_is_the_surprise_of_the_rows_between():
    rng = np.random.default_rng(0)
    X = np.column_stack([rng.normal(size=40), rng.integers(4, size=40)])
    similarity = Similarity.of(numbers(X), rng)

    def literal(a, b):
        between = (np.minimum(a, b) <= X) & (np.maximum(a, b) >= X)
        return -np.log(between.mean(axis=0)) @ similarity.weights

    expected = np.array([[literal(a, b) for b in X] for a in X])
    scores = similarity.against(np.arange(40))(slice(0, 40))
    assert scores == pytest.approx(expected - expected.mean(), abs=1e-4)


def test_leaving_rows_out_equals_refitting_without_them():
    rng = np.random.default_rng(0)
    X, y = rng.normal(size=(60, 3)), rng.normal(size=(60, 2))
    basis = Basis.additive(numbers(X), 60).with_interactions(y, rng)

    def literal(seen, rows):
        Z = basis.matrix[seen]
        slopes = np.linalg.solve(Z.T @ Z + _RIDGE * np.eye(Z.shape[1]), Z.T @ y[seen])
        return y[rows] - np.clip(
            basis.matrix[rows] @ slopes, y.min(axis=0), y.max(axis=0)
        )

    rows = np.arange(60)
    sets = np.array([[0, 1, 2, 55], [7, 51, 52, 30]])
    expected = [literal((rows < 50) & ~np.isin(rows, own), own) for own in sets]
    assert Fit(basis, y, rows < 50).residuals_without(sets) == pytest.approx(
        np.array(expected)
    )
    assert residuals_by_fold(basis, y, rows % 3)[::3] == pytest.approx(
        literal(rows % 3 > 0, rows[::3])
    )


def test_intraclass_correlation_is_that_of_a_row_with_its_mates():
    rng = np.random.default_rng(0)
    codes, residuals = rng.integers(-1, 30, 80), rng.normal(size=80)
    mates = {
        i: [j for j in np.flatnonzero(codes == codes[i]) if j != i]
        for i in np.flatnonzero(codes >= 0)
    }
    mates = {i: others for i, others in mates.items() if others}
    products = sum(
        residuals[i] * residuals[others].mean() for i, others in mates.items()
    )
    assert intraclass(codes, residuals[:, None])[0] == pytest.approx(
        products / (residuals[list(mates)] ** 2).sum()
    )


@given(
    st.lists(st.tuples(st.integers(-1, 5), st.integers(-1, 5)), min_size=1, max_size=12)
)
def test_joined_groups_are_the_chains_of_shared_codes(rows):
    codes = np.array(rows)
    linked = ((codes[:, None] == codes) & (codes >= 0)).any(axis=2) | np.eye(
        len(codes), dtype=bool
    )
    groups = joined(len(codes), codes.T)
    assert np.array_equal(groups[:, None] == groups, np.linalg.matrix_power(linked, 12))
