"""A score within segments of the rows: those that are named, or the weakest."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd
from numpy.random import Generator

from .._display.words import spell
from .._exceptions import ignoring_warnings
from .._limits import SEARCHED_COLUMNS, SEGMENTS
from .._permutation.workers import one_blas_thread
from .._pilots.outputs import Outputs
from .._schemes.split import Split
from .._table import containers
from .._table.dataset import Dataset
from .._table.kinds import read_column
from .._table.lookup import find_cells, is_one_name, names_columns, sides_of
from .._table.model import Column
from .intervals import FEW_ROWS, Score
from .metrics import as_matrix, coded
from .predictions import LEAST_WINDOWS, Predictions
from .ranking import DIFFERENCES, jointly
from .uncertainty import Units

# With fewer rows, a segment's score says next to nothing.
_LEAST_ROWS = 30
# Five cuts, so that a pair of columns can mark as little as 3% of the rows.
_SHARES = np.arange(1, 6) / 6
# Only the conditions that do best alone are paired with all others.
_PAIRED = 16
_SHUFFLES = 199
# Rows × conditions that are searched, which bounds the time.
_CELLS = 4_000_000
_MOST_SEGMENTS = 5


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
        keys = [by] if is_one_name(by, inputs) else by
        found = [find_cells(key, inputs, "by") for key in keys]
    else:
        found = _given_columns(by, inputs)
    segments = [one for each in found for one in _named(read_column(*each), dataset)]
    SEGMENTS.check(len(segments), "by")
    return segments


def _given_columns(by: Any, inputs: Any) -> list[Any]:
    """Give the name of each column of values, and its cells on each side."""
    if isinstance(by, Mapping):
        by = pd.DataFrame({name: np.asarray(values) for name, values in by.items()})
    is_pair = isinstance(by, tuple | list) and len(by) == 2 and np.ndim(by[0])
    if len(inputs.X) == 2 and not is_pair:
        # Only the test rows are scored, so values for those alone will do.
        containers.check_rows(by, "by", inputs.sizes[1], "X_test")
        by = containers.take_rows(by, np.zeros(inputs.sizes[0], int)), by
    sides = sides_of(by, inputs, "by")
    columns = [containers.as_columns(side, "by") for side in sides]
    names = [name for name, _ in columns[0]]
    if len(names) == 1 and not isinstance(names[0], str):
        # A lone column's position is no name.
        names = [getattr(sides[0], "name", "") or ""]
    cells = ([cells for _, cells in parts] for parts in zip(*columns, strict=True))
    return list(zip(names, cells, strict=True))


def _spell(column: Column, value: float) -> str:
    if column.has_levels:
        return str(column.levels[int(value)])
    return spell(column.kind, value + column.offset)


def _rounded_cuts(column: Column, rows: np.ndarray, shares: Any) -> np.ndarray:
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
            order = column.levels.astype(str) if column.ranks is None else column.ranks
            distinct = distinct[np.argsort(order[distinct.astype(int)])]
        for value in distinct:
            text = _spell(column, value)
            yield Segment(f"{name} = {text}" if name else text, values == value)
    else:
        tested = np.arange(dataset.n_rows)[-dataset.inputs.sizes[-1] :]
        cuts, name = _rounded_cuts(column, tested, [0.25, 0.5, 0.75]), name or "value"
        for low, high in zip([-np.inf, *cuts], [*cuts, np.inf], strict=True):
            text = f"{name} <= {_spell(column, high)}"
            if high == np.inf:
                text = f"{name} > {_spell(column, low)}"
            elif low > -np.inf:
                text = f"{_spell(column, low)} < {text}"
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
    is_one_group = dataset.groups and not np.ptp(dataset.groups[0][rows])
    if is_one_group or predictions.forecasts_known_groups:
        # The score is then for these very groups, which are no sample of others.
        dataset = replace(dataset, inputs=replace(dataset.inputs, groups=None))
    if dataset.time is None and predictions.is_forward:
        dataset = replace(dataset, time=Column("time", "number", predictions.time))
    others = np.flatnonzero(~holds[predictions.stacked]) if alike else rows[:0]
    elsewhere = {"train": pooled.outputs.take(others)} if len(others) else {}
    outputs = replace(pooled.outputs.take(chosen), elsewhere=elsewhere)
    split = Split(dataset, predictions.stacked[others], rows)
    part = Score(Predictions([split], {0: [{"": [outputs]}]}), [outputs])
    needs_both = outputs.classes is not None or bool(score.known)
    if part.known:
        needs_both = part.known.metric.is_by_class
    y = predictions.y[rows] if needs_both and dataset.y is not None else None
    if y is not None and (y == y.flat[0]).all():
        return None
    return part if np.isfinite(part.score) else None


def _interval(part: Score, whole: Score, holds: np.ndarray, confidence: float) -> Any:
    """A segment shares the luck of the whole score's windows, folds or areas."""
    units, is_own = whole.units, holds[whole.predictions.rows]
    ends, codes = [part.interval(confidence)], units.codes[is_own]
    if units.name not in ("rows", "groups") and len(np.unique(codes)) >= LEAST_WINDOWS:
        shared = Score(part.predictions, part.folds)
        shared.units = Units(codes, units.name, units.weights[is_own])
        ends.append(shared.interval(confidence))
    return np.min(ends), np.max(ends)


