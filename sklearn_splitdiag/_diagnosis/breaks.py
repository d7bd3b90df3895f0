"""Say what broke in a series: how much, from when, and what to do."""

from collections.abc import Hashable
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
from scipy.stats import ks_2samp, rankdata

from .._display.words import percent, spell
from .._schemes.forward import spell_time
from .._schemes.layout import Pair
from .._table.model import Column, Table
from .measures import Series
from .placebo import Cuts, Jump

_IF_REAL = "If the change is real, expect a model of the earlier rows to suffer."
_SOURCE = f"Check what changed in how it is collected or joined. {_IF_REAL}"
_FILLED = f"Check for a default value, a filled gap or a stuck source. {_IF_REAL}"
_UNITS = f"Check its units and its preprocessing. {_IF_REAL}"
_CHECKS = {
    "missing": "missing",
    "level": "location",
    **dict.fromkeys(["size", "steps"], "spread"),
    **dict.fromkeys(["zero", "value", "repeats", "extreme"], "distribution"),
}
# A smaller KS distance is not worth a note, however many rows show it.
_LEAST_DRIFT, _TOLD_DRIFTS = 0.1, 3
# A later start must fit clearly better, or chance would move a break off the cut.
_NEARLY = 0.85


@dataclass(frozen=True)
class Break:
    """A finding. `size` is roughly the share of test rows that would have to change.

    It is infinite for what no tolerance excuses.
    """

    check: str
    column: Hashable
    effect: float
    size: float
    pvalue: float
    fact: str
    remedy: str

    @property
    def message(self) -> str:
        return f"{self.fact} {self.remedy}".strip()


def check_of(measure: str, column: Column) -> str:
    """Name the audit's check that a measure is filed under."""
    if measure == "large":
        # A column on both sides of zero can grow tenfold and keep its mean.
        return "spread" if np.fmin.reduce(column.values) < 0 else "location"
    return "levels" if measure == "value" and column.has_levels else _CHECKS[measure]


def describe(series: Series, measure: str, jump: Jump, time: Column) -> Break:
    """Compare the windows of a jump, in the column's own terms. It has no p-value."""
    cuts, column = series.cuts, series.column
    check = check_of(measure, column)
    if check in ("location", "spread"):
        values = _amounts(series, measure)
        jump = _at_onset(jump, cuts, rankdata(values, nan_policy="omit"))
        effect, size, after, before = _compare_amounts(column, measure, values, jump)
        remedy = _UNITS
    else:
        marked, what, remedy = _marked(series, measure, jump)
        jump = _at_onset(jump, cuts, marked)
        shares = marked[jump.after].mean(), marked[jump.before].mean()
        effect = float(shares[0] - shares[1])
        size = np.inf if measure == "extreme" else abs(effect)
        after, before = f"{what} in {percent(shares[0])} of", f"{percent(shares[1])} of"
    moment = spell_time(time, cuts.times[jump.after.start])
    if time.kind == "number":
        moment = f"{time.name} {moment}"
    place = f"At the cut ({moment})"
    if jump.after.start > cuts.first_test:
        place = f"Inside the test period, near {moment}"
    fact = (
        f"{place}, `{column.name}` {after} the next {_rows(jump.after)}, against "
        f"{before} the {_rows(jump.before)} before. That stands out among earlier cuts."
    )
    reach = (len(cuts.times) - jump.after.start) / cuts.n_test
    return Break(check, column.name, effect, size * reach, np.nan, fact, remedy)


def describe_drift(
    table: Table, distances: pd.Series, sides: Pair, explained: set[Hashable]
) -> list[str]:
    """Name the columns that differ most between the sides, though none has broken."""
    # Kolmogorov's tail at 5%, summed over the columns.
    scale = sum(1 / len(rows) for rows in sides)
    chance = np.sqrt(scale * np.log(40 * max(len(distances), 1)) / 2)
    far = distances[distances > max(chance, _LEAST_DRIFT)].sort_values(ascending=False)
    names = [name for name in far.index if name not in explained]
    told = []
    for name in names[:_TOLD_DRIFTS]:
        column, words = table.column(name), f"KS distance {far.at[name]:.2g}"
        present = [column.values[r][np.isfinite(column.values[r])] for r in sides]
        if not column.has_levels and all(map(len, present)):
            train, test = (_written(column, np.median(side)) for side in present)
            words += f"; the median goes from {train} to {test}" * (train != test)
        told.append(f"{name!r} ({words})")
    more = f" and {len(names) - len(told):,} more" * (len(names) > len(told))
    note = (
        f"Drift from training to test, with no break found: {', '.join(told)}{more}. "
        "That is ordinary in a series, and the test score includes its cost."
    )
    return [note] if told else []


