"""Forward splits, judged against placebo cuts."""

import pickle
from functools import partial

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import sparse
from scipy.signal import lfilter
from simulations import draws
from sklearn.linear_model import Ridge
from tables import assert_rate, halves

import sklearn_splitdiag as sd
from sklearn_splitdiag._diagnosis.breaks import search_breaks
from sklearn_splitdiag._diagnosis.jumps import mean_jumps, share_jumps
from sklearn_splitdiag._permutation.settings import Settings
from sklearn_splitdiag._schemes.earlier_cuts import EarlierCuts
from sklearn_splitdiag._schemes.split import Split
from sklearn_splitdiag._table.dataset import Dataset
from sklearn_splitdiag._table.model import Column


def series(seed=0, n=500, per_date=1):
    rng, step = np.random.default_rng(seed), np.arange(n) // per_date
    date = pd.Timestamp("2020-01-01") + pd.to_timedelta(step + 37 * seed, unit="D")
    return pd.DataFrame(
        {
            "date": date,
            "x": 50 + step / 20 + lfilter([1], [1, -0.8], rng.normal(size=n)),
            "growing": np.exp(step / 100 + rng.normal(0, 0.1, n)),
            "walk": rng.normal(size=n).cumsum(),
            "count": rng.poisson(2, n),
            "rare": rng.random(n) < 0.01,
            "month": date.month_name(),
            "day": date.day_of_year,
            "packed": date.strftime("%Y%m%d").astype(int),
        }
    )


def judge(X, cut=400, tolerance=0.0, start=None):
    dataset = Dataset.of_sides((X[:cut], X[start or cut :]), time="date")
    options = Settings.of(0.05, 999, 0, None, False)
    return search_breaks(Split.holdout(dataset), options, tolerance)


@settings(max_examples=25)
@given(
    seed=st.integers(0, 2**31), n_test=st.integers(1, 30), dates=st.integers(30, 200)
)
def test_jumps_are_those_of_a_literal_scan(seed, n_test, dates):
    rng, n = np.random.default_rng(seed), 60 + n_test
    times = np.cumsum((rng.random(n) < dates / 60) | (np.arange(n) == 60)) * 1.0
    marked, values = rng.random(n) < 0.3, rng.normal(size=n)
    cuts = EarlierCuts(Column("t", "number", times), np.arange(60), np.arange(60, n))
    means = pd.Series(values).groupby(times).mean().shift()
    steps = np.nanmean((values - means[times].to_numpy())[:60] ** 2) / 4
    edges = sorted({*np.flatnonzero(np.diff(times)) + 1, 0, 60, n})
    windows = {}
    for cut in edges:
        starts = [edge for edge in edges if edge <= cut - 8]
        ends = [edge for edge in edges if edge >= cut + min(8, n_test)]
        if starts and ends and (cut >= 60 or ends[0] <= 60):
            windows[cut] = slice(starts[-1], cut), slice(cut, ends[0])
    usual = np.mean([values[w[0]].var() for cut, w in windows.items() if cut <= 60])

    def z(x, before, after, variance):
        scale = 1 / len(x[before]) + 1 / len(x[after])
        return abs(x[after].mean() - x[before].mean()) / np.sqrt(variance * scale)

    shares, levels = {}, {}
    for cut, (b, a) in windows.items():
        shares[cut] = z(marked, b, a, marked[b.start : a.stop].var() + 0.02)
        own = (values[b].var() + values[a].var()) / 2
        levels[cut] = z(values, b, a, own + 0.1 * usual + steps)
    for jumps, literal in (
        (share_jumps(cuts, marked, np.ones(n)), shares),
        (mean_jumps(cuts, values, np.ones(n), 0), levels),
    ):
        later = [z * (1.15 if c == 60 else 1) for c, z in literal.items() if c >= 60]
        assert jumps[0].z == pytest.approx(max(later))
        earlier = [z for cut, z in literal.items() if cut < 60]
        assert jumps[0].placebo.max() == pytest.approx(max(earlier))


@pytest.mark.parametrize(
    ("n", "per_date", "gap"), [(500, 1, 0), (100, 1, 0), (500, 20, 0), (500, 1, 100)]
)
def test_honest_splits_seldom_fail(n, per_date, gap):
    start = n * 4 // 5
    searches = [
        judge(series(seed, n, per_date), start - gap, start=start)
        for seed in range(draws(12))
    ]
    assert_rate([not search.verdict.passed for search in searches], 0.05, at_most=True)


