"""The fast paths of the search, against their literal definitions."""

import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from sklearn_splitdiag._leaks.copies.exact import copy_families, crossing_pvalue
from sklearn_splitdiag._leaks.copies.texts import _runs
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
