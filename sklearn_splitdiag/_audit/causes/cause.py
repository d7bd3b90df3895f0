"""A cause, and the view of a column from the side that is suspected."""

from collections.abc import Hashable
from dataclasses import dataclass
from typing import Any

import numpy as np

from ..._diagnosis.sentinels import SENTINEL_HARM, SENTINEL_TITLE
from ..._display.words import counted
from ..._findings.finding import Finding
from ..._schemes.batch import Batch
from ..._schemes.split import Split
from ..._statistics.zscores import deviates
from ..._table.model import Column
from ..contrast import PREPARED_APART

# Distances are taken at this many quantiles of a side, which resolves them to 0.0005.
_QUANTILES = 2000
# In standard errors, a KS distance that one honest split in 200 exceeds.
ALIKE = 1.73


_OTHER_SCALE = (
    "The model is scored on another scale than it learnt, so the score is probably too "
    "low."
)
_MISMATCHED = "The model is given the wrong values, so the score is probably too low."
_HARMS = {
    "sentinel": SENTINEL_HARM,
    "cut": "The score measures extrapolation, and does not hold for a random new row.",
    "held-out groups": "The split may well be sound, but cannot be judged as it is.",
    "out of range": "A few wild values on one side can sway the model or its score.",
    "spelling": "The model takes one level for two, so the score is probably too low.",
    **dict.fromkeys(["shift", "factor", "sign", "logarithm"], _OTHER_SCALE),
    **dict.fromkeys(["swapped columns", "swapped levels", "out of step"], _MISMATCHED),
}
_TITLES = {
    "sentinel": SENTINEL_TITLE,
    "filled-in value": "Filled-in values",
    "cap": "Capped values",
    "rounding": "Rounded values",
    "shift": "A constant shift",
    "factor": "Another scale",
    "sign": "A flipped sign",
    "logarithm": "A logarithm on one side",
    "out of range": "Values out of range",
    "out of step": "Values out of step with their rows",
    "spelling": "Another spelling",
    "cut": "A sorted table",
}


@dataclass(frozen=True, eq=False)
class CauseEvidence:
    """What the resolver knows of a cause.

    `marked` holds the rows that show it, or is None for a whole side. No tolerance
    excuses a cause that `is_corrupt`. One that `is_guess` would look the same if the
    test rows had been picked by this column, and one that `could_be_drift` if they
    were the latest. Columns with the same `step` were spoilt together.
    """

    marked: np.ndarray | None = None
    partner: Hashable = None
    is_corrupt: bool = False
    is_guess: bool = False
    could_be_drift: bool = False
    step: str = ""


def cause_finding(
    name: str, fact: str, remedy: str, marked: np.ndarray | None = None, **traits: Any
) -> Finding:
    """Say what happened to a column. The `traits` are those of `CauseEvidence`."""
    return Finding(
        kind="",
        cause=name,
        title=_TITLES.get(name, name.capitalize()),
        harm=_HARMS.get(name, PREPARED_APART),
        fact=fact,
        remedy=remedy,
        evidence=CauseEvidence(marked, **traits),
    )


@dataclass(frozen=True, eq=False)
class SortedSides:
    """A column's finite values, sorted: `ours` on one side, `theirs` on the other."""

    column: Column
    side: str
    other: str
    on_side: np.ndarray
    ours: np.ndarray
    theirs: np.ndarray

    @classmethod
    def both(cls, column: Column, split: Split) -> tuple["SortedSides", "SortedSides"]:
        is_test, is_finite = split.is_test, np.isfinite(column.values)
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

    def spell_counts(self, ours: int, theirs: int) -> str:
        return f"{count_rows(ours, self.side)} and {count_rows(theirs, self.other)}"


def count_rows(count: int, side: str) -> str:
    return counted(count, f"{side} row") if count else f"no {side} row"


def noise(ours: np.ndarray, theirs: np.ndarray) -> float:
    return float(np.sqrt(1 / len(ours) + 1 / len(theirs)))


def occurrences(
    ordered: np.ndarray, values: np.ndarray | float, slack: float = 0
) -> np.ndarray:
    below = np.searchsorted(ordered, values - slack)
    return np.asarray(np.searchsorted(ordered, values + slack, "right") - below)


def quantiles(ordered: np.ndarray) -> np.ndarray:
    return ordered[:: 1 + len(ordered) // _QUANTILES]


def distance(ours: np.ndarray, theirs: np.ndarray, slack: float = 0) -> float:
    """Give the KS distance of two sorted samples, ignoring moves within `slack`."""

    def lead(first: np.ndarray, second: np.ndarray) -> float:
        at = quantiles(first)
        ahead = np.searchsorted(first, at, "right") / len(first)
        return (
            ahead - np.searchsorted(second, at + slack, "right") / len(second)
        ).max()

    return max(lead(ours, theirs), lead(theirs, ours), 0)


def are_alike(ours: np.ndarray, theirs: np.ndarray) -> bool:
    if not len(ours) or not len(theirs):
        return True
    return distance(ours, theirs) < ALIKE * noise(ours, theirs)
