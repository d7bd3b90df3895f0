"""Feature code as people write it, with the columns that leak named in advance.

The first three batches were at hand while `trace_leaks` was tuned. The last was not.
"""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd
import polars as pl
from sklearn.compose import make_column_transformer
from sklearn.feature_selection import SelectKBest, f_regression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import (
    FunctionTransformer,
    OneHotEncoder,
    StandardScaler,
    TargetEncoder,
    scale,
)


def shops(seed: int, n_days: int = 120) -> pd.DataFrame:
    """Four shops' daily sales, by date. One opens late, and some prices are missing."""
    rng = np.random.default_rng(seed)
    days = pd.date_range("2024-01-01", periods=n_days)
    rows = pd.MultiIndex.from_product([days, list("dbca")], names=["date", "shop"])
    table = rows.to_frame(index=False)
    n = len(table)
    table["price"] = np.where(rng.random(n) < 0.01, np.nan, rng.gamma(20, 0.5, n))
    table.loc[n // 2, "price"] = np.nan
    table["visitors"] = rng.poisson(200, n)
    table["promo"] = table["date"].isin(rng.choice(days[10:-10], 3))
    table["sold"] = rng.poisson(0.2 * table["visitors"] + 10 * table["promo"])
    is_open = (table["shop"] != "a") | (table["date"] >= days[n_days // 2])
    return table[is_open].reset_index(drop=True)


def by_shop(seed: int) -> pd.DataFrame:
    return shops(seed).sort_values(["shop", "date"], ignore_index=True)


def one_shop(seed: int) -> pd.DataFrame:
    return shops(seed).query("shop == 'd'").drop(columns="shop").set_index("date")


def customers(seed: int, n: int = 400) -> pd.DataFrame:
    """Independent rows, with a text target and a number made from it."""
    rng = np.random.default_rng(seed)
    table = pd.DataFrame(rng.normal(size=(n, 8)), columns=[f"x{i}" for i in range(8)])
    table["city"] = rng.choice(list("abcdefghijkl"), n)
    table["sex"] = rng.choice(["f", "m"], n)
    table["income"] = np.where(rng.random(n) < 0.1, np.nan, rng.gamma(5, 1e4, n))
    table["sold"] = (table["x0"] + rng.normal(size=n) > 0).astype(int)
    return table.rename_axis("id").reset_index()


def in_polars(make: Callable[[int], pd.DataFrame]) -> Callable[[int], pl.DataFrame]:
    return lambda seed: pl.from_pandas(make(seed))


@dataclass
class Recipe:
    """`leaky` lists the output columns that leak, or is "selection".

    None stands for rows that are dropped by their target.
    """

    name: str
    make_features: Any
    leaky: Any = ()
    table: Callable[[int], Any] = shops
    options: dict[str, Any] = field(default_factory=lambda: {"time": "date"})


def column(name: str, make: Callable, leaks: bool, **more: Any) -> Recipe:
    """Give a recipe that adds one pandas column to the table."""
    return Recipe(name, lambda t: t.assign(f=make(t)), ["f"] if leaks else [], **more)


def expression(
    name: str, made: pl.Expr, leaks: bool, table: Callable = shops, **more: Any
) -> Recipe:
    return Recipe(
        f"polars {name}",
        lambda t: t.with_columns(f=made),
        ["f"] if leaks else [],
        in_polars(table),
        **more,
    )


def each(name: str, make: Callable) -> Callable[[pd.DataFrame], pd.Series]:
    return lambda t: t.groupby("shop")[name].transform(make)


def daily_total(t: pd.DataFrame, days: int) -> pd.DataFrame:
    total = t.groupby("date", as_index=False).agg(f=("sold", "sum"))
    return t.merge(total.assign(date=total.date + pd.Timedelta(days=days)), how="left")


def last_promo(t: pd.DataFrame, direction: str) -> pd.DataFrame:
    events = t.loc[t.promo, ["date"]].drop_duplicates().assign(f=lambda e: e.date)
    return pd.merge_asof(t, events, on="date", direction=direction)


def selected(t: pd.DataFrame) -> np.ndarray:
    return SelectKBest(f_regression, k=3).fit_transform(t.filter(regex="^x"), t.sold)


def in_place(t: pd.DataFrame) -> None:
    t["f"] = t.pop("sold").groupby(t.shop).shift()


PLAIN: dict[str, Any] = {"table": customers, "options": {}}
SERIES: dict[str, Any] = {"table": one_shop}
KEYED = {"time": "date", "key": ["shop", "date"]}
WEEK = {"time": "date", "gap": "7D"}
sold, price = pl.col("sold"), pl.col("price")

FIRST = [
    column("lag", lambda t: t.groupby("shop").sold.shift(), False),
    column("lag across shops of one day", lambda t: t.sold.shift(), True),
    column(
        "lag across sorted shops", lambda t: t.visitors.shift(), True, table=by_shop
    ),
    column("lead", lambda t: t.groupby("shop").visitors.shift(-3), True),
    column(
        "lag of a week", lambda t: t.groupby("shop").sold.shift(7), False, options=WEEK
    ),
    column(
        "lag inside the horizon",
        lambda t: t.groupby("shop").sold.shift(6),
        True,
        options=WEEK,
    ),
    column(
        "shifted rolling mean",
        each("sold", lambda s: s.shift().rolling(7).mean()),
        False,
        table=by_shop,
    ),
    column("rolling mean", each("sold", lambda s: s.rolling(7).mean()), True),
    column("rolling maximum", lambda t: t.sold.rolling(28).max(), True, **SERIES),
    column(
        "centred median",
        lambda t: t.visitors.rolling(5, center=True).median(),
        True,
        **SERIES,
    ),
    column(
        "window closed on the left",
        lambda t: t.sold.rolling("7D", closed="left").std(),
        False,
        **SERIES,
    ),
    column(
        "rolling skew of a feature",
        lambda t: t.visitors.rolling(10).skew(),
        False,
        **SERIES,
    ),
    column("expanding mean", each("sold", lambda s: s.expanding().mean()), True),
    column(
        "running total less own",
        lambda t: t.groupby("shop").sold.cumsum() - t.sold,
        False,
    ),
    column("ewm of a feature", each("price", lambda s: s.ewm(span=5).mean()), False),
    column("difference", lambda t: t.groupby("shop").sold.diff(), True),
    column("shop's mean price", each("price", "mean"), True),
    column(
        "day's mean price", lambda t: t.groupby("date").price.transform("mean"), False
    ),
    column("forward fill", each("price", "ffill"), False),
    column("backward fill", each("price", "bfill"), True),
    column("interpolation", each("price", lambda s: s.interpolate()), True),
    column("fill with the mean", lambda t: t.price.fillna(t.price.mean()), True),
    column(
        "window's start filled backward",
        lambda t: t.visitors.rolling(7).mean().bfill(),
        True,
        **SERIES,
    ),
    column(
        "lag filled with the target",
        lambda t: t.groupby("shop").sold.shift().fillna(t.sold),
        True,
    ),
    column(
        "week's mean",
        lambda t: t.visitors.resample("W").transform("mean"),
        True,
        **SERIES,
    ),
    column(
        "last week's mean",
        lambda t: (
            t.sold.resample("W").mean().shift(1, "D").reindex(t.index, method="ffill")
        ),
        False,
        **SERIES,
    ),
    column("rank", lambda t: t.visitors.rank(pct=True), True),
    column("rank within the day", lambda t: t.groupby("date").visitors.rank(), False),
    column("days open", lambda t: t.groupby("shop").cumcount(), False, table=by_shop),
    column("days left", lambda t: t.groupby("shop").cumcount(ascending=False), True),
    column(
        "promotion tomorrow",
        lambda t: t.promo.shift(-1, fill_value=False),
        True,
        **SERIES,
    ),
    column(
        "standard score", lambda t: (t.price - t.price.mean()) / t.price.std(), False
    ),
    column("label codes", lambda t: t.shop.astype("category").cat.codes, False),
    Recipe("dummies", lambda t: pd.get_dummies(t, columns=["shop"])),
    Recipe("yesterday's total, merged", lambda t: daily_total(t, 1)),
    Recipe("today's total, merged", lambda t: daily_total(t, 0), ["f"]),
    Recipe("merge_asof backward", lambda t: last_promo(t, "backward")),
    Recipe("merge_asof nearest", lambda t: last_promo(t, "nearest"), ["f"]),
    Recipe(
        "lead, then dropna",
        lambda t: t.assign(f=t.visitors.shift(-1), g=t.sold.shift()).dropna(),
        ["f"],
        one_shop,
    ),
    Recipe(
        "sorted and renumbered",
        lambda t: t.sort_values(["shop", "date"], ignore_index=True).assign(
            f=lambda u: u.groupby("shop").sold.shift()
        ),
        options=KEYED,
    ),
    Recipe("in place", in_place),
    Recipe(
        "array",
        lambda t: np.c_[t.sold.shift(), t.visitors.shift(-1), t.price],
        [1],
        one_shop,
    ),
    expression("lag", sold.shift().over("shop"), False),
    expression("lead", price.shift(-1).over("shop"), True),
    expression(
        "shifted rolling", sold.shift().rolling_std(7).over("shop"), False, by_shop
    ),
    expression("centred rolling", sold.rolling_mean(5, center=True).over("shop"), True),
    expression("interpolation", price.interpolate().over("shop"), True),
    expression("forward fill", price.forward_fill().over("shop"), False),
    expression("target mean", sold.mean().over("city"), True, **PLAIN),
    Recipe(
        "polars groups in any order",
        lambda t: (
            t.group_by("shop")
            .agg("date", f=sold.shift().cum_sum())
            .explode("date", "f")
        ),
        [],
        in_polars(shops),
        KEYED,
    ),
    column(
        "target mean", lambda t: t.groupby("city").sold.transform("mean"), True, **PLAIN
    ),
    column(
        "target mean of two levels",
        lambda t: t.groupby("sex").sold.transform("mean"),
        True,
        **PLAIN,
    ),
    column(
        "fill by class",
        lambda t: t.income.fillna(t.groupby("sold").income.transform("median")),
        True,
        **PLAIN,
    ),
    column(
        "fill by city",
        lambda t: t.income.fillna(t.groupby("city").income.transform("median")),
        False,
        **PLAIN,
    ),
    column("frequency", lambda t: t.city.map(t.city.value_counts()), False, **PLAIN),
    Recipe("SelectKBest", selected, "selection", **PLAIN),
    Recipe(
        "TargetEncoder",
        make_column_transformer(
            (TargetEncoder(), ["city"]), (OneHotEncoder(), ["sex"])
        ),
        **PLAIN,
    ),
    Recipe(
        "pipeline",
        make_pipeline(
            make_column_transformer((StandardScaler(), [f"x{i}" for i in range(8)])),
            SelectKBest(k=3),
        ),
        **PLAIN,
    ),
    Recipe(
        "transformer that reads y",
        FunctionTransformer(
            lambda t: t.groupby("city")[["sold"]].transform("mean").add_prefix("mean_")
        ),
        ["mean_sold"],
        **PLAIN,
    ),
]


def orders(seed: int, n: int = 600) -> pd.DataFrame:
    """Customers' orders, at dates in text that some share. The last have no target."""
    rng = np.random.default_rng(seed)
    days = pd.Timestamp("2023-01-01") + pd.to_timedelta(
        np.sort(rng.integers(300, size=n)), "D"
    )
    return pd.DataFrame(
        {
            "order": rng.permutation(n) + 5000,
            "date": days.strftime("%Y-%m-%d"),
            "customer": rng.integers(40, size=n),
            "amount": rng.lognormal(4, 1, n).astype("float32"),
            "rating": np.where(rng.random(n) < 0.03, -999, rng.integers(1, 6, n)),
            "sold": np.where(np.arange(n) < n - 20, rng.random(n) < 0.1, np.nan),
        }
    )


def holey(seed: int) -> pd.DataFrame:
    table = one_shop(seed)
    return table.drop(table.index[[30, 31, 77]])


def labelled(seed: int) -> pd.DataFrame:
    table = customers(seed).sample(frac=1, random_state=seed)
    return table.assign(sold=table.sold.map({0: "no", 1: "yes"}).astype("category"))


def parsed(t: pd.DataFrame) -> pd.DataFrame:
    return t.assign(date=pd.to_datetime(t.date))


def earlier_days(t: pd.DataFrame) -> pd.DataFrame:
    daily = t.groupby(["customer", "date"]).sold.sum()
    return t.join(
        (daily.groupby("customer").cumsum() - daily).rename("f"),
        on=["customer", "date"],
    )


def monthly(t: pd.DataFrame, months: int) -> pd.DataFrame:
    t = t.assign(month=t.date.dt.month)
    means = t.groupby(["shop", "month"], as_index=False).agg(f=("visitors", "mean"))
    return t.merge(means.assign(month=means.month + months), how="left")


def tomorrow(t: pd.DataFrame) -> pd.DataFrame:
    later = t[["shop", "date"]].assign(date=t.date - pd.Timedelta(days=1), f=t.price)
    return t.merge(later, on=["shop", "date"])


def wide_then_long(t: pd.DataFrame) -> pd.DataFrame:
    wide = t.pivot(index="date", columns="shop", values="sold")
    return (
        wide.shift()
        .ewm(halflife=3)
        .mean()
        .melt(ignore_index=False, value_name="f")
        .reset_index()
    )


def out_of_fold(t: pd.DataFrame) -> pd.Series:
    fold = np.arange(len(t)) % 5
    means = [t[fold != k].groupby("city").sold.mean() for k in range(5)]
    return pd.concat([t.city[fold == k].map(means[k]) for k in range(5)])


def best_correlated(t: pd.DataFrame) -> pd.DataFrame:
    X = t.filter(regex="^x")
    return X[X.corrwith(t.sold).abs().nlargest(4).index]


def many(t: pd.DataFrame) -> pd.DataFrame:
    g = t.groupby("shop").sold
    made = {f"lag_{k}": g.shift(k) for k in range(1, 41)}
    return pd.DataFrame({**made, "ratio": t.sold / g.shift(), "lead": g.shift(-20)})


ORDERS: dict[str, Any] = {"table": orders}
TEXT: dict[str, Any] = {"table": labelled, "options": {}}
visitors = pl.col("visitors")

SECOND = [
    column(
        "days since the last order",
        lambda t: parsed(t).groupby("customer").date.diff().dt.days,
        False,
        **ORDERS,
    ),
    column(
        "days to the next order",
        lambda t: -parsed(t).groupby("customer").date.diff(-1).dt.days,
        True,
        **ORDERS,
    ),
    column(
        "last order's target, same day or not",
        lambda t: t.groupby("customer").sold.shift(),
        True,
        **ORDERS,
    ),
    Recipe("targets of earlier days", earlier_days, **ORDERS),
    column(
        "customer's orders",
        lambda t: t.groupby("customer").order.transform("size"),
        True,
        **ORDERS,
    ),
    column(
        "is the last order",
        lambda t: ~t.duplicated("customer", keep="last"),
        True,
        **ORDERS,
    ),
    column("is the first order", lambda t: ~t.duplicated("customer"), False, **ORDERS),
    column(
        "amount over the running mean",
        lambda t: (
            t.amount
            / t.groupby("customer").amount.transform(lambda s: s.expanding().mean())
        ),
        False,
        **ORDERS,
    ),
    column(
        "code for missing, filled backward",
        lambda t: t.rating.replace(-999, np.nan).bfill(),
        True,
        **ORDERS,
    ),
    column("quartile", lambda t: pd.qcut(t.amount, 4, labels=False), True, **ORDERS),
    column(
        "fixed bins", lambda t: pd.cut(t.amount, [0, 20, 100, np.inf]), False, **ORDERS
    ),
    column(
        "clipped at a quantile",
        lambda t: t.amount.clip(upper=t.amount.quantile(0.95)),
        True,
        **ORDERS,
    ),
    column(
        "range scaled",
        lambda t: (t.amount - t.amount.min()) / np.ptp(t.amount),
        False,
        **ORDERS,
    ),
    column(
        "scaled within shops", each("price", lambda s: (s - s.mean()) / s.std()), True
    ),
    column(
        "visitors still to come", lambda t: t.visitors[::-1].cumsum(), True, **SERIES
    ),
    column("np.roll", lambda t: np.roll(t.sold, 1), True, **SERIES),
    column("np.gradient", lambda t: np.gradient(t.visitors), True, **SERIES),
    column(
        "detrended",
        lambda t: (
            t.visitors
            - np.polyval(np.polyfit(range(len(t)), t.visitors, 1), range(len(t)))
        ),
        True,
        **SERIES,
    ),
    column(
        "month to date",
        lambda t: t.groupby(t.index.month).visitors.cumsum(),
        False,
        **SERIES,
    ),
    column("drawdown", lambda t: t.visitors / t.visitors.cummax(), False, **SERIES),
    column(
        "rolling correlation",
        lambda t: t.sold.shift().rolling(20).corr(t.visitors),
        False,
        **SERIES,
    ),
    column(
        "target on promotion days",
        lambda t: t.sold.where(t.promo, t.sold.shift()),
        True,
        **SERIES,
    ),
    column(
        "window short of the horizon",
        each("sold", lambda s: s.shift().rolling(14).mean()),
        True,
        options=WEEK,
    ),
    column(
        "window behind the horizon",
        each("sold", lambda s: s.shift(7).rolling(14).max()),
        False,
        options=WEEK,
    ),
    column(
        "other shops today",
        lambda t: t.groupby("date").sold.transform("sum") - t.sold,
        True,
    ),
    Recipe(
        "daily, interpolated",
        lambda t: t[["visitors"]].resample("D").mean().interpolate(),
        ["visitors"],
        holey,
    ),
    Recipe(
        "daily, filled forward",
        lambda t: t[["visitors"]].asfreq("D").ffill(),
        [],
        holey,
    ),
    Recipe("last month's mean, merged", lambda t: monthly(t, 1)),
    Recipe("this month's mean, merged", lambda t: monthly(t, 0), ["f"]),
    Recipe("inner join with tomorrow", tomorrow, ["f"], options=KEYED),
    Recipe("pivoted and melted", wide_then_long, options=KEYED),
    Recipe(
        "indexed by shop and date",
        lambda t: (
            t.set_index(["shop", "date"])
            .sort_index()
            .groupby("shop")
            .shift()
            .dropna()
            .add_suffix("_1")
        ),
        options=KEYED,
    ),
    Recipe("42 columns", many, ["ratio", "lead"]),
    expression("cumulative count", visitors.cum_count().over("shop"), False, by_shop),
    expression("share of the total", visitors / visitors.sum().over("shop"), True),
    expression(
        "rolling by date",
        sold.rolling_mean_by("date", "7d", closed="left").over("shop"),
        False,
    ),
    expression(
        "rolling by date, with today",
        sold.rolling_mean_by("date", "7d").over("shop"),
        True,
    ),
    expression("ewm", sold.shift().ewm_mean(span=10).over("shop"), False),
    expression("fill with the median", price.fill_null(price.median()), True),
    expression("rank in the day", price.rank().over("date"), False),
    Recipe(
        "polars lazy, nulls dropped",
        lambda t: (
            t.lazy()
            .sort("shop", "date")
            .with_columns(
                f=sold.shift(2).over("shop"), g=visitors.diff(-1).over("shop")
            )
            .drop_nulls()
        ),
        ["g"],
        in_polars(shops),
        KEYED,
    ),
    Recipe(
        "polars join_asof",
        lambda t: t.join_asof(
            t.filter("promo").select("date", f="date").unique().sort("date"),
            on="date",
            strategy="forward",
        ),
        ["f"],
        in_polars(shops),
    ),
    column(
        "share of yes",
        lambda t: t.sold.eq("yes").groupby(t.city).transform("mean"),
        True,
        **TEXT,
    ),
    column(
        "commonest class",
        lambda t: t.groupby("city").sold.transform(lambda s: s.mode()[0]),
        True,
        **TEXT,
    ),
    column("ratio", lambda t: t.x0 / t.income, False, **TEXT),
    Recipe(
        "merged city means",
        lambda t: t.merge(t.groupby("city").x1.mean().rename("f"), on="city"),
        **TEXT,
    ),
    column("out-of-fold mean", out_of_fold, True, **PLAIN),
    Recipe("best correlated", best_correlated, "selection", **PLAIN),
    Recipe("bare TargetEncoder", TargetEncoder(), **TEXT),
    Recipe(
        "sparse one-hot",
        OneHotEncoder(handle_unknown="ignore", max_categories=20),
        **PLAIN,
    ),
]


def unlabelled(make: Callable[[int], pd.DataFrame]) -> Callable[[int], pd.DataFrame]:
    def table(seed: int) -> pd.DataFrame:
        rows = make(seed)
        return rows.assign(sold=rows.sold.mask(np.arange(len(rows)) % 37 == 20))

    return table


UNTIMED: dict[str, Any] = {"table": customers, "options": {}}
PART_LABELLED: dict[str, Any] = {"table": unlabelled(customers), "options": {}}
THIRD = [
    column("long maximum", lambda t: t.sold.rolling(60).max(), True, table=one_shop),
    column("long minimum", lambda t: t.sold.rolling(60).min(), True, table=one_shop),
    column("record", lambda t: t.sold > t.sold.shift().cummax(), True, table=one_shop),
    column("rows left", lambda t: np.arange(len(t))[::-1], True, table=one_shop),
    column("visits left", lambda t: t.visitors[::-1].cumsum(), True, table=one_shop),
    column("closed", lambda t: t.sold.isna(), True, table=unlabelled(shops)),
    column(
        "closed the day before",
        each("sold", lambda s: s.shift().isna()),
        False,
        table=unlabelled(shops),
    ),
    column(
        "filled backward, then shifted",
        each("sold", lambda s: s.bfill().shift()),
        True,
        table=unlabelled(shops),
    ),
    column("is labelled", lambda t: t.sold.notna(), True, **PART_LABELLED),
    column(
        "frequency among labelled rows",
        lambda t: t.city.map(t.city[t.sold.notna()].value_counts()),
        False,
        **PART_LABELLED,
    ),
    column("scaled flag", lambda t: scale(np.where(t.shop == "b", 1.0, 0)), False),
    Recipe("labelled rows", lambda t: t.dropna(subset="sold"), **PART_LABELLED),
    Recipe("labelled days", lambda t: t.dropna(), table=unlabelled(shops)),
    Recipe("far targets dropped", lambda t: t[t.sold < t.sold.quantile(0.99)], [None]),
    Recipe("far features dropped", lambda t: t[t.x0.abs() < 2], **UNTIMED),
    Recipe("after a good day", lambda t: t[t.sold.shift() > 35], table=one_shop),
    Recipe(
        "undersampled",
        lambda t: t.groupby("sold").sample(100, random_state=0),
        [None],
        **UNTIMED,
    ),
]
LAST = [
    column("range", each("sold", lambda s: s.rolling(28).max() - s.shift()), True),
    column("past range", each("sold", lambda s: s.shift().rolling(28).max()), False),
    column("median", each("sold", lambda s: s.rolling(15).median()), True),
    column("all-time low", each("sold", lambda s: s.cummin()), True),
    column("next promotion", each("promo", lambda s: s.shift(-2)), True),
    column("price rank", lambda t: t.groupby("date").price.rank(), False),
    column("price to come", each("price", lambda s: s[::-1].cummax()), True),
    column("filled price", each("price", lambda s: s.ffill()), False),
    column("gaps in a row", lambda t: t.isna().sum(axis=1), True, **PART_LABELLED),
    column(
        "gaps among the features",
        lambda t: t.drop(columns="sold").isna().sum(axis=1),
        False,
        **PART_LABELLED,
    ),
    column(
        "days open so far",
        each("sold", lambda s: s.notna().cumsum()),
        True,
        table=unlabelled(shops),
    ),
    column(
        "days open before",
        each("sold", lambda s: s.shift().notna().cumsum()),
        False,
        table=unlabelled(shops),
    ),
    Recipe("slow days dropped", lambda t: t[t.sold > 28], [None]),
    Recipe("dear days dropped", lambda t: t[t.price < 14]),
    Recipe(
        "doubtful labels dropped",
        lambda t: t[(t.x0 > -1) | (t.sold == 0)],
        [None],
        **UNTIMED,
    ),
    Recipe("one row a city", lambda t: t.drop_duplicates(["city", "sex"]), **UNTIMED),
]
