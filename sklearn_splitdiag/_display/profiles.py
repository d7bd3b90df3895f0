"""Summarise a column on the two sides of a split, for plots and pages."""

from typing import Any

import numpy as np

from .._findings.figures import Figure
from .._table.model import Column

# Enough for a smooth curve and a legible bar chart. Every result stores them.
_POINTS, _LEVELS = 100, 12


def profile(column: Column, train: np.ndarray, test: np.ndarray) -> Figure:
    """Give each side's share of rows: up to each value in `at`, or in each level.

    `gap` is the position in `at` where the sides differ most. Dates are seconds
    since 1970. Missing numbers come after all values, so the shares end below 1.
    """
    sides = column.values[train], column.values[test]
    summarise = _level_shares if column.kind == "category" else _cumulative_shares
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
    steps = np.unique(present[1])
    for side in ("right", "left") if len(steps) else ():
        widest = steps[np.abs(np.subtract(*shares_up_to(steps, side))).argmax()]
        marks += [each[: np.searchsorted(each, widest, side)][-1:] for each in present]
    at = np.unique(np.concatenate(marks))
    return at + column.offset, shares_up_to(at)
