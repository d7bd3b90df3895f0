"""Rows that are windows of one series, with test windows among the training windows.

The mark of a window is that one row, shifted by some columns, starts another.
"""

import math
from collections.abc import Hashable, Iterator, Sequence
from operator import attrgetter
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.spatial.distance import cdist

from ..._display.words import counted, percent
from ..._findings.figures import Figure, chart, series
from ..._findings.finding import Finding
from ..._schemes.split import Split
from ..._statistics.neighbours import hash_cells
from ..._table.dataset import Dataset
from ..._table.model import Column
from ..._table.times import read_clocks
from ..kind import EXAMPLE_PAIRS, Cure, Evidence, Outcome
from ..rows import table_rows

# For speed: the columns among which windows may start, and the rows that are followed.
_FIRST_COLUMNS, _PROBES = 100, 200
# The blocks that sum up a distribution, and the pairs of columns that make a key.
_BLOCKS = 32
# Two columns of one series differ by less than this, in spreads. In a large table they
# must differ by less than this share of what two samples of one distribution would.
_ALIKE, _MANY_ROWS = 0.3, 20_000
# More than chance explains, this share of the rows must go on in another. Half as many
# test windows must lie between training windows: a forecast's first ones only follow.
_LEAST_LINKED = 0.2
# Gaps in a series, and the ends of many short ones, spoil a rule in some rows.
_NEARLY_ALL = 0.9
# With this many series, whole ones can be held out.
_LEAST_SERIES = 5
_UNORDERED = "The windows cannot be put back in order. Pass time=, and run this again."


class Windows(NamedTuple):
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

    def steps_of(self, column: Column) -> np.ndarray:
        """Give a column's change from each window to the one that follows it."""
        return (column.values[self.following] - column.values)[self.following >= 0]


def look(split: Split, rng: np.random.Generator) -> Iterator[Outcome]:
    dataset, test = split.dataset, split.test
    if (windows := dataset.derived(find_windows)) is None:
        return
    following, preceding = windows.following, np.full(dataset.n_rows, -1)
    preceding[following[following >= 0]] = np.flatnonzero(following >= 0)
    after, before = (
        _overlaps(split, to, windows.reach) for to in (following, preceding)
    )
    if (after & before).mean() < _LEAST_LINKED / 2:
        return
    touched, adjacent = test[after | before], test[_overlaps(split, following, 1)]
    pairs = np.column_stack([adjacent, following[adjacent]])[:EXAMPLE_PAIRS]
    share, (chains, steps) = len(touched) / len(test), _chains(following)
    time, is_forward = _direction(dataset, windows)
    # The oldest comes first, as the newest may be blamed for restating y.
    names = windows.names[:: 1 if is_forward else -1]
    remedy, options = "Put the rows in time order, and test", f"gap={windows.reach}"
    if time is not None:
        # The splitter counts rows, and several series share each time.
        n_series = math.ceil(dataset.n_rows / len(np.unique(time.values)))
        options = f"gap={windows.reach * n_series}"
        if "time" in dataset.roles or time.name in dataset.table.names:
            remedy, options = "Test", f"time={time.name!r}, {options}"

    def cure() -> Cure:
        reach, sizes = windows.reach, np.bincount(chains)
        if time is not None:
            step = np.nanmedian(np.abs(windows.steps_of(time)))
            return Cure(time=time.values, gap=reach * step, holds_for="later rows")
        if np.median(sizes[chains]) <= 2 * reach:
            return Cure(impossible=_UNORDERED)
        if sizes.max() <= len(chains) / _LEAST_SERIES:
            return Cure(groups=chains, holds_for="new series")
        places = -steps if is_forward else steps - sizes[chains]
        return Cure(time=places.astype(float), gap=reach, holds_for="later rows")

    yield Finding(
        kind="overlap",
        title="Overlapping windows",
        columns=tuple(names),
        size=share,
        harm="A model has already seen most of each test row, so the score is too high "
        "for a later stretch of the series.",
        fact=f"The rows are windows of a series, in {counted(len(names), 'column')} "
        f"from `{names[0]}` to `{names[-1]}`, and {percent(share)} of test windows "
        "share values with a training window.",
        remedy=f"{remedy} on the latest windows, after a gap.",
        code="from sklearn_splitdiag import ForwardSplit\n"
        f"cv = ForwardSplit(5, {options})",
        figures=tuple(_figure(windows, pair) for pair in pairs[:1]),
        rows=touched,
        pairs=pairs,
        evidence=Evidence(joins=lambda a, b: chains[a] == chains[b]),
        cure=cure,
    )


def find_windows(dataset: Dataset) -> Windows | None:
    table = dataset.table
    if table.wide_sparse is not None:
        return None
    numbers = [c for c in table.features if c.kind == "number"]
    shapes = {c: shape for c in numbers if (shape := _shape(c.values)) is not None}
    orders = [list(shapes)]
    # Two lags are too few by themselves, but y makes a third.
    for y in table.targets[:1] if table.n_rows <= _MANY_ROWS else ():
        if y.kind == "number" and (own := _shape(y.values)) is not None:
            limit = _ALIKE * own.std()
            lags = [c for c in shapes if abs(shapes[c] - own).mean() < limit]
            orders += [[y, *lags[:2]], [*lags[-2:], y]]
            shapes[y] = own
    for columns in (order for order in orders if len(order) > 2):
        for shift, starts in _shifts(columns, np.array([shapes[c] for c in columns])):
            if windows := _linked(columns, shift, starts):
                return windows
    return None


