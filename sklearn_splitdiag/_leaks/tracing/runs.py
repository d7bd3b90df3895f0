"""Call the user's feature code on altered copies, and keep what moved."""

from collections import defaultdict
from collections.abc import Hashable, Iterator
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from ..._table import altering, containers
from ..._table.altering import dense, index_columns, plain_columns
from . import matching
from .matching import (
    Alteration,
    ByLabel,
    ByPosition,
    Columns,
    Names,
    Times,
    UnmatchedRows,
)

UNALTERED = Alteration("it was given an unaltered copy of data")
# Enough for a figure, and few enough to keep for each column and call.
_SHOWN_ROWS = 150


class Movement(NamedTuple):
    """How one column answered one alteration.

    `rows`, with their values `before` and `after`, are a few to show: the earliest
    that moved, and then others. `n_moved` counts those that moved among the rows whose
    whole future, or whose own target, was hidden.
    """

    alteration: Alteration
    rows: np.ndarray
    before: np.ndarray
    after: np.ndarray
    moved: np.ndarray
    n_moved: int
    # Whether all rows moved as a scaler's do. None if the values are too few to tell.
    is_rescaled: bool | None
    is_renumbered: bool


class Output:
    """Returned columns, which `rows` of the table came back, and in which `places`."""

    def __init__(self, columns: Columns, rows: np.ndarray, n_rows: int) -> None:
        self.columns, self.places = columns, np.full(n_rows, -1)
        self.places[rows[rows >= 0]] = np.flatnonzero(rows >= 0)
        self.returned = self.places >= 0
        self.rows = np.flatnonzero(self.returned)

    def column(self, name: Hashable, rows: np.ndarray | None = None) -> np.ndarray:
        rows = self.rows if rows is None else rows
        return dense(self.columns[name])[self.places[rows]]


