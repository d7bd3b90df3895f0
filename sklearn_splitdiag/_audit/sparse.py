"""Say what a finding on a sparse table's components means in its own columns."""

from collections.abc import Hashable
from dataclasses import replace

import numpy as np

from .._display.words import percent
from .._table.model import Table
from .finding import SAME_UNITS, Finding, Sides

# As many as a sentence can carry.
_NAMED = 3


def is_component(name: Hashable, table: Table) -> bool:
    return any(name is component.name for component in table.components)


def name_sparse_columns(
    table: Table, finding: Finding, sides: Sides
) -> tuple[Hashable, Finding]:
    """Blame the columns that differ between the sides, and go with the finding."""
    assert table.wide_sparse is not None
    filled = (table.wide_sparse != 0).astype(float).T
    is_test = sides.mask()
    test, train = (filled @ on / on.sum() for on in (is_test, ~is_test))
    share = filled.sum(axis=1) / table.n_rows
    scores = finding.scores.astype(float)
    covariance = filled @ (scores - scores.mean()) * np.sign(sides.difference(scores))
    part = covariance * (test - train) / np.maximum(share * (1 - share), 1e-12)
    worst = np.argsort(-part, kind="stable")[:_NAMED]
    names = table.names[worst].tolist()
    fact = (
        f"A mix of sparse columns differs between the sides, chiefly "
        f"{', '.join(f'`{name}`' for name in names)}: `{names[0]}` is nonzero in "
        f"{percent(test[worst[0]])} of test rows and {percent(train[worst[0]])} of "
        "training rows."
    )
    return names[0], replace(finding, fact=fact, remedy=SAME_UNITS, check="")
