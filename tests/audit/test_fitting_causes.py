"""Honest reasons for a difference are named as such, and not as faults."""

import re
from functools import partial

import numpy as np
import pandas as pd
import pytest
from planted import entries
from scipy.special import expit
from simulations import draws
from sklearn.cluster import KMeans
from sklearn.datasets import make_classification
from sklearn.model_selection import train_test_split
from tables import assert_rate, real

import sklearn_splitdiag as sd

audit_split = partial(sd.audit_split, leaks=False, n_simulations=399, random_state=0)


def blames_a_fault(audit):
    return re.search(r"\b(units?|join|resampled)\b", f"{audit} {audit.to_dict()}")


def resampled(how, labels=(0, 1)):
    X, y = make_classification(1600, 6, n_informative=4, weights=[0.9], random_state=0)
    X, test, y, y_test = train_test_split(X.round(2), y, stratify=y, random_state=0)
    rng = np.random.default_rng(0)
    rare, common = np.flatnonzero(y == 1), np.flatnonzero(y == 0)
    rows = {
        "under": np.r_[rare, rng.choice(common, len(rare), replace=False)],
        "partly over": np.r_[common, rare, rng.choice(rare, 2 * len(rare))],
    }.get(how, np.r_[common, rng.choice(rare, len(common))])
    train = X[rows]
    if how == "interpolated":
        partners = X[rng.choice(rare, len(common))]
        train[len(common) :] = (train[len(common) :] + partners) / 2
    return train, test, np.take(labels, y[rows]), np.take(labels, y_test)


@pytest.mark.parametrize("labels", [(0, 1), ("fine", "fraud")])
@pytest.mark.parametrize("how", ["over", "partly over", "under", "interpolated"])
def test_a_resampled_training_side_is_named_and_flags_no_feature(how, labels):
    audit = audit_split(*resampled(how, labels))
    assert (entries(audit), audit.flagged_columns) == ([("y", "resampled")], ["y"])
    assert not audit.passed


def test_resampling_hides_no_fault():
    train, test, *y = resampled("over")
    test[:20, 2] = -9999
    assert set(entries(audit_split(train, test, *y))) == {
        ("y", "resampled"),
        (2, "sentinel"),
    }


def test_a_balanced_test_side_or_a_sorted_table_is_no_resampled_training_side():
    balanced, natural, y_balanced, y_natural = resampled("under")
    audit = audit_split(natural, balanced, y_natural, y_balanced)
    assert entries(audit) == [("y", None)]
    X, y = np.random.default_rng(0).normal(size=(200, 2)), np.arange(200) >= 80
    assert entries(audit_split(X[:160], X[160:], y[:160], y[160:])) == [("y", None)]


@pytest.mark.parametrize(
    ("package", "name", "by", "target"),
    [
        ("AER", "HealthInsurance", "age", "insurance"),
        ("modeldata", "wa_churn", "tenure", "churn"),
        ("mosaicData", "SaratogaHouses", "rooms", "price"),
        ("Ecdat", "Computers", "trend", "price"),
    ],
)
def test_another_population_is_blamed_on_no_fault(package, name, by, target):
    table = real(package, name).sample(1700, random_state=0)
    chances = expit(6 * table[by].rank(pct=True) - 4.5)
    is_test = np.random.default_rng(0).random(len(table)) < chances
    audit = audit_split(table[~is_test], table[is_test], target=target)
    assert by in audit.flagged_columns
    assert {cause for _, cause in entries(audit)} == {None}
    assert not blames_a_fault(audit)


def test_another_population_repeats_other_rows_without_a_join():
    table = real("AER", "HealthInsurance")
    chances = expit(6 * table["age"].rank(pct=True) - 4.5)
    is_test = np.random.default_rng(0).random(len(table)) < chances
    audit = audit_split(table[~is_test], table[is_test], n_simulations=99)
    assert entries(audit) == [("age", None)]


def test_zeros_that_a_shift_has_moved_are_no_fill():
    rng = np.random.default_rng(0)
    x = rng.lognormal(size=1000) * (rng.random(1000) < 0.85)
    assert (
        "filled-in value"
        not in dict(entries(audit_split(x[:800], x[800:] + 0.6))).values()
    )


def test_a_richer_population_is_not_in_other_units():
    rng = np.random.default_rng(0)
    audit = audit_split(rng.lognormal(10, 0.5, 2000), rng.lognormal(10.5, 0.5, 500))
    assert [cause for _, cause in entries(audit)] == [None]
    assert not blames_a_fault(audit)


@pytest.mark.parametrize("values", [(0, 1), (0.0, 1.0), (1, 0), (-1, 1), (False, True)])
def test_a_column_of_two_values_changes_its_share(values):
    def side(count):
        return pd.DataFrame({"flag": np.take(values, np.arange(5000) < count)})

    audit = audit_split(side(100), side(200))
    (entry,) = audit.to_dict()["entries"]
    assert "4.0% of test rows and 2.0% of training rows" in entry["fact"]
    assert entry["cause"] is None and not blames_a_fault(audit)


def field(seed):
    rng = np.random.default_rng(seed)
    at = rng.random((300, 2))
    waves = np.cos(at @ rng.normal(0, 6, (2, 20)) + rng.uniform(0, 7, 20))
    values = waves @ rng.normal(0, 0.3, (20, 2)) + rng.normal(0, 0.3, (300, 2))
    X = pd.DataFrame(np.c_[at, values], columns=["lon", "lat", "rain", "soil"])
    areas = KMeans(25, n_init=1, random_state=seed).fit_predict(at)
    return X, np.isin(areas, rng.choice(25, 5, replace=False))


@pytest.mark.parametrize("shape", ["areas", "one end"])
def test_a_spatial_split_does_not_fail_for_being_spatial(shape):
    def fails(seed, **options):
        X, is_test = field(seed)
        is_test = is_test if shape == "areas" else X["lon"] > 0.8
        return not audit_split(X[~is_test], X[is_test], n_simulations=99, **options)

    assert fails(0) and fails(1)
    coords = {"coords": ["lon", "lat"], "degrees": shape == "areas"}
    assert_rate([fails(seed, **coords) for seed in range(draws(8))], 0.05, at_most=True)


@pytest.mark.parametrize("shape", ["areas", "one end", "shuffled"])
def test_coords_hide_no_code_for_missing(shape):
    X, is_test = field(0)
    is_test = {"one end": X["lon"] > 0.8, "shuffled": X.index % 5 == 0}.get(
        shape, is_test
    )
    test = X[is_test].assign(rain=lambda t: t["rain"].mask(t.index % 3 == 0, -9999))
    audit = audit_split(X[~is_test], test, coords=["lon", "lat"])
    assert ("rain", "sentinel") in entries(audit)


@pytest.mark.parametrize("is_forward", [False, True])
@pytest.mark.parametrize("how", ["natural", "over", "shuffled"])
def test_wrong_test_labels_are_not_excused_as_resampling(how, is_forward):
    train, test, y, y_test = resampled("over")
    rng = np.random.default_rng(0)
    rows = rng.permutation(len(y))
    if how == "natural":
        rows = rows[(y[rows] == 0) | (rng.random(len(y)) < 0.4)]
    wrong = rng.permutation(y_test) if how == "shuffled" else 1 - y_test
    time = (np.arange(len(rows)), len(rows) + np.arange(400)) if is_forward else None
    run = partial(audit_split, train[rows], test, y[rows], time=time)
    assert entries(run(y_test)) == [("y", "resampled")]
    audit = run(wrong)
    assert not audit.passed and ("y", "resampled") not in entries(audit)
