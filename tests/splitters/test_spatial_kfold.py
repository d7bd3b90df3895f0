"""Folds whose distances match those of a map."""

import pickle

import numpy as np
import pandas as pd
import polars as pl
import pytest
from hypothesis import assume, given, settings
from hypothesis import strategies as st
from scipy.spatial.distance import cdist
from sklearn import config_context
from sklearn.linear_model import LassoCV
from sklearn.metrics.pairwise import haversine_distances
from sklearn.model_selection import KFold, cross_val_predict
from sklearn.neighbors import KNeighborsRegressor

import sklearn_splitdiag as sd

GRID = np.indices((40, 40)).reshape(2, -1).T / 39


def clustered(n=300, seed=0, spread=0.015):
    rng = np.random.default_rng(seed)
    return rng.choice(rng.random((20, 2)), n) + rng.normal(0, spread, (n, 2))


def folds(X, n_splits=5, groups=None, **options):
    options = {"coords": [0, 1], "random_state": 0} | options
    return list(sd.SpatialKFold(n_splits, **options).split(X, None, groups))


def mean_distance(X, splits):
    return np.concatenate([cdist(X[b], X[a]).min(axis=1) for a, b in splits]).mean()


@settings(max_examples=15)
@given(
    seed=st.integers(0, 2**31),
    n=st.integers(12, 150),
    n_splits=st.integers(2, 7),
    digits=st.sampled_from([0, 1, 6]),
    has_groups=st.booleans(),
)
def test_contract(seed, n, n_splits, digits, has_groups):
    X = clustered(n, seed).round(digits)
    assume(len(np.unique(X, axis=0)) >= n_splits)
    groups = np.arange(n) % (n_splits + n // 4) if has_groups else None
    cv = sd.SpatialKFold(n_splits, coords=[0, 1], random_state=seed)
    state, splits = dict(vars(cv)), list(cv.split(X, None, groups))
    assert vars(cv) == state and len(splits) == cv.get_n_splits() == n_splits
    again = pickle.loads(pickle.dumps(cv)).split(X, None, groups)
    np.testing.assert_equal(list(again), splits)
    assert sorted(np.concatenate([test for _, test in splits])) == list(range(n))
    for train, test in splits:
        assert len(test) and sorted([*train, *test]) == list(range(n))
        assert not has_groups or not set(groups[train]) & set(groups[test])


@pytest.mark.parametrize("seed", range(3))
def test_distances_match_the_maps_where_random_folds_are_far_too_near(seed):
    X = clustered(seed=seed)
    wanted = cdist(GRID, X).min(axis=1).mean()
    assert mean_distance(X, folds(X, predict_at=GRID)) == pytest.approx(wanted, rel=0.2)
    assert mean_distance(X, KFold(shuffle=True, random_state=0).split(X)) < wanted / 5


def test_an_even_sample_or_a_map_of_known_sites_keeps_neighbours_in_training():
    even, X = np.random.default_rng(0).random((300, 2)), clustered()
    for points, splits in ((even, folds(even)), (X, folds(X, predict_at=X))):
        to_neighbour = np.sort(cdist(points, points))[:, 1].mean()
        assert mean_distance(points, splits) == pytest.approx(to_neighbour, rel=0.03)
        assert [len(test) for _, test in splits] == [60] * 5
        assert (np.diff(splits[0][0]) < 0).any()


def test_repeated_visits_to_a_site_stay_together():
    sites = np.repeat(np.arange(60), 5)
    for train, test in folds(np.random.default_rng(0).random((60, 2))[sites]):
        assert not set(sites[train]) & set(sites[test])


def test_a_buffer_takes_out_exactly_the_near_rows_and_spares_half():
    X = np.random.default_rng(0).random((300, 2))
    for train, test in folds(X, buffer=0.1):
        far = np.flatnonzero(cdist(X, X[test]).min(axis=1) > 0.1)
        assert sorted(train) == list(far) and 2 * len(train) >= 300 - len(test)


def test_degrees_are_kilometres_on_the_globe_across_the_date_line():
    near = clustered() * 20 + [-10, 55]
    far = np.c_[(near[:, 0] + 360) % 360 - 180, near[:, 1]]
    for X in (near, far):
        splits = folds(X, degrees=True, buffer=150)
        km = 6371.0088 * haversine_distances(np.radians(X[:, ::-1]))
        for train, test in splits:
            assert sorted(train) == list(np.flatnonzero(km[test].min(axis=0) > 150))


def test_every_container_and_spelling_gives_the_same_folds():
    X = clustered()
    frame = pd.DataFrame(X, columns=["east", "north"]).assign(note="a")
    grid = pd.DataFrame({"cover": "b", "north": GRID[:, 1], "east": GRID[:, 0]})
    expected, names = folds(X, predict_at=GRID), ["east", "north"]
    for table, options in (
        (frame, {"coords": names, "predict_at": grid}),
        (pl.from_pandas(frame), {"coords": names, "predict_at": pl.from_pandas(grid)}),
        (frame, {"coords": tuple(names), "predict_at": GRID.tolist()}),
        (frame[["note"]], {"coords": X, "predict_at": GRID}),
    ):
        np.testing.assert_equal(folds(table, **options), expected)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"coords": None}, "needs coords="),
        ({"coords": ["east", "nort"]}, "Did you mean 'north'"),
        ({"coords": ["east", "gappy"]}, "coords is missing for 1 .* position 3"),
        ({"coords": ["east", "note"]}, "column 'note' holds values such as 'a'"),
        ({"coords": ["east", "metres"], "degrees": True}, "longitude then latitude"),
        ({"predict_at": np.ones((5, 3))}, "predict_at has 3 columns"),
        ({"predict_at": np.ones((0, 2))}, "predict_at has no rows"),
        ({"predict_at": [[0, np.nan]]}, "predict_at is missing"),
        ({"buffer": -1}, "buffer must be a distance"),
        ({"buffer": 5}, "without training rows"),
        ({"n_splits": 1}, "n_splits must be"),
        ({"groups": np.arange(60) % 3}, "3 distinct groups, too few"),
    ],
)
def test_errors_name_the_cause(options, message):
    X = pd.DataFrame(clustered(60), columns=["east", "north"])
    X = X.assign(note="a", metres=X.north * 1e4, gappy=X.east.where(X.index != 3))
    with pytest.raises(ValueError, match=message):
        folds(X, **{"coords": ["east", "north"]} | options)


