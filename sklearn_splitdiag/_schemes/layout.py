"""The parts that a split has, and how large each is."""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import ClassVar

import numpy as np

from .allocation import Allocation, NearestQuotas, Quotas, Strata

TRAIN, TEST = 0, 1

# One split, as the row positions of each part.
Parts = tuple[np.ndarray, ...]
Pair = tuple[np.ndarray, np.ndarray]


@dataclass(frozen=True)
class Layout(ABC):
    """Rows per part. Each form of split answers for itself what that implies."""

    sizes: tuple[int, ...]

    notes: ClassVar[tuple[str, ...]] = ()

    @cached_property
    def n_rows(self) -> int:
        return sum(self.sizes)

    @property
    @abstractmethod
    def held_out(self) -> range:
        """The parts that are compared with their training rows."""

    @property
    @abstractmethod
    def covers_table(self) -> bool:
        """Whether a held-out part's training rows are all the other rows."""

    @property
    @abstractmethod
    def n_always_trained(self) -> int:
        """The rows that can be kept for training in every pair of sides."""

    @abstractmethod
    def pairs(self, parts: Parts, rng: np.random.Generator) -> Iterator[Pair]:
        """Yield the training and the test rows of each held-out part."""

    @abstractmethod
    def families(self, values: np.ndarray) -> np.ndarray:
        """Turn splits × held-out parts into splits × statistics with one null each."""

    @abstractmethod
    def check_groups(self, sizes: np.ndarray, labels: np.ndarray) -> None:
        """Refuse groups that cannot fill the parts."""

    @abstractmethod
    def allocation(self, strata: Strata) -> Allocation:
        """Give the rule that shares several strata out among the parts."""

    def _too_few_groups(self, count: int, purpose: str) -> str:
        if count == 1:
            return (
                f"groups has 1 distinct group, too few for {purpose}. Pass finer "
                "groups. If a library passes placeholders, give it the splits: "
                "list(cv.split(X, y))."
            )
        return (
            f"groups has {count} distinct groups, too few for {purpose}. Pass finer "
            "groups, or ask for fewer parts."
        )

    def quotas(self, label_counts: np.ndarray, slack: float) -> Quotas:
        """Give the rule that shares overlapping labels out among the parts."""
        return NearestQuotas(label_counts, self.sizes, slack)

    def sklearn_can(self, counts: np.ndarray, has_continuous: bool) -> bool:
        """Whether scikit-learn draws such splits, for strata of these sizes."""
        return False

    def sklearn_splits(
        self, strata: np.ndarray, state: np.random.RandomState
    ) -> Iterator[Parts]:
        """Yield scikit-learn's own splits without end, where `sklearn_can`."""
        raise NotImplementedError

    def sklearn_order(self, codes: np.ndarray, ranks: np.ndarray) -> np.ndarray:
        """Number strata as scikit-learn does, given the ranks of their sorted names."""
        return ranks[codes]

    @property
    def smallest(self) -> int:
        """The rows in the smallest part that is used."""
        return min(self.sizes[: self.held_out.stop])

    @property
    def label_dtype(self) -> np.dtype:
        # One value to spare, for the samplers' own use.
        return np.min_scalar_type(len(self.sizes))

    def labels_of(self, parts: Parts) -> np.ndarray:
        """Give each row its part's number. Rows in none of `parts` get the last."""
        labels = np.full(self.n_rows, len(self.sizes) - 1, dtype=self.label_dtype)
        for number, rows in enumerate(parts):
            labels[rows] = number
        return labels

    def parts_of(self, labels: np.ndarray, rng: np.random.Generator) -> Parts:
        """List the rows of each part that is used, in random order."""
        return tuple(
            rng.permutation(np.flatnonzero(labels == number))
            for number in range(self.held_out.stop)
        )
