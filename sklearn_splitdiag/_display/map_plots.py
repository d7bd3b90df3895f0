"""Moved to `plots`."""

from .plots import plot_spatial_folds

__all__ = ["plot_spatial_folds"]
