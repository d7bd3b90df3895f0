"""Several splitters' splits of one table, side by side."""

from collections.abc import Hashable, Iterable, Mapping
from dataclasses import dataclass, replace
from functools import cache, partial
from typing import Any

import numpy as np
import pandas as pd

from .._diagnosis.holdout import STATISTICS, diagnose_holdout
from .._display import plots
from .._display.report import Report, Result
from .._display.words import STATISTIC_NAMES, metric_words, number
from .._findings.figures import cells
from .._limits import check_choice
from .._permutation.settings import Settings
from .._permutation.test import PermutationTest, Verdict
from .._pilots.refits import Refitter
from .._schemes.base import Scheme
from .._schemes.given import part_labels, random_scheme, scheme_notes, shared_groups
from .._schemes.layout import Layout, Pair
from .._schemes.split import Split
from .._schemes.strata import read_stratify
from .._table.containers import numbered
from .._table.dataset import Dataset
from .base import Splitter
from .choosing import Options
from .crossed_split import CrossedScheme, CrossedSplit


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class SplitterComparison(Result):
    """How the splits of several splitters fare under the tests.

    It is returned by `compare_splitters`, and is not meant to be built by hand.

    Attributes
    ----------
    table : pandas.DataFrame
        One row for each splitter, by name: ``n_train``, ``n_test``, ``lambda``,
        ``lambda_pvalue``, ``ks``, ``ks_pvalue``, ``passed`` and, given an estimator,
        ``train_score`` and ``test_score``.
    statistic_name : {"lambda", "ks"}
        The test that gives ``passed``, and that `plot` draws.
    notes : tuple of str
        What was left out, pooled, reduced or assumed.

    Examples
    --------
    >>> from sklearn.datasets import load_wine
    >>> from sklearn_splitdiag import AdversarialSplit, compare_splitters
    >>> X, y = load_wine(return_X_y=True)
    >>> comparison = compare_splitters([AdversarialSplit()], X, y, random_state=0)
    >>> comparison.table["passed"].to_dict()
    {'AdversarialSplit': False}
    """

    table: pd.DataFrame
    statistic_name: str
    notes: tuple[str, ...]
    # Those of the first splitter's sizes.
    _null_distribution: np.ndarray
    _threshold: float
    # What the scores measure, if there are any.
    _metric: str = ""

    def _report(self) -> Report:
        passed, name = self.table["passed"], STATISTIC_NAMES[self.statistic_name]
        count = f"{passed.sum()} of {len(passed)}"
        table, (metric, sign) = self.table, metric_words(self._metric)
        if metric:
            table = table.assign(**table[["train_score", "test_score"]] * sign + 0.0)
        rows = (
            [label, *(number(v) if isinstance(v, float) else v for v in values)]
            for label, *values in table.itertuples()
        )
        return Report(
            headline=f"Splits that pass the {name} test: {count}.",
            lines=[f"The scores are the model's {metric}."] if metric else [],
            tables=[cells("The splitters", ["splitter", *self.table.columns], rows)],
            notes=self.notes,
        )

    def _to_dict(self) -> dict[str, Any]:
        return super()._to_dict() | {"table": self.table.reset_index()}

    def plot(self, *, ax: Any = None) -> Any:
        """Place every splitter's statistic on the null distribution.

        The null drawn is that of the first splitter. A split of other sizes is
        judged against its own null, so its marker, not its place, gives the verdict.

        Parameters
        ----------
        ax : matplotlib Axes, default=None
            Where to draw. By default, on a new figure.

        Returns
        -------
        matplotlib Axes

        Examples
        --------
        >>> from sklearn.datasets import load_wine
        >>> from sklearn_splitdiag import DuplexSplit, compare_splitters
        >>> ax = compare_splitters([DuplexSplit()], load_wine().data).plot()
        """
        null = self._null_distribution, self._threshold
        return plots.plot_comparison(self.statistic_name, *null, self.table, ax)


