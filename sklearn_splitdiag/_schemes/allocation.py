"""How many units of each stratum, or with each label, go to each part."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property, partial

import numpy as np
from numpy.random import Generator

from .labels import Labels
from .layout import TRAIN, Layout

# Draws the counts of so many splits: parts × strata × splits.
Allocation = Callable[[int, Generator], np.ndarray]
# Gives one label's quotas, parts × splits. All labels' at once could fill the memory.
QuotaOf = Callable[[int], np.ndarray]


@dataclass(frozen=True, eq=False)
class Strata:
    """Each unit's stratum.

    `keeps_last` says that the last stratum stays in training, and `sklearn_can` that
    scikit-learn's stratified splitter takes these very strata. `are_classes`
    says that each is a class, which needs a training row, and `is_ordered` that they
    follow the values of a column of numbers.
    """

    codes: np.ndarray
    notes: tuple[str, ...] = ()
    keeps_last: bool = False
    sklearn_can: bool = False
    is_binned: bool = False
    are_classes: bool = False
    is_ordered: bool = False

    @cached_property
    def sizes(self) -> np.ndarray:
        return np.bincount(self.codes)

    @property
    def kept(self) -> np.ndarray:
        """Count each stratum's units that must stay in training."""
        return np.append(0 * self.sizes[:-1], self.sizes[-1] * self.keeps_last)

    def by_part(self, parts: np.ndarray, n_parts: int) -> np.ndarray:
        """Count one split's units by part and stratum."""
        cells = parts.astype(np.intp) * len(self.sizes) + self.codes
        counts = np.bincount(cells, minlength=n_parts * len(self.sizes))
        return counts.reshape(n_parts, -1)


def allocate(strata: Strata, layout: Layout) -> Allocation:
    """Give the rule that shares the strata out among the parts."""
    if not strata.codes.any():
        return partial(fixed, np.array(layout.sizes)[:, None])
    if layout.is_partition:
        # The sorted strata go to the folds in turn, as in `StratifiedKFold`.
        turns = np.arange(layout.n_rows) % len(layout.sizes)
        in_order = Strata(np.sort(strata.codes))
        return partial(fixed, in_order.by_part(turns, len(layout.sizes)))
    rule = _largest_remainder if strata.sklearn_can else _systematic
    # The rows of the kept stratum are classes of their own.
    can_train_all = np.maximum(strata.kept, 1).sum() <= layout.sizes[TRAIN]
    if strata.are_classes and can_train_all and _may_go_untrained(strata, layout):
        rule = _training_first
    return partial(rule, strata, layout)


def fixed(table: np.ndarray, n_splits: int, rng: Generator) -> np.ndarray:
    """Give the same counts, parts × strata, in every split."""
    return np.broadcast_to(table[:, :, None], (*table.shape, n_splits))


def _largest_remainder(
    strata: Strata, layout: Layout, n_splits: int, rng: Generator
) -> np.ndarray:
    """`StratifiedShuffleSplit`'s rule: round the largest fractions up, ties by lot."""
    left, parts = np.repeat(strata.sizes[:, None], n_splits, axis=1), []
    for size in layout.sizes[:-1]:
        exact = left / left[:, 0].sum() * size
        count = np.floor(exact).astype(np.int64)
        order = np.lexsort((rng.random(exact.shape), count - exact), axis=0)
        rounded_up = np.arange(len(left))[:, None] < size - count.sum(axis=0)
        count[order, np.arange(n_splits)] += rounded_up
        parts.append(count)
        left = left - count
    return np.stack([*parts, left])


def _systematic(
    strata: Strata, layout: Layout, n_splits: int, rng: Generator
) -> np.ndarray:
    """Round the running total from a random start.

    Every unit gets its exact share of chances, and a stratum too small to split
    shares its places with its neighbours.
    """
    counts = _share_out(strata.sizes - strata.kept, layout.sizes[1:], n_splits, rng)
    counts[TRAIN] += strata.kept[:, None]
    return counts


