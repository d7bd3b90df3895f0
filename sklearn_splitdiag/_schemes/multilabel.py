"""Splits of rows, or of whole groups, that give every part its share of each label."""

from typing import NamedTuple

import numpy as np
from numpy.random import Generator

from .allocation import Strata, allocate, draw_quotas
from .base import CountedScheme, Scheme
from .batch import part_sizes
from .grouped import GroupScheme
from .labels import Labels
from .layout import Layout

# These bound the time spent on a label that cannot be evened out.
_MAX_ROUNDS = 12
_MAX_IDLE_ROUNDS = 3
_MOST_PROBES_PER_SWAP = 64
# Pairs probed beyond those needed, so that one round is usually enough.
_SPARE_SWAPS = 3
# Each label that is watched costs a column in every round. Commoner ones lose least.
_MAX_LABELS = 256
# A squared miss is divided by the label's rows to this power. At 1 every label starts
# with the same cost, and at 2 the common ones would hardly count.
_RARITY_POWER = 1.5
# Pairs of groups drawn in a round, and those of them whose gain is worked out.
_PAIRS, _PROPOSALS = 48, 8
# These bound the time of a draw. Twice as many rounds lower the miss by a tenth.
_ROUNDS_PER_LABEL = 3
_MAX_GROUP_ROUNDS = 200
_MAX_IDLE_GROUP_ROUNDS = 20


