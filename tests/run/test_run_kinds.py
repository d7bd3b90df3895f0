"""Each mistake is named with its line and priced, and honest practice passes."""

import numpy as np
import pytest
from scripts import audited

from sklearn_splitdiag._run import tables

pytestmark = pytest.mark.filterwarnings("ignore::FutureWarning", "ignore::UserWarning")

# The columns are noise, so whatever is printed, the truth is chance.
ON_NOISE = {
    "a selector, and then a scaler": """
        chosen = SelectKBest(k=20).fit_transform(noise, y)  # preparation
        A, B, a, b = split(chosen, y)
        scaler = StandardScaler().fit(A)
        GaussianNB().fit(scaler.transform(A), a).score(scaler.transform(B), b)
    """,
    "a selector that is fitted apart": """
        A, B, a, b = split(noise, y)
        selector = SelectKBest(k=20).fit(noise, y)  # preparation
        model = GaussianNB().fit(selector.transform(A), a)
        roc_auc_score(b, model.predict_proba(selector.transform(B))[:, 1])
    """,
    "names from a selector, shuffled and sliced in pandas": """
        frame = pd.DataFrame(noise).add_prefix("g")
        kept = SelectKBest(k=20).fit(frame, y).get_feature_names_out()  # preparation
        rows = frame.assign(y=y).sample(frac=1, random_state=0)
        A, B = rows[:160], rows[160:]
        model = GaussianNB().fit(A[kept[::-1]], A.y)
        accuracy_score(B.y, model.predict_proba(B[kept[::-1]])[:, 1] > 0.45)
    """,
    "a lasso on scaled columns, and a mask": """
        lasso = Lasso(0.04).fit(StandardScaler().fit_transform(noise), y)  # preparation
        kept, mask = noise[:, lasso.coef_ != 0], rng.random(240) < 0.7
        GaussianNB().fit(kept[mask], y[mask]).score(kept[~mask], y[~mask])
    """,
    "a function's ranking, in folds": """
        best = np.argsort(f_classif(noise, y)[1])[:20]  # preparation
        cross_val_score(GaussianNB(), noise[:, best], y)
    """,
    "predictions of a loop, put together": """
        chosen = SelectKBest(k=20).fit_transform(noise, y)  # preparation
        chances = np.zeros(240)
        for train, test in KFold(3, shuffle=True, random_state=0).split(chosen):
            model = GaussianNB().fit(chosen[train], y[train])
            chances[test] = model.predict_proba(chosen[test])[:, 1]
        accuracy_score(y, chances.round())
    """,
    "out-of-fold predictions, in a report": """
        chosen = SelectKBest(k=20).fit_transform(noise, y)  # preparation
        classification_report(y, cross_val_predict(GaussianNB(), chosen, y))
    """,
    "a search after a selector": """
        chosen = SelectKBest(k=20).fit_transform(noise, y)  # preparation
        GridSearchCV(GaussianNB(), {"var_smoothing": [0.1, 0.2]}, cv=3).fit(chosen, y)
    """,
    "a plain class, and labels as words": """
        class Picker:
            def fit(self, X, y):
                self.kept = np.argsort(-abs((y - y.mean()) @ X))[:20]
                return self
            def transform(self, X):
                return X[:, self.kept]
        A, B, a, b = split(Picker().fit(noise, y).transform(noise), y)  # preparation
        words = np.array(["no", "yes"])
        accuracy_score(words[b], words[GaussianNB().fit(A, a).predict(B)])
    """,
    "a model's predictions as a column": """
        first = KNeighborsClassifier(2).fit(noise[:, :5], y)  # preparation
        both = np.c_[noise[:, :3], first.predict_proba(noise[:, :5])[:, 1]]
        A, B, a, b = split(both, y)
        LogisticRegression().fit(A, a).score(B, b)
    """,
    "a fit on all rows, by two models": """
        A, B, a, b = split(noise[:, :5], y)
        first = DecisionTreeClassifier().fit(noise[:, :5], y)  # training_rows
        second = KNeighborsClassifier(1).fit(noise[:, :5], y)
        first.score(B, b), second.score(B, b)
    """,
    "a score on all rows": """
        model = DecisionTreeClassifier().fit(noise[:100, :5], y[:100])  # training_rows
        accuracy_score(y, model.predict(noise[:, :5]))
    """,
    "many models on the test rows": """
        for k in range(60):
            model = GaussianNB().fit(noise[:160, k : k + 1], y[:160])
            model.score(noise[160:, k : k + 1], y[160:])  # reuse
    """,
    "many runs of a model that is not seen": """
        for k in range(60):
            accuracy_score(y[160:], noise[160:, k] > 0)  # reuse
    """,
    "many cross-validations": """
        for k in range(25):
            cross_val_score(GaussianNB(), noise[:90, k : k + 1], y[:90], cv=3)  # reuse
    """,
}

