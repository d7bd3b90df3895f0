"""Test rows that lie between training rows in time, when y follows time."""

from collections.abc import Hashable, Iterator
from dataclasses import replace
from functools import reduce

import numpy as np
import pandas as pd
from scipy.stats import rankdata

from ..._display.words import percent
from ..._findings.figures import Figure, chart, series
from ..._findings.finding import Certainty, Change, Finding
from ..._schemes.split import Split
from ..._statistics.ranks import ranks_of
from ..._table.dataset import Dataset
from ..._table.model import Column
from ..._table.times import Clock, is_evenly_spread
from ..columns import sample_rows
from ..kind import EXAMPLE_PAIRS, Cure, Evidence, NotJudged, Outcome
from ..rows import LEAST_ROWS, Rows
from ..shared import usable_rows
from ..snippets import column_of
from .entities import entities_of
from .held_out import name_of, unless_excused
from .moran import FOLDS, PILOT_ROWS, Line, additive_residuals, plain_residuals

_MOST_CLOCKS = 24
# A long table is judged by this many evenly spaced stretches, of as many rows.
_STRETCHES = 100
# Rows that lie within this share of the table from each other are close in time.
_CLOSE = 0.05
# In rows, on each side. Errors may last for a moment, or for long.
_REACHES = 2, 16


def look(split: Split, rng: np.random.Generator) -> Iterator[Outcome]:
    clocks = split.dataset.clocks[:_MOST_CLOCKS]
    if not any(clock.is_plausible for clock in clocks):
        yield NotJudged()
    ids = [e.column.name for e in split.derived(entities_of) if e.is_certain]
    found = [
        ((not finding.condition, clock.is_plausible, finding.effect), finding)
        for clock in clocks
        if not (clock.is_plausible and split.is_forward_in(clock.column.values))
        and not (clock.parts and {*clock.parts} <= {*split.accepted, *ids})
        and (finding := _look_along(clock, split, rng))
    ]
    # Several columns of dates mostly tell one story.
    if found:
        worst = max(found, key=lambda ranked: ranked[0])[1]
        if (outcome := unless_excused(worst, split)) is worst or not worst.condition:
            yield outcome


def _stretches(time: np.ndarray) -> np.ndarray:
    """Give the dated rows or, of a long table, runs of them that follow each other."""
    rows = np.flatnonzero(~np.isnan(time))
    if len(rows) <= _STRETCHES**2:
        return rows
    rows = np.random.default_rng(0).permutation(rows)
    starts = np.linspace(0, len(rows) - _STRETCHES, _STRETCHES, dtype=int)
    return rows[np.argsort(time[rows])[starts[:, None] + np.arange(_STRETCHES)].ravel()]


def _sampled_residuals(split: Split) -> tuple[np.ndarray, np.ndarray]:
    """One fit serves all the numbers that merely might be a time."""
    rows, rng = split.derived(usable_rows), np.random.default_rng(0)
    sample = sample_rows(np.arange(len(rows)), PILOT_ROWS, rng)
    return sample, additive_residuals(rows, sample)


def _line(clock: Clock, split: Split, without: list[Hashable]) -> Line:
    rows = split.derived(usable_rows)
    time = clock.column.values[rows.positions]
    if clock.is_plausible:
        sample = _stretches(time)
    else:
        sample, residuals = split.derived(_sampled_residuals)
        sample = sample[~np.isnan(time[sample])]
    places = rankdata(time[sample]).astype(int)
    periods = places * FOLDS // (len(sample) + 1)
    if len(sample) < LEAST_ROWS:
        residuals = np.zeros_like(rows.y)
    elif clock.sureness != "possible":
        residuals = additive_residuals(rows, sample, periods, without)
    elif clock.is_named:
        residuals = additive_residuals(rows, sample, places % FOLDS)
    # What may be a mere category, such as a month, hides nothing of a likely time.
    entities = split.derived(entities_of)
    known = (e.codes for e in entities if e.is_certain or not clock.is_plausible)
    return Line.of(residuals, sample, places, next(known, None))