def compare_splitters(
    splitters: Mapping[Any, Any] | Iterable[Any],
    X: Any,
    y: Any = None,
    groups: Any = None,
    *,
    statistic: str = "lambda",
    stratify: Any = None,
    estimator: Any = None,
    scoring: Any = "normalized_aic",
    n_parameters: int | None = None,
    error_score: Any = np.nan,
    alpha: float = Options.alpha,
    n_simulations: int = Options.n_simulations,
    columns: Any = None,
    n_jobs: int | None = None,
    random_state: Any = None,
    verbose: bool = False,
) -> SplitterComparison:
    """Test the first split of each of several splitters, by Λ and by KS.

    Each split is compared with random splits of its own kind: a `SpatialKFold`'s with
    spatial ones, for example. One that is forward in time gets its verdict from earlier
    cuts of the series.

    Parameters
    ----------
    splitters : dict of name to splitter, or list of splitters
        Ours, or any with scikit-learn's ``split``. A list is named by class.
    X : table
        The features. The splitters get all of it: `columns` limits only the tests.
    y : array-like, default=None
        The target.
    groups : array-like, default=None
        Each row's group, for the splitters and the tests. A split with a group on
        both sides fails.
    statistic : {"lambda", "ks"}, default="lambda"
        The test that gives the verdict. Both p-values are reported.
    stratify : True, column names or array-like, default=None
        Compare with random splits that are stratified by this. True means y.
    estimator, scoring, n_parameters, error_score
        As for `diagnose_split`. A clone is fitted once on each split.
    alpha, n_simulations, columns, n_jobs, random_state, verbose
        See :ref:`shared-options`.

    Returns
    -------
    SplitterComparison

    Examples
    --------
    >>> from sklearn.datasets import load_diabetes
    >>> from sklearn.model_selection import ShuffleSplit
    >>> from sklearn_splitdiag import DuplexSplit, compare_splitters
    >>> X, y = load_diabetes(return_X_y=True)
    >>> splitters = {
    ...     "random": ShuffleSplit(test_size=0.2, random_state=0),
    ...     "duplex": DuplexSplit(test_size=0.2),
    ... }
    >>> compare_splitters(splitters, X, y, random_state=0).table["passed"].to_dict()
    {'random': True, 'duplex': False}
    """
    check_choice("statistic", statistic, tuple(STATISTICS))
    named = _named(splitters)
    settings = Settings.of(alpha, n_simulations, random_state, n_jobs, verbose)
    dataset = Dataset.read(X, y, groups=groups, columns=columns)
    dataset.inputs.require_rows()
    by = read_stratify(stratify, dataset.as_passed, takes_arrays=True)
    judge = _Judge(dataset, statistic, settings)
    refitter = None
    if estimator is not None:
        refitter = Refitter(estimator, dataset, scoring, n_parameters, error_score)
    pairs = [
        _first_split(name, splitter.split(X, y, groups), dataset.n_rows)
        for name, splitter in named.items()
    ]

    rows, notes, nulls = [], [], []
    for (name, splitter), (train, test) in zip(named.items(), pairs, strict=True):
        verdicts, passed, remarks = judge(splitter, Split(dataset, train, test, by))
        row: dict[str, Any] = {"n_train": len(train), "n_test": len(test)}
        for key, verdict in verdicts.items():
            row |= {key: verdict.observed[0], f"{key}_pvalue": verdict.pvalue}
        rows.append(row | {"passed": passed})
        nulls.append(verdicts[statistic].null)
        if (count := splitter.get_n_splits(X, y, groups)) > 1:
            remarks.insert(0, f"Only the first of its {count:,} splits is used.")
        notes += [f"{name}: {remark}" for remark in remarks]

    index = pd.Index(list(named), name="splitter", tupleize_cols=False)
    table = pd.DataFrame(rows, index=index)
    if refitter is not None:
        scores = refitter.score(pairs, len(pairs), settings.workers)
        table[["train_score", "test_score"]] = scores
        notes += refitter.scoring.notes
    return SplitterComparison(
        table=table,
        statistic_name=statistic,
        notes=(*judge.table.notes, *judge.prepare("lambda", judge.table).notes, *notes),
        _null_distribution=nulls[0].values,
        _threshold=nulls[0].threshold(alpha),
        _metric=refitter.scoring.metric if refitter else "",
    )


