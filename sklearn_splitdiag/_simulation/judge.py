"""One statistic on one table, with its null under one scheme."""

from collections.abc import Callable
from functools import cached_property, partial

import numpy as np

from .._exceptions import warn
from .._schemes.base import Scheme
from .._schemes.batch import batches
from .._schemes.layout import Layout
from .._statistics.base import Statistic
from .._statistics.kolmogorov import KolmogorovSmirnov
from .._statistics.mahalanobis import Lambda
from .._table.model import Table
from .engine import Settings, Stream, simulate
from .null import JointNull, Null
from .workers import one_blas_thread

STATISTICS: dict[str, Callable[[Table], Statistic]] = {
    "lambda": Lambda,
    "ks": KolmogorovSmirnov,
}

BLIND = (
    "Lambda is infinite on many random splits too, so no split can fail by it. Some "
    "columns single out groups or rows: leave them out with columns=, or use 'ks'."
)


def prepare(name: str, table: Table) -> Statistic:
    with one_blas_thread():
        return STATISTICS[name](table)


def measure(
    statistic: Statistic, layout: Layout, rarely_tied: bool, labels: np.ndarray
) -> np.ndarray:
    """Evaluate part numbers (rows × splits), giving splits × held-out parts."""
    with one_blas_thread():
        parts = batches(layout, labels, rarely_tied)
        return np.stack([statistic.evaluate(batch) for batch in parts], axis=1)


class Judge:
    """Measures splits and tests them. Nothing is computed until it is needed."""

    def __init__(
        self,
        name: str,
        table: Table,
        scheme: Scheme,
        settings: Settings,
        statistic: Statistic | None = None,
    ) -> None:
        self.name = name
        self.table = table
        self.scheme = scheme
        self.settings = settings
        self._statistic = statistic

    @property
    def statistic(self) -> Statistic:
        if self._statistic is None:
            self._statistic = prepare(self.name, self.table)
        return self._statistic

    @cached_property
    def kolmogorov(self) -> KolmogorovSmirnov:
        if isinstance(self.statistic, KolmogorovSmirnov):
            return self.statistic
        return KolmogorovSmirnov(self.table)

    @property
    def measure(self) -> Callable[[np.ndarray], np.ndarray]:
        """Measures simulated splits. It holds only what a worker needs."""
        return partial(
            measure, self.statistic, self.scheme.layout, self.scheme.rarely_ties
        )

    @cached_property
    def simulated(self) -> np.ndarray:
        """The statistic on random splits: simulations × held-out parts."""
        chunks = simulate(
            self.scheme,
            self.measure,
            self.settings.n_simulations,
            self.settings,
            (Stream.NULL,),
            n_columns=len(self.table.names),
            title="Simulating splits",
        )
        simulated = np.concatenate(list(chunks))
        # Without groups only a handful of rows causes this, and a note will do.
        if self.scheme.unit_of_row is not None and self._blinds(simulated):
            warn(BLIND)
        return simulated

    def _blinds(self, simulated: np.ndarray) -> bool:
        worst = simulated.reshape(len(simulated), -1).max(axis=1)
        return Null(worst).threshold(self.settings.alpha) == np.inf

    @cached_property
    def null(self) -> Null:
        """The null of the worst held-out part."""
        return Null(self.simulated.max(axis=1))

    @property
    def is_blind(self) -> bool:
        """Whether so many random splits have an infinite statistic that none fails."""
        return self._blinds(self.simulated)

    def observe(self, labels: np.ndarray) -> np.ndarray:
        """Measure each held-out part of one split."""
        return measure(self.statistic, self.scheme.layout, False, labels[:, None])[0]

    def pvalue(self, labels: np.ndarray) -> float:
        """Test a whole split, by its worst part."""
        observed = self.observe(labels)
        if self.scheme.layout.kind == "three-way":
            # Parts of different sizes have different nulls, so p-values are compared.
            return JointNull(self.simulated, observed).pvalue
        return self.null.pvalue(observed.max())
