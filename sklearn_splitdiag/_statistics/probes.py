"""What the audit watches: the scores and the sets of rows behind each probe."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from scipy.linalg import solve
from scipy.special import ndtri

from .._table.coding import code_columns
from .._table.model import Column, Table
from .counting import RowSets
from .gauges import Means, Seen, Shares, Unseen, in_bytes

TAILS = (0.05, 0.10)
_MOST_LEVELS = 256
_MOST_CLASSES = 8
_MOST_TARGETS = 32
_PAIRED_COLUMNS = 1000
_PAIR_CELLS = 2**25
_CORRELATED_ROWS = 20_000
# Only so close a partner shows a column's shift better than the column alone does.
_CLOSE = 0.8

# Each kind of probe, and the check that it belongs to. A check is one family of the
# calibration. Every family costs power, so kindred kinds share one.
CHECK_OF_KIND = {
    "copies": "copies",
    "missing": "missing",
    "new level": "unseen",
    "level": "levels",
    "distance": "distribution",
    "new value": "distribution",
    "location": "location",
    "spread": "spread",
    "tails": "spread",
    "agreement": "relation",
    "offset": "relation",
    "target agreement": "target",
    "target offset": "target",
    "leverage": "outliers",
}


@dataclass(frozen=True, eq=False)
class Probe:
    """One number that the audit watches. `detail` is what its finding needs."""

    kind: str
    column: Column | None
    detail: Any = None

    @property
    def check(self) -> str:
        return CHECK_OF_KIND[self.kind]


@dataclass(frozen=True, eq=False)
class Scored:
    """A column's normal scores, or those of being in one of its levels."""

    column: Column
    scores: np.ndarray
    level: int | None = None


# A probe, the gauge that reads it, and what that gauge is built from.
Wired = tuple[Probe, type, Any]


