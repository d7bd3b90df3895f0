"""`HashSplit`, whose rule may never change."""

import hashlib
from datetime import date
from decimal import Decimal
from uuid import UUID

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.linear_model import Ridge
from sklearn.model_selection import GridSearchCV

import sklearn_splitdiag as sd
from sklearn_splitdiag._table.inputs import Inputs
from sklearn_splitdiag._table.lookup import read_key


def held_out(X, **options):
    if isinstance(X, list | range):
        X = pd.DataFrame({"id": X})
    ((_, test),) = sd.HashSplit(key="id", **options).split(X)
    return sorted(test.tolist())


def test_pinned_values():
    """Checked with `printf ':7' | sha256sum`. A change here moves users' test sets."""
    assert held_out(range(30)) == [0]
    assert held_out(list("abcdefghé日"), test_size=0.5, salt="v2") == [1, 2, 4, 6, 9]


@settings(max_examples=30)
@given(
    keys=st.lists(st.text(st.characters(categories="LNP"), min_size=1), max_size=20),
    salt=st.text(max_size=5),
    share=st.floats(0.2, 0.8),
)
def test_the_rule_is_the_documented_one(keys, salt, share):
    keys = [*keys, *map(str, range(100))]
    digests = [hashlib.sha256(f"{salt}:{key}".encode()).digest() for key in keys]
    expected = [
        row
        for row, digest in enumerate(digests)
        if int.from_bytes(digest[:8], "big") < share * 2**64
    ]
    assert held_out(keys, salt=salt, test_size=share) == expected


@pytest.mark.parametrize(
    ("cell", "spelled"),
    [
        *((seven, "7") for seven in (7, 7.0, "7", b"7", Decimal("7.00"), np.int8(7))),
        *((half, "0.5") for half in (0.5, Decimal("0.50"))),
        ("007", "007"),
        (np.float32(0.1), "0.10000000149011612"),
        (-0.0, "0"),
        (True, "1"),
        (2**64 + 1, "18446744073709551617"),
        (UUID(int=1), "00000000-0000-0000-0000-000000000001"),
        (date(2024, 3, 1), "2024-03-01"),
        (pd.Timestamp("2024-03-01"), "2024-03-01"),
        (pd.Period("2024-03"), "2024-03-01"),
        (pd.Timestamp("2024-03-01 09:30", tz="Asia/Tokyo"), "2024-03-01T00:30:00"),
    ],
)
def test_pinned_spellings(cell, spelled):
    for dtype in (None, object, "category"):
        X = pd.DataFrame({"id": pd.Series([cell], dtype=dtype)})
        assert read_key("id", Inputs.whole(X))[1] == [spelled]


def test_every_container_and_type_gives_one_split():
    ids = np.arange(200)
    frame = pd.DataFrame({"id": ids})
    for X in (
        *(frame.astype(kind) for kind in (float, "float32", str, "Int64", "category")),
        frame.assign(x=0).set_index("id"),
        pd.DataFrame({"id": [(int, float, str)[i % 3](i) for i in ids]}, dtype=object),
        pl.DataFrame({"id": ids}),
        pl.DataFrame({"id": ids.astype(str)}).cast(pl.Categorical),
        pa.table({"id": ids * 1.0}),
    ):
        assert held_out(X) == held_out(frame)
    large = [2**62 + i for i in range(200)]
    assert held_out(pl.DataFrame({"id": large})) == held_out(list(map(str, large)))


def test_no_row_moves_as_the_table_changes():
    before = set(held_out(range(5000)))
    ids = np.random.default_rng(0).permutation(10_000)[100:]
    after = set(ids[held_out(ids.tolist())])
    assert after & set(range(5000)) == before & set(ids)
    assert before < set(held_out(range(5000), test_size=0.21))


@pytest.mark.parametrize("pattern", ["{}", "{}000", "customer_{:08}"])
def test_the_share_is_within_sampling_error_and_salts_are_independent(pattern):
    keys = [pattern.format(i) for i in range(20_000)]
    first, second = (set(held_out(keys, salt=salt)) for salt in ("", "1"))
    for found, share in ((first, 0.2), (second, 0.2), (first & second, 0.04)):
        assert abs(len(found) / 20_000 - share) < 3 * np.sqrt(share / 20_000)


@pytest.mark.parametrize(
    ("keys", "options", "message"),
    [
        ([1, None, 3], {}, "'id' is missing for 1 of the rows, first at position 1"),
        (["a", "b", " "], {}, "missing for 1"),
        ([1.0, 2.0**60], {}, "lost its last digits"),
        ([1.0, np.inf], {}, "holds inf"),
        ([(1, 2), (3, 4)], {}, "tuple objects"),
        ([[1], [2]], {}, "Make it a column of text"),
        ([5, 5, 5], {}, "side is empty"),
        ([1, 2], {"test_size": 1}, "must be a share"),
        ([1, 2], {"salt": None}, "salt must be a string"),
        ([1, 2], {"key": None}, "needs key="),
        ([1, 2], {"key": [1, 2]}, "Put the values in a column"),
    ],
)
def test_errors(keys, options, message):
    with pytest.raises(ValueError, match=message):
        sd.HashSplit(**{"key": "id"} | options).split(pd.DataFrame({"id": keys}))


def test_groups_that_the_key_parts_draw_a_warning():
    ids = np.arange(200)
    with pytest.warns(sd.SplitWarning, match="make the group the key"):
        sd.HashSplit(key=0).split(ids[:, None], groups=ids // 10)


def test_in_a_search_and_in_a_comparison():
    rng = np.random.default_rng(0)
    ids = np.repeat(np.arange(60), 20)
    X = pd.DataFrame(rng.normal(size=(60, 3))[ids], columns=list("abc")).assign(id=ids)
    search = GridSearchCV(Ridge(), {"alpha": [1e4, 0.1]}, cv=sd.HashSplit(key="id"))
    assert search.fit(X, X["a"]).best_params_ == {"alpha": 0.1}
    # Against a row-wise null every one of these would fail.
    splitters = [sd.HashSplit(key="id", salt=str(salt)) for salt in range(10)]
    comparison = sd.compare_splitters(splitters, X, n_simulations=99, random_state=0)
    assert comparison.table["passed"].sum() >= 8


def test_a_uuid_is_one_key_as_an_object_as_text_and_as_bytes():
    keys = [UUID(bytes=hashlib.md5(bytes([i])).digest()) for i in range(200)]
    stored = pa.table({"id": pa.array([key.bytes for key in keys], pa.binary(16))})
    forms = [keys, stored, stored.to_pandas(), pl.from_arrow(stored)]
    if hasattr(pa, "uuid"):
        typed = stored.cast(pa.schema({"id": pa.uuid()}))
        forms += [typed, typed.to_pandas(types_mapper=pd.ArrowDtype)]
    expected = held_out(list(map(str, keys)))
    assert all(held_out(form) == expected for form in forms)
    codes = [f"customer-{i:07}" for i in range(200)]
    assert held_out([code.encode() for code in codes]) == held_out(codes)
