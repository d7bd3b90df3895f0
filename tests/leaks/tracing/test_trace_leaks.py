import pickle

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.compose import make_column_transformer
from sklearn.decomposition import PCA
from sklearn.feature_selection import SelectKBest, f_regression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, StandardScaler, TargetEncoder

from sklearn_splitdiag import trace_leaks
from sklearn_splitdiag._leaks.tracing.cuts import other_values

pl = pytest.importorskip("polars")
KEY = ["shop", "date"]


def sales(n_days=60, shops="bac"):
    rng = np.random.default_rng(0)
    dates = pd.date_range("2024-01-01", periods=n_days)
    rows = pd.MultiIndex.from_product([dates, list(shops)], names=["date", "shop"])
    return rows.to_frame(index=False).assign(
        price=rng.gamma(20, 0.5, len(rows)), sold=rng.poisson(40, len(rows))
    )


def trace(function, data=None, **options):
    data = sales() if data is None else data
    options = {"target": "sold", "time": "date", "random_state": 0, **options}
    return trace_leaks(function, data, **options)


def named(leaks):
    return dict(zip(leaks.findings["column"], leaks.findings["kind"], strict=True))


def mixed(t):
    sold, price = t.groupby("shop").sold, t.groupby("shop").price
    return t.assign(
        lag=sold.shift(),
        trailing=sold.transform(lambda s: s.shift().rolling(5).std()),
        today=t.groupby("date").price.transform("mean"),
        scaled=(t.price - t.price.mean()) / t.price.std(),
        own=sold.transform(lambda s: s.rolling(5).max()),
        tied=t.sold.shift(),
        lead=price.shift(-3),
        left=price.cumcount(ascending=False),
        encoded=sold.transform("mean"),
    )


LEAKY = {
    "own": "target",
    "tied": "target",
    "lead": "future",
    "left": "future",
    "encoded": "target",
}


@pytest.mark.parametrize("order", [["date"], ["date", "shop"]])
def test_names_the_leaky_columns_and_no_others(order):
    leaks = trace(mixed, sales().sort_values(order, kind="stable"))
    assert named(leaks) == LEAKY
    assert any("`scaled`" in note for note in leaks.notes)
    assert named(pickle.loads(pickle.dumps(leaks))) == LEAKY
    assert leaks.to_dict()["found"] is True


def test_a_table_sorted_by_series():
    def shifts(t):
        return t.assign(within=t.groupby("shop").price.shift(), across=t.price.shift())

    assert named(trace(shifts, sales().sort_values(KEY, ignore_index=True))) == {
        "across": "future"
    }


def test_says_how_far_ahead_with_an_example():
    leaks = trace(lambda t: t.groupby("shop").price.shift(-3))
    assert "at least 3 days" in leaks.findings["message"][0]
    assert "row 81, at 2024-01-28, went from" in leaks.findings["message"][0]
    assert leaks.findings["share"][0] > 0.7
    assert leaks.plot().get_ylabel() == "price"


def test_narrows_down_to_a_whole_month():
    leaks = trace(
        lambda t: t.groupby(t.date.dt.month).price.transform("mean"), sales(121, "a")
    )
    assert (
        "at least 29 days" in leaks.findings["message"][0]
        or "at least 30 days" in leaks.findings["message"][0]
    )


@settings(max_examples=12, deadline=None, derandomize=True)
@given(
    st.integers(-4, 8), st.integers(0, 6), st.sampled_from(["text", "count", "number"])
)
def test_a_lag_leaks_exactly_if_it_is_inside_the_horizon(lag, horizon, spelling):
    data, gap = sales(30, "a"), f"{horizon}D" if spelling == "text" else horizon
    if spelling == "number":
        data["date"] = np.arange(30)
    leaks = trace(lambda t: t.sold.shift(lag), data, gap=gap)
    assert leaks.found == (lag < max(horizon, 1))


