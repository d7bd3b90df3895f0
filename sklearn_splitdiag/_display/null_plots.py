"""Splits against the null distribution of a statistic."""

from typing import Any

import numpy as np
import pandas as pd

from .plots import AS_TEXT, BLUE, GREY, RED, axes_for
from .words import number, shorten

_SYMBOLS = {
    "lambda": "Λ",
    "ks": "KS distance",
    "jump": "Largest jump, as a ratio to those at earlier cuts",
}
# A value this many of the null's widths away is drawn at the edge.
_FAR = 4


def _extent(null: np.ndarray, marked: np.ndarray) -> tuple[float, float]:
    """Span the null and the marked values, but for those that would squash it."""
    finite = null[np.isfinite(null)]
    low, high = (finite.min(), finite.max()) if len(finite) else (0.0, 1.0)
    width = (high - low) or max(abs(high), 1.0) / 10
    near = marked[(marked > low - _FAR * width) & (marked < high + _FAR * width)]
    low, high = near.min(initial=low), near.max(initial=high)
    margin = max(high - low, width) * (0.06 if len(near) == len(marked) else 0.25)
    return low - margin, high + margin


def _place(value: Any, extent: tuple[float, float]) -> Any:
    inset = (extent[1] - extent[0]) / 40
    return np.clip(value, extent[0] + inset, extent[1] - inset)


def _written(value: float, extent: tuple[float, float]) -> str:
    if value == np.inf:
        return "∞"
    return number(value) + (
        "" if extent[0] <= value <= extent[1] else " (off the scale)"
    )


def _rejection(ax: Any, threshold: float, extent: tuple[float, float]) -> None:
    if threshold < np.inf:
        ax.axvspan(
            max(threshold, extent[0]),
            extent[1],
            facecolor=(RED, 0.06),
            edgecolor=(RED, 0.25),
            hatch="//",
            linewidth=0,
            zorder=0,
            label="rejected"
            if threshold > -np.inf
            else "rejected: the sides are not apart",
        )
    if np.isfinite(threshold):
        label = f"threshold {number(threshold)}"
        ax.axvline(threshold, color=RED, linestyle="--", label=label)
    ax.set_xlim(extent)


def _histogram(
    ax: Any, name: str, null: np.ndarray, threshold: float, extent: tuple[float, float]
) -> None:
    values = _place(null, extent)
    # At least a sliver wide, for a null with a single value.
    ends = values.min(), max(values.max(), values.min() + (extent[1] - extent[0]) / 20)
    label, counted = "random splits", "Random splits"
    if name == "jump":
        label, counted = "series without a break (approximate)", "Simulations"
    ax.hist(values, bins=40, range=ends, color=GREY, label=label)
    _rejection(ax, threshold, extent)
    ax.set(xlabel=_SYMBOLS[name], ylabel=counted)


def plot_null(
    name: str, null: np.ndarray, threshold: float, observed: float, ax: Any
) -> Any:
    (ax,) = axes_for(ax)
    extent = _extent(null, np.array([observed]))
    _histogram(ax, name, null, threshold, extent)
    label = f"this split: {_written(observed, extent)}"
    ax.axvline(_place(observed, extent), color="black", linewidth=2.5, label=label)
    ax.set_ylim(top=1.25 * ax.get_ylim()[1])
    ax.legend(loc="upper center", ncols=2, fontsize="small", framealpha=1)
    return ax


def plot_scores(
    name: str,
    null: np.ndarray,
    threshold: float,
    observed: float,
    own_scores: tuple[float, float],
    simulations: pd.DataFrame,
    label: str,
    ax: Any,
) -> np.ndarray:
    """Draw train and test scores against the statistic, beside its null."""
    left, right = axes = axes_for(ax, 2, (5.4, 4.4))
    plot_null(name, null, threshold, observed, right)
    statistics = simulations["statistic"].to_numpy()
    extent = _extent(np.append(null, statistics), np.array([observed]))
    for side, own, marker, colour in (
        ("train", own_scores[0], "o", GREY),
        ("test", own_scores[1], "^", BLUE),
    ):
        scores = simulations[f"{side}_score"]
        left.plot(
            _place(statistics, extent),
            scores,
            marker,
            color=colour,
            markersize=3.5,
            alpha=0.8,
            label=f"{side}, random splits",
        )
        left.plot(
            _place(observed, extent),
            own,
            marker,
            markerfacecolor="white",
            markeredgecolor="black",
            markeredgewidth=2,
            markersize=11,
            zorder=3,
            label=f"{side}, this split",
        )
    left.legend(loc="upper center", ncols=2, fontsize="small", framealpha=1)
    _rejection(left, threshold, extent)
    bottom, top = left.get_ylim()
    left.set_ylim(top=top + (top - bottom) / 5)
    left.set_xlabel(_SYMBOLS[name])
    left.set_ylabel(label, **AS_TEXT)
    return axes


def plot_comparison(
    name: str, null: np.ndarray, threshold: float, table: pd.DataFrame, ax: Any
) -> Any:
    (ax,) = axes_for(ax, size=(8, 3 + 0.3 * len(table)))
    values, passed = table[name].to_numpy(), table["passed"].to_numpy()
    extent = _extent(null, values)
    _histogram(ax, name, null, threshold, extent)
    # Each splitter has a line of its own above the histogram, so no names collide.
    peak, places = ax.get_ylim()[1], _place(values, extent)
    heights = peak * (1 + 0.16 * np.arange(len(values), 0, -1))
    ax.set_yticks([tick for tick in ax.get_yticks() if tick <= peak])
    ax.set_ylim(0, heights[0] + 0.16 * peak)
    ax.vlines(places, 0, heights, color="0.3", linewidth=0.7, linestyle=":")
    for chosen, marker, label in ((passed, "o", "passes"), (~passed, "X", "fails")):
        if chosen.any():
            colour = BLUE if label == "passes" else RED
            ax.plot(
                places[chosen],
                heights[chosen],
                marker,
                color=colour,
                markersize=9,
                label=label,
            )
    sizes = table[["n_train", "n_test"]].to_numpy()
    labels = [
        shorten(label, 24) + (" (other sizes)" if (size != sizes[0]).any() else "")
        for label, size in zip(table.index, sizes, strict=True)
    ]
    for label, value, x, y in zip(labels, values, places, heights, strict=True):
        on_left = x > sum(extent) / 2
        ax.annotate(
            f"{label}: {_written(value, extent)}",
            (x, y),
            xytext=(-9 if on_left else 9, 0),
            textcoords="offset points",
            ha="right" if on_left else "left",
            va="center",
            fontsize="small",
            bbox={"facecolor": "white", "edgecolor": "none", "pad": 1.5},
            **AS_TEXT,
        )
    ax.legend(
        loc="lower center",
        bbox_to_anchor=(0.5, 1),
        ncols=5,
        fontsize="small",
        frameon=False,
    )
    return ax
