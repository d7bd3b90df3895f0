"""How many units with each of several overlapping labels go to each part."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Protocol

import numpy as np

# Gives one label's quotas, parts × splits. All labels' at once could fill the memory.
QuotaOf = Callable[[int], np.ndarray]


class Quotas(Protocol):
    def draw(self, n_splits: int, rng: np.random.Generator) -> QuotaOf: ...


@dataclass(frozen=True, eq=False)
class FixedQuotas:
    """The same counts, parts × labels, in every split."""

    table: np.ndarray

    def draw(self, n_splits: int, rng: np.random.Generator) -> QuotaOf:
        return lambda label: self.table[:, label, None]


@dataclass(frozen=True, eq=False)
class NearestQuotas:
    """Round each label's share to the nearest count, and leave one unit for training.

    A part's roundings may add up to `slack`, and past that the closest calls go the
    other way. Otherwise only units with few labels, or with many, could fill it.
    """

    label_counts: np.ndarray
    part_sizes: tuple[int, ...]
    slack: float

    def draw(self, n_splits: int, rng: np.random.Generator) -> QuotaOf:
        left = np.repeat(self.label_counts[:, None], n_splits, axis=1)
        held_out = []
        for size in self.part_sizes[1:]:
            exact = self.label_counts[:, None] * size / sum(self.part_sizes)
            count = np.minimum(np.floor(exact).astype(np.int64), left - 1)
            # Ties go by lot, but first to labels that would have no unit here.
            lot = 1e-9 * (rng.random(left.shape) - 0.5 + (count == 0))
            claim = np.where(count < left - 1, exact - count + lot, -np.inf)
            owed = exact.sum() - count.sum(axis=0)
            n_up = np.clip(
                np.sum(claim > 0.5, axis=0),
                np.round(owed - self.slack),
                np.round(owed + self.slack),
            )
            rank = np.argsort(np.argsort(-claim, axis=0), axis=0)
            count += (rank < n_up) & np.isfinite(claim)
            held_out.append(count)
            left = left - count
        quotas = np.stack([left, *held_out])
        return lambda label: quotas[:, label]


@dataclass(frozen=True, eq=False)
class FoldQuotas:
    """Deal the labels' units to the folds in turn, taking labels in random order."""

    label_counts: np.ndarray
    n_folds: int

    def draw(self, n_splits: int, rng: np.random.Generator) -> QuotaOf:
        order = np.argsort(rng.random((len(self.label_counts), n_splits)), axis=0)
        counts = self.label_counts[order]
        first_fold = np.empty_like(order)
        np.put_along_axis(first_fold, order, counts.cumsum(axis=0) - counts, axis=0)

        def quota_of(label: int) -> np.ndarray:
            each, extra = divmod(self.label_counts[label], self.n_folds)
            turn = (np.arange(self.n_folds)[:, None] - first_fold[label]) % self.n_folds
            return each + (turn < extra)

        return quota_of
