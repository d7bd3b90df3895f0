"""Siblings are found without their id. Smooth signal and clusters are no leak."""

from functools import partial

import numpy as np
import pytest
from leaky import causes, held_out, panel, search, split
from scipy.stats import spearmanr
from sklearn import datasets
from sklearn.metrics import adjusted_rand_score
from tables import real

from sklearn_splitdiag._leaks import similarity as module
from sklearn_splitdiag._leaks.related.siblings import find_siblings
from sklearn_splitdiag._leaks.shared import whole_table
from sklearn_splitdiag._leaks.similarity import Similarity, independent_rows
from sklearn_splitdiag._table.dataset import Dataset
from sklearn_splitdiag._table.model import Column


def similarity_of(X):
    return Similarity.of([Column(i, "number", values) for i, values in enumerate(X.T)])


def test_similarity_starts_as_the_surprise_of_the_rows_between():
    rng = np.random.default_rng(0)
    X = np.column_stack([rng.normal(size=40), rng.integers(4, size=40)])
    similarity, rows = similarity_of(X), np.arange(40)

    def literal(a, b):
        between = (np.minimum(a, b) <= X) & (np.maximum(a, b) >= X)
        return -np.log(between.mean(axis=0)).sum()

    expected = np.array([[literal(a, b) for b in X] for a in X])
    scores = similarity.between(rows[:, None], rows[None])
    assert scores == pytest.approx(expected, abs=module._STEP)
    np.fill_diagonal(scores, -np.inf)
    assert similarity.nearest(rows, 5)[1] == pytest.approx(-np.sort(-scores)[:, :5])


def test_a_table_without_clumps_keeps_the_columns_and_their_correlations():
    X = panel(40, 50)[0].to_numpy()
    X = np.column_stack([X, X[:, 0] + X[:, 1] > 1])
    drawn = independent_rows(X)
    assert np.array_equal(np.sort(drawn, axis=0), np.sort(X, axis=0))
    assert spearmanr(drawn[:, :5])[0] == pytest.approx(spearmanr(X[:, :5])[0], abs=0.12)


def test_siblings_leak_unless_they_are_kept_together():
    X, y, ids = panel()
    leaks = search(*split(X, y))
    assert causes(leaks) == [("neighbours", None)]
    assert (ids[leaks.pairs["test_row"]] == ids[leaks.pairs["train_row"]]).all()
    assert not search(*held_out(X, y, ids)).found


@pytest.mark.parametrize(("n_entities", "size"), [(30, 20), (40, 60)])
def test_large_entities_are_siblings_too(n_entities, size):
    X, y, ids = panel(n_entities, size, noise=0.15)
    assert causes(search(*split(X, y))) == [("neighbours", None)]
    assert not search(*held_out(X, y, ids)).found


def test_siblings_of_one_class_are_found_among_columns_of_noise():
    X, _, ids = panel(noise=0.1)
    X = np.hstack([X, np.random.default_rng(1).normal(size=(400, 4))])
    assert causes(search(*split(X, ids * 7 % 11 < 5))) == [("neighbours", None)]


def test_groups_that_part_some_siblings_are_no_excuse():
    X, y, ids = panel(300, 4)
    groups = np.where(ids < 150, ids, 300 + np.arange(len(ids)))
    test = np.random.default_rng(0).random(groups.max() + 1)[groups] < 0.2
    passed = {"groups_train": groups[~test], "groups_test": groups[test]}
    leaks = search(X[~test], X[test], y[~test], y[test], **passed)
    assert causes(leaks) == [("neighbours", None)]


def test_a_long_table_is_searched_from_a_sample():
    X, y, ids = panel(3000, 5, noise=0.01)
    assert causes(search(*split(X, y))) == [("neighbours", None)]
    assert causes(search(*split(X.assign(q=ids), y))) == [("column", "q")]


def waves(n_samples, random_state):
    X = np.random.default_rng(random_state).uniform(-3, 3, (n_samples, 4))
    return X, np.sin(2 * X[:, 0]) * np.cos(2 * X[:, 1])


def product(n_samples, random_state):
    X = np.random.default_rng(random_state).normal(size=(n_samples, 3))
    return X, X[:, 0] * X[:, 1]


@pytest.mark.parametrize(
    "make",
    [
        datasets.make_friedman1,
        datasets.make_swiss_roll,
        partial(datasets.make_circles, noise=0.1),
        waves,
        product,
    ],
)
def test_smooth_signal_is_no_leak(make):
    assert not search(*split(*make(n_samples=800, random_state=0))).found


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize(
    "make",
    [
        datasets.make_classification,
        partial(datasets.make_classification, n_features=6, n_informative=4),
        partial(datasets.make_blobs, n_features=4, centers=10, cluster_std=2),
    ],
)
def test_clusters_of_independent_rows_are_no_leak(make, seed):
    assert not search(*split(*make(n_samples=1000, random_state=seed))).found


