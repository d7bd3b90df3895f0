"""Find rows that are windows of a series: one row, shifted by some columns, is another."""

from collections.abc import Hashable, Iterator, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy.spatial.distance import cdist

from ..._statistics.hashing import hash_cells
from ..._table.dataset import Dataset
from ..._table.model import Column

# Windows must start among the first columns, and shift by no more than the second.
_FIRST_COLUMNS, _MOST_COLUMNS = 100, 4000
_BLOCKS, _SHIFTS, _MOST_PAIRS, _PROBES = 32, 3, 24, 200
# Two columns of one series differ less than this, in spreads, and those of a large
# table by less than this share of what two samples of one distribution would.
_ALIKE, _TOO_ALIKE, _MANY_ROWS = 0.3, 0.3, 20_000
# More than chance explains, this share of the rows must go on in another.
_LEAST_LINKED = 0.2


@dataclass(frozen=True, eq=False)
class Windows:
    """`following` is the row that starts with each row's last values, or else -1.

    At each position in `shared`, its `columns` hold what this row has `shift` further on.
    """

    following: np.ndarray
    columns: Sequence[Column]
    shift: int
    shared: np.ndarray

    @property
    def names(self) -> list[Hashable]:
        places = np.union1d(self.shared, self.shared + self.shift)
        return [self.columns[i].name for i in places if not self.columns[i].is_target]

    @property
    def reach(self) -> int:
        """The most steps after which two windows still share a value."""
        steps: dict[int, int] = {}
        for place in self.shared.tolist():
            steps[place + self.shift] = steps.get(place, 0) + 1
        return max(steps.values())

    @property
    def preceding(self) -> np.ndarray:
        rows = np.full(len(self.following) + 1, -1)
        rows[self.following] = np.arange(len(self.following))
        return rows[:-1]


def find_windows(dataset: Dataset) -> Windows | None:
    table = dataset.table
    columns = [c for c in table.features if c.kind == "number"][:_MOST_COLUMNS]
    if len(columns) < 2 or table.wide_sparse is not None or table.n_rows < _BLOCKS:
        return None
    shapes = np.array([_shape(column.values) for column in columns])
    for order in _orders(columns, shapes, table.targets):
        listed, own = zip(*order, strict=True)
        for shift, starts in _shifts(np.array(own), table.n_rows):
            if windows := _linked(listed, shift, starts):
                return windows
    return None


def _shape(values: np.ndarray) -> np.ndarray:
    """Sum up a distribution by the means of equal blocks of its sorted values."""
    ordered = np.sort(values)
    ordered = ordered[
        np.searchsorted(ordered, -np.inf, "right") : np.searchsorted(ordered, np.inf)
    ]
    # A panel's dummies for its years shift from row to row, and are no series.
    if len(ordered) < _BLOCKS or np.searchsorted(
        ordered, ordered[0], "right"
    ) == np.searchsorted(ordered, ordered[-1]):
        return np.full(_BLOCKS, np.nan)
    bounds = np.arange(_BLOCKS + 1) * len(ordered) // _BLOCKS
    return np.add.reduceat(ordered, bounds[:-1]) / np.diff(bounds)


def _orders(
    columns: list[Column], shapes: np.ndarray, targets: list[Column]
) -> Iterator[list[tuple[Column, np.ndarray]]]:
    """Yield the columns. Two lags are too few by themselves, so y may make a third."""
    listed = list(zip(columns, shapes, strict=True))
    yield listed
    if (
        len(targets) == 1
        and targets[0].kind == "number"
        and len(targets[0].values) <= _MANY_ROWS
    ):
        y = targets[0], _shape(targets[0].values)
        lags = np.flatnonzero(np.abs(shapes - y[1]).mean(axis=1) < _ALIKE * y[1].std())
        if len(lags) > 1:
            yield [y, listed[lags[0]], listed[lags[1]]]
            yield [listed[lags[-2]], listed[lags[-1]], y]


