"""Life among scikit-learn's searches, pipelines and checks."""

import pickle

import numpy as np
import pandas as pd
import pytest
import sklearn
from packaging.version import parse
from sklearn import clone, config_context, model_selection
from sklearn.ensemble import StackingRegressor
from sklearn.experimental import enable_halving_search_cv  # noqa: F401
from sklearn.feature_selection import RFECV
from sklearn.linear_model import LassoCV, Ridge
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler, TargetEncoder
from sklearn.utils import estimator_checks
from tables import halves, mixed, regression

from sklearn_splitdiag import (
    DiagnosedKFold,
    DiagnosedShuffleSplit,
    DuplexSplit,
    SplitDiagnostic,
    SplitError,
    SplitWarning,
    audit_split,
    diagnose_split,
)

GRID = {"alpha": [0.1, 1000.0]}


@pytest.mark.parametrize("routing", [False, True])
@pytest.mark.parametrize(
    "cv",
    [
        DiagnosedShuffleSplit(3, test_size=0.25, n_jobs=2, random_state=0),
        DiagnosedKFold(3, criterion="ks", random_state=0),
        DuplexSplit(test_size=0.25),
    ],
    ids=lambda cv: type(cv).__name__,
)
def test_as_cv(cv, routing):
    X, y = regression()
    with config_context(enable_metadata_routing=routing):
        for kind in (model_selection.GridSearchCV, model_selection.HalvingGridSearchCV):
            search = pickle.loads(pickle.dumps(clone(kind(Ridge(), GRID, cv=cv))))
            assert search.fit(X, y).best_params_ == {"alpha": 0.1}
        # With routing on, scikit-learn 1.6.0 fails without params.
        scores = model_selection.cross_validate(
            Ridge(), X, y, cv=cv, n_jobs=2, params={}
        )
        assert len(scores["test_score"]) == cv.get_n_splits()
        assert model_selection.learning_curve(Ridge(), X, y, cv=cv)[2].min() > 0.3
        assert RFECV(Ridge(), cv=cv).fit(X, y).support_[:2].all()
        assert LassoCV(cv=cv).fit(X, y).score(X, y) > 0.7


@pytest.mark.parametrize("routing", [False, True])
def test_groups_reach_the_splitter(routing):
    (X, y), groups = regression(), np.arange(200) // 4
    passed = {"params": {"groups": groups}} if routing else {"groups": groups}
    with config_context(enable_metadata_routing=routing):
        rows = model_selection.cross_validate(
            Ridge(), X, y, cv=DiagnosedKFold(), return_indices=True, **passed
        )["indices"]
    for train, test in zip(rows["train"], rows["test"], strict=True):
        assert not set(groups[train]) & set(groups[test])


def test_folds_serve_where_a_partition_is_needed():
    X, y = regression()
    predicted = model_selection.cross_val_predict(Ridge(), X, y, cv=DiagnosedKFold())
    assert np.corrcoef(predicted, y)[0, 1] > 0.8
    stack = StackingRegressor([("ridge", Ridge())], cv=DiagnosedKFold())
    assert stack.fit(X, y).score(X, y) > 0.7


@estimator_checks.parametrize_with_checks([SplitDiagnostic(n_simulations=19)])
def test_estimator_checks(estimator, check):
    check(estimator)


@pytest.mark.filterwarnings("ignore:X (has|does not have valid) feature names")
@pytest.mark.parametrize(
    "name",
    [
        "check_dataframe_column_names_consistency",
        "check_get_feature_names_out_error",
        "check_transformer_get_feature_names_out",
        "check_transformer_get_feature_names_out_pandas",
        "check_set_output_transform",
        "check_set_output_transform_pandas",
        "check_global_output_transform_pandas",
        "check_set_output_transform_polars",
    ],
)
def test_further_estimator_checks(name):
    getattr(estimator_checks, name)(
        "SplitDiagnostic", SplitDiagnostic(n_simulations=19)
    )


