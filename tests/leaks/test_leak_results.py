"""What a search takes, and what it gives back."""

import json
import pickle
from dataclasses import FrozenInstanceError

import numpy as np
import pandas as pd
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from leaky import causes, independent, panel, search, split
from sklearn.linear_model import LinearRegression

from sklearn_splitdiag import audit_split, find_groups, find_leaks

NAME = "<b>$q_$"


@pytest.fixture(scope="module")
def leaks():
    X, y, ids = panel()
    X = X.assign(**{NAME: ids}).set_axis([f"<i>{i}" for i in range(len(X))])
    *sides, train, test = split(X, y, ids)
    groups = {"groups_train": train, "groups_test": test}
    return search(*sides, **groups, estimator=LinearRegression(), scoring="r2")


def test_a_finding_says_how_much_for_whom_and_what_to_do(leaks):
    assert list(leaks.findings) == ["kind", "column", "share", "message"]
    assert list(leaks.pairs) == ["test_row", "train_row", "kind"]
    text = str(leaks)
    assert text.isascii()
    for words in ("Found 1 leak", "100.0% of", "too high for", "GroupKFold", "R2 is"):
        assert words in text
    assert f"for new values of `{NAME}`" in text


def test_users_text_stays_text(leaks):
    page = leaks._repr_html_()
    assert "<b>" not in page and "<i>" not in page
    assert "&lt;b&gt;$q_$" in page and "training row &lt;i&gt;" in page
    ax = leaks.plot()
    ax.figure.canvas.draw()
    assert NAME in ax.get_title().replace("\n", "")


def test_the_plot_draws_the_leak_or_else_what_was_judged():
    X, y = independent()
    x, drawn = search(*split(X.assign(q=2 * y), y)).plot().lines[0].get_data()
    assert len(x) > 100 and x == pytest.approx(2 * drawn)
    clean = search(*split(X, y))
    labels = clean.plot().get_yticklabels()
    assert tuple(label.get_text() for label in labels) == clean.kinds


def test_its_truth_value_is_whether_a_leak_was_found(leaks):
    assert leaks
    assert not search(*split(*independent()))


def test_it_is_a_frozen_value_that_is_stored_plainly(leaks):
    stored = pickle.dumps(leaks)
    assert b"splitdiag._" not in stored
    assert pickle.loads(stored).to_dict() == json.loads(
        json.dumps(leaks.to_dict(), allow_nan=False)
    )
    with pytest.raises(FrozenInstanceError):
        leaks.found = False


def test_what_was_not_judged_is_said():
    X, y = independent()
    assert search(*split(X, y)).notes == ()
    for sides, words in [
        (split(X), "No y was given"),
        (split(X, y * 0), "y is constant"),
        (split(X[:30], y[:30]), "too few distinct rows"),
        ((X[1:], X[:1], y[1:], y[:1]), "too few distinct rows"),
    ]:
        leaks = search(*sides)
        assert words in leaks.notes[0] and "'neighbours'" in leaks.notes[0]
        assert str(leaks).startswith("No leak found, in a partial search")
        assert leaks.findings.empty and leaks.pairs.empty


@pytest.mark.parametrize(
    "recast",
    [
        lambda y: y.mask(y.index % 7 == 0),
        lambda y: pd.qcut(y, 4, labels=list("wxyz")).astype(str),
        lambda y: np.column_stack([y, y > 0]),
    ],
    ids=["missing", "classes", "columns"],
)
def test_every_kind_of_y_shows_siblings(recast):
    X, y, _ = panel(noise=0.1)
    assert search(*split(X, recast(y))).found


def test_containers_agree():
    X, y, ids = panel()
    X_train, X_test, y_train, y_test = split(X.assign(q=ids), y)
    expected = search(X_train, X_test, y_train, y_test).findings
    assert search(
        pl.from_pandas(X_train), pl.from_pandas(X_test), y_train, y_test
    ).findings.equals(expected)
    assert causes(search(X_train.to_numpy(), X_test.to_numpy(), y_train, y_test)) == [
        ("column", 6)
    ]
    assert not search(X_train, X_test, y_train, y_test, columns=["f"]).found


@pytest.mark.parametrize(
    ("edit", "options"),
    [
        (lambda a, b, c, d: (a, b.drop(columns="a"), c, d), {}),
        (lambda a, b, c, d: (a, b, c, None), {}),
        (lambda a, b, c, d: (a, c, b, d), {}),
        (lambda a, b, c, d: (a[:3], b[:2]), {}),
        (lambda *sides: sides, {"columns": ["z"]}),
        (lambda *sides: sides, {"n_jobs": 0}),
        (lambda *sides: sides, {"random_state": -1}),
    ],
)
def test_bad_input_gets_the_audits_error(edit, options):
    sides = edit(*split(*independent()))
    with pytest.raises(ValueError) as expected:
        audit_split(*sides, **options)
    with pytest.raises(ValueError) as raised:
        find_leaks(*sides, **options)
    assert str(raised.value) == str(expected.value)


def odd_column(kind, n, rng):
    normal, few = rng.normal(size=n), rng.integers(rng.choice([2, 5, 30]), size=n)
    cells = {
        "normal": lambda: normal,
        "huge": lambda: normal * 1e300,
        "tiny": lambda: normal * 1e-300,
        "infinite": lambda: np.where(few == 0, np.inf, normal),
        "rare": lambda: np.arange(n) == 3,
        "few": lambda: few,
        "levels": lambda: few.astype(str),
        "serial": lambda: np.arange(n),
        "names": lambda: [f"n{i}" for i in range(n)],
        "prose": lambda: [f"row {i // 2} says this and then that" for i in range(n)],
        "dates": lambda: pd.to_datetime(few, unit="D"),
        "durations": lambda: pd.to_timedelta(few, unit="D"),
        "constant": lambda: np.ones(n),
    }[kind]()
    return pd.Series(cells).mask(rng.random(n) < rng.choice([0, 0, 0.2, 0.97]))


ODD = st.sampled_from(
    [
        "normal",
        "huge",
        "tiny",
        "infinite",
        "rare",
        "few",
        "levels",
        "serial",
        "names",
        "prose",
        "dates",
        "durations",
        "constant",
    ]
)


@settings(max_examples=25)
@given(
    st.lists(ODD, min_size=1, max_size=5),
    ODD,
    st.sampled_from([6, 25, 60, 150]),
    st.booleans(),
    st.integers(0, 99),
)
@pytest.mark.filterwarnings("error")
def test_any_table_is_searched_without_an_error_or_a_warning(
    kinds, target, n, repeats, seed
):
    rng = np.random.default_rng(seed)
    rows = rng.integers(n, size=n) if repeats else np.arange(n)
    X = pd.DataFrame(
        {f"c{i}": odd_column(kind, n, rng) for i, kind in enumerate(kinds)}
    ).iloc[rows]
    y = odd_column(target, n, rng).iloc[rows]
    leaks = search(*split(X, y))
    assert leaks.found == (len(leaks.findings) > 0)
    assert leaks.findings["share"].between(0, 1, inclusive="right").all()
    json.dumps([leaks.to_dict(), leaks._repr_html_()], allow_nan=False)
    groups = find_groups(X, y, random_state=0)
    assert len(groups) == n and set(groups) == set(range(groups.max() + 1))
