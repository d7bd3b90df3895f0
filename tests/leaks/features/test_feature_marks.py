import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.lib.stride_tricks import sliding_window_view
from scipy import sparse
from sklearn.datasets import load_iris
from sklearn.feature_selection import SelectKBest, f_classif
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.model_selection import KFold, cross_val_score
from sklearn.preprocessing import TargetEncoder, scale

from sklearn_splitdiag import audit_score, audit_split, find_leaks
from sklearn_splitdiag._leaks import features
from sklearn_splitdiag._leaks.features import prepared_with_y
from sklearn_splitdiag._leaks.features.selection import Fits
from sklearn_splitdiag._schemes.split import Split
from sklearn_splitdiag._table.dataset import Dataset


def is_train(n_rows):
    return np.random.default_rng(5).permutation(n_rows) < 0.8 * n_rows


def sides(X, y, train=None):
    train = is_train(len(y)) if train is None else train
    return X[train], X[~train], y[train], y[~train]


def as_split(X, y, train=None, **options):
    train = is_train(len(y)) if train is None else train
    return Split(
        Dataset.read(X, y, **options), np.flatnonzero(train), np.flatnonzero(~train)
    )


def findings(*args, **options):
    split, rng = as_split(*args, **options), np.random.default_rng(0)
    with np.errstate(all="ignore"):
        return [found for kind in features.KINDS for found in kind.look(split, rng)]


def towns(classes=False, seed=0, n=600):
    rng = np.random.default_rng(seed)
    town = rng.zipf(1.2, n) % 25
    X = pd.DataFrame({"x": rng.normal(size=n), "it's a town": [f"t{i}" for i in town]})
    y = X["x"] + 0.7 * rng.normal(size=25)[town] + rng.normal(size=n)
    return X, (y > 0).astype(int) if classes else np.exp(y / 3)


def encoded(form, X, y, used):
    town = X["it's a town"]
    if form == "TargetEncoder":
        encoder = TargetEncoder(target_type="continuous")
        return encoder.fit(town[used].to_frame(), y[used]).transform(town.to_frame())[
            :, 0
        ]
    groups, prior = (
        (np.log(y) if form == "of logs" else y)[used].groupby(town),
        y[used].mean(),
    )
    total, n = town.map(groups.sum()), town.map(groups.size())
    return {
        "mean": total / n,
        "of logs": total / n,
        "median": town.map(groups.median()),
        "smoothed": (total + 13.7 * prior) / (n + 13.7),
        "sigmoid": prior + (total / n - prior) / (1 + np.exp((20 - n) / 10)),
        "odds": np.log(((total + 0.5) / (n - total + 0.5)).abs()),
        "others": (total - y * used) / (n - used),
    }[form].to_numpy()


FORMS = [
    *((form, True) for form in ("mean", "smoothed", "odds", "others", "TargetEncoder")),
    *((form, False) for form in ("mean", "median", "of logs", "sigmoid", "others")),
]
STORED = {
    "as is": np.asarray,
    "rounded": lambda v: v.round(3),
    "scaled": scale,
    "float32": np.float32,
}


@pytest.mark.parametrize("form, classes", FORMS)
@pytest.mark.parametrize("has_raw", [True, False])
def test_an_encoding_is_a_leak_and_its_twin_a_preparation(form, classes, has_raw):
    X, y = towns(classes)
    others = X if has_raw else X[["x"]]
    leaky = others.assign(v=encoded(form, X, y, np.ones(len(y), bool)))
    assert [(f.kind, f.column) for f in findings(leaky, y)] == [("encoding", "v")]
    twin = others.assign(v=encoded(form, X, y, is_train(len(y))))
    assert not findings(twin, y)
    assert "`v`" in prepared_with_y(as_split(twin, y))


@settings(max_examples=20, deadline=None, derandomize=True)
@given(
    st.integers(0, 999),
    st.sampled_from(["mean", "smoothed", "others"]),
    st.sampled_from(list(STORED)),
)
def test_any_storage_of_an_encoding(seed, form, storage):
    X, y = towns(seed=seed)
    for used, count in ((np.ones(len(y), bool), 1), (is_train(len(y)), 0)):
        assert (
            len(findings(X.assign(v=STORED[storage](encoded(form, X, y, used))), y))
            == count
        )


