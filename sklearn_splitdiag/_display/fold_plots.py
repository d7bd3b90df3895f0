"""The folds of a forward split, along time."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from .plots import AS_TEXT, BLUE, GREY, axes_for
from .words import shorten

# Finer pieces of the time axis would be under a pixel wide.
_PIECES = 600
# More folds than this leave no room for a line of text each.
_LABELLED_FOLDS = 25


def plot_folds(
    times: np.ndarray,
    folds: Sequence[tuple[np.ndarray, np.ndarray]],
    label: str,
    ax: Any,
) -> Any:
    """Draw a line for each fold, given each row's time as a date or a number."""
    (ax,) = axes_for(ax, size=(8, 1.6 + 0.35 * min(len(folds), _LABELLED_FOLDS)))
    if times.dtype.kind == "M":
        from matplotlib import dates

        times = dates.date2num(times)
        ax.xaxis.set_major_locator(locator := dates.AutoDateLocator(maxticks=9))
        ax.xaxis.set_major_formatter(dates.ConciseDateFormatter(locator))
    distinct = np.unique(times)
    step = float(np.median(np.diff(distinct)))
    reach = 1.5 * max(step, (distinct[-1] - distinct[0]) / _PIECES)
    for side, (name, colour, height) in enumerate(
        [("train", GREY, 0.45), ("test", BLUE, 0.75)]
    ):
        for number, fold in enumerate(folds, start=1):
            used = np.unique(times[fold[side]])
            # A bar ends where rows are absent, or were left out.
            ends = np.flatnonzero(np.diff(used) > reach)
            first, last = used[np.r_[0, ends + 1]], used[np.r_[ends, -1]]
            ax.broken_barh(
                np.c_[first - step / 2, last - first + step],
                (number - height / 2, height),
                color=colour,
                linewidth=0.5,
                label=name if number == 1 else None,
            )
    if len(folds) <= _LABELLED_FOLDS:
        sizes = [
            f"{number}: {len(train):,} + {len(test):,}"
            for number, (train, test) in enumerate(folds, start=1)
        ]
        ax.set_yticks(range(1, len(folds) + 1), sizes)
    ax.set_ylabel("Fold: rows" if len(folds) <= _LABELLED_FOLDS else "Fold")
    ax.set(
        ylim=(len(folds) + 0.6, 0.4), xlim=(distinct[0] - reach, distinct[-1] + reach)
    )
    ax.set_xlabel(shorten(label, 60), **AS_TEXT)
    ax.legend(loc="lower center", bbox_to_anchor=(0.5, 1), ncols=2, frameon=False)
    return ax
