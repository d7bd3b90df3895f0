"""Models, scorers and searches that need care: each stands for a kind."""

import warnings
from concurrent.futures import ThreadPoolExecutor

import imblearn.pipeline
import joblib
import numpy as np
import pandas as pd
import pytest
import sklearn
import xgboost
from imblearn.under_sampling import RandomUnderSampler
from sklearn import model_selection as selection
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.datasets import make_blobs
from sklearn.decomposition import PCA
from sklearn.discriminant_analysis import QuadraticDiscriminantAnalysis
from sklearn.dummy import DummyRegressor
from sklearn.experimental import enable_halving_search_cv  # noqa: F401
from sklearn.feature_selection import RFECV
from sklearn.frozen import FrozenEstimator
from sklearn.linear_model import Lasso, LogisticRegression, PoissonRegressor, Ridge
from sklearn.metrics import make_scorer
from sklearn.mixture import GaussianMixture
from sklearn.model_selection import GridSearchCV, GroupKFold, cross_val_score
from sklearn.neighbors import KNeighborsRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler

import sklearn_splitdiag as sd

rng = np.random.default_rng(0)
X = rng.normal(3, 2, size=(160, 4))
y = X[:, 0] + 2 * rng.normal(size=160)
LABELS = (y > 3).astype(int)
CV = selection.KFold(4, shuffle=True, random_state=0)


def audit(*arguments, **options):
    return sd.audit_score(*arguments, **{"leaks": False, "random_state": 0} | options)


def grid(**options):
    return GridSearchCV(Ridge(), {"alpha": [1, 300]}, **{"cv": CV} | options)


class Keeps(TransformerMixin, BaseEstimator):
    """Keeps two columns: those nearest to y, or else the first."""

    def __init__(self, reads_y=False):
        self.reads_y = reads_y

    def fit(self, X, y=None):
        merit = -np.arange(X.shape[1])
        if self.reads_y and y is not None:
            merit = np.abs(np.corrcoef(X.T, y)[-1, :-1])
        self.kept_ = np.argsort(-merit)[:2]
        return self

    def transform(self, X):
        return X[:, self.kept_]


@pytest.mark.parametrize(
    "labels", [np.arange(16)[::-1], np.array(list("qwertyuiopasdfgh"))]
)
def test_a_splitter_gets_the_labels_of_named_groups(labels):
    groups = labels[np.arange(160) % 16]
    cv = selection.GroupShuffleSplit(2, test_size=0.2, random_state=0)
    table = pd.DataFrame(X).add_prefix("x").assign(site=groups)
    expected = cross_val_score(Ridge(), X, y, groups=groups, cv=cv).mean()
    assert audit(Ridge(), table, y, groups="site", cv=cv).score == pytest.approx(
        expected
    )


def test_groups_in_params_are_for_the_fit_and_say_nothing_of_the_folds():
    model, params = RFECV(Ridge(), cv=GroupKFold(2)), {"groups": np.arange(160) % 8}
    report = audit(model, X, y, cv=CV, params=params, leaks=True)
    expected = cross_val_score(model, X, y, cv=CV, params=params).mean()
    assert report.sound and report.score == pytest.approx(expected)


def test_clusters_of_different_fits_are_never_pooled():
    points, blob = make_blobs(120, cluster_std=0.3, random_state=1)
    cv = selection.KFold(15, shuffle=True, random_state=0)
    report = audit(GaussianMixture(3), points, blob, cv=cv, scoring="v_measure_score")
    assert report.estimate == report.score == pytest.approx(1)


@pytest.mark.parametrize(
    ("step", "leaks"),
    [(Keeps(True), True), (Keeps(), False), (PCA(2, svd_solver="randomized"), False)],
)
def test_a_step_before_a_search_leaks_only_if_it_reads_y(step, leaks):
    noise, model = (
        np.random.default_rng(1).normal(size=(160, 60)),
        make_pipeline(step, grid()),
    )
    report = audit(model, noise, y, leaks=["selection"])
    assert report.leaks.found == leaks
    if isinstance(step, Keeps):
        assert report.score == pytest.approx(model.fit(noise, y)[-1].best_score_)


def test_a_search_relies_on_what_its_winner_does():
    search = grid(scoring="neg_mean_absolute_error")
    *_, last = CV.split(X)
    winner = audit(Ridge(1), X, y, cv=[last], scoring=search.scoring)
    assert audit(search, X, y).relies_on.equals(winner.relies_on) and len(
        winner.relies_on
    )


def test_a_frozen_search_is_scored_on_these_rows():
    frozen = FrozenEstimator(grid().fit(X, y))
    expected = cross_val_score(frozen, X, y + 9, cv=CV).mean()
    assert audit(frozen, X, y + 9, cv=CV).score == pytest.approx(expected)
    assert audit(frozen, X, y + 9).score < 0


