"""Each fast path against its definition."""

import literal
import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import sparse, stats
from tables import continuous

from sklearn_splitdiag import diagnose_split, ks_distance, lambda_distance
from sklearn_splitdiag._permutation.null import Null
from sklearn_splitdiag._schemes.batch import Batch
from sklearn_splitdiag._statistics import zscores
from sklearn_splitdiag._statistics.counting import RowSets
from sklearn_splitdiag._statistics.kolmogorov import KolmogorovSmirnov
from sklearn_splitdiag._statistics.mahalanobis import Lambda
from sklearn_splitdiag._statistics.ranks import Ranks, sort
from sklearn_splitdiag._statistics.zscores import N_BINS, BinMeans, Histograms
from sklearn_splitdiag._table.reading import Inputs, read_table

seeds = st.integers(0, 2**32 - 1)


def random_batch(rng, n, n_splits, leaves_rows_out=False):
    """Splits of uneven sizes, with a row on each side and most of the rows used."""
    shares = rng.uniform(0.05, 0.5, n_splits)
    draws = rng.random((n, n_splits))
    draws[0], draws[1:10] = 0, 1
    test = (draws < shares).astype(np.uint8)
    train = (draws > shares + rng.uniform(0.1, 0.45)).astype(np.uint8)
    return Batch(test, train if leaves_rows_out else None)


def sides(X, batch):
    train = 1 - batch.test if batch.train is None else batch.train
    return [(X[a > 0], X[b > 0]) for a, b in zip(train.T, batch.test.T, strict=True)]


@given(
    seeds,
    st.integers(15, 700),
    st.integers(1, 4),
    st.sampled_from([1, 9]),
    st.booleans(),
)
def test_lambda_is_the_definition(seed, n, p, digits, leaves_rows_out):
    X = np.random.default_rng(seed).lognormal(size=(n, p)).round(digits)
    batch = random_batch(np.random.default_rng(seed), n, 3, leaves_rows_out)
    fast = Lambda(read_table(Inputs.whole(X))).evaluate(batch)
    assert fast == pytest.approx(
        [literal.lambda_(*s) for s in sides(X, batch)], rel=1e-9
    )


def test_single_precision_is_far_below_the_nulls_spread():
    X = np.exp(continuous(20_000, 5) / 3)
    statistic = Lambda(read_table(Inputs.whole(X)))
    mask = (np.random.default_rng(0).random((len(X), 64)) < 0.2).astype(np.uint8)
    double, single = (
        statistic.evaluate(Batch(mask, None, flag)) for flag in (False, True)
    )
    assert 0 < np.abs(double - single).max() < 1e-4 * double.std()


@given(
    seeds,
    st.integers(12, 1500),
    st.sampled_from([0, 1, 2, 9]),
    st.sampled_from([0, 0.5, 0.95]),
    st.booleans(),
)
def test_ks_is_the_definition(seed, n, digits, zeros, leaves_rows_out):
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(n, 3)).round(digits) * (rng.random((n, 3)) >= zeros)
    batch = random_batch(rng, n, 5, leaves_rows_out)
    fast = KolmogorovSmirnov(read_table(Inputs.whole(X))).evaluate(batch)
    slow = [literal.ks_by_column(*pair).max() for pair in sides(X, batch)]
    assert fast == pytest.approx(slow, abs=1e-14)


@given(seeds, st.sampled_from([5, 80]), st.booleans())
def test_column_distances_are_the_definition(seed, p, as_sparse):
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(120, p)).round(1) * (rng.random((120, p)) < rng.random(p))
    train, test = (sparse.csr_array(s) if as_sparse else s for s in (X[40:], X[:40]))
    result = diagnose_split(train, test, statistic="ks", n_simulations=19)
    slow = literal.ks_by_column(X[40:], X[:40])
    assert result.column_distances.to_numpy() == pytest.approx(slow, abs=1e-14)
    assert result.statistic == pytest.approx(slow.max(), abs=1e-14)


def test_ks_does_not_overflow_on_many_rows():
    values = np.arange(140_000.0) % 100_003
    expected = stats.ks_2samp(values[:70_000], values[70_000:]).statistic
    assert ks_distance(values[:70_000], values[70_000:]) == pytest.approx(
        expected, abs=1e-14
    )


def test_levels_and_missingness_are_0_1_columns():
    train, test = (
        pd.DataFrame({"c": [*"aabbcc", None, None]}),
        pd.DataFrame({"c": [*"aaab"]}),
    )
    assert ks_distance(train, test) == 0.5
    assert ks_distance([1.0, 1.0, np.nan, np.nan], [1.0, 1.0]) == 0.5
    coded = pd.get_dummies(pd.concat([train, test])).to_numpy(float)
    assert lambda_distance(train, test) == pytest.approx(
        literal.lambda_(coded[:8], coded[8:])
    )


def test_separated_sides_are_infinitely_far_apart():
    X = np.column_stack([continuous(60), np.arange(60) < 20])
    result = diagnose_split(X[20:], X[:20], random_state=0)
    assert (result.statistic, result.pvalue, result.passed) == (np.inf, 0.001, False)