def _figures(score: Score, segment: Segment, confidence: float, joint: float) -> Any:
    """Give a segment's score and its difference, each with its ends, or NaN.

    A difference's ends combine the two scores' own, which keeps their skew (Zou and
    Donner's method).
    """
    own, others = (_within(score, holds) for holds in (segment.holds, ~segment.holds))
    figures = np.full(6, np.nan)
    if own is not None:
        figures[:3] = own.score, *_interval(own, score, segment.holds, confidence)
    if own is None or others is None:
        return figures
    gap = own.score - others.score
    if own.measured.extremes.any() and "predict" in own.folds[0].responses:
        own = _within(score, segment.holds, alike=True) or own
    ours, theirs = (np.array(s.interval(joint)) - s.score for s in (own, others))
    figures[3:] = gap, *(gap + np.hypot(ours, theirs[::-1]) * [-1, 1])
    if segment.shrinkage:
        figures -= gap * segment.shrinkage
        figures[:3] = [*map(own.possible, figures[:3])]
    return figures


def score_segments(
    score: Score, by: list[Segment] | bool, confidence: float, rng: Generator
) -> pd.DataFrame:
    """Score each segment and the other rows. The differences hold all together."""
    tested = score.predictions.rows
    segments = by if isinstance(by, list) else _weakest(score, confidence, rng)
    segments = [one for one in segments if one.holds[tested].any()]
    # Two halves of the rows make one comparison.
    are_halves = len(segments) == 2 and (segments[0].holds != segments[1].holds).all()
    joint, lines = jointly(confidence, 1 if are_halves else len(segments)), []
    for one in segments:
        with ignoring_warnings():
            figures = _figures(score, one, confidence, joint)
        lines.append([one.text, np.count_nonzero(one.holds[tested]), *figures])
    numbers = ["score", "low", "high", *DIFFERENCES]
    table = pd.DataFrame(lines, columns=["segment", "rows", *numbers])
    table = table.astype(dict.fromkeys(numbers, float))
    if by is True:
        return table[table["difference"] < 0].sort_values("score", ignore_index=True)
    return table


def _conditions(column: Column, rows: np.ndarray) -> Iterator[tuple[str, np.ndarray]]:
    values, name = column.values, column.name
    counts = pd.Series(values[rows]).value_counts()
    if column.has_levels or len(counts) <= 2:
        for value in counts.index[counts >= _LEAST_ROWS][: 2 * len(_SHARES)]:
            yield f"{name} = {_spell(column, value)}", values == value
    else:
        for cut in _rounded_cuts(column, rows, _SHARES):
            yield f"{name} <= {_spell(column, cut)}", values <= cut
            yield f"{name} > {_spell(column, cut)}", values > cut
    if column.has_missing:
        yield f"{name} is missing", np.isnan(values)


def _losses(score: Score, outputs: Outputs) -> tuple[np.ndarray, np.ndarray]:
    """Give each test's loss, and its class if the metric weighs the classes apart."""
    known, y = score.known, score.predictions.y[score.predictions.stacked]
    strata = np.zeros(len(y), int)
    if known and known.metric.is_by_class:
        return known.influence, known.y.argmax(axis=1)
    if known:
        # Squares or logarithms would let a few rows hide every segment.
        return np.abs(known.y - known.output).mean(axis=1), strata
    first = next(iter(outputs.responses.values()))
    given = as_matrix(outputs.responses.get("predict", first))
    if score.metric == "mean mark":
        return -given[:, 0], strata
    if outputs.classes is None:
        return np.abs(y - given.astype(float)).mean(axis=1), strata
    if "predict" in outputs.responses:
        return (y != given).mean(axis=1), strata
    actual = np.asarray(coded(y, "labels", list(outputs.classes)))
    given = given if given.shape[1] > 1 else given * [-1, 1]
    return -(actual * given).sum(axis=1), actual.argmax(axis=1)


