"""How many units of each stratum, or with each label, go to each part.

An `Allocation` gives counts shaped parts × strata × splits.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Protocol

import numpy as np

# Gives one label's quotas, parts × splits. All labels' at once could fill the memory.
QuotaOf = Callable[[int], np.ndarray]


@dataclass(frozen=True, eq=False)
class Strata:
    """Each row's stratum.

    `kept` marks the strata that stay in training. `sklearn_can` says that
    scikit-learn's stratified splitter takes these very strata. `are_classes`
    says that each is a class, which needs a training row, and `is_ordered` that they
    follow the values of a column of numbers.
    """

    codes: np.ndarray
    kept: np.ndarray
    sklearn_can: bool = False
    is_binned: bool = False
    notes: tuple[str, ...] = ()
    are_classes: bool = False
    is_ordered: bool = False


class Allocation(Protocol):
    def counts(self, n_splits: int, rng: np.random.Generator) -> np.ndarray: ...


@dataclass(frozen=True, eq=False)
class Fixed:
    """The same counts, parts × strata, in every split."""

    table: np.ndarray

    def counts(self, n_splits: int, rng: np.random.Generator) -> np.ndarray:
        return np.broadcast_to(self.table[:, :, None], (*self.table.shape, n_splits))


def count_table(labels: np.ndarray, strata: np.ndarray, n_parts: int) -> np.ndarray:
    """Count the units by part and stratum."""
    n_strata = strata.max() + 1
    cells = labels.astype(np.intp) * n_strata + strata
    return np.bincount(cells, minlength=n_parts * n_strata).reshape(n_parts, n_strata)


def round_robin(strata: np.ndarray, n_folds: int) -> Fixed:
    """Deal the sorted strata to the folds in turn, as `StratifiedKFold` does."""
    return Fixed(
        count_table(np.arange(len(strata)) % n_folds, np.sort(strata), n_folds)
    )


@dataclass(frozen=True, eq=False)
class LargestRemainder:
    """`StratifiedShuffleSplit`'s rule: round the largest fractions up, ties by lot."""

    strata_sizes: np.ndarray
    part_sizes: tuple[int, ...]

    def counts(self, n_splits: int, rng: np.random.Generator) -> np.ndarray:
        left = np.repeat(self.strata_sizes[:, None], n_splits, axis=1)
        parts = []
        for size in self.part_sizes[:-1]:
            exact = left / left[:, 0].sum() * size
            count = np.floor(exact).astype(np.int64)
            order = np.lexsort((rng.random(exact.shape), count - exact), axis=0)
            rounded_up = np.arange(len(left))[:, None] < size - count.sum(axis=0)
            count[order, np.arange(n_splits)] += rounded_up
            parts.append(count)
            left = left - count
        return np.stack([*parts, left])


@dataclass(frozen=True, eq=False)
class Systematic:
    """Round the running total from a random start.

    Every unit gets its exact share of chances, and a stratum too small to split
    shares its places with its neighbours. Strata marked `kept` go to training.
    """

    strata_sizes: np.ndarray
    part_sizes: tuple[int, ...]
    kept: np.ndarray

    @property
    def trains_every_stratum(self) -> bool:
        """Whether each keeps a training unit, even if every part rounds it up."""
        left = self.strata_sizes[~self.kept].astype(np.int64)
        total = left.sum()
        for size in self.part_sizes[1:]:
            left, total = left + left * size // -total, total - size
        return bool(left.min() > 0)

    def counts(self, n_splits: int, rng: np.random.Generator) -> np.ndarray:
        shape = (len(self.part_sizes), len(self.strata_sizes), n_splits)
        counts = np.empty(shape, dtype=np.int32)
        left = np.where(self.kept, 0, self.strata_sizes).astype(np.int32)[:, None]
        for part, size in enumerate(self.part_sizes[1:], start=1):
            counts[part] = _share_out(left, size, n_splits, rng)
            left = np.subtract(left, counts[part], out=counts[0])
        counts[0, self.kept] = self.strata_sizes[self.kept, None]
        return counts


@dataclass(frozen=True, eq=False)
class TrainingFirst:
    """Like `Systematic`, but every stratum keeps a unit for training."""

    strata_sizes: np.ndarray
    part_sizes: tuple[int, ...]
    kept: np.ndarray

    def counts(self, n_splits: int, rng: np.random.Generator) -> np.ndarray:
        sizes = self.strata_sizes.astype(np.int64)
        sure = np.where(self.kept, sizes, 0)
        # A stratum whose share is under one unit gets one, which lowers the others'.
        while True:
            free, places = sizes * (sure == 0), self.part_sizes[0] - sure.sum()
            if not (small := (free > 0) & (free * places < free.sum())).any():
                break
            sure[small] = 1
        parts = [sure[:, None] + _share_out(free[:, None], places, n_splits, rng)]
        left = sizes[:, None] - parts[0]
        for size in self.part_sizes[1:-1]:
            parts.append(_share_out(left, size, n_splits, rng))
            left = left - parts[-1]
        return np.stack([*parts, left])


def _share_out(
    sizes: np.ndarray, count: int, n_splits: int, rng: np.random.Generator
) -> np.ndarray:
    """Take `count` units from the strata, rounding from a random start."""
    running = np.cumsum(sizes, axis=0, dtype=np.int64)
    total = int(running[-1, 0])
    whole, fraction = np.divmod(running * count, total)
    start = rng.integers(total, size=n_splits, dtype=np.int32)
    carries = (fraction.astype(np.int32) >= total - start).view(np.int8)
    steps = np.diff(whole, axis=0, prepend=0).astype(np.int32)
    return steps + np.diff(carries, axis=0, prepend=np.int8(0))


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
