"""Measure or test a split by Λ or KS, and turn the verdict into a `Diagnosis`."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import cached_property, partial
from itertools import chain
from typing import Any

import numpy as np
import pandas as pd

from .._display.profiles import profile_columns
from .._display.words import quote_columns
from .._permutation.settings import Settings, Stream
from .._permutation.simulation import chunk_sizes, draw_chunk, simulate
from .._permutation.test import BLIND, PermutationTest, Statistic, measure
from .._permutation.workers import one_blas_thread
from .._pilots.refits import Refitter
from .._schemes.base import Scheme
from .._schemes.batch import Batch, batches
from .._schemes.given import holdout_layout, part_labels, scheme_notes
from .._schemes.layout import Parts
from .._schemes.split import Split
from .._statistics.kolmogorov import KolmogorovSmirnov
from .._statistics.mahalanobis import Lambda
from .._table.dataset import Dataset
from .._table.model import Table
from .catalogue import ks_bound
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


def _distance(name: str, dataset: Dataset) -> float:
    split = Split.holdout(dataset)
    with one_blas_thread():
        statistic = STATISTICS[name](dataset.compared_table)
    labels = part_labels(split)[:, None]
    return float(measure(statistic, holdout_layout(split), False, labels)[0, 0])


def lambda_distance(
    X_train: Any,
    X_test: Any,
    y_train: Any = None,
    y_test: Any = None,
    *,
    columns: Any = None,
) -> float:
    """Measure the Mahalanobis distance Λ between the two sides of a split.

    Λ is the mean squared distance of each side's rows from the other side's centre,
    averaged over the two sides. On a random split it is near the number of coded
    columns. Smaller is not better: use `diagnose_split` to judge it.

    Parameters
    ----------
    X_train, X_test : table
        The two sides, with three rows or more between them.
    y_train, y_test : array-like, default=None
        The target, which counts as further columns.
    columns : names, positions or callable, default=None
        The columns of X to compare, or a function from X to features.

    Returns
    -------
    float
        Infinite if some direction separates the two sides exactly.

    Examples
    --------
    >>> from sklearn_splitdiag import lambda_distance
    >>> round(lambda_distance([[0.0], [2.0]], [[1.0], [3.0]]), 6)
    1.0
    """
    dataset = Dataset.of_sides((X_train, X_test), (y_train, y_test), columns=columns)
    dataset.inputs.require_rows(3)
    return _distance("lambda", dataset)


def ks_distance(
    X_train: Any,
    X_test: Any,
    y_train: Any = None,
    y_test: Any = None,
    *,
    columns: Any = None,
) -> float:
    """Measure the largest Kolmogorov-Smirnov distance over the columns.

    Each level of a category counts as a 0/1 column. Missing numbers sort after all
    others, so that a difference in their share counts too.

    Parameters
    ----------
    X_train, X_test : table
        The two sides.
    y_train, y_test : array-like, default=None
        The target, which counts as further columns.
    columns : names, positions or callable, default=None
        The columns of X to compare, or a function from X to features.

    Returns
    -------
    float
        From 0, for equal distributions, to 1.

    Examples
    --------
    >>> from sklearn_splitdiag import ks_distance
    >>> ks_distance([[1], [2], [3], [4]], [[3], [4]])
    0.5
    """
    dataset = Dataset.of_sides((X_train, X_test), (y_train, y_test), columns=columns)
    return _distance("ks", dataset)


def _overlooked(batch: Batch, distances: pd.Series) -> tuple[str, ...]:
    """Point out a KS distance that row-wise splits all but never give."""
    bound = ks_bound(batch.n_test[0], batch.n_train[0], _ALL_BUT_NEVER, len(distances))
    if not (far := distances[distances > bound].sort_values(ascending=False)).size:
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
        _metric=refitter.scoring.metric,
        _statistic_name=diagnosis.statistic_name,
        _statistic=diagnosis.statistic,
        _threshold=diagnosis.threshold,
        _null_distribution=diagnosis.null_distribution,
    )
    notes = (*diagnosis.notes, *refitter.scoring.notes)
    return replace(diagnosis, performance=performance, notes=notes)