class _Judge:
    """Runs both tests. Splits that have the same null share its simulations."""

    def __init__(self, dataset: Dataset, statistic: str, settings: Settings) -> None:
        self.table = dataset.compared_table
        self.statistic, self.settings = statistic, settings
        self.prepare = cache(lambda name, table: STATISTICS[name](table))
        self._by_sizes: dict[tuple[str, Layout], PermutationTest] = {}

    def __call__(
        self, splitter: Any, split: Split
    ) -> tuple[dict[str, Verdict], bool, list[str]]:
        """Give both tests' verdicts on a split, whether it passes, and notes."""
        if isinstance(splitter, Splitter) and (roles := splitter._roles(split)):
            by = None if "time" in roles else split.stratify
            split = replace(split, dataset=replace(split.dataset, **roles), stratify=by)
        scheme: Scheme
        if isinstance(splitter, CrossedSplit):
            scheme = CrossedScheme(split.dataset, splitter)
        else:
            scheme = random_scheme(split)
        is_plain = split.stratify is None and scheme.unit_of_row is None
        labels, violation = part_labels(split), shared_groups(split)
        table, verdicts = split.dataset.compared_table, {}
        for name in STATISTICS:
            prepare = partial(self.prepare, name, table)
            test = PermutationTest(prepare, scheme, self.settings, len(table.names))
            if is_plain:
                test = self._by_sizes.setdefault((name, scheme.layout), test)
            verdicts[name] = test.judge(labels, violation)
        if split.dataset.time is not None:
            forward = diagnose_holdout(split, self.statistic, self.settings)
            remarks = [
                "It is forward in time, so its verdict comes from earlier cuts of the "
                f"series (p = {forward.pvalue:.3g}). Its Lambda and KS p-values "
                "compare it with random splits, and show ordinary drift too.",
                *(note for note in forward.notes if note not in table.notes),
            ]
            return verdicts, forward.passed, remarks
        passed = verdicts[self.statistic].passed
        remarks = [violation] if violation else []
        remarks += [
            f"It passes by {self.statistic!r}, but would fail by {name!r}."
            for name, verdict in verdicts.items()
            if passed and not verdict.passed
        ]
        notes = scheme_notes(scheme, labels, self.settings.alpha)
        return verdicts, passed, [*remarks, *notes]


def _named(splitters: Any) -> dict[Hashable, Any]:
    if isinstance(splitters, list | tuple):
        names = numbered(type(splitter).__name__ for splitter in splitters)
        splitters = dict(zip(names, splitters, strict=True))
    if not isinstance(splitters, Mapping) or not splitters:
        raise ValueError(
            "splitters must be a dict of names to splitters, or a list of splitters, "
            f"with at least one; got {splitters!r}."
        )
    for name, splitter in splitters.items():
        if not hasattr(splitter, "get_n_splits") or isinstance(splitter, type):
            raise TypeError(
                f"splitters[{name!r}] must be a splitter, such as ShuffleSplit(); got "
                f"{splitter!r}."
            )
    return dict(splitters)


def _first_split(name: Hashable, splits: Iterable[Any], n_rows: int) -> Pair:
    train, test = (np.arange(n_rows)[rows] for rows in next(iter(splits)))
    if not len(train) or not len(test) or np.bincount(np.append(train, test)).max() > 1:
        raise ValueError(
            f"Splitter {name!r} gave an empty side, or a row twice. Only splits into "
            "two separate sides can be tested: leave it out."
        )
    return train, test
