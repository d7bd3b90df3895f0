"""Evaluate many small statistics on a batch of splits, each roughly as a z-score."""

from collections.abc import Sequence
from typing import Protocol

import numpy as np

from .._schemes.batch import Batch
from .counting import RowSets
from .kolmogorov import bin_columns
from .sorting import SortedColumn

# Large enough to hide NumPy's overhead, and small enough for the processor's cache.
_BLOCK_CELLS = 2**17
_SETS_AT_ONCE = 2**13
# The standard deviation of Kolmogorov's distribution.
_KOLMOGOROV_SPREAD = 0.26


class ZScores(Protocol):
    """Evaluates several statistics, on splits whose two sides cover the table."""

    # Whether a low value is as suspect as a high one.
    two_sided: bool

    def evaluate(self, batch: Batch) -> np.ndarray:
        """Give statistics × splits."""
        ...


def _contrast(sums: np.ndarray, moments: np.ndarray, batch: Batch) -> np.ndarray:
    """Standardise the test rows' sums, given each score's mean, spread and skew."""
    mean, spread, skew = moments[:, :, None]
    n = len(batch.test)
    scale = np.sqrt(batch.n_test * batch.n_train / n)
    z = (sums - mean * batch.n_test) / (np.where(spread > 0, spread, np.inf) * scale)
    # As in Bernstein's bound. Otherwise the long tails of a few rare levels or wild
    # rows would set the bar for their whole family.
    lean = skew * ((batch.n_train - batch.n_test) / (3 * n * scale))
    return z / np.sqrt(np.maximum(1 + lean * z, 0.5))


def in_bytes(scores: np.ndarray) -> np.ndarray:
    """Round scores to 255 steps. Their sums are then exact, and ties stay ties."""
    low, high = scores.min(), scores.max()
    return np.rint((scores - low) * (255 / ((high - low) or 1))).astype(np.uint8)


class Means:
    """The test rows' mean of each of some scores, which are bytes."""

    two_sided = True

    def __init__(self, scores: Sequence[np.ndarray]) -> None:
        self.scores = np.stack(scores)
        shares = np.array([np.bincount(s, minlength=256) / len(s) for s in scores])
        mean = shares @ np.arange(256)
        deviations = np.arange(256) - mean[:, None]
        squares = shares * deviations * deviations
        spread = np.sqrt(squares.sum(axis=1))
        skew = (squares * deviations).sum(axis=1) / np.maximum(spread, 1e-9) ** 3
        self.moments = np.array([mean, spread, skew])

    def evaluate(self, batch: Batch) -> np.ndarray:
        sums = np.zeros((len(self.scores), len(batch)))
        # Blocks are short enough for float32 to hold their sums exactly.
        step = max(512, _BLOCK_CELLS // max(*sums.shape, 4))
        for start in range(0, len(batch.test), step):
            block = slice(start, start + step)
            mask = batch.test[block].astype(np.float32)
            sums += self.scores[:, block].astype(np.float32) @ mask
        return _contrast(sums, self.moments, batch)


class Shares:
    """The share of the test rows in each of some sets of rows."""

    two_sided = True

    def __init__(self, sets: Sequence[np.ndarray]) -> None:
        bounds = np.cumsum([0, *map(len, sets)])
        self.sets = RowSets(np.concatenate(sets), bounds)

    def evaluate(self, batch: Batch) -> np.ndarray:
        share = self.sets.sizes / len(batch.test)
        spread = np.sqrt(share * (1 - share))
        moments = np.array([share, spread, (1 - 2 * share) / np.maximum(spread, 1e-9)])
        return _contrast(self.sets.count(batch.test), moments, batch)


class _ByClass:
    """Totals over classes of rows. Each statistic has classes of its own."""

    two_sided = False

    def __init__(self, classes: Sequence[RowSets]) -> None:
        self.n_statistics = len(classes)
        owners = np.repeat(np.arange(len(classes)), [len(c.sizes) for c in classes])
        rows = np.concatenate([sets.rows for sets in classes])
        bounds = np.cumsum(np.concatenate([[0], *(sets.sizes for sets in classes)]))
        self.pieces = []
        for start in range(0, len(owners), _SETS_AT_ONCE):
            cuts = bounds[start : start + _SETS_AT_ONCE + 1]
            sets = RowSets(rows[cuts[0] : cuts[-1]], cuts - cuts[0])
            owned = np.unique(owners[start : start + _SETS_AT_ONCE], return_index=True)
            self.pieces.append((sets, *owned))

    def _test_rows(self, batch: Batch, *, in_training_too: bool) -> np.ndarray:
        totals = np.zeros((self.n_statistics, len(batch)))
        for sets, statistics, starts in self.pieces:
            counts = sets.count(batch.test)
            counts *= (counts < sets.sizes[:, None]) == in_training_too
            totals[statistics] += np.add.reduceat(counts, starts)
        return totals


class Unseen(_ByClass):
    """The test rows whose class is absent from training."""

    def evaluate(self, batch: Batch) -> np.ndarray:
        # The chance that so many rows are all tested, as a normal deviate.
        surprise = 2 * np.log(len(batch.test) / batch.n_test)
        return np.sqrt(surprise * self._test_rows(batch, in_training_too=False))


class Seen(_ByClass):
    """The test rows whose class is in training too."""

    def evaluate(self, batch: Batch) -> np.ndarray:
        return self._test_rows(batch, in_training_too=True)


class Distances:
    """Each column's KS distance, taken at the ends of bins."""

    two_sided = False

    def __init__(self, columns: Sequence[SortedColumn]) -> None:
        self.blocks = list(bin_columns(columns, columns[0].n_rows))

    def evaluate(self, batch: Batch) -> np.ndarray:
        gaps = [
            np.maximum.reduceat(np.abs(block.gaps(batch)), block.column_bins)
            for block in self.blocks
        ]
        scale = np.sqrt(batch.n_test * batch.n_train * len(batch.test))
        return np.concatenate(gaps) / (scale * _KOLMOGOROV_SPREAD)