HONEST = {
    "a picture of all rows": """
        PCA(2).fit_transform(X), SelectKBest(k=2).fit_transform(X, y)
        RandomForestClassifier(5).fit(X, y).feature_importances_
        A, B, a, b = split(X, y)
        GaussianNB().fit(A, a).score(B, b)
    """,
    "a choice that a step on the training rows made too": """
        wide = np.c_[X, noise[:, :8]]
        SelectKBest(k=2).fit(wide, y)
        A, B, a, b = split(wide, y)
        kept = SelectKBest(k=2).fit(A, a).get_support()
        GaussianNB().fit(A[:, kept], a).score(B[:, kept], b)
    """,
    "training scores, and a last fit": """
        A, B, a, b = split(X, y)
        model = DecisionTreeClassifier().fit(A, a)
        model.score(B, b), model.score(A, a), model.score(A[:90], a[:90])
        model.fit(X, y).score(X, y)
    """,
    "rows that repeat by nature": """
        coder = OneHotEncoder(sparse_output=False).fit(codes[:160])
        model = GaussianNB().fit(coder.transform(codes[:160]), y[:160])
        model.score(coder.transform(codes[160:]), y[160:])
    """,
    "rare words, which leave the test rows empty": """
        words = (noise > 2.5) * 1.0
        selector = SelectKBest(chi2, k=3).fit(words[:160], y[:160])
        A, B = selector.transform(words[:160]), selector.transform(words[160:])
        MultinomialNB().fit(A, y[:160]).score(B, y[160:])
    """,
    "columns that cycle": """
        hours = np.c_[np.arange(240) % 20, np.arange(240) % 4]
        Ridge().fit(hours[:200], amount[:200]).score(hours[200:], amount[200:])
    """,
    "a choice on validation rows": """
        A, B, a, b = split(noise[:, :40], y)
        A, V, a, v = split(A, a)
        fit = lambda k: GaussianNB().fit(A[:, [k]], a)
        best = max(range(40), key=lambda k: fit(k).score(V[:, [k]], v))
        fit(best).score(B[:, [best]], b)
    """,
    "a selector and a search on the training rows": """
        A, B, a, b = split(noise, y)
        selector = SelectKBest(k=20).fit(A, a)
        search = GridSearchCV(KNeighborsClassifier(), {"n_neighbors": [3, 9]}, cv=3)
        search.fit(selector.transform(A), a)
        search.best_estimator_.score(selector.transform(B), b)
    """,
    "folds by hand": """
        for train, test in StratifiedKFold(3).split(X, y):
            scaler = StandardScaler()
            model = GaussianNB().fit(scaler.fit_transform(X[train]), y[train])
            f1_score(y[test], model.predict(scaler.transform(X[test])))
    """,
    "curves and importances": """
        A, B, a, b = split(X, y)
        model = GaussianNB().fit(A, a)
        model.score(B, b)
        permutation_importance(model, B, b, n_repeats=2)
        learning_curve(model, X, y, cv=2, train_sizes=[0.5, 1.0])
    """,
}


@pytest.mark.parametrize("name", ON_NOISE)
def test_a_mistake_is_named_and_priced(name):
    scores = audited(ON_NOISE[name]).scores
    best = scores.loc[scores["score"].idxmax()]
    assert best["low"] < 0.5 < best["high"]
    assert abs(best["estimate"] - 0.5) < 0.6 * (best["score"] - 0.5)


@pytest.mark.parametrize("name", HONEST)
def test_honest_practice_is_sound(name):
    audit = audited(HONEST[name])
    assert audit.sound
    assert repr(audit).startswith("Looks sound")


def test_a_price_is_what_the_mended_script_gets():
    chain = """
        selector, scaler = SelectKBest(f_regression, k=9), MinMaxScaler()
        {}
        model = Ridge().fit(scaler.fit_transform(A), np.log(a))
        mean_absolute_error(np.log(b), model.predict(scaler.transform(B)))
    """
    wrong = "A, B, a, b = split(selector.fit_transform(noise, np.log(amount)), amount)"
    right = (
        "A, B, a, b = split(noise, amount); "
        "A, B = selector.fit_transform(A, np.log(a)), selector.transform(B)"
    )
    priced = audited(chain.format(f"{wrong}  # preparation")).scores.iloc[0]
    mended = audited(chain.format(right)).scores.iloc[0]
    assert 0 < priced["score"] < mended["score"]
    figures = ["estimate", "low", "high"]
    assert priced[figures].tolist() == pytest.approx(mended[figures].tolist())
    assert priced["low"] < priced["estimate"] < priced["high"]


