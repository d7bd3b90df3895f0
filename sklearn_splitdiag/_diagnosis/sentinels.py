"""Numbers that stand for a missing value, such as -9999."""

import re
from collections.abc import Iterator

import numpy as np

from .._display.words import counted
from .._findings.figures import chart, series
from .._findings.finding import Finding
from .._schemes.split import Split
from .._table.model import Column

_CODE = re.compile(
    r"-1|-?(9{2,}[789]?(\.9+)?|8{3,}|7{3,})|-?32767|-32768|65535|-?214748364[78]|-?inf"
)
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


def is_code(value: float) -> bool:
    return bool(_CODE.fullmatch(f"{value:.10g}" if value % 1 == 0 else f"{value:.6g}"))


def new_sentinels(split: Split) -> Iterator[Finding]:
    """Find the codes that only test rows hold. No drift explains even one of them."""
    for column in split.dataset.table.columns:
        if column.kind != "number" or column.origin:
            continue
        tested = column.values[split.test]
        # Every code is a whole number or ends in nines, which spares most a look.
        with np.errstate(invalid="ignore"):
            fraction = np.abs(tested) % 1
            likely = np.unique(tested[~((fraction > 0) & (fraction < 0.89))])
        codes = [value for value in likely.tolist() if is_code(value)]
        for value in np.setdiff1d(codes, column.values[split.train]) if codes else ():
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
