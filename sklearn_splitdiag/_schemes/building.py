"""Choose the scheme that draws splits of given sizes, strata and groups."""

import numpy as np

from .._exceptions import SplitError, warn
from .._table.groups import Groups, group_notes
from .allocation import Allocation, Fixed, Strata
from .base import CountedScheme, Scheme, SklearnScheme
from .grouped import SIZE_TOLERANCE, GroupScheme
from .layout import Layout, Parts
from .multilabel import GroupLabelScheme, LabelScheme
from .strata import StratifyBy, make_strata
from .weighted import WEIGHT_TOLERANCE, WeightedScheme

_FINER_GROUPS = "groups", "pass finer groups"


def build_scheme(
    layout: Layout,
    by: StratifyBy | None,
    groups: Groups | None,
    weights: np.ndarray | None = None,
) -> Scheme:
    """Make the scheme that draws splits of these sizes, strata, groups and weights."""
    labels = None if by is None else by.separate_labels(layout)
    classes = None if by is None else by.classes(layout)
    scheme: Scheme
    if groups is not None:
        codes = groups[0]
        tolerance = SIZE_TOLERANCE if weights is None else WEIGHT_TOLERANCE
        layout.check_groups(np.bincount(codes), groups[1])
        if labels is not None:
            scheme = GroupLabelScheme(layout, codes, labels, tolerance)
        else:
            strata = None if by is None else make_strata(by, layout, codes)
            scheme = GroupScheme(layout, codes, strata, classes, tolerance=tolerance)
        warn_of_fallback(scheme, *_FINER_GROUPS)
        scheme.notes += group_notes(groups)
    elif labels is not None:
        scheme = LabelScheme(layout, labels)
    else:
        strata = (
            no_strata(layout.n_rows, layout) if by is None else make_strata(by, layout)
        )
        kind = SklearnScheme if strata.sklearn_can else CountedScheme
        scheme = kind(
            layout, strata.codes, allocate(strata, layout), notes=strata.notes
        )
    scheme.classes = classes
    return scheme if weights is None else WeightedScheme(scheme, weights)


def cut_in_order(layout: Layout, groups: Groups | None) -> Parts:
    """Take the first rows for training and the next for testing, groups kept whole."""
    cuts = np.cumsum(layout.sizes[:2])
    if groups is not None:
        layout.check_groups(np.bincount(groups[0]), groups[1])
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


def no_strata(n_units: int, layout: Layout) -> Strata:
    sklearn_can = layout.sklearn_can(np.array([layout.n_rows]), False)
    return Strata(np.zeros(n_units, np.uint8), np.zeros(1, dtype=bool), sklearn_can)


def allocate(strata: Strata, layout: Layout) -> Allocation:
    if not strata.codes.any():
        return Fixed(np.array(layout.sizes)[:, None])
    return layout.allocation(strata)


def warn_of_fallback(scheme: GroupScheme, units: str, remedy: str) -> None:
    found = np.bincount(scheme.to_rows(scheme.fallback), minlength=len(scheme.targets))
    _warn_of_sizes(scheme.layout, found, units, remedy)


def _warn_of_sizes(layout: Layout, found: np.ndarray, units: str, remedy: str) -> None:
    used = slice(layout.held_out.stop)
    asked, found = np.array(layout.sizes[used]), found[used]
    if (np.abs(found - asked) > np.minimum(0.02 * layout.n_rows, 0.25 * asked)).any():
        warn(
            f"Whole {units} cannot give parts of {asked.tolist()} rows. The nearest "
            f"sizes found, {found.tolist()}, are used instead. Ask for those, or "
            f"{remedy}."
        )