@pytest.mark.parametrize("n_rows", [600, 1797])
def test_digits_are_no_leak(n_rows):
    X, y = datasets.load_digits(return_X_y=True)
    assert not search(*split(X[:n_rows], y[:n_rows])).found
    assert rank(X[:n_rows], y[:n_rows]) is None


def siblings_of(X, y):
    with np.errstate(all="ignore"):
        return find_siblings(whole_table(Dataset.read(X, y)))


def rank(X, y):
    siblings = siblings_of(X, y)
    return siblings and ("finding" if siblings.is_certain else "condition")


@pytest.mark.parametrize(
    ("table", "expected"),
    [
        # Package, table, y and the id, if there is one.
        ("AER Grunfeld invest firm", "finding"),
        ("plm EmplUK emp firm", "finding"),
        ("plm Parity is country", "finding"),
        ("gapminder gapminder lifeExp country", "condition"),
        ("AER Fatalities afatal state", "condition"),
        ("ISLR Auto mpg", None),
        ("mosaicData SaratogaHouses price", None),
        ("ISLR Credit Balance", None),
        ("modeldata ames Sale_Price", "condition"),
        ("AER CASchools math", None),
    ],
)
def test_real_panels_have_siblings_and_other_tables_none(table, expected):
    package, name, target, *ids = table.split()
    X = real(package, name).drop(columns=ids)
    assert rank(X.drop(columns=target), X[target]) == expected


@pytest.mark.parametrize(
    ("count", "expected"),
    [(2, None), (8, "condition"), (12, "condition"), (30, "finding")],
)
def test_only_many_large_sources_are_beyond_doubt(count, expected):
    rng, ids = np.random.default_rng(0), np.arange(720) % count
    X = rng.normal(size=(count, 20))[ids] + rng.normal(0, 0.5, (720, 20))
    assert rank(X, ids % 2) == expected


def test_a_few_sources_are_a_condition_that_their_groups_close():
    rng, ids = np.random.default_rng(1), np.arange(480) % 12
    X = rng.normal(size=(12, 15))[ids] + rng.normal(0, 0.4, (480, 15))
    leaks = search(*split(X, ids % 2))
    assert not leaks.found
    assert leaks.conditions == ("new rows come from the same sources as these",)
    assert adjusted_rand_score(siblings_of(X, ids % 2).groups, ids) > 0.95
    assert not search(*held_out(X, ids % 2, ids)).conditions


def test_an_exact_function_on_a_surface_is_at_most_a_condition():
    assert rank(*datasets.make_swiss_roll(800, random_state=0)) == "condition"


def test_a_source_that_the_pilot_can_memorise_is_found():
    rng, ids = np.random.default_rng(0), np.arange(500) % 50
    X = (rng.random((50, 300)) < 0.1)[ids] ^ (rng.random((500, 300)) < 0.02)
    assert rank(X, rng.normal(size=50)[ids] + rng.normal(0, 0.5, 500)) == "finding"


def test_an_honest_rare_class_in_a_panel_has_no_siblings():
    X = real("AER", "Grunfeld").drop(columns="firm")
    line = X["value"] / X["value"].std() + np.random.default_rng(0).normal(0, 0.5, 220)
    assert rank(X, line > line.quantile(0.93)) is None


def test_siblings_do_not_depend_on_units_or_order():
    X = real("MASS", "Boston")
    y, rng = X.pop("medv"), np.random.default_rng(0)
    rows, columns = rng.permutation(len(X)), rng.permutation(X.shape[1])
    other = X.assign(crim=1000 * X["crim"], rm=X["rm"] / 7).iloc[rows, columns]
    first, second = siblings_of(X, y), siblings_of(other, 2.5 * y.iloc[rows])
    harms = [each.links.agreement(each.residuals).harm for each in (first, second)]
    assert harms[0] == pytest.approx(harms[1], abs=0.01)
    assert first.is_certain == second.is_certain


def test_two_columns_cannot_show_siblings():
    X, y, _ = panel(noise=0.01)
    assert rank(X[["a", "b"]], y) is None


def test_sources_that_the_plain_pilot_memorises_are_a_condition():
    rng, ids = np.random.default_rng(0), np.repeat(np.arange(8), 100)
    X = rng.normal(size=(8, 10))[ids] + rng.normal(0, 0.5, (800, 10))
    assert rank(X, ids % 2) == "condition"


def test_columns_that_bend_together_make_no_clumps():
    X = real("ggplot2", "diamonds").sample(3000, random_state=0)
    assert rank(X.drop(columns="price"), X["price"]) is None


@pytest.mark.parametrize(("size", "width"), [(3, 30), (30, 3)])
def test_siblings_are_found_where_noise_hides_them_or_the_pilot_fits_them(size, width):
    rng, ids = np.random.default_rng(0), np.arange(1200) // size
    traits, effects = rng.normal(size=(400, 33 - width)), rng.normal(0, 2, 400)
    X = np.c_[traits[ids], rng.normal(size=(1200, width))]
    assert rank(X, effects[ids] + rng.normal(0, 0.5, 1200)) == "finding"