@pytest.mark.parametrize("routing", [False, True])
def test_scikit_learn_takes_it(routing):
    X, cv = clustered(), sd.SpatialKFold(3, coords=[0, 1], random_state=0)
    with config_context(enable_metadata_routing=routing):
        # With routing on, scikit-learn 1.6.0 fails without params.
        predicted = cross_val_predict(
            KNeighborsRegressor(), X, X[:, 0], cv=cv, params={}
        )
        assert np.corrcoef(predicted, X[:, 0])[0, 1] > 0.5
        assert LassoCV(cv=cv).fit(X, X[:, 0]).mse_path_.shape[1] == 3


def test_the_plot_draws_the_folds_and_both_distances():
    X = pd.DataFrame(clustered(), columns=["$e$", "n"])
    cv = sd.SpatialKFold(coords=["$e$", "n"], predict_at=GRID, random_state=0)
    on_map, curves = cv.plot(X)
    splits, points = list(cv.split(X)), X.to_numpy()
    for drawn, (_, test) in zip(on_map.collections, splits, strict=True):
        np.testing.assert_allclose(drawn.get_offsets(), points[test])
    assert on_map.get_xlabel() == "$e$"
    from_map, from_tests = (line.get_xdata() for line in curves.lines)
    assert from_map[-1] == pytest.approx(cdist(GRID, points).min(axis=1).max())
    assert from_tests.mean() == pytest.approx(mean_distance(points, splits), rel=0.02)


def test_compare_splitters_judges_it_against_spatial_splits():
    cv, options = sd.SpatialKFold(coords=[0, 1], random_state=0), {"n_simulations": 99}
    by_place, by_rows = [], []
    for seed in range(8):
        X, options["random_state"] = clustered(seed=seed), seed
        by_place += sd.compare_splitters([cv], X, **options).table["passed"].tolist()
        train, test = next(cv.split(X))
        by_rows.append(sd.diagnose_split(X[train], X[test], **options).passed)
    assert sum(by_place) >= 7 and sum(by_rows) <= 3


@pytest.mark.parametrize("seed", range(4))
def test_a_few_sites_stay_whole_or_are_refused(seed):
    site = np.arange(250) // 50
    X = np.random.default_rng(seed).normal(size=(5, 2))[site]
    cv = sd.SpatialKFold(5, coords=[0, 1], random_state=0)
    assert not any(np.isin(site[b], site[a]).any() for a, b in cv.split(X))
    with pytest.raises(ValueError, match="at most 4 folds"):
        cv.split(X[:200])
