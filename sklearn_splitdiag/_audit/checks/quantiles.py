"""Checks on a column's order: its shape, level, spread, ends and bands."""

from collections.abc import Hashable, Iterator
from dataclasses import dataclass, replace
from functools import partial

import numpy as np
from scipy.special import ndtri

from ..._diagnosis import catalogue
from ..._diagnosis.catalogue import FEWEST_ROWS, NEXT_VALUES, spell_value
from ..._display.profiles import profile
from ..._display.words import percent, spell
from ..._findings.finding import Finding
from ..._schemes.batch import Batch
from ..._schemes.split import Split
from ..._statistics.counting import RowSets
from ..._statistics.ranks import (
    Ranks,
    ranks_of,
    sort_column,
    sort_columns,
    varying_names,
)
from ..._statistics.zscores import (
    STEP_CUTS,
    STEPS,
    BinMeans,
    Cells,
    Distances,
    Histograms,
    Unseen,
    deviates,
    unit_spread,
)
from ..._table.model import Column, Table
from ..contrast import (
    Contrast,
    OfColumn,
    Prepared,
    as_batch,
    finite_sides,
    mean_finding,
    share_finding,
    spell_shares,
    worded,
)
from ..pooled import Pooled, commonest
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
# The cuts within three steps, or 7.5%, of each end.
_END = 3
_END_CUTS = np.r_[1 : STEP_CUTS[_END] + 1, STEP_CUTS[-1 - _END] : STEP_CUTS[-1]]
# Isolated rows are this many times likelier than others to be a fault, and chance
# parts some from the rest in one column of as many.
_ISOLATED = 10.0
# More rows than this show at any cut, and need no cell of their own.
_MOST_ISOLATED = 1000
# In steps of 2.5% of the rows. A band of any width from 5% to 15% fits one of these.
_WIDTHS = (2, 3, 5)


@dataclass(frozen=True, eq=False)
class Distance(Contrast):
    """A column's KS distance. A sparse column is read only if it is flagged."""

    table: Table
    column_name: Hashable
    two_sided = False
    # Kolmogorov's tail is ten times the normal one, and his mean 0.87.
    multiplicity, usual = 10.0, 1.74

    @property
    def name(self) -> Hashable:
        return self.column_name

    def describe(self, split: Split, z: float) -> Finding:
        column = self.table.column(self.name)
        if is_text := column.kind == "text":
            column = Column(column.name, "number", column.in_order())
        summary = profile(column, split.train, split.test)
        at, train, test = (summary[k][summary["gap"]] for k in ("at", "train", "test"))
        distance, below = abs(test - train), column.values + column.offset <= at
        is_id = column.is_integer and ranks_of(column).n_distinct >= _UNIQUE * len(
            below
        )
        if not (is_text or (distance >= IN_ORDER and (is_id or column.kind == "date"))):
            at_most = "present and at most" if column.has_missing else "at most"
            fact = (
                f"`{column.name}` is {at_most} {spell(column.kind, at)} in "
                f"{percent(test)} of test rows and {percent(train)} of training rows."
            )
            return mean_finding(fact, distance, below)
        time = (
            "their dates as time="
            if is_text or column.is_target
            else f"time={column.name!r}"
        )
        fact = (
            f"The split follows the order of `{column.name}`: most test rows lie in "
            "one stretch of its values."
        )
        remedy = (
            f"If the test rows are meant to be the latest, pass {time} to judge the "
            "split as a forward one. If not, shuffle before splitting."
        )
        return mean_finding(fact, distance, below, kind="order", remedy=remedy)


def _distances(excess: np.ndarray, batch: Batch) -> np.ndarray:
    return 2 * np.maximum(excess.max(axis=1), -excess.min(axis=1)) / unit_spread(batch)


def distribution(pooled: Pooled) -> Iterator[Prepared]:
    table, sparse = pooled.table, replace(pooled.table, columns=())
    for columns, histograms in pooled.binned:
        yield [Distance(table, c.name) for c in columns], histograms.zscores, _distances
    for name, column in zip(varying_names(sparse), sort_columns(sparse), strict=True):
        yield Distance(table, name), Distances, column
    # Text is looked at for its order alone.
    for text in table.text:
        column = sort_column(Column(text.name, "number", text.in_order()))
        yield Distance(table, text.name), Distances, column
    for numeric, ranks, sizes in tied(pooled):
        is_chosen = np.zeros(len(sizes), dtype=bool)
        is_chosen[commonest(sizes, MOST_LEVELS, least=2)] = True
        rows = ranks.order[: ranks.n_present][np.repeat(is_chosen, sizes)]
        sets = RowSets(rows, np.append(0, sizes[is_chosen].cumsum()))
        yield NewValues(numeric, sets), Unseen, sets


