"""The permutation test that every verdict goes through."""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property, partial
from typing import Protocol

import numpy as np

from .._exceptions import warn
from .._schemes.base import Scheme
from .._schemes.batch import Batch, batches
from .._schemes.layout import Layout
from .null import Null
from .settings import Settings, Stream
from .simulation import simulate
from .workers import one_blas_thread

BLIND = (
    "No split can fail this test, because some columns single out groups or rows, so "
    "that Lambda is infinite on random splits too. Leave those columns out with "
    "columns=, or use 'ks'."
)


class Statistic(Protocol):
    """Prepared on the pooled table, without knowing which rows are test rows."""

    @property
    def notes(self) -> tuple[str, ...]: ...

    def evaluate(self, batch: Batch) -> np.ndarray:
        """Measure every split, along the first axis. Larger is worse."""


def measure(
    statistic: Statistic, layout: Layout, rarely_tied: bool, labels: np.ndarray
) -> np.ndarray:
    """Evaluate part numbers (rows × splits), giving splits × held-out parts."""
    with one_blas_thread():
        parts = batches(layout, labels, rarely_tied)
        if not layout.covers_table and hasattr(statistic, "of_some_rows"):
            return statistic.of_some_rows(*parts)
        return np.stack([statistic.evaluate(batch) for batch in parts], axis=1)


@dataclass(frozen=True, eq=False)
class Verdict:
    """A split among its null. `observed` holds the statistic of each held-out part.

    A split with a `violation` fails with the least p-value, whatever its statistic.
    """

    observed: np.ndarray
    null: Null
    alpha: float
    violation: str = ""

    @property
    def pvalue(self) -> float:
        return 1 / len(self.null.pool) if self.violation else self.null.pvalue

    @property
    def passed(self) -> bool:
        return self.pvalue > self.alpha

    @property
    def threshold(self) -> float:
        return -np.inf if self.violation else self.null.threshold(self.alpha)

    @property
    def is_blind(self) -> bool:
        """Whether so many random splits have an infinite statistic that none fails."""
        return self.null.threshold(self.alpha) == np.inf

    def part_pvalues(self) -> list[float]:
        """Test each held-out part against the null of the worst part."""
        if self.violation:
            return [self.pvalue] * len(self.observed)
        return self.null.adjusted(0, self.observed).tolist()


@dataclass(eq=False)
class PermutationTest:
    """Ranks splits among a scheme's random ones. Nothing runs until it is needed.

    `prepare` makes the statistic, and `n_columns` says how costly that is to evaluate.
    """

    prepare: Callable[[], Statistic]
    scheme: Scheme
    settings: Settings
    n_columns: int
    # The statistic on the random splits drawn so far: chunks of splits × families.
    _chunks: list[np.ndarray] = field(default_factory=list, init=False)

    @cached_property
    def statistic(self) -> Statistic:
        with one_blas_thread():
            return self.prepare()

    @property
    def measure(self) -> Callable[[np.ndarray], np.ndarray]:
        """Measures simulated splits. It holds only what a worker needs."""
        scheme = self.scheme
        return partial(measure, self.statistic, scheme.layout, scheme.rarely_ties)

    def observe(self, labels: np.ndarray) -> np.ndarray:
        """Measure each held-out part of one split."""
        return measure(self.statistic, self.scheme.layout, False, labels[:, None])[0]

    def _simulate(self, n_chunks: int | None = None) -> np.ndarray:
        """Run some more chunks, or all that remain. Give all simulations so far."""
        done = len(self._chunks)
        chunks = simulate(
            self.scheme,
            self.measure,
            self.settings.n_simulations,
            self.settings,
            (Stream.NULL,),
            n_columns=self.n_columns,
            title="Simulating splits",
            chunks=slice(done, n_chunks and done + n_chunks),
        )
        self._chunks += map(self.scheme.layout.families, chunks)
        return np.concatenate(self._chunks)

    @cached_property
    def _simulated(self) -> np.ndarray:
        """The statistic on all the random splits: simulations × families."""
        simulated = self._simulate()
        infinite = (1 + np.isinf(simulated).any(axis=1).sum()) / (1 + len(simulated))
        # Without groups only a handful of rows causes this, and a note will do.
        if self.scheme.unit_of_row is not None and infinite > self.settings.alpha:
            warn(BLIND)
        return simulated

    def simulate_until(self, is_enough: Callable[[np.ndarray], bool]) -> np.ndarray:
        """Give simulations × families: as many as are enough, or else all."""
        simulated = self._simulate(1)
        while len(simulated) < self.settings.n_simulations and not is_enough(simulated):
            simulated = self._simulate(len(self._chunks))
        return simulated

    def judge(self, labels: np.ndarray, violation: str = "") -> Verdict:
        observed = self.observe(labels)
        null = Null(self._simulated, self.scheme.layout.families(observed[None])[0])
        return Verdict(observed, null, self.settings.alpha, violation)

    def passes(self, labels: np.ndarray) -> bool:
        """Decide as `judge` does, but stop simulating once a pass is certain."""
        total = self.settings.n_simulations
        observed = self.scheme.layout.families(self.observe(labels)[None])[0]
        # A candidate that needs more than a third of the bounds may well need all the
        # values themselves.
        bounds = None if self._chunks else self._bounds
        return (
            (bounds is not None and bounds._is_sure(observed, total // 3))
            or self._is_sure(observed, total)
            or Null(self._simulated, observed).pvalue > self.settings.alpha
        )

    @cached_property
    def _bounds(self) -> "PermutationTest | None":
        """The same simulations, measured by the statistic's cheaper lower bound."""
        bound = getattr(self.statistic, "lower_bound", lambda: None)()
        if bound is None or not self.scheme.layout.covers_table:
            return None
        return PermutationTest(
            lambda: bound, self.scheme, self.settings, self.n_columns
        )

    def _is_sure(self, observed: np.ndarray, most: int) -> bool:
        """Simulate up to about `most` splits, until no further one could fail a split.

        A p-value, adjusted or not, is at least the share of all simulations that are
        already known to reach the split's statistic.
        """
        simulated = np.concatenate([np.empty((0, len(observed))), *self._chunks])
        # After an infinite value, only the whole null tells whether the test is blind.
        while not np.isinf(simulated).any():
            reached = 1 + (simulated >= observed).sum(axis=0).min()
            if reached / (1 + self.settings.n_simulations) > self.settings.alpha:
                return True
            if len(simulated) >= most:
                break
            simulated = self._simulate(max(1, len(self._chunks) // 2))
        return False
