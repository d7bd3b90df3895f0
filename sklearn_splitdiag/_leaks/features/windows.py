"""Find windows of a series: one row, shifted by some columns, starts another."""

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
# Two columns of one series differ by less than this, in spreads. In a large table they
# must differ by less than this share of what two samples of one distribution would.
_ALIKE, _MANY_ROWS = 0.3, 20_000
# More than chance explains, this share of the rows must go on in another.
_LEAST_LINKED = 0.2


@dataclass(frozen=True, eq=False)
class LinkedWindows:
    """`following` is the row that starts with each row's last values, or else -1.

    At each place in `shared`, its `columns` hold what this row has `shift` further on.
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


def find_windows(dataset: Dataset) -> LinkedWindows | None:
    table = dataset.table
    if table.wide_sparse is not None:
        return None
    numbers = [c for c in table.features if c.kind == "number"][:_MOST_COLUMNS]
    shapes = {c: shape for c in numbers if (shape := _shape(c.values)) is not None}
    orders = [list(shapes)]
    # Two lags are too few by themselves, but y makes a third.
    for y in table.targets[:1] if table.n_rows <= _MANY_ROWS else ():
        if y.kind == "number" and (own := _shape(y.values)) is not None:
            lags = [
                c for c in shapes if abs(shapes[c] - own).mean() < _ALIKE * own.std()
            ]
            orders += [[y, *lags[:2]], [*lags[-2:], y]]
            shapes[y] = own
    for columns in orders:
        if len(columns) < 3:
            continue
        for shift, starts in _shifts(columns, np.array([shapes[c] for c in columns])):
            if windows := _linked(columns, shift, starts):
                return windows
    return None


def _shape(values: np.ndarray) -> np.ndarray | None:
    """Sum up a distribution by the means of equal blocks of its sorted values."""
    ordered = np.sort(values)
    ordered = ordered[np.isfinite(ordered)]
    if (n := len(ordered)) < _BLOCKS:
        return None
    # A panel's dummies and trends shift from row to row, and are no series.
    low, high = (
        ordered.searchsorted(ordered[0], "right"),
        ordered.searchsorted(ordered[-1]),
    )
    if low >= high or ordered[n // 20] == ordered[-n // 10]:
        return None
    bounds = np.arange(_BLOCKS + 1) * n // _BLOCKS
    return np.add.reduceat(ordered, bounds[:-1]) / np.diff(bounds)


def _shifts(
    columns: list[Column], shapes: np.ndarray
) -> Iterator[tuple[int, np.ndarray]]:
    """Yield the likeliest shifts, each with the columns that are alike so far on."""
    first, n_rows = shapes[:_FIRST_COLUMNS], len(columns[0].values)
    distances = cdist(first, shapes, "cityblock") / _BLOCKS / first.std(axis=1)[:, None]
    distances = np.pad(distances, ((0, 0), (0, len(first))), constant_values=np.inf)
    # Line s holds the distance of each column from the one s further on.
    starts = np.arange(len(first))
    by_shift = distances[starts, starts + np.arange(len(shapes))[:, None]]
    by_shift[0] = np.inf
    second_best = np.sort(by_shift, axis=1)[:, 1]
    is_close = second_best < _ALIKE / (1 if n_rows <= _MANY_ROWS else np.sqrt(n_rows))
    if not is_close.any():
        return
    likeliest = np.argsort(second_best, kind="stable")[:_SHIFTS].tolist()
    # In a smooth series all columns are alike, but only some hold the same values.
    start = int((by_shift[likeliest[0]] < _ALIKE).argmax())
    probes = np.array([c.values[:: 1 + n_rows // 20] for c in columns[start:]])
    holds_same = np.isin(probes, columns[start].values).mean(axis=1) > 0.5
    likeliest += np.flatnonzero(holds_same)[1:2].tolist()
    # Rows that are two steps apart overlap as well, so the least step goes first.
    for shift in np.flatnonzero(is_close).tolist():
        if any(likely % shift == 0 for likely in likeliest):
            yield shift, np.flatnonzero(by_shift[shift] < _ALIKE)


def _linked(
    columns: list[Column], shift: int, starts: np.ndarray
) -> LinkedWindows | None:
    """Try the columns as they are, and as they were before each was scaled."""
    for read in (_as_given, _by_range):
        # Lags such as 1, 2, 3, 7 and 14 fit one shift at only one end.
        for order in (starts[:_MOST_PAIRS], starts[::-1][:_MOST_PAIRS]):
            pairs = ((read(columns[i]), read(columns[i + shift])) for i in order)
            if (following := _following(pairs)) is None:
                continue
            rows = np.flatnonzero(following >= 0)
            rows = rows[:: 1 + len(rows) // _PROBES]
            values = np.array(
                [read(c)[np.array([following[rows], rows])] for c in columns]
            )
            heads, tails = values[:-shift, 0], values[shift:, 1]
            agree = (heads == tails) | (np.isnan(heads) & np.isnan(tails))
            if len(shared := np.flatnonzero(agree.mean(axis=1) > 0.9)) > 1:
                return LinkedWindows(following, columns, shift, shared)
    return None


def _as_given(column: Column) -> np.ndarray:
    return column.values


def _by_range(column: Column) -> np.ndarray:
    low, high = np.fmin.reduce(column.values), np.fmax.reduce(column.values)
    # No simple fraction of the range lies where this rounds.
    return np.rint((column.values - low) / (high - low) * 10_007 + 0.123)


def _following(pairs: Iterator[tuple[np.ndarray, np.ndarray]]) -> np.ndarray | None:
    """Add pairs of columns to a key for as long as each row's end starts a row."""
    heads = tails = np.zeros(1, dtype=np.uint64)
    linked, n_keys, misses = 0.0, 1.0, 0
    for place, (early, late) in enumerate(pairs):
        longer = heads + hash_cells(early, place), tails + hash_cells(late, place)
        probes = pd.Index(longer[1][:: 1 + len(late) // _PROBES])
        share = probes.isin(longer[0]).mean()
        if share >= max(0.9 * linked, _LEAST_LINKED):
            (heads, tails), linked = longer, share
            n_keys *= len(pd.unique(early[:5000]))
        elif (misses := misses + 1) > 2:
            break
    # In a Latin square, every possible key is both a head and a tail.
    if n_keys < 5 * len(heads):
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
    following[np.append(following, -1)[following] == np.arange(len(following))] = -1
    return following if (following >= 0).mean() >= _LEAST_LINKED else None
