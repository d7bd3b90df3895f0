"""Each kind is found once where it is planted, and not in its honest twin."""

import numpy as np
import pandas as pd
import pytest
from leaky import (
    causes,
    held_out,
    imbalanced,
    independent,
    oversampled,
    panel,
    search,
    split,
    survey,
    texts,
)
from scipy import sparse
from sklearn import datasets
from sklearn.neighbors import NearestNeighbors, kneighbors_graph
from sklearn.preprocessing import scale
from tables import real

from sklearn_splitdiag import find_groups
from sklearn_splitdiag._leaks.copies.exact import copies_in_table
from sklearn_splitdiag._leaks.shared import near_copies_within, whole_table
from sklearn_splitdiag._table.dataset import Dataset


@pytest.mark.parametrize(
    ("interpolate", "kind"), [(False, "copies"), (True, "near_copies")]
)
def test_resampling_leaks_before_the_split_and_not_after(interpolate, kind):
    X, y = imbalanced()
    assert causes(search(*split(*oversampled(X, y, interpolate)))) == [(kind, None)]
    X_train, X_test, y_train, y_test = split(X.to_numpy(), y.to_numpy())
    X_train, y_train = oversampled(X_train, y_train, interpolate)
    assert not search(X_train, X_test, y_train, y_test).found


@pytest.mark.parametrize("seed", range(3))
def test_oversampling_is_seen_among_rows_that_repeat_by_nature(seed):
    X, y = survey(seed=seed)
    leaks = search(*split(*oversampled(X, y)))
    assert causes(leaks) == [("copies", None)]
    assert "unusual rows" in str(leaks)
    assert "resample the training" in " ".join(
        str(search(*split(*oversampled(X, y, True)))).split()
    )
    X_train, X_test, y_train, y_test = split(X, y)
    assert not search(X_train, X_test, y_train, y_test).found
    X_train, y_train = oversampled(X_train, y_train)
    assert not search(X_train, X_test, y_train, y_test).found


def test_copies_are_counted_exactly_and_paired_by_the_users_index():
    X, _ = independent()
    train, test = X[:300], pd.concat([X[300:], X[:25].set_axis(range(1000, 1025))])
    leaks = search(train.assign(id=range(300)), test.assign(id=range(300, 425)))
    assert leaks.findings["share"].tolist() == [25 / 125]
    assert len(leaks.pairs) == 10
    assert (leaks.pairs["test_row"] - leaks.pairs["train_row"] == 1000).all()


@pytest.mark.parametrize(
    "code",
    [
        lambda X: X,
        pd.get_dummies,
        lambda X: sparse.csr_array(pd.get_dummies(X).to_numpy(float)),
    ],
)
def test_a_table_of_few_distinct_rows_has_no_copies(code):
    rng = np.random.default_rng(0)
    X = pd.DataFrame(
        {
            name: rng.integers(k, size=1500).astype(str)
            for name, k in zip("abc", (2, 4, 70), strict=True)
        }
    )
    leaks = search(*split(code(X), rng.integers(2, size=1500)))
    assert not leaks.found


def test_one_very_common_row_is_no_copy():
    X, y = independent()
    X[:150], y[:150] = 0, 0
    assert "copies" not in set(search(*split(X, y)).findings["kind"])


def test_noisy_images_are_near_copies_of_their_originals():
    X, y = datasets.load_digits(return_X_y=True)
    images = X[:500].reshape(-1, 8, 8)
    noisy = images[:20] + np.random.default_rng(0).normal(0, 0.5, (20, 8, 8))
    leaks = search(
        images[:400],
        np.vstack([noisy, images[400:]]),
        y[:400],
        np.r_[y[:20], y[400:500]],
    )
    assert causes(leaks) == [("near_copies", None)]
    assert leaks.findings["share"][0] == pytest.approx(20 / 120, abs=0.02)
    assert leaks.pairs["test_row"].equals(leaks.pairs["train_row"])


def test_a_product_of_columns_is_no_interpolation():
    rng = np.random.default_rng(0)
    x, group = rng.normal(size=600), rng.integers(3, size=600)
    assert not search(
        *split(np.column_stack([x, x * (group == 1), x * (group == 2)]))
    ).found


