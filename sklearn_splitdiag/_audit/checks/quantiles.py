"""Checks on a column's order: its shape, level, spread, ends and bands."""

from collections.abc import Hashable, Iterator
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np
from scipy.special import ndtri

from ..._diagnosis import catalogue
from ..._diagnosis.catalogue import FEWEST_ROWS, NEXT_VALUES, commonest, spell_value
from ..._display.charts import profile
from ..._display.words import percent, spell
from ..._findings.finding import Finding
from ..._schemes.batch import Batch
from ..._schemes.split import Split
from ..._statistics import zscores
from ..._statistics.counting import RowSets
from ..._statistics.ranks import ranks_of, sort_column, sort_columns, varying_names
from ..._statistics.zscores import STEP_CUTS, STEPS, BinMeans, Histograms, deviates
from ..._table.model import Column
from .. import contrast
from ..contrast import Contrast, OfColumn, Pooled, Prepared, mean_finding, share_finding
from .counts import MOST_LEVELS, NewValues, Share, tied

# A KS distance that puts most test rows on one stretch of an id or a date.
IN_ORDER = 0.45
# An id has at least this share of distinct values.
_UNIQUE = 0.9
# A tail's rows count in full up to the first share from an end, and not past the
# second. One such ramp sees cuts of most depths, for the power that one contrast costs.
_TAIL = 0.04, 0.10
# With fewer values than this a column has less of a tail, and weighs less.
_MANY_VALUES = 30
# The windows of a column's histogram, as lines of a first and a last cut: those that
# reach up to three steps, or 7.5%, from an end.
_END = 3
_ENDS = np.array(
    [(0, cut) for cut in range(1, STEP_CUTS[_END] + 1)]
    + [(cut, STEP_CUTS[-1]) for cut in range(STEP_CUTS[-1 - _END], STEP_CUTS[-1])]
)
# Isolated rows are this many times likelier than others to be a fault, and chance
# parts some from the rest in one column of as many.
_ISOLATED = 10.0
# More rows than this show at any cut, and need no cell of their own.
_MOST_ISOLATED = 1000
# In steps of 2.5% of the rows. A band of any width from 5% to 15% fits one of these.
_WIDTHS = (2, 3, 5)
_BANDS = np.vstack([np.c_[STEP_CUTS[:-w], STEP_CUTS[w:]] for w in _WIDTHS])


@dataclass(frozen=True, eq=False)
class Distance(Contrast):
    """A column's KS distance. A sparse column is read only if it is flagged."""

    name: Hashable
    two_sided = False
    # Kolmogorov's tail is ten times the normal one, and his mean 0.87.
    multiplicity, usual = 10.0, 1.74

    def describe(self, split: Split, z: float) -> Finding:
        column = split.dataset.table.column(self.name)
        if is_text := column.kind == "text":
            column = Column(column.name, "number", column.in_order())
        summary = profile(column, split.train, split.test)
        at, train, test = (summary[k][summary["gap"]] for k in ("at", "train", "test"))
        distance, below = abs(test - train), column.values + column.offset <= at
        n_ids = ranks_of(column).n_distinct if column.is_integer else 0
        is_ordering = column.kind == "date" or n_ids >= _UNIQUE * len(below)
        if not (is_text or (distance >= IN_ORDER and is_ordering)):
            at_most = "present and at most" if column.has_missing else "at most"
            fact = (
                f"`{column.name}` is {at_most} {spell(column.kind, at)} in "
                f"{percent(test)} of test rows and {percent(train)} of training rows."
            )
            return mean_finding(fact, distance, below)
        is_named = not (is_text or column.is_target)
        time = f"time={column.name!r}" if is_named else "their dates as time="
        return Finding(
            kind="order",
            title="A split in order",
            harm="The score holds for one stretch of the table, not for a random new "
            "row.",
            fact=f"The split follows the order of `{column.name}`: most test rows lie "
            "in one stretch of its values.",
            remedy=f"If the test rows are meant to be the latest, pass {time} to judge "
            "the split as a forward one. If not, shuffle before splitting.",
            effect=float(distance),
            evidence=below,
        )


def _distances(excess: np.ndarray, batch: Batch) -> np.ndarray:
    return 2 * np.maximum(excess.max(1), -excess.min(1)) / zscores.unit_spread(batch)


def distribution(pooled: Pooled) -> Iterator[Prepared]:
    table, sparse = pooled.table, replace(pooled.table, columns=())
    for columns, histograms in pooled.binned:
        yield [Distance(c.name) for c in columns], histograms.zscores, _distances
    for name, column in zip(varying_names(sparse), sort_columns(sparse), strict=True):
        yield Distance(name), zscores.Distances, column
    # Text is looked at for its order alone.
    for text in table.text:
        column = sort_column(Column(text.name, "number", text.in_order()))
        yield Distance(text.name), zscores.Distances, column
    for numeric, ranks, sizes in tied(pooled):
        is_chosen = np.zeros(len(sizes), dtype=bool)
        is_chosen[commonest(sizes, MOST_LEVELS, least=2)] = True
        rows = ranks.order[: ranks.n_present][np.repeat(is_chosen, sizes)]
        sets = RowSets(rows, np.append(0, sizes[is_chosen].cumsum()))
        yield NewValues(numeric, sets), zscores.Unseen, sets


