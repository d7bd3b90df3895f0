"""What is said of an entity or a clock: a finding, a condition or nothing."""

import numpy as np
import pandas as pd
import pytest
from leaky import causes, panel, search, split
from scipy.linalg import hadamard
from tables import real

from sklearn_splitdiag._leaks.related import entities, time
from sklearn_splitdiag._schemes.split import Split
from sklearn_splitdiag._table.dataset import Dataset

FINDING, CONDITION = ["evident"], ["possible"]


def ranks(X, y, is_test=None, kinds=(entities, time)):
    rng = np.random.default_rng(9)
    is_test = rng.random(len(y)) < 0.2 if is_test is None else is_test
    sides = np.flatnonzero(~is_test), np.flatnonzero(is_test)
    given = Split(Dataset.read(pd.DataFrame(X), y), *sides)
    with np.errstate(all="ignore"):
        said = [each for kind in kinds for each in kind.look(given, rng)]
    return [each.certainty for each in said if hasattr(each, "certainty")]


def grouped(sizes, effect=1.5, seed=0):
    """Give a column, a y with an effect of each entity, and the entities."""
    rng = np.random.default_rng(seed)
    ids = np.repeat(np.arange(len(sizes)), sizes)
    x, noise = rng.normal(size=(2, len(ids)))
    effects = rng.permutation(np.linspace(-1.7, 1.7, len(sizes)))
    return x, x + effect * effects[ids] + noise, ids


@pytest.mark.parametrize(
    ("sizes", "expected"),
    [
        ([40] * 4, []),
        ([40] * 5, CONDITION),
        ([10] * 12, CONDITION),
        ([10] * 24, FINDING),
        ([60] * 24, CONDITION),
        ([4, 6, 8, 10, 12] * 6, CONDITION),
        ([4, 6, 8, 10, 12] * 9, FINDING),
    ],
)
def test_many_small_entities_are_a_finding_and_others_a_condition(sizes, expected):
    x, y, ids = grouped(sizes)
    assert ranks({"x": x, "q": ids.astype(str)}, y) == expected


@pytest.mark.parametrize(
    ("name", "sizes", "noise", "expected"),
    [
        ("q", [40] * 12, 1.0, FINDING),
        ("q", [40] * 12, 1.7, CONDITION),
        ("q", [40] * 6, 0.5, CONDITION),
        ("q", [30] * 11 + [90], 0.5, CONDITION),
        ("month", [40] * 12, 0.5, CONDITION),
    ],
)
def test_a_few_entities_are_a_finding_if_they_have_traits(name, sizes, noise, expected):
    x, y, ids = grouped(sizes)
    trait = np.linspace(-1.6, 1.6, len(sizes))[ids]
    trait += np.random.default_rng(1).normal(0, noise, len(ids))
    X = {"x": x, "trait": trait, name: [f"e{i}" for i in ids]}
    assert ranks(X, y) == expected


@pytest.mark.parametrize("first", [1, 1901, 10**9])
def test_ids_leak_wherever_their_numbers_start(first):
    x, y, ids = grouped([5] * 100)
    assert ranks({"x": x, "store": ids + first}, y) == FINDING


@pytest.mark.parametrize(("effect", "expected"), [(0.6, CONDITION), (1.3, FINDING)])
def test_a_quantity_must_tell_much_to_stand_in_for_an_id(effect, expected):
    x, y, ids = grouped([8] * 150, effect)
    area = np.random.default_rng(1).lognormal(size=150)[ids]
    assert ranks({"x": x, "area": area}, y) == expected


@pytest.mark.parametrize(("smooth", "expected"), [(0.9, FINDING), (2.6, [])])
def test_what_the_next_values_share_is_a_curve(smooth, expected):
    x, y, ids = grouped([20] * 120, 1)
    y += smooth * np.sqrt(2) * np.sin(ids / 3)
    assert ranks({"x": x, "q": ids}, y, kinds=[entities]) == expected


@pytest.mark.parametrize(("n_odd", "expected"), [(2, CONDITION), (4, FINDING)])
def test_a_few_odd_values_of_a_number_make_no_entity(n_odd, expected):
    x, y, ids = grouped([30] * 60, 0)
    y += 2.5 * np.isin(ids, [7, 23, 41, 52][:n_odd])
    assert ranks({"x": x, "q": ids}, y, kinds=[entities]) == expected


