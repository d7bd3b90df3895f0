"""Clustered sites leak in a shuffled split, and not in spatial folds."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from leaky import causes, search, split
from sklearn.neighbors import KNeighborsRegressor
from tables import real

from sklearn_splitdiag import SpatialKFold, SplitWarning
from sklearn_splitdiag._leaks.related import space
from sklearn_splitdiag._schemes.split import Split
from sklearn_splitdiag._table.dataset import Dataset
from sklearn_splitdiag._table.places import is_stray

COORDS = ["lon", "lat"]


def field(places):
    rng = np.random.default_rng(0)
    waves = places @ rng.normal(0, 1, (2, 40)) + rng.uniform(0, 7, 40)
    return np.cos(waves).sum(axis=1) / 4


def sites(n_clusters=12, seed=0):
    """Give 400 sites on a square of ten degrees, evenly or in clusters."""
    rng = np.random.default_rng(seed)
    places = rng.uniform(0, 10, (400, 2))
    if n_clusters:
        places = places[np.arange(400) % n_clusters] + rng.normal(0, 0.2, (400, 2))
    X = pd.DataFrame(places, columns=COORDS).assign(a=rng.normal(size=400))
    return X, field(places) + 0.3 * X["a"] + rng.normal(0, 0.2, 400)


@pytest.mark.parametrize("degrees", [False, True])
def test_clustered_sites_leak_and_the_printed_folds_do_not(degrees):
    X, y = sites()
    options = {"coords": COORDS, "degrees": degrees}
    leaks = search(*split(X, y), **options)
    assert causes(leaks) == [("space", "lon")]
    assert (" km" in leaks.findings["message"][0]) == degrees
    exec(leaks._findings[0].code, names := {})
    assert isinstance(names["cv"], SpatialKFold)
    for train, test in names["cv"].split(X):
        assert not search(X.loc[train], X.loc[test], y[train], y[test], **options).found


@pytest.mark.parametrize("seed", range(3))
def test_an_even_sample_is_no_leak(seed):
    X, y = sites(0, seed)
    district = (X["lon"] // 1.5 * 10 + X["lat"] // 1.5).astype(str)
    assert not search(*split(X.assign(district=district), y), coords=COORDS).found


def test_clusters_are_no_leak_if_y_does_not_follow_place():
    X = sites()[0]
    y = X["a"] + np.random.default_rng(1).normal(size=400)
    assert not search(*split(X, y), coords=COORDS).found


def test_the_name_of_a_cluster_is_no_second_leak():
    X, y = sites(50)
    X["site"] = (np.arange(400) % 50).astype(str)
    assert causes(search(*split(X, y), coords=COORDS)) == [("space", "lon")]


def test_clusters_across_the_date_line_are_near():
    X, y = sites()
    X["lon"] = (X["lon"] + 355) % 360 - 180
    assert causes(search(*split(X, y), coords=COORDS, degrees=True)) == [
        ("space", "lon")
    ]


def test_the_depth_of_quakes_leaks_from_their_place_alone():
    X = real("datasets", "quakes")
    leaks = search(
        *split(X[["long", "lat"]], X["depth"]), coords=["long", "lat"], degrees=True
    )
    assert leaks.findings["kind"].tolist() == ["space"]


def test_coords_may_lie_outside_x():
    X, y = sites()
    coords = X[COORDS].to_numpy()
    *sides, ours, theirs = split(X[["a"]], y, coords)
    leaks = search(*sides, coords=(ours, theirs))
    assert causes(leaks) == [("space", None)]
    exec(leaks._findings[0].code, names := {"coords": coords})
    assert len(names["cv"]) == 5


def test_the_price_is_nearer_the_error_of_the_map():
    X, y = sites(25)
    X, model = X[COORDS], KNeighborsRegressor()
    grid = pd.DataFrame(
        np.random.default_rng(1).uniform(0, 10, (2000, 2)), columns=COORDS
    )
    truth = -np.abs(model.fit(X, y).predict(grid) - field(grid.to_numpy())).mean()
    options = {"estimator": model, "scoring": "neg_mean_absolute_error"}
    leaks = search(*split(X, y), coords=COORDS, **options)
    assert abs(leaks.score_without_leaks - truth) < abs(leaks.score - truth) / 2


@pytest.mark.parametrize("n_far", [1, 4])
def test_a_few_stray_places_are_warned_of_and_stretch_no_map(n_far):
    X, y = sites(0)
    X.loc[: n_far - 1, COORDS] = -40
    with pytest.warns(SplitWarning, match=f"puts {n_far} of the rows far"):
        assert not search(*split(X, y), coords=COORDS).found


def test_a_second_region_is_no_stray():
    X = sites(0)[0]
    X.loc[:6, COORDS] -= 40
    assert not is_stray(X[COORDS].to_numpy()).any()


def test_places_far_beyond_the_sample_make_nearness_a_leak():
    X, y = sites(0)
    dataset = replace(Dataset.read(X, y, coords=COORDS), places=np.array([[40.0, 40]]))
    given = Split(dataset, *split(np.arange(400)))
    assert [f.kind for f in space.look(given, np.random.default_rng(0))] == ["space"]