def _variety(column: Column) -> float:
    """Falls from 1 as one value takes up the column, and leaves few rows to move."""
    return float(np.clip(3 * (1 - ranks_of(column).commonest_share), 0.1, 1))


class Location(OfColumn):
    @property
    def scores(self) -> np.ndarray:
        return ranks_of(self.column).normal_scores

    def describe(self, split: Split, z: float) -> Finding:
        column, ranks = self.column, ranks_of(self.column)
        values = contrast.finite_sides(split, column)
        effect = catalogue.as_effect(column, values[0].mean() - values[1].mean())
        if ranks.n_distinct == 2 or (column.is_target and column.holds_classes):
            codes = ranks.dense() + 1
            test, train = (
                np.bincount(codes[rows], minlength=codes.max() + 1)[1:] / len(rows)
                for rows in (split.test, split.train)
            )
            # Of two that have changed as much, the rarer is the one to name.
            changed = np.lexsort((train, -np.abs(test - train).round(9)))[0]
            marked = catalogue.equal_to(column, ranks.value_at(ranks.bounds[changed]))
            return replace(share_finding(split, column, marked), effect=effect)
        words = ("later", "earlier") if column.kind == "date" else ("higher", "lower")
        mean, median = (
            " against ".join(spell_value(column, centre(side)) for side in values)
            for centre in (np.mean, np.median)
        )
        fact = (
            f"`{column.name}` tends to be {words[z < 0]} in test rows than in training "
            f"rows: mean {mean}, median {median}."
        )
        return mean_finding(fact, effect, self.scores)


def location(pooled: Pooled) -> Iterator[Prepared]:
    """Compare the mean ranks, as Wilcoxon's test does."""
    for columns, histograms in pooled.binned:
        located = [Location(c, weight=_variety(c)) for c in columns]
        means = BinMeans(histograms, histograms.percentiles())
        yield located, histograms.zscores, means


class Spread(OfColumn):
    def describe(self, split: Split, z: float) -> Finding:
        column, ranks = self.column, ranks_of(self.column)
        test, train = (side.std() for side in contrast.finite_sides(split, column))
        spelled = (catalogue.spell_difference(column, sd) for sd in (test, train))
        outer = int(_TAIL[1] * ranks.n_present)
        low, high = ranks.value_at(np.array([outer, ranks.n_present - 1 - outer]))
        is_outer = (column.values < low) | (column.values > high)
        # The contrast goes by ranks in the table, which a side's own spread can belie.
        link = "with" if (z < 0) == (test < train) else "despite"
        fact = (
            f"`{self.name}` lies at the table's extremes {'less' if z < 0 else 'more'} "
            f"often in test rows, {link} a standard deviation of "
            f"{' against '.join(spelled)}."
        )
        if is_outer.any():
            span = f"{spell_value(column, low)} to {spell_value(column, high)}"
            fact += f" It is outside {span} in {contrast.shares(split, is_outer)}."
        harm = (
            f"The test rows seem to come from a {'narrower' if z < 0 else 'wider'} "
            f"population, so the score may look too {'good' if z < 0 else 'bad'}."
        )
        squares = ranks.normal_scores.astype(np.float32) ** 2
        return mean_finding(fact, test / train if train else np.inf, squares, harm=harm)


def spread(pooled: Pooled) -> Iterator[Prepared]:
    """Compare the squared normal scores, as Klotz's test does, and the tails."""
    for columns, histograms in pooled.binned:
        n_values = np.array([ranks_of(column).n_distinct for column in columns])
        weights = np.minimum(n_values / _MANY_VALUES, 1) * list(map(_variety, columns))
        contrasts = [Spread(c, weight=w) for c, w in zip(columns, weights, strict=True)]
        percentiles = histograms.percentiles()
        depth = np.minimum(percentiles, 1 - percentiles).clip(0.5 / histograms.n_rows)
        for scores in (ndtri(depth) ** 2, np.interp(depth, _TAIL, [1, 0])):
            # With two values, spread is location.
            means = BinMeans(histograms, scores * (n_values > 2)[:, None])
            yield contrasts, histograms.zscores, means


def _deviates(
    windows: np.ndarray, cuts: np.ndarray, excess: np.ndarray, batch: Batch
) -> np.ndarray:
    """Give the size of each window's excess of test rows, as a normal deviate."""
    inside, sizes = (a[:, windows[:, 1]] - a[:, windows[:, 0]] for a in (excess, cuts))
    return np.abs(deviates(inside, sizes[..., None], batch))


