"""What the designed splitters share."""

from abc import abstractmethod
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np

from ... import _limits
from ..._exceptions import warn
from ..._schemes.holdout import Holdout
from ..._schemes.layout import Layout
from ..._table.dataset import Dataset
from ..._table.inputs import refuse_placeholders
from ..base import Splitter
from .points import Points, table_points


@dataclass(eq=False, repr=False, kw_only=True)
class DesignedSplitter(Splitter):
    test_size: float = 0.2

    _is_quadratic: ClassVar[bool] = True
    _compares_target: ClassVar[bool] = False

    @abstractmethod
    def _training_rows(self, dataset: Dataset, layout: Layout) -> np.ndarray: ...

    def split(
        self, X: Any, y: Any = None, groups: Any = None
    ) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        """Design the split, and iterate over its one pair of training and test rows.

        Parameters
        ----------
        X : table
            The features.
        y : array-like, default=None
            The target.
        groups : None
            A designed split cannot keep groups whole, and warns if it is given any.

        Returns
        -------
        iterator of (train, test)
            Row positions. The training rows are in a fixed, shuffled order.
        """
        refuse_placeholders(X, groups)
        columns = getattr(self, "columns", None)
        dataset = Dataset.read(X, y, columns=columns, use_target=self._compares_target)
        if hasattr(self, "columns"):
            dataset.inputs.require_features(type(self).__name__)
        if self._is_quadratic:
            _limits.DESIGNED_ROWS.check(dataset.n_rows, "X")
        dataset.inputs.require_rows(2)
        if groups is not None:
            warn(
                f"{type(self).__name__} ignores groups, so a group may be on both "
                "sides. Use DiagnosedShuffleSplit to keep groups whole."
            )
        train = self._training_rows(
            dataset, Holdout.of(dataset.n_rows, self.test_size, None, 0.2)
        )
        test = np.setdiff1d(np.arange(dataset.n_rows), train)
        # Shuffled, because `learning_curve` takes prefixes of the training rows.
        return iter([(np.random.default_rng(0).permutation(np.sort(train)), test)])


@dataclass(eq=False, repr=False, kw_only=True)
class ByDistance(DesignedSplitter):
    metric: str = "euclidean"
    columns: Any = None

    def _features(self, dataset: Dataset) -> Points:
        return table_points(dataset.compared_table, self.metric)
