"""Splits of whole groups that meet sizes in rows, and class shares."""

import numpy as np
from scipy import sparse

from .allocation import Strata
from .base import Scheme
from .labels import Labels, count_pairs
from .layout import TRAIN, Layout

# Tolerances, as shares of the rows. Twice the second stays under two points.
SIZE_TOLERANCE = 0.015
_CLASS_TOLERANCE = 0.009
# In a repair, an empty part comes before sizes, and sizes before class shares.
_SIZE_WEIGHT = 1000.0
_EMPTY_PART = 1e6
# Each class that is watched costs a column in every repair.
_MAX_CLASSES = 32
# These bound a repair's time. More effort would leave fewer draws at the fallback.
_PROPOSALS = 8
_MAX_IDLE_ROUNDS = 25
_MAX_ROUNDS = 400
_MAX_REDRAWS = 20
# Large enough to hide NumPy's overhead, and small enough for the processor's cache.
_BLOCK_CELLS = 2**18
# Stratified splits all but never hold out more groups of one class than this.
_FEW_GROUPS = 50
# Past this share of the training side, few splits would be left to choose from.
_MOST_RESERVED = 2 / 3
_KEPT = "The {} that lie in one group ({:,}) are kept in training."
_LOST = (
    "So many {} lie in few groups ({:,}) that not all can keep a training row. Hold "
    "out fewer rows, or pass finer groups."
)


def home_classes(counts: sparse.csr_array) -> np.ndarray:
    """Give each group the class of which it holds the largest share."""
    shares = counts.data / counts.sum(axis=0)[counts.indices]
    owners = np.repeat(np.arange(counts.shape[0]), np.diff(counts.indptr))
    best = np.lexsort((shares, owners))[counts.indptr[1:] - 1]
    return np.unique(counts.indices[best], return_inverse=True)[1]