class _Rules:
    """Gives the rule with the largest z-score of any losses on the same rows."""

    def __init__(self, marks: np.ndarray, spread: np.ndarray) -> None:
        self.marks, variance = marks, (spread**2).astype(np.float32)
        # Row i and column j stand for both conditions, so the diagonal for one alone.
        own, counts = (marks * variance) @ marks.T, marks @ marks.T
        self.errors = np.sqrt(np.maximum(own * (1 - own / variance.sum()), 0))
        is_fit = (counts >= _LEAST_ROWS) & (counts <= marks.shape[1] - _LEAST_ROWS)
        self.errors[~is_fit | (self.errors == 0)] = np.inf

    def best(self, losses: np.ndarray) -> tuple[float, Any, Any]:
        losses = losses.astype(np.float32)
        alone = self.marks @ losses / self.errors.diagonal()
        first = np.argsort(-alone)[:_PAIRED]
        z = (self.marks[first] * losses) @ self.marks.T / self.errors[first]
        i, j = np.unravel_index(z.argmax(), z.shape)
        # A second condition must earn its place by a standard error.
        single = max(first[i], j, key=lambda k: alone[k])
        is_single = z[i, j] < alone[single] + 1
        return (z[i, j], single, single) if is_single else (z[i, j], first[i], j)


@one_blas_thread()
def _weakest(score: Score, confidence: float, rng: Generator) -> list[Segment]:
    """List the segments that are weaker than any rule is once the losses are shuffled.

    Each one's rows are set aside before the next is sought.
    """
    rows, places = score.predictions.rows, score.predictions.places
    features = score.predictions.dataset.table.features
    SEARCHED_COLUMNS.check(len(features), "X")
    conditions = [one for column in features for one in _conditions(column, rows)]
    if not conditions or score.pooled is None:
        return []
    tests, classes = _losses(score, score.pooled.outputs)
    losses = np.bincount(places, tests * score.pooled.weights) / np.bincount(places)
    strata = np.zeros(len(rows), int)
    strata[places] = classes
    left = np.sort(rng.permutation(len(losses))[: _CELLS // len(conditions)])
    found: list[Segment] = []
    while len(found) < _MOST_SEGMENTS and len(left) >= 2 * _LEAST_ROWS:
        by_class = pd.Series(losses[left]).groupby(strata[left])
        centred = losses[left] - by_class.transform("mean").to_numpy()
        spread = by_class.transform("std", ddof=0).to_numpy()
        if not spread.any():
            break
        marks = np.array([holds[rows[left]] for _, holds in conditions], np.float32)
        centred, spread = centred / spread.max(), spread / spread.max()
        standard = centred / np.where(spread > 0, spread, 1)
        rules, units = _Rules(marks, spread), score.units.codes[left]
        z, i, j = rules.best(centred)
        # The search can stop as soon as too many shuffles have done as well.
        allowed = int((1 - confidence) * (_SHUFFLES + 1)) - 2
        for shuffled in _shuffles(standard, spread > 0, units, rng):
            if (allowed := allowed - (rules.best(shuffled * spread)[0] >= z)) < 0:
                return found
        is_inside = marks[i] * marks[j] > 0
        text = " and ".join(conditions[k][0] for k in sorted({i, j}))
        luck = _luck(rules, centred, units, rng) / centred[is_inside].mean()
        holds = conditions[i][1] & conditions[j][1]
        found.append(Segment(text, holds, float(np.clip(luck, 0, 1))))
        left = left[~is_inside]
    return found


def _shuffles(
    values: np.ndarray, varies: np.ndarray, units: np.ndarray, rng: Generator
) -> Iterator[np.ndarray]:
    """Shuffle the units' means among the units, and each unit's rows within it."""
    order = np.flatnonzero(varies)[np.argsort(units[varies], kind="stable")]
    codes = np.unique(units[order], return_inverse=True)[1]
    means = np.bincount(codes, values[order]) / np.bincount(codes)
    deviations, shuffled = values[order] - means[codes], np.zeros(len(values))
    for _ in range(_SHUFFLES):
        own = rng.permutation(means)[codes]
        if len(means) < len(codes):
            own += deviations[np.argsort(codes + rng.random(len(codes)))]
        shuffled[order] = own - own.mean()
        yield shuffled


def _luck(
    rules: _Rules, losses: np.ndarray, units: np.ndarray, rng: Generator
) -> float:
    """Give how much of other samples' noise the search would pick up, for each row."""
    picked = []
    for _ in range(_LEAST_ROWS):
        noise = rng.standard_normal(units.max() + 1)[units] * losses
        for signed in (noise - noise.mean(), noise.mean() - noise):
            _, i, j = rules.best(losses + signed)
            picked.append(signed[rules.marks[i] * rules.marks[j] > 0].mean())
    return float(np.mean(picked))
