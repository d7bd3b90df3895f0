"""Splits along time: `ForwardSplit`, and `time=` on the holdouts."""

import pickle
from datetime import timedelta

import numpy as np
import pandas as pd
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn import config_context
from sklearn.compose import make_column_transformer
from sklearn.linear_model import LassoCV, Ridge
from sklearn.model_selection import GridSearchCV, TimeSeriesSplit, train_test_split
from sklearn.pipeline import make_pipeline

import sklearn_splitdiag as sd

DAY = pd.Timedelta(days=1)


def dated(start="2023-01-01", end="2023-12-31", **options):
    dates = pd.date_range(start, end, **options)
    noise = np.random.default_rng(0).normal(size=len(dates))
    return pd.DataFrame({"date": dates, "x": noise})


def sizes(X, n_splits=3, **options):
    cv = sd.ForwardSplit(n_splits, time="date", **options)
    return [(len(train), len(test)) for train, test in cv.split(X)]


@settings(max_examples=150)
@given(
    n=st.integers(3, 60),
    n_splits=st.integers(2, 6),
    test_size=st.none() | st.integers(1, 12),
    gap=st.integers(0, 8),
    most=st.none() | st.integers(1, 30),
    form=st.sampled_from(["row order", "shuffled", "durations"]),
)
def test_regular_rows_give_time_series_splits_folds(
    n, n_splits, test_size, gap, most, form
):
    options = {"test_size": test_size, "gap": gap, "max_train_size": most}
    X = dated(end=None, periods=n)
    reference = TimeSeriesSplit(n_splits, **options)
    if form == "durations":
        options = {k: None if v is None else f"{v}D" for k, v in options.items()}
    if form != "row order":
        X, options = X.sample(frac=1, random_state=n), options | {"time": "date"}
    cv = sd.ForwardSplit(n_splits, **options)
    try:
        expected = list(reference.split(X))
    except ValueError:
        with pytest.raises(sd.SplitError, match="empty"):
            cv.split(X)
    else:
        found = [tuple(X.index.to_numpy()[rows] for rows in f) for f in cv.split(X)]
        np.testing.assert_equal(found, expected)


@settings(max_examples=60)
@given(
    seed=st.integers(0, 2**31),
    test_size=st.sampled_from([None, 30, 0.1, "20D", "1M"]),
    gap=st.integers(0, 9),
    most=st.none() | st.integers(60, 200),
    has_groups=st.booleans(),
)
def test_training_is_every_row_that_the_rules_allow(
    seed, test_size, gap, most, has_groups
):
    rng = np.random.default_rng(seed)
    date = pd.Timestamp("2020-01-01") + pd.Series(rng.integers(300, size=400)) * DAY
    X = pd.DataFrame({"date": date, "known": date + rng.integers(15, size=400) * DAY})
    groups = rng.integers(300, size=400) if has_groups else np.arange(400)
    cv = sd.ForwardSplit(
        3,
        time="date",
        test_size=test_size,
        gap=f"{gap}D",
        max_train_size=most and f"{most}D",
        label_end="known",
    )
    folds = list(cv.split(X, groups=groups if has_groups else None))
    tested = np.concatenate([test for _, test in folds])
    assert sorted(tested) == list(np.flatnonzero(date >= date[tested[0]]))
    for train, test in folds:
        cut = date[test].min()
        allowed = (date < cut - gap * DAY) & (X["known"] < cut)
        allowed &= date >= cut - (gap + (most or 999)) * DAY
        allowed &= ~np.isin(groups, groups[test])
        assert sorted(train) == list(np.flatnonzero(allowed))
        assert date[np.r_[train, test]].is_monotonic_increasing
        assert date.between(cut, date[test].max()).sum() == len(test)


@given(counts=st.lists(st.integers(1, 40), min_size=4, max_size=12))
def test_lumpy_dates_stay_whole_and_leave_no_fold_empty(counts):
    time = np.repeat(np.arange(len(counts)), counts)
    for train, test in sd.ForwardSplit(3, time=0).split(time[:, None]):
        assert time[train].max() < time[test].min()


