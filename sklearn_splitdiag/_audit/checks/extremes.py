"""A column's few most extreme rows, all on one side: sentinels, wrong units, caps."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial

import numpy as np

from ..._diagnosis.sentinels import NEXT_VALUES
from ..._findings.finding import Finding
from ..._schemes.batch import Batch
from ..._schemes.split import Split
from ..._statistics.histograms import STEP_CUTS, Histograms
from ..._statistics.ranks import Ranks
from ..._statistics.zscores import Cells, deviates
from ..._table.model import Column
from ..contrast import OfColumn, Prepared, share_finding
from ..pooled import Pooled
from ..sides import as_batch, spell_value

# Six extreme rows of a thousand that are all tested have a chance of 0.00006.
CHANCE = 0.004
# The cuts within 7.5% of each end.
_CUTS = np.r_[1 : STEP_CUTS[3] + 1, STEP_CUTS[-4] : STEP_CUTS[-1]]
# Fewer rows than this cannot be rare on one side.
_LEAST_ROWS = 3
# More rows than this show at any cut, and need no cell of their own.
_MOST_ROWS = 1000
# Isolated rows are far likelier than others to be a fault.
_ISOLATED = 10.0
_REMEDY = "Look at those rows for caps, codes for missing, or a filter on one side."
_HARM = "A column's extreme values lie on one side, so the score may misjudge them."


def _beyond(column: Column, split: Split, bound: float, is_high: bool) -> Finding:
    marked = column.values >= bound if is_high else column.values <= bound
    what = f"`{column.name}` is at {'least' if is_high else 'most'}"
    return share_finding(
        split,
        marked,
        f"{what} {spell_value(column, bound)}",
        harm=_HARM,
        remedy=_REMEDY,
    )


@dataclass(frozen=True, eq=False)
class Isolated(OfColumn):
    """The rows from `bound` outward, which a wide gap parts from the rest."""

    bound: float
    is_high: bool

    @property
    def weight(self) -> float:
        return _ISOLATED

    def describe(self, split: Split, z: float) -> Finding:
        return _beyond(self.column, split, self.bound, self.is_high)


@dataclass(frozen=True, eq=False)
class Ends(OfColumn):
    """The worst of the cells at the two ends."""

    ranks: Ranks
    two_sided = False
    multiplicity, usual = 10.0, 1.8

    def describe(self, split: Split, z: float) -> Finding:
        ranks, histograms, batch = self.ranks, Histograms([self.ranks]), as_batch(split)
        cuts = histograms.cuts[0]
        worst = _CUTS[_deviates(cuts[None], histograms.excess(batch), batch).argmax()]
        is_high = bool(worst > STEP_CUTS[3])
        position = np.clip(cuts[worst] - (not is_high), 0, ranks.n_present - 1)
        return _beyond(self.column, split, float(ranks.value_at(position)), is_high)


def _deviates(cuts: np.ndarray, excess: np.ndarray, batch: Batch) -> np.ndarray:
    # A cell at the high end stops short of the missing values.
    is_high, end = STEP_CUTS[3] < _CUTS, STEP_CUTS[-1]
    sizes = np.where(is_high, cuts[:, [end]] - cuts[:, _CUTS], cuts[:, _CUTS])
    inside = excess[:, _CUTS]
    inside[:, is_high] = excess[:, [end]] - inside[:, is_high]
    return np.abs(deviates(inside, sizes[..., None], batch))


def _worst(cuts: np.ndarray, excess: np.ndarray, batch: Batch) -> np.ndarray:
    return _deviates(cuts, excess, batch).max(axis=1)


def _isolated(column: Column, ranks: Ranks, is_high: bool) -> Iterator[Prepared]:
    """Find the most isolated cell of up to a tenth of the rows, at one end."""
    n, order, bounds = ranks.n_present, ranks.order[: ranks.n_present], ranks.bounds
    if is_high:
        order, bounds = order[::-1], n - bounds[::-1]
    most = int(np.clip(n // 10, 8, _MOST_ROWS))
    runs = np.arange(*np.searchsorted(bounds, [_LEAST_ROWS, most + 1]))
    runs = runs[runs < ranks.n_distinct - 1]
    further = np.minimum(runs + NEXT_VALUES, ranks.n_distinct - 1)
    last, first, far = column.values[order[bounds[[runs - 1, runs, further],]]]
    with np.errstate(over="ignore", invalid="ignore"):
        isolation = np.nan_to_num((first - last) / (far - first))
    # Among many cuts, chance alone makes some gap wide, by Pareto's law.
    if isolation.max(initial=0) > max(1, (10 * len(runs)) ** (1 / NEXT_VALUES) - 1):
        best = isolation.argmax()
        yield Isolated(column, last[best], is_high), Cells, order[: bounds[runs[best]]]


def contrasts(pooled: Pooled) -> Iterator[Prepared]:
    for columns, histograms in pooled.closely_binned:
        ends = [Ends(column, pooled.ranks[column]) for column in columns]
        yield ends, histograms.zscores, partial(_worst, histograms.cuts)
    for column, ranks in pooled.closely_watched():
        for is_high in (False, True):
            yield from _isolated(column, ranks, is_high)
