"""How the search for leaks reads columns, on either side of each of its limits."""

import numpy as np
import pandas as pd
import pytest
from leaky import independent, search
from sklearn.model_selection import KFold

from sklearn_splitdiag._leaks.columns import holds_prose, is_row_number, is_whole
from sklearn_splitdiag._leaks.folds import stand_ins
from sklearn_splitdiag._leaks.rows import table_rows
from sklearn_splitdiag._schemes.split import Split
from sklearn_splitdiag._table.dataset import Dataset


def column(values):
    table = Dataset.read(pd.DataFrame({"v": values})).table
    return [*table.features, *table.text][0]


@pytest.mark.parametrize(
    ("words", "share", "repeats", "expected"),
    [
        (4, 1, 1, True),
        (3, 1, 1, False),
        (4, 0.4, 1, True),
        (4, 0.2, 1, False),
        (4, 1, 15, True),
        (4, 1, 30, False),
    ],
)
def test_prose_is_long_and_seldom_repeated(words, share, repeats, expected):
    texts = [f"t{k}" + " word" * (words - 1) * (k < 50 * share) for k in range(50)]
    assert holds_prose(column(texts * repeats)) == expected


@pytest.mark.parametrize(("letters", "expected"), [(20, True), (10, False)])
def test_a_long_run_of_letters_is_prose(letters, expected):
    bases = np.random.default_rng(0).choice(list("ACGT"), (50, letters))
    assert holds_prose(column([*map("".join, bases)])) == expected


@pytest.mark.parametrize(("step", "expected"), [(2, True), (4, False)])
def test_row_numbers_may_have_small_gaps(step, expected):
    assert is_row_number(column(step * np.arange(100))) == expected


@pytest.mark.parametrize("place", [0, 1, 12_345])
def test_one_fraction_anywhere_makes_a_column_not_whole(place):
    values = np.arange(20_000.0)
    assert is_whole(column(values))
    values[place] += 0.5
    assert not is_whole(column(values))


@pytest.mark.parametrize(("n_wild", "are_drawn_in"), [(8, True), (14, False)])
def test_only_the_wildest_targets_are_drawn_in(n_wild, are_drawn_in):
    X, y = independent(2000)
    y[:n_wild] = 1e6 + 0.5
    scaled = table_rows(Dataset.read(X, y)).y
    assert (scaled[n_wild:].std() > 0.5) == are_drawn_in


@pytest.mark.parametrize(
    ("n_rows", "n_test", "is_judged"), [(44, 10, True), (36, 10, False), (60, 6, False)]
)
def test_y_judges_only_enough_rows(n_rows, n_test, is_judged):
    X, y = independent(n_rows)
    leaks = search(X[n_test:], X[:n_test], y[n_test:], y[:n_test])
    assert ("target" in leaks.kinds) == is_judged


def test_small_folds_pool_to_a_fifth_unless_that_loses_their_training_rows():
    dataset = Dataset.read(np.arange(200.0)[:, None])
    small = [Split(dataset, *sides) for sides in KFold(40).split(range(200))]
    assert len(stand_ins(small)[0].test) == 40
    rows = np.arange(200)
    apart = [
        Split(dataset, rows[:100], rows[190:]),
        Split(dataset, rows[40:140], rows[180:190]),
    ]
    assert len(stand_ins(apart)) == 2
