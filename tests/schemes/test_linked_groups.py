"""Several group columns, and group labels of any type."""

import datetime
import decimal
import uuid
from itertools import combinations

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st
from tables import continuous, halves

import sklearn_splitdiag as sd
from sklearn_splitdiag._table.groups import read_groups

QUICK = {"n_simulations": 19, "random_state": 0}
# Each device serves two patients, and every third patient has a second device.
ROW = np.arange(240)
VISITS = pd.DataFrame(
    {
        "patient": [f"p{i}" for i in ROW // 4],
        "device": ROW // 8 + (ROW % 24 == 7),
    }
)


def linked_literally(rows):
    group = list(range(len(rows)))
    for a, b in combinations(range(len(rows)), 2):
        if (rows[a] == rows[b]).any():
            group = [group[a] if g == group[b] else g for g in group]
    return np.array(group)


@given(seed=st.integers(0, 2**31), n_columns=st.integers(2, 4))
def test_rows_are_linked_through_any_chain_of_values(seed, n_columns):
    rows = np.random.default_rng(seed).integers(20 * n_columns, size=(30, n_columns))
    expected = linked_literally(rows)
    if np.bincount(expected).max() > 15:
        with pytest.raises(sd.SplitError, match="into one group"):
            read_groups([rows])
        return
    codes, labels = read_groups([rows])
    np.testing.assert_array_equal(pd.factorize(codes)[0], pd.factorize(expected)[0])
    assert len(labels) == len(set(expected))


@pytest.mark.parametrize(
    "convert",
    [
        pd.DataFrame,
        pl.from_pandas,
        pa.Table.from_pandas,
        pd.DataFrame.to_numpy,
        pd.MultiIndex.from_frame,
        lambda frame: frame.to_numpy().tolist(),
    ],
)
def test_no_value_is_on_both_sides(convert):
    cv = sd.DiagnosedKFold(4, **QUICK)
    for train, test in cv.split(continuous(240), groups=convert(VISITS)):
        for _, values in VISITS.items():
            assert not set(values[train]) & set(values[test])
    notes = cv.diagnose(continuous(240), groups=convert(VISITS))[0].notes
    assert any("20 linked groups, the largest of 16 rows" in note for note in notes)


def test_a_series_of_tuples_is_one_key():
    pairs = pd.Series([(i % 6, i // 6 % 5) for i in range(120)])
    assert len(read_groups([pairs])[1]) == len(read_groups(halves(pairs))[1]) == 30


def test_a_value_that_links_most_rows_is_named():
    visits = VISITS.astype(str)
    visits.loc[::5, "device"] = "unknown"
    message = r"link 240 of the 240 rows.*most: device='unknown' \(48 rows\)"
    with pytest.raises(sd.SplitError, match=message):
        sd.diagnosed_train_test_split(continuous(240), groups=visits)
    train, test = halves(visits)
    with pytest.raises(sd.SplitError, match=message):
        sd.audit_split(*halves(continuous(240)), groups_train=train, groups_test=test)


def test_a_missing_value_names_its_column():
    visits = VISITS.assign(device=VISITS["device"].mask(ROW == 3))
    with pytest.raises(ValueError, match=r"groups\['device'\] is missing for 1 "):
        sd.diagnosed_train_test_split(continuous(240), groups=visits)


@pytest.mark.parametrize("test", [sd.diagnose_split, sd.audit_split])
def test_a_given_split_is_held_to_every_column(test):
    def run(n_test):
        train, held = halves(VISITS, n_test)
        groups = {"groups_train": train, "groups_test": held[["device", "patient"]]}
        return test(*halves(np.ones((240, 1)), n_test), **groups, **QUICK)

    assert run(48).passed
    assert any("20 linked groups" in note for note in run(48).notes)
    assert not run(44).passed
    assert "device" in str(run(44)) and "9.1%" in str(run(44))


DAYS = pd.Series(pd.to_datetime(np.arange(20), unit="D")).astype("M8[ns]")
TENTHS = np.arange(20) / 10
IDS = [uuid.UUID(int=i) for i in range(20)]


@pytest.mark.parametrize(
    ("train", "test"),
    [
        (DAYS, DAYS.to_numpy()),
        (DAYS, DAYS.to_numpy().astype("M8[D]")),
        (DAYS, DAYS.dt.date),
        (DAYS, DAYS.astype(str)),
        (DAYS, DAYS.dt.to_period("D")),
        (DAYS.astype("category"), pl.Series(DAYS.dt.date.tolist())),
        ([day.to_pydatetime() for day in DAYS], pa.chunked_array([DAYS])),
        (DAYS.dt.tz_localize("UTC"), DAYS.dt.tz_localize("UTC").dt.tz_convert("CET")),
        (DAYS - DAYS[0], (DAYS - DAYS[0]).to_numpy()),
        ([datetime.timedelta(i) for i in range(20)], np.arange(20).astype("m8[D]")),
        (TENTHS, TENTHS.astype("f4")),
        (TENTHS, [decimal.Decimal(i) / 10 for i in range(20)]),
        (np.arange(20), np.arange(20.0)),
        (np.arange(20).astype(">i4"), pd.Series(np.arange(20).astype(">f8"))),
        (np.arange(20).astype("S"), np.arange(20).astype("U")),
        (IDS, [str(each) for each in IDS]),
    ],
)
def test_labels_match_across_types(train, test):
    for sides in ((train, test), (test, train)):
        codes, labels = read_groups(sides)
        assert codes.tolist() == [*range(20)] * 2
        assert len(labels) == 20


@pytest.mark.parametrize(
    "test", [DAYS.dt.tz_localize("CET"), np.arange(20), [f"day {i}" for i in range(20)]]
)
def test_labels_that_cannot_be_matched_are_refused(test):
    with pytest.raises(ValueError, match=r"groups.*Convert both sides to one type"):
        read_groups((DAYS, test))


@pytest.mark.parametrize("dtype", [">i4", ">f8", ">M8[s]", ">U3"])
def test_byte_order_does_not_matter(dtype):
    cv, groups = sd.DiagnosedKFold(4, **QUICK), np.arange(60) // 3
    splits = (
        list(cv.split(continuous(60), groups=g)) for g in (groups, groups.astype(dtype))
    )
    np.testing.assert_equal(*splits)


def test_the_leak_and_the_finding_count_the_same_rows():
    rng = np.random.default_rng(0)
    patient = rng.integers(200, size=600)
    groups = pd.DataFrame({"a": patient, "b": patient // 2 * 3 + np.arange(600) % 3})
    train, test, ours, theirs = sd.diagnosed_train_test_split(
        rng.normal(size=(600, 3)), groups, groups=groups["b"], random_state=0
    )
    audit = sd.audit_split(train, test, groups_train=ours, groups_test=theirs)
    share = pytest.approx(theirs["a"].isin(ours["a"]).mean())
    assert audit.findings["effect"][0] == audit.leaks.findings["share"][0] == share


def test_lists_are_no_group_labels():
    groups = pd.Series([[i, i] for i in range(50)])
    with pytest.raises(ValueError, match="groups holds lists or records"):
        sd.diagnosed_train_test_split(np.arange(100).reshape(50, 2), groups=groups)
