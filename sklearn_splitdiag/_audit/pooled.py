"""The pooled table as the checks see it: ranked once, and blind to the sides."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from .._diagnosis.catalogue import exact_value
from .._leaks.copies.exact import copy_families
from .._statistics.counting import RowSets
from .._statistics.mahalanobis import Lambda
from .._statistics.neighbours import sample_by_content
from .._statistics.ranks import Ranks, ranks_of
from .._statistics.zscores import Histograms
from .._table.dataset import Dataset
from .._table.model import Column

# Columns that are counted together. Their counts stay in the processor's cache.
_BLOCK_COLUMNS = 16
_BLOCK_CELLS = 2**23
# These bound the time of correlations, which is quadratic in the columns, and of the
# checks on a few rows, which have little power among more.
WATCHED_COLUMNS = 1000
_SAMPLED_ROWS = 20_000
# Where every pair of columns is tried, these make 780 pairs.
MOST_PAIRED = 40


@dataclass(frozen=True, eq=False)
class ColumnScores:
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
    """A dataset's table, with its numbers' `ranks` and the rows in its `levels`."""

    def __init__(self, dataset: Dataset) -> None:
        self.table = table = dataset.compared_table
        self.families = dataset.derived(copy_families)
        self.levels = {
            column: RowSets.of_codes(np.nan_to_num(column.values, nan=-1).astype(int))
            for column in table.dense_columns
            if column.has_levels
        }
        self.ranks = {
            column: ranks_of(column)
            for column in table.dense_columns
            if not column.has_levels and column.values_differ
        }
        self._step = int(np.clip(_BLOCK_CELLS // table.n_rows, 1, _BLOCK_COLUMNS))

    @cached_property
    def binned(self) -> list[tuple[list[Column], Histograms]]:
        """The numeric columns, a few at a time, with their histograms."""
        columns, step = list(self.ranks), self._step
        blocks = [columns[i : i + step] for i in range(0, len(columns), step)]
        return [(b, Histograms([self.ranks[c] for c in b])) for b in blocks]

    @property
    def closely_binned(self) -> list[tuple[list[Column], Histograms]]:
        """Those of `binned` that get the costly checks."""
        return self.binned[-(WATCHED_COLUMNS // self._step + 2) :]

    def closely_watched(self) -> Iterator[tuple[Column, Ranks]]:
        for columns, _ in self.closely_binned:
            yield from ((column, self.ranks[column]) for column in columns)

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


def commonest(sizes: np.ndarray, most: int, least: float = 1) -> np.ndarray:
    large = np.flatnonzero(sizes >= least)
    return large[np.argsort(-sizes[large], kind="stable")[: max(most, 0)]]
