"""Bring every figure down to a chart of points and lines, and draw that as SVG.

`plots` draws the same charts with matplotlib, so a new figure is described only here.
A chart may have `rows` of a label and a text. Its y then counts those, from the top.
"""

from functools import partial
from html import escape
from typing import Any

import numpy as np

from .._findings.figures import Figure, chart, series
from .._table.model import Column
from .words import number, percent, shorten, spell, to_precision

# Enough for a smooth curve, whose steps all fit in a `series`, and a legible chart of
# levels. Every result stores them.
_POINTS, _LEVELS = 96, 12
# In pixels: a chart fits a phone's screen, with this many characters across it.
_WIDTH, _HEIGHT, _MARGIN, _LINE, _CHARACTERS = 340, 170, 48, 14, 58
_SIDES: dict[Any, str] = {"train": "training rows", "test": "test rows"}
_line = partial(series, style="line")


def profile(column: Column, train: np.ndarray, test: np.ndarray) -> Figure:
    """Give each side's share of rows: up to each value in `at`, or in each level.

    `gap` is the position in `at` where the sides differ most. Dates are seconds
    since 1970. Missing numbers come after all values, so the shares end below 1.
    """
    sides = column.values[train], column.values[test]
    summarise = _level_shares if column.kind == "category" else _shares_up_to
    at, shares = summarise(column, *sides)
    return {
        "name": column.name,
        "kind": column.kind,
        "at": at,
        "train": shares[0],
        "test": shares[1],
        "gap": int(np.abs(shares[0] - shares[1]).argmax()),
        "missing": tuple(float(np.isnan(side).mean()) for side in sides),
    }


