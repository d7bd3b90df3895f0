"""A booster must not choose its number of rounds on the rows that test it."""

from types import SimpleNamespace

import lightgbm
import numpy as np
import pytest
import xgboost
from sklearn import ensemble
from sklearn.impute import SimpleImputer
from sklearn.pipeline import Pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.validation import has_fit_parameter

import sklearn_splitdiag as sd
from sklearn_splitdiag._scores.seen import check_stopping_rows
from sklearn_splitdiag._table.dataset import Dataset

rng = np.random.default_rng(0)
X = rng.normal(3, 2, size=(160, 4))
y = X[:, 0] + 2 * rng.normal(size=160)
LABELS = (y > 3).astype(int)


def audit(*arguments, **options):
    return sd.audit_score(*arguments, **{"leaks": False, "random_state": 0} | options)


@pytest.mark.parametrize("stops", [True, False])
@pytest.mark.parametrize("rows", [slice(120), slice(30), slice(120, None)])
def test_rows_to_stop_on_must_not_be_tested(stops, rows):
    model = xgboost.XGBRegressor(
        n_estimators=5, n_jobs=1, early_stopping_rounds=2 if stops else None
    )
    params = {"eval_set": [(X[rows], y[rows])], "verbose": False}
    report = audit(model, X[:120], y[:120], params=params)
    leaks = stops and rows.start is None
    assert report.findings["check"].tolist() == ["early_stopping"] * leaks
    assert np.isnan(report.estimate) == leaks == (not report.sound)


def stopped(library, metric, rows):
    target = LABELS if metric in ("error", "auc", "binary_logloss") else y
    kind = "Classifier" if target is LABELS else "Regressor"
    options = {"eval_set": [(X[rows], target[rows])]}
    if library is xgboost:
        model = getattr(xgboost, f"XGB{kind}")(
            eval_metric=metric,
            early_stopping_rounds=9,
            learning_rate=0.05,
            max_depth=2,
            n_jobs=1,
        )
        options["verbose"] = False
    else:
        model = getattr(lightgbm, f"LGBM{kind}")(
            metric=metric,
            early_stopping_round=9,
            min_child_samples=5,
            verbose=-1,
            n_jobs=1,
        )
    model.fit(X[:80], target[:80], **options)
    return sd.estimate_score(
        model, X[:80], X[120:], target[:80], target[120:], leaks=False
    )


@pytest.mark.filterwarnings("ignore:.*eval_set")
@pytest.mark.parametrize(
    ("library", "metric"),
    [
        (xgboost, "error"),
        (xgboost, "rmse"),
        (lightgbm, "binary_logloss"),
        (lightgbm, "auc"),
        (lightgbm, "l1"),
    ],
)
def test_a_booster_that_stopped_on_the_test_rows_is_unsound(library, metric):
    assert "stopped early" in str(stopped(library, metric, slice(120, None)))
    honest = stopped(library, metric, slice(80, 120))
    assert honest.sound and not any("stopped" in note for note in honest.notes)


def test_a_check_that_cannot_run_says_so():
    assert (
        "could not be checked" in stopped(xgboost, "mape", slice(120, None)).notes[-1]
    )


def test_rows_to_stop_on_may_come_as_tuples():
    tested = SimpleNamespace(
        dataset=Dataset.read(X[:120], y[:120]), rows=np.arange(120)
    )
    params = {"eval_X": (X[120:], X[:60]), "eval_y": (y[120:], y[:60])}
    (finding,) = check_stopping_rows(tested, params, None, "the model")
    assert "60 of the tested rows" in str(finding)


@pytest.mark.parametrize("rows", [slice(40), slice(120, None)])
@pytest.mark.parametrize("target", [y, LABELS], ids=["numbers", "classes"])
def test_rows_to_stop_on_that_were_scaled_by_hand_never_pass_unseen(target, rows):
    kind = xgboost.XGBRegressor if target is y else xgboost.XGBClassifier
    booster = kind(n_estimators=5, n_jobs=1, early_stopping_rounds=2)
    model = Pipeline([("scale", StandardScaler()), ("boost", booster)])
    stop_on = [(StandardScaler().fit_transform(X)[rows], target[rows])]
    params = {"boost__eval_set": stop_on, "boost__verbose": False}
    report = audit(model, X[:120], target[:120], params=params)
    assert report.sound == (target is LABELS or rows.start is not None)
    assert any("stops on could not" in n for n in report.notes) == (target is LABELS)


@pytest.mark.skipif(
    not has_fit_parameter(ensemble.HistGradientBoostingRegressor(), "X_val"),
    reason="X_val came with scikit-learn 1.7",
)
@pytest.mark.parametrize("target", [y, LABELS], ids=["numbers", "classes"])
@pytest.mark.parametrize("rows", [slice(80, 120), slice(120, None)])
def test_scikit_learns_booster_must_not_stop_on_the_test_rows(target, rows):
    kind = "Regressor" if target is y else "Classifier"
    model = getattr(ensemble, f"HistGradientBoosting{kind}")(early_stopping=True)
    model.fit(X[:80], target[:80], X_val=X[rows], y_val=target[rows])
    sides = X[:80], X[120:], target[:80], target[120:]
    report = sd.estimate_score(model, *sides, leaks=False)
    assert ("stopped early" in str(report)) == (rows.stop is None)


def test_a_pipelines_rows_to_stop_on_are_matched_as_they_are_too():
    booster = xgboost.XGBClassifier(n_estimators=5, n_jobs=1, early_stopping_rounds=2)
    model = Pipeline([("fill", SimpleImputer()), ("boost", booster)])
    params = {"boost__eval_set": [(X[:60], LABELS[:60])], "boost__verbose": False}
    assert not audit(model, X, LABELS, params=params).sound
