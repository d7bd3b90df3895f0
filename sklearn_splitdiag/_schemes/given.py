"""A split that the user has made, and the scheme of the splits made the same way."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np

from .._exceptions import quote
from .._table.groups import Groups, group_notes, shared_values
from .._table.model import Table
from .._table.reading import Inputs, read_table
from .base import Scheme
from .holdout import Holdout
from .layout import TEST, TRAIN, Layout
from .matching import match_groups, match_rows
from .strata import StratifyBy, read_stratify


@dataclass(frozen=True, eq=False)
class GivenSplit:
    """A split, the scheme of its like, and any groups that it puts on both sides."""

    labels: np.ndarray
    scheme: Scheme
    shared_groups: tuple[object, ...] = ()
    share_in_shared_groups: float = 0.0

    @property
    def violation(self) -> str:
        """Says why no split of the scheme could be this one, or is empty."""
        if not self.shared_groups:
            return ""
        return (
            f"Groups on both sides: {quote(self.shared_groups, 10)}. They hold "
            f"{self.share_in_shared_groups:.1%} of the test rows. Split with groups=, "
            "so that each group stays on one side."
        )

    def notes(self, alpha: float) -> tuple[str, ...]:
        """Say how the random splits are made, and if they are too few to reject."""
        scheme, notes = self.scheme, self.scheme.notes
        if scheme.classes is not None:
            notes += scheme.classes.untested_notes(scheme.layout, self.labels)
        if scheme.unit_of_row is not None:
            notes += ("The random splits that it is compared with keep groups whole.",)
        n_units = len(scheme.strata)
        if n_units * alpha >= 1 or not scheme.layout.covers_table:
            return notes
        n_test = int(np.sum(scheme.to_units(self.labels) == TEST))
        if (
            possible := math.comb(n_units, min(n_test, n_units - n_test, 32))
        ) < 1 / alpha:
            notes += (
                f"Only {possible} splits of this kind exist, too few for any to be "
                f"rare at alpha={alpha}. A pass says little.",
            )
        return notes


def sides_of(data: Inputs) -> tuple[Layout, np.ndarray]:
    """Give the layout and the part numbers of pooled rows, training rows first."""
    layout = Holdout(data.sizes)
    return layout, np.repeat(np.arange(2, dtype=layout.label_dtype), data.sizes)


def read_split(data: Inputs, columns: Any, stratify: Any) -> tuple[Table, GivenSplit]:
    data.require_rows()
    table = read_table(data, columns)
    by = read_stratify(stratify, data, takes_arrays=True)
    return table, match_split(*sides_of(data), by, data.coded_groups)


def match_split(
    layout: Layout, labels: np.ndarray, by: StratifyBy | None, groups: Groups | None
) -> GivenSplit:
    """Make the scheme of the splits that are made the same way as a holdout."""
    if groups is None:
        split = GivenSplit(labels, match_rows(layout, labels, by))
    else:
        # A group on both sides counts as two, so that the rest can still be simulated.
        units = np.unique(groups[0] * len(layout.sizes) + labels, return_inverse=True)[
            1
        ]
        scheme = match_groups(layout, labels, by, units)
        scheme.notes += group_notes(groups)
        values, is_shared = shared_values(groups, labels == TRAIN, labels == TEST)
        share = float(is_shared[labels == TEST].mean())
        split = GivenSplit(labels, scheme, tuple(values), share)
    split.scheme.classes = None if by is None else by.classes(layout)
    return split
