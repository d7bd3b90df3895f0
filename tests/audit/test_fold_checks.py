"""All the folds of a cross-validation get one verdict."""

import numpy as np
import pandas as pd
import pytest
from simulations import draws
from sklearn import model_selection as ms
from sklearn.datasets import load_iris
from tables import assert_rate, mixed, uneven_groups

import sklearn_splitdiag as sd
from sklearn_splitdiag._audit.checks import CHECKS, Check
from sklearn_splitdiag._audit.checks.counts import Share
from sklearn_splitdiag._audit.verdict import check_splits
from sklearn_splitdiag._diagnosis.catalogue import Marked
from sklearn_splitdiag._permutation.settings import Settings
from sklearn_splitdiag._schemes.split import Split
from sklearn_splitdiag._schemes.strata import read_stratify
from sklearn_splitdiag._statistics.zscores import Shares
from sklearn_splitdiag._table.dataset import Dataset


def check(X, y, cv, by=None, stratify=None, seed=0, **roles):
    dataset = Dataset.read(X, y, **roles)
    strata = read_stratify(stratify, dataset.as_passed, takes_arrays=True)
    splits = [Split(dataset, *pair, strata) for pair in cv.split(X, y, by)]
    return check_splits(splits, Settings.of(0.05, 199, seed, None, False))


def causes(checks):
    return [found.cause for found in checks.findings]


def panel(seed=0):
    rng, groups = np.random.default_rng(seed), uneven_groups(30, 12, seed)
    X = rng.normal(size=(len(groups), 2)) + 2 * rng.normal(size=(30, 2))[groups]
    return pd.DataFrame(X, columns=["a", "b"]), groups


@pytest.mark.parametrize("scheme", ["plain", "strata", "groups", "some rows"])
def test_honest_folds_fail_at_no_more_than_alpha(scheme):
    def pvalue(seed):
        X, groups = panel(seed)
        X, y = (X, X.pop("b") > 1) if scheme == "groups" else (X[:61], X.b[:61] > 1)
        if scheme == "groups":
            return check(X, y, ms.GroupKFold(), groups, seed=seed, groups=groups).pvalue
        cv = {
            "plain": ms.KFold(shuffle=True, random_state=seed),
            "strata": ms.StratifiedKFold(4, shuffle=True, random_state=seed),
            "some rows": ms.ShuffleSplit(
                3, test_size=9, train_size=20, random_state=seed
            ),
        }[scheme]
        return check(X, y, cv, stratify=scheme == "strata", seed=seed).pvalue

    pvalues = np.array([pvalue(seed) for seed in range(draws(16))])
    assert_rate(pvalues <= 0.05, 0.025, at_most=True)
    assert_rate(pvalues <= 0.5, 0.25, at_most=True)
    assert (pvalues <= 0.5).any()


@pytest.mark.parametrize("n_folds", [3, 5, 10])
def test_unshuffled_folds_of_a_sorted_table_are_one_finding(n_folds):
    X, y = load_iris(return_X_y=True)
    checks = check(X, y, ms.KFold(n_folds))
    assert (checks.passed, causes(checks)) == (False, ["sorted table"])
    (found,) = checks.findings
    assert found.pvalue == checks.pvalue and found.figures
    exec("\n".join(found.change.setup), names := {})
    assert check(X, y, eval(found.change.keywords["cv"], names), stratify=True).passed


def test_strata_do_not_hide_a_table_that_is_sorted_within_them():
    X = mixed(300).sort_values("age")
    checks = check(X, X.pop("member"), ms.StratifiedKFold(), stratify=True)
    assert (causes(checks), checks.findings[0].column) == (["sorted table"], "age")


def test_one_odd_fold_among_shuffled_ones_is_named():
    X, cv = mixed(500), ms.KFold(shuffle=True, random_state=0)
    X.loc[list(cv.split(X))[3][1][:20], "age"] = -9999
    checks = check(X, None, cv)
    assert (causes(checks), checks.fold) == (["sentinel"], 3)
    assert len(checks.findings[0].test_labels) == 20