@pytest.mark.parametrize("freq", ["W", "B", "3D"])
def test_calendar_columns_may_turn_over_in_the_test_rows(freq):
    date = pd.date_range(end="2021-01-20", periods=50, freq=freq)
    day = date.day_of_year
    fields = {"day": day, "left": 366 - day, "share": day / 366, "month": date.month}
    assert judge(pd.DataFrame({"date": date, **fields}), 40).verdict.pvalue > 0.5


BREAKS = {
    "scaled": (lambda x, some: 5 * x, "location", "averages"),
    "zeros": (lambda x, some: x.mask(some, 0), "distribution", "is 0 in"),
    "missing": (lambda x, some: x.mask(some), "missing", "is missing in"),
    "stuck": (lambda x, some: 0 * x + 72.5, "distribution", "is 72.5 in"),
    "noisy": (lambda x, some: x + 15 * np.sin(x * 99), "spread", "moves by"),
    "outsized": (
        lambda x, some: x.mask(some, 1e6 + x.index),
        "distribution",
        "as far out as 1,000,",
    ),
}


@pytest.mark.parametrize("start", [400, 450])
@pytest.mark.parametrize("name", BREAKS)
def test_a_break_is_named_and_dated(name, start):
    X, (spoil, check, words) = series(), BREAKS[name]
    X.loc[start:, "x"] = spoil(X["x"][start:], X.index[start:] % 3 == start % 3)
    search = judge(X)
    (found,) = search.findings
    assert search.verdict.pvalue == found.pvalue == search.check_pvalues[check] <= 0.05
    assert found.column == "x" and words in found.fact
    assert found.fact.startswith(
        "Where the test" if start == 400 else "Inside the test"
    )
    told = pd.Timestamp(pd.Series(found.fact).str.extract(r"(\d+-\d+-\d+)").iat[0, 0])
    assert abs((told - X["date"][start]).days) <= 5


def test_a_new_level_and_a_constant_that_starts_to_vary_are_breaks():
    X = series().assign(kind=["a", "b"] * 250, rate=1.0)
    X.loc[400::2, ["kind", "rate"]] = "A", 0.0
    found = {(f.kind, f.column) for f in judge(X).findings}
    assert found == {("levels", "kind"), ("distribution", "rate")}


def test_drift_is_described_and_what_was_not_judged_is_named():
    X = series().assign(law=lambda X: X.index > 440)
    result = sd.diagnose_split(X[:400], X[400:], time="date")
    assert result.passed and result.statistic <= result.threshold
    assert not sd.diagnose_split(X[:400], X[400:], n_simulations=19).passed
    printed = repr(pickle.loads(pickle.dumps(result)))
    for words in ("approximate", "yourself: ", "law"):
        assert words in printed
    assert "`growing` (median from" in printed and printed.isascii()
    assert "passes" in result.plot().get_title()
    assert result.plot_columns("x").get_title() == "x"


def test_the_order_of_rows_and_the_form_of_time_do_not_matter():
    X = series(per_date=10)
    expected = sd.diagnose_split(X[:400], X[400:], time="date").statistic
    sides = [side.sample(frac=1, random_state=0) for side in (X[:400], X[400:])]
    pair = tuple(side["date"].astype(str).tolist() for side in sides)
    assert sd.diagnose_split(*sides, time=pair).statistic == pytest.approx(expected)


def test_one_early_test_row_fails_whatever_the_tolerance():
    X = series()
    X.loc[450, "date"] = X["date"][398]
    search = judge(X, tolerance=1)
    assert (search.verdict.pvalue, search.verdict.threshold) == (0.001, -np.inf)
    assert [(f.kind, f.effect) for f in search.findings] == [("time", 0.01)]


def test_groups_on_both_sides_are_one_note():
    X, groups = series(), np.arange(500) % 7
    options = {"groups_train": groups[:400], "groups_test": groups[400:], "time": 0}
    for result in (
        sd.diagnose_split(X[:400], X[400:], **options),
        sd.audit_split(X[:400], X[400:], leaks=False, **options),
        sd.audit_split(X[:400], X[400:], target="x", **options),
    ):
        assert result
        assert sum("group" in line for line in str(result).splitlines()) == 1


@pytest.mark.parametrize("test", [sd.audit_split, sd.diagnose_split])
def test_an_alpha_that_cannot_be_met_is_refused(test):
    X = series()
    with pytest.raises(ValueError, match=r"alpha=0\.01 cannot be met"):
        test(X[:400], X[400:], time="date", alpha=0.01)


