"""Checks that count the test rows in sets which the pooled table fixes."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import partial

import numpy as np
from numpy.typing import ArrayLike

from ..._diagnosis import catalogue
from ..._diagnosis.catalogue import FEWEST_ROWS, Marked, commonest, exact_value, thinned
from ..._display.words import percent
from ..._findings.finding import Finding
from ..._schemes.split import Split
from ..._statistics.counting import RowSets
from ..._statistics.ranks import Ranks
from ..._statistics.zscores import Cells, Seen, Shares, Unseen
from ..._table.model import Column
from .. import contrast
from ..contrast import Contrast, OfColumn, Pooled, Prepared, mean_finding, share_figure

# So many of a column's commonest values are each compared. More cost time and power.
MOST_LEVELS = 256
# Prices and incomes have a dozen natural spikes, which must not crowd out a fault.
_MOST_SPIKES = 16
# The Poisson log-likelihood ratio of four equal values among single ones is 2.5.
_PROMINENT = 2.0
# The z that shows a liking for round numbers.
_LIKED = 3
# From a thousandth of the spread's power of ten. Finer rounding changes no model.
_STEPS = np.outer(10.0 ** np.arange(-3, 2), [1, 5]).ravel()
_TIME_STEPS = np.array([1.0, 60, 3600, 86_400])
# The share of a step by which a multiple may be off.
_MOST_SLACK = 1e-3
# As many as a sentence can carry.
_NAMED = 5


@dataclass(frozen=True, eq=False)
class Share(OfColumn):
    """Another share of the rows that `mark` gives."""

    mark: Callable[[Column], Marked]

    @property
    def scores(self) -> np.ndarray:
        return self.mark(self.column).rows

    def describe(self, split: Split, z: float) -> Finding:
        found = contrast.share_finding(split, self.column, self.mark(self.column))
        if self.mark is not _missing:
            return found
        figure = share_figure(split, self.scores, f"{self.name} is missing")
        return replace(found, figures=(figure,))


def _missing(column: Column) -> Marked:
    return Marked(np.isnan(column.values), "is missing")


def _tested_in(split: Split, sets: RowSets, *, trained_too: bool) -> np.ndarray:
    """Mark the test rows of the sets that training also has, or of those it lacks."""
    is_trained = sets.count(split.is_train.view(np.uint8)[:, None])[:, 0] > 0
    marked = np.zeros_like(split.is_test)
    marked[sets.rows[np.repeat(is_trained == trained_too, sets.sizes)]] = True
    return marked & split.is_test


@dataclass(frozen=True, eq=False)
class EqualRows(Contrast):
    """Test rows that copy training rows or, as after a careless join, each other."""

    sets: RowSets
    of_training: bool
    two_sided = False

    def describe(self, split: Split, z: float) -> Finding:
        marked = _tested_in(split, self.sets, trained_too=self.of_training)
        share, what = marked[split.test].mean(), "are copies of training rows"
        if not self.of_training:
            what = "equal another test row and no training row"
        fact = (
            f"{marked.sum():,} test rows ({percent(share)}) {what}, more than the "
            "table's duplicates would give by chance."
        )
        figure = share_figure(split, marked, f"Rows that {what}")
        return mean_finding(fact, share, marked, figures=(figure,))


@dataclass(frozen=True, eq=False)
class NewValues(OfColumn):
    """Test rows with a level, or a repeated number, that training lacks."""

    sets: RowSets
    two_sided = False

    def describe(self, split: Split, z: float) -> Finding:
        column, marked = self.column, _tested_in(split, self.sets, trained_too=False)
        values, counts = np.unique(column.values[marked], return_counts=True)
        named = [exact_value(column, v) for v in values[commonest(counts, _NAMED)]]
        share = marked[split.test].mean()
        what = "a level" if column.has_levels else "a repeated value"
        fact = (
            f"`{column.name}` has {what} that training lacks in {percent(share)} of "
            f"test rows{', such as' if len(values) > _NAMED else ':'} "
            f"{', '.join(named)}."
        )
        return mean_finding(fact, share, marked)


def copies(pooled: Pooled) -> Iterator[Prepared]:
    if (sets := pooled.equal_rows) is not None:
        yield EqualRows(sets, of_training=True), Seen, sets


def repeats(pooled: Pooled) -> Iterator[Prepared]:
    if (sets := pooled.equal_rows) is not None:
        yield EqualRows(sets, of_training=False), Unseen, sets


def missing(pooled: Pooled) -> Iterator[Prepared]:
    for column in pooled.table.dense_columns:
        if column.has_missing:
            yield Share(column, _missing), Shares, np.flatnonzero(_missing(column).rows)


def unseen(pooled: Pooled) -> Iterator[Prepared]:
    for column, sets in pooled.levels.items():
        yield NewValues(column, sets), Unseen, sets


def levels(pooled: Pooled) -> Iterator[Prepared]:
    for column, sets in pooled.levels.items():
        chosen = commonest(sets.sizes, MOST_LEVELS if column.values_differ else 0)
        # Columns weigh alike, and within one the common levels weigh more.
        weights = (sets.sizes / sets.sizes.sum() + 1 / max(len(chosen), 1)) / 2
        if len(chosen) == 2 and not column.has_missing:
            # Of two levels either tells all, and the rarer is the one to name.
            chosen, weights = chosen[1:], np.ones(len(weights))
        for level in chosen.tolist():
            mark = partial(catalogue.equal_to, value=level)
            rows = sets.rows[sets.bounds[level] : sets.bounds[level + 1]]
            yield Share(column, mark, weight=weights[level]), Shares, rows


def tied(pooled: Pooled) -> Iterator[tuple[Column, Ranks, np.ndarray]]:
    """Yield the columns that have ties and over two values, with each value's count."""
    for column, ranks in pooled.ranks.items():
        if 2 < ranks.n_distinct < ranks.n_present:
            yield column, ranks, np.diff(ranks.bounds)


