"""What an audit found, in the plain values that a stored `Audit` holds."""

from collections.abc import Hashable
from dataclasses import dataclass, field
from typing import Any, TypedDict

import pandas as pd


class Symptom(TypedDict):
    """A finding. Its `fact` is its message without the remedy."""

    check: str
    column: Any
    effect: float
    pvalue: float
    fact: str


class Entry(TypedDict):
    """One cause. `cause` is None where the data does not show what happened.

    The first of `findings` leads. `fact` names the cause, or repeats that finding.
    """

    cause: str | None
    column: Any
    size: float
    fact: str
    remedy: str
    test_rows: list[Any]
    train_rows: list[Any]
    findings: list[Symptom]


def lone_entry(
    check: str,
    column: Hashable,
    effect: float,
    pvalue: float,
    fact: str,
    remedy: str = "",
    size: float = 1.0,
) -> Entry:
    """Make the entry of a finding that has no further symptoms."""
    found = Symptom(check=check, column=column, effect=effect, pvalue=pvalue, fact=fact)
    return Entry(
        cause=None,
        column=column,
        size=size,
        fact=fact,
        remedy=remedy,
        test_rows=[],
        train_rows=[],
        findings=[found],
    )


@dataclass(eq=False)
class Outcome:
    check_pvalues: dict[str, float]
    entries: list[Entry]
    notes: list[str]
    influential_rows: list[Any] = field(default_factory=list)
    # Flagged columns past the limit on findings.
    further_columns: list[Hashable] = field(default_factory=list)


_TYPES = {
    "check": str,
    "column": object,
    "effect": float,
    "pvalue": float,
    "message": str,
}


def findings_frame(entries: list[Entry]) -> pd.DataFrame:
    """List all the entries' findings, by p-value."""
    rows = []
    for entry in entries:
        lead, *others = entry["findings"]
        cause = entry["fact"] if entry["cause"] else ""
        said = dict.fromkeys([entry["fact"], lead["fact"], entry["remedy"]])
        rows.append({**lead, "message": " ".join(filter(None, said))})
        for other in others:
            reason = f"It goes with this: {cause}" if cause else entry["remedy"]
            rows.append({**other, "message": f"{other['fact']} {reason}"})
    rows.sort(key=lambda row: float(row["pvalue"]))  # type: ignore[arg-type]
    return pd.DataFrame(
        {
            name: pd.Series([row[name] for row in rows], dtype=kind)
            for name, kind in _TYPES.items()
        }
    )
