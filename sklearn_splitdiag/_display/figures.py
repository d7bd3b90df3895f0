"""Draw a finding's figure with matplotlib. `charts` draws the same for a page."""

from typing import Any

import numpy as np

from .._findings.figures import Figure
from .charts import interval_text, span
from .plots import AS_TEXT, BLUE, GREY, RED, axes_for, wrapped

_COLOURS = {"train": GREY, "test": BLUE, "mark": RED}
_MARKERS = {"train": "o", "test": "^", "mark": "x"}


def plot_figure(figure: Figure, ax: Any = None, title: str | None = None) -> Any:
    """Draw a `chart` or `intervals`, under its own title or another."""
    if figure["type"] == "intervals":
        (ax,) = axes_for(ax, size=(7.2, 1.7 + 0.55 * len(figure["rows"])))
        _intervals(figure, ax)
    else:
        (ax,) = axes_for(ax)
        _chart(figure, ax)
    ax.set_xlabel(figure["x_label"], **AS_TEXT)
    ax.set_title(
        wrapped((title or figure["title"]).replace("`", "'"), 70),
        fontsize="medium",
        **AS_TEXT,
    )
    ax.spines[["top", "right"]].set_visible(False)
    return ax


def _chart(figure: Figure, ax: Any) -> None:
    for layer in figure["series"]:
        x, role = np.array(layer["x"]), layer["role"]
        if figure["x_kind"] == "date":
            x = x.astype("datetime64[s]")
            ax.tick_params("x", labelrotation=20)
        style: dict[str, Any] = {"linestyle": "--" if role == "mark" else "-"}
        if layer["style"] == "points":
            style = {"linestyle": "", "marker": _MARKERS[role], "markersize": 4}
        ax.plot(x, layer["y"], color=_COLOURS[role], label=layer["name"], **style)
    ax.set_ylabel(figure["y_label"], **AS_TEXT)
    if sum(bool(layer["name"]) for layer in figure["series"]) > 1:
        for text in ax.legend(fontsize="small").get_texts():
            text.set(**AS_TEXT)


def _intervals(figure: Figure, ax: Any) -> None:
    labels = [wrapped(row[0], 24) for row in figure["rows"]]
    numbers = np.array([row[1:] for row in figure["rows"]])
    left, right = ax.set_xlim(span(numbers, margin=0.15))
    texts = interval_text(numbers)
    for height, (value, low, high) in enumerate(np.clip(numbers, left, right)):
        has_interval = not np.isnan(low)
        ax.plot([low, high], [height, height], color=BLUE, linewidth=2.5)
        ax.plot(
            value,
            height,
            "o" if has_interval else "D",
            color=BLUE if has_interval else "0.35",
        )
        at = (left + right) / 2 if np.isnan(value) else value
        ax.annotate(
            texts[height], (at, height), (0, 7), textcoords="offset points", ha="center"
        )
    ax.set_yticks(range(len(labels)), labels, **AS_TEXT)
    ax.set_ylim(len(labels) - 0.6, -0.7)
