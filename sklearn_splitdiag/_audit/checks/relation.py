"""Two columns that agree more or less, or one that is offset from a close partner."""

from collections.abc import Hashable, Iterator
from dataclasses import dataclass

import numpy as np

from ..._statistics.zscores import Means, in_bytes
from ..contrast import Contrast, Prepared
from ..finding import RESPLIT, SAME_UNITS, Finding, Sides, label_of
from ..pooled import Pooled, Scored, level_scores, row_hashes

# These three bound the time: correlations are quadratic in the columns, and each
# pair costs a byte for every row.
_PAIRED_COLUMNS = 1000
_PAIR_CELLS = 2**25
_CORRELATED_ROWS = 20_000
# Only so close a partner shows a column's shift better than the column alone does.
_CLOSE = 0.8


@dataclass(frozen=True, eq=False)
class Pair(Contrast):
    """Two scores, of which the first is blamed. `sign` is that of their correlation."""

    first: Scored
    second: Scored
    sign: float = 1.0
    # What to call the second, if it is no column.
    second_name: str = ""

    @property
    def name(self) -> Hashable:
        return self.first.column.name

    def gaps(self) -> np.ndarray:
        first, second = (s.scores.astype(np.float32) for s in (self.first, self.second))
        return first - self.sign * second

    def names(self) -> tuple[str, str]:
        return _named(self.first), self.second_name or _named(self.second)


class Agreement(Pair):
    def prepared(self) -> Prepared:
        return self, Means, in_bytes(np.abs(self.gaps()))

    def describe(self, sides: Sides, z: float) -> Finding:
        first, second = self.names()
        test, train = map(self._correlation, (sides.test, sides.train))
        fact = (
            f"{first} keeps {'more' if z < 0 else 'less'} closely to {second} in test "
            f"rows than in training rows: rank correlation {test:.2f} against "
            f"{train:.2f}."
        )
        aligned = "Check that no join, sort or shuffle has misaligned the rows."
        return Finding(test - train, fact, RESPLIT if z < 0 else aligned)

    def _correlation(self, rows: np.ndarray) -> float:
        a, b = (each.scores[rows].astype(float) for each in (self.first, self.second))
        spread = a.std() * b.std()
        return float(np.mean((a - a.mean()) * b) / spread) if spread else 0.0


class Offset(Pair):
    def prepared(self) -> Prepared:
        return self, Means, in_bytes(self.gaps())

    def describe(self, sides: Sides, z: float) -> Finding:
        (first, second), gaps = self.names(), self.gaps().astype(float)
        shift = gaps[sides.test].mean() - gaps[sides.train].mean()
        is_amount = self.first.level is None
        words = ("higher", "lower") if is_amount else ("commoner", "rarer")
        fact = (
            f"{first} is {words[int(shift < 0)]} in test rows than {second} suggests, "
            f"by {abs(shift):.2g} standard deviations of its normal score."
        )
        return Finding(shift, fact, SAME_UNITS)


def _named(scored: Scored) -> str:
    name = f"`{scored.column.name}`"
    if scored.level is None:
        return name
    return f"{name} being {label_of(scored.column, scored.level)!r}"


def contrasts(pooled: Pooled) -> Iterator[Prepared]:
    """Pair each column with its closest partner, and add the closest other pairs."""
    scored: list[Scored] = []
    for column in pooled.table.dense_columns[-_PAIRED_COLUMNS:]:
        if column.has_levels:
            scored += level_scores(column, 1)
        elif column in pooled.amounts:
            scored.append(Scored(column, pooled.amounts[column].scores))
    if (count := len(scored)) < 2:
        return
    # Rows are picked by their content: their positions would betray their side.
    rows = np.argsort(row_hashes([each.column for each in scored]))[:_CORRELATED_ROWS]
    sample = np.array([each.scores[rows] for each in scored], dtype=float)
    correlations = (sample @ sample.T / len(rows)).round(9)
    strength = np.abs(correlations) - 9 * np.eye(count)
    rank = strength.copy()
    rank[np.arange(count), strength.argmax(axis=1)] += 9
    first, second = np.triu_indices(count, 1)
    most = min(2 * count, max(32, _PAIR_CELLS // pooled.table.n_rows))
    chosen = np.argsort(-np.maximum(rank, rank.T)[first, second], kind="stable")[:most]
    for a, b in zip(first[chosen], second[chosen], strict=True):
        sign = -1.0 if correlations[a, b] < 0 else 1.0
        yield Agreement(scored[a], scored[b], sign).prepared()
        if strength[a, b] >= _CLOSE and scored[a].level is scored[b].level is None:
            yield Offset(scored[a], scored[b], sign).prepared()
