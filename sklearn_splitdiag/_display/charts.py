"""A column on the two sides of a split, as a small inline SVG chart."""

from html import escape

import numpy as np

from .profiles import Profile
from .words import percent, shorten, spell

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


def chart(profile: Profile) -> str:
    marks, height = (_levels if profile["kind"] == "category" else _curves)(profile)
    label = escape(f"{profile['name']}, training rows against test rows")
    return (
        f'<svg role="img" aria-label="{label}" viewBox="0 0 {_WIDTH} {height}">'
        f"{''.join(marks)}</svg>"
    )
