"""Values in plain words. The library's own text is ASCII, for any console."""

import math
from collections.abc import Iterable, Sequence

import numpy as np
from sklearn.metrics import get_scorer_names

STATISTIC_NAMES = {"lambda": "Lambda", "ks": "KS"}
_TIME_UNITS = {"days": 86_400, "hours": 3600, "minutes": 60}
# Past this many places, a number reads better with an exponent.
_MOST_DECIMALS = 8
_CAPITALS = "ROC AUC R2 D2 F1 Brier Jaccard Matthews Poisson Rand"
_METRIC_WORDS = {word.lower(): word for word in _CAPITALS.split()} | {
    "corrcoef": "correlation",
    "info": "information",
    "max": "largest",
    "ovo": "one-vs-one",
    "ovr": "one-vs-rest",
}


def percent(share: float) -> str:
    """Give one decimal, or more where a share would otherwise read as none."""
    text = f"{share:.1%}"
    return f"{100 * share:.1g}%" if share > 0 and text == "0.0%" else text


def counted(count: int, noun: str) -> str:
    """Give "1 row" or "1,200 rows"."""
    return f"{count:,} {noun}" if count == 1 else f"{count:,} {noun}s"


def number(value: float) -> str:
    return f"{value:,.0f}" if 1000 <= abs(value) < 1e15 else f"{value:.4g}"


def spell(kind: str, value: float) -> str:
    """Write a column's value. Dates are seconds since 1970, and durations seconds."""
    if math.isnan(value):
        return "none"
    if kind == "date" and math.isfinite(value):
        moment = np.datetime_as_string(np.datetime64(round(value), "s"), unit="m")
        return str(moment).replace("T", " ").removesuffix(" 00:00")
    if kind == "duration":
        for unit, seconds in _TIME_UNITS.items():
            if abs(value) >= 2 * seconds:
                return f"{number(value / seconds)} {unit}"
        return f"{number(value)} seconds"
    # Years are such values, and need neither a comma nor rounding.
    return f"{value:.6g}" if 1000 <= abs(value) < 10_000 else number(value)


def shorten(name: object, most: int) -> str:
    """Cut a long name in the middle, since names often differ only at one end."""
    text = str(name).replace("\n", " ")
    if len(text) <= most:
        return text
    return f"{text[: most // 2]}…{text[-((most - 1) // 2) :]}"


def first_few(shown: Sequence[object], total: int) -> str:
    """List some of `total` things, and count the others."""
    listed, n_more = ", ".join(map(str, shown)), total - len(shown)
    return f"{listed} and {n_more:,} more" if n_more else listed


def quote_columns(names: Iterable[object], most: int = 5) -> str:
    quoted = [f"`{name}`" for name in names]
    return first_few(quoted[:most], len(quoted))


def metric_words(name: str) -> tuple[str, int]:
    """Name a metric in words, with the sign that makes an error positive."""
    sign = -1 if name.startswith(("neg_", "negative ")) else 1
    name = name.removeprefix("neg_").removeprefix("negative ")
    if name in get_scorer_names() or f"neg_{name}" in get_scorer_names():
        words = name.replace("_score", "").split("_")
        name = " ".join(_METRIC_WORDS.get(word, word) for word in words)
    return name, sign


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
