"""A column that is filled in only after the outcome, as a reason for leaving is."""

from collections.abc import Iterator, Sequence

import numpy as np
from scipy import stats

from ..._display.words import percent
from ..._table.model import Column
from ..by_class import class_label, share_by_class
from ..columns import cell_text
from .restatement import LEAST_COUNT, Restatement

# Of its class. An honest sign may never err, but it is then rare.
_LEAST_COVERAGE = 0.25
# The rows of other classes that may have it, as a share of those that chance gives.
_MOST_STRAYS = 0.02
_PVALUE = 1e-6
_SCREENED_ROWS = 21


def filled_after_outcome(
    columns: Sequence[Column], y: Column
) -> Iterator[tuple[Column, Restatement]]:
    """Yield the columns that leave their default in much of one class, and no other."""
    if not columns or not (y.holds_classes or y.has_few_whole_values):
        return
    labelled, classes = ~np.isnan(y.values), y.codes()
    for column, default in _defaults(columns, classes, np.bincount(classes, labelled)):
        value, is_present = column.values[default], ~np.isnan(column.values)
        is_set = is_present & (column.values != value)
        # Beside a default such as zero, a gap says nothing either way.
        known = labelled & (is_present | np.isnan(value))
        sizes = np.bincount(classes, known).astype(int)
        counts = np.bincount(classes, is_set & known).astype(int)
        label, total = counts.argmax(), counts.sum()
        count, share = counts[label], sizes[label] / sizes.sum()
        if (
            count < max(LEAST_COUNT, _LEAST_COVERAGE * sizes[label])
            or total - count > _MOST_STRAYS * total * (1 - share)
            or stats.hypergeom.sf(count - 1, sizes.sum(), sizes[label], total)
            > _PVALUE / len(columns)
        ):
            continue
        state = (
            "filled in"
            if np.isnan(value)
            else f"other than {cell_text(column, default)}"
        )
        others = "almost no" if total > count else "no"
        fact = (
            f"is {state} for {percent(count / sizes[label])} of the rows where "
            f"`{y.name}` is {class_label(y, classes, label)}, and for "
            f"{others} other row"
        )
        figure = share_by_class(f"Rows where the column is {state}", y, is_set)
        yield column, Restatement(fact, figure, is_after_outcome=True)


def _defaults(
    columns: Sequence[Column], classes: np.ndarray, sizes: np.ndarray
) -> Iterator[tuple[Column, int]]:
    """Yield the columns that all but keep one value in a class, and a row with it.

    Of the two largest classes, one at least must be at the default.
    """
    for label in np.argsort(-sizes)[:2]:
        rows = np.flatnonzero(classes == label)
        rows = rows[:: max(len(rows) // _SCREENED_ROWS, 1)]
        values = np.array([column.values[rows] for column in columns])
        is_gap = np.isnan(values)
        n_present = (~is_gap).sum(axis=1)
        middle = np.sort(values, axis=1)[np.arange(len(values)), n_present // 2]
        is_mostly_gap = is_gap.mean(axis=1) > 0.8
        is_usual = np.where(is_mostly_gap[:, None], is_gap, values == middle[:, None])
        is_kept = is_mostly_gap | (is_usual.sum(axis=1) > 0.8 * n_present)
        for place in np.flatnonzero(is_kept).tolist():
            yield columns[place], int(rows[is_usual[place].argmax()])
