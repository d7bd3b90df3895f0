"""Figures with a line for each class of y."""

from typing import Any

import numpy as np

from .._display.words import shorten
from .._findings.figures import Figure, intervals
from .._table.model import Column
from .columns import cell_text

_SHOWN_CLASSES = 8


def class_label(y: Column, classes: np.ndarray, label: int | np.integer) -> str:
    return cell_text(y, int(np.argmax(classes == label)))


def share_by_class(title: str, y: Column, marked: np.ndarray) -> Figure:
    rows = [
        (name, round(100 * marked[own].mean(), 1), np.nan, np.nan)
        for name, own in _classes(y, marked).items()
    ]
    return intervals(title, rows, x_label="% of the class's rows")


def range_by_class(column: Column, y: Column) -> Figure:
    values, name = column.values + column.offset, shorten(column.name, 40)
    known = np.isfinite(values)
    rows: list[Any] = [
        (label, *np.quantile(values[own & known], [0.5, 0.05, 0.95]))
        for label, own in _classes(y, known).items()
        if (own & known).any()
    ]
    x_label = f"{name}: its median, and the middle 90% of rows"
    return intervals(f"{name} in each class", rows, x_label=x_label)


def _classes(y: Column, marked: np.ndarray) -> dict[str, np.ndarray]:
    """Mark the rows of the largest classes, and of the one with most marked rows."""
    classes = y.codes()
    largest = np.argsort(-np.bincount(classes))[: _SHOWN_CLASSES - 1]
    return {
        f"{shorten(y.name, 20)} = {class_label(y, classes, label)}": classes == label
        for label in np.unique([np.bincount(classes, marked).argmax(), *largest])
    }
