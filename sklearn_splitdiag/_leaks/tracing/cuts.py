"""Cut a table at well-chosen times, and hide from the rows before what comes after."""

from collections.abc import Callable, Hashable, Iterable, Iterator
from itertools import chain, islice
from typing import Any

import numpy as np
import pandas as pd
from numpy.random import Generator

from ..._display.words import spell
from ..._table.model import Column
from .matching import Alteration, Columns, Names
from .runs import Output, Runs

RowSets = list[np.ndarray]
# From a time to the latest time whose target is then known.
LastKnown = Callable[[float], float]
# A quarter of the calls. The rest go to the future, which has more places to hide.
_TARGET_CUTS = 6
# A shorter table would be too unlike the real one, for scalers and for bins.
_LEAST_KEPT = 0.25


def other_values(
    values: np.ndarray, changed: np.ndarray, rng: Generator, pull: str = ""
) -> np.ndarray:
    """Give each changed row a donor with another value, never a missing one."""
    codes, levels = pd.factorize(values, sort=True)
    donors = np.arange(len(values))
    if len(levels) < 2:
        return donors
    order = np.argsort(codes, kind="stable")[np.count_nonzero(codes < 0) :]
    rows = np.flatnonzero(changed)
    sizes = np.append(np.bincount(codes[order]), 0)
    start, size = (sizes.cumsum() - sizes)[codes[rows]], sizes[codes[rows]]
    others = len(order) - size
    # Only the most extreme values are sure to move a maximum or a minimum.
    span = np.minimum(others, len(rows)) if pull else others
    places = (rng.random(len(rows)) * span).astype(int)
    if pull == "high":
        places = others - 1 - places
    # The draw is among the rows in order, less those that hold the row's own value.
    donors[rows] = order[places + size * (places >= start)]
    return donors


