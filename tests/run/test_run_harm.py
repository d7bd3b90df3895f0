"""Watching changes nothing, and leaves nothing behind."""

import builtins
import inspect
import pickle
import random
import subprocess
import sys
import threading

import cloudpickle
import numpy as np
import pandas as pd
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse
from scripts import audited, names
from sklearn import clone
from sklearn.base import BaseEstimator
from sklearn.ensemble import RandomForestClassifier
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.linear_model import Ridge
from sklearn.metrics import f1_score, make_scorer, r2_score
from sklearn.model_selection import KFold, cross_val_score
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.validation import has_fit_parameter

import sklearn_splitdiag as sd
from sklearn_splitdiag._run import lineage, tables

X, y = names()["X"], names()["y"]
SEEDLESS = """
A, B, a, b = train_test_split(SelectKBest(k=3).fit_transform(X, y), y)
scaler = StandardScaler(copy=False)
model = RandomForestClassifier(4, n_jobs=2).fit(scaler.fit_transform(A), a)
print(model.score(scaler.transform(B), b), A.sum(), B.sum())
print(cross_val_score(RandomForestClassifier(2), X, y, cv=KFold(2, shuffle=True)))
"""


def test_results_output_and_random_state_are_the_same(capsys, tmp_path, monkeypatch):
    def outcome():
        return capsys.readouterr(), np.random.rand(), random.random()  # noqa: NPY002

    monkeypatch.chdir(tmp_path)
    np.random.seed(0), random.seed(0)  # noqa: NPY002
    exec(SEEDLESS, names())
    alone = outcome()
    np.random.seed(0), random.seed(0)  # noqa: NPY002
    with sd.watch() as run:
        exec(SEEDLESS, names())
    audit = run.audit()
    assert outcome() == alone
    assert audit.scores["estimate"].notna().all()
    assert repr(run.audit()) == repr(audit)
    assert [*tmp_path.iterdir()] == []


def wrappable():
    cells = [cell.cell_contents for cell in r2_score.__closure__]
    return [Ridge.fit, KFold.split, vars(Pipeline)["predict"].fn, *cells]


def test_leaving_restores_everything_even_after_an_error_and_out_of_order():
    before, statement = wrappable(), builtins.__build_class__
    assert inspect.isbuiltin(statement)
    first = sd.watch().__enter__()
    with pytest.raises(ValueError, match="alpha"), sd.watch() as second:
        first.__exit__()

        class Later(BaseEstimator):
            def fit(self, X, y): ...
            def predict(self, X): ...

        assert hasattr(Later.fit, "__wrapped__")
        cross_val_score(Ridge(), X, y)
        Ridge(-1).fit(X, y)
    assert (wrappable(), builtins.__build_class__) == (before, statement)
    assert not hasattr(Later.fit, "__wrapped__")
    assert (len(first.audit().scores), len(second.audit().scores)) == (0, 1)


def test_a_watch_is_used_once_and_before_its_audit():
    with pytest.raises(RuntimeError, match="Nothing was watched"):
        sd.watch().audit()
    with sd.watch() as run, pytest.raises(RuntimeError, match="again"), run:
        pass


def test_signatures_and_optional_methods_are_kept():
    signature = inspect.signature(Ridge.fit)
    with sd.watch():
        assert inspect.signature(Ridge.fit) == signature
        assert has_fit_parameter(Ridge(), "sample_weight")
        assert not hasattr(make_pipeline(Ridge()), "predict_proba")
        assert not hasattr(RandomForestClassifier(), "feature_importances_")


def test_pickles_hold_nothing_of_ours():
    with sd.watch():

        class Own(Ridge):
            def fit(self, X, y):
                return super().fit(X, y)

        stored = cloudpickle.dumps(
            [Own().fit(X, y), make_scorer(f1_score), Ridge().fit]
        )
    opening = (
        "import pickle, sys; sys.modules['sklearn_splitdiag'] = None; "
        "print(pickle.load(sys.stdin.buffer)[0].fit([[0], [2]], [0, 3]).coef_)"
    )
    done = subprocess.run(
        [sys.executable, "-c", opening], input=stored, capture_output=True
    )
    assert done.stdout.strip() == b"[1.]", done.stderr


