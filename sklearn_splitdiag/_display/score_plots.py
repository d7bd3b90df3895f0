"""Moved to `plots`."""

from .plots import plot_differences

__all__ = ["plot_differences"]