def test_an_encoding_of_one_of_several_classes():
    X, y = towns()
    y = pd.qcut(y, 3, labels=["low", "mid", "high"]).astype(str)
    X["v"] = (y == "mid").groupby(X["it's a town"]).transform("mean")
    assert [f.column for f in findings(X, y)] == ["v"]


def run(code, **names):
    exec(code, names)
    return names


@pytest.mark.parametrize("form", ["smoothed", "others"])
@pytest.mark.parametrize("as_array", [False, True])
def test_the_price_is_the_score_of_the_twin_and_the_cure_runs(form, as_array):
    X, y = towns()
    numbered = X.assign(**{"it's a town": pd.factorize(X["it's a town"])[0]})
    leaky, twin = (
        numbered.assign(v=encoded(form, X, y, is_train(600) | leaks))
        for leaks in (True, False)
    )
    leaky = leaky.to_numpy() if as_array else leaky
    (found,) = findings(leaky, y)
    (recomputed,) = found.cure().recompute(np.flatnonzero(is_train(600))).values()
    np.testing.assert_allclose(recomputed, twin["v"], atol=1e-3)
    cured = run(found.code, model=LinearRegression())["model"]
    assert cured.fit(leaky, y)[-1].n_features_in_ == 2


def test_categories_that_merged_by_their_y_have_no_price():
    rng = np.random.default_rng(0)
    y, town = pd.Series(rng.random(600) < 0.1).astype(int), rng.integers(60, size=600)
    X = pd.DataFrame(
        {"x": rng.normal(size=600), "v": y.groupby(town).transform("mean")}
    )
    leaks = find_leaks(*sides(X, y), estimator=LogisticRegression(), random_state=0)
    assert list(leaks.findings["kind"]) == ["encoding"]
    assert np.isnan(leaks.score_without_leaks)


@pytest.mark.parametrize("centre", ["mean", "median"])
def test_gaps_filled_by_class(centre):
    X, y = towns(classes=True)
    gaps = X["x"].mask(np.random.default_rng(1).random(600) < 0.1 + 0.2 * y)
    X["x"] = gaps.fillna(gaps.groupby(y).transform(centre))
    (found,) = findings(X, y)
    assert found.column == "x"
    assert found.size == pytest.approx(gaps[~is_train(600)].isna().mean(), abs=0.02)
    assert len(set(found.cure().recompute(np.arange(400))["x"][gaps.isna()])) == 1
    run(found.code, model=LogisticRegression())["model"].fit(gaps.to_frame(), y)
    assert not findings(X.assign(x=gaps.fillna(gaps[is_train(600)].agg(centre))), y)


