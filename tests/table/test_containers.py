"""Odd containers and types give the result of the plain table that they hold."""

import datetime
import pickle
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse
from sklearn.compose import make_column_selector
from sklearn.dummy import DummyRegressor
from tables import continuous, halves, mixed

import sklearn_splitdiag as sd
from sklearn_splitdiag._table.reading import read_columns

QUICK = {"n_simulations": 39, "random_state": 0}
X = continuous(80, 4)


def distances(*sides, **options):
    return [f(*sides, **options) for f in (sd.lambda_distance, sd.ks_distance)]


def assert_same(odd, plain, **options):
    expected = pytest.approx(distances(*halves(plain, 20)), rel=1e-5)
    assert distances(*halves(odd, 20), **options) == expected


def notes(*sides, **options):
    return " ".join(sd.diagnose_split(*sides, **QUICK, **options).notes)


def stacked(train, test):
    """Give what the caller's function gets for the two sides."""
    seen = []
    rows = np.arange(train.shape[0] + test.shape[0])
    sd.ks_distance(train, test, columns=lambda X: seen.append(X) or rows * 1.0)
    return seen[0]


@pytest.mark.parametrize(
    "pack",
    [
        lambda X: X.reshape(-1, 2, 2),
        lambda X: list(X.reshape(-1, 2, 2, 1)),
        lambda X: X.reshape(-1, 2, 2).tolist(),
        lambda X: pd.Series(list(X.reshape(-1, 2, 2))),
        lambda X: pd.DataFrame({"v": list(X[:, 1:]), "v[0]": X[:, 0]}),
        lambda X: pd.DataFrame({"v": map(tuple, X)}),
        lambda X: pl.DataFrame({"v": X}),
        lambda X: pl.DataFrame({"v": X.tolist()}),
        lambda X: pa.table({"v": pa.array(X.tolist(), pa.list_(pa.float32(), 4))}),
        lambda X: pa.table({"v": X.tolist()}).to_pandas(types_mapper=pd.ArrowDtype),
        lambda X: np.rec.fromarrays([X], [("v", float, 4)]),
    ],
)
def test_images_and_vectors_are_read_as_their_numbers(pack):
    assert_same(pack(X), X)


@pytest.mark.parametrize("frame", [pd.DataFrame, pl.DataFrame, pa.table])
def test_a_missing_vector_or_element_is_missing(frame):
    plain, cells = X.copy(), X.tolist()
    plain[3], plain[5, 1] = np.nan, np.nan
    cells[3], cells[5][1] = None, None
    assert_same(frame({"v": cells}), plain)


def test_vectors_of_different_lengths_are_refused():
    ragged = [row[: 2 + i % 3] for i, row in enumerate(X.tolist())]
    with pytest.raises(ValueError, match=r"'v'.*from 2 to 4.*columns="):
        sd.audit_split(*halves(pd.DataFrame({"v": ragged})))
    with pytest.raises(ValueError, match=r"^X.*from 2 to 4.*columns="):
        sd.audit_split(*halves(ragged))
    with pytest.raises(ValueError, match=r"^y.*from 2 to 4.*use_target=False"):
        sd.diagnosed_train_test_split(X, pd.Series(ragged))


@pytest.mark.parametrize("labels", [["a", "b", "c"], [7, 8, 9]])
@pytest.mark.parametrize(
    "pack",
    [list, pd.Series, pl.Series, pa.array, lambda y: list(map(set, y))],
)
def test_lists_of_labels_are_read_as_indicators(pack, labels):
    marks = X[:, :3] > 0
    y = pack([np.array(labels)[row].tolist() for row in marks])
    found = distances(*halves(X, 20), *halves(y, 20))
    assert found == pytest.approx(distances(*halves(X, 20), *halves(marks * 1, 20)))
    assert "lists of labels" in notes(*halves(X, 20), *halves(y, 20))


def test_sequences_of_tags_are_no_sets_of_labels():
    y = [["O"] * (2 + i % 3) + ["PER"] for i in range(80)]
    with pytest.raises(ValueError, match="use_target=False"):
        sd.diagnosed_train_test_split(X, y)


