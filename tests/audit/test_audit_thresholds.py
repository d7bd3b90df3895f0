"""Each threshold, between an input that it must catch and one that it must let pass.

The inputs are regular grids, so that no seed decides. Halving or doubling a threshold
moves it past one of the two.
"""

import numpy as np
import pandas as pd
import pytest
from scipy import stats
from sklearn.model_selection import TimeSeriesSplit

from sklearn_splitdiag import audit_split
from sklearn_splitdiag._audit import explanation
from sklearn_splitdiag._audit.causes import find_causes, mismatches, quantities
from sklearn_splitdiag._audit.causes.cause import SortedSides, are_alike
from sklearn_splitdiag._audit.checks import CHECKS, quantiles, relations
from sklearn_splitdiag._audit.contrast import Pooled
from sklearn_splitdiag._audit.permuted import AuditStatistic, _is_clear_pass
from sklearn_splitdiag._audit.verdict import check_splits
from sklearn_splitdiag._diagnosis import jumps
from sklearn_splitdiag._diagnosis.breaks import _on_drift
from sklearn_splitdiag._diagnosis.catalogue import new_sentinels
from sklearn_splitdiag._findings.finding import Finding
from sklearn_splitdiag._permutation.settings import Settings
from sklearn_splitdiag._schemes.split import Split
from sklearn_splitdiag._table.dataset import Dataset


def normal(n, seed=0):
    grid = stats.norm.ppf((np.arange(n) + 0.5) / n)
    return np.random.default_rng(seed).permutation(grid)


def split(train, test, **options):
    sides = pd.DataFrame(train), pd.DataFrame(test)
    return Split.holdout(Dataset.of_sides(sides, **options))


def sides(train, test):
    made = split(train, test)
    return SortedSides.both(made.dataset.table.columns[0], made)[0]


def cause(train, test):
    made = split(train, test)
    found = find_causes(made.dataset.table.names, made)
    return found[0].name if found else None


def contrasts(check, columns):
    pooled = Pooled(Dataset.read(pd.DataFrame(columns)))
    return [contrast for contrast, *_ in CHECKS[check].contrasts(pooled)]


def paired(r, n=1000):
    a, noise = normal(n), normal(n, 1)
    return np.c_[a, r * a + np.sqrt(1 - r * r) * noise]


def written(value, count, n=200):
    return np.r_[np.full(count, value), normal(n - count)]


def on_grid(share, n):
    """Give values of which a share are whole numbers, and the others unique."""
    x = 2 * normal(n, n)
    return np.where(np.arange(n) < share * n, np.rint(x), x)


def certain_code(train, test):
    return any(new_sentinels(split(train, test)))


