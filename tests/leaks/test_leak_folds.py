"""One search serves any folds, and its findings can be closed on them."""

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st
from leaky import causes, imbalanced, independent, oversampled, panel, search, split
from scipy import sparse
from sklearn import model_selection as ms

from sklearn_splitdiag import audit_split, find_leaks
from sklearn_splitdiag._findings.figures import chart, series
from sklearn_splitdiag._findings.finding import Finding
from sklearn_splitdiag._leaks import kinds
from sklearn_splitdiag._leaks.closing import close_leaks
from sklearn_splitdiag._leaks.folds import fixed_folds, stand_ins
from sklearn_splitdiag._leaks.kind import Cure, Evidence, Kind
from sklearn_splitdiag._leaks.result import make_leaks
from sklearn_splitdiag._leaks.search import check_leaks, search_leaks
from sklearn_splitdiag._permutation.workers import Workers
from sklearn_splitdiag._schemes.split import Split
from sklearn_splitdiag._table.dataset import Dataset

SHUFFLED = ms.KFold(shuffle=True, random_state=0)
RANDOM_FOLDS = [
    SHUFFLED,
    ms.RepeatedKFold(n_splits=10, n_repeats=3, random_state=0),
    ms.LeaveOneOut(),
    ms.ShuffleSplit(8, train_size=0.6, test_size=0.1, random_state=0),
]


def folds(cv, X, y=None, split_by=None, **options):
    dataset = Dataset.read(X, y, **options)
    return [Split(dataset, *sides) for sides in cv.split(X, y, split_by)]


def searched(splits, leaks=True):
    return make_leaks(search_leaks(splits, check_leaks(leaks), Workers()), splits)


def closed(splits, *cures):
    findings = [Finding(kind="any", fact="", cure=lambda c=cure: c) for cure in cures]
    return close_leaks(findings, splits)


def add_kind(monkeypatch, look):
    monkeypatch.setattr(kinds, "KINDS", [*kinds.KINDS, Kind("throwaway", look)])


def test_a_new_kind_is_one_function_and_one_line(monkeypatch):
    seen = []

    def look(split, rng):
        seen.append(split)
        figure = chart("Its mark", [series("", [1, 2], [3, 4])], x_label="", y_label="")
        yield Finding(kind="throwaway", fact="It leaks.", size=0.5, figures=(figure,))

    add_kind(monkeypatch, look)
    X, y = independent()
    audit = audit_split(*split(X, y), n_simulations=99, random_state=0)
    assert "It leaks." in audit.to_html()
    for leaks in (audit.leaks, search(*split(X, y)), searched(folds(SHUFFLED, X, y))):
        assert "[throwaway] It leaks." in str(leaks)
        assert "Its mark" in leaks._repr_html_()
        assert leaks.plot().lines[0].get_ydata().tolist() == [3, 4]
        assert leaks.to_dict()["findings"] == [
            {"kind": "throwaway", "column": None, "share": 0.5, "message": "It leaks."}
        ]
    assert len(seen) == 3


def test_a_search_that_fails_never_reads_as_no_leak(monkeypatch):
    add_kind(monkeypatch, lambda split, rng: 1 / 0)
    X, y = independent()
    audit = audit_split(*split(X, y), n_simulations=99, random_state=0)
    leaks = audit.leaks
    assert not leaks.is_complete and "throwaway" not in leaks.kinds
    assert "ZeroDivisionError" in leaks.notes[0]
    assert "no leak" not in f"{leaks}{audit}".lower()
    assert not audit.sound
    assert causes(searched(folds(SHUFFLED, X.assign(q=y), y))) == [("target", "q")]
    with pytest.raises(ZeroDivisionError):
        find_leaks(*split(X, y))