@pytest.mark.parametrize("edit", [str.upper, lambda text: "other" + text[5:]])
def test_edited_texts_are_near_copies(edit):
    every = texts()
    assert not search(every[:240], every[240:]).found
    leaks = search(every[:240], [*map(edit, every[:6]), *every[246:]])
    assert leaks.findings[["kind", "share"]].to_numpy().tolist() == [
        ["near_copies", 0.1]
    ]
    assert leaks.pairs["test_row"].equals(leaks.pairs["train_row"])


def test_sparse_rows_have_copies_and_near_copies():
    X = sparse.csr_array(sparse.random(300, 500, density=0.04, random_state=0))
    assert not search(X[:240], X[240:]).found
    assert causes(search(X[:240], X[230:])) == [("copies", None)]
    assert causes(search(X[:240], X[230:] * 1.01)) == [("near_copies", None)]


def test_honest_tables_are_seldom_flagged():
    makers = independent, imbalanced
    assert (
        sum(search(*split(*makers[seed % 2](120, seed))).found for seed in range(30))
        <= 1
    )


def test_two_causes_are_two_findings():
    X, y, ids = panel()
    found = causes(search(*split(X.assign(q=ids, r=2 * y), y)))
    assert found == [("target", "r"), ("column", "q")]


@pytest.mark.parametrize("n_sides", [2, 4])
def test_groups_on_both_sides_are_one_finding(n_sides):
    X, y, ids = panel()
    *sides, train, test = split(X.assign(q=ids), y, ids)
    assert causes(search(*sides[:n_sides], groups_train=train, groups_test=test)) == [
        ("column", "q")
    ]


def test_repeated_descriptions_beside_other_text_are_no_near_copies():
    every = texts()
    X = pd.DataFrame({"title": every, "medium": np.resize(texts(40, seed=1), 300)})
    assert not search(*split(X)).found


@pytest.mark.parametrize("start", range(0, 1000, 104))
def test_a_series_that_wanders_off_copies_nothing(start):
    rates = real("Ecdat", "Garch")[start : start + 934]
    assert not search(rates[:747], rates[747:], time="date").found


def test_interpolation_that_was_cast_back_to_integers_is_found():
    X, y = imbalanced()
    X = (20 * X).round().to_numpy()
    X_made, y_made = oversampled(X, y, interpolate=True)
    assert causes(search(*split(X_made.astype(int), y_made))) == [("near_copies", None)]
    kept = np.r_[np.flatnonzero(y), np.flatnonzero(y == 0)[: y.sum()]]
    leaks = search(*split(X[kept], y[kept]))
    assert not leaks.found
    assert any("oversampled" in condition for condition in leaks.conditions)


@pytest.mark.parametrize("seed", range(4))
def test_rows_made_up_in_training_are_no_siblings(seed):
    X, y = imbalanced(200, seed)
    X = X.to_numpy()
    X_train, X_test, y_train, y_test = split(X, y.to_numpy())
    X_train, y_train = oversampled(X_train, y_train, interpolate=True)
    assert not search(X_train, X_test, y_train, y_test).found


def test_lines_in_training_that_pass_by_test_rows_are_no_leak():
    X = real("AER", "DoctorVisits")[:3000]
    y = (X.pop("gender") == "male") & (X["age"] < 0.5)
    X = pd.get_dummies(X).to_numpy(float)
    X_train, X_test, y_train, y_test = split(X, y.to_numpy(int))
    X_train, y_train = oversampled(X_train, y_train, interpolate=True)
    leaks = search(X_train, X_test, y_train, y_test)
    assert "near_copies" not in leaks.findings["kind"].tolist()


def sequences(letters, length, n=300):
    return np.random.default_rng(0).choice(list(letters), (n, length))


