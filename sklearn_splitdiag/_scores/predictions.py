"""What models gave on their test rows, and which of those rows are independent."""

from collections.abc import Hashable, Mapping, Sequence
from functools import cached_property
from statistics import fmean
from typing import Any

import numpy as np
from sklearn.cluster import MiniBatchKMeans

from .._pilots.outputs import Outputs
from .._schemes.split import Split
from .._table.containers import take_rows
from .._table.dataset import Dataset
from .metrics import as_matrix
from .uncertainty import Units

# One candidate's outputs on each fold, by the name of the scoring. The scoring that a
# search picks by is listed under None too.
Candidate = Mapping[str | None, Sequence[Outputs]]
# With fewer windows, Student's t says next to nothing.
LEAST_WINDOWS = 4
# Rows enough to cut a map into areas.
_MAPPED_ROWS = 10_000


def subject_of(name: Hashable, models: Mapping[Hashable, Any]) -> str:
    """Name one of the models within a sentence."""
    return "the model" if len(models) == 1 else f"model {name!r}"


class Predictions:
    """Each model's outputs on the test rows of each split. A holdout is one split.

    A search lists the setting that it took, and then the others that it tried. The
    splits' dataset holds y, and the rows' weights, groups, time and place. Unless
    it `has_X`, its table only stands in.
    """

    def __init__(
        self,
        splits: Sequence[Split],
        models: Mapping[Hashable, Sequence[Candidate]],
        has_X: bool = True,
    ) -> None:
        self.splits, self.models, self.has_X = splits, models, has_X
        self.dataset = dataset = splits[0].dataset
        self.time = dataset.time.values if dataset.time else np.arange(dataset.n_rows)
        self.sizes = np.array([len(split.test) for split in splits])
        self.n_train = min(fmean(len(split.train) for split in splits), dataset.n_rows)
        # The test rows of one fold after another. A row may come several times.
        self.stacked = np.concatenate([split.test for split in splits])
        is_tested = np.bincount(self.stacked) > 0
        # Every row that some fold tests, once. Influence values are for these.
        self.rows = np.flatnonzero(is_tested)
        # Where each of the `stacked` rows is in `rows`.
        self.places = (is_tested.cumsum() - 1)[self.stacked]

    @cached_property
    def y(self) -> np.ndarray:
        """The whole table's y, as rows × columns."""
        return as_matrix(self.dataset.y)

    def subject(self, name: Hashable) -> str:
        return subject_of(name, self.models)

    def y_of(self, rows: np.ndarray) -> Any:
        return None if self.dataset.y is None else take_rows(self.dataset.y, rows)

    @cached_property
    def is_forward(self) -> bool:
        """Whether each fold tests later rows than it trains on, by time or by order."""
        if self.dataset.time is None and len(self.splits) == 1:
            return False
        sides = ((self.time[s.train], self.time[s.test]) for s in self.splits)
        # Series may end at different times, so a fold's sides may overlap a little.
        return all(
            not len(train)
            or (train.max() < test.max() and np.median(train) < test.min())
            for train, test in sides
        )

    @cached_property
    def _weights(self) -> np.ndarray:
        """Each row's weight in the score, over all folds that test it."""
        folds = next(iter(next(iter(self.models.values()))[0].values()))
        weights = [fold.weights for fold in folds]
        given = None if weights[0] is None else np.concatenate(weights)
        return np.bincount(self.stacked, given)[self.rows].astype(float)

    def blocks(self, count: int) -> Units:
        time = self.time[self.rows]
        blocks = np.searchsorted(np.sort(time), time) * count // len(time)
        return Units(blocks, "blocks of time", self._weights)

    @cached_property
    def kinds_of_unit(self) -> list[Units]:
        """List the ways in which rows may depend on each other. The widest counts."""
        dataset, n_rows, kinds = self.dataset, len(self.rows), []
        # Few long blocks cost width, but hold where errors stay alike for long.
        count = int(np.clip(np.sqrt(n_rows) / 2, 5, 30))
        if self.is_forward or dataset.time is not None:
            kinds.append(blocks := self.blocks(count))
            # A forecast's errors stay alike for as long as it is not fitted again.
            n_windows = round(n_rows / self.sizes.mean())
            if self.is_forward and LEAST_WINDOWS <= n_windows < len(blocks):
                kinds.append(self.blocks(n_windows))
        if dataset.groups is not None and not self.forecasts_known_groups:
            codes = dataset.groups[0][self.rows]
            kinds.insert(0, Units(codes, "groups", self._weights))
        kinds = kinds or [Units(np.arange(n_rows), "rows", self._weights)]
        if dataset.points is not None:
            areas = MiniBatchKMeans(min(count, n_rows), random_state=0)
            points = dataset.points[self.rows]
            codes = areas.fit(points[:: 1 + n_rows // _MAPPED_ROWS]).predict(points)
            kinds.append(Units(codes, "areas", self._weights))
        elif not (self.is_forward or self.splits[0].covers_table):
            # Rows on neither side show that whole values were held out, as for pairs.
            kinds.append(Units(self.folds.codes, "folds", self._weights))
        return [units for units in kinds if len(units) > 1] or kinds

    @cached_property
    def forecasts_known_groups(self) -> bool:
        """Whether the score is for these very groups, which are no sample of others."""
        groups, last = self.dataset.groups, self.splits[-1]
        if not (groups and self.is_forward):
            return False
        are_known = np.isin(groups[0][last.test], groups[0][last.train]).mean() > 0.5
        return are_known and len(np.unique(self.time[self.rows])) >= LEAST_WINDOWS

    @cached_property
    def folds(self) -> Units:
        """Take each fold as a unit. A row belongs to the first fold that tests it."""
        fold = np.empty(self.dataset.n_rows, dtype=int)
        for k in reversed(range(len(self.splits))):
            fold[self.splits[k].test] = k
        return Units(fold[self.rows], "folds", self._weights)


def why_no_table(dataset: Dataset) -> str:
    """Say why X cannot be read as a table, or nothing."""
    try:
        _ = dataset.table
    except (ValueError, TypeError) as error:
        return str(error).split(". ")[0].rstrip(".")
    return ""
