"""Two columns that agree more or less, or one that is offset from a close partner."""

from collections.abc import Hashable, Iterator
from dataclasses import dataclass

import numpy as np

from ..._findings.figures import Figure, chart, series
from ..._findings.finding import Finding
from ..._schemes.split import Split
from ..._statistics.zscores import Means, in_bytes
from ..contrast import Contrast, Prepared, mean_finding
from ..pooled import ColumnScores, Pooled
from ..sides import ROWS_PER_DEVIATION, label_of

# A relation that is broken in many rows leaves strong evidence.
CHANCE = 0.01
# Each pair costs a byte for every row, so a long table gets fewer.
_PAIR_CELLS = 2**24
# Weaker pairs have no agreement to lose. The check of corners watches them.
RELATED = 0.1
# Only so close a partner shows a column's shift better than the column alone does.
_CLOSE = 0.8
_DRAWN_ROWS = 200


@dataclass(frozen=True, eq=False)
class ColumnPair(Contrast):
    """Two scores, of which the first is blamed. `sign` is that of their correlation."""

    first: ColumnScores
    second: ColumnScores
    sign: float = 1.0
    # What to call the second, if it is no column.
    second_name: str = ""

    @property
    def name(self) -> Hashable:
        return self.first.column.name

    @property
    def names(self) -> list[Hashable]:
        return [self.name] if self.second_name else [self.name, self.second.column.name]

    def gaps(self) -> np.ndarray:
        first, second = (s.scores.astype(np.float32) for s in (self.first, self.second))
        return first - self.sign * second

    def correlations(self, split: Split) -> tuple[float, float]:
        """Correlate the two scores on the test rows, then on the training rows."""
        a, b = self.first.scores, self.second.scores
        test, train = split.test, split.train
        return correlation(a[test], b[test]), correlation(a[train], b[train])

    def spelled(self) -> tuple[str, str]:
        return _named(self.first), self.second_name or _named(self.second)

    def figure(self, split: Split) -> Figure:
        first, second = (name.replace("`", "") for name in self.spelled())
        layers = []
        for side, role, rows in (
            ("training rows", "train", split.train),
            ("test rows", "test", split.test),
        ):
            rows = rows[:: 1 + len(rows) // _DRAWN_ROWS]
            x, y = self.second.scores[rows], self.first.scores[rows]
            layers.append(series(side, x, y, role=role))  # type: ignore[arg-type]
        x_label, y_label = (f"{name}, by rank" for name in (second, first))
        title = f"{first} against {second}"
        return chart(title, layers, x_label=x_label, y_label=y_label)


class Closeness(ColumnPair):
    def prepared(self) -> Prepared:
        return self, Means, in_bytes(np.abs(self.gaps()))

    def describe(self, split: Split, z: float) -> Finding:
        first, second = self.spelled()
        test, train = self.correlations(split)
        fact = (
            f"{first} keeps {'more' if z < 0 else 'less'} closely to {second} in test "
            f"rows than in training rows: rank correlation {test:.2f} against "
            f"{train:.2f}."
        )
        # Shuffling a share of the rows takes that share off a correlation.
        size = min(abs(test - train) / max(abs(train), 0.5), 1)
        gaps, figures = np.abs(self.gaps()), (self.figure(split),)
        return mean_finding(fact, test - train, gaps, size=size, figures=figures)


class Offset(ColumnPair):
    def prepared(self) -> Prepared:
        return self, Means, in_bytes(self.gaps())

    def describe(self, split: Split, z: float) -> Finding:
        (first, second), gaps = self.spelled(), self.gaps().astype(float)
        shift = gaps[split.test].mean() - gaps[split.train].mean()
        is_numeric = self.first.level is None
        words = ("higher", "lower") if is_numeric else ("commoner", "rarer")
        fact = (
            f"{first} is {words[int(shift < 0)]} in test rows than {second} suggests, "
            f"by {abs(shift):.2g} standard deviations, going by ranks."
        )
        size, figures = ROWS_PER_DEVIATION * abs(shift), (self.figure(split),)
        return mean_finding(fact, shift, gaps, size=size, figures=figures)


def correlation(a: np.ndarray, b: np.ndarray) -> float:
    a, b = a.astype(float), b.astype(float)
    spread = a.std() * b.std()
    return float(np.mean((a - a.mean()) * b) / spread) if spread > 1e-9 else 0.0


def _named(scored: ColumnScores) -> str:
    name = f"`{scored.column.name}`"
    if scored.level is None:
        return name
    return f"{name} being {label_of(scored.column, scored.level)!r}"


def contrasts(pooled: Pooled) -> Iterator[Prepared]:
    """Pair each column with its closest partner, and add the closest other pairs."""
    scored = pooled.scored
    if (count := len(scored)) < 2:
        return
    rows = pooled.sample
    sample = np.array([each.scores[rows] for each in scored], dtype=float)
    correlations = (sample @ sample.T / len(rows)).round(9)
    strength = np.abs(correlations) - 9 * np.eye(count)
    rank = strength.copy()
    rank[np.arange(count), strength.argmax(axis=1)] += 9
    first, second = np.triu_indices(count, 1)
    most = min(2 * count, max(16, _PAIR_CELLS // pooled.table.n_rows))
    chosen = np.argsort(-np.maximum(rank, rank.T)[first, second], kind="stable")[:most]
    chosen = chosen[strength[first[chosen], second[chosen]] >= RELATED]
    for a, b in zip(first[chosen], second[chosen], strict=True):
        sign = -1.0 if correlations[a, b] < 0 else 1.0
        yield Closeness(scored[a], scored[b], sign).prepared()
        if strength[a, b] >= _CLOSE and scored[a].level is scored[b].level is None:
            yield Offset(scored[a], scored[b], sign).prepared()
