"""The ways to alter a table. Each changes only what the watched rows must not know."""

from collections.abc import Hashable, Mapping
from dataclasses import dataclass, field
from typing import Literal

import numpy as np
import pandas as pd


@dataclass(frozen=True, eq=False, kw_only=True)
class Alteration:
    """The rows that are `kept`, and whose cell each row takes in some columns.

    A `watched` row that moves has read what was `hidden`. `words` go after "when".
    `cut` is the step of time that the watched rows end with.
    """

    words: str
    hidden: Literal["target", "future", "other rows", "nothing"] = "nothing"
    kept: np.ndarray | None = None
    donors: Mapping[Hashable, np.ndarray] = field(default_factory=dict)
    watched: np.ndarray | None = None
    cut: int | None = None
    # Honest code may refuse a table with holes in it, so its failure is only a note.
    may_fail: bool = False


def other_values(
    values: np.ndarray,
    changed: np.ndarray,
    rng: np.random.Generator,
    pull: Literal["high", "low"] | None = None,
) -> np.ndarray:
    """Give each changed row a donor with another value. Missing cells stay missing."""
    codes, levels = pd.factorize(values, sort=True)
    donors = np.arange(len(values))
    if len(levels) < 2:
        return donors
    order = np.argsort(codes, kind="stable")[np.count_nonzero(codes < 0) :]
    rows = np.flatnonzero(changed & (codes >= 0))
    sizes = np.bincount(codes[order])
    start, size = (sizes.cumsum() - sizes)[codes[rows]], sizes[codes[rows]]
    others = len(order) - size
    # Only the most extreme values are sure to move a maximum or a minimum.
    span = np.clip(others // 4, 1, len(rows) or 1) if pull else others
    places = (rng.random(len(rows)) * span).astype(int)
    if pull == "high":
        places = others - 1 - places
    # The draw is among the rows in order, less those that hold the row's own value.
    donors[rows] = order[places + size * (places >= start)]
    return donors


def shuffled_values(values: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    donors, present = np.arange(len(values)), np.flatnonzero(pd.notna(values))
    donors[present] = rng.permutation(present)
    return donors