class Runs:
    """A function's output for a table, and how it moves when the table is altered.

    `times` has an entry for each row of the table, and then for each row that the
    function adds at a time of its own, as resampling does.
    """

    def __init__(
        self, function: Any, data: Any, targets: Names, keys: Names, times: Times
    ) -> None:
        self.function, self.data, self.targets = function, data, targets
        self.n_rows, self.n_calls, self.inputs = len(data), 0, plain_columns(data)
        self.movements: dict[Hashable, list[Movement]] = defaultdict(list)
        self.n_tested: dict[str, int] = defaultdict(int)
        self.failures: list[tuple[Alteration, Exception]] = []
        # The alterations of the target that changed which rows come back, with those.
        self.exchanges: list[tuple[Alteration, np.ndarray]] = []

        first = self._call(self._copy(UNALTERED))
        self.matcher = self._matcher(first, keys, times)
        self.times, self.base = self.matcher.times, self._read(first, UNALTERED)
        own = self.base.rows[self.base.rows < self.n_rows]
        self.returned_targets = [
            name
            for name in targets
            if name in (containers.column_names(first) or ())
            and matching.recodes(self.base.column(name, own), self.inputs[name][own])
        ]
        floats = [v.dtype for v in self.inputs.values() if v.dtype.kind == "f"]
        precision = max(float(np.finfo(dtype).eps) for dtype in [float, *floats])
        # The columns that are judged, and how far each may move by rounding.
        self.allowed = {
            name: matching.tolerance(dense(values), precision)
            for name, values in self.base.columns.items()
            if name not in self.returned_targets
        }
        again = self.run(UNALTERED)
        self.refuse_rearranged(again, "come in another order at each call")
        self.samples_rows = bool((again.returned != self.base.returned).any())
        self.unstable = list(self.moved_rows(again))
        for name in self.unstable:
            del self.allowed[name]

    def run(self, alteration: Alteration) -> Output:
        """Run an alteration. If it hides something, record the columns that move."""
        try:
            output = self._read(self._call(self._copy(alteration)), alteration)
        except Exception as error:
            if alteration.may_fail:
                self.failures.append((alteration, error))
                return Output({}, np.arange(0), len(self.base.places))
            if isinstance(error, UnmatchedRows):
                raise
            raise RuntimeError(
                f"make_features raised {error!r} when {alteration.words}. It ran on "
                "the table as given, and must also run on such an altered copy."
            ) from error
        if alteration.hidden:
            self._record(alteration, output)
        return output

    def moved_rows(self, output: Output) -> dict[Hashable, np.ndarray]:
        """Give the rows that moved, for each column that did."""
        rows = np.flatnonzero(self.base.returned & output.returned)
        return {name: rows[moved] for name, *_, moved in self._compare(output, rows)}

    def refuse_rearranged(self, output: Output, words: str) -> None:
        """Refuse to blame columns that may have moved only because rows were sorted."""
        if self.matcher.is_certain:
            return
        for name, before, after, _ in self._compare(output, output.rows):
            if matching.is_rearranged(before, after):
                raise UnmatchedRows(f"the values of {name!r} {words}")

    def _record(self, alteration: Alteration, output: Output) -> None:
        exchanged = (output.returned != self.base.returned) & alteration.watched
        if alteration.hidden == "target" and exchanged.any() and not self.samples_rows:
            self.exchanges.append((alteration, np.flatnonzero(exchanged)))
        rows = np.flatnonzero(self.base.returned & output.returned & alteration.watched)
        times = np.zeros(len(rows)) if self.times is None else self.times[rows]
        order = np.argsort(times, kind="stable")
        is_tested = times == times.max(initial=-np.inf)
        self.n_tested[alteration.hidden] += int(is_tested.sum())
        for name, before, after, moved in self._compare(output, rows):
            shown = np.r_[order[moved[order]][0], order[-_SHOWN_ROWS:]]
            few = rows[shown], before[shown], after[shown], moved[shown]
            is_rescaled = matching.rescaling(before, after, self.allowed[name])
            changes = is_rescaled, matching.is_renumbering(before, after)
            n_moved = int((moved & is_tested).sum())
            self.movements[name].append(Movement(alteration, *few, n_moved, *changes))

    def _compare(self, output: Output, rows: np.ndarray) -> Iterator[tuple[Any, ...]]:
        """Yield each column that moved: its name, old and new values, and where."""
        # Columns that go by position are other columns once one is missing.
        width = len(self.base.columns)
        if len(output.columns) != width and list(self.base.columns) == [*range(width)]:
            return
        for name in (name for name in self.allowed if name in output.columns):
            before, after = self.base.column(name, rows), output.column(name, rows)
            if (moved := matching.differ(before, after, self.allowed[name])).any():
                yield name, before, after, moved

    def _copy(self, alteration: Alteration) -> Any:
        kept = np.arange(self.n_rows) if alteration.kept is None else alteration.kept
        names = list(self.inputs)
        donors = {names.index(name): rows for name, rows in alteration.donors.items()}
        return altering.altered_copy(self.data, kept, donors)

    def _call(self, copy: Any) -> Any:
        self.n_calls += 1
        returned = self.function(copy)
        # Code that works in place returns nothing.
        return altering.as_table(copy if returned is None else returned)

    def _read(self, table: Any, alteration: Alteration) -> Output:
        columns, times = plain_columns(table), self.matcher.times
        rows = self.matcher.rows(table, columns, alteration)
        return Output(columns, rows, self.n_rows if times is None else len(times))

    def _matcher(self, first: Any, keys: Names, times: Times) -> ByLabel | ByPosition:
        if not containers.count_rows(first, "What make_features returns"):
            raise ValueError("make_features returns no rows. Pass a longer table.")
        levels, columns = index_columns(self.data), plain_columns(first)
        given = {**levels, **self.inputs}
        if keys and set(keys) <= {*index_columns(first), *columns}:
            return ByLabel(given, keys, first, times)
        if matching.identify_rows([*levels.values()]) and self._keeps_index(first):
            return ByLabel(levels, [], first, times)
        return ByPosition(given, times, self.n_rows)

    def _keeps_index(self, first: Any) -> bool:
        own, returned = self.data.index, getattr(first, "index", None)
        if not isinstance(returned, pd.Index) or returned.nlevels != own.nlevels:
            return False
        if own.dtype.kind not in "iu" or returned.dtype.kind not in "iu":
            labels = (index_columns(table).values() for table in (self.data, first))
            return all(pd.Index(a).isin(b).any() for a, b in zip(*labels, strict=True))
        # A merge numbers its rows afresh. Other labels tell that from the index kept.
        offset = int(np.abs(own).max()) + self.n_rows
        shifted = self._copy(UNALTERED).set_axis(own.astype(int) + offset)
        try:
            return bool((self._call(shifted).index - offset).isin(own).all())
        except Exception:
            return False
