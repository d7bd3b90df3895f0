"""What the user has plainly chosen to hold out, which excuses a leak elsewhere."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from ..._findings.finding import Finding
from ..._schemes.split import Split
from ..._table.model import Column
from ..._table.times import Clock, read_clocks
from ..columns import is_whole, members
from ..folds import is_forward
from ..kind import Note, Outcome
from ..rows import LEAST_TEST_ROWS, split_rows
from .moran import mates

_SCREENED_COLUMNS = 500
_SCREENED_ROWS = 20_000


@dataclass(frozen=True, eq=False)
class HeldOut:
    """Why the split was no accident, and the `groups` that it keeps whole, if any.

    They have a code for each row of the dataset.
    """

    reason: str
    groups: np.ndarray | None = None
    were_passed: bool = False

    def lies_within(self, finding: Finding) -> bool:
        """Whether the rows of a group are relatives in the finding's sense too."""
        if self.groups is None:
            return False
        return finding.evidence.joins(*mates(self.groups).T).mean() > 0.5


def name_of(clock: Clock) -> str:
    if clock.column.name is None:
        return "the index"
    return " and ".join(f"`{name}`" for name in clock.parts or [clock.column.name])


def unless_excused(finding: Finding, split: Split) -> Outcome:
    """Make a note of a leak along another axis than the one that is held out.

    Visits that are held out do not excuse the patients whom they belong to.
    """
    choice = split.derived(held_out)
    if choice is None or choice.lies_within(finding):
        return finding
    return Note(
        f"{finding.fact} That is not counted as a leak, since {choice.reason}. "
        f"{finding.harm}"
    )


def held_out(split: Split) -> HeldOut | None:
    return next(_choices(split), None)


def _choices(split: Split) -> Iterator[HeldOut]:
    for clock in split.dataset.derived(read_clocks):
        if (clock.is_named or clock.sureness != "possible") and is_forward(
            clock.column.values, split
        ):
            yield HeldOut(f"the test rows are the latest in {name_of(clock)}")
    if (passed := split.dataset.groups) is not None:
        sizes = np.bincount(codes := passed[0])
        # Where most rows are groups of their own, the split goes by rows.
        if np.mean(sizes[codes] > 1) > 0.5 and not _overlap(
            codes[split.test], codes[split.train]
        ):
            yield HeldOut("the split holds out the groups passed", codes, True)
    rows = split.derived(split_rows)
    dense = [] if rows.wide_sparse is not None else rows.features
    for column in (*rows.text, *dense[:_SCREENED_COLUMNS]):
        if not (column.has_levels or is_whole(column)):
            continue
        train, test = column.values[~rows.is_test], column.values[rows.is_test]
        if _overlap(test[:_SCREENED_ROWS], train[:_SCREENED_ROWS]):
            continue
        if column.kind == "category" and _is_respelled(column, train, test):
            continue
        known, codes = ~np.isnan(column.values), column.codes()
        repeats = known & (np.bincount(codes)[codes] > 1)
        # Two values may only mark the sides. A random split would cut such repeats.
        if (
            len(np.unique(codes[known])) > 2
            and min(repeats[rows.is_test].sum(), repeats[~rows.is_test].sum())
            >= max(LEAST_TEST_ROWS, len(test) / 4)
            and not _overlap(test, train)
        ):
            groups = rows.spread(np.where(known, codes, -1), split.dataset.n_rows)
            name = members(column.name)[0]
            yield HeldOut(f"the split holds out whole values of `{name}`", groups)


def _is_respelled(column: Column, train: np.ndarray, test: np.ndarray) -> bool:
    """Whether the sides' levels differ only in case or spacing."""
    spellings = pd.Series(column.levels).astype(str).str.strip().str.casefold()
    codes = pd.factorize(spellings)[0]
    return _overlap(*(replace(column, values=v).per_row(codes) for v in (test, train)))


def _overlap(test: np.ndarray, train: np.ndarray) -> bool:
    return bool(np.isin(test, train).any())
