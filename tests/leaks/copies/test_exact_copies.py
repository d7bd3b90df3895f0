"""Equal rows are a leak, unless chance or a few accidents give them."""

import numpy as np
import pandas as pd
import pytest
from leaky import causes, independent, search, split
from scipy import sparse
from tables import real

from sklearn_splitdiag._leaks.copies.exact import EqualRows
from sklearn_splitdiag._table.dataset import Dataset


def test_copies_are_counted_exactly_and_paired_by_the_users_index():
    X, _ = independent()
    train, test = X[:300], pd.concat([X[300:], X[:25].set_axis(range(1000, 1025))])
    leaks = search(train.assign(id=range(300)), test.assign(id=range(300, 425)))
    assert leaks.findings["share"].tolist() == [25 / 125]
    assert len(leaks.pairs) == 10
    assert (leaks.pairs["test_row"] - leaks.pairs["train_row"] == 1000).all()


@pytest.mark.parametrize(
    "code",
    [
        lambda X: X,
        pd.get_dummies,
        lambda X: sparse.csr_array(pd.get_dummies(X).to_numpy(float)),
    ],
)
def test_a_table_of_few_distinct_rows_has_no_copies(code):
    rng = np.random.default_rng(0)
    X = pd.DataFrame(
        {
            name: rng.integers(k, size=1500).astype(str)
            for name, k in zip("abc", (2, 4, 70), strict=True)
        }
    )
    leaks = search(*split(code(X), rng.integers(2, size=1500)))
    assert not leaks.found


def test_one_very_common_row_is_no_copy():
    X, y = independent()
    X[:150], y[:150] = 0, 0
    assert "copies" not in set(search(*split(X, y)).findings["kind"])


def test_a_few_copies_count_only_if_the_split_put_them_across():
    X, y = (part.to_numpy(copy=True) for part in independent(5000))
    X[-8:], y[-8:] = X[:8], y[:8]
    leaks = search(X[:4000], X[4000:], y[:4000], y[4000:])
    assert leaks.findings[["kind", "share"]].to_numpy().tolist() == [["copies", 0.008]]
    assert not search(*split(X, y)).found


def test_people_who_answer_the_same_questions_are_no_copies():
    rng = np.random.default_rng(0)
    questions = rng.normal(size=(60, 4))[rng.integers(60, size=900)]
    answers = (questions[:, 0] + rng.normal(size=900) > 0).astype(int)
    assert "copies" not in dict(causes(search(*split(questions, answers))))


def test_choices_that_repeat_by_habit_are_a_condition():
    X = real("Ecdat", "Yogurt")
    y = X.pop("price.dannon")
    leaks = search(*split(X, y))
    assert "copies" not in dict(causes(leaks))
    assert any("repeat" in condition for condition in leaks.conditions)
    twice = search(*split(pd.concat([X, X]), pd.concat([y, y])))
    assert "copies" in dict(causes(twice))


@pytest.mark.parametrize(("n_pairs", "expected"), [(14, True), (7, False)])
def test_a_few_accidental_duplicates_are_no_excess(n_pairs, expected):
    X = independent(2000)[0]
    table = Dataset.read(pd.concat([X, X[:n_pairs]]))
    assert bool(EqualRows(table).excess) == expected


def test_the_values_of_one_variable_are_no_copies():
    assert not search(*split(real("datasets", "faithful")[["waiting"]])).found
    assert not search(*split(real("nlme", "Oxboys")[["age", "Occasion"]])).found


@pytest.mark.parametrize(("n_pairs", "expected"), [(3, True), (2, False)])
def test_it_takes_three_accidental_duplicates_in_a_short_table(n_pairs, expected):
    X = independent(100)[0]
    table = Dataset.read(pd.concat([X, X[:n_pairs]]))
    assert bool(EqualRows(table).excess) == expected


@pytest.mark.parametrize(("n_copies", "expected"), [(200, True), (80, False)])
def test_copies_must_be_several_times_chance(n_copies, expected):
    X = np.random.default_rng(0).integers(55, size=(2500, 3))
    table = Dataset.read(np.r_[X, X[:n_copies]])
    assert bool(EqualRows(table).excess) == expected


@pytest.mark.parametrize("first", [np.nan, np.inf, 0.5])
def test_copies_are_found_whatever_their_first_column_holds(first):
    X = independent(100)[0].to_numpy(copy=True)
    X[:10, 0] = first + X[:10, 0]
    assert EqualRows(Dataset.read(X)).n_repeats == 0
    assert EqualRows(Dataset.read(np.r_[X, X[:10]])).n_repeats == 10
