"""A value far commoner than its neighbours, on one side: fills, codes and caps."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from ..._findings.finding import Finding
from ..._schemes.split import Split
from ..._statistics.zscores import Cells
from ..contrast import OfColumn, Prepared, share_finding
from ..pooled import Pooled, commonest
from ..sides import exact_value

# Ten equal values of a thousand that are all tested have a chance of 1e-7.
CHANCE = 0.002
# Prices and incomes have a dozen natural spikes, which must not crowd out a fault.
_MOST_SPIKES = 16
_CANDIDATES = 256
_NEIGHBOURS = np.array([-3, -2, -1, 1, 2, 3])
# The Poisson log-likelihood ratio of four equal values among single ones is 2.5.
_PROMINENT = 2.0


@dataclass(frozen=True, eq=False)
class Spike(OfColumn):
    value: float

    def describe(self, split: Split, z: float) -> Finding:
        what = f"`{self.name}` is {exact_value(self.column, self.value)}"
        remedy = "Check that both sides fill in and cap this column in the same way."
        marked = self.column.values == self.value
        return share_finding(split, marked, what, remedy=remedy)


def contrasts(pooled: Pooled) -> Iterator[Prepared]:
    for column, ranks in pooled.ranks.items():
        if not 2 < ranks.n_distinct < ranks.n_present:
            continue
        bounds = ranks.bounds
        sizes = np.diff(bounds)
        runs = commonest(sizes, _CANDIDATES, least=3)
        beside = np.pad(sizes, 3, mode="reflect")[runs[:, None] + 3 + _NEIGHBOURS]
        usual = np.minimum(np.median(beside, axis=1), sizes[runs])
        prominence = sizes[runs] * np.log(sizes[runs] / usual) - (sizes[runs] - usual)
        for run in runs[commonest(prominence, _MOST_SPIKES, _PROMINENT)]:
            rows = ranks.order[bounds[run] : bounds[run + 1]]
            yield Spike(column, column.values[rows[0]]), Cells, rows
