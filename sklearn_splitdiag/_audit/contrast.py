"""What a check is made of: contrasts, and the findings that describe them."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from .._findings.figures import Figure, intervals
from .._findings.finding import Finding
from .._schemes.split import Split
from .._statistics.zscores import ZScores
from .._table.model import Column
from .sides import difference, spell_shares

# What a difference means, and what to do, unless a check or a cause knows better.
OTHER_POPULATION = (
    "The test rows seem to come from another population, so the score may not hold for "
    "rows like the training rows."
)
SPLIT_AGAIN = (
    "If the sides should be alike, look at how each was chosen and prepared, or "
    "shuffle the rows and split again."
)
PREPARED_APART = (
    "The two sides seem to be prepared differently, which distorts the score."
)


class Contrast(ABC):
    """One number on which the two sides are compared, on the scale of a z-score."""

    # Whether a low value is as suspect as a high one.
    two_sided = True
    # For the largest of many z-scores: about how many independent ones it is worth,
    # and its mean on row-wise splits.
    multiplicity = 1.0
    usual = 0.0

    @property
    def name(self) -> Hashable:
        """The column to blame, or None for whole rows."""
        return None

    @property
    def names(self) -> list[Hashable]:
        """The columns that could be to blame."""
        return [self.name]

    @property
    def weight(self) -> float:
        """Its share of its check's power, beside the others'. It may not know sides."""
        return 1.0

    def may_fail(self, split: Split) -> bool:
        """Whether a significant reading on this split is to count."""
        return True

    @abstractmethod
    def describe(self, split: Split, z: float) -> Finding:
        """Say how the sides differ, for a split on which it reads `z`."""


@dataclass(frozen=True, eq=False)
class OfColumn(Contrast):
    column: Column

    @property
    def name(self) -> Hashable:
        return self.column.name


# A contrast or several, what makes their z-scores from a list of sources, and their
# source. Those with the same maker are evaluated together.
Prepared = tuple[Contrast | Sequence[Contrast], Callable[[Any], ZScores], Any]


@dataclass(frozen=True, eq=False)
class CheckEvidence:
    """What the resolver knows of a check's finding.

    `scores` has the value of each row whose mean differs between the sides, and
    `cause` is what happened to its column, if that shows.
    """

    scores: np.ndarray
    contrast: Contrast | None = None
    z: float = 0.0
    cause: Finding | None = None


def mean_finding(
    fact: str, effect: float, scores: np.ndarray, **fields: Any
) -> Finding:
    """Describe a difference in the mean of the rows' `scores`.

    The audit adds the column and the p-value and, unless they are among the `fields`,
    the kind, the size and a figure.
    """
    found = Finding(
        kind="",
        harm=OTHER_POPULATION,
        fact=fact,
        remedy=SPLIT_AGAIN,
        effect=float(effect),
        evidence=CheckEvidence(scores),
    )
    return replace(found, **fields)


def share_finding(
    split: Split, marked: np.ndarray, what: str, **fields: Any
) -> Finding:
    """Describe a difference in the share of the rows of which `what` holds."""
    fact = f"{what} in {spell_shares(split, marked)}."
    return mean_finding(fact, difference(split, marked), marked, **fields)


def share_figure(split: Split, marked: np.ndarray, title: str) -> Figure:
    rows = [
        (side, 100 * marked[rows].mean(), np.nan, np.nan)
        for side, rows in (("training rows", split.train), ("test rows", split.test))
    ]
    return intervals(title, rows, x_label=f"{title}, % of each side")
