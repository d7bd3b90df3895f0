"""Test rows that lie between training rows in time, when y follows time."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from ..._display.words import percent
from ..._findings.figures import Figure, chart, series
from ..._findings.finding import Finding
from ..._schemes.split import Split
from ..._statistics.ranks import ranks_of
from ..._table.dataset import Dataset
from ..._table.times import Clock
from ..columns import sample_rows
from ..folds import is_forward
from ..kind import EXAMPLE_PAIRS, Cure, Evidence, NotJudged, Outcome
from ..rows import LEAST_ROWS
from ..snippets import column_of, split_again
from .clocks import clocks, name_of
from .entities import leaking_entities
from .held_out import unless_excused
from .moran import MOST_LINKS, Agreement, Links, agreement
from .residuals import FOLDS, PILOT_ROWS, pilot_of

# A long table is judged by evenly spaced stretches of this many rows.
_STRETCH_ROWS = 200
# A test row with no training row this many rows away lies in a held-out period.
_REACH = 10
# Rows that lie within this share of the table from each other are close in time.
_CLOSE = 0.05


def look(split: Split, rng: np.random.Generator) -> Iterator[Outcome]:
    if not (candidates := split.dataset.derived(clocks)):
        yield NotJudged()
    found = [
        finding
        for clock in candidates
        if not is_forward(clock.column.values, split)
        and (finding := _look_along(clock, split, rng))
    ]
    # Several columns of dates mostly tell one story.
    if found:
        yield unless_excused(max(found, key=lambda f: f.evidence.strength), split)


def _in_order(time: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Order the dated rows in time, and those of one time at random."""
    order = rng.permutation(np.flatnonzero(~np.isnan(time)))
    order = order[np.argsort(time[order])]
    if len(order) <= PILOT_ROWS:
        return order
    count = PILOT_ROWS // _STRETCH_ROWS
    starts = np.linspace(0, len(order) - _STRETCH_ROWS, count, dtype=int)
    return order[(starts[:, None] + np.arange(_STRETCH_ROWS)).ravel()]


def links_in_time(order: np.ndarray, is_test: np.ndarray) -> Links:
    """Link each test row to the training rows just after and before it, by turns."""
    train, test = np.flatnonzero(~is_test[order]), np.flatnonzero(is_test[order])
    turns = np.arange(MOST_LINKS)
    places = np.searchsorted(train, test)[:, None] + np.where(
        turns % 2, -1 - turns // 2, turns // 2
    )
    exists = (places >= 0) & (places < len(train))
    others = train[np.where(exists, places, 0)]
    gaps = np.abs(others[:, :2] - test[:, None]).min(axis=1)
    # The reach grows where training rows are few.
    is_between = exists[:, :2].all(axis=1) & (gaps <= _REACH * len(order) / len(train))
    return Links(order[test], order[others]).keeping(exists & is_between[:, None])


def _look_along(clock: Clock, split: Split, rng: np.random.Generator) -> Finding | None:
    pilot = split.derived(pilot_of)
    rows, time = pilot.rows, clock.column.values
    order = _in_order(time[rows.positions], rng)
    n_test = rows.is_test[order].sum()
    if len(order) < LEAST_ROWS or n_test in (0, len(order)):
        return None
    links = links_in_time(order, rows.is_test)
    if (share := len(links) / n_test) < 0.25:
        return None
    if clock.is_certain:
        dates = [c.name for c in rows.inputs if c.kind == "date"]
        dates += [c.column.name for c in split.dataset.derived(clocks)]
        periods = np.arange(len(order)) * FOLDS // len(order)
        residuals = pilot.residuals(order, periods, without=dates)
    else:
        # It may be a mere quantity, whose smooth effect is no leak.
        residuals = pilot.residuals(order)
    found = agreement(residuals, links.between(split.derived(leaking_entities)))
    if not found.is_leak(rng):
        return None

    def are_close(a: np.ndarray, b: np.ndarray) -> np.ndarray:
        ranks = ranks_of(clock.column).percentiles()
        return np.abs(ranks[a] - ranks[b]) <= _CLOSE

    dataset, name = split.dataset, name_of(clock)
    is_column = clock.level is None and (
        dataset.time is None or "time" in dataset.roles
    )
    shown = np.sort(sample_rows(np.arange(len(found.links)), EXAMPLE_PAIRS, rng))
    start = (
        "Train on the rows without a time, and test" if np.isnan(time).any() else "Test"
    )
    return Finding(
        kind="time",
        title="Training rows from the future",
        columns=(clock.column.name,) if is_column else (),
        size=float(share),
        effect=found.harm,
        harm="A model can fill in y from the rows just before and after, so the score "
        "is too high for a forecast.",
        fact=f"In {name}, {percent(share)} of test rows lie between training rows, "
        f"which give away {percent(found.harm)} of what the other columns leave "
        "unexplained.",
        remedy=f"{start} on the latest rows. ForwardSplit makes such folds.",
        code=_code(clock, dataset, is_column),
        figures=(_figure(clock, found, order, split),),
        pairs=rows.positions[found.links.pairs[shown]],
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


def _figure(clock: Clock, found: Agreement, order: np.ndarray, split: Split) -> Figure:
    rows, column = split.derived(pilot_of).rows, clock.column
    time = column.values[rows.positions[order]] + column.offset
    errors, is_test = found.residuals[order], rows.is_test[order]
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
