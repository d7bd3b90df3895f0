"""Scores in print, with no more digits than their intervals support."""

import math
from collections.abc import Sequence

from .words import number

# Past this many places, a number reads better with an exponent.
_MOST_DECIMALS = 8


def level(confidence: float) -> str:
    return f"{100 * confidence:g}%"


def to_precision(values: Sequence[float], width: float) -> list[str]:
    """Round values alike, so that an interval this wide spans 5 to 50 last digits."""
    if not 0 < width < math.inf:
        return [number(value) for value in values]
    largest = max((abs(v) for v in values if math.isfinite(v)), default=0.0)
    # A very wide interval must not round a small score away.
    decimals = max(2 * (0 < abs(values[0]) < 10), -math.floor(math.log10(width / 5)))
    if decimals > _MOST_DECIMALS or largest >= 1e15:
        return [number(value) for value in values]
    return [f"{round(value, decimals) + 0.0:,.{decimals}f}" for value in values]
