"""What the audit finds, and how it says so."""

import json
from functools import partial

import numpy as np
import pandas as pd
import polars as pl
import pytest
from planted import first, honest
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.model_selection import train_test_split
from tables import halves, mixed, real

from sklearn_splitdiag import SplitDiagnostic, SplitWarning, audit_split, diagnose_split
from sklearn_splitdiag._findings.finding import Finding
from sklearn_splitdiag._leaks import kinds
from sklearn_splitdiag._leaks.kind import Kind


@pytest.mark.parametrize(
    ("spoil", "check", "column", "effect"),
    [
        (lambda t: t.assign(e=t.e + 0.6), "location", "e", 0.6),
        (lambda t: t.assign(e=t.e * 0.6), "spread", "e", 0.6),
        (lambda t: t.assign(e=t.e * 1.6), "spread", "e", 1.6),
        (lambda t: t.assign(b=t.b.to_numpy()[::-1]), "relation", "ab", -0.95),
        (lambda t: t.assign(b=t.b - 0.2), "relation", "ab", None),
        (lambda t: t.assign(d=t.d + 0.01), "distribution", "d", 1),
        (lambda t: t.assign(c=t.c.mask(first(t, 70), "Lima")), "levels", "c", 0.23),
        (lambda t: t.assign(c=t.c.mask(first(t, 8), "Oslo")), "unseen", "c", 0.04),
        (lambda t: t.assign(e=t.e.mask(first(t, 12))), "missing", "e", 0.06),
    ],
)
def test_a_fault_is_found_and_blamed(spoil, check, column, effect):
    train, test = honest()
    audit = audit_split(train, spoil(test), leaks=False, random_state=0)
    assert not audit.passed
    assert audit.flagged_columns[0] in column
    found = audit.findings.query("check == @check")["effect"].iloc[0]
    assert effect is None or found == pytest.approx(effect, rel=0.25)
    assert audit.findings["pvalue"].is_monotonic_increasing
    assert audit.findings["pvalue"].iloc[0] == audit.pvalue
    assert (audit.findings["pvalue"] <= audit.alpha).all()


def test_a_message_gives_the_harm_then_the_fact_then_the_remedy():
    train, test = honest()
    audit = audit_split(train, test.assign(e=test.e.mask(first(test, 12))))
    (entry,) = audit.to_dict()["entries"]
    assert "score" in entry["harm"]
    assert entry["fact"].startswith("`e` is missing in 6.0% of test rows and 0.0% of")
    assert f"{entry['harm']} {entry['fact']} {entry['remedy']}" in str(audit)


def test_effects_are_in_the_columns_own_terms():
    train, test = honest()
    test = test.assign(d=test.d + 6, e=test.e.mask(first(test, 20)))
    effects = audit_split(train, test).findings.set_index(["check", "column"])["effect"]
    assert effects["location", "d"] == pytest.approx(test.d.mean() - train.d.mean())
    assert effects["missing", "e"] == pytest.approx(0.1)


def test_an_honest_split_gets_a_short_report():
    audit = audit_split(*honest(), leaks=False, random_state=0)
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
    assert stored["format_version"] == 2
    assert sorted(stored["flagged_columns"], key=str) == [5, ["a", 1]]


