"""Moved to `plots`."""

from .plots import plot_comparison

__all__ = ["plot_comparison"]
