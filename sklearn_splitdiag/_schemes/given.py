"""The scheme of a split that the user has made: what would draw others like it."""

import math
from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np

from .._exceptions import quote
from .._table.groups import group_notes, shared_values
from .base import Scheme
from .earlier_cuts import EarlierCuts
from .holdout import Holdout
from .layout import TEST
from .matching import match_groups, match_places, match_rows

if TYPE_CHECKING:
    from .split import Split


class MixedScheme(Scheme):
    """Draws each split from one of several schemes, such as those of some folds."""

    def __init__(self, schemes: Sequence[Scheme]) -> None:
        self.schemes, self.layout = schemes, schemes[0].layout
        self.strata = np.zeros(self.layout.n_rows, dtype=np.uint8)
        self.unit_of_row, self.notes = None, ()

    def draw_units(self, n_splits: int, rng: np.random.Generator) -> np.ndarray:
        count = len(self.schemes)
        turns = np.bincount((np.arange(n_splits) + rng.integers(count)) % count)
        drawn = [
            self.schemes[i].draw(n, rng) for i, n in enumerate(turns.tolist()) if n
        ]
        return np.concatenate(drawn, axis=1)


def match_scheme(split: "Split") -> Scheme | EarlierCuts:
    split.dataset.inputs.require_rows()
    if (time := split.dataset.time) is None:
        return random_scheme(split)
    if split.stratify is not None:
        raise ValueError(
            "stratify cannot be used with time=: a forward split takes the latest "
            "rows, whatever their strata. Leave one of the two out."
        )
    return EarlierCuts(time, split.train, split.test)


def random_scheme(split: "Split") -> Scheme:
    """Make the scheme of random splits of like sizes, strata, groups and places."""
    if (groups := split.dataset.groups) is None:
        return scheme_of_units(split, None)
    scheme = scheme_of_units(split, groups[0])
    scheme.notes += group_notes(groups)
    return scheme


def scheme_of_units(split: "Split", groups: np.ndarray | None) -> Scheme:
    """Hold out rows, or these numbered groups, or larger areas if the split does."""
    layout, labels, by = holdout_layout(split), part_labels(split), split.stratify
    if groups is None:
        scheme = match_rows(layout, labels, by)
    else:
        # A group on both sides counts as two, so that the rest can still be simulated.
        units = np.unique(groups * len(layout.sizes) + labels, return_inverse=True)[1]
        scheme = match_groups(layout, labels, by, units)
    scheme.classes = None if by is None else by.classes(layout)
    if (points := split.dataset.points) is None:
        return scheme
    areas = match_places(layout, labels, points)
    return areas if areas and len(areas.strata) < len(scheme.strata) else scheme


def holdout_layout(split: "Split") -> Holdout:
    return Holdout.of_sides(split.dataset.n_rows, len(split.train), len(split.test))


def part_labels(split: "Split") -> np.ndarray:
    """Give each row its part's number: training, test, or neither."""
    return holdout_layout(split).labels_of((split.train, split.test))


def shared_group_rows(split: "Split") -> tuple[list[object], np.ndarray]:
    """List the groups that are on both sides, and their test rows."""
    if (groups := split.dataset.groups) is None:
        return [], split.test[:0]
    values, is_shared = shared_values(groups, split.is_train, split.is_test)
    return values, split.test[is_shared[split.test]]


def shared_groups(split: "Split") -> str:
    """Say which groups are on both sides, or nothing if none is."""
    values, rows = shared_group_rows(split)
    if not values:
        return ""
    return (
        f"Groups on both sides: {quote(values, 10)}. They hold "
        f"{len(rows) / len(split.test):.1%} of the test rows. Split with groups=, so "
        "that each group stays on one side."
    )


def scheme_notes(scheme: Scheme, labels: np.ndarray, alpha: float) -> tuple[str, ...]:
    """Say what the reader should know of the random splits."""
    notes = scheme.notes
    if scheme.classes is not None:
        notes += scheme.classes.untested_notes(scheme.layout, labels)
    return (*notes, *filter(None, [too_few_splits(scheme, labels, alpha)]))


def too_few_splits(scheme: Scheme, labels: np.ndarray, alpha: float) -> str:
    """Say so if a scheme has too few splits for any of them to fail."""
    if not scheme.layout.covers_table:
        return ""
    sizes = np.bincount(scheme.strata)
    tested = np.bincount(scheme.strata, scheme.to_units(labels) == TEST).astype(int)
    if scheme.unit_of_row is None:
        # Rows' strata need not fix their counts.
        sizes, tested = sizes.sum(keepdims=True), tested.sum(keepdims=True)
    possible = 1
    for size, count in zip(sizes.tolist(), tested.tolist(), strict=True):
        possible *= math.comb(size, min(count, size - count, 32))
        if possible * alpha >= 1:
            return ""
    return (
        f"A pass says little: of splits like this one there are only {possible}, too "
        f"few for any to be rare at alpha={alpha:g}."
    )
