"""The searches for nearest rows, against a full matrix of distances."""

import numpy as np
import pytest
from scipy.spatial.distance import cdist

from sklearn_splitdiag._statistics import neighbours


@pytest.fixture(autouse=True)
def small_blocks(monkeypatch):
    monkeypatch.setattr(neighbours, "_BLOCK_CELLS", 70)


def test_the_search_in_blocks_finds_the_best_rows():
    scores = np.random.default_rng(0).normal(size=(503, 7))
    rows, best = neighbours.highest_scoring(lambda block: scores[block], 503, 7, 4)
    assert np.array_equal(rows, np.argsort(-scores, axis=0)[:4].T)
    assert np.array_equal(best, -np.sort(-scores, axis=0)[:4].T)


@pytest.mark.parametrize("n_columns", [2, 9])
@pytest.mark.parametrize("count", [1, 5, 1000])
@pytest.mark.parametrize("skips_own", [False, True])
def test_nearest_rows_are_those_of_the_full_matrix(n_columns, count, skips_own):
    points = 1e7 + np.random.default_rng(0).normal(size=(90, n_columns))
    own = np.arange(0, 90, 9)
    expected = cdist(points[own], points)
    order = expected.argsort(axis=1)[:, int(skips_own) :][:, :count]
    rows, distances = neighbours.nearest(
        points, points[own], count, own=own if skips_own else None
    )
    assert np.array_equal(rows, order)
    assert distances == pytest.approx(np.take_along_axis(expected, order, 1), abs=1e-6)


def test_a_row_is_not_its_own_neighbour_among_equal_rows():
    points, own = np.zeros((20, 2)), np.arange(20)
    assert (neighbours.nearest(points, points, 3, own=own)[0] != own[:, None]).all()


def test_compact_blocks_hold_each_row_once():
    points = np.random.default_rng(0).normal(size=(101, 3))
    blocks = list(neighbours.compact_blocks(points, 20))
    assert max(map(len, blocks)) <= 20
    assert sorted(np.concatenate(blocks)) == list(range(101))
