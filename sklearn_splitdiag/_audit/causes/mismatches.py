"""Levels, columns or rows that do not match between the sides, or each other."""

from collections.abc import Hashable, Iterator, Sequence, Set
from functools import cached_property
from itertools import combinations

import numpy as np
from scipy import stats

from ..._diagnosis.catalogue import commonest, exact_value, thinned
from ..._display.words import counted
from ..._schemes.split import Split
from ..._statistics.ranks import Ranks
from ..._table.model import Column
from ..._table.reading import folded
from .. import contrast
from ..checks.relations import ColumnPair
from ..contrast import MOST_PAIRED, Pooled, standard_error, z_score
from .cause import CLEAR, RARE, Cause, SortedSides, are_alike
from .quantities import filled_in, usual_value

# The fall in chi-square that undoing must give: a z of 6, for hundreds of pairs.
_GAIN = 36
# Every pair of the commonest levels is tried.
_MOST_LEVELS = 12
# Rarer levels are often on one side alone, and fewer values are a plain category.
_LEAST_ROWS, LEAST_GROUPS = 8, 10
# Timestamps and prices repeat in fewer rows than this share by chance.
_GROUPED = 0.25
# The share of honest rows or splits that counts as unusual.
_UNUSUAL = 0.01
# A column is out of step if it keeps under this share of its correlation, and is back
# in step if a move restores as much. A reset index or a header moves it by a few rows.
_IN_STEP, _MOST_LAG = 0.75, 3
# A weaker relation can also fade because rows were picked by both columns. Nobody
# picks rows by the target and its prediction.
_STRONG, _STRONG_FOR_TARGET = 0.5, 0.2


def respelled(column: Column, split: Split) -> Cause | None:
    """Find levels of one side that the other spells differently, or names otherwise."""
    sides = (column.values[rows] for rows in (split.test, split.train))
    codes = (side[~np.isnan(side)].astype(np.intp) for side in sides)
    test, train = (np.bincount(side, minlength=len(column.levels)) for side in codes)
    remedy, trained = "Spell them alike on both sides.", np.flatnonzero(train).tolist()
    if test.all() and train.all():
        return None
    twins: dict[str, list[int]] = {}
    for level in trained:
        twins.setdefault(folded(column.levels[level]), []).append(level)
    pairs = {
        level: f"{exact_value(column, level)} in test and {exact_value(column, twin)}"
        for level in np.flatnonzero(test).tolist()
        for twin in twins.get(folded(column.levels[level]), ())
        if not (train[level] and test[twin])
    }
    if pairs:
        fact = (
            f"Levels of `{column.name}` differ only in case, spacing or accents, such "
            f"as {pairs[max(pairs, key=test.__getitem__)]} in training."
        )
        marked = np.isin(column.values, [*pairs]) & split.is_test
        return Cause("spelling", fact, remedy, marked)
    only_test, only_train = test * (train == 0), train * (test == 0)
    new, old = only_test.argmax(), only_train.argmax()
    either = np.isin(column.values, [new, old])
    if (
        min(only_test[new], only_train[old]) < _LEAST_ROWS
        or abs(z_score(split, either)) > RARE
        # Where many levels are on one side alone, some two of them match by chance.
        or np.count_nonzero(only_test >= _LEAST_ROWS) > 2
        or 2 * only_test[new] < only_test.sum()
    ):
        return None
    fact = (
        f"`{column.name}` is {exact_value(column, new)} only in test rows, about as "
        f"often as it is {exact_value(column, old)} only in training rows: probably "
        "one level under two names."
    )
    marked = either & split.is_test
    return Cause("spelling", fact, remedy, marked, could_be_drift=True)


def held_out_groups(column: Column, split: Split) -> Cause | None:
    """Find a column of many repeated values, of which the sides share none."""
    sides = contrast.finite_sides(split, column)
    sizes = sorted((np.unique(s, return_counts=True)[1] for s in sides), key=np.sum)
    repeated = [np.count_nonzero(counts > 1) for counts in sizes]
    if (
        not split.holds_out(column.values)
        or sum(repeated) < LEAST_GROUPS
        or min(repeated) < 2
        or min(np.mean(np.repeat(counts > 1, counts)) for counts in sizes) < _GROUPED
        # Groups are as large on either side. Values that were only recoded after a
        # row-wise split have fewer rows on the smaller side.
        or stats.mannwhitneyu(*sizes, alternative="less").pvalue < _UNUSUAL
    ):
        return None
    return Cause(
        "held-out groups",
        f"No value of `{column.name}` is on both sides, though its values repeat: the "
        "split holds out whole groups, but was compared with row-wise splits.",
        "Audit again with groups_train= and groups_test=, such as this column. Until "
        "then the other findings mean little.",
    )


