"""Measure how each column of a series jumps at every cut: placebo, real and later.

Training holds only a few stretches as long as the test period: too few to rank it
among. So each jump is divided by the largest that placebo cuts gave, and that ratio is
compared with a smooth law for how far a series breaks its own records. The constants
were fitted on the tuning series of benchmarks/forward.py.
"""

import sys
from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import NamedTuple

import numpy as np

from .._schemes.earlier_cuts import CutWindows, EarlierCuts
from .._statistics.ranks import ranks_of
from .._table.model import MAX_INTEGER_CLASSES, Column
from .catalogue import FEWEST_ROWS, commonest, thinned

# The z that each measure may reach even in a history without jumps. Causes come before
# their symptoms: a stuck value also moves the level.
RARE_JUMP = 1.6
LEAST_JUMPS = {
    "missing": RARE_JUMP,
    "extreme": 0.65,
    "large": RARE_JUMP,
    "zero": RARE_JUMP,
    "value": 2.7,
    "repeats": 2.0,
    "level": 2.0,
    "size": 2.0,
    "steps": 2.0,
}
_MEANS = ("level", "size", "steps")
# A ratio above r turns up _RATE * r ** -_TAIL times in a period as long as training.
_RATE, _TAIL = 12.0, 6.0
# The quantile of the placebo stretches' own ratios that counts as 1.
_ORDINARY = 0.75
# The real cut is named in advance, where a later one is the best of many. And means
# break their records by more than shares do, as trends turn.
_REAL_CUT, _WANDERING = 1.15, 1.15
# Added to a share's variance, so that a handful of rare events is no jump.
_SHARE_VARIANCE = 0.02
# A window's variance counts as at least this part of the usual one.
_USUAL_VARIANCE = 0.1
# The values whose shares are followed: more would cost time, and add only rare ones.
_COMMON_VALUES = 12
# With fewer changes in training there is no telling an ordinary change from a break,
# unless the test rows have twice as many.
_FEW_CHANGES = 5
# Growth seldom triples a record within a long window. Ten times is another unit.
BEYOND = {"large": 3, "extreme": 10}
# A share of the rows under which zeros or repeats are news, and not a column's nature.
_SELDOM = 0.1
# Leaves room for rounding, but for no series with noise of its own.
_SAME_AS_TIME = 0.9999
# A calendar's other changes are its turns. A flag has half of its changes each way.
_AT_ONE_PACE = 0.65
# So many of a column's changes tell its pace.
_PACED = 5000
# The rows before a jump, and those after it.
Windows = tuple[slice, slice]


class Jump(NamedTuple):
    """The largest z of a measure from the real cut on, and in each earlier stretch."""

    z: float
    placebo: np.ndarray
    windows: Windows


def _sums(
    cuts: EarlierCuts, sums: np.ndarray
) -> Iterator[tuple[CutWindows, np.ndarray, np.ndarray]]:
    """Add up the segments' sums, in the windows before and after each cut."""
    total = np.zeros((len(sums), len(cuts.edges)))
    np.cumsum(sums, axis=1, out=total[:, 1:])
    for w in cuts.windows:
        yield w, total[:, w.stop] - total[:, w.start], total[:, w.end] - total[:, w.cut]


def _jump(cuts: EarlierCuts, w: CutWindows, z: np.ndarray) -> Jump:
    z, is_placebo = np.where(np.isfinite(z), z, 0), w.cut < cuts.real
    placebo = np.zeros(cuts.n_stretches)
    np.maximum.at(placebo, cuts.stretch_of_edge[w.cut[is_placebo]], z[is_placebo])
    z[w.cut == cuts.real] *= _REAL_CUT
    best = np.where(is_placebo, -1, z).argmax()
    ends = cuts.edges[[edge[best] for edge in (w.start, w.stop, w.cut, w.end)]].tolist()
    return Jump(float(z[best]), placebo, (slice(*ends[:2]), slice(*ends[2:])))


