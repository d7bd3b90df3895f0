"""The scheme of a split that the user has made: what would draw others like it.

Counts that the way of splitting fixes are kept in the random splits. Others are not,
since that would hide the very imbalance that is being tested for.
"""

import math
from collections.abc import Sequence
from dataclasses import replace
from functools import partial, reduce
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd
from scipy import stats

from .._exceptions import quote
from .._table.groups import group_notes, shared_values
from .._table.model import Column
from .allocation import Strata, allocate, fixed
from .base import CountedScheme, Scheme
from .grouped import home_classes
from .labels import Labels, count_pairs
from .layout import TEST, TRAIN, Holdout, Layout
from .multilabel import LabelScheme
from .spatial import Patches, rough_tree
from .strata import StratifyBy, cross, holds_classes, make_strata

if TYPE_CHECKING:
    from .split import Split
# Counts of rows that agree to so many decimals are equal.
_DIGITS = 9
# People cut a target into 3 to 20 bins, and seldom into percentiles.
_MOST_BINS = 100
# The chance that a random split's label counts are taken for a fault.
_BEYOND_CHANCE = 0.001
# A random split's squared misses average one variance; iterative stratification's,
# beyond rounding, stay under a tenth.
_AS_IF_RANDOM = 0.25
# Kolmogorov's critical value at 1%.
_KS_BEYOND_CHANCE = 1.63
# A group with this many times the mean rows sways a statistic that counts rows.
_LARGE_GROUP = 3
# A group with a smaller share of the test rows raises no false alarms.
_SWAYS = 0.1
# Patches are one region if under this share of so many random ones lie further out.
_ONE_SIDED, _PLACED_SPLITS = 0.1, 200

_REMEDY = "Pass the very classes or bins that made it, or leave stratify out."
_NOT_STRATIFIED = (
    "This split is not stratified as stratify says, yet it is compared with splits "
    f"that are. {_REMEDY}"
)
_FOLLOWS = (
    "This split follows {}, and no finer ones, so it is compared with splits that do. "
    "If other bins made it, pass them as stratify."
)
_NOT_BINNED = (
    "This split is not stratified by quantile bins of {}, so it is compared with "
    f"splits that are not. {_REMEDY}"
)
_LABELS_NOT_STRATIFIED = (
    "This split is not stratified as stratify says: its label shares are about as far "
    "off as a random split's. It is compared with splits of the same label counts."
)
_ONE_LARGE_GROUP = (
    "The score mostly describes one group, which holds {:,} of the {:,} test rows. "
    "Cross-validation would test the others too."
)


class MixedScheme(Scheme):
    """Draws each split from one of several schemes, such as those of some folds."""

    def __init__(self, schemes: Sequence[Scheme]) -> None:
        self.schemes, self.layout = schemes, schemes[0].layout
        self.strata = np.zeros(self.layout.n_rows, dtype=np.uint8)

    def draw_units(self, n_splits: int, rng: np.random.Generator) -> np.ndarray:
        count = len(self.schemes)
        turns = np.bincount((np.arange(n_splits) + rng.integers(count)) % count)
        shares = zip(self.schemes, turns.tolist(), strict=False)
        return np.hstack([scheme.draw(n, rng) for scheme, n in shares if n])


def random_scheme(split: "Split") -> Scheme:
    """Make the scheme of random splits of like sizes, strata, groups and places."""
    groups = split.dataset.groups
    scheme = scheme_of_units(split, None if groups is None else groups[0])
    scheme.notes += () if groups is None else group_notes(groups)
    return scheme


def scheme_of_units(split: "Split", groups: np.ndarray | None) -> Scheme:
    """Hold out rows, or these numbered groups, or larger areas if the split does."""
    layout, labels, by = holdout_layout(split), part_labels(split), split.stratify
    if groups is None:
        scheme = _match_rows(layout, labels, by)
    else:
        # A group on both sides counts as two, so that the rest can still be simulated.
        units = np.unique(groups * len(layout.sizes) + labels, return_inverse=True)[1]
        scheme = _match_groups(layout, labels, by, units)
    scheme.classes = None if by is None else by.classes(layout)
    if split.dataset.points is None:
        return scheme
    areas = _match_places(layout, labels, split.dataset.derived(Patches))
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
    # Rows' strata need not fix their counts.
    strata = np.zeros_like(labels) if scheme.unit_of_row is None else scheme.strata
    counts = Strata(strata).by_part(scheme.to_units(labels) == TEST, 2)
    possible = 1
    for trained, tested in counts.T.tolist():
        possible *= math.comb(trained + tested, min(trained, tested, 32))
        if possible * alpha >= 1:
            return ""
    return (
        f"A pass says little: of splits like this one there are only {possible}, too "
        f"few for any to be rare at alpha={alpha:g}."
    )