@pytest.mark.parametrize(
    "fill, leaks", [("ffill", False), ("bfill", True), ("interpolate", True)]
)
@pytest.mark.parametrize("row", [3, 111])
def test_a_single_gap_is_found(fill, leaks, row):
    data = sales(150, "a")
    data.loc[row, "price"] = -1
    assert (
        trace(lambda t: getattr(t.price.mask(t.price < 0), fill)(), data).found == leaks
    )


def test_a_gap_of_months_between_month_ends():
    data = sales(40, "a").assign(date=pd.date_range("2000", periods=40, freq="ME"))
    leaks = trace(
        lambda t: t.assign(a=t.sold.shift(2), b=t.sold.shift(3)), data, gap="3M"
    )
    assert named(leaks) == {"a": "target"}


def test_rows_that_are_dropped_or_added():
    data = sales(60, "a").set_index("date").drop(columns="shop")
    dropping = trace(
        lambda t: t.assign(lead=t.price.shift(-1), lag=t.sold.shift()).dropna(), data
    )
    assert named(dropping) == {"lead": "future"}
    data = data.drop(data.index[33])
    assert trace(lambda t: t[["price"]].asfreq("D").interpolate(), data).found
    assert not trace(lambda t: t[["price"]].asfreq("D").ffill(), data).found


def test_a_target_under_its_own_name_is_judged_if_it_was_smoothed():
    data = sales(60, "a")
    assert not trace(lambda t: t.assign(sold=np.log1p(t.sold)), data).found
    assert named(trace(lambda t: t[["price", "sold"]].rolling(3).mean(), data)) == {
        "sold": "target"
    }


def test_polars_and_arrays():
    def lags(t):
        sold = pl.col("sold")
        return t.lazy().with_columns(
            lag=sold.shift().over("shop"), lead=sold.shift(-1).over("shop")
        )

    data = pl.from_pandas(sales())
    assert named(trace(lags, data)) == {"lead": "future"}
    array = trace(lambda t: lags(t).collect().select("lag", "lead").to_numpy(), data)
    assert named(array) == {1: "future"}


@pytest.mark.parametrize("as_output", [pd.DataFrame, np.asarray])
def test_a_category_that_comes_late_is_no_leak(as_output):
    def coded(t):
        codes = t.shop.astype("category").cat.codes
        month = t.date.dt.month_name().astype("category").cat.codes
        return as_output(pd.get_dummies(t.shop, dtype=float).assign(k=codes, m=month))

    data = sales(130).query("shop != 'a' or date > '2024-02-20'")
    assert not trace(coded, data).found


def test_a_countdown_is_no_label():
    assert trace(lambda t: (t.date.max() - t.date).dt.days, sales(30, "abcdef")).found


def lag(t):
    return t.assign(lag=t.groupby("shop").sold.shift())


@pytest.mark.parametrize(
    "function",
    [
        lambda t: lag(t.sort_values(KEY, ignore_index=True)),
        lambda t: lag(t).dropna().reset_index(drop=True),
        lambda t: lag(t.sort_values(KEY, ignore_index=True)).dropna(),
        lambda t: lag(t).dropna().set_index(KEY),
        lambda t: pl.from_pandas(lag(t)).sort("price"),
    ],
)
def test_unmatched_rows_need_a_key(function):
    with pytest.raises(ValueError, match="key="):
        trace(function)
    assert not trace(function, key=KEY).found


@pytest.mark.parametrize("time, by", [("date", KEY), (None, ["sold"])])
def test_a_sorted_array_is_refused(time, by):
    with pytest.raises(ValueError, match="key="):
        trace(lambda t: t.sort_values(by)[["price"]].to_numpy(), time=time)


def test_an_index_follows_sorting_and_position_follows_a_merge():
    assert not trace(lambda t: lag(t.sort_values(KEY))[["lag"]].dropna()).found
    shuffled = sales().sample(frac=1, random_state=0)
    sizes = pd.DataFrame({"shop": list("abc"), "size": [1, 2, 3]})
    assert not trace(lambda t: t.merge(sizes, how="left"), shuffled).found


