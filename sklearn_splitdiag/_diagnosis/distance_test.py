"""Test a split by Λ or KS, and turn the verdict into a `Diagnosis`."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import cached_property, partial
from itertools import chain

import numpy as np
import pandas as pd

from .._display.profiles import profile_columns
from .._display.words import quote_columns
from .._permutation.settings import Settings, Stream
from .._permutation.simulation import chunk_sizes, draw_chunk, simulate
from .._permutation.test import BLIND, PermutationTest, Statistic
from .._pilots.refits import Refitter
from .._schemes.base import Scheme
from .._schemes.batch import Batch, batches
from .._schemes.given import scheme_notes
from .._schemes.layout import Parts
from .._statistics.kolmogorov import KolmogorovSmirnov
from .._statistics.mahalanobis import Lambda
from .._table.model import Table
from .performance import Performance
from .result import Diagnosis

STATISTICS: dict[str, Callable[[Table], Statistic]] = {
    "lambda": Lambda,
    "ks": KolmogorovSmirnov,
}

# More would let `plot_columns` reach further, and make every result larger.
PROFILED_COLUMNS = 500
# The chance of the note on KS distances in an honest split, which has passed a test.
_ALL_BUT_NEVER = 1e-4


class DistanceTest(PermutationTest):
    """The permutation test of one of the `STATISTICS` on a table."""

    def __init__(
        self, name: str, table: Table, scheme: Scheme, settings: Settings
    ) -> None:
        prepare = partial(STATISTICS[name], table)
        super().__init__(prepare, scheme, settings, len(table.names))
        self.name, self.table = name, table

    @cached_property
    def kolmogorov(self) -> KolmogorovSmirnov:
        if isinstance(self.statistic, KolmogorovSmirnov):
            return self.statistic
        return KolmogorovSmirnov(self.table)


def _overlooked(batch: Batch, distances: pd.Series) -> tuple[str, ...]:
    """Point out a KS distance that row-wise splits all but never give."""
    # Kolmogorov's tail, summed over the columns.
    scale = 1 / batch.n_test[0] + 1 / batch.n_train[0]
    bound = np.sqrt(scale * np.log(2 * max(len(distances), 1) / _ALL_BUT_NEVER) / 2)
    if not (far := distances[distances > bound].nlargest(5)).size:
        return ()
    return (
        f"The sides do differ in {quote_columns(far.index)}, in a way that this test "
        "can miss. Run audit_split to see how.",
    )


def diagnose_parts(
    test: DistanceTest,
    labels: np.ndarray,
    remarks: tuple[str, ...] = (),
    violation: str = "",
) -> list[Diagnosis]:
    """Describe each held-out part of a split, given each row's part number."""
    table, scheme, verdict = test.table, test.scheme, test.judge(labels, violation)
    notes = (
        *([BLIND] if verdict.is_blind else []),
        *([violation] if violation else []),
        *table.notes,
        *test.statistic.notes,
        *scheme_notes(scheme, labels, verdict.alpha),
        *remarks,
    )
    null, results = verdict.null.values, []
    parts = batches(scheme.layout, labels[:, None])
    for value, pvalue, batch in zip(
        verdict.observed.tolist(), verdict.part_pvalues(), parts, strict=True
    ):
        sides, passed = batch.sides(), pvalue > verdict.alpha
        distances = test.kolmogorov.column_distances(batch, table.names)
        varying = distances[table.names.isin(test.kolmogorov.names)]
        worst = varying.sort_values(ascending=False, kind="stable").index
        by_rows = scheme.unit_of_row is None
        overlooked = _overlooked(batch, distances) if passed and by_rows else ()
        results.append(
            Diagnosis(
                statistic_name=test.name,
                statistic=value,
                threshold=verdict.threshold,
                pvalue=pvalue,
                passed=passed,
                alpha=verdict.alpha,
                n_train=len(sides[0]),
                n_test=len(sides[1]),
                null_distribution=null,
                column_distances=distances,
                notes=(*overlooked, *notes),
                _profiles=profile_columns(table, worst[:PROFILED_COLUMNS], *sides),
            )
        )
    return results


def _random_splits(
    test: DistanceTest, count: int
) -> tuple[np.ndarray, Iterator[Parts]]:
    """Give the statistic of `count` random holdouts, and the holdouts one by one."""
    scheme, settings, key = test.scheme, test.settings, (Stream.REFITS,)
    values = simulate(
        scheme,
        test.measure,
        count,
        settings,
        key,
        n_columns=test.n_columns,
        title="Measuring splits to refit",
    )
    # Drawn again from the same seeds, so that they are never all held at once.
    sizes = chunk_sizes(scheme.layout.n_rows, count)
    chunks = map(partial(draw_chunk, scheme, settings, key), enumerate(sizes))
    order = settings.rng(Stream.ORDER)
    splits = (
        scheme.layout.parts_of(labels, order) for chunk in chunks for labels in chunk.T
    )
    return np.concatenate(list(values))[:, 0], splits


def with_performance(
    diagnosis: Diagnosis,
    test: DistanceTest,
    own: Parts,
    refitter: Refitter,
    n_refits: int,
) -> Diagnosis:
    """Place a model's scores on a split among its scores on random splits."""
    statistics, others = _random_splits(test, n_refits)
    scores = refitter.score(chain([own], others), 1 + n_refits, test.settings.workers)
    performance = Performance(
        scoring=refitter.scoring.name,
        greater_is_better=refitter.scoring.greater_is_better,
        train_score=float(scores[0, 0]),
        test_score=float(scores[0, 1]),
        simulations=pd.DataFrame(
            {
                "statistic": statistics,
                "train_score": scores[1:, 0],
                "test_score": scores[1:, 1],
            }
        ),
        _statistic_name=diagnosis.statistic_name,
        _statistic=diagnosis.statistic,
        _threshold=diagnosis.threshold,
        _null_distribution=diagnosis.null_distribution,
    )
    notes = (*diagnosis.notes, *refitter.scoring.notes)
    return replace(diagnosis, performance=performance, notes=notes)
