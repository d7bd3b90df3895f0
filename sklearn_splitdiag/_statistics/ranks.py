"""Rank a column once, for everything that asks about its order."""

from functools import cached_property, lru_cache
from weakref import WeakKeyDictionary

import numpy as np
from scipy.special import ndtri

from .._table.model import Column
from .sorting import run_bounds, sort


class Ranks:
    """The rows in order, missing ones last, and the bounds of the runs of ties."""

    def __init__(self, values: np.ndarray) -> None:
        self.values = np.asarray(values, dtype=float)
        order, ordered = sort(self.values)
        self.order = order.astype(np.int32)
        self.n_present = int(np.searchsorted(ordered, np.nan))
        changes = run_bounds(ordered[: self.n_present])
        self.n_distinct = int(np.count_nonzero(changes)) - 1
        # Without ties the bounds would take as much memory as the order.
        self._bounds = (
            None if changes.all() else np.flatnonzero(changes).astype(np.int32)
        )

    @property
    def bounds(self) -> np.ndarray:
        """Run i of equal values is `order[bounds[i]:bounds[i + 1]]`."""
        if self._bounds is None:
            return np.arange(self.n_present + 1, dtype=np.int32)
        return self._bounds

    @cached_property
    def commonest_share(self) -> float:
        """The share of the present rows that hold the commonest value."""
        commonest = 1 if self._bounds is None else np.diff(self._bounds).max()
        return float(commonest / max(self.n_present, 1))

    def value_at(self, positions: np.ndarray | int) -> np.ndarray:
        return self.values[self.order[positions]]

    def average(self) -> np.ndarray:
        """Rank from 1, with ties at their mean rank. Missing values get NaN."""
        bounds = self.bounds
        return self._by_row((bounds[:-1] + bounds[1:] + 1) / 2, np.nan)

    def dense(self) -> np.ndarray:
        """Number the distinct values in order, from 0. Missing values get -1."""
        return self._by_row(np.arange(self.n_distinct), -1)

    def percentiles(self) -> np.ndarray:
        """Give the share of rows below each, ties counting half. Missing gets 0.5."""
        return self._by_row(_middles(self.bounds), 0.5)

    @cached_property
    def normal_scores(self) -> np.ndarray:
        """Standardised, in half precision. Missing values get 0, which is the mean."""
        if self._bounds is None:
            return self._by_row(_untied_scores(self.n_present), 0)
        return self._by_row(_normal_scores(self._bounds), 0)

    def _by_row(self, per_run: np.ndarray, if_missing: float) -> np.ndarray:
        if self._bounds is not None:
            per_run = np.repeat(per_run, np.diff(self._bounds))
        by_row = np.full(len(self.order), if_missing, dtype=per_run.dtype)
        by_row[self.order[: self.n_present]] = per_run
        return by_row


_RANKED: WeakKeyDictionary[Column, Ranks] = WeakKeyDictionary()


def ranks_of(column: Column) -> Ranks:
    """Rank a column's values. The ranks are kept for as long as the column lives."""
    if column not in _RANKED:
        _RANKED[column] = Ranks(column.values)
    return _RANKED[column]


def _middles(bounds: np.ndarray) -> np.ndarray:
    return (bounds[:-1] + bounds[1:]) / (2 * bounds[-1])


def _normal_scores(bounds: np.ndarray) -> np.ndarray:
    scores, shares = ndtri(_middles(bounds)), np.diff(bounds) / bounds[-1]
    scores -= shares @ scores
    return (scores / (np.sqrt(shares @ scores**2) or 1)).astype(np.float16)


@lru_cache(maxsize=1)
def _untied_scores(n_rows: int) -> np.ndarray:
    return _normal_scores(np.arange(n_rows + 1))