def _at_onset(jump: Jump, cuts: Cuts, scores: np.ndarray) -> Jump:
    """Move a jump to where it starts. A window at the end may begin well before."""
    start, stop = jump.after.start, jump.after.stop
    if stop < len(scores):
        return jump
    before = scores[jump.before][~np.isnan(scores[jump.before])]
    excess = np.nan_to_num(scores[jump.after] - before.sum() / max(len(before), 1))
    evidence = np.cumsum(excess[::-1])[::-1] ** 2 / np.arange(len(excess), 0, -1)
    if evidence[0] >= _NEARLY * evidence.max():
        return jump
    onset = max(int(cuts.date_starts[cuts.date[start + evidence.argmax()]]), start)
    return replace(
        jump, before=slice(jump.before.start, onset), after=slice(onset, stop)
    )


def _rows(window: slice) -> str:
    count = window.stop - window.start
    return f"{count:,} rows" if count > 1 else "row"


def _written(column: Column, value: float) -> str:
    if not column.has_levels:
        return spell(column.kind, value + column.offset)
    label = column.levels[int(value)]
    return repr(label.item() if isinstance(label, np.generic) else label)


def _marked(series: Series, measure: str, jump: Jump) -> tuple[np.ndarray, str, str]:
    """Give the rows whose share jumped, what they are, and the remedy."""
    if measure == "missing":
        return ~series.present, "is missing", _SOURCE
    if measure == "repeats":
        return series.repeats, "repeats a value of the time step before", _FILLED
    if measure == "extreme":
        marked = series.beyond(measure)
        last = series.values[np.flatnonzero(marked[: jump.after.stop])[-1]]
        far = _written(series.column, last)
        what = f"is as far out as {far}, over ten times any earlier value,"
        return marked, what, "Check it for sentinels, and for other units."
    value = 0.0
    if measure == "value":
        width = series.common.max() + 1
        after, before = (
            np.bincount(series.common[rows], minlength=width) / (rows.stop - rows.start)
            for rows in (jump.after, jump.before)
        )
        # Of a rise and a fall of one size, the rise says more.
        code = 1 + np.abs(after - before + 1e-9)[1:].argmax()
        value = series.values[(series.common == code).argmax()]
    remedy = _SOURCE if series.column.has_levels else _FILLED
    return series.values == value, f"is {_written(series.column, value)}", remedy


@np.errstate(all="ignore")
def _amounts(series: Series, measure: str) -> np.ndarray:
    """Give what jumped: the values, their steps, or their distances from zero."""
    values = series.values
    if measure == "steps":
        return np.abs(values - series.cuts.previous_mean(values))
    return values if check_of(measure, series.column) == "location" else np.abs(values)


@np.errstate(all="ignore")
def _compare_amounts(
    column: Column, measure: str, values: np.ndarray, jump: Jump
) -> tuple[float, float, str, str]:
    """Give the effect, the size, and words for after and before."""
    windows = values[jump.after], values[jump.before]
    present = (side[~np.isnan(side)] for side in windows)
    sides = [side if len(side) else np.zeros(1) for side in present]
    size = float(ks_2samp(*sides, method="asymp").statistic)
    after, before = (side.mean() for side in sides)
    if check_of(measure, column) == "location":
        unit = 1 if column.kind == "number" else 86_400
        words = (
            f"averages {_written(column, after)} in",
            f"{_written(column, before)} in",
        )
        return float(after - before) / unit, size, *words
    kind = "number" if column.kind == "number" else "duration"
    what = "moves by {}" if measure == "steps" else "is {} from zero"
    words = (
        f"{what.format(spell(kind, after))} on average in",
        f"{spell(kind, before)} in",
    )
    return float(after / before), size, *words
