"""A cause, and the view of a column from the side that is suspected."""

from collections.abc import Hashable
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np

from ..._diagnosis.catalogue import SENTINEL, ks_bound, thinned
from ..._display.words import counted
from ..._findings.finding import Finding
from ..._schemes.batch import Batch
from ..._schemes.split import Split
from ..._statistics.zscores import deviates
from ..._table.model import Column
from ..contrast import PREPARED_APART

# The share of honest splits whose sides are not called alike.
_UNLIKE = 0.005
# The z of four rows, and of seven, that all lie on a side with a fifth of the table:
# enough for a value that is suspect in itself, and for any other.
RARE, CLEAR = 3.5, 4.5
# More of a side than this share can be a kind of row, as zero balances are.
COMMON = 0.1

_OTHER_SCALE = (
    "The model is scored on another scale than it learnt, so the score is probably too "
    "low."
)
_MISMATCHED = "The model is given the wrong values, so the score is probably too low."
# Each cause's title and harm.
_WORDS = {
    "sentinel": (SENTINEL.title, SENTINEL.harm),
    "filled-in value": ("Filled-in values", PREPARED_APART),
    "cap": ("Capped values", PREPARED_APART),
    "rounding": ("Rounded values", PREPARED_APART),
    "shift": ("A constant shift", _OTHER_SCALE),
    "factor": ("Another scale", _OTHER_SCALE),
    "sign": ("A flipped sign", _OTHER_SCALE),
    "logarithm": ("A logarithm on one side", _OTHER_SCALE),
    "swapped columns": ("Swapped columns", _MISMATCHED),
    "swapped levels": ("Swapped levels", _MISMATCHED),
    "out of step": ("Values out of step with their rows", _MISMATCHED),
    "out of range": (
        "Values out of range",
        "A few wild values on one side can sway the model or its score.",
    ),
    "spelling": (
        "Another spelling",
        "The model takes one level for two, so the score is probably too low.",
    ),
    "cut": (
        "A sorted table",
        "The score measures extrapolation, and does not hold for a random new row.",
    ),
    "held-out groups": (
        "Held-out groups",
        "The split may well be sound, but cannot be judged as it is.",
    ),
}


@dataclass(frozen=True, eq=False)
class Cause:
    """What happened to a column. Without a `name`, nothing is known to have.

    `marked` holds the rows that show it, or is None for a whole side. One that
    `is_guess` would look the same if the test rows had been picked by this column, and
    one that `could_be_drift` if they were the latest. Columns with the same `step` were
    spoilt together.
    """

    name: str = ""
    fact: str = ""
    remedy: str = ""
    marked: np.ndarray | None = None
    is_guess: bool = False
    could_be_drift: bool = False
    step: str = ""
    partner: Hashable = None

    @property
    def is_corrupt(self) -> bool:
        """Whether some rows hold false values, which no tolerance excuses."""
        is_recoded = self.name in ("rounding", "spelling", "swapped levels")
        return self.marked is not None and not is_recoded

    def heading(self, found: Finding) -> Finding:
        """Tell a finding in the words of its cause."""
        title, harm = _WORDS[self.name]
        found = replace(found, cause=self.name, title=title, harm=harm)
        return replace(found, fact=self.fact, remedy=self.remedy)


class SortedSides(NamedTuple):
    """A column's finite values, sorted: `ours` on one side, `theirs` on the other."""

    column: Column
    side: str
    other: str
    on_side: np.ndarray
    ours: np.ndarray
    theirs: np.ndarray

    @classmethod
    def both(cls, column: Column, split: Split) -> tuple["SortedSides", "SortedSides"]:
        tested, finite = split.is_test, np.isfinite(column.values)
        test, train = (np.sort(column.values[on & finite]) for on in (tested, ~tested))
        first = cls(column, "test", "training", tested, test, train)
        return first, cls(column, "training", "test", ~tested, train, test)

    @property
    def name(self) -> str:
        return f"`{self.column.name}`"

    def evidence(self, ours: Any, theirs: Any = 0) -> np.ndarray:
        """Give the z of a cell with these counts: positive if we have too many."""
        m, n = len(self.ours), len(self.ours) + len(self.theirs)
        sizes = np.atleast_1d(ours + theirs)
        batch = Batch((np.arange(n) < m).view(np.uint8)[:, None])
        return deviates(ours - sizes * m / n, sizes, batch)

    def spell_counts(self, ours: int, theirs: int = 0) -> str:
        return f"{count_rows(ours, self.side)} and {count_rows(theirs, self.other)}"


def count_rows(count: int, side: str) -> str:
    return counted(count, f"{side} row") if count else f"no {side} row"


def distance(ours: np.ndarray, theirs: np.ndarray, slack: float = 0) -> float:
    """Give the KS distance of two sorted samples, ignoring moves within `slack`."""

    def lead(first: np.ndarray, second: np.ndarray) -> float:
        at = thinned(first)
        behind = np.searchsorted(second, at + slack, "right") / len(second)
        return (np.searchsorted(first, at, "right") / len(first) - behind).max()

    return max(lead(ours, theirs), lead(theirs, ours), 0)


def usual_distance(ours: np.ndarray, theirs: np.ndarray) -> float:
    return ks_bound(len(ours), len(theirs), _UNLIKE)


def are_alike(ours: np.ndarray, theirs: np.ndarray, slack: float = 0) -> bool:
    if not len(ours) or not len(theirs):
        return True
    return distance(ours, theirs, slack) < usual_distance(ours, theirs)
