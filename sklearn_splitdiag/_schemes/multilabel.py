"""Splits of exact sizes that give every part its share of every label."""

from dataclasses import dataclass

import numpy as np

from .allocation import Strata
from .base import Scheme
from .batch import column_sums
from .counted import CountedScheme
from .labels import Labels
from .layout import TRAIN, Layout
from .quotas import Quotas

# These bound the time spent on a label that cannot be evened out.
_MAX_ROUNDS = 12
_MAX_IDLE_ROUNDS = 3
_MOST_PROBES_PER_SWAP = 64
# Pairs probed beyond those needed, so that one round is usually enough.
_SPARE_SWAPS = 3


@dataclass(frozen=True, eq=False)
class Swaps:
    """The swaps that move one label, and no label that is rarer.

    Each of `holders` has the label. Its partners lack it, but agree on all rarer ones.
    With the units sorted by their labels, they are `n_partners` from `first_partner`.
    """

    label: int
    holders: np.ndarray
    first_partner: np.ndarray
    n_partners: np.ndarray


def rarest_first(labels: Labels) -> np.ndarray:
    """Order the labels. One that nearly every unit has counts as rare."""
    lacking = labels.matrix.shape[0] - labels.counts
    return np.argsort(np.minimum(labels.counts, lacking), kind="stable")


def sort_by_labels(labels: Labels) -> tuple[np.ndarray, list[Swaps]]:
    """Number each unit's combination in sorted order, and list each label's swaps."""
    n_units = labels.matrix.shape[0]
    # Units that agree on the labels so far form a run. Each label cuts runs in two.
    start, length = np.zeros((2, n_units), dtype=np.intp)
    length[0] = n_units
    swaps = []
    for label in rarest_first(labels):
        units = labels.members(label)
        runs, run, having = np.unique(
            start[units], return_inverse=True, return_counts=True
        )
        lacking = length[runs] - having
        length[runs] = lacking
        length[runs + lacking] = having
        start[units] += lacking[run]
        can_swap = lacking[run] > 0
        if can_swap.any():
            run = run[can_swap]
            swaps.append(Swaps(label, units[can_swap], runs[run], lacking[run]))
    return np.cumsum(length > 0)[start] - 1, swaps


def rarest_labels(labels: Labels) -> np.ndarray:
    """Number the units by their rarest label. Those with none come last."""
    rarest = np.full(labels.matrix.shape[0], len(labels.names))
    order = np.argsort(labels.counts, kind="stable")
    for rank in reversed(range(len(order))):
        rarest[labels.members(order[rank])] = rank
    return np.unique(rarest, return_inverse=True)[1]


class LabelScheme(Scheme):
    """Deals units by their rarest label, then evens out one label after another.

    As in the iterative stratification of Sechidis, Tsoumakas and Vlahavas (2011), rare
    labels come first. But a label is evened out by random swaps, each between two units
    that agree on every rarer label. So the sizes and the labels done so far stay exact.
    """

    def __init__(
        self,
        layout: Layout,
        labels: Labels,
        in_units: Layout | None = None,
        quotas: Quotas | None = None,
        unit_of_row: np.ndarray | None = None,
    ) -> None:
        self.layout, self.unit_of_row, self.of_units = layout, unit_of_row, labels
        in_units = in_units or layout
        self.sizes = np.array(in_units.sizes)
        self.quotas = quotas or in_units.quotas(labels.counts, _slack(labels, in_units))
        # Balancing may swap only units with the very same labels.
        self.strata, self.swaps = sort_by_labels(labels)
        self.sorted_units = np.argsort(self.strata, kind="stable")
        rarest = rarest_labels(labels)
        strata = Strata(rarest, np.zeros(rarest.max() + 1, dtype=bool))
        self.start = CountedScheme(layout, rarest, in_units.allocation(strata))
        self.notes = (labels.balanced_note,)

    def draw_units(self, n_splits: int, rng: np.random.Generator) -> np.ndarray:
        parts = self.start.draw_units(n_splits, rng)
        quota_of = self.quotas.draw(n_splits, rng)
        for swaps in self.swaps:
            members = parts[self.of_units.members(swaps.label)]
            held = np.empty((len(self.sizes), n_splits), dtype=np.int64)
            for part in range(1, len(held)):
                held[part] = column_sums((members == part).view(np.uint8))
            held[TRAIN] = len(members) - held[1:].sum(axis=0)
            self._even_out(parts, swaps, held, held - quota_of(swaps.label), rng)
        return parts

    def _even_out(
        self,
        parts: np.ndarray,
        swaps: Swaps,
        held: np.ndarray,
        excess: np.ndarray,
        rng: np.random.Generator,
    ) -> None:
        """Swap holders in parts with too many for partners in parts with too few."""
        n_splits, flat = parts.shape[1], parts.reshape(-1)
        idle = np.zeros(n_splits, dtype=int)
        for _ in range(_MAX_ROUNDS):
            needed = np.maximum(excess, 0).sum(axis=0) * (idle < _MAX_IDLE_ROUNDS)
            if not needed.any():
                return
            # The chance that a random pair lies in parts that want to trade.
            chance = (held * (excess > 0)).sum(axis=0) / held.sum(axis=0)
            chance *= self.sizes @ (excess < 0) / self.sizes.sum()
            per_swap = (1 + idle) / np.maximum(chance, 1 / _MOST_PROBES_PER_SWAP)
            probes = ((needed + _SPARE_SWAPS) * per_swap).astype(int) * (needed > 0)

            split = np.repeat(np.arange(n_splits), probes)
            chosen = rng.integers(len(swaps.holders), size=len(split))
            holder = swaps.holders[chosen].astype(np.intp) * n_splits + split
            fits = np.flatnonzero(excess[flat[holder], split] > 0)
            split, chosen, holder = split[fits], chosen[fits], holder[fits]
            place = swaps.first_partner[chosen] + rng.integers(swaps.n_partners[chosen])
            partner = self.sorted_units[place] * n_splits + split
            pairs = np.stack([split, holder, partner])
            pairs = pairs[:, excess[flat[partner], split] < 0]
            for end in (1, 2):
                pairs = pairs[:, _earlier_equals(pairs[end]) == 0]
            for end in (1, 2):
                cell = flat[pairs[end]].astype(np.intp) * n_splits + pairs[0]
                pairs = pairs[:, _earlier_equals(cell) < np.abs(excess.flat[cell])]

            split, holder, partner = pairs
            source, target = flat[holder], flat[partner]
            flat[holder], flat[partner] = target, source
            for counts in (held, excess):
                np.subtract.at(counts, (source, split), 1)
                np.add.at(counts, (target, split), 1)
            idle += 1
            idle[split] = 0


def _earlier_equals(keys: np.ndarray) -> np.ndarray:
    """Count, for each key, the equal ones before it."""
    order = np.argsort(keys, kind="stable")
    ordered, position = keys[order], np.arange(len(keys))
    position[1:] *= ordered[1:] != ordered[:-1]
    counts = np.empty_like(position)
    counts[order] = np.arange(len(keys)) - np.maximum.accumulate(position)
    return counts


def _slack(labels: Labels, layout: Layout) -> float:
    """Give the standard deviation of the number of labels in a small random part."""
    per_unit = np.bincount(labels.matrix.indices, minlength=layout.n_rows)
    share = layout.smallest / layout.n_rows
    return float(per_unit.std() * np.sqrt(layout.smallest * (1 - share)))
