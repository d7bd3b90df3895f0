"""Moved to `result`."""

from .result import _Score

__all__ = ["_Score"]
