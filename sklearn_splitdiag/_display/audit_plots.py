"""An audit's first finding, or the p-values of its checks."""

from typing import Any

import numpy as np
import pandas as pd

from .column_plots import plot_columns
from .figures import plot_figure
from .plots import AS_TEXT, GREY, RED, axes_for, wrapped


def titled(ax: Any, title: str) -> Any:
    ax.set_title(wrapped(title, 60), fontsize="medium", **AS_TEXT)
    return ax


def plot_evidence(figure: Any, ax: Any) -> Any:
    """Draw a finding's figure, which may be a column's profile."""
    if "type" in figure:
        return plot_figure(figure, ax)
    (ax,) = axes_for(ax)
    plot_columns((figure,), None, ax)
    label = " in ".join(filter(None, [str(figure["name"]), ax.get_xlabel().lower()]))
    if figure["kind"] == "category":
        ax.set_ylabel(str(figure["name"]), **AS_TEXT)
    else:
        ax.set_xlabel(label, **AS_TEXT)
    return ax


def plot_checks(pvalues: pd.Series, alpha: float, least: float, ax: Any) -> Any:
    (ax,) = axes_for(ax, size=(6.4, 4.8))
    pvalues = pvalues.sort_values(kind="stable")
    rows = np.arange(len(pvalues))
    colours = np.where(pvalues <= alpha, RED, GREY)
    ax.hlines(rows, 1, pvalues, colors=colours, linewidth=2)
    ax.scatter(pvalues, rows, c=colours, s=60, zorder=3)
    ax.axvline(alpha, color="black", linestyle="--", label=f"alpha = {alpha:g}")
    ax.set_yticks(rows, pvalues.index, **AS_TEXT)
    ax.set(
        xscale="log",
        xlim=(1.3, 0.6 * least),
        ylim=(len(rows) - 0.4, -0.6),
        xlabel="Each check's p-value (right of the dashes fails)",
    )
    ax.xaxis.set_major_formatter("{x:g}")
    ax.legend(loc="best")
    return ax
