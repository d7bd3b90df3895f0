"""Say what broke in a series: how much, from when, and what to do."""

from collections.abc import Hashable
from dataclasses import replace

import numpy as np
import pandas as pd
from scipy.stats import ks_2samp

from ..._display.words import counted, percent, spell
from ..._findings.figures import Figure, chart, series
from ..._findings.finding import Finding
from ..._schemes.earlier_cuts import EarlierCuts
from ..._schemes.forward import spell_time
from ..._schemes.split import Split
from ..._statistics.ranks import Ranks
from ..._table.model import Column
from .jumps import Jump
from .measures import TimeSeries

_HARM = "A sudden change in the data may have moved the score."
_IF_REAL = "If the change is real, expect a model of the earlier rows to suffer."
_SOURCE = f"Check what changed in how it is collected. {_IF_REAL}"
_FILLED = f"Check for a default value, a filled gap or a stuck source. {_IF_REAL}"
_PREPARED = f"Check what changed in how it is measured or prepared. {_IF_REAL}"
# The shares and means in a figure are taken over this many stretches of time.
_DRAWN_STRETCHES = 100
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


def check_of(measure: str, column: Column) -> str:
    """Name the audit's check that a measure is filed under."""
    if measure == "large":
        # A column on both sides of zero can grow tenfold and keep its mean.
        return "spread" if np.fmin.reduce(column.values) < 0 else "location"
    return "levels" if measure == "value" and column.has_levels else _CHECKS[measure]


def describe_break(ordered: TimeSeries, measure: str, jump: Jump) -> Finding:
    """Compare the windows of a jump, in the column's own terms.

    The size is about the share of test rows that would have to change. It is infinite
    for what no tolerance excuses.
    """
    cuts, column, time = ordered.cuts, ordered.column, ordered.cuts.time
    check = check_of(measure, column)
    if check in ("location", "spread"):
        values = _measured(ordered, measure)
        jump = _at_onset(jump, cuts, Ranks(values).average())
        effect, size, after, before = _compare_means(column, measure, values, jump)
        remedy, figure = _PREPARED, over_time(cuts, ordered.values, str(column.name))
    else:
        marked, what, remedy = _marked(ordered, measure, jump)
        jump = _at_onset(jump, cuts, marked)
        shares = marked[jump.after].mean(), marked[jump.before].mean()
        effect = float(shares[0] - shares[1])
        size = np.inf if measure == "extreme" else abs(effect)
        after, before = f"{what} in {percent(shares[0])} of", f"{percent(shares[1])} of"
        figure = over_time(cuts, marked, f"Share that {what.partition(',')[0]}")
    moment = spell_time(time, cuts.times[jump.after.start])
    if time.kind == "number":
        moment = f"{time.name} {moment}"
    place = f"Where the test rows begin ({moment})"
    if jump.after.start > cuts.first_test:
        place = f"Inside the test period, near {moment}"
    return Finding(
        kind=check,
        title="A sudden change",
        columns=(column.name,),
        harm=_HARM,
        fact=f"{place}, `{column.name}` {after} the next {_rows(jump.after)}, against "
        f"{before} the {_rows(jump.before)} before. No earlier change comes close.",
        remedy=remedy,
        effect=effect,
        size=size * (len(cuts.times) - jump.after.start) / cuts.n_test,
        figures=(figure | {"title": f"{column.name} over time"},),
    )


def over_time(cuts: EarlierCuts, values: np.ndarray, label: str) -> Figure:
    """Draw the mean of values in time order, in each short stretch of either side."""
    rows = pd.DataFrame({"time": cuts.times + cuts.time.offset, "value": values})
    step = max(len(rows) // _DRAWN_STRETCHES, 1)
    layers = []
    for name, role, side in (
        ("training rows", "train", rows[: cuts.first_test]),
        ("test rows", "test", rows[cuts.first_test :]),
    ):
        means = side.groupby(np.arange(len(side)) // step).mean()
        layers.append(series(name, means["time"], means["value"], role=role))  # type: ignore[arg-type]
    kind = "date" if cuts.time.kind == "date" else "number"
    return chart("", layers, x_label=str(cuts.time.name), y_label=label, x_kind=kind)


def describe_drift(
    split: Split, distances: pd.Series, explained: set[Hashable]
) -> list[str]:
    """Name the columns that differ most between the sides, though none has broken."""
    sides = split.train, split.test
    # Kolmogorov's tail at 5%, summed over the columns.
    scale = sum(1 / len(rows) for rows in sides)
    chance = np.sqrt(scale * np.log(40 * max(len(distances), 1)) / 2)
    far = distances[distances > max(chance, _LEAST_DRIFT)].sort_values(ascending=False)
    if not (names := [name for name in far.index if name not in explained]):
        return []
    told = []
    for name in names[:_TOLD_DRIFTS]:
        column, medians = split.dataset.table.column(name), ""
        present = [column.values[r][np.isfinite(column.values[r])] for r in sides]
        if not column.has_levels and all(map(len, present)):
            train, test = (_written(column, np.median(side)) for side in present)
            medians = f" (median from {train} to {test})" if train != test else ""
        told.append(f"`{name}`{medians}")
    if len(names) > len(told):
        told.append(f"and {len(names) - len(told):,} more")
    return [
        "The score includes the cost of gradual drift, which is ordinary in a series: "
        f"{', '.join(told)}. Expect to refit the model as time passes."
    ]


def _at_onset(jump: Jump, cuts: EarlierCuts, scores: np.ndarray) -> Jump:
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
    return counted(count, "row") if count > 1 else "row"


def _written(column: Column, value: float) -> str:
    if not column.has_levels:
        return spell(column.kind, value + column.offset)
    label = column.levels[int(value)]
    return repr(label.item() if isinstance(label, np.generic) else label)


def _marked(
    ordered: TimeSeries, measure: str, jump: Jump
) -> tuple[np.ndarray, str, str]:
    """Give the rows whose share jumped, what they are, and the remedy."""
    if measure == "missing":
        return ~ordered.present, "is missing", _SOURCE
    if measure == "repeats":
        return ordered.repeats, "repeats a value of the time step before", _FILLED
    if measure == "extreme":
        marked = ordered.beyond(measure)
        last = ordered.values[np.flatnonzero(marked[: jump.after.stop])[-1]]
        far = _written(ordered.column, last)
        what = f"is as far out as {far}, over ten times any earlier value,"
        return marked, what, "Check it for codes for missing, and for other units."
    value = 0.0
    if measure == "value":
        width = ordered.common.max() + 1
        after, before = (
            np.bincount(ordered.common[rows], minlength=width)
            / (rows.stop - rows.start)
            for rows in (jump.after, jump.before)
        )
        # Of a rise and a fall of one size, the rise says more.
        code = 1 + np.abs(after - before + 1e-9)[1:].argmax()
        value = ordered.values[(ordered.common == code).argmax()]
    remedy = _SOURCE if ordered.column.has_levels else _FILLED
    return ordered.values == value, f"is {_written(ordered.column, value)}", remedy


@np.errstate(all="ignore")
def _measured(ordered: TimeSeries, measure: str) -> np.ndarray:
    """Give what jumped: the values, their steps, or their distances from zero."""
    values = ordered.values
    if measure == "steps":
        return np.abs(values - ordered.cuts.previous_mean(values))
    return values if check_of(measure, ordered.column) == "location" else np.abs(values)


@np.errstate(all="ignore")
def _compare_means(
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
