"""The audit names what happened, once."""

from functools import partial

import numpy as np
import pandas as pd
import pytest
from planted import entries, first, shop
from scipy import sparse
from sklearn.model_selection import train_test_split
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
        (whole("age", lambda c: c.clip(25, 70)), "age", "cap", "at 25 and 70"),
        (whole("age", lambda c: c + 0.5), "age", "shift", "0.5"),
        (some("age", 60, lambda c: c * 1000), "age", "factor", "1,000 times larger"),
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
            "a factor of 3.2",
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


def test_a_partner_of_a_misaligned_column_is_not_called_filled_in():
    train, test = train_test_split(real("modeldata", "attrition"), random_state=1)
    test = test.assign(MonthlyIncome=np.roll(test["MonthlyIncome"], 1))
    audit = audit_split(train, test, target="Attrition")
    assert entries(audit) == [("MonthlyIncome", "out of step")]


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
    assert "`" not in audit.to_html().partition("<body")[2]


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


@pytest.mark.parametrize(("factor", "cause"), [(100, "factor"), (-1, "sign")])
def test_whole_amounts_in_other_units_are_not_taken_for_ids(factor, cause):
    train, test = (side.astype({"income": int}) for side in shop())
    audit = audit_split(train, test.assign(income=test.income * factor))
    assert entries(audit) == [("income", cause)]
    assert "order" not in audit.findings["check"].tolist()


@pytest.mark.parametrize(
    ("spoil", "cause", "words"),
    [
        (lambda train, test: (test - train.mean()) / train.std(), "factor", "standard"),
        (
            lambda train, test: (test - train.min()) / (train.max() - train.min()),
            "factor",
            "from 0 to 1",
        ),
        (lambda _, test: test.astype("f4").astype("f8"), "rounding", "float32"),
    ],
)
def test_one_step_on_many_columns_is_one_entry(spoil, cause, words):
    table = real("modeldata", "concrete").sample(frac=1, random_state=0)
    train, test = table[:770], table[770:]
    (entry,) = audit_split(train, spoil(train, test), target=None).to_dict()["entries"]
    assert entry["cause"] == cause
    assert words in entry["fact"]
    assert "The same goes for" in entry["fact"]


def test_test_rows_that_a_join_repeated_are_one_entry_with_their_rows():
    train, test = shop()
    audit = audit_split(train, pd.concat([test, test]))
    assert entries(audit) == [(None, None)]
    assert audit.findings["check"][0] == "repeats"
    (entry,) = audit_split(train, pd.concat([test, test[:15]])).to_dict()["entries"]
    assert entry["test_rows"] == 2 * test.index[:15].tolist()


def test_no_cap_is_read_into_a_chance_tail():
    table = real("openintro", "loans_full_schema")[["grade", "interest_rate"]]
    train, test = train_test_split(table, random_state=1)
    test = test.replace({"A": "B", "B": "A"})
    audit = audit_split(train, test, target="interest_rate")
    assert entries(audit) == [("grade", "swapped levels")]


@pytest.mark.parametrize(
    ("spoil", "cause", "n_rows"),
    [
        (some("age", 6, lambda _: -9999), "sentinel", 6),
        (whole("income", lambda c: c * 1000), "factor", 0),
        (lambda t: t.assign(age=t.income, income=t.age), "swapped columns", 0),
        # A real change of level looks the same.
        (whole("height", lambda c: c + 1), None, 0),
    ],
)
def test_a_forward_split_names_the_causes_that_drift_cannot_mimic(spoil, cause, n_rows):
    train, test = shop()
    times = np.arange(800), 800 + np.arange(200)
    (entry,) = audit_split(train, spoil(test), time=times).to_dict()["entries"]
    assert entry["cause"] == cause
    assert entry["test_rows"] == test.index[:n_rows].tolist()


@pytest.mark.parametrize("form", [lambda t: t, np.asarray, sparse.csr_array])
def test_positions_count_the_target_column_too(form):
    table = pd.DataFrame(np.random.default_rng(0).normal(size=(500, 4)))
    table = table.set_axis(["y", "day", "a", "b"], axis=1).assign(day=np.arange(500.0))
    train, test = form(table[:400]), form(table[400:].assign(a=table.a + 9))
    run = partial(audit_split, train, test, target=0, time=1)
    for broken in ([2], [-2], [False, False, True, False], slice(0, 3)):
        assert run(columns=broken).flagged_columns in (["a"], [2])
    assert run(columns=[3]).passed
