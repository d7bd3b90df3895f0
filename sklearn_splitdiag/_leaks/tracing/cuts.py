"""Cut a table at well-chosen times, and hide from the rows before what comes after."""

from collections.abc import Callable, Hashable, Iterable, Iterator
from itertools import chain, cycle
from typing import Any, Literal

import numpy as np
import pandas as pd

from ..._display.words import spell
from ..._table.model import Column
from .matching import Alteration
from .runs import Output, Runs

# A quarter of the calls. The rest go to the future, which has more places to hide.
_TARGET_CUTS = 6
# A shorter table would be too unlike the real one, for scalers and for bins.
_LEAST_KEPT = 0.25


def other_values(
    values: np.ndarray,
    changed: np.ndarray,
    rng: np.random.Generator,
    pull: Literal["high", "low"] | None = None,
) -> np.ndarray:
    """Give each changed row a donor with another value, which is never missing."""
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

    def __init__(
        self,
        runs: Runs,
        time: Column,
        last_known: Callable[[float], float],
        rng: np.random.Generator,
    ) -> None:
        assert runs.times is not None
        self.runs, self.time, self.targets = runs, time, runs.targets
        self.last_known, self.rng = last_known, rng
        self.moments, self.steps = np.unique(runs.times, return_inverse=True)
        self.own_steps = self.steps[: runs.n_rows]

    def hide_targets(self, readers: list[np.ndarray]) -> None:
        """Change the targets that are not yet known at a cut."""
        situations = [*readers, *self._unusual_rows(()), *self._ties()]
        allowed = np.intersect1d(self.own_steps, self.steps[self.runs.returned()])
        cuts = self._choose(situations, allowed, [*allowed[:1]])
        pulls: Iterator[Literal["high", "low"]] = cycle(("high", "low"))
        for _, cut, pull in zip(range(_TARGET_CUTS), cuts, pulls, strict=False):
            times = self.moments[self.own_steps]
            unknown = (times > self.last_known(self.moments[cut])) | (
                self.own_steps == cut
            )
            changed = unknown & (self.own_steps <= cut)
            span = (
                "at"
                if (self.own_steps[changed] == cut).all()
                else "in the horizon up to"
            )
            words = f"the targets {span} {self.spell(cut)} were changed"
            donors = self._donors(self.targets, changed, pull)
            self._watch(cut, words=words, hidden="target", donors=donors)

    def hide_future(self, most_calls: int) -> None:
        """Take away the rows after each cut."""
        runs, situations = self.runs, list(self._unusual_rows(self.runs.base.columns))
        situations.append(np.arange(runs.n_rows, len(self.steps)))
        # With every other time gone, a row moves if it reads the rows next to it.
        for parity in (0, 1):
            kept = np.flatnonzero(self.own_steps % 2 == parity)
            words = "every other time was dropped"
            output = runs.run(Alteration(words=words, kept=kept, may_fail=True))
            situations += runs.moved_rows(output).values()
        runs.failures.clear()
        last = len(self.moments) - 1
        allowed = np.arange(self.steps[runs.returned()].min(), last)
        first = [*allowed[[len(allowed) // 2, -1, 0]]] if len(allowed) else []
        for cut in self._choose(situations, allowed, first):
            # One call is kept to narrow down.
            if runs.n_calls >= most_calls - 1:
                break
            self._cut_short(cut, most_calls - 1)
        self._narrow_down()

    def spell(self, step: int) -> str:
        value = self.moments[step] + self.time.offset
        if self.time.kind == "date":
            value += self.time.origin.utcoffset().total_seconds()
        return (
            spell(self.time.kind, value)
            if self.time.kind != "number"
            else f"{value:.10g}"
        )

    def _cut_short(self, cut: int, most_calls: int) -> None:
        """Go on to milder cuts for as long as the code drops the incomplete rows."""
        lost = self.runs.returned() & (self.steps <= cut)
        is_late = (self.own_steps <= cut).mean() >= _LEAST_KEPT
        for drop in (
            (self._drop_all, self._drop_some) if is_late else (self._drop_some,)
        ):
            output = drop(cut)
            lost &= ~self.runs.returned(output)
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
        self.runs.watch(
            Alteration(
                words=f"the measurements after {self.spell(cut)} were changed",
                hidden="future",
                donors=self._donors([*measured, *self.targets], self.own_steps > cut),
                watched=lost,
                cut=cut,
                may_fail=True,
            )
        )

    def _drop_all(self, cut: int) -> Output:
        words = f"the rows after {self.spell(cut)} were dropped"
        kept = np.flatnonzero(self.own_steps <= cut)
        return self._watch(cut, words=words, hidden="future", kept=kept)

    def _drop_some(self, cut: int) -> Output:
        end = cut + max((len(self.moments) - 1 - cut) // 3, 1)
        words = f"the rows from {self.spell(cut + 1)} to {self.spell(end)} were dropped"
        kept = np.flatnonzero((self.own_steps <= cut) | (self.own_steps > end))
        return self._watch(cut, words=words, hidden="future", kept=kept, may_fail=True)

    def _narrow_down(self) -> None:
        """Cut just before the end of a month, say, once a cut has shown its start."""
        reaches = []
        for movement in chain(*self.runs.movements.values()):
            cut, start = movement.alteration.cut, int(self.steps[movement.rows[0]])
            is_late = (self.own_steps <= start - 2).mean() >= _LEAST_KEPT
            if movement.alteration.hidden == "future" and cut is not None and is_late:
                reaches.append((cut - start, start))
        if reaches:
            self._drop_all(max(reaches)[1] - 2)

    def _watch(self, cut: int, **alteration: Any) -> Output:
        watched = self.steps <= cut
        return self.runs.watch(Alteration(cut=int(cut), watched=watched, **alteration))

    def _donors(
        self,
        names: list[Hashable],
        changed: np.ndarray,
        pull: Literal["high", "low"] | None = None,
    ) -> dict[Hashable, np.ndarray]:
        """Leave a gap as it is in a row that the code drops, maybe for that gap."""
        inputs, returned = self.runs.inputs, self.runs.returned()[: len(changed)]
        return {
            name: other_values(
                inputs[name],
                changed & (returned | pd.notna(inputs[name])),
                self.rng,
                pull,
            )
            for name in names
        }

    def _unusual_rows(self, outputs: Iterable[Hashable]) -> Iterator[np.ndarray]:
        """Give each column's gaps, and its rows without the commonest value."""
        runs = self.runs
        columns = [(np.arange(runs.n_rows), values) for values in runs.inputs.values()]
        for rows, values in (
            *columns,
            *((runs.base.rows, runs.column(n)) for n in outputs),
        ):
            codes = pd.factorize(values)[0] + 1
            yield rows[codes == 0]
            yield rows[codes != np.bincount(codes).argmax()]

    def _ties(self) -> Iterator[np.ndarray]:
        """Give the rows that share their time, and also a customer or the like."""
        for values in (self.own_steps, *self.runs.inputs.values()):
            pairs = pd.DataFrame({"step": self.own_steps, "value": values})
            yield np.flatnonzero(pairs.duplicated())

    def _choose(
        self, situations: list[np.ndarray], allowed: np.ndarray, first: list[int]
    ) -> Iterator[int]:
        """Yield the `first` steps, then those with most situations not yet tried."""
        # Any cut serves a situation that arises at most of the times.
        steps = (np.unique(self.steps[rows]) for rows in situations)
        rare = [
            *{s.tobytes(): s for s in steps if len(s) <= len(self.moments) / 2}.values()
        ]
        tries = np.zeros(len(rare))
        order = self.rng.permutation(allowed)
        first = list(dict.fromkeys(first))
        while len(order):
            gain = np.zeros(len(self.moments))
            for own, n_tries in zip(rare, tries, strict=True):
                # One try may be too few: a changed value need not change a maximum.
                gain[own] += 1 / (1 + n_tries) ** 2
            yield (cut := first.pop(0) if first else int(order[gain[order].argmax()]))
            order = order[order != cut]
            tries += [cut in own for own in rare]
