"""Count the test rows in quantile bins, once for all that is asked of a column."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from .._schemes.batch import Batch
from .counting import RowSets
from .ranks import Ranks
from .zscores import moments, standardise, tested_share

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


def quantile_cuts(bounds: np.ndarray) -> np.ndarray:
    """Count the present rows up to each cut, given the bounds of the runs of ties."""
    n = int(bounds[-1])
    ratio = min(_FEWEST_ROWS * STEPS / n, 1)
    ends = ratio ** (np.arange(_END_CUTS, 0, -1) / _END_CUTS)
    steps = np.concatenate(
        [[0], ends, np.arange(1, STEPS), STEPS - ends[::-1], [STEPS]]
    )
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
