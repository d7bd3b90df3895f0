"""What a comparison of rows gives: each row's altered copy, if it has one."""

from collections.abc import Hashable, Iterator
from dataclasses import dataclass
from typing import Protocol

import numpy as np

# Rows that are compared with each other at once, when all must be.
BLOCK_ROWS = 20_000
# How often a row may be called close to another by chance.
MOST_CHANCE = 0.01
# Of the rows that were looked at. Tables of independent rows stayed below these.
_LEAST_CLOSE, _LEAST_IN_LINE = 0.04, 0.015


@dataclass(frozen=True, eq=False)
class Matches:
    """For each query, the row that it is an altered copy of, or -1."""

    close: np.ndarray
    # The distance to the nearest row, as a share of that to the last neighbour.
    nearness: np.ndarray
    # A row on one straight line with the query and a third, as SMOTE leaves them.
    in_line: np.ndarray
    # Whether the query lies between the two others, and so is the one made up.
    is_between: np.ndarray

    @classmethod
    def without_lines(cls, close: np.ndarray, nearness: np.ndarray) -> "Matches":
        none = np.full(len(close), -1)
        return cls(close, nearness, none, none >= 0)

    @property
    def has_lines(self) -> bool:
        return bool((self.in_line >= 0).any())

    @property
    def partners(self) -> np.ndarray:
        return np.where(self.in_line >= 0, self.in_line, self.close)

    def beyond_chance(self) -> "Matches | None":
        """Keep the kinds of match that are too many for chance, if any is."""
        count = len(self.close)
        if np.sum(self.in_line >= 0) >= max(_LEAST_IN_LINE * count, 3):
            return self
        chance = MOST_CHANCE * count
        least = max(_LEAST_CLOSE * count, chance + 2.5 * np.sqrt(chance) + 1.5)
        if np.sum(self.close >= 0) < least:
            return None
        return Matches.without_lines(self.close, self.nearness)


class Space(Protocol):
    """A way to compare rows: by their numbers, or by one column's texts."""

    # The column of text, or None for whole rows.
    @property
    def name(self) -> Hashable: ...

    def matches(self, queries: np.ndarray, reference: np.ndarray) -> Matches: ...

    def blocks(self) -> Iterator[np.ndarray]: ...


def places_among(queries: np.ndarray, reference: np.ndarray) -> np.ndarray:
    """Give each query's place among the sorted reference rows, or -1."""
    places = np.minimum(np.searchsorted(reference, queries), len(reference) - 1)
    return np.where(reference[places] == queries, places, -1)
