"""Swap units between the parts of a random split, until every part is typical."""

import numpy as np

from ..._permutation.settings import Settings, Stream
from ..._permutation.workers import one_blas_thread
from ..._pilots.losses import row_losses
from ..._schemes.base import Scheme
from ..._table.model import Table
from .variables import BalancingVariables

# Units offered by each of two parts: wider windows find better swaps, more slowly.
_WINDOW = 32, 64
# Rounds trade time against balance. Set on the yardstick's tables.
_MOST_PAIRINGS = 20
_LEAST_ROUNDS = 60
# A unit is swapped only if it weighs under this share of a random part's imbalance.
_FREE = 0.1


class Balancer:
    """Shrinks the parts' sums of the balancing variables, within the scheme."""

    def __init__(self, table: Table, scheme: Scheme, settings: Settings) -> None:
        self.scheme, self.settings = scheme, settings
        layout, rng = scheme.layout, settings.rng(Stream.BALANCE)
        units = scheme.to_rows(np.arange(len(scheme.strata)))
        with one_blas_thread():
            losses = np.empty((table.n_rows, 0))
            if table.targets:
                losses = row_losses(table, units, rng, settings.workers)
            self.variables = BalancingVariables(table, units, losses, layout.smallest)
        # Swaps would drive a unit that outweighs a whole part out of the small parts.
        # It stays where chance put it, which keeps its chance fair.
        n_units, share = len(scheme.strata), layout.smallest / layout.n_rows
        sample = self.variables.of_units(rng.permutation(n_units)[:1000])
        usual = np.square(sample).sum(axis=1).mean()
        self.heaviest = usual * max(2, _FREE * n_units * share * (1 - share))

    def __call__(self, numbered: tuple[int, np.ndarray]) -> np.ndarray:
        """Balance the split with a given number, and give its rows' new labels."""
        scheme, n_parts = self.scheme, len(self.scheme.layout.sizes)
        rng = self.settings.rng(Stream.BALANCE, numbered[0])
        labels = scheme.to_units(numbered[1]).copy()
        # Each part's units, in order of stratum, so that a window finds its partners.
        order = rng.permutation(len(labels))
        order = order[np.lexsort((scheme.strata[order], labels[order]))]
        seats = np.split(order, np.bincount(labels, minlength=n_parts).cumsum()[:-1])
        strata = [scheme.strata[units] for units in seats]
        filled = [part for part in range(n_parts) if len(seats[part])]
        totals = self.variables.of_parts(labels, n_parts)
        rounds = int(_LEAST_ROUNDS + np.sqrt(len(labels)) / 2)
        with one_blas_thread():
            for _ in range(rounds * min(len(filled) - 1, _MOST_PAIRINGS)):
                a, b = sorted(
                    rng.choice(filled, 2, replace=False), key=lambda p: len(seats[p])
                )
                here, there = _windows(strata[a], strata[b], rng)
                if len(there):
                    seats[a][here], seats[b][there] = self._swap(
                        seats[a][here], seats[b][there], labels, totals
                    )
        return scheme.to_rows(labels)

    def _swap(
        self,
        first: np.ndarray,
        second: np.ndarray,
        labels: np.ndarray,
        totals: np.ndarray,
    ) -> tuple[np.ndarray, np.ndarray]:
        """Make the best swaps between two windows of units, while they help."""
        a, b = labels[first[0]], labels[second[0]]
        ours, theirs = np.split(
            self.variables.of_units(np.append(first, second)), [len(first)]
        )
        norms = [np.einsum("ij,ij->i", side, side) for side in (ours, theirs)]
        norms = [np.where(side > self.heaviest, np.inf, side) for side in norms]
        distances = norms[0][:, None] + norms[1] - 2 * ours @ theirs.T
        distances[~self.scheme.allowed_swaps(labels, first, second)] = np.inf
        while True:
            imbalance = totals[a] - totals[b]
            change = distances - (ours @ imbalance)[:, None] + theirs @ imbalance
            i, j = divmod(int(change.argmin()), len(second))
            # Earlier swaps of groups may have used up the slack in the sizes.
            if (
                change[i, j] >= -1e-6
                or not self.scheme.allowed_swaps(labels, first[[i]], second[[j]]).all()
            ):
                return first, second
            totals[a] += theirs[j] - ours[i]
            totals[b] -= theirs[j] - ours[i]
            labels[first[i]], labels[second[j]] = b, a
            first[i], second[j] = second[j], first[i]
            distances[i] = distances[:, j] = np.inf


def _windows(
    strata: np.ndarray, other_strata: np.ndarray, rng: np.random.Generator
) -> tuple[np.ndarray, np.ndarray]:
    """Pick a run of seats in one part, and seats of the same strata in another."""
    width, other_width = _WINDOW
    start = int(rng.integers(-width // 2, len(strata) - width // 2))
    start = max(0, min(start, len(strata) - width))
    here = np.arange(start, min(start + width, len(strata)))
    low = np.searchsorted(other_strata, strata[here[0]])
    count = np.searchsorted(other_strata, strata[here[-1]], side="right") - low
    return here, low + rng.choice(count, min(count, other_width), replace=False)