def test_a_condition_is_in_the_headline(monkeypatch):
    possible = {"certainty": "possible", "condition": "it rains"}
    found = Finding(kind="throwaway", fact="Look outside.", **possible)
    add_kind(monkeypatch, lambda split, rng: [found])
    leaks = search(*split(*independent()))
    assert not leaks and leaks.conditions == ("it rains",)
    assert str(leaks).startswith("No leak found, if it rains")
    assert leaks.notes == ("Look outside.",)


@pytest.mark.parametrize(
    ("root", "symptom"),
    [
        ({"evidence": Evidence(joins=np.equal)}, {"pairs": np.ones((3, 2), dtype=int)}),
        ({}, {"evidence": Evidence(explained_by=("encoding",))}),
        ({"columns": ("b", "a")}, {"columns": ("a",)}),
    ],
)
def test_the_resolver_tells_each_cause_once(monkeypatch, root, symptom):
    def found(root, symptom):
        def look(split, rng):
            yield Finding(
                kind="copies" if "evidence" in symptom else "time", fact="", **symptom
            )
            yield Finding(kind="encoding", fact="", **root)

        copies, time = (Kind(name, lambda *_: ()) for name in ("copies", "time"))
        monkeypatch.setattr(kinds, "KINDS", [copies, Kind("encoding", look), time])
        return search(*split(*independent()))._findings

    (finding,) = found(root, symptom)
    assert finding.kind == "encoding" and len(finding.symptoms) == 1
    assert len(found(root, {})) == 2


def test_the_option_lists_kinds_in_their_order():
    assert check_leaks(True)[:2] == check_leaks(["target", "copies"])
    assert check_leaks(False) == check_leaks([]) == ()
    for bad in (["copy"], None, 1):
        with pytest.raises(ValueError, match="near_copies"):
            check_leaks(bad)


def test_an_entity_that_is_not_looked_for_is_not_reported_as_siblings():
    X, y, ids = panel()
    splits = folds(SHUFFLED, X.assign(q=ids), y)
    assert not searched(splits, set(check_leaks(True)) - {"column"}).found
    assert causes(searched(splits, ["column"])) == [("column", "q")]


@pytest.mark.parametrize("cv", RANDOM_FOLDS)
def test_any_folds_show_their_leaks_and_no_others(cv):
    assert not searched(folds(cv, *independent())).found
    X, y, ids = panel()
    order = np.argsort(ids)
    leaks = searched(folds(cv, X.assign(q=ids).iloc[order], y.iloc[order]))
    assert causes(leaks) == [("column", "q")]
    assert (ids[leaks.pairs["test_row"]] == ids[leaks.pairs["train_row"]]).all()
    for interpolate, kind in ((False, "copies"), (True, "near_copies")):
        made = oversampled(*imbalanced(), interpolate)
        assert causes(searched(folds(cv, *made))) == [(kind, None)]


@pytest.mark.parametrize("noise", [0, 1e-3])
def test_copies_between_two_of_the_folds_are_found(noise):
    X, y = (part.to_numpy(copy=True) for part in independent(500))
    X[110:140], y[110:140] = X[210:240] + noise * X[:30], y[210:240]
    kind = "near_copies" if noise else "copies"
    assert causes(searched(folds(ms.KFold(), X, y))) == [(kind, None)]


