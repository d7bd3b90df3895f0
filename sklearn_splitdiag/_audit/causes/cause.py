"""A cause, and the view of a column from the side that is suspected."""

from collections.abc import Hashable
from dataclasses import dataclass

import numpy as np

from ..._schemes.batch import Batch
from ..._statistics.zscores import deviates
from ..._table.model import Column
from ..finding import Sides

# Distances are taken at this many quantiles of a side, which resolves them to 0.0005.
_QUANTILES = 2000
# In standard errors, a KS distance that one honest split in 200 exceeds.
ALIKE = 1.73


@dataclass(frozen=True, eq=False)
class Cause:
    """What happened, and its remedy.

    `marked` holds the rows that show it, or is None for a whole side. No tolerance
    excuses a cause that `is_corrupt`. One that `is_guess` would look the same if the
    test rows had been picked by this column, and one that `could_be_drift` if they
    were the latest. Columns with the same `step` were spoilt together.
    """

    name: str
    fact: str
    remedy: str
    marked: np.ndarray | None = None
    partner: Hashable = None
    is_corrupt: bool = False
    is_guess: bool = False
    could_be_drift: bool = False
    step: str = ""

    @property
    def rules_out_order(self) -> bool:
        """Whether it parts the sides' values in a way that no order of ids would."""
        is_scale = self.name in ("factor", "sign", "logarithm")
        return is_scale and not (self.is_guess or self.could_be_drift)

    @property
    def is_one_to_one(self) -> bool:
        """Whether it explains why the two sides have no value in common."""
        whole_sides = (
            "spelling",
            "shift",
            "factor",
            "sign",
            "logarithm",
            "cut",
            "swapped columns",
        )
        return bool(self.step) or (
            self.name in whole_sides and not (self.is_guess or self.is_corrupt)
        )


@dataclass(frozen=True, eq=False)
class Sample:
    """A column's finite values, sorted: `ours` on one side, `theirs` on the other."""

    column: Column
    side: str
    other: str
    on_side: np.ndarray
    ours: np.ndarray
    theirs: np.ndarray

    @classmethod
    def both(cls, column: Column, sides: Sides) -> tuple["Sample", "Sample"]:
        is_test, is_finite = sides.mask(), np.isfinite(column.values)
        test, train = (
            np.sort(column.values[on & is_finite]) for on in (is_test, ~is_test)
        )
        return (
            cls(column, "test", "training", is_test, test, train),
            cls(column, "training", "test", ~is_test, train, test),
        )

    @property
    def name(self) -> str:
        return f"`{self.column.name}`"

    @property
    def noise(self) -> float:
        return noise(self.ours, self.theirs)

    def evidence(self, ours: np.ndarray | int, theirs: np.ndarray | int) -> np.ndarray:
        """Give the z of a cell with these counts: positive if we have too many."""
        m, n = len(self.ours), len(self.ours) + len(self.theirs)
        sizes = np.atleast_1d(ours + theirs)
        batch = Batch((np.arange(n) < m).view(np.uint8)[:, None])
        return deviates(ours - sizes * m / n, sizes, batch)

    def counted(self, ours: int, theirs: int) -> str:
        return f"{count_rows(ours, self.side)} and {count_rows(theirs, self.other)}"


def count_rows(count: int, side: str) -> str:
    return f"{count:,} {side} row{'s' * (count > 1)}" if count else f"no {side} row"


def noise(ours: np.ndarray, theirs: np.ndarray) -> float:
    return float(np.sqrt(1 / len(ours) + 1 / len(theirs)))


def occurrences(
    ordered: np.ndarray, values: np.ndarray | float, slack: float = 0
) -> np.ndarray:
    below = np.searchsorted(ordered, values - slack)
    return np.asarray(np.searchsorted(ordered, values + slack, "right") - below)


def thinned(ordered: np.ndarray) -> np.ndarray:
    return ordered[:: 1 + len(ordered) // _QUANTILES]


def distance(ours: np.ndarray, theirs: np.ndarray, slack: float = 0) -> float:
    """Give the KS distance of two sorted samples, ignoring moves within `slack`."""

    def lead(first: np.ndarray, second: np.ndarray) -> float:
        at = thinned(first)
        ahead = np.searchsorted(first, at, "right") / len(first)
        return (
            ahead - np.searchsorted(second, at + slack, "right") / len(second)
        ).max()

    return max(lead(ours, theirs), lead(theirs, ours), 0)


def are_alike(ours: np.ndarray, theirs: np.ndarray) -> bool:
    if not len(ours) or not len(theirs):
        return True
    return distance(ours, theirs) < ALIKE * noise(ours, theirs)