@pytest.mark.parametrize(("size", "n_values"), [(75, 61), (150, 60)])
def test_a_default_is_no_value_of_an_entity(size, n_values):
    x, y, ids = grouped([size] + [5] * 60)
    sides = split(pd.DataFrame({"x": x, "q": ids.astype(str)}), y)
    given = Split.holdout(Dataset.of_sides(sides[:2], sides[2:]))
    assert [each.n_values for each in entities.entities_of(given)] == [n_values]


@pytest.mark.parametrize(("n_pairs", "expected"), [(70, []), (150, FINDING)])
def test_a_tenth_of_the_rows_must_repeat_a_name(n_pairs, expected):
    x, y, ids = grouped([2] * n_pairs + [1] * (2000 - 2 * n_pairs), 3)
    assert ranks({"x": x, "q": [f"e{i}" for i in ids]}, y) == expected


@pytest.mark.parametrize("is_cut", [False, True])
@pytest.mark.parametrize(
    ("package", "item", "id_", "used"),
    [
        ("AER", "Guns", "state", ["population", "density", "income"]),
        ("Ecdat", "Produc", "state", ["pcap", "util", "emp"]),
    ],
)
def test_a_panel_with_an_honest_y_has_no_finding(package, item, id_, used, is_cut):
    X = real(package, item)
    line = ((X[used] - X[used].mean()) / X[used].std()) @ [1, -0.7, 0.5]
    y = line / line.std() + np.random.default_rng(0).normal(0, 0.5, len(X))
    assert id_ in X
    assert ranks(X, (y > y.quantile(0.93)) if is_cut else y) in ([], CONDITION)


def test_a_panel_that_only_one_pilot_sees_is_named_as_a_condition():
    X = real("AER", "Fatalities")
    assert ranks(X, X.pop("afatal"), kinds=[entities]) == CONDITION


def test_whole_year_ages_with_few_events_are_no_entity():
    rng = np.random.default_rng(0)
    for _ in range(10):
        X = {"age": rng.integers(20, 95, 300), "x": rng.normal(size=300)}
        assert ranks(X, rng.permutation(300) < 9) == []


