"""What earlier releases stored still opens, and programs written for them work.

Fresh intervals, audits and searches for leaks are not pinned: they may be corrected.
"""

import io
import json
import pickle
import warnings
from functools import cache
from pathlib import Path

import pytest
import recipes
import recipes_0_3
from sklearn import clone
from sklearn.exceptions import InconsistentVersionWarning

import sklearn_splitdiag as sd

RELEASES = "0.1.0", "0.2.0", "0.3.0"
# Defaults that were corrected. The changelog has the upgrade step for each.
CORRECTED_DEFAULTS = {"correct"}

signatures = cache(recipes.signatures)


@cache
def stored(release, name):
    return json.loads(Path(__file__).with_name(release).joinpath(name).read_text())


def pinned(name, releases=RELEASES):
    return [
        pytest.param(release, key, value, id=f"{release}-{key}")
        for release in releases
        for key, value in stored(release, f"{name}.json").items()
    ]


@cache
def differing(release):
    then = stored(release, "environment.json")
    return {name for name, now in recipes.environment().items() if then[name] != now}


def opened(release, name):
    class SameDependencies(pickle.Unpickler):
        """Skips at the first object of another version of pandas or scikit-learn."""

        def find_class(self, module, name):
            owner = module.split(".")[0].replace("sklearn", "scikit-learn")
            if owner in differing(release) & {"pandas", "scikit-learn"}:
                pytest.skip(f"It holds objects of another version of {owner}.")
            return super().find_class(module, name)

    path = Path(__file__).with_name(release) / f"{name.replace(' ', '_')}.pickle"
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", InconsistentVersionWarning)
        return SameDependencies(io.BytesIO(path.read_bytes())).load()


def skip_if_rounding_differs(release, name):
    searches = ("balanced", "SupportPointSplit", "ClusterSplit", "Spatial")
    if differing(release) and any(word in name for word in searches):
        pytest.skip("Its search follows the rounding of the machine that stored it.")


def holds(found, expected):
    """Whether a dict has every stored key with its stored value, at any depth."""
    if isinstance(expected, dict):
        return all(
            holds(found[key], value)
            for key, value in expected.items()
            if key != "format_version"
        )
    if isinstance(expected, list):
        return len(found) == len(expected) and all(map(holds, found, expected))
    return found == expected


@pytest.mark.parametrize(("release", "name", "expected"), pinned("readings"))
def test_a_pickle_opens_and_works(release, name, expected):
    old = opened(release, name)
    again = pickle.loads(pickle.dumps(old))
    assert repr(again) == repr(old)
    assert str(again) == str(old)
    if hasattr(old, "get_params"):
        assert repr(clone(old)) == repr(old)
    if hasattr(old, "to_dict"):
        json.dumps(old.to_dict(), allow_nan=False)
        assert "splitdiag" in old._repr_html_()
        old.plot()
    if hasattr(old, "to_html"):
        assert "<html" in old.to_html()
    skip_if_rounding_differs(release, name)
    assert recipes_0_3.readings(again) == pytest.approx(expected, nan_ok=True)


def test_an_audit_of_format_1_is_whole():
    audit = opened("0.1.0", "failed audit")
    assert (audit.leaks, audit.sound) == (None, False)
    assert holds(audit.to_dict(), stored("0.1.0", "audit.json"))
    for view in (str(audit), audit.to_html(), audit._repr_html_()):
        assert "Kyiv" in view
    assert audit.to_html().count("<svg") == len(audit.flagged_columns)


@pytest.mark.parametrize(("release", "name", "old"), pinned("dicts", RELEASES[1:]))
def test_a_result_gives_the_dict_that_it_gave(release, name, old):
    assert holds(opened(release, name).to_dict(), old)


@pytest.mark.parametrize("release", RELEASES)
def test_stored_details_are_whole(release):
    assert opened(release, "diagnosis").plot_columns().shape == (4,)
    assert "normalized_aic" in opened(release, "performance").reading
    assert opened(release, "called holdout").diagnosis_.n_test == 30
    shifted = recipes.X + 3
    assert opened(release, "estimator on arrays").audit(shifted[:30]).passed is False
    with pytest.raises(sd.SplitError):
        opened(release, "search").predict(shifted)


@pytest.mark.parametrize("release", RELEASES[1:])
def test_stored_leaks_keep_their_example_rows(release):
    assert "<table" in opened(release, "priced leaks")._repr_html_()
    assert "<table" in opened(release, "leaky audit").to_html()


@pytest.mark.parametrize(
    ("name", "word"),
    [
        ("score with a leak", "patient"),
        ("score with a condition", "area"),
        ("leaks with a condition", "area"),
        ("scores of several models", "tight"),
        ("trace of the future", "smooth"),
    ],
)
def test_a_stored_result_still_names_its_subject(name, word):
    old = opened("0.3.0", name)
    assert word in str(old)
    assert word in old._repr_html_()


@pytest.mark.parametrize(("release", "name", "old"), pinned("signatures"))
def test_a_released_call_is_still_valid(release, name, old):
    if "built by hand" in " ".join((getattr(sd, name, None).__doc__ or "").split()):
        pytest.skip("A result is made only by the package.")
    new = signatures()[name]
    positional = [p for p in old if p[1] != "KEYWORD_ONLY"]
    assert new[: len(positional)] == positional
    assert {p[0] for p in old} <= {p[0] for p in new}
    assert {p[0] for p in old if p not in new} <= CORRECTED_DEFAULTS
    assert [p for p in new if p not in old and not p[2]] == []


@cache
def seeded(name):
    return recipes_0_3.SEEDED[name]()


@pytest.mark.parametrize(("release", "name", "expected"), pinned("seeded"))
def test_a_seeded_result_is_unchanged(release, name, expected):
    skip_if_rounding_differs(release, name)
    close = [pytest.approx(v, rel=1e-9) if type(v) is float else v for v in expected]
    assert seeded(name) == close
