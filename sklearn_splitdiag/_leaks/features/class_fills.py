"""A column whose gaps were filled with the mean or the median of each row's class."""

from functools import partial

import numpy as np
from scipy.special import bdtrc

from ..._display.words import number
from ..._findings.figures import chart, series
from ..._table.model import Column
from .marks import Mark, Sources, rounding

_SAMPLE_ROWS = 50_000
# On each side of a value, these many others show how often it would come by itself.
_NEIGHBOURS = 3
_LEVEL = 1e-3


def find_class_fills(column: Column, sources: Sources) -> Mark | None:
    """Look for classes, coded in `sources.y`, that each pile up at their own centre."""
    step = 1 + len(sources.rows) // _SAMPLE_ROWS
    values = column.values[sources.rows[::step]]
    known = np.isfinite(values)
    distinct, codes = np.unique(values[known], return_inverse=True)
    classes, witnesses = (a[::step][known] for a in (sources.y, sources.witnesses))
    if not 2 * _NEIGHBOURS < len(distinct) < len(codes):
        return None
    shape = classes.max() + 1, len(distinct)
    counts, witnessed = (
        np.bincount(classes[rows] * shape[1] + codes[rows], minlength=np.prod(shape)).reshape(shape)
        for rows in (slice(None), witnesses)
    )
    fills = {}
    for own, tally in enumerate(counts):
        place = _pile(tally, counts.sum(axis=0) - tally)
        # The centre may be that of the training rows, and the test rows' class still used.
        if place is not None and any(
            _is_centre(distinct, each, place, step > 1) for each in (tally, tally - witnessed[own])
        ):
            fills[own] = place
    if len(set(fills.values())) < 2:
        return None
    n_filled = sum(witnessed[own, place] for own, place in fills.items())
    n_usual = sum(_around(witnessed[own], place).sum() for own, place in fills.items())
    if not _exceeds(n_filled, n_usual, 2 * _NEIGHBOURS, 10 * _LEVEL):
        return None
    filled = distinct[list(fills.values())]
    is_fill = np.isin(range(len(distinct)), list(fills.values()))
    total = counts.sum(axis=0)
    return Mark(
        column=column,
        fact="Its gaps were filled with the mean or median of each row's own class: "
        f"{', '.join(map(number, filled[:4] + column.offset))}.",
        figure=chart(
            f"{column.name!r} piles up at one value for each class",
            [
                series("other values", distinct[~is_fill], total[~is_fill], role="train"),
                series("the centre of a class", distinct[is_fill], total[is_fill], role="mark"),
            ],
            x_label=str(column.name),
            y_label="rows",
        ),
        share=n_filled / sources.witnesses[::step].sum(),
        is_fill=True,
        recompute=partial(_fill_alike, column.values, filled),
    )


def _around(counts: np.ndarray, place: int) -> np.ndarray:
    return np.r_[counts[max(place - _NEIGHBOURS, 0) : place], counts[place + 1 :][:_NEIGHBOURS]]


def _exceeds(count: int, others: int, ratio: float, level: float) -> bool:
    """Whether a count is more than `1 / ratio` of another, beyond chance."""
    return bool(count > 0 and bdtrc(count - 1, count + others, 1 / (1 + ratio)) < level)


def _pile(own: np.ndarray, others: np.ndarray) -> int | None:
    """Find the value, near a class's middle, at which it piles up and others do not."""
    below = (own.cumsum() - own) / max(own.sum(), 1)
    # A skewed column's mean lies well above its median.
    middle = np.flatnonzero((below > 0.05) & (below + own / max(own.sum(), 1) < 0.99))
    if not len(middle):
        return None
    place = int(middle[(own - others * own.sum() / max(others.sum(), 1))[middle].argmax()])
    usual, elsewhere = _around(own, place), _around(others, place)
    is_pile = own[place] > 2 * usual.mean() and _exceeds(own[place], usual.sum(), len(usual), _LEVEL)
    is_shared = others[place] > 2 * elsewhere.max() + 2
    return place if is_pile and not is_shared else None


def _is_centre(distinct: np.ndarray, counts: np.ndarray, place: int, is_sample: bool) -> bool:
    """Whether a value is the mean or the median of the rows that do not hold it."""
    below, above = counts[:place].sum(), counts[place + 1 :].sum()
    if not below or not above:
        return False
    offsets = distinct - distinct[place]
    noise = 3 * np.sqrt([counts @ offsets**2, below + above]) if is_sample else (0, 0)
    is_mean = abs(counts @ offsets) <= rounding(distinct) * (below + above) + noise[0]
    # Some rows held the median all along.
    return bool(is_mean or abs(below - above) <= 2 * _around(counts, place).max() + 1 + noise[1])


def _fill_alike(values: np.ndarray, fills: np.ndarray, train: np.ndarray) -> np.ndarray:
    is_gap = np.isin(values, fills)
    return np.where(is_gap, np.nanmedian(values[train][~is_gap[train]]), values)
