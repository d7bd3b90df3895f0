"""Draw with matplotlib. Shapes and dashes, not colour, tell things apart."""

import math
import textwrap
from collections.abc import Hashable, Sequence
from itertools import cycle
from typing import Any

import numpy as np
import pandas as pd

from .._exceptions import quote
from .._findings.figures import Figure, chart, series
from .._findings.finding import Finding
from .._schemes.layout import Pair
from .._table.containers import as_key
from .charts import as_chart, legend, span
from .words import number, percent, shorten

_COLOURS = {"train": "0.62", "test": "#1f5f9f", "mark": "#b03a00"}
_MARKERS = {"train": "o", "test": "^", "mark": "x"}
# Dollar signs in a name are not mathematics.
_AS_TEXT: dict[str, Any] = {"parse_math": False, "usetex": False}
# In inches, and the characters that fit across them.
_PANEL, _ROW, _TITLE, _LABEL = (6.4, 4.0), 0.33, 60, 24
# matplotlib's dates end with the years 1 and 9999, and it adds margins and ticks.
_DRAWN_YEARS = 1000, 5000
_SYMBOLS = {
    "lambda": "Λ",
    "ks": "KS distance",
    "jump": "Largest jump, as a ratio to those at earlier cuts",
}
# A value this many of the null's widths away is drawn at the edge.
_FAR = 4
# More panels, lines of text or points than these would not be legible.
_MOST_PANELS, _MOST_LABELS, _MOST_POINTS = 4, 25, 5000
# Finer pieces of an axis would be under a pixel wide.
_PIXELS = 600
_LONGEST_NAME = 40
_FOLD_MARKERS = "o^sDvP*X<>"
_ABOVE = {"loc": "lower center", "bbox_to_anchor": (0.5, 1), "frameon": False}


def _axes_for(ax: Any, count: int = 1, n_rows: int = 0) -> np.ndarray:
    """Give `count` Axes: new ones, the caller's, or the caller's one divided.

    A new one is tall enough for `n_rows` labelled rows, if it has any.
    """
    try:
        from matplotlib import pyplot
    except ImportError as error:
        raise ImportError(
            "Plotting needs matplotlib. Install it, or the extra: "
            "pip install 'sklearn-splitdiag[plot]'."
        ) from error
    if ax is None:
        across = math.ceil(math.sqrt(count))
        down = math.ceil(count / across)
        width, height = _PANEL[0], 2 + _ROW * n_rows if n_rows else _PANEL[1]
        size = width * across, height * down
        figure = pyplot.figure(figsize=size, layout="constrained")
        return np.array([figure.add_subplot(down, across, i + 1) for i in range(count)])
    given = np.ravel(np.asarray(ax, dtype=object))
    if len(given) >= count:
        return given[:count]
    if len(given) > 1 or given[0].get_subplotspec() is None:
        raise ValueError(
            f"This plot has {count} panels, but ax has {len(given)}. Pass {count}."
        )
    given[0].set_axis_off()
    grid = given[0].get_subplotspec().subgridspec(1, count, wspace=0.3)
    return np.array([given[0].figure.add_subplot(cell) for cell in grid])


def _wrapped(text: str, width: int) -> str:
    # A name stays whole, unless it is very long.
    width = int(np.clip(max(map(len, text.split()), default=0), width, 2 * width))
    return "\n".join(textwrap.fill(line, width) for line in text.splitlines())


def titled(ax: Any, title: str) -> Any:
    ax.set_title(_wrapped(title, _TITLE), fontsize="medium", **_AS_TEXT)
    return ax


def _use_dates(ax: Any) -> None:
    """Read x as days since 1970."""
    from matplotlib import dates

    ax.xaxis.set_major_locator(locator := dates.AutoDateLocator(maxticks=8, minticks=3))
    ax.xaxis.set_major_formatter(dates.ConciseDateFormatter(locator))