@np.errstate(divide="ignore", invalid="ignore")
def share_jumps(
    cuts: EarlierCuts, codes: np.ndarray, weights: np.ndarray
) -> list[Jump]:
    """Find the largest jumps in the share of any code from 1 up, by a z-test."""
    width, jumps = int(codes.max()) + 1, []
    cells = cuts.segment * width + codes
    counts = np.bincount(cells, weights, (len(cuts.edges) - 1) * width)
    for windows, before, after in _sums(cuts, counts.reshape(-1, width).T):
        n_before, n_after = before.sum(axis=0), after.sum(axis=0)
        pooled = (before + after) / (n_before + n_after)
        variance = pooled * (1 - pooled) + _SHARE_VARIANCE
        z = np.abs(after / n_after - before / n_before)
        z /= np.sqrt(variance * (1 / n_before + 1 / n_after))
        jumps.append(_jump(cuts, windows, z[1:].max(axis=0, initial=0)))
    return jumps


def steps_of(cuts: EarlierCuts, values: np.ndarray) -> np.ndarray:
    """Give each row's value less the mean of the date before its own, or NaN."""
    if len(cuts.date_starts) == len(values):
        return np.diff(values, prepend=np.nan)
    present = ~np.isnan(values)
    totals = np.add.reduceat(np.where(present, values, 0), cuts.date_starts)
    counts = np.add.reduceat(present, cuts.date_starts, dtype=float)
    return values - np.r_[np.nan, totals / np.where(counts, counts, np.nan)][cuts.date]


@np.errstate(divide="ignore", invalid="ignore")
def mean_jumps(
    cuts: EarlierCuts, values: np.ndarray, weights: np.ndarray, least_variance: float
) -> list[Jump]:
    """Find the largest jumps in the mean, against the windows' own variance."""
    steps, present = steps_of(cuts, values)[: cuts.n_train], ~np.isnan(values)
    steps, jumps = steps[~np.isnan(steps)], []
    # A column that is constant within dates varies only from one to the next.
    least_variance += steps @ steps / (4 * max(len(steps), 1))
    values = values if present.all() else np.where(present, values, 0)
    power, sums = weights * present, []
    for _ in ("counts", "totals", "squares"):
        sums.append(np.add.reduceat(power, cuts.edges[:-1]))
        power *= values
    for windows, *sides in _sums(cuts, np.array(sums)):
        counts, totals, squares = np.stack(sides, axis=1)
        means = totals / counts
        variances = np.maximum(squares / counts - means**2, 0)
        usual = np.nan_to_num(variances[0, windows.cut <= cuts.real]).mean()
        variance = variances.mean(axis=0) + _USUAL_VARIANCE * usual + least_variance
        z = np.abs(means[1] - means[0]) / np.sqrt(variance * (1 / counts).sum(axis=0))
        # One or two values are outliers, however many rows of a date repeat them.
        n_after = cuts.edges[windows.end] - cuts.edges[windows.cut]
        z[counts[1] < np.minimum(n_after, FEWEST_ROWS) - 0.5] = 0
        if cuts.gap > cuts.longest_gap:
            # A trend moves in proportion to the time that is skipped.
            across = (windows.start < cuts.real) & (windows.cut >= cuts.real)
            z[across] *= cuts.longest_gap / cuts.gap
        jumps.append(_jump(cuts, windows, z))
    return jumps


