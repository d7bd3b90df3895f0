"""A finding's evidence as plain values, which pages and plots both draw.

They are stored with results, so they hold only dicts, lists, numbers and text.
"""

from collections.abc import Iterable, Sequence
from typing import Any, Literal

import numpy as np

# One of the dicts below, or a column's profile.
Figure = dict[str, Any]
# More would make every result and page larger, and no clearer.
_MOST_POINTS = 420


def series(
    name: str,
    x: Any,
    y: Any,
    *,
    style: Literal["points", "line"] = "points",
    role: Literal["train", "test", "mark"] = "test",
) -> dict[str, Any]:
    """Give points or a line for a `chart`. `role` is grey, blue or red."""
    x, y = np.asarray(x, dtype=float), np.asarray(y, dtype=float)
    shown = np.flatnonzero(np.isfinite(x) & np.isfinite(y))
    shown = shown[:: 1 + len(shown) // _MOST_POINTS]
    x, y = x[shown].tolist(), y[shown].tolist()
    return {"name": name, "x": x, "y": y, "style": style, "role": role}


def chart(
    title: str,
    layers: Iterable[dict[str, Any]],
    *,
    x_label: str,
    y_label: str,
    x_kind: str = "number",
) -> Figure:
    """Lay `series` over each other. With `x_kind="date"`, x is seconds since 1970."""
    return {
        "type": "chart",
        "title": title,
        "series": [layer for layer in layers if layer["x"]],
        "x_label": x_label,
        "y_label": y_label,
        "x_kind": x_kind,
    }


def intervals(
    title: str,
    rows: Iterable[tuple[object, float, float, float]],
    *,
    x_label: str,
    reference: tuple[str, float] | None = None,
) -> Figure:
    """Give a line for each (label, value, low, high). NaN ends mean no interval.

    `reference` names a value to rule across all the lines, such as a baseline.
    """
    plain = [[str(label), *map(float, numbers)] for label, *numbers in rows]
    figure = {"type": "intervals", "title": title, "rows": plain, "x_label": x_label}
    return figure if reference is None else figure | {"reference": list(reference)}


def cells(
    title: str, header: Sequence[object], rows: Iterable[Sequence[object]]
) -> Figure:
    """Give a small table of text, such as example rows. Plots leave it out."""
    return {
        "type": "cells",
        "title": title,
        "header": list(map(str, header)),
        "rows": [list(map(str, row)) for row in rows],
    }
