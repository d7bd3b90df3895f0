"""Figures as small inline SVG charts, for pages and notebooks."""

from html import escape
from typing import Any

import numpy as np

from .._findings.figures import Figure
from .profiles import Profile
from .score_words import to_precision
from .words import number, percent, shorten, spell

# In pixels: a chart fits a phone's screen.
_WIDTH, _LEFT, _RIGHT = 340, 40, 330
_TOP, _BOTTOM = 10, 140
_BAR_LEFT, _BAR_LENGTH, _ROW = 125, 165, 26


def finite_positions(at: np.ndarray) -> np.ndarray:
    """Draw infinite values just past the finite ones."""
    finite = at[np.isfinite(at)]
    low, high = (finite[0], finite[-1]) if len(finite) else (0.0, 0.0)
    margin = (high / 20 - low / 20) or 1.0
    return np.clip(at, low - margin, high + margin)


def _text(x: float, y: float, content: str, anchor: str = "start") -> str:
    return (
        f'<text x="{x:.0f}" y="{y:.0f}" text-anchor="{anchor}">{escape(content)}</text>'
    )


def _levels(profile: Profile) -> tuple[list[str], int]:
    longest = max(profile["train"].max(), profile["test"].max())
    marks = []
    for row, level in enumerate(profile["at"]):
        top = 4 + row * _ROW
        label = _text(_BAR_LEFT - 6, top + 14, shorten(level, 18), "end")
        marks.append(f"<g><title>{escape(level)}</title>{label}</g>")
        shares = {"train": profile["train"][row], "test": profile["test"][row]}
        for y, (side, share) in zip((top, top + 11), shares.items(), strict=True):
            length = _BAR_LENGTH * share / longest
            marks += [
                f'<rect class="{side}" x="{_BAR_LEFT}" y="{y}" width="{length:.1f}" '
                'height="9"/>',
                _text(_BAR_LEFT + length + 4, y + 9, percent(share)),
            ]
    return marks, 6 + len(profile["at"]) * _ROW


def _curves(profile: Profile) -> tuple[list[str], int]:
    at = finite_positions(profile["at"]) / 2
    xs = _LEFT + (_RIGHT - _LEFT) * ((at - at[0]) / ((at[-1] - at[0]) or 1))
    heights = {
        side: _BOTTOM - (_BOTTOM - _TOP) * shares
        for side, shares in (("train", profile["train"]), ("test", profile["test"]))
    }
    marks = [f'<path class="axis" d="M{_LEFT} {_TOP}V{_BOTTOM}H{_RIGHT}"/>']
    for side, ys in heights.items():
        steps = "".join(f"H{x:.0f}V{y:.0f}" for x, y in zip(xs, ys, strict=True))
        marks.append(f'<path class="{side}" d="M{_LEFT} {_BOTTOM}{steps}H{_RIGHT}"/>')
    gap = profile["gap"]
    low, high = (spell(profile["kind"], profile["at"][end]) for end in (0, -1))
    return [
        *marks,
        f'<path class="gap" d="M{xs[gap]:.0f} {heights["train"][gap]:.0f}'
        f'V{heights["test"][gap]:.0f}"/>',
        _text(_LEFT - 4, _TOP + 4, "100%", "end"),
        _text(_LEFT - 4, _BOTTOM + 2, "0%", "end"),
        _text(_LEFT, _BOTTOM + 15, low),
        _text(_RIGHT, _BOTTOM + 15, high, "end"),
    ], _BOTTOM + 20


def span(values: Any, margin: float = 0.04) -> tuple[float, float]:
    """Give an axis around the finite values. Endless ones then run to its edge."""
    finite = np.asarray(values)[np.isfinite(values)]
    low, high = (finite.min(), finite.max()) if finite.size else (0.0, 1.0)
    room = margin * (high - low) or abs(low) / 10 or 1
    return float(low - room), float(high + room)


