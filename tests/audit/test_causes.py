"""The audit names what happened, once, and excuses only what it may."""

from functools import partial

import numpy as np
import pandas as pd
import pytest
from planted import entries, first, shop
from tables import real

import sklearn_splitdiag as sd

audit_split = partial(
    sd.audit_split, target="spend", leaks=False, n_simulations=399, random_state=0
)


def some(column, count, change):
    return lambda t: t.assign(
        **{column: t[column].mask(first(t, count), change(t[column]))}
    )


def whole(column, change):
    return some(column, 10**9, change)


SENTINEL, UNITS = (
    some("income", 6, lambda _: -9999),
    some("height", 10, lambda c: c * 100),
)
ROUNDED = some("balance", 100, np.round)


@pytest.mark.parametrize(
    ("spoil", "column", "cause", "words"),
    [
        (SENTINEL, "income", "sentinel", "is -9999 in 6 test rows and no training row"),
        (
            some("age", 6, lambda _: 999),
            "age",
            "sentinel",
            "Test rows: 5000, 5001, 5002, 5003, 5004, 5005.",
        ),
        (
            some("trend", 8, lambda _: np.inf),
            "trend",
            "sentinel",
            "infinite in 8 test rows",
        ),
        (some("income", 16, lambda _: 0), "income", "filled-in value", "with zero"),
        (
            some("age", 16, lambda _: shop()[0].age.mean()),
            "age",
            "filled-in value",
            "the training mean",
        ),
        (
            some("age", 30, lambda _: shop()[0].age.median()),
            "age",
            "filled-in value",
            "median",
        ),
        (whole("income", lambda c: c.clip(upper=85_000)), "income", "cap", "at 85000"),
        (
            whole("trend", lambda c: c.clip(lower=-1)),
            "trend",
            "cap",
            "lower values occur",
        ),
        (ROUNDED, "balance", "rounding", "steps of 1."),
        (whole("age", lambda c: c // 10 * 10), "age", "rounding", "steps of 10."),
        (UNITS, "height", "factor", "100 times larger than usual in 10 test rows"),
        (
            some("income", 10, lambda c: c / 1000),
            "income",
            "factor",
            "1,000 times smaller",
        ),
        (whole("income", lambda c: c * 1000), "income", "factor", "a factor of 1,000"),
        (
            whole("height", lambda c: c * 3.28084),
            "height",
            "factor",
            "a factor of 3.28",
        ),
        (
            whole("income", lambda c: (c - c.mean()) / c.std()),
            "income",
            "factor",
            "standardised",
        ),
        (whole("age", lambda c: c + 20), "age", "shift", "about 20 higher"),
        (whole("height", lambda c: c - 0.3), "height", "shift", "about 0.3"),
        (whole("income", lambda c: c * 20), "income", "factor", "a factor of 2"),
        (whole("age", lambda c: c * 1.609), "age", "factor", "a factor of 1.6"),
        (whole("income", np.log1p), "income", "logarithm", "the logarithm"),
        (lambda t: t.replace("east", "orient"), "region", "spelling", "two names"),
        (some("age", 10, lambda c: c * 1000), "age", "factor", "1,000 times larger"),
        (whole("income", np.negative), "income", "sign", "sign is flipped"),
        (some("income", 8, np.negative), "income", "sign", "negative in 8 test rows"),
        (whole("trend", np.negative), "trend", "sign", "the opposite way"),
        (
            lambda t: t.assign(age=t.income, income=t.age),
            ("age", "income"),
            "swapped columns",
            "swapped",
        ),
        (
            lambda t: t.replace({"north": "south", "south": "north"}),
            "region",
            "swapped levels",
            "'south'",
        ),
        (
            lambda t: t.replace({"east": "south", "south": "east"}),
            "region",
            "swapped levels",
            "'east'",
        ),
        (lambda t: t.replace("east", "East"), "region", "spelling", "'East' in test"),
        (whole("spend", lambda c: np.roll(c, 1)), "spend", "out of step", "1 row late"),
        (whole("spend", np.sort), "spend", "out of step", "shuffled"),
    ],
)
def test_a_cause_is_named_once(spoil, column, cause, words):
    train, test = shop()
    audit = audit_split(train, spoil(test))
    ((blamed, named),) = entries(audit)
    assert (blamed in column, named) == (True, cause)
    assert words in audit.findings["message"][0]
    assert "split again" not in " ".join(audit.findings["message"]).lower()


def test_a_fault_in_the_training_rows_is_put_there():
    train, test = shop()
    audit = audit_split(some("income", 80, lambda _: -9999)(train), test)
    (entry,) = audit.to_dict()["entries"]
    assert (entry["train_rows"], entry["test_rows"]) == (train.index[:80].tolist(), [])


def test_three_causes_are_three_entries_largest_first():
    train, test = shop()
    audit = audit_split(train, SENTINEL(UNITS(ROUNDED(test))))
    assert entries(audit) == [
        ("balance", "rounding"),
        ("height", "factor"),
        ("income", "sentinel"),
    ]
    assert [line[:2] for line in str(audit).splitlines() if line[0].isdigit()] == [
        "1.",
        "2.",
        "3.",
    ]
    assert audit.to_html().count('class="remedy"') == 3
    assert "`" not in audit.to_html()


def test_a_code_in_the_same_rows_of_two_columns_is_one_entry():
    train, test = shop()
    audit = audit_split(
        train, some("age", 8, lambda _: -9999)(some("income", 8, lambda _: -9999)(test))
    )
    assert (len(entries(audit)), set(audit.flagged_columns)) == (1, {"age", "income"})


def picked(weigh):
    table = pd.concat(shop(2000))
    test = table.sample(
        400,
        weights=weigh(table.rank(pct=True)) + 1e-9,
        random_state=np.random.default_rng(0),
    )
    return table.drop(test.index), test


@pytest.mark.parametrize(
    ("weigh", "check"),
    [
        (lambda r: np.exp(2 * r.age), "location"),
        (lambda r: np.exp(2 * r.trend), "location"),
        (lambda r: 1.0 * r.income.between(0.1, 0.9), "spread"),
        (lambda r: 1.0 * ~r.height.between(0.55, 0.62), "bands"),
        (lambda r: 1 + 2.0 * ((r.height - 0.5) * (r.trend - 0.5) < -0.04), "corners"),
    ],
)
def test_picked_rows_are_one_entry_and_no_corruption(weigh, check):
    audit = audit_split(*picked(weigh))
    assert [cause for _, cause in entries(audit)] == [None]
    assert check in audit.findings["check"].tolist()


def test_a_cut_by_a_column_explains_all_that_follows_it():
    table = pd.concat(shop()).sort_values("trend")
    assert entries(audit_split(table[:800], table[800:])) == [("trend", "cut")]
    spoilt = whole("income", lambda c: c * 1000)(table[800:])
    assert set(entries(audit_split(table[:800], spoilt))) == {
        ("trend", "cut"),
        ("income", "factor"),
    }


@pytest.fixture(scope="module")
def long_table():
    X = np.random.default_rng(0).normal(size=(60_000, 3))
    return X[:45_000], X[45_000:]


def test_tolerance_excuses_a_small_shift_and_no_large_one(long_table):
    train, test = long_table
    run = partial(audit_split, train, target=None, n_simulations=99)
    small, large = (test + np.array([shift, 0, 0]) for shift in (0.06, 0.5))
    assert not run(small).passed
    excused = run(small, tolerance=0.05)
    assert (excused.passed, excused.pvalue > 0.05, len(excused.findings)) == (
        True,
        True,
        0,
    )
    assert "Within tolerance=0.05, at about 2." in excused.notes[-1]
    assert run(large, tolerance=0.05).flagged_columns == [0]


def test_tolerance_excuses_no_corrupt_value_copy_or_shared_group(long_table):
    train, test = long_table
    run = partial(audit_split, train, target=None, n_simulations=99, tolerance=0.5)
    coded = np.where(np.arange(len(test))[:, None] < [10, 0, 0], -9999, test)
    assert entries(run(coded)) == [(0, "sentinel")]
    assert run(np.vstack([test, train[:100]])).findings["check"].tolist() == ["copies"]
    groups = {
        "groups_train": np.arange(45_000) // 100,
        "groups_test": 449 + np.arange(15_000) // 100,
    }
    assert run(test, **groups).findings["check"].tolist() == ["groups"]


@pytest.mark.parametrize("tolerance", [-0.1, 5, "small", True, np.nan])
def test_a_bad_tolerance_is_named(tolerance):
    with pytest.raises(ValueError, match="tolerance must be a share"):
        audit_split(*shop(50), tolerance=tolerance)


def test_a_code_is_named_before_a_shift_that_may_be_chance():
    train, test = shop()
    audit = audit_split(
        train, some("trend", 6, lambda _: -9999)(test.assign(trend=test.trend - 0.3))
    )
    assert ("trend", "sentinel") in entries(audit)


def test_whole_numbers_that_are_floored_at_zero_are_not_called_rounded():
    train, test = (side.assign(age=side.age - 45) for side in shop())
    assert entries(audit_split(train, test.assign(age=test.age.clip(lower=0)))) == [
        ("age", "cap")
    ]


@pytest.mark.parametrize("seed", range(3))
def test_a_group_split_without_its_groups_is_one_entry_that_asks_for_them(seed):
    table = real("AER", "PSID7682")
    sides = sd.diagnosed_train_test_split(table, groups=table["id"], random_state=seed)
    audit = audit_split(*sides, target="wage")
    assert entries(audit) == [("id", "held-out groups")]
    assert "groups_train=" in audit.findings["message"][0]


def test_a_close_partner_does_not_inflate_the_size_of_a_shift():
    train, test = (side.assign(twin=side.trend + side.height) for side in shop())
    test = test.assign(trend=test.trend + 0.06)
    assert not audit_split(train, test).passed
    assert audit_split(train, test, tolerance=0.05).passed


@pytest.mark.parametrize("time", ["year", "date"])
def test_a_panel_cut_by_time_is_told_to_pass_it(time):
    table = real("AER", "Guns").sort_values("year")
    if time == "date":
        table["date"] = pd.to_datetime(table.pop("year").astype(str))
    audit = audit_split(table[: 51 * 18], table[51 * 18 :], target="violent")
    assert [column for column, _ in entries(audit)] == [time]
    assert f"pass time={time!r}" in str(audit)
