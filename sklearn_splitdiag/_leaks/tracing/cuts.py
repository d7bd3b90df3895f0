"""Cut a table at well-chosen times, and hide from the rows before what comes after."""

from collections.abc import Callable, Hashable, Iterable, Iterator
from itertools import chain, cycle
from typing import Any, Literal

import numpy as np
import pandas as pd

from ..._display.words import spell
from ..._table.model import Column
from .alterations import Alteration, other_values
from .runs import Output, Runs

_TARGET_CUTS = 6
# A shorter table would be too unlike the real one, for scalers and for bins.
_LEAST_KEPT = 0.25
# Any cut serves a situation that arises at so many of the times.
_COMMON = 0.5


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
        for name in self.targets:
            codes = pd.factorize(self.runs.inputs[name], sort=True)[0]
            extremes = codes == codes.max(), codes == 0
            situations += [np.flatnonzero(rows)[:1] for rows in extremes]
            after_gaps = np.isin(self.own_steps - 1, self.own_steps[codes < 0])
            situations.append(np.flatnonzero(after_gaps & (codes >= 0)))
        known = self.own_steps[pd.notna(self.runs.inputs[self.targets[0]])]
        allowed = np.intersect1d(known, self.steps[self._returned(self.runs.base)])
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
        allowed = np.arange(self.steps[self._returned(runs.base)].min(), last)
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
        lost = self._returned(self.runs.base) & (self.steps <= cut)
        is_late = (self.own_steps <= cut).mean() >= _LEAST_KEPT
        for drop in (
            (self._drop_all, self._drop_some) if is_late else (self._drop_some,)
        ):
            output = drop(cut)
            lost &= ~self._returned(output)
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
        inputs = self.runs.inputs
        return {n: other_values(inputs[n], changed, self.rng, pull) for n in names}

    def _returned(self, output: Output) -> np.ndarray:
        return np.bincount(output.rows + 1, minlength=len(self.steps) + 1)[1:] > 0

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
        gain = np.full(len(self.moments), -np.inf)
        gain[allowed] = self.rng.random(len(allowed)) * 0.01 / len(situations)
        rare = {}
        for rows in situations:
            steps = np.unique(self.steps[rows])
            if len(steps) > _COMMON * len(self.moments):
                gain[steps] += 0.1 / len(situations)
            elif steps.tobytes() not in rare:
                rare[steps.tobytes()] = steps
                gain[steps] += 1
        weights = dict.fromkeys(rare, 1.0)
        while np.isfinite(gain).any():
            untried = [step for step in first if np.isfinite(gain[step])]
            yield (cut := untried[0] if untried else int(gain.argmax()))
            gain[cut] = -np.inf
            for name, steps in rare.items():
                if cut in steps:
                    # One try may be too few: a changed value need not change a maximum.
                    gain[steps] -= weights[name] * 0.75
                    weights[name] *= 0.25
