"""Moved to `words`."""

from .words import quote_columns

__all__ = ["quote_columns"]
