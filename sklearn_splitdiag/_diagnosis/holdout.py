"""Measure a holdout by one statistic, and judge it among the splits of its scheme."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import cached_property, partial
from typing import Any

import numpy as np
import pandas as pd

from .._display.charts import profile
from .._display.words import quote_columns
from .._limits import check_choice, check_draws
from .._permutation.settings import Settings, Stream
from .._permutation.simulation import chunk_sizes, draw_chunk
from .._permutation.test import BLIND, PermutationTest, Statistic, Verdict
from .._permutation.workers import one_blas_thread
from .._pilots.refits import Refitter
from .._schemes.base import Scheme
from .._schemes.batch import Batch, batches
from .._schemes.earlier_cuts import EarlierCuts
from .._schemes.given import part_labels, scheme_notes, shared_groups
from .._schemes.layout import Parts
from .._schemes.split import Split
from .._statistics.kolmogorov import KolmogorovSmirnov
from .._statistics.mahalanobis import Lambda
from .._table.dataset import Dataset
from .._table.model import Table
from .breaks import search_breaks
from .catalogue import ks_bound, ks_distances
from .result import Diagnosis, Performance, worst_columns

STATISTICS: dict[str, Callable[[Table], Statistic]] = {
    "lambda": Lambda,
    "ks": KolmogorovSmirnov,
}
# More would let `plot_columns` reach further, and make every result larger.
_PROFILED = 500
# The chance of the note on KS distances in an honest split, which has passed a test.
_ALL_BUT_NEVER = 1e-4
_LISTED_BREAKS = 10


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
    batch = Batch(Split.holdout(dataset).is_test.view(np.uint8)[:, None])
    with one_blas_thread():
        return float(STATISTICS[name](dataset.compared_table).evaluate(batch)[0])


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
    far = quote_columns(distances[distances > bound].sort_values(ascending=False).index)
    advice = "in a way that this test can miss. Run audit_split to see how."
    return f"The sides do differ in {far}, {advice}" if far else ""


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
    null, pvalues, results = verdict.null.values, verdict.part_pvalues(), []
    for part, batch in enumerate(batches(scheme.layout, labels[:, None])):
        sides, passed = batch.sides(), pvalues[part] > verdict.alpha
        distances = test.kolmogorov.column_distances(batch, table.names)
        varying = distances[table.names.isin(test.kolmogorov.names)]
        worst = varying.sort_values(ascending=False, kind="stable").index
        shown = map(table.column, worst[:_PROFILED])
        by_rows = scheme.unit_of_row is None
        overlooked = _overlooked(batch, distances) if passed and by_rows else ""
        diagnosis = Diagnosis(
            statistic_name=test.name,
            statistic=float(verdict.observed[part]),
            threshold=verdict.threshold,
            pvalue=pvalues[part],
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


def diagnose_split(
    X_train: Any,
    X_test: Any,
    y_train: Any = None,
    y_test: Any = None,
    *,
    statistic: str = "lambda",
    groups_train: Any = None,
    groups_test: Any = None,
    stratify: Any = None,
    time: Any = None,
    estimator: Any = None,
    scoring: Any = "normalized_aic",
    n_refits: int = 100,
    n_parameters: int | None = None,
    error_score: Any = np.nan,
    alpha: float = 0.05,
    n_simulations: int = 999,
    columns: Any = None,
    n_jobs: int | None = None,
    random_state: Any = None,
    verbose: bool = False,
) -> Diagnosis:
    """Test whether a split is one that random splitting could well have given.

    The rows are pooled and split again at random, in the same way, many times. The
    split fails if its statistic is among the largest share `alpha`.

    Parameters
    ----------
    X_train, X_test : table
        The two sides: frames, arrays, sparse matrices or lists of rows.
    y_train, y_test : array-like, default=None
        The target, which counts as further columns.
    statistic : {"lambda", "ks"}, default="lambda"
        The Mahalanobis distance Λ, or the largest KS distance over the columns.
    groups_train, groups_test : array-like, default=None
        Each row's group. The split is then compared with splits that hold out as
        many groups. It fails if a group is on both sides, unless `time` is given.
    stratify : True, column names or (train, test) pair of arrays, default=None
        What the split was stratified by. True means y.
    time : column name or position, or (train, test) pair of arrays, default=None
        Says that the split is forward in time. It is then judged against earlier cuts
        of the series, by its largest jump and not by `statistic`, and the p-value is
        approximate. It fails if a test row is dated before a training row, or if a
        column breaks at or after the cut. An index level's name works too. `alpha`
        must then be 0.05 or more.
    estimator : estimator, default=None
        If given, clones are fitted on the raw X of this and of random splits, and
        the result has a `Performance`.
    scoring : str, callable or None, default="normalized_aic"
        log(RSS / n) + 2K / n, for which lower is better, or any scikit-learn
        scoring. None means the estimator's own ``score``.
    n_refits : int, default=100
        The number of random splits on which the estimator is fitted.
    n_parameters : int, default=None
        K of the AIC. By default it counts the fitted coefficients, the intercept
        and the variance.
    error_score : "raise" or float, default=np.nan
        The score of a fit that fails, as in scikit-learn.
    alpha, n_simulations, columns, n_jobs, random_state, verbose
        See :ref:`shared-options`.

    Returns
    -------
    Diagnosis

    See Also
    --------
    audit_split : Catches more kinds of fault, and says what is wrong.

    Examples
    --------
    >>> from sklearn.datasets import load_diabetes
    >>> from sklearn.model_selection import train_test_split
    >>> from sklearn_splitdiag import diagnose_split
    >>> X, y = load_diabetes(return_X_y=True)
    >>> diagnose_split(*train_test_split(X, y, random_state=0), random_state=0).passed
    True
    """
    check_choice("statistic", statistic, tuple(STATISTICS))
    check_draws("n_refits", n_refits)
    settings = Settings.of(alpha, n_simulations, random_state, n_jobs, verbose)
    dataset = Dataset.of_sides(
        (X_train, X_test),
        (y_train, y_test),
        groups=(groups_train, groups_test),
        time=time,
        columns=columns,
    )
    refitter = None
    if estimator is not None:
        refitter = Refitter(estimator, dataset, scoring, n_parameters, error_score)
    split = Split.holdout(dataset, stratify)
    return diagnose_holdout(split, statistic, settings, refitter, n_refits)


def diagnose_holdout(
    split: Split,
    statistic: str,
    settings: Settings,
    refitter: Refitter | None = None,
    n_refits: int = 0,
    remarks: tuple[str, ...] = (),
) -> Diagnosis:
    """Diagnose a split and, given a refitter, place its scores among random splits'."""
    if isinstance(scheme := split.scheme, EarlierCuts):
        if refitter is not None:
            raise ValueError(
                "estimator cannot be used with time=: it would be refitted on random "
                "splits, which see the future. Leave it out, and compare with earlier "
                "periods by audit_score(..., time=...)."
            )
        return _diagnose_breaks(split, settings, remarks)
    test = DistanceTest(statistic, split.dataset.compared_table, scheme, settings)
    (found,) = diagnose_parts(test, part_labels(split), remarks, shared_groups(split))
    if refitter is None:
        return found
    statistics: list[float] = []

    def splits() -> Iterator[Parts]:
        """Draw a few at a time, so that they are never all held at once."""
        yield split.train, split.test
        order = settings.rng(Stream.ORDER)
        for chunk in enumerate(chunk_sizes(scheme.layout.n_rows, n_refits)):
            labels = draw_chunk(scheme, settings, (Stream.REFITS,), chunk)
            statistics.extend(test.measure(labels)[:, 0])
            yield from (scheme.layout.parts_of(each, order) for each in labels.T)

    own, *others = refitter.score(splits(), 1 + n_refits, settings.workers)
    columns = ["statistic", "train_score", "test_score"]
    performance = Performance(
        scoring=refitter.scoring.name,
        greater_is_better=refitter.scoring.greater_is_better,
        train_score=float(own[0]),
        test_score=float(own[1]),
        simulations=pd.DataFrame(np.c_[statistics, others], columns=columns),
        _metric=refitter.scoring.metric,
        _statistic_name=found.statistic_name,
        _statistic=found.statistic,
        _threshold=found.threshold,
        _null_distribution=found.null_distribution,
    )
    notes = (*found.notes, *refitter.scoring.notes)
    return replace(found, performance=performance, notes=notes)


