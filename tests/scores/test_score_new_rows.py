"""The estimate for `X_new`: near the truth, and unsound outside the table."""

from functools import partial

import numpy as np
import pandas as pd
import polars as pl
import pytest
from sklearn.compose import make_column_transformer
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.metrics import get_scorer, make_scorer
from sklearn.pipeline import make_pipeline

from sklearn_splitdiag import compare_models, estimate_score
from sklearn_splitdiag._scores.estimate import estimate_from
from sklearn_splitdiag._scores.holdout import Holdout, read_holdout

NEITHER = None, None
quick = partial(estimate_score, leaks=False, random_state=0)


def population(n_rows, power, seed):
    """Draw rows that are harder where `age` is high, as it is for a `power` below 1."""
    rng = np.random.default_rng(seed)
    X = pd.DataFrame({"age": rng.random(n_rows) ** power, "b": rng.normal(size=n_rows)})
    return X, (X.b + (0.2 + 2 * X.age) * rng.normal(size=n_rows)).to_numpy()


X, y = population(900, 2, 0)
X_new, y_new = population(1500, 0.5, 1)
SPLIT = X[:600], X[600:], y[:600], y[600:]
MODEL = Ridge().fit(*SPLIT[::2])
BY_HAND = make_scorer(lambda y, predicted: -np.mean(np.abs(y - predicted)))


@pytest.mark.parametrize(
    ("edges", "scorings"),
    [
        (None, ["neg_mean_squared_error", "neg_mean_absolute_error", "r2", BY_HAND]),
        ([0], ["accuracy", "neg_log_loss", "roc_auc"]),
        ([-0.5, 0.5], ["accuracy", "f1_macro"]),
    ],
)
def test_the_estimate_follows_the_shift_and_the_score_stays(edges, scorings):
    known, new = (t if edges is None else np.digitize(t, edges) for t in (y, y_new))
    model = (Ridge() if edges is None else LogisticRegression()).fit(
        X[:600], known[:600]
    )
    split = read_holdout(
        None, SPLIT[:2], np.split(known, [600]), NEITHER, NEITHER, None, None
    )
    holdout = Holdout(split, X_new=X_new, leaks=False, random_state=0)
    for scoring in scorings:
        e, scorer = estimate_from(holdout, model, scoring), get_scorer(scoring)
        truth = scorer(model, X_new, new)
        assert e.sound and e.score == scorer(model, X[600:], known[600:])
        assert abs(e.estimate - truth) < 0.6 * abs(e.score - truth), scoring
        assert e.low < truth < e.high
    assert e.to_dict()["new_rows"]["shifted_columns"] == ["age"]
    assert "assumes that y depends on X" in repr(e)


def test_rows_like_the_table_need_no_wider_interval_whatever_correct_is():
    same = population(1500, 2, 2)[0]
    plain, e = quick(MODEL, *SPLIT), quick(MODEL, *SPLIT, X_new=same)
    width = plain.high - plain.low
    assert (
        abs(e.estimate - MODEL.score(*population(20_000, 2, 3))) < width / 4
        and width < e.high - e.low < 1.4 * width
    )
    assert not e.to_dict()["new_rows"]["shifted_columns"]
    assert quick(MODEL, *SPLIT, X_new=same, correct=True).estimate == e.estimate


def test_a_comparison_ranks_the_models_for_the_new_rows():
    young, old = (
        Ridge().fit(X[:600], (X.b + slope * (X.age - centre))[:600])
        for slope, centre in ((3, 0.2), (3, 0.8))
    )
    compare = partial(compare_models, {"young": young, "old": old}, *SPLIT, leaks=False)
    assert compare(random_state=0).table.index[0] == "young"
    assert compare(X_new=X_new, random_state=0).table.index[0] == "old"


def with_columns(X, first_id, shops):
    rng = np.random.default_rng(first_id)
    days = pd.Timestamp("2020") + pd.to_timedelta(first_id + np.arange(len(X)), "D")
    return X.assign(
        id=first_id + np.arange(len(X)), day=days, shop=rng.choice(shops, len(X))
    )


@pytest.mark.parametrize(
    ("change", "column", "share"),
    [
        (lambda X: X, None, 0),
        (lambda X: X.assign(age=X.age + 2 * (X.index < 15)), None, 0.05),
        (lambda X: X.assign(age=X.age + 2 * (X.index < 90)), "age", 0.3),
        (lambda X: X.assign(shop=X.shop.mask(X.index < 150, "c")), "shop", 0.5),
    ],
)
def test_too_many_rows_outside_the_table_are_unsound(change, column, share):
    table, new = (
        with_columns(X[:400], 0, ["a", "b"]),
        with_columns(X_new[:300], 400, ["a"]),
    )
    chosen = make_column_transformer(("passthrough", ["age", "b"]))
    model = make_pipeline(chosen, Ridge()).fit(table[:300], y[:300])
    e = quick(
        model,
        table[:300],
        table[300:],
        y[:300],
        y[300:400],
        time="day",
        X_new=change(new),
    )
    found = e.to_dict()
    assert found["new_rows"]["outside_share"] == pytest.approx(share, abs=0.015)
    assert [each["column"] for each in found["findings"]] == [column] * bool(column)
    assert e.sound == (column is None) == ("expect" in repr(e))
    e.plot().figure.canvas.draw()


def test_a_value_that_the_table_all_but_lacks_widens_the_interval():
    table = X.assign(flag=X.index % 200 == 0)
    split, model = (
        (table[:600], table[600:], *SPLIT[2:]),
        Ridge().fit(table[:600], y[:600]),
    )
    rare, common = (
        quick(model, *split, X_new=X[:500].assign(flag=X.index[:500] % step == 0))
        for step in (200, 4)
    )
    assert common.high - common.low > 2.5 * (rare.high - rare.low)


def test_a_wide_table_covers_rows_like_its_own():
    rng = np.random.default_rng(0)
    X, y = rng.normal(size=(400, 150)), rng.normal(size=100)
    model = Ridge().fit(X[:70], y[:70])
    e = quick(model, X[:70], X[70:100], y[:70], y[70:], X_new=X[100:])
    assert e.sound and e.to_dict()["new_rows"]["outside_share"] > 0.3


def test_containers_give_one_estimate():
    estimates = []
    for form in (pd.DataFrame, pl.from_pandas, np.asarray):
        train, test, new = map(form, (X[:150], X[150:250], X_new[:100]))
        model = Ridge().fit(train, y[:150])
        estimates.append(
            quick(model, train, test, y[:150], y[150:250], X_new=new).estimate
        )
        if form is not np.asarray:
            turned = new[["b", "age"]]
            assert (
                quick(model, train, test, y[:150], y[150:250], X_new=turned).estimate
                == estimates[-1]
            )
    assert estimates == pytest.approx([estimates[0]] * 3)