def _match_rows(layout: Layout, labels: np.ndarray, by: StratifyBy | None) -> Scheme:
    if by is None:
        return _keeping_counts(layout, labels, Strata(np.zeros_like(labels)))
    if (separate := by.separate_labels(layout)) is not None:
        return _match_labels(layout, labels, separate)
    strata = make_strata(by, layout)
    miss = _rounding_miss(labels, strata)
    # Twice the rounding is let pass in bins, but only if no coarser ones fit better.
    if miss > (0.5 if strata.is_binned else 1):
        coarser = _coarser_strata(labels, by)
        if coarser is not None and (miss > 1 or coarser.is_binned):
            return _keeping_counts(layout, labels, coarser)
    if miss > 1:
        strata = replace(strata, notes=(*strata.notes, _NOT_STRATIFIED))
    elif not strata.is_binned:
        return _keeping_counts(layout, labels, strata)
    return CountedScheme(layout, strata, allocate(strata, layout))


def _match_groups(
    layout: Layout, labels: np.ndarray, by: StratifyBy | None, units: np.ndarray
) -> Scheme:
    """Hold out as many units as the split does. Each unit lies on one side."""
    sizes = np.bincount(units)
    parts = np.empty(len(sizes), dtype=labels.dtype)
    parts[units] = labels
    largest, n_test = sizes[parts == TEST].max(), layout.sizes[TEST]
    is_large = largest >= _LARGE_GROUP * sizes.mean() and largest > _SWAYS * n_test
    # `GroupKFold` starts each fold with one of the largest groups, and not by chance.
    if is_large and np.sum(sizes > largest) < layout.n_rows / n_test:
        # So that group stays, and others within a factor of two in size change places.
        octaves = np.unique(np.ceil(np.log2(largest / sizes)), return_inverse=True)[1]
        scheme = _keeping_counts(layout, parts, Strata(octaves), units)
        if 2 * largest > n_test:
            scheme.notes = (_ONE_LARGE_GROUP.format(largest, n_test),)
        return scheme
    if by is None:
        return _keeping_counts(layout, parts, Strata(np.zeros_like(parts)), units)
    if (separate := by.separate_labels(layout)) is not None:
        return _match_labels(layout, parts, separate.of_units(units), units)
    classes = make_strata(by, layout, units).codes
    homes = Strata(home_classes(count_pairs(units, classes)))
    if _rounding_miss(parts, homes) <= 1:
        return _keeping_counts(layout, parts, homes, units)
    return CountedScheme(layout, homes, allocate(homes, _in_units(parts)), units)


def _match_places(layout: Layout, labels: np.ndarray, of_map: Patches) -> Scheme | None:
    """Hold out as many patches of the map as the split does, if it follows place."""
    sides = np.flatnonzero(labels == TRAIN), np.flatnonzero(labels == TEST)
    if (clusters := of_map.like(*sides)) is None:
        return None
    points, patches = of_map.points, np.empty_like(clusters)
    for part in np.unique(labels):
        rows = np.flatnonzero(labels == part)
        shares = np.bincount(clusters, labels == part) / np.bincount(clusters)
        # The split must be one of the scheme's own, so no patch may straddle it. A
        # cluster's smaller side joins the nearest patch of that side.
        is_kept = shares[clusters[rows]] >= min(0.5, shares.max())
        kept = rows[is_kept]
        patches[kept] = clusters[kept] * len(layout.sizes) + part
        nearest = rough_tree(points[kept]).query(points[rows[~is_kept]])[1]
        patches[rows[~is_kept]] = patches[kept[nearest]]
    scheme = _match_groups(layout, labels, None, pd.factorize(patches)[0])
    if not _is_one_region(scheme, labels, points):
        return scheme
    patches[labels == np.argmin(layout.sizes[:2])] = -1
    return _match_groups(layout, labels, None, pd.factorize(patches)[0])


def _is_one_region(scheme: Scheme, labels: np.ndarray, points: np.ndarray) -> bool:
    """Whether the test patches lie further to one side than scattered ones would."""
    centred = points - points.mean(axis=0)
    axes = np.linalg.svd(centred, full_matrices=False)[0]
    assert scheme.unit_of_row is not None
    sums = np.array([np.bincount(scheme.unit_of_row, axis) for axis in axes.T])
    drawn = scheme.draw_units(_PLACED_SPLITS, np.random.default_rng(0))
    tested = np.column_stack([scheme.to_units(labels), drawn]) == TEST
    offsets = ((sums @ tested / (np.bincount(scheme.unit_of_row) @ tested)) ** 2).sum(0)
    return bool(np.mean(offsets[1:] > offsets[0] * (1 + 1e-9)) < _ONE_SIDED)


