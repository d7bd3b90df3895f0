"""Put a fault into words: what happened, in which rows, and what to do."""

from typing import Any

import numpy as np
import pandas as pd

from .._display.words import percent
from .._exceptions import quote
from .causes.cause import Cause
from .faults import Fault
from .finding import Sides
from .flags import Flag
from .outcome import Entry, Symptom

# Rows that a sentence names, and that `to_dict` gives.
_NAMED_ROWS, _STORED_ROWS = 8, 1000
# In standard deviations: half of what is by convention a small effect.
_TINY = 0.1
# A rare level that grows by more than this ratio is no trifle, however few its rows.
_TINY_RATIO = 1.25
_IS_TINY = (
    "The difference is real but tiny, and may well not matter: tolerance= lets such "
    "differences pass."
)
# Excused columns that get a note each.
_NOTED = 5


def _is_tiny(flag: Flag, sides: Sides) -> bool:
    scores = flag.finding.scores
    if abs(sides.z(scores)) * sides.noise >= _TINY:
        return False
    if scores.dtype != bool:
        return True
    rarer = scores if scores.mean() < 0.5 else ~scores
    low, high = sorted(rarer[rows].mean() for rows in (sides.test, sides.train))
    return bool(high < _TINY_RATIO * low)


def _rows(
    marked: np.ndarray | None, sides: Sides, labels: list[pd.Index]
) -> tuple[list[Any], list[Any], str]:
    """Give the labels of the marked training rows and test rows, and words for them."""
    train, test = (
        own[:0] if marked is None else own[marked[rows]]
        for own, rows in zip(labels, (sides.train, sides.test), strict=True)
    )
    words = ""
    for side, rows in (("Test", test), ("Training", train)):
        if len(rows):
            more = f" and {len(rows) - _NAMED_ROWS:,} more" * (len(rows) > _NAMED_ROWS)
            words += f" {side} rows: {', '.join(map(str, rows[:_NAMED_ROWS]))}{more}."
    return train[:_STORED_ROWS].tolist(), test[:_STORED_ROWS].tolist(), words


def name_cause(
    entry: Entry, cause: Cause, sides: Sides, labels: list[pd.Index]
) -> Entry:
    """Put a cause at the head of an entry, whose findings become its symptoms."""
    train_rows, test_rows, words = _rows(cause.marked, sides, labels)
    return entry | {
        "cause": cause.name,
        "fact": cause.fact + words,
        "remedy": cause.remedy,
        "train_rows": train_rows,
        "test_rows": test_rows,
    }


def to_entry(fault: Fault, sides: Sides, labels: list[pd.Index]) -> Entry:
    cause, lead = fault.cause, fault.lead
    is_tiny = not fault.is_certain and all(
        _is_tiny(flag, sides) for flag in fault.flags
    )
    if is_tiny:
        cause = None
    fact = lead.finding.fact if cause is None else cause.fact
    fact += f" The same goes for {quote(fault.alike)}." * bool(fault.alike)
    marked = fault.marked
    if marked is not None and fault.cause is None:
        marked = marked & (sides.mask() == (sides.difference(marked) > 0))
    train_rows, test_rows, words = _rows(marked, sides, labels)
    fact += words
    findings = [
        Symptom(
            check=flag.check,
            column=flag.column,
            effect=flag.finding.effect,
            pvalue=flag.signal.pvalue,
            fact=flag.finding.fact,
        )
        for flag in fault.flags
    ]
    if cause is None or lead.check in ("spikes", "rounding"):
        # The cause's sentence says all that these do.
        findings[0]["fact"] = fact
    return Entry(
        cause=None if cause is None else cause.name,
        column=lead.column,
        size=fault.size,
        fact=fact,
        remedy=_IS_TINY if is_tiny else (cause or lead.finding).remedy,
        test_rows=test_rows,
        train_rows=train_rows,
        findings=findings,
    )


def excused_notes(
    excused: list[Flag], failing: list[Flag], tolerance: float
) -> list[str]:
    """Note the largest excused difference of each column that does not fail anyway."""
    failed = {flag.column for flag in failing}
    largest: dict[Any, Flag] = {}
    for flag in sorted(excused, key=lambda flag: -flag.size):
        if flag.column not in failed:
            largest.setdefault(flag.column, flag)
    flags = list(largest.values())
    notes = [
        f"Within tolerance={tolerance:g}, at about {percent(flag.size)} of rows: "
        f"{flag.finding.fact}"
        for flag in flags[:_NOTED]
    ]
    if others := [flag.column for flag in flags[_NOTED:] if flag.column is not None]:
        notes.append(
            f"Smaller differences are within tolerance too, in {quote(others)}."
        )
    return notes
