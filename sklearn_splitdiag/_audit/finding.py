"""What a check says of a split, and the words that checks share."""

from dataclasses import dataclass

import numpy as np

from .._display.words import percent, spell
from .._schemes.batch import Batch
from .._statistics.counting import RowSets
from .._table.model import Column

RESPLIT = "Split again at random, unless the difference is intended."
STRATIFY = "Unless this is intended, split again with stratify= on this column."
MOVED = f"Check its units on both sides. {STRATIFY}"
SAME_UNITS = "Check that both sides use the same units, rounding and preprocessing."


# A shift of a normal column by d standard deviations moves about 0.4 d of its rows.
ROWS_PER_DEVIATION = 0.4


@dataclass(frozen=True, eq=False)
class Finding:
    """A difference, in the column's own terms.

    `scores` has the value of each row whose mean differs between the sides. `check`
    is the check to file it under, where that is not the one that found it.
    `size` is for a difference that the scores would overstate.
    """

    effect: float
    fact: str
    remedy: str
    scores: np.ndarray
    check: str = ""
    size: float | None = None


@dataclass(frozen=True, eq=False)
class Sides:
    """The row positions of the two sides."""

    train: np.ndarray
    test: np.ndarray

    def difference(self, scores: np.ndarray) -> float:
        """Give the test rows' mean less the training rows'."""
        test, train = (scores[r].mean(dtype=float) for r in (self.test, self.train))
        return float(test - train)

    @property
    def noise(self) -> float:
        """The standard error of `difference`, for scores whose spread is 1."""
        return float(np.sqrt(1 / len(self.train) + 1 / len(self.test)))

    def z(self, scores: np.ndarray) -> float:
        return self.difference(scores) / (scores.std(dtype=float) or 1) / self.noise

    def size(self, scores: np.ndarray) -> float:
        """Give about the share of a side's rows that would have to change."""
        if scores.dtype == bool:
            return abs(self.difference(scores))
        return min(ROWS_PER_DEVIATION * abs(self.z(scores)) * self.noise, 1.0)

    def shares(self, marked: np.ndarray) -> str:
        """Say how many of each side's rows are marked."""
        test, train = marked[self.test].mean(), marked[self.train].mean()
        return f"{percent(test)} of test rows and {percent(train)} of training rows"

    def of_shares(self, marked: np.ndarray, what: str, remedy: str) -> Finding:
        """Describe a difference in the share of the rows of which `what` holds."""
        fact = f"{what} in {self.shares(marked)}."
        return Finding(self.difference(marked), fact, remedy, marked)

    def mask(self) -> np.ndarray:
        """Mark the test rows."""
        is_test = np.zeros(len(self.train) + len(self.test), dtype=bool)
        is_test[self.test] = True
        return is_test

    def batch(self) -> Batch:
        return Batch(self.mask().view(np.uint8)[:, None])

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
        """Count the test rows in each set."""
        return sets.count(self.batch().test)[:, 0]

    def in_sets(self, sets: RowSets, chosen: np.ndarray) -> np.ndarray:
        """Mark the test rows that lie in the chosen sets."""
        marked = np.zeros(len(self.train) + len(self.test), dtype=bool)
        marked[sets.rows[np.repeat(chosen, sets.sizes)]] = True
        return marked & self.mask()


def value_of(column: Column, value: float) -> str:
    return spell(column.kind, value + column.offset)


def exact_value(column: Column, value: float) -> str:
    """Write a value so that it can be searched for."""
    if column.kind != "number":
        return value_of(column, value)
    return f"{value + column.offset + 0.0:.10g}" if value % 1 == 0 else f"{value:.6g}"


def amount_of(column: Column, amount: float) -> str:
    return spell("duration" if column.kind == "date" else column.kind, amount)


def label_of(column: Column, level: int) -> object:
    label = column.levels[level]
    return label.item() if isinstance(label, np.generic) else label
