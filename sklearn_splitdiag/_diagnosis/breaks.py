"""The test of a forward split: does the data change more suddenly than it used to?"""

from collections import defaultdict
from collections.abc import Hashable, Iterator
from dataclasses import dataclass, replace
from functools import partial

import numpy as np
import pandas as pd
from scipy.stats import ks_2samp

from .._display.charts import side_series
from .._display.words import counted, first_few, percent
from .._findings.figures import Figure, chart
from .._findings.finding import Finding
from .._permutation.null import Null
from .._permutation.settings import Settings
from .._permutation.test import Verdict
from .._schemes.earlier_cuts import EarlierCuts
from .._schemes.forward import spell_time
from .._schemes.given import shared_group_rows
from .._schemes.split import Split
from .._statistics.ranks import Ranks
from .._table.coding import code_columns
from .._table.model import Column, Table
from .._table.reading import name_columns
from . import catalogue, jumps
from .catalogue import (
    EARLIER_CUTS,
    MOST_CLASSES,
    SplitChecks,
    spell_difference,
    spell_value,
)
from .jumps import TimeSeries, Windows

# About this share of real series hold an event without precedent, however far out the
# threshold is put.
LEAST_ALPHA = 0.05
# The means in a figure are taken over this many stretches of time.
_DRAWN_STRETCHES = 100
# A smaller KS distance is not worth a note, however many rows show it.
_LEAST_DRIFT, _TOLD_DRIFTS = 0.1, 3
# A later start must fit clearly better, or chance would move a break off the cut.
_NEARLY = 0.85
# Rows that are centred together: enough to vary, and too few to hold a trend.
_BLOCK_ROWS = 8
_IF_REAL = "If the change is real, expect a model of the earlier rows to suffer."
_TOO_SHORT = (
    "The history is too short to tell a sudden change from an ordinary one. That takes "
    "at least 24 training rows, on 3 or more dates."
)


@dataclass(frozen=True, eq=False, kw_only=True)
class BreakSearch(SplitChecks):
    verdict: Verdict


class _Ratios:
    """Jumps as ratios to earlier ones: each check's largest, and each broken column's.

    `explained` names the columns whose difference needs no further word.
    """

    def __init__(self, threshold: float, time: Hashable, notes: list[str]) -> None:
        self.threshold, self.explained, self.notes = threshold, {time}, notes
        self.largest: dict[str, float] = {}
        self.broken: dict[Hashable, tuple[float, Finding]] = {}

    def count(self, check: str, ratio: float) -> None:
        self.largest[check] = max(ratio, self.largest.get(check, 0.0))

    def add(self, breaks: list[tuple[float, Finding]], tolerance: float) -> None:
        """Make one finding of a column's breaks, however many measures they trip."""
        self.explained.add(breaks[0][1].column)
        if large := [pair for pair in breaks if pair[1].size >= tolerance]:
            ratio, found = max(ratio for ratio, _ in large), large[0][1]
            self.broken[found.column] = ratio, found
            self.count(found.kind, ratio)
        else:
            self.notes.append(f"Within the tolerance: {breaks[0][1].fact}")

    def measure(self, table: Table, cuts: EarlierCuts, tolerance: float) -> None:
        measured, untried, beyond = [], [], defaultdict(list)
        for column in table.dense_columns:
            ordered = TimeSeries(column, cuts)
            measured += [(column, *named) for named in ordered.jumps()]
            if ordered.follows_clock:
                self.explained.add(column.name)
            elif ordered.lacks_history and ordered.n_test_changes:
                self.explained.add(column.name)
                untried.append(column)
        self.notes += name_columns(
            "These change in the test rows, but too seldom in training to tell whether "
            "that is ordinary, so look at them yourself: {}.",
            untried,
        )
        ratios = jumps.jump_ratios([m[1] for m in measured], [m[2] for m in measured])
        for (column, name, jump), ratio in zip(measured, ratios.tolist(), strict=True):
            if ratio > self.threshold:
                beyond[column].append((name, ratio, jump.windows))
            else:
                self.count(_check_of(name, column), ratio)
        for column, own in beyond.items():
            describe = partial(_describe, TimeSeries(column, cuts))
            own.sort(key=lambda own: (list(jumps.LEAST_JUMPS).index(own[0]), -own[1]))
            self.add([(r, describe(name, where)) for name, r, where in own], tolerance)
        # A broken feature takes its relation to the target with it: that is no news.
        if not any(column.name in self.broken for column in table.features):
            for ratio, lost in _lost_relations(table, cuts):
                if ratio > self.threshold:
                    self.add([(ratio, lost)], tolerance)


