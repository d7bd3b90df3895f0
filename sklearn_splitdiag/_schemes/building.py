"""Choose the scheme that draws splits of given sizes, strata and groups."""

import numpy as np

from .._exceptions import SplitError
from .._table.groups import Groups, group_notes
from .allocation import Strata, allocate
from .base import CountedScheme, Scheme
from .grouped import SIZE_TOLERANCE, GroupScheme
from .layout import Layout, Pair
from .multilabel import GroupLabelScheme, LabelScheme
from .strata import StratifyBy, make_strata
from .weighted import WEIGHT_TOLERANCE, WeightedScheme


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
        layout.check_groups(groups)
        if labels is not None:
            scheme = GroupLabelScheme(layout, codes, labels, tolerance)
        else:
            strata = None if by is None else make_strata(by, layout, codes)
            scheme = GroupScheme(layout, codes, strata, classes, tolerance=tolerance)
        layout.warn_of_sizes(scheme.nearest_sizes)
        scheme.notes += group_notes(groups)
    elif labels is not None:
        scheme = LabelScheme(layout, labels)
    else:
        can = layout.sklearn_can(np.array([layout.n_rows]), False)
        strata = Strata(np.zeros(layout.n_rows, np.uint8), sklearn_can=can)
        strata = strata if by is None else make_strata(by, layout)
        scheme = CountedScheme(layout, strata, allocate(strata, layout))
    scheme.classes = classes
    return scheme if weights is None else WeightedScheme(scheme, weights)


def cut_in_order(layout: Layout, groups: Groups | None) -> Pair:
    """Take the first rows for training and the next for testing, groups kept whole."""
    cuts = np.cumsum(layout.sizes[:2])
    if groups is not None:
        layout.check_groups(groups)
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
        layout.warn_of_sizes(np.diff([0, *cuts]))
    return np.arange(cuts[0]), np.arange(cuts[0], cuts[1])
