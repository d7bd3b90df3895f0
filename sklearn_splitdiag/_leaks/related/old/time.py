"""Test rows that lie between training rows in time, when y follows time."""

from collections.abc import Iterator

import numpy as np
import pandas as pd
from scipy.stats import rankdata

from ...._pilots.smooth import Basis, residuals_by_fold
from ...._table.dates import looks_like_date
from ...._table.model import Column
from .finding import EXAMPLE_PAIRS, LEAST_ROWS, Finding, Remedy, Search
from .residuals import Agreement, entity_effects, tamed
from .rows import Rows, some, take

_MOST_CLOCKS = 5
# Fewer dates are a category, such as the waves of a survey.
_LEAST_DATES = 5
_STRETCHES, _STRETCH_ROWS = 40, 200
_FOLDS = 5
# Training rows on each side of a test row: few for quick changes, more for noisy ones.
_WINDOWS = (1, 8)
# A test row with no training row this many rows away lies in a held-out period.
_REACH = 10
_LEAST_CORRELATION, _LEAST_Z, _LEAST_EXPLAINED = 0.2, 4.0, 0.005


def clocks(rows: Rows) -> list[Column]:
    """Give the time that the user named, or else the columns of dates."""
    if rows.time is not None:
        return [rows.time]
    return [c for c in rows.features if c.kind == "date" and c.values_differ][
        :_MOST_CLOCKS
    ]


def unread_dates(search: Search) -> list[str]:
    """Point out dates that the search for a leak in time could not use."""
    start = "The kind 'time' was not looked for"
    for column in (*search.rows.text, *search.rows.features):
        if len(column.levels) > _LEAST_DATES and all(
            looks_like_date(str(level).strip()) for level in column.levels[:20]
        ):
            return [
                f"{start}: {column.name!r} looks like dates, but not in ISO 8601. "
                "Parse it first, with pd.to_datetime."
            ]
    if isinstance(search.X, pd.DataFrame | pd.Series) and any(
        isinstance(level, pd.DatetimeIndex | pd.PeriodIndex)
        for level in getattr(search.X.index, "levels", [search.X.index])
    ):
        return [
            f"{start}: the dates are in the index. Pass its name as time=, or "
            "time=(X_train.index, X_test.index)."
        ]
    return []


def is_forward(clock: Column, is_test: np.ndarray) -> bool:
    train, test = clock.values[~is_test], clock.values[is_test]
    return bool(
        np.fmin.reduce(test) >= np.fmax.reduce(train)
        and np.fmax.reduce(test) > np.fmax.reduce(train)
    )


def look(search: Search) -> Iterator[Finding]:
    rows = search.rest.labelled
    whole = {clock.name: clock for clock in clocks(search.rows)}
    found = [
        finding
        for clock in clocks(rows)
        if clock.name in whole
        and not is_forward(whole[clock.name], search.rows.is_test)
        for finding in _look_along(clock, whole[clock.name], rows, search)
    ]
    # Several columns of dates mostly tell one story.
    if found:
        yield max(found, key=lambda finding: finding.strength)


def _in_order(clock: Column, rng: np.random.Generator) -> np.ndarray:
    """Order the dated rows in time. Of a long table, keep evenly spaced stretches."""
    order = rng.permutation(np.flatnonzero(~np.isnan(clock.values)))
    order = order[np.argsort(clock.values[order])]
    if len(order) <= _STRETCHES * _STRETCH_ROWS:
        return order
    starts = np.linspace(0, len(order) - _STRETCH_ROWS, _STRETCHES).astype(int)
    return order[(starts[:, None] + np.arange(_STRETCH_ROWS)).ravel()]


def _look_along(
    clock: Column, whole: Column, rows: Rows, search: Search
) -> Iterator[Finding]:
    order = _in_order(clock, search.rng)
    train, test = (
        np.flatnonzero(rows.is_test[order] == side) for side in (False, True)
    )
    if len(order) < LEAST_ROWS or len(train) < 2:
        return
    later = np.clip(np.searchsorted(train, test), 1, len(train) - 1)
    gaps = np.array([test - train[later - 1], train[later] - test])
    # The reach grows where training rows are few.
    between = (gaps.min(axis=0) > 0) & (
        gaps.min(axis=0) <= _REACH * len(order) / len(train)
    )
    if between.sum() < len(test) / 4:
        return
    share, test, later = between.mean(), test[between], later[between]

    inputs = [c for c in rows.inputs if c.name != clock.name and c.kind != "date"]
    folds = np.arange(len(order)) * _FOLDS // len(order)
    basis = Basis.additive(take(inputs, order), len(order))
    residuals = tamed(residuals_by_fold(basis, rows.y[order], folds))
    positions = rows.positions[order]
    residuals -= entity_effects(
        residuals, [codes[positions] for codes in search.entities]
    )
    totals = np.vstack([np.zeros(residuals.shape[1]), residuals[train].cumsum(axis=0)])
    agreements = []
    for width in _WINDOWS:
        low, high = np.maximum(later - width, 0), np.minimum(later + width, len(train))
        around = (totals[high] - totals[low]) / (high - low)[:, None]
        agreements.append(Agreement.of(residuals[test], around))
    best = max(agreements, key=lambda agreement: agreement.correlation)
    if not best.reaches(_LEAST_CORRELATION, _LEAST_Z, _LEAST_EXPLAINED):
        return

    shown = np.sort(some(np.arange(len(test)), EXAMPLE_PAIRS, search.rng))
    ranks = rankdata(whole.values, nan_policy="omit") / len(whole.values)
    # Values that were passed for time= go by that name.
    is_column = clock.name != "time" or any(c.name == "time" for c in rows.features)

    start = "Drop the undated rows, and hold out" if whole.has_missing else "Hold out"

    def close(remedy: Remedy) -> None:
        remedy.time = whole.values

    yield Finding(
        kind="time",
        column=clock.name if is_column else None,
        share=float(share),
        evidence=f"lie between training rows in {clock.name!r}, and y follows time: "
        f"their residuals correlate by {best.correlation:.2f} with those of the "
        "training rows just before and after.",
        affected="forecasts; it holds for filling gaps in the past",
        cure=f"{start} the latest rows: diagnosed_train_test_split(X, y, time="
        f"{repr(clock.name) if is_column else 'time'}), or ForwardSplit.",
        strength=best.explained,
        pairs=positions[np.column_stack([test[shown], train[later[shown]]])],
        close=close,
        explains=lambda a, b: np.abs(ranks[a] - ranks[b]) <= 0.05,
    )
