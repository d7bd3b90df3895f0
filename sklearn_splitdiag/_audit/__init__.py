"""The two verdicts: on a split, and on a score."""

from .auditing import audit_split
from .result import Audit
from .score.auditing import audit_score
from .score.finding_leaks import find_leaks
from .score.predictions import audit_predictions
from .score.result import ScoreAudit

__all__ = [
    "Audit",
    "ScoreAudit",
    "audit_predictions",
    "audit_score",
    "audit_split",
    "find_leaks",
]
