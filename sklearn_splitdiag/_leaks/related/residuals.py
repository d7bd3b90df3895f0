"""What the columns leave unexplained of y, for the rows that a graph links."""

from collections.abc import Collection, Hashable
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ..._pilots.smooth import Basis
from ..._schemes.split import Split
from ..rows import Rows
from ..shared import usable_rows

FOLDS = 5
# A table of up to this many rows is used whole. A longer one is sampled.
PILOT_ROWS = 5000


@dataclass(frozen=True, eq=False)
class AdditivePilot:
    """The additive pilot of some rows."""

    rows: Rows

    @cached_property
    def _basis(self) -> Basis:
        return Basis.additive(self.rows.inputs, len(self.rows))

    @property
    def is_short(self) -> bool:
        return len(self.rows) <= PILOT_ROWS

    @cached_property
    def _of_all_rows(self) -> np.ndarray:
        return self.residuals(np.arange(len(self.rows)), without=[])

    def residuals(
        self,
        sample: np.ndarray,
        folds: np.ndarray | None = None,
        without: Collection[Hashable] | None = None,
    ) -> np.ndarray:
        """Give out-of-fold residuals of the sample, and 0 for other rows.

        Far ones are drawn in, so that no few rows decide a test. Without `folds`, rows
        are left out at random, and a short table is fitted whole.
        """
        rows, inputs = self.rows, self.rows.inputs
        if folds is None and without is None and self.is_short:
            return self._of_all_rows
        if folds is None:
            sample = np.arange(len(rows)) if self.is_short else sample
            folds = np.random.default_rng(0).permutation(len(sample)) % FOLDS
        if self.is_short:
            basis = self._basis.take(sample)
        else:
            basis = Basis.additive([c.take(sample) for c in inputs], len(sample))
        dropped = [place for place, c in enumerate(inputs) if c.name in (without or ())]
        errors = basis.residuals(rows.y[sample], folds, dropped)
        errors -= errors.mean(axis=0)
        bound = 3 * errors.std(axis=0)
        residuals = np.zeros(rows.y.shape)
        residuals[sample] = np.clip(errors, -bound, bound)
        return residuals


def pilot_of(split: Split) -> AdditivePilot:
    return AdditivePilot(split.derived(usable_rows))
