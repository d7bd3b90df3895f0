"""Pick the contrasts that stand out, blame a column for each, and find its cause."""

from collections import defaultdict
from collections.abc import Hashable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import islice

import numpy as np

from .causes import MOST_COLUMNS, find_causes
from .causes.cause import Cause
from .causes.swaps import out_of_step, stray_value
from .checks.distribution import NewValues
from .checks.relation import Agreement, Offset, Pair
from .checks.unseen import NewLevels
from .contrast import Contrast
from .finding import Finding, Sides
from .pooled import Pooled
from .sparse import SparseColumns, is_component

# No tolerance excuses these checks.
_ABSOLUTE = ("copies", "order")


@dataclass(frozen=True, eq=False)
class Signal:
    """A contrast, with what it reads on the split and its adjusted p-value."""

    contrast: Contrast
    check: str
    z: float
    pvalue: float

    @property
    def names(self) -> list[Hashable]:
        """The columns that could be to blame."""
        contrast = self.contrast
        if isinstance(contrast, Pair) and not contrast.second_name:
            return [contrast.first.column.name, contrast.second.column.name]
        return [contrast.name]


@dataclass(frozen=True, eq=False)
class Flag:
    """A signal, described and filed under a check and a column."""

    signal: Signal
    check: str
    column: Hashable
    finding: Finding
    size: float
    is_excused: bool

    @property
    def is_relation(self) -> bool:
        return isinstance(self.signal.contrast, Pair)


class Blame:
    """Turns signals into flags. `flagged` are those that fail, worst first."""

    def __init__(
        self, signals: list[Signal], flagged: list[Signal], pooled: Pooled, sides: Sides
    ) -> None:
        self.pooled, self.sides = pooled, sides
        table = pooled.table
        # The least p-value of each column that fails without a partner.
        self.off_by_itself = {
            signal.contrast.name: signal.pvalue
            for signal in reversed(flagged)
            if not isinstance(signal.contrast, Pair)
        }
        self.suspicion = _suspicion(signals)
        dense = {column.name: column for column in table.columns}
        names = dict.fromkeys(
            name for s in flagged for name in s.names if name in dense
        )
        columns = [dense[name] for name in islice(names, MOST_COLUMNS)]
        new = [
            s.contrast.column
            for s in flagged
            if isinstance(s.contrast, NewLevels | NewValues)
        ]
        self.causes = (
            find_causes(
                columns,
                pooled,
                sides,
                self.off_by_itself.keys(),
                new[:MOST_COLUMNS],
            )
            if columns
            else {}
        )
        for signal in flagged[:MOST_COLUMNS]:
            if signal.check == "relation" and not self.causes.keys() & signal.names:
                assert isinstance(signal.contrast, Pair)
                if found := stray_value(signal.contrast, sides):
                    self.causes.setdefault(*found)

    @cached_property
    def _sparse_columns(self) -> SparseColumns:
        return SparseColumns(self.pooled.table, self.sides)

    def _blamed(self, signal: Signal) -> Signal:
        """Put first the member of a pair that is further off in other ways."""
        pair = signal.contrast
        if not isinstance(pair, Pair) or pair.second_name:
            return signal
        first, second = (
            (name in self.causes, name in self.off_by_itself, self.suspicion[name])
            for name in signal.names
        )
        if first >= second:
            return signal
        return replace(
            signal, contrast=replace(pair, first=pair.second, second=pair.first)
        )

    def flags(self, signals: list[Signal], tolerance: float) -> Iterator[Flag]:
        """Describe each check and column's signals, up to the first that counts."""
        seen = set()
        for signal in map(self._blamed, signals):
            contrast = signal.contrast
            # A column that has moved also strays from its partners: that is no news.
            is_echo = (
                len(signal.names) > 1
                and not isinstance(contrast, Offset)
                and self.off_by_itself.get(contrast.name, 2) <= signal.pvalue
            )
            if is_echo or (signal.check, contrast.name) in seen:
                continue
            with np.errstate(over="ignore", invalid="ignore"):
                finding = contrast.describe(self.sides, signal.z)
            column, size = contrast.name, finding.size
            if size is None:
                size = self.sides.size(finding.scores)
            if any(is_component(name, self.pooled.table) for name in signal.names):
                column, finding = self._sparse_columns.blame(finding)
                if (signal.check, column) in seen:
                    continue
            check, cause = finding.check or signal.check, self.causes.get(column)
            is_absolute = check in _ABSOLUTE or (cause is not None and cause.is_corrupt)
            is_excused = size < tolerance and not is_absolute
            if not is_excused:
                seen |= {(signal.check, contrast.name), (signal.check, column)}
            yield Flag(signal, check, column, finding, size, is_excused)

    def columns(self, signals: list[Signal]) -> list[Hashable]:
        """List the table's own columns that some signals blame."""
        names = dict.fromkeys(self._blamed(signal).contrast.name for signal in signals)
        return [name for name in names if not is_component(name, self.pooled.table)]

    def misalignment(self, flag: Flag) -> Cause | None:
        pair = flag.signal.contrast
        if not isinstance(pair, Agreement) or pair.name != flag.column:
            return None
        return out_of_step(pair, self.sides)


def _suspicion(signals: list[Signal]) -> dict[Hashable, float]:
    """Weigh how far off each column is: by itself, and in all its relations."""
    own: dict[Hashable, float] = defaultdict(float)
    total: dict[Hashable, float] = defaultdict(float)
    for signal in signals:
        if len(names := signal.names) == 1:
            own[names[0]] = max(own[names[0]], signal.z**2)
        else:
            for name in names:
                total[name] += signal.z**2 - 2
    for name, square in own.items():
        total[name] += square
    return total
