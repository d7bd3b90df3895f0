"""Which score of a run leads, and when it gets an estimate."""

import numpy as np
import pytest
from scripts import audited, watched

from sklearn_splitdiag._run import tables

pytestmark = pytest.mark.filterwarnings("ignore::FutureWarning", "ignore::UserWarning")


def test_no_price_unless_clones_give_the_score():
    audit = audited("""
        class Moody(GaussianNB):
            fits = []
            def fit(self, X, y):
                self.fits.append(1)
                return super().fit(X, y if len(self.fits) == 1 else 1 - y)
        chosen = SelectKBest(k=20).fit_transform(noise, y)  # preparation
        A, B, a, b = split(chosen, y)
        Moody().fit(A, a).score(B, b)
    """)
    assert np.isnan(audit.scores["estimate"][0])
    assert "clones do not give the score" in repr(audit)


def test_parts_of_the_test_rows_do_not_lead():
    audit = audited("""
        A, B, a, b = split(SelectKBest(k=20).fit_transform(noise, y), y)  # preparation
        said = GaussianNB().fit(A, a).predict(B)
        accuracy_score(b, said), accuracy_score(b[:30], said[:30])
    """)
    assert f"expect {audit.scores['estimate'][0]:.2f}" in repr(audit).splitlines()[0]
    assert np.isnan(audit.scores["estimate"][1])


def test_a_leak_in_the_table_is_priced_for_a_model_that_stops_early():
    audit = audited("""
        from xgboost import XGBClassifier
        A, B, a, b = train_test_split(np.c_[X, y], y, random_state=0)  # target
        model = XGBClassifier(n_estimators=5, early_stopping_rounds=2, n_jobs=1)
        model.fit(A[40:], a[40:], eval_set=[(A[:40], a[:40])], verbose=0).score(B, b)
    """)
    assert audit.scores["estimate"][0] < 0.85 < audit.scores["score"][0]


def test_a_leak_in_the_table_is_priced_for_a_leading_score_of_probabilities():
    audit = audited("""
        A, B, a, b = train_test_split(np.c_[X, y], y, random_state=0)  # target
        model = LogisticRegression().fit(A, a)
        roc_auc_score(b, model.predict_proba(B)[:, 1])
        accuracy_score(b, model.predict(B))
    """)
    assert 0.6 < audit.scores["estimate"][0] < 0.9 < audit.scores["score"][0]


def test_a_column_and_its_logarithm_keep_apart_in_a_scaled_array():
    audit = audited("""
        frame = pd.DataFrame({"size": amount, "log": np.log(amount), "late": y})
        scaled = StandardScaler().fit_transform(frame)
        A, B, a, b = train_test_split(scaled, y, random_state=0)  # target
        LogisticRegression().fit(A, a).score(B, b)
    """)
    assert "`late`" in repr(audit) and audit.scores["estimate"][0] < 0.85


def test_scores_keep_the_signs_that_the_script_got():
    scores = audited("""
        A, B, a, b = split(X, amount)
        mean_squared_error(b, Ridge().fit(A, a).predict(B))
        cross_validate(Ridge(), A, a, scoring=["neg_mean_squared_error", "r2"])
    """).scores
    names = ["mean_squared_error", "neg_mean_squared_error", "r2"]
    assert scores["scoring"].tolist() == names
    assert np.sign(scores["score"]).tolist() == [1, -1, 1]
    assert scores.eval("low < estimate < high").all()


def test_a_search_in_other_threads_shows_its_luck_by_its_folds():
    audit = audited("""
        import joblib
        pick = FunctionTransformer(np.take)
        grid = {"functiontransformer__kw_args": [
            {"indices": [k], "axis": 1} for k in range(25)
        ]}
        search = GridSearchCV(make_pipeline(pick, GaussianNB()), grid, n_jobs=2)
        with joblib.parallel_config("threading"):
            search.fit(noise[:90], y[:90])  # reuse
    """)
    assert len(audit.scores) == 1
    assert "only in its folds' scores" in repr(audit)


def test_a_loop_gives_up_its_own_copies_first(monkeypatch):
    monkeypatch.setattr(tables, "_LIMIT", 1_000_000)
    run, _ = watched("""
        chosen = SelectKBest(k=20).fit_transform(noise, y)
        for seed in range(20):
            A, B, a, b = train_test_split(chosen, y, random_state=seed)
            GaussianNB().fit(A, a).score(B, b)
    """)
    kept = [table.copy.nbytes for table in run.recorder.store.tables.values()]
    assert 800_000 < sum(kept) <= 1_000_000
    assert run.audit().scores["estimate"].iloc[-1] < 0.6


@pytest.mark.parametrize("source", ["X.sum()", "Ridge().fit(X, y).score(X, y)"])
def test_no_held_out_score_is_never_sound(source):
    audit = audited(source)
    assert not audit
    assert repr(audit).startswith("No score on held-out rows")
