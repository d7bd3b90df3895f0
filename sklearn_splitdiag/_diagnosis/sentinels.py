"""Numbers that stand for a missing value, such as -9999."""

from collections.abc import Iterator

import numpy as np

from .._display.words import counted
from .._findings.figures import chart, series
from .._findings.finding import Finding
from .._schemes.split import Split
from .._table.model import Column

_NINES = [10**digits - 1 for digits in range(2, 11)]
_UNSIGNED = [
    *(nines + tail for nines in _NINES for tail in (0, 0.9, 0.99, 0.999)),
    *(nines - less for nines in _NINES[1:] for less in (1, 2)),
    *(nines // 9 * digit for nines in _NINES[1:] for digit in (7, 8)),
    *(2**15 - 1, 2**15, 2**16 - 1, 2**31 - 1, 2**31, np.inf),
]
_SIGNED = np.outer([1, -1], _UNSIGNED).round(3)
# Such as -1, 99, 998, -9999, 8888 and 999.9, in double or in single precision.
CODES = np.union1d(np.append(_SIGNED, -1), _SIGNED.astype(np.float32))
# A value is isolated if the gap to the rest is wider than the next so many values
# span. In a long natural tail it is about a sixth as wide.
NEXT_VALUES = 10
# A default is this many times as common as any of its neighbours. Round prices are
# less.
SPIKE = 4
# Shorter codes, such as -1 and 99, are often real, so one or two rows show nothing.
_LONG_CODE, _REPEATED = 100, 3
SENTINEL_TITLE = "A code for missing"
SENTINEL_HARM = "The model reads a code as a real value, which distorts the score."


def new_sentinels(split: Split) -> Iterator[Finding]:
    """Find the codes that only test rows hold. No drift explains even one of them."""
    for column in split.dataset.table.columns:
        if column.kind != "number" or column.origin:
            continue
        tested = column.values[split.test]
        codes = tested[np.isin(tested, CODES)]
        for value in (
            np.setdiff1d(codes, column.values[split.train]) if len(codes) else ()
        ):
            if _stands_apart(column, value):
                yield _describe(split, column, value)
                break


def _stands_apart(column: Column, value: float) -> bool:
    count = int(np.sum(column.values == value))
    others = column.values[np.isfinite(column.values) & (column.values != value)]
    distinct, counts = np.unique(others, return_counts=True)
    is_long = abs(value) > _LONG_CODE
    if len(distinct) < 2 or not (is_long or count >= _REPEATED):
        return False
    place = int(np.searchsorted(distinct, value))
    if 0 < place < len(distinct):
        beside = counts[max(place - 3, 0) : place + 3]
        return is_long and count >= SPIKE * int(beside.max())
    end, further = (distinct[::-1] if place else distinct)[: 1 + NEXT_VALUES][[0, -1]]
    is_isolated = abs(value - end) > abs(further - end)
    return bool(is_isolated or (is_long and value < 0 <= end))


def _describe(split: Split, column: Column, value: float) -> Finding:
    rows = split.test[column.values[split.test] == value]
    sides = [
        series("training rows", split.train, column.values[split.train], role="train"),
        series("test rows", split.test, column.values[split.test]),
        series(f"{value:.10g}", rows, column.values[rows], role="mark"),
    ]
    name = str(column.name)
    return Finding(
        kind="distribution",
        cause="sentinel",
        title=SENTINEL_TITLE,
        columns=(column.name,),
        harm=SENTINEL_HARM,
        fact=f"`{name}` is {value:.10g} in {counted(len(rows), 'test row')} and no "
        "training row: probably a code for missing (a sentinel).",
        remedy=f"Replace {value:.10g} by a missing value on both sides.",
        effect=len(rows) / len(split.test),
        size=len(rows) / len(split.test),
        rows=rows,
        figures=(chart(name, sides, x_label="Position of the row", y_label=name),),
    )