def search_breaks(
    split: Split, settings: Settings, tolerance: float = 0.0
) -> BreakSearch:
    """Judge a split whose dataset has a time."""
    if settings.alpha < LEAST_ALPHA:
        raise ValueError(
            f"alpha={settings.alpha:g} cannot be met by a forward split: about one "
            "honest split in twenty has an event without precedent in its test period, "
            f"and fails at any alpha. Use alpha={LEAST_ALPHA} or more, and tolerance= "
            "to let small changes pass an audit."
        )
    table, cuts = split.dataset.compared_table, split.scheme
    assert isinstance(cuts, EarlierCuts)
    named, disorder, notes = cuts.time.name, out_of_order(split, cuts.time), []
    if disorder is not None and split.is_forward_in(cuts.time.values):
        notes.append(
            f"Each series is cut at its own end, so {percent(disorder.effect)} of test "
            "rows are dated before another series' training rows. If the series move "
            "together, the score may be too high."
        )
        others = tuple(column for column in table.columns if column.name != named)
        table, disorder = replace(table, columns=others), None
        cuts = EarlierCuts(_from_own_cuts(split, cuts.time), split.train, split.test)
    ordinary = jumps.ordinary_ratios(cuts, settings.n_simulations)[:, None]
    threshold = Null(ordinary, np.zeros(1)).threshold(settings.alpha)
    ratios = _Ratios(threshold, named, notes)
    if disorder is None:
        if cuts.can_judge:
            ratios.measure(table, cuts, tolerance)
        for code in catalogue.new_sentinels(split):
            # No tolerance excuses a code.
            ratios.add([(ratios.broken.get(code.column, [np.inf])[0], code)], 0)
        notes += _on_cuts(cuts)
        if cuts.can_judge:
            distances = split.derived(catalogue.ks_distances)
            notes += _on_drift(split, distances, ratios.explained)

    observed = np.array([max(ratios.largest.values(), default=0.0)])
    violation = "" if disorder is None else disorder.fact
    verdict = Verdict(observed, Null(ordinary, observed), settings.alpha, violation)

    def pvalue(ratio: float) -> float:
        return float(verdict.null.adjusted(0, np.array([ratio]))[0])

    worst_first = sorted(ratios.broken.values(), key=lambda pair: -pair[0])
    findings = [replace(found, pvalue=pvalue(ratio)) for ratio, found in worst_first]
    findings += [replace(disorder, pvalue=verdict.pvalue)] if disorder else []
    shared = len(shared_group_rows(split)[1]) / len(split.test)
    groups_note = (
        "The score holds for the future of known groups, and not for new groups: "
        f"{percent(shared)} of test rows belong to a group that is in training too."
    )
    return BreakSearch(
        alpha=settings.alpha,
        verdict=verdict,
        check_pvalues={"time": verdict.pvalue if violation else 1.0}
        | {check: pvalue(ratio) for check, ratio in ratios.largest.items()},
        findings=tuple(findings),
        notes=tuple(notes),
        n_simulations=settings.n_simulations,
        compared_with=EARLIER_CUTS,
        caveat="" if cuts.can_judge or violation else _TOO_SHORT,
        groups_note=groups_note if shared else "",
    )


