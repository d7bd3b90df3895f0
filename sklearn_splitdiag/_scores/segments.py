"""A score within segments of the rows: those that are named, or the weakest."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from .._display.words import spell
from .._exceptions import ignoring_warnings
from .._limits import SEGMENTS
from .._schemes.split import Split
from .._table import containers
from .._table.dataset import Dataset
from .._table.kinds import read_column
from .._table.lookup import find_cells, is_one_name, names_columns, sides_of
from .._table.model import Column
from .intervals import FEW_ROWS, Score
from .metrics import as_matrix
from .predictions import Predictions
from .ranking import DIFFERENCES

COLUMNS = ["segment", "rows", "score", "low", "high", *DIFFERENCES]


@dataclass(frozen=True, eq=False)
class Segment:
    """The rows of a dataset that meet a condition. `shrinkage` is a search's luck."""

    text: str
    holds: np.ndarray
    shrinkage: float = 0.0


def read_by(by: Any, dataset: Dataset) -> list[Segment] | bool:
    """Give the segments of the columns in `by`, or else whether to search."""
    if by is None or isinstance(by, bool | np.bool_):
        return bool(by)
    inputs = dataset.as_passed
    if names_columns(by, inputs):
        found = [
            find_cells(key, inputs, "by")
            for key in ([by] if is_one_name(by, inputs) else by)
        ]
    else:
        if isinstance(by, Mapping):
            by = pd.DataFrame({name: np.asarray(values) for name, values in by.items()})
        is_pair = (
            isinstance(by, tuple | list)
            and len(by) == len(inputs.X) == 2
            and np.ndim(by[0])
        )
        if len(inputs.X) == 2 and not is_pair:
            # Only the test rows are scored, so values for those alone will do.
            containers.check_rows(by, "by", inputs.sizes[1], "X_test")
            by = containers.take_rows(by, np.zeros(inputs.sizes[0], int)), by
        sides = [
            containers.as_columns(side, "by") for side in sides_of(by, inputs, "by")
        ]
        own = getattr(by[0] if len(sides) > 1 else by, "name", "")
        found = [
            (
                parts[0][0]
                if len(sides[0]) > 1 or isinstance(parts[0][0], str)
                else own or "",
                [c for _, c in parts],
            )
            for parts in zip(*sides, strict=True)
        ]
    segments = [
        one
        for name, cells in found
        for one in _named(read_column(name, cells), dataset)
    ]
    SEGMENTS.check(len(segments), "by")
    return segments


def spell_value(column: Column, value: float) -> str:
    if column.has_levels:
        return str(column.levels[int(value)])
    return spell(column.kind, value + column.offset)


def rounded_cuts(column: Column, rows: np.ndarray, shares: Any) -> np.ndarray:
    """Cut a column at quantiles, rounded so that the text gives the very same rows."""
    values = column.values[rows]
    if not (values := values[np.isfinite(values)]).size:
        return values
    cuts = np.quantile(values, shares, method="lower")
    if column.kind == "number" and not column.offset:
        cuts = np.array([float(spell("number", cut).replace(",", "")) for cut in cuts])
    return np.unique(cuts[(cuts >= values.min()) & (cuts < values.max())])


def _named(column: Column, dataset: Dataset) -> Iterator[Segment]:
    values, name = column.values, str(column.name)
    distinct = np.unique(values[~np.isnan(values)])
    if column.has_levels or len(distinct) <= FEW_ROWS or column.holds_classes:
        SEGMENTS.check(len(distinct), "by")
        if column.has_levels:
            places = (
                column.ranks
                if column.ranks is not None
                else np.argsort(np.argsort(column.levels.astype(str)))
            )
            distinct = distinct[np.argsort(places[distinct.astype(int)])]
        for value in distinct:
            text = spell_value(column, value)
            yield Segment(f"{name} = {text}" if name else text, values == value)
    else:
        tested = np.arange(dataset.n_rows)[-dataset.inputs.sizes[-1] :]
        cuts, name = rounded_cuts(column, tested, [0.25, 0.5, 0.75]), name or "value"
        for low, high in zip([-np.inf, *cuts], [*cuts, np.inf], strict=True):
            text = (
                f"{name} <= {spell_value(column, high)}"
                if high < np.inf
                else f"{name} > {spell_value(column, low)}"
            )
            if -np.inf < low and high < np.inf:
                text = f"{spell_value(column, low)} < {text}"
            yield Segment(text, ((values > low) | (low == -np.inf)) & (values <= high))
    if column.has_missing:
        yield Segment(f"{name} is missing" if name else "missing", np.isnan(values))


