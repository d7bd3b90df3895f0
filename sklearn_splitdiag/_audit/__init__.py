"""One verdict from many checks, with what is wrong."""

from .auditing import audit_split
from .result import Audit

__all__ = ["Audit", "audit_split"]