def swapped_levels(column: Column, split: Split, moved: Set[Hashable]) -> Cause | None:
    """Find two levels whose shares, and whose rows' other columns, fit if exchanged."""
    values, codes = np.unique(column.values, return_inverse=True)
    levels = commonest(np.bincount(codes) * ~np.isnan(values), _MOST_LEVELS)
    scored, suspect = split.dataset.derived(Pooled).scored, moved | {column.name}
    others = [each.scores for each in scored if each.column.name not in suspect]
    weights = [np.ones(len(codes)), *others[-MOST_PAIRED:]]

    def totals(rows: np.ndarray) -> list[np.ndarray]:
        return [np.bincount(codes[rows], each[rows], len(values)) for each in weights]

    # Sides × (a count, then each other column's sum) × levels.
    sums = np.array([totals(split.test), totals(split.train)])
    counts, means = sums[:, 0], sums[:, 1:] / np.maximum(sums[:, :1], 1)
    angles = 2 * np.arcsin(np.sqrt(counts / counts.sum(axis=1, keepdims=True)))

    def misfit(test: int, train: int) -> np.ndarray:
        """Give chi-squares of a level's test rows against a level's training rows."""
        share = (angles[0, test] - angles[1, train]) / standard_error(split)
        gaps = means[0, :, test] - means[1, :, train]
        variance = 1 / counts[0, test] + 1 / counts[1, train]
        return np.array([share**2, gaps @ gaps / variance])

    best, most = None, _GAIN
    for a, b in combinations(levels[counts[:, levels].all(axis=0)], 2):
        before, after = misfit(a, a) + misfit(b, b), misfit(a, b) + misfit(b, a)
        # The other columns are correlated, so their chi-square has no fixed bound.
        fits = after[0] < CLEAR**2 and after[1] < before[1] + RARE**2
        if fits and (gain := np.sum(before - after)) > most:
            best, most = (a, b), gain
    if best is None:
        return None
    first, second = (exact_value(column, v) for v in values[list(best)])
    return Cause(
        "swapped levels",
        f"Test rows in which `{column.name}` is {first} look like training rows in "
        f"which it is {second}, and the reverse: probably the two levels are swapped.",
        "Encode both sides with one mapping, fitted on the training rows.",
        np.isin(codes, best) & split.is_test,
        could_be_drift=True,
    )


