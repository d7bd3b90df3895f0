"""The one test for related rows, against its literal definition and its null."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from sklearn_splitdiag._leaks.related.moran import Line, Links
from sklearn_splitdiag._pilots.smooth import _RIDGE, Basis
from sklearn_splitdiag._table.model import Column


def test_leaving_a_fold_and_a_column_out_equals_refitting_without_them():
    rng = np.random.default_rng(0)
    X, y, folds = rng.normal(size=(60, 3)), rng.normal(size=(60, 2)), np.arange(60) % 3
    basis = Basis.additive([Column(i, "number", v) for i, v in enumerate(X.T)], 60)
    Z = basis.matrix[:, basis.sources != 1]
    seen = Z[folds > 0]
    slopes = np.linalg.solve(
        seen.T @ seen + _RIDGE * np.eye(Z.shape[1]), seen.T @ y[folds > 0]
    )
    predicted = np.clip(Z[::3] @ slopes, y.min(axis=0), y.max(axis=0))
    assert basis.residuals(y, folds, [1])[::3] == pytest.approx(y[::3] - predicted)


@given(
    st.lists(st.tuples(st.integers(0, 6), st.integers(-1, 3)), min_size=1, max_size=16),
    st.integers(0, 3),
)
def test_a_row_is_linked_to_all_within_reach_but_its_known_relatives(cells, reach):
    places, known = np.array(cells).T
    rows = np.arange(len(places))
    values = np.random.default_rng(0).normal(size=(len(rows), 2))
    links = (abs(places[:, None] - places) <= reach) & (rows[:, None] != rows)
    links &= (known[:, None] != known) | (known < 0)
    means = links @ (values - values.mean(axis=0)) / (links.sum(axis=1)[:, None] + 1)
    found = Line.of(values, rows, places, known).agreement(reach)
    assert found.rows.tolist() == rows[links.any(axis=1)].tolist()
    expected = np.diff(means[found.rows], axis=0)
    assert np.diff(found.linked, axis=0) == pytest.approx(expected)


def test_harm_is_the_share_of_variance_that_links_add_to_controls():
    rng = np.random.default_rng(0)
    smooth, shared = rng.normal(size=(2, 300, 1))
    own, linked, control = (
        smooth + weight * shared + rng.normal(size=(300, 1)) for weight in (1, 1, 0)
    )
    rows = np.arange(300)
    links = Links(rows, np.c_[rows + 300, rows + 600])

    def unexplained(*predictors):
        return np.linalg.lstsq(np.hstack([own * 0 + 1, *predictors]), own)[1][0]

    assert links.agreement(
        np.vstack([own, linked, control]), [1]
    ).harm == pytest.approx(1 - unexplained(control, linked) / unexplained(control))


def line_of(values, size):
    rows = np.arange(len(values))
    return Line.of(values, rows, rows // size, None)


@pytest.mark.parametrize("size", [2, 10])
def test_the_error_is_the_spread_of_the_correlation(size):
    rng = np.random.default_rng(0)
    found = [line_of(rng.normal(size=(1000, 1)), size).agreement() for _ in range(200)]
    spread = np.std([each.correlation for each in found])
    assert np.mean([each.error for each in found]) == pytest.approx(spread, rel=0.15)


@pytest.mark.parametrize("size", [2, 20])
@pytest.mark.parametrize("share", [0.03, 0.5])
def test_independent_residuals_of_a_class_are_no_leak(size, share):
    rng = np.random.default_rng(0)
    draws = 1.0 * (rng.random((300, 120, 1)) < share)
    assert sum(line_of(values, size).agreement().is_leak for values in draws) <= 1


@pytest.mark.parametrize(
    ("n_rows", "correlation", "is_leak"),
    [
        (100_000, 0.08, False),
        (100_000, 0.15, True),
        (200, 0.3, False),
        (200, 0.5, True),
    ],
)
def test_a_leak_is_surely_large_enough_to_move_a_score(n_rows, correlation, is_leak):
    noise = np.random.default_rng(0).normal(size=(n_rows // 2, 2))
    a, b = np.linalg.qr(noise - noise.mean(axis=0))[0].T * np.sqrt(n_rows / 2)
    pairs = np.c_[a, correlation * a + np.sqrt(1 - correlation**2) * b]
    assert line_of(pairs.reshape(-1, 1), 2).agreement().is_leak == is_leak


@pytest.mark.parametrize(("scale", "is_leak"), [(0.012, False), (0.017, True)])
def test_errors_too_small_to_move_a_score_are_no_leak(scale, is_leak):
    values = scale * np.repeat([1.0, -1.0] * 500, 2)[:, None]
    assert line_of(values, 2).agreement().is_leak == is_leak


def test_a_few_relatives_across_the_split_are_seen_among_many_side_by_side():
    rng = np.random.default_rng(0)
    residuals = rng.normal(size=(1000, 1)).repeat(2, axis=0) + rng.normal(
        0, 0.3, (2000, 1)
    )
    line = line_of(residuals, 2)
    is_test = line.places < 200
    assert not line.crosses(is_test)
    is_test[400:480:2] = True
    assert line.crosses(is_test)
