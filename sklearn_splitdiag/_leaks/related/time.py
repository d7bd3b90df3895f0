"""Test rows that lie between training rows in time, when y follows time."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import pandas as pd

from ..._display.words import percent
from ..._findings.figures import Figure, chart, series
from ..._findings.finding import Finding
from ..._schemes.split import Split
from ..._statistics.ranks import Ranks, ranks_of
from ..._table.dataset import Dataset
from ..._table.times import Clock, is_evenly_spread, read_clocks
from ..columns import sample_rows
from ..folds import is_forward
from ..kind import EXAMPLE_PAIRS, Condition, Cure, Evidence, NotJudged, Outcome
from ..rows import LEAST_ROWS
from ..snippets import column_of, split_again
from .entities import entities_of
from .held_out import name_of, unless_excused
from .moran import (
    FOLDS,
    LEAST_BREADTH,
    MOST_LINKS,
    PILOT_ROWS,
    Agreement,
    Line,
    pilot_of,
)

_MOST_CLOCKS = 24
# A long table is judged by this many evenly spaced stretches, of as many rows.
_STRETCHES = 100
# Rows that lie within this share of the table from each other are close in time.
_CLOSE = 0.05


@dataclass(frozen=True, eq=False)
class Drift:
    """A clock along which the errors of rows within `reach` of each other agree."""

    clock: Clock
    line: Line
    reach: int
    residuals: np.ndarray
    agreement: Agreement
    is_certain: bool


def look(split: Split, rng: np.random.Generator) -> Iterator[Outcome]:
    clocks = split.dataset.derived(read_clocks)[:_MOST_CLOCKS]
    if not any(clock.is_certain for clock in clocks):
        yield NotJudged()
    is_test = split.derived(pilot_of).rows.is_test
    drifts = [
        drift
        for clock in clocks
        if not is_forward(clock.column.values, split)
        and (drift := _drift(clock, split))
        and len(_between(drift.line, is_test)) >= is_test[drift.line.rows].sum() / 4
        and drift.line.crosses(drift.residuals, is_test, drift.reach)
    ]
    if drifts:
        # Several columns of dates mostly tell one story.
        drift = max(
            drifts,
            key=lambda d: (d.is_certain, d.clock.is_named, d.agreement.explained),
        )
        finding = _finding(drift, split, rng)
        outcome = unless_excused(finding, split)
        yield (
            outcome
            if drift.is_certain or outcome is not finding
            else Condition(name_of(drift.clock))
        )


def _stretches(time: np.ndarray) -> np.ndarray:
    """Give the dated rows or, of a long table, runs of them that follow each other."""
    rows = np.flatnonzero(~np.isnan(time))
    if len(rows) <= _STRETCHES**2:
        return rows
    rows = np.random.default_rng(0).permutation(rows)
    starts = np.linspace(0, len(rows) - _STRETCHES, _STRETCHES, dtype=int)
    return rows[
        np.argsort(time[rows])[np.add.outer(starts, np.arange(_STRETCHES)).ravel()]
    ]


def _sampled_residuals(split: Split) -> tuple[np.ndarray, np.ndarray]:
    pilot = split.derived(pilot_of)
    everyone = np.arange(len(pilot.rows))
    sample = sample_rows(everyone, 2 * PILOT_ROWS, np.random.default_rng(0))
    return sample, pilot.residuals(sample)


def _drift(clock: Clock, split: Split) -> Drift | None:
    """Test a clock. The less surely it is a time, the more its values must show."""
    pilot, is_date = split.derived(pilot_of), clock.sureness != "possible"
    rows, values = pilot.rows, clock.column.values
    if is_date or clock.is_named:
        sample = _stretches(values[rows.positions])
    else:
        sample, residuals = split.derived(_sampled_residuals)
        sample = sample[~np.isnan(values[rows.positions[sample]])]
    if len(sample) < LEAST_ROWS:
        return None
    places = Ranks(values[rows.positions[sample]]).average()
    known = next((each.codes for each in split.derived(entities_of)), None)
    line = Line.of(sample, places, known)
    dates = []
    if is_date:
        clocks = split.dataset.derived(read_clocks)
        dates = [n for c in clocks if c.sureness != "possible" for n in c.parts]
        dates += [c.name for c in rows.inputs if c.kind == "date"]
        residuals = pilot.residuals(
            sample, line.places * FOLDS // (len(sample) + 1), dates
        )
    elif clock.is_named:
        # It may be a mere quantity, whose smooth effect is no leak.
        residuals = pilot.residuals(sample)
    options = {
        k: line.agreement(residuals, k) for k in (2, MOST_LINKS // 2, 2 * MOST_LINKS)
    }
    reach, found = max(options.items(), key=lambda option: option[1].correlation)
    if not found.is_leak:
        return None
    if not line.agreement(pilot.plain_residuals(sample, dates), reach).is_leak:
        return None
    if is_date:
        return Drift(clock, line, reach, residuals, found, clock.is_certain)
    # A series wanders all along. A curve that the pilot has missed is smooth or a step.
    around = line.agreement(residuals, max(MOST_LINKS, int(_CLOSE / 2 * len(sample))))
    rough = np.zeros_like(residuals)
    rough[around.rows] = around.own - around.linked
    rest = max((line.agreement(rough, k) for k in options), key=lambda a: a.correlation)
    stretch = np.zeros(len(rows), dtype=int)
    stretch[sample] = line.places / (_CLOSE * len(sample))
    wanders = rest.is_leak and rest.breadth(stretch) >= 2 * LEAST_BREADTH
    if not (wanders or (clock.is_named and is_evenly_spread(values))):
        return None
    return Drift(clock, line, reach, residuals, found, wanders and clock.is_named)


def _between(line: Line, is_test: np.ndarray) -> np.ndarray:
    """Pair test rows with a training row, if some lie close before and after them."""
    order = np.argsort(line.places)
    rows, places = line.rows[order], line.places[order]
    train, test = np.flatnonzero(~is_test[rows]), np.flatnonzero(is_test[rows])
    # The reach grows where training rows are few.
    reach = MOST_LINKS / 2 * len(rows) / max(len(train), 1)
    before = np.searchsorted(places[train], places[test], "right") - 1
    after = np.searchsorted(places[train], places[test])
    ends = np.r_[places[train], np.nan]
    kept = np.minimum(places[test] - ends[before], ends[after] - places[test]) <= reach
    return np.column_stack([rows[test[kept]], rows[train[before[kept]]]])


def _finding(drift: Drift, split: Split, rng: np.random.Generator) -> Finding:
    clock, found, rows = drift.clock, drift.agreement, split.derived(pilot_of).rows
    time, pairs = clock.column.values, _between(drift.line, rows.is_test)
    share = len(pairs) / rows.is_test[drift.line.rows].sum()

    def are_close(a: np.ndarray, b: np.ndarray) -> np.ndarray:
        ranks = ranks_of(clock.column).percentiles()
        return np.abs(ranks[a] - ranks[b]) <= _CLOSE

    start = (
        "Train on the rows without a time, and test" if np.isnan(time).any() else "Test"
    )
    return Finding(
        kind="time",
        title="Training rows from the future",
        columns=clock.parts,
        size=float(share),
        effect=found.harm,
        harm="A model can fill in y from the rows just before and after, so the score "
        "is too high for a forecast.",
        fact=f"In {name_of(clock)}, {percent(share)} of test rows lie between training "
        f"rows, which give away {percent(found.harm)} of what the other columns leave "
        "unexplained.",
        remedy=f"{start} on the latest rows. ForwardSplit makes such folds.",
        code=_code(clock, split.dataset, bool(clock.parts)),
        figures=(_figure(drift, split),),
        pairs=rows.positions[sample_rows(pairs, EXAMPLE_PAIRS, rng)],
        evidence=Evidence(strength=found.explained, joins=are_close),
        cure=lambda: Cure(time=time, holds_for="later rows"),
    )


def _code(clock: Clock, dataset: Dataset, is_column: bool) -> str:
    name, has_gaps = clock.column.name, clock.column.has_missing
    if clock.level is not None:
        values = f"X.index.get_level_values({clock.level})"
    elif is_column:
        spelled = column_of(dataset.inputs.X[0], name)
        # A position would shift once the target is taken out.
        is_shifted = isinstance(name, int) and "target" in dataset.roles
        needs_values = clock.parsing or has_gaps or is_shifted
        values = spelled if spelled and needs_values else repr(name)
    else:
        values = "time"
    if not (clock.parsing or has_gaps):
        return split_again(dataset, f"time={values}")
    dates = f"pd.Series({values})"
    if clock.parsing.strip('format="').replace("%", "").isalpha():
        # Whole numbers have lost the leading zero of their day.
        width = len(pd.Timestamp(2021, 12, 12).strftime(clock.parsing.split('"')[1]))
        dates = f'pd.to_numeric({dates}).astype("Int64").astype("string")'
        dates += f".str.zfill({width})"
    if clock.parsing:
        dates = f"pd.to_datetime({dates}, {clock.parsing})"
    time = "dates.fillna(dates.dropna().min())" if has_gaps else "dates"
    split = split_again(dataset, f"time={time}")
    return f"import pandas as pd\ndates = {dates}\n{split}"


def _figure(drift: Drift, split: Split) -> Figure:
    rows, column = split.derived(pilot_of).rows, drift.clock.column
    order = drift.line.rows
    time = column.values[rows.positions[order]] + column.offset
    errors, is_test = drift.residuals[order], rows.is_test[order]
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