def test_sizes_in_rows_round_to_dates_on_the_safe_side():
    X = pd.DataFrame({"date": np.repeat(np.arange(10), 10)})
    assert sizes(X, 2, test_size=18, gap=1, max_train_size=39) == [(30, 20)] * 2


@pytest.mark.parametrize(
    "month", ["1M", "1 month", "MS", pd.DateOffset(months=1), pd.offsets.MonthEnd()]
)
def test_a_month_is_a_calendar_month(month):
    daily = dated(end="2023-04-30")
    assert sizes(daily, test_size=month) == [(31, 28), (59, 31), (90, 30)]
    hourly = dated(end="2023-04-30 17:00", freq="h")
    assert [n for _, n in sizes(hourly, test_size=month)] == [672, 744, 714]
    for freq in ("MS", "ME"):
        monthly = dated("2021-01-01", "2023-02-28", freq=freq)
        found = sizes(monthly, 12, test_size=month, gap=month, max_train_size="3M")
        assert found == [(3, 1)] * 12


@pytest.mark.parametrize(
    "week",
    [
        "7D",
        "1W",
        "168h",
        "P7D",
        timedelta(7),
        np.timedelta64(7, "D"),
        pd.offsets.Week(),
    ],
)
def test_every_spelling_of_a_week(week):
    assert sizes(dated(), 1, test_size=week, gap=week) == [(351, 7)]


def test_business_days_and_fractions_of_a_second():
    assert sizes(dated(freq="B"), 1, test_size="10B") == [(250, 10)]
    ticks = dated(end=None, periods=100, freq="100ms")
    assert sizes(ticks, test_size="700ms", gap="300ms")[0] == (76, 7)


@pytest.mark.parametrize("end", ["2023-03-31", "2023-10-31"])
@pytest.mark.parametrize("size", ["7D", "1M"])
def test_zones_and_daylight_saving_do_not_move_a_fold(end, size):
    X, options = dated("2022-06-01", end), {"test_size": size, "gap": size}
    local = X.assign(date=X["date"].dt.tz_localize("Europe/Berlin"))
    for other in (
        local,
        pl.from_pandas(local),
        X.assign(date=X["date"].dt.tz_localize("UTC").dt.tz_convert("Europe/Berlin")),
        X.assign(date=X["date"].dt.to_period("D")),
        X.assign(date=X["date"].astype(str)),
        X.set_index("date"),
    ):
        assert sizes(other, **options) == sizes(X, **options)


def test_years_and_ordered_labels():
    X = pd.DataFrame({"date": np.repeat(np.arange(2000, 2010), 3)})
    assert sizes(X, 2, test_size="2Y", gap="1Y") == [(15, 6), (21, 6)]
    decimal = pd.DataFrame({"date": (2000 + np.arange(48) / 12).round(3)})
    assert sizes(decimal, 2, test_size="5M") == [(38, 5), (43, 5)]
    seasons = pd.Categorical(["fall", "spring", "summer"], ["spring", "summer", "fall"])
    folds = sd.ForwardSplit(2, time=0).split(pd.DataFrame({"s": seasons.as_ordered()}))
    assert [test.tolist() for _, test in folds] == [[2], [0]]


def test_a_target_that_is_never_known_stays_out_of_training():
    X = dated().assign(known=lambda X: X["date"].astype(str))
    X.loc[:9, "known"] = "9999-12-31"
    assert sizes(X, 1, test_size=5, label_end="known") == [(350, 5)]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"test_size": "7D"}, "fold 1 of 3 is empty: .* 2023-11-30 and 2023-12-20"),
        ({"test_size": "6M"}, "fold 1 of 3 leaves the training window empty"),
        ({"test_size": "9999Y"}, "leaves the training window empty"),
        ({"gap": "1Y"}, "training window of fold 1 of 3 is empty: the gap"),
        ({"max_train_size": "1h"}, "Raise max_train_size"),
        ({"n_splits": 400}, r"too few distinct values \(346\) for n_splits=400"),
        ({"n_splits": 0}, "n_splits must be"),
        ({"label_end": "x"}, "label_end 'x' holds numbers"),
        ({"label_end": "late"}, "none of its 88 targets was known"),
        ({"label_end": "date", "time": None}, "Pass time= as well"),
        ({"time": "x", "gap": "1D"}, "gap='1D' needs dates"),
        *(
            ({"test_size": size}, "test_size must be a number of rows")
            for size in (0, -3, 1.5, True, "soon", "7", "-2D", "0D", "P1M", "NaT", [1])
        ),
    ],
)
def test_errors_name_the_window_or_the_option(options, message):
    X = dated().drop(range(334, 353)).assign(late=pd.Timestamp("2030-01-01"))
    with pytest.raises(ValueError, match=message):
        sd.ForwardSplit(**{"n_splits": 3, "time": "date"} | options).split(X)


