"""The fast paths of the search, against their literal definitions."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from sklearn_splitdiag._leaks.copies.exact import (
    EqualRows,
    copy_families,
    crossing_pvalue,
    leaking_copies,
)
from sklearn_splitdiag._leaks.copies.near import _runs
from sklearn_splitdiag._leaks.rows import (
    class_with_excess,
    is_evened_out,
    is_training_resampled,
)
from sklearn_splitdiag._schemes.split import Split
from sklearn_splitdiag._table.dataset import Dataset


@given(st.lists(st.text("abé", max_size=9), min_size=1, max_size=5), st.integers(1, 3))
def test_texts_share_the_runs_of_characters_that_they_hold(texts, length):
    sets = [{t[i : i + length] for i in range(len(t) - length + 1)} for t in texts]
    runs = _runs(texts, length)
    assert (runs @ runs.T).toarray().tolist() == [
        [len(a & b) for b in sets] for a in sets
    ]


def test_copies_are_equal_in_x_and_y_but_for_row_numbers():
    rng = np.random.default_rng(0)
    X, y = rng.choice([0.5, 1.5, 2.5, np.nan], (80, 2)), rng.integers(2, size=80)
    families = copy_families(Dataset.read(np.c_[X, np.arange(80)], y))
    cells = np.nan_to_num(np.c_[X, y])
    assert np.array_equal(
        families[:, None] == families, (cells[:, None] == cells).all(axis=2)
    )


def test_random_splits_seldom_have_a_small_crossing_pvalue():
    rng = np.random.default_rng(0)
    dataset = Dataset.read(rng.normal(size=(300, 2))[rng.geometric(0.02, 300) % 300])
    pvalues = [
        crossing_pvalue(Split(dataset, *np.split(rng.permutation(300), [240])))
        for _ in range(400)
    ]
    assert np.mean(np.less(pvalues, 0.05)) <= 0.05 < np.mean(np.less(pvalues, 0.5))


def test_chance_is_the_number_of_equals_where_columns_are_independent():
    X = np.random.default_rng(0).binomial([1, 3, 30], [0.3, 0.5, 0.5], (4000, 3))
    X = np.c_[X, np.random.default_rng(1).integers(2000, size=4000)]
    equal, is_test = EqualRows(Dataset.read(X)), np.arange(4000) < 2000
    queries = equal.distinct(is_test)
    n_equal = (X[queries, None] == X[2000:]).all(axis=2).any(axis=1).sum()
    chances = equal.chances(queries, ~is_test).sum(axis=0)
    assert np.median(chances) == pytest.approx(n_equal, abs=3 * np.sqrt(n_equal))


@pytest.mark.parametrize(
    ("train", "test", "expected"),
    [
        ([800, 800], [160, 40], True),
        ([8000, 3000], [1600, 400], True),
        # Too small a change, too few rows, and labels that were flipped.
        ([80_000, 23_000], [16_000, 4000], False),
        ([40, 30], [16, 4], False),
        ([700, 900], [160, 40], False),
    ],
)
def test_a_resampled_training_side_is_evened_out(train, test, expected):
    assert is_evened_out(np.array(train), np.array(test)) == expected


@pytest.mark.parametrize(("smaller", "expected"), [(985, False), (970, True)])
def test_no_side_was_resampled_alone_if_the_classes_are_nearly_equal(smaller, expected):
    y = np.repeat([0, 1], [9500, 10 * smaller - 250]), np.repeat([0, 1], [500, 250])
    X = tuple(np.arange(len(side))[:, None] / 2 for side in y)
    assert is_training_resampled(Split.holdout(Dataset.of_sides(X, y))) == expected


@pytest.mark.parametrize(
    ("marked", "sizes", "expected"),
    [
        ((100, 340), (1000, 1000), True),
        ((100, 190), (1000, 1000), False),
        ((0, 8), (1000, 1000), False),
        # No sampler makes a class much the largest.
        ((100, 340), (1000, 1400), False),
    ],
)
def test_one_class_must_have_surely_more_marks(marked, sizes, expected):
    is_marked = (np.arange(1000) < np.c_[list(marked)]).ravel()
    found = class_with_excess(np.repeat([0, 1], 1000), is_marked, np.array(sizes))
    assert found == ((1, 0.34, 0.1) if expected else None)


@pytest.mark.parametrize(("crossing", "leaks"), [(11, False), (13, True)])
def test_crossing_copies_allow_for_five_folds(crossing, leaks):
    # Each pair crosses with chance 0.5: one in 2,048 for 11, and in 8,192 for 13.
    X = np.random.default_rng(0).normal(size=(4000, 2))
    X[2000 : 2000 + crossing] = X[:crossing]
    split = Split(Dataset.read(X), np.arange(2000), np.arange(2000, 4000))
    assert crossing_pvalue(split) < 1e-3
    assert (leaking_copies(split) is not None) == leaks