def test_methods_agree_with_the_functions():
    (train, test), (y_train, y_test) = halves(mixed()), halves(regression()[1])
    check = SplitDiagnostic(random_state=0).fit(train, y_train)
    expected = diagnose_split(train, test, y_train, y_test, random_state=0)
    score = pickle.loads(pickle.dumps(check.score(test, y_test)))
    assert isinstance(score, float)
    assert (score, score.pvalue) == (
        expected.pvalue,
        check.diagnose(test, y_test).pvalue,
    )
    assert (score.statistic, score.threshold) == (
        expected.statistic,
        expected.threshold,
    )
    audit = audit_split(train, test, y_train, y_test, random_state=0)
    assert check.audit(test, y_test).to_dict() == audit.to_dict()


@pytest.mark.parametrize("position", [0, 1])
def test_on_shift_at_any_position(position):
    X, y = regression()

    def fitted(on_shift):
        steps = [StandardScaler(), Ridge()]
        steps.insert(position, SplitDiagnostic(on_shift=on_shift, random_state=0))
        return make_pipeline(*steps).fit(X[50:], y[50:])

    expected = fitted("ignore").predict(X[:50] + 3)
    with pytest.warns(SplitWarning, match="50 rows"):
        np.testing.assert_equal(fitted("warn").predict(X[:50] + 3), expected)
    strict = fitted("raise")
    with pytest.raises(SplitError):
        strict.predict(X[:50] + 3)
    assert len(strict.predict(X[:50])) == 50
    assert strict.predict(X[:1] + 3) == pytest.approx(expected[:1])
    assert strict[: position + 1].score(X[:50] + 3, y[:50]) == 0.001


@pytest.mark.parametrize("routing", [False, True])
def test_as_the_last_step(routing):
    with config_context(enable_metadata_routing=routing):
        pipeline = make_pipeline(StandardScaler(), SplitDiagnostic(n_simulations=19))
        scores = model_selection.cross_val_score(
            pipeline, *regression(), error_score="raise", params={}
        )
    assert ((scores >= 0.05) & (scores <= 1)).all()


def test_the_callers_frame_is_left_alone_and_not_relied_on():
    X = pd.DataFrame(regression()[0])
    check = SplitDiagnostic(random_state=0).set_output(transform="pandas")
    check.fit_transform(X)
    assert list(X.columns) == [0, 1, 2]
    batch = X[:50].copy()
    before = check.score(batch)
    X.iloc[:, 0] = 99.0
    assert check.score(batch) == before


@pytest.mark.skipif(
    parse(sklearn.__version__) < parse("1.9"), reason="cv= took only a number"
)
def test_folds_serve_the_target_encoder():
    X, y = mixed()[["city"]], regression()[1]
    cv = DiagnosedKFold(random_state=0)
    encoded = TargetEncoder(cv=cv, smooth=0).fit_transform(X, y)
    for train, test in cv.split(X, y):
        means = pd.Series(y[train]).groupby(X["city"][train].to_numpy()).mean()
        assert encoded[test, 0] == pytest.approx(means[X["city"][test]].to_numpy())


def test_masked_cells_are_missing_values_and_stay_masked():
    X = regression()[0]
    hidden = np.arange(600).reshape(X.shape) % 7 == 0
    train, test = halves(np.ma.array(np.where(hidden, 1e6, X), mask=hidden))
    check = SplitDiagnostic(random_state=0).fit(train)
    expected = diagnose_split(*halves(np.where(hidden, np.nan, X)), random_state=0)
    assert check.diagnose(test).statistic == pytest.approx(expected.statistic)
    assert check.score(test).statistic == pytest.approx(expected.statistic)
    np.testing.assert_equal(check.transform(test).mask, hidden[:50])


def test_images_are_tested_and_keep_their_shape():
    train, test = halves(np.random.default_rng(0).random((200, 3, 4)))
    check = SplitDiagnostic(on_shift="raise", random_state=0).fit(train)
    np.testing.assert_equal(check.transform(test), test)
    with pytest.raises(SplitError):
        check.transform(test + 1)


def test_a_frame_may_have_nan_among_its_names():
    X = pd.get_dummies(pd.Series(["a", "b", None, "a"] * 50), dummy_na=True)
    train, test = halves(X, 40)
    check = SplitDiagnostic(on_shift="raise").fit(train)
    pd.testing.assert_frame_equal(check.transform(test), test)
    assert check.score(test) > 0.5
