"""What a column is to the search for leaks: an id, prose, or a one-hot category."""

import math
import re
from collections.abc import Hashable, Iterator, Sequence
from dataclasses import replace
from datetime import date

import numpy as np
import pandas as pd

from .._display.words import shorten, spell
from .._statistics.ranks import ranks_of
from .._table.dates import looks_like_date
from .._table.kinds import read_column
from .._table.model import Column
from .._table.times import words_of

# Names and places take up to three words, and few are one run of 15 letters.
_LEAST_WORDS, _LEAST_LETTERS = 3, 15
# Prose is seldom repeated 20 times, as a survey's answers are, but much of it is short.
_MOST_REPEATS, _PROSE_SHARE = 20, 0.3
# So many values or levels rule out most columns, however long they are.
_GLANCE = 200
# Row numbers may have gaps, as after a filter kept a third of the rows.
_MOST_GAP = 3
_CELL_LETTERS = 240
_ID_NAME = re.compile(
    "id|uu?id|guid|key|nr|subject|patient|participant|person|user|customer|client|"
    "household|firm|company|device|speaker|author"
)
# Gaps, stops and soft masks may be marked. A capital and then small letters is a name.
_SEQUENCE = re.compile(r"(?![A-Z][a-z-]+$)[A-Za-z*-]+")


def is_named_as_id(column: Column) -> bool:
    """Whether the last word says so, which tells "customerId" from "customerAge"."""
    words = [] if isinstance(column.name, Dummies) else words_of(column.name)
    return any(map(_ID_NAME.fullmatch, words[-1:]))


def is_whole(column: Column) -> bool:
    parts = column.values[:_GLANCE], column.values
    return column.kind == "number" and all(
        np.array_equal(values, values.round(), equal_nan=True) for values in parts
    )


def holds_prose(column: Column) -> bool:
    """Whether a column holds sentences or titles, rather than names or codes."""
    if len(column.levels) < len(column.values) / _MOST_REPEATS:
        return False
    sample = column.levels[:: 1 + len(column.levels) // _GLANCE]
    return bool(np.mean([is_prose(text) for text in sample]) >= _PROSE_SHARE)


def is_prose(text: object) -> bool:
    """Whether a text says enough that chance would hardly repeat it."""
    if not isinstance(text, str):
        return False
    # Some scripts are written without spaces.
    return len(text.split(maxsplit=_LEAST_WORDS)) > _LEAST_WORDS or (
        is_sequence(text) or (len(text) >= _LEAST_LETTERS and not text.isascii())
    )


def is_sequence(text: str) -> bool:
    """Whether a text is one long run of letters, as DNA and proteins are."""
    return len(text) >= _LEAST_LETTERS and bool(_SEQUENCE.fullmatch(text))


def says_much(column: Column) -> np.ndarray:
    """Mark the rows whose text is prose."""
    return column.per_row(np.array([*map(is_prose, column.levels)])) == 1


def sample_rows(rows: np.ndarray, most: int, rng: np.random.Generator) -> np.ndarray:
    """Draw at most `most` of the rows, in random order."""
    return rng.choice(rows, min(len(rows), most), replace=False)


def with_levels_as_dates(column: Column) -> Column:
    """Read a category whose levels are dates as those dates."""
    if not len(column.levels):
        return column
    first = column.levels[0]
    if not isinstance(first, date) and not looks_like_date(str(first)):
        return column
    dates = read_column(column.name, [pd.Series(column.levels, dtype=object)])
    values = column.per_row(dates.values)
    return replace(dates, values=values) if dates.kind == "date" else column


def cell_text(column: Column, row: int) -> str:
    value = float(column.values[row])
    if math.isnan(value):
        return "missing"
    if isinstance(column.name, Dummies):
        return str(column.name[int(value) - 1]) if value else "none"
    if column.has_levels:
        return shorten(column.levels[int(value)], _CELL_LETTERS)
    if column.is_integer:
        return str(int(value) + column.origin)
    return spell(column.kind, value + column.offset)


def is_row_number(column: Column) -> bool:
    """Whether a column only numbers the rows, as a copy's fresh id would."""
    values = column.values
    if column.kind == "text":
        return len(column.levels) >= len(values) and not holds_prose(column)
    return (
        is_whole(column)
        and (
            is_named_as_id(column)
            or values.max() < values.min() + _MOST_GAP * len(values)
        )
        and pd.Index(values[:_GLANCE]).dropna().is_unique
        and ranks_of(column).n_distinct == ranks_of(column).n_present
    )


def _switch(column: Column) -> np.ndarray | None:
    """Give the rows in which a column of two values has the higher one."""
    values = column.values
    if len(set(values[:_GLANCE].tolist())) > 2:
        return None
    on = values == values.max()
    return on if (on | (values == values.min())).all() else None


def with_dummies_merged(columns: Sequence[Column]) -> Iterator[Column]:
    """Turn each run of one-hot columns back into the category that it codes."""
    start = 0
    while start < len(columns):
        codes, names = np.zeros(len(columns[start].values)), []
        for place in range(start, len(columns)):
            if (on := _switch(columns[place])) is None or codes[on].any():
                break
            names.append(columns[place].name)
            codes[on] = len(names)
        merged = Column(Dummies(names), "category", codes, np.arange(len(names) + 1))
        yield merged if len(names) > 1 else columns[start]
        start += len(names) or 1


class Dummies(tuple):
    """The names of the one-hot columns that code one category."""

    __slots__ = ()


def unmerged(column: Column) -> list[Column]:
    """Give the user's own columns for a column, which may be merged from several."""
    if not isinstance(column.name, Dummies):
        return [column]
    return [
        Column(name, "number", (column.values == code) * 1.0, is_integer=True)
        for code, name in enumerate(column.name, 1)
    ]


def members(name: Hashable) -> list[Hashable]:
    """Give the user's names for a column, which may be merged from several."""
    return list(name) if isinstance(name, Dummies) else [name]
