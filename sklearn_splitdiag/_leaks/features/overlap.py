"""Rows that are windows of one series, with test windows among the training windows."""

import math
from collections.abc import Iterator

import numpy as np

from ..._display.words import counted, percent
from ..._findings.figures import Figure, chart, series
from ..._findings.finding import Finding
from ..._schemes.split import Split
from ..._table.dataset import Dataset
from ..._table.model import Column
from ..columns import sample_rows
from ..kind import EXAMPLE_PAIRS, Cure, Evidence, Outcome
from ..rows import table_rows
from .windows import LinkedWindows, find_windows

_SAMPLE_ROWS = 2000
# A forecast's first windows reach back into training, but never forward into it too.
_LEAST_ENCLOSED = 0.1
# With this many series, whole ones can be held out.
_LEAST_SERIES = 5


def look(split: Split, rng: np.random.Generator) -> Iterator[Outcome]:
    dataset = split.dataset
    if (windows := dataset.derived(find_windows)) is None:
        return
    test = np.sort(sample_rows(split.test, _SAMPLE_ROWS, rng))
    after, before = (
        _training_window(test, links, windows.reach, split.is_train)
        for links in (windows.following, windows.preceding)
    )
    if ((after >= 0) & (before >= 0)).mean() < _LEAST_ENCLOSED:
        return
    nearest = np.where(after >= 0, after, before)
    share = float((nearest >= 0).mean())
    adjacent = split.test[
        np.append(split.is_train, False)[windows.following[split.test]]
    ]
    pairs = np.column_stack([adjacent, windows.following[adjacent]])[:EXAMPLE_PAIRS]
    chains, steps = _chains(windows.following)
    time, is_forward = _direction(dataset, windows)
    # The oldest comes first, as the newest may be blamed for restating y.
    names = windows.names[:: 1 if is_forward else -1]
    remedy, code = _remedy(dataset, windows, time)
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
        remedy=remedy,
        code=code,
        figures=tuple(_figure(windows, *pair) for pair in pairs[:1]),
        rows=test[nearest >= 0],
        pairs=pairs,
        evidence=Evidence(joins=lambda a, b: chains[a] == chains[b]),
        cure=lambda: _cure(windows, chains, steps, time, is_forward),
    )


def _training_window(
    rows: np.ndarray, links: np.ndarray, reach: int, is_train: np.ndarray
) -> np.ndarray:
    """Follow the links from each row to a training row that it overlaps, or give -1."""
    links, is_train = np.append(links, -1), np.append(is_train, False)
    for step in range(reach):
        rows = np.where(is_train[rows] & (step > 0), rows, links[rows])
    return np.where(is_train[rows], rows, -1)


def _chains(following: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Give the last window of each row's series, and the number of steps to it."""
    last = np.where(following >= 0, following, np.arange(len(following)))
    steps = (following >= 0).astype(int)
    for _ in range(len(following).bit_length()):
        steps, last = steps + steps[last], last[last]
    return last, steps


def _direction(dataset: Dataset, windows: LinkedWindows) -> tuple[Column | None, bool]:
    """Give the windows' time if there is one, and whether it runs as the columns do."""
    table, rows = dataset.derived(table_rows), np.flatnonzero(windows.following >= 0)
    following = windows.following[rows]
    for time in (
        [c for c in table.features if c.kind == "date"]
        if table.time is None
        else [table.time]
    ):
        later = np.mean(np.sign(time.values[following] - time.values[rows]))
        if abs(later) > 0.9:
            return time, bool(later > 0)
    # Lags run backward: the first of them holds the y of the row that seems to follow.
    first = dataset.table.column(windows.names[0])
    is_lag = any(
        np.mean(y.values[following] == first.values[rows]) > 0.9 for y in table.targets
    )
    return None, not (is_lag or "lag" in str(first.name).lower())


def _remedy(
    dataset: Dataset, windows: LinkedWindows, time: Column | None
) -> tuple[str, str]:
    remedy, options = "Put the rows in time order, and test", f"gap={windows.reach}"
    if time is not None:
        # The splitter counts rows, and several series share each time.
        n_series = math.ceil(dataset.n_rows / len(np.unique(time.values)))
        options = f"gap={windows.reach * n_series}"
        if "time" in dataset.roles or time.name in dataset.table.names:
            remedy, options = "Test", f"time={time.name!r}, {options}"
    code = (
        f"from sklearn_splitdiag import ForwardSplit\ncv = ForwardSplit(5, {options})"
    )
    return f"{remedy} on the latest windows, after a gap.", code


def _cure(
    windows: LinkedWindows,
    chains: np.ndarray,
    steps: np.ndarray,
    time: Column | None,
    is_forward: bool,
) -> Cure:
    if time is not None:
        rows = np.flatnonzero(windows.following >= 0)
        step = np.nanmedian(
            np.abs(time.values[windows.following[rows]] - time.values[rows])
        )
        return Cure(time=time.values, gap=windows.reach * step, holds_for="later rows")
    sizes = np.bincount(chains)
    if np.median(sizes[chains]) <= 2 * windows.reach:
        return Cure(
            impossible="The windows cannot be put back in order. Pass time=, and "
            "run this again."
        )
    if sizes.max() <= len(chains) / _LEAST_SERIES:
        return Cure(groups=chains, holds_for="new series")
    places = -steps if is_forward else steps - sizes[chains]
    return Cure(time=places.astype(float), gap=windows.reach, holds_for="later rows")


def _figure(windows: LinkedWindows, row: int, following: int) -> Figure:
    """Lay a test window over the training window that goes on from it."""
    shift, start = windows.shift, windows.shared[0]
    length = np.count_nonzero(windows.shared - start == np.arange(len(windows.shared)))
    columns = windows.columns[start : start + length + shift]
    x = np.arange(len(columns))
    return chart(
        "A test window, and a training window shifted to match it",
        [
            series(
                "training window",
                x + shift,
                [c.values[following] for c in columns],
                role="train",
            ),
            series("test window", x, [c.values[row] for c in columns], role="mark"),
        ],
        x_label="place in the series",
        y_label="value",
    )
