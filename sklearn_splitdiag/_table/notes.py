"""Say what was left out of a table, and how its columns were read."""

import math
import re
import unicodedata
from collections.abc import Iterator

import numpy as np

from .._exceptions import quote, warn
from .._limits import MIN_ROWS
from .model import Column

# Spellings are compared in Python, so this bounds the time that a note takes.
_MOST_LEVELS_SPELLED = 10_000


def folded(label: object) -> str:
    """Spell a label without its case, spacing and accents."""
    letters = unicodedata.normalize("NFKD", str(label)).casefold()
    return "".join(
        c
        for c in letters
        if not c.isspace() and unicodedata.category(c) not in ("Mn", "Cf")
    )


def name_columns(note: str, columns: list[Column]) -> list[str]:
    """Fill the columns' names into a note, which is dropped if there are none."""
    return [note.format(quote(column.name for column in columns))] if columns else []


def _respellings(column: Column) -> Iterator[str]:
    spellings: dict[str, list[object]] = {}
    for level in column.levels[:_MOST_LEVELS_SPELLED]:
        spellings.setdefault(folded(level), []).append(level)
    if alike := [labels for labels in spellings.values() if len(labels) > 1]:
        yield (
            f"Levels of {column.name!r} that differ only in case, spacing or accents "
            f"count as different, such as {quote(alike[0], 3)}."
        )


def _remarks(columns: list[Column]) -> Iterator[str]:
    subjects: dict[str, dict[object, None]] = {}
    for column in columns:
        for remark in column.remarks:
            name = column.name if column.source is None else column.source
            subjects.setdefault(remark, {})[name] = None
    return (remark.format(quote(names)) for remark, names in subjects.items())


def _looks_like_classes(target: Column) -> bool | None:
    """Tell the codes of classes from counts, which have a tail. None for neither."""
    values = target.values[np.isfinite(target.values)]
    if target.kind != "number" or (values != values.round()).any():
        return None
    distinct, counts = np.unique(values, return_counts=True)
    if len(distinct) < 3:
        return None
    is_even = len(counts) < 5 or 10 * counts.min() >= counts.max() >= 5
    return bool(is_even and (np.diff(distinct) == 1).all())


def _doubtful_targets(targets: list[Column], *, read_as_classes: bool) -> list[Column]:
    return [
        target
        for target in targets
        if target.holds_classes == read_as_classes
        and _looks_like_classes(target) == (not read_as_classes)
    ]


def warn_of_misread_file(columns: list[Column]) -> None:
    """Warn of what `read_csv` lets through: another separator, or a row of totals."""
    names = [c.name for c in columns if not c.is_target]
    if len(names) == 1 and re.search(r"[;\t|].+[;\t|]", str(names[0])):
        warn(
            f"X has the one column {names[0]!r}, so its file was probably read with "
            "the wrong separator. See sep= and decimal= of pd.read_csv."
        )
    totals = [c for c in columns if c.kind == "number" and _holds_own_total(c)]
    if len(totals) > 1 and len({np.nanargmax(c.values) for c in totals}) == 1:
        warn(
            "One row holds the sum of all the others in "
            f"{quote(c.name for c in totals)}. If it is a spreadsheet's row of totals, "
            "drop it: it will sway any score."
        )


def _holds_own_total(column: Column) -> bool:
    values = np.nan_to_num(column.values) if column.has_missing else column.values
    with np.errstate(all="ignore"):
        adds_up = math.isclose(values.sum() / values.max(), 2)
    # A few small counts can add up by chance.
    return adds_up and int(np.count_nonzero(values > 0)) > 2 * MIN_ROWS


def column_notes(columns: list[Column]) -> list[str]:
    """Give the notes that could change what the caller does."""
    used = [c for c in columns if c.kind != "text" and c.varies]
    targets = [c for c in used if c.is_target]
    topics = {
        "Left out as near-unique text: {}. If such a column holds dates or numbers, "
        "parse it first, with pd.to_datetime or pd.to_numeric.": [
            c for c in columns if c.kind == "text"
        ],
        "Left out as constant or all missing: {}.": [
            c for c in columns if c.kind != "text" and not c.varies
        ],
        "Target read as classes, though it looks like a count or a rating: {}. If it "
        "is one, cast it to float.": _doubtful_targets(targets, read_as_classes=True),
        "Target read as continuous, though it looks like the codes of classes: {}. If "
        "it is, cast it to category.": _doubtful_targets(
            targets, read_as_classes=False
        ),
    }
    return [
        *_remarks(columns),
        *(note for topic in topics.items() for note in name_columns(*topic)),
        *(note for column in used for note in _respellings(column)),
    ]