def test_an_accepted_column_excuses_its_own_entity_and_no_finer_one():
    X, y, ids = panel(noise=5)
    X = X.assign(patient=ids, label=[f"p{i}" for i in ids], ward=(ids // 8).astype(str))
    assert not search(*split(X, y), accept=["label"]).found
    assert search(*split(X, y), accept=["ward"]).found


def walk(n=800):
    x, noise, steps = np.random.default_rng(0).normal(size=(3, n))
    return x, x + noise + steps.cumsum() / 2


@pytest.mark.parametrize("unit", [1, 60, 0.37])
@pytest.mark.parametrize(("name", "expected"), [("t", FINDING), ("q", CONDITION)])
def test_a_number_along_which_y_wanders_may_be_a_time(name, expected, unit):
    x, y = walk()
    assert ranks({"x": x, name: unit * np.arange(len(y))}, y) == expected


@pytest.mark.parametrize(
    "curve", [lambda v: (v - 12) ** 2, lambda v: 4 * (v > 12.4), np.sin]
)
@pytest.mark.parametrize("name", ["protime", "reaction_time", "salary"])
def test_a_curve_of_a_measurement_is_no_clock_whatever_its_name(name, curve):
    x, noise, z = np.random.default_rng(0).normal(size=(3, 1000))
    values = (12 + 1.5 * z).round(2)
    assert ranks({"x": x, name: 6000 * values}, x + noise / 2 + curve(values)) == []


@pytest.mark.parametrize(
    "curve", [lambda t: 4 * (t > 0.37), lambda t: 3 * np.sin(14 * t)]
)
def test_a_curve_of_an_even_number_named_as_a_time_is_a_condition(curve):
    x, noise = np.random.default_rng(0).normal(size=(2, 3000))
    t = np.linspace(0, 1, 3000)
    assert ranks({"x": x, "t": t}, x + noise / 2 + curve(t)) == CONDITION


def test_a_date_in_several_columns_is_a_condition_whose_cure_runs():
    x, y = walk(360)
    dates = pd.date_range("2021", periods=360)
    X, y = pd.DataFrame({"day": dates.day, "x": x, "month": dates.month}), pd.Series(y)
    sides = split(X, y)
    given = Split.holdout(Dataset.of_sides(sides[:2], sides[2:]))
    with np.errstate(all="ignore"):
        (found,) = time.look(given, np.random.default_rng(0))
    assert found.condition == "new rows do not come later in `month` and `day`"
    assert eval(found.change.keywords["time"], {"X": X}).is_monotonic_increasing


@pytest.mark.parametrize(("n_mixed", "expected"), [(25, []), (55, FINDING)])
def test_a_quarter_of_the_test_rows_must_lie_between_training_rows(n_mixed, expected):
    x, y = walk()
    is_test = np.arange(800) >= 640 + n_mixed
    is_test[5 : 11 * n_mixed : 11] = True
    X = {"x": x, "date": pd.date_range("2020", periods=800)}
    assert ranks(X, y, is_test) == expected


def test_days_that_are_held_out_whole_leak_only_what_outlasts_a_day():
    x, y, days = grouped([4] * 300)
    X, is_test = {"x": x, "date": pd.to_datetime(days, unit="D")}, days % 5 == 2
    assert ranks(X, y) == FINDING
    assert ranks(X, y, is_test) == []
    assert ranks(X, y + walk(300)[1][days], is_test) == FINDING


def test_a_timestamp_with_many_rows_a_tick_is_a_time_in_a_long_table():
    x, y, ticks = grouped([15] * 2000, 0.3)
    drift = np.convolve(
        np.random.default_rng(1).normal(size=2000), np.ones(9) / 3, "same"
    )
    assert ranks({"x": x, "q": 3600 * ticks}, y + drift[ticks]) == CONDITION


@pytest.mark.parametrize(("share", "expected"), [(0.015, True), (0.1, False)])
def test_a_column_is_nested_in_another_up_to_a_few_mistyped_rows(share, expected):
    inner = np.arange(1000) // 10
    outer = np.where(np.arange(1000) % 10 == 0, -1, inner // 5)
    outer[int(share * 9000) :] = inner[int(share * 9000) :] // 5
    assert entities.is_nested(inner, outer) == expected


@pytest.mark.parametrize(
    ("n_values", "n_used", "expected"), [(8, 2, CONDITION), (8, 4, FINDING)]
)
def test_a_few_entities_are_explained_by_a_quarter_as_many_traits(
    n_values, n_used, expected
):
    _, y, ids = grouped([100] * n_values, 0)
    traits = hadamard(n_values)[ids, 1:] + np.random.default_rng(1).normal(
        0, 0.01, (len(ids), n_values - 1)
    )
    X = pd.DataFrame(traits).add_prefix("trait").assign(patient=ids)
    y = y + traits[:, :n_used] @ np.array([3, 2.2, 1.9, 1.5])[:n_used]
    assert ranks(X, y, kinds=[entities]) == expected


def test_swings_that_last_a_twentieth_of_the_table_are_wandering():
    x, noise = np.random.default_rng(0).normal(size=(2, 4000))
    t = np.linspace(0, 1, 4000)
    assert ranks({"x": x, "t": t}, x + noise + 1.5 * np.sin(65 * t)) == FINDING


@pytest.mark.parametrize("n_shops", [1, 6])
def test_columns_that_follow_from_the_date_do_not_hide_it(n_shops):
    x, y, days = grouped([n_shops] * 360, 0)
    dates = pd.to_datetime(days, unit="D")
    X = pd.DataFrame({"x": x, "date": dates, "week": (days // 7).astype(str)})
    X["season"] = (days // 60).astype(str)
    if n_shops > 1:
        X["price"] = np.random.default_rng(1).random(72)[days // 5]
    assert causes(search(*split(X, y + 2 * walk(360)[1][days]))) == [("time", "date")]


def test_made_up_training_rows_make_no_entity_of_a_category():
    rng = np.random.default_rng(0)
    X = pd.DataFrame({"x": rng.normal(size=1500), "q": rng.integers(200, size=1500)})
    y, is_test = rng.random(1500) < 0.1, np.arange(1500) < 300
    copied = np.flatnonzero(y & ~is_test).repeat(8)
    made = X.iloc[copied].assign(x=lambda t: t["x"] + rng.normal(0, 0.5, len(t)))
    train = pd.concat([X[~is_test], made]).astype({"q": str})
    leaks = search(
        train, X[is_test].astype({"q": str}), np.r_[y[~is_test], y[copied]], y[is_test]
    )
    assert "column" not in leaks.findings["kind"].tolist()