def _level_shares(column: Column, *sides: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    labels = np.array([*map(str, column.levels), "(missing)"], dtype=object)
    codes = [np.nan_to_num(side, nan=len(labels) - 1).astype(np.intp) for side in sides]
    shares = np.array([np.bincount(c, minlength=len(labels)) / len(c) for c in codes])
    present = np.flatnonzero(shares.any(axis=0))
    gaps = np.abs(shares[0] - shares[1])[present]
    shown = np.sort(present[np.argsort(-gaps, kind="stable")[:_LEVELS]])
    if column.ranks is not None:
        shown = shown[np.argsort(np.append(column.ranks, np.inf)[shown])]
    return labels[shown], shares[:, shown]


def _shares_up_to(column: Column, *sides: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    ordered = [np.sort(side) for side in sides]
    present = [side[: np.searchsorted(side, np.nan)] for side in ordered]

    def cumulated(values: np.ndarray, side: Any = "right") -> np.ndarray:
        return np.array([np.searchsorted(o, values, side) / len(o) for o in ordered])

    marks = [side[:: 1 + len(side) // _POINTS] for side in present]
    marks += [side[-1:] for side in present]
    # The widest gap lies at one of the test side's values, or just below it.
    steps = np.unique(present[1])
    for side in ("right", "left") if len(steps) else ():
        widest = steps[np.abs(np.subtract(*cumulated(steps, side))).argmax()]
        marks += [each[: np.searchsorted(each, widest, side)][-1:] for each in present]
    at = np.unique(np.concatenate(marks))
    return at + column.offset, cumulated(at)


def _around(values: Any) -> tuple[float, float]:
    """Give limits a little wider than the finite values."""
    finite = np.asarray(values, dtype=float)[np.isfinite(values)]
    low, high = (finite.min(), finite.max()) if finite.size else (0.0, 1.0)
    room = (high / 20 - low / 20) or abs(low) / 2 or 1
    return float(low - room), float(high + room)


def _values(figure: Figure, axis: str) -> list[float]:
    return [value for layer in figure["series"] for value in layer[axis]] or [0.0]


def span(figure: Figure, axis: str) -> tuple[float, float]:
    """Give the limits of a chart's axis, "x" or "y"."""
    return figure.get(f"{axis}_limits") or _around(_values(figure, axis))


def legend(figure: Figure) -> list[dict[str, Any]]:
    """List the layers that need a key. A lone one is named by the axes."""
    named = [layer for layer in figure["series"] if layer["name"]]
    return named if len(figure["series"]) > 1 else []


def interval_text(rows: np.ndarray) -> list[str]:
    """Spell lines of value, low and high, all with the digits that the widths allow."""
    widths = rows[:, 2] - rows[:, 1]
    # Without any interval, two or three digits will do.
    tenth = np.nan_to_num(np.abs(rows[:, 0])).max() / 10
    width = min(widths[np.isfinite(widths) & (widths > 0)], default=tenth)
    texts = []
    for row in rows:
        value, low, high = to_precision(row.tolist(), width)
        text = f"{value} ({low} to {high})" if row[1] < row[2] else value
        texts.append("not known" if np.isnan(row[0]) else text)
    return texts


def _of_intervals(figure: Figure) -> Figure:
    numbers = np.array([row[1:] for row in figure["rows"]], dtype=float)
    name, ruled = figure.get("reference", ("", np.nan))
    # An endless interval runs to the edge, and what is NaN is not drawn.
    limits, ends = _around(np.append(numbers, ruled)), (-0.5, len(numbers) - 0.5)
    layers = [_line(name, [ruled] * 2, ends, role="mark")]
    for y, (value, low, high) in enumerate(numbers.clip(*limits).tolist()):
        layers += [_line("", [low, high], [y, y])]
        layers += [series("", [value], [y], role="train" if np.isnan(low) else "test")]
    labels = [row[0] for row in figure["rows"]]
    rows = list(zip(labels, interval_text(numbers), strict=True))
    drawn = chart(figure["title"], layers, x_label=figure["x_label"], y_label="")
    return drawn | {"rows": rows, "x_limits": limits}


def _of_profile(profile: Figure) -> Figure:
    name, at, gap = shorten(profile["name"], _CHARACTERS), profile["at"], profile["gap"]
    shares = {role: 100 * profile[role] for role in _SIDES}
    ends = [side[gap] for side in shares.values()]
    widest = f"KS gap {abs(profile['train'][gap] - profile['test'][gap]):.3f}"
    if profile["kind"] == "category":
        layers = [series(_SIDES[r], shares[r], range(len(at)), role=r) for r in _SIDES]
        layers.append(_line(widest, ends, [gap, gap], role="mark"))
        pairs = zip(profile["train"], profile["test"], strict=True)
        texts = [f"training {percent(a)}, test {percent(b)}" for a, b in pairs]
        drawn = chart(name, layers, x_label=f"% of rows, by {name}", y_label="")
        return drawn | {"rows": list(zip(at, texts, strict=True))}
    at, layers = at.clip(*_around(at)), []
    for (role, side), missing in zip(shares.items(), profile["missing"], strict=True):
        lacks = f" ({percent(missing)} missing)" if any(profile["missing"]) else ""
        steps = np.append(0, np.repeat(side, 2)[:-1])
        layers.append(_line(_SIDES[role] + lacks, at.repeat(2), steps, role=role))
    layers.append(_line(widest, [at[gap]] * 2, ends, role="mark"))
    y_label = "% of rows up to this value"
    return chart(name, layers, x_label=name, y_label=y_label, x_kind=profile["kind"])


def side_series(x: np.ndarray, y: np.ndarray, *sides: np.ndarray) -> list[Figure]:
    """Give the points of the training rows, then those of the test rows."""
    roles = zip(_SIDES, sides, strict=True)
    return [series(_SIDES[role], x[rows], y[rows], role=role) for role, rows in roles]


def as_chart(figure: Figure) -> Figure:
    """Turn `intervals` or a column's profile into a `chart`."""
    if "type" not in figure:
        return _of_profile(figure)
    return _of_intervals(figure) if figure["type"] == "intervals" else figure


def _text(x: float, y: float, content: str, anchor: str = "start") -> str:
    place = f'x="{x:.0f}" y="{y:.0f}" text-anchor="{anchor}"'
    return f"<text {place}>{escape(content)}</text>"


def svg(figure: Figure) -> str:
    """Draw a chart for a page, which needs no plotting library."""
    rows, marks = figure.get("rows", ()), []
    # A row has a line for its words, and one for its marks.
    left, top = (0, _LINE / 2) if rows else (_MARGIN, _LINE)
    bottom = top + 2 * _LINE * len(rows) if rows else _HEIGHT
    heights = (len(rows) - 0.5, -0.5) if rows else span(figure, "y")

    def place(x: Any, y: Any) -> tuple[Any, Any]:
        rise = (np.asarray(y) - heights[0]) / (heights[1] - heights[0])
        across = np.interp(x, span(figure, "x"), (left, _WIDTH))
        return across, bottom - rise * (bottom - top)

    for row, (label, text) in enumerate(rows):
        y = place(0, row)[1]
        words = _text(0, y - _LINE / 2, shorten(label, _CHARACTERS - len(text)))
        marks.append(f"<g><title>{escape(label)}</title>{words}</g>")
        marks.append(_text(_WIDTH, y - _LINE / 2, text, "end"))
        marks.append(f'<path class="axis" d="M0 {y:.0f}H{_WIDTH}"/>')
    if not rows:
        marks.append(f'<path class="axis" d="M{left} {top}V{bottom}H{_WIDTH}"/>')
        marks.append(_text(0, top - 2, shorten(figure["y_label"], _CHARACTERS)))
        for end, anchor in ((min, "start"), (max, "end")):
            across, up = end(_values(figure, "x")), end(_values(figure, "y"))
            (x, y), spelled = place(across, up), spell(figure["x_kind"], across)
            marks.append(_text(x, bottom + _LINE, spelled, anchor))
            marks.append(_text(left - 2, y + 2, number(float(f"{up:.3g}")), "end"))
    for layer in figure["series"]:
        points, role = zip(*place(layer["x"], layer["y"]), strict=True), layer["role"]
        if layer["style"] == "line":
            path = "L".join(f"{x:.0f} {y:.0f}" for x, y in points)
            marks.append(f'<path class="{role}" d="M{path}"/>')
        else:
            dot = f'class="{role}" r="{4 if rows else 2}"'
            marks += [f'<circle {dot} cx="{x:.0f}" cy="{y:.0f}"/>' for x, y in points]
    foot = bottom + (_LINE if rows else 2 * _LINE)
    label = shorten(figure["x_label"], _CHARACTERS)
    marks.append(_text((left + _WIDTH) / 2, foot, label, "middle"))
    return (
        f'<svg role="img" aria-label="{escape(figure["title"])}" '
        f'viewBox="0 0 {_WIDTH} {foot + _LINE / 2:.0f}">{"".join(marks)}</svg>'
    )