def honest_tables():
    rng = np.random.default_rng(0)
    noise = rng.normal(size=(600, 30))
    dose, block = np.divmod(np.arange(600), 60)
    yield "balanced design", np.c_[dose / 4, noise[:, 0]], dose / 4 + noise[block, 1]
    price = rng.choice(rng.gamma(9, 9, 30).round(2), 600)
    yield (
        "list prices",
        np.c_[price, noise[:, 0]],
        price * np.where(noise[:, 1] > 0.5, rng.random(600), 1),
    )
    chance = rng.choice(rng.random(20), 600)
    yield "true chances", np.c_[chance, noise[:, 0]], rng.random(600) < chance
    spent = rng.gamma(5, 9, 600)
    yield "remainder", np.c_[1000 * dose - spent, noise[:, 0]], spent
    yield (
        "strong columns",
        noise + noise[:, :1] * rng.uniform(0.5, 2, 30),
        noise[:, 0] + noise[::-1, 1],
    )
    grade = rng.integers(5, 16, 600)
    yield "earlier grades", np.c_[grade + noise[:, 0].round() // 2, noise[:, 1]], grade
    yield "ratings", rng.integers(5, size=(600, 12)), noise[:, 0]
    row, column = np.divmod(np.arange(400), 20)
    yield "Latin square", np.c_[row, column, (row + column) % 20], noise[:400, 0]
    yield (
        "both sides of a match",
        np.r_[noise[:300, :6], np.roll(noise[:300, :6], 3, axis=1)],
        noise[:, 9],
    )


@pytest.mark.parametrize(
    "X, y", [pytest.param(X, y, id=name) for name, X, y in honest_tables()]
)
def test_honest_tables_stay_quiet(X, y):
    assert not findings(X, y)
    assert prepared_with_y(as_split(X, y)) is None


@pytest.mark.parametrize("prepare", [np.asarray, scale])
def test_few_mixed_levels_on_a_grid_are_no_encoding(prepare):
    X, y = load_iris(return_X_y=True)
    for seed in range(15):
        assert not findings(
            prepare(X), y, np.random.default_rng(seed).random(150) < 0.8
        )


def selected(used, seed=0, k=40):
    rng = np.random.default_rng(seed)
    X, y = rng.normal(size=(150, 1500)), rng.integers(2, size=150)
    return SelectKBest(k=k).fit(X[used], y[used]).transform(X), y


def test_selection():
    X, y = selected(slice(None))
    leaks = find_leaks(*sides(X, y), estimator=LogisticRegression(), random_state=0)
    assert list(leaks.findings["kind"]) == ["selection"]
    assert np.isnan(leaks.score_without_leaks)
    (found,) = findings(np.c_[X, np.arange(150) % 7], y)
    run(found.code, model=LogisticRegression())["model"].fit(np.c_[X, X], y)
    assert findings(sparse.csr_array(X), y)
    X, y = selected(is_train(150))
    assert not findings(X, y)
    assert "chosen" in prepared_with_y(as_split(X, y))


def test_useless_columns_that_crowd_are_not_chosen():
    noise = np.random.default_rng(0).normal(size=(800, 21))
    y = noise[:, 0]
    unrelated = noise[:, 1:] - np.outer(y, y @ noise[:, 1:]) / (y @ y)
    assert not findings(unrelated + 0.02 * y[:, None], y)


def test_a_selection_is_judged_alike_in_any_folds_and_order():
    X, y = selected(slice(None), k=10)
    rng, verdicts = np.random.default_rng(0), set()
    for _ in range(5):
        rows, columns = rng.permutation(150), rng.permutation(10)
        (found,) = findings(X[rows][:, columns] * rng.lognormal(size=10), y[rows])
        verdicts.add(found.certainty)
    assert len(verdicts) == 1


def test_equal_columns_seldom_pass_for_chosen():
    flagged = 0
    for seed in range(60):
        noise = np.random.default_rng(seed).normal(size=(150, 26))
        flagged += len(findings(noise[:, 1:] + 0.6 * noise[:, :1], noise[:, 0]))
    assert flagged <= 4


def test_the_correlation_with_classes_is_that_of_the_f_test():
    rng = np.random.default_rng(0)
    X, y = rng.normal(size=(60, 5)), rng.integers(4, size=60)
    share = Fits.of(X.T, y, True).correlations ** 2
    np.testing.assert_allclose(share / 3 / ((1 - share) / 56), f_classif(X, y)[0])


def walk(n=900, channels=1):
    return np.random.default_rng(0).normal(size=(n, channels)).cumsum(axis=0)


@settings(max_examples=15, deadline=None, derandomize=True)
@given(
    st.integers(1, 6),
    st.integers(12, 20),
    st.sampled_from(["rows", "time first", "channels first"]),
)
def test_windows(step, length, layout):
    series = walk(channels=2)
    X, y = (
        sliding_window_view(series, length, axis=0)[:-1:step],
        series[length::step, 0],
    )
    X = {"rows": X[:, 0], "time first": X.transpose(0, 2, 1), "channels first": X}[
        layout
    ]
    (found,) = findings(X, y)
    assert (found.kind, found.size > 0.9) == ("overlap", True)
    cure = found.cure()
    assert cure.gap == (length - 1) // step
    assert np.array_equal(np.argsort(cure.time), np.arange(len(y)))
    assert not findings(X, y, np.arange(len(y)) < 0.8 * len(y))
    assert not findings(X[::length], y[::length])


def lagged(lags, dated=True):
    y = pd.Series(walk(300)[:, 0] / 5 + np.random.default_rng(1).normal(size=300))
    X = pd.DataFrame({f"before {k}": y.shift(k) for k in lags})
    X = X.assign(day=pd.date_range("2020", periods=300)) if dated else X
    return X[14:], y[14:]


@pytest.mark.parametrize("lags", [(1, 2), (1, 2, 3, 7, 14), (5, 4, 3, 2, 1)])
@pytest.mark.parametrize("dated", [True, False])
def test_lags_are_put_back_in_order(lags, dated):
    X, y = lagged(lags, dated)
    (found,) = findings(X, y)
    assert (np.diff(found.cure().time) > 0).all()
    *_, (train, test) = run(found.code)["cv"].split(X)
    assert test.min() - train.max() > 2


def test_many_series_are_held_out_whole():
    series = np.random.default_rng(0).normal(size=(10, 60))
    X = sliding_window_view(series, 8, axis=1).reshape(-1, 8)
    (found,) = findings(X, np.arange(len(X)) // 53 % 2)
    assert np.array_equal(pd.factorize(found.cure().groups)[0], np.arange(530) // 53)


def test_the_audits_find_and_close_them():
    X, y = towns()
    X = X[["x"]].assign(v=encoded("smoothed", X, y, np.ones(600, bool)))
    audit = audit_split(*sides(X, y), random_state=0)
    assert "encoding" in set(audit.leaks.findings["kind"])
    assert audit.leaks.plot().get_xlabel() == "value of v"
    cv = KFold(5, shuffle=True, random_state=0)
    report = audit_score(
        LinearRegression(), X, y, cv=cv, leaks=["encoding"], random_state=0
    )
    assert not report.sound
    assert report.estimate < cross_val_score(LinearRegression(), X, y, cv=cv).mean()
    X, y = lagged((1, 2, 3), dated=False)
    for folds, is_found in ((cv, True), (KFold(5), False)):
        report = audit_score(
            LinearRegression(), X, y, cv=folds, leaks=["overlap"], random_state=0
        )
        assert report.leaks.found == is_found


def test_leave_one_out_is_found_where_the_categories_interleave():
    rng = np.random.default_rng(0)
    y = pd.Series(rng.normal(size=900))
    groups = y.groupby(rng.integers(80, size=900))
    others = (groups.transform("sum") - y) / (groups.transform("size") - 1)
    X = pd.DataFrame({"x": rng.normal(size=900), "v": others})
    assert [(f.kind, f.column) for f in findings(X, y)] == [("encoding", "v")]


def test_test_rows_that_all_get_the_overall_median_are_no_leak():
    rng = np.random.default_rng(0)
    y, train = pd.Series(rng.random(1000) < 0.2), is_train(1000)
    age = pd.Series(rng.normal(37 - 5 * y, 8).round()).mask(rng.random(1000) < 0.25)
    by_class = y.map(age[train].groupby(y[train]).median())
    assert findings(age.fillna(by_class).to_frame(), y)
    overall = by_class.where(train, by_class.max())
    assert not findings(age.fillna(overall).to_frame(), y)


def test_columns_that_were_kept_anyway_do_not_hide_a_selection():
    rng = np.random.default_rng(0)
    X, y = rng.normal(size=(100, 2000)), rng.integers(2, size=100)
    chosen = np.c_[SelectKBest(k=20).fit_transform(X, y), rng.normal(size=(100, 5))]
    assert [found.kind for found in findings(chosen, y)] == ["selection"]


def test_a_leave_one_out_column_makes_no_siblings():
    X, y = towns(n=1000)
    X = X.assign(
        v=encoded("others", X, y, np.ones(1000, bool)), w=X["x"].iloc[::-1].array
    )
    leaks = find_leaks(*sides(X, y), random_state=0)
    assert leaks.findings["kind"].tolist() == ["encoding"]


@pytest.mark.parametrize("n_levels, classes", [(30, True), (2500, False)])
def test_leave_one_out_is_found_without_its_category_in_many_rows(n_levels, classes):
    rng = np.random.default_rng(0)
    y, town = pd.Series(rng.normal(size=70_000)), rng.integers(n_levels, size=70_000)
    y = (y > 0.5).astype(int) if classes else y
    for used, count in ((np.ones(len(y), bool), 1), (is_train(len(y)), 0)):
        X = pd.DataFrame({"it's a town": town})
        assert len(findings(encoded("others", X, y, used)[:, None], y)) == count


def test_many_rows_whose_numbers_all_miss_y():
    rng = np.random.default_rng(0)
    X = pd.DataFrame({"x": rng.normal(size=100_100), "town": ["a", "b"] * 50_050})
    assert not findings(X, rng.normal(size=100_100))


def test_the_mean_of_a_class_is_called_its_rate():
    X, y = towns(classes=True)
    (found,) = findings(
        X.assign(v=y.groupby(X["it's a town"]).transform("mean")), y.rename("y")
    )
    assert "Its value is the rate of `y` = 1 among the rows" in found.fact
    assert "encode `it's a town` with TargetEncoder" in found.remedy
