"""Describe the contrasts that stand out, and blame a column and a cause for each."""

from collections import defaultdict
from collections.abc import Hashable, Iterator
from dataclasses import replace
from functools import cached_property
from itertools import islice, product
from math import isnan
from typing import Any

import numpy as np

from .._diagnosis.catalogue import SplitChecks, thinned
from .._display.words import percent, quote_columns
from .._findings.finding import Finding
from .._schemes.split import Split
from .causes import MOST_COLUMNS, find_causes
from .causes.cause import Cause
from .causes.mismatches import stray_value
from .checks import CHECKS, HARMS, REMEDIES
from .checks.counts import NewValues
from .checks.relations import RELATED, ColumnPair, Offset
from .contrast import ROWS_PER_DEVIATION, Contrast, correlation, difference
from .explanation import NOTED, Reading, explain, kept

_NEVER_EXCUSED = ("copies", "order")
# Each finding costs a pass over its column, and nobody reads more.
_MOST_FINDINGS = 1000
# As many sparse columns as a sentence can carry.
_NAMED = 3
# Picking rows by a related column brings about the likeness of these causes.
_OF_SELECTION = ("filled-in value", "cap", "rounding")


def described(
    checks: SplitChecks, readings: list[Reading], split: Split, tolerance: float
) -> SplitChecks:
    """Add the findings of some readings, which come worst first."""
    blame, alpha, notes = Blame(readings, split, checks.alpha), checks.alpha, []
    counted = list(islice(blame.findings(tolerance), _MOST_FINDINGS))
    if len(counted) == _MOST_FINDINGS:
        notes.append(f"Only the worst {_MOST_FINDINGS:,} findings are listed.")
        names = dict.fromkeys(blame.blamed(r.contrast).name for r in blame.failing)
        further = tuple(name for name in names if not blame.is_component(name))
        checks = replace(checks, further_columns=further)
    is_offset = any(isinstance(f.evidence.contrast, Offset) for f in blame.excused)
    if is_offset and all(f.kind == "outliers" for f in counted if f.pvalue <= alpha):
        # The slightest shift against a close partner makes rows outlying.
        counted = [found for found in counted if found.kind != "outliers"]
    if tolerance:
        left = {found.evidence.check: found.pvalue for found in reversed(counted)}
        pvalues = dict.fromkeys(checks.check_pvalues, 1.0) | left
        checks = replace(checks, check_pvalues=pvalues)
    failing = [found for found in counted if found.pvalue <= alpha]
    failed = {found.column for found in failing}
    excused = [f for f in blame.excused if f.pvalue <= alpha and f.column not in failed]
    notes += _excused_notes(excused, tolerance)
    findings = kept(explain(failing, split), split)
    return replace(checks, findings=findings, notes=(*checks.notes, *notes))


def _excused_notes(excused: list[Finding], tolerance: float) -> Iterator[str]:
    """Note the largest excused difference of each column."""
    largest: dict[Hashable, Finding] = {}
    for found in sorted(excused, key=lambda found: -found.size):
        largest.setdefault(found.column, found)
    for found in islice(largest.values(), NOTED):
        share = percent(found.size)
        yield f"Within tolerance={tolerance:g}, at about {share} of rows: {found.fact}"
    if others := quote_columns(c for c in list(largest)[NOTED:] if c is not None):
        yield f"Smaller differences are within tolerance too, in {others}."


