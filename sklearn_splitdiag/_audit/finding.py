"""What a check says of a split, and the words that checks share."""

from dataclasses import dataclass

import numpy as np

from .._display.words import percent, spell
from .._statistics.counting import RowSets
from .._table.model import Column

RESPLIT = "Split again at random, unless the difference is intended."
STRATIFY = "Unless this is intended, split again with stratify= on this column."
MOVED = f"Check its units on both sides. {STRATIFY}"
SAME_UNITS = "Check that both sides use the same units, rounding and preprocessing."


@dataclass(frozen=True)
class Finding:
    effect: float
    fact: str
    remedy: str
    # The check to file it under, where that is not the one that found it.
    check: str = ""


@dataclass(frozen=True, eq=False)
class Sides:
    """The row positions of the two sides."""

    train: np.ndarray
    test: np.ndarray

    def shares(self, marked: np.ndarray) -> tuple[float, str]:
        """Give test's share less training's, and both in words."""
        test, train = marked[self.test].mean(), marked[self.train].mean()
        words = f"{percent(test)} of test rows and {percent(train)} of training rows"
        return float(test - train), words

    def finite(self, column: Column) -> list[np.ndarray]:
        """Give the finite values of the test side, then of the training side."""
        sides = column.values[self.test], column.values[self.train]
        kept = (side[np.isfinite(side)] for side in sides)
        return [side if len(side) else np.array([np.nan]) for side in kept]

    def level_counts(self, column: Column) -> list[np.ndarray]:
        """Count each level's test rows, then its training rows."""
        sides = column.values[self.test], column.values[self.train]
        present = (side[~np.isnan(side)].astype(np.intp) for side in sides)
        return [np.bincount(side, minlength=len(column.levels)) for side in present]

    def tested(self, sets: RowSets) -> np.ndarray:
        mask = np.zeros((len(self.train) + len(self.test), 1), dtype=np.uint8)
        mask[self.test] = 1
        return sets.count(mask)[:, 0]


def value_of(column: Column, value: float) -> str:
    return spell(column.kind, value + column.offset)


def amount_of(column: Column, amount: float) -> str:
    return spell("duration" if column.kind == "date" else column.kind, amount)


def label_of(column: Column, level: int) -> object:
    label = column.levels[level]
    return label.item() if isinstance(label, np.generic) else label
