"""Causes that show in a column's relations: a swap, a sign, rows out of step."""

from collections.abc import Hashable, Sequence
from itertools import combinations

import numpy as np

from ..._display.words import counted
from ..._findings.finding import Finding
from ..._schemes.split import Split
from ..._statistics.ranks import Ranks
from ..._table.model import Column
from ..checks.relation import ColumnPair, correlation
from ..pooled import Pooled
from ..sides import finite_sides, standard_error, z_score
from .cause import SortedSides, are_alike, cause_finding, noise, quantiles
from .values import filled_in, usual_value

# Swaps are tried among this many columns, the flagged ones first.
_MOST_COLUMNS = 30
# The fall in chi-square that undoing must give: a z of 6, for up to 435 pairs.
_CLEAR = 36
# Correlations are taken on this many rows of a side, which resolves them to 0.01.
_ROWS = 10_000
# A fill makes its value commoner, if only by this z.
_ADDED = 1.5


def _candidates(flagged: Sequence[Column], pooled: Pooled) -> list[Column]:
    columns = dict.fromkeys([*flagged, *pooled.table.targets, *pooled.ranks])
    return [column for column in columns if column in pooled.ranks][:_MOST_COLUMNS]


def _correlations(
    columns: list[Column], split: Split
) -> tuple[np.ndarray, np.ndarray, float]:
    """Give each side's rank correlations, and the standard error of a difference."""
    matrices = []
    chosen = [rows[:: 1 + len(rows) // _ROWS] for rows in (split.test, split.train)]
    for rows in chosen:
        # Ranked within the side, so that another scale does not matter.
        values = (np.nan_to_num(c.values[rows], nan=np.inf) for c in columns)
        scores = np.array([Ranks(each).normal_scores for each in values], dtype=float)
        matrices.append(scores @ scores.T / len(rows))
    return matrices[0], matrices[1], noise(*chosen)


def _labels(column: Column, rows: np.ndarray) -> set[object]:
    codes = np.unique(column.values[rows])
    return set(column.levels[codes[~np.isnan(codes)].astype(int)])


def swapped_columns(
    flagged: Sequence[Column], pooled: Pooled, split: Split
) -> dict[Hashable, Finding]:
    pairs: list[tuple[float, Column, Column]] = []
    categories = [column for column in flagged if column.kind == "category"]
    labels = {c: [_labels(c, r) for r in (split.test, split.train)] for c in categories}
    for a, b in combinations(categories, 2):
        (a_test, a_train), (b_test, b_train) = labels[a], labels[b]
        if len(a_test & b_train) > len(a_test & a_train) and len(
            b_test & a_train
        ) > len(b_test & b_train):
            pairs.append((np.inf, a, b))

    columns = _candidates(flagged, pooled)
    if len(columns) > 1:
        test, train, error = _correlations(columns, split)
        values = [
            [
                quantiles(np.sort(side[:: 1 + len(side) // _ROWS])) + c.offset
                for side in finite_sides(split, c)
            ]
            for c in columns
        ]
        differs = [not are_alike(*each) for each in values]
        for i, j in combinations(range(len(columns)), 2):
            order = np.arange(len(columns))
            order[[i, j]] = j, i
            before, after = (
                np.sum((each - train)[[i, j]] ** 2) / error**2
                for each in (test, test[np.ix_(order, order)])
            )
            gain = before - after + 2 * _CLEAR * (differs[i] and differs[j])
            if (
                gain > _CLEAR
                and (after < before / 2 or (differs[i] and differs[j]))
                and are_alike(values[i][0], values[j][1])
                and are_alike(values[j][0], values[i][1])
            ):
                pairs.append((gain, columns[i], columns[j]))

    causes: dict[Hashable, Finding] = {}
    for _, a, b in sorted(pairs, key=lambda pair: -pair[0]):
        if a.name not in causes and b.name not in causes:
            fact = (
                f"In test rows `{a.name}` looks like the training rows' `{b.name}`, "
                "and the reverse: probably the two columns are swapped."
            )
            remedy = (
                "Give both sides the same column order, and select columns by name."
            )
            causes[a.name] = cause_finding(
                "swapped columns", fact, remedy, partner=b.name
            )
            causes[b.name] = cause_finding(
                "swapped columns", fact, remedy, partner=a.name
            )
    return causes


def reversed_sign(column: Column, pooled: Pooled, split: Split) -> Finding | None:
    """Find a symmetric column whose correlations have all changed sign."""
    columns = _candidates([column], pooled)
    test, train, error = _correlations(columns, split)
    gains = 4 * -(test * train) / error**2
    np.fill_diagonal(gains, 0)
    before, after = (
        np.sum((sign * test[0, 1:] - train[0, 1:]) ** 2) for sign in (1, -1)
    )
    # Of two columns that now disagree, the one that disagrees with more has changed.
    if gains[0].sum() < max(_CLEAR, gains.sum(axis=1).max()) or after > before / 5:
        return None
    return cause_finding(
        "sign",
        f"`{column.name}` relates to the other columns the opposite way in test rows: "
        "probably its sign is flipped.",
        "Use the same sign convention on both sides.",
        could_be_drift=True,
    )


def stray_value(pair: ColumnPair, split: Split) -> tuple[Hashable, Finding] | None:
    """Find one value in the test rows that stray furthest from a close partner.

    A fill with a value that is common anyway shows nowhere else.
    """
    gaps = np.abs(pair.gaps())
    strays = split.test[gaps[split.test] > np.quantile(gaps[split.train], 0.99)]
    for member in (pair.first, pair.second):
        if member.level is not None or len(strays) < 5:
            continue
        column = member.column
        values, counts = np.unique(column.values[strays], return_counts=True)
        value = values[counts.argmax()]
        holds = column.values == value
        is_added = holds[split.train].mean() < 0.3 and z_score(split, holds) > _ADDED
        if counts.max() >= max(5, 0.6 * len(strays)) and is_added:
            sample = SortedSides.both(column, split)[0]
            if np.isfinite(value) and (usual := usual_value(sample, value)):
                marked = np.zeros(len(gaps), dtype=bool)
                marked[strays] = column.values[strays] == value
                return column.name, filled_in(sample, value, usual, marked=marked)
    return None


def out_of_step(pair: ColumnPair, split: Split) -> Finding | None:
    """Name a column whose test values are the usual ones, but belong to other rows."""
    test, train = pair.correlations(split)
    # A weak relation can also fade because rows were picked by both columns.
    if (
        abs(train) < (0.2 if pair.first.column.is_target else 0.5)
        or not -0.4 < test / train < 0.75
    ):
        return None
    first, second = (each.scores[split.test] for each in (pair.first, pair.second))
    moves = {"are in reverse order": first[::-1]}
    for lag in (1, 2, 3):
        rows = counted(lag, "row")
        moves[f"come {rows} late"], moves[f"come {rows} early"] = (
            np.roll(first, by) for by in (-lag, lag)
        )
    fits = {how: correlation(moved, second) / train for how, moved in moves.items()}
    how = max(fits, key=fits.__getitem__)
    if fits[how] < 0.75 or abs(train) < 4 * standard_error(split):
        how = "were shuffled" if test / train < 0.25 else "were partly shuffled"
    return cause_finding(
        "out of step",
        f"`{pair.name}` is out of step with its rows: its test values probably {how}.",
        "Look for a sort, a shuffle, a join or a reset index that it got and the other "
        "columns did not.",
    )
