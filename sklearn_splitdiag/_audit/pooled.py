"""The pooled table as the checks see it: ranked once, and blind to the sides."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache

import numpy as np
import pandas as pd
from scipy.special import ndtri

from .._statistics.counting import RowSets
from .._statistics.histograms import Histograms, quantile_cuts
from .._statistics.sorting import run_bounds, sort
from .._table.model import Column, Table

# Columns that are counted together. Their counts stay in the processor's cache.
_BLOCK_COLUMNS = 16
_BLOCK_CELLS = 2**23
# These bound the time of correlations, which is quadratic in the columns, and of the
# checks on a few rows, which have little power among more.
WATCHED_COLUMNS = 1000
_SAMPLED_ROWS = 20_000


class Ranks:
    """The rows in order, missing ones last, and the bounds of the runs of ties."""

    def __init__(self, values: np.ndarray) -> None:
        order, ordered = sort(values)
        self.values, self.order = values, order.astype(np.int32)
        present = np.searchsorted(ordered, np.nan)
        changes = run_bounds(ordered[:present])
        self._bounds = (
            None if changes.all() else np.flatnonzero(changes).astype(np.int32)
        )
        self.n_present = int(present)
        self.n_distinct = int(np.count_nonzero(changes)) - 1

    @property
    def bounds(self) -> np.ndarray:
        # Without ties they would take as much memory as the order, and say nothing.
        if self._bounds is None:
            return np.arange(self.n_present + 1, dtype=np.int32)
        return self._bounds

    @cached_property
    def variety(self) -> float:
        """Falls from 1 as one value takes up the column, and leaves few to move."""
        commonest = 1 if self._bounds is None else np.diff(self._bounds).max()
        return float(np.clip(3 * (1 - commonest / self.n_present), 0.1, 1))

    def value_at(self, positions: np.ndarray | int) -> np.ndarray:
        return self.values[self.order[positions]]

    def histogram(self) -> Histograms:
        return Histograms([self.order], quantile_cuts(self.bounds)[None])

    def _by_row(self, per_run: np.ndarray, if_missing: float) -> np.ndarray:
        if self._bounds is not None:
            per_run = np.repeat(per_run, np.diff(self._bounds))
        by_row = np.full(len(self.order), if_missing, dtype=per_run.dtype)
        by_row[self.order[: self.n_present]] = per_run
        return by_row

    def percentiles(self) -> np.ndarray:
        """Give each row the middle of its run. Missing values get the median."""
        return self._by_row(_middles(self.bounds), 0.5)

    @cached_property
    def scores(self) -> np.ndarray:
        """The normal scores, standardised. Missing values get the mean."""
        if self._bounds is None:
            return self._by_row(_untied_scores(self.n_present), 0)
        return self._by_row(_normal_scores(self._bounds), 0)


def _middles(bounds: np.ndarray) -> np.ndarray:
    return (bounds[:-1] + bounds[1:]) / (2 * bounds[-1])


def _normal_scores(bounds: np.ndarray) -> np.ndarray:
    scores, shares = ndtri(_middles(bounds)), np.diff(bounds) / bounds[-1]
    scores -= shares @ scores
    return (scores / (np.sqrt(shares @ scores**2) or 1)).astype(np.float16)


@lru_cache(maxsize=1)
def _untied_scores(n_rows: int) -> np.ndarray:
    return _normal_scores(np.arange(n_rows + 1))


@dataclass(frozen=True, eq=False)
class Scored:
    """A column's normal scores, or those of being in one of its levels."""

    column: Column
    scores: np.ndarray
    level: int | None = None


