"""Columns that give y away, and the honest ones that look like them."""

import numpy as np
import pandas as pd
import pytest
from leaky import causes, imbalanced, independent, oversampled, panel, search, split
from scipy import sparse
from sklearn import datasets


def test_an_entity_with_one_class_is_no_restated_target():
    X, _, ids = panel(noise=0.02)
    assert causes(search(*split(X.assign(q=ids), ids * 7 % 11 < 5))) == [
        ("column", "q")
    ]


NOISE = np.random.default_rng(1).normal(size=400)


@pytest.mark.parametrize(
    ("make", "restate"),
    [
        (independent, lambda y: 5 - 3 * y),
        (independent, np.exp),
        (independent, lambda y: y > 1),
        (independent, lambda y: y + 0.02 * y.std() * NOISE),
        (independent, lambda y: y.where(NOISE < 2, 0)),
        (imbalanced, lambda y: y + 0.02 * NOISE),
        (imbalanced, lambda y: y.where(NOISE < 2, 1 - y).map({0: "no", 1: "yes"})),
        (imbalanced, lambda y: pd.Series(NOISE).where(y == 1)),
    ],
)
def test_a_restated_target_is_named(make, restate):
    X, y = make()
    assert causes(search(*split(X.assign(q=restate(y)), y))) == [("target", "q")]


def test_a_restated_target_is_found_among_many_columns():
    X = sparse.random(200, 300, density=0.2, random_state=0).toarray()
    y = X[:, 123] * 2
    for table in (X, sparse.csr_array(X)):
        assert causes(search(*split(table, y))) == [("target", 123)]


def test_a_strong_honest_predictor_is_no_restated_target():
    X, y = independent()
    assert not search(*split(X.assign(q=y + 0.25 * y.std() * NOISE), y)).found
    assert not search(*split(X.assign(q=NOISE > 0), y + 15 * (NOISE > 0))).found
    assert not search(*split(*datasets.load_iris(return_X_y=True))).found


def graded(n_classes):
    def make():
        rng = np.random.default_rng(2)
        return independent()[0], pd.Series(rng.integers(n_classes, size=400), name="y")

    return make


def recoded(y):
    return pd.Series(np.random.default_rng(3).permutation(y.max() + 1)[y])


@pytest.mark.parametrize(
    ("make", "restate"),
    [
        (independent, lambda y: y.where(NOISE > 0.8)),
        (independent, lambda y: y.where(NOISE > -1, 0)),
        (independent, lambda y: (3 * y + 1).where(NOISE > 0, -999)),
        (independent, lambda y: np.exp(y).where(NOISE > 0, np.exp(y).median())),
        (independent, lambda y: y.where(NOISE > -0.7, 5 * NOISE)),
        (independent, lambda y: (y > 0).where(NOISE > 0).astype(float)),
        (imbalanced, lambda y: y.where(NOISE > 0)),
        (imbalanced, lambda y: y.where(NOISE > -0.8, y.mean())),
        (imbalanced, lambda y: y.astype(str).where(NOISE > 0, "unknown")),
        (graded(3), lambda y: y.where(NOISE > -0.5, 0)),
        (graded(30), recoded),
        (graded(30), lambda y: recoded(y).where(NOISE > -0.5, 0)),
        (graded(60), lambda y: "code " + recoded(y).astype(str)),
    ],
)
def test_a_target_is_found_when_partly_missing_filled_in_or_recoded(make, restate):
    X, y = make()
    assert causes(search(*split(X.assign(q=restate(y)), y))) == [("target", "q")]


def test_a_recoded_target_is_found_among_many_columns():
    y = graded(30)()[1]
    X = np.random.default_rng(0).integers(30, size=(400, 200))
    X[:, 123] = recoded(y)
    assert causes(search(*split(X, y))) == [("target", 123)]


@pytest.mark.parametrize(
    "fill",
    [
        lambda is_set: pd.Series(NOISE).where(is_set),
        lambda is_set: np.exp(NOISE) * is_set,
        lambda is_set: pd.Series(np.where(NOISE > 1, "price", "moved")).where(is_set),
        lambda is_set: pd.Series(pd.date_range("2020", periods=400)).where(is_set),
        lambda is_set: pd.Series([f"note {i}" for i in range(400)]).where(is_set),
    ],
)
@pytest.mark.parametrize(
    ("make", "label"), [(imbalanced, 1), (imbalanced, 0), (graded(4), 2)]
)
def test_a_column_filled_in_after_the_outcome_is_named(fill, make, label):
    X, y = make()
    leaks = search(*split(X.assign(q=fill((y == label) & (NOISE > 0))), y))
    assert causes(leaks) == [("target", "q")]
    assert "after the outcome" in leaks.findings["message"][0]


@pytest.mark.parametrize(
    "fill", [np.asarray, lambda is_set: np.where(is_set, (NOISE > 1).astype(str), "no")]
)
def test_a_flag_or_a_few_levels_in_one_class_may_be_a_cause(fill):
    X, y = imbalanced()
    sides = split(X.assign(q=fill((y == 1) & (NOISE > 0))), y)
    leaks = search(*sides)
    assert not leaks.found
    assert "`q` is known when you predict" in str(leaks.conditions)
    assert not search(*sides, accept=["q"]).conditions