def _wanders(line: Line) -> bool:
    """Whether errors agree all along, around any smooth curve, as a series' do."""
    width = _CLOSE * len(line.rows)
    around, rough = line.agreement(max(_REACHES[-1], int(width / 2))), 0 * line.values
    rough[around.rows] = around.own - around.linked
    rest = replace(line, values=rough).strongest(_REACHES)
    return rest.is_leak and rest.is_broad((rest.places // width).astype(int), 2)


def _between(line: Line, is_test: np.ndarray) -> np.ndarray:
    """Pair test rows with a training row, if some lie close before and after them."""
    order = np.argsort(line.places)
    rows, places = line.rows[order], line.places[order]
    train, test = np.flatnonzero(~is_test[rows]), np.flatnonzero(is_test[rows])
    before = np.searchsorted(places[train], places[test], "right") - 1
    after = np.searchsorted(places[train], places[test])
    ends = np.r_[places[train], np.nan]
    gaps = np.maximum(places[test] - ends[before], ends[after] - places[test])
    # The reach grows where training rows are few.
    kept = gaps * len(train) <= _REACHES[-1] / 2 * len(rows)
    return np.column_stack([rows[test[kept]], rows[train[before[kept]]]])


def _look_along(clock: Clock, split: Split, rng: np.random.Generator) -> Finding | None:
    """Test a clock. The less surely it is a time, the more its values must show."""
    rows, dataset, time = split.derived(usable_rows), split.dataset, clock.column.values
    is_date = clock.sureness != "possible"
    # Along a date a trend is a leak. A mere number stays in the pilot, as it may be a
    # quantity, whose smooth effect is none.
    dates = [n for c in dataset.clocks if c.sureness != "possible" for n in c.parts]
    dates += [c.name for c in rows.inputs if c.kind == "date"]
    without = dates if is_date else []
    line = _line(clock, split, without)
    if not (found := line.strongest(_REACHES)).is_leak:
        return None
    plain = replace(line, values=plain_residuals(rows, line.rows, without))
    pairs = _between(line, rows.is_test)
    share = len(pairs) / max(rows.is_test[line.rows].sum(), 1)
    if share < 1 / 4 or not (
        plain.agreement(found.reach).is_leak and line.crosses(rows.is_test, _REACHES)
    ):
        return None
    wanders = not is_date and _wanders(line)
    if not (is_date or wanders or (clock.is_named and is_evenly_spread(time))):
        return None
    is_evident = clock.is_certain or (wanders and clock.is_named)
    certainty: Certainty = "evident" if is_evident else "possible"

    def are_close(a: np.ndarray, b: np.ndarray) -> np.ndarray:
        ranks = ranks_of(clock.column).percentiles()
        return np.abs(ranks[a] - ranks[b]) <= _CLOSE

    name, start = name_of(clock), "Train on the rows without a time, and test"
    return Finding(
        kind="time",
        certainty=certainty if dataset.time is None else "demonstrated",
        condition="" if is_evident else f"new rows do not come later in {name}",
        title="Training rows from the future",
        columns=clock.parts,
        size=float(share),
        effect=found.harm,
        harm="A model can fill in y from the rows just before and after, so the score "
        "is too high for a forecast.",
        fact=f"In {name}, {percent(share)} of test rows lie between training rows, "
        f"which give away {percent(found.harm)} of what the other columns leave "
        "unexplained.",
        remedy=f"{start if clock.column.has_missing else 'Test'} on the latest rows. "
        "ForwardSplit makes such folds.",
        change=_change(clock, dataset),
        figures=(_figure(clock.column, line, rows),),
        pairs=rows.positions[sample_rows(pairs, EXAMPLE_PAIRS, rng)],
        evidence=Evidence(strength=found.explained, joins=are_close),
        cure=lambda: Cure(time=time, holds_for="later rows"),
    )


def _change(clock: Clock, dataset: Dataset) -> Change:
    name, has_gaps = clock.column.name, clock.column.has_missing
    parts = [column_of(dataset.as_passed.X[0], n) or repr(n) for n in clock.parts]
    values = reduce("1000.0 * ({}) + {}".format, parts or ["time"])
    if clock.level is not None:
        values = f"X.index.get_level_values({clock.level})"
    if not (clock.parsing or has_gaps):
        # A position would shift once the target is taken out.
        is_shifted = isinstance(name, int) and "target" in dataset.roles
        by_name = len(clock.parts) == 1 and not is_shifted
        return Change(keywords={"time": repr(name) if by_name else values})
    dates = f"pd.Series({values})"
    if clock.parsing.strip('format="').replace("%", "").isalpha():
        # Whole numbers have lost the leading zero of their day.
        width = len(pd.Timestamp(2021, 12, 12).strftime(clock.parsing.split('"')[1]))
        dates = f'pd.to_numeric({dates}).astype("Int64").astype("string")'
        dates += f".str.zfill({width})"
    if clock.parsing:
        dates = f"pd.to_datetime({dates}, {clock.parsing})"
    time = "dates.fillna(dates.dropna().min())" if has_gaps else "dates"
    setup = ["import pandas as pd", f"dates = {dates}"]
    return Change(keywords={"time": time}, setup=setup)


def _figure(column: Column, line: Line, rows: Rows) -> Figure:
    time = column.values[rows.positions[line.rows]] + column.offset
    errors, is_test = line.values[line.rows], rows.is_test[line.rows]
    errors = errors[:, errors.var(axis=0).argmax()]
    return chart(
        "Test rows lie between training rows in time",
        [
            series("training rows", time[~is_test], errors[~is_test], role="train"),
            series("test rows", time[is_test], errors[is_test]),
        ],
        x_label="time" if column.name is None else str(column.name),
        y_label="unexplained y",
        x_kind="date" if column.kind == "date" else "number",
    )