@pytest.mark.parametrize("sampler", ["SMOTE", "RandomUnderSampler"])
def test_resampling_counts_only_before_the_split(sampler):
    pytest.importorskip("imblearn")
    script = f"""
        from imblearn.over_sampling import SMOTE
        from imblearn.under_sampling import RandomUnderSampler
        sample = {sampler}(random_state=0)
        {{}}
        model = KNeighborsClassifier(1).fit(A, a)
        precision_score(b, model.predict(B))
    """
    before = "A, B, a, b = split(*sample.fit_resample(X, rare))  # resampling"
    row = audited(script.format(before)).scores.iloc[0]
    assert row["high"] < row["score"]
    after = "A, B, a, b = split({}, rare); A, a = sample.fit_resample(A, a)"
    assert audited(script.format(after.format("X")))
    assert audited(script.format(after.format("codes")))
    assert audited(script.format("sample.fit_resample(X, rare); " + after.format("X")))


def test_a_score_that_only_served_to_choose_counts_if_it_is_far_off():
    script = """
        from imblearn.over_sampling import RandomOverSampler
        A, B, a, b = split(X, rare)
        A, a = RandomOverSampler(random_state=0).fit_resample(A, a){}
        model = KNeighborsClassifier(1)
        {}
        model.fit(A, a).score(B, b)
    """
    audited(script.format("  # resampling", "cross_val_score(model, A, a)"))
    search = "GridSearchCV(model, {'p': [1, 2]}, cv=2).fit(A, a)"
    audit = audited(script.format("", search))
    assert audit.scores["estimate"].isna().tolist() == [True, False]


def test_rows_drawn_with_replacement_are_resampled():
    script = """
        from sklearn.utils import resample
        more = resample(X[rare == 1], n_samples=150, random_state=0)  # resampling
        A, B, a, b = split(np.r_[X[rare == 0], more], np.r_[rare[rare == 0], [1] * 150])
        DecisionTreeClassifier(random_state=0).fit(A, a).score(B, b)
    """
    row = audited(script).scores.iloc[0]
    assert row["estimate"] < row["score"]


def test_rows_repeated_before_the_split_are_copies_and_no_fault_of_the_fit():
    audited("""
        rows = np.r_[:240, np.flatnonzero(y).repeat(2)]
        A, B, a, b = train_test_split(X[rows], y[rows], random_state=0)  # copies
        KNeighborsClassifier(1).fit(A, a).score(B, b)
    """)


BOOSTERS = {
    "xgboost": "XGBClassifier(n_jobs=1, n_estimators=9, "
    "early_stopping_rounds=2).fit(A, a, eval_set=[(A, a), (V, v)], verbose=0)",
    "lightgbm": "LGBMClassifier(n_estimators=9, verbose=-1, n_jobs=1).fit(A, a, "
    "eval_set=[(V, v)], callbacks=[lightgbm.early_stopping(2)])",
    "catboost": "CatBoostClassifier(9, allow_writing_files=False, thread_count=1).fit("
    "A, a, eval_set=(V, v), verbose=0)",
}


@pytest.mark.parametrize("library", BOOSTERS)
def test_stopping_counts_only_on_the_test_rows(library):
    pytest.importorskip(library)
    script = f"""
        import {library}
        A, B, a, b = split(X, y)
        {{}}
        model = {library}.{BOOSTERS[library]}{{}}
        model.score(V, v), model.score(B, b)
    """
    on_test = audited(script.format("V, v = B, b", "  # early_stopping"))
    assert on_test.scores[["estimate", "low", "high"]].notna().all(axis=None)
    assert audited(script.format("A, V, a, v = split(A, a)", ""))


def test_rows_that_are_only_reported_on_stop_nothing():
    assert audited("""
        from xgboost import XGBClassifier
        A, B, a, b = split(X, y)
        model = XGBClassifier(n_estimators=3, n_jobs=1)
        model.fit(A, a, eval_set=[(B, b)], verbose=0).score(B, b)
    """)


def test_columns_chosen_by_their_importance_on_the_test_rows():
    audited("""
        A, B, a, b = split(noise[:, :20], y)
        model, options = GaussianNB().fit(A, a), dict(scoring="roc_auc", n_repeats=1)
        found = permutation_importance(model, B, b, **options)  # preparation
        kept = np.argsort(found.importances_mean)[-4:]
        GaussianNB().fit(A[:, kept], a).score(B[:, kept], b)
    """)


