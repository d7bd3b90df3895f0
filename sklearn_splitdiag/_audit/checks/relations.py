"""Checks on several columns at once: pairs, the target's prediction, outlying rows."""

from collections.abc import Hashable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property, partial

import numpy as np

from ..._diagnosis.catalogue import MOST_CLASSES, PREDICTION, linear_predictions
from ..._display.charts import side_series
from ..._findings.figures import chart
from ..._findings.finding import Finding
from ..._schemes.split import Split
from ..._statistics.ranks import Ranks
from ..._statistics.zscores import Means, SampleMeans, in_bytes
from ..._table.coding import code_columns
from ..._table.model import Column
from .. import contrast
from ..contrast import MOST_PAIRED, ColumnScores, Contrast, Pooled, Prepared

# Weaker pairs have no agreement to lose. The check of corners watches them.
RELATED = 0.1
# Only so close a partner shows a column's shift better than the column alone does.
_CLOSE = 0.8
# Each pair costs a byte for every row, so a long table gets fewer pairs or rows.
_PAIR_CELLS, _CORNER_CELLS = 2**24, 2**22
# The share of the rows that a finding calls outlying.
_OUTLYING = 0.2


def _rounded(values: np.ndarray) -> np.ndarray:
    """Keep ties as ties, whatever the order in which the rows were summed."""
    return values.round(7)


@dataclass(frozen=True, eq=False)
class ColumnPair(Contrast):
    """Two scores, of which the first is blamed. `sign` is that of their correlation."""

    first: ColumnScores
    second: ColumnScores
    sign: float = 1.0
    # What to call the second, if it is no column.
    second_name: str = ""

    @cached_property
    def name(self) -> Hashable:
        return self.first.column.name

    @property
    def names(self) -> list[Hashable]:
        return [self.name] if self.second_name else [self.name, self.second.column.name]

    def gaps(self) -> np.ndarray:
        first, second = (s.scores.astype(np.float32) for s in (self.first, self.second))
        return first - self.sign * second

    def correlations(self, split: Split) -> list[float]:
        """Correlate the two scores on the test rows, then on the training rows."""
        a, b, sides = self.first.scores, self.second.scores, (split.test, split.train)
        return [contrast.correlation(a[rows], b[rows]) for rows in sides]

    def found(
        self, split: Split, how: str, effect: float, scores: np.ndarray, size: float
    ) -> Finding:
        """Make the finding, given what the first does, with {} for the second."""
        first, second = self.first.spelled, self.second_name or self.second.spelled
        x, y = self.second.scores, self.first.scores
        layers = side_series(x, y, split.train, split.test)
        up, across = (name.replace("`", "") for name in (first, second))
        labels = {"x_label": f"{across}, by rank", "y_label": f"{up}, by rank"}
        figures = (chart(f"{up} against {across}", layers, **labels),)
        fact = f"{first} {how.format(second)}"
        return contrast.mean_finding(fact, effect, scores, size=size, figures=figures)


class Closeness(ColumnPair):
    def describe(self, split: Split, z: float) -> Finding:
        test, train = self.correlations(split)
        how = (
            f"keeps {'more' if z < 0 else 'less'} closely to {{}} in test rows than in "
            f"training rows: rank correlation {test:.2f} against {train:.2f}."
        )
        # Shuffling a share of the rows takes that share off a correlation.
        size = min(abs(test - train) / max(abs(train), 0.5), 1)
        return self.found(split, how, test - train, np.abs(self.gaps()), size)


class Offset(ColumnPair):
    def describe(self, split: Split, z: float) -> Finding:
        shift = contrast.difference(split, gaps := self.gaps())
        is_numeric = self.first.level is None
        words = ("higher", "lower") if is_numeric else ("commoner", "rarer")
        how = (
            f"is {words[shift < 0]} in test rows than {{}} suggests, by "
            f"{abs(shift):.2g} standard deviations, going by ranks."
        )
        size = contrast.ROWS_PER_DEVIATION * abs(shift)
        return self.found(split, how, shift, gaps, size)


def _clipped(scores: np.ndarray) -> np.ndarray:
    # So that a few extreme rows do not make a corner.
    return scores.astype(np.float32).clip(-1, 1)


class Corners(ColumnPair):
    """Rows that are high in one column and low in another, commoner on one side."""

    def describe(self, split: Split, z: float) -> Finding:
        test, train = self.correlations(split)
        how = (
            "and {} go together differently in test rows than in training rows: rank "
            f"correlation {test:.2f} against {train:.2f}."
        )
        products = _clipped(self.first.scores) * _clipped(self.second.scores)
        return self.found(split, how, test - train, products, np.nan)


