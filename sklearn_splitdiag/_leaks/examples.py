"""Two rows in words, to be shown side by side."""

import math
from collections.abc import Hashable

from .._display.words import shorten, spell
from .._table.model import Column
from .rows import Dummies, Rows

_SHOWN_COLUMNS = 7
_SHOWN_CHARACTERS = 240


def _cell(column: Column, row: int) -> str:
    value = float(column.values[row])
    if math.isnan(value):
        return "missing"
    if isinstance(column.name, Dummies):
        return str(column.name[int(value) - 1]) if value else "none"
    if column.has_levels:
        return shorten(column.levels[int(value)], _SHOWN_CHARACTERS)
    if column.is_integer:
        return str(int(value) + column.origin)
    return spell(column.kind, value + column.offset)


def side_by_side(
    rows: Rows, own: int, other: int, first: Hashable
) -> list[tuple[str, str, str]]:
    """Give a few columns' names and their cells in both rows, the blamed one first."""
    columns = [*rows.text, *rows.features]
    if rows.time is not None and all(c.name != rows.time.name for c in columns):
        columns.insert(0, rows.time)
    columns.sort(key=lambda column: column.name != first)
    return [
        (
            "one-hot" if isinstance(c.name, Dummies) else shorten(c.name, 40),
            _cell(c, own),
            _cell(c, other),
        )
        for c in (*columns[:_SHOWN_COLUMNS], *rows.targets[:2])
    ]
