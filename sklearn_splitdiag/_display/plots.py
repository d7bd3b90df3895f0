"""What all figures share. Shapes and dashes, not colour, tell things apart."""

import math
import textwrap
from typing import Any

import numpy as np

GREY, BLUE, RED = "0.68", "#1f5f9f", "#b03a00"
# Dollar signs in a name are not mathematics.
AS_TEXT: dict[str, Any] = {"parse_math": False, "usetex": False}


def wrapped(text: str, width: int) -> str:
    return "\n".join(textwrap.fill(line, width) for line in text.splitlines())


def axes_for(
    ax: Any, count: int = 1, size: tuple[float, float] = (6.4, 4)
) -> np.ndarray:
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
