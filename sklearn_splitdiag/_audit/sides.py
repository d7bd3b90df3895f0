"""Compare the two sides of a split, and put a column's values into words."""

import numpy as np

from .._display.words import percent, spell
from .._schemes.batch import Batch
from .._schemes.split import Split
from .._statistics.counting import RowSets
from .._table.model import Column

# A shift of a normal column by d standard deviations moves about 0.4 d of its rows.
ROWS_PER_DEVIATION = 0.4


def difference(split: Split, scores: np.ndarray) -> float:
    """Give the test rows' mean less the training rows'."""
    test, train = (scores[rows].mean(dtype=float) for rows in (split.test, split.train))
    return float(test - train)


def standard_error(split: Split) -> float:
    """Give that of `difference`, for scores whose spread is 1."""
    return float(np.sqrt(1 / len(split.train) + 1 / len(split.test)))


def z_score(split: Split, scores: np.ndarray) -> float:
    spread = scores.std(dtype=float) or 1
    return float(difference(split, scores) / spread / standard_error(split))


def share_to_change(split: Split, scores: np.ndarray) -> float:
    """Give about the share of a side's rows that would undo a difference."""
    if scores.dtype == bool:
        return abs(difference(split, scores))
    deviations = abs(z_score(split, scores)) * standard_error(split)
    return min(ROWS_PER_DEVIATION * deviations, 1.0)


def as_batch(split: Split) -> Batch:
    return Batch(split.is_test.view(np.uint8)[:, None])


def finite_sides(split: Split, column: Column) -> list[np.ndarray]:
    """Give the finite values of the test side, then of the training side."""
    sides = column.values[split.test], column.values[split.train]
    kept = (side[np.isfinite(side)] for side in sides)
    return [side if len(side) else np.array([np.nan]) for side in kept]


def level_counts(split: Split, column: Column) -> list[np.ndarray]:
    """Count each level's test rows, then its training rows."""
    sides = column.values[split.test], column.values[split.train]
    present = (side[~np.isnan(side)].astype(np.intp) for side in sides)
    return [np.bincount(side, minlength=len(column.levels)) for side in present]


def tested_counts(split: Split, sets: RowSets) -> np.ndarray:
    """Count the test rows in each set."""
    return sets.count(as_batch(split).test)[:, 0]


def tested_in(split: Split, sets: RowSets, chosen: np.ndarray) -> np.ndarray:
    """Mark the test rows that lie in the chosen sets."""
    marked = np.zeros_like(split.is_test)
    marked[sets.rows[np.repeat(chosen, sets.sizes)]] = True
    return marked & split.is_test


def spell_shares(split: Split, marked: np.ndarray) -> str:
    """Say how many of each side's rows are marked."""
    test, train = marked[split.test].mean(), marked[split.train].mean()
    return f"{percent(test)} of test rows and {percent(train)} of training rows"


def spell_value(column: Column, value: float) -> str:
    return spell(column.kind, value + column.offset)


def exact_value(column: Column, value: float) -> str:
    """Write a value so that it can be searched for."""
    if column.has_levels:
        return repr(label_of(column, int(value)))
    if column.kind != "number":
        return spell_value(column, value)
    return f"{value + column.offset + 0.0:.10g}" if value % 1 == 0 else f"{value:.6g}"


def spell_difference(column: Column, amount: float) -> str:
    return spell("duration" if column.kind == "date" else column.kind, amount)


def label_of(column: Column, level: int) -> object:
    label = column.levels[level]
    return label.item() if isinstance(label, np.generic) else label
