"""The p-values of an audit's checks."""

from collections.abc import Hashable, Iterable, Mapping
from itertools import islice
from typing import Any

import numpy as np
import pandas as pd

from .plots import AS_TEXT, GREY, RED, axes_for
from .words import shorten


def plot_checks(
    pvalues: pd.Series,
    blamed: Mapping[str, Iterable[Hashable]],
    alpha: float,
    least: float,
    ax: Any,
) -> Any:
    (ax,) = axes_for(ax, size=(8, 4.8))
    pvalues = pvalues.sort_values(kind="stable")
    labels = [
        f"{check}: {', '.join(shorten(name, 18) for name in islice(blamed[check], 3))}"
        if check in blamed
        else check
        for check in pvalues.index
    ]
    rows = np.arange(len(pvalues))
    colours = np.where(pvalues <= alpha, RED, GREY)
    ax.hlines(rows, 1, pvalues, colors=colours, linewidth=2)
    ax.scatter(pvalues, rows, c=colours, s=60, zorder=3)
    ax.axvline(alpha, color="black", linestyle="--", label=f"alpha = {alpha:g}")
    ax.set_yticks(rows, labels, **AS_TEXT)
    ax.set(
        xscale="log",
        xlim=(1.3, 0.6 * least),
        ylim=(len(rows) - 0.4, -0.6),
        xlabel="Adjusted p-value (further right is worse)",
    )
    ax.xaxis.set_major_formatter("{x:g}")
    ax.legend(loc="best")
    return ax