def test_no_generator_is_consumed_and_no_constructor_runs_again():
    class Counted(Ridge):
        made = 0

        def __init__(self):
            super().__init__()
            Counted.made += 1

    with sd.watch() as run:
        assert len(CountVectorizer().fit(iter(["aa bb", "cc"])).vocabulary_) == 3
        folds = KFold(3).split(X)
        assert (len(next(folds)[1]), len([*folds])) == (80, 2)
        Counted().fit(X, y)
    assert Counted.made == 1
    assert run.audit().notes == ()


def test_an_error_of_ours_stays_out_of_the_script(monkeypatch):
    with sd.watch() as run:
        with monkeypatch.context() as patch:
            patch.setattr(tables, "hash_rows", lambda data: 1 / 0)
            assert clone(StandardScaler()).fit(X).mean_.shape == (4,)
        cross_val_score(Ridge(), X, y)
    audit = run.audit()
    assert (audit.sound, len(audit.findings)) == (False, 0)
    assert repr(audit).startswith("The audit is incomplete")
    assert "ZeroDivisionError" in audit.notes[0]


def test_tables_changed_in_place_afterwards_change_nothing():
    source = """
        chosen = SelectKBest(k=20).fit_transform(noise, y)  # preparation
        cross_val_score(GaussianNB(), chosen, y)
    """
    changed = audited(f"{source}    noise[:], chosen[:], y[:] = 0, 0, 0")
    assert changed.to_dict() == audited(source).to_dict()


def test_the_users_own_threads_are_seen_and_our_own_audits_are_not():
    with sd.watch() as run:
        work = threading.Thread(target=lambda: cross_val_score(Ridge(), X, y))
        work.start(), work.join()
        sd.estimate_score(
            Ridge().fit(X[:200], y[:200]), X[:200], X[200:], y[:200], y[200:]
        )
    assert len(run.audit().scores) == 1


def test_an_audit_is_a_result():
    audit = audited("Ridge().fit(X, y).score(X[:50], y[:50]) < 1  # training_rows")
    stored = pickle.dumps(audit)
    assert b"_run" not in stored
    assert repr(pickle.loads(stored)) == repr(audit)
    assert audit.to_dict()["findings"][0]["file"] == "train.py"
    assert {"sound", "findings", "scores"} < audit.to_dict().keys()
    assert "<svg" in audit.to_html()
    assert audit.plot().get_xlabel() == "R2"
    with pytest.raises(ValueError, match="nothing to plot"):
        audited("").plot()


@pytest.mark.parametrize(
    "convert",
    [
        np.float32,
        np.ndarray.tolist,
        np.asfortranarray,
        sparse.csc_matrix,
        pl.DataFrame,
        lambda X: pd.DataFrame(X).convert_dtypes(),
        lambda X: pd.DataFrame(X).astype("category"),
        lambda X: X.astype(object),
        lambda X: X.reshape(-1, 2, 2),
    ],
)
def test_rows_are_known_in_any_container(convert):
    table, store = np.where(X > 0, X, 0), tables.Store()
    assert (store.add(convert(table), 0).hashes == store.add(table, 0).hashes).all()


@given(st.lists(st.integers(0, 5)), st.lists(st.integers(0, 5), min_size=1))
def test_rows_are_matched_as_multisets(rows, among):
    left, expected = [*among], []
    for row in rows:
        expected.append(left.index(row) if row in left else -1)
        left = [None if k == expected[-1] else each for k, each in enumerate(left)]
    hashes = (np.array(side, dtype=np.uint64) * 10**9 for side in (rows, among))
    assert lineage.match(*hashes).tolist() == expected
