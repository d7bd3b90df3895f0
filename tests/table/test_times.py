"""Dates as people store them: as text, as digits, and in the index."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import sklearn_splitdiag as sd
from sklearn_splitdiag._table.dataset import Dataset
from sklearn_splitdiag._table.times import read_clocks

DAYS = pd.date_range("2021-01-01", periods=400)[::-1]
SECONDS = DAYS.as_unit("s").astype("int64").to_numpy()


def seconds(column):
    assert column.kind == "date"
    return column.values + column.offset


def time_of(cells):
    return Dataset.read(pd.DataFrame({"t": cells}), time="t").time


@pytest.mark.parametrize(
    "spelling",
    [
        "%Y/%m/%d",
        "%Y.%m.%d",
        "%d %b %Y",
        "%d-%b-%Y",
        "%d%b%Y",
        "%B %d, %Y",
        "%a, %d %b %Y %H:%M:%S GMT",
        "%Y/%m/%d %I:%M %p",
        " %Y-%m-%d %H:%M:%S UTC",
        "%Y%m%d",
        "%Y%m%d%H%M%S",
    ],
)
def test_text_that_reads_one_way_is_a_date(spelling):
    np.testing.assert_equal(seconds(time_of(DAYS.strftime(spelling))), SECONDS)


@settings(max_examples=25)
@given(start=st.dates(pd.Timestamp("1900").date(), pd.Timestamp("2100").date()))
def test_year_first_integers_are_the_dates_that_pandas_reads(start):
    moments = pd.date_range(start, periods=60, freq="17h")
    for layout in ("%Y%m", "%Y%m%d", "%Y%m%d%H", "%Y%m%d%H%M"):
        text = moments.strftime(layout)
        expected = pd.to_datetime(text, format=layout).as_unit("s").astype("int64")
        np.testing.assert_equal(seconds(time_of(text.astype("int64"))), expected.values)


@pytest.mark.parametrize("kind", [str, "int64", float, "category"])
@pytest.mark.parametrize("layout", ["%d%m%Y", "%m%d%Y", "%m%Y", "%m%d%y", "%d%m%Y%H%M"])
def test_digits_with_the_year_last_are_refused_with_their_format(layout, kind):
    with pytest.raises(ValueError, match=f'not in time order.*format="{layout}"'):
        time_of(pd.Series(DAYS.strftime(layout)).astype(kind))


@pytest.mark.parametrize("spelling", ["%d/%m/%Y", "%m/%d/%y", "%d-%b-%y", "%Y/%d/%m"])
def test_other_text_is_refused(spelling):
    with pytest.raises(ValueError, match="can be read in only one way"):
        time_of(DAYS.strftime(spelling))


@pytest.mark.parametrize("step", [1, 10, 50])
@pytest.mark.parametrize("count", [90, 1000])
@pytest.mark.parametrize(
    "start", [0, 1990, 10_325, 12_000, 101_000, 1_012_000, 20_210_101]
)
def test_a_counter_stays_a_number(start, count, step):
    assert time_of(start + np.arange(0, count, step)).kind == "number"


@pytest.mark.parametrize(
    ("cells", "parsing"),
    [
        (DAYS, ""),
        (DAYS.to_period("D"), ""),
        (DAYS.strftime("%d %b %Y"), ""),
        (DAYS.strftime("%Y%m%d"), ""),
        (DAYS.strftime("%Y%m%d").astype("int64"), ""),
        (DAYS.strftime("%d%m%Y").astype("int64"), 'format="%d%m%Y"'),
        (DAYS.strftime("%d/%m/%Y"), 'format="%d/%m/%Y"'),
        (DAYS.strftime("%m/%d/%Y %H:%M"), 'format="%m/%d/%Y %H:%M"'),
        (SECONDS, ""),
        (SECONDS * 10**9, ""),
    ],
)
@pytest.mark.parametrize("level", [None, 0, 1])
def test_time_is_found_in_a_column_or_in_the_index(cells, parsing, level):
    X = pd.DataFrame({"id": np.arange(400) + 50_000, "t": cells, "x": np.arange(400.0)})
    if level is not None:
        X = X.set_index(["id", "t"][1 - level :])
    found, *_ = read_clocks(Dataset.of_sides((X[:300], X[300:])))
    assert (found.column.name, found.level) == ("t", level)
    assert (found.parsing, found.is_certain) == (parsing, True)
    np.testing.assert_equal(seconds(found.column), SECONDS)


def test_a_named_time_is_the_only_candidate():
    X = pd.DataFrame({"a": DAYS, "b": np.arange(400)})
    (found,) = read_clocks(Dataset.read(X, time="b"))
    assert found.column.name == "b"


def test_six_digits_are_read_in_the_order_that_spans_least():
    dates = pd.date_range("2021-01-01", periods=700)
    cv = sd.ForwardSplit(3, time="date")
    with pytest.raises(ValueError, match="%d%m%y"):
        cv.split(pd.DataFrame({"date": dates.strftime("%d%m%y")}))
    folds = cv.split(pd.DataFrame({"date": dates.strftime("%y%m%d")}))
    assert all(train.max() < test.min() for train, test in folds)


RNG = np.random.default_rng(0)
BELL = RNG.normal(12, 1.5, 400)


@pytest.mark.parametrize(
    ("columns", "expected"),
    [
        ({"q": SECONDS}, ("certain", False)),
        ({"q": SECONDS + np.arange(400)}, ("likely", False)),
        ({"q": SECONDS // 3 - 7}, ("likely", False)),
        ({"q": SECONDS // 6}, ("possible", False)),
        ({"q": SECONDS * 2}, ("possible", False)),
        ({"month": DAYS.month, "day": DAYS.day}, ("likely", True)),
        ({"Year": DAYS.year, "DayOfYear": DAYS.day_of_year}, ("likely", True)),
        ({"month": DAYS.month, "day_of_week": DAYS.day_of_week + 1}, None),
        ({"month": DAYS.month + 12, "day": DAYS.day}, None),
        ({"fiscal_year": DAYS.year}, ("likely", True)),
        ({"store": np.arange(400) % 10 + 1901}, ("possible", False)),
        ({"reaction_time": BELL}, ("possible", True)),
        ({"time": np.arange(400) % 30}, None),
        ({"time": np.arange(400) % 60}, ("possible", True)),
        (
            {"q": np.arange(400) + 80 * np.sin(np.arange(400) / 127) / 2},
            ("possible", False),
        ),
        ({"q": np.linspace(0, 1, 400) ** 1.7}, None),
        ({"date_of_birth": DAYS}, ("likely", False)),
        ({"year": np.arange(400) % 30 + 63}, ("possible", True)),
        ({"protime": BELL}, None),
        ({"salary": 600 * (4 * BELL).round() ** 2}, None),
    ],
)
def test_how_sure_a_clock_is_does_not_depend_on_order(columns, expected):
    X = pd.DataFrame(columns).assign(x=BELL[::-1])
    for table in (X, X.sample(frac=1, random_state=0).iloc[:, ::-1]):
        found = [(c.sureness, c.is_named) for c in read_clocks(Dataset.read(table))]
        assert found == ([expected] if expected else [])


def test_the_parts_of_a_date_are_in_the_order_of_time():
    X = pd.DataFrame({"day": DAYS.day, "year": DAYS.year, "month": DAYS.month})
    (clock,) = read_clocks(Dataset.read(X))
    assert clock.parts == ("year", "month", "day")
    assert (np.diff(clock.column.values) < 0).all()
