"""Describe the contrasts that stand out, and blame a column and a cause for each."""

from collections import defaultdict
from collections.abc import Hashable, Iterator
from dataclasses import replace
from functools import cached_property
from itertools import islice, product
from math import isnan
from typing import NamedTuple

import numpy as np

from .._findings.finding import Finding
from .._schemes.split import Split
from .causes import MOST_COLUMNS, could_be_selection, find_causes
from .causes.swaps import stray_value
from .checks.distribution import NewValues
from .checks.levels import Level
from .checks.location import Location
from .checks.relation import RELATED, ColumnPair, Offset, correlation
from .checks.unseen import NewLevels
from .contrast import CheckEvidence, Contrast
from .pooled import Pooled
from .sides import share_to_change
from .sparse import SparseColumns, is_component

# No tolerance excuses these checks.
_ABSOLUTE = ("copies", "order")
# These resolve a correlation to 0.01.
_CORRELATED_ROWS = 10_000


class Reading(NamedTuple):
    """What a check's contrast reads on a split, and its adjusted p-value."""

    contrast: Contrast
    check: str
    z: float
    pvalue: float


class Blame:
    """Turns `readings`, which come worst first, into findings."""

    def __init__(self, readings: list[Reading], split: Split, alpha: float) -> None:
        self.split, self.pooled = split, split.dataset.derived(Pooled)
        self.failing = [reading for reading in readings if reading.pvalue <= alpha]
        # The least p-value of each column that fails without a partner.
        self.off_by_itself = {
            reading.contrast.name: reading.pvalue
            for reading in reversed(self.failing)
            if not isinstance(reading.contrast, ColumnPair)
        }
        self.suspicion = _suspicion(readings)

    @cached_property
    def causes(self) -> dict[Hashable, Finding]:
        contrasts = [reading.contrast for reading in self.failing]
        dense = {column.name: column for column in self.pooled.table.columns}
        names = dict.fromkeys(n for each in contrasts for n in each.names if n in dense)
        if not (columns := [dense[name] for name in islice(names, MOST_COLUMNS)]):
            return {}
        new = [c.column for c in contrasts if isinstance(c, NewLevels | NewValues)]
        moved = self.off_by_itself.keys()
        causes = find_causes(
            columns, self.pooled, self.split, moved, new[:MOST_COLUMNS]
        )
        for pair, check, *_ in self.failing[:MOST_COLUMNS]:
            if check == "relation" and not causes.keys() & pair.names:
                assert isinstance(pair, ColumnPair)
                if found := stray_value(pair, self.split):
                    causes.setdefault(*found)
        return {
            name: cause
            for name, cause in causes.items()
            if not (could_be_selection(cause) and self._moved_with_another(name))
        }

    def _moved_with_another(self, name: Hashable) -> bool:
        """Whether a related column has moved the same way, as if rows were picked.

        Spoiling one column leaves the others where they were.
        """
        moves = [r for r in self.failing if isinstance(r.contrast, Location | Level)]
        moves.sort(key=lambda reading: -abs(reading.z))
        own = [each for each in moves if each.contrast.name in {name}][:1]
        others = [each for each in moves if each.contrast.name not in {name}]
        rows = self.split.train[:: 1 + len(self.split.train) // _CORRELATED_ROWS]

        def toward_test(reading: Reading) -> np.ndarray:
            assert isinstance(reading.contrast, Location | Level)
            return reading.contrast.scores[rows] * np.sign(reading.z)

        return any(
            correlation(toward_test(first), toward_test(second)) > RELATED
            for first, second in product(own, others[:MOST_COLUMNS])
        )

    @cached_property
    def _sparse_columns(self) -> SparseColumns:
        return SparseColumns(self.pooled.table, self.split)

    def _blamed(self, pair: Contrast) -> Contrast:
        """Put first the member of a pair that is further off in other ways."""
        if not isinstance(pair, ColumnPair) or pair.second_name:
            return pair
        first, second = (
            (name in self.causes, name in self.off_by_itself, self.suspicion[name])
            for name in pair.names
        )
        if first >= second:
            return pair
        return replace(pair, first=pair.second, second=pair.first)

    def findings(
        self, readings: list[Reading], tolerance: float
    ) -> Iterator[tuple[str, Finding, bool]]:
        """Yield a check, its finding, and whether the tolerance excuses that.

        Each check and column is described up to its first finding that counts.
        """
        seen = set()
        for reading in readings:
            contrast, check = self._blamed(reading.contrast), reading.check
            # A column that has moved also strays from its partners: that is no news.
            is_implied = (
                len(contrast.names) > 1
                and not isinstance(contrast, Offset)
                and self.off_by_itself.get(contrast.name, 2) <= reading.pvalue
            )
            if is_implied or (check, contrast.name) in seen:
                continue
            found = self._describe(reading._replace(contrast=contrast))
            if (check, found.column) in seen:
                continue
            cause = found.evidence.cause
            is_corrupt = cause is not None and cause.evidence.is_corrupt
            is_absolute = found.kind in _ABSOLUTE or is_corrupt
            is_excused = found.size < tolerance and not is_absolute
            if not is_excused:
                seen |= {(check, contrast.name), (check, found.column)}
            yield check, found, is_excused

    def _describe(self, reading: Reading) -> Finding:
        contrast, split = reading.contrast, self.split
        with np.errstate(over="ignore", invalid="ignore"):
            found = contrast.describe(split, reading.z)
        column, scores = contrast.name, found.evidence.scores
        if any(is_component(name, self.pooled.table) for name in contrast.names):
            column, found = self._sparse_columns.blame(found)
        return replace(
            found,
            kind=found.kind or reading.check,
            columns=() if column is None else (column,),
            size=share_to_change(split, scores) if isnan(found.size) else found.size,
            pvalue=reading.pvalue,
            evidence=CheckEvidence(
                scores, contrast, reading.z, self.causes.get(column)
            ),
        )

    def failing_columns(self) -> list[Hashable]:
        """List the table's own columns that are blamed, described or not."""
        names = dict.fromkeys(self._blamed(each.contrast).name for each in self.failing)
        return [name for name in names if not is_component(name, self.pooled.table)]


def _suspicion(readings: list[Reading]) -> dict[Hashable, float]:
    """Weigh how far off each column is: by itself, and in all its relations."""
    own: dict[Hashable, float] = defaultdict(float)
    total: dict[Hashable, float] = defaultdict(float)
    for reading in readings:
        if len(names := reading.contrast.names) == 1:
            own[names[0]] = max(own[names[0]], reading.z**2)
        else:
            for name in names:
                total[name] += reading.z**2 - 2
    for name, square in own.items():
        total[name] += square
    return total
