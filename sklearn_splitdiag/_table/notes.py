"""Say what was left out of a table, and how its columns were read."""

import unicodedata
from collections.abc import Iterator

from .._exceptions import quote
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


def column_notes(columns: list[Column]) -> list[str]:
    text = [c for c in columns if c.kind == "text"]
    used = [c for c in columns if c.kind != "text" and c.varies]
    targets = [c for c in used if c.is_target]
    topics = {
        "Left out as near-unique text: {}. If such a column holds dates or numbers, "
        "parse it first, with pd.to_datetime or pd.to_numeric.": text,
        "Left out as constant or all missing: {}.": [
            c for c in columns if c.kind != "text" and not c.varies
        ],
        "Missing values are compared too, in {}.": [c for c in used if c.has_missing],
        "Target read as classes: {}.": [c for c in targets if c.has_levels],
        "Target read as classes: {}. Cast it to float if it holds amounts.": [
            c for c in targets if c.holds_classes and not c.has_levels
        ],
        "Target read as continuous: {}. Cast it to category if it holds classes.": [
            c for c in targets if not c.holds_classes
        ],
    }
    return [
        *_remarks(columns),
        *(note for topic in topics.items() for note in name_columns(*topic)),
        *(note for column in used for note in _respellings(column)),
    ]