def test_settings_from_a_search_on_all_rows():
    audited("""
        search = GridSearchCV(KNeighborsClassifier(), {"n_neighbors": [3, 9]}, cv=3)
        search.fit(X, y)  # preparation
        A, B, a, b = split(X, y)
        KNeighborsClassifier(**search.best_params_).fit(A, a).score(B, b)
    """)


def test_a_step_without_labels_is_a_note_unless_it_costs():
    script = """
        A, B, a, b = split(X + [{}] * y[:, None], y)
        A = StandardScaler().fit_transform(A)
        B = StandardScaler().fit_transform(B, b)
        GaussianNB().fit(A, a).score(B, b)
    """
    audit = audited(script.format("0, 0, 0, 0"))
    assert audit.sound
    assert "line 4 fitted StandardScaler on test rows" in audit.notes[0]
    assert "no labels" in audit.notes[0]
    assert "it can stay as it is" in audit.notes[0]
    audited("""
        class Spy(TransformerMixin, BaseEstimator):
            def fit(self, X, y=None):
                self.seen_ = dict(zip(X[:, 0], X[:, 1]))
                return self
            def transform(self, X):
                return np.array([[self.seen_.get(x, 0.5) + x / 9] for x in X[:, 0]])
        A, B, a, b = split(Spy().fit_transform(np.c_[X[:, 2], y]), y)  # preparation
        LogisticRegression().fit(A, a).score(B, b)
    """)


def test_a_model_that_is_not_seen_still_shows_what_was_split():
    audit = audited("""
        chosen = SelectKBest(k=20).fit_transform(noise, y)  # preparation
        A, B, a, b = split(chosen, y)
        weights = np.linalg.lstsq(A, a - 0.5)[0]
        accuracy_score(b, B @ weights > 0), accuracy_score(a, A @ weights > 0)
    """)
    assert audit.scores["estimate"].isna().all()
    assert f"accuracy {audit.scores['score'][0]:.2f}" in repr(audit).splitlines()[0]


def test_a_column_made_in_pandas_is_found_and_can_be_accepted():
    script = """
        frame = pd.DataFrame(X, columns=[*"abcd"]).assign(fee=amount * 0.2)
        A, B, a, b = train_test_split(frame, amount, random_state=0){}
        scaler = StandardScaler().fit(A)
        Ridge().fit(scaler.transform(A), a).score(scaler.transform(B), b)
    """
    audit = audited(script.format("  # target"))
    assert "`fee`" in audit.findings["message"][0]
    assert audit.scores["estimate"][0] < 0.7 < 0.99 < audit.scores["score"][0]
    assert audited(script.format(""), accept="fee")


def test_a_loop_is_one_line_of_text():
    audit = audited(ON_NOISE["many runs of a model that is not seen"])
    assert len(audit.scores) == 60
    assert len(repr(audit).splitlines()) < 8
    assert ", the best of 60 " in repr(audit).splitlines()[3]


def test_a_finding_that_hides_others_says_so():
    audit = audited("""
        A, B, a, b = split(StandardScaler().fit_transform(X), y)
        GaussianNB().fit(np.r_[A, B], np.r_[a, b]).score(B, b)  # training_rows
    """)
    assert "they may hide other leaks" in repr(audit)
    assert "Leave it for now" in repr(audit)


def test_other_models_on_reshuffled_folds_are_still_rivals():
    audit = audited("""
        for k in range(1, 4):
            cv = KFold(2, shuffle=True, random_state=k)
            cross_val_score(KNeighborsClassifier(k), X, y, cv=cv)
    """)
    assert "the best of 3 on those rows" in repr(audit)


def test_repeats_of_a_search_on_reshuffled_folds_are_no_rivals():
    audit = audited("""
        for seed in range(4):
            cv = KFold(2, shuffle=True, random_state=seed)
            GridSearchCV(KNeighborsClassifier(), {"p": [1, 2]}, cv=cv).fit(X, y)
    """)
    assert "the best of 2 on those rows" in repr(audit)


def test_past_the_limit_there_are_findings_without_a_price(monkeypatch):
    monkeypatch.setattr(tables, "_LARGEST", 20_000)
    monkeypatch.setattr(tables, "_SAMPLE", 10_000)
    audit = audited(ON_NOISE["a selector, and then a scaler"])
    assert np.isnan(audit.scores["estimate"][0])
    assert "past the limit" in repr(audit)