def test_a_search_with_a_generator_can_still_be_fitted_afterwards():
    search = grid(cv=CV.split(X))
    assert audit(search, X, y).score == pytest.approx(search.fit(X, y).best_score_)


def test_a_refit_function_is_called_once_with_the_real_results():
    seen = []
    search = grid(refit=lambda results: seen.append(results) or 1)
    report = audit(search, X, y)
    (ours,), theirs = seen, grid().fit(X, y).cv_results_
    assert ours.keys() == theirs.keys()
    assert report.score == theirs["mean_test_score"][1]


def test_a_search_that_picks_a_failure_is_unsound():
    settings = {"n_neighbors": [5, 150]}
    options = {"cv": CV, "scoring": "neg_mean_absolute_error", "error_score": 0}
    report = audit(GridSearchCV(KNeighborsRegressor(), settings, **options), X, y)
    assert report.score == 0 and report.estimate < -1 and not report.sound


def test_a_search_that_cannot_be_nested_has_a_score_and_no_estimate():
    options = {"cv": CV, "min_resources": 150, "random_state": 0}
    search = selection.HalvingGridSearchCV(Ridge(), {"alpha": [1, 300]}, **options)
    report = audit(search, X, y)
    assert report.score == search.fit(X, y).best_score_
    assert np.isnan(report.estimate) and not report and "min_resources" in str(report)


def test_weights_pick_the_setting_of_a_search_over_a_pipeline():
    weights = np.where(X[:, 1] > 4, 1.0, 0.01)
    model = make_pipeline(StandardScaler(), Ridge())
    search = GridSearchCV(model, {"ridge__alpha": [0.1, 3, 30]}, cv=CV)
    alone = {a: make_pipeline(StandardScaler(), Ridge(a)) for a in (0.1, 3, 30)}
    table = audit(alone, X, y, cv=CV, sample_weight=weights).table
    report = audit(search, X, y, sample_weight=weights)
    assert report.score == pytest.approx(table["score"].max())


def test_searches_with_one_function_are_ranked_in_workers_and_others_are_not():
    first, second = (
        make_scorer(lambda y, p, k=k: -np.mean(abs(y - p) ** k)) for k in (1, 2)
    )
    lasso = GridSearchCV(Lasso(), {"alpha": [0.1, 1]}, cv=CV, scoring=first)
    models = {"ridge": grid(scoring=first), "lasso": lasso}
    assert audit(models, X, y, n_jobs=2).score == audit(models, X, y).score
    with pytest.raises(ValueError, match="Pass one scoring"):
        audit(models | {"ridge": grid(scoring=second)}, X, y)


def test_threads_leave_no_filter_that_hides_all_warnings():
    def run(seed):
        with joblib.parallel_config(backend="threading"):
            return audit(
                Ridge(), X, y, scoring="neg_median_absolute_error", n_jobs=2
            ).score

    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        run(0)
        warnings.warn("still shown", stacklevel=1)
    with warnings.catch_warnings(), ThreadPoolExecutor(2) as pool:
        assert len(set(pool.map(run, range(4)))) == 1
    assert [str(each.message) for each in caught] == ["still shown"]


@pytest.mark.parametrize(
    "last", [LogisticRegression(), GridSearchCV(LogisticRegression(), {}, cv=CV)]
)
def test_a_model_that_writes_to_its_input_changes_nothing(last):
    careless, careful = (
        make_pipeline(StandardScaler(copy=c), last) for c in (False, True)
    )
    table, scoring = X.copy(), ["accuracy", "neg_log_loss"]
    ours, theirs = (
        audit(m, table, LABELS, scoring=scoring).table for m in (careless, careful)
    )
    assert ours.iloc[:, 2:].equals(theirs.iloc[:, 2:])
    split = table[:100], table[100:], LABELS[:100], LABELS[100:]
    fitted = sklearn.clone(careless).fit(X[:100].copy(), LABELS[:100])
    found = sd.estimate_score(fitted, *split, X_new=table, random_state=0)
    assert found.score == fitted.score(X[100:].copy(), LABELS[100:])
    assert np.array_equal(table, X)


def test_a_leak_is_reported_although_the_model_fails_without_it():
    table = np.c_[X, 9 * LABELS + rng.uniform(size=160)]
    report = audit(QuadraticDiscriminantAnalysis(), table, LABELS, leaks=True)
    assert report.leaks.findings["column"].tolist() == [4] and not report.sound


def test_an_error_of_the_model_gets_no_advice_on_scorings_or_folds():
    table = pd.DataFrame({"kind": ["rare", *"abc" * 53]})
    with pytest.raises(ValueError, match="unknown categories") as error:
        audit(make_pipeline(OneHotEncoder(), Ridge()), table, y)
    assert "scoring" not in str(error.value) and "shuffle" not in str(error.value)


