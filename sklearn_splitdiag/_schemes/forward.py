"""Cut rows along time, so that every test row is later than every training row."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import pairwise
from typing import Any

import numpy as np
import pandas as pd

from .._exceptions import SplitError
from .._table.groups import Groups
from .._table.model import Column
from .durations import Duration, read_size
from .layout import Holdout, Pair, Parts, ThreeWay

Size = int | Duration


def row_order(n_rows: int) -> Column:
    """Stand in for the time of rows that have none."""
    return Column("row", "number", np.arange(n_rows, dtype=float), is_integer=True)


def spell_time(time: Column, value: float) -> str:
    """Write a time as the user's clock shows it."""
    if time.kind == "date":
        moment = time.origin + np.timedelta64(round(value), "s")
        return str(moment.tz_localize(None)).removesuffix(" 00:00:00")
    if time.kind == "number":
        return f"{value + time.offset:.12g}"
    return str(pd.Timedelta(seconds=value))


class Timeline:
    """The rows in time order. A *place* is a position in that order.

    `known` says when each row's target became known.
    """

    def __init__(
        self, time: Column, groups: Groups | None = None, known: Column | None = None
    ) -> None:
        self.time, self.groups, self.known = time, groups, known
        self.order = np.argsort(time.values, kind="stable")
        self.times = times = time.values[self.order]
        # The places where a date starts, and the end. Only they can be cuts.
        self.edges = np.flatnonzero(np.r_[True, times[1:] != times[:-1], True])

    def folds(
        self,
        n_splits: int,
        test_size: Any = None,
        gap: Any = 0,
        max_train_size: Any = None,
        step: Any = None,
    ) -> list[Pair]:
        """Give each fold's training and test rows, earliest first."""
        n_rows = len(self.times)
        size = self._size("test_size", test_size) or max(n_rows // (n_splits + 1), 1)
        stride = self._size("step", step) or size
        before = read_size("gap", gap, n_rows, least=0)
        most = self._size("max_train_size", max_train_size)
        self._require_dates(n_splits + 1, f"n_splits={n_splits}")
        windows = list(pairwise(self._cuts([stride] * n_splits)))
        if stride != size:
            windows = self._resized(windows, size, stride)
        folds = []
        for number, (start, end) in enumerate(windows, start=1):
            fold = f" of fold {number} of {n_splits}"
            test = self._window(start, end, f"test window{fold}")
            folds.append((self._training(start, test, before, most, fold), test))
        if len(set(windows)) < n_splits:
            raise SplitError(
                f"With step={step!r}, two folds test the same rows, since no row is "
                "dated between their windows' ends. Lengthen step."
            )
        return folds

    def folds_by_series(self, series: Groups, n_splits: int, *sizes: Any) -> list[Pair]:
        """Cut each series by itself, and join the folds."""
        (codes, labels), pieces = series, []
        for rows in _members(codes):
            time, known = self.time.take(rows), self.known and self.known.take(rows)
            try:
                folds = Timeline(time, None, known).folds(n_splits, *sizes)
            except SplitError as error:
                raise SplitError(
                    f"In series {labels[codes[rows[0]]]!r}: {error} Or leave out the "
                    "series that are so short."
                ) from None
            pieces.append([(rows[train], rows[test]) for train, test in folds])
        places, folds = np.argsort(self.order), []
        for fold in zip(*pieces, strict=True):
            sides = map(np.concatenate, zip(*fold, strict=True))
            train, test = (self.order[np.sort(places[side])] for side in sides)
            folds.append((self._of_other_groups(train, test, "training window"), test))
        return folds

    def holdout(self, test_size: Any, train_size: Any, usual: float) -> Parts:
        """Give the training rows, and the latest rows for testing."""
        n_rows = len(self.times)
        self._require_dates(2, "a forward split")
        test = read_size("test_size", usual if test_size is None else test_size, n_rows)
        most = self._size("train_size", train_size)
        if isinstance(test, int) and not isinstance(most, Duration):
            layout = Holdout.of(n_rows, test_size, train_size, usual)
            test, most = layout.sizes[1], None if layout.covers_table else most
        start, end = self._cuts([test])
        rows = self._window(start, end, "test window")
        return self._training(start, rows, 0, most, ""), rows

    def three_way(self, val_size: Any, test_size: Any) -> Parts:
        """Give training, validation and test rows, each later than those before."""
        n_rows = len(self.times)
        self._require_dates(3, "three parts")
        named = {"val_size": val_size, "test_size": test_size}
        sizes = [read_size(name, size, n_rows) for name, size in named.items()]
        if all(isinstance(size, int) for size in sizes):
            ThreeWay.of(n_rows, val_size, test_size)
        first, second, end = self._cuts(sizes)
        test = self._window(second, end, "test window")
        val = self._window(first, second, "validation window")
        val = self._of_other_groups(val, test, "validation window")
        return self._training(first, np.r_[val, test], 0, None, ""), val, test

    def _size(self, option: str, size: Any) -> Size | None:
        return None if size is None else read_size(option, size, len(self.times))

    def _resized(
        self, steps: list[tuple[int, int]], size: Size, step: Size
    ) -> list[tuple[int, int]]:
        """Give windows of another size that end where the steps do."""
        windows = []
        for count, (_, end) in enumerate(reversed(steps)):
            if isinstance(size, int):
                windows.append((self._nearest_edge(end - size, end, 0), end))
                continue
            moment = self.times[max(end - 1, 0)]
            if isinstance(step, Duration) and count:
                moment = step.before(self.time, self.times[-1], count, as_window=True)
            windows.append((self._after(size, moment, 1)[0], end))
        return windows[::-1]

    def _after(self, size: Duration, moment: float, count: int) -> tuple[int, float]:
        """Step back by windows. Give the next row's place, and the time reached."""
        reached = size.before(self.time, moment, count, as_window=True)
        bound = reached + size.rounding(self.time)
        return int(np.searchsorted(self.times, bound, side="right")), reached

    def _require_dates(self, least: int, purpose: str) -> None:
        if (found := len(self.edges) - 1) < least:
            raise SplitError(
                f"time {self.time.name!r} has too few distinct values ({found:,}) for "
                f"{purpose}: a window would be empty. At least {least:,} are needed, "
                "since no date is put on both sides."
            )

    def _cuts(self, sizes: list[Size]) -> list[int]:
        """Give the places that bound windows of these sizes, up to the last row."""
        cuts = [len(self.times)]
        # Equal windows are all measured from the end, so that rounding cannot add up.
        place, moment, count = cuts[0], self.times[-1], 0
        for number in reversed(range(len(sizes))):
            size = sizes[number]
            count += 1
            if isinstance(size, int):
                cuts.append(self._nearest_edge(place - count * size, cuts[-1], number))
                reached = self.times[max(cuts[-1] - 1, 0)]
            else:
                cut, reached = self._after(size, moment, count)
                cuts.append(cut)
            if sizes[number - 1] is not size:
                place, moment, count = cuts[-1], reached, 0
        return cuts[::-1]

    def _nearest_edge(self, place: int, end: int, n_earlier: int) -> int:
        """Round to whole dates, keeping one for each window and one for training."""
        if place <= 0:
            return 0
        last = max(int(np.searchsorted(self.edges, end)) - 1, 0)
        above = int(np.searchsorted(self.edges, place))
        nearest = above - (place - self.edges[above - 1] <= self.edges[above] - place)
        return int(self.edges[min(max(nearest, n_earlier + 1), last)])

    def _window(self, start: int, end: int, name: str) -> np.ndarray:
        if start == 0:
            raise SplitError(
                f"The {name} leaves the training window empty: the {len(self.times):,} "
                f"rows run only from {self._at(0)} to {self._at(-1)}. Hold out less, "
                "with smaller windows or fewer of them."
            )
        if start == end:
            raise SplitError(
                f"The {name} is empty: no row is dated between {self._at(start - 1)} "
                f"and {self._at(start)}. Use a longer window, or give its size in rows."
            )
        return self.order[start:end].copy()

    def _training(
        self, cut: int, held_out: np.ndarray, gap: Size, most: Size | None, fold: str
    ) -> np.ndarray:
        name = f"training window{fold}"
        start, stop, moment = 0, cut, self.times[cut]
        if isinstance(gap, Duration):
            moment = gap.before(self.time, moment)
            stop = int(np.searchsorted(self.times, moment - gap.rounding(self.time)))
        elif gap:
            stop = int(np.searchsorted(self.times, self.times[max(cut - gap, 0)]))
            moment = self.times[stop]
        if stop == 0:
            raise SplitError(
                f"The {name} is empty: the gap before {self._at(cut)} takes all "
                f"{cut:,} earlier rows. Shorten gap, or hold out less."
            )
        if isinstance(most, Duration):
            bound = most.before(self.time, moment) - most.rounding(self.time)
            start = int(np.searchsorted(self.times, bound))
        elif most is not None:
            start = int(self.edges[np.searchsorted(self.edges, stop - most)])
        if start >= stop:
            raise SplitError(
                f"The {name} is empty: its size does not take in all rows of the last "
                f"date before the cut, {self._at(stop - 1)}. Raise "
                + ("max_train_size." if fold else "train_size.")
            )
        rows = self.order[start:stop].copy()
        if self.known is not None:
            shift = self.known.origin - self.time.origin
            shift = shift.total_seconds() if self.time.kind == "date" else shift
            rounding = 4 * np.spacing(abs(self.times[cut]) + abs(float(shift)))
            rows = rows[self.known.values[rows] + shift < self.times[cut] - rounding]
            if not len(rows):
                raise SplitError(
                    f"The {name} is empty: by label_end {self.known.name!r}, none of "
                    f"its {stop - start:,} targets was known before {self._at(cut)}. "
                    "Hold out less, or train on a longer window."
                )
        return self._of_other_groups(rows, held_out, name)

    def _of_other_groups(
        self, rows: np.ndarray, held_out: np.ndarray, name: str
    ) -> np.ndarray:
        if self.groups is None:
            return rows
        codes = self.groups[0]
        if not len(kept := rows[~np.isin(codes[rows], codes[held_out])]):
            raise SplitError(
                f"The {name} is empty: all its {len(rows):,} rows are in groups that "
                "are held out later. To predict the future of known groups, leave "
                "groups out."
            )
        return kept

    def _at(self, place: int) -> str:
        return spell_time(self.time, self.times[place])


def aligned_time(
    time: Column, series: np.ndarray, tests: Sequence[np.ndarray]
) -> Column:
    """Move each series along time, so that each fold's tests all start together."""
    starts = [pd.Series(time.values[t]).groupby(series[t]).min() for t in tests]
    cuts = np.sort(pd.concat(starts, axis=1).sort_index().to_numpy(), axis=1)
    values, common = np.empty(len(series)), cuts.max(axis=0)
    for own, rows in zip(cuts, _members(series), strict=True):
        inside = np.clip(time.values[rows], own[0], own[-1])
        values[rows] = np.interp(inside, own, common) + (time.values[rows] - inside)
    return replace(time, values=values)


def _members(codes: np.ndarray) -> list[np.ndarray]:
    return np.split(np.argsort(codes, kind="stable"), np.bincount(codes).cumsum()[:-1])