@pytest.mark.parametrize(
    ("letters", "length", "every"),
    [
        ("ACGT", 20, 20),
        ("ACGT", 50, 25),
        ("acgu", 400, 12),
        ("ACDEFGHIKLMNPQRSTVWY", 80, 8),
    ],
)
@pytest.mark.parametrize("beside_numbers", [False, True])
def test_sequences_have_copies_and_near_copies(letters, length, every, beside_numbers):
    rows = sequences(letters, length)

    def found(test):
        X = pd.DataFrame({"dna": [*map("".join, np.vstack([rows[:240], test]))]})
        X = X.assign(x=np.arange(300) % 240 % 7) if beside_numbers else X
        return search(X[:240], X[240:])

    assert not found(rows[240:]).found
    assert causes(found(np.vstack([rows[:9], rows[249:]]))) == [("copies", None)]
    mutated = rows[:9].copy()
    mutated[:, ::every] = rows[240:249, ::every]
    mutated[:, 0] = "n"
    leaks = found(np.vstack([np.roll(mutated, 2, axis=1), rows[249:]]))
    assert causes(leaks) == [("near_copies", "dna")]
    assert (leaks.pairs["test_row"] - leaks.pairs["train_row"] == 240).all()


def test_large_families_of_sequences_are_near_copies():
    family = np.arange(600) % 30
    rows, noise = sequences("ACGT", 200, 30)[family], sequences("CGTA", 200, 600)
    is_changed = np.random.default_rng(1).random(rows.shape) < 0.06
    X = [*map("".join, np.where(is_changed, noise, rows))]
    assert causes(search(*split(X))) == [("near_copies", None)]
    assert not search(*held_out(np.array(X), family % 2, family)).found


def test_names_and_ids_are_no_sequences():
    rng = np.random.default_rng(0)
    X, y = independent()
    ids = [rng.bytes(16).hex() for _ in range(450)]
    rows = np.r_[0:400, 0:50]
    X, y = X.iloc[rows].assign(key=ids), y.iloc[rows]
    assert causes(search(*split(X, y))) == [("copies", None)]


def test_a_few_copies_count_only_if_the_split_put_them_across():
    X, y = (part.to_numpy(copy=True) for part in independent(5000))
    X[-8:], y[-8:] = X[:8], y[:8]
    leaks = search(X[:4000], X[4000:], y[:4000], y[4000:])
    assert leaks.findings[["kind", "share"]].to_numpy().tolist() == [["copies", 0.008]]
    assert not search(*split(X, y)).found


@pytest.mark.parametrize("interpolate", [False, True])
def test_a_resampled_training_side_puts_no_natural_repeats_across(interpolate):
    X_train, X_test, y_train, y_test = split(*survey())
    X_train, y_train = oversampled(X_train, y_train, interpolate)
    assert not search(X_train, X_test, y_train, y_test).found


def test_people_who_answer_the_same_questions_are_no_copies():
    rng = np.random.default_rng(0)
    questions = rng.normal(size=(60, 4))[rng.integers(60, size=900)]
    answers = (questions[:, 0] + rng.normal(size=900) > 0).astype(int)
    assert "copies" not in dict(causes(search(*split(questions, answers))))


def test_a_column_less_its_groups_mean_is_no_interpolation():
    rng, school = np.random.default_rng(0), np.arange(2000) // 25
    own, means = rng.normal(size=2000), rng.normal(size=80)[school]
    X, y = np.c_[own, own - means, 0.2 * means], own + rng.normal(size=2000)
    assert "near_copies" not in dict(causes(search(*split(X, y))))


def games(n=500, seed=0):
    """Give two teams' traits side by side, and by how much the first won."""
    rng = np.random.default_rng(seed)
    traits, (a, b) = rng.normal(size=(300, 3)), rng.integers(300, size=(2, n))
    margin = traits[a, 0] - traits[b, 0] + rng.normal(size=n)
    return traits[a], traits[b], margin


@pytest.mark.parametrize("target", [np.abs, np.positive, lambda margin: margin > 0])
def test_mirrored_pairs_are_near_copies(target):
    a, b, margin = games()
    X = scale(np.r_[np.c_[a, b, a - b], np.c_[b, a, b - a]])
    y = target(np.r_[margin, -margin])
    leaks = search(*split(X, y))
    assert causes(leaks) == [("near_copies", None)]
    assert "(b, a)" in " ".join(str(leaks).split())
    groups = find_groups(X, y)
    assert np.mean(groups[:500] == groups[500:]) > 0.95
    assert "near_copies" not in dict(causes(search(*split(X[:500], y[:500]))))


