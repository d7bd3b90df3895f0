"""Pairs of a test row and a training row, in words and side by side."""

import math

from .._display.words import shorten, spell
from .._findings.figures import Figure, cells
from .._findings.finding import Finding
from .._table.dataset import Dataset
from .._table.model import Column
from .columns import Dummies
from .rows import table_rows

_SHOWN_PAIRS, _SHOWN_COLUMNS = 2, 7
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


def example_rows(finding: Finding, dataset: Dataset) -> tuple[Figure, ...]:
    """Show a few columns of a finding's first pairs, the blamed column first."""
    if finding.pairs is None or not len(finding.pairs):
        return ()
    rows, shown = dataset.derived(table_rows), finding.pairs[:_SHOWN_PAIRS].ravel()
    columns = [*rows.text, *rows.features]
    if rows.time is not None and all(c.name != rows.time.name for c in columns):
        columns.insert(0, rows.time)
    columns.sort(key=lambda column: column.name != finding.column)
    header = [
        f"{('test', 'training')[place % 2]} row {label}"
        for place, label in enumerate(dataset.labels(shown))
    ]
    lines = [
        [
            "one-hot" if isinstance(c.name, Dummies) else shorten(c.name, 40),
            *(_cell(c, row) for row in shown),
        ]
        for c in (*columns[:_SHOWN_COLUMNS], *rows.targets[:2])
    ]
    return (cells("Example rows", ["", *header], lines),)
