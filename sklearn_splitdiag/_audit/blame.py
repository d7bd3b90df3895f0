"""Describe the contrasts that stand out, and blame a column and a cause for each."""

from collections import defaultdict
from collections.abc import Hashable, Iterator
from dataclasses import replace
from functools import cached_property
from itertools import islice, product
from math import isnan
from typing import NamedTuple

import numpy as np

from .._display.words import percent, quote_columns
from .._findings.finding import Finding
from .._schemes.split import Split
from .._table.model import Table
from .causes import MOST_COLUMNS, could_be_selection, find_causes
from .causes.cause import thinned
from .causes.mismatches import stray_value
from .checks.counts import NewValues, Share
from .checks.quantiles import Location
from .checks.relations import RELATED, ColumnPair, Offset
from .contrast import (
    ROWS_PER_DEVIATION,
    CheckEvidence,
    Contrast,
    correlation,
    difference,
    worded,
)
from .explanation import explain
from .outcome import SplitChecks
from .pooled import Pooled
from .wording import excused_notes, kept, told

# No tolerance excuses these checks.
_ABSOLUTE = ("copies", "order")
# Each finding costs a pass over its column, and nobody reads more.
_MOST_FINDINGS = 1000
# As many sparse columns as a sentence can carry.
_NAMED = 3


class Reading(NamedTuple):
    """What a check's contrast reads on a split, and its adjusted p-value."""

    contrast: Contrast
    check: str
    z: float
    pvalue: float


def described(
    checks: SplitChecks,
    readings: list[Reading],
    n_examined: int,
    split: Split,
    tolerance: float,
) -> SplitChecks:
    """Add the findings of the first readings, which come worst first."""
    blame, alpha = Blame(readings, split, checks.alpha), checks.alpha
    counted: list[tuple[str, Finding]] = []
    excused: list[Finding] = []
    for check, found, is_excused in blame.findings(readings[:n_examined], tolerance):
        if is_excused:
            excused.append(found)
            continue
        counted.append((check, found))
        if len(counted) == _MOST_FINDINGS:
            note = f"Only the worst {_MOST_FINDINGS:,} findings are listed."
            further = tuple(blame.failing_columns())
            checks = replace(
                checks, notes=(*checks.notes, note), further_columns=further
            )
            break
    is_offset = any(isinstance(found.evidence.contrast, Offset) for found in excused)
    if is_offset and all(c == "outliers" for c, f in counted if f.pvalue <= alpha):
        # The slightest shift against a close partner makes rows outlying.
        counted = [(check, found) for check, found in counted if check != "outliers"]
    if tolerance:
        left = {check: found.pvalue for check, found in reversed(counted)}
        pvalues = dict.fromkeys(checks.check_pvalues, 1.0) | left
        checks = replace(checks, check_pvalues=pvalues)
    failing = [found for _, found in counted if found.pvalue <= alpha]
    excused = [found for found in excused if found.pvalue <= alpha]
    return replace(
        checks,
        findings=kept((told(root, split) for root in explain(failing, split)), split),
        notes=(*checks.notes, *excused_notes(excused, failing, tolerance)),
    )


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
        new = [c.column for c in contrasts if isinstance(c, NewValues)]
        moved = self.off_by_itself.keys()
        causes = find_causes(columns, self.split, moved, new[:MOST_COLUMNS])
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
        moves = [r for r in self.failing if r.check in ("location", "levels")]
        moves.sort(key=lambda reading: -abs(reading.z))
        own = [each for each in moves if each.contrast.name in {name}][:1]
        others = [each for each in moves if each.contrast.name not in {name}]
        rows = thinned(self.split.train)

        def toward_test(reading: Reading) -> np.ndarray:
            assert isinstance(reading.contrast, Location | Share)
            return reading.contrast.scores[rows] * np.sign(reading.z)

        return any(
            correlation(toward_test(first), toward_test(second)) > RELATED
            for first, second in product(own, others[:MOST_COLUMNS])
        )

    @cached_property
    def _sparse_columns(self) -> "_SparseColumns":
        return _SparseColumns(self.pooled.table, self.split)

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
        if any(_is_component(name, self.pooled.table) for name in contrast.names):
            column, found = self._sparse_columns.blame(found)
        size, kind = found.size, found.kind or reading.check
        cause = self.causes.get(column)
        if isnan(size):
            # About the share of a side's rows that would undo the difference.
            size = abs(difference(split, scores))
            if scores.dtype != bool:
                size = min(
                    ROWS_PER_DEVIATION * size / (scores.std(dtype=float) or 1), 1
                )
        return replace(
            worded(found, kind),
            kind=kind,
            columns=() if column is None else (column,),
            size=size,
            pvalue=reading.pvalue,
            evidence=CheckEvidence(scores, contrast, reading.z, cause),
        )

    def failing_columns(self) -> list[Hashable]:
        """List the table's own columns that are blamed, described or not."""
        names = dict.fromkeys(self._blamed(each.contrast).name for each in self.failing)
        return [name for name in names if not _is_component(name, self.pooled.table)]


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


def _is_component(name: Hashable, table: Table) -> bool:
    return any(name is component.name for component in table.components)


class _SparseColumns:
    """How often each column of a wide sparse table is nonzero, on each side."""

    def __init__(self, table: Table, split: Split) -> None:
        assert table.wide_sparse is not None
        filled = (table.wide_sparse != 0).astype(float).T.tocsr()
        share = filled.sum(axis=1) / table.n_rows
        # A hashed vocabulary leaves most columns empty.
        used = np.flatnonzero(share)
        self.filled, self.names, self.split = filled[used], table.names[used], split
        is_test = split.is_test
        self.test, self.train = (
            self.filled @ on / on.sum() for on in (is_test, ~is_test)
        )
        self.variance = (share * (1 - share) + 1 / table.n_rows**2)[used]

    def blame(self, finding: Finding) -> tuple[Hashable, Finding]:
        """Name the columns that differ between the sides, and go with the finding."""
        scores = finding.evidence.scores.astype(float)
        direction = np.sign(difference(self.split, scores))
        covariance = self.filled @ (scores - scores.mean()) * direction
        part = covariance * (self.test - self.train) / self.variance
        worst = np.argsort(-part, kind="stable")[:_NAMED]
        names = self.names[worst].tolist()
        fact = (
            f"A mix of sparse columns differs between the sides, chiefly "
            f"{quote_columns(names)}: `{names[0]}` is nonzero in "
            f"{percent(self.test[worst[0]])} of test rows and "
            f"{percent(self.train[worst[0]])} of training rows."
        )
        return names[0], replace(finding, fact=fact, kind="", figures=())
