"""How the new rows differ from the table: in which columns, and how far beyond it."""

from dataclasses import dataclass

import numpy as np
from scipy.stats import ks_2samp

from .._display.words import percent, quote_columns, spell
from .._findings.figures import Figure, chart, intervals, series
from .._findings.finding import Finding
from .._table.coding import common_levels
from .._table.model import Column

# A value is outside once it passes the table's by this share of their range.
_MARGIN = 0.05
# With more new rows outside than the table's own would be, the estimate is a guess.
_MOST_OUTSIDE = 0.1
_FOLDS, _NAMED = 5, 3


@dataclass(frozen=True)
class Shift:
    """A column's greatest gap between the shares of tested and of new rows."""

    column: Column
    distance: float
    text: str

    def design_effect(self, tested: np.ndarray, new: np.ndarray) -> float:
        """Give how much the variance grows if the tested rows are reweighted by it."""
        if self.column.has_levels:
            bins = common_levels(self.column)
        else:
            codes, tenths = self.column.codes(), np.linspace(0, 1, 11)
            bins = np.searchsorted(np.quantile(codes[new], tenths), codes)
        own, theirs = _shares(bins, tested, new)
        return float(np.sum(theirs**2 / np.maximum(own, 1 / len(tested))))


def _shares(codes: np.ndarray, *sides: np.ndarray) -> np.ndarray:
    count = codes.max() + 1
    return np.array([np.bincount(codes[s], minlength=count) / len(s) for s in sides])


def _shift(column: Column, tested: np.ndarray, new: np.ndarray) -> Shift:
    name, codes = f"`{column.name}`", column.codes()
    own, theirs = (column.values[rows] for rows in (tested, new))
    is_blank = np.isnan(own).all() or np.isnan(theirs).all()
    if column.has_levels or codes.max() < 2 or is_blank:
        shares = _shares(codes, tested, new)
        code = np.argmax(shares[1] - shares[0])
        value, (before, after) = column.values[codes == code][0], shares[:, code]
        level = "missing"
        if not np.isnan(value):
            level = spell(column.kind, value + column.offset)
            level = repr(column.levels[int(value)]) if column.has_levels else level
        text = f"{name} is {level} in {percent(after)} against {percent(before)}"
        return Shift(column, float(after - before), text)
    centre, centres = "median", [np.nanmedian(values) for values in (theirs, own)]
    if centres[0] == centres[1]:
        centre, centres = "mean", [np.nanmean(values) for values in (theirs, own)]
    spelt = " against ".join(spell(column.kind, c + column.offset) for c in centres)
    filled = (np.nan_to_num(values, nan=np.inf) for values in (own, theirs))
    distance = ks_2samp(*filled, method="asymp").statistic
    return Shift(column, float(distance), f"{name} has a {centre} of {spelt}")


def largest_shifts(
    columns: list[Column], tested: np.ndarray, new: np.ndarray
) -> list[Shift]:
    """Give the columns that shifted most, of those that did so beyond chance."""
    # Kolmogorov's tail, at 1% for all columns together.
    variance = 1 / len(tested) + 1 / len(new)
    chance = np.sqrt(np.log(200 * max(len(columns), 1)) / 2 * variance)
    shifts = (_shift(column, tested, new) for column in columns)
    beyond = [shift for shift in shifts if shift.distance > chance]
    return sorted(beyond, key=lambda shift: -shift.distance)[:_NAMED]


def _is_outside(column: Column, known: np.ndarray, rows: np.ndarray) -> np.ndarray:
    seen, values = column.values[known], column.values[rows]
    is_outside = np.isnan(values) & ~np.isnan(seen).any()
    if column.has_levels:
        return is_outside | ~(np.isin(values, seen) | np.isnan(values))
    if not (seen := seen[~np.isnan(seen)]).size:
        return ~np.isnan(values)
    margin = np.nan_to_num(_MARGIN * np.ptp(seen), posinf=0)
    return is_outside | (values < seen.min() - margin) | (values > seen.max() + margin)


def _outside(columns: list[Column], known: np.ndarray, rows: np.ndarray) -> np.ndarray:
    """Give the share of rows that are outside in each column, and then in any."""
    shares, in_any = [], np.zeros(len(rows), dtype=bool)
    for column in columns:
        in_any |= (own := _is_outside(column, known, rows))
        shares.append(own.mean())
    return np.array([*shares, in_any.mean()])


def _figure(column: Column, new: np.ndarray, share: float, usual: float) -> Figure:
    title = f"New rows lie outside the table's range of {column.name}"
    sides = column.values[: new[0]], column.values[new]
    if column.has_levels or np.isnan(sides[1]).mean() > share / 2:
        lines = ("The table's own rows", usual), ("X_new", share)
        rows = [(label, value, np.nan, np.nan) for label, value in lines]
        return intervals(title, rows, x_label=f"share with an unseen {column.name}")
    steps = np.linspace(0, 1, 101)
    own, theirs = (np.nanquantile(side, steps) + column.offset for side in sides)
    layers = [
        series("the table", own, steps, style="line", role="train"),
        series("X_new", theirs, steps, style="line", role="test"),
    ]
    labels = {"x_label": str(column.name), "y_label": "share of rows at or below"}
    return chart(title, layers, x_kind=column.kind, **labels)


def outside_the_table(
    columns: list[Column], units: np.ndarray, new: np.ndarray, rng: np.random.Generator
) -> tuple[float, list[Finding]]:
    """Give the share of new rows outside the table's range, and a finding if too large.

    In a wide table, or one of many levels, so are many of the table's own rows. The
    test score has already paid for those, so only the excess counts.
    """
    shares = _outside(columns, np.arange(len(units)), new)
    folds = rng.permutation(units.max() + 1)[units] % _FOLDS
    sides = [map(np.flatnonzero, (folds != k, folds == k)) for k in np.unique(folds)]
    excess = shares - np.mean([_outside(columns, *side) for side in sides], axis=0)
    usual = np.clip(shares - excess, 0, 1)
    is_too_many = excess > _MOST_OUTSIDE + 3 * np.sqrt(usual * (1 - usual) / len(new))
    if not is_too_many.any():
        return float(shares[-1]), []
    worst = np.argsort(-excess[:-1])[:_NAMED]
    worst = worst[excess[worst] > excess[worst[0]] / 4]
    names = [columns[i].name for i in worst]
    figure = _figure(columns[worst[0]], new, shares[worst[0]], usual[worst[0]])
    finding = Finding(
        kind="outside",
        title="New rows outside the table",
        columns=tuple(names),
        size=float(shares[-1]),
        harm="The table cannot show how the model does on X_new.",
        fact=f"{percent(shares[-1])} of the new rows lie outside the table's range, "
        f"most of all in {quote_columns(names)}.",
        remedy="Label some rows like those, or leave them out of X_new. If such a "
        "column is the rows' time, name it with time=.",
        figures=(figure,),
    )
    return finding.size, [finding]
