"""Keep training rows for the classes that only a few groups hold."""

import numpy as np
from scipy import sparse

from .labels import Labels
from .layout import TRAIN, Layout

# Stratified splits all but never hold out more groups of one class than this.
_FEW_GROUPS = 50
# Past this share of the training side, few splits would be left to choose from.
_MOST_RESERVED = 2 / 3


class RareClasses:
    """Finds splits of groups in which a class has no training row, and mends them.

    In a partition, such a class has all its groups in one fold. A class of one group
    always has, and is not watched there.
    """

    def __init__(self, layout: Layout, classes: Labels, groups: np.ndarray) -> None:
        self.n_parts = len(layout.sizes)
        self.is_partition = not layout.n_always_trained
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
            self.notes = _notes(classes.noun, n_holders, watched)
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
            first = self._pick(np.zeros(parts.shape), rng)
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
        n_holders = len(self.holders.indices)
        lot = 2**16 * preference.astype(np.int64) + rng.integers(
            2**16, size=preference.shape
        )
        best = np.maximum.reduceat(
            lot * n_holders + np.arange(n_holders), self.starts, 1
        )
        return self.holders.indices[best % n_holders]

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


def _notes(noun: str, n_holders: np.ndarray, watched: np.ndarray) -> tuple[str, ...]:
    notes = []
    if kept := np.count_nonzero(watched & (n_holders == 1)):
        notes.append(
            f"The {noun} that lie in one group ({kept:,}) are kept in training."
        )
    if lost := np.count_nonzero(~watched & (n_holders <= _FEW_GROUPS)):
        notes.append(
            f"So many {noun} lie in few groups ({lost:,}) that not all can keep a "
            "training row. Hold out fewer rows, or pass finer groups."
        )
    return tuple(notes)
