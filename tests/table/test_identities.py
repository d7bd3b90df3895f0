"""Keys and groups: which rows are the same thing."""

from uuid import UUID

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import sklearn_splitdiag as sd
from sklearn_splitdiag._table.dataset import Dataset
from sklearn_splitdiag._table.groups import components_of_codes, read_groups


@settings(max_examples=40)
@given(st.lists(st.tuples(st.integers(-1, 8), st.integers(-1, 8)), min_size=1))
def test_components_are_those_of_the_literal_closure(rows):
    codes = np.array(rows).T
    linked = ((codes[:, None] == codes[..., None]) & (codes[:, None] >= 0)).any(axis=0)
    linked |= np.eye(len(rows), dtype=bool)
    for _ in range(6):
        linked = linked @ linked
    expected = pd.factorize(linked.argmax(axis=1))[0]
    np.testing.assert_equal(components_of_codes(len(rows), codes), expected)


@pytest.mark.parametrize("stray", ["Shop 7 ", " Shop 7", "Shop 7\t", "Shop 7\xa0"])
def test_labels_that_differ_by_spaces_are_refused_everywhere(stray):
    shops = [f"Shop {i % 20}" for i in range(99)] + [stray]
    X = pd.DataFrame({"shop": shops, "item": np.arange(100) % 7})
    for work in (
        lambda: sd.HashSplit(key="shop").split(X),
        lambda: sd.CrossedSplit(by=["shop", "item"]).split(X),
        lambda: sd.ForwardSplit(1, series="shop").split(X),
        lambda: sd.DiagnosedKFold().split(X, groups=X.shop.astype("category")),
        lambda: sd.diagnose_split(
            X[:99], X[99:], groups_train=shops[:99], groups_test=shops[99:]
        ),
    ):
        with pytest.raises(ValueError, match="differ only by spaces") as caught:
            work()
        assert f"'Shop 7' and {stray!r}" in str(caught.value)


def test_keys_that_are_all_padded_are_hashed_as_they_are():
    keys = pd.DataFrame({"key": [f"k{i}" for i in range(200)]})
    plain, padded = (
        next(sd.HashSplit(key="key").split(X))[1] for X in (keys, keys + " ")
    )
    assert set(plain) != set(padded)


BINARY = [bytes([0, i % 50, 200]) + b"\0" * (i // 50) for i in range(150)] + [b" "]


@pytest.mark.parametrize("container", [list, pd.Series, pl.Series, pa.array])
def test_binary_groups_are_kept_whole(container):
    X = np.zeros((151, 1))
    assert len(Dataset.read(X, groups=container(BINARY)).groups[1]) == 151
    sides = container(BINARY[:100]), np.array(BINARY[100:], dtype=object)
    dataset = Dataset.of_sides((X[:100], X[100:]), groups=sides)
    assert list(dataset.groups[1]) == BINARY
    assert len(dataset.take(np.arange(151)).groups[1]) == 151


@pytest.mark.parametrize("container", [pd.DataFrame, pl.DataFrame, pa.table])
def test_a_binary_keys_side_is_its_own(container):
    cv = sd.HashSplit(key="key", test_size=0.5)
    tested = {BINARY[i] for i in next(cv.split(container({"key": BINARY})))[1]}
    backwards = next(cv.split(container({"key": BINARY[::-1]})))[1]
    assert tested == {BINARY[::-1][i] for i in backwards} and 55 < len(tested) < 95


def test_uuids_in_numpys_bytes_keep_their_final_zeros():
    rng = np.random.default_rng(0)
    raw = [rng.bytes(15) + bytes([i % 4]) for i in range(200)]
    as_text = np.array([str(UUID(bytes=key)) for key in raw])
    expected, found = (
        next(sd.HashSplit(key=0).split(keys[:, None]))
        for keys in (as_text, np.array(raw))
    )
    np.testing.assert_equal(found, expected)


def test_a_key_may_have_either_byte_order():
    native, swapped = (
        next(
            sd.HashSplit(key="k").split(pd.DataFrame({"k": np.arange(50, dtype=kind)}))
        )
        for kind in ("<i4", ">i4")
    )
    np.testing.assert_equal(native, swapped)


def test_a_numpy_integer_is_a_name():
    X = pd.DataFrame({"a": np.arange(50)[::-1], "b": np.arange(50)})
    X.columns = pd.Index([np.int64(7), ("u", 1)], dtype=object)
    for time, latest in ((7, 0), (np.int64(7), 0), (("u", 1), 49)):
        assert next(sd.ForwardSplit(1, time=time).split(X))[1][-1] == latest


@pytest.mark.parametrize("twin", ["shop 1", "Shop  1", "Shop1"])
def test_labels_that_differ_by_case_or_inner_spaces_are_quoted(twin):
    X = pd.DataFrame({"k": ["Shop 1", twin, *"abcdef"], "x": range(8)})
    message = f"'Shop 1' and '{twin}'.*case"
    with pytest.warns(sd.SplitWarning, match=message):
        assert len(read_groups([X["k"]])[1]) == 8
    with pytest.warns(sd.SplitWarning, match=message):
        sd.HashSplit(key="k", test_size=0.5).split(X)


def test_groups_that_differ_by_type_are_quoted():
    with pytest.warns(sd.SplitWarning, match="7 and '7'"):
        read_groups([pd.Series([7, "7", 8])])
