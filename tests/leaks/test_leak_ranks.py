"""Whether a leak is a finding, a condition or a note."""

import pickle

import numpy as np
import pytest
from leaky import causes, independent, panel, search, split
from sklearn.linear_model import LinearRegression
from sklearn.model_selection import KFold

from sklearn_splitdiag import SplitDiagnostic, audit_split
from sklearn_splitdiag._findings.finding import Finding
from sklearn_splitdiag._leaks import kinds
from sklearn_splitdiag._leaks.closing import (
    Price,
    Pricer,
    with_conditions_priced,
    without_harmless_findings,
)
from sklearn_splitdiag._leaks.kind import Cure, Evidence, Kind, LeakSearch
from sklearn_splitdiag._schemes.split import Split
from sklearn_splitdiag._table.dataset import Dataset


def leak(column, certainty="evident", **fields):
    fields = {"kind": "target", "cure": lambda: Cure(blanked=[column])} | fields
    return Finding(
        fact="It shows.",
        columns=(column,),
        certainty=certainty,
        condition=f"`{column}` is known",
        **fields,
    )


def pricer(loss):
    def measure(closed):
        return Price(1 - loss(closed), loss(closed))

    dataset = Dataset.read(*independent(100))
    return Pricer(
        [Split(dataset, *each) for each in KFold().split(range(100))], measure
    )


@pytest.mark.parametrize(
    ("certainty", "unpriced", "cheap", "accepted"),
    [
        ("demonstrated", "finding", "finding", "finding"),
        ("evident", "finding", "note", "accepted"),
        ("possible", "condition", "note", "accepted"),
    ],
)
def test_the_rank_follows_the_evidence(certainty, unpriced, cheap, accepted):
    found = leak("a", certainty)
    assert found.rank() == found.rank(["b"]) == found.rank(cost=0.04) == unpriced
    assert found.rank(cost=0.02) == cheap
    assert found.rank(["a", "b"]) == accepted


def test_two_leaks_that_hide_each_others_worth_both_stand():
    either = pricer(lambda closed: 0.5 if len(closed.blanked) == 2 else 0.1)
    found = LeakSearch(findings=[leak("a"), leak("b")])
    assert len(without_harmless_findings(found, either).findings) == 2
    possible = LeakSearch(conditions=[leak("a", "possible"), leak("b", "possible")])
    priced = with_conditions_priced(possible, either)
    assert len(priced.conditions) == 2
    assert priced.otherwise == [("without `a`, `b`", 0.5)]


def test_each_condition_has_its_own_price_and_a_free_one_is_a_note():
    costly, free = leak("a", "possible"), leak("b", "possible")
    unknown = leak("c", "possible", cure=None)
    only_a = pricer(lambda closed: 0.5 if "a" in closed.blanked else 0.1)
    priced = with_conditions_priced(
        LeakSearch(conditions=[costly, free, unknown]), only_a
    )
    assert priced.conditions == [costly, unknown] and priced.harmless == [free]
    assert priced.otherwise == [("without `a`", 0.5)]


@pytest.mark.parametrize(
    ("loss", "stands"), [(0.1, False), (0.0, False), (np.nan, True)]
)
def test_only_a_measured_price_makes_a_note_of_a_finding(loss, stands):
    found = LeakSearch(findings=[leak("a")])
    assert (
        bool(without_harmless_findings(found, pricer(lambda _: loss)).findings)
        == stands
    )


def test_a_leak_is_not_free_because_closing_it_leaves_easier_rows():
    def loss(closed):
        tested = np.concatenate([test for _, test in closed.splits])
        return np.where(tested < 50, 1.0, 0.1).mean() * (1 + closed.moves_rows)

    in_time = leak("a", kind="time", cure=lambda: Cure(time=np.arange(100.0)))
    assert without_harmless_findings(
        LeakSearch(findings=[in_time]), pricer(loss)
    ).findings


def test_a_condition_never_hides_a_finding(monkeypatch):
    wards = leak("a", "possible", kind="column", evidence=Evidence(joins=np.equal))
    copies = leak("b", kind="near_copies", pairs=np.ones((3, 2), dtype=int))
    looks = [Kind(each.kind, lambda *_, each=each: [each]) for each in (wards, copies)]
    monkeypatch.setattr(kinds, "KINDS", looks)
    leaks = search(*split(*independent()))
    assert causes(leaks) == [("near_copies", "b")]
    assert leaks.conditions == ("`a` is known",)


def test_find_leaks_prices_a_condition_and_keeps_the_price(monkeypatch):
    monkeypatch.setattr(
        kinds, "KINDS", [Kind("target", lambda *_: [leak("a", "possible")])]
    )
    X_train, X_test, y_train, y_test = sides = split(*independent())
    leaks = pickle.loads(pickle.dumps(search(*sides, estimator=LinearRegression())))
    model = LinearRegression().fit(X_train.drop(columns="a"), y_train)
    without = pytest.approx(model.score(X_test.drop(columns="a"), y_test))
    assert leaks.to_dict()["otherwise"] == [{"case": "without `a`", "score": without}]
    assert not leaks and leaks.score == leaks.score_without_leaks
    assert "without `a`" in str(leaks) and "accept=['a']" in leaks.notes[0]


def test_an_accepted_entity_does_not_come_back_as_siblings():
    X, y, ids = panel()
    sides = split(X.assign(q=ids), y)
    assert "accept=['q']" in search(*sides).findings["message"][0]
    for accept in ("q", ["q"], {"q"}, [6]):
        leaks = search(*sides, accept=accept)
        assert not leaks and not leaks.conditions


def test_all_else_is_still_checked_beside_an_accepted_column():
    X, y = independent()
    rows = np.arange(500) % 400
    X_train, X_test, y_train, y_test = sides = split(
        X.assign(q=2 * y).iloc[rows], y.iloc[rows]
    )
    options = {"accept": ["q"], "n_simulations": 99, "random_state": 0}
    check = SplitDiagnostic(**options).fit(X_train, y_train)
    for audit in (audit_split(*sides, **options), check.audit(X_test, y_test)):
        assert causes(audit.leaks) == [("copies", None)]
    assert ("target", "q") in causes(search(*sides, accept=[]))


@pytest.mark.parametrize(
    ("accept", "said"), [("z", "not a column"), (True, "leaks=False")]
)
def test_accept_must_name_columns(accept, said):
    X, y = independent()
    with pytest.raises(ValueError, match=said):
        search(*split(X, y), accept=accept)
    with pytest.raises(ValueError, match=said):
        SplitDiagnostic(accept=accept).fit(X, y)
