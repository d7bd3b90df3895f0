"""An audit's findings as its frame and as the entries of its dict, and back again."""

import math
from collections.abc import Iterable, Sequence
from typing import Any

import pandas as pd

from .._display.profiles import Profile
from .._findings.finding import Finding

_TYPES = {
    "check": str,
    "column": object,
    "effect": float,
    "pvalue": float,
    "message": str,
}


def _row(found: Finding) -> dict[str, Any]:
    return {
        "check": found.kind,
        "column": found.column,
        "effect": found.effect,
        "pvalue": found.pvalue,
    }


def findings_frame(findings: Iterable[Finding]) -> pd.DataFrame:
    """List every check's finding, by p-value."""
    rows = []
    for found in findings:
        lead, *others = found.symptoms or (found,)
        detail = "" if lead.fact in found.fact else lead.fact
        said = [found.harm, found.fact, detail, found.remedy, found.code]
        rows.append(_row(lead) | {"message": " ".join(filter(None, said))})
        reason = f"It goes with this: {found.fact}" if found.cause else found.remedy
        rows += [_row(each) | {"message": f"{each.fact} {reason}"} for each in others]
    rows.sort(key=lambda row: row["pvalue"])
    return pd.DataFrame(
        {
            name: pd.Series([row[name] for row in rows], dtype=kind)
            for name, kind in _TYPES.items()
        }
    )


def entries(findings: Iterable[Finding]) -> list[dict[str, Any]]:
    """Give each cause with its symptoms, as `to_dict` has them."""
    return [
        {
            "cause": found.cause,
            "column": found.column,
            "size": found.size,
            "harm": found.harm,
            "fact": found.fact,
            "remedy": found.remedy,
            "test_rows": found.test_labels,
            "train_rows": found.train_labels,
            "findings": [
                _row(each) | {"fact": each.fact} for each in found.symptoms or (found,)
            ],
        }
        for found in findings
    ]


def entries_of_frame(frame: pd.DataFrame) -> list[dict[str, Any]]:
    """Give each row of a frame of format 1, which has no causes, an entry."""
    rows = frame.rename(columns={"message": "fact"}).to_dict("records")
    empty: dict[str, Any] = {
        "cause": None,
        "size": math.nan,
        "remedy": "",
        "test_rows": [],
    }
    return [empty | row | {"train_rows": [], "findings": [row]} for row in rows]


def stored_findings(
    stored: Iterable[dict[str, Any]], profiles: Sequence[Profile]
) -> list[dict[str, Any]]:
    """Turn the entries and profiles of format 2 into the fields of findings."""
    undrawn = {profile["name"]: profile for profile in profiles}

    def fields(row: dict[str, Any]) -> dict[str, Any]:
        columns = () if row["column"] is None else (row["column"],)
        shared = {name: row[name] for name in ("effect", "pvalue", "fact")}
        return {"kind": row["check"], "columns": columns, **shared}

    return [
        fields(entry["findings"][0])
        | {name: entry[name] for name in ("cause", "size", "fact", "remedy")}
        | {
            "test_labels": entry["test_rows"],
            "train_labels": entry["train_rows"],
            "symptoms": list(map(fields, entry["findings"])),
            "figures": tuple(
                undrawn.pop(row["column"])
                for row in entry["findings"]
                if row["column"] in undrawn
            ),
        }
        for entry in stored
    ]
