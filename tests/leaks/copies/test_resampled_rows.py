"""Rows that a sampler added before the split are a leak, and after it are none."""

import numpy as np
import pandas as pd
import pytest
from leaky import causes, imbalanced, oversampled, search, split, survey
from tables import real


@pytest.mark.parametrize(
    ("interpolate", "kind"), [(False, "copies"), (True, "near_copies")]
)
def test_resampling_leaks_before_the_split_and_not_after(interpolate, kind):
    X, y = imbalanced()
    assert causes(search(*split(*oversampled(X, y, interpolate)))) == [(kind, None)]
    X_train, X_test, y_train, y_test = split(X.to_numpy(), y.to_numpy())
    X_train, y_train = oversampled(X_train, y_train, interpolate)
    assert not search(X_train, X_test, y_train, y_test).found


@pytest.mark.parametrize("seed", range(3))
def test_oversampling_is_seen_among_rows_that_repeat_by_nature(seed):
    X, y = survey(seed=seed)
    leaks = search(*split(*oversampled(X, y)))
    assert causes(leaks) == [("copies", None)]
    assert "unusual rows" in str(leaks)
    assert "resample the training" in " ".join(
        str(search(*split(*oversampled(X, y, True)))).split()
    )
    X_train, X_test, y_train, y_test = split(X, y)
    assert not search(X_train, X_test, y_train, y_test).found
    X_train, y_train = oversampled(X_train, y_train)
    assert not search(X_train, X_test, y_train, y_test).found


def test_a_product_of_columns_is_no_interpolation():
    rng = np.random.default_rng(0)
    x, group = rng.normal(size=600), rng.integers(3, size=600)
    assert not search(
        *split(np.column_stack([x, x * (group == 1), x * (group == 2)]))
    ).found


def test_interpolation_that_was_cast_back_to_integers_is_found():
    X, y = imbalanced()
    X = (20 * X).round().to_numpy()
    X_made, y_made = oversampled(X, y, interpolate=True)
    assert causes(search(*split(X_made.astype(int), y_made))) == [("near_copies", None)]
    kept = np.r_[np.flatnonzero(y), np.flatnonzero(y == 0)[: y.sum()]]
    leaks = search(*split(X[kept], y[kept]))
    assert not leaks.found
    assert any("oversampled" in condition for condition in leaks.conditions)


@pytest.mark.parametrize("seed", range(4))
def test_rows_made_up_in_training_are_no_siblings(seed):
    X, y = imbalanced(200, seed)
    X = X.to_numpy()
    X_train, X_test, y_train, y_test = split(X, y.to_numpy())
    X_train, y_train = oversampled(X_train, y_train, interpolate=True)
    assert not search(X_train, X_test, y_train, y_test).found


def test_lines_in_training_that_pass_by_test_rows_are_no_leak():
    X = real("AER", "DoctorVisits")[:3000]
    y = (X.pop("gender") == "male") & (X["age"] < 0.5)
    X = pd.get_dummies(X).to_numpy(float)
    X_train, X_test, y_train, y_test = split(X, y.to_numpy(int))
    X_train, y_train = oversampled(X_train, y_train, interpolate=True)
    leaks = search(X_train, X_test, y_train, y_test)
    assert "near_copies" not in leaks.findings["kind"].tolist()


@pytest.mark.parametrize("interpolate", [False, True])
def test_a_resampled_training_side_puts_no_natural_repeats_across(interpolate):
    X_train, X_test, y_train, y_test = split(*survey())
    X_train, y_train = oversampled(X_train, y_train, interpolate)
    assert not search(X_train, X_test, y_train, y_test).found


def test_a_column_less_its_groups_mean_is_no_interpolation():
    rng, school = np.random.default_rng(0), np.arange(2000) // 25
    own, means = rng.normal(size=2000), rng.normal(size=80)[school]
    X, y = np.c_[own, own - means, 0.2 * means], own + rng.normal(size=2000)
    assert "near_copies" not in dict(causes(search(*split(X, y))))


@pytest.mark.parametrize(
    ("package", "name", "target"),
    [("openintro", "gdp_countries", "year_2010"), ("reshape2", "tips", "size")],
)
def test_round_numbers_that_line_up_are_no_interpolation(package, name, target):
    X = real(package, name).select_dtypes("number").dropna(subset=target)
    leaks = search(*split(X.drop(columns=target), X[target]))
    assert "near_copies" not in dict(causes(leaks))


def test_one_quantity_in_three_units_is_no_interpolation():
    x = np.random.default_rng(0).normal(size=500)
    assert "Interpolated" not in str(search(*split(np.c_[x, 1.8 * x + 32, x + 273])))


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_interpolation_shows_in_any_units_and_without_y(dtype):
    X = oversampled(*imbalanced(), interpolate=True)[0] * [1e4, 1, 1, 1e-3, 5]
    assert causes(search(*split(X.astype(dtype)))) == [("near_copies", None)]


@pytest.mark.parametrize("seed", range(3))
def test_partial_oversampling_of_coarse_columns_is_found(seed):
    X = real("medicaldata", "indo_rct")
    y = X["outcome"].str.startswith("1").to_numpy()
    X = X[["risk", "gender", "rx", "train"]].join(
        X[["sod", "pep", "recpanc", "precut", "difcan", "amp"]]
    )
    assert not search(*split(X, y)).found
    added = np.random.default_rng(seed).choice(np.flatnonzero(y), 180)
    rows = np.r_[: len(y), added]
    assert causes(search(*split(X.iloc[rows], y[rows]))) == [("copies", None)]


@pytest.mark.parametrize(("width", "expected"), [(2, False), (3, True)])
def test_lines_in_two_columns_take_classes_to_be_sure(width, expected):
    X, y = imbalanced()
    X = oversampled(X.iloc[:, :width], y, interpolate=True)[0]
    assert ("straight line" in " ".join(str(search(*split(X))).split())) == expected


def test_one_line_through_rows_with_other_flags_is_a_relation_and_no_sampler():
    # New customers' total is their monthly charge, and most of them leave.
    rng = np.random.default_rng(0)
    months = np.where(rng.random(1000) < 0.2, 1, rng.integers(2, 72, 1000))
    monthly = rng.uniform(20, 110, 1000).round(2)
    total = monthly * np.where(months > 1, months * rng.normal(1, 0.05, 1000), 1)
    X = np.c_[months, monthly, total.round(2), rng.integers(2, size=(1000, 6))]
    y = rng.random(1000) < np.where(months > 1, 0.15, 0.9)
    assert not search(*split(X, y)).found
