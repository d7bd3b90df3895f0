"""A column whose gaps were filled with the mean or the median of each row's class."""

from functools import partial

import numpy as np
from scipy.special import bdtrc
from scipy.stats import hypergeom

from ..._display.words import number
from ..._findings.figures import Figure, chart, series
from ..._table.model import Column
from .marks import Mark, Sources, rounding

_SAMPLE_ROWS = 50_000
# On each side of a value, these many others show how often it would come by itself.
_NEIGHBOURS = 3
# The chance of each pile, or of the test rows' part in them, and of all piles at once.
_LEVEL, _JOINT_LEVEL = 0.02, 1e-6
# Every class has gaps, but a small one may have too few to show.
_LEAST_COVERED = 0.75
# The share of a pile that is of its class may be so much lower among test rows.
_SLACK = 0.15


def find_class_fills(column: Column, sources: Sources) -> Mark | None:
    """Look for classes, coded in `sources.y`, that each pile up at their own centre."""
    step = 1 + len(sources.rows) // _SAMPLE_ROWS
    values = column.values[sources.rows[::step]]
    known = np.isfinite(values)
    distinct, codes = np.unique(values[known], return_inverse=True)
    if len(distinct) <= 2 * _NEIGHBOURS:
        return None
    classes, witnesses = (a[::step][known] for a in (sources.y, sources.witnesses))
    cells, shape = classes * len(distinct) + codes, (classes.max() + 1, len(distinct))
    counts = np.bincount(cells, minlength=np.prod(shape)).reshape(shape)
    witnessed = np.bincount(cells[witnesses], minlength=counts.size).reshape(shape)
    total, piles = counts.sum(axis=0), {}
    for own, tally in enumerate(counts):
        # The centre may be that of the training rows, and yet go by a test row's class.
        if (place := _pile(tally, total - tally)) is not None and any(
            _is_centre(distinct, each, place, step > 1)
            for each in (tally, tally - witnessed[own])
        ):
            piles[own] = place
    places = sorted(set(piles.values()))
    if len(places) < 2 or counts[list(piles)].sum() < _LEAST_COVERED * len(codes):
        return None

    n_filled = sum(witnessed[pile] for pile in piles.items())
    n_usual = sum(_around(witnessed[own], place).sum() for own, place in piles.items())
    # A test row of any class may land on a pile that only training rows made.
    purity = sum(counts[pile] for pile in piles.items()) / total[places].sum()
    if (
        np.prod([_chance(counts[own], place) for own, place in piles.items()])
        > _JOINT_LEVEL
        or _tail(n_filled, n_usual, 1 / (1 + 2 * _NEIGHBOURS)) > _LEVEL
        or n_filled / witnessed[:, places].sum() < purity - _SLACK
        or any(
            _strays(counts[own], witnessed[own], place, places) < _LEVEL / len(piles)
            for own, place in piles.items()
        )
    ):
        return None
    shown = ", ".join(map(number, distinct[places[:4]] + column.offset))
    return Mark(
        column=column,
        fact="Its gaps were filled with the mean or median of each row's "
        f"class: {shown}.",
        figure=_figure(column, distinct + column.offset, total, places),
        share=n_filled / sources.witnesses[::step].sum(),
        is_fill=True,
        recompute=partial(_fill_alike, column.values, distinct[places]),
    )


def _strays(
    counts: np.ndarray, witnessed: np.ndarray, place: int, places: list[int]
) -> float:
    """Give the chance that so many of a class's test rows lie on other classes' piles.

    They do if all test rows got one value, which happens to be another class's centre.
    """
    total, tested = counts[places].sum(), witnessed[places].sum()
    strays = tested - witnessed[place]
    return float(hypergeom.sf(strays - 1, total, total - counts[place], tested))


def _around(counts: np.ndarray, place: int) -> np.ndarray:
    before = counts[max(place - _NEIGHBOURS, 0) : place]
    return np.concatenate([before, counts[place + 1 :][:_NEIGHBOURS]])


def _tail(count: int, others: int, share: float) -> float:
    """Give the chance that a `share` of the rows comes to so many of them."""
    return float(bdtrc(count - 1, count + others, share))


def _chance(counts: np.ndarray, place: int) -> float:
    usual = _around(counts, place)
    return _tail(counts[place], usual.sum(), 1 / (1 + len(usual)))


def _pile(own: np.ndarray, others: np.ndarray) -> int | None:
    """Find a value, inside a class's range, at which it piles up and others do not."""
    prior, ends = own.sum() / (own + others).sum(), own.cumsum()
    inner = np.flatnonzero((ends - own > 0.05 * ends[-1]) & (ends < 0.99 * ends[-1]))
    if not len(inner):
        return None
    place = int(inner[(own - prior * (own + others))[inner].argmax()])
    usual = _around(own, place)
    if own[place] <= 2 * usual.mean() or _chance(own, place) > _LEVEL:
        return None
    # People of all classes round their answers to the same values.
    odds = (usual.sum() + 10 * prior) / (_around(others, place).sum() + 10 - 10 * prior)
    return place if own[place] > 2 * odds * others[place] else None


def _is_centre(
    distinct: np.ndarray, counts: np.ndarray, place: int, is_sample: bool
) -> bool:
    """Whether a value is the mean or the median of the rows that do not hold it."""
    below, above = counts[:place].sum(), counts[place + 1 :].sum()
    offsets = distinct - distinct[place]
    noise = 3 * np.sqrt([counts @ offsets**2, below + above]) if is_sample else (0, 0)
    is_mean = abs(counts @ offsets) <= rounding(distinct) * (below + above) + noise[0]
    # Some rows held the median all along.
    is_median = abs(below - above) <= 2 * _around(counts, place).max() + 1 + noise[1]
    return bool(below and above and (is_mean or is_median))


def _fill_alike(values: np.ndarray, fills: np.ndarray, train: np.ndarray) -> np.ndarray:
    is_gap = np.isin(values, fills)
    return np.where(is_gap, np.nanmedian(values[train][~is_gap[train]]), values)


def _figure(
    column: Column, values: np.ndarray, counts: np.ndarray, places: list[int]
) -> Figure:
    return chart(
        f"`{column.name}` piles up at one value for each class",
        [
            series(
                "other values", *np.delete([values, counts], places, 1), role="train"
            ),
            series(
                "the centre of a class", values[places], counts[places], role="mark"
            ),
        ],
        x_label=str(column.name),
        y_label="rows",
    )