def out_of_order(split: Split, time: Column) -> Finding | None:
    """Find test rows that are dated before a training row."""
    train, test = time.values[split.train], time.values[split.test]
    if not (share := float(np.mean(test < train.max()))):
        return None
    x, y = time.values + time.offset, np.arange(len(time.values))
    sides = side_series(x, y, split.train, split.test)
    labels = {"x_label": str(time.name), "y_label": "Position of the row"}
    remedy = "Split again with ForwardSplit, which tests only later rows."
    if split.dataset.groups is None:
        remedy += " If each series is cut at its own end, pass the series as groups."
    return Finding(
        kind="time",
        title="Rows out of time order",
        columns=(time.name,),
        harm="The model trains on the test rows' future, so the score may be too high.",
        fact=f"{percent(share)} of test rows are dated before the last training row: "
        f"they start at {spell_time(time, test.min())}, and training runs to "
        f"{spell_time(time, train.max())}.",
        remedy=remedy,
        effect=share,
        size=np.inf,
        figures=(chart("Each side's times", sides, x_kind=time.kind, **labels),),
    )


def _from_own_cuts(split: Split, time: Column) -> Column:
    """Count time from the cut of each row's own series."""
    groups = split.dataset.groups
    assert groups is not None
    days = pd.Series(time.values * catalogue.as_effect(time, 1))
    last = days.where(split.is_train).groupby(groups[0]).transform("max")
    first = days.where(split.is_test).groupby(groups[0]).transform("min")
    cut = first.fillna(last + (first - last).min())
    unit = "steps" if time.kind == "number" else "days"
    return Column(f"{unit} from its series' cut:", "number", (days - cut).to_numpy())


def _on_cuts(cuts: EarlierCuts) -> Iterator[str]:
    if cuts.can_judge and cuts.gap > cuts.longest_gap:
        yield (
            "The gap before the test rows is over a third as long as the training "
            "period, so a change of level across it may pass for drift."
        )
    if (last := cuts.times[cuts.first_test - 1]) == cuts.times[cuts.first_test]:
        count = int(np.sum(cuts.times[cuts.first_test :] == last))
        yield (
            f"The time {spell_time(cuts.time, last)} is on both sides, with "
            f"{counted(count, 'test row')}. Give ForwardSplit the time= to keep each "
            "date on one side."
        )


def _on_drift(split: Split, distances: pd.Series, told: set[Hashable]) -> Iterator[str]:
    """Name the columns that differ most between the sides, though none has broken."""
    sides = split.train, split.test
    n_train, n_test = map(len, sides)
    chance = catalogue.ks_bound(n_train, n_test, LEAST_ALPHA, len(distances))
    far = distances[distances > max(chance, _LEAST_DRIFT)].sort_values(ascending=False)
    names, listed = [name for name in far.index if name not in told], []
    for name in names[:_TOLD_DRIFTS]:
        column, medians = split.dataset.table.column(name), ""
        present = [column.values[r][np.isfinite(column.values[r])] for r in sides]
        if not column.has_levels and all(map(len, present)):
            train, test = (spell_value(column, np.median(side)) for side in present)
            medians = f" (median from {train} to {test})" if train != test else ""
        listed.append(f"`{name}`{medians}")
    if moved := first_few(listed, len(names)):
        yield (
            "The score includes the cost of gradual drift, which is ordinary in a "
            f"series: {moved}. Expect to refit the model as time passes."
        )


def _check_of(measure: str, column: Column) -> str:
    """Name the audit's check that a measure is filed under."""
    if measure == "large":
        # A column on both sides of zero can grow tenfold and keep its mean.
        return "spread" if np.fmin.reduce(column.values) < 0 else "location"
    if measure in ("size", "steps"):
        return "spread"
    of_values = "levels" if measure == "value" and column.has_levels else "distribution"
    return {"missing": "missing", "level": "location"}.get(measure, of_values)