def plot_figure(figure: Figure, ax: Any = None, title: str | None = None) -> Any:
    """Draw any figure but `cells`, under its own title or another."""
    chart = as_chart(figure)
    rows, label = chart.get("rows", ()), chart["x_label"]
    (ax,) = _axes_for(ax, n_rows=len(rows))
    xs = [np.array(layer["x"], dtype=float) for layer in chart["series"]]
    if chart["x_kind"] == "duration":
        label += ", in seconds"
    elif chart["x_kind"] == "date":
        xs = [x / 86_400 for x in xs]
        years = [1970 + x / 365.25 for x in xs]
        if all((each.clip(*_DRAWN_YEARS) == each).all() for each in years):
            _use_dates(ax)
        else:
            xs, label = years, f"{label}, in years"
    named = [id(layer) for layer in legend(chart)]
    for layer, x in zip(chart["series"], xs, strict=True):
        role = layer["role"]
        style: dict[str, Any] = {"ls": "--" if role == "mark" else "-", "lw": 2}
        if layer["style"] == "points":
            marker = _MARKERS[role] if layer["name"] else "o"
            style = {"ls": "", "marker": marker, "ms": None if rows else 4}
        name = layer["name"] if id(layer) in named else None
        ax.plot(x, layer["y"], color=_COLOURS[role], label=name, **style)
    if rows:
        (labels, texts), places = zip(*rows, strict=True), range(len(rows))
        ax.set_yticks(places, [_wrapped(each, _LABEL) for each in labels], **_AS_TEXT)
        ax.set(xlim=span(chart, "x"), ylim=(len(rows) - 0.5, -0.5))
        # The numbers stand in a column of their own, as in a forest plot.
        numbers = ax.secondary_yaxis("right")
        numbers.set_yticks(places, texts, **_AS_TEXT)
        numbers.tick_params(length=0)
        numbers.spines[:].set_visible(False)
    if named:
        for text in ax.legend(fontsize="small").get_texts():
            text.set(**_AS_TEXT)
    ax.set_xlabel(label, **_AS_TEXT)
    ax.set_ylabel(chart["y_label"], **_AS_TEXT)
    ax.spines[["top", "right"]].set_visible(False)
    return titled(ax, (title or chart["title"]).replace("`", "'"))


def plot_columns(profiles: Sequence[Any], columns: Any, ax: Any) -> Any:
    by_name = {as_key(profile["name"]): profile for profile in profiles}
    is_label = isinstance(columns, tuple) and as_key(columns) in by_name
    if columns is None:
        room = _MOST_PANELS if ax is None else np.size(np.asarray(ax, dtype=object))
        columns = list(by_name)[:room]
    elif is_label or not pd.api.types.is_list_like(columns):
        columns = [columns]
    columns = list(map(as_key, columns))
    if not columns or any(name not in by_name for name in columns):
        raise ValueError(
            f"columns must name some of the columns that vary and differ most; got "
            f"{columns!r}. Choose from: {quote(by_name) or 'none'}."
        )
    axes = _axes_for(ax, len(columns))
    for panel, name in zip(axes, columns, strict=True):
        plot_figure(by_name[name], panel)
    return axes[0] if len(axes) == 1 else axes


def plot_leaks(
    findings: Sequence[Finding], kinds: Sequence[str], title: str, ax: Any
) -> Any:
    """Draw the worst finding's own figure or, without one, what each kind touches."""
    for figure in findings[0].figures if findings else ():
        if figure.get("type") in ("chart", "intervals"):
            return plot_figure(figure, ax, f"{title} {figure['title']}")
    labels = [f"{f.kind}: {f.column}" if f.columns else f.kind for f in findings]
    shares = [np.nan_to_num(finding.size, nan=1) for finding in findings]
    rows = list(zip(labels, map(percent, shares), strict=True))
    rows += [(k, "none found") for k in kinds if all(k != f.kind for f in findings)]
    bars = [series("", [0, x], [y, y], style="line") for y, x in enumerate(shares)]
    figure = chart(title, bars, x_label="Share of the rows touched", y_label="")
    return plot_figure(figure | {"rows": rows, "x_limits": (0, 1)}, ax)