@pytest.mark.parametrize(
    ("scale", "offset", "code", "count"),
    [
        (1, 0, -9999, 1),
        (20_000, 90_000, -9999, 1),
        (1, 0, np.inf, 1),
        (20_000, 0, -9999, 5),
        (1, 20, -1, 3),
        (5, 40, 999, 2),
    ],
)
@pytest.mark.parametrize("start", [0, 385])
def test_a_few_codes_for_missing_fail_a_forward_audit(
    scale, offset, code, count, start
):
    X = series()[["date"]].assign(x=np.random.default_rng(0).normal(offset, scale, 500))
    run = partial(sd.audit_split, X[start:400], time="date", leaks=False, tolerance=0.5)
    assert run(X[400:]).passed
    rows = 410 + 13 * np.arange(count)
    X.loc[rows, "x"] = code
    (entry,) = run(X[400:]).to_dict()["entries"]
    assert (entry["cause"], entry["test_rows"]) == ("sentinel", rows.tolist())


def test_a_series_may_grow_past_999():
    X = series()[["date"]].assign(x=(np.arange(500) * 2.2).round())
    assert 999 in X["x"][400:].to_numpy()
    assert judge(X).verdict.passed


def test_tolerance_excuses_a_small_break_but_no_sentinel():
    X = series()
    X.loc[400::3, "x"] = np.nan
    assert judge(X, tolerance=0.3).verdict.pvalue <= 0.05
    excused = judge(X, tolerance=0.4)
    assert excused.verdict.pvalue > 0.05 and not excused.findings
    assert any("Within the tolerance" in note for note in excused.notes)
    X.loc[400::15, "walk"] = -9999
    assert [f.column for f in judge(X, tolerance=0.9).findings] == ["walk"]


def test_a_date_on_both_sides_and_a_short_history_are_said():
    X = series(per_date=7)
    assert any("is on both sides, with 6" in note for note in judge(X).notes)
    for few in (series()[380:], series(per_date=200)):
        result = sd.diagnose_split(few[:-100], few[-100:], time="date")
        assert result.pvalue == 1 and "too short" in result.notes[0]
        assert "nothing else to judge" in repr(result)


@settings(max_examples=15)
@given(
    seed=st.integers(0, 2**31),
    n_train=st.integers(5, 90),
    n_test=st.integers(1, 90),
    n_dates=st.integers(1, 300),
    skip=st.sampled_from([0, 5, 1e6]),
)
def test_odd_columns_give_a_consistent_verdict(seed, n_train, n_test, n_dates, skip):
    rng, n = np.random.default_rng(seed), n_train + n_test
    later, noise = np.arange(n) >= n_train, rng.normal(size=n)
    X = pd.DataFrame(
        {
            "date": np.sort(rng.integers(n_dates, size=n)) + skip * later,
            "only early": np.where(later, np.nan, noise),
            "only late": np.where(later, noise, np.nan),
            "one value": np.where(noise > 1, 3.0, np.nan),
            "infinite": np.where(abs(noise) > 1, noise * np.inf, noise),
            "huge": noise * np.where(later, 1e300, 1e-300),
            "ids": 2**60 + rng.integers(50, size=n) + 999 * later,
            "when": pd.to_datetime(noise + 99 * later, unit="D"),
            "wait": pd.to_timedelta(noise * (1 + 99 * later), unit="h"),
            "level": np.where(later, None, rng.choice(["a", "b"], n)),
        }
    )
    search = judge(X, n_train)
    fails = search.verdict.pvalue <= 0.05
    assert (
        fails
        == bool(search.findings)
        == (search.verdict.observed[0] > search.verdict.threshold)
    )
    assert all(found.size > 0 and found.pvalue <= 0.05 for found in search.findings)


def test_wide_sparse_features_and_the_target_are_searched():
    X, y = sparse.random(300, 400, 0.05, "csr", random_state=0), series(n=300)["x"]
    time = np.arange(240), np.arange(240, 300)
    assert sd.diagnose_split(X[:240], X[240:], y[:240], y[240:], time=time).passed
    assert not sd.diagnose_split(X[:240], X[240:], y[:240], -y[240:], time=time).passed


@pytest.mark.parametrize("option", [{"stratify": "month"}, {"estimator": Ridge()}])
def test_options_for_random_splits_are_refused(option):
    X = series()
    with pytest.raises(ValueError, match="cannot be used with time="):
        sd.diagnose_split(*halves(X), *halves(X["x"]), time="date", **option)