def interval_text(rows: np.ndarray) -> list[str]:
    """Spell lines of value, low and high, all with the digits that the widths allow."""
    widths = rows[:, 2] - rows[:, 1]
    # Without any interval, two or three digits will do.
    tenth = np.nan_to_num(np.abs(rows[:, 0])).max() / 10
    width = min(widths[np.isfinite(widths) & (widths > 0)], default=tenth)
    texts = []
    for row in rows:
        value, low, high = to_precision(row.tolist(), width)
        text = value if np.isnan(row[1]) else f"{value} ({low} to {high})"
        texts.append("not known" if np.isnan(row[0]) else text)
    return texts


def _intervals(figure: Figure) -> tuple[list[str], int]:
    numbers = np.array([row[1:] for row in figure["rows"]])
    ends = span(numbers)
    positions = np.interp(np.clip(numbers, *ends), ends, (6, _WIDTH - 6))
    marks = []
    for row, text in enumerate(interval_text(numbers)):
        top, (value, low, high) = 12 + row * 36, positions[row]
        marks += [
            _text(0, top, shorten(figure["rows"][row][0], 62 - len(text))),
            _text(_WIDTH, top, text, "end"),
            f'<path class="axis" d="M0 {top + 11}H{_WIDTH}"/>',
        ]
        role = "train" if np.isnan(low) else "test"
        if not np.isnan(low):
            marks.append(f'<path class="test" d="M{low:.0f} {top + 11}H{high:.0f}"/>')
        if not np.isnan(value):
            marks.append(
                f'<circle class="{role}" cx="{value:.0f}" cy="{top + 11}" r="4"/>'
            )
    bottom = 8 + 36 * len(numbers)
    return [*marks, _text(_WIDTH / 2, bottom, figure["x_label"], "middle")], bottom + 6


def _layers(figure: Figure) -> tuple[list[str], int]:
    top, bottom, left = _TOP + 10, _BOTTOM + 30, _LEFT + 10
    across, up = (
        np.array([value for layer in figure["series"] for value in layer[axis]] or [0])
        for axis in "xy"
    )

    def place(x: Any, y: Any) -> tuple[Any, Any]:
        return (
            np.interp(x, span(across), (left, _RIGHT)),
            np.interp(y, span(up), (bottom, top)),
        )

    marks = [f'<path class="axis" d="M{left} {top}V{bottom}H{_RIGHT}"/>']
    for layer in figure["series"]:
        points, role = zip(*place(layer["x"], layer["y"]), strict=True), layer["role"]
        if layer["style"] == "line":
            path = "L".join(f"{x:.0f} {y:.0f}" for x, y in points)
            marks.append(f'<path class="{role}" d="M{path}"/>')
        else:
            marks += [
                f'<circle class="{role}" cx="{x:.0f}" cy="{y:.0f}" r="2"/>'
                for x, y in points
            ]
    for end, anchor in ((np.min, "start"), (np.max, "end")):
        x, y = place(end(across), end(up))
        marks += [
            _text(x, bottom + 13, spell(figure["x_kind"], end(across)), anchor),
            _text(left - 4, y + 4, number(float(f"{end(up):.3g}")), "end"),
        ]
    return [
        *marks,
        _text(0, _TOP, shorten(figure["y_label"], 60)),
        _text(
            (left + _RIGHT) / 2, bottom + 27, shorten(figure["x_label"], 52), "middle"
        ),
    ], bottom + 32


def chart(figure: Any) -> str:
    """Draw a `chart`, `intervals` or a column's profile."""
    if "type" in figure:
        draw = _intervals if figure["type"] == "intervals" else _layers
        (marks, height), label = draw(figure), figure["title"]
    else:
        marks, height = (_levels if figure["kind"] == "category" else _curves)(figure)
        label = f"{figure['name']}, training rows against test rows"
    return (
        f'<svg role="img" aria-label="{escape(label)}" viewBox="0 0 {_WIDTH} {height}">'
        f"{''.join(marks)}</svg>"
    )