def test_a_thousand_columns():
    X = np.random.default_rng(0).normal(size=(200, 1000))
    X[:60, 777] += 1.5
    assert (
        audit_split(
            *halves(X, 60), leaks=False, n_simulations=39, random_state=0
        ).flagged_columns[0]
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


@pytest.mark.parametrize("few", [True, False])
def test_too_few_or_too_many_outlying_rows(few):
    X = np.random.default_rng(0).normal(size=(1000, 40))
    by_distance = np.argsort(np.square(X).sum(axis=1) * (1 if few else -1))
    test = by_distance[:400:2]
    found = audit_split(
        np.delete(X, test, 0), X[test], leaks=False, random_state=0
    ).findings
    (outliers,) = found.query("check == 'outliers'").itertuples()
    assert outliers.effect == pytest.approx(-0.25 if few else 0.37, abs=0.03)
    assert f"too {'few' if few else 'many'} outlying rows" in outliers.message


def test_a_rare_class_that_doubles_is_named_and_is_not_tiny():
    y = [np.where(np.arange(30_000) < count, "fraud", "fine") for count in (100, 200)]
    X = np.zeros((30_000, 1))
    audit = audit_split(X, X, *y, leaks=False, n_simulations=99, random_state=0)
    message = audit.findings["message"][0]
    assert "'fraud' in 0.7% of test rows and 0.3%" in message
    assert "tiny" not in message


@pytest.mark.parametrize("rare", ["fraud", 7])
def test_a_class_that_a_side_lacks_is_noted(rare):
    train, test = honest(200)
    y = pd.Series([rare] * 3 + [type(rare)()] * 197)
    assert (
        f"No test row has `y` equal to {rare!r}"
        in audit_split(train, test, y[:160], y[160:]).notes[-1]
    )
    assert "No training row" in audit_split(train, test, y[40:], y[:40]).notes[-1]


@pytest.mark.parametrize("test", [audit_split, diagnose_split])
def test_the_truth_value_is_the_verdict(test):
    train, held_out = honest(200)
    assert test(train, held_out, random_state=0)
    assert not test(train, held_out.assign(a=held_out.a + 3), random_state=0)


def test_the_plot_draws_the_column_that_the_headline_names():
    train, test = halves(mixed(400).assign(key=np.arange(400)), 100)
    audit = audit_split(train, test.assign(age=test.age + 0.5), random_state=0)
    column = audit.to_dict()["entries"][0]["column"]
    ax = audit.plot()
    assert column in str(audit).splitlines()[0]
    assert ax.get_xlabel() == column and column in ax.get_title()
    assert "pass time='key'" in str(audit)


def test_findings_on_sparse_text_name_its_columns_and_words():
    rng = np.random.default_rng(0)
    texts = [
        " ".join(f"w{word}" for word in rng.integers(200, size=8)) for _ in range(400)
    ]
    vectoriser = TfidfVectorizer()
    test = [text + " refund" * (i % 2) for i, text in enumerate(texts[:100])]
    audit = audit_split(
        texts[100:], test, columns=vectoriser.fit_transform, random_state=0
    )
    assert audit.flagged_columns[0] == vectoriser.vocabulary_["refund"]
    assert all(isinstance(name, int) for name in audit.flagged_columns)
    assert "('refund')" in audit.findings["message"][0]
    assert "component" not in " ".join(audit.findings["message"])


@pytest.mark.parametrize(
    "container", [pd.DataFrame, lambda t: pl.from_pandas(t).to_arrow(), pl.from_pandas]
)
def test_target_takes_y_out_of_whole_tables(container):
    train, test = (side.reset_index(drop=True) for side in honest(300))
    test = test.assign(b=test.b + 1)[::-1].reset_index(drop=True)
    whole = container(train), container(test[test.columns[::-1]])
    apart = train.drop(columns="b"), test.drop(columns="b"), train.b, test.b
    found, expected = (
        audit_split(*whole, target="b", random_state=0),
        audit_split(*apart, random_state=0),
    )
    assert found.to_dict() == expected.to_dict()
    assert "target" in found.findings["check"].tolist()


def test_target_by_position_in_strata_and_misused():
    train, test = honest(300)
    arrays = (
        side[["a", "b", "e"]].to_numpy() + (side is test) * np.array([0, 0, 2])
        for side in (train, test)
    )
    assert audit_split(*arrays, target=1, random_state=0).flagged_columns[0] == 2
    by_name, by_y = (
        audit_split(train, test, target="c", stratify=s, random_state=0)
        for s in ("c", True)
    )
    assert by_name.pvalue == by_y.pvalue
    with pytest.raises(ValueError, match="target names 'price'"):
        audit_split(train, test, target="price")
    with pytest.raises(ValueError, match="y is given too"):
        audit_split(train, test, train.a, test.a, target="a")


def test_a_random_split_with_a_leak_is_not_sound():
    sides = train_test_split(real("AER", "Guns"), random_state=0)
    audit = audit_split(*sides, target="violent", random_state=0)
    assert (audit.passed, audit.sound, audit.to_dict()["sound"]) == (True, False, False)
    assert "state" in audit.leaks.findings["column"].tolist()
    for view in (
        str(audit),
        audit.to_html(),
        audit._repr_html_(),
        audit.plot().get_title(),
    ):
        assert "Not sound" in view
        assert "split passes" not in view
    assert not audit
    assert audit.plot().get_xlabel() == audit.leaks.plot().get_xlabel()
    assert audit_split(*sides, target="violent", leaks=["copies"], random_state=0).sound


def test_a_failed_search_is_never_sound(monkeypatch):
    def look(split, rng):
        raise MemoryError

    monkeypatch.setattr(kinds, "KINDS", [*kinds.KINDS, Kind("odd", look, False)])
    audit = audit_split(*honest(300), target="b", random_state=0)
    assert (audit.passed, audit.sound, bool(audit)) == (True, False, False)
    assert str(audit).startswith("Not shown to be sound")


def test_the_headline_carries_the_conditions_of_the_search(monkeypatch):
    def look(split, rng):
        same = "new rows come from the same 25 values of `ward`"
        yield Finding(
            kind="odd", fact="Check it.", certainty="possible", condition=same
        )

    monkeypatch.setattr(kinds, "KINDS", [*kinds.KINDS, Kind("odd", look, False)])
    audit = audit_split(*honest(300), target="b", random_state=0)
    assert audit.sound
    assert str(audit).startswith("Looks sound, if new rows come from the same 25")


@pytest.mark.parametrize("n_copies", [3, 4, 6, 15])
def test_the_audit_reports_no_copies_that_the_search_does_not(n_copies):
    X = np.random.default_rng(0).normal(size=(2000, 3))
    X[-n_copies:] = X[:n_copies]
    audit = audit_split(X[:1600], X[1600:], random_state=0)
    reported = "copies" in set(audit.findings["check"])
    assert reported == audit.leaks.found
    assert reported or n_copies < 15
    assert str(audit).count("[copies") == reported


def test_a_long_table_stops_simulating_only_at_a_clear_pass():
    X = np.random.default_rng(1).normal(size=(70_000, 2))
    run = partial(
        audit_split, X[:56_000], leaks=False, n_simulations=199, random_state=0
    )
    passed, failed = run(X[56_000:]).to_dict(), run(X[56_000:] + 0.05).to_dict()
    assert passed["passed"] and passed["n_simulations"] < 199
    assert (failed["pvalue"], failed["n_simulations"]) == (0.005, 199)


def test_the_search_leaves_the_pvalue_and_the_callers_state_alone():
    states = [np.random.RandomState(0) for _ in range(2)]
    on, off = (
        audit_split(*honest(300), target="b", leaks=leaks, random_state=state)
        for leaks, state in zip((True, False), states, strict=True)
    )
    assert (on.pvalue, states[0].rand()) == (off.pvalue, states[1].rand())
    assert (off.leaks, off.sound) == (None, off.passed)


def test_a_forward_split_is_judged_by_earlier_cuts():
    rng = np.random.default_rng(0)
    series = pd.DataFrame(
        {
            "day": pd.date_range("2020", periods=600),
            "load": 50 + rng.normal(size=600).cumsum() / 3,
        }
    )
    train, test = series[:480], series[480:]
    assert not audit_split(train, test, random_state=0).passed
    assert audit_split(train, test, time="day").sound
    broken = test.assign(load=test["load"] * 10)
    audit = audit_split(train, broken, time="day")
    assert (audit.flagged_columns, audit.to_html().count("<svg")) == (["load"], 1)
    assert "earlier cuts" in str(audit)
    backward = audit_split(
        test.set_index("day"), train.set_index("day"), time="day", tolerance=0.9
    )
    assert backward.findings["check"].tolist() == ["time"]
    backward.plot()

    check = SplitDiagnostic(time="day", on_shift="warn", leaks=False).fit(train)
    assert check.audit(broken).pvalue == audit.pvalue == check.score(broken)
    assert check.diagnose(test).passed
    check.transform(train), check.transform(test)
    with pytest.warns(SplitWarning, match="load"):
        check.transform(broken)


def test_columns_past_the_limit_on_findings_are_still_flagged(monkeypatch):
    monkeypatch.setattr("sklearn_splitdiag._audit.blame._MOST_FINDINGS", 5)
    X = np.random.default_rng(0).normal(size=(60, 8))
    audit = audit_split(X[20:], X[:20] + 9, leaks=False, random_state=0)
    assert len(audit.findings) <= 5 and len(audit.flagged_columns) == 8
    assert "Only the worst 5 findings are listed." in audit.notes