def jump_ratios(measures: Sequence[str], jumps: Sequence[Jump]) -> np.ndarray:
    """Divide each jump by its usual size at the placebo cuts."""
    if not jumps:
        return np.empty(0)
    families = np.array(["means" if name in _MEANS else name for name in measures])
    least = np.array([LEAST_JUMPS[measure] for measure in measures])
    placebo = np.array([jump.placebo for jump in jumps])
    scales, stretches = np.hypot(least, placebo.max(axis=1)), np.arange(len(placebo.T))
    # Each stretch is judged as the test period is, by stretches that share no window
    # with it. Many columns, or erratic ones, break records often and are forgiven more.
    apart = np.abs(stretches[:, None] - stretches) > min(3, len(stretches) // 8)
    others = np.stack([placebo[:, far].max(axis=1) for far in apart], axis=1)
    ratios = placebo / np.hypot(least[:, None], others)
    for family in set(families):
        worst = ratios[families == family].max(axis=0)
        scales[families == family] *= max(1, np.quantile(worst, _ORDINARY))
    scales[families == "means"] *= _WANDERING
    return np.array([jump.z for jump in jumps]) / scales


def ordinary_ratios(cuts: EarlierCuts, count: int) -> np.ndarray:
    """Give evenly spaced quantiles of the largest ratio in an unbroken test period."""
    length = max(cuts.n_test, cuts.short) / cuts.n_train
    # Further ahead, a series also meets seasons that a short history has not shown.
    rate = _RATE * length * max(1, 0.75 + length)
    return (rate / -np.log((np.arange(count) + 0.5) / count)) ** (1 / _TAIL)


class TimeSeries:
    """One column in time order."""

    def __init__(self, column: Column, cuts: EarlierCuts) -> None:
        self.column, self.cuts, self.values = column, cuts, column.values[cuts.rows]
        self.present, ranks = ~np.isnan(self.values), ranks_of(column)
        self.codes, self.n_values = ranks.dense()[cuts.rows], max(ranks.n_distinct, 1)
        self.has_ties = ranks.n_distinct < ranks.n_present
        # Each row's date and value together, so that order within a date cannot matter.
        self.cells = cuts.date * self.n_values + self.codes
        self.sorted_cells, dates = self.cells[self.present], cuts.date[self.present]
        if (is_same_date := dates[1:] == dates[:-1]).any():
            self.sorted_cells.sort()
        codes = self.sorted_cells - dates * self.n_values
        changes = codes[1:] != codes[:-1]
        self.varies_within_dates = bool((changes & is_same_date).any())
        first_late = np.searchsorted(dates[1:], cuts.date[cuts.n_train])
        early, late = map(np.count_nonzero, np.split(changes, [first_late]))
        self.n_changes, self.n_test_changes = early, late
        self.lacks_history = max(early, late / 2) < _FEW_CHANGES
        self.weights = self.present.astype(float)
        if not self.varies_within_dates and cuts.date[-1] + 1 < len(cuts.date):
            # A value that belongs to the date counts once, however many rows hold it.
            self.weights /= np.bincount(cuts.date)[cuts.date]

    @cached_property
    @np.errstate(all="ignore")
    def follows_clock(self) -> bool:
        """Whether the column only tells the time. Its turn of a year is no break."""
        if self.column.has_levels or not self.column.values_differ:
            return False
        values, times = self.values[self.present], self.cuts.times[self.present]
        if abs(np.corrcoef(values, times)[0, 1]) > _SAME_AS_TIME:
            return True
        at = np.flatnonzero(values[1:] != values[:-1])
        at = np.random.default_rng(0).choice(at, min(len(at), _PACED), replace=False)
        steps, waits = values[at + 1] - values[at], times[at + 1] - times[at]
        # Months change by one step, and days of the year at one speed.
        paces = (np.isclose(x, np.median(x)).mean() for x in (steps, steps / waits))
        return not self.varies_within_dates and max(paces) >= _AT_ONE_PACE

    @cached_property
    def common(self) -> np.ndarray:
        """Number each side's commonest values from 1 up, and the others 0."""
        is_common = np.zeros(self.n_values + 1, dtype=bool)
        for side in np.split(self.codes, [self.cuts.n_train]):
            counts = np.bincount(side + 1)[1:]
            is_common[commonest(counts, _COMMON_VALUES, FEWEST_ROWS + 1)] = True
        return (np.cumsum(is_common) * is_common)[self.codes]

    @cached_property
    def repeats(self) -> np.ndarray:
        """Mark the rows whose value was also there on the date before."""
        earlier, cells = self.cells - self.n_values, self.sorted_cells
        found = cells.take(np.searchsorted(cells, earlier), mode="clip")
        return self.present & (found == earlier)

    @cached_property
    @np.errstate(over="ignore", invalid="ignore")
    def growth(self) -> np.ndarray:
        """Divide each row's size by the record up to a long window before its date."""
        cuts, sizes = self.cuts, np.abs(self.values)
        records = np.maximum.accumulate(np.where(np.isfinite(sizes), sizes, 0))
        records[: max(cuts.long - 1, np.searchsorted(records, 0, "right"))] = np.nan
        lagged = np.maximum(cuts.date_starts - cuts.long, 0)
        n_earlier = cuts.date_starts[cuts.date[lagged]][cuts.date]
        growth = sizes / records[np.maximum(n_earlier - 1, 0)]
        # Growth goes on through a gap. Past two windows it would excuse any value.
        across = slice(cuts.n_train, np.searchsorted(n_earlier, cuts.n_train, "right"))
        growth[across] **= 1 / (1 + min(cuts.gap_rows / cuts.long, 2.0))
        return growth

    def jumps(self) -> Iterator[tuple[str, Jump]]:
        """Yield each measure's name with its largest jump, for each size of window."""
        cuts, weights = self.cuts, self.weights
        if self.column.has_missing:
            rows = np.ones(len(self.values))
            yield from (("missing", j) for j in share_jumps(cuts, ~self.present, rows))
        if self.lacks_history or self.follows_clock:
            return
        for name, codes in self._shares():
            if codes.any():
                yield from ((name, jump) for jump in share_jumps(cuts, codes, weights))
        for name, values, least in self._means():
            yield from ((name, j) for j in mean_jumps(cuts, values, weights, least))

    def _shares(self) -> Iterator[tuple[str, np.ndarray]]:
        trained, is_fine = slice(self.cuts.n_train), self.n_values > MAX_INTEGER_CLASSES
        if self.has_ties:
            yield "value", self.common
        if self.column.has_levels:
            return
        # Among many rows a date, chance repeats follow the number of rows.
        is_single = not self.varies_within_dates
        if self.has_ties and (is_single or self.repeats[trained].mean() < _SELDOM):
            yield "repeats", self.repeats
        if self.column.kind != "date" and not self.column.origin:
            # Zero is the usual filler, so it is held to its own history, if it is rare.
            if np.mean(self.values[trained] == 0) < (0.5 if is_fine else _SELDOM / 2):
                yield "zero", self.values == 0
            for name, times in BEYOND.items() if is_fine else ():
                yield name, self.growth > times

    def _means(self) -> Iterator[tuple[str, np.ndarray, float]]:
        """Yield each measure's name and values, and the least variance they count."""
        sizes = np.abs(self.values[np.isfinite(self.values) & (self.values != 0)])
        if self.column.has_levels or self.n_changes < _FEW_CHANGES or not len(sizes):
            return
        # All but a logarithm, so that a series that grows keeps the size of its jumps.
        with np.errstate(over="ignore"):
            scaled = 10 * self.values / np.median(thinned(np.sort(sizes)))
        logs = np.arcsinh(scaled.clip(-sys.float_info.max, sys.float_info.max))
        present = logs[self.present]
        level = (logs - present.mean()) / (present.std() or 1)
        rounding = float(np.finfo(np.float32).eps) ** 2
        yield "level", level, rounding
        if present.min() < 0 < present.max():
            yield "size", np.abs(logs), rounding
        steps = np.abs(steps_of(self.cuts, level))
        usual = np.fmax(steps[: self.cuts.n_train], 0).mean()
        if self.n_values > MAX_INTEGER_CLASSES and usual:
            # Steps that differ by less than a quarter count as alike.
            yield "steps", np.log(steps / usual + 0.25), _USUAL_VARIANCE / 2
