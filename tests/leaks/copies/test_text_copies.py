"""Copies and near copies among texts, sequences and sparse rows."""

import numpy as np
import pandas as pd
import pytest
from leaky import causes, held_out, independent, search, split, texts
from scipy import sparse


@pytest.mark.parametrize("edit", [str.upper, lambda text: "other" + text[5:]])
def test_edited_texts_are_near_copies(edit):
    every = texts()
    assert not search(every[:240], every[240:]).found
    leaks = search(every[:240], [*map(edit, every[:6]), *every[246:]])
    assert leaks.findings[["kind", "share"]].to_numpy().tolist() == [
        ["near_copies", 0.1]
    ]
    assert leaks.pairs["test_row"].equals(leaks.pairs["train_row"])


def test_sparse_rows_have_copies_and_near_copies():
    X = sparse.csr_array(sparse.random(300, 500, density=0.04, random_state=0))
    assert not search(X[:240], X[240:]).found
    assert causes(search(X[:240], X[230:])) == [("copies", None)]
    assert causes(search(X[:240], X[230:] * 1.01)) == [("near_copies", None)]


def test_repeated_descriptions_beside_other_text_are_no_near_copies():
    every = texts()
    X = pd.DataFrame({"title": every, "medium": np.resize(texts(40, seed=1), 300)})
    assert not search(*split(X)).found


def sequences(letters, length, n=300):
    return np.random.default_rng(0).choice(list(letters), (n, length))


@pytest.mark.parametrize(
    ("letters", "length", "every"),
    [
        ("ACGT", 20, 20),
        ("ACGT", 50, 25),
        ("acgu", 400, 12),
        ("ACDEFGHIKLMNPQRSTVWY", 80, 8),
    ],
)
@pytest.mark.parametrize("beside_numbers", [False, True])
def test_sequences_have_copies_and_near_copies(letters, length, every, beside_numbers):
    rows = sequences(letters, length)

    def found(test):
        X = pd.DataFrame({"dna": [*map("".join, np.vstack([rows[:240], test]))]})
        X = X.assign(x=np.arange(300) % 240 % 7) if beside_numbers else X
        return search(X[:240], X[240:])

    assert not found(rows[240:]).found
    assert causes(found(np.vstack([rows[:9], rows[249:]]))) == [("copies", None)]
    mutated = rows[:9].copy()
    mutated[:, ::every] = rows[240:249, ::every]
    mutated[:, 0] = "n"
    leaks = found(np.vstack([np.roll(mutated, 2, axis=1), rows[249:]]))
    assert causes(leaks) == [("near_copies", "dna")]
    assert (leaks.pairs["test_row"] - leaks.pairs["train_row"] == 240).all()


def test_large_families_of_sequences_are_near_copies():
    family = np.arange(600) % 30
    rows, noise = sequences("ACGT", 200, 30)[family], sequences("CGTA", 200, 600)
    is_changed = np.random.default_rng(1).random(rows.shape) < 0.06
    X = [*map("".join, np.where(is_changed, noise, rows))]
    assert causes(search(*split(X))) == [("near_copies", None)]
    assert not search(*held_out(np.array(X), family % 2, family)).found


def test_names_and_ids_are_no_sequences():
    rng = np.random.default_rng(0)
    X, y = independent()
    ids = [rng.bytes(16).hex() for _ in range(450)]
    rows = np.r_[0:400, 0:50]
    X, y = X.iloc[rows].assign(key=ids), y.iloc[rows]
    assert causes(search(*split(X, y))) == [("copies", None)]


def test_short_texts_repeat_by_nature():
    assert not search(
        *split([*texts(), *[f"thanks {i // 2}" for i in range(60)]])
    ).found


@pytest.mark.parametrize(("n_changed", "expected"), [(1, True), (5, False)])
def test_a_text_is_a_near_copy_if_most_of_it_is_kept(n_changed, expected):
    every, other = texts(), texts(seed=1)
    edited = [
        a[: 6 * n_changed] + b[6 * n_changed :]
        for a, b in zip(other, every, strict=True)
    ]
    assert search(every[:240], [*edited[:30], *every[270:]]).found == expected


@pytest.mark.parametrize(("n_entries", "expected"), [(5, False), (12, True)])
def test_sparse_rows_with_few_entries_are_no_near_copies(n_entries, expected):
    rng = np.random.default_rng(0)
    X = rng.permuted(np.tile(np.arange(600) < n_entries, (300, 1)), axis=1)
    X = sparse.csr_array(X * rng.random(X.shape))
    assert search(X[:240], X[230:] * 1.01).found == expected


@pytest.mark.parametrize(("length", "expected"), [(29, False), (59, True)])
def test_only_long_texts_beside_other_columns_are_content(length, expected):
    every = [text[:length] for text in texts()]
    every[-20:] = map(str.upper, every[:20])
    X = independent(300)[0].assign(text=every)
    assert search(X[:240], X[240:]).found == expected
