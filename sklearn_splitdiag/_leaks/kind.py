"""What a kind of leak is, and what it may give back."""

from collections.abc import Callable, Hashable, Iterable, Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from .._findings.finding import Finding
from .._schemes.split import Split

EXAMPLE_PAIRS = 10
# From the training positions, new values of some columns for all rows.
Recompute = Callable[[np.ndarray], Mapping[Hashable, np.ndarray]]


@dataclass(frozen=True)
class Note:
    """Something that is no leak, but could change what the user does."""

    text: str


@dataclass(frozen=True)
class NotJudged:
    """Why a kind could not be judged. Without a reason it does not apply at all."""

    reason: str = ""


Outcome = Finding | Note | NotJudged


@dataclass(frozen=True)
class Kind:
    """A pure function from a split to findings, under the name that users see.

    Of a cross-validation it sees one split that stands in for all folds, unless it is
    cheap enough for `every_fold`. Several entries may share a name.
    """

    name: str
    look: Callable[[Split, np.random.Generator], Iterable[Outcome]]
    needs_y: bool = True
    every_fold: bool = False


@dataclass(frozen=True, eq=False, kw_only=True)
class Evidence:
    """What the resolver knows of a finding."""

    # The share of y's variance that the touched rows get for free, to rank findings.
    strength: float = 1.0
    # Which pairs of rows are alike for this cause, so that no later kind blames them.
    joins: Callable[[np.ndarray, np.ndarray], np.ndarray] | None = None
    # The kinds that would leave this same trace.
    explained_by: tuple[str, ...] = ()


@dataclass(frozen=True, eq=False, kw_only=True)
class Cure:
    """How to close a leak. Arrays have an entry for each row of the dataset.

    A finding's `cure` is a function that gives this, since it may take all rows.
    """

    # Rows with one code stay on one side. -1 stands alone.
    groups: np.ndarray | None = None
    # Test rows come after the training rows, by more than `gap`.
    time: np.ndarray | None = None
    gap: float = 0.0
    # Copies share a code. One of them is scored, and the others train where it does.
    originals: np.ndarray | None = None
    blanked: Sequence[Hashable] = ()
    recompute: Recompute | None = None
    # For whom the score then holds, as in "new values of `patient`".
    holds_for: str = ""
    # Why the table cannot give a score without this leak, and what to run again.
    impossible: str = ""


@dataclass(frozen=True, eq=False, kw_only=True)
class LeakSearch:
    """The findings, worst first, with the kinds that were judged and those not."""

    findings: Sequence[Finding] = ()
    kinds: Sequence[str] = ()
    notes: Sequence[str] = ()
    conditions: Sequence[Finding] = ()
    # The score if a condition fails, as in ("without `vis`", 0.33).
    otherwise: Sequence[tuple[str, float]] = ()
    # The leaks that were measured to cost the model nothing.
    harmless: Sequence[Finding] = ()
    # The kinds that apply but could not be judged, and those that raised an error.
    skipped: Sequence[str] = ()
    failed: Sequence[str] = ()