def relation(pooled: Pooled) -> Iterator[Prepared]:
    """Pair each column with its closest partner, and add the closest other pairs."""
    scored, count = pooled.scored, len(pooled.scored)
    if count < 2:
        return
    sample = np.array([each.scores[pooled.sample] for each in scored], dtype=float)
    correlations = _rounded(sample @ sample.T / len(pooled.sample))
    strength = np.abs(correlations - np.diag(np.diag(correlations)))
    rank = strength.copy()
    rank[np.arange(count), strength.argmax(axis=1)] += 2
    first, second = np.triu_indices(count, 1)
    most = min(2 * count, max(MOST_PAIRED // 2, _PAIR_CELLS // pooled.table.n_rows))
    chosen = np.argsort(-np.maximum(rank, rank.T)[first, second], kind="stable")[:most]
    chosen = chosen[strength[first[chosen], second[chosen]] >= RELATED]
    for a, b in zip(first[chosen], second[chosen], strict=True):
        sign = -1.0 if correlations[a, b] < 0 else 1.0
        pair = Closeness(scored[a], scored[b], sign)
        yield pair, Means, in_bytes(np.abs(gaps := pair.gaps()))
        if strength[a, b] >= _CLOSE and scored[a].level is scored[b].level is None:
            yield Offset(scored[a], scored[b], sign), Means, in_bytes(gaps)


def corners(pooled: Pooled) -> Iterator[Prepared]:
    """Watch all pairs of the most varied columns, however weakly related."""

    def n_values(each: ColumnScores) -> float:
        ranks = pooled.ranks.get(each.column)
        return np.inf if each.column.is_target else ranks.n_distinct if ranks else 0

    scored = sorted(pooled.scored, key=n_values)[-MOST_PAIRED:]
    if len(scored) < 2:
        return
    first, second = np.triu_indices(len(scored), 1)
    rows = pooled.sample[: _CORNER_CELLS // len(first)]
    sample = _clipped(np.array([each.scores[rows] for each in scored]))
    pairs = [Corners(scored[a], scored[b]) for a, b in zip(first, second, strict=True)]
    yield pairs, partial(SampleMeans, rows), in_bytes(sample[first] * sample[second])


def predictions(
    features: Sequence[Column], targets: Sequence[ColumnScores]
) -> Iterator[ColumnScores]:
    """Score each target's linear prediction from the features."""
    X = code_columns(features, len(targets[0].scores)).matrix
    y = np.column_stack([target.scores for target in targets]).astype(float)
    for target, fit in zip(targets, linear_predictions(X, y).T, strict=True):
        yield ColumnScores(target.column, Ranks(_rounded(fit)).normal_scores)


def target(pooled: Pooled) -> Iterator[Prepared]:
    columns, features = pooled.table.targets[:MOST_PAIRED], pooled.table.features
    scored = [s for c in columns for s in pooled.scores_of(c, MOST_CLASSES)]
    if scored and features:
        for own, fit in zip(scored, predictions(features, scored), strict=True):
            pair = Closeness(own, fit, second_name=PREDICTION)
            yield pair, Means, in_bytes(np.abs(gaps := pair.gaps()))
            yield Offset(own, fit, second_name=PREDICTION), Means, in_bytes(gaps)


@dataclass(frozen=True, eq=False)
class Outliers(Contrast):
    is_outlying: np.ndarray

    def describe(self, split: Split, z: float) -> Finding:
        marked, shares = self.is_outlying, contrast.shares(split, self.is_outlying)
        return contrast.mean_finding(
            f"The test side has too {'few' if z < 0 else 'many'} outlying rows: the "
            f"most outlying fifth of the table holds {shares}.",
            contrast.difference(split, marked),
            marked,
            harm=f"The score may look too {'good' if z < 0 else 'bad'}.",
            figures=(contrast.share_figure(split, marked, "Outlying rows"),),
        )


def outliers(pooled: Pooled) -> Iterator[Prepared]:
    # By rank, so that one wild row weighs no more than a few.
    ranks = Ranks(_rounded(pooled.leverage * pooled.table.n_rows)).percentiles()
    yield Outliers(ranks > 1 - _OUTLYING), Means, in_bytes(-np.log1p(-ranks))