class Swaps(NamedTuple):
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
    `counts`, parts × labels, takes the place of the labels' shares.
    """

    def __init__(
        self,
        layout: Layout,
        labels: Labels,
        unit_of_row: np.ndarray | None = None,
        in_units: Layout | None = None,
        counts: np.ndarray | None = None,
    ) -> None:
        self.layout, self.unit_of_row, self.labels = layout, unit_of_row, labels
        self.in_units, self.counts = in_units or layout, counts
        self.sizes, self.notes = np.array(self.in_units.sizes), (labels.balanced_note,)
        # Balancing may swap only units with the very same labels.
        self.strata, self.swaps = sort_by_labels(labels)
        self.sorted_units = np.argsort(self.strata, kind="stable")
        rarest = Strata(rarest_labels(labels))
        self.start = CountedScheme(layout, rarest, allocate(rarest, self.in_units))

    def draw_units(self, n_splits: int, rng: Generator) -> np.ndarray:
        parts = self.start.draw_units(n_splits, rng)
        if self.counts is None:
            quota_of = draw_quotas(self.labels, self.in_units, n_splits, rng)
        else:
            quota_of = self.counts.T[:, :, None].__getitem__
        for swaps in self.swaps:
            self._even_out(parts, swaps, quota_of(swaps.label), rng)
        return parts

    def _even_out(
        self, parts: np.ndarray, swaps: Swaps, quota: np.ndarray, rng: Generator
    ) -> None:
        """Swap holders in parts with too many for partners in parts with too few."""
        n_splits, flat = parts.shape[1], parts.reshape(-1)
        held = part_sizes(parts[self.labels.members(swaps.label)], len(self.sizes))
        idle = np.zeros(n_splits, dtype=int)
        for _ in range(_MAX_ROUNDS):
            excess = held - quota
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
            np.subtract.at(held, (source, split), 1)
            np.add.at(held, (target, split), 1)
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


class GroupLabelScheme(GroupScheme):
    """Stratifies groups by their rarest label, then swaps them to even out the rest."""

    def __init__(
        self, layout: Layout, groups: np.ndarray, labels: Labels, tolerance: float
    ) -> None:
        held = labels.of_units(groups)
        super().__init__(layout, groups, None, labels, rarest_labels(held), tolerance)
        self.notes = (labels.balanced_note, *self.notes)
        order = rarest_first(labels)
        watched = order[held.counts[order] > 1][:_MAX_LABELS]
        self.holders = held.matrix[:, watched]
        self.label_rows = labels.by_unit(groups)[:, watched].astype("f4").toarray()
        totals = labels.counts[watched]
        self.weights = (totals**-_RARITY_POWER).astype(np.float32)
        self.shares = np.outer(self.targets / layout.n_rows, totals).astype(np.float32)

    def draw_units(self, n_splits: int, rng: Generator) -> np.ndarray:
        start = np.ascontiguousarray(super().draw_units(n_splits, rng).T)
        labels = start.copy()
        rows, excess = self._totals(labels)[..., 0], self._excess(labels)
        idle = np.zeros(n_splits, dtype=int)
        for _ in range(min(_ROUNDS_PER_LABEL * len(self.weights), _MAX_GROUP_ROUNDS)):
            active = np.flatnonzero(idle < _MAX_IDLE_GROUP_ROUNDS)
            if not len(active):
                break
            idle += 1
            idle[self._improve(labels, rows, excess, active, rng)] = 0
        if self.rare:
            spoilt = self.rare.lack_training(labels)
            labels[spoilt] = start[spoilt]
        return np.ascontiguousarray(labels.T)

    def allowed_swaps(
        self, labels: np.ndarray, first: np.ndarray, second: np.ndarray
    ) -> np.ndarray:
        excess = self._excess(labels[None])[0]
        change = self.label_rows[first, None] - self.label_rows[second]
        gain = self._gain(excess[labels[first[0]]] - excess[labels[second[0]]], change)
        return super().allowed_swaps(labels, first, second) & (gain >= 0)

    def _excess(self, labels: np.ndarray) -> np.ndarray:
        """Count each label's rows beyond its share: splits × parts × labels."""
        held = [(labels == part) @ self.label_rows for part in self.parts.tolist()]
        return np.stack(held, axis=1) - self.shares

    def _gain(self, lead: np.ndarray, change: np.ndarray) -> np.ndarray:
        """Give half the fall in cost, as rows leave a part that leads by `lead`."""
        return (change * (lead - change)) @ self.weights

    def _improve(
        self,
        labels: np.ndarray,
        rows: np.ndarray,
        excess: np.ndarray,
        active: np.ndarray,
        rng: Generator,
    ) -> np.ndarray:
        """Make the best of a few swaps for an uneven label. List the splits helped."""
        split, shape = active[:, None], (len(active), _PAIRS)
        # A row helps only if it leaves a part that leads another by more than one.
        spread = np.ptp(excess[active], axis=1)
        cost = np.cumsum(spread * np.maximum(spread - 1, 0) * self.weights, axis=1)
        label = (cost < cost[:, -1:] * rng.random(split.shape)).sum(axis=1)[:, None]
        low, high = self.holders.indptr[label], self.holders.indptr[label + 1]
        place = low + (rng.random(shape) * (high - low)).astype(int)
        leaver = self.holders.indices[place]
        joiner = rng.integers(labels.shape[1], size=shape)
        source, target = labels[split, leaver], labels[split, joiner]
        moved = self.contents[leaver, 0] - self.contents[joiner, 0]
        fits = excess[split, source, label] - excess[split, target, label] > 1
        room = np.maximum(np.abs(rows[active] - self.targets), self.size_tolerance)
        own = np.arange(len(active))[:, None]
        for part, change in ((source, -moved), (target, moved)):
            miss = np.abs(rows[split, part] + change - self.targets[part])
            fits &= miss <= room[own, part]

        few = own, np.argsort(~fits, axis=1, kind="stable")[:, :_PROPOSALS]
        change = self.label_rows[leaver[few]] - self.label_rows[joiner[few]]
        lead = excess[split, source[few]] - excess[split, target[few]]
        gain = np.where(fits[few], self._gain(lead, change), 0)
        improves = np.flatnonzero(gain.max(axis=1) > 1e-9)
        best = gain[improves].argmax(axis=1)
        chosen, split = (improves, few[1][improves, best]), active[improves]
        for group, part, sign in ((leaver, target, 1), (joiner, source, -1)):
            labels[split, group[chosen]] = part[chosen]
            rows[split, part[chosen]] += sign * moved[chosen]
            excess[split, part[chosen]] += sign * change[improves, best]
        return split
