"""What an audit adds for its reader, beside the checks."""

import re
from typing import Any

import numpy as np

from .._exceptions import quote
from .._table.model import Table
from .finding import label_of
from .outcome import Entry

# A table of many labels would otherwise get a note for each.
_MOST_NOTES = 10


def untested_classes(table: Table, train: np.ndarray, test: np.ndarray) -> list[str]:
    """Name the classes that a side lacks, however often chance does that."""
    notes = []
    for column in table.targets:
        if not column.holds_classes:
            continue
        in_train, in_test = (np.unique(column.values[rows]) for rows in (train, test))
        for absent, side, outcome in (
            (np.setdiff1d(in_train, in_test), "test", "the score says nothing of"),
            (np.setdiff1d(in_test, in_train), "training", "no model can learn"),
        ):
            absent = absent[~np.isnan(absent)]
            if len(absent):
                names = (
                    label_of(column, int(v))
                    if column.has_levels
                    else int(v + column.offset)
                    for v in absent
                )
                notes.append(
                    f"No {side} row has {column.name!r} equal to {quote(names)}, so "
                    f"{outcome} "
                    f"{'that class' if len(absent) == 1 else 'those classes'}. Split "
                    "with stratify=, or use cross-validation."
                )
    return notes[:_MOST_NOTES]


def name_terms(entries: list[Entry], columns: Any, table: Table) -> None:
    """Add the words to the positions, where `columns` is a vectoriser's method."""
    vectoriser = getattr(columns, "__self__", None)
    terms = {i: term for term, i in getattr(vectoriser, "vocabulary_", {}).items()}
    if not entries or not terms or len(terms) > len(table.names):
        return

    def worded(fact: str) -> str:
        return re.sub(r"`(\d+)`", lambda m: f"{m[0]} ({terms.get(int(m[1]))!r})", fact)

    for entry in entries:
        entry["fact"] = worded(entry["fact"])
        for found in entry["findings"]:
            found["fact"] = worded(found["fact"])