def _worst_end(cuts: np.ndarray, excess: np.ndarray, batch: Batch) -> np.ndarray:
    return _deviates(_ENDS, cuts, excess, batch).max(axis=1)


class Window(OfColumn):
    """The worst of some windows on a column's values: by default, at its two ends."""

    two_sided, windows = False, _ENDS
    multiplicity, usual = 10.0, 1.8

    def describe(self, split: Split, z: float) -> Finding:
        column, ranks = self.column, ranks_of(self.column)
        bins, batch = Histograms([ranks]), Batch(split.is_test.view(np.uint8)[:, None])
        worst = _deviates(self.windows, bins.cuts, bins.excess(batch), batch).argmax()
        places = bins.cuts[0, self.windows[worst]] - [0, 1]
        low, high = ranks.value_at(places.clip(0, ranks.n_present - 1))
        if self.windows is _ENDS:
            low, high = (low, None) if _ENDS[worst, 0] else (None, high)
        return share_finding(split, column, _between(column, low, high))


def _between(column: Column, low: Any = None, high: Any = None) -> catalogue.Marked:
    """Mark the values in a range, which may be open at one end."""
    ends = dict.fromkeys(spell_value(column, x) for x in (low, high) if x is not None)
    what = "lies from" if len(ends) > 1 else "is"
    if low is None or high is None:
        what = "is at most" if low is None else "is at least"
    rows = column.values.clip(low, high) == column.values
    return catalogue.Marked(rows, f"{what} {' to '.join(ends)}")


@np.errstate(over="ignore", invalid="ignore")
def _isolated(column: Column, is_high: bool) -> list[Prepared]:
    """Find the rows at one end that the widest gap parts from the rest."""
    ranks = ranks_of(column)
    n, order, bounds = ranks.n_present, ranks.order[: ranks.n_present], ranks.bounds
    if is_high:
        order, bounds = order[::-1], n - bounds[::-1]
    most = int(np.clip(_TAIL[1] * n, NEXT_VALUES, _MOST_ISOLATED))
    runs = np.arange(*np.searchsorted(bounds, [FEWEST_ROWS, most + 1]))
    runs = runs[runs < ranks.n_distinct - 1]
    further = np.minimum(runs + NEXT_VALUES, ranks.n_distinct - 1)
    last, first, far = column.values[order[bounds[[runs - 1, runs, further],]]]
    isolation = np.nan_to_num((first - last) / (far - first))
    # Among many cuts, chance alone makes some gap wide, by Pareto's law.
    by_chance = (_ISOLATED * len(runs)) ** (1 / NEXT_VALUES) - 1
    if isolation.max(initial=0) <= max(1, by_chance):
        return []
    best = isolation.argmax()
    mark = partial(_between, **{"low" if is_high else "high": last[best]})
    rows = order[: bounds[runs[best]]]
    return [(Share(column, mark, weight=_ISOLATED), zscores.Cells, rows)]


def extremes(pooled: Pooled) -> Iterator[Prepared]:
    """Count a column's few most extreme rows: codes, wrong units and caps."""
    for columns, histograms in pooled.binned[pooled.watched]:
        worst = partial(_worst_end, histograms.cuts)
        yield list(map(Window, columns)), histograms.zscores, worst
    for column in pooled.watched_columns:
        yield from _isolated(column, False) + _isolated(column, True)


class Band(Window):
    """A narrow band of a column's values that one side lacks, or has too much of."""

    # The 113 windows overlap.
    windows, multiplicity, usual = _BANDS, 60.0, 2.5


def _worst_band(cuts: np.ndarray, excess: np.ndarray, batch: Batch) -> np.ndarray:
    """Of each width, only the fullest and the emptiest window need a deviate."""
    excess, n, z = excess[:, STEP_CUTS], len(batch.test), []
    for width in _WIDTHS:
        nominal = cuts[:, -1:] * width / STEPS
        # Ties widen some windows. Their excess is scaled to the nominal size's.
        sizes, least = cuts[:, width:] - cuts[:, :-width], nominal * (n - nominal)
        factors = np.sqrt(least / np.maximum(sizes * (n - sizes.astype(float)), least))
        inside = excess[:, width:] - excess[:, :-width]
        inside *= factors.astype(np.float32)[..., None]
        z += [*deviates(np.array([inside.min(1), inside.max(1)]), nominal, batch)]
    return np.abs(z).max(axis=0)


def bands(pooled: Pooled) -> Iterator[Prepared]:
    for columns, histograms in pooled.binned[pooled.watched]:
        worst = partial(_worst_band, histograms.cuts[:, STEP_CUTS])
        yield list(map(Band, columns)), histograms.zscores, worst