def _variety(ranks: Ranks) -> float:
    """Falls from 1 as one value takes up the column, and leaves few rows to move."""
    return float(np.clip(3 * (1 - ranks.commonest_share), 0.1, 1))


class Location(OfColumn):
    @property
    def scores(self) -> np.ndarray:
        return ranks_of(self.column).normal_scores

    def describe(self, split: Split, z: float) -> Finding:
        column, ranks = self.column, ranks_of(self.column)
        values = finite_sides(split, column)
        means, medians = ([f(side) for side in values] for f in (np.mean, np.median))
        effect = catalogue.as_effect(column, means[0] - means[1])
        if ranks.n_distinct == 2 or (column.is_target and column.holds_classes):
            codes = ranks.dense() + 1
            test, train = (
                np.bincount(codes[rows], minlength=codes.max() + 1)[1:] / len(rows)
                for rows in (split.test, split.train)
            )
            # Of two that have changed as much, the rarer is the one to name.
            changed = np.lexsort((train, -np.abs(test - train).round(9)))[0]
            marked = catalogue.equal_to(column, ranks.value_at(ranks.bounds[changed]))
            found = replace(share_finding(split, column, marked), effect=effect)
            return worded(found, "levels")
        words = ("later", "earlier") if column.kind == "date" else ("higher", "lower")
        mean, median = (
            " against ".join(spell_value(column, value) for value in pair)
            for pair in (means, medians)
        )
        fact = (
            f"`{column.name}` tends to be {words[z < 0]} in test rows than in training "
            f"rows: mean {mean}, median {median}."
        )
        return mean_finding(fact, effect, self.scores)


def location(pooled: Pooled) -> Iterator[Prepared]:
    """Compare the mean ranks, as Wilcoxon's test does."""
    for columns, histograms in pooled.binned:
        located = [Location(c, weight=_variety(pooled.ranks[c])) for c in columns]
        means = BinMeans(histograms, histograms.percentiles())
        yield located, histograms.zscores, means


class Spread(OfColumn):
    def describe(self, split: Split, z: float) -> Finding:
        column, ranks = self.column, ranks_of(self.column)
        test, train = (side.std() for side in finite_sides(split, column))
        outer = int(_TAIL[1] * ranks.n_present)
        low, high = ranks.value_at(np.array([outer, ranks.n_present - 1 - outer]))
        is_outer = (column.values < low) | (column.values > high)
        # The contrast goes by ranks in the table, which a side's own spread can belie.
        link = "with" if (z < 0) == (test < train) else "despite"
        fact = (
            f"`{self.name}` lies at the table's extremes {'less' if z < 0 else 'more'} "
            f"often in test rows, {link} a standard deviation of "
            f"{catalogue.spell_difference(column, test)} against "
            f"{catalogue.spell_difference(column, train)}."
        )
        if is_outer.any():
            fact += (
                f" It is outside {spell_value(column, low)} to "
                f"{spell_value(column, high)} in {spell_shares(split, is_outer)}."
            )
        harm = (
            f"The test rows seem to come from a {'narrower' if z < 0 else 'wider'} "
            f"population, so the score may look too {'good' if z < 0 else 'bad'}."
        )
        squares = ranks.normal_scores.astype(np.float32) ** 2
        return mean_finding(fact, test / train if train else np.inf, squares, harm=harm)


def spread(pooled: Pooled) -> Iterator[Prepared]:
    """Compare the squared normal scores, as Klotz's test does, and the tails."""
    for columns, histograms in pooled.binned:
        ranks, percentiles = (
            [pooled.ranks[c] for c in columns],
            histograms.percentiles(),
        )
        contrasts = [
            Spread(column, weight=min(r.n_distinct / _MANY_VALUES, 1) * _variety(r))
            for column, r in zip(columns, ranks, strict=True)
        ]
        # With two values, spread is location.
        counts = np.array([[each.n_distinct > 2] for each in ranks])
        depth = np.minimum(percentiles, 1 - percentiles).clip(0.5 / histograms.n_rows)
        for scores in (ndtri(depth) ** 2, np.interp(depth, _TAIL, [1, 0])):
            yield contrasts, histograms.zscores, BinMeans(histograms, scores * counts)


def _end_deviates(cuts: np.ndarray, excess: np.ndarray, batch: Batch) -> np.ndarray:
    # A cell at the high end stops short of the missing values.
    is_high, end = STEP_CUTS[_END] < _END_CUTS, STEP_CUTS[-1]
    sizes = np.where(is_high, cuts[:, [end]] - cuts[:, _END_CUTS], cuts[:, _END_CUTS])
    inside = excess[:, _END_CUTS]
    inside[:, is_high] = excess[:, [end]] - inside[:, is_high]
    return np.abs(deviates(inside, sizes[..., None], batch))


