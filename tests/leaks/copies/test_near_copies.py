"""Noisy and mirrored rows are found, and rows that are alike by nature are not."""

import numpy as np
import pandas as pd
import pytest
from leaky import causes, independent, search, split
from sklearn import datasets
from sklearn.neighbors import NearestNeighbors, kneighbors_graph
from sklearn.preprocessing import scale
from tables import real

from sklearn_splitdiag import find_groups
from sklearn_splitdiag._leaks.shared import near_copies_within, whole_table
from sklearn_splitdiag._table.dataset import Dataset


def test_noisy_images_are_near_copies_of_their_originals():
    X, y = datasets.load_digits(return_X_y=True)
    images = X[:500].reshape(-1, 8, 8)
    noisy = images[:20] + np.random.default_rng(0).normal(0, 0.5, (20, 8, 8))
    leaks = search(
        images[:400],
        np.vstack([noisy, images[400:]]),
        y[:400],
        np.r_[y[:20], y[400:500]],
    )
    assert causes(leaks) == [("near_copies", None)]
    assert leaks.findings["share"][0] == pytest.approx(20 / 120, abs=0.02)
    assert leaks.pairs["test_row"].equals(leaks.pairs["train_row"])


@pytest.mark.parametrize("start", range(0, 1000, 104))
def test_a_series_that_wanders_off_copies_nothing(start):
    rates = real("Ecdat", "Garch")[start : start + 934]
    assert not search(rates[:747], rates[747:], time="date").found


def games(n=500, seed=0):
    """Give two teams' traits side by side, and by how much the first won."""
    rng = np.random.default_rng(seed)
    traits, (a, b) = rng.normal(size=(300, 3)), rng.integers(300, size=(2, n))
    margin = traits[a, 0] - traits[b, 0] + rng.normal(size=n)
    return traits[a], traits[b], margin


@pytest.mark.parametrize("target", [np.abs, np.positive, lambda margin: margin > 0])
def test_mirrored_pairs_are_near_copies(target):
    a, b, margin = games()
    X = scale(np.r_[np.c_[a, b, a - b], np.c_[b, a, b - a]])
    y = target(np.r_[margin, -margin])
    leaks = search(*split(X, y))
    assert causes(leaks) == [("near_copies", None)]
    assert "(b, a)" in " ".join(str(leaks).split())
    groups = find_groups(X, y)
    assert np.mean(groups[:500] == groups[500:]) > 0.95
    assert "near_copies" not in dict(causes(search(*split(X[:500], y[:500]))))


def test_mirrored_names_are_near_copies_only_if_y_follows():
    rng = np.random.default_rng(0)
    a, b = np.char.add("drug ", rng.integers(150, size=(2, 400)).astype(str))
    X, y = pd.DataFrame({"a": [*a, *b], "b": [*b, *a]}), rng.normal(size=800)
    assert causes(search(*split(X, np.tile(y[:400], 2)))) == [("near_copies", None)]
    assert not search(*split(X, y)).found


def test_answers_on_one_scale_are_no_mirror_images():
    X = np.random.default_rng(0).integers(1, 6, (800, 8))
    assert "near_copies" not in dict(causes(search(*split(X, X.sum(axis=1) > 24))))
    assert not search(*split(X)).found


def test_a_precomputed_graph_has_no_near_copies():
    X, y = datasets.make_blobs(300, 3, centers=2, random_state=0)
    graph = kneighbors_graph(X[:240], 30, mode="distance")
    rows = NearestNeighbors().fit(X[:240]).kneighbors_graph(X[240:], 30, "distance")
    assert "near_copies" not in dict(causes(search(graph, rows, y[:240], y[240:])))


@pytest.mark.parametrize(
    "table", ["ISLR Wage", "modeldata wa_churn", "wooldridge crime1"]
)
def test_rows_that_are_equal_in_coarse_columns_are_no_near_copies(table):
    assert "near_copies" not in dict(causes(search(*split(real(*table.split())))))


@pytest.mark.parametrize(
    ("share", "noise", "noise_in_y", "n_changed", "expected"),
    [
        (0.032, 0.01, 0, 0, True),
        (0.015, 0.01, 0, 0, False),
        # In 200 columns, any row that is clearly the nearest is unlikely.
        (0.2, 0.6, 0, 0, True),
        (0.2, 1.1, 0, 0, False),
        (0.2, 0.01, 0.015, 0, True),
        (0.2, 0.01, 0.03, 0, False),
        (0.2, 0.01, 0, 45, True),
        (0.2, 0.01, 0, 90, False),
    ],
)
def test_near_copies_are_many_and_close_and_keep_their_y(
    share, noise, noise_in_y, n_changed, expected
):
    rng, count = np.random.default_rng(0), int(1500 * share)
    X, y = rng.normal(size=(1500, 200)), rng.normal(size=1500)
    altered = y[:count] + noise_in_y + (np.arange(count) < n_changed)
    X = np.r_[X, X[:count] + rng.normal(0, noise, (count, 200))]
    table = whole_table(Dataset.read(X, np.r_[y, altered]))
    with np.errstate(all="ignore"):
        assert bool(near_copies_within(table)) == expected


def test_many_near_copies_are_a_finding_even_without_y():
    X = independent()[0].to_numpy()
    test = np.r_[X[300:], X[:17] + np.random.default_rng(1).normal(0, 0.01, (17, 5))]
    assert causes(search(X[:300], test)) == [("near_copies", None)]