def test_flags_that_between_them_mark_a_whole_class_are_its_kinds():
    X, y = imbalanced(1000)
    kind = np.random.default_rng(0).choice(3, 1000, p=[0.45, 0.4, 0.15])
    X = X.assign(**{f"q{i}": (y == 1) & (kind == i) for i in range(3)})
    (finding,) = search(*split(X, y))._findings
    assert finding.columns == ("q0", "q1", "q2")
    (finding,) = search(*split(X, y), accept=["q0"])._findings
    assert finding.columns == ("q1", "q2")


@pytest.mark.parametrize("chances", [(0.12, 0), (0.4, 0.02), (0.8, 0.05)])
def test_a_strong_column_that_is_rare_or_errs_is_honest(chances):
    X, y = imbalanced(1000)
    sign = np.random.default_rng(1).random(1000) < np.where(y, *chances)
    assert not search(*split(X.assign(q=sign), y)).found


def test_a_rare_sign_that_oversampling_spreads_is_honest():
    X, y = imbalanced(1000)
    sign = y * (np.random.default_rng(1).random(1000) < 0.17) * 0.01
    X_train, X_test, y_train, y_test = split(np.c_[X, sign], y.to_numpy())
    X_train, y_train = oversampled(X_train, y_train, interpolate=True)
    assert not search(X_train, X_test, y_train, y_test).found


def slow_panel():
    """Give 30 series of 20 years, which barely move beside the gaps between them."""
    rng = np.random.default_rng(0)
    y = 30 * rng.normal(size=(30, 1)) + rng.normal(size=(30, 20)).cumsum(axis=1)
    shop, year = np.divmod(np.arange(600), 20)
    X = pd.DataFrame({"shop": shop.astype(str), "year": 2000 + year})
    return X, pd.Series(y.ravel(), name="y")


def forward(X, y, **options):
    late = X["year"] > 2015
    return search(X[~late], X[late], y[~late], y[late], **options)


@pytest.mark.parametrize("options", [{}, {"time": "year"}])
@pytest.mark.parametrize(
    "lag",
    [
        lambda past: past.shift(),
        lambda past: past.shift(3).fillna(0),
        lambda past: np.exp(past.shift() / 20),
        lambda past: past.transform(lambda y: y.shift().rolling(3).mean()),
    ],
)
def test_an_honest_lag_is_no_restated_target(lag, options):
    X, y = slow_panel()
    X = X.assign(q=lag(y.groupby(X["shop"]))).sample(frac=1, random_state=0)
    assert not forward(X, y[X.index], **options).found


def test_a_lag_is_known_by_its_values_where_no_column_names_the_series():
    X, y = slow_panel()
    X = X.assign(q=y.groupby(X.pop("shop")).shift()).drop(
        columns="shop", errors="ignore"
    )
    X = X.sample(frac=1, random_state=0)
    assert not forward(X, y[X.index]).found


@pytest.mark.parametrize(
    "restate", [lambda y: y, np.cbrt, lambda y: y + 0.2 * np.resize(NOISE, 600)]
)
def test_a_column_that_explains_the_change_is_no_lag(restate):
    X, y = slow_panel()
    X = X.assign(lag=y.groupby(X["shop"]).shift(), q=restate(y))
    (finding,) = forward(X, y, time="year")._findings
    assert (finding.kind, finding.columns) == ("target", ("q",))


def test_a_close_column_may_be_a_lag_of_series_that_X_does_not_name():
    X, y = slow_panel()
    recent = y.groupby(X.pop("shop")).transform(lambda s: s.shift().rolling(3).mean())
    X = X.assign(q=recent).sample(frac=1, random_state=0)
    leaks = forward(X, y[X.index], time="year")
    assert "target" not in dict(causes(leaks))
    assert "`q` is known when you predict" in str(leaks.conditions)
    assert ("target", "q") in causes(forward(X.assign(q=y), y[X.index], time="year"))


def test_last_years_class_is_no_restated_target():
    X, y = slow_panel()
    y = (y > y.median()).astype(int)
    X = X.assign(q=y.groupby(X["shop"]).shift()).dropna()
    assert y[X.index].ne(X["q"]).mean() < 0.03
    assert not forward(X, y[X.index], time="year").found
    assert forward(X.assign(q=y), y[X.index], time="year").found


def test_neither_an_ids_name_nor_shared_values_excuse_a_restated_target():
    X, y = graded(30)()
    assert causes(search(*split(X.assign(label_id=recoded(y)), y))) == [
        ("target", "label_id")
    ]
    rank = X.pop("e").rank()
    assert causes(search(*split(X.assign(q=401 - rank), rank))) == [("target", "q")]


