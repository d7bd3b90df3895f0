"""What `audit_score` measures with the user's model: prices, reliance and remedies."""

import pickle

import numpy as np
import pandas as pd
import polars as pl
import pytest
from sklearn.compose import make_column_transformer
from sklearn.ensemble import ExtraTreesRegressor
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.inspection import permutation_importance
from sklearn.linear_model import LinearRegression, LogisticRegression, Ridge
from sklearn.metrics import r2_score
from sklearn.model_selection import GridSearchCV, KFold, LeaveOneOut, cross_val_score
from sklearn.neighbors import KNeighborsRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, StandardScaler
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor

import sklearn_splitdiag as sd

SHUFFLED = KFold(5, shuffle=True, random_state=0)
TREE = DecisionTreeRegressor(min_samples_leaf=2, random_state=0)


def independent(n_rows=300, n_columns=3):
    rng = np.random.default_rng(0)
    X = pd.DataFrame(rng.normal(size=(n_rows, n_columns))).add_prefix("x")
    return X, 2 * X["x1"] + X["x0"] + rng.normal(size=n_rows)


def panel(n_groups=80, name="patient"):
    X, y = independent(480)
    ids = np.random.default_rng(1).permutation(480) % n_groups
    return X.assign(**{name: ids}), y / 4 + 2 * np.random.default_rng(2).normal(
        size=80
    )[ids]


def audit(*arguments, **options):
    return sd.audit_score(*arguments, **{"random_state": 0} | options)


def cured(report, **names):
    """Run the code of all findings, and give what its last line returns."""
    *head, last = "\n".join(f.code for f in report.leaks._findings).splitlines()
    exec("\n".join(head), names)
    return eval(last, names)


def without(name):
    return make_pipeline(FunctionTransformer(lambda X: X.drop(columns=name)), Ridge())


def test_a_leak_that_the_model_cannot_use_is_a_note_for_that_model_alone():
    X, y = panel()
    report = audit(without("patient"), X, y, X_new=X[:100])
    assert report.sound and not report.leaks and report.to_dict()["new_rows"]
    assert "`patient`" in report.leaks.notes[0] and "under 3%" in report.methods
    assert "No leak was found" not in str(report)
    assert not audit({"a": without("patient"), "b": TREE}, X, y).sound


def test_a_leak_stays_a_finding_if_it_is_declared_or_has_no_price():
    X, y = panel()
    assert not audit(Ridge(), X, y, groups="patient", cv=SHUFFLED).sound

    def unbounded(model, X, y):
        return 7 + r2_score(y, model.predict(X))

    assert not audit(without("patient"), X, y, scoring=unbounded).sound
    assert audit(without("patient"), X, y, scoring="neg_median_absolute_error").sound


def test_a_condition_has_both_numbers_in_the_headline():
    X, y = panel(12, "ward")
    report = pickle.loads(pickle.dumps(audit(TREE, X, y)))
    ((case, score),) = report.leaks._otherwise
    assert report.sound and report.estimate > 0.8 and score < 0.3
    headline = str(report).splitlines()[0]
    assert case == "for new values of `ward`" and f"`ward`, {score:.3f}" in headline
    assert f"{report.estimate:.3f}" in headline and "assumes that" in report.methods
    accepted = audit(TREE, X, y, accept="ward")
    assert accepted.sound and not accepted.leaks.conditions
    assert accepted.to_dict()["n_fits"] == 5 and "`ward`" in accepted.methods


def test_a_price_depends_on_no_seed_and_no_order():
    X, y = panel(12, "ward")
    forest = ExtraTreesRegressor(5)
    prices = {audit(forest, X, y, random_state=k).leaks._otherwise for k in range(2)}
    assert len(prices) == 1
    X = X.assign(ward=X["ward"].map(y.groupby(X["ward"]).mean().rank()))
    own, other = (
        audit(Ridge(), X.iloc[::step], y.iloc[::step]).leaks._otherwise[0][1]
        for step in (1, -1)
    )
    assert own == pytest.approx(other)


def test_example_pairs_cross_the_users_own_folds():
    X, y = panel()
    fold = np.empty(480)
    for k, (_, test) in enumerate(SHUFFLED.split(X)):
        fold[test] = k
    pairs = audit(TREE, X, y, cv=SHUFFLED).leaks.pairs
    assert len(pairs) and (fold[pairs["test_row"]] != fold[pairs["train_row"]]).all()


def test_fitted_models_take_accept_too():
    X, y = independent()
    X = X.assign(q=2 * y)
    sides, model = (X[:200], X[200:], y[:200], y[200:]), Ridge().fit(X[:200], y[:200])
    assert not sd.estimate_score(model, *sides).sound
    assert sd.estimate_score(model, *sides, accept=["q"]).sound
    assert sd.compare_models({"a": model}, *sides, accept=["q"]).sound