class Cuts:
    """Runs the alterations along time. A step is the rank of a distinct time.

    A cut tests only the rows at its own step in full. So cuts go where something
    unusual happens: a gap, a rare value, or a column that seldom reads other rows.
    """

    def __init__(self, runs: Runs, time: Column, rng: Generator) -> None:
        assert runs.times is not None
        self.runs, self.time, self.rng = runs, time, rng
        self.moments, self.steps = np.unique(runs.times, return_inverse=True)
        self.own_steps = self.steps[: runs.n_rows]

    def hide_targets(self, readers: RowSets, last_known: LastKnown) -> None:
        """Change the targets that are not yet known at a cut."""
        situations = [*readers, *self._unusual_rows(()), *self._ties()]
        steps = self.own_steps
        allowed = np.intersect1d(steps, self.steps[self.runs.base.rows])
        cuts = islice(self._choose(situations, allowed, [*allowed[:1]]), _TARGET_CUTS)
        for turn, cut in enumerate(cuts):
            unknown = self.moments[steps] > last_known(self.moments[cut])
            changed = (steps == cut) | (unknown & (steps < cut))
            span = "at" if (steps[changed] == cut).all() else "in the horizon up to"
            words = f"the targets {span} {self.spell(cut)} were changed"
            donors = self._donors(self.runs.targets, changed, ("high", "low")[turn % 2])
            self._watch(cut, words, "target", donors=donors)

    def hide_future(self, most_calls: int) -> None:
        """Take away the rows after each cut."""
        runs, situations = self.runs, list(self._unusual_rows(self.runs.base.columns))
        situations.append(np.arange(runs.n_rows, len(self.steps)))
        # With every other time gone, a row moves if it reads the rows next to it.
        for parity in (0, 1):
            kept = np.flatnonzero(self.own_steps % 2 == parity)
            half = Alteration("every other time was dropped", kept=kept, may_fail=True)
            situations += runs.moved_rows(runs.run(half)).values()
        runs.failures.clear()
        allowed = np.arange(self.steps[runs.base.rows].min(), len(self.moments) - 1)
        first = [*allowed[[len(allowed) // 2, -1, 0]]] if len(allowed) else []
        for cut in self._choose(situations, allowed, first):
            # One call is kept to narrow down.
            if runs.n_calls >= most_calls - 1:
                break
            self._cut_short(cut, most_calls - 1)
        self._narrow_down()

    def spell(self, step: int) -> str:
        value, kind = self.moments[step] + self.time.offset, self.time.kind
        if kind == "date":
            value += self.time.origin.utcoffset().total_seconds()
        return f"{value:.10g}" if kind == "number" else spell(kind, value)

    def _cut_short(self, cut: int, most_calls: int) -> None:
        """Go on to milder cuts for as long as the code drops the incomplete rows."""
        lost = self.runs.base.returned & (self.steps <= cut)
        for drop in [self._drop_all] * self._is_late(cut) + [self._drop_some]:
            lost &= ~(output := drop(cut)).returned
            if not (output.columns and lost.any()) or self.runs.n_calls >= most_calls:
                return
        # Whole numbers may be the ids or the calendar that the code sorts and joins by.
        measured = [
            name
            for name, values in self.runs.inputs.items()
            if values.dtype.kind == "f"
            and name != self.time.name
            and (np.nan_to_num(values, posinf=0, neginf=0) % 1).any()
        ]
        words = f"the measurements after {self.spell(cut)} were changed"
        donors = self._donors([*measured, *self.runs.targets], self.own_steps > cut)
        self._watch(cut, words, "future", donors=donors, watched=lost, may_fail=True)

    def _is_late(self, cut: int) -> bool:
        return bool((self.own_steps <= cut).mean() >= _LEAST_KEPT)

    def _drop_all(self, cut: int) -> Output:
        words = f"the rows after {self.spell(cut)} were dropped"
        return self._watch(cut, words, "future", np.flatnonzero(self.own_steps <= cut))

    def _drop_some(self, cut: int) -> Output:
        end = cut + max((len(self.moments) - 1 - cut) // 3, 1)
        words = f"the rows from {self.spell(cut + 1)} to {self.spell(end)} were dropped"
        kept = np.flatnonzero((self.own_steps <= cut) | (self.own_steps > end))
        return self._watch(cut, words, "future", kept, may_fail=True)

    def _narrow_down(self) -> None:
        """Cut just before the end of a month, say, once a cut has shown its start."""
        reaches = []
        for movement in chain(*self.runs.movements.values()):
            start = int(self.steps[movement.rows[0]])
            if movement.alteration.hidden == "future" and self._is_late(start - 2):
                reaches.append((movement.alteration.cut - start, start))
        if reaches:
            self._drop_all(max(reaches)[1] - 2)

    def _watch(self, cut: int, *fields: Any, **named: Any) -> Output:
        named.setdefault("watched", self.steps <= cut)
        return self.runs.run(Alteration(*fields, **named)._replace(cut=int(cut)))

    def _donors(self, names: Names, changed: np.ndarray, pull: str = "") -> Columns:
        """Leave a gap as it is in a row that the code drops, maybe for that gap."""
        inputs, returned = self.runs.inputs, self.runs.base.returned[: len(changed)]
        rows = {name: changed & (returned | pd.notna(inputs[name])) for name in names}
        return {n: other_values(inputs[n], rows[n], self.rng, pull) for n in names}

    def _unusual_rows(self, outputs: Iterable[Hashable]) -> Iterator[np.ndarray]:
        """Give each column's gaps, and its rows without the commonest value."""
        runs, base = self.runs, self.runs.base
        columns = [(np.arange(runs.n_rows), values) for values in runs.inputs.values()]
        returned = ((base.rows, base.column(name)) for name in outputs)
        for rows, values in chain(columns, returned):
            codes = pd.factorize(values)[0] + 1
            yield rows[codes == 0]
            yield rows[codes != np.bincount(codes).argmax()]

    def _ties(self) -> Iterator[np.ndarray]:
        """Give the rows that share their time, and also a customer or the like."""
        for values in (self.own_steps, *self.runs.inputs.values()):
            pairs = pd.DataFrame({"step": self.own_steps, "value": values})
            yield np.flatnonzero(pairs.duplicated())

    def _choose(
        self, situations: RowSets, allowed: np.ndarray, first: list[int]
    ) -> Iterator[int]:
        """Yield the `first` steps, then those with most situations not yet tried."""
        n_steps = len(self.moments)
        steps = (np.unique(self.steps[rows]) for rows in situations)
        # Any cut serves a situation that arises at most of the times.
        rare = {s.tobytes(): s for s in steps if 2 * len(s) <= n_steps}.values()
        order, tries = self.rng.permutation(allowed), np.zeros(len(rare))
        first = list(dict.fromkeys(first))
        while len(order):
            gain = np.zeros(n_steps)
            for own, n_tries in zip(rare, tries, strict=True):
                # One try may be too few: a changed value need not change a maximum.
                gain[own] += 1 / (1 + n_tries) ** 2
            yield (cut := first.pop(0) if first else int(order[gain[order].argmax()]))
            order = order[order != cut]
            tries += [cut in own for own in rare]
