"""Look through every column of a forward split for a break, from the real cut on."""

from collections import defaultdict
from collections.abc import Hashable, Iterator
from dataclasses import dataclass, field, replace

import numpy as np
import pandas as pd

from ..._display.words import counted, percent
from ..._findings.figures import chart, series
from ..._findings.finding import Finding
from ..._permutation.null import Null
from ..._permutation.settings import Settings
from ..._permutation.test import Verdict
from ..._schemes.batch import batches
from ..._schemes.earlier_cuts import EarlierCuts
from ..._schemes.forward import spell_time
from ..._schemes.given import holdout_layout, part_labels, shared_group_rows
from ..._schemes.split import Split
from ..._statistics.kolmogorov import KolmogorovSmirnov
from ..._table.model import Column
from ..._table.notes import name_columns
from ..sentinels import new_sentinels
from .jump_null import CAUSES_FIRST, jump_ratios, ordinary_ratios
from .measures import TimeSeries
from .wording import check_of, describe_break, describe_drift

# About this share of real series hold an event without precedent, however far out the
# threshold is put.
LEAST_ALPHA = 0.05
_TOO_SHORT = (
    "The history is too short to tell a sudden change from an ordinary one. That takes "
    "at least 24 training rows, on 3 or more dates."
)
_LONG_GAP = (
    "The gap before the test rows is over a third as long as the training period, so a "
    "change of level across it may pass for drift."
)
_NO_HISTORY = (
    "These change in the test rows, but too seldom in training to tell whether that is "
    "ordinary, so look at them yourself: {}."
)


@dataclass(frozen=True, eq=False)
class BreakSearch:
    """The findings come worst first, and there are some exactly when the split fails.

    `caveat` says why a pass would mean little, and `distances` are the columns' KS.
    """

    verdict: Verdict
    check_pvalues: dict[str, float]
    findings: tuple[Finding, ...]
    notes: tuple[str, ...]
    caveat: str
    groups_note: str
    distances: pd.Series


@dataclass
class _Ratios:
    """Jumps as ratios to earlier ones: each check's largest, and each broken column's.

    `explained` names the columns whose difference needs no further word.
    """

    largest: dict[str, float] = field(default_factory=dict)
    broken: dict[Hashable, tuple[float, Finding]] = field(default_factory=dict)
    explained: set[Hashable] = field(default_factory=set)
    notes: list[str] = field(default_factory=list)

    def count(self, check: str, ratio: float) -> None:
        self.largest[check] = max(ratio, self.largest.get(check, 0.0))

    def add(self, finding: Finding, ratio: float) -> None:
        self.broken[finding.column] = ratio, finding
        self.explained.add(finding.column)
        self.count(finding.kind, ratio)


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
    (batch,) = batches(holdout_layout(split), part_labels(split)[:, None])
    distances = KolmogorovSmirnov(table).column_distances(batch, table.names)
    ordinary = ordinary_ratios(cuts, settings.n_simulations)[:, None]
    ratios = _Ratios(explained={cuts.time.name})
    if (disorder := out_of_order(split, cuts.time)) is None:
        if cuts.can_judge:
            threshold = Null(ordinary, np.zeros(1)).threshold(settings.alpha)
            _measure(ratios, table.dense_columns, cuts, threshold, tolerance)
        for sentinel in new_sentinels(split):
            ratios.add(sentinel, ratios.broken.get(sentinel.column, [np.inf])[0])
        ratios.notes += _on_cuts(cuts)
        if cuts.can_judge:
            ratios.notes += describe_drift(split, distances, ratios.explained)

    observed = np.array([max(ratios.largest.values(), default=0.0)])
    violation = "" if disorder is None else disorder.fact
    verdict = Verdict(observed, Null(ordinary, observed), settings.alpha, violation)

    def pvalue(ratio: float) -> float:
        return float(verdict.null.adjusted(0, np.array([ratio]))[0])

    worst_first = sorted(ratios.broken.values(), key=lambda pair: -pair[0])
    findings = [replace(found, pvalue=pvalue(ratio)) for ratio, found in worst_first]
    if disorder is not None:
        findings = [replace(disorder, pvalue=verdict.pvalue)]
    return BreakSearch(
        verdict=verdict,
        check_pvalues={"time": verdict.pvalue if violation else 1.0}
        | {check: pvalue(ratio) for check, ratio in ratios.largest.items()},
        findings=tuple(findings),
        notes=tuple(ratios.notes),
        caveat="" if cuts.can_judge or violation else _TOO_SHORT,
        groups_note=_on_groups(split),
        distances=distances,
    )


