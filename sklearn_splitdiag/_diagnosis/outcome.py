"""What the checks say of a holdout, or of all the folds together."""

from collections.abc import Hashable
from dataclasses import dataclass, field

from .._findings.finding import Finding

EARLIER_CUTS = "earlier cuts of the series"


@dataclass(frozen=True, eq=False, kw_only=True)
class SplitChecks:
    """One verdict. There are `findings` exactly when it is a failure.

    `caveat` says why a pass would mean little. `groups_note` tells of groups on both
    sides where that is no failure, which a search for leaks tells too. `fold` is the
    position of the split that the findings describe.
    """

    alpha: float
    check_pvalues: dict[str, float] = field(default_factory=dict)
    findings: tuple[Finding, ...] = ()
    notes: tuple[str, ...] = ()
    n_simulations: int = 0
    compared_with: str = ""
    caveat: str = ""
    groups_note: str = ""
    fold: int = 0
    # Flagged columns past the limit on findings.
    further_columns: tuple[Hashable, ...] = ()

    @property
    def pvalue(self) -> float:
        return min(self.check_pvalues.values(), default=1.0)

    @property
    def passed(self) -> bool:
        return self.pvalue > self.alpha

    @property
    def symptoms(self) -> list[Finding]:
        """Every check's own finding, whatever explains it."""
        return [symptom for found in self.findings for symptom in found.symptoms]