def _shape(values: np.ndarray) -> np.ndarray | None:
    """Sum up a distribution by the means of equal blocks of its sorted values."""
    (ordered := values[np.isfinite(values)]).sort()
    if (n := len(ordered)) < _BLOCKS:
        return None
    # A panel's dummies and trends shift from row to row, and are no series.
    bounds = np.arange(_BLOCKS + 1) * n // _BLOCKS
    if len(np.unique(ordered[bounds[1:-1]])) <= 2:
        return None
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
    likeliest = np.argsort(second_best, kind="stable")[:3].tolist()
    # In a smooth series all columns are alike, but only some hold the same values.
    start = int((by_shift[likeliest[0]] < _ALIKE).argmax())
    probes = np.array([c.values[:: 1 + n_rows // _BLOCKS] for c in columns[start:]])
    holds_same = np.isin(probes, columns[start].values).mean(axis=1) > 0.5
    likeliest += np.flatnonzero(holds_same)[1:2].tolist()
    # Rows that are two steps apart overlap as well, so the least step goes first.
    for shift in np.flatnonzero(is_close).tolist():
        if any(likely % shift == 0 for likely in likeliest):
            yield shift, np.flatnonzero(by_shift[shift] < _ALIKE)


def _linked(columns: list[Column], shift: int, starts: np.ndarray) -> Windows | None:
    """Try the columns as they are, and as they were before each was scaled."""
    for read in (attrgetter("values"), _by_range):
        # Lags such as 1, 2, 3, 7 and 14 fit one shift at only one end.
        for order in (starts[:_BLOCKS], starts[::-1][:_BLOCKS]):
            pairs = ((read(columns[i]), read(columns[i + shift])) for i in order)
            if (following := _following(pairs)) is None:
                continue
            rows = np.flatnonzero(following >= 0)
            rows = rows[:: 1 + len(rows) // _PROBES]
            linked = np.array([following[rows], rows])
            values = np.array([read(c)[linked] for c in columns])
            heads, tails = values[:-shift, 0], values[shift:, 1]
            agree = (heads == tails) | (np.isnan(heads) & np.isnan(tails))
            if len(shared := np.flatnonzero(agree.mean(axis=1) > _NEARLY_ALL)) > 1:
                return Windows(following, columns, shift, shared)
    return None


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
        if share >= max(_NEARLY_ALL * linked, _LEAST_LINKED):
            (heads, tails), linked = longer, share
            n_keys *= len(pd.unique(early[:_MANY_ROWS]))
        elif (misses := misses + 1) > 2:
            break
    # In a Latin square, every possible key is both a head and a tail.
    if n_keys < 5 * len(heads):
        return None
    starts, ends = pd.Index(heads), pd.Index(tails)
    is_repeated = starts.duplicated(keep=False), ends.duplicated(keep=False)
    # An end would start a row by chance about as often as two rows start alike.
    chance = max(each.mean() for each in is_repeated)
    error = np.sqrt(chance * (1 - chance) / len(probes))
    if linked - chance < _LEAST_LINKED + 2 * error:
        return None
    unique = np.flatnonzero(~is_repeated[0])
    following = np.append(unique, -1)[starts[unique].get_indexer(ends)]
    following[is_repeated[1]] = -1
    # Two rows that hold each other's halves, as the sides of a match do, are no series.
    following[np.append(following, -1)[following] == np.arange(len(following))] = -1
    return following if (following >= 0).mean() >= _LEAST_LINKED else None


def _overlaps(split: Split, links: np.ndarray, reach: int) -> np.ndarray:
    """Mark the test rows from which so many links, or fewer, lead to a training row."""
    links, is_train = np.append(links, -1), np.append(split.is_train, False)
    rows = links[split.test]
    for _ in range(reach - 1):
        rows = np.where(is_train[rows], rows, links[rows])
    return is_train[rows]


def _chains(following: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Give the last window of each row's series, and the number of steps to it."""
    last = np.where(following >= 0, following, np.arange(len(following)))
    steps = (following >= 0).astype(int)
    for _ in range(len(following).bit_length()):
        steps, last = steps + steps[last], last[last]
    return last, steps


def _direction(dataset: Dataset, windows: Windows) -> tuple[Column | None, bool]:
    """Give the windows' time if there is one, and whether it runs as the columns do."""
    for time in (c.column for c in dataset.derived(read_clocks) if c.is_certain):
        if abs(later := np.sign(windows.steps_of(time)).mean()) > _NEARLY_ALL:
            return time, bool(later > 0)
    # Lags run backward: the first of them holds the y of the row that seems to follow.
    first, following = dataset.table.column(windows.names[0]), windows.following
    is_lag = any(
        np.mean((y.values[following] == first.values)[following >= 0]) > _NEARLY_ALL
        for y in dataset.derived(table_rows).targets
    )
    return None, not (is_lag or "lag" in str(first.name).lower())


def _figure(windows: Windows, pair: np.ndarray) -> Figure:
    """Lay a test window over the training window that goes on from it."""
    shift, start = windows.shift, windows.shared[0]
    length = np.count_nonzero(windows.shared - start == np.arange(len(windows.shared)))
    columns = windows.columns[start : start + length + shift]
    x, values = np.arange(len(columns)), np.array([c.values[pair] for c in columns])
    train = series("training window", x + shift, values[:, 1], role="train")
    test = series("test window", x, values[:, 0], role="mark")
    title = "A test window, and a training window shifted to match it"
    return chart(title, [train, test], x_label="place in the series", y_label="value")
