"""The two verdicts: on a split, and on a score."""

from .auditing import audit_split
from .result import Audit
from .score.auditing import audit_score
from .score.result import ScoreAudit

__all__ = ["Audit", "ScoreAudit", "audit_score", "audit_split"]
