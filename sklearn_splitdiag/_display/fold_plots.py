"""Moved to `plots`."""

from .plots import plot_folds

__all__ = ["plot_folds"]