def labelled(seed=0, n=1000):
    X = series(seed, n).assign(z=np.random.default_rng([seed, 1]).normal(size=n))
    noise = np.random.default_rng([seed, 2]).normal(size=n)
    return X, X["z"] + noise


@pytest.mark.parametrize("as_classes", [False, True])
@pytest.mark.parametrize("how", ["shuffled", "flipped", "a row late"])
def test_test_labels_of_other_rows_fail_a_forward_split(how, as_classes):
    X, y = labelled()
    wrong = {"shuffled": y.sample(frac=1, random_state=0), "flipped": -y}.get(
        how, np.roll(y, 1)
    )
    y, wrong = (np.asarray(v > 0 if as_classes else v) for v in (y, wrong))
    run = partial(sd.audit_split, X[:800], X[800:], y[:800], time="date", leaks=False)
    assert run(y[800:]).passed
    audit = run(wrong[800:])
    assert audit.findings[["check", "column"]].to_numpy().tolist() == [["target", "y"]]
    assert audit.plot().get_ylabel() == "Agreement with its prediction"


def test_a_relation_may_weaken_and_a_trend_is_none():
    X, y = labelled()
    weaker = y.mask(X.index >= 800, (y - X["z"] / 4) * 1.13)
    for target in (weaker, X["walk"].cumsum()):
        sides = X[:800], X[800:], target[:800], target[800:]
        audit = sd.audit_split(*sides, time="date", leaks=False)
        assert "target" not in audit.findings["check"].tolist()


def uneven_series():
    rng, parts = np.random.default_rng(0), []
    for shop, n_days in enumerate([200, 260, 150, 300, 230]):
        part = pd.DataFrame({"date": pd.date_range("2021", periods=n_days)})
        part = part.assign(shop=shop, x=rng.normal(10 + shop, 1, n_days))
        parts.append(part.assign(y=part["x"] + rng.normal(size=n_days)))
    X = pd.concat(parts, ignore_index=True)
    return X, X.groupby("shop").cumcount(ascending=False) < 30


def test_each_series_may_be_cut_at_its_own_end():
    X, is_test = uneven_series()

    def audit(X, is_test, **options):
        sides = X[~is_test], X[is_test]
        groups = {"groups_train": sides[0]["shop"], "groups_test": sides[1]["shop"]}
        return sd.audit_split(*sides, target="y", time="date", **groups | options)

    honest = audit(X, is_test)
    assert honest.sound and "cut at its own end" in str(honest)
    assert audit(
        X.assign(x=X["x"].mask(is_test, X["x"] * 9)), is_test
    ).flagged_columns == ["x"]
    unnamed = audit(X, is_test, groups_train=None, groups_test=None, leaks=False)
    assert not unnamed.passed and "pass the series as groups" in str(unnamed)
    for wrong in (is_test | (X.index == 5), X["shop"] == 2):
        assert audit(X, wrong).findings["check"].tolist() == ["time"]


def test_a_forward_diagnosis_has_the_ks_distances_of_any_other():
    X = series(per_date=3)
    X["x"] = X["x"].round().mask(X.index % 7 == 0).mask(X.index == 450, np.inf)
    forward, shuffled = (
        sd.diagnose_split(X[:400], X[400:], n_simulations=19, time=time)
        for time in ("date", None)
    )
    pd.testing.assert_series_equal(forward.column_distances, shuffled.column_distances)


def test_a_long_series_keeps_its_calendar_and_shows_a_faint_break():
    step = np.arange(40_000)
    X = pd.DataFrame({"date": step, "day": step // 4 % 365, "flag": step % 2})
    X["x"] = np.random.default_rng(0).normal(size=len(X))
    assert judge(X, 32_000).verdict.passed
    X.loc[32_000:, "x"] += 0.5
    assert [found.column for found in judge(X, 32_000).findings] == ["x"]


@pytest.mark.parametrize("row", [7000, 7001])
def test_a_long_tables_clock_is_known_wherever_a_glitch_lies(row):
    time = np.arange(60_000)
    clock = time + np.random.default_rng(0).normal(0, 60, 60_000) * (time < 48_000)
    clock[row] += 40_000
    sides, times = np.split(clock[:, None], [48_000]), np.split(time, [48_000])
    assert sd.diagnose_split(*sides, time=tuple(times)).passed
