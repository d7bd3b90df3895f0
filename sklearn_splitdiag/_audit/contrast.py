"""What checks are made of: the pooled table, and contrasts between its two sides."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from .._diagnosis.catalogue import Marked, commonest, exact_value
from .._display.words import percent
from .._findings.figures import Figure, intervals
from .._findings.finding import Finding
from .._leaks.copies.exact import copy_families
from .._schemes.split import Split
from .._statistics.counting import RowSets
from .._statistics.mahalanobis import Lambda
from .._statistics.neighbours import sample_by_content
from .._statistics.ranks import ranks_of
from .._statistics.zscores import Histograms, ZScores
from .._table.dataset import Dataset
from .._table.model import Column

# Columns that are counted together. Their counts stay in the processor's cache.
_BLOCK_COLUMNS, _BLOCK_CELLS = 16, 2**23
# These bound the time of correlations, which is quadratic in the columns, and of the
# checks on a few rows, which have little power among more.
WATCHED_COLUMNS = 1000
_SAMPLED_ROWS = 20_000
# Where every pair of columns is tried, these make 780 pairs.
MOST_PAIRED = 40
# A shift of a normal column by d standard deviations moves about 0.4 d of its rows.
ROWS_PER_DEVIATION = 0.4
PREPARED_APART = (
    "The two sides seem to be prepared differently, which distorts the score."
)


class ColumnScores(NamedTuple):
    """A column's normal scores, or those of being in one of its levels."""

    column: Column
    scores: np.ndarray
    level: int | None = None

    @property
    def spelled(self) -> str:
        name = f"`{self.column.name}`"
        if self.level is None:
            return name
        return f"{name} being {exact_value(self.column, self.level)}"


