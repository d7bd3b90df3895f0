"""Evaluate many small statistics on a batch of splits, each roughly as a z-score."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Protocol

import numpy as np

from .._schemes.batch import BYTE_MAX, Batch
from .counting import BLOCK_CELLS, SETS_AT_ONCE, RowSets
from .kolmogorov import bin_columns
from .ranks import Ranks, SortedColumn

# Steps of 2.5% lose under 1% of a rank test's efficiency.
STEPS = 40
# The first and the last step are cut further, down to this few rows.
_END_CUTS, _FEWEST_ROWS = 4, 4
# Cuts that bound the steps, among all cuts. The bin after the last is for missing.
STEP_CUTS = np.r_[0, _END_CUTS + np.arange(1, STEPS), STEPS + 2 * _END_CUTS]
N_BINS = STEPS + 2 * _END_CUTS + 1

# Turns the excess of test rows up to each cut (columns × cuts × splits) into
# statistics × splits.
OfExcess = Callable[[np.ndarray, Batch], np.ndarray]


class ZScores(Protocol):
    """Evaluates several statistics, on splits whose two sides cover the table."""

    def evaluate(self, batch: Batch) -> np.ndarray:
        """Give statistics × splits."""


def unit_spread(batch: Batch) -> np.ndarray:
    """Give the spread of the test rows' sum of a score whose own spread is 1."""
    return np.sqrt(np.maximum(batch.n_test * batch.n_train, 1) / len(batch.test))


def tested_share(batch: Batch) -> np.ndarray:
    """Give each split's share of test rows, or just one if they are all the same."""
    shares = (batch.n_test / len(batch.test)).astype(np.float32)
    return shares if np.ptp(shares) else shares[:1]


def moments(scores: np.ndarray, shares: np.ndarray) -> np.ndarray:
    """Give the mean, spread and skew of scores that have these shares of the rows."""
    mean = (shares * scores).sum(axis=-1)
    deviations = scores - mean[:, None]
    squares = shares * deviations * deviations
    spread = np.sqrt(squares.sum(axis=1))
    skew = (squares * deviations).sum(axis=1) / np.maximum(spread, 1e-9) ** 3
    return np.array([mean, spread, skew])


def deviates(excess: np.ndarray, sizes: np.ndarray, batch: Batch) -> np.ndarray:
    """Turn the excess of test rows in cells of given sizes into normal deviates.

    This is the signed root of the G statistic, so exp(-z²/2) is near the
    hypergeometric tail even for a cell of three rows.
    """
    n = len(batch.test)
    tested = tested_share(batch)
    # A cell and the rest of the table tell the same, so the smaller is counted.
    smaller = np.maximum(np.minimum(sizes, n - sizes), 1e-3).astype(np.float32)
    excess = excess.astype(np.float32)
    own = np.where(2 * sizes > n, np.float32(-1), np.float32(1)) * excess
    squares = own * own / ((n - smaller) * (tested * (1 - tested)))
    for gain, expected in ((own, smaller * tested), (-own, smaller * (1 - tested))):
        # Not log1p, which is ten times as slow in single precision.
        ratio = np.maximum(1 + gain / expected, np.float32(1e-6))
        squares += 2 * expected * (ratio * np.log(ratio) - (ratio - 1))
    return np.copysign(np.sqrt(np.maximum(squares, 0)), excess)


def standardise(excess: np.ndarray, moments: np.ndarray, batch: Batch) -> np.ndarray:
    """Standardise the test rows' sums, less their expected values, given `moments`."""
    _, spread, skew = moments.astype(np.float32)[:, :, None]
    scale = unit_spread(batch).astype(np.float32)
    z = excess.astype(np.float32) / (np.where(spread > 1e-6, spread, np.inf) * scale)
    # As in Bernstein's bound. Otherwise the long tails of a few rare levels or wild
    # rows would set the bar for their whole family.
    imbalance = (batch.n_train - batch.n_test) / (3 * len(batch.test))
    lean = skew * imbalance.astype(np.float32) / scale
    return z / np.sqrt(np.maximum(1 + lean * z, 0.5))