def _in_units(parts: np.ndarray) -> Layout:
    return Holdout(tuple(np.bincount(parts).tolist()))


def _keeping_counts(
    layout: Layout, parts: np.ndarray, strata: Strata, units: np.ndarray | None = None
) -> Scheme:
    observed = partial(fixed, strata.by_part(parts, len(layout.sizes)))
    return CountedScheme(layout, strata, observed, units)


def _rounding_miss(parts: np.ndarray, strata: Strata) -> float:
    """Give the test set's worst miss of the strata's shares, where 1 is rounding."""
    layout = _in_units(parts)
    tested, n_test = strata.by_part(parts, len(layout.sizes))[TEST], layout.sizes[TEST]
    misses = []
    for free in (strata.sizes, strata.sizes - strata.kept):
        error = tested - free * n_test / free.sum()
        drift = np.abs(np.cumsum(error)).max()
        miss = drift / 2 if strata.is_binned else np.abs(error).max()
        if strata.is_ordered:
            # Small classes of numbers can all be rounded one way, into a real shift.
            spread = np.sqrt(n_test * (1 - n_test / layout.n_rows))
            miss = max(miss, drift / max(_KS_BEYOND_CHANCE * spread, 2))
        misses.append(miss)
    return round(min(misses) / (1 if layout.covers_table else 2), _DIGITS)


def _coarser_strata(labels: np.ndarray, by: StratifyBy) -> Strata | None:
    """Find the quantile bins that the split does follow, within its classes.

    Without any, random splits stand in. They vary more than stratified ones do, so an
    honest split fails no more often, whatever bins made it. `is_binned` tells which.
    """
    continuous = [column for column in by.columns if not holds_classes(column)]
    if not continuous:
        return None
    codes = (column.codes() for column in by.columns if holds_classes(column))
    classes = reduce(cross, codes, np.zeros(len(labels), dtype=np.intp))
    binned, found = classes, []
    for column in continuous:
        if (bins := _bins_followed(column, labels == TEST)) is not None:
            binned = cross(binned, bins[1])
            found.append(f"{bins[0]} quantile bins of `{column.name}`")
    if found and _rounding_miss(labels, Strata(binned)) <= 1:
        return Strata(binned, (_FOLLOWS.format(" and ".join(found)),), is_binned=True)
    names = ", ".join(f"`{column.name}`" for column in continuous)
    strata = Strata(classes, (_NOT_BINNED.format(names),))
    return strata if _rounding_miss(labels, strata) <= 1 else None


def _bins_followed(
    column: Column, in_test: np.ndarray
) -> tuple[int, np.ndarray] | None:
    """Find the most bins of `pd.qcut` in which the test rows are proportional."""
    order = np.argsort(column.values)
    values = column.values[order]
    values = values[: np.searchsorted(values, np.nan)]
    tested = np.append(0, np.cumsum(in_test[order]))
    for n_bins in range(min(_MOST_BINS, tested[-1], len(values)), 1, -1):
        # Interpolated edges cut the sorted values where the lower neighbours do, but
        # for rounding in the last digit, which can move one row.
        lower = np.arange(1, n_bins + 1) * (len(values) - 1) // n_bins
        edges = pd.unique(values[lower])
        bounds = np.append(0, np.searchsorted(values, edges, side="right"))
        error = np.diff(tested[bounds]) - np.diff(bounds) * in_test.mean()
        if len(edges) > 1 and round(np.abs(error).max(), _DIGITS) < 1:
            return len(edges), np.searchsorted(edges, column.values)
    return None


def _match_labels(
    layout: Layout, parts: np.ndarray, labels: Labels, units: np.ndarray | None = None
) -> Scheme:
    """Keep the split's own label counts, unless they are further off than chance.

    Other tools meet the shares less closely than `LabelScheme`, and are just as honest.
    """
    in_units, observed = _in_units(parts), labels.by_unit(parts).toarray()
    chance = stats.hypergeom(len(parts), labels.counts, in_units.sizes[TEST])
    tail = np.minimum(chance.cdf(observed[TEST]), chance.sf(observed[TEST] - 1))
    if 2 * len(tail) * tail.min() < _BEYOND_CHANCE:
        scheme = LabelScheme(layout, labels, units, in_units)
        scheme.notes += (_NOT_STRATIFIED,)
        return scheme
    scheme = LabelScheme(layout, labels, units, in_units, observed)
    share = in_units.sizes[TEST] / len(parts)
    miss = np.maximum(np.abs(observed[TEST] - share * labels.counts) - 1, 0)
    variance = labels.counts * (1 - labels.counts / len(parts)) * share * (1 - share)
    if units is None and np.mean(miss**2 / np.maximum(variance, 1)) > _AS_IF_RANDOM:
        scheme.notes = (_LABELS_NOT_STRATIFIED,)
    return scheme
