"""Say what a finding on a sparse table's components means in its own columns."""

from collections.abc import Hashable
from dataclasses import replace

import numpy as np

from .._display.words import percent
from .._findings.finding import Finding
from .._schemes.split import Split
from .._table.model import Table
from .sides import difference

# As many as a sentence can carry.
_NAMED = 3


def is_component(name: Hashable, table: Table) -> bool:
    return any(name is component.name for component in table.components)


class SparseColumns:
    """How often each column of a wide sparse table is nonzero, on each side."""

    def __init__(self, table: Table, split: Split) -> None:
        assert table.wide_sparse is not None
        filled = (table.wide_sparse != 0).astype(float).T.tocsr()
        share = filled.sum(axis=1) / table.n_rows
        # A hashed vocabulary leaves most columns empty.
        used = np.flatnonzero(share)
        self.filled, self.names, self.split = filled[used], table.names[used], split
        is_test = split.is_test
        self.test, self.train = (
            self.filled @ on / on.sum() for on in (is_test, ~is_test)
        )
        self.variance = np.maximum(share * (1 - share), 1e-12)[used]

    def blame(self, finding: Finding) -> tuple[Hashable, Finding]:
        """Name the columns that differ between the sides, and go with the finding."""
        scores = finding.evidence.scores.astype(float)
        direction = np.sign(difference(self.split, scores))
        covariance = self.filled @ (scores - scores.mean()) * direction
        part = covariance * (self.test - self.train) / self.variance
        worst = np.argsort(-part, kind="stable")[:_NAMED]
        names = self.names[worst].tolist()
        fact = (
            f"A mix of sparse columns differs between the sides, chiefly "
            f"{', '.join(f'`{name}`' for name in names)}: `{names[0]}` is nonzero in "
            f"{percent(self.test[worst[0]])} of test rows and "
            f"{percent(self.train[worst[0]])} of training rows."
        )
        return names[0], replace(finding, fact=fact, kind="", figures=())
