"""A narrow band of a column's values that one side lacks, or has too much of."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from ..._findings.finding import Finding
from ..._schemes.batch import Batch
from ..._schemes.split import Split
from ..._statistics.histograms import STEP_CUTS, STEPS, Histograms
from ..._statistics.ranks import Ranks
from ..._statistics.zscores import deviates
from ..contrast import OfColumn, Prepared, share_finding
from ..pooled import Pooled
from ..sides import as_batch, spell_value

# An empty band of 75 rows in a thousand has a chance of 3e-8.
CHANCE = 0.002
# In steps of 2.5% of the rows. A band of any width from 5% to 15% fits one of these.
_WIDTHS = (2, 3, 5)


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
            inside = at_steps[:, width:] - at_steps[:, :-width]
            inside *= factors
            yield inside

    def __call__(self, excess: np.ndarray, batch: Batch) -> np.ndarray:
        ends = [(w.min(axis=1), w.max(axis=1)) for w in self.windows(excess)]
        z = deviates(np.array(ends), np.array(self.nominal)[:, None], batch)
        return np.abs(z).max(axis=(0, 1))


@dataclass(frozen=True, eq=False)
class Bands(OfColumn):
    ranks: Ranks
    two_sided = False
    # The 113 windows overlap.
    multiplicity, usual = 60.0, 2.5

    def describe(self, split: Split, z: float) -> Finding:
        column, histograms, batch = (
            self.column,
            Histograms([self.ranks]),
            as_batch(split),
        )
        cuts = histograms.cuts[0]
        scan = _Scan(histograms)
        windows = zip(scan.windows(histograms.excess(batch)), scan.nominal, strict=True)
        sizes = [np.abs(deviates(w, nominal, batch)).ravel() for w, nominal in windows]
        best = int(np.argmax([each.max() for each in sizes]))
        first, stop = cuts[
            STEP_CUTS[sizes[best].argmax() + np.array([0, _WIDTHS[best]])]
        ]
        low, high = self.ranks.value_at(np.array([first, max(stop, 1) - 1]))
        spelled = dict.fromkeys(spell_value(column, value) for value in (low, high))
        where = "lies from" if len(spelled) > 1 else "is"
        return share_finding(
            split,
            (column.values >= low) & (column.values <= high),
            f"`{self.name}` {where} {' to '.join(spelled)}",
        )


def contrasts(pooled: Pooled) -> Iterator[Prepared]:
    for columns, histograms in pooled.closely_binned:
        bands = [Bands(column, pooled.ranks[column]) for column in columns]
        yield bands, histograms.zscores, _Scan(histograms)
