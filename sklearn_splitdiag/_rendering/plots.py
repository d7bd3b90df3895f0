"""Results as matplotlib figures. Shapes and dashes, not colour, tell things apart."""

import math
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from .._exceptions import quote
from .charts import finite_positions, shorten
from .text import number, percent

if TYPE_CHECKING:
    from .._results.audit import Audit
    from .._results.comparison import SplitterComparison
    from .._results.diagnosis import Diagnosis
    from .._results.performance import Performance
    from .._results.profiles import Profile

_SYMBOLS = {"lambda": "Λ", "ks": "KS distance"}
_GREY, _BLUE, _RED = "0.68", "#1f5f9f", "#b03a00"
# Dollar signs in a name are not mathematics.
_AS_TEXT: dict[str, Any] = {"parse_math": False, "usetex": False}
_DEFAULT_COLUMNS = 4
# A value this many of the null's widths away is drawn at the edge.
_FAR = 4


def _axes(ax: Any, count: int = 1, size: tuple[float, float] = (6.4, 4)) -> np.ndarray:
    """Give `count` Axes: new ones, the caller's, or the caller's one divided."""
    try:
        from matplotlib import pyplot
    except ImportError as error:
        raise ImportError(
            "Plotting needs matplotlib. Install it, or the extra: "
            "pip install 'sklearn-splitdiag[plot]'."
        ) from error
    if ax is None:
        across = min(count, 2 if count <= 4 else 3)
        down = math.ceil(count / across)
        figure = pyplot.figure(
            figsize=(size[0] * across, size[1] * down), layout="constrained"
        )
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
            facecolor=(_RED, 0.06),
            edgecolor=(_RED, 0.25),
            hatch="//",
            linewidth=0,
            zorder=0,
            label="rejected"
            if threshold > -np.inf
            else "rejected: groups on both sides",
        )
    if np.isfinite(threshold):
        label = f"threshold {number(threshold)}"
        ax.axvline(threshold, color=_RED, linestyle="--", label=label)
    ax.set_xlim(extent)


def _histogram(
    ax: Any, name: str, null: np.ndarray, threshold: float, extent: tuple[float, float]
) -> None:
    values = _place(null, extent)
    # At least a sliver wide, for a null with a single value.
    ends = values.min(), max(values.max(), values.min() + (extent[1] - extent[0]) / 20)
    ax.hist(values, bins=40, range=ends, color=_GREY, label="random splits")
    _rejection(ax, threshold, extent)
    ax.set(xlabel=_SYMBOLS[name], ylabel="Random splits")


def _null_panel(
    ax: Any, name: str, null: np.ndarray, threshold: float, observed: float
) -> None:
    extent = _extent(null, np.array([observed]))
    _histogram(ax, name, null, threshold, extent)
    label = f"this split: {_written(observed, extent)}"
    ax.axvline(_place(observed, extent), color="black", linewidth=2.5, label=label)
    ax.set_ylim(top=1.25 * ax.get_ylim()[1])
    ax.legend(loc="upper center", ncols=2, fontsize="small", framealpha=1)


def _title(result: "Diagnosis | Audit") -> str:
    verdict = "passes" if result.passed else "fails"
    return f"The split {verdict} (p = {result.pvalue:.3g})"


def plot_null(diagnosis: "Diagnosis", ax: Any) -> Any:
    d, (ax,) = diagnosis, _axes(ax)
    _null_panel(ax, d.statistic_name, d.null_distribution, d.threshold, d.statistic)
    ax.set_title(_title(d))
    return ax


def plot_performance(performance: "Performance", ax: Any) -> np.ndarray:
    p, axes = performance, _axes(ax, 2, (5.4, 4.4))
    left, right = axes
    _null_panel(
        right, p._statistic_name, p._null_distribution, p._threshold, p._statistic
    )
    statistics = p.simulations["statistic"].to_numpy()
    extent = _extent(
        np.append(p._null_distribution, statistics), np.array([p._statistic])
    )
    for side, own, marker, colour in (
        ("train", p.train_score, "o", _GREY),
        ("test", p.test_score, "^", _BLUE),
    ):
        scores = p.simulations[f"{side}_score"]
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
            _place(p._statistic, extent),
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
    _rejection(left, p._threshold, extent)
    bottom, top = left.get_ylim()
    left.set_ylim(top=top + (top - bottom) / 5)
    left.set_xlabel(_SYMBOLS[p._statistic_name])
    direction = "higher" if p.greater_is_better else "lower"
    left.set_ylabel(f"{shorten(p.scoring, 32)} ({direction} is better)", **_AS_TEXT)
    return axes


def _level_panel(ax: Any, profile: "Profile") -> None:
    rows = np.arange(len(profile["at"]))
    ax.barh(rows - 0.2, profile["train"], 0.4, color=_GREY, label="train")
    ax.barh(rows + 0.2, profile["test"], 0.4, color=_BLUE, label="test")
    ax.set_yticks(rows, [shorten(level, 20) for level in profile["at"]], **_AS_TEXT)
    ax.set_ylim(len(rows) - 0.4, -0.6)
    ax.set_xlabel("Share of rows")


