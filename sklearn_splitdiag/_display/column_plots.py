"""Columns on the two sides of a split."""

from typing import Any

import numpy as np
import pandas as pd

from .._exceptions import quote
from .._table.containers import as_key
from .charts import finite_positions
from .plots import AS_TEXT, BLUE, GREY, axes_for
from .profiles import Profile
from .words import percent, shorten

# As many panels as stay legible on one figure.
_DEFAULT_COLUMNS = 4
_SECONDS_PER_YEAR = 365.2425 * 86_400
# matplotlib's dates end with the years 1 and 9999, and it adds margins and ticks.
_PLOTTED_YEARS = 1000, 5000


def _level_panel(ax: Any, profile: Profile) -> None:
    rows = np.arange(len(profile["at"]))
    ax.barh(rows - 0.2, profile["train"], 0.4, color=GREY, label="train")
    ax.barh(rows + 0.2, profile["test"], 0.4, color=BLUE, label="test")
    ax.set_yticks(rows, [shorten(level, 20) for level in profile["at"]], **AS_TEXT)
    ax.set_ylim(len(rows) - 0.4, -0.6)
    ax.set_xlabel("Share of rows")


def _curve_panel(ax: Any, profile: Profile) -> Any:
    at = finite_positions(profile["at"])
    unit = "Seconds" if profile["kind"] == "duration" else ""
    years = 1970 + at / _SECONDS_PER_YEAR
    if profile["kind"] == "date" and (np.clip(years, *_PLOTTED_YEARS) != years).any():
        at, unit = years, "Year"
    elif profile["kind"] == "date":
        from matplotlib import dates

        at = (at * 1e6).astype("datetime64[us]")
        ax.xaxis.set_major_locator(
            locator := dates.AutoDateLocator(maxticks=7, minticks=3)
        )
        ax.xaxis.set_major_formatter(dates.ConciseDateFormatter(locator))
    for side, shares, missing, style in (
        ("train", profile["train"], profile["missing"][0], {"color": GREY, "lw": 3.5}),
        ("test", profile["test"], profile["missing"][1], {"color": BLUE, "lw": 1.5}),
    ):
        label = (
            f"{side} ({percent(missing)} missing)" if any(profile["missing"]) else side
        )
        ax.step(
            np.append(at[0], at),
            np.append(0, shares),
            where="post",
            label=label,
            **style,
        )
    ax.set(ylabel="Cumulative share", ylim=(-0.03, 1.03))
    ax.set_xlabel(unit)
    return at[profile["gap"]]


def plot_columns(profiles: tuple[Profile, ...], columns: Any, ax: Any) -> Any:
    by_name = {as_key(profile["name"]): profile for profile in profiles}
    if columns is None:
        room = _DEFAULT_COLUMNS if ax is None else np.size(np.asarray(ax, dtype=object))
        columns = list(by_name)[:room]
    elif not pd.api.types.is_list_like(columns) or (
        isinstance(columns, tuple) and as_key(columns) in by_name
    ):
        columns = [columns]
    columns = list(map(as_key, columns))
    if not columns or any(name not in by_name for name in columns):
        raise ValueError(
            f"columns must name some of the columns that vary and differ most; got "
            f"{columns!r}. Choose from: {quote(by_name, 8) or 'none'}."
        )
    axes = axes_for(ax, len(columns), (5, 3.5))
    for panel, profile in zip(axes, map(by_name.__getitem__, columns), strict=True):
        gap = profile["gap"]
        ends = [profile["train"][gap], profile["test"][gap]]
        if profile["kind"] == "category":
            _level_panel(panel, profile)
            line, marker = (ends, [gap, gap]), "|"
        else:
            line, marker = ([_curve_panel(panel, profile)] * 2, ends), "_"
        label = f"KS gap {abs(ends[0] - ends[1]):.3f}"
        panel.plot(*line, color="black", marker=marker, markersize=10, label=label)
        panel.set_title(shorten(profile["name"], 44), **AS_TEXT)
        panel.legend(loc="best", fontsize="small")
    return axes[0] if len(axes) == 1 else axes
