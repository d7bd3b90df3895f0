"""What a check is made of: contrasts between the two sides, and their findings."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from .._diagnosis import catalogue
from .._display.words import percent
from .._findings.figures import Figure, intervals
from .._findings.finding import Finding
from .._schemes.batch import Batch
from .._schemes.split import Split
from .._statistics.zscores import ZScores
from .._table.model import Column

# A shift of a normal column by d standard deviations moves about 0.4 d of its rows.
ROWS_PER_DEVIATION = 0.4
PREPARED_APART = (
    "The two sides seem to be prepared differently, which distorts the score."
)
_OTHER_POPULATION = (
    "The test rows seem to come from another population, so the score may not hold for "
    "rows like the training rows."
)
_SPLIT_AGAIN = (
    "If the sides should be alike, look at how each was chosen and prepared, or "
    "shuffle the rows and split again."
)
# Each check's title, and its harm and remedy where they are not the two above.
WORDS = {
    "copies": (
        "Copies",
        "The model has seen these rows, so the score is too high.",
        "Remove the duplicates, and then split again.",
    ),
    "repeats": (
        "Repeated test rows",
        "Some rows count several times, so the score is less certain than it looks.",
        "Look for a join or a resampling that repeated them. If the split keeps equal "
        "rows together on purpose, pass its groups.",
    ),
    "order": (
        "A split in order",
        "The score holds for one stretch of the table, not for a random new row.",
    ),
    "missing": (
        "Missing values",
        "One side lacks more values than the other, so the score may not hold for rows "
        "like the training rows.",
        catalogue.LOOK_AT_MISSING,
    ),
    "unseen": (
        "New levels",
        "The model is scored on levels that it has never seen.",
        "Stratify by this column, or see that the model copes with new levels.",
    ),
    "levels": (
        "A changed share",
        "The test rows are another mix than the training rows, and the score holds for "
        "that mix.",
        "If the shares should be equal, look at how each side was chosen, or split "
        "again with stratify= on this column.",
    ),
    "extremes": (
        "Extreme values on one side",
        "A column's extreme values lie on one side, so the score may misjudge them.",
        catalogue.LOOK_AT_EXTREMES,
    ),
    "spikes": (
        "A value that one side has more often",
        _OTHER_POPULATION,
        catalogue.LOOK_AT_VALUE,
    ),
    "rounding": (
        "Other rounding",
        PREPARED_APART,
        "Check that both sides are rounded in the same way.",
    ),
    "distribution": ("Another distribution",),
    "location": ("Higher or lower values",),
    "spread": ("Another spread",),
    "relation": ("A changed relation",),
    "corners": ("A changed relation",),
    "target": ("A changed relation to the features",),
    "outliers": ("Another share of outlying rows",),
    "bands": ("A range of values that one side has more often",),
}


def worded(found: Finding, check: str) -> Finding:
    """Fill in the title, harm and remedy that a finding lacks, from its check's."""
    known = WORDS.get(check, ("",))
    title, harm, remedy = (*known, *("", _OTHER_POPULATION, _SPLIT_AGAIN)[len(known) :])
    harm, remedy = found.harm or harm, found.remedy or remedy
    return replace(found, title=found.title or title, harm=harm, remedy=remedy)


class Contrast(ABC):
    """One number on which the two sides are compared, on the scale of a z-score."""

    # Whether a low value is as suspect as a high one.
    two_sided = True
    # For the largest of many z-scores: about how many independent ones it is worth,
    # and its mean on row-wise splits.
    multiplicity, usual = 1.0, 0.0
    # Its share of its check's power, beside the others'. It may not know the sides.
    weight = 1.0

    @property
    def name(self) -> Hashable:
        """The column to blame, or None for whole rows."""
        return None

    @property
    def names(self) -> list[Hashable]:
        """The columns that could be to blame."""
        return [self.name]

    def may_fail(self, split: Split) -> bool:
        """Whether a significant reading on this split is to count."""
        return True

    @abstractmethod
    def describe(self, split: Split, z: float) -> Finding:
        """Say how the sides differ, for a split on which it reads `z`."""


@dataclass(frozen=True, eq=False)
class OfColumn(Contrast):
    column: Column
    weight: float = field(default=1.0, kw_only=True)

    @property
    def name(self) -> Hashable:
        return self.column.name


# A contrast or several, what makes their z-scores from a list of sources, and their
# source. Those with the same maker are evaluated together.
Prepared = tuple[Contrast | Sequence[Contrast], Callable[[Any], ZScores], Any]


@dataclass(frozen=True, eq=False)
class CheckEvidence:
    """What the resolver knows of a check's finding.

    `scores` has the value of each row whose mean differs between the sides, and
    `cause` is what happened to its column, if that shows.
    """

    scores: np.ndarray
    contrast: Contrast | None = None
    z: float = 0.0
    cause: Finding | None = None


def mean_finding(
    fact: str, effect: float, scores: np.ndarray, **fields: Any
) -> Finding:
    """Describe a difference in the mean of the rows' `scores`.

    The audit adds the column and the p-value and, unless they are among the `fields`,
    the kind, the words, the size and a figure.
    """
    found = Finding(kind="", fact=fact, effect=float(effect))
    return replace(found, evidence=CheckEvidence(scores), **fields)


def share_finding(split: Split, column: Column, marked: catalogue.Marked) -> Finding:
    """Describe a difference in the share of some of a column's rows."""
    fact = f"`{column.name}` {marked.what} in {spell_shares(split, marked.rows)}."
    return mean_finding(fact, difference(split, marked.rows), marked.rows)


def share_figure(split: Split, marked: np.ndarray, title: str) -> Figure:
    sides = ("training rows", split.train), ("test rows", split.test)
    rows = [(side, 100 * marked[on].mean(), np.nan, np.nan) for side, on in sides]
    return intervals(title, rows, x_label="% of each side")


def spell_shares(split: Split, marked: np.ndarray) -> str:
    test, train = marked[split.test].mean(), marked[split.train].mean()
    return f"{percent(test)} of test rows and {percent(train)} of training rows"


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


def correlation(a: np.ndarray, b: np.ndarray) -> float:
    a, b = a.astype(float), b.astype(float)
    is_defined = len(a) > 1 and np.ptp(a) > 0 and np.ptp(b) > 0
    return float(np.corrcoef(a, b)[0, 1]) if is_defined else 0.0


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