class NullAxis:
    """An axis that spans a null and some values, but for those that would squash it.

    The first of the `marked` values is the split's own.
    """

    def __init__(
        self, name: str, null: np.ndarray, threshold: float, marked: np.ndarray
    ) -> None:
        self.name, self.null, self.threshold = name, null, threshold
        self.marked, finite = marked, null[np.isfinite(null)]
        low, high = (finite.min(), finite.max()) if len(finite) else (0.0, 1.0)
        width = (high - low) or max(abs(high), 1.0)
        near = marked[(marked > low - _FAR * width) & (marked < high + _FAR * width)]
        low, high = near.min(initial=low), near.max(initial=high)
        margin = max(high - low, width) / 10
        self.ends = low - margin, high + margin
        self.limits = low - 2 * margin, high + 2 * margin

    def place(self, values: Any) -> Any:
        return np.clip(values, *self.ends)

    def written(self, value: float) -> str:
        aside = "" if self.place(value) == value else " (off the scale)"
        return "∞" if value == np.inf else number(value) + aside

    def draw_rejection(self, ax: Any) -> None:
        threshold, red = self.threshold, _COLOURS["mark"]
        if threshold < np.inf:
            why = "" if threshold > -np.inf else ": the sides are not apart"
            style = {"facecolor": "none", "edgecolor": (red, 0.2), "hatch": "//"}
            ends = max(threshold, self.limits[0]), self.limits[1]
            ax.axvspan(*ends, lw=0, zorder=0, label=f"rejected{why}", **style)
        if np.isfinite(threshold):
            label = f"threshold {number(threshold)}"
            ax.axvline(threshold, color=red, linestyle="--", label=label)
        ax.set(xlim=self.limits, xlabel=_SYMBOLS[self.name])

    def draw_histogram(self, ax: Any) -> None:
        is_jump = self.name == "jump"
        label = "series without a break (approximate)" if is_jump else "random splits"
        values = self.place(self.null)
        ax.hist(values, bins=60, range=self.ends, color=_COLOURS["train"], label=label)
        ax.set_ylabel("Simulations" if is_jump else "Random splits")
        self.draw_rejection(ax)

    def plot(self, ax: Any) -> Any:
        (ax,), own = _axes_for(ax), self.marked[0]
        self.draw_histogram(ax)
        label = f"this split: {self.written(own)}"
        ax.axvline(self.place(own), color="black", linewidth=2, label=label)
        return _legend_on_top(ax)

    def plot_scores(self, scores: np.ndarray, label: str, ax: Any) -> np.ndarray:
        """Draw each marked value's train and test scores, beside the null."""
        left, right = axes = _axes_for(ax, 2)
        x = self.place(self.marked)
        self.plot(right)
        for side, y in zip(("train", "test"), scores.T, strict=True):
            others = {"color": _COLOURS[side], "label": f"{side}, random splits"}
            left.plot(x[1:], y[1:], _MARKERS[side], ms=4, **others)
            own = {"mfc": "w", "mec": "k", "mew": 2, "label": f"{side}, this split"}
            left.plot(x[0], y[0], _MARKERS[side], ms=11, **own)
        self.draw_rejection(_legend_on_top(left))
        left.set_ylabel(label, **_AS_TEXT)
        return axes


def _legend_on_top(ax: Any) -> Any:
    bottom, top = ax.get_ylim()
    ax.set_ylim(top=top + (top - bottom) / 4)
    ax.legend(loc="upper center", ncols=2, fontsize="small", framealpha=1)
    return ax


def plot_comparison(
    name: str, null: np.ndarray, threshold: float, table: pd.DataFrame, ax: Any
) -> Any:
    (ax,) = _axes_for(ax, n_rows=len(table) + 2)
    values, sizes = table[name].to_numpy(), table[["n_train", "n_test"]].to_numpy()
    axis = NullAxis(name, null, threshold, values)
    axis.draw_histogram(ax)
    # Each splitter has a line of its own above the histogram, so no names collide.
    peak, places = ax.get_ylim()[1], axis.place(values)
    top, *heights = peak * (1 + np.arange(len(values) + 1, 0, -1) / 6)
    ax.set(yticks=[tick for tick in ax.get_yticks() if tick <= peak], ylim=(0, top))
    ax.vlines(places, 0, heights, color="0.3", linewidth=0.5, linestyle=":")
    for row, (label, passed) in enumerate(table["passed"].items()):
        x, y, other = places[row], heights[row], (sizes[row] != sizes[0]).any()
        marker, role = ("o", "test") if passed else ("X", "mark")
        ax.plot(x, y, marker, color=_COLOURS[role], zorder=3)
        text = (
            f"  {shorten(label, _LONGEST_NAME)}{' (other sizes)' if other else ''} "
            f"{'passes' if passed else 'fails'}: {axis.written(float(values[row]))}  "
        )
        side = "right" if x > np.mean(axis.ends) else "left"
        style = {"fontsize": "small", "bbox": {"color": "w", "pad": 0}, "zorder": 2}
        ax.text(x, y, text, ha=side, va="center", **style, **_AS_TEXT)
    ax.legend(ncols=3, fontsize="small", **_ABOVE)
    return ax