def series(x, per_date=1):
    frame = pd.DataFrame({"x": x, "t": np.arange(len(x)) // per_date})
    made = split(frame[:400], frame[400:], time="t")
    return jumps.TimeSeries(made.dataset.table.columns[0], made.scheme)


def out_of_step(r, moved, is_target=False):
    train, test = paired(r, 2000), paired(r, 2000)
    test[:, 0] = moved(test[:, 0])
    made = split(train, test, target=0 if is_target else None)
    pooled = made.dataset.derived(Pooled)
    first, second = sorted(pooled.scored, key=lambda each: each.column.name == 1)
    found = mismatches.out_of_step(relations.Closeness(first, second), made)
    return found.fact if found else ""


def partly_shuffled(share):
    return lambda x: np.where(np.arange(len(x)) < share * len(x), np.roll(x, 99), x)


def held_out(sizes, test_sizes):
    ids = np.repeat(np.arange(len(sizes + test_sizes)), sizes + test_sizes)
    made = split(ids[: sum(sizes)], ids[sum(sizes) :])
    return mismatches.held_out_groups(made.dataset.table.columns[0], made)


def levels(**counts):
    return np.repeat(list(counts), list(counts.values()))


def is_in_order(ids):
    made = split(ids[:800], ids[800:])
    return quantiles.Distance(0).describe(made, 9).kind == "order"


def is_tiny(train, test):
    scores = np.r_[train, test]
    return explanation._is_tiny(scores, split(1.0 * train, 1.0 * test))


def flagged(scores, **fields):
    reading = explanation.Reading(None, fields["kind"], 0, 0, scores)
    return Finding(fact="", evidence=reading, **fields)


def have_same_rows(n_shared):
    first, second = np.arange(300) < 100, np.arange(300) < n_shared
    found = (flagged(rows, kind="missing") for rows in (first, second))
    return explanation._has_same_rows(*found)


def can_fail(check, z):
    pooled = Pooled(Dataset.read(pd.DataFrame(paired(0.5)), normal(1000, 2)))
    statistic = AuditStatistic(pooled)
    return (
        z * z > statistic.penalties[statistic.checks == list(CHECKS).index(check)].min()
    )


def ratio(measure, z, placebo=0.0):
    return jumps.jump_ratios([measure], [jumps.Jump(z, placebo + np.zeros(32), None)])[
        0
    ]


def erratic(n_columns):
    """Give a jump's ratio, among columns that each broke a record once in training."""
    placebos = 9 * np.eye(32)[:n_columns]
    found = [jumps.Jump(30, placebo, None) for placebo in placebos]
    return jumps.jump_ratios(["level"] * n_columns, found)[0]


def is_explained(z):
    """Whether a column's difference follows from another's, when `z` of it is left."""
    made = split(np.arange(8000) % 4 == 0, np.arange(8000) % 2 == 0)
    flag = made.dataset.table.columns[0].values
    own = np.tile(np.repeat(normal(2000), 4), 2) + made.is_test * z / np.sqrt(4000)
    root = flagged(flag, kind="levels", columns=(0,))
    found = flagged(own + flag * z / 25, kind="location", columns=(1,))
    return explanation._explains(made, root, found)


def resampled_cause(n_rare):
    """Whether resampling is named, though the common class has moved too."""
    y = [np.repeat([0, 1], counts) for counts in ([1000, n_rare], [900, 100])]
    X = normal(len(y[0])), normal(1000) + 0.25
    return "[resampled" in str(audit_split(*X, *y, leaks=False, random_state=0))


def breaks_in_folds(start):
    X = pd.DataFrame({"x": 50 + normal(600) + 500 * (abs(np.arange(600) - start) < 20)})
    dataset = Dataset.read(X)
    splits = [Split(dataset, *pair) for pair in TimeSeriesSplit().split(X)]
    return not check_splits(splits, Settings.of(0.05, 99, 0, None, False)).passed


TRAIN, GRID = normal(800), np.arange(800.0)
PRICES, SIZES = np.exp(TRAIN / 4 + 5), np.exp(normal(200) / 4 + 5)
WHOLE = np.rint(10 * TRAIN)

# What is asked, of a value for which it holds and of one for which it does not.
PAIRS = {
    "sides are alike": (lambda d: are_alike(GRID, GRID + 800 * d), 0.084, 0.089),
    "a code is isolated": (lambda gap: certain_code(999 - gap - GRID, [999, 5]), 14, 7),
    "a short code repeats": (lambda n: certain_code(TRAIN + 20, [-1] * n + [20]), 3, 2),
    "a code is a spike": (lambda n: certain_code(GRID * 2, [999] * n + [3]), 4, 3),
    "a code is on one side": (lambda n: cause(TRAIN, written(-9999, n)), 4, 3),
    "codes are few": (
        lambda n: quantities.repeated_value(
            sides(TRAIN, np.r_[np.repeat([-99, 999, 8888, 9999][:n], 20), normal(150)])
        ),
        3,
        4,
    ),
    "a fill is the mean": (
        lambda d: quantities.usual_value(sides(TRAIN + 9, written(d, 20) + 9), 9 + d),
        0.004,
        0.007,
    ),
    "a fill is commoner": (
        lambda n: cause(written(0, 2000, 20_000), written(0, n, 5000)),
        900,
        700,
    ),
    "rounding is clear": (
        lambda n: quantities.rounding(
            sides(TRAIN, np.r_[np.arange(n) / 2 - 2.5, normal(200 - n)])
        ),
        10,
        7,
    ),
    "wild rows are few": (
        lambda n: quantities.out_of_range(
            sides(TRAIN, np.r_[50 + np.arange(n), normal(200 - n)])
        ),
        15,
        30,
    ),
    "a factor is no drift": (
        lambda f: not quantities.linear_change(sides(PRICES, f * SIZES)).could_be_drift,
        7,
        4,
    ),
    "a factor parts the sides": (
        lambda f: quantities.linear_change(sides(PRICES, f * SIZES)),
        2.3,
        1.5,
    ),
    "rows in other units stand apart": (
        lambda f: quantities.some_rescaled(
            sides(
                1 + GRID / 4000,
                np.r_[f * (1 + GRID[::80] / 4000), 1 + GRID[:760:4] / 4000],
            )
        ),
        2.2,
        1.5,
    ),
    "a shift is back on the grid": (
        lambda n: quantities.linear_change(
            sides(on_grid(n, 800), on_grid(n, 200) + 0.0013)
        ),
        0.4,
        0.18,
    ),
    "a level is renamed": (
        lambda n: cause(levels(a=400, b=n), levels(a=400, c=n)),
        10,
        6,
    ),
    "levels are swapped": (
        lambda n: cause(levels(a=500 + n, b=500 - n), levels(a=500 - n, b=500 + n)),
        55,
        40,
    ),
    "groups are many": (lambda n: held_out([9] * n, [9] * 3), 9, 4),
    "groups hold many rows": (
        lambda n: held_out([2] * 40 + [1] * n, [2] * 20 + [1] * (n // 2)),
        160,
        400,
    ),
    "a relation is lost": (
        lambda share: out_of_step(0.9, partly_shuffled(share)),
        0.4,
        0.15,
    ),
    "a lag is short": (
        lambda lag: "late" in out_of_step(0.9, lambda x: np.roll(x, lag)),
        3,
        4,
    ),
    "a relation is strong": (lambda r: out_of_step(r, np.flip), 0.6, 0.4),
    "a target's relation is": (lambda r: out_of_step(r, np.flip, True), 0.3, 0.15),
    "columns are related": (
        lambda r: contrasts("relation", paired(r, 9000)),
        0.14,
        0.07,
    ),
    "columns are close": (
        lambda r: len(contrasts("relation", paired(r))) == 2,
        0.9,
        0.6,
    ),
    "a value is prominent": (
        lambda n: contrasts("spikes", np.r_[GRID, [9.5] * n]),
        4,
        3,
    ),
    "round values are liked": (
        lambda n: contrasts("rounding", np.r_[normal(200), np.arange(n) + 1]),
        5,
        3,
    ),
    "ids are in order": (
        lambda start: is_in_order(
            np.r_[
                np.delete(
                    np.arange(1000), rows := np.linspace(start, 999, 200).astype(int)
                ),
                rows,
            ]
        ),
        500,
        250,
    ),
    "values are ids": (lambda n: is_in_order(np.arange(1000) * n // 1000), 950, 600),
    "a shift is tiny": (lambda d: is_tiny(TRAIN, TRAIN + d), 0.07, 0.14),
    "a rare level's growth is": (lambda n: is_tiny(GRID < 10, n > GRID), 11, 15),
    "rows are the same": (have_same_rows, 90, 60),
    "few rows are flagrant": (lambda z: can_fail("outliers", z), 3.0, 2.8),
    "a relation is flagrant": (lambda z: can_fail("relation", z), 2.55, 2.35),
    "a pass is clear": (lambda p: _is_clear_pass([p], 0.05, 256), 0.13, 0.09),
    "drift is worth a note": (
        lambda d: list(
            _on_drift(split(normal(9000), normal(9000) + 1), pd.Series([d]), set())
        ),
        0.14,
        0.07,
    ),
    "a history is long enough": (
        lambda n: not series(np.arange(500) * n // 400 % 2).lacks_history,
        7,
        4,
    ),
    "a column is the time": (
        lambda sd: series(np.arange(500) + sd * normal(500), 2).follows_clock,
        1,
        4,
    ),
    "a column is a calendar": (
        lambda n: series(np.arange(500) // 7 % n).follows_clock,
        4,
        2,
    ),
    "a value is large": (
        lambda f: series(np.r_[np.ones(499), f]).growth[-1] > jumps.BEYOND["large"],
        4,
        2,
    ),
    "a value is extreme": (
        lambda f: series(np.r_[np.ones(499), f]).growth[-1] > jumps.BEYOND["extreme"],
        14,
        7,
    ),
    "zeros are news": (
        lambda n: (
            "zero"
            in dict(
                series(
                    np.where(np.arange(500) % n, 1.5 + np.sign(normal(500)), 0)
                ).jumps()
            )
        ),
        30,
        14,
    ),
    "a rare share jumps": (lambda z: ratio("missing", z) > 2, 4, 2.5),
    "extremes jump": (lambda z: ratio("extreme", z) > 2, 1.8, 1),
    "a common value jumps": (lambda z: ratio("value", z) > 2, 7, 4),
    "a level jumps": (lambda z: ratio("level", z) > 2, 6, 3.5),
    "many erratic columns are forgiven": (lambda n: erratic(n) < erratic(1), 12, 6),
    "a gap isolates rows": (
        lambda gap: (
            len(contrasts("extremes", np.r_[GRID, 799 + gap + np.arange(3)])) == 2
        ),
        12,
        8,
    ),
    "a tail is a tenth": (
        lambda n: (
            quantiles.Spread(sides(GRID, GRID).column)
            .describe(split(GRID, GRID), 1)
            .fact.count(f"outside {n} to")
        ),
        80,
        40,
    ),
    "a column has a full tail": (
        lambda n: contrasts("spread", GRID % n)[0][0].weight == 1,
        40,
        20,
    ),
    "groups are as large": (
        lambda n: held_out([3] * 3 + [4] * 9, [3] * n + [4] * (12 - n)),
        8,
        9,
    ),
    "a difference is explained": (is_explained, 2.0, 4.5),
    "shares were made equal": (resampled_cause, 990, 970),
    "later folds are judged": (breaks_in_folds, 330, 250),
    "a ratio is rare": (
        lambda r: (
            r > np.quantile(jumps.ordinary_ratios(series(normal(500)).cuts, 999), 0.95)
        ),
        2.1,
        1.9,
    ),
}


@pytest.mark.parametrize("name", PAIRS)
def test_a_threshold_lies_between_two_inputs(name):
    holds, yes, no = PAIRS[name]
    with np.errstate(all="ignore"):
        assert holds(yes)
        assert not holds(no)