@np.errstate(all="ignore")
def _describe(ordered: TimeSeries, measure: str, windows: Windows) -> Finding:
    """Compare the windows of a jump, in the column's own terms.

    The size is about the share of test rows that would have to change. It is infinite
    for what no tolerance excuses.
    """
    cuts, column, time = ordered.cuts, ordered.column, ordered.cuts.time
    check, values = _check_of(measure, column), ordered.values
    if check in ("location", "spread"):
        figure = _over_time(cuts, column, values, str(column.name))
        remedy, link = "Check what changed in how it is measured or prepared.", "in"
        values = jumps.steps_of(cuts, values) if measure == "steps" else values
        values = np.abs(values) if check == "spread" else values
        windows = _at_onset(windows, cuts, Ranks(values).average())
        present = (values[w][~np.isnan(values[w])] for w in windows)
        sides = [side if len(side) else np.zeros(1) for side in present]
        size = float(ks_2samp(*sides, method="asymp").statistic)
        old, new = (side.mean() for side in sides)
        effect, what = catalogue.as_effect(column, new - old), "averages {}"
        if check == "spread":
            effect, what = float(new / old), "is {} from zero on average"
        what = "moves by {} on average" if measure == "steps" else what
        spell = spell_difference if check == "spread" else spell_value
        after, before = what.format(spell(column, new)), spell(column, old)
    else:
        marked, what, remedy = _marked(ordered, measure, windows)
        windows = _at_onset(windows, cuts, marked)
        old, new = (float(marked[window].mean()) for window in windows)
        effect, size = new - old, np.inf if measure == "extreme" else abs(new - old)
        after, before, link = f"{what} in {percent(new)}", percent(old), "of"
        figure = _over_time(cuts, column, marked, f"Share that {what.split(', ')[0]}")
    moment = spell_time(time, cuts.times[windows[1].start])
    if time.kind == "number":
        moment = f"{time.name} {moment}"
    place = f"Where the test rows begin ({moment})"
    if windows[1].start > cuts.first_test:
        place = f"Inside the test period, near {moment}"
    earlier, later = (counted(w.stop - w.start, "row") for w in windows)
    return Finding(
        kind=check,
        title="A sudden change",
        columns=(column.name,),
        harm="A sudden change in the data may have moved the score.",
        fact=f"{place}, `{column.name}` {after} {link} the next {later}, against "
        f"{before} {link} the {earlier} before. No earlier change comes close.",
        remedy=f"{remedy} {_IF_REAL}",
        effect=effect,
        size=size * (len(cuts.times) - windows[1].start) / cuts.n_test,
        figures=(figure,),
    )