def plot_folds(times: np.ndarray, folds: Sequence[Pair], label: str, ax: Any) -> Any:
    """Draw a line for each fold, given each row's time as a date or a number."""
    (ax,) = _axes_for(ax, n_rows=min(len(folds), _MOST_LABELS))
    if times.dtype.kind == "M":
        times = (times - np.datetime64("1970")) / np.timedelta64(1, "D")
        _use_dates(ax)
    distinct = np.unique(times)
    step = float(np.median(np.diff(distinct)))
    reach = 1.5 * max(step, np.ptp(distinct) / _PIXELS)
    for side, (name, height) in enumerate([("train", 0.5), ("test", 0.75)]):
        for place, fold in enumerate(folds, start=1):
            used = np.unique(times[fold[side]])
            # A bar ends where rows are absent, or were left out.
            ends = np.flatnonzero(np.diff(used) > reach)
            first, last = used[np.r_[0, ends + 1]], used[np.r_[ends, -1]]
            bars = np.c_[first - step / 2, last - first + step]
            style = {"color": _COLOURS[name], "label": name if place == 1 else None}
            ax.broken_barh(bars, (place - height / 2, height), lw=0.5, **style)
    ax.set(ylabel="Fold", ylim=(len(folds) + 0.5, 0.5))
    if len(folds) <= _MOST_LABELS:
        sizes = [f"{i}: {len(a):,} + {len(b):,}" for i, (a, b) in enumerate(folds, 1)]
        ax.set_yticks(range(1, len(folds) + 1), sizes)
        ax.set_ylabel("Fold: rows")
    ax.set_xlim(distinct[0] - reach, distinct[-1] + reach)
    ax.set_xlabel(shorten(label, _LONGEST_NAME), **_AS_TEXT)
    ax.legend(ncols=2, **_ABOVE)
    return ax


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
    on_map, beside = axes = _axes_for(ax, 2)
    is_line = coords.shape[1] == 1
    if degrees and np.ptp(wound := coords[:, 0] % 360) < np.ptp(coords[:, 0]) - 1:
        # Keeps a region that crosses the date line in one piece.
        coords = np.c_[wound, coords[:, 1]]
    for fold, (test, marker) in enumerate(zip(tests, cycle(_FOLD_MARKERS)), start=1):
        shown = coords[test[:: 1 + len(coords) // _MOST_POINTS]]
        heights = np.full(len(shown), fold) if is_line else shown[:, 1]
        label = f"{fold}: {len(test):,}"
        on_map.scatter(shown[:, 0], heights, s=12, marker=marker, lw=0, label=label)
    if not names or not isinstance(names[0], str):
        names = ["Longitude", "Latitude"] if degrees else ["x", "y"]
    on_map.set_xlabel(shorten(names[0], _LONGEST_NAME), **_AS_TEXT)
    y_label = "Fold" if is_line else shorten(names[1], _LONGEST_NAME)
    on_map.set_ylabel(y_label, **_AS_TEXT)
    if not is_line:
        # Away from the equator, a degree of longitude is the shorter.
        width = np.cos(np.radians(np.median(coords[:, 1]))) if degrees else 1.0
        on_map.set_aspect(1 / max(width, 0.2), adjustable="datalim")
    if len(tests) <= len(_FOLD_MARKERS):
        place = {"loc": "upper left", "bbox_to_anchor": (1, 1)}
        on_map.legend(title="Fold: rows", frameon=False, handletextpad=0, **place)
    titled(on_map, "Where each fold is tested")

    unit, percents = " km" if degrees else "", np.linspace(0, 100, 201)
    layers = []
    for role, name, distances in (
        ("mark", "map to sample", from_map),
        ("test", "test rows to training", from_tests),
    ):
        name += f" (median {number(float(np.median(distances)))}{unit})"
        curve = np.percentile(distances, percents), percents
        layers.append(series(name, *curve, style="line", role=role))  # type: ignore[arg-type]
    title = "The score suits the map if the curves agree"
    x_label = f"Distance to the nearest known row{unit and ', in km'}"
    figure = chart(title, layers, x_label=x_label, y_label="% within this distance")
    plot_figure(figure, beside)
    return axes