@pytest.mark.parametrize("missing", [0.01, 0.2])
def test_gaps_do_not_hide_a_column_that_is_filled_in_after_the_outcome(missing):
    X, y = imbalanced()
    rng = np.random.default_rng(0)
    paid = y * (rng.random(400) < 0.6) * rng.gamma(2, 900, 400)
    X["q"] = paid.mask(rng.random(400) < missing)
    assert causes(search(*split(X, y))) == [("target", "q")]


def test_a_date_that_keeps_a_default_until_the_outcome_is_the_target():
    X, y = imbalanced()
    left = pd.Series(pd.date_range("2020", periods=400))
    X["q"] = left.where(y == 1, pd.Timestamp("2099-12-31"))
    assert causes(search(*split(X, y))) == [("target", "q")]


@pytest.mark.parametrize("labels", [False, list("abcdefghij")])
def test_bands_of_y_restate_it(labels):
    X, y = independent()
    X["q"] = pd.cut(y, 10, labels=labels)
    assert causes(search(*split(X, y))) == [("target", "q")]


def test_a_lag_of_a_close_series_is_judged_against_the_lag_of_y():
    rng = np.random.default_rng(0)
    close = pd.Series(1000 + rng.normal(size=1500).cumsum())
    high = close + rng.exponential(0.3, 1500)
    X = pd.DataFrame({"close": close.shift(), "high": high.shift()})[1:]
    assert "target" not in dict(causes(search(*split(X, close[1:]))))
    X["q"] = close + rng.normal(0, 0.1, 1500)
    assert dict(causes(search(*split(X, close[1:]))))["target"] == "q"


def test_samples_of_iris_are_honest():
    X, y = datasets.load_iris(return_X_y=True)
    for seed in range(10):
        rows = np.random.default_rng(seed).permutation(150)[:120]
        leaks = search(*split(X[rows], y[rows]))
        assert not leaks.found


def test_a_measurement_that_parts_the_classes_is_a_leak_only_if_it_was_cut():
    X, y = datasets.load_iris(return_X_y=True, as_frame=True)
    leaks = search(*split(X, y == 0))
    assert not leaks.found
    assert "`petal length (cm)`" in str(leaks.conditions)
    X = independent()[0].assign(q=(12 + 2 * NOISE).round())
    assert causes(search(*split(X, X["q"] < 12))) == [("target", "q")]


def test_levels_that_mostly_give_the_class_are_no_restatement():
    X, day = independent()[0], np.arange(400) % 4
    is_lunch = (day == 0) | ((day == 1) & (NOISE > 0))
    X["day"] = day.astype(str)
    for table in (X, pd.get_dummies(X)):
        assert not search(*split(table, is_lunch)).found


def test_gaps_that_follow_the_class_with_a_few_slips():
    X, y = imbalanced(2000)
    is_set = (y == 1) ^ (np.arange(2000) % 40 == 0)
    X["q"] = pd.Series(np.resize(NOISE, 2000)).where(is_set)
    assert causes(search(*split(X, y))) == [("target", "q")]


def test_a_year_does_not_cut_a_rising_y_into_bands():
    rng = np.random.default_rng(0)
    y = rng.exponential(size=120).cumsum()
    X = pd.DataFrame({"year": 2000 + np.arange(120) // 40, "x": rng.normal(size=120)})
    assert "target" not in dict(causes(search(*split(X, y))))


def test_a_trailing_mean_is_known_by_the_order_of_the_rows():
    y = pd.Series(np.random.default_rng(0).normal(0.5, 1, 600).cumsum())
    X = y.shift().rolling(3).mean().to_frame("q")
    assert not search(X[3:500], X[500:], y[3:500], y[500:]).found


@pytest.mark.parametrize(
    "units", [lambda v: v / 12, lambda v: np.float32(32 + 1.8 * v)]
)
def test_a_column_that_is_y_in_most_rows_is_found_in_other_units(units):
    X, y = independent()
    leaks = search(*split(X.assign(q=units(y.where(NOISE > -0.4, 5 * NOISE))), y))
    assert causes(leaks) == [("target", "q")]
    assert "in other units" in leaks.findings["message"][0]
    assert not search(*split(X.assign(q=units(y.where(NOISE > 0.4, NOISE))), y)).found


def test_a_heavy_tailed_y_does_not_lie_on_a_flat_line_in_any_column():
    X, _ = independent()
    y = pd.Series(np.exp(np.random.default_rng(0).normal(0, 6, len(X))), X.index)
    assert not search(*split(X, y)).found


@pytest.mark.filterwarnings("error")
def test_a_column_that_holds_only_the_mean_of_y_is_searched_quietly():
    X, _ = independent()
    y = pd.Series(np.arange(len(X)) % 2, X.index)
    assert not search(*split(X.assign(q=np.where(NOISE > 0, 0.5, np.nan)), y)).found


def test_a_flag_does_not_restate_a_count_that_is_mostly_zero_or_one():
    counts = np.repeat([0, 1, 2, 3, 4, 5, 6], [200, 40, 2, 2, 2, 2, 2])
    X = independent(250)[0].assign(flag=np.arange(250) % 2)
    assert not search(*split(X, pd.Series(counts, X.index))).found
