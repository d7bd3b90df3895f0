"""Run feature code on altered copies of a table, and see which of its columns move."""

from .trace import trace_leaks

__all__ = ["trace_leaks"]