def test_mirrored_names_are_near_copies_only_if_y_follows():
    rng = np.random.default_rng(0)
    a, b = np.char.add("drug ", rng.integers(150, size=(2, 400)).astype(str))
    X, y = pd.DataFrame({"a": [*a, *b], "b": [*b, *a]}), rng.normal(size=800)
    assert causes(search(*split(X, np.tile(y[:400], 2)))) == [("near_copies", None)]
    assert not search(*split(X, y)).found


def test_answers_on_one_scale_are_no_mirror_images():
    X = np.random.default_rng(0).integers(1, 6, (800, 8))
    assert "near_copies" not in dict(causes(search(*split(X, X.sum(axis=1) > 24))))
    assert not search(*split(X)).found


def test_a_precomputed_graph_has_no_near_copies():
    X, y = datasets.make_blobs(300, 3, centers=2, random_state=0)
    graph = kneighbors_graph(X[:240], 30, mode="distance")
    rows = NearestNeighbors().fit(X[:240]).kneighbors_graph(X[240:], 30, "distance")
    assert "near_copies" not in dict(causes(search(graph, rows, y[:240], y[240:])))


@pytest.mark.parametrize(
    ("package", "name", "target"),
    [("openintro", "gdp_countries", "year_2010"), ("reshape2", "tips", "size")],
)
def test_round_numbers_that_line_up_are_no_interpolation(package, name, target):
    X = real(package, name).select_dtypes("number").dropna(subset=target)
    leaks = search(*split(X.drop(columns=target), X[target]))
    assert "near_copies" not in dict(causes(leaks))


def test_one_quantity_in_three_units_is_no_interpolation():
    x = np.random.default_rng(0).normal(size=500)
    assert "Interpolated" not in str(search(*split(np.c_[x, 1.8 * x + 32, x + 273])))


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_interpolation_shows_in_any_units_and_without_y(dtype):
    X = oversampled(*imbalanced(), interpolate=True)[0] * [1e4, 1, 1, 1e-3, 5]
    assert causes(search(*split(X.astype(dtype)))) == [("near_copies", None)]


@pytest.mark.parametrize("seed", range(3))
def test_partial_oversampling_of_coarse_columns_is_found(seed):
    X = real("medicaldata", "indo_rct")
    y = X["outcome"].str.startswith("1").to_numpy()
    X = X[["risk", "gender", "rx", "train"]].join(
        X[["sod", "pep", "recpanc", "precut", "difcan", "amp"]]
    )
    assert not search(*split(X, y)).found
    added = np.random.default_rng(seed).choice(np.flatnonzero(y), 180)
    rows = np.r_[: len(y), added]
    assert causes(search(*split(X.iloc[rows], y[rows]))) == [("copies", None)]


def test_choices_that_repeat_by_habit_are_a_condition():
    X = real("Ecdat", "Yogurt")
    y = X.pop("price.dannon")
    leaks = search(*split(X, y))
    assert "copies" not in dict(causes(leaks))
    assert any("repeat" in condition for condition in leaks.conditions)
    twice = search(*split(pd.concat([X, X]), pd.concat([y, y])))
    assert "copies" in dict(causes(twice))


def test_short_texts_repeat_by_nature():
    assert not search(
        *split([*texts(), *[f"thanks {i // 2}" for i in range(60)]])
    ).found


@pytest.mark.parametrize(
    "table", ["ISLR Wage", "modeldata wa_churn", "wooldridge crime1"]
)
def test_rows_that_are_equal_in_coarse_columns_are_no_near_copies(table):
    assert "near_copies" not in dict(causes(search(*split(real(*table.split())))))