class Pooled:
    """A table, blind to the sides: its numbers' `ranks`, and its `levels`' rows."""

    def __init__(self, dataset: Dataset) -> None:
        self.table = table = dataset.compared_table
        self.families = dataset.derived(copy_families)
        self.levels, self.ranks = {}, {}
        for column in table.dense_columns:
            if column.has_levels:
                codes = np.nan_to_num(column.values, nan=-1).astype(int)
                self.levels[column] = RowSets.of_codes(codes)
            elif column.values_differ:
                self.ranks[column] = ranks_of(column)
        step = int(np.clip(_BLOCK_CELLS // table.n_rows, 1, _BLOCK_COLUMNS))
        numbers = list(self.ranks)
        self._blocks = [numbers[i : i + step] for i in range(0, len(numbers), step)]
        # Those of the `binned` blocks that get the costly checks, and their columns.
        self.watched = slice(-(WATCHED_COLUMNS // step + 2), None)
        self.watched_columns = [c for b in self._blocks[self.watched] for c in b]

    @cached_property
    def binned(self) -> list[tuple[list[Column], Histograms]]:
        """The numeric columns, a few at a time, with their histograms."""
        return [(b, Histograms([self.ranks[c] for c in b])) for b in self._blocks]

    @cached_property
    def leverage(self) -> np.ndarray:
        return Lambda(self.table).leverage

    def scores_of(self, column: Column, n_levels: int = 1) -> list[ColumnScores]:
        """Score a numeric column, or being in each of its commonest levels."""
        if column in self.ranks:
            return [ColumnScores(column, self.ranks[column].normal_scores)]
        if column not in self.levels:
            return []
        sizes, scored = self.levels[column].sizes, []
        most = min(n_levels, int(np.count_nonzero(sizes)) - 1)
        for level in commonest(sizes, most).tolist():
            share = sizes[level] / len(column.values)
            scores = (np.arange(2) - share) / np.sqrt(share * (1 - share))
            is_in = (column.values == level).view(np.uint8)
            scored.append(ColumnScores(column, scores.astype(np.float16)[is_in], level))
        return scored

    @cached_property
    def scored(self) -> list[ColumnScores]:
        """One score for each of the columns that are paired."""
        columns = self.table.dense_columns[-WATCHED_COLUMNS:]
        return [each for column in columns for each in self.scores_of(column)]

    @cached_property
    def equal_rows(self) -> RowSets | None:
        """The sets of rows that are copies of each other, if there are any."""
        codes = self.families
        if not (repeated := np.bincount(codes) > 1).any():
            return None
        return RowSets.of_codes(np.where(repeated, repeated.cumsum() - 1, -1)[codes])

    @cached_property
    def sample(self) -> np.ndarray:
        """Rows that are chosen by their values: positions would betray their side."""
        return sample_by_content([each.column for each in self.scored], _SAMPLED_ROWS)


class Contrast(ABC):
    """One number on which the two sides are compared, on the scale of a z-score."""

    # The column to blame, or None for whole rows.
    name: Any = None
    # Whether a low value is as suspect as a high one.
    two_sided = True
    # For the largest of many z-scores: about how many independent ones it is worth,
    # and its mean on row-wise splits.
    multiplicity, usual = 1.0, 0.0
    # Its share of its check's power, beside the others'. It may not know the sides.
    weight = 1.0

    @property
    def names(self) -> list[Hashable]:
        """The columns that could be to blame."""
        return [self.name]

    @abstractmethod
    def describe(self, split: Split, z: float) -> Finding:
        """Say how the sides differ, for a split on which it reads `z`."""


@dataclass(frozen=True, eq=False)
class OfColumn(Contrast):
    column: Column
    weight: float = field(default=1.0, kw_only=True)

    @cached_property
    def name(self) -> Hashable:
        return self.column.name


# A contrast or several, what makes their z-scores from a list of sources, and their
# source. Those with the same maker are evaluated together.
Prepared = tuple[Contrast | Sequence[Contrast], Callable[[Any], ZScores], Any]


def mean_finding(
    fact: str, effect: float, scores: np.ndarray, **fields: Any
) -> Finding:
    """Describe a difference in the mean of the rows' `scores`.

    The audit adds the kind, column and p-value and, unless they are among the
    `fields`, the words, the size and a figure.
    """
    return Finding(kind="", fact=fact, effect=float(effect), evidence=scores, **fields)


def share_finding(split: Split, column: Column, marked: Marked) -> Finding:
    """Describe a difference in the share of some of a column's rows."""
    fact = f"`{column.name}` {marked.what} in {shares(split, marked.rows)}."
    return mean_finding(fact, difference(split, marked.rows), marked.rows)


def share_figure(split: Split, marked: np.ndarray, title: str) -> Figure:
    sides = ("training rows", split.train), ("test rows", split.test)
    rows = [(side, 100 * marked[on].mean(), np.nan, np.nan) for side, on in sides]
    return intervals(title, rows, x_label="% of each side")


def shares(split: Split, marked: np.ndarray) -> str:
    test, train = marked[split.test].mean(), marked[split.train].mean()
    return f"{percent(test)} of test rows and {percent(train)} of training rows"


def difference(split: Split, scores: np.ndarray) -> float:
    """Give the test rows' mean less the training rows'."""
    test, train = (scores[rows].mean(dtype=float) for rows in (split.test, split.train))
    return float(test - train)


def standard_error(split: Split) -> float:
    """Give that of `difference`, for scores whose spread is 1."""
    return float(np.sqrt(1 / len(split.train) + 1 / len(split.test)))


def z_score(split: Split, scores: np.ndarray) -> float:
    spread = scores.std(dtype=float) or 1
    return float(difference(split, scores) / spread / standard_error(split))


def correlation(a: np.ndarray, b: np.ndarray) -> float:
    is_defined = len(a) > 1 and a.min() < a.max() and b.min() < b.max()
    return float(np.corrcoef(a, b)[0, 1]) if is_defined else 0.0


def finite_sides(split: Split, column: Column) -> list[np.ndarray]:
    """Give the finite values of the test side, then of the training side."""
    sides = column.values[split.test], column.values[split.train]
    kept = (side[np.isfinite(side)] for side in sides)
    return [side if len(side) else np.array([np.nan]) for side in kept]
