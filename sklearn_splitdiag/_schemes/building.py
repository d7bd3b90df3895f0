"""Choose the scheme: for splits to be drawn, or to match a split that is given."""

import math
from dataclasses import dataclass, replace

import numpy as np

from .._exceptions import SplitError, warn
from .allocation import (
    Allocation,
    Fixed,
    LargestRemainder,
    Systematic,
    count_table,
    round_robin,
)
from .base import Scheme
from .counted import CountedScheme, SklearnScheme
from .grouped import GroupScheme, count_classes, home_classes
from .layout import TEST, TRAIN, Layout, Parts
from .strata import Strata, StratifyBy, make_strata

# Each row's group number, and the groups' labels.
Groups = tuple[np.ndarray, np.ndarray]

# Whole groups can follow a continuous target only coarsely.
_BINS_WITH_GROUPS = 4
_FINER_GROUPS = "groups", "pass finer groups"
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


def build_scheme(
    layout: Layout, by: StratifyBy | None, groups: Groups | None
) -> Scheme:
    """Make the scheme that draws splits of these sizes, strata and groups."""
    if groups is not None:
        _check_groups(layout, groups)
        strata = None if by is None else make_strata(by, layout, _BINS_WITH_GROUPS)
        return group_scheme(layout, groups[0], strata, *_FINER_GROUPS)
    strata = _no_strata(layout) if by is None else make_strata(by, layout)
    kind = SklearnScheme if strata.sklearn_can else CountedScheme
    return kind(layout, strata.codes, _allocation(strata, layout), notes=strata.notes)


def group_scheme(
    layout: Layout, codes: np.ndarray, strata: Strata | None, units: str, remedy: str
) -> Scheme:
    """Make a scheme of whole units, and warn if they miss the sizes."""
    scheme = GroupScheme(layout, codes, strata)
    found = np.bincount(scheme.to_rows(scheme.fallback), minlength=len(layout.sizes))
    _warn_of_sizes(layout, found, units, remedy)
    return scheme


def match_split(
    layout: Layout, labels: np.ndarray, by: StratifyBy | None, groups: Groups | None
) -> GivenSplit:
    """Make the scheme of the splits that are made the same way as a holdout."""
    if groups is None:
        strata = _no_strata(layout) if by is None else make_strata(by, layout)
        return GivenSplit(labels, _matching_scheme(layout, labels, strata))

    codes, names = groups
    sides = count_table(labels, codes, len(layout.sizes)) > 0
    shared = sides[TRAIN] & sides[TEST]
    # A group on both sides counts as two, so that the rest can still be simulated.
    cells, units = np.unique(codes * len(sides) + labels, return_inverse=True)
    unit_labels = (cells % len(sides)).astype(labels.dtype)
    strata = _no_strata(replace(layout, sizes=tuple(np.bincount(unit_labels))))
    if by is not None:
        classes = make_strata(by, layout, _BINS_WITH_GROUPS)
        homes = home_classes(count_classes(units, classes.codes))
        strata = Strata(homes, np.zeros(homes.max() + 1, dtype=bool))
    scheme = _matching_scheme(layout, unit_labels, strata, units)
    leaked = shared[codes[labels == TEST]].mean()
    return GivenSplit(labels, scheme, tuple(names[shared].tolist()), float(leaked))


def cut_in_order(layout: Layout, groups: Groups | None) -> Parts:
    """Take the first rows for training and the next for testing, groups kept whole."""
    cuts = np.cumsum(layout.sizes[:2])
    if groups is not None:
        _check_groups(layout, groups)
        last_row = np.zeros(len(groups[1]), dtype=np.intp)
        last_row[groups[0]] = np.arange(layout.n_rows)
        reach = np.maximum.accumulate(last_row[groups[0]])
        clean = np.flatnonzero(reach == np.arange(layout.n_rows)) + 1
        if len(clean) < 2:
            raise SplitError(
                "With shuffle=False, every cut would put a group on both sides. Sort "
                "the rows by group, or use shuffle=True."
            )
        first = np.abs(clean[:-1] - cuts[0]).argmin()
        later = clean[first + 1 :]
        cuts = np.array([clean[first], later[np.abs(later - cuts[1]).argmin()]])
        _warn_of_sizes(layout, np.diff([0, *cuts, layout.n_rows]), *_FINER_GROUPS)
    return np.arange(cuts[0]), np.arange(cuts[0], cuts[1])


def _no_strata(layout: Layout) -> Strata:
    codes = np.zeros(layout.n_rows, dtype=np.uint8)
    return Strata(
        codes, np.zeros(1, dtype=bool), sklearn_can=layout.kind != "three-way"
    )


def _allocation(strata: Strata, layout: Layout) -> Allocation:
    sizes = np.bincount(strata.codes)
    if len(sizes) == 1:
        return Fixed(np.array(layout.sizes)[:, None])
    if layout.kind == "folds":
        return round_robin(strata.codes, len(layout.sizes))
    if strata.sklearn_can:
        return LargestRemainder(sizes, layout.sizes)
    return Systematic(sizes, layout.sizes, strata.kept)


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
    allocation = Fixed(observed) if keeps_counts else _allocation(strata, in_units)
    return CountedScheme(layout, strata.codes, allocation, units, notes)


def count_splits(scheme: Scheme, labels: np.ndarray, most: int) -> int:
    """Count the ways to hold out as many units as a split does, up to `most`."""
    n_units, n_test = len(scheme.strata), int(np.sum(scheme.to_units(labels) == TEST))
    if n_units >= most or not scheme.layout.covers_table:
        return most
    return min(most, math.comb(n_units, min(n_test, n_units - n_test, 32)))


def _check_groups(layout: Layout, groups: Groups) -> None:
    sizes, needed = np.bincount(groups[0]), layout.held_out.stop
    if len(sizes) < needed:
        parts = (
            f"n_splits={needed} folds" if layout.kind == "folds" else f"{needed} sides"
        )
        raise SplitError(
            f"groups has {len(sizes)} distinct group{'s' * (len(sizes) > 1)}, too few "
            f"for {parts}. Pass finer groups"
            + ", or use fewer folds" * (needed > 2 and layout.kind == "folds")
            + "."
        )
    if layout.kind != "folds" and sizes.max() > max(layout.sizes):
        raise SplitError(
            f"Group {groups[1][sizes.argmax()]!r} has {sizes.max():,} rows, more than "
            f"the training side's {layout.sizes[TRAIN]:,}. Hold out fewer rows, or "
            "pass finer groups."
        )


def _warn_of_sizes(layout: Layout, found: np.ndarray, units: str, remedy: str) -> None:
    used = slice(layout.held_out.stop)
    asked, found = np.array(layout.sizes[used]), found[used]
    if (np.abs(found - asked) > np.minimum(0.02 * layout.n_rows, 0.25 * asked)).any():
        warn(
            f"Whole {units} cannot give parts of {asked.tolist()} rows. The nearest "
            f"sizes found, {found.tolist()}, are used instead. Ask for those, or "
            f"{remedy}."
        )
