"""What a check is made of."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass
from typing import Any

from .._statistics.zscores import ZScores
from .._table.model import Column
from .finding import Finding, Sides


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
    def weight(self) -> float:
        """Its share of its check's power, beside the others'. It may not know sides."""
        return 1.0

    @abstractmethod
    def describe(self, sides: Sides, z: float) -> Finding:
        """Give the effect and the sentence, for a split on which it reads `z`."""


@dataclass(frozen=True, eq=False)
class OfColumn(Contrast):
    column: Column

    @property
    def name(self) -> Hashable:
        return self.column.name


# A contrast or several, what makes their z-scores from a list of sources, and their
# source. Those with the same maker are evaluated together.
Prepared = tuple[Contrast | Sequence[Contrast], Callable[[Any], ZScores], Any]