def test_the_table_is_unchanged_and_the_calls_are_few():
    data, calls = sales(), []

    def in_place(t):
        calls.append(1)
        t["price"] *= 2
        t["lead"] = t.groupby("shop").price.shift(-1)
        t["lag"] = t.groupby("shop").sold.shift()
        t.loc[:, "sold"] = 0

    assert named(trace(in_place, data)) == {"lead": "future"}
    pd.testing.assert_frame_equal(data, sales())
    assert len(calls) <= 25


def test_a_column_that_moves_by_itself_is_not_judged():
    rng = np.random.default_rng(0)
    leaks = trace(lambda t: t.assign(noise=rng.random(len(t))))
    assert not leaks.found
    assert "partial" in str(leaks)
    assert "`noise`" in leaks.notes[0]
    assert "seed" in trace(lambda t: rng.random(len(t))).notes[0]
    with pytest.raises(ValueError, match="key="):
        trace(lambda t: rng.permutation(t.price))


def test_an_error_says_what_was_altered():
    with pytest.raises(
        RuntimeError, match=r"IndexError.*rows after 2024.*dropped"
    ) as raised:
        trace(lambda t: t.assign(last=t.price.iloc[179]))
    assert isinstance(raised.value.__cause__, IndexError)
    with pytest.raises(KeyError):
        trace(lambda t: t["absent"])


@pytest.mark.parametrize(
    "target",
    [
        lambda y: y,
        lambda y: y > 40,
        lambda y: (y > 40).map(str).astype("category"),
        lambda y: y.astype("Int64").mask(y > 50),
    ],
)
def test_without_time_no_target_may_be_read(target):
    def encode(t):
        codes = pd.Series(pd.factorize(t.sold, sort=True)[0])
        return t.assign(
            encoded=codes.groupby(t.shop).transform("mean"), rank=t.price.rank()
        )

    data = sales(shops="ab")
    leaks = trace(encode, data.assign(sold=target(data.sold)), time=None)
    assert named(leaks) == {"encoded": "target"}
    assert any("`rank`" in note for note in leaks.notes)


def wide():
    table = pd.DataFrame(np.random.default_rng(0).normal(size=(80, 13)))
    return table.add_prefix("x").rename(columns={"x0": "sold"})


@pytest.mark.parametrize("output", ["default", "pandas"])
def test_selection(output):
    selector = SelectKBest(f_regression, k=3).set_output(transform=output)
    leaks = trace(
        lambda t: selector.fit_transform(t.drop(columns="sold"), t.sold),
        wide(),
        time=None,
    )
    assert list(leaks.findings["kind"]) == ["selection"]


def test_transformers():
    for honest in (
        SelectKBest(f_regression, k=3),
        make_pipeline(StandardScaler(), PCA(2)),
    ):
        assert not trace(honest, wide(), time=None).found
        assert not hasattr(honest, "n_features_in_")
    encoder = TargetEncoder(target_type="continuous")
    assert not trace(make_column_transformer((encoder, ["shop"]))).found
    assert named(trace(FunctionTransformer(mixed))) == LEAKY


@pytest.mark.parametrize(
    "options, words",
    [
        ({"target": "absent"}, "absent"),
        ({"target": None, "time": None}, "target=, time="),
        ({"time": None, "gap": 3}, "Pass time="),
        ({"gap": -1}, "gap"),
        ({"key": "shop"}, "identify each row"),
        ({"key": "absent"}, "does not hold"),
        ({"data": sales().assign(sold=1)}, "fewer than two values"),
        ({"data": np.ones((9, 2))}, "DataFrame"),
    ],
)
def test_bad_arguments(options, words):
    with pytest.raises((TypeError, ValueError), match=words):
        trace(lag, **options)


@settings(max_examples=40, deadline=None, derandomize=True)
@given(
    st.lists(st.sampled_from([0.0, 1.0, 2.5, np.nan]), min_size=1),
    st.sampled_from([None, "high", "low"]),
)
def test_every_present_value_is_changed(cells, pull):
    values = np.array(cells)
    new = values[
        other_values(values, ~np.isnan(values), np.random.default_rng(0), pull)
    ]
    present = ~np.isnan(values)
    assert np.array_equal(np.isnan(new), ~present)
    assert (new != values)[present].all() or len(set(values[present])) < 2


