"""The designed splitters, and the comparison of splitters."""

import json

import literal
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse
from sklearn.datasets import make_blobs
from sklearn.linear_model import Ridge
from sklearn.model_selection import (
    GroupShuffleSplit,
    KFold,
    ShuffleSplit,
    TimeSeriesSplit,
)
from tables import abalone, assert_rate, continuous, mixed, regression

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


def test_comparison_says_when_it_uses_one_split_of_several():
    splitters = {"folds": KFold(4), "one": sd.DuplexSplit()}
    notes = sd.compare_splitters(splitters, continuous(), n_simulations=19).notes
    assert [note for note in notes if "first" in note] == [
        "folds: Only the first of its 4 splits is used."
    ]


@pytest.mark.filterwarnings("ignore:The groups parameter is ignored")
def test_comparison_with_groups_passes_group_splits_and_fails_row_splits():
    groups = np.arange(200) // 5
    X = 3 * continuous(40)[groups] + continuous(seed=1)
    splitters = {s: GroupShuffleSplit(1, random_state=s) for s in range(100)}
    splitters["rows"] = ShuffleSplit(1, random_state=0)
    found = sd.compare_splitters(
        splitters, X, None, groups, n_simulations=99, random_state=0
    )
    assert_rate(~found.table["passed"].iloc[:-1], 0.05)
    assert not found.table["passed"]["rows"]
    assert any(note.startswith("rows: Groups on both sides") for note in found.notes)
    a, b = next(splitters[0].split(X, groups=groups))
    alone = sd.diagnose_split(
        X[a], X[b], groups_train=groups[a], groups_test=groups[b], random_state=0
    )
    assert found.table["lambda"].iloc[0] == pytest.approx(alone.statistic)
    assert found.table["lambda_pvalue"].iloc[0] == pytest.approx(alone.pvalue, abs=0.15)


GRADES = ["low", "mid", "high"]
ORDERED = {
    "pandas": lambda codes: pd.Series(pd.Categorical.from_codes(codes, GRADES, True)),
    "polars": lambda codes: pl.Series(
        [GRADES[c] for c in codes], dtype=pl.Enum(GRADES)
    ),
    "arrow": lambda codes: pa.DictionaryArray.from_arrays(codes, GRADES, ordered=True),
    "pandas on arrow": lambda codes: pd.Series(
        pd.arrays.ArrowExtensionArray(ORDERED["arrow"](codes))
    ),
}


@pytest.mark.parametrize("library", ORDERED)
def test_ordered_categories_count_by_their_places(library):
    X, codes = continuous(60), np.arange(60) % 3
    grade = ORDERED[library](codes)
    frame = {"polars": pl.DataFrame, "arrow": pa.table}.get(library, pd.DataFrame)
    table = frame({"a": X[:, 0], "grade": grade})
    for end, code in (("high", 2), ("low", 0)):
        by_y = sd.AdversarialSplit(test_size=20, end=end).split(X, grade)
        by_name = sd.AdversarialSplit(test_size=20, end=end, by="grade").split(table)
        assert {*codes[next(by_y)[1]], *codes[next(by_name)[1]]} == {code}
    spxy, duplex = sd.SPXYSplit(), sd.DuplexSplit()
    assert training_rows(spxy, X, grade) == training_rows(spxy, X, codes * 1.0)
    assert training_rows(duplex, table) == training_rows(duplex, np.c_[X[:, 0], codes])
    bars = sd.diagnose_split(table[:45], table[45:]).plot_columns("grade")
    assert [label.get_text() for label in bars.get_yticklabels()] == GRADES


@pytest.mark.parametrize("dtype", ["int8", "Int64", "float64"])
def test_spxy_measures_whole_numbers_as_amounts(dtype):
    X, y = continuous(60), np.random.default_rng(1).integers(8, size=60)
    summed = sum(d / d.max() for d in map(literal.distances, (X, y)))
    train = training_rows(sd.SPXYSplit(), X, pd.Series(y, dtype=dtype))
    assert train == literal.kennard_stone(summed, 48)


def wide(n_rows=50, n_columns=1100, share=0.2):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(n_rows, n_columns)) * (rng.random((n_rows, n_columns)) < share)
    X[:, 0] = 1e9 + rng.random(n_rows)
    return X[:, X.any(axis=0)]


@pytest.mark.parametrize("container", [np.asarray, sparse.csr_array, sparse.coo_matrix])
def test_distances_use_every_column_of_a_wide_table(container):
    X, y = wide(), continuous(50, 1)[:, 0]
    matrix, table = literal.distances(X), container(X)
    summed = sum(d / d.max() for d in (matrix, literal.distances(y)))
    assert training_rows(sd.KennardStoneSplit(), table) == literal.kennard_stone(
        matrix, 40
    )
    assert training_rows(sd.SPXYSplit(), table, y) == literal.kennard_stone(summed, 40)
    assert training_rows(sd.DuplexSplit(), table) == literal.duplex(matrix, 40)
    ours = next(sd.SupportPointSplit(random_state=0).split(table))[1]
    random = ShuffleSplit(100, test_size=0.2, random_state=0).split(X)
    others = [literal.energy_distance(matrix, test) for _, test in random]
    assert literal.energy_distance(matrix, ours) < min(others)


@pytest.mark.parametrize(
    "splitter",
    [
        sd.KennardStoneSplit(),
        sd.DuplexSplit(metric="mahalanobis"),
        sd.ClusterSplit(random_state=0),
    ],
    ids=repr,
)
def test_a_sparse_table_is_split_as_its_dense_form(splitter):
    X = wide(200, 80, 0.3)
    X[3, 1], X[4, 2], X[-30:] = np.nan, np.inf, X[5:35]
    assert training_rows(splitter, sparse.csr_array(X)) == training_rows(splitter, X)


def test_rare_words_do_not_leave_one_giant_cluster():
    rng, topics = np.random.default_rng(0), np.arange(400) % 10
    words = np.c_[topics, topics + 10, rng.integers(20, 900, (400, 3))]
    X = sparse.csr_array((np.ones(2000), words.ravel(), np.arange(0, 2001, 5)))
    assert abs(len(training_rows(sd.ClusterSplit(random_state=0), X)) - 320) <= 8


@pytest.mark.parametrize("splitter", [sd.DiagnosedKFold(3), sd.KennardStoneSplit()])
def test_lightgbms_placeholders_are_refused_with_the_remedy(splitter):
    X, y = regression()
    with pytest.raises(ValueError, match=r"list\(cv.split\(X, y\)\)"):
        splitter.split(X=X[:, 0], y=y, groups=np.zeros(200, dtype=np.int32))


def test_a_comparison_gives_its_table_as_plain_values():
    X = np.random.default_rng(0).normal(size=(60, 2))
    found = sd.compare_splitters({"far": sd.AdversarialSplit(by=0)}, X, random_state=0)
    (row,) = json.loads(json.dumps(found.to_dict()))["table"]
    assert row == {"splitter": "far", **found.table.loc["far"].to_dict()}
