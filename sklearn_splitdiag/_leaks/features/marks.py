"""The marks of a column that was computed from y, and that of gaps filled by class."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import numpy as np
import pandas as pd
from scipy.special import bdtrc

from ..._display.words import number
from ..._findings.figures import Figure, chart, series
from ..._table.model import Column

# People round to at most so many decimals. Past that, single precision hides it.
_MOST_DECIMALS = 6
# Enough rows to see how a column was rounded, or whether its values repeat.
SCREENED_ROWS = 5000
# For speed, on more rows than this only the plain mean of y is tried.
MANY_ROWS = 100_000
# On each side of a value, these many others show how often it would come by itself.
_NEIGHBOURS = 3
# The chance of each class's pile, and of all of them at once in any of the columns.
_LEVEL, _JOINT_LEVEL = 0.02, 1e-6
# Every class has gaps, but a small one may have too few to show.
_LEAST_COVERED = 0.75


@dataclass(frozen=True, eq=False)
class Sources:
    """The rows that a column may have been computed from, and the target in them.

    A mark counts only if it shows in the `witnesses`. For a leak these are the test
    rows, and for an honest preparation all of the sources, which are the training rows.
    `y` is a number, such as 1 for one class, and `words` name it.
    """

    rows: np.ndarray
    witnesses: np.ndarray
    y: np.ndarray
    words: str


@dataclass(frozen=True, eq=False, kw_only=True)
class Mark:
    """How a column was computed from y.

    `recompute` does so again from the given rows alone, where the table allows it.
    `category` is the column that was encoded, if the table has it.
    """

    column: Column
    fact: str
    figure: Figure
    share: float = 1.0
    is_fill: bool = False
    # Whether it moves with a row's own y, and not only with its category's.
    follows_own_y: bool = False
    category: Column | None = None
    recompute: Callable[[np.ndarray], np.ndarray] | None = None


def rounding(values: np.ndarray) -> float:
    """Give the most that rounding to decimals, or to single precision, has changed."""
    sample = values[:: 1 + len(values) // SCREENED_ROWS]
    sample = sample[np.isfinite(sample)]
    single = 2 * float(np.finfo(np.float32).eps) * np.abs(sample).max(initial=0)
    for decimals in range(_MOST_DECIMALS + 1):
        if (np.abs(sample - sample.round(decimals)) <= single).all():
            return float(0.5 * 10.0**-decimals + single)
    return float(single)


def solve_smoothing(values: np.ndarray, n: np.ndarray, mean: np.ndarray) -> list[float]:
    """Give m if values are a + b (n mean + m prior) / (n + m), which is linear in m."""
    scaled = (values - values.mean()) / values.std()
    terms = np.column_stack([-scaled / n, 1 / n, mean, 1 + 0 * values])
    if len(values) <= terms.shape[1] or not np.isfinite(terms).all():
        return []
    smoothing = np.linalg.lstsq(terms, scaled)[0][0]
    return [smoothing.round(), smoothing] if smoothing > 0 else []


def find_class_fills(column: Column, sources: Sources) -> Mark | None:
    """Look for classes, coded in `sources.y`, that each pile up at their own centre."""
    for step in dict.fromkeys([1 + len(sources.rows) // (2 * SCREENED_ROWS), 1]):
        # A sample shows whether any class piles up. Only all rows show its centre.
        values = column.values[sources.rows[::step]]
        known = np.isfinite(values)
        codes, distinct = pd.factorize(values[known], sort=True)
        classes, witnesses = (a[::step][known] for a in (sources.y, sources.witnesses))
        if len(distinct) <= 2 * _NEIGHBOURS:
            return None
        cells, shape = (
            classes * len(distinct) + codes,
            (classes.max() + 1, len(distinct)),
        )
        counts, witnessed = (
            np.bincount(each, minlength=np.prod(shape)).reshape(shape)
            for each in (cells, cells[witnesses])
        )
        found = [_pile(tally, counts.sum(axis=0) - tally) for tally in counts]
        if min(pvalue for _, pvalue in found) > _LEVEL:
            return None
    total, piles, chance, odds = counts.sum(axis=0), {}, 1.0, []
    for own, (tally, tested) in enumerate(zip(counts, witnessed, strict=True)):
        place, pvalue = found[own]
        # The centre may be that of the training rows, and yet go by a test row's class.
        if pvalue <= _LEVEL and any(
            _is_fill(distinct, each, place) for each in (tally, tally - tested)
        ):
            piles[own], chance = place, chance * pvalue
            # The log odds that the test rows pile up too, and not as their neighbours.
            share, usual = tested.sum() / tally.sum(), _around(tally, place).mean()
            odds.append(
                tested[place] * np.log(tally[place] / usual)
                - share * (tally[place] - usual)
            )
    places = sorted(set(piles.values()))
    if (
        len(places) < 2
        or counts[list(piles)].sum() < _LEAST_COVERED * len(codes)
        or chance > _JOINT_LEVEL
        or sum(odds) <= 0
        # All test rows may have got one value, which is one class's centre by chance.
        or min(odds) < np.log(_LEVEL)
    ):
        return None
    points = np.array([distinct + column.offset, total])
    figure = chart(
        f"`{column.name}` piles up at one value for each class",
        [
            series("other values", *np.delete(points, places, 1), role="train"),
            series("the centre of a class", *points[:, places], role="mark"),
        ],
        x_label=str(column.name),
        y_label="rows",
    )
    return Mark(
        column=column,
        fact="Its gaps were filled with the mean or median of each row's class: "
        f"{', '.join(map(number, points[0, places]))}.",
        figure=figure,
        share=sum(witnessed[pile] for pile in piles.items()) / sources.witnesses.sum(),
        is_fill=True,
        recompute=partial(_fill_alike, column.values, distinct[places]),
    )


def _around(counts: np.ndarray, place: int) -> np.ndarray:
    """Give the counts of the nearest values that some row holds."""
    before, after = counts[:place], counts[place + 1 :]
    return np.r_[before[before > 0][-_NEIGHBOURS:], after[after > 0][:_NEIGHBOURS]]


def _pile(own: np.ndarray, others: np.ndarray) -> tuple[int, float]:
    """Give the inner value at which a class piles up most, and the chance of that."""
    prior, held = own.sum() / (own + others).sum(), np.flatnonzero(own)
    if not len(inner := held[1:-1]):
        return 0, 1.0
    place = int(inner[(own - prior * (own + others))[inner].argmax()])
    usual = _around(own, place)
    # People of all classes round their answers to the same values.
    odds = prior / (1 - prior)
    if own[place] <= max(2 * usual.mean(), usual.max(), 2 * odds * others[place]):
        return place, 1.0
    n_near = own[place] + usual.sum()
    return place, float(bdtrc(own[place] - 1, n_near, 1 / (1 + len(usual))))


def _is_fill(distinct: np.ndarray, counts: np.ndarray, place: int) -> bool:
    """Whether a value is the mean or the median of the rows that do not hold it."""
    below, above = counts[:place].sum(), counts[place + 1 :].sum()
    if not (below and above):
        return False
    usual, tolerance = _around(counts, place), rounding(distinct)
    is_mean = abs(counts @ (distinct - distinct[place])) <= tolerance * (below + above)
    # A class that spans few values peaks at its centre by nature, as grades do. Only
    # a mean that lies between the column's steps then shows a fill.
    if usual.sum() > (below + above) / 2:
        return bool(is_mean and tolerance < _LEVEL * np.median(np.diff(distinct)))
    # Some rows held the median all along.
    return bool(is_mean or abs(below - above) <= usual.sum() / 2)


def _fill_alike(values: np.ndarray, fills: np.ndarray, train: np.ndarray) -> np.ndarray:
    is_gap = np.isin(values, fills)
    return np.where(is_gap, np.nanmedian(values[train][~is_gap[train]]), values)
