"""Differences between models' scores, as points with intervals."""

from typing import Any

import numpy as np
import pandas as pd

from .plots import AS_TEXT, BLUE, GREY, RED, axes_for, wrapped
from .words import shorten


def _limit(ax: Any, values: np.ndarray) -> tuple[float, float]:
    """Span the finite values. An endless interval then runs to the edge."""
    finite = values[np.isfinite(values)]
    margin = np.ptp(finite) / 8 or abs(finite[0]) / 10 or 1
    return ax.set_xlim(finite.min() - margin, finite.max() + margin)


def plot_differences(table: pd.DataFrame, scoring: str, title: str, ax: Any) -> Any:
    (ax,) = axes_for(ax, size=(6.4, 1.8 + 0.35 * len(table)))
    values = table[["difference_low", "difference", "difference_high"]].to_numpy()
    low, middle, high = np.clip(values, *_limit(ax, values.ravel())).T
    heights = np.arange(len(table))
    ax.axvline(0, color=GREY, linestyle="--", zorder=0)
    for rows, label, marker, colour in (
        (heights == 0, "best", "D", "black"),
        ((heights > 0) & (high >= 0), "cannot be told from the best", "o", BLUE),
        (high < 0, "worse", "s", RED),
    ):
        if rows.any():
            ax.hlines(heights[rows], low[rows], high[rows], colour, linewidth=2)
            ax.plot(middle[rows], heights[rows], marker, color=colour, label=label)
    ax.set_yticks(heights, [shorten(name, 28) for name in table.index], **AS_TEXT)
    ax.set_ylim(len(table) - 0.4, -1.5)
    ax.set_xlabel(f"Difference from the best model, in {scoring}", **AS_TEXT)
    ax.set_title(wrapped(title, 60), fontsize="medium", **AS_TEXT)
    ax.legend(ncols=3, loc="upper center", fontsize="small")
    return ax
