"""The figure of a search for leaks."""

from collections.abc import Sequence
from typing import Any

from .plots import AS_TEXT, RED, axes_for
from .words import percent, shorten


def plot_leaks(
    found: Sequence[Sequence[Any]], quiet: Sequence[str], title: str, ax: Any
) -> Any:
    """Draw a bar for each finding's kind, column and share, then the quiet kinds."""
    (ax,) = axes_for(ax, size=(6.4, 3.4))
    labels = [
        kind if column is None else f"{kind}: {shorten(column, 24)}"
        for kind, column, _ in found
    ] + list(quiet)
    shares = [100 * share for *_, share in found] + [0] * len(quiet)
    bars = ax.barh(range(len(labels)), shares, color=RED, height=0.6)
    words = [percent(share) for *_, share in found] + ["none found"] * len(quiet)
    ax.bar_label(bars, words, padding=4)
    ax.set_yticks(range(len(labels)), labels, **AS_TEXT)
    ax.set_ylim(max(len(labels), 1) - 0.5, -0.5)
    ax.set_xlim(0, 115)
    ax.set_xticks(range(0, 101, 25), [f"{tick}%" for tick in range(0, 101, 25)])
    ax.set_xlabel("Test rows touched")
    ax.set_title(title, fontsize="medium", **AS_TEXT)
    ax.spines[["top", "right"]].set_visible(False)
    return ax
