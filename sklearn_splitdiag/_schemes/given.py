"""A split that the user has made, and the scheme of the splits made the same way."""

import math
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from .._exceptions import quote
from .._table.groups import Groups
from .._table.model import Table
from .._table.reading import Data, read_table
from .allocation import Fixed, Strata, count_table
from .base import Scheme
from .building import BINS_WITH_GROUPS, allocate, no_strata
from .counted import CountedScheme
from .grouped import count_classes, home_classes
from .holdout import Holdout
from .layout import TEST, TRAIN, Layout
from .strata import StratifyBy, make_strata, read_stratify

_NOT_STRATIFIED = (
    "This split is not stratified as stratify says, yet it is compared with splits "
    "that are. Pass the very classes or bins that made it, or leave stratify out."
)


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


def sides_of(data: Data) -> tuple[Layout, np.ndarray]:
    """Give the layout and the part numbers of pooled rows, training rows first."""
    layout = Holdout(data.sizes)
    return layout, np.repeat(np.arange(2, dtype=layout.label_dtype), data.sizes)


def read_split(data: Data, columns: Any, stratify: Any) -> tuple[Table, GivenSplit]:
    data.require_rows()
    table = read_table(data, columns)
    by = read_stratify(stratify, data, takes_arrays=True)
    return table, match_split(*sides_of(data), by, data.coded_groups)


def match_split(
    layout: Layout, labels: np.ndarray, by: StratifyBy | None, groups: Groups | None
) -> GivenSplit:
    """Make the scheme of the splits that are made the same way as a holdout."""
    if groups is None:
        strata = (
            no_strata(layout.n_rows, layout) if by is None else make_strata(by, layout)
        )
        return GivenSplit(labels, _matching_scheme(layout, labels, strata))

    codes, names = groups
    sides = count_table(labels, codes, len(layout.sizes)) > 0
    shared = sides[TRAIN] & sides[TEST]
    # A group on both sides counts as two, so that the rest can still be simulated.
    cells, units = np.unique(codes * len(sides) + labels, return_inverse=True)
    unit_labels = (cells % len(sides)).astype(labels.dtype)
    strata = no_strata(len(unit_labels), layout)
    if by is not None:
        classes = make_strata(by, layout, BINS_WITH_GROUPS)
        homes = home_classes(count_classes(units, classes.codes))
        strata = Strata(homes, np.zeros(homes.max() + 1, dtype=bool))
    scheme = _matching_scheme(layout, unit_labels, strata, units)
    leaked = shared[codes[labels == TEST]].mean()
    return GivenSplit(labels, scheme, tuple(names[shared].tolist()), float(leaked))


def _matching_scheme(
    layout: Layout, labels: np.ndarray, strata: Strata, units: np.ndarray | None = None
) -> Scheme:
    """Keep the split's own counts where they are proportional, up to rounding.

    Keeping them otherwise would hide the very imbalance that is being tested for.
    """
    observed = count_table(labels, strata.codes, len(layout.sizes))
    in_units = replace(layout, sizes=tuple(int(size) for size in observed.sum(axis=1)))
    sizes = observed.sum(axis=0)

    def is_proportional(free: np.ndarray) -> bool:
        error = observed[TEST] - free * in_units.sizes[TEST] / free.sum()
        worst = np.abs(np.cumsum(error) / 2 if strata.is_binned else error).max()
        return bool(worst <= (1 if layout.covers_table else 2) + 1e-9)

    proportional = is_proportional(sizes) or is_proportional(sizes * ~strata.kept)
    notes = (
        strata.notes
        if proportional or units is not None
        else (*strata.notes, _NOT_STRATIFIED)
    )
    keeps_counts = proportional and not strata.is_binned
    allocation = Fixed(observed) if keeps_counts else allocate(strata, in_units)
    return CountedScheme(layout, strata.codes, allocation, units, notes)
