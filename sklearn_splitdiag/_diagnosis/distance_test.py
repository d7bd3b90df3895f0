"""Measure or test a split by Λ or KS, and turn the verdict into a `Diagnosis`."""

from collections.abc import Callable
from functools import cached_property, partial
from typing import Any

import numpy as np
import pandas as pd

from .._display.profiles import profile
from .._display.words import quote_columns
from .._permutation.settings import Settings
from .._permutation.test import BLIND, PermutationTest, Statistic, measure
from .._permutation.workers import one_blas_thread
from .._schemes.base import Scheme
from .._schemes.batch import Batch, batches
from .._schemes.given import holdout_layout, part_labels, scheme_notes
from .._schemes.split import Split
from .._statistics.kolmogorov import KolmogorovSmirnov
from .._statistics.mahalanobis import Lambda
from .._table.dataset import Dataset
from .._table.model import Table
from .catalogue import ks_bound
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


def _overlooked(batch: Batch, distances: pd.Series) -> str:
    """Point out a KS distance that row-wise splits all but never give."""
    bound = ks_bound(batch.n_test[0], batch.n_train[0], _ALL_BUT_NEVER, len(distances))
    if not (far := distances[distances > bound].sort_values(ascending=False)).size:
        return ""
    return (
        f"The sides do differ in {quote_columns(far.index)}, in a way that this test "
        "can miss. Run audit_split to see how."
    )


def diagnose_parts(
    test: DistanceTest,
    labels: np.ndarray,
    remarks: tuple[str, ...] = (),
    violation: str = "",
) -> list[Diagnosis]:
    """Describe each held-out part of a split, given each row's part number."""
    table, scheme, verdict = test.table, test.scheme, test.judge(labels, violation)
    notes = [BLIND if verdict.is_blind else "", violation, *table.notes]
    notes += [*test.statistic.notes, *scheme_notes(scheme, labels, verdict.alpha)]
    null, results = verdict.null.values, []
    parts = batches(scheme.layout, labels[:, None])
    for value, pvalue, batch in zip(
        verdict.observed.tolist(), verdict.part_pvalues(), parts, strict=True
    ):
        sides, passed = batch.sides(), pvalue > verdict.alpha
        distances = test.kolmogorov.column_distances(batch, table.names)
        varying = distances[table.names.isin(test.kolmogorov.names)]
        worst = varying.sort_values(ascending=False, kind="stable").index
        shown = map(table.column, worst[:PROFILED_COLUMNS])
        by_rows = scheme.unit_of_row is None
        overlooked = _overlooked(batch, distances) if passed and by_rows else ""
        diagnosis = Diagnosis(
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
            notes=tuple(filter(None, [overlooked, *notes, *remarks])),
            _profiles=tuple(profile(column, *sides) for column in shown),
        )
        results.append(diagnosis)
    return results
