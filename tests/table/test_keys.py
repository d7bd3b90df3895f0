"""The column that places each row in time."""

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from scipy import sparse

from sklearn_splitdiag._table.inputs import Inputs
from sklearn_splitdiag._table.times import read_time

DAYS = pd.Series(pd.to_datetime(["2021-03-02", "2021-03-01", "2021-03-05"]))
ZONED = DAYS.dt.tz_localize("Asia/Tokyo")
SPELLINGS = {
    "naive": pd.DataFrame({"t": DAYS}),
    "zoned": pd.DataFrame({"t": ZONED}),
    "periods": pd.DataFrame({"t": DAYS.dt.to_period("D")}),
    "dates": pd.DataFrame({"t": DAYS.dt.date}),
    "text": pd.DataFrame({"t": DAYS.astype(str)}),
    "zoned text": pd.DataFrame({"t": ZONED.astype(str)}),
    "categories": pd.DataFrame({"t": DAYS.astype("category")}),
    "text categories": pd.DataFrame({"t": DAYS.astype(str).astype("category")}),
    "index": pd.DataFrame({"x": 0}, index=pd.Index(ZONED, name="t")),
    "period index": pd.DataFrame(
        {"x": 0}, index=pd.PeriodIndex(DAYS, freq="D", name="t")
    ),
    "level": pd.DataFrame({"t": DAYS, "g": 1, "x": 0}).set_index(["g", "t"]),
    "polars": pl.from_pandas(pd.DataFrame({"t": ZONED})),
    "polars dates": pl.DataFrame({"t": DAYS.dt.date.tolist()}),
    "pyarrow": pa.table({"t": ZONED}),
    "arrow types": pa.table({"t": ZONED}).to_pandas(types_mapper=pd.ArrowDtype),
}


@pytest.mark.parametrize("name", SPELLINGS)
def test_every_spelling_of_dates_reads_alike_and_keeps_its_clock(name):
    time = read_time("t", Inputs.whole(SPELLINGS[name]))
    assert (time.kind, time.values.tolist()) == ("date", [86_400, 0, 4 * 86_400])
    assert time.origin.tz_localize(None) == pd.Timestamp("2021-03-01")


@pytest.mark.parametrize(
    ("X", "time"),
    [
        (pd.DataFrame({"year": ["2001", "1999", "2000"]}), "year"),
        (pd.DataFrame({"year": pd.Categorical([2001, 1999, 2000])}), -1),
        (np.array([[0, 2001], [0, 1999], [0, 2000]]), 1),
        (sparse.csr_array([[0, 2001], [0, 1999], [0, 2000]]), 1),
        (np.zeros((3, 2)), [2001, 1999, 2000]),
    ],
)
def test_years_are_numbers(X, time):
    assert read_time(time, Inputs.whole(X)).values.tolist() == [2001, 1999, 2000]


def test_two_sides_are_pooled_by_name_or_from_a_pair():
    train = pd.DataFrame({"t": [1, 2], "x": 0})
    data = Inputs.of_sides((train, train[["x", "t"]] + 2))
    for time in ("t", 0, ([1, 2], np.array([3, 4]))):
        assert read_time(time, data).values.tolist() == [1, 2, 3, 4]
    with pytest.raises(ValueError, match=r"\(train, test\) pair"):
        read_time(np.arange(4), data)
    with pytest.raises(ValueError, match="first at position 1 of the test rows"):
        read_time(([1, 2], [3, None]), data)


@pytest.mark.parametrize(
    ("cells", "time", "message"),
    [
        (DAYS.where(DAYS.index != 1), "t", "column 't' is missing for 1 .* position 1"),
        (["2021-03-01", "", "2021-03-02"], "t", "missing for 1"),
        ([None] * 3, "t", "missing for 3"),
        (["2021-03-01", "3/2/2021", "2021-03-02"], "t", "'3/2/2021'.*to_datetime"),
        ([True, False, True], "t", "not numbers or dates"),
        (DAYS, "when", "'when', which is not a column"),
        (DAYS, [1, 2, 3], "Put the values in a column"),
    ],
)
def test_errors_name_the_cause(cells, time, message):
    with pytest.raises(ValueError, match=message):
        read_time(time, Inputs.whole(pd.DataFrame({"t": cells})), takes_arrays=False)
