"""The figure of a search for leaks."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from .._findings.finding import Finding
from .figures import plot_figure
from .plots import AS_TEXT, RED, axes_for, wrapped
from .words import percent, shorten


def plot_leaks(
    findings: Sequence[Finding], kinds: Sequence[str], title: str, ax: Any
) -> Any:
    """Draw the worst finding's own figure. Without one, draw a bar for each kind."""
    for figure in findings[0].figures if findings else ():
        if figure.get("type") in ("chart", "intervals"):
            return plot_figure(figure, ax, f"{title} {figure['title']}")
    (ax,) = axes_for(ax, size=(6.4, 3.8))
    quiet = [kind for kind in kinds if all(kind != f.kind for f in findings)]
    labels = [
        f"{f.kind}: {shorten(f.column, 24)}" if f.columns else f.kind for f in findings
    ] + quiet
    shares = [np.nan_to_num(finding.size, nan=1) for finding in findings]
    widths = [100 * share for share in shares] + [0] * len(quiet)
    bars = ax.barh(range(len(labels)), widths, color=RED, height=0.6)
    ax.bar_label(bars, [*map(percent, shares), *["none found"] * len(quiet)], padding=4)
    ax.set_yticks(range(len(labels)), labels, **AS_TEXT)
    ax.set_ylim(max(len(labels), 1) - 0.5, -0.5)
    ax.set_xlim(0, 115)
    ax.set_xticks(range(0, 101, 25), [f"{tick}%" for tick in range(0, 101, 25)])
    ax.set_xlabel("Rows touched")
    ax.set_title(wrapped(title, 60), fontsize="medium", **AS_TEXT)
    ax.spines[["top", "right"]].set_visible(False)
    return ax