def in_bytes(scores: np.ndarray) -> np.ndarray:
    """Round scores to 255 steps. Their sums are then exact, and ties stay ties."""
    low = scores.min(axis=-1, keepdims=True)
    span = scores.max(axis=-1, keepdims=True) - low
    scale = BYTE_MAX / np.where(span > 0, span, 1)
    return np.rint((scores - low) * scale).astype(np.uint8)


class Means:
    """The test rows' mean of each of some scores, which are bytes."""

    def __init__(self, scores: Sequence[np.ndarray]) -> None:
        self.scores = np.stack(scores)
        steps = np.arange(BYTE_MAX + 1)
        shares = [np.bincount(s, minlength=len(steps)) / len(s) for s in scores]
        self.moments = moments(steps, np.array(shares))

    def evaluate(self, batch: Batch) -> np.ndarray:
        sums = np.zeros((len(self.scores), len(batch)))
        # Blocks are short enough for float32 to hold their sums exactly.
        step = max(512, BLOCK_CELLS // max(*sums.shape, 4))
        for start in range(0, len(batch.test), step):
            block = slice(start, start + step)
            mask = batch.test[block].astype(np.float32)
            sums += self.scores[:, block].astype(np.float32) @ mask
        excess = sums - self.moments[0, :, None] * batch.n_test
        return standardise(excess, self.moments, batch)


class SampleMeans(Means):
    """The same on a sample of the rows, to which the scores belong."""

    def __init__(self, rows: np.ndarray, scores: Sequence[np.ndarray]) -> None:
        super().__init__([each for several in scores for each in several])
        self.rows = rows

    def evaluate(self, batch: Batch) -> np.ndarray:
        return super().evaluate(Batch(batch.test[self.rows]))


class Shares:
    """The share of the test rows in each of some sets of rows."""

    def __init__(self, sets: Sequence[np.ndarray]) -> None:
        bounds = np.cumsum([0, *map(len, sets)])
        self.sets = RowSets(np.concatenate(sets), bounds)

    def _excess(self, batch: Batch) -> np.ndarray:
        expected = self.sets.sizes[:, None] * batch.n_test / len(batch.test)
        return self.sets.count(batch.test) - expected

    def evaluate(self, batch: Batch) -> np.ndarray:
        share = self.sets.sizes / len(batch.test)
        of_sets = moments(np.arange(2), np.column_stack([1 - share, share]))
        return standardise(self._excess(batch), of_sets, batch)


class Cells(Shares):
    """The same for sets of a few rows, in which only a long tail can be evidence."""

    def evaluate(self, batch: Batch) -> np.ndarray:
        return deviates(self._excess(batch), self.sets.sizes[:, None], batch)


class Seen:
    """The test rows whose class is in training too. Each statistic has its classes."""

    _in_training_too = True

    def __init__(self, classes: Sequence[RowSets]) -> None:
        self.n_statistics = len(classes)
        owners = np.repeat(np.arange(len(classes)), [len(c.sizes) for c in classes])
        rows = np.concatenate([sets.rows for sets in classes])
        bounds = np.cumsum(np.concatenate([[0], *(sets.sizes for sets in classes)]))
        self.pieces = []
        for start in range(0, len(owners), SETS_AT_ONCE):
            cuts = bounds[start : start + SETS_AT_ONCE + 1]
            sets = RowSets(rows[cuts[0] : cuts[-1]], cuts - cuts[0])
            owned = np.unique(owners[start : start + SETS_AT_ONCE], return_index=True)
            self.pieces.append((sets, *owned))

    def evaluate(self, batch: Batch) -> np.ndarray:
        totals = np.zeros((self.n_statistics, len(batch)))
        for sets, statistics, starts in self.pieces:
            counts = sets.count(batch.test)
            counts *= (counts < sets.sizes[:, None]) == self._in_training_too
            totals[statistics] += np.add.reduceat(counts, starts)
        return totals


class Unseen(Seen):
    """The test rows whose class is absent from training."""

    _in_training_too = False

    def evaluate(self, batch: Batch) -> np.ndarray:
        # The chance that so many rows are all tested, as a normal deviate.
        surprise = 2 * np.log(len(batch.test) / batch.n_test)
        return np.sqrt(surprise * super().evaluate(batch))


class Distances:
    """Each column's KS distance at the ends of bins, scaled as a gap at the median."""

    def __init__(self, columns: Sequence[SortedColumn]) -> None:
        self.blocks = list(bin_columns(columns, columns[0].n_rows))

    def evaluate(self, batch: Batch) -> np.ndarray:
        gaps = [
            np.maximum.reduceat(np.abs(block.gaps(batch)), block.column_bins)
            for block in self.blocks
        ]
        scale = np.sqrt(batch.n_test * batch.n_train * len(batch.test))
        return 2 * np.concatenate(gaps) / scale


def quantile_cuts(bounds: np.ndarray) -> np.ndarray:
    """Count the present rows up to each cut, given the bounds of the runs of ties."""
    n = int(bounds[-1])
    ratio = min(_FEWEST_ROWS * STEPS / n, 1)
    ends = ratio ** (np.arange(_END_CUTS, 0, -1) / _END_CUTS)
    steps = np.hstack([0, ends, np.arange(1, STEPS), STEPS - ends[::-1], STEPS])
    wanted = np.rint(steps * (n / STEPS)).astype(bounds.dtype)
    above = np.searchsorted(bounds, wanted)
    low, high = bounds[np.maximum(above - 1, 0)], bounds[above]
    return np.where(wanted - low < high - wanted, low, high)


class Histograms:
    """A few ranked columns. `cuts` counts each one's rows up to each cut."""

    def __init__(self, columns: Sequence[Ranks]) -> None:
        orders = [ranks.order for ranks in columns]
        cuts = np.array([quantile_cuts(ranks.bounds) for ranks in columns])
        self.n_rows = n = len(orders[0])
        self.cuts = np.column_stack([cuts, np.full(len(cuts), n)])
        sizes = np.diff(self.cuts)
        self.shares = sizes / n
        rows = np.array(orders, dtype=np.int32)
        self.bins = RowSets(rows.reshape(-1), np.append(0, sizes.cumsum()))

    def percentiles(self) -> np.ndarray:
        """Give each bin's middle among the present rows. Missing is the median."""
        middles = (self.cuts[:, :-1] + self.cuts[:, 1:]) / (2 * self.cuts[:, [-2]])
        middles[:, -1] = 0.5
        return middles

    def excess(self, batch: Batch) -> np.ndarray:
        """Give the test rows up to each cut but the table's end, less those due."""
        running = self.bins.running(batch.test)[:-1].reshape(-1, N_BINS, len(batch))
        running -= running[:, :1].copy()
        excess = running.astype(np.float32)
        excess -= self.cuts[:, :-1, None].astype(np.float32) * tested_share(batch)
        return excess

    def zscores(self, statistics: Sequence[OfExcess]) -> "_Binned":
        return _Binned(self, statistics)


@dataclass(frozen=True, eq=False)
class _Binned:
    histograms: Histograms
    statistics: Sequence[OfExcess]

    def evaluate(self, batch: Batch) -> np.ndarray:
        excess = self.histograms.excess(batch)
        return np.concatenate([each(excess, batch) for each in self.statistics])


class BinMeans:
    """The test rows' mean of a score for each bin: columns × bins."""

    def __init__(self, histograms: Histograms, scores: np.ndarray) -> None:
        self.moments = moments(scores, histograms.shares)
        # Summed by parts, since the excess is cumulative. In double precision, so
        # that the size of a batch cannot part tied splits.
        self.steps = -np.diff(scores, prepend=0)[:, None]

    def __call__(self, excess: np.ndarray, batch: Batch) -> np.ndarray:
        return standardise((self.steps @ excess)[:, 0], self.moments, batch)
