"""Another share of round numbers."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from ..._findings.finding import Finding
from ..._schemes.split import Split
from ..._statistics.zscores import Cells
from ..._table.model import Column
from ..contrast import PREPARED_APART, OfColumn, Prepared, share_finding
from ..pooled import Pooled, commonest
from ..sides import spell_difference

# Rounding touches many rows or none.
CHANCE = 0.001
# Steps that are compared in a column, of those that the table shows a liking for.
_MOST_STEPS = 3
# Values that are looked at to find those steps: enough to see one row in a thousand.
_SAMPLE = 10_000
# From a thousandth of the spread's power of ten. Finer rounding changes no model.
_STEPS = np.outer(10.0 ** np.arange(-3, 2), [1, 5]).ravel()
# The share of a step by which a multiple may be off.
_MOST_SLACK = 1e-3
_TIME_STEPS = np.array([1.0, 60, 3600, 86_400])


def candidate_steps(column: Column, ordered: np.ndarray) -> np.ndarray:
    """List the steps worth trying, finest first, given sorted finite values."""
    if column.kind != "number":
        return _TIME_STEPS
    count = len(ordered)
    spread = ordered[-1 - count // 10] / 2 - ordered[count // 10] / 2
    return (
        _STEPS * 10.0 ** np.floor(np.log10(spread))
        if 1e-300 < spread < 1e300
        else _STEPS
    )


def is_multiple(
    column: Column, values: np.ndarray, step: np.ndarray | float
) -> np.ndarray:
    """Mark the multiples of a step, but for zero, up to single precision's error."""
    with np.errstate(over="ignore", invalid="ignore"):
        quotients = (values + column.offset) / step
        slack = np.minimum(2e-7 * np.abs(quotients), _MOST_SLACK)
        return np.abs(quotients - np.rint(quotients)) < slack


@dataclass(frozen=True, eq=False)
class Multiples(OfColumn):
    step: float

    def describe(self, split: Split, z: float) -> Finding:
        column = self.column
        what = f"`{self.name}` is a multiple of {spell_difference(column, self.step)}"
        is_round = is_multiple(column, column.values, self.step)
        remedy = "Check that both sides are rounded in the same way."
        return share_finding(split, is_round, what, harm=PREPARED_APART, remedy=remedy)


def contrasts(pooled: Pooled) -> Iterator[Prepared]:
    for column, ranks in pooled.closely_watched():
        if ranks.n_distinct < 10:
            continue
        values = column.values[ranks.order[:: 1 + len(ranks.order) // _SAMPLE]]
        values = values[np.isfinite(values) & (values + column.offset != 0)]
        if not len(values):
            continue
        steps = candidate_steps(column, values)
        counts = is_multiple(column, values, steps[:, None]).sum(axis=1)
        # Chance makes a share of the finer step's multiples those of the next.
        due = np.append(_MOST_SLACK * len(values), counts[:-1] * steps[:-1] / steps[1:])
        liking = (counts - due) / np.sqrt(due + 1) * (counts < len(values))
        for step in steps[commonest(liking, _MOST_STEPS, least=3)].tolist():
            rows = np.flatnonzero(is_multiple(column, column.values, step))
            yield Multiples(column, step), Cells, rows
