"""Call the user's feature code on altered copies, and keep what moved."""

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Iterator
from dataclasses import dataclass
from itertools import product
from typing import Any

import numpy as np
import pandas as pd

from ..._table import containers
from ..._table.altering import (
    altered_copy,
    as_table,
    dense,
    index_columns,
    plain_columns,
)
from .matching import (
    Alteration,
    ByLabel,
    ByPosition,
    UnmatchedRows,
    differ,
    identify_rows,
    is_rearranged,
    is_renumbering,
    recodes,
    rescaling,
    tolerance,
)

UNALTERED = Alteration(words="it was given an unaltered copy of data")
# Enough for a figure, and few enough to keep for each column and call.
_SHOWN_ROWS = 150


@dataclass(frozen=True, eq=False, kw_only=True)
class Movement:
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


@dataclass(frozen=True, eq=False)
class Output:
    """Returned columns, and each returned row's position in the table, or -1."""

    columns: dict[Hashable, Any]
    rows: np.ndarray

    def column(self, name: Hashable) -> np.ndarray:
        return dense(self.columns[name])


class Runs:
    """A function's output for a table, and how it moves when the table is altered.

    `times` has an entry for each row of the table, and then for each row that the
    function adds at a time of its own, as resampling does.
    """

    def __init__(
        self,
        function: Callable[[Any], Any],
        data: Any,
        targets: list[Hashable],
        keys: list[Hashable],
        times: np.ndarray | None,
    ) -> None:
        self.function, self.data, self.targets = function, data, targets
        self.n_rows, self.n_calls = len(data), 0
        self.inputs = plain_columns(data)
        self.movements: dict[Hashable, list[Movement]] = defaultdict(list)
        self.n_tested: dict[str, int] = defaultdict(int)
        self.failures: list[tuple[Alteration, Exception]] = []
        # The alterations of the target that changed which rows come back, with those.
        self.exchanges: list[tuple[Alteration, np.ndarray]] = []

        first = self._call(self._copy(UNALTERED))
        self.matcher = self._matcher(first, keys, times)
        self.times = self.matcher.times
        self.base = self._read(first, UNALTERED)
        self._places = self._places_of(self.base)
        own = self._places[: self.n_rows]
        self.returned_targets = [
            name
            for name in targets
            if name in (containers.column_names(first) or ())
            and recodes(self.column(name)[own[own >= 0]], self.inputs[name][own >= 0])
        ]
        floats = [v.dtype for v in self.inputs.values() if v.dtype.kind == "f"]
        self.precision = max(float(np.finfo(dtype).eps) for dtype in [float, *floats])
        self._allowed = {
            name: tolerance(dense(values), self.precision)
            for name, values in self.base.columns.items()
            if name not in self.returned_targets
        }
        self.unstable: list[Hashable] = []
        again = self.run(UNALTERED)
        self._refuse_rearranged(again, "come in another order at each call")
        self.unstable = list(self.moved_rows(again))
        self.samples_rows = bool((self.returned(again) != self.returned()).any())

    def run(self, alteration: Alteration) -> Output:
        try:
            return self._read(self._call(self._copy(alteration)), alteration)
        except Exception as error:
            if alteration.may_fail:
                self.failures.append((alteration, error))
                return Output({}, np.empty(0, dtype=int))
            if isinstance(error, UnmatchedRows):
                raise
            raise RuntimeError(
                f"make_features raised {error!r} when {alteration.words}. It ran on "
                "the table as given, and must also run on such an altered copy."
            ) from error

    def column(self, name: Hashable) -> np.ndarray:
        return self.base.column(name)

    def returned(self, output: Output | None = None) -> np.ndarray:
        """Mark the rows that a run returns: by default, the one on the real table."""
        return self._places_of(output or self.base) >= 0

    def moved_rows(self, output: Output) -> dict[Hashable, np.ndarray]:
        """Give the rows that moved, for each column that did."""
        return {name: rows[moved] for name, rows, *_, moved in self._compare(output)}

    def own_targets(
        self, output: Output, alteration: Alteration, names: Iterable[Hashable]
    ) -> Iterator[np.ndarray]:
        """Give the rows in which a column is their own target, and still if altered."""
        rows, old, new = self._shared_rows(output, None)
        is_own = rows < self.n_rows
        rows, old, new = rows[is_own], old[is_own], new[is_own]
        for name, (target, donors) in product(names, alteration.donors.items()):
            if name in output.columns:
                y, before = self.inputs[target], self.column(name)[old]
                after = output.column(name)[new]
                if {y.dtype.kind, before.dtype.kind, after.dtype.kind} <= {*"biuf"}:
                    yield rows[before == y[rows]]
                    yield rows[(before == y[rows]) & (after == y[donors[rows]])]

    def watch(self, alteration: Alteration) -> Output:
        """Run an alteration, and record each column that moves in the watched rows."""
        output = self.run(alteration)
        if alteration.hidden == "target" and output.columns and not self.samples_rows:
            exchanged = self.returned(output) != self.returned()
            if alteration.watched is not None:
                exchanged &= alteration.watched
            if exchanged.any():
                self.exchanges.append((alteration, np.flatnonzero(exchanged)))
        rows = self._shared_rows(output, alteration.watched)[0]
        if not len(rows):
            return output
        order = np.arange(len(rows))
        is_tested = np.ones(len(rows), dtype=bool)
        if self.times is not None:
            order = np.argsort(self.times[rows], kind="stable")
            is_tested = self.times[rows] == self.times[rows].max()
        self.n_tested[alteration.hidden] += int(is_tested.sum())
        for name, _, before, after, moved in self._compare(output, alteration.watched):
            shown = np.r_[order[moved[order]][0], order[-_SHOWN_ROWS:]]
            self.movements[name].append(
                Movement(
                    alteration=alteration,
                    rows=rows[shown],
                    before=before[shown],
                    after=after[shown],
                    moved=moved[shown],
                    n_moved=int((moved & is_tested).sum()),
                    is_rescaled=rescaling(before, after, self._allowed[name]),
                    is_renumbered=is_renumbering(before, after),
                )
            )
        return output

    def check_order(self, rng: np.random.Generator) -> None:
        """Refuse to blame columns that may have moved only because rows were sorted."""
        if self.matcher.is_certain or not self.movements:
            return
        order = rng.permutation(self.n_rows)
        words = "the rows were shuffled"
        output = self.run(Alteration(words=words, kept=order, may_fail=True))
        self._refuse_rearranged(output, "do not follow the order of its rows")

    def _refuse_rearranged(self, output: Output, words: str) -> None:
        for name, _, before, after, _ in self._compare(output):
            if not self.matcher.is_certain and is_rearranged(before, after):
                raise UnmatchedRows(f"the values of {name!r} {words}")

    def _compare(
        self, output: Output, watched: np.ndarray | None = None
    ) -> Iterator[tuple[Hashable, np.ndarray, np.ndarray, np.ndarray, np.ndarray]]:
        rows, old, new = self._shared_rows(output, watched)
        # Columns that go by position are other columns once one is missing.
        width = len(self.base.columns)
        if len(output.columns) != width and list(self.base.columns) == [*range(width)]:
            return
        for name, allowed in self._allowed.items():
            if name in output.columns and name not in self.unstable:
                before, after = self.column(name)[old], output.column(name)[new]
                if (moved := differ(before, after, allowed)).any():
                    yield name, rows, before, after, moved

    def _shared_rows(
        self, output: Output, watched: np.ndarray | None
    ) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Give the watched rows that both runs return, and their places in each."""
        places = self._places_of(output)
        shared = (self._places >= 0) & (places >= 0)
        rows = np.flatnonzero(shared if watched is None else shared & watched)
        return rows, self._places[rows], places[rows]

    def _places_of(self, output: Output) -> np.ndarray:
        places = np.full(
            (self.n_rows if self.times is None else len(self.times)) + 1, -1
        )
        places[output.rows] = np.arange(len(output.rows))
        return places[:-1]

    def _copy(self, alteration: Alteration) -> Any:
        kept = np.arange(self.n_rows) if alteration.kept is None else alteration.kept
        names = list(self.inputs)
        donors = {names.index(name): rows for name, rows in alteration.donors.items()}
        return altered_copy(self.data, kept, donors)

    def _call(self, copy: Any) -> Any:
        self.n_calls += 1
        returned = self.function(copy)
        # Code that works in place returns nothing.
        return as_table(copy if returned is None else returned)

    def _read(self, table: Any, alteration: Alteration) -> Output:
        columns = plain_columns(table)
        return Output(columns, self.matcher.rows(table, columns, alteration))

    def _matcher(
        self, first: Any, keys: list[Hashable], times: np.ndarray | None
    ) -> ByLabel | ByPosition:
        if not containers.count_rows(first, "What make_features returns"):
            raise ValueError("make_features returns no rows. Pass a longer table.")
        levels, columns = index_columns(self.data), plain_columns(first)
        given = {**levels, **self.inputs}
        if keys and set(keys) <= {*index_columns(first), *columns}:
            return ByLabel([given[key] for key in keys], keys, (first, columns), times)
        if identify_rows(list(levels.values())) and self._keeps_index(first):
            return ByLabel(list(levels.values()), [], (first, columns), times)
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
        try:
            probed = self._call(
                self._copy(UNALTERED).set_axis(own.astype(int) + offset)
            )
            return bool((probed.index - offset).isin(own).all())
        except Exception:
            return False