def _shifts(shapes: np.ndarray, n_rows: int) -> Iterator[tuple[int, np.ndarray]]:
    """Yield the shifts that best pair columns of one distribution, and the pairs' firsts."""
    first = shapes[:_FIRST_COLUMNS]
    distances = cdist(first, shapes, "cityblock") / _BLOCKS / first.std(axis=1)[:, None]
    # Line s holds the distance of each column from the one s further on.
    padded = np.pad(
        np.nan_to_num(distances, nan=np.inf),
        ((0, 0), (0, len(first))),
        constant_values=np.inf,
    )
    starts = np.arange(len(first))
    by_shift = padded[starts, starts + np.arange(len(shapes))[:, None]]
    second_best = np.sort(by_shift, axis=1)[1:, 1]
    limit = _ALIKE if n_rows <= _MANY_ROWS else _TOO_ALIKE / np.sqrt(n_rows)
    tried: list[int] = []
    for best in (np.argsort(second_best, kind="stable")[:_SHIFTS] + 1).tolist():
        # Rows that are two steps apart overlap as well, so the least step goes first.
        divisors = [s for s in range(1, best + 1) if best % s == 0]
        for shift in divisors:
            if shift not in tried and second_best[shift - 1] < limit:
                tried.append(shift)
                yield shift, np.flatnonzero(by_shift[shift] < _ALIKE)


def _linked(
    columns: Sequence[Column], shift: int, starts: np.ndarray
) -> Windows | None:
    """Try the columns as they are, and as they were before each was scaled by itself."""
    for read in (_as_given, _by_range):
        # Lags such as 1, 2, 3, 7 and 14 fit one shift at only one end.
        for some in (starts[:_MOST_PAIRS], starts[::-1][:_MOST_PAIRS]):
            pairs = ((read(columns[i]), read(columns[i + shift])) for i in some)
            if (following := _following(pairs)) is None:
                continue
            rows = np.flatnonzero(following >= 0)
            rows = rows[:: 1 + len(rows) // _PROBES]
            shared = [
                i
                for i in range(len(columns) - shift)
                if _agree(
                    read(columns[i])[following[rows]], read(columns[i + shift])[rows]
                )
            ]
            if len(shared) > 1:
                return Windows(following, columns, shift, np.array(shared))
    return None


def _agree(values: np.ndarray, others: np.ndarray) -> bool:
    return bool(np.mean((values == others) | np.isnan(values + others)) > 0.9)


def _as_given(column: Column) -> np.ndarray:
    return column.values


def _by_range(column: Column) -> np.ndarray:
    low, high = np.fmin.reduce(column.values), np.fmax.reduce(column.values)
    # No simple fraction of the range lies where this rounds.
    return np.rint((column.values - low) / (high - low) * 10_007 + 0.123)


def _following(pairs: Iterator[tuple[np.ndarray, np.ndarray]]) -> np.ndarray | None:
    """Add pairs of columns to a key for as long as each row's end starts another row."""
    heads: np.ndarray | np.uint64 = np.uint64(0)
    tails, linked, n_keys, misses = heads, 0.0, 1.0, 0
    for place, (early, late) in enumerate(pairs):
        new_heads, new_tails = (
            heads + hash_cells(early, place),
            tails + hash_cells(late, place),
        )
        probes = pd.Index(new_tails[:: 1 + len(late) // _PROBES])
        share = probes.isin(new_heads).mean()
        if share >= max(0.9 * linked, _LEAST_LINKED):
            heads, tails, linked = new_heads, new_tails, share
            n_keys *= len(pd.unique(early[:5000]))
        elif (misses := misses + 1) > 2:
            break
    # In a Latin square, every possible key is both a head and a tail.
    if not linked or n_keys < 5 * np.size(heads):
        return None
    starts, ends = pd.Index(heads), pd.Index(tails)
    is_repeated = starts.duplicated(keep=False), ends.duplicated(keep=False)
    # An end would start a row by chance about as often as two rows start alike.
    chance = max(each.mean() for each in is_repeated)
    if linked - chance < _LEAST_LINKED + 2 * np.sqrt(
        chance * (1 - chance) / len(probes)
    ):
        return None
    unique = np.flatnonzero(~is_repeated[0])
    following = np.append(unique, -1)[starts[unique].get_indexer(ends)]
    following[is_repeated[1]] = -1
    # Two rows that hold each other's halves, as the sides of a match do, are no series.
    following[following[following] == np.arange(len(following))] = -1
    return following if (following >= 0).mean() >= _LEAST_LINKED else None
