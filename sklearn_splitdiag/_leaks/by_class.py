"""A column against y, and against each of its classes: measures and figures."""

import numpy as np

from .._display.words import shorten
from .._findings.figures import Figure, chart, intervals, series
from .._statistics.ranks import Ranks
from .._table.coding import standardise
from .._table.model import Column
from .columns import cell_text

# What fits in a figure.
_SHOWN_CLASSES, _LETTERS = 8, 30
# A share of the variance that only rounding leaves.
EXACT = 1e-12


def has_classes(y: Column) -> bool:
    return y.holds_classes or y.has_few_whole_values


def is_informative(values: np.ndarray) -> np.ndarray:
    """Mark the values but the missing and the commonest, which may be a fill."""
    distinct, counts = np.unique(values, return_counts=True)
    commonest = distinct[np.argmax(counts * ~np.isnan(distinct))]
    return ~np.isnan(values) & (values != commonest)


def unexplained(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    """Give the share of the variance that a line leaves: of the ranks, and as given."""
    pairs = (Ranks(a).average(), Ranks(b).average()), (a, b)
    return 1 - np.square([np.mean(standardise(u) * standardise(v)) for u, v in pairs])


def share_by_class(title: str, y: Column, marked: np.ndarray) -> Figure:
    """Show the largest classes, and the one with most marked rows."""
    classes, rows = y.codes(), []
    largest = np.argsort(-np.bincount(classes))[: _SHOWN_CLASSES - 1]
    for label in np.unique([np.bincount(classes, marked).argmax(), *largest]):
        own = np.flatnonzero(classes == label)
        name = f"{shorten(y.name, _LETTERS)} = {cell_text(y, own[0])}"
        rows.append((name, round(100 * marked[own].mean(), 1), np.nan, np.nan))
    return intervals(title, rows, x_label="% of the class's rows")


def against_y(column: Column, y: Column) -> Figure:
    name = shorten(column.name, _LETTERS)
    return chart(
        "Each point is a row",
        [series("rows", column.values + column.offset, y.values + y.offset)],
        x_label=f"{name}, by the number of its level" if column.has_levels else name,
        y_label=shorten(y.name, _LETTERS),
        x_kind="date" if column.kind == "date" else "number",
    )
