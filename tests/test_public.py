"""What users' programs and stored data rely on."""

import inspect
import io
import pickle
import subprocess
import sys
from collections import defaultdict

import numpy as np
import pytest
from sklearn.linear_model import Ridge
from tables import halves, mixed, regression

import sklearn_splitdiag as sd

DATA = {
    "X",
    "y",
    "groups",
    "X_train",
    "X_test",
    "y_train",
    "y_test",
    "splitters",
    "model",
    "models",
    "make_features",
    "data",
    "predictions",
}
SHARED = "alpha n_simulations columns n_jobs random_state verbose"
MEANING = (
    "methods baseline beats_baseline segments calibration predictions _guess _figures "
    "_reference _is_searched"
)
SCORED = (
    "corrected scoring confidence notes sound leaks _findings _sides_differ _units "
    f"_new_rows {MEANING}"
)
CHOICE = f"criterion n_candidates stratify sample_weight use_target {SHARED}"
# Renaming or dropping any of these needs a migration in `__setstate__`.
STORED = {
    "DiagnosedShuffleSplit": f"n_splits test_size train_size {CHOICE}",
    "DiagnosedKFold": f"n_splits {CHOICE}",
    "DiagnosedTrainTestSplit": f"test_size train_size shuffle time _last {CHOICE}",
    "ForwardSplit": "n_splits time test_size gap max_train_size label_end step series",
    "SpatialKFold": "n_splits coords degrees predict_at buffer random_state",
    "CrossedSplit": "n_splits by test_size random_state",
    "HashSplit": "key test_size salt",
    "KennardStoneSplit": "test_size metric columns",
    "SPXYSplit": "test_size metric columns",
    "DuplexSplit": "test_size metric columns",
    "SupportPointSplit": "test_size columns random_state",
    "AdversarialSplit": "test_size by end",
    "ClusterSplit": "test_size n_clusters columns random_state",
    "SplitDiagnostic": "statistic on_shift min_batch_size stratify time leaks "
    "accept tolerance estimator scoring "
    f"n_refits n_parameters error_score n_features_in_ _X _y _groups {SHARED}",
    "_Score": "statistic threshold",
    "Diagnosis": "statistic_name statistic threshold pvalue passed alpha n_train "
    "n_test null_distribution column_distances notes performance _profiles",
    "Performance": "scoring greater_is_better train_score test_score simulations "
    "_statistic_name _statistic _threshold _null_distribution _metric",
    "Audit": "passed pvalue alpha n_train n_test findings flagged_columns "
    "influential_rows notes leaks _n_simulations _check_pvalues _findings "
    "_compared_with _caveat _tolerance",
    "Leaks": "found findings pairs kinds n_train n_test notes conditions is_complete "
    "score score_without_leaks scoring _findings _n_splits _is_partial _holds_for "
    "_otherwise _harmless _metric",
    "ScoreEstimate": f"score estimate low high n_train n_test _terms {SCORED}",
    "ModelComparison": f"table {SCORED}",
    "ScoreAudit": "score estimate low high passed pvalue leaks findings table folds "
    "methods scoring confidence alpha notes _findings _metric _subject _description "
    "_were_compared _steps _obstacle _lines _searches _new_rows _covers_new_rows "
    f"_has_new_folds _n_fits relies_on _metrics {MEANING}",
    "RunAudit": "sound findings scores notes _findings _lines _figures",
    "SplitterComparison": "table statistic_name notes _null_distribution _threshold "
    "_metric",
}