@given(
    st.lists(
        st.sampled_from([0.0, 0.1 + 0.2, 0.3, 1.0, 2.0, np.inf]),
        min_size=20,
        max_size=60,
    ),
    st.floats(0.05, 0.9),
)
def test_pvalue_and_threshold_agree(values, alpha):
    observed, null = (
        values[0],
        Null(np.array(values[1:])[:, None], np.array(values[:1])),
    )
    as_large = sum(round(value, 9) >= round(observed, 9) for value in values)
    assert null.pvalue == as_large / len(values)
    assert (observed > null.threshold(alpha)) == (null.pvalue <= alpha)


@given(seeds, st.integers(1, 4))
def test_joint_pvalue_is_westfall_and_youngs(seed, n_families):
    pool = np.random.default_rng(seed).integers(8, size=(40, n_families)).astype(float)
    worst = [
        min((np.sum(pool[:, f] >= value), -value) for f, value in enumerate(row))
        for row in pool
    ]
    expected = np.mean([other <= worst[-1] for other in worst])
    assert Null(pool[:-1], pool[-1]).pvalue == expected


@given(seeds, st.integers(12, 900), st.integers(1, 40))
def test_zscores_count_what_they_say(seed, n, n_classes):
    rng = np.random.default_rng(seed)
    codes, batch = rng.integers(n_classes, size=n), random_batch(rng, n, 3)
    sets = RowSets.of_codes(codes)
    seen = np.array([np.isin(test, train).sum() for train, test in sides(codes, batch)])
    assert zscores.Seen([sets, sets]).evaluate(batch).tolist() == [seen.tolist()] * 2
    surprise = -2 * (batch.n_test - seen) * np.log(batch.n_test / n)
    assert zscores.Unseen([sets]).evaluate(batch)[0] == pytest.approx(np.sqrt(surprise))
    member = (codes == 0).astype(np.uint8)
    shares = zscores.Shares([np.flatnonzero(member)]).evaluate(batch)
    assert shares == pytest.approx(zscores.Means([member]).evaluate(batch), abs=1e-9)


def test_a_mean_without_skew_reads_as_its_z_score():
    scores = np.tile(np.arange(256, dtype=np.uint8), 40)
    batch = random_batch(np.random.default_rng(0), len(scores), 4)
    expected = [
        (test.mean() - train.mean())
        / scores.std()
        / np.sqrt(1 / len(test) + 1 / len(train))
        for train, test in sides(scores, batch)
    ]
    assert zscores.Means([scores]).evaluate(batch)[0] == pytest.approx(expected)


@given(seeds, st.integers(12, 900))
def test_a_cells_deviate_is_the_root_of_the_g_statistic(seed, size):
    batch = random_batch(np.random.default_rng(seed), 5000, 3)
    found = zscores.Cells([np.arange(size // 4)]).evaluate(batch)[0]
    for z, is_test in zip(found, batch.test.T, strict=True):
        counts = stats.contingency.crosstab(np.arange(5000) < size // 4, is_test).count
        g = stats.chi2_contingency(counts, correction=False, lambda_=0).statistic
        assert z * z == pytest.approx(g, rel=0.01, abs=1e-3)
        assert z * (is_test[: size // 4].mean() - is_test.mean()) >= 0


@given(seeds, st.sampled_from([12, 90, 700, 17_000]), st.sampled_from([0, 1, 9]))
@settings(max_examples=25)
def test_histograms_count_what_they_say(seed, n, digits):
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(n, 2)).round(digits)
    X[rng.random((n, 2)) < [0, 0.2]] = np.nan
    ranks, batch = [Ranks(column) for column in X.T], random_batch(rng, n, 4)
    histograms = Histograms(ranks)
    cuts = histograms.cuts[:, :-1]
    excess, scores = histograms.excess(batch), rng.integers(256, size=(2, N_BINS))
    means = BinMeans(histograms, scores)(excess, batch)
    for i, column in enumerate(X.T):
        edges = np.append(-np.inf, np.sort(column))[cuts[i]]
        below = column <= edges[:, None]
        assert below.sum(axis=1).tolist() == cuts[i].tolist()
        expected = below @ (batch.test - batch.test.mean(axis=0))
        assert excess[i] == pytest.approx(expected, abs=2e-3)
        by_row = scores[i, (~below).sum(axis=0) - 1].astype(np.uint8)
        assert means[i] == pytest.approx(
            zscores.Means([by_row]).evaluate(batch)[0], abs=1e-3
        )


@given(seeds, st.sampled_from([1e-320, 1e-9, 1, 1e300]), st.sampled_from([0, 1e12]))
def test_the_sort_puts_missing_values_last(seed, scale, offset):
    rng = np.random.default_rng(seed)
    values = rng.normal(size=6000).round(rng.integers(9)) * scale + offset
    values[:6] = np.nan, -np.nan, np.inf, -np.inf, 0.0, -0.0
    order, ordered = sort(values)
    np.testing.assert_equal(np.sort(order), np.arange(6000))
    np.testing.assert_array_equal(ordered, np.sort(values))
    np.testing.assert_array_equal(ordered, values[order])


@given(seeds, st.booleans())
@settings(max_examples=10)
def test_lambdas_lower_bound_is_below_it_and_close(seed, single):
    statistic = Lambda(read_table(Inputs.whole(continuous(6000, 4, seed))))
    masks = random_batch(np.random.default_rng(seed), 6000, 16).test
    for batch in (Batch(masks, None, single), Batch(1 - masks, None, single)):
        gaps = statistic.evaluate(batch) - statistic.lower_bound().evaluate(batch)
        assert 0 <= gaps.min() <= gaps.max() < 0.02