@pytest.mark.parametrize("cv", RANDOM_FOLDS)
def test_groups_that_the_folds_ignore_are_a_leak(cv):
    X, y = independent()
    splits = folds(cv, X.assign(shop=X.index // 4), y, groups="shop")
    assert causes(searched(splits)) == [("column", "shop")]


def test_groups_are_no_leak_if_held_out_or_if_the_folds_are_forward():
    X, y = independent()
    groups = X.index % 20
    assert not searched(folds(ms.GroupKFold(), X, y, groups, groups=groups)).found
    forward = ms.TimeSeriesSplit(20, test_size=4)
    leaks = searched(folds(forward, X.assign(t=X.index), y, groups=groups, time="t"))
    assert not leaks.found and any("later rows" in note for note in leaks.notes)
    assert "target" in leaks.kinds


@given(
    st.sampled_from([ms.KFold, ms.ShuffleSplit, ms.TimeSeriesSplit]), st.integers(2, 40)
)
def test_a_stand_in_crosses_only_where_a_fold_does(make, n_splits):
    splits = folds(make(n_splits), np.arange(60.0)[:, None])
    crosses = np.zeros((60, 60), dtype=bool)
    for each in splits:
        crosses[np.ix_(each.test, each.train)] = True
    pooled = stand_ins(splits)
    assert len(pooled) <= 5
    assert make is not ms.TimeSeriesSplit or set(splits[-1].test) <= set(pooled[0].test)
    assert all(crosses[np.ix_(each.test, each.train)].all() for each in pooled)


@pytest.mark.parametrize("cv", RANDOM_FOLDS)
def test_closed_folds_hold_out_the_groups_and_test_each_row_once(cv):
    X, y = imbalanced()
    groups = np.where(X.index < 300, X.index % 50, -1)
    result = closed(folds(cv, X, y), Cure(groups=groups, holds_for="new shops"))
    assert result.holds_for == "new shops" and result.X is X
    assert sorted(np.concatenate([test for _, test in result.splits])) == list(
        range(400)
    )
    for train, test in result.splits:
        assert set(groups[train]) & set(groups[test]) <= {-1}
        assert y[test].nunique() == 2


def test_crossed_entities_are_both_new_in_the_closed_folds():
    X, y = independent()
    drug, cell = np.divmod(X.index.to_numpy(), 20)
    result = closed(folds(SHUFFLED, X, y), Cure(groups=drug), Cure(groups=cell))
    assert len(result.splits) == 5
    for train, test in result.splits:
        assert not any(np.isin(ids[test], ids[train]).any() for ids in (drug, cell))


def test_closed_folds_keep_what_the_users_held_out():
    X, y = independent()
    site, family = (
        X.index.to_numpy() % 40,
        X.index.to_numpy() // 200 * 10 + X.index.to_numpy() % 10,
    )
    by_site = folds(ms.GroupKFold(), X, y, site, groups=site)
    for train, test in closed(by_site, Cure(groups=family)).splits:
        assert not any(np.isin(ids[test], ids[train]).any() for ids in (site, family))
    forward = folds(ms.TimeSeriesSplit(), X.assign(t=X.index), y, time="t")
    for train, test in closed(forward, Cure(groups=site)).splits:
        assert train.max() < test.min() and not np.isin(site[test], site[train]).any()


def test_closed_folds_in_time_leave_the_gap():
    time = np.arange(400.0)[::-1]
    result = closed(folds(SHUFFLED, *independent()), Cure(time=time, gap=7))
    assert len(result.splits) == 5 and result.time is time
    assert {time[test].min() - time[train].max() for train, test in result.splits} == {
        8
    }


def test_copies_train_with_their_original_and_are_never_scored():
    originals = np.arange(400) % 100
    result = closed(folds(SHUFFLED, *independent()), Cure(originals=originals))
    tested = np.concatenate([test for _, test in result.splits])
    assert sorted(originals[tested]) == list(range(100))
    for train, test in result.splits:
        others = ~np.isin(originals, originals[test])
        assert sorted(train) == np.flatnonzero(others).tolist()


def test_a_leak_that_cannot_be_closed_gives_the_reason():
    splits = folds(SHUFFLED, *independent())
    result = closed(splits, Cure(blanked=["a"]), Cure(impossible="Start again."))
    assert (result.reason, result.splits) == ("Start again.", ())
    assert "`z`" in closed(splits, Cure(blanked=["z"])).reason
    assert "Too few" in closed(splits, Cure(groups=np.zeros(400, dtype=int))).reason
    no_cure = [Finding(kind="throwaway", fact="")]
    assert close_leaks(no_cure, splits).reason


@pytest.mark.parametrize(
    "form", [pd.DataFrame, pl.from_pandas, pa.table, np.asarray, sparse.csr_array]
)
def test_columns_are_blanked_or_recomputed_in_a_copy(form):
    frame, y = independent()
    X, before = form(frame), frame.to_numpy(copy=True)
    a, b = ("a", "b") if hasattr(X, "columns") else (0, 1)
    cures = (
        Cure(blanked=[a]),
        Cure(recompute=lambda train: {b: y.to_numpy() + len(train)}),
    )
    dataset = Dataset.read(X, y)
    new = closed([Split(dataset, np.arange(300), np.arange(300, 400))], *cures).X_for(
        np.arange(5)
    )
    assert type(new) is type(X)
    new, X = (m.toarray() if sparse.issparse(m) else np.asarray(m) for m in (new, X))
    assert np.ptp(new[:, 0]) == 0 and new[:, 1] == pytest.approx(y + 5)
    assert np.array_equal(new[:, 2:], before[:, 2:]) and np.array_equal(X, before)


def test_rows_that_a_sampler_appended_are_found_in_unshuffled_folds():
    X, y = oversampled(*imbalanced(), interpolate=True)
    assert causes(searched(folds(ms.KFold(), X[:520], y[:520]))) == [
        ("near_copies", None)
    ]


def test_unshuffled_folds_of_a_table_in_time_order_are_not_forward():
    X, y, ids = panel()
    X = X.set_axis(pd.date_range("2020", periods=400))
    assert causes(searched(folds(ms.KFold(), X.assign(q=ids), y))) == [("column", "q")]
    leaks = searched(folds(ms.KFold(), X, y, groups=ids))
    assert causes(leaks) == [("column", None)] and not leaks.notes
    assert not searched(folds(ms.TimeSeriesSplit(), X, y, groups=ids)).found


@given(st.integers(0, 100))
def test_fixed_folds_ignore_the_seed_the_units_and_the_order(seed):
    rng = np.random.default_rng(seed)
    X, y = imbalanced(100)
    X, y = X.assign(ward=list("abcde") * 20), y.map({0: "no", 1: "yes"})

    def tested(X, y, seed):
        drawn = folds(ms.KFold(shuffle=True, random_state=seed), X, y)
        return [sorted(X.index[each.test]) for each in fixed_folds(drawn)]

    other = X.assign(a=X["a"] * 2.54 + 1).iloc[rng.permutation(100), rng.permutation(6)]
    own = tested(X, y, 0)
    assert tested(other, y[other.index], seed) == own
    assert np.ptp([(y[test] == "yes").sum() for test in own]) <= 2
    assert sorted(np.concatenate(own)) == list(range(100))


def test_a_long_table_fixes_its_folds_whatever_its_units_and_order():
    rng, n_rows = np.random.default_rng(0), 70_000
    X = pd.DataFrame(rng.integers(30, size=(n_rows, 6)), dtype=float)
    X["shop"], X.iloc[::9, 0] = rng.choice(list("abc"), n_rows), np.nan
    y = pd.Series(rng.integers(2, size=n_rows))
    other = X.sample(frac=1, random_state=0).iloc[:, ::-1]
    other[2] = 1.8 * other[2] + 32
    first, second = (
        [sorted(each.index[s.test]) for s in fixed_folds(folds(SHUFFLED, each, own))]
        for each, own in ((X, y), (other, y[other.index]))
    )
    assert first == second


@pytest.mark.parametrize("answers", [(0.0, 1.0), ("no", "yes")])
def test_a_table_of_flags_fixes_its_folds_whatever_its_order(answers):
    rng = np.random.default_rng(0)
    flags = rng.random((500, 12)) < np.linspace(0.2, 0.8, 12)
    X = pd.DataFrame(np.where(flags, *answers)).drop_duplicates()
    y = pd.Series(rng.integers(2, size=len(X)), X.index)
    first, second = (
        [sorted(each.index[s.test]) for s in fixed_folds(folds(SHUFFLED, each, own))]
        for each, own in ((X, y), (X[::-1], y[::-1]))
    )
    assert first == second
