"""Figures of a column against y, and against each of its classes."""

import numpy as np

from .._display.words import shorten
from .._findings.figures import Figure, chart, intervals, series
from .._table.model import Column
from .columns import cell_text

# What fits in a figure.
_SHOWN_CLASSES, _LETTERS = 8, 30


def class_label(y: Column, classes: np.ndarray, label: int | np.integer) -> str:
    return cell_text(y, int(np.argmax(classes == label)))


def share_by_class(title: str, y: Column, marked: np.ndarray) -> Figure:
    rows = [
        (name, round(100 * marked[own].mean(), 1), np.nan, np.nan)
        for name, own in _classes(y, marked).items()
    ]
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


def _classes(y: Column, marked: np.ndarray) -> dict[str, np.ndarray]:
    """Mark the rows of the largest classes, and of the one with most marked rows."""
    classes = y.codes()
    largest = np.argsort(-np.bincount(classes))[: _SHOWN_CLASSES - 1]
    return {
        f"{shorten(y.name, _LETTERS)} = {class_label(y, classes, label)}": classes
        == label
        for label in np.unique([np.bincount(classes, marked).argmax(), *largest])
    }
