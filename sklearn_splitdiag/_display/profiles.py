"""Summarise a column on the two sides of a split, for plots and pages."""

from collections.abc import Hashable, Iterable
from typing import Any, TypedDict

import numpy as np

from .._table.model import Column, Table

# Enough for a smooth curve and a legible bar chart. Every result stores them.
_POINTS = 100
_LEVELS = 12
MISSING = "(missing)"


class Profile(TypedDict):
    """Each side's share of rows: up to each value in `at`, or in each level of `at`.

    `gap` is the position in `at` where the sides differ most. Dates are seconds
    since 1970. Missing numbers come after all values, so the shares end below 1.
    """

    name: Any
    kind: str
    at: np.ndarray
    train: np.ndarray
    test: np.ndarray
    gap: int
    missing: tuple[float, float]


def profile_columns(
    table: Table, names: Iterable[Hashable], train: np.ndarray, test: np.ndarray
) -> tuple[Profile, ...]:
    return tuple(profile(table.column(name), train, test) for name in names)


def profile(column: Column, train: np.ndarray, test: np.ndarray) -> Profile:
    """Summarise a column, given each side's row positions."""
    sides = column.values[train], column.values[test]
    summarise = _level_shares if column.kind == "category" else _cumulative_shares
    at, shares = summarise(column, *sides)
    return Profile(
        name=column.name,
        kind=column.kind,
        at=at,
        train=shares[0],
        test=shares[1],
        gap=int(np.abs(shares[0] - shares[1]).argmax()),
        missing=(float(np.isnan(sides[0]).mean()), float(np.isnan(sides[1]).mean())),
    )


def _level_shares(column: Column, *sides: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    labels = np.array([*map(str, column.levels), MISSING], dtype=object)
    codes = [np.nan_to_num(side, nan=len(labels) - 1).astype(np.intp) for side in sides]
    shares = np.array([np.bincount(c, minlength=len(labels)) / len(c) for c in codes])
    present = np.flatnonzero(shares.any(axis=0))
    gaps = np.abs(shares[0] - shares[1])[present]
    shown = np.sort(present[np.argsort(-gaps, kind="stable")[:_LEVELS]])
    if column.ranks is not None:
        shown = shown[np.argsort(np.append(column.ranks, np.inf)[shown])]
    return labels[shown], shares[:, shown]


def _cumulative_shares(
    column: Column, *sides: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    ordered = [np.sort(side) for side in sides]
    present = [side[: np.searchsorted(side, np.nan)] for side in ordered]

    def shares_up_to(values: np.ndarray, side: Any = "right") -> np.ndarray:
        return np.array([np.searchsorted(o, values, side) / len(o) for o in ordered])

    marks = [side[:: 1 + len(side) // _POINTS] for side in present]
    marks += [side[-1:] for side in present]
    # The widest gap lies at one of the test side's values, or just below it.
    steps = present[1][
        np.append(True, present[1][1:] != present[1][:-1])[: len(present[1])]
    ]
    for side in ("right", "left") if len(steps) else ():
        widest = steps[np.abs(np.subtract(*shares_up_to(steps, side))).argmax()]
        marks += [
            values[: np.searchsorted(values, widest, side)][-1:] for values in present
        ]
    at = np.unique(np.concatenate(marks))
    return at + column.offset, shares_up_to(at)
