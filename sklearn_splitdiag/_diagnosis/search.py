"""Look through every column of a series for a break, from the real cut on."""

from collections import defaultdict
from collections.abc import Hashable, Iterator
from dataclasses import dataclass, field

import numpy as np

from .._schemes.forward import spell_time
from .._table.model import Column, Table
from .._table.notes import name_columns
from .breaks import Break, check_of, describe
from .jump_null import CAUSES_FIRST, jump_ratios
from .measures import Series
from .placebo import Cuts, Jump

_APPROXIMATE = (
    "The p-value is approximate. The split is compared with earlier cuts of the same "
    "series, which are too few to rank it among, so their tail is extrapolated."
)
_TOO_SHORT = (
    "The history is too short to judge: breaks were not looked for, and a pass says "
    "nothing about them. That takes at least 24 training rows, on 3 or more dates."
)
_LONG_GAP = (
    "The gap before the test rows is longer than any that placebo cuts can skip, so "
    "drift across it and a break are harder to tell apart."
)
_CLOCKS = "Checked only for missing values, as they follow the clock or calendar: {}."
_NO_HISTORY = (
    "These change in the test rows, but too seldom in training to tell whether that is "
    "ordinary, so look at them yourself: {}."
)


@dataclass
class Search:
    """`found` has each broken column's ratio, and `largest` each check's.

    `explained` names the columns whose difference needs no further word.
    """

    found: list[tuple[float, Break]] = field(default_factory=list)
    largest: dict[str, float] = field(default_factory=dict)
    explained: set[Hashable] = field(default_factory=set)
    notes: list[str] = field(default_factory=list)

    def count(self, check: str, ratio: float) -> None:
        self.largest[check] = max(ratio, self.largest.get(check, 0.0))


def search_breaks(
    table: Table,
    rows: np.ndarray,
    time: Column,
    cuts: Cuts,
    threshold: float,
    tolerance: float,
) -> Search:
    """Search the `rows` of a table, which are in time order."""
    search = Search(explained={time.name}, notes=list(_on_cuts(time, cuts)))
    if not cuts.can_judge:
        return search
    measured: list[tuple[Column, str, Jump]] = []
    clocks, untried = [], []
    for column in table.dense_columns:
        series = Series(column, column.values[rows], cuts)
        measured += [(column, *named) for named in series.jumps()]
        if series.follows_clock:
            clocks += [column] * (column.name != time.name)
        elif series.lacks_history and series.changes_in_test:
            untried.append(column)
    search.notes += name_columns(_CLOCKS, clocks) + name_columns(_NO_HISTORY, untried)
    search.explained |= {column.name for column in clocks + untried}

    ratios = jump_ratios([m[1] for m in measured], [m[2] for m in measured])
    beyond = defaultdict(list)
    for (column, measure, jump), ratio in zip(measured, ratios.tolist(), strict=True):
        if ratio > threshold:
            beyond[column].append((measure, ratio, jump))
        else:
            search.count(check_of(measure, column), ratio)
    for column, jumps in beyond.items():
        series = Series(column, column.values[rows], cuts)
        jumps.sort(key=lambda found: (CAUSES_FIRST.index(found[0]), -found[1]))
        breaks = [(r, describe(series, name, jump, time)) for name, r, jump in jumps]
        # A break is one finding, however many of the column's measures it trips.
        if counted := [(r, found) for r, found in breaks if found.size >= tolerance]:
            ratio, cause = max(r for r, _ in counted), counted[0][1]
            search.found.append((ratio, cause))
            search.count(cause.check, ratio)
        else:
            search.notes.append(f"Within the tolerance: {breaks[0][1].fact}")
        search.explained.add(column.name)
    return search


def _on_cuts(time: Column, cuts: Cuts) -> Iterator[str]:
    yield _APPROXIMATE if cuts.can_judge else _TOO_SHORT
    if cuts.can_judge and cuts.gap > cuts.longest_gap:
        yield _LONG_GAP
    if (last := cuts.times[cuts.first_test - 1]) == cuts.times[cuts.first_test]:
        count = np.sum(cuts.times[cuts.first_test :] == last)
        yield (
            f"The time {spell_time(time, last)} is on both sides, with {count:,} of "
            "the test rows. Splitting with time= keeps each date on one side."
        )
