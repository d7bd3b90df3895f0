"""Draw figures with matplotlib. Shapes and dashes, not colour, tell things apart."""

import math
import textwrap
from typing import Any

import numpy as np

from .._findings.figures import Figure
from .charts import as_chart, legend, span

COLOURS = {"train": "0.62", "test": "#1f5f9f", "mark": "#b03a00"}
MARKERS = {"train": "o", "test": "^", "mark": "x"}
# Dollar signs in a name are not mathematics.
AS_TEXT: dict[str, Any] = {"parse_math": False, "usetex": False}
# In inches, and the characters that fit across them.
_PANEL, _ROW, _TITLE, _LABEL = (6.4, 4.0), 0.33, 60, 24
# matplotlib's dates end with the years 1 and 9999, and it adds margins and ticks.
_DRAWN_YEARS = 1000, 5000


def axes_for(ax: Any, count: int = 1, n_rows: int = 0) -> np.ndarray:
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
    return "\n".join(textwrap.fill(line, width) for line in text.splitlines())


def titled(ax: Any, title: str) -> Any:
    ax.set_title(_wrapped(title, _TITLE), fontsize="medium", **AS_TEXT)
    return ax


def use_dates(ax: Any) -> None:
    """Read x as days since 1970."""
    from matplotlib import dates

    ax.xaxis.set_major_locator(locator := dates.AutoDateLocator(maxticks=8, minticks=3))
    ax.xaxis.set_major_formatter(dates.ConciseDateFormatter(locator))


def plot_figure(figure: Figure, ax: Any = None, title: str | None = None) -> Any:
    """Draw any figure but `cells`, under its own title or another."""
    chart = as_chart(figure)
    rows, label = chart.get("rows", ()), chart["x_label"]
    (ax,) = axes_for(ax, n_rows=len(rows))
    xs = [np.array(layer["x"], dtype=float) for layer in chart["series"]]
    if chart["x_kind"] == "duration":
        label += ", in seconds"
    elif chart["x_kind"] == "date":
        xs = [x / 86_400 for x in xs]
        years = [1970 + x / 365.25 for x in xs]
        if all((each.clip(*_DRAWN_YEARS) == each).all() for each in years):
            use_dates(ax)
        else:
            xs, label = years, f"{label}, in years"
    named = [id(layer) for layer in legend(chart)]
    for layer, x in zip(chart["series"], xs, strict=True):
        role = layer["role"]
        style: dict[str, Any] = {"ls": "--" if role == "mark" else "-", "lw": 2}
        if layer["style"] == "points":
            marker = MARKERS[role] if layer["name"] else "o"
            style = {"ls": "", "marker": marker, "ms": None if rows else 4}
        name = layer["name"] if id(layer) in named else None
        ax.plot(x, layer["y"], color=COLOURS[role], label=name, **style)
    if rows:
        _label_rows(ax, chart)
    if named:
        for text in ax.legend(fontsize="small").get_texts():
            text.set(**AS_TEXT)
    ax.set_xlabel(label, **AS_TEXT)
    ax.set_ylabel(chart["y_label"], **AS_TEXT)
    ax.spines[["top", "right"]].set_visible(False)
    return titled(ax, (title or chart["title"]).replace("`", "'"))


def _label_rows(ax: Any, chart: Figure) -> None:
    labels, texts = zip(*chart["rows"], strict=True)
    ax.set_yticks(range(len(labels)), [_wrapped(x, _LABEL) for x in labels], **AS_TEXT)
    ax.set(xlim=span(chart, "x"), ylim=(len(labels) - 0.5, -0.5))
    # The numbers stand in a column of their own, as in a forest plot.
    numbers = ax.secondary_yaxis("right")
    numbers.set_yticks(range(len(texts)), texts, **AS_TEXT)
    numbers.tick_params(length=0)
    numbers.spines[:].set_visible(False)
