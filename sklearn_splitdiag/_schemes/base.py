"""What every way of drawing splits offers."""

from abc import ABC, abstractmethod
from collections.abc import Iterator

import numpy as np

from .labels import Labels
from .layout import Layout, Parts


class Scheme(ABC):
    """Draws random splits of units, which are rows or whole groups of rows.

    `strata` holds each unit's stratum. `unit_of_row` is None where units are rows.
    `classes` holds the classes or labels of the rows, where they are stratified by.
    """

    layout: Layout
    strata: np.ndarray
    unit_of_row: np.ndarray | None
    notes: tuple[str, ...]
    classes: Labels | None = None

    @abstractmethod
    def draw_units(self, n_splits: int, rng: np.random.Generator) -> np.ndarray:
        """Draw part numbers, units × splits."""

    def draw(self, n_splits: int, rng: np.random.Generator) -> np.ndarray:
        """Draw part numbers, rows × splits."""
        return self.to_rows(self.draw_units(n_splits, rng))

    def to_rows(self, labels: np.ndarray) -> np.ndarray:
        return (
            labels
            if self.unit_of_row is None
            else labels.take(self.unit_of_row, axis=0)
        )

    def to_units(self, labels: np.ndarray) -> np.ndarray:
        if self.unit_of_row is None:
            return labels
        by_unit = np.empty(len(self.strata), dtype=labels.dtype)
        by_unit[self.unit_of_row] = labels
        return by_unit

    def candidates(self, random_state: np.random.RandomState) -> Iterator[Parts]:
        """Yield splits without end, from the same distribution as `draw`."""
        rng = np.random.default_rng(random_state.randint(2**31, size=4))
        while True:
            yield self.layout.parts_of(self.draw(1, rng)[:, 0], rng)

    def allowed_swaps(
        self, labels: np.ndarray, first: np.ndarray, second: np.ndarray
    ) -> np.ndarray:
        """Mark the pairs, of units from two parts, that can swap within the scheme."""
        return self.strata[first, None] == self.strata[second]

    @property
    def rarely_ties(self) -> bool:
        """Whether there are so many possible splits that draws do not repeat."""
        return len(self.strata) * self.layout.smallest >= 100 * self.layout.n_rows
