"""Splits of whole groups that come close to every label's share."""

import numpy as np

from .grouped import GroupScheme
from .labels import Labels
from .layout import Layout
from .multilabel import rarest_first, rarest_labels

# Each label that is watched costs a column in every round. Commoner ones lose least.
_MAX_LABELS = 256
# A squared miss is divided by the label's rows to this power. At 1 every label starts
# with the same cost, and at 2 the common ones would hardly count.
_RARITY_POWER = 1.5
# Pairs of groups drawn in a round, and those of them whose gain is worked out.
_PAIRS, _PROPOSALS = 48, 8
# These bound the time of a draw. Twice as many rounds lower the miss by a tenth.
_ROUNDS_PER_LABEL = 3
_MAX_ROUNDS = 200
_MAX_IDLE_ROUNDS = 20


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
        self.label_rows = (
            labels.by_unit(groups)[:, watched].astype(np.float32).toarray()
        )
        totals = labels.counts[watched]
        self.weights = (totals**-_RARITY_POWER).astype(np.float32)
        self.shares = np.outer(self.targets / layout.n_rows, totals).astype(np.float32)

    def draw_units(self, n_splits: int, rng: np.random.Generator) -> np.ndarray:
        start = np.ascontiguousarray(super().draw_units(n_splits, rng).T)
        labels = start.copy()
        rows, excess = self._totals(labels)[..., 0], self._excess(labels)
        idle = np.zeros(n_splits, dtype=int)
        for _ in range(min(_ROUNDS_PER_LABEL * len(self.weights), _MAX_ROUNDS)):
            active = np.flatnonzero(idle < _MAX_IDLE_ROUNDS)
            if not len(active):
                break
            idle += 1
            idle[self._improve(labels, rows, excess, active, rng)] = 0
        if self.rare_classes:
            spoilt = self.rare_classes.lack_training(labels)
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
        parts = range(len(self.targets))
        held = [(labels == part) @ self.label_rows for part in parts]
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
        rng: np.random.Generator,
    ) -> np.ndarray:
        """Make the best of a few swaps for an uneven label. List the splits helped."""
        split, shape = active[:, None], (len(active), _PAIRS)
        # A row helps only if it leaves a part that leads another by more than one.
        spread = np.ptp(excess[active], axis=1)
        cost = np.cumsum(spread * np.maximum(spread - 1, 0) * self.weights, axis=1)
        label = (cost < cost[:, -1:] * rng.random(split.shape)).sum(
            axis=1, keepdims=True
        )
        low, high = self.holders.indptr[label], self.holders.indptr[label + 1]
        leaver = self.holders.indices[
            low + (rng.random(shape) * (high - low)).astype(int)
        ]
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
