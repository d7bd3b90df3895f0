"""The one test for related rows, against its literal definition and its null."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import pearsonr

from sklearn_splitdiag._leaks.related.candidates import links_by_value
from sklearn_splitdiag._leaks.related.moran import Links, agreement, crosses
from sklearn_splitdiag._leaks.related.time import links_in_time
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


@given(st.lists(st.integers(-1, 5), min_size=1, max_size=16))
def test_rows_are_linked_to_all_others_of_a_small_entity(codes):
    codes = np.array(codes)
    links = links_by_value(codes, np.random.default_rng(0), is_ordered=True)
    found = {
        (a, b) for a, line in zip(links.rows, links.others, strict=True) for b in line
    }
    same = (codes[:, None] == codes) & (codes >= 0) & ~np.eye(len(codes), dtype=bool)
    assert {pair for pair in found if pair[1] >= 0} == {*map(tuple, np.argwhere(same))}
    is_stranger = codes[links.controls] != codes[links.rows, None]
    assert (is_stranger | (links.controls < 0)).all()


def test_test_rows_are_linked_to_the_training_rows_around_them():
    is_test = np.array([1, 0, 0, 1, 1, 0, 1], dtype=bool)
    links = links_in_time(np.arange(7), is_test)
    assert links.rows.tolist() == [3, 4]
    assert links.others[:, :4].tolist() == [[5, 2, 1, -1]] * 2


def test_harm_is_the_share_of_variance_that_links_add_to_controls():
    rng = np.random.default_rng(0)
    smooth, shared = rng.normal(size=(2, 300, 1))
    own, linked, control = (
        smooth + weight * shared + rng.normal(size=(300, 1)) for weight in (1, 1, 0)
    )
    rows = np.arange(300)
    links = Links(rows, rows[:, None] + 300, rows[:, None] + 600)

    def unexplained(*predictors):
        return np.linalg.lstsq(np.hstack([own * 0 + 1, *predictors]), own)[1][0]

    assert agreement(np.vstack([own, linked, control]), links).harm == pytest.approx(
        1 - unexplained(control, linked) / unexplained(control)
    )


def test_the_pvalue_is_that_of_morans_i_under_permutation():
    rng = np.random.default_rng(3)
    codes = np.arange(90) // 3
    residuals = rng.normal(size=90) + 0.6 * rng.normal(size=30)[codes]
    residuals -= residuals.mean()
    weights = ((codes[:, None] == codes) & ~np.eye(90, dtype=bool)) / 2
    shuffled = rng.permuted(np.tile(residuals, (20_000, 1)), axis=1)
    null = pearsonr(shuffled, shuffled @ weights, axis=1)[0]
    expected = np.mean(null >= pearsonr(residuals, residuals @ weights)[0])
    found = agreement(residuals[:, None], links_by_value(codes, rng))
    assert found.links.others.shape[1] == 2
    assert 0.01 < expected < 0.2
    assert found.pvalue(rng) / found.n_tried == pytest.approx(expected, rel=0.4)


@pytest.mark.parametrize("size", [2, 20])
def test_independent_residuals_of_a_rare_class_are_seldom_significant(size):
    rng = np.random.default_rng(0)
    links = links_by_value(np.arange(120) // size, rng)
    pvalues = np.array(
        [
            agreement(1.0 * (rng.random((120, 1)) < 0.1), links).pvalue(rng)
            for _ in range(60)
        ]
    )
    assert np.mean(pvalues <= 0.05) <= 0.1
    assert pvalues.min() > 1e-4


def test_a_few_relatives_across_the_split_are_seen_among_many_side_by_side():
    rng = np.random.default_rng(0)
    codes = np.arange(2000) // 2
    residuals = rng.normal(size=(1000, 1))[codes] + rng.normal(0, 0.3, (2000, 1))
    links, is_test = links_by_value(codes, rng), codes < 200
    assert not crosses(residuals, links, is_test, rng)
    is_test[400:480:2] = True
    assert crosses(residuals, links, is_test, rng)
