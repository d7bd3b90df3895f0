"""`step` and `series` in `ForwardSplit`, and what a duration means."""

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.feature_selection import SequentialFeatureSelector
from sklearn.linear_model import Ridge

import sklearn_splitdiag as sd

YEAR = pd.DataFrame({"date": pd.date_range("2023-01-01", "2023-12-31")})


def folds(X, n_splits=3, **options):
    return list(sd.ForwardSplit(n_splits, **{"time": "date"} | options).split(X))


def shops(seed=0):
    spans = {"a": (0, 60), "b": (20, 90), "c": (5, 45)}
    X = pd.concat(YEAR[slice(*span)].assign(shop=shop) for shop, span in spans.items())
    return X.sample(frac=1, random_state=seed).reset_index(drop=True)


@settings(max_examples=40)
@given(
    size=st.integers(1, 30),
    step=st.integers(1, 40),
    gap=st.integers(0, 5),
    in_days=st.tuples(st.booleans(), st.booleans()),
)
def test_windows_end_a_step_apart(size, step, gap, in_days):
    spelled = [f"{n}D" if d else n for n, d in zip((size, step), in_days, strict=True)]
    found = folds(YEAR, 4, test_size=spelled[0], step=spelled[1], gap=gap)
    for (train, test), end in zip(found, 365 - step * np.arange(4)[::-1], strict=True):
        assert list(test) == list(range(end - size, end))
        assert list(train) == list(range(end - size - gap))


def test_a_step_of_months_follows_the_calendar():
    found = folds(YEAR, 11, test_size="1M", step="1 month")
    np.testing.assert_equal(found, folds(YEAR, 11, test_size="1M"))
    months = [
        set(YEAR.date[b].dt.month) for _, b in folds(YEAR, 9, test_size="3M", step="1M")
    ]
    assert months == [{m, m + 1, m + 2} for m in range(2, 11)]


@pytest.mark.parametrize(
    "options",
    [
        {"test_size": 10},
        {"test_size": 0.1, "gap": 2},
        {"test_size": "7D", "step": "3D", "max_train_size": "2W"},
        {"test_size": 5, "time": None},
    ],
)
def test_each_series_is_cut_as_it_would_be_alone(options):
    X = shops()
    found = folds(X, 2, series="shop", **options)
    for _, rows in X.groupby("shop"):
        for together, alone in zip(found, folds(rows, 2, **options), strict=True):
            for side, own in zip(together, alone, strict=True):
                assert list(side[np.isin(side, rows.index)]) == list(rows.index[own])
    assert "time" in options or X.date[found[0][0]].is_monotonic_increasing


def test_series_may_be_several_columns_or_an_index_level():
    X = shops()
    expected = folds(X, series="shop", test_size=5)
    crossed = X.assign(p=X.shop == "a", q=X.shop == "b")
    np.testing.assert_equal(folds(crossed, series=["p", "q"], test_size=5), expected)
    indexed = X.set_index(["shop", "date"])
    np.testing.assert_equal(folds(indexed, series="shop", test_size=5), expected)


def test_compare_splitters_does_not_take_staggered_series_for_an_overlap():
    X = shops().assign(x=np.random.default_rng(0).normal(size=170))
    cv = sd.ForwardSplit(1, time="date", series="shop", test_size=10)
    found = sd.compare_splitters([cv], X, columns="x", n_simulations=19, random_state=0)
    assert found.table["passed"].all()


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (
            {"series": "shop", "test_size": 15},
            "In series 'c': .* training window empty",
        ),
        ({"series": "shops"}, "Did you mean 'shop'"),
        ({"step": 0}, "step must be a number of rows"),
        ({"step": "1h", "test_size": "7D"}, "two folds test the same rows"),
        *(
            ({"gap": gap}, "gap must be a number of rows")
            for gap in (
                "1,5D",
                "1 000h",
                pd.offsets.SemiMonthEnd(),
                pd.offsets.Easter(),
                pd.DateOffset(day=1),
            )
        ),
    ],
)
def test_errors_name_the_option(options, message):
    with pytest.raises(ValueError, match=message):
        folds(shops(), **options)


@pytest.mark.parametrize(
    ("offset", "plain"),
    [("BMonthEnd", "1M"), ("BMonthBegin", "1M"), ("BQuarterEnd", "3M")],
)
def test_business_months_are_whole_months(offset, plain):
    found = folds(YEAR, test_size="20D", gap=getattr(pd.offsets, offset)())
    np.testing.assert_equal(found, folds(YEAR, test_size="20D", gap=plain))


@pytest.mark.parametrize(
    "container", [pd.DataFrame, pl.from_pandas, pa.table, pa.record_batch]
)
def test_a_timedelta_is_elapsed_time_and_a_day_follows_the_clock(container):
    hours = pd.date_range("2024-03-25", periods=215, freq="h", tz="Europe/Paris")
    X = container(pd.DataFrame({"date": hours}))
    for size, expected in ((pd.Timedelta("24h"), [24] * 4), ("1D", [24, 23, 24, 24])):
        assert [len(test) for _, test in folds(X, 4, test_size=size)] == expected


@pytest.mark.parametrize("container", [pa.array, pl.from_pandas])
def test_zoned_values_keep_their_zone(container):
    hours = pd.Series(
        pd.date_range("2024-02-20", "2024-03-31 23:00", freq="h", tz="Asia/Tokyo")
    )
    test = sd.diagnosed_train_test_split(
        np.arange(len(hours)), time=container(hours), test_size="1M"
    )[1]
    assert hours[test[0]] == pd.Timestamp("2024-03-01", tz="Asia/Tokyo")


@pytest.mark.parametrize(
    "splitter",
    [
        sd.ForwardSplit(time=0),
        sd.ForwardSplit(time="date"),
        sd.ForwardSplit(series=0),
        sd.DiagnosedTrainTestSplit(time=0),
        sd.DiagnosedKFold(sample_weight=0),
        sd.HashSplit(key=0),
        sd.SpatialKFold(coords=[0]),
        sd.CrossedSplit(by=[0]),
        sd.AdversarialSplit(by=0),
        sd.KennardStoneSplit(),
    ],
    ids=lambda splitter: type(splitter).__name__,
)
def test_labels_in_place_of_x_are_refused(splitter):
    y = np.random.default_rng(0).random(100, dtype=np.float32)
    with pytest.raises(ValueError, match=r"xgboost.cv .* list\(cv.split"):
        splitter.split(y, y.copy())


def test_a_feature_selector_cannot_make_a_feature_the_time():
    X = np.c_[np.arange(100), np.random.default_rng(0).normal(size=(100, 2))]
    selector = SequentialFeatureSelector(Ridge(), cv=sd.ForwardSplit(2, time=0))
    with pytest.raises(ValueError, match="SequentialFeatureSelector"):
        selector.fit(X, X[:, 1])