def test_groups_that_span_the_whole_series_are_refused():
    with pytest.raises(sd.SplitError, match="leave groups out"):
        sd.ForwardSplit().split(dated(), groups=np.arange(365) % 3)


@pytest.mark.parametrize("routing", [False, True])
def test_searches(routing):
    X = dated().sample(frac=1, random_state=0)
    cv = sd.ForwardSplit(3, time="date", test_size="1M")
    model = make_pipeline(make_column_transformer(("passthrough", ["x"])), Ridge())
    with config_context(enable_metadata_routing=routing):
        search = GridSearchCV(model, {"ridge__alpha": [1e4, 0.1]}, cv=cv)
        search.fit(X, X["x"], groups=np.arange(365))
    assert (search.n_splits_, search.best_params_) == (3, {"ridge__alpha": 0.1})
    numbers = np.c_[X.index, X["x"]]
    lasso = LassoCV(cv=sd.ForwardSplit(2, time=0)).fit(numbers, X["x"])
    assert lasso.mse_path_.shape[1] == 2


def test_plot_draws_each_side_of_each_fold_where_it_lies():
    X = pd.DataFrame({"$t$": np.arange(100)})
    ax = sd.ForwardSplit(2, time="$t$", test_size=10, gap=5).plot(X)
    spans = [bar.get_paths()[0].get_extents().intervalx for bar in ax.collections]
    expected = [[0, 75], [0, 85], [80, 90], [90, 100]]
    np.testing.assert_allclose(np.add(spans, 0.5), expected)
    assert ax.get_xlabel() == "$t$"
    ax = sd.ForwardSplit(time="date").plot(dated(tz="Asia/Tokyo"))
    assert ax.collections[0].get_paths()[0].vertices[0, 0] == 19358 - 0.5


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"test_size": 0.07},
        {"test_size": 30},
        {"train_size": 0.6},
        {"train_size": 0.8, "test_size": 0.2},
    ],
)
def test_the_holdout_is_the_latest_rows_at_scikit_learns_sizes(options):
    X = dated(end=None, periods=100)
    expected = train_test_split(X, shuffle=False, **options)
    shuffled = X.sample(frac=1, random_state=0)
    for time in ("date", 0, shuffled["date"].to_numpy()):
        found = sd.diagnosed_train_test_split(shuffled, time=time, **options)
        for side, reference in zip(found, expected, strict=True):
            pd.testing.assert_frame_equal(side, reference)


def test_a_smaller_training_side_is_the_rows_just_before_the_cut():
    train, test = sd.diagnosed_train_test_split(
        dated(), time="date", test_size="1M", train_size=30
    )
    assert (set(train["date"].dt.month), len(train), len(test)) == ({11}, 30, 31)


def test_three_parts_follow_one_another_and_share_no_group():
    X = dated()
    parts = sd.diagnosed_train_val_test_split(
        X, time="date", val_size="2M", test_size="1M"
    )
    assert [len(part) for part in parts] == [273, 61, 31]
    weeks = np.arange(365) // 7
    parts = sd.diagnosed_train_val_test_split(X, weeks, time="date", groups=weeks)
    assert [(part.min(), part.max()) for part in parts[3:]] == [
        (0, 35),
        (36, 40),
        (41, 52),
    ]


