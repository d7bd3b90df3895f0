"""Moved to `figures` and `plots`."""

from typing import Any

from . import plots
from .figures import plot_figure as plot_evidence
from .figures import titled

__all__ = ["plot_checks", "plot_evidence", "titled"]


def plot_checks(pvalues: Any, alpha: float, least: float, ax: Any) -> Any:
    return plots.plot_checks(dict(pvalues), alpha, ax)