def out_of_order(split: Split, time: Column) -> Finding | None:
    """Find test rows that are dated before a training row."""
    train, test = time.values[split.train], time.values[split.test]
    if not (share := float(np.mean(test < train.max()))):
        return None
    sides = [
        series("training rows", train + time.offset, split.train, role="train"),
        series("test rows", test + time.offset, split.test),
    ]
    labels = {"x_label": str(time.name), "y_label": "Position of the row"}
    kind = "date" if time.kind == "date" else "number"
    return Finding(
        kind="time",
        title="Rows out of time order",
        columns=(time.name,),
        harm="The model trains on the test rows' future, so the score may be too high.",
        fact=f"{percent(share)} of test rows are dated before the last training row: "
        f"they start at {spell_time(time, test.min())}, and training runs to "
        f"{spell_time(time, train.max())}.",
        remedy="Split again with ForwardSplit, which tests only later rows.",
        effect=share,
        size=np.inf,
        figures=(chart("Each side's times", sides, x_kind=kind, **labels),),
    )


def _measure(
    ratios: _Ratios,
    columns: tuple[Column, ...],
    cuts: EarlierCuts,
    threshold: float,
    tolerance: float,
) -> None:
    measured, untried = [], []
    for column in columns:
        ordered = TimeSeries(column, cuts)
        measured += [(column, *named) for named in ordered.jumps()]
        if ordered.follows_clock:
            ratios.explained.add(column.name)
        elif ordered.lacks_history and ordered.changes_in_test:
            ratios.explained.add(column.name)
            untried.append(column)
    ratios.notes += name_columns(_NO_HISTORY, untried)

    found = jump_ratios([m[1] for m in measured], [m[2] for m in measured])
    beyond = defaultdict(list)
    for (column, measure, jump), ratio in zip(measured, found.tolist(), strict=True):
        if ratio > threshold:
            beyond[column].append((measure, ratio, jump))
        else:
            ratios.count(check_of(measure, column), ratio)
    for column, jumps in beyond.items():
        ordered = TimeSeries(column, cuts)
        jumps.sort(key=lambda each: (CAUSES_FIRST.index(each[0]), -each[1]))
        breaks = [(r, describe_break(ordered, name, jump)) for name, r, jump in jumps]
        # A break is one finding, however many of the column's measures it trips.
        if large := [(r, each) for r, each in breaks if each.size >= tolerance]:
            ratios.add(large[0][1], max(r for r, _ in large))
        else:
            ratios.notes.append(f"Within the tolerance: {breaks[0][1].fact}")
            ratios.explained.add(column.name)


def _on_cuts(cuts: EarlierCuts) -> Iterator[str]:
    if cuts.can_judge and cuts.gap > cuts.longest_gap:
        yield _LONG_GAP
    if (last := cuts.times[cuts.first_test - 1]) == cuts.times[cuts.first_test]:
        count = int(np.sum(cuts.times[cuts.first_test :] == last))
        yield (
            f"The time {spell_time(cuts.time, last)} is on both sides, with "
            f"{counted(count, 'test row')}. ForwardSplit keeps each date on one side."
        )


def _on_groups(split: Split) -> str:
    if not (share := len(shared_group_rows(split)[1]) / len(split.test)):
        return ""
    return (
        "The score holds for the future of known groups, and not for new groups: "
        f"{percent(share)} of test rows belong to a group that is in training too."
    )