@pytest.mark.parametrize("criterion", ["lambda", "ks", "balanced"])
@pytest.mark.parametrize("kind", [str, Path])
def test_paths_are_split_on_their_labels(kind, criterion):
    paths, y = [kind(f"{i}.png") for i in range(80)], X[:, 0]
    splitter = sd.DiagnosedTrainTestSplit(criterion=criterion, **QUICK)
    train, test, *targets = splitter(paths, y)
    assert (len(test), {*train, *test}) == (20, set(paths))
    assert "y alone" in " ".join(splitter.diagnosis_.notes)
    assert sd.lambda_distance(train, test, *targets) == pytest.approx(
        sd.lambda_distance(*targets)
    )
    with pytest.raises(ValueError, match="nothing to compare"):
        sd.audit_split(train, test)


@pytest.mark.parametrize("pack", [list, np.array, pd.Series, pl.Series, pa.array])
def test_a_mask_needs_an_entry_for_each_column(pack):
    assert_same(X, X[:, [1, 3]], columns=pack([False, True] * 2))
    for length in (2, 6):
        with pytest.raises(ValueError, match=f"length {length}, but X has 4"):
            distances(*halves(X), columns=pack([False, True] * (length // 2)))


def test_a_labelled_mask_goes_by_its_labels():
    frame = pd.DataFrame(X, columns=list("abcd"))
    assert_same(frame, X[:, :1], columns=pd.Series([False] * 3 + [True], list("dcba")))


@pytest.mark.parametrize(
    "select",
    [
        make_column_selector("age|income"),
        lambda X: X.select_dtypes("number").columns,
        lambda X: X.columns.isin(["age", "income"]),
        lambda X: [0, 1],
    ],
)
def test_a_function_may_choose_columns(select):
    assert_same(mixed(), mixed()[["age", "income"]], columns=select)


@pytest.mark.parametrize("dtype", ["f4", "i2", "U3", "M8[D]"])
def test_masked_cells_are_missing(dtype):
    values = np.digitize(X, [-1, 0, 1]).astype(dtype)
    masked = np.ma.array(values, mask=np.arange(320).reshape(80, 4) % 7 == 0)
    plain = pd.DataFrame(values).mask(masked.mask)
    assert_same(masked, plain)
    assert_same(masked.reshape(80, 2, 2), plain, columns=lambda X: X)


@pytest.mark.parametrize(
    "kind", [sparse.csr_array, sparse.csc_array, sparse.csr_matrix]
)
def test_the_callers_code_gets_its_kind_of_sparse(kind):
    found = stacked(*halves(kind(X)))
    assert isinstance(found, sparse.sparray) == issubclass(kind, sparse.sparray)


@pytest.mark.parametrize("columns", [None, lambda X: X])
@pytest.mark.parametrize(
    "pack",
    [
        np.asarray,
        pd.DataFrame,
        pl.DataFrame,
        sparse.csr_array,
        lambda X: pd.DataFrame(X).convert_dtypes(),
        lambda X: pa.table({"a": X[:, 0], "b": X[:, 1]}),
    ],
)
def test_sides_are_compared_at_the_coarser_precision(pack, columns):
    values = np.resize([0.1, 0.7, 1.3], (60, 2))
    sides = pack(values), pack(values.astype("f4"))
    for train, test in (sides, sides[::-1]):
        assert sd.ks_distance(train, test, columns=columns) == 0
        assert "precision" in notes(train, test, columns=columns)
    assert "precision" not in notes(sides[1], sides[1])


def test_vectors_are_compared_at_the_coarser_precision():
    vectors = np.resize([0.1, 0.7, 1.3], (60, 2))
    sides = (pl.DataFrame({"v": vectors.astype(dtype)}) for dtype in ("f4", "f8"))
    assert sd.ks_distance(*sides) == 0


DAYS = np.resize(np.array(["0001-01-01", "2021-03-04", "9999-12-31"], "M8[D]"), 80)


@pytest.mark.parametrize(
    "pack",
    [np.asarray, np.ndarray.tolist, np.datetime_as_string, pl.Series, pa.array],
)
def test_open_ended_dates_and_durations_are_read_and_drawn(pack):
    assert_same(pack(DAYS), DAYS.astype(float))
    ax = sd.diagnose_split(*halves(pack(np.sort(DAYS)), 20), **QUICK).plot_columns()
    assert ax.get_xlim()[0] < 1 < 9999 < ax.get_xlim()[1] < 11_000
    if pack is not np.datetime_as_string:
        spans = (DAYS - DAYS[1]).astype("m8[ms]")
        assert_same(pack(spans), DAYS.astype(float))


def test_nanosecond_dates_may_span_all_their_range():
    ticks = np.random.default_rng(0).integers(-(2**63) + 1, 2**63, 80)
    assert_same(pd.Series(ticks.view("M8[ns]")).dt.tz_localize("UTC"), ticks * 1.0)
    close = pd.Timestamp("2020-01-01").value + ticks % 1000
    assert_same(close.view("M8[ns]"), ticks % 1000)


@given(st.lists(st.datetimes(), min_size=2, max_size=5))
def test_any_dates_are_their_seconds_since_1970(dates):
    expected = [
        (date - datetime.datetime(1970, 1, 1)).total_seconds() for date in dates
    ]
    spelled = [date.isoformat() for date in dates]
    for rest in (dates[1:], spelled[1:], np.array(dates[1:], "M8[us]")):
        (column,) = read_columns([dates[:1], rest], "X")
        assert column.values + column.offset == pytest.approx(expected, abs=1e-3)


def test_times_of_day_are_durations():
    minutes = np.arange(80) * 17
    assert_same([datetime.time(*divmod(m, 60)) for m in minutes], minutes)


TEXT = [
    pa.string(),
    pa.large_string(),
    pa.string_view(),
    pa.dictionary(pa.int8(), pa.string()),
    pa.dictionary(pa.int32(), pa.large_string()),
]


@pytest.mark.parametrize("ours", TEXT, ids=str)
@pytest.mark.parametrize("theirs", TEXT, ids=str)
def test_any_two_kinds_of_arrow_text_can_be_refitted(ours, theirs):
    def side(letters, kind):
        return pa.table({"a": X[:20, 0], "s": pa.array([*letters] * 10, kind)})

    def count(model, table, y):
        return table["s"].to_pylist().count("z")

    sides = side("xy", ours), side("yz", theirs), X[:20, 1], X[:20, 2]
    found = sd.diagnose_split(
        *sides, estimator=DummyRegressor(), scoring=count, n_refits=1, **QUICK
    ).performance
    assert (found.train_score, found.test_score) == (0, 10)


@pytest.mark.parametrize(
    ("train", "test"),
    [
        (
            pl.Series(["a"], dtype=pl.Enum(["a"])),
            pl.Series(["b"], dtype=pl.Enum(["b"])),
        ),
        (pl.Series(["a"], dtype=pl.Categorical), pl.Series(["b"])),
        (pl.Series([1], dtype=pl.Int8), pl.Series([2**62 + 1])),
        (pl.Series([None]), pl.Series(["b"])),
        (pl.Series(["a"]), pd.Series(["b", None])),
    ],
)
def test_polars_sides_of_two_types_keep_their_values(train, test):
    frames = (
        (pl if isinstance(s, pl.Series) else pd).DataFrame({"c": s})
        for s in (train, test)
    )
    expected = [None if pd.isna(cell) else cell for cell in (*train, *test)]
    assert stacked(*frames)["c"].to_list() == expected


def test_the_callers_code_gets_the_order_of_categories():
    train = pd.DataFrame({"g": pd.Categorical(["s", "m"], ["s", "m"], ordered=True)})
    test = pd.DataFrame({"g": pd.Categorical(["l"], ["s", "m", "l"], ordered=True)})
    assert stacked(train, test)["g"].max() == "l"


CODES = np.arange(80) * 7 % 16
WORDS = CODES.astype(str).tolist()


@pytest.mark.parametrize(
    ("column", "plain"),
    [
        (pl.Series([2**100 + int(c) for c in CODES], dtype=pl.Int128), CODES),
        (pa.chunked_array([WORDS], pa.string_view()), WORDS),
        (
            pd.Series(pd.arrays.ArrowExtensionArray(pa.array(WORDS, pa.string_view()))),
            WORDS,
        ),
        (CODES.astype(">i4"), CODES),
        (CODES.astype(">M8[s]"), CODES),
        (pd.Series(CODES.astype(">f8")), CODES),
    ],
)
def test_wide_integers_views_and_byte_orders(column, plain):
    def test_rows(values):
        frame = {pl.Series: pl.DataFrame, pa.ChunkedArray: pa.table}
        table = frame.get(type(values), pd.DataFrame)({"c": values})
        arrays = table, X[:, 0], values, np.arange(80)
        return [
            sd.diagnosed_train_test_split(*arrays, **QUICK, **options)[-1].tolist()
            for options in (
                {"stratify": "c"},
                {"groups": values, "columns": lambda _: X},
            )
        ]

    assert_same(column, plain)
    assert test_rows(column) == test_rows(plain)


@pytest.mark.parametrize("dtype", [float, object, "Int64", "string", "M8[s]"])
def test_a_missing_value_may_name_a_column(dtype):
    values = pd.Series([None] * 15 + [1, 2] * 32 + [None]).astype(dtype)
    frame = pd.get_dummies(values, dummy_na=True)
    name, sides = frame.columns[-1], halves(frame, 20)
    assert_same(frame, frame.to_numpy())
    assert_same(frame, values.isna(), columns=[name])
    audit = sd.audit_split(sides[0], sides[1].iloc[:, ::-1], **QUICK)
    assert frame[audit.flagged_columns[0]].sum() == 16
    assert audit.to_html().count("<svg") >= len(audit.flagged_columns)
    diagnosis = pickle.loads(pickle.dumps(sd.diagnose_split(*sides, **QUICK)))
    assert diagnosis.plot_columns([name]).get_title() == str(name)


class Dataset:
    """Has what shows of a Hugging Face dataset."""

    shape, column_names = (80, 1), ("a",)

    def __len__(self):
        return 80

    def __getitem__(self, row):
        return {"a": X[row, 0]}

    def to_pandas(self):
        return pd.DataFrame({"a": X[:, 0]})


@pytest.mark.parametrize(
    "call",
    [
        sd.diagnosed_train_test_split,
        sd.SplitDiagnostic().fit,
        lambda data: sd.audit_split(data, data),
        lambda data: sd.diagnosed_train_test_split(data, columns=Dataset.to_pandas),
    ],
)
def test_a_hugging_face_dataset_gets_its_remedy(call):
    with pytest.raises(TypeError, match=r"to_pandas\(\)"):
        call(Dataset())


def test_a_hugging_face_dataset_can_be_split_through_columns():
    cv = sd.DiagnosedKFold(2, columns=Dataset.to_pandas, **QUICK)
    assert [len(test) for _, test in cv.split(Dataset())] == [40, 40]


def test_an_array_is_matched_by_position_even_if_the_frames_names_collide():
    cells = np.add(np.random.default_rng(0).normal(size=(120, 3)), [0, 0, 50])
    train = pd.DataFrame(cells[:90], columns=["a", "a", "a (2)"])
    assert sd.ks_distance(train, cells[90:]) == sd.ks_distance(cells[:90], cells[90:])


def test_the_labels_of_a_nullable_index_are_plain_numbers():
    cells = np.random.default_rng(0).normal(size=(80, 3))
    X = pd.DataFrame(cells, pd.Index(range(80), dtype="Int64"))
    X.iloc[75] = 99
    first = sd.audit_split(X[:60], X[60:], leaks=False).influential_rows[0]
    assert (first, type(first)) == (75, int)
