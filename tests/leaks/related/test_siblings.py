"""Siblings are found without their id. Smooth signal and clusters are no leak."""

from functools import partial

import numpy as np
import pytest
from leaky import causes, held_out, panel, search, split
from scipy.stats import spearmanr
from sklearn import datasets

from sklearn_splitdiag._leaks import similarity as module
from sklearn_splitdiag._leaks.similarity import Similarity, independent_rows
from sklearn_splitdiag._table.model import Column


def similarity_of(X):
    return Similarity.of([Column(i, "number", values) for i, values in enumerate(X.T)])


def test_similarity_starts_as_the_surprise_of_the_rows_between():
    rng = np.random.default_rng(0)
    X = np.column_stack([rng.normal(size=40), rng.integers(4, size=40)])
    similarity, rows = similarity_of(X), np.arange(40)

    def literal(a, b):
        between = (np.minimum(a, b) <= X) & (np.maximum(a, b) >= X)
        return -np.log(between.mean(axis=0)).sum()

    expected = np.array([[literal(a, b) for b in X] for a in X])
    scores = similarity.between(rows[:, None], rows[None])
    assert scores == pytest.approx(expected, abs=module._STEP)
    np.fill_diagonal(scores, -np.inf)
    assert similarity.nearest(rows, 5)[1] == pytest.approx(-np.sort(-scores)[:, :5])


def test_a_table_without_clumps_keeps_the_columns_and_their_correlations():
    X = panel(40, 50)[0].to_numpy()
    X = np.column_stack([X, X[:, 0] + X[:, 1] > 1])
    drawn = independent_rows(X)
    assert np.array_equal(np.sort(drawn, axis=0), np.sort(X, axis=0))
    assert spearmanr(drawn[:, :5])[0] == pytest.approx(spearmanr(X[:, :5])[0], abs=0.12)


def test_siblings_leak_unless_they_are_kept_together():
    X, y, ids = panel()
    leaks = search(*split(X, y))
    assert causes(leaks) == [("neighbours", None)]
    assert (ids[leaks.pairs["test_row"]] == ids[leaks.pairs["train_row"]]).all()
    assert not search(*held_out(X, y, ids)).found


@pytest.mark.parametrize(("n_entities", "size"), [(30, 20), (40, 60)])
def test_large_entities_are_siblings_too(n_entities, size):
    X, y, ids = panel(n_entities, size, noise=0.15)
    assert causes(search(*split(X, y))) == [("neighbours", None)]
    assert not search(*held_out(X, y, ids)).found


def test_siblings_of_one_class_are_found_among_columns_of_noise():
    X, _, ids = panel(noise=0.1)
    X = np.hstack([X, np.random.default_rng(1).normal(size=(400, 4))])
    assert causes(search(*split(X, ids * 7 % 11 < 5))) == [("neighbours", None)]


def test_groups_that_part_some_siblings_are_no_excuse():
    X, y, ids = panel(300, 4)
    groups = np.where(ids < 150, ids, 300 + np.arange(len(ids)))
    test = np.random.default_rng(0).random(groups.max() + 1)[groups] < 0.2
    passed = {"groups_train": groups[~test], "groups_test": groups[test]}
    leaks = search(X[~test], X[test], y[~test], y[test], **passed)
    assert causes(leaks) == [("neighbours", None)]


def test_a_long_table_is_searched_from_a_sample():
    X, y, ids = panel(7000, 5, noise=0.01)
    assert causes(search(*split(X, y))) == [("neighbours", None)]
    assert causes(search(*split(X.assign(q=ids), y))) == [("column", "q")]


def waves(n_samples, random_state):
    X = np.random.default_rng(random_state).uniform(-3, 3, (n_samples, 4))
    return X, np.sin(2 * X[:, 0]) * np.cos(2 * X[:, 1])


def product(n_samples, random_state):
    X = np.random.default_rng(random_state).normal(size=(n_samples, 3))
    return X, X[:, 0] * X[:, 1]


@pytest.mark.parametrize(
    "make",
    [
        datasets.make_friedman1,
        datasets.make_swiss_roll,
        partial(datasets.make_circles, noise=0.1),
        waves,
        product,
    ],
)
def test_smooth_signal_is_no_leak(make):
    assert not search(*split(*make(n_samples=800, random_state=0))).found


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize(
    "make",
    [
        datasets.make_classification,
        partial(datasets.make_classification, n_features=6, n_informative=4),
        partial(datasets.make_blobs, n_features=4, centers=10, cluster_std=2),
    ],
)
def test_clusters_of_independent_rows_are_no_leak(make, seed):
    assert not search(*split(*make(n_samples=1000, random_state=seed))).found


@pytest.mark.parametrize("n_rows", [600, 1797])
def test_digits_are_no_leak(n_rows):
    X, y = datasets.load_digits(return_X_y=True)
    assert not search(*split(X[:n_rows], y[:n_rows])).found
