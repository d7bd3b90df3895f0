"""Judge a forward split against placebo cuts of its own training rows."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from .._display.profiles import profile_columns
from .._display.words import percent
from .._permutation.null import Null
from .._permutation.settings import Settings
from .._schemes.batch import batches
from .._schemes.forward import spell_time
from .._schemes.given import match_split
from .._schemes.holdout import Holdout
from .._schemes.layout import Pair
from .._statistics.kolmogorov import KolmogorovSmirnov
from .._table.groups import group_notes
from .._table.keys import read_time
from .._table.model import Column, Table
from .._table.reading import Inputs, read_table
from .breaks import Break, describe_drift
from .diagnosing import PROFILED_COLUMNS
from .jump_null import ordinary_ratios
from .placebo import Cuts
from .result import Diagnosis
from .search import Search, search_breaks

_LISTED_BREAKS = 10


@dataclass(frozen=True, eq=False)
class ForwardVerdict:
    """The findings come worst first, and there are some exactly when the split fails.

    `threshold` is -inf where time order or groups fail it, whatever the statistic.
    """

    statistic: float
    threshold: float
    pvalue: float
    null: np.ndarray
    check_pvalues: dict[str, float]
    findings: tuple[Break, ...]
    notes: tuple[str, ...]
    distances: pd.Series


def read_forward(
    data: Inputs, time: Any, columns: Any, stratify: Any = None, estimator: Any = None
) -> tuple[Table, Column]:
    """Read a split that was made along time, and refuse what assumes a random one."""
    if stratify is not None and stratify is not False:
        raise ValueError(
            "stratify cannot be used with time=: a forward split takes the latest "
            "rows, whatever their strata. Leave one of the two out."
        )
    if estimator is not None:
        raise ValueError(
            "estimator cannot be used with time=: it would be refitted on random "
            "splits, which see the future. Leave it out, and compare with earlier "
            "periods by cross_val_score(..., cv=ForwardSplit(time=...))."
        )
    data.require_rows()
    return read_table(data, columns), read_time(time, data)


def judge_forward(
    data: Inputs,
    table: Table,
    time: Column,
    settings: Settings,
    *,
    tolerance: float = 0.0,
    sides: Pair | None = None,
) -> ForwardVerdict:
    """Test the two sides of `data`, or the rows `sides` of a whole table."""
    train, test = sides = sides or _sides_of(data)
    layout = Holdout.of_sides(data.n_rows, len(train), len(test))
    labels = layout.labels_of(sides)
    (batch,) = batches(layout, labels[:, None])
    distances = KolmogorovSmirnov(table).column_distances(batch, table.names)
    least = 1 / (1 + settings.n_simulations)

    violations = list(_out_of_order(time, sides, least))
    rows = np.concatenate([s[np.argsort(time.values[s], kind="stable")] for s in sides])
    cuts = Cuts(time.values[rows], len(train))
    ordinary = ordinary_ratios(cuts, settings.n_simulations)[:, None]
    threshold = Null(ordinary, np.zeros(1)).threshold(settings.alpha)
    search = Search(notes=["Breaks were not looked for, as the sides overlap in time."])
    if not violations:
        search = search_breaks(table, rows, time, cuts, threshold, tolerance)
    if not violations and cuts.can_judge:
        search.notes += describe_drift(table, distances, sides, search.explained)
    if data.coded_groups is not None:
        search.notes += group_notes(data.coded_groups)
        split = match_split(layout, labels, None, data.coded_groups)
        if share := split.share_in_shared_groups:
            violations.append(
                Break("groups", None, share, np.inf, least, split.violation, "")
            )

    statistic = max(search.largest.values(), default=0.0)
    null = Null(ordinary, np.array([statistic]))

    def pvalue(ratio: float) -> float:
        return float(null.adjusted(0, np.array([ratio]))[0])

    found = sorted(search.found, key=lambda pair: -pair[0])
    return ForwardVerdict(
        statistic=statistic,
        threshold=-np.inf if violations else threshold,
        pvalue=least if violations else null.pvalue,
        null=null.values,
        check_pvalues={"time": 1.0}
        | {check: pvalue(ratio) for check, ratio in search.largest.items()}
        | {violation.check: least for violation in violations},
        findings=(*violations, *(replace(b, pvalue=pvalue(r)) for r, b in found)),
        notes=tuple(search.notes),
        distances=distances,
    )


def diagnose_forward(
    data: Inputs,
    table: Table,
    time: Column,
    settings: Settings,
    *,
    sides: Pair | None = None,
    remarks: tuple[str, ...] = (),
) -> Diagnosis:
    train, test = sides = sides or _sides_of(data)
    verdict = judge_forward(data, table, time, settings, sides=sides)
    ranked = verdict.distances[verdict.distances > 0].nlargest(PROFILED_COLUMNS).index
    broken = [found.column for found in verdict.findings]
    varying = [column.name for column in table.columns]
    shown = dict.fromkeys([*(n for n in broken if n in varying), *ranked, *varying])
    messages = [found.message for found in verdict.findings[:_LISTED_BREAKS]]
    return Diagnosis(
        statistic_name="jump",
        statistic=verdict.statistic,
        threshold=verdict.threshold,
        pvalue=verdict.pvalue,
        passed=verdict.pvalue > settings.alpha,
        alpha=settings.alpha,
        n_train=len(train),
        n_test=len(test),
        null_distribution=verdict.null,
        column_distances=verdict.distances,
        notes=(*messages, *verdict.notes, *table.notes, *remarks),
        _profiles=profile_columns(table, list(shown)[:PROFILED_COLUMNS], *sides),
    )


def _sides_of(data: Inputs) -> Pair:
    return np.arange(data.sizes[0]), np.arange(data.sizes[0], data.n_rows)


def _out_of_order(time: Column, sides: Pair, pvalue: float) -> Iterator[Break]:
    train, test = (time.values[rows] for rows in sides)
    if share := float(np.mean(test < train.max())):
        fact = (
            f"{percent(share)} of test rows are dated before the last training row: "
            f"they start at {spell_time(time, test.min())}, and training runs to "
            f"{spell_time(time, train.max())}. The model has seen their future."
        )
        remedy = "Split again with time=, or with ForwardSplit."
        yield Break("time", time.name, share, np.inf, pvalue, fact, remedy)
