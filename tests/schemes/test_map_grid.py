"""The places of a map, and the distances that spatial folds are chosen by."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.spatial import Delaunay
from scipy.spatial.distance import cdist

from sklearn_splitdiag._schemes import spatial
from sklearn_splitdiag._schemes.spatial import map_grid
from sklearn_splitdiag._table.dataset import Dataset
from sklearn_splitdiag._table.places import EARTH_RADIUS_KM, on_sphere


def test_a_triangle_is_covered_evenly():
    corners = np.array([[0, 0], [9000, 0], [0, 3.0]]) + 5e6
    places = map_grid(corners)
    assert (Delaunay(corners - 5e6).find_simplex(places - 5e6, tol=1e-6) >= 0).all()
    np.testing.assert_allclose(places.mean(axis=0) - 5e6, [3000, 1], rtol=0.02)


def test_a_line_and_a_point_have_maps_of_their_own_shape():
    places = map_grid(np.outer([0, 1, 4.0], [1, 2]))
    np.testing.assert_allclose(places[:, 1], 2 * places[:, 0], atol=1e-9)
    assert places[:, 0].mean() == pytest.approx(2, rel=0.01)
    assert map_grid(np.ones((5, 2))).tolist() == [[1, 1]]


def test_a_polar_cap_is_covered_by_area():
    ring = on_sphere(np.c_[np.arange(0, 360, 2), np.full(180, 30)])
    heights = map_grid(ring, on_sphere=True)[:, 2] / EARTH_RADIUS_KM
    # Equal steps in height cut a sphere into equal areas.
    quantiles = np.quantile(heights, [0, 0.5, 1])
    np.testing.assert_allclose(quantiles, [0.5, 0.75, 1], atol=0.01)


def test_a_sample_that_no_hemisphere_holds_maps_the_globe():
    sites = on_sphere(np.array([[0, -20], [120, -20], [-120, -20], [0, 80.0]]))
    places = map_grid(sites, on_sphere=True) / EARTH_RADIUS_KM
    np.testing.assert_allclose(
        places.T @ places / len(places), np.eye(3) / 3, atol=0.01
    )


@settings(max_examples=25)
@given(seed=st.integers(0, 2**31), n_folds=st.integers(2, 11))
def test_distances_to_other_folds_are_the_literal_ones(seed, n_folds):
    rng = np.random.default_rng(seed)
    points, folds = rng.random((60, 2)).round(1), rng.permutation(60) % n_folds
    literal = np.where(folds[:, None] == folds, np.inf, cdist(points, points))
    found = spatial._distances_to_other_folds(
        spatial._Sites(points), folds, np.arange(60)
    )
    np.testing.assert_allclose(found, literal.min(axis=1))


def test_more_sites_than_are_clustered_still_match_the_map(monkeypatch):
    monkeypatch.setattr(spatial, "_MOST_CLUSTERED", 40)
    rng = np.random.default_rng(0)
    points = rng.choice(rng.random((300, 2)), 2000) + rng.normal(0, 0.001, (2000, 2))
    places = map_grid(points)
    folds = spatial.spatial_folds(points, places, 5, rng)
    found = [spatial.nearest_distances(points[a], points[b]) for a, b in folds]
    wanted = spatial.nearest_distances(points, places).mean()
    assert np.concatenate(found).mean() == pytest.approx(wanted, rel=0.2)


@pytest.mark.parametrize("n_sites", [30, 300])
def test_patches_are_about_as_many_as_the_sites_that_a_split_keeps_whole(n_sites):
    rng, site = np.random.default_rng(0), np.arange(3000) % n_sites
    points = rng.random((n_sites, 2))[site] + rng.normal(0, 0.001, (3000, 2))
    patches = spatial.Patches(Dataset.read(points, coords=[0, 1]))
    clusters = patches.like(np.flatnonzero(site % 5), np.flatnonzero(site % 5 == 0))
    assert n_sites / 2 <= clusters.max() + 1 <= 2 * n_sites


def test_folds_that_interleave_need_no_patches():
    points = np.random.default_rng(0).random((1000, 2))
    folds = spatial.spatial_folds(points, map_grid(points), 5, np.random.default_rng(0))
    patches = spatial.Patches(Dataset.read(points, coords=[0, 1]))
    assert [patches.like(*fold) for fold in folds] == [None] * 5


@pytest.mark.parametrize("n_axes", [2, 3])
def test_skipping_far_candidates_leaves_the_same_folds(n_axes):
    rng = np.random.default_rng(n_axes)
    points = rng.choice(rng.random((30, n_axes)), 2100)
    points += rng.normal(0, 0.002, points.shape)
    # With a buffer, even one that removes nothing, every candidate is measured.
    quick, slow = (
        spatial.spatial_folds(
            points, map_grid(points), 5, np.random.default_rng(0), buffer=buffer
        )
        for buffer in (None, 0.0)
    )
    np.testing.assert_equal(quick, slow)
