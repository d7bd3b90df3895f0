"""Put several splitters' splits of one table through the tests."""

from collections.abc import Hashable, Iterable, Mapping
from dataclasses import replace
from functools import cache, partial
from typing import Any

import numpy as np
import pandas as pd

from .._diagnosis.diagnosing import STATISTICS
from .._diagnosis.forward import judge_forward
from .._limits import check_choice
from .._permutation.settings import Settings
from .._permutation.test import PermutationTest, Verdict
from .._pilots.refits import Refitter
from .._schemes.given import GivenSplit, match_split
from .._schemes.holdout import Holdout
from .._schemes.layout import Parts
from .._schemes.strata import StratifyBy, read_stratify
from .._table.containers import numbered
from .._table.reading import Inputs, read_table
from .comparison import SplitterComparison
from .forward import time_of
from .hashed import HashSplit, key_groups

# More would bury the other splitters' notes.
_LISTED_BREAKS = 3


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
    alpha: float = 0.05,
    n_simulations: int = 999,
    columns: Any = None,
    n_jobs: int | None = None,
    random_state: Any = None,
    verbose: bool = False,
) -> SplitterComparison:
    """Test the first split of each of several splitters, by Λ and by KS.

    A split that is forward in time gets its verdict from earlier cuts of the series.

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
    data = Inputs.whole(X, y, groups)
    data.require_rows()
    by = read_stratify(stratify, data, takes_arrays=True)
    tests = _Tests(data, columns, settings)
    refitter = (
        None
        if estimator is None
        else Refitter(estimator, data, scoring, n_parameters, error_score)
    )
    splits = [
        _first_split(name, splitter, X, y, groups, data.n_rows)
        for name, splitter in named.items()
    ]

    rows, notes, nulls = [], [], []
    for (name, splitter), parts in zip(named.items(), splits, strict=True):
        verdicts, passed, remarks = _judge(splitter, parts, tests, by, statistic)
        row: dict[str, Any] = {"n_train": len(parts[0]), "n_test": len(parts[1])}
        for key, verdict in verdicts.items():
            row |= {key: verdict.observed[0], f"{key}_pvalue": verdict.pvalue}
        rows.append(row | {"passed": passed})
        nulls.append(verdicts[statistic].null)
        if (count := splitter.get_n_splits(X, y, groups)) > 1:
            remarks.insert(0, f"Only the first of its {count:,} splits is used.")
        notes += [f"{name}: {remark}" for remark in remarks]

    results = pd.DataFrame(
        rows, index=pd.Index(list(named), name="splitter", tupleize_cols=False)
    )
    if refitter is not None:
        results[["train_score", "test_score"]] = refitter.score(
            splits, len(splits), settings.workers
        )
        notes += refitter.scoring.notes
    return SplitterComparison(
        table=results,
        statistic_name=statistic,
        notes=(*tests.table.notes, *tests.prepared["lambda"]().notes, *notes),
        _null_distribution=nulls[0].values,
        _threshold=nulls[0].threshold(alpha),
    )


class _Tests:
    """Both tests on one table. Splits that have the same null share its simulations."""

    def __init__(self, data: Inputs, columns: Any, settings: Settings) -> None:
        self.data, self.columns, self.settings = data, columns, settings
        self.table = read_table(data, columns)
        self.prepared = {
            name: cache(partial(kind, self.table)) for name, kind in STATISTICS.items()
        }
        self._by_sizes: dict[tuple[str, Holdout], PermutationTest] = {}

    def run(
        self, parts: Parts, by: StratifyBy | None
    ) -> tuple[dict[str, Verdict], GivenSplit]:
        layout = Holdout.of_sides(self.data.n_rows, *map(len, parts))
        split = match_split(layout, layout.labels_of(parts), by, self.data.coded_groups)
        verdicts, width = {}, len(self.table.names)
        for name, prepare in self.prepared.items():
            test = PermutationTest(prepare, split.scheme, self.settings, width)
            if by is None and self.data.groups is None:
                test = self._by_sizes.setdefault((name, layout), test)
            verdicts[name] = test.verdict(split)
        return verdicts, split


def _judge(
    splitter: Any, parts: Parts, tests: _Tests, by: StratifyBy | None, statistic: str
) -> tuple[dict[str, Verdict], bool, list[str]]:
    """Give both tests' verdicts on a splitter's split, whether it passes, and notes."""
    data, settings = tests.data, tests.settings
    if (time := time_of(splitter, data)) is not None:
        sides = parts[0], parts[1]
        forward = judge_forward(data, tests.table, time, settings, sides=sides)
        remarks = [
            "It is forward in time, so its verdict comes from earlier cuts of the "
            f"series (p = {forward.pvalue:.3g}). Its Lambda and KS p-values compare it "
            "with random splits, and show ordinary drift too.",
            *(found.message for found in forward.findings[:_LISTED_BREAKS]),
            *forward.notes,
        ]
        return tests.run(parts, None)[0], forward.pvalue > settings.alpha, remarks
    if isinstance(splitter, HashSplit) and data.groups is None:
        codes, keys = key_groups(splitter, data)
        if len(keys) < data.n_rows:
            # Rows that share a key stay together, and so must they in the null.
            tests = _Tests(replace(data, groups=(codes,)), tests.columns, settings)
    verdicts, split = tests.run(parts, by)
    passed = verdicts[statistic].passed
    remarks = [split.violation] if split.violation else []
    remarks += [
        f"It passes by {statistic!r}, but would fail by {name!r}."
        for name, verdict in verdicts.items()
        if passed and not verdict.passed
    ]
    return verdicts, passed, [*remarks, *split.notes(settings.alpha)]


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


def _first_split(
    name: Hashable, splitter: Any, X: Any, y: Any, groups: Any, n_rows: int
) -> Parts:
    train, test = (
        np.arange(n_rows)[rows] for rows in next(iter(splitter.split(X, y, groups)))
    )
    if not len(train) or not len(test) or np.bincount(np.append(train, test)).max() > 1:
        raise ValueError(
            f"Splitter {name!r} gave an empty side, or a row twice. Only splits into "
            "two separate sides can be tested: leave it out."
        )
    return train, test
