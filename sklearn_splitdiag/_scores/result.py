"""What the results for fitted models share: a verdict, and the words for it."""

from dataclasses import dataclass
from typing import Any

from .._display.result import Result
from .._findings.finding import Finding
from .._leaks.result import Leaks

_REASONS = {
    "seen": "the model was fitted on the test rows",
    "early_stopping": "the model stopped early on the test rows",
    "outside": "too many new rows lie outside the table",
}


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class HoldoutResult(Result):
    """The defaults are those of release 0.2.0, which looked for nothing."""

    corrected: bool
    scoring: str
    confidence: float
    notes: tuple[str, ...]
    sound: bool = True
    leaks: Leaks | None = None
    _findings: tuple[Finding, ...] = ()
    _sides_differ: bool = False
    # The groups or blocks of time of the test side, in words.
    _units: str = ""
    # `NewRows.summary`, with its `name` and its `lines`.
    _new_rows: dict[str, Any] | None = None

    def _why_unsound(self) -> str:
        reasons = (
            _REASONS.get(each.kind, "the split leaks") for each in self._findings
        )
        return " and ".join(dict.fromkeys(reasons)) or "the search for leaks failed"

    def _rows(self) -> str:
        """Name the rows that the estimate is for."""
        return self._new_rows["name"] if self._new_rows else "new rows"

    def _condition(self) -> str:
        conditions = () if self.leaks is None else self.leaks.conditions
        if self._sides_differ:
            conditions = ("the test rows differ from training on purpose", *conditions)
        return f", if {' and '.join(conditions)}" if conditions else ""

    def _lines_on_new_rows(self) -> list[str]:
        lines = self._new_rows["lines"] if self._new_rows else []
        # The last speaks of the estimate, of which an unsound result says nothing.
        return lines if self.sound else lines[:1]

    def _to_dict(self) -> dict[str, Any]:
        names = "scoring", "confidence", "corrected", "sound", "leaks", "notes"
        new_rows = self._new_rows and {
            key: self._new_rows[key]
            for key in ("n_rows", "outside_share", "shifted_columns")
        }
        findings = [
            {"kind": each.kind, "column": each.column, "message": each.message}
            for each in self._findings
        ]
        shared = {name: getattr(self, name) for name in names}
        return shared | {"findings": findings, "new_rows": new_rows}
