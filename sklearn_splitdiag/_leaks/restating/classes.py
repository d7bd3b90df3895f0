"""A column that restates y's classes: it sorts rows into them, or recodes them."""

import math
from itertools import pairwise

import numpy as np
from scipy import sparse
from scipy.special import gammaln

from ..._display.words import percent, shorten
from ..._findings.figures import Figure
from ..._statistics.ranks import Ranks
from ..._table.model import Column
from ..by_class import class_label, range_by_class, share_by_class
from ..columns import cell_text, is_named_as_id, is_whole, take_columns
from .restatement import (
    LEAST_SHARE,
    MOST_CLASS_ERROR,
    Restatement,
    are_enough,
    is_informative,
    where_unfilled,
)

# Classes of fewer rows are too noisy to weigh in full.
_SMALL_CLASS = 10


def sorts_classes(
    column: Column, y: Column, n_tried: int, is_real: np.ndarray
) -> Restatement | None:
    """Say how well a column gives the class, be it partly missing or filled in."""
    if not (y.holds_classes or y.has_few_whole_values):
        return None
    classes, present = y.codes(), ~np.isnan(column.values)
    right = _placed_right(column, classes, n_tried)
    if right is None and column.has_missing:
        right = _placed_right(Column(None, "number", present * 1.0), classes, n_tried)
    if right is not None:
        fact = f"alone gives the class in `{y.name}` of {percent(right.mean())} of rows"
        return Restatement(fact, _figure(column, y, right))
    # Rows that were made up have values of their own, which do give their class.
    column, y = take_columns([column, y], is_real)
    classes = y.codes()
    if not is_real.any() or not are_enough(rows := _unfilled(column, y)) or rows.all():
        return None
    (part,) = take_columns([column], rows)
    if (right := _placed_right(part, classes[rows], n_tried)) is None:
        return None
    fact = f"gives the class in `{y.name}`{where_unfilled(rows.mean())}"
    return Restatement(fact, _figure(column, y, rows))


def _unfilled(column: Column, y: Column) -> np.ndarray:
    """Mark the rows without the value that most mixes the classes, if it is a fill."""
    cells, classes = column.codes(), y.codes()
    counts = sparse.csr_array((np.ones(len(cells)), (cells, classes)))
    rows = cells != np.argmax(counts.sum(axis=1) - counts.max(axis=1).toarray().ravel())
    # A fill spares some rows of each class, unless it is that class's own label.
    sizes, fill = np.bincount(classes), cell_text(column, int(rows.argmin()))
    is_gone = (np.bincount(classes, rows) < LEAST_SHARE * sizes) & (
        sizes >= _SMALL_CLASS
    )
    gone = {class_label(y, classes, label) for label in np.flatnonzero(is_gone)}
    return rows & (gone <= {fill})


def recodes(column: Column, y: Column) -> Restatement | None:
    """Say if a column pairs off with y's values, however many of them there are."""
    # An id also pairs off with a measure of its entity. That is another kind of leak.
    is_code = np.ptp(y.values) < len(y.values) or not is_named_as_id(column)
    if not (y.has_levels or (is_whole(y) and is_code)):
        return None
    rows = is_informative(column) & is_informative(y)
    if not are_enough(rows):
        return None
    codes = [Ranks(each.values[rows]).dense() for each in (column, y)]
    counts = sparse.csr_array((np.ones(rows.sum()), tuple(codes)))
    # Each value's first row is right by default, and tells nothing.
    repeats = rows.sum() - max(counts.shape)
    wrong = rows.sum() - min(counts.max(axis=axis).sum() for axis in (0, 1))
    if (
        min(counts.shape) < _SMALL_CLASS
        or repeats < rows.sum() / 2
        or wrong > MOST_CLASS_ERROR * repeats
    ):
        return None
    fact = f"is `{y.name}` under other codes: their values pair off one to one"
    right = counts.argmax(axis=1)[codes[0]] == codes[1]
    column, y = take_columns([column, y], rows)
    return Restatement(fact, _figure(column, y, right))


def _figure(column: Column, y: Column, is_right: np.ndarray) -> Figure:
    if column.kind == "number" and not column.has_missing and is_right.mean() > 0.9:
        return range_by_class(column, y)
    title = f"Rows whose class {shorten(column.name, 40)} gives"
    return share_by_class(title, y, is_right)


def _placed_right(
    column: Column, classes: np.ndarray, n_tried: int
) -> np.ndarray | None:
    """Mark the rows whose class a column gives, if that is all but every row."""
    classes = Ranks(classes).dense()
    sizes = np.bincount(classes)
    cells = column.codes() if column.has_levels else _intervals(column.values, classes)
    n_cells = cells.max() + 1
    # An id also fixes a class that is constant in its entity. That is another kind.
    if column.has_levels and n_cells > min(max(14, 2 * len(sizes)), len(cells) / 5):
        return None
    counts = np.bincount(cells * len(sizes) + classes, minlength=n_cells * len(sizes))
    # Each class weighs the same, or any column would restate a rare one.
    weights = 1 / np.maximum(sizes, _SMALL_CLASS)
    wrong = (counts.reshape(-1, len(sizes)) * weights).argmax(axis=1)[cells] != classes
    error = weights[classes[wrong]].sum() / (weights @ sizes)
    # The log of the ways to deal out the classes, against the ways to get them right.
    ways = gammaln(len(classes) + 1) - gammaln(sizes + 1).sum()
    luck = (
        np.log(1000 * n_tried)
        + n_cells * np.log(len(sizes))
        + wrong.sum() * np.log(len(classes) / max(wrong.sum(), 1) * math.e)
    )
    if error > MOST_CLASS_ERROR or ways < luck:
        return None
    # A strong honest measurement errs both ways, where the classes' tails overlap.
    if len(np.unique(classes[wrong])) > 1 and not _is_stepped(column, classes):
        return None
    return ~wrong


def _is_stepped(column: Column, classes: np.ndarray) -> bool:
    """Whether a column all but takes one value in some class, as a label does."""
    if column.has_levels or column.has_missing:
        return True
    quartiles = np.array(
        [
            np.quantile(column.values[classes == c], [0.25, 0.5, 0.75])
            for c in np.unique(classes)
        ]
    )
    step = np.ptp(quartiles[:, 1]) / max(len(quartiles) - 1, 1)
    return bool((quartiles[:, 2] - quartiles[:, 0]).min() <= 0.05 * step)


def _intervals(values: np.ndarray, classes: np.ndarray) -> np.ndarray:
    """Cut a column into one interval for each class, with missing values apart."""
    present = ~np.isnan(values)
    ranks = Ranks(values[present]).dense()
    own = [np.sort(ranks[classes[present] == c]) for c in np.unique(classes[present])]
    own.sort(key=lambda sample: sample[len(sample) // 2])
    cuts = []
    for low, high in pairwise(own):
        options = np.concatenate([low, high])
        below = [
            np.searchsorted(s, options, side="right") / len(s) for s in (low, high)
        ]
        cuts.append(options[np.argmax(below[0] - below[1])])
    cells = np.full(len(values), len(cuts) + 1)
    cells[present] = np.searchsorted(np.sort(cuts), ranks)
    return cells