def _curve_panel(ax: Any, profile: "Profile") -> Any:
    at = finite_positions(profile["at"])
    if profile["kind"] == "date":
        from matplotlib import dates

        at = (at * 1e6).astype("datetime64[us]")
        ax.xaxis.set_major_locator(
            locator := dates.AutoDateLocator(maxticks=7, minticks=3)
        )
        ax.xaxis.set_major_formatter(dates.ConciseDateFormatter(locator))
    for side, shares, missing, style in (
        ("train", profile["train"], profile["missing"][0], {"color": _GREY, "lw": 3.5}),
        ("test", profile["test"], profile["missing"][1], {"color": _BLUE, "lw": 1.5}),
    ):
        label = side + f" ({percent(missing)} missing)" * any(profile["missing"])
        ax.step(
            np.append(at[0], at),
            np.append(0, shares),
            where="post",
            label=label,
            **style,
        )
    ax.set(ylabel="Cumulative share", ylim=(-0.03, 1.03))
    ax.set_xlabel("Seconds" if profile["kind"] == "duration" else "")
    return at[profile["gap"]]


def plot_columns(profiles: tuple["Profile", ...], columns: Any, ax: Any) -> Any:
    by_name = {profile["name"]: profile for profile in profiles}
    if columns is None:
        room = _DEFAULT_COLUMNS if ax is None else np.size(np.asarray(ax, dtype=object))
        columns = list(by_name)[:room]
    elif not pd.api.types.is_list_like(columns) or (
        isinstance(columns, tuple) and columns in by_name
    ):
        columns = [columns]
    columns = list(columns)
    if not columns or any(name not in by_name for name in columns):
        raise ValueError(
            f"columns must name some of the columns that vary and differ most; got "
            f"{columns!r}. Choose from: {quote(by_name, 8) or 'none'}."
        )
    axes = _axes(ax, len(columns), (5, 3.5))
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
        panel.set_title(shorten(profile["name"], 44), **_AS_TEXT)
        panel.legend(loc="best", fontsize="small")
    return axes[0] if len(axes) == 1 else axes


def plot_comparison(comparison: "SplitterComparison", ax: Any) -> Any:
    c, name = comparison, comparison.statistic_name
    (ax,) = _axes(ax, size=(8, 3 + 0.3 * len(c.table)))
    values, passed = c.table[name].to_numpy(), c.table["passed"].to_numpy()
    extent = _extent(c._null_distribution, values)
    _histogram(ax, name, c._null_distribution, c._threshold, extent)
    # Each splitter has a line of its own above the histogram, so no names collide.
    peak, places = ax.get_ylim()[1], _place(values, extent)
    heights = peak * (1 + 0.16 * np.arange(len(values), 0, -1))
    ax.set_yticks([tick for tick in ax.get_yticks() if tick <= peak])
    ax.set_ylim(0, heights[0] + 0.16 * peak)
    ax.vlines(places, 0, heights, color="0.3", linewidth=0.7, linestyle=":")
    for chosen, marker, label in ((passed, "o", "passes"), (~passed, "X", "fails")):
        if chosen.any():
            colour = _BLUE if label == "passes" else _RED
            ax.plot(
                places[chosen],
                heights[chosen],
                marker,
                color=colour,
                markersize=9,
                label=label,
            )
    sizes = c.table[["n_train", "n_test"]].to_numpy()
    labels = [
        shorten(label, 24) + " (other sizes)" * bool((size != sizes[0]).any())
        for label, size in zip(c.table.index, sizes, strict=True)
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
            **_AS_TEXT,
        )
    ax.legend(
        loc="lower center",
        bbox_to_anchor=(0.5, 1),
        ncols=5,
        fontsize="small",
        frameon=False,
    )
    return ax


def plot_audit(audit: "Audit", ax: Any) -> Any:
    (ax,) = _axes(ax, size=(7, 4.4))
    pvalues = pd.Series(audit._check_pvalues).sort_values(kind="stable")
    blamed = audit.findings.dropna(subset="column")
    blamed = blamed.drop_duplicates("check").set_index("check")
    if "order" in blamed.index:
        # A split in order is found by the distribution check.
        pvalues = pvalues.rename({"distribution": "order"})
    labels = [
        f"{check}: {shorten(blamed['column'][check], 26)}"
        if check in blamed.index
        else check
        for check in pvalues.index
    ]
    rows = np.arange(len(pvalues))
    colours = np.where(pvalues <= audit.alpha, _RED, _GREY)
    ax.hlines(rows, 1, pvalues, colors=colours, linewidth=2)
    ax.scatter(pvalues, rows, c=colours, s=60, zorder=3)
    ax.axvline(
        audit.alpha, color="black", linestyle="--", label=f"alpha = {audit.alpha:g}"
    )
    ax.set_yticks(rows, labels, **_AS_TEXT)
    ax.set(
        xscale="log",
        xlim=(1.3, 0.6 / (1 + audit._n_simulations)),
        ylim=(len(rows) - 0.4, -0.6),
        xlabel="Adjusted p-value (further right is worse)",
        title=_title(audit),
    )
    ax.xaxis.set_major_formatter("{x:g}")
    ax.legend(loc="lower right")
    return ax
