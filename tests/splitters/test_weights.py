"""`sample_weight` in the diagnosed splitters."""

import numpy as np
import pandas as pd
import pytest
from tables import assert_rate

import sklearn_splitdiag as sd
from sklearn_splitdiag._diagnosis.holdout import DistanceTest
from sklearn_splitdiag._permutation.settings import Settings
from sklearn_splitdiag._schemes.building import build_scheme
from sklearn_splitdiag._schemes.layout import Holdout
from sklearn_splitdiag._table.dataset import Dataset

QUICK = {"n_simulations": 19, "n_candidates": 20, "random_state": 0}


def survey(n=400, seed=0):
    rng = np.random.default_rng(seed)
    w = rng.lognormal(sigma=1.2, size=n)
    X = pd.DataFrame({"x": rng.normal(size=n), "income": w + rng.random(n), "w": w})
    return X, rng.choice(["a", "b"], n, p=[0.8, 0.2])


@pytest.mark.parametrize(
    "scheme", ["plain", "classes", "continuous", "groups", "labels"]
)
@pytest.mark.parametrize("criterion", ["lambda", "ks", "balanced"])
def test_each_side_has_its_share_of_rows_and_of_weight(criterion, scheme):
    X, y = survey()
    groups = np.arange(400) // 3 if scheme == "groups" else None
    if scheme == "continuous":
        y = X["x"]
    if scheme == "labels":
        y = np.random.default_rng(0).random((400, 6)) < 0.1
    options = QUICK | {"criterion": criterion, "sample_weight": "w"}
    options["stratify"] = scheme not in ("plain", "groups")
    for cv, shares in (
        (
            sd.DiagnosedShuffleSplit(2, test_size=0.2, train_size=0.5, **options),
            (0.5, 0.2),
        ),
        (sd.DiagnosedKFold(4, **options), (0.75, 0.25)),
    ):
        for parts in cv.split(X, y, groups):
            for rows, share in zip(parts, shares, strict=True):
                assert len(rows) / 400 == pytest.approx(share, abs=0.01)
                assert X["w"][rows].sum() / X["w"].sum() == pytest.approx(
                    share, abs=0.01
                )
                if scheme == "classes":
                    assert abs(np.sum(y[rows] == "b") - share * np.sum(y == "b")) <= 1
            assert groups is None or not {*groups[parts[0]]} & {*groups[parts[1]]}


def test_weights_come_back_only_if_they_are_split_too():
    X, y = survey()
    w = X.pop("w")
    assert len(sd.diagnosed_train_test_split(X, y, sample_weight=w, **QUICK)) == 4
    parts = sd.diagnosed_train_val_test_split(X, y, w, sample_weight=w, **QUICK)
    shares = [part.sum() / w.sum() for part in parts[6:]]
    assert shares == pytest.approx([0.7, 0.1, 0.2], abs=0.01)
    splitter = sd.DiagnosedTrainTestSplit(**QUICK)
    by_values = splitter(X, sample_weight=w.tolist())[1]
    by_name = splitter(X.assign(w=w), sample_weight="w")[1]
    pd.testing.assert_frame_equal(by_name, by_values.assign(w=w))


def test_the_null_is_that_of_weighted_splits():
    X, _ = survey(200)
    dataset = Dataset.read(X[["income", "w"]], weights="w")
    layout = Holdout.of(200, 0.25, None, 0.25)
    weighted, plain = (
        build_scheme(layout, None, None, w) for w in (dataset.weights, None)
    )
    settings = Settings.of(0.05, 999, 0, None, False)
    tests = [
        DistanceTest("lambda", dataset.table, s, settings) for s in (weighted, plain)
    ]
    drawn = weighted.draw(400, np.random.default_rng(1)).T
    assert_rate([not tests[0].passes(labels) for labels in drawn], 0.05)
    # Income follows the weights, so it differs far less than in unweighted splits.
    assert all(map(tests[1].passes, drawn))
    cv = sd.DiagnosedShuffleSplit(1, test_size=0.25, sample_weight="w", random_state=0)
    (diagnosis,) = cv.diagnose(X[["income", "w"]])
    assert diagnosis.threshold == pytest.approx(tests[0].judge(drawn[0]).threshold, 0.3)


def test_a_weight_too_large_to_share_draws_a_warning():
    X, _ = survey()
    X.loc[0, "w"] = X["w"].sum()
    _, test = sd.diagnosed_train_test_split(X, sample_weight="w", **QUICK)
    assert test["w"].sum() / X["w"].sum() == pytest.approx(0.25, abs=0.01)
    with pytest.warns(sd.SplitWarning, match="one row holds 50%"):
        sd.DiagnosedKFold(sample_weight="w", **QUICK).split(X)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"sample_weight": "x"}, "sample_weight is negative"),
        ({"sample_weight": [np.nan] + [1] * 399}, "missing for 1 .* position 0"),
        ({"sample_weight": np.ones(399)}, "sample_weight has 399 rows"),
        ({"sample_weight": np.zeros(400)}, "0 for every row"),
        ({"sample_weight": "w", "time": "x"}, "cannot be used with time="),
        ({"sample_weight": "w", "shuffle": False}, "cannot be used with shuffle=False"),
    ],
)
def test_errors_name_the_cause(options, message):
    with pytest.raises(ValueError, match=message):
        sd.diagnosed_train_test_split(survey()[0], **options)


def test_a_cross_validator_takes_only_a_column():
    X, _ = survey()
    with pytest.raises(ValueError, match="must name a column"):
        sd.DiagnosedKFold(sample_weight=X["w"]).split(X)


@pytest.mark.parametrize("spell", [np.asarray, list, pd.array])
def test_a_mask_weighs_as_its_zeros_and_ones(spell):
    mask = np.arange(20) % 3 > 0
    dataset = Dataset.read(np.arange(20.0)[:, None], weights=spell(mask))
    assert dataset.weights.tolist() == (1.0 * mask).tolist()
