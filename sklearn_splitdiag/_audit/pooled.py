"""The pooled table as the checks see it: ranked once, and blind to the sides."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd
from scipy.special import ndtri

from .._table.model import Column, Table


class Ranks:
    """Each row's run of tied values, or -1 if missing; and the runs' sizes."""

    def __init__(self, values: np.ndarray) -> None:
        _, runs, sizes = np.unique(values, return_inverse=True, return_counts=True)
        if (missing := np.isnan(values)).any():
            runs[missing], sizes = -1, sizes[:-1]
        self.runs, self.sizes = runs.astype(np.int32), sizes.astype(np.int32)

    def percentiles(self) -> np.ndarray:
        """Give each row the middle of its run. Missing values get the median."""
        sizes = self.sizes
        return np.append((np.cumsum(sizes) - sizes / 2) / sizes.sum(), 0.5)[self.runs]

    @cached_property
    def scores(self) -> np.ndarray:
        """The normal scores, standardised."""
        scores = ndtri(self.percentiles())
        scores -= scores.mean()
        scores /= scores.std() or 1
        return scores.astype(np.float16)


@dataclass(frozen=True, eq=False)
class Scored:
    """A column's normal scores, or those of being in one of its levels."""

    column: Column
    scores: np.ndarray
    level: int | None = None


class Pooled:
    """A table, each row's leverage, and the ranks of the columns of amounts."""

    def __init__(self, table: Table, leverage: np.ndarray) -> None:
        self.table, self.leverage = table, leverage
        self.categories = [c for c in table.dense_columns if c.has_levels]
        self.amounts = {
            column: Ranks(column.values)
            for column in table.dense_columns
            if not column.has_levels and column.values_differ
        }


def commonest(sizes: np.ndarray, most: int, least: int = 1) -> np.ndarray:
    large = np.flatnonzero(sizes >= least)
    return large[np.argsort(-sizes[large], kind="stable")[:most]]


def level_scores(column: Column, most: int) -> list[Scored]:
    sizes = np.bincount(column.codes())[: len(column.levels)]
    return [
        Scored(column, Ranks((column.values == level) * 1.0).scores, int(level))
        for level in commonest(sizes, min(most, len(sizes) - 1))
    ]


def row_hashes(columns: Sequence[Column]) -> np.ndarray:
    hashes = np.zeros(len(columns[0].values), dtype=np.uint64)
    for column in columns:
        # Adding zero gives -0.0 the bits of 0.0, and NaNs are given one pattern.
        values = np.where(np.isnan(column.values), np.nan, column.values + 0.0)
        hashes *= np.uint64(1_000_003)
        hashes += pd.util.hash_array(values)
    return hashes


def distinct_share(column: Column) -> float:
    return len(pd.unique(column.values)) / len(column.values)
