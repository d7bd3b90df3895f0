"""The audit of a forward split: its breaks, and the causes that drift cannot mimic."""

from collections.abc import Hashable

import numpy as np

from .._diagnosis.forward import judge_forward
from .._permutation.settings import Settings
from .._permutation.workers import one_blas_thread
from .._table.containers import row_labels
from .._table.model import Column, Table
from .._table.reading import Inputs
from .causes import MOST_COLUMNS, causes_despite_drift
from .entries import name_cause
from .finding import Sides
from .outcome import Entry, Outcome, lone_entry
from .pooled import Pooled


def run_forward(
    data: Inputs, table: Table, times: Column, settings: Settings, tolerance: float
) -> Outcome:
    verdict = judge_forward(data, table, times, settings, tolerance=tolerance)
    entries = [
        lone_entry(
            f.check, f.column, f.effect, f.pvalue, f.fact, f.remedy, min(f.size, 1.0)
        )
        for f in verdict.findings
    ]
    entries.sort(key=lambda entry: -entry["size"])
    if entries and verdict.check_pvalues["time"] == 1:
        entries = _with_causes(entries, data, table)
    return Outcome(verdict.check_pvalues, entries, [*verdict.notes, *table.notes])


def _with_causes(entries: list[Entry], data: Inputs, table: Table) -> list[Entry]:
    """Name the causes, and put the breaks that have the same one under it."""
    dense = {column.name: column for column in table.columns}
    broken = dict.fromkeys(e["column"] for e in entries if e["column"] in dense)
    columns = [dense[name] for name in broken][:MOST_COLUMNS]
    if not columns:
        return entries
    sides = Sides(*np.split(np.arange(data.n_rows), data.sizes[:1]))
    with one_blas_thread():
        pooled = Pooled(table, leverage=np.zeros(data.n_rows))
        causes = causes_despite_drift(columns, pooled, sides)
    labels = [row_labels(side, "X") for side in data.X]
    gathered: list[Entry] = []
    by_cause: dict[Hashable, Entry] = {}
    for entry in entries:
        if (cause := causes.get(entry["column"])) is None:
            gathered.append(entry)
        elif (key := (cause.step or cause.fact)) in by_cause:
            by_cause[key]["findings"] += entry["findings"]
        else:
            by_cause[key] = name_cause(entry, cause, sides, labels)
            gathered.append(by_cause[key])
    return gathered
