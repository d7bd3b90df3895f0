"""A shuffled series leaks, however its time is spelled."""

import numpy as np
import pandas as pd
import pytest
from leaky import causes, independent, search, series, split

SPELLINGS = {
    "category": lambda dates: dates.astype("category"),
    "category of text": lambda dates: dates.astype(str).astype("category"),
    "month first": lambda dates: dates.dt.strftime("%m/%d/%Y"),
    "seconds": lambda dates: dates.dt.as_unit("s").astype("int64"),
    "milliseconds": lambda dates: dates.dt.as_unit("ms").astype("int64"),
    "digits": lambda dates: dates.dt.strftime("%Y%m%d").astype(int),
    "day-first digits": lambda dates: dates.dt.strftime("%d%m%Y").astype(int),
}


def cure_is_forward(leaks, X, y):
    exec(leaks._findings[0].code, names := {"X": X, "y": y.reset_index(drop=True)})
    return names["y_train"].index.max() < names["y_test"].index.min()


def test_time_leaks_if_shuffled_and_if_y_follows_it():
    X, y = series()
    assert causes(search(*split(X, y))) == [("time", "date")]
    assert not search(X[:320], X[320:], y[:320], y[320:]).found
    assert not search(*split(X, independent()[1])).found
    middle = (X.index >= 160) & (X.index < 240)
    assert not search(X[~middle], X[middle], y[~middle], y[middle]).found


def test_time_may_be_a_number_or_lie_outside_x():
    X, y = series()
    X = X.drop(columns="date")
    assert causes(search(*split(X.assign(q=X.index), y), time="q")) == [("time", "q")]
    *sides, t_train, t_test = split(X, y, np.arange(len(X)))
    assert causes(search(*sides, time=(t_train, t_test))) == [("time", None)]


@pytest.mark.parametrize("spelling", SPELLINGS)
def test_time_is_seen_in_any_spelling_and_its_cure_runs(spelling):
    X, y = series()
    X["it's q"] = SPELLINGS[spelling](X.pop("date"))
    leaks = search(*split(X, y))
    assert causes(leaks) == [("time", "it's q")]
    assert cure_is_forward(leaks, X, y)


@pytest.mark.parametrize(
    "index",
    [
        lambda dates: dates.rename(None),
        lambda dates: dates.dt.to_period("D"),
        lambda dates: pd.MultiIndex.from_arrays([np.full(len(dates), "shop"), dates]),
    ],
)
def test_time_is_seen_in_the_index_and_its_cure_runs(index):
    X, y = series()
    X = X.set_axis(index(X.pop("date")))
    leaks = search(*split(X, y.to_numpy()))
    assert causes(leaks) == [("time", None)]
    assert cure_is_forward(leaks, X, y)


def test_the_smooth_effect_of_a_duration_is_no_leak():
    X, y = independent()
    time = np.random.default_rng(1).exponential(size=len(X))
    assert not search(*split(X.assign(time=time), y + 3 * np.log(time))).found


def test_a_long_series_is_judged_by_stretches():
    X, y = series(20_000)
    assert causes(search(*split(X, y))) == [("time", "date")]


def test_the_figure_shows_both_sides_in_time():
    X, y = series()
    figure = search(*split(X, y))._findings[0].figures[0]
    train, test = (pd.to_datetime(side["x"], unit="s") for side in figure["series"])
    assert sorted([*train, *test]) == X["date"].tolist()


@pytest.mark.parametrize("layout", ["%d%m%y", "%d/%m/%y", "%m/%d/%y", "%d-%b-%y", None])
@pytest.mark.parametrize("has_gaps", [False, True])
def test_short_years_and_gaps_are_found_and_cured(layout, has_gaps):
    X, y = series()
    if layout:
        X["date"] = X["date"].dt.strftime(layout)
    X["date"] = X["date"].mask((X.index % 30 == 7) & has_gaps)
    leaks = search(*split(X, y))
    assert causes(leaks) == [("time", "date")]
    exec(leaks._findings[0].code, names := {"X": X, "y": y})
    assert names["X_test"].index.min() >= 290


@pytest.mark.parametrize(
    "index",
    [
        pd.to_timedelta(np.arange(400), "h"),
        pd.Index(np.arange(400) / 4, name="seconds"),
    ],
)
def test_elapsed_time_is_seen_in_the_index(index):
    X, y = series()
    leaks = search(*split(X.drop(columns="date").set_axis(index), y))
    assert leaks.findings["kind"].tolist() == ["time"]