def spikes(pooled: Pooled) -> Iterator[Prepared]:
    """Count the values that are far commoner than their neighbours: fills and caps."""
    for column, ranks, sizes in tied(pooled):
        runs = commonest(sizes, MOST_LEVELS, least=FEWEST_ROWS)
        around = np.delete(np.arange(2 * FEWEST_ROWS + 1), FEWEST_ROWS)
        beside = np.pad(sizes, FEWEST_ROWS, mode="reflect")[runs[:, None] + around]
        usual = np.minimum(np.median(beside, axis=1), sizes[runs])
        prominence = sizes[runs] * np.log(sizes[runs] / usual) - (sizes[runs] - usual)
        for run in runs[commonest(prominence, _MOST_SPIKES, _PROMINENT)]:
            rows = ranks.order[ranks.bounds[run] : ranks.bounds[run + 1]]
            mark = partial(catalogue.equal_to, value=column.values[rows[0]])
            yield Share(column, mark), Cells, rows


@np.errstate(all="ignore")
def candidate_steps(column: Column, ordered: np.ndarray) -> np.ndarray:
    """List the steps worth trying, finest first, given sorted finite values."""
    if column.kind != "number":
        return _TIME_STEPS
    outer = len(ordered) // 10
    spread = ordered[-1 - outer] / 2 - ordered[outer] / 2
    steps = _STEPS * np.power(10, np.floor(np.log10(spread)))
    return steps if 0 < steps[0] < steps[-1] < np.inf else _STEPS


@np.errstate(over="ignore", invalid="ignore")
def is_multiple(column: Column, values: np.ndarray, step: ArrayLike) -> np.ndarray:
    """Mark the multiples of a step, but for zero, up to single precision's error."""
    quotients = np.divide(values + column.offset, step)
    slack = np.minimum(2 * np.finfo(np.float32).eps * np.abs(quotients), _MOST_SLACK)
    return np.abs(quotients - np.rint(quotients)) < slack


def _multiples(column: Column, step: float) -> Marked:
    what = f"is a multiple of {catalogue.spell_difference(column, step)}"
    return Marked(is_multiple(column, column.values, step), what)


def rounding(pooled: Pooled) -> Iterator[Prepared]:
    """Count the multiples of the steps that the table shows a liking for."""
    for column in pooled.watched_columns:
        values = column.values[thinned((ranks := pooled.ranks[column]).order)]
        values = values[np.isfinite(values) & (values + column.offset != 0)]
        if ranks.n_distinct < catalogue.NEXT_VALUES or not len(values):
            continue
        steps = candidate_steps(column, values)
        counts = is_multiple(column, values, steps[:, None]).sum(axis=1)
        # Chance makes a share of the finer step's multiples those of the next.
        due = np.append(_MOST_SLACK * len(values), counts[:-1] * steps[:-1] / steps[1:])
        liking = (counts - due) / np.sqrt(due + 1) * (counts < len(values))
        for step in steps[commonest(liking, len(steps), least=_LIKED)].tolist():
            share = Share(column, partial(_multiples, step=step))
            yield share, Cells, np.flatnonzero(share.scores)
