"""Spatial folds on a map, beside the distances that they were chosen to match."""

from collections.abc import Hashable, Sequence
from itertools import cycle
from typing import Any

import numpy as np

from .plots import AS_TEXT, BLUE, axes_for
from .words import number, shorten

# More points would only hide each other.
_MOST_DRAWN = 5000
_MARKERS = "o^sDvP*X<>"
_SHARES = np.linspace(0, 1, 201)


def plot_spatial_folds(
    coords: np.ndarray,
    names: Sequence[Hashable] | None,
    tests: Sequence[np.ndarray],
    from_map: np.ndarray,
    from_tests: np.ndarray,
    *,
    degrees: bool,
    ax: Any,
) -> np.ndarray:
    """Draw each fold's test rows, and both distances to the nearest known row."""
    axes = axes_for(ax, 2, size=(5.2, 4.4))
    _draw_folds(axes[0], coords, names, tests, degrees)
    _draw_distances(axes[1], from_map, from_tests, " km" if degrees else "")
    return axes


def _draw_folds(
    ax: Any,
    coords: np.ndarray,
    names: Sequence[Hashable] | None,
    tests: Sequence[np.ndarray],
    degrees: bool,
) -> None:
    step = 1 + len(coords) // _MOST_DRAWN
    is_line = coords.shape[1] == 1
    if degrees and np.ptp(coords[:, 0] % 360) < np.ptp(coords[:, 0]) - 1:
        # Keeps a region that crosses the date line in one piece.
        coords = np.c_[coords[:, 0] % 360, coords[:, 1]]
    for fold, (test, marker) in enumerate(zip(tests, cycle(_MARKERS)), start=1):
        shown = coords[test[::step]]
        heights = np.full(len(shown), fold) if is_line else shown[:, 1]
        label = f"{fold}: {len(test):,}"
        ax.scatter(shown[:, 0], heights, s=12, marker=marker, lw=0, label=label)
    if not names or not isinstance(names[0], str):
        names = ["Longitude", "Latitude"] if degrees else ["x", "y"]
    ax.set_xlabel(shorten(names[0], 40), **AS_TEXT)
    ax.set_ylabel("Fold" if is_line else shorten(names[1], 40), **AS_TEXT)
    if not is_line:
        # Away from the equator, a degree of longitude is the shorter.
        width = np.cos(np.radians(np.median(coords[:, 1]))) if degrees else 1.0
        ax.set_aspect(1 / max(width, 0.2), adjustable="datalim")
    if len(tests) <= len(_MARKERS):
        place = {"loc": "upper left", "bbox_to_anchor": (1, 1)}
        ax.legend(title="Fold: rows", frameon=False, handletextpad=0, **place)
    ax.locator_params(axis="x", nbins=5)
    ax.set_title("Where each fold is tested")


def _draw_distances(
    ax: Any, from_map: np.ndarray, from_tests: np.ndarray, unit: str
) -> None:
    for distances, label, style in (
        (from_map, "map to sample", {"color": "0.35", "ls": "--"}),
        (from_tests, "test rows to training", {"color": BLUE}),
    ):
        label += f" (median {number(float(np.median(distances)))}{unit})"
        ax.plot(np.quantile(distances, _SHARES), 100 * _SHARES, label=label, **style)
    ax.set_xlabel(f"Distance to the nearest known row{unit and ', in km'}")
    ax.set(ylabel="% within this distance", xlim=(0, None), ylim=(0, 101))
    ax.legend(loc="lower right", frameon=False, fontsize="small")
    ax.set_title("The score suits the map if the curves agree")
