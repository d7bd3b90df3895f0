"""Moved to `words`."""

from .words import level, to_precision

__all__ = ["level", "to_precision"]