@pytest.fixture(scope="module")
def storable():
    X, y = regression()
    check = sd.SplitDiagnostic(estimator=Ridge(), n_refits=2).fit(X[50:], y[50:])
    diagnosis = check.diagnose(X[:50], y[:50])
    holdout = sd.DiagnosedTrainTestSplit(criterion="balanced")
    holdout(mixed(), y)
    split, model = (*halves(X), *halves(y)), Ridge().fit(X[50:], y[50:])
    with sd.watch() as run:
        Ridge().fit(X, y).score(X[:50], y[:50])
    objects = [
        run.audit(),
        sd.find_leaks(X, X[:50], y, y[:50], estimator=Ridge()),
        sd.estimate_score(model, *split),
        sd.audit_score(Ridge(), np.vstack([X, X]), np.r_[y, y]),
        sd.compare_models({"a": model, "b": model}, *split),
        *(getattr(sd, name)() for name in STORED if name.endswith(("Split", "Fold"))),
        *(holdout, check, check.score(X[:50]), diagnosis, diagnosis.performance),
        sd.audit_split(*halves(mixed().sort_values("age"))),
        sd.compare_splitters([sd.DuplexSplit()], X),
    ]
    return {type(made).__name__: made for made in objects}


class TopLevelOnly(pickle.Unpickler):
    def find_class(self, module, name):
        assert not module.startswith("sklearn_splitdiag."), f"{module}.{name}"
        return super().find_class(module, name)


@pytest.mark.parametrize("name", STORED)
def test_pickles_name_no_private_module_and_keep_their_fields(name, storable):
    opened = TopLevelOnly(io.BytesIO(pickle.dumps(storable[name]))).load()
    assert repr(opened) == repr(storable[name])
    assert set(vars(opened)) == set(STORED[name].split())


@pytest.mark.parametrize("name", STORED)
def test_a_pickle_has_a_version_and_a_later_one_is_refused(name, storable):
    state = storable[name].__getstate__()
    assert state["_format_version"] == 4
    with pytest.raises(ValueError, match="format 5"):
        storable[name].__setstate__(state | {"_format_version": 5})


def test_format_2_of_to_dict(storable):
    stored = storable["Audit"].to_dict()
    assert " ".join(stored) == (
        "format_version passed pvalue alpha n_simulations n_train n_test checks "
        "findings flagged_columns influential_rows notes sound leaks tolerance entries"
    )
    assert (
        " ".join(stored["entries"][0])
        == "cause column size harm fact remedy test_rows train_rows findings"
    )
    assert " ".join(stored["findings"][0]) == "check column effect pvalue message"


def parameters():
    for name in set(sd.__all__) - {"SplitError", "SplitWarning"}:
        if "built by hand" not in " ".join(getattr(sd, name).__doc__.split()):
            yield from inspect.signature(getattr(sd, name)).parameters.values()


def test_options_are_keyword_only():
    positional = {p.name for p in parameters() if p.kind is not p.KEYWORD_ONLY}
    assert positional == DATA | {"arrays", "n_splits"}


def test_a_keyword_has_one_default_everywhere():
    defaults = defaultdict(set)
    for parameter in parameters():
        defaults[parameter.name].add(repr(parameter.default))
    varying = {name for name, found in defaults.items() if len(found) > 1}
    assert varying == {
        "n_splits",
        "test_size",
        "gap",
        "scoring",
        "y_train",
        "y_test",
        "X",
        "y",
    }


@pytest.mark.parametrize("name", sd.__all__)
def test_the_source_of_a_public_name_can_be_found(name):
    assert f" {name}(" in inspect.getsource(getattr(sd, name))


@pytest.mark.parametrize("kind", [sd.SplitError, sd.SplitWarning])
def test_an_exception_pickles_under_its_public_name(kind):
    pickler = pickle.Pickler(stream := io.BytesIO())
    # Importing Dask registers a reducer of its own for every exception.
    pickler.dispatch_table = {}
    pickler.dump(kind("why"))
    opened = TopLevelOnly(io.BytesIO(stream.getvalue())).load()
    assert (type(opened), opened.args) == (kind, ("why",))


def test_importing_loads_no_matplotlib():
    code = "import sys, sklearn_splitdiag; sys.exit('matplotlib' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0