def test_leaving_one_out_makes_no_choice_to_judge():
    X, groups = panel()
    assert check(X.sort_values("a"), None, ms.LeaveOneOut()).pvalue == 1
    assert check(X, None, ms.LeaveOneGroupOut(), groups, groups=groups).pvalue == 1


def test_groups_that_the_folds_ignore_are_left_to_the_search_for_leaks():
    X, groups = panel()
    checks = check(X, None, ms.KFold(shuffle=True, random_state=0), groups=groups)
    assert checks.passed and checks.groups_note
    assert not any("group" in note for note in checks.notes)


def test_folds_that_hold_out_a_columns_values_are_judged_as_such():
    X, groups = panel()
    X["ward"] = [f"w{group}" for group in groups]
    assert not check(X[["a", "b"]], None, ms.GroupKFold(), groups).passed
    checks = check(X, None, ms.GroupKFold(), groups)
    assert checks.passed and "`ward`" in checks.notes[-1]
    X["drug"] = np.random.default_rng(0).choice(list("pqrstuvw"), len(X))
    checks = check(X, None, sd.CrossedSplit(by=["ward", "drug"], random_state=0))
    assert checks.passed and "`drug`" in checks.caveat


def walk():
    steps = np.random.default_rng(0).normal(size=600)
    day = pd.date_range("2020", periods=600)
    return pd.DataFrame({"day": day, "load": 50 + steps.cumsum() / 3})


@pytest.mark.parametrize("roles", [{"time": "day"}, {}])
def test_forward_folds_may_drift_but_not_break(roles):
    X, cv = walk(), ms.TimeSeriesSplit()
    assert check(X, None, cv, **roles).passed
    broken = X.assign(load=X.load.mask(X.index >= 450, X.load * 10))
    assert [f.column for f in check(broken, None, cv, **roles).findings] == ["load"]
    X.loc[150, "load"] = -9999
    (found,) = check(X, None, cv, **roles).findings
    assert (found.cause, found.test_labels) == ("sentinel", [150])


def test_folds_that_train_on_the_future_fail_once():
    checks = check(walk(), None, ms.KFold(), time="day")
    assert [found.kind for found in checks.findings] == ["time"]


def odd_values(pooled):
    for column in pooled.ranks:
        contrast = Share(column, lambda c: Marked(c.values % 2 == 1, "is odd"))
        yield contrast, Shares, np.flatnonzero(contrast.scores)


def test_a_new_check_is_one_function_and_one_line(monkeypatch):
    values = np.random.default_rng(0).integers(10**5, 10**6, 500) * 1.0
    X = pd.DataFrame({"n": values - values % 2 + (np.arange(500) < 100)})
    assert sd.audit_split(X[100:], X[:100], random_state=0).passed
    monkeypatch.setitem(CHECKS, "parity", Check(odd_values))

    audit = sd.audit_split(X[100:], X[:100], random_state=0)
    assert "`n` is odd in 100.0% of test rows" in str(audit)
    assert "is odd in 100.0%" in audit.to_html() and "<svg" in audit.to_html()
    assert "parity" in audit.plot().get_title()
    assert audit.to_dict()["checks"]["parity"] == audit.pvalue
    assert [found.kind for found in check(X, None, ms.KFold()).findings] == ["parity"]


def test_a_long_tables_folds_pass_on_a_sample_that_hides_no_code():
    X = pd.DataFrame(np.random.default_rng(0).normal(size=(70_000, 2)))
    y, cv = X.pop(1) > 0, ms.StratifiedKFold(shuffle=True, random_state=0)
    checks = check(X, y, cv, stratify=True)
    assert checks.passed and "of the rows" in checks.compared_with
    X.loc[list(cv.split(X, y))[2][1][:12], 0] = -9999
    checks = check(X, y, cv, stratify=True)
    assert (causes(checks), checks.fold) == (["sentinel"], 2)


def test_folds_that_are_forward_in_a_date_are_judged_so_in_any_row_order():
    X = walk().sample(frac=1, random_state=0)
    order = np.argsort(X["day"].to_numpy())
    pairs = [(order[a], order[b]) for a, b in ms.TimeSeriesSplit().split(X)]
    assert check(X, None, ms.check_cv(pairs)).passed