def test_the_holdouts_diagnosis_is_that_of_its_split():
    splitter, X = sd.DiagnosedTrainTestSplit(), dated()
    expected = sd.diagnose_split(*splitter(X, time="date"), time="date")
    assert repr(pickle.loads(pickle.dumps(splitter)).diagnosis_) == repr(expected)
    splitter(X, time="date", groups=np.arange(365) // 10)
    assert "Rows on neither side: 3." in repr(splitter.diagnosis_)


@pytest.mark.parametrize("option", [{"stratify": "x"}, {"criterion": "balanced"}])
@pytest.mark.parametrize(
    "split", [sd.diagnosed_train_test_split, sd.diagnosed_train_val_test_split]
)
def test_options_that_choose_among_splits_are_refused(split, option):
    with pytest.raises(ValueError, match=f"{next(iter(option))}.* with time="):
        split(dated(), time="date", **option)


def test_compare_splitters_judges_a_forward_fold_by_earlier_cuts():
    X = dated().assign(x=lambda X: 10 + X["x"] + X.index / 20)
    splitters = {"forward": sd.ForwardSplit(1, time="date", test_size=0.2)}
    options = {"n_simulations": 99, "random_state": 0}
    table = sd.compare_splitters(splitters, X, **options).table
    assert table["passed"].all() and table["lambda_pvalue"].max() == 0.01
    X.loc[292:, "x"] *= 10
    assert not sd.compare_splitters(splitters, X, **options).table["passed"].any()


def test_file_names_can_follow_time_strata_or_groups():
    paths, numbers = [f"{i}.jpg" for i in range(100)], np.arange(100)
    assert sd.diagnosed_train_test_split(paths, time=numbers)[1] == paths[75:]
    for option in ({"stratify": numbers % 2}, {"groups": numbers // 5}):
        assert len(sd.diagnosed_train_test_split(paths, **option)[1]) == 25


@pytest.mark.parametrize(
    ("freq", "size"), [("BME", "1M"), ("BMS", "1M"), ("BQE", "1Q"), ("WOM-3FRI", "1M")]
)
def test_one_date_a_period_gives_one_date_a_window(freq, size):
    X = dated("2015-01-01", "2022-04-30", freq=freq)
    options = {"test_size": size, "gap": size, "max_train_size": "1Y"}
    n_train = 4 if size == "1Q" else 12
    assert sizes(X, 12, **options) == [(n_train, 1)] * 12
    assert sizes(X, 12, test_size=size, gap=size)[-1] == (len(X) - 2, 1)


def test_weekdays_that_end_with_a_month_give_calendar_months():
    X = dated(end="2023-09-30", freq="B")
    assert [n_test for _, n_test in sizes(X, test_size="1M")] == [21, 23, 21]


@pytest.mark.parametrize("size", ["1M", "28D"])
def test_local_dates_give_the_same_folds_as_text_with_offsets(size):
    X = dated(tz="America/New_York")
    as_text = X.assign(date=X["date"].astype(str))
    assert sizes(as_text, 4, test_size=size) == sizes(X, 4, test_size=size)


@pytest.mark.parametrize("kind", [str, float])
def test_month_dot_year_is_no_number(kind):
    X = dated("2019-01-01", freq="MS")
    with pytest.raises(ValueError, match=r"01\.2019, which look like a month"):
        sizes(X.assign(date=X["date"].dt.strftime("%m.%Y").astype(kind)))


def test_label_end_counts_from_the_end_of_a_period():
    X = dated(end="2023-04-10")
    X["end"] = X["date"].dt.to_period("M")
    assert sizes(X, 1, test_size=20, label_end="end") == [(31 + 28, 20)]
    assert sizes(X, 1, test_size=10, label_end="end") == [(31 + 28 + 31, 10)]


@pytest.mark.parametrize("zoned", ["date", "end"])
def test_label_end_and_time_need_a_zone_each_or_none(zoned):
    X = dated().assign(end=lambda X: X["date"] + DAY)
    X[zoned] = X[zoned].dt.tz_localize("America/New_York")
    with pytest.raises(ValueError, match="one has a time zone"):
        sizes(X, label_end="end")