@pytest.mark.parametrize(
    ("share", "noise", "noise_in_y", "n_changed", "expected"),
    [
        (0.032, 0.01, 0, 0, True),
        (0.015, 0.01, 0, 0, False),
        # In 200 columns, any row that is clearly the nearest is unlikely.
        (0.2, 0.6, 0, 0, True),
        (0.2, 1.1, 0, 0, False),
        (0.2, 0.01, 0.015, 0, True),
        (0.2, 0.01, 0.03, 0, False),
        (0.2, 0.01, 0, 45, True),
        (0.2, 0.01, 0, 90, False),
    ],
)
def test_near_copies_are_many_and_close_and_keep_their_y(
    share, noise, noise_in_y, n_changed, expected
):
    rng, count = np.random.default_rng(0), int(1500 * share)
    X, y = rng.normal(size=(1500, 200)), rng.normal(size=1500)
    altered = y[:count] + noise_in_y + (np.arange(count) < n_changed)
    X = np.r_[X, X[:count] + rng.normal(0, noise, (count, 200))]
    table = whole_table(Dataset.read(X, np.r_[y, altered]))
    with np.errstate(all="ignore"):
        assert bool(near_copies_within(table)) == expected


@pytest.mark.parametrize(("n_changed", "expected"), [(1, True), (5, False)])
def test_a_text_is_a_near_copy_if_most_of_it_is_kept(n_changed, expected):
    every, other = texts(), texts(seed=1)
    edited = [
        a[: 6 * n_changed] + b[6 * n_changed :]
        for a, b in zip(other, every, strict=True)
    ]
    assert search(every[:240], [*edited[:30], *every[270:]]).found == expected


@pytest.mark.parametrize(("n_pairs", "expected"), [(14, True), (7, False)])
def test_a_few_accidental_duplicates_are_no_excess(n_pairs, expected):
    X = independent(2000)[0]
    assert bool(copies_in_table(Dataset.read(pd.concat([X, X[:n_pairs]])))) == expected


def test_the_values_of_one_variable_are_no_copies():
    assert not search(*split(real("datasets", "faithful")[["waiting"]])).found
    assert not search(*split(real("nlme", "Oxboys")[["age", "Occasion"]])).found


def test_many_near_copies_are_a_finding_even_without_y():
    X = independent()[0].to_numpy()
    test = np.r_[X[300:], X[:17] + np.random.default_rng(1).normal(0, 0.01, (17, 5))]
    assert causes(search(X[:300], test)) == [("near_copies", None)]


@pytest.mark.parametrize(("n_pairs", "expected"), [(3, True), (2, False)])
def test_it_takes_three_accidental_duplicates_in_a_short_table(n_pairs, expected):
    X = independent(100)[0]
    assert bool(copies_in_table(Dataset.read(pd.concat([X, X[:n_pairs]])))) == expected


@pytest.mark.parametrize(("n_copies", "expected"), [(200, True), (80, False)])
def test_copies_must_be_several_times_chance(n_copies, expected):
    X = np.random.default_rng(0).integers(55, size=(2500, 3))
    table = Dataset.read(np.r_[X, X[:n_copies]])
    assert bool(copies_in_table(table)) == expected


@pytest.mark.parametrize(("width", "expected"), [(2, False), (3, True)])
def test_lines_in_two_columns_take_classes_to_be_sure(width, expected):
    X, y = imbalanced()
    X = oversampled(X.iloc[:, :width], y, interpolate=True)[0]
    assert ("straight line" in " ".join(str(search(*split(X))).split())) == expected


@pytest.mark.parametrize(("n_entries", "expected"), [(5, False), (12, True)])
def test_sparse_rows_with_few_entries_are_no_near_copies(n_entries, expected):
    rng = np.random.default_rng(0)
    X = rng.permuted(np.tile(np.arange(600) < n_entries, (300, 1)), axis=1)
    X = sparse.csr_array(X * rng.random(X.shape))
    assert search(X[:240], X[230:] * 1.01).found == expected


@pytest.mark.parametrize(("length", "expected"), [(29, False), (59, True)])
def test_only_long_texts_beside_other_columns_are_content(length, expected):
    every = [text[:length] for text in texts()]
    every[-20:] = map(str.upper, every[:20])
    X = independent(300)[0].assign(text=every)
    assert search(X[:240], X[240:]).found == expected