@pytest.mark.parametrize("form", [pd.DataFrame, pl.from_pandas, np.asarray])
def test_relies_on_is_the_permutation_importance(form):
    X, y = independent(1500, 30)
    report = audit(LinearRegression(), form(X), y, leaks=False)
    literal = permutation_importance(LinearRegression().fit(X, y), X, y, random_state=0)
    names = [1, 0] if form is np.asarray else ["x1", "x0"]
    assert report.relies_on.index[:2].tolist() == names and len(report.relies_on) == 8
    falls = literal.importances_mean[[1, 0]]
    assert report.relies_on.iloc[:2].to_numpy() == pytest.approx(falls, rel=0.15)
    assert f"relies most on `{names[0]}`" in str(report)
    assert report.to_dict()["n_fits"] == 5


def test_no_column_is_named_for_a_model_of_noise():
    X, _ = independent(200, 8)
    labels = np.random.default_rng(0).integers(2, size=(10, 200))
    reports = [audit(LogisticRegression(), X, y, leaks=False) for y in labels]
    assert sum("relies most" in str(report) for report in reports) <= 1


@pytest.mark.parametrize("cv", [SHUFFLED, LeaveOneOut()])
def test_relies_on_takes_one_fit_of_a_searchs_winner_and_else_none(cv):
    X, y = independent(60)
    options = {"scoring": "neg_mean_squared_error", "leaks": False}
    plain = audit(Ridge(), X, y, cv=cv, **options)
    assert plain.relies_on.index[0] == "x1" and plain._n_fits == cv.get_n_splits(X)
    search = GridSearchCV(Ridge(), {"alpha": [1, 1e6]}, cv=SHUFFLED)
    tuned = audit(make_pipeline(StandardScaler(), search), X, y, **options)
    assert tuned.relies_on.iloc[0] > 1 and tuned._n_fits == 11


def test_a_model_that_refuses_shuffled_rows_is_still_audited():
    def checked(X):
        assert X["x0"].equals(X["same"].rename("x0"))
        return X

    X, y = independent()
    model = make_pipeline(FunctionTransformer(checked), Ridge())
    report = audit(model, X.assign(same=X["x0"]), y)
    assert report.sound and report.relies_on.empty and "relies_on" in str(report)


def test_the_remedy_repeats_the_users_call():
    X, y = panel()
    X = X.assign(w=np.linspace(1, 2, 480), q=3 * y, y=y)
    scoring = ["neg_mean_absolute_error", "r2"]
    first = audit(TREE, X, target="y", sample_weight="w", scoring=scoring, cv=SHUFFLED)
    assert set(first.leaks.findings["column"]) == {"q", "patient"}
    second = cured(first, model=TREE, X=X)
    assert second.sound and second.table["scoring"].tolist() == scoring
    assert "weighted" in second.methods and "w" not in second.relies_on


def test_a_remedy_that_drops_a_column_keeps_the_folds_and_the_positions():
    X, y = independent()
    table = np.c_[2 * y, X, y]
    second = cured(audit(Ridge(), table, target=4, cv=SHUFFLED), model=Ridge(), X=table)
    assert second.score == pytest.approx(
        cross_val_score(Ridge(), X, y, cv=SHUFFLED).mean()
    )


@pytest.mark.parametrize("leak", ["patient", "date", "index"])
def test_the_remedy_reaches_every_search_of_a_dict(leak):
    X, y = panel()
    if leak != "patient":
        X, y = independent(480)
        y += np.random.default_rng(0).normal(size=480).cumsum()
        dates = pd.date_range("2020", periods=480, name="date")
        X = X.assign(step=np.arange(480) * 1.0)
        X = X.set_axis(dates) if leak == "index" else X.assign(date=dates)
    numbers = FunctionTransformer(lambda X: X.select_dtypes("number"))
    search = GridSearchCV(KNeighborsRegressor(), {"n_neighbors": [3, 9]}, cv=SHUFFLED)
    models = {"a": make_pipeline(numbers, search), 2: make_pipeline(numbers, Ridge())}
    first = audit(models, X, y)
    assert first.leaks and not cured(first, model=models, X=X, y=y).leaks


@pytest.mark.parametrize(
    ("period", "said"), [(20, "the same groups"), (0, "new groups")]
)
def test_the_headline_says_whose_later_rows_are_scored(period, said):
    X, y = independent(360)
    steps = np.arange(360)
    groups = steps % period if period else steps // 3
    report = audit(
        DecisionTreeClassifier(max_depth=2), X, y > 0, groups=groups, time=steps // 3
    )
    assert f"for later rows of {said}" in str(report).splitlines()[0]


def test_relies_on_shuffles_a_column_of_texts():
    X, y = independent()
    texts = [f"{'high' if v > 0 else 'low'} in row{k} of this" for k, v in enumerate(y)]
    words = make_column_transformer((CountVectorizer(), "text"))
    model = make_pipeline(words, LogisticRegression())
    assert audit(model, X.assign(text=texts), y > 0).relies_on.index[0] == "text"
