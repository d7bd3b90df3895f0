"""Moved to `plots`."""

from .plots import plot_leaks

__all__ = ["plot_leaks"]
