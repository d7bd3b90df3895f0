"""A column that names an entity is found once, and a plain column is not."""

import numpy as np
import pandas as pd
import polars as pl
import pytest
from leaky import (
    causes,
    held_out,
    imbalanced,
    independent,
    oversampled,
    panel,
    search,
    split,
)
from tables import real


def uneven(n_values, spell=lambda codes: [f"e{code}" for code in codes], seed=0):
    """Give a few large entities of unlike sizes, which no other column shows."""
    rng = np.random.default_rng(seed)
    codes = np.repeat(np.arange(n_values), rng.integers(10, 90, n_values))
    X, y = independent(len(codes), seed + 1)
    return X, y + 1.5 * rng.normal(size=n_values)[codes], spell(codes)


@pytest.mark.parametrize(
    "spell",
    [lambda ids: ids, lambda ids: ids * 1.0, lambda ids: [f"p{i}" for i in ids]],
)
@pytest.mark.parametrize("size", [2, 5])
def test_an_entity_is_named_once(spell, size):
    X, y, ids = panel(400 // size, size)
    # The trait predicts as well as the id, and has the same cause.
    X = X.assign(trait=np.sin(ids), q=spell(ids))
    assert causes(search(*split(X, y))) == [("column", "q")]
    assert not search(*held_out(X, y, ids)).found


def test_a_region_is_a_condition_and_a_curve_is_nothing():
    rng = np.random.default_rng(0)
    X, y = independent(1000)
    area, age = rng.integers(20, size=1000), rng.integers(18, 70, 1000)
    y += 2 * rng.normal(size=20)[area] + 2 * np.sin(age / 2)
    leaks = search(*split(X.assign(area=area.astype(str), n=age), y))
    assert not leaks.found
    assert leaks.conditions == ("new rows come from the same 20 values of `area`",)


@pytest.mark.parametrize("name", ["patient", "q"])
def test_nine_patients_who_differ_in_x_and_y_are_a_leak(name):
    X, y, ids = panel(9, 60, noise=0.5)
    X[name] = ids.astype(str)
    assert causes(search(*split(X, y))) == [("column", name)]


@pytest.mark.parametrize(
    "spell", [lambda codes: codes.astype(str), lambda codes: codes]
)
@pytest.mark.parametrize("n_values", [6, 25])
def test_a_name_decides_between_a_finding_and_a_condition(n_values, spell):
    X, y, codes = uneven(n_values, spell)
    named, other = (search(*split(X.assign(**{n: codes}), y)) for n in ("patient", "q"))
    assert (causes(named), named.conditions) == ([("column", "patient")], ())
    assert not other.found
    assert other.conditions == (
        f"new rows come from the same {n_values} values of `q`",
    )


def test_a_category_of_little_effect_is_not_mentioned():
    X, y = independent(1000)
    codes = np.arange(1000) % 7
    leaks = search(*split(X.assign(q=codes.astype(str)), y + 0.1 * codes))
    assert (leaks.found, leaks.conditions) == (False, ())


def test_a_quantity_with_ties_is_no_entity():
    X = real("modeldata", "ames")[
        ["Lot_Area", "Gr_Liv_Area", "Year_Built", "Sale_Price"]
    ]
    y = np.log(X.pop("Sale_Price"))
    assert "column" not in search(*split(X, y)).findings["kind"].tolist()


def test_a_real_panel_leaks_with_its_id_and_without():
    X = real("AER", "Guns")
    y = X.pop("violent")
    assert causes(search(*split(X, y))) == [("column", "state")]
    assert causes(search(*split(X.drop(columns="state"), y))) == [("neighbours", None)]


def test_an_entity_is_named_where_the_columns_leave_little_of_y():
    X, y, ids = panel(noise=5)
    y += 5 * (X["a"] + X["b"])
    assert causes(search(*split(X.assign(q=ids), y))) == [("column", "q")]


def test_crossed_entities_are_two_findings():
    X, y, ids = panel(100, 10, noise=5)
    items = np.random.default_rng(1).permutation(1000) % 50
    y += 2 * np.random.default_rng(2).normal(size=50)[items]
    leaks = search(*split(X.assign(user=ids, item=items.astype(str)), y))
    assert sorted(causes(leaks)) == [("column", "item"), ("column", "user")]


def test_values_that_smote_leaves_to_the_common_class_are_no_entities():
    X, y = imbalanced(2000)
    X_train, X_test, y_train, y_test = split(X.round(1).to_numpy(), y.to_numpy())
    X_train, y_train = oversampled(X_train, y_train, interpolate=True)
    assert not search(X_train, X_test, y_train, y_test).found


@pytest.mark.parametrize("choice", ["groups", "entity", "forward", "index"])
def test_a_leak_beside_a_chosen_hold_out_is_a_note(choice):
    X, y, ids = panel()
    X, sites = X.assign(q=ids), np.arange(len(X)) // 20
    test, dates = sites >= 16, pd.date_range("2020", periods=len(X))
    options = {"groups_train": sites[~test], "groups_test": sites[test]}
    if choice == "index":
        X, y, options = X.set_axis(dates), y.set_axis(dates), {}
    elif choice != "groups":
        X, options = X.assign(other=sites if choice == "entity" else dates), {}
    leaks = search(X[~test], X[test], y[~test], y[test], **options)
    assert not leaks.found
    assert [note for note in leaks.notes if "not counted" in note and "`q`" in note]
    X = X.assign(r=y)
    assert causes(search(X[~test], X[test], y[~test], y[test], **options)) == [
        ("target", "r")
    ]


@pytest.mark.parametrize("columns", [["patient"], ["patient", "visit"], []])
def test_visits_that_are_held_out_do_not_excuse_their_patients(columns):
    X, y, ids = panel(60, 8, noise=0.1)
    visits = 4 * ids + pd.Series(ids).groupby(ids).cumcount().to_numpy() // 2
    X = X.join(pd.DataFrame({"patient": ids, "visit": visits})[columns])
    test = np.random.default_rng(0).random(240)[visits] < 0.2
    groups = {"groups_train": visits[~test], "groups_test": visits[test]}
    leaks = search(X[~test], X[test], y[~test], y[test], **groups)
    assert causes(leaks) == [("column", "patient") if columns else ("neighbours", None)]


def test_the_schools_of_pupils_who_are_held_out_are_a_condition():
    X, y, schools = panel(60, 8, noise=5)
    pupils = 4 * schools + pd.Series(schools).groupby(schools).cumcount() // 2
    X = X.assign(school=schools.astype(str), pupil=pupils)
    leaks = search(*held_out(X, y, pupils))
    assert not leaks.found
    assert leaks.conditions == ("new rows come from the same 60 values of `school`",)


def test_groups_of_one_row_hold_nothing_out():
    *sides, ours, theirs = split(*panel()[:2], np.arange(400))
    assert search(*sides, groups_train=ours, groups_test=theirs).found


def test_a_panel_that_is_cut_at_a_year_is_a_backtest():
    X = real("Ecdat", "Cigar")
    y, late = X.pop("sales"), X["year"] > 86
    groups = {"groups_train": X["state"][~late], "groups_test": X["state"][late]}
    for options in ({}, {"time": "year"}, {"time": "year", **groups}):
        assert not search(X[~late], X[late], y[~late], y[late], **options).found


@pytest.mark.parametrize("form", [lambda X: X, pl.from_pandas])
@pytest.mark.parametrize("name", ['it\'s "a"\\', "x y\n<b>"])
def test_the_printed_cure_runs_whatever_the_name(name, form):
    X, y, ids = panel(noise=5)
    X = form(X.assign(**{name: ids}))
    (finding,) = search(X[80:], X[:80], y[80:], y[:80])._findings
    exec(finding.code, names := {"X": X, "y": y})
    assert not set(names["X_train"][name]) & set(names["X_test"][name])
    points = finding.figures[0]["series"][0]
    assert np.corrcoef(points["x"], points["y"])[0, 1] > 0.8


def test_ids_that_were_numbered_within_coarser_ids_are_no_quantities():
    rng = np.random.default_rng(0)
    mother = np.sort(rng.integers(700, size=1500))
    X = pd.DataFrame({"mom": mother, "comm": mother // 9, "x": rng.normal(size=1500)})
    y = X["x"] + 0.7 * rng.normal(size=700)[mother] + rng.normal(size=1500)
    assert ("column", "mom") in causes(search(*split(X, y)))