def _may_go_untrained(strata: Strata, layout: Layout) -> bool:
    """Whether a stratum has no unit left, if every held-out part rounds it up."""
    left = strata.sizes[strata.kept == 0]
    total = left.sum()
    for size in layout.sizes[1:]:
        left, total = left + left * size // -total, total - size
    return bool(left.min() <= 0)


def _training_first(
    strata: Strata, layout: Layout, n_splits: int, rng: Generator
) -> np.ndarray:
    """Like `_systematic`, but every stratum keeps a unit for training."""
    sure = strata.kept
    # A stratum whose share is under one unit gets one, which lowers the others'.
    while True:
        free, places = strata.sizes * (sure == 0), layout.sizes[TRAIN] - sure.sum()
        if not (small := (free > 0) & (free * places < free.sum())).any():
            break
        sure[small] = 1
    train = sure[:, None] + _share_out(free, (places,), n_splits, rng)[1]
    left = strata.sizes[:, None] - train
    last, *others = _share_out(left, layout.sizes[1:-1], n_splits, rng)
    return np.stack([train, *others, last])


def _share_out(
    sizes: np.ndarray, part_sizes: tuple[int, ...], n_splits: int, rng: Generator
) -> np.ndarray:
    """Take each part from the strata, rounding from a random start. The rest leads."""
    counts = np.empty((1 + len(part_sizes), len(sizes), n_splits), dtype=np.int32)
    counts[0] = left = sizes.reshape(len(sizes), -1)
    for part, size in enumerate(part_sizes, start=1):
        running = np.cumsum(left, axis=0, dtype=np.int64)
        total = int(running[-1, 0])
        whole, fraction = np.divmod(running * size, total)
        start = rng.integers(total, size=n_splits, dtype=np.int32)
        carries = (fraction.astype(np.int32) >= total - start).view(np.int8)
        steps = np.diff(whole, axis=0, prepend=0).astype(np.int32)
        counts[part] = steps + np.diff(carries, axis=0, prepend=np.int8(0))
        left = np.subtract(counts[0], counts[part], out=counts[0])
    return counts


def draw_quotas(
    labels: Labels, layout: Layout, n_splits: int, rng: Generator
) -> QuotaOf:
    """Round each label's share to the nearest count, and leave one unit for training.

    A part's roundings may add up to some slack, and past that the closest calls go the
    other way. Otherwise only units with few labels, or with many, could fill it.
    """
    if layout.is_partition:
        return _fold_quotas(labels.counts, len(layout.sizes), n_splits, rng)
    # The standard deviation of the number of labels in a small random part.
    counts, share = labels.counts, layout.smallest / layout.n_rows
    slack = labels.per_row.std() * np.sqrt(layout.smallest * (1 - share))
    left, held_out = np.repeat(counts[:, None], n_splits, axis=1), []
    for size in layout.sizes[1:]:
        exact = counts[:, None] * size / layout.n_rows
        count = np.minimum(np.floor(exact).astype(np.int64), left - 1)
        # Ties go by lot, but first to labels that would have no unit here.
        lot = 1e-9 * (rng.random(left.shape) - 0.5 + (count == 0))
        claim = np.where(count < left - 1, exact - count + lot, -np.inf)
        owed = exact.sum() - count.sum(axis=0)
        n_up = np.sum(claim > 0.5, axis=0).clip(*np.round([owed - slack, owed + slack]))
        rank = np.argsort(np.argsort(-claim, axis=0), axis=0)
        count += (rank < n_up) & np.isfinite(claim)
        held_out.append(count)
        left = left - count
    quotas = np.stack([left, *held_out])
    return lambda label: quotas[:, label]


def _fold_quotas(
    counts: np.ndarray, n_folds: int, n_splits: int, rng: Generator
) -> QuotaOf:
    """Deal the labels' units to the folds in turn, taking labels in random order."""
    order = np.argsort(rng.random((len(counts), n_splits)), axis=0)
    first = np.empty_like(order)
    np.put_along_axis(first, order, counts[order].cumsum(0) - counts[order], axis=0)
    each, extra = np.divmod(counts, n_folds)
    folds = np.arange(n_folds)[:, None]
    return lambda label: each[label] + ((folds - first[label]) % n_folds < extra[label])
