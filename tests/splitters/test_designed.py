"""The designed splitters, and the comparison of splitters."""

import literal
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.datasets import make_blobs
from sklearn.linear_model import Ridge
from sklearn.model_selection import ShuffleSplit, TimeSeriesSplit
from tables import abalone, continuous, mixed, regression

import sklearn_splitdiag as sd

cases = given(
    st.integers(0, 2**31), st.integers(8, 90), st.integers(1, 4), st.floats(0.2, 0.7)
)


def training_rows(splitter, *data):
    return set(next(splitter.split(*data))[0])


@cases
def test_kennard_stone_is_the_definition(seed, n, p, share):
    X = continuous(n, p, seed)
    train = training_rows(sd.KennardStoneSplit(test_size=share), X)
    assert train == literal.kennard_stone(literal.distances(X), len(train))
    whitened = np.linalg.qr(X - X.mean(axis=0))[0]
    train = training_rows(
        sd.KennardStoneSplit(test_size=share, metric="mahalanobis"), X
    )
    assert train == literal.kennard_stone(literal.distances(whitened), len(train))


@cases
def test_spxy_is_the_definition(seed, n, p, share):
    X, y = continuous(n, p, seed), continuous(n, 1, seed + 1)[:, 0]
    summed = sum(d / d.max() for d in map(literal.distances, (X, y)))
    train = training_rows(sd.SPXYSplit(test_size=share), X, y)
    assert train == literal.kennard_stone(summed, len(train))


@cases
def test_duplex_is_the_definition(seed, n, p, share):
    X = continuous(n, p, seed)
    train = training_rows(sd.DuplexSplit(test_size=share), X)
    assert train == literal.duplex(literal.distances(X), len(train))


@pytest.mark.parametrize(
    "kind", [sd.KennardStoneSplit, sd.DuplexSplit, sd.SupportPointSplit]
)
def test_duplicate_rows_are_each_taken_once(kind):
    ((train, test),) = kind().split(np.repeat(continuous(3), 10, axis=0))
    assert (len(test), sorted([*train, *test])) == (6, list(range(30)))


@pytest.mark.parametrize(
    "X", [continuous(500), abalone().drop(columns="sex")[:1500].to_numpy()]
)
def test_support_points_represent_the_table(X):
    matrix = literal.distances(X)
    ours = next(sd.SupportPointSplit(random_state=0).split(X))[1]
    random = ShuffleSplit(200, test_size=0.2, random_state=0).split(X)
    others = [literal.energy_distance(matrix, test) for _, test in random]
    assert literal.energy_distance(matrix, ours) < min(others)


def test_adversarial_holds_out_one_end():
    X, y = mixed(), regression()[1]
    train, test = next(sd.AdversarialSplit().split(X, y))
    assert y[train].max() < y[test].min()
    train, test = next(sd.AdversarialSplit(by="joined", end="low").split(X))
    assert X["joined"][test].max() <= X["joined"][train].min()


def test_clusters_are_held_out_whole():
    X, blobs = make_blobs(200, centers=10, cluster_std=0.01, random_state=0)
    train, test = next(sd.ClusterSplit(n_clusters=10, random_state=0).split(X))
    assert (len(test), set(blobs[train]) & set(blobs[test])) == (40, set())


@pytest.mark.parametrize("kind", [sd.SPXYSplit, sd.AdversarialSplit])
def test_y_is_required(kind):
    with pytest.raises(ValueError, match="y"):
        kind().split(continuous())


def test_ignored_groups_draw_a_warning():
    with pytest.warns(sd.SplitWarning, match="ignores groups"):
        sd.DuplexSplit().split(continuous(), groups=np.arange(200) // 2)


def test_comparison_has_a_row_for_each_splitter():
    X, y = regression()
    splitters = {
        "random": ShuffleSplit(test_size=0.2, random_state=0),
        "hard": sd.AdversarialSplit(),
        "time": TimeSeriesSplit(3),
    }
    table = sd.compare_splitters(
        splitters, X, y, estimator=Ridge(), scoring="r2", random_state=0
    ).table
    assert table["passed"][["random", "hard"]].tolist() == [True, False]
    assert table["n_train"].tolist() == [160, 160, 50]
    for name, splitter in splitters.items():
        a, b = next(splitter.split(X, y))
        expected = {
            "lambda": sd.lambda_distance(X[a], X[b], y[a], y[b]),
            "ks": sd.ks_distance(X[a], X[b], y[a], y[b]),
            "test_score": Ridge().fit(X[a], y[a]).score(X[b], y[b]),
        }
        assert table.loc[name, list(expected)].to_dict() == pytest.approx(expected)
