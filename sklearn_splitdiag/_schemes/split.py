"""Training and test rows of a dataset. A holdout is a list of one split."""

from collections.abc import Hashable
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from .._table.dataset import Dataset, Deriving
from .._table.model import Column
from .base import Scheme
from .earlier_cuts import EarlierCuts
from .given import random_scheme
from .strata import StratifyBy, read_stratify


@dataclass(frozen=True, eq=False)
class Split(Deriving):
    """Positions in a dataset, in any order. Some rows may be on neither side."""

    dataset: Dataset
    train: np.ndarray
    test: np.ndarray
    stratify: StratifyBy | None = None

    @classmethod
    def holdout(cls, dataset: Dataset, stratify: Any = None) -> "Split":
        """Give the split of a dataset that was passed as two sides."""
        train, test = np.split(np.arange(dataset.n_rows), dataset.inputs.sizes[:1])
        by = read_stratify(stratify, dataset.as_passed, takes_arrays=True)
        return cls(dataset, train, test, by)

    @cached_property
    def is_test(self) -> np.ndarray:
        return np.bincount(self.test, minlength=self.dataset.n_rows) > 0

    @cached_property
    def is_train(self) -> np.ndarray:
        return np.bincount(self.train, minlength=self.dataset.n_rows) > 0

    @cached_property
    def covers_table(self) -> bool:
        return bool((self.is_train | self.is_test).all())

    @property
    def accepted(self) -> list[Hashable]:
        """The columns that the user vouches for: known in time, and recurring."""
        return self.dataset.roles.get("accept", [])

    def is_forward_in(self, time: np.ndarray) -> bool:
        """Whether no test row is earlier than a training row, and some are later.

        Groups may be series that are each cut at their own end.
        """
        end, test = np.fmax.reduce(time[self.train], initial=-np.inf), time[self.test]
        if (groups := self.dataset.groups) is None or not (test < end).any():
            return bool((test > end).any() and not (test < end).any())
        ends = np.full(groups[0].max() + 1, np.nan)
        np.fmax.at(ends, groups[0][self.train], time[self.train])
        own = ends[groups[0][self.test]]
        # Groups that are held out whole are no series that is cut.
        return bool((test > own).mean() > 0.5 and not (test <= own).any())

    @cached_property
    def forward_time(self) -> Column | None:
        """The time, named or in dates, in which the test rows are the later ones."""
        times = (clock.column for clock in self.dataset.clocks if clock.is_certain)
        return next((time for time in times if self.is_forward_in(time.values)), None)

    def holds_out(self, values: np.ndarray) -> bool:
        """Whether no value of a test row is in training. NaN equals nothing."""
        return not np.isin(values[self.test], values[self.train]).any()

    @cached_property
    def holds_out_groups(self) -> bool:
        """Whether groups were passed, and none is on both sides."""
        groups = self.dataset.groups
        return groups is not None and self.holds_out(groups[0])

    @cached_property
    def scheme(self) -> Scheme | EarlierCuts:
        """What draws other splits that are made as this one was."""
        self.dataset.inputs.require_rows()
        if self.dataset.time is None:
            return random_scheme(self)
        if self.stratify is not None:
            raise ValueError(
                "stratify cannot be used with time=: a forward split takes the latest "
                "rows, whatever their strata. Leave one of the two out."
            )
        return EarlierCuts(self.dataset.time, self.train, self.test)

    def without_unused_rows(self) -> "Split":
        """Give the same split, of a dataset that holds only its two sides."""
        if self.covers_table:
            return self
        used = np.flatnonzero(self.is_train | self.is_test)
        by = self.stratify and self.stratify.take(used)
        train, test = (np.searchsorted(used, rows) for rows in (self.train, self.test))
        return Split(self.dataset.take(used), train, test, by)