class Blame:
    """Turns `readings`, which come worst first, into findings."""

    def __init__(self, readings: list[Reading], split: Split, alpha: float) -> None:
        self.readings, self.split, self.table = readings, split, split.dataset.table
        self.failing = [reading for reading in readings if reading.pvalue <= alpha]
        self.excused: list[Finding] = []
        # The least p-value of each column that fails without a partner.
        alone = [r for r in self.failing if not isinstance(r.contrast, ColumnPair)]
        self.off_by_itself = {r.contrast.name: r.pvalue for r in reversed(alone)}
        # How far off each column is: by itself, and in all its relations.
        self.suspicion: dict[Hashable, float] = defaultdict(float)
        for reading in sorted(readings, key=lambda r: len(r.contrast.names)):
            for name in (names := reading.contrast.names):
                own, z2 = self.suspicion[name], reading.z**2
                self.suspicion[name] = max(own, z2) if len(names) == 1 else own + z2 - 2

    def is_component(self, name: Hashable) -> bool:
        return any(name is component.name for component in self.table.components)

    @cached_property
    def causes(self) -> dict[Hashable, Cause]:
        contrasts = [reading.contrast for reading in self.failing]
        new = [c.column for c in contrasts if isinstance(c, NewValues)][:MOST_COLUMNS]
        names = (name for each in contrasts for name in each.names)
        causes = find_causes(names, self.split, self.off_by_itself.keys(), new)
        for pair, check, *_ in self.failing[:MOST_COLUMNS]:
            if check == "relation" and not causes.keys() & pair.names:
                causes |= stray_value(pair, self.split)
        return {n: c for n, c in causes.items() if not self._is_selection(n, c)}

    def _is_selection(self, name: Hashable, cause: Cause) -> bool:
        """Whether a related column has moved the same way, as if rows were picked.

        Spoiling one column leaves the others where they were.
        """
        if cause.step or not (cause.could_be_drift or cause.name in _OF_SELECTION):
            return False
        moves = [r for r in self.failing if r.check in ("location", "levels")]
        moves.sort(key=lambda reading: -abs(reading.z))
        own = [each for each in moves if each.contrast.name in {name}][:1]
        others = [each for each in moves if each.contrast.name not in {name}]
        rows = thinned(self.split.train)
        pairs = product(own, others[:MOST_COLUMNS])
        scored = ([r.contrast.scores[rows] * np.sign(r.z) for r in p] for p in pairs)
        return any(correlation(*scores) > RELATED for scores in scored)

    def blamed(self, pair: Contrast) -> Contrast:
        """Put first the member of a pair that is further off in other ways."""
        if not isinstance(pair, ColumnPair) or pair.second_name:
            return pair
        first, second = (
            (name in self.causes, name in self.off_by_itself, self.suspicion[name])
            for name in pair.names
        )
        swapped = replace(pair, first=pair.second, second=pair.first)
        return pair if first >= second else swapped

    def findings(self, tolerance: float) -> Iterator[Finding]:
        """Yield each check's first finding on each column that is not `excused`."""
        seen = set()
        examined = (r for r in self.readings if r.pvalue < 1)
        for reading in examined if tolerance else self.failing:
            contrast, check = self.blamed(reading.contrast), reading.check
            # A column that has moved also strays from its partners: that is no news.
            is_pair = len(contrast.names) > 1 and not isinstance(contrast, Offset)
            has_moved = self.off_by_itself.get(contrast.name, 2) <= reading.pvalue
            if (is_pair and has_moved) or (check, contrast.name) in seen:
                continue
            found = self._describe(reading._replace(contrast=contrast))
            if (check, found.column) in seen:
                continue
            is_grave = found.kind in _NEVER_EXCUSED or found.evidence.cause.is_corrupt
            if found.size < tolerance and not is_grave:
                self.excused.append(found)
            else:
                seen |= {(check, contrast.name), (check, found.column)}
                yield found

    def _describe(self, reading: Reading) -> Finding:
        contrast, check, split = reading.contrast, reading.check, self.split
        with np.errstate(over="ignore", invalid="ignore"):
            found = contrast.describe(split, reading.z)
        column, scores, size = contrast.name, found.evidence, found.size
        if any(map(self.is_component, contrast.names)):
            column, fact = _blame_sparse(split, scores)
            found = replace(found, fact=fact, kind="", figures=())
        if isnan(size):
            # About the share of a side's rows that would undo the difference.
            size, spread = abs(difference(split, scores)), scores.std(dtype=float) or 1
            if scores.dtype != bool:
                size = min(ROWS_PER_DEVIATION * size / spread, 1)
        # Where a column has few values, their shares say more than its mean does.
        words = "levels" if check == "location" and scores.dtype == bool else check
        cause = self.causes.get(column, Cause())
        return replace(
            found,
            kind=found.kind or check,
            title=found.title or CHECKS[words].title,
            harm=found.harm or HARMS.get(words, HARMS[""]),
            remedy=found.remedy or REMEDIES.get(words, REMEDIES[""]),
            columns=() if column is None else (column,),
            size=size,
            pvalue=reading.pvalue,
            evidence=reading._replace(scores=scores, cause=cause),
        )


def _nonzero(split: Split) -> tuple[Any, ...]:
    """Give a sparse table's filled cells, names, and shares in test and training."""
    table, is_test = split.dataset.table, split.is_test
    assert table.wide_sparse is not None
    # A hashed vocabulary leaves most columns empty.
    used = np.flatnonzero(np.diff(table.wide_sparse.indptr))
    cells = (table.wide_sparse[:, used] != 0).astype(float).T
    return cells, table.names[used], *(cells @ s / s.sum() for s in (is_test, ~is_test))


def _blame_sparse(split: Split, scores: np.ndarray) -> tuple[Hashable, str]:
    """Name the sparse columns that differ between the sides and go with `scores`."""
    filled, names, test, train = split.derived(_nonzero)
    share = train + split.is_test.mean() * (test - train)
    scores = scores.astype(float) * np.sign(difference(split, scores))
    part = filled @ (scores - scores.mean()) * (test - train)
    part /= share * (1 - share) + 1 / len(scores) ** 2
    first = (worst := np.argsort(-part, kind="stable")[:_NAMED])[0]
    named = names[worst].tolist()
    return named[0], (
        f"A mix of sparse columns differs between the sides, chiefly "
        f"{quote_columns(named)}: `{named[0]}` is nonzero in {percent(test[first])} of "
        f"test rows and {percent(train[first])} of training rows."
    )