def judge_holdout(split: Split, statistic: str, settings: Settings) -> Verdict:
    """Give the verdict alone, which is quicker than a diagnosis."""
    if isinstance(split.scheme, EarlierCuts):
        return search_breaks(split, settings).verdict
    test = DistanceTest(statistic, split.dataset.compared_table, split.scheme, settings)
    return test.judge(part_labels(split), shared_groups(split))


def describe_shift(split: Split, statistic: str, settings: Settings) -> str:
    """Say how a batch differs from the training rows, or nothing if it passes."""
    if isinstance(split.scheme, EarlierCuts):
        times = split.scheme.time.values
        # Predicting on the training period is no new batch.
        is_new = times[split.test].max() > times[split.train].max()
        findings = search_breaks(split, settings).findings if is_new else ()
        return findings[0].message if findings else ""
    test = DistanceTest(statistic, split.dataset.compared_table, split.scheme, settings)
    if test.passes(labels := part_labels(split)):
        return ""
    (found,) = diagnose_parts(test, labels)
    worst = "".join(f"{line} " for line in worst_columns(found.column_distances))
    return (
        "Predictions for this batch may be less accurate than the model's score "
        f"suggests: its {found.n_test:,} rows differ from the training rows (p = "
        f"{found.pvalue:.3g}). {worst}Find the cause with audit(), and leave ids out "
        f"with columns=. Up to {100 * settings.alpha:g}% of honest batches are flagged "
        "too: lower alpha for fewer."
    )


def _diagnose_breaks(
    split: Split, settings: Settings, remarks: tuple[str, ...]
) -> Diagnosis:
    table, search = split.dataset.compared_table, search_breaks(split, settings)
    verdict, distances = search.verdict, split.derived(ks_distances)
    varying = [column.name for column in table.columns]
    broken = [found.column for found in search.findings if found.column in varying]
    ranked = distances[distances > 0].nlargest(_PROFILED).index
    shown = list(dict.fromkeys([*broken, *ranked, *varying]))[:_PROFILED]
    sides = split.train, split.test
    notes = [found.message for found in search.findings[:_LISTED_BREAKS]]
    notes += [search.caveat, *search.notes, search.groups_note, *table.notes, *remarks]
    return Diagnosis(
        statistic_name="jump",
        statistic=float(verdict.observed[0]),
        threshold=verdict.threshold,
        pvalue=verdict.pvalue,
        passed=verdict.passed,
        alpha=settings.alpha,
        n_train=len(split.train),
        n_test=len(split.test),
        null_distribution=verdict.null.values,
        column_distances=distances,
        notes=tuple(filter(None, notes)),
        _profiles=tuple(profile(table.column(name), *sides) for name in shown),
    )
