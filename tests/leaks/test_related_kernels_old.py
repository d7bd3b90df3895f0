"""The fast paths of the search, against their literal definitions."""

import numpy as np
import pytest

from sklearn_splitdiag._leaks.related.old.residuals import intraclass
from sklearn_splitdiag._leaks.related.old.similarity import Similarity
from sklearn_splitdiag._pilots.smooth import _RIDGE, Basis, Fit, residuals_by_fold
from sklearn_splitdiag._table.model import Column


def numbers(matrix):
    return [Column(i, "number", values) for i, values in enumerate(matrix.T)]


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
