"""Tables near each threshold, so that halving or doubling it changes a verdict."""

import numpy as np
import pandas as pd
import pytest
from numpy.lib.stride_tricks import sliding_window_view
from sklearn.feature_selection import SelectKBest, f_regression
from sklearn.preprocessing import scale

from sklearn_splitdiag._leaks.features import encoding, overlap, selection
from sklearn_splitdiag._leaks.kinds import target
from sklearn_splitdiag._schemes.split import Split
from sklearn_splitdiag._table.dataset import Dataset


def verdict(kind, X, y, **options):
    """Give the certainty of what a kind finds, when every fifth row is a test row."""
    rows = np.arange(len(y))
    X = np.reshape(X, (len(y), -1))
    split = Split(Dataset.read(X, y, **options), rows[rows % 5 > 0], rows[::5])
    with np.errstate(all="ignore"):
        found = list(kind.look(split, np.random.default_rng(0)))
    if found and kind is overlap:
        return found[0].cure().holds_for
    if found and kind is encoding and found[0].cure().impossible:
        return "no price"
    return found[0].certainty if found else None


def noisy_copy(rows, noise, skew):
    rng = np.random.default_rng(0)
    y = rng.lognormal(size=rows) ** skew
    copy = np.log(y) if skew == 1 else y
    return verdict(target, copy + noise * copy.std() * rng.normal(size=rows), y)


def copy_with_slips(rows, slips):
    y = np.arange(rows) // 2 % 2
    return verdict(target, np.where(np.arange(rows) < slips, 1 - y, y), y)


def amount_in_one_class(rows, n_set):
    y = np.arange(rows) % 7 < 2
    amounts = np.where(y & (y.cumsum() <= n_set), np.arange(1, rows + 1), 0)
    return verdict(target, amounts, y)


def sign_of_a_lasting_class(changes):
    rng = np.random.default_rng(0)
    y = (rng.random(2000) < changes).cumsum() % 2
    return verdict(target, y * (rng.random(2000) < 0.5), y, time=np.arange(2000))


def class_fills(rows, gaps, decimals, unfilled):
    rng = np.random.default_rng(0)
    y = np.where(rng.random(rows) < unfilled, 2, rng.integers(2, size=rows))
    x = pd.Series(rng.normal(5 * y, 8).round(decimals))
    x = x.mask((rng.random(rows) < gaps) & (y < 2))
    return verdict(encoding, x.fillna(x.groupby(y).transform("median")), y)


def level_means(levels, decimals, is_scaled, is_binary):
    rng = np.random.default_rng(0)
    codes, y = rng.integers(levels, size=600), pd.Series(rng.normal(size=600))
    y = (y > 0).astype(int) if is_binary else y
    means = y.groupby(codes).transform("mean").round(decimals)
    return verdict(encoding, scale(means) if is_scaled else means, y)


def others_mean(rows, size, spoilt, has_category):
    rng = np.random.default_rng(0)
    codes, y = rng.permutation(rows) // size, pd.Series(rng.normal(size=rows))
    means = (y.groupby(codes).transform("sum") - y) / (size - 1)
    means = means.mask(codes < spoilt * codes.max(), rng.normal(0, means.std(), rows))
    return verdict(encoding, np.c_[means, codes] if has_category else means, y)


def chosen(kept, among, forced, on_training_rows):
    rng = np.random.default_rng(0)
    X, y = rng.normal(size=(100, among)), rng.normal(size=100)
    used = np.arange(100) % 5 >= on_training_rows
    best = SelectKBest(f_regression, k=kept).fit(X[used], y[used]).transform(X)
    return verdict(selection, np.c_[best, rng.normal(size=(100, forced))], y)


def windows(n_series, length, kept, trend):
    rng = np.random.default_rng(0)
    series = rng.normal(size=(n_series, length)) + trend * np.arange(length)
    X = sliding_window_view(series, 6, axis=1).reshape(-1, 6)
    X = X[rng.random(len(X)) < kept]
    return verdict(overlap, X, rng.normal(size=len(X)))


@pytest.mark.parametrize(
    "table, arguments, expected",
    [
        (noisy_copy, (60, 0.09, 1), "possible"),
        (noisy_copy, (60, 0.093, 1), None),
        (noisy_copy, (2000, 0.04, 2), "evident"),
        (noisy_copy, (2000, 0.06, 2), "possible"),
        (copy_with_slips, (200, 4), "possible"),
        (copy_with_slips, (120, 4), "possible"),
        (copy_with_slips, (300, 6), "evident"),
        (copy_with_slips, (2000, 100), None),
        (amount_in_one_class, (140, 13), None),
        (amount_in_one_class, (140, 16), "evident"),
        (amount_in_one_class, (700, 40), None),
        (sign_of_a_lasting_class, (0.03,), None),
        (sign_of_a_lasting_class, (0.08,), "possible"),
        (class_fills, (150, 0.12, 1, 0), None),
        (class_fills, (200, 0.15, 0, 0), "evident"),
        (class_fills, (250, 0.04, 3, 0), "evident"),
        (class_fills, (600, 0.2, 2, 0.4), None),
        (level_means, (4, 6, True, True), "evident"),
        (level_means, (5, 3, False, True), "evident"),
        (level_means, (5, 5, True, False), None),
        (level_means, (6, 3, False, True), "no price"),
        (level_means, (6, 3, True, False), None),
        (level_means, (7, 4, True, True), "no price"),
        (level_means, (20, 2, True, False), "evident"),
        (others_mean, (60, 4, 0.01, False), "no price"),
        (others_mean, (60, 4, 0.5, False), None),
        (others_mean, (120, 4, 0.01, True), "no price"),
        (others_mean, (1000, 4, 0.7, False), "no price"),
        (others_mean, (1000, 4, 0.85, False), None),
        (chosen, (8, 60, 3, False), None),
        (chosen, (10, 60, 3, False), "possible"),
        (chosen, (10, 150, 0, False), "evident"),
        (chosen, (10, 600, 0, False), "evident"),
        (chosen, (14, 600, 0, False), "possible"),
        (chosen, (24, 60, 3, False), None),
        (windows, (1, 200, 0.3, 0), None),
        (windows, (1, 200, 0.4, 0), None),
        (windows, (1, 200, 0.5, 0), ""),
        (windows, (3, 200, 1, 0), "later rows"),
        (windows, (7, 200, 1, 0), "new series"),
        (windows, (60, 9, 1, 0.6), None),
    ],
)
def test_a_table_near_a_threshold(table, arguments, expected):
    assert table(*arguments) == expected
