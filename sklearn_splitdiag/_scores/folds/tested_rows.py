"""The rows that the folds test, and the units among them that count as independent."""

from collections.abc import Sequence
from functools import cached_property
from typing import Any

import numpy as np
from sklearn.cluster import KMeans

from ..._schemes.split import Split
from ..._table.containers import take_rows
from ..uncertainty import Units

# With fewer windows, Student's t says next to nothing.
_LEAST_WINDOWS = 4


class TestedRows:
    """Every row that some fold tests, once. `places` finds each fold's rows there."""

    def __init__(self, splits: Sequence[Split], X: Any, y: Any) -> None:
        self.splits, self.dataset = splits, splits[0].dataset
        self.X = X(np.arange(self.dataset.n_rows)) if callable(X) else X
        self.stacked = stacked = np.concatenate([split.test for split in splits])
        self.rows, self.all_places, counts = np.unique(
            stacked, return_inverse=True, return_counts=True
        )
        self.sizes = np.array([len(split.test) for split in splits])
        self.places = np.split(self.all_places, self.sizes.cumsum()[:-1])
        self.y = [None if y is None else take_rows(y, split.test) for split in splits]
        self.all_y = None if y is None else take_rows(y, stacked)
        trained = np.mean([len(split.train) for split in splits])
        self.untrained_share = max(1 - trained / self.dataset.n_rows, 0)
        given = self.dataset.weights
        self.weights = counts * (1.0 if given is None else given[self.rows])

    @cached_property
    def _time(self) -> np.ndarray:
        time = self.dataset.time
        return np.arange(self.dataset.n_rows) if time is None else time.values

    @cached_property
    def is_forward(self) -> bool:
        """Whether each fold tests later rows than it trains on, by time or by order."""
        if self.dataset.time is None and len(self.splits) == 1:
            return False
        sides = ((self._time[s.train], self._time[s.test]) for s in self.splits)
        # Series may end at different times, so a fold's sides may overlap a little.
        return all(
            train.max() < test.max() and np.median(train) < test.min()
            for train, test in sides
        )

    @cached_property
    def kinds_of_unit(self) -> list[Units]:
        """List the ways in which rows may depend on each other. The widest counts."""
        dataset, n_rows = self.dataset, len(self.rows)
        groups = None if dataset.groups is None else dataset.groups[0][self.rows]
        time = self._time[self.rows]
        has_time = self.is_forward or dataset.time is not None
        kinds = Units.of(n_rows, groups, time if has_time else None, self.weights)
        if self.is_forward and self._forecasts_known_groups(kinds[-1]):
            # The score is then for these very groups, which are no sample of others.
            kinds = kinds[-1:]
        # A forecast's errors stay alike for as long as it is not fitted again.
        n_windows = round(n_rows / self.sizes.mean())
        if self.is_forward and _LEAST_WINDOWS <= n_windows < len(kinds[-1]):
            windows = np.searchsorted(np.sort(time), time) * n_windows // n_rows
            kinds.append(Units(windows, "blocks of time", self.weights))
        if dataset.points is not None:
            areas = _areas(dataset.points[self.rows])
            kinds.append(Units(areas, "areas", self.weights))
        elif not (self.is_forward or self.splits[0].covers_table):
            # Rows on neither side show that whole values were held out, as for pairs.
            kinds.append(Units(self.folds.codes, "folds", self.weights))
        return [units for units in kinds if len(units) > 1] or kinds

    def _forecasts_known_groups(self, blocks: Units) -> bool:
        groups, last = self.dataset.groups, self.splits[-1]
        if groups is None or len(blocks) < _LEAST_WINDOWS:
            return False
        return np.isin(groups[0][last.test], groups[0][last.train]).mean() > 0.5

    @cached_property
    def folds(self) -> Units:
        """Take each fold as a unit. A row belongs to the first fold that tests it."""
        first = np.unique(self.all_places, return_index=True)[1]
        fold = np.repeat(np.arange(len(self.sizes)), self.sizes)[first]
        return Units(fold, "folds", self.weights)


def _areas(points: np.ndarray) -> np.ndarray:
    """Cut a map into about as many areas as a series has blocks of time."""
    places, codes = np.unique(points, axis=0, return_inverse=True)
    count = min(int(np.clip(np.sqrt(len(points)) / 2, 5, 30)), len(places))
    return KMeans(count, n_init=1, random_state=0).fit_predict(places)[codes.ravel()]