def _lost_relations(table: Table, cuts: EarlierCuts) -> Iterator[tuple[float, Finding]]:
    """Find the targets that keep under half of their weakest relation to the features.

    Rows are compared with their neighbours in time, so that no trend is a relation.
    """
    if not table.targets or not table.features:
        return
    n_rows, n_train = len(cuts.rows), cuts.n_train
    is_late = np.arange(n_rows) >= n_train
    blocks = 2 * (cuts.date_starts // _BLOCK_ROWS)[cuts.date] + is_late
    sizes = np.maximum(np.bincount(blocks), 1)

    def centred(columns: list[Column], most: int | None = None) -> np.ndarray:
        coded = code_columns(columns, table.n_rows).matrix[:, :most]
        for values in coded.T:
            own = values[cuts.rows]
            values[:n_rows] = own - (np.bincount(blocks, own) / sizes)[blocks]
        return coded[:n_rows]

    X, length = centred(table.features), min(cuts.n_test, n_train // 2)
    starts = np.append(cuts.edges[cuts.edges <= n_train - length], n_train)
    ends = np.append(starts[:-1] + length, n_rows)
    for target in table.targets[:MOST_CLASSES]:
        ys = centred([target], MOST_CLASSES)
        a, b = (
            np.array([Ranks(x.round(9)).normal_scores for x in side.T], dtype=float)
            for side in (ys, catalogue.linear_predictions(X, ys))
        )
        products = np.array([a * b, a * a, b * b]).sum(axis=1)
        total = np.c_[np.zeros(len(products)), products.cumsum(axis=1)]
        shared, *squares = total[:, ends] - total[:, starts]
        # If most rows are flipped test rows, the fit follows those.
        sign = np.sign(total[0, n_train])
        with np.errstate(divide="ignore", invalid="ignore"):
            *earlier, test = sign * shared / np.sqrt(np.prod(squares, axis=0))
        weakest, label = np.min(earlier), "Agreement with its prediction"
        if not (max(test, 0) < weakest / 2 and np.ptp(ys[n_train:].round(9)) > 0):
            continue
        n_tested = min(TimeSeries(target, cuts).weights[n_train:].sum(), length)
        found = Finding(
            kind="target",
            title="A lost relation to the features",
            columns=(target.name,),
            harm="What the model has learnt does not hold in the test rows, so the "
            "score is probably low.",
            fact=f"Among rows that are close in time, `{target.name}` has a rank "
            f"correlation of {test:.2f} with {catalogue.PREDICTION} in test rows, and "
            f"of at least {weakest:.2f} all through training.",
            remedy="Check that the test labels belong to their rows, and are coded as "
            f"in training. {_IF_REAL}",
            effect=float(test - weakest),
            size=float(1 - test / weakest),
            figures=(_over_time(cuts, target, sign * products[0], label),),
        )
        yield float((weakest - test) * np.sqrt(n_tested) / jumps.RARE_JUMP), found


def _over_time(
    cuts: EarlierCuts, column: Column, values: np.ndarray, label: str
) -> Figure:
    """Draw the mean of values in time order, in each short stretch of either side."""
    time, values = cuts.time, np.where(np.isinf(values), np.nan, values)
    rows = pd.DataFrame({"time": cuts.times + time.offset, "value": values})
    stretches = (rows.index - cuts.first_test) // max(len(rows) // _DRAWN_STRETCHES, 1)
    means = rows.groupby(stretches).mean()
    layers = side_series(*means.T.to_numpy(), means.index < 0, means.index >= 0)
    title, x_label = f"{column.name} over time", str(time.name)
    return chart(title, layers, x_label=x_label, y_label=label, x_kind=time.kind)


def _at_onset(windows: Windows, cuts: EarlierCuts, scores: np.ndarray) -> Windows:
    """Move a jump to where it starts. A window at the end may begin well before."""
    first, last = windows
    before = scores[first][~np.isnan(scores[first])]
    excess = np.nan_to_num(scores[last] - before.sum() / max(len(before), 1))
    evidence = np.cumsum(excess[::-1])[::-1] ** 2 / np.arange(len(excess), 0, -1)
    if last.stop < len(scores) or evidence[0] >= _NEARLY * evidence.max():
        return windows
    at = max(int(cuts.date_starts[cuts.date[last][evidence.argmax()]]), last.start)
    return slice(first.start, at), slice(at, last.stop)


def _marked(
    ordered: TimeSeries, measure: str, windows: Windows
) -> tuple[np.ndarray, str, str]:
    """Give the rows whose share jumped, what they are, and the remedy."""
    column, common, value = ordered.column, ordered.common, 0.0
    if measure == "missing":
        return ~ordered.present, "is missing", catalogue.LOOK_AT_MISSING
    if measure == "repeats":
        what = "repeats a value of the time step before"
        return ordered.repeats, what, "Check for a filled gap or a stuck source."
    if measure == "extreme":
        rows = ordered.growth > jumps.BEYOND[measure]
        last = ordered.values[np.flatnonzero(rows[: windows[1].stop])[-1]]
        far = spell_value(column, last)
        what = f"is as far out as {far}, over ten times any earlier value,"
        return rows, what, catalogue.LOOK_AT_EXTREMES
    if measure == "value":
        count = partial(np.bincount, minlength=common.max() + 1)
        before, after = (count(common[w]) / len(common[w]) for w in windows)
        # Of a rise and a fall of one size, the rise says more.
        change = (after - before)[1:].round(9)
        code = 1 + np.lexsort((change, np.abs(change)))[-1]
        value = ordered.values[(common == code).argmax()]
    marked = catalogue.equal_to(column, value)
    remedy = catalogue.LOOK_AT_MISSING if column.has_levels else catalogue.LOOK_AT_VALUE
    return marked.rows[ordered.cuts.rows], marked.what, remedy