def test_too_many_folds_are_refused_before_they_are_listed():
    with pytest.raises(ValueError, match="limit"):
        audit(Ridge(), X, y, cv=selection.LeavePOut(5))


def test_a_fold_without_an_auc_leaves_the_others_to_give_one():
    groups = np.where((LABELS == 0) & (np.arange(160) < 8), 3, np.arange(160) % 3)
    report = audit(LogisticRegression(), X, LABELS, groups=groups, scoring="roc_auc")
    assert report.estimate == pytest.approx(report.folds["roc_auc"].mean())


def test_the_auc_of_few_events_holds_chance():
    labels, held = np.arange(100) < 5, []
    for seed in range(40):
        noise = np.random.default_rng(seed).normal(size=(100, 3))
        report = audit(LogisticRegression(), noise, labels, scoring="roc_auc")
        held.append(report.low <= 0.5 <= report.high)
    assert np.mean(held) >= 0.9


@pytest.mark.parametrize(
    "scoring", ["neg_mean_squared_error", "neg_median_absolute_error"]
)
def test_one_holdout_has_one_interval(scoring):
    a, b, skewed = np.arange(110), np.arange(110, 160), np.exp(y / 3)
    model = Ridge().fit(X[a], skewed[a])
    one = sd.estimate_score(model, X[a], X[b], skewed[a], skewed[b], scoring=scoring)
    two = audit(Ridge(), X, skewed, cv=[(a, b)], scoring=scoring)
    assert (one.low, one.high) == pytest.approx((two.low, two.high))


def test_a_linear_model_that_was_fitted_on_all_rows_is_unsound():
    split = selection.train_test_split(X, y, random_state=0)
    assert not sd.estimate_score(Ridge().fit(X, y), *split, leaks=False)
    assert sd.estimate_score(Ridge().fit(*split[::2]), *split, leaks=False)


@pytest.mark.parametrize("named", [True, False])
def test_a_ranker_gets_an_interval_by_query(named):
    table = pd.DataFrame(X).add_prefix("x").assign(qid=np.arange(160) // 8)
    model, grades = xgboost.XGBRanker(n_estimators=3, n_jobs=1), np.digitize(y, [2, 5])
    report = audit(model, table, grades, groups=table["qid"] if named else None)
    assert "20 groups" in report.methods and 0.01 < report.high - report.low < 0.4
    fitted = model.fit(table[:80], grades[:80])
    found = sd.estimate_score(
        fitted, table[:80], table[80:], grades[:80], grades[80:], leaks=False
    )
    assert "10 groups" in str(found) and found.low < found.score < found.high < np.inf


def test_groups_may_be_routed_under_another_name():
    sites = np.arange(160) % 8
    with sklearn.config_context(enable_metadata_routing=True):
        cv = GroupKFold(4).set_split_request(groups="site")
        options = {"cv": cv, "params": {"site": sites}}
        expected = cross_val_score(Ridge(), X, y, **options).mean()
        assert audit(Ridge(), X, y, **options).score == pytest.approx(expected)
        search = GridSearchCV(Ridge(), {"alpha": [1]}, cv=cv)
        report = audit(search, X, y, params={"site": sites})
    assert report.score == pytest.approx(expected) and "8 groups" in report.methods


def test_a_pipeline_whose_own_score_declines_weights_is_scored():
    amounts = np.exp(y / 4)
    model = make_pipeline(StandardScaler(), PoissonRegressor())
    expected = cross_val_score(model, X, amounts, cv=CV).mean()
    with sklearn.config_context(enable_metadata_routing=True):
        model[-1].set_score_request(sample_weight=False)
        assert audit(model, X, amounts, cv=CV).score == pytest.approx(expected)


class CopiesItsList(DummyRegressor):
    def __init__(self, categories=None):
        self.categories = list(categories)


def test_a_model_that_cannot_be_cloned_is_refused_with_a_remedy():
    with pytest.raises(TypeError, match=r"cannot be copied.*categories.*params="):
        audit(CopiesItsList([0]), X, y)


def test_weights_reach_a_fit_that_requests_them():
    weights = 1 + 9 * LABELS
    expected = audit(Ridge(), X, y, cv=CV, sample_weight=weights).score
    with sklearn.config_context(enable_metadata_routing=True):
        for requests in (True, False):
            model = Ridge().set_fit_request(sample_weight=requests)
            model.set_score_request(sample_weight=True)
            score = audit(model, X, y, cv=CV, sample_weight=weights).score
            assert np.isclose(score, expected) == requests


def test_a_pipeline_with_a_sampler_is_scored_under_routing():
    steps = StandardScaler(), RandomUnderSampler(random_state=0), LogisticRegression()
    model = imblearn.pipeline.make_pipeline(*steps)
    expected = cross_val_score(model, X, LABELS, cv=CV).mean()
    with sklearn.config_context(enable_metadata_routing=True):
        assert audit(model, X, LABELS, cv=CV).score == pytest.approx(expected)