def _runs(values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Give each row its run of tied values, or -1 if missing; and the runs' sizes."""
    _, runs, sizes = np.unique(values, return_inverse=True, return_counts=True)
    missing = np.isnan(values)
    if missing.any():
        runs[missing], sizes = -1, sizes[:-1]
    return runs, sizes


def _percentiles(runs: np.ndarray, sizes: np.ndarray) -> np.ndarray:
    """Give each row the middle of its run. Missing values get the median."""
    return np.append((np.cumsum(sizes) - sizes / 2) / sizes.sum(), 0.5)[runs]


def _normal_scores(percentiles: np.ndarray) -> np.ndarray:
    scores = ndtri(percentiles)
    scores -= scores.mean()
    scores /= scores.std() or 1
    return scores.astype(np.float16)


def _scores_of(values: np.ndarray) -> np.ndarray:
    return _normal_scores(_percentiles(*_runs(values)))


def _commonest(sizes: np.ndarray, most: int, least: int = 1) -> np.ndarray:
    large = np.flatnonzero(sizes >= least)
    return large[np.argsort(-sizes[large], kind="stable")[:most]]


def _level_scores(column: Column, most: int) -> list[Scored]:
    sizes = np.bincount(column.codes())[: len(column.levels)]
    return [
        Scored(column, _scores_of((column.values == level).astype(float)), int(level))
        for level in _commonest(sizes, min(most, len(sizes) - 1))
    ]


def _of_category(column: Column) -> Iterator[Wired]:
    levels = RowSets.of_codes(np.nan_to_num(column.values, nan=-1).astype(np.intp))
    yield Probe("new level", column), Unseen, levels
    if column.values_differ:
        # Of two levels, either tells all.
        most = 1 if len(levels.sizes) == 2 and not column.has_missing else _MOST_LEVELS
        for level in _commonest(levels.sizes, most):
            rows = levels.rows[levels.bounds[level] : levels.bounds[level + 1]]
            yield Probe("level", column, int(level)), Shares, rows


def _of_amounts(column: Column, scored: list[Scored]) -> Iterator[Wired]:
    runs, sizes = _runs(column.values)
    percentiles = _percentiles(runs, sizes)
    scored.append(Scored(column, _normal_scores(percentiles)))
    scores = scored[-1].scores.astype(np.float32)
    yield Probe("location", column), Means, in_bytes(scores)
    if len(sizes) <= 2:
        return
    yield Probe("spread", column), Means, in_bytes(scores * scores)
    for tail in TAILS:
        outer = np.abs(percentiles - 0.5) > 0.5 - tail
        if outer.any():
            inner = column.values[~outer]
            probe = Probe("tails", column, (np.nanmin(inner), np.nanmax(inner)))
            yield probe, Shares, np.flatnonzero(outer).astype(np.int32)
    if len(repeated := _commonest(sizes, _MOST_LEVELS, least=2)):
        numbers = np.full(len(sizes) + 1, -1)
        numbers[repeated] = np.arange(len(repeated))
        sets = RowSets.of_codes(numbers[runs])
        yield Probe("new value", column, sets), Unseen, sets


def _of_pair(prefix: str, first: Scored, second: Scored, sign: float) -> list[Wired]:
    """Probe how far apart two scores lie, and which of them is the higher."""
    gap = first.scores.astype(np.float32) - sign * second.scores.astype(np.float32)
    pair = (first, second, sign)
    return [
        (Probe(f"{prefix}agreement", first.column, pair), Means, in_bytes(np.abs(gap))),
        (Probe(f"{prefix}offset", first.column, pair), Means, in_bytes(gap)),
    ]


def _of_relations(scored: list[Scored], n_rows: int) -> Iterator[Wired]:
    """Pair each column with its closest partner, and add the closest other pairs."""
    scored = scored[-_PAIRED_COLUMNS:]
    if (count := len(scored)) < 2:
        return
    # Rows are picked by their content: their positions would betray their side.
    rows = np.argsort(_row_hashes([each.column for each in scored]))[:_CORRELATED_ROWS]
    sample = np.array([each.scores[rows] for each in scored], dtype=float)
    correlations = (sample @ sample.T / len(rows)).round(9)
    strength = np.abs(correlations) - 9 * np.eye(count)
    rank = strength.copy()
    rank[np.arange(count), strength.argmax(axis=1)] += 9
    first, second = np.triu_indices(count, 1)
    most = min(2 * count, max(32, _PAIR_CELLS // n_rows))
    chosen = np.argsort(-np.maximum(rank, rank.T)[first, second], kind="stable")[:most]
    for a, b in zip(first[chosen], second[chosen], strict=True):
        sign = -1.0 if correlations[a, b] < 0 else 1.0
        agreement, offset = _of_pair("", scored[a], scored[b], sign)
        yield agreement
        if strength[a, b] >= _CLOSE and scored[a].level is scored[b].level is None:
            yield offset


def of_targets(table: Table) -> Iterator[Wired]:
    """Pair each target with its linear prediction from the features."""
    targets: list[Scored] = []
    for column in table.targets[:_MOST_TARGETS]:
        if column.has_levels:
            targets += _level_scores(column, _MOST_CLASSES)
        elif column.values_differ:
            targets.append(Scored(column, _scores_of(column.values)))
    if not targets or not table.features:
        return
    X = code_columns(table.features, table.n_rows).matrix
    y = np.column_stack([target.scores for target in targets]).astype(float)
    ridge = (1 + X.shape[1]) * np.eye(X.shape[1])
    slopes = solve(X.T @ X + ridge, X.T @ y, assume_a="pos")
    for target, predicted in zip(targets, (X @ slopes).T, strict=True):
        fit = Scored(target.column, _scores_of(predicted.round(9)))
        yield from _of_pair("target ", target, fit, 1.0)


def of_leverage(leverage: np.ndarray) -> Wired:
    """Score rows by rank, so that one wild row weighs no more than a few."""
    percentiles = _percentiles(*_runs((leverage * len(leverage)).round(7)))
    probe = Probe("leverage", None, percentiles > 0.8)
    return probe, Means, in_bytes(-np.log1p(-percentiles))


def of_columns(table: Table) -> Iterator[Wired]:
    """Probe each column, and then pairs of them."""
    scored: list[Scored] = []
    for column in table.dense_columns:
        if column.has_missing:
            rows = np.flatnonzero(np.isnan(column.values))
            yield Probe("missing", column), Shares, rows
        if column.has_levels:
            yield from _of_category(column)
            scored += _level_scores(column, 1)
        elif column.values_differ:
            yield from _of_amounts(column, scored)
    yield from _of_relations(scored, table.n_rows)


def _row_hashes(columns: Sequence[Column]) -> np.ndarray:
    hashes = np.zeros(len(columns[0].values), dtype=np.uint64)
    for column in columns:
        # Adding zero gives -0.0 the bits of 0.0, and NaNs are given one pattern.
        values = np.where(np.isnan(column.values), np.nan, column.values + 0.0)
        hashes *= np.uint64(1_000_003)
        hashes += pd.util.hash_array(values)
    return hashes


def distinct_share(column: Column) -> float:
    return len(pd.unique(column.values)) / len(column.values)


def of_copies(table: Table) -> Iterator[Wired]:
    """Find the rows that are equal, but for any id that tells all rows apart."""
    columns = [
        column
        for column in table.dense_columns
        if not (column.is_integer and distinct_share(column) == 1)
    ]
    if columns:
        codes = pd.factorize(_row_hashes(columns))[0]
        repeated = np.bincount(codes) > 1
        if repeated.any():
            sets = RowSets.of_codes(
                np.where(repeated, repeated.cumsum() - 1, -1)[codes]
            )
            yield Probe("copies", None, sets), Seen, sets
