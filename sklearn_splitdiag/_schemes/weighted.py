"""Splits in which each part has its share of the weight, as well as of the rows."""

from collections.abc import Iterable

import numpy as np

from .._exceptions import warn
from .base import Scheme
from .layout import Parts

# The share of all weight by which a part may miss. Rounding its rows adds to that.
WEIGHT_TOLERANCE = 0.005
_MISS_WORTH_A_WARNING = 0.015
# Units that each of two parts offers for a swap.
_OFFERED = 32
# A split is left as it is after so many offers in a row that do not help.
_MOST_IDLE_OFFERS = 20


class WeightedScheme(Scheme):
    """Draws from another scheme, and swaps units within it until the weights fit."""

    def __init__(self, unweighted: Scheme, weights: np.ndarray) -> None:
        self.unweighted = unweighted
        self.layout, self.strata = unweighted.layout, unweighted.strata
        self.unit_of_row, self.classes = unweighted.unit_of_row, unweighted.classes
        self.notes = unweighted.notes
        n_units, n_rows = len(self.strata), self.layout.n_rows
        weights = weights / weights.max()
        units = self.to_rows(np.arange(n_units))
        self.shares = np.bincount(units, weights / weights.sum(), n_units)
        self.targets = np.array(self.layout.sizes) / n_rows
        self.tolerance = min(WEIGHT_TOLERANCE, 0.1 * self.layout.smallest / n_rows)
        # In order of stratum, so that a unit's neighbours are those it can swap with.
        shuffled = np.random.default_rng(0).permutation(n_units)
        self.order = shuffled[np.argsort(self.strata[shuffled], kind="stable")]
        self.cumulative = np.cumsum(self.shares[self.order])
        self.reach = _OFFERED * n_rows // self.layout.smallest // 2

    def draw_units(self, n_splits: int, rng: np.random.Generator) -> np.ndarray:
        splits = np.ascontiguousarray(self.unweighted.draw_units(n_splits, rng).T)
        for labels in splits:
            self._even_out(labels, rng)
        return np.ascontiguousarray(splits.T)

    def allowed_swaps(
        self, labels: np.ndarray, first: np.ndarray, second: np.ndarray
    ) -> np.ndarray:
        giver, taker = self._excess(labels)[[labels[first[0]], labels[second[0]]]]
        moved = self.shares[first, None] - self.shares[second]
        is_no_worse = self._cost(giver, taker, moved) <= self._cost(giver, taker, 0)
        return is_no_worse & self.unweighted.allowed_swaps(labels, first, second)

    def warn_of_misses(self, splits: Iterable[Parts]) -> None:
        """Warn if the weights are too uneven for some split to share them out."""
        units = (self.to_units(self.layout.labels_of(parts)) for parts in splits)
        miss = max(np.abs(self._excess(labels)).max() for labels in units)
        if miss > _MISS_WORTH_A_WARNING:
            unit = "row" if self.unit_of_row is None else "group"
            warn(
                f"A part misses its share of sample_weight by {miss:.0%} of the total, "
                f"since one {unit} holds {self.shares.max():.0%} of all the weight. A "
                f"weighted score will rest on few {unit}s. Trim the largest weights."
            )

    def _excess(self, labels: np.ndarray) -> np.ndarray:
        """Give each part's share of the weight, less its due, from units' labels."""
        return np.bincount(labels, self.shares, len(self.targets)) - self.targets

    def _cost(
        self, giver: float, taker: float, moved: np.ndarray | float
    ) -> np.ndarray:
        """Square how far two parts miss the tolerance, once some weight has moved."""
        misses = np.abs([giver - moved, taker + moved]) - self.tolerance
        return np.square(np.maximum(misses, 0)).sum(axis=0)

    def _even_out(self, labels: np.ndarray, rng: np.random.Generator) -> None:
        excess, idle = self._excess(labels), 0
        while np.abs(excess).max() > self.tolerance and idle < _MOST_IDLE_OFFERS:
            idle += 1
            giver, taker = int(excess.argmax()), int(excess.argmin())
            if idle > 1:
                # The worst part may hold one unit that is too heavy for any part.
                giver = rng.choice(np.flatnonzero(excess > excess.min()))
            # The units on offer lie near one that is drawn in proportion to its weight.
            centre = np.searchsorted(self.cumulative[:-1], rng.random())
            near = self.order[max(centre - self.reach, 0) : centre + self.reach]
            # The unit drawn comes first, since it is the likeliest to matter.
            near = np.append(self.order[centre], rng.permutation(near))
            first, second = (near[labels[near] == p][:_OFFERED] for p in (giver, taker))
            if not len(first) or not len(second):
                continue
            moved = self.shares[first, None] - self.shares[second]
            costs = self._cost(excess[giver], excess[taker], moved)
            costs[~self.unweighted.allowed_swaps(labels, first, second)] = np.inf
            i, j = divmod(int(costs.argmin()), len(second))
            if costs[i, j] < 0.999 * self._cost(excess[giver], excess[taker], 0.0):
                labels[first[i]], labels[second[j]] = taker, giver
                excess[[giver, taker]] += -moved[i, j], moved[i, j]
                idle = 0
