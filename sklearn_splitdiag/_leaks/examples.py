"""Pairs of a test row and a training row, in words and side by side."""

from .._display.words import shorten
from .._findings.figures import Figure, cells
from .._findings.finding import Finding
from .._table.dataset import Dataset
from .columns import Dummies, cell_text
from .rows import table_rows

_SHOWN_PAIRS, _SHOWN_COLUMNS = 2, 7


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
            *(cell_text(c, row) for row in shown),
        ]
        for c in (*columns[:_SHOWN_COLUMNS], *rows.targets[:2])
    ]
    return (cells("Example rows", ["", *header], lines),)