class Pooled:
    """A table, each row's leverage, and the ranks of the columns of amounts.

    `binned` has those columns again, a few at a time, with their histograms.
    """

    def __init__(self, table: Table, leverage: np.ndarray) -> None:
        self.table, self.leverage = table, leverage
        self.categories = [c for c in table.dense_columns if c.has_levels]
        self.amounts = {
            column: Ranks(column.values)
            for column in table.dense_columns
            if not column.has_levels and column.values_differ
        }
        columns = list(self.amounts)
        step = int(np.clip(_BLOCK_CELLS // table.n_rows, 1, _BLOCK_COLUMNS))
        self.binned: list[tuple[list[Column], Histograms]] = []
        for start in range(0, len(columns), step):
            ranks = [self.amounts[column] for column in columns[start : start + step]]
            cuts = np.array([quantile_cuts(each.bounds) for each in ranks])
            histograms = Histograms([each.order for each in ranks], cuts)
            self.binned.append((columns[start : start + step], histograms))
        self.closely_binned = self.binned[-(WATCHED_COLUMNS // step + 2) :]

    def closely_watched(self) -> Iterator[tuple[Column, Ranks]]:
        """Yield the columns of amounts that get the costly checks."""
        for columns, _ in self.closely_binned:
            yield from ((column, self.amounts[column]) for column in columns)

    def scores_of(self, column: Column, n_levels: int = 1) -> list[Scored]:
        """Score a column of amounts, or being in each of its commonest levels."""
        if column in self.amounts:
            return [Scored(column, self.amounts[column].scores)]
        if not column.has_levels:
            return []
        sizes = np.bincount(np.nan_to_num(column.values + 1).astype(np.intp))
        most = min(n_levels, int(np.count_nonzero(sizes[1:])) - 1)
        scored = []
        for level in commonest(sizes[1:], most).tolist():
            share = sizes[level + 1] / len(column.values)
            scores = (np.arange(2) - share) / np.sqrt(share * (1 - share))
            is_in = (column.values == level).view(np.uint8)
            scored.append(Scored(column, scores.astype(np.float16)[is_in], level))
        return scored

    @cached_property
    def scored(self) -> list[Scored]:
        """One score for each of the columns that are paired."""
        columns = self.table.dense_columns[-WATCHED_COLUMNS:]
        return [each for column in columns for each in self.scores_of(column)]

    @cached_property
    def equal_rows(self) -> RowSets | None:
        """The sets of rows that are equal, but for any id that tells all rows apart."""
        columns = [
            column
            for column in self.table.dense_columns
            if not (
                column.is_integer
                and column in self.amounts
                and self.amounts[column].n_distinct == self.table.n_rows
            )
        ]
        if not columns:
            return None
        codes = pd.factorize(row_hashes(columns))[0]
        if not (repeated := np.bincount(codes) > 1).any():
            return None
        return RowSets.of_codes(np.where(repeated, repeated.cumsum() - 1, -1)[codes])

    @cached_property
    def sample(self) -> np.ndarray:
        """Rows in the order of their hashes: positions would betray their side."""
        hashes = row_hashes([each.column for each in self.scored])
        last = min(_SAMPLED_ROWS, len(hashes)) - 1
        rows = np.argpartition(hashes, last)[: last + 1]
        return rows[np.argsort(hashes[rows])]


def commonest(sizes: np.ndarray, most: int, least: float = 1) -> np.ndarray:
    large = np.flatnonzero(sizes >= least)
    return large[np.argsort(-sizes[large], kind="stable")[: max(most, 0)]]


def row_hashes(columns: Sequence[Column]) -> np.ndarray:
    hashes = np.zeros(len(columns[0].values), dtype=np.uint64)
    for column in columns:
        # Adding zero gives -0.0 the bits of 0.0, and NaNs are given one pattern.
        values = column.values + 0.0
        if column.has_missing:
            values[np.isnan(values)] = np.nan
        hashes += values.view(np.uint64)
        # The multiplier is SplitMix64's. The shift carries the high bits down.
        hashes ^= hashes >> np.uint64(32)
        hashes *= np.uint64(0xBF58476D1CE4E5B9)
        hashes ^= hashes >> np.uint64(29)
    return hashes


def distinct_share(column: Column) -> float:
    return len(pd.unique(column.values)) / len(column.values)