def test_a_target_that_is_read_on_two_days_alone_is_found():
    rng = np.random.default_rng(0)
    days = pd.DataFrame({"day": np.arange(700), "y": rng.normal(size=700)})

    def make(table):
        return table[["y"]].shift(7).mask(table["day"] % 365 == 185, table["y"], axis=0)

    assert trace_leaks(make, days, target="y", time="day", random_state=0).found


def test_swapped_arguments_and_a_target_of_values_are_told_the_right_call():
    table = pd.DataFrame({"x": range(9), "y": range(9)})
    with pytest.raises(TypeError, match="comes first"):
        trace_leaks(table, len, target="y")
    with pytest.raises(TypeError, match="name a column"):
        trace_leaks(len, table, target=table["y"])


def partly_labelled():
    table = sales()
    return table.assign(sold=table.sold.mask(table.index % 29 == 7))


@pytest.mark.parametrize("time", ["date", None])
def test_whether_its_own_target_is_missing_is_not_known_to_a_row(time):
    leaks = trace(lambda t: t.assign(f=t.sold.notna()), partly_labelled(), time=time)
    assert named(leaks) == {"f": "target"}
    assert not trace(lambda t: t.dropna(), partly_labelled(), time=time).found


def test_a_statistic_of_the_labelled_rows_reads_no_target():
    def counts(t):
        return t.shop.map(t.shop[t.sold.notna()].value_counts())

    assert not trace(counts, partly_labelled(), time=None).found


@pytest.mark.parametrize("time", ["date", None])
def test_rows_that_are_dropped_by_their_target(time):
    leaks = trace(lambda t: t[t.sold < 52], time=time)
    assert list(leaks.findings["kind"]) == ["target"]
    assert leaks.findings["share"][0] == pytest.approx((sales().sold >= 52).mean())
    assert "drop training rows only" in str(leaks)
    assert not trace(lambda t: t[t.price < 13], time=time).found


def test_rows_that_are_drawn_anew_at_each_call_are_not_blamed():
    rng = np.random.default_rng(0)
    leaks = trace(lambda t: t.sample(frac=0.9, random_state=rng), time=None)
    assert not leaks.found
    assert any("Other rows come back" in note for note in leaks.notes)


def test_outputs_may_share_a_name():
    leaks = trace(lambda t: pd.concat([t.price.shift(3), t.price.shift(-3)], axis=1))
    assert named(leaks) == {"price (2)": "future"}


def test_arrow_views_are_copied():
    pa = pytest.importorskip("pyarrow")
    labels = pa.array(list("abbab") * 8, pa.string_view())
    data = pa.table({"x": np.arange(40.0), "sold": labels})

    def make(t):
        return {"x": t["x"].to_numpy(), "f": t["sold"].to_pylist()}

    assert named(trace(make, data, time=None)) == {"f": "target"}


@pytest.mark.parametrize(("level", "allowed"), [(0, 1e-6), (1e10, 2.2e-4)])
@pytest.mark.parametrize("times", [0.7, 1.4])
def test_a_change_within_rounding_is_no_movement(level, allowed, times):
    def make(t):
        return level + np.sign(t.price - 10) + times * allowed * (t.sold > 40)

    leaks = trace(make, time=None)
    assert bool(leaks.found or leaks.notes) == (times > 1)


def test_a_maximum_that_seldom_is_its_own_rows():
    assert trace(lambda t: t.sold.rolling(60).max(), sales(120, "a")).found


def test_a_transformer_that_needs_the_target_is_fitted_with_it():
    own = make_column_transformer(("passthrough", ["price", "sold"]))
    assert named(trace(own, time=None)) == {1: "target"}


@pytest.mark.parametrize(
    "function, reason",
    [
        (lambda t: t.assign(shop="z"), "that data does not hold"),
        (lambda t: pd.concat([t, t]), "in common"),
    ],
)
def test_keys_that_change_or_repeat_are_refused(function, reason):
    with pytest.raises(ValueError, match=reason):
        trace(function, key=KEY, time=None)