class Correlations:
    """Each side's rank correlations among some numeric columns, the flagged first."""

    def __init__(self, flagged: Sequence[Column], pooled: Pooled, split: Split) -> None:
        columns = dict.fromkeys([*flagged, *pooled.table.targets, *pooled.ranks])
        self.columns = [c for c in columns if c in pooled.ranks][:MOST_PAIRED]
        self.flagged, self.sides = flagged, [thinned(split.test), thinned(split.train)]

    @cached_property
    def matrices(self) -> np.ndarray:
        """Test, then training, in standard errors of their difference."""
        matrices = []
        for rows in self.sides:
            # Ranked within the side, so that another scale does not matter.
            values = (np.nan_to_num(c.values[rows], nan=np.inf) for c in self.columns)
            scores = np.array([Ranks(v).normal_scores for v in values], dtype=float)
            matrices.append(scores @ scores.T / len(rows))
        return np.array(matrices) / np.sqrt(sum(1 / len(rows) for rows in self.sides))

    def _swaps(self) -> Iterator[tuple[float, Column, Column]]:
        def seen(column: Column) -> list[np.ndarray]:
            sides = (column.values[rows] for rows in self.sides)
            return [np.sort(side[np.isfinite(side)]) + column.offset for side in sides]

        labels = {
            column: [set(column.levels[np.unique(s).astype(int)]) for s in seen(column)]
            for column in self.flagged
            if column.kind == "category"
        }
        for a, b in combinations(labels, 2):
            both_ways = (labels[a], labels[b]), (labels[b], labels[a])
            if all(len(x[0] & y[1]) > len(x[0] & x[1]) for x, y in both_ways):
                yield np.inf, a, b
        values = list(map(seen, self.columns))
        differs = [not are_alike(test, train) for test, train in values]
        for i, j in combinations(range(len(values)), 2):
            (test, train), order = self.matrices, np.arange(len(values))
            order[[i, j]] = j, i
            tests, both = (test, test[np.ix_(order, order)]), differs[i] and differs[j]
            before, after = (np.sum((each - train)[[i, j]] ** 2) for each in tests)
            gain = before - after + 2 * _GAIN * both
            fits = (are_alike(values[x][0], values[y][1]) for x, y in ((i, j), (j, i)))
            if gain > _GAIN and (both or after < before / 2) and all(fits):
                yield gain, self.columns[i], self.columns[j]

    def swapped_columns(self) -> dict[Hashable, Cause]:
        causes: dict[Hashable, Cause] = {}
        remedy = "Give both sides the same column order, and select columns by name."
        for _, a, b in sorted(self._swaps(), key=lambda swap: -swap[0]):
            fact = (
                f"In test rows `{a.name}` looks like the training rows' `{b.name}`, "
                "and the reverse: probably the two columns are swapped."
            )
            if a.name not in causes and b.name not in causes:
                causes[a.name] = Cause("swapped columns", fact, remedy, partner=b.name)
                causes[b.name] = Cause("swapped columns", fact, remedy, partner=a.name)
        return causes

    def reversed_sign(self, column: Column) -> Cause | None:
        """Find a symmetric column whose correlations have all changed sign."""
        test, train = self.matrices * (1 - np.eye(len(self.columns)))
        before, after = (((sign * test - train) ** 2).sum(axis=1) for sign in (1, -1))
        # Of two that now disagree, the one that disagrees with more has changed.
        gains, own = before - after, self.columns.index(column)
        if gains[own] < max(_GAIN, gains.max()) or after[own] > before[own] / 5:
            return None
        return Cause(
            "sign",
            f"`{column.name}` relates to the other columns the opposite way in test "
            "rows: probably its sign is flipped.",
            "Use the same sign convention on both sides.",
            could_be_drift=True,
        )


def stray_value(pair: ColumnPair, split: Split) -> dict[Hashable, Cause]:
    """Find one value in the test rows that stray furthest from a close partner.

    A fill with a value that is common anyway shows nowhere else.
    """
    gaps = np.abs(pair.gaps())
    is_stray = split.is_test & (gaps > np.quantile(gaps[split.train], 1 - _UNUSUAL))
    for column in (s.column for s in (pair.first, pair.second) if s.level is None):
        sample = SortedSides.both(column, split)[0]
        value = stats.mode(column.values[is_stray]).mode if is_stray.any() else np.nan
        holds = column.values == value
        if (
            np.sum(holds & is_stray) > max(_LEAST_ROWS, is_stray.sum()) / 2
            # A fill makes its value commoner, if only a little.
            and holds[split.train].mean() < _GROUPED
            and z_score(split, holds) > RARE / 2
            and usual_value(sample, value)
        ):
            return {column.name: filled_in(sample, value, holds & is_stray)}
    return {}


def out_of_step(pair: ColumnPair, split: Split) -> Cause | None:
    """Name a column whose test values are the usual ones, but belong to other rows."""
    test, train = pair.correlations(split)
    least = _STRONG_FOR_TARGET if pair.first.column.is_target else _STRONG
    if abs(train) < least or not -_IN_STEP / 2 < test / train < _IN_STEP:
        return None
    first, second = (each.scores[split.test] for each in (pair.first, pair.second))
    moves = {"are in reverse order": first[::-1]}
    for lag in range(1, _MOST_LAG + 1):
        moves[f"come {counted(lag, 'row')} late"] = np.roll(first, -lag)
        moves[f"come {counted(lag, 'row')} early"] = np.roll(first, lag)
    fits = {how: contrast.correlation(x, second) / train for how, x in moves.items()}
    how = max(fits, key=fits.__getitem__)
    if fits[how] < _IN_STEP or abs(train) < RARE * standard_error(split):
        how = "were shuffled" if test / train < 1 - _IN_STEP else "were partly shuffled"
    return Cause(
        "out of step",
        f"`{pair.name}` is out of step with its rows: its test values probably {how}.",
        "Look for a sort, a shuffle, a join or a reset index that it got and the other "
        "columns did not.",
    )
