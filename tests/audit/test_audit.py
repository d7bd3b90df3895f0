"""What the audit finds, and how it says so."""

import json

import numpy as np
import pandas as pd
import pytest
from sklearn.model_selection import train_test_split
from tables import halves, mixed, real

from sklearn_splitdiag import audit_split


def honest(n=1000):
    rng = np.random.default_rng(3)
    a = rng.normal(size=n)
    table = pd.DataFrame(
        {
            "a": a,
            "b": a + rng.normal(size=n) / 3,
            "c": rng.choice(["Köln", "New York", "Lima"], n),
            "d": rng.integers(30, size=n),
            "e": rng.normal(size=n),
        },
        index=[f"row {i}" for i in range(n)],
    )
    return halves(table, n // 5)


def first(test, count):
    return np.arange(len(test)) < count


@pytest.mark.parametrize(
    ("spoil", "check", "column", "words"),
    [
        (lambda t: t.assign(e=t.e + 0.6), "location", "e", "tends to be higher"),
        (lambda t: t.assign(e=t.e * 0.6), "spread", "e", "look too good"),
        (lambda t: t.assign(e=t.e * 1.6), "spread", "e", "look too bad"),
        (lambda t: t.assign(b=t.b.to_numpy()[::-1]), "relation", "ab", "less closely"),
        (lambda t: t.assign(b=t.b - 0.2), "relation", "ab", "suggests"),
        (lambda t: t.assign(d=t.d + 0.01), "distribution", "d", "repeated value"),
        (
            lambda t: t.assign(c=t.c.mask(first(t, 70), "Lima")),
            "levels",
            "c",
            "is 'Lima' in",
        ),
        (
            lambda t: t.assign(c=t.c.mask(first(t, 8), "Oslo")),
            "unseen",
            "c",
            "4.0% of test rows: 'Oslo'",
        ),
        (
            lambda t: t.assign(e=t.e.mask(first(t, 12))),
            "missing",
            "e",
            "`e` is missing in 6.0% of test rows and 0.0% of training rows",
        ),
    ],
)
def test_a_fault_is_found_and_blamed(spoil, check, column, words):
    train, test = honest()
    audit = audit_split(train, spoil(test), random_state=0)
    assert not audit.passed
    assert audit.flagged_columns[0] in column
    assert words in audit.findings.query("check == @check")["message"].iloc[0]
    assert audit.findings["pvalue"].is_monotonic_increasing
    assert audit.findings["pvalue"].iloc[0] == audit.pvalue
    assert (audit.findings["pvalue"] <= audit.alpha).all()


def test_effects_are_in_the_columns_own_terms():
    train, test = honest()
    test = test.assign(d=test.d + 6, e=test.e.mask(first(test, 20)))
    effects = audit_split(train, test).findings.set_index(["check", "column"])["effect"]
    assert effects["location", "d"] == pytest.approx(test.d.mean() - train.d.mean())
    assert effects["missing", "e"] == pytest.approx(0.1)


def test_an_honest_split_gets_a_short_report():
    audit = audit_split(*honest(), random_state=0)
    assert (audit.passed, audit.flagged_columns, len(audit.findings)) == (True, [], 0)
    assert len(str(audit).splitlines()) == 2


@pytest.mark.parametrize("as_classes", [False, True])
def test_misaligned_targets_are_found(as_classes):
    train, test = honest()
    y_train, y_test = (
        np.where(t.a + t.e > 0, "yes", "no") if as_classes else (t.a + t.e).to_numpy()
        for t in (train, test)
    )
    assert audit_split(train, test, y_train, y_test, random_state=0).passed
    found = audit_split(train, test, y_train, y_test[::-1], random_state=0).findings
    assert "y" in found.query("check == 'target'")["column"].tolist()


def test_outliers_are_named_by_the_users_index():
    train, test = honest()
    test = test.assign(b=test.b.mask(test.index == "row 7", -test.b * 30))
    assert audit_split(train, test).influential_rows[0] == "row 7"
    assert audit_split(train.to_numpy(), test.to_numpy()).influential_rows[0] == 7


@pytest.mark.parametrize(
    ("package", "name"),
    [("modeldata", "wa_churn"), ("modeldata", "lending_club"), ("ggplot2", "diamonds")],
)
def test_copies_are_found_even_under_new_ids(package, name):
    train, test = halves(real(package, name).sample(1000, random_state=0), 160)
    ids = np.random.default_rng(0).permutation(1040)
    test = pd.concat([test, train[:40]]).assign(id=ids[:200])
    found = audit_split(train.assign(id=ids[200:]), test, random_state=0).findings.iloc[
        0
    ]
    assert (found["check"], found["column"]) == ("copies", None)
    assert found["effect"] == pytest.approx(0.2, abs=0.02)


def test_natural_duplicates_are_no_finding():
    train, _ = honest(250)
    sides = train_test_split(pd.concat([train] * 3), random_state=0)
    assert audit_split(*sides, random_state=0).passed


@pytest.mark.parametrize(
    "key",
    [
        np.arange(200),
        [f"case {i}" for i in range(200)],
        pd.date_range("2024-01-01", periods=200),
    ],
)
def test_a_split_in_order_is_found(key):
    audit = audit_split(*halves(mixed().assign(key=key)), random_state=0)
    found = audit.findings.query("column == 'key'")
    assert (found["check"].tolist(), audit.flagged_columns[0]) == (["order"], "key")


@pytest.mark.parametrize("spelling", ["KÖLN", " Köln", "Koln"])
def test_respelled_levels_are_named_as_such(spelling):
    train, test = honest()
    audit = audit_split(train, test.replace("Köln", spelling), random_state=0)
    assert "only in case, spacing or accents" in audit.findings["message"][0]
    test = test.assign(c=test.c.mask(first(test, 1), spelling))
    assert "only in case" in audit_split(train, test, random_state=0).notes[-1]


def test_a_tiny_difference_is_called_tiny():
    train, test = honest(60_000)
    audit = audit_split(
        train, test.assign(e=test.e + 0.06), n_simulations=99, random_state=0
    )
    assert "real but tiny" in audit.findings["message"][0]


def test_to_dict_is_strict_json():
    X = pd.DataFrame(
        {("a", 1): np.arange(200.0), 5: np.r_[np.full(50, np.inf), np.ones(150)]}
    )
    X.index = pd.MultiIndex.from_product([pd.date_range("2024", periods=100), [1, 2]])
    stored = audit_split(*halves(X), random_state=0).to_dict()
    assert json.loads(json.dumps(stored, allow_nan=False)) == stored
    assert stored["format_version"] == 1
    assert sorted(stored["flagged_columns"], key=str) == [5, ["a", 1]]


def test_a_thousand_columns():
    X = np.random.default_rng(0).normal(size=(300, 1000))
    X[:60, 777] += 1.5
    assert (
        audit_split(*halves(X, 60), n_simulations=99, random_state=0).flagged_columns[0]
        == 777
    )


def test_missingness_comes_before_its_symptoms():
    train, test = honest()
    train = train.assign(e=train.e.mask(first(train, 600)))
    found = audit_split(train, test, random_state=0).findings.query("column == 'e'")
    assert found["check"].iloc[0] == "missing"
    assert found["message"].str.contains("is present and at most").any()


def test_a_sentence_agrees_with_its_numbers():
    train, test = honest()
    found = audit_split(train, test.assign(e=test.e / 3 + 5), random_state=0).findings
    assert "despite a standard" in found.query("check == 'spread'")["message"].iloc[0]


def test_cut_tails_are_described_by_their_bounds():
    x = pd.DataFrame({"x": np.arange(1000.0)})
    test = x[100:900:4]
    findings = audit_split(x.drop(test.index), test, random_state=0).findings
    (message,) = findings.query("check == 'spread'")["message"]
    assert "outside 100 to 899 in 0.0% of test rows and 25.0% of training" in message
