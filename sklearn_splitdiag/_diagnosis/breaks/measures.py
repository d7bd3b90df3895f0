"""What is measured in each column of a series, on either side of every cut."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from ..._schemes.earlier_cuts import EarlierCuts
from ..._table.model import MAX_INTEGER_CLASSES, Column
from .clocks import follows_clock
from .jumps import Jump, mean_jumps, share_jumps

# The values whose shares are followed: more would cost time, and add only rare ones.
_COMMON_VALUES, _FEWEST_REPEATS = 12, 4
# With fewer changes in training there is no telling an ordinary change from a break,
# unless the test rows have many.
_FEW_CHANGES, _MANY_CHANGES = 5, 10
# Growth seldom triples a record within a long window. Ten times is another unit.
_BEYOND = {"large": 3, "extreme": 10}
# More would put every sentinel within reach of growth.
_MOST_SKIPPED = 2.0


@dataclass(frozen=True, eq=False)
class TimeSeries:
    """One column in time order."""

    column: Column
    cuts: EarlierCuts

    @cached_property
    def values(self) -> np.ndarray:
        return self.column.values[self.cuts.rows]

    @cached_property
    def present(self) -> np.ndarray:
        return ~np.isnan(self.values)

    @cached_property
    def codes(self) -> np.ndarray:
        return pd.factorize(self.values, sort=True)[0]

    @cached_property
    def _n_values(self) -> int:
        return int(self.codes.max()) + 1

    @cached_property
    def _cells(self) -> np.ndarray:
        """Number each row's date and value together."""
        return self.cuts.date * self._n_values + self.codes

    @cached_property
    def _distinct_cells(self) -> np.ndarray:
        """They are sorted, so that the order of rows within a date cannot matter."""
        return np.sort(pd.unique(self._cells[self.present]))

    @cached_property
    def varies_within_dates(self) -> bool:
        return bool((np.diff(self._distinct_cells // self._n_values) == 0).any())

    @cached_property
    def weights(self) -> np.ndarray:
        """A value that belongs to the date counts once, however many rows hold it."""
        if self.varies_within_dates:
            return self.present.astype(float)
        return self.present / np.bincount(self.cuts.date)[self.cuts.date]

    @cached_property
    def _n_changes(self) -> tuple[int, int]:
        """Count the changes of value in the training rows, and in the test rows."""
        dates, codes = np.divmod(self._distinct_cells, self._n_values)
        changed = dates[1:][np.diff(codes) != 0]
        in_training = int(np.sum(changed < self.cuts.date[self.cuts.n_train]))
        return in_training, len(changed) - in_training

    @property
    def lacks_history(self) -> bool:
        return self._n_changes[0] < _FEW_CHANGES and self._n_changes[1] < _MANY_CHANGES

    @property
    def changes_in_test(self) -> bool:
        return self._n_changes[1] > 0

    @cached_property
    def follows_clock(self) -> bool:
        if self.column.has_levels or not self.column.values_differ:
            return False
        return follows_clock(self.values, self.cuts, self.varies_within_dates)

    @cached_property
    def common(self) -> np.ndarray:
        """Number each side's commonest values from 1 up, and the others 0."""
        is_common = np.zeros(self._n_values + 1, dtype=bool)
        for side in np.split(self.codes, [self.cuts.n_train]):
            counts = np.bincount(side[side >= 0])
            top = np.argsort(-counts, kind="stable")[:_COMMON_VALUES]
            is_common[top[counts[top] >= _FEWEST_REPEATS]] = True
        return (np.cumsum(is_common) * is_common)[self.codes]

    @cached_property
    def repeats(self) -> np.ndarray:
        """Mark the rows whose value was also there on the date before."""
        earlier, cells = self._cells - self._n_values, self._distinct_cells
        found = cells[np.minimum(np.searchsorted(cells, earlier), len(cells) - 1)]
        return self.present & (found == earlier)

    def beyond(self, measure: str) -> np.ndarray:
        """Mark the rows that dwarf all those up to a long window before their date."""
        cuts, sizes = self.cuts, np.abs(self.values)
        records = np.maximum.accumulate(np.where(np.isfinite(sizes), sizes, 0))
        lagged = np.maximum(cuts.date_starts - cuts.long, 0)
        n_earlier = cuts.date_starts[cuts.date[lagged]][cuts.date]
        record = np.where(n_earlier >= cuts.long, records[n_earlier - 1], 0)
        # Growth goes on through a gap, which may be worth several long windows.
        across = (np.arange(len(sizes)) >= cuts.n_train) & (n_earlier <= cuts.n_train)
        windows = 1 + across * min(cuts.gap_rows / cuts.long, _MOST_SKIPPED)
        return (record > 0) & (sizes / _BEYOND[measure] ** windows > record)

    def jumps(self) -> Iterator[tuple[str, Jump]]:
        """Yield each measure's name with its largest jump, for each size of window."""
        cuts = self.cuts
        if self.column.has_missing:
            rows = np.ones(len(self.values))
            yield from (("missing", j) for j in share_jumps(cuts, ~self.present, rows))
        if self.lacks_history or self.follows_clock:
            return
        for measure, codes in self._shares():
            if codes.any():
                yield from (
                    (measure, j) for j in share_jumps(cuts, codes, self.weights)
                )
        for measure, values, least_variance in self._means():
            jumps = mean_jumps(cuts, values, self.weights, least_variance)
            yield from ((measure, jump) for jump in jumps)

    def _shares(self) -> Iterator[tuple[str, np.ndarray]]:
        yield "value", self.common
        if self.column.has_levels:
            return
        # Among many rows a date, chance repeats follow the number of rows.
        natural = self.repeats[: self.cuts.n_train].mean()
        if not self.varies_within_dates or natural < 0.1:
            yield "repeats", self.repeats
        if self.column.kind != "date" and not self.column.origin:
            # Zero is the usual filler, so it is held to its own history, if it is rare.
            is_zero, is_fine = self.values == 0, self._n_values > MAX_INTEGER_CLASSES
            if is_zero[: self.cuts.n_train].mean() < (0.5 if is_fine else 0.05):
                yield "zero", is_zero
            if is_fine:
                yield from ((measure, self.beyond(measure)) for measure in _BEYOND)

    def _means(self) -> Iterator[tuple[str, np.ndarray, float]]:
        sizes = np.abs(self.values[np.isfinite(self.values) & (self.values != 0)])
        if (
            self.column.has_levels
            or self._n_changes[0] < _FEW_CHANGES
            or not len(sizes)
        ):
            return
        # All but a logarithm, so that a series that grows keeps the size of its jumps.
        with np.errstate(over="ignore"):
            ratios = np.clip(10 * (self.values / np.median(sizes)), -1e15, 1e15)
        logs = np.arcsinh(ratios)
        level = (logs - np.nanmean(logs)) / (np.nanstd(logs) or 1)
        yield "level", level, 1e-12
        if np.nanmin(logs) < 0 < np.nanmax(logs):
            yield "size", np.abs(logs), 1e-12
        steps = np.abs(level - self.cuts.previous_mean(level))
        usual = np.nan_to_num(steps[: self.cuts.n_train]).mean()
        if self._n_values > MAX_INTEGER_CLASSES and usual:
            # Steps that differ by less than a quarter count as alike.
            yield "steps", np.log(steps / usual + 0.25), 0.05
