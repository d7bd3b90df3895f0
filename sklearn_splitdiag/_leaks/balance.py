"""Moved to `rows`."""

from .rows import is_evened_out

__all__ = ["is_evened_out"]
