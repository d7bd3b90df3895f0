"""What release 0.1.0 stored still opens, and programs written for it still work."""

import io
import json
import pickle
import warnings
from pathlib import Path

import pytest
import recipes
from sklearn import clone
from sklearn.exceptions import InconsistentVersionWarning

import sklearn_splitdiag as sd

FOLDER = Path(__file__).with_name("0.1.0")


def stored(name):
    return json.loads((FOLDER / f"{name}.json").read_text())


DIFFERS = {k for k, v in recipes.environment().items() if stored("environment")[k] != v}


class SameDependencies(pickle.Unpickler):
    """Skips at the first object of another version of pandas or scikit-learn."""

    def find_class(self, module, name):
        owner = module.split(".")[0].replace("sklearn", "scikit-learn")
        if owner in DIFFERS & {"pandas", "scikit-learn"}:
            pytest.skip(f"It holds objects of another version of {owner}.")
        return super().find_class(module, name)


def opened(name):
    pickled = (FOLDER / f"{name.replace(' ', '_')}.pickle").read_bytes()
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", InconsistentVersionWarning)
        return SameDependencies(io.BytesIO(pickled)).load()


def skip_if_rounding_differs(name):
    searches = ("balanced", "SupportPointSplit", "ClusterSplit")
    if DIFFERS and any(word in name for word in searches):
        pytest.skip("Its search follows the rounding of the machine that stored it.")


@pytest.mark.parametrize(("name", "expected"), stored("readings").items())
def test_a_pickle_opens_and_works(name, expected):
    old = opened(name)
    again = pickle.loads(pickle.dumps(old))
    assert repr(again) == repr(old)
    if hasattr(old, "get_params"):
        assert repr(clone(old)) == repr(old)
    if hasattr(old, "plot"):
        old.plot()
    skip_if_rounding_differs(name)
    assert recipes.readings(again) == pytest.approx(expected)


def test_a_stored_audit_is_whole():
    audit, expected = opened("failed audit"), stored("audit")
    found = audit.to_dict()
    del expected["format_version"]
    assert (audit.leaks, audit.sound) == (None, False)
    assert {key: found[key] for key in expected} == expected
    for view in (str(audit), audit.to_html(), audit._repr_html_()):
        assert "Kyiv" in view
    assert audit.to_html().count("<svg") == len(audit.flagged_columns)


def test_stored_details_are_whole():
    assert opened("diagnosis").plot_columns().shape == (4,)
    assert "normalized_aic" in opened("performance").reading
    assert opened("called holdout").diagnosis_.n_test == 30
    assert opened("estimator on arrays").audit(recipes.X[:30] + 3).passed is False
    with pytest.raises(sd.SplitError):
        opened("search").predict(recipes.X + 3)


@pytest.mark.parametrize(("name", "old"), stored("signatures").items())
def test_a_released_call_is_still_valid(name, old):
    new = recipes.signatures()[name]
    positional = [p for p in old if p[1] != "KEYWORD_ONLY"]
    assert new[: len(positional)] == positional
    assert [p for p in old if p not in new] == []
    assert [p for p in new if p not in old and not p[2]] == []


@pytest.mark.parametrize(
    ("name", "expected"),
    [item for item in stored("seeded").items() if "audit" not in item[0]],
)
def test_a_seeded_result_is_unchanged(name, expected):
    skip_if_rounding_differs(name)
    assert recipes.SEEDED[name]() == pytest.approx(expected, rel=1e-9)


@pytest.mark.parametrize("scheme", recipes.SCHEMES)
def test_the_audit_keeps_its_verdict_though_new_checks_move_its_pvalue(scheme):
    name = f"test by audit, {scheme}"
    assert (recipes.SEEDED[name]()[0] > 0.05) == (stored("seeded")[name][0] > 0.05)
