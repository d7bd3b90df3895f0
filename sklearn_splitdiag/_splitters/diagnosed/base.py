"""What the diagnosed splitters share."""

from abc import abstractmethod
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from ..._diagnosis.result import Diagnosis
from ..._table.dataset import Dataset
from ..base import SplitterWithGroups
from .choosing import Chosen, ChosenByTime, Options, read_dataset


@dataclass(eq=False, repr=False, kw_only=True)
class DiagnosedSplitter(Options, SplitterWithGroups):
    @abstractmethod
    def _choose(self, dataset: Dataset) -> Chosen | ChosenByTime: ...

    def split(
        self, X: Any, y: Any = None, groups: Any = None
    ) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        """Choose the splits, and iterate over their training and test rows.

        Parameters
        ----------
        X : table
            The features.
        y : array-like, default=None
            The target.
        groups : array-like, default=None
            Each row's group. No group is put on two sides. With several columns,
            rows that share a value in any of them stay together.

        Returns
        -------
        iterator of (train, test)
            Row positions. The training rows are in random order, or in time order
            with ``time=``.
        """
        return self._choose(self._read(X, y, groups)).pairs()

    def diagnose(self, X: Any, y: Any = None, groups: Any = None) -> list[Diagnosis]:
        """Choose the splits as `split` does, and describe each. Nothing is stored.

        With an integer ``random_state`` they are the very splits that `split` gives.

        Parameters
        ----------
        X, y, groups
            As for `split`.

        Returns
        -------
        list of Diagnosis
            By KS for ``criterion="ks"``, by earlier cuts with ``time=``, and otherwise
            by Λ.
        """
        return self._choose(self._read(X, y, groups)).diagnoses()

    def _read(self, X: Any, y: Any, groups: Any) -> Dataset:
        return read_dataset(self, X, y, groups, takes_arrays=False)