def _within(score: Score, holds: np.ndarray, *, alike: bool = False) -> Score | None:
    """Score some of the test rows as one sample, unless they are too few to tell.

    If they are taken to be `alike` the others, those show the tail that they may lack.
    """
    predictions, pooled = score.predictions, score.pooled
    chosen = np.flatnonzero(holds[predictions.stacked])
    if pooled is None or np.count_nonzero(holds[predictions.rows]) < FEW_ROWS:
        return None
    rows, dataset = predictions.stacked[chosen], predictions.dataset
    if dataset.groups is not None and (
        predictions.forecasts_known_groups or not np.ptp(dataset.groups[0][rows])
    ):
        # The score is then for these very groups, which are no sample of others.
        dataset = replace(dataset, inputs=replace(dataset.inputs, groups=None))
    if dataset.time is None and predictions.is_forward:
        dataset = replace(dataset, time=Column("time", "number", predictions.time))
    y = predictions.y_of(rows)
    outputs = replace(pooled.replay.outputs.take(chosen), elsewhere={})
    others = np.flatnonzero(~holds[predictions.stacked]) if alike else rows[:0]
    if len(others):
        outputs = replace(
            outputs, elsewhere={"train": pooled.replay.outputs.take(others)}
        )
    split = Split(dataset, predictions.stacked[others], rows)
    part = Score(Predictions([split], {0: [{"": [outputs]}]}), [outputs])
    known = part.known
    needs_both = (
        known.metric.is_by_class
        if known
        else outputs.classes is not None or bool(score.known)
    )
    is_uniform = (
        y is not None and needs_both and len(pd.unique(as_matrix(y).ravel())) == 1
    )
    return None if is_uniform or not np.isfinite(part.score) else part


def segments_frame(
    score: Score, segments: Sequence[Segment], confidence: float
) -> pd.DataFrame:
    """Score each segment and the other rows. The differences hold all together.

    A difference's ends combine the two scores' own, which keeps their skew (Zou and
    Donner's method).
    """
    tested = score.predictions.rows
    segments = [one for one in segments if one.holds[tested].any()]
    # Two halves of the rows make one comparison.
    count = (
        1
        if len(segments) == 2 and (segments[0].holds != segments[1].holds).all()
        else len(segments)
    )
    joint, lines = 1 - (1 - confidence) / max(count, 1), []
    for segment in segments:
        with ignoring_warnings():
            own, others = (
                _within(score, holds) for holds in (segment.holds, ~segment.holds)
            )
            figures = np.full(6, np.nan)
            if own is not None:
                figures[:3] = own.score, *own.interval(confidence)
            if own is not None and others is not None:
                gap = own.score - others.score
                if own.measured.extremes.any() and "predict" in own.folds[0].responses:
                    own = _within(score, segment.holds, alike=True) or own
                ours, theirs = (
                    np.array(s.interval(joint)) - s.score for s in (own, others)
                )
                figures[3:] = gap, *(gap + np.hypot(ours, theirs[::-1]) * [-1, 1])
                figures -= gap * segment.shrinkage
                figures[:3] = (
                    [*map(own.possible, figures[:3])]
                    if segment.shrinkage
                    else figures[:3]
                )
        lines.append([segment.text, np.count_nonzero(segment.holds[tested]), *figures])
    return pd.DataFrame(lines, columns=COLUMNS).astype(
        dict.fromkeys(COLUMNS[2:], float)
    )