class GroupScheme(Scheme):
    """Lays the groups on a circle in random order, and cuts it at the parts' shares.

    A group goes where its midpoint falls, so each has exactly its fair chance. Every
    stratum has a circle of its own. A split that misses the sizes or the class
    shares is then repaired by moving and swapping groups at random, and so is one that
    leaves one of `classes` without training rows.
    """

    def __init__(
        self,
        layout: Layout,
        groups: np.ndarray,
        strata: Strata | None,
        classes: Labels | None = None,
        circles: np.ndarray | None = None,
        tolerance: float = SIZE_TOLERANCE,
    ) -> None:
        self.layout, self.unit_of_row = layout, groups
        self.parts = np.arange(len(layout.sizes))
        self.rare = None if classes is None else RareClasses(layout, classes, groups)
        self.notes = (*getattr(strata, "notes", ()), *getattr(self.rare, "notes", ()))
        sizes = np.bincount(groups).astype(float)
        self.strata = np.zeros(len(sizes), np.intp) if circles is None else circles
        self.kept = np.zeros(len(sizes), dtype=bool)
        # Each group's rows, then its rows in each of the commonest classes.
        self.contents = sizes[:, None]
        if strata is not None:
            counts = count_pairs(groups, strata.codes)
            self.strata = home_classes(counts)
            commonest = np.argsort(-counts.sum(axis=0), kind="stable")[:_MAX_CLASSES]
            self.contents = np.column_stack([sizes, counts[:, commonest].toarray()])
            kept = counts @ strata.kept > 0
            fits = sizes[kept].sum() <= layout.sizes[TRAIN]
            if fits and (~kept).sum() >= len(self.parts):
                self.kept = kept
        self.targets = np.array(layout.sizes, dtype=float)
        self.class_shares = self.contents[:, 1:].sum(axis=0) / layout.n_rows
        self.size_tolerance = min(tolerance * layout.n_rows, 0.1 * layout.smallest)
        self.class_tolerance = np.minimum(_CLASS_TOLERANCE, self.class_shares / 2)
        # Accept the nearest sizes that a trial finds, and its usual class shares.
        self.acceptable = np.zeros(2)
        trials = int(np.clip(2**20 // len(sizes), 8, 128))
        labels, misses = self._attempt(trials, np.random.default_rng(0))
        nearest = misses[:, 0].min()
        if nearest > 0:
            nearest = (np.sqrt(nearest) + 0.001) ** 2
        reached = np.flatnonzero(misses[:, 0] <= nearest)
        self.acceptable = np.array([nearest, np.median(misses[reached, 1])])
        self.fallback = labels[reached[np.argmin(misses[reached, 1])]]
        self.nearest_sizes = self._totals(self.fallback)[:, 0].astype(int)

    def draw_units(self, n_splits: int, rng: np.random.Generator) -> np.ndarray:
        labels = np.tile(self.fallback, (n_splits, 1))
        pending = np.arange(n_splits)
        for _ in range(_MAX_REDRAWS):
            drawn, misses = self._attempt(len(pending), rng)
            accepted = self._accepts(misses)
            labels[pending[accepted]] = drawn[accepted]
            pending = pending[~accepted]
            if not len(pending):
                break
        return np.ascontiguousarray(labels.T)

    def allowed_swaps(
        self, labels: np.ndarray, first: np.ndarray, second: np.ndarray
    ) -> np.ndarray:
        totals, a, b = self._totals(labels), labels[first[0]], labels[second[0]]
        change = self.contents[second] - self.contents[first, None]
        others = self._misses(totals, self.parts)[(self.parts != a) & (self.parts != b)]
        after = others.sum(axis=0) + self._misses(totals[a] + change, a)
        after += self._misses(totals[b] - change, b)
        may_leave, may_join = ~self.kept[first], ~self.kept[second]
        if self.rare:
            may_leave &= self.rare.may_move(labels, first, b)
            may_join &= self.rare.may_move(labels, second, a)
        return self._accepts(after) & may_leave[:, None] & may_join

    def _accepts(self, misses: np.ndarray) -> np.ndarray:
        return np.asarray((misses <= self.acceptable * (1 + 1e-9)).all(axis=-1))

    def _misses(self, totals: np.ndarray, parts: np.ndarray) -> np.ndarray:
        """Square how far parts lie outside the tolerances: in size, and in classes."""
        rows = totals[..., 0]
        size = np.maximum(np.abs(rows - self.targets[parts]) - self.size_tolerance, 0)
        shares = totals[..., 1:] / np.maximum(rows, 1)[..., None]
        classes = np.maximum(abs(shares - self.class_shares) - self.class_tolerance, 0)
        is_empty = (rows == 0) & (parts < self.layout.held_out.stop)
        size_miss = (size / self.layout.n_rows) ** 2 + _EMPTY_PART * is_empty
        return np.stack([size_miss, (classes**2).sum(axis=-1)], axis=-1)

    def _totals(self, labels: np.ndarray) -> np.ndarray:
        """Sum the contents of each part: (splits ×) parts × contents."""
        parts = range(len(self.parts))
        return np.stack([(labels == part) @ self.contents for part in parts], axis=-2)

    def _attempt(
        self, n_splits: int, rng: np.random.Generator
    ) -> tuple[np.ndarray, np.ndarray]:
        """Draw and repair some splits. Give them, and how far each one misses."""
        step = max(1, _BLOCK_CELLS // len(self.strata))
        counts = np.diff([*range(0, n_splits, step), n_splits])
        blocks = [self._cut_circles(count, rng) for count in counts]
        labels = np.concatenate(blocks)
        totals = np.concatenate([self._totals(block) for block in blocks])
        n_used = self.layout.held_out.stop
        for split in np.flatnonzero((totals[:, :n_used, 0] == 0).any(axis=1)):
            own = labels[split]
            for empty in np.setdiff1d(np.arange(n_used), own):
                can_spare = (np.bincount(own)[own] > 1) | (own >= n_used)
                own[rng.choice(np.flatnonzero(can_spare & ~self.kept))] = empty
            totals[split] = self._totals(own)
        misses = self._repair(labels, totals, rng)
        if self.rare and (bad := self.rare.lack_training(labels)).any():
            mended = labels[bad]
            must_stay = self.rare.mend(mended, rng)
            misses[bad] = self._repair(mended, self._totals(mended), rng, must_stay)
            labels[bad] = mended
        return labels, misses

    def _cut_circles(self, n_splits: int, rng: np.random.Generator) -> np.ndarray:
        n_groups, group_sizes = len(self.strata), self.contents[:, 0]
        # Sorting one integer of stratum, noise and position shuffles within strata.
        bits = n_groups.bit_length()
        stratum_bits = int(self.strata.max()).bit_length() + 1
        known = self.strata << (64 - stratum_bits) | np.arange(n_groups)
        keys = rng.bit_generator.random_raw((n_splits, n_groups))
        keys >>= bits + stratum_bits
        keys <<= bits
        keys |= known.view(np.uint64)
        keys.sort(axis=1)
        keys &= (1 << bits) - 1
        order = keys.view(np.int64)

        sizes = group_sizes[order]
        circles = np.bincount(self.strata, weights=group_sizes)
        members = np.bincount(self.strata)
        position = np.cumsum(sizes, axis=1)
        position -= sizes / 2
        position /= np.repeat(circles, members)
        position += np.repeat(rng.random((n_splits, len(circles))), members, axis=1)
        position -= np.floor(position)
        in_order = np.zeros(order.shape, dtype=self.layout.label_dtype)
        for cut in np.cumsum(self.targets[:-1]) / self.layout.n_rows:
            in_order += position >= cut
        labels = np.empty_like(in_order)
        order += np.arange(n_splits)[:, None] * n_groups
        labels.reshape(-1)[order] = in_order
        labels[:, self.kept] = TRAIN
        return labels

    def _repair(
        self,
        labels: np.ndarray,
        totals: np.ndarray,
        rng: np.random.Generator,
        must_stay: np.ndarray | None = None,
    ) -> np.ndarray:
        """Take the best of a few random moves and swaps, until a split will do."""
        movable, misses = np.flatnonzero(~self.kept), self._misses(totals, self.parts)
        idle, n_parts = np.zeros(len(labels), dtype=int), len(self.parts)
        for _ in range(_MAX_ROUNDS):
            is_done = self._accepts(misses.sum(axis=1)) | (idle >= _MAX_IDLE_ROUNDS)
            if not len(active := np.flatnonzero(~is_done)):
                break
            split, shape = active[:, None], (len(active), _PROPOSALS)
            leaver, joiner = rng.choice(movable, size=(2, *shape))
            is_swap = rng.random(shape) < 0.5
            source, anywhere = labels[split, leaver], rng.integers(n_parts, size=shape)
            target = np.where(is_swap, labels[split, joiner], anywhere)
            change = self.contents[leaver] - self.contents[joiner] * is_swap[..., None]
            at_source = self._misses(totals[split, source] - change, source)
            at_target = self._misses(totals[split, target] + change, target)
            before = misses[split, source] + misses[split, target]
            gain = (before - at_source - at_target) @ np.array([_SIZE_WEIGHT, 1.0])
            gain[source == target] = 0
            if must_stay is not None:
                gain[must_stay[split, leaver] | must_stay[split, joiner] & is_swap] = 0

            improves = gain.max(axis=1) > 1e-15
            idle[active] = np.where(improves, 0, idle[active] + 1)
            chosen = np.flatnonzero(improves), gain.argmax(axis=1)[improves]
            split, source, target = active[improves], source[chosen], target[chosen]
            totals[split, source] -= change[chosen]
            totals[split, target] += change[chosen]
            misses[split, source] = at_source[chosen]
            misses[split, target] = at_target[chosen]
            swapped = is_swap[chosen]
            labels[split[swapped], joiner[chosen][swapped]] = source[swapped]
            labels[split, leaver[chosen]] = target
        return misses.sum(axis=1)


class RareClasses:
    """Finds splits of groups in which a class has no training row, and mends them.

    In a partition, such a class has all its groups in one fold. A class of one group
    always has, and is not watched there.
    """

    def __init__(self, layout: Layout, classes: Labels, groups: np.ndarray) -> None:
        self.n_parts, self.is_partition = len(layout.sizes), layout.is_partition
        holders = sparse.csr_array(classes.by_unit(groups).T > 0, dtype=np.int32)
        n_holders = np.diff(holders.indptr)
        watched = (n_holders > self.is_partition) & (n_holders <= _FEW_GROUPS)
        self.notes: tuple[str, ...] = ()
        if not self.is_partition:
            sizes = np.bincount(groups)
            for least in (1, 2, _FEW_GROUPS + 1):
                # Give up first on the classes of one group, then on all.
                watched &= n_holders >= least
                reserved = np.unique(holders.indices[holders.indptr[:-1][watched]])
                most = layout.sizes[TRAIN] * (_MOST_RESERVED if least == 1 else 1)
                spare = len(sizes) - len(reserved)
                if sizes[reserved].sum() <= most and spare >= self.n_parts:
                    break
            if kept := np.count_nonzero(watched & (n_holders == 1)):
                self.notes += (_KEPT.format(classes.noun, kept),)
            if lost := np.count_nonzero(~watched & (n_holders <= _FEW_GROUPS)):
                self.notes += (_LOST.format(classes.noun, lost),)
        # Classes × groups.
        self.holders = holders[np.flatnonzero(watched)]
        self.starts = self.holders.indptr[:-1]

    def __bool__(self) -> bool:
        return bool(len(self.starts))

    def lack_training(self, labels: np.ndarray) -> np.ndarray:
        """Mark the splits (rows of `labels`) that leave some class out of training."""
        parts = labels[:, self.holders.indices]
        lowest = np.minimum.reduceat(parts, self.starts, axis=1)
        if self.is_partition:
            return (lowest == np.maximum.reduceat(parts, self.starts, axis=1)).any(1)
        return (lowest != TRAIN).any(axis=1)

    def mend(self, labels: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        """Move a group of each such class, and mark the groups that must now stay."""
        split = np.arange(len(labels))[:, None]
        parts = labels[:, self.holders.indices]
        must_stay = np.zeros(labels.shape, dtype=bool)
        if self.is_partition:
            first = self._pick(np.zeros(parts.shape, dtype=int), rng)
            home = labels[split, first]
            n_holders = np.diff(self.holders.indptr)
            is_other = self.holders.indices != np.repeat(first, n_holders, axis=1)
            is_away = parts != np.repeat(home, n_holders, axis=1)
            chosen = self._pick(is_other.astype(int) + is_away, rng)
            away = (home + rng.integers(1, self.n_parts, home.shape)) % self.n_parts
            moves = labels[split, chosen] == home
            labels[np.nonzero(moves)[0], chosen[moves]] = away[moves]
            must_stay[split, first] = True
        else:
            chosen = self._pick(parts == TRAIN, rng)
            labels[split, chosen] = TRAIN
        must_stay[split, chosen] = True
        return must_stay

    def _pick(self, preference: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        """Pick one of each class's most preferred groups: splits × classes."""
        count = len(self.holders.indices)
        lot = rng.integers(n_lots := 2**16, size=preference.shape) + n_lots * preference
        best = np.maximum.reduceat(lot * count + np.arange(count), self.starts, axis=1)
        return self.holders.indices[best % count]

    def may_move(self, labels: np.ndarray, groups: np.ndarray, to: int) -> np.ndarray:
        """Mark the groups, all of one part, that no class needs to stay out of `to`."""
        if self.is_partition:
            trains = labels != to
        elif labels[groups[0]] == TRAIN:
            trains = labels == TRAIN
        else:
            return np.ones(len(groups), dtype=bool)
        is_last = self.holders @ trains.astype(np.int32) == 1
        return (is_last @ self.holders)[groups] == 0
