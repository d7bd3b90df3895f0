"""What a check is made of."""

from abc import ABC, abstractmethod
from collections.abc import Hashable
from dataclasses import dataclass
from typing import Any

from .._table.model import Column
from .finding import Finding, Sides


class Contrast(ABC):
    """One number on which the two sides are compared."""

    @property
    def name(self) -> Hashable:
        """The column to blame, or None for whole rows."""
        return None

    @abstractmethod
    def describe(self, sides: Sides, z: float) -> Finding:
        """Give the effect and the sentence, for a split on which it reads `z`."""


@dataclass(frozen=True, eq=False)
class OfColumn(Contrast):
    column: Column

    @property
    def name(self) -> Hashable:
        return self.column.name


# A contrast, the class of `zscores` that evaluates it, and what that is built from.
Prepared = tuple[Contrast, type, Any]
