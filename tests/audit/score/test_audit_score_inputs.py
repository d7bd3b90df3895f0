"""`audit_score` takes whatever `cross_validate` takes."""

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from scipy import sparse
from sklearn import config_context
from sklearn.cluster import KMeans
from sklearn.compose import make_column_transformer
from sklearn.feature_extraction import DictVectorizer
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.metrics import get_scorer
from sklearn.model_selection import GroupKFold, KFold, cross_validate
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, OneHotEncoder
from sklearn.svm import SVC

import sklearn_splitdiag as sd

CV = KFold(3, shuffle=True, random_state=0)
rng = np.random.default_rng(0)
X = rng.normal(size=(150, 4))
y = X[:, 0] + rng.normal(size=150)
weights = rng.uniform(0.2, 3, 150)
frame = pd.DataFrame(X, columns=list("abcd")).assign(city=rng.choice(list("xyz"), 150))
texts = [" ".join(f"w{word}" for word in rng.integers(300, size=9)) for _ in y]
on_frame = make_pipeline(
    make_column_transformer((OneHotEncoder(), ["city"]), remainder="passthrough"),
    Ridge(),
)
to_dummies = FunctionTransformer(lambda rows: rows.to_dummies("city"))
flatten = FunctionTransformer(lambda rows: rows.reshape(len(rows), -1))

CASES = {
    "pandas": (on_frame, frame.set_axis(["same"] * 150), y),
    "polars": (make_pipeline(to_dummies, Ridge()), pl.from_pandas(frame), pl.Series(y)),
    "lists": (Ridge(), X.tolist(), y.tolist()),
    "sparse": (Ridge(), sparse.random(150, 90, 0.2, "csr", random_state=0), y),
    "texts": (make_pipeline(CountVectorizer(), LogisticRegression()), texts, y > 0),
    "dicts": (make_pipeline(DictVectorizer(), Ridge()), frame.to_dict("records"), y),
    "images": (make_pipeline(flatten, Ridge()), X.reshape(-1, 2, 2), y),
    "kernel": (SVC(kernel="precomputed"), X @ X.T, y > 0),
    "text classes": (LogisticRegression(), X, np.where(y > 0, "yes", "no")),
    "two targets": (Ridge(), X, np.c_[y, X[:, 1] + rng.normal(size=150)]),
    "labels": (KNeighborsClassifier(), X, np.c_[y > 0, rng.random(150) < 0.5]),
    "no y": (KMeans(3, random_state=0), X, None),
}


def assert_as_scikit_learn(model, X, y, **options):
    report = sd.audit_score(model, X, y, random_state=0, **{"cv": CV} | options)
    expected = cross_validate(model, X, y, **{"cv": CV} | options)["test_score"].mean()
    assert report.score == pytest.approx(expected)
    assert report.sound and report.low < report.estimate < report.high


@pytest.mark.parametrize("name", CASES)
def test_any_input(name):
    assert_as_scikit_learn(*CASES[name])


@pytest.mark.parametrize(
    ("library", "name"), [("lightgbm", "LGBMClassifier"), ("xgboost", "XGBClassifier")]
)
def test_boosting_libraries(library, name):
    model = getattr(pytest.importorskip(library), name)(n_estimators=5, n_jobs=1)
    assert_as_scikit_learn(model, frame[list("abcd")], (y > 0) * 1, scoring="roc_auc")


def test_params_and_routing():
    assert_as_scikit_learn(Ridge(), X, y, params={"sample_weight": weights})
    with config_context(enable_metadata_routing=True):
        model = Ridge().set_fit_request(sample_weight=True)
        scorer = get_scorer("r2").set_score_request(sample_weight=True)
        params = {"sample_weight": weights, "groups": np.arange(150) % 50}
        assert_as_scikit_learn(
            model, X, y, cv=GroupKFold(3), scoring=scorer, params=params
        )
        expected = cross_validate(
            model, X, y, cv=CV, scoring=scorer, params={"sample_weight": weights}
        )["test_score"].mean()
    table = frame.drop(columns="city").assign(w=weights, y=y)
    report = sd.audit_score(Ridge(), table, target="y", sample_weight="w", cv=CV)
    assert report.score == pytest.approx(expected)


@pytest.mark.parametrize("convert", [pd.DataFrame, pl.from_pandas, pa.table, np.array])
def test_a_table_that_holds_its_target(convert):
    table = convert(frame.drop(columns="city").assign(y=y))
    expected = sd.audit_score(Ridge(), X, y, random_state=0)
    report = sd.audit_score(Ridge(), table, target=4, random_state=0)
    assert (report.score, report.low) == pytest.approx((expected.score, expected.low))


def test_workers_do_not_change_the_result(capsys):
    one, two = (
        sd.audit_score(Ridge(), X, y, n_jobs=n_jobs, random_state=0, verbose=True)
        for n_jobs in (1, 2)
    )
    assert one.to_dict() == two.to_dict() and "5/5" in capsys.readouterr().err
