"""What a kind of leak is given, and what it gives back."""

from collections.abc import Callable, Hashable
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from ...._display.words import percent
from .rows import Rows

EXAMPLE_PAIRS = 10
# Below this no correlation that the rules ask for can be told from chance.
LEAST_ROWS = 40
LEAST_TEST_ROWS = 8


@dataclass
class Remedy:
    """How to split the pooled rows again, with the leaks closed."""

    kept: np.ndarray
    groups: list[np.ndarray] = field(default_factory=list)
    time: np.ndarray | None = None
    blanked: list[Hashable] = field(default_factory=list)

    def group(self, rows: Rows, codes: np.ndarray) -> None:
        """Keep together those of some rows that share a code."""
        self.groups.append(np.full(len(self.kept), -1))
        self.groups[-1][rows.positions] = codes


@dataclass(frozen=True, eq=False, kw_only=True)
class Finding:
    """One cause of a score that is too high. Rows go by their pooled positions."""

    kind: str
    column: Hashable = None
    share: float
    evidence: str
    affected: str
    cure: str
    # The share of y's variance that the touched rows get for free, to rank findings.
    strength: float = 1.0
    # Whether interpolation between equal rows would leave the same trace.
    may_be_interpolation: bool = False
    # Lines of a test row and a training row.
    pairs: np.ndarray = field(default_factory=lambda: np.empty((0, 2), dtype=int))
    # Put off until a price is asked for, as it may take all rows.
    close: Callable[[Remedy], None]
    # Which pairs of rows are alike for this cause, so that no other kind blames them.
    explains: Callable[[np.ndarray, np.ndarray], np.ndarray] | None = None

    @property
    def message(self) -> str:
        return (
            f"{percent(self.share)} of test rows {self.evidence} The score is too high "
            f"for {self.affected}. {self.cure}"
        )


@dataclass
class Search:
    """The state that the kinds share. Each takes out what it has accounted for."""

    rows: Rows
    # The rows and columns left, without copies and without restated targets.
    rest: Rows
    groups: np.ndarray | None
    rng: np.random.Generator
    # The caller's training table, whose kind decides how a cure is spelled.
    X: Any
    findings: list[Finding] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    # The test rows that equal a training row, by chance or not.
    twinned: np.ndarray = field(default_factory=lambda: np.empty(0, dtype=int))
    # The test rows that have a value of the groups passed in common with training.
    in_shared_groups: np.ndarray = field(default_factory=lambda: np.empty(0, dtype=int))
    # Each pooled row's entity, or -1, for each column that was found to name one.
    entities: list[np.ndarray] = field(default_factory=list)

    def explained(self, rows: np.ndarray, others: np.ndarray) -> np.ndarray:
        known = np.zeros(len(rows), dtype=bool)
        for finding in self.findings:
            if finding.explains is not None:
                known |= finding.explains(rows, others)
        return known