def _worst_end(cuts: np.ndarray, excess: np.ndarray, batch: Batch) -> np.ndarray:
    return _end_deviates(cuts, excess, batch).max(axis=1)


class Ends(OfColumn):
    """The worst of the cells at a column's two ends."""

    two_sided = False
    multiplicity, usual = 10.0, 1.8

    def describe(self, split: Split, z: float) -> Finding:
        ranks, batch = ranks_of(self.column), as_batch(split)
        cuts = (histograms := Histograms([ranks])).cuts
        worst = _END_CUTS[_end_deviates(cuts, histograms.excess(batch), batch).argmax()]
        is_high = bool(worst > STEP_CUTS[_END])
        position = np.clip(cuts[0, worst] - (not is_high), 0, ranks.n_present - 1)
        marked = catalogue.beyond(self.column, ranks.value_at(position), is_high)
        return share_finding(split, self.column, marked)


@np.errstate(over="ignore", invalid="ignore")
def _isolated(column: Column, ranks: Ranks, is_high: bool) -> list[Prepared]:
    """Find the rows at one end that the widest gap parts from the rest."""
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
    mark = partial(catalogue.beyond, bound=last[best], is_high=is_high)
    return [(Share(column, mark, weight=_ISOLATED), Cells, order[: bounds[runs[best]]])]


def extremes(pooled: Pooled) -> Iterator[Prepared]:
    """Count a column's few most extreme rows: codes, wrong units and caps."""
    for columns, histograms in pooled.closely_binned:
        worst = partial(_worst_end, histograms.cuts)
        yield list(map(Ends, columns)), histograms.zscores, worst
    for column, ranks in pooled.closely_watched():
        yield from _isolated(column, ranks, False) + _isolated(column, ranks, True)


class _Scan:
    """Slides windows along the columns of some histograms."""

    def __init__(self, histograms: Histograms) -> None:
        cuts, n = histograms.cuts[:, STEP_CUTS], histograms.n_rows
        self.nominal = [cuts[:, -1:] * width / STEPS for width in _WIDTHS]
        # Ties widen some windows. Their excess is scaled to the nominal size's.
        self.factors = []
        for width, nominal in zip(_WIDTHS, self.nominal, strict=True):
            sizes, least = cuts[:, width:] - cuts[:, :-width], nominal * (n - nominal)
            ratio = least / np.maximum(sizes * (n - sizes.astype(float)), least)
            self.factors.append(np.sqrt(ratio).astype(np.float32)[..., None])

    def windows(self, excess: np.ndarray) -> Iterator[np.ndarray]:
        at_steps = excess[:, STEP_CUTS]
        for width, factors in zip(_WIDTHS, self.factors, strict=True):
            yield (at_steps[:, width:] - at_steps[:, :-width]) * factors

    def __call__(self, excess: np.ndarray, batch: Batch) -> np.ndarray:
        ends = [(w.min(axis=1), w.max(axis=1)) for w in self.windows(excess)]
        z = deviates(np.array(ends), np.array(self.nominal)[:, None], batch)
        return np.abs(z).max(axis=(0, 1))


class Bands(OfColumn):
    """A narrow band of a column's values that one side lacks, or has too much of."""

    two_sided = False
    # The 113 windows overlap.
    multiplicity, usual = 60.0, 2.5

    def describe(self, split: Split, z: float) -> Finding:
        column, ranks, batch = self.column, ranks_of(self.column), as_batch(split)
        scan = _Scan(histograms := Histograms([ranks]))
        windows = zip(scan.windows(histograms.excess(batch)), scan.nominal, strict=True)
        sizes = [np.abs(deviates(w, nominal, batch)).ravel() for w, nominal in windows]
        best = int(np.argmax([each.max() for each in sizes]))
        steps = sizes[best].argmax() + np.array([0, _WIDTHS[best]])
        first, stop = histograms.cuts[0, STEP_CUTS[steps]]
        low, high = ranks.value_at(np.array([first, max(stop, 1) - 1]))
        spelled = dict.fromkeys(spell_value(column, value) for value in (low, high))
        what = f"{'lies from' if len(spelled) > 1 else 'is'} {' to '.join(spelled)}"
        rows = (column.values >= low) & (column.values <= high)
        return share_finding(split, column, catalogue.Marked(rows, what))


def bands(pooled: Pooled) -> Iterator[Prepared]:
    for columns, histograms in pooled.closely_binned:
        yield list(map(Bands, columns)), histograms.zscores, _Scan(histograms)
