"""Put several splitters' splits of one table through the tests."""

from collections.abc import Hashable, Iterable, Mapping
from functools import cache, partial
from typing import Any

import numpy as np
import pandas as pd

from .._diagnosis.diagnosing import STATISTICS
from .._limits import check_choice
from .._permutation.settings import Settings
from .._permutation.test import PermutationTest, Verdict
from .._pilots.refits import Refitter
from .._schemes.given import match_split
from .._schemes.holdout import Holdout
from .._schemes.layout import Parts
from .._schemes.strata import read_stratify
from .._table.containers import numbered
from .._table.reading import Data, read_table
from .comparison import SplitterComparison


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
    data = Data.whole(X, y, groups)
    data.require_rows()
    table = read_table(data, columns)
    by = read_stratify(stratify, data, takes_arrays=True)
    units = data.coded_groups
    refitter = (
        None
        if estimator is None
        else Refitter(estimator, data, scoring, n_parameters, error_score)
    )
    prepared = {name: cache(partial(kind, table)) for name, kind in STATISTICS.items()}
    splits = [
        _first_split(name, splitter, X, y, groups, data.n_rows)
        for name, splitter in named.items()
    ]

    rows, notes, verdicts = [], [], []
    tests: dict[tuple[str, Hashable], PermutationTest] = {}
    for name, parts in zip(named, splits, strict=True):
        layout = Holdout.of_sides(data.n_rows, *map(len, parts))
        split = match_split(layout, layout.labels_of(parts), by, units)
        # Without strata or groups, splits of the same sizes have the same null.
        kind = layout if by is None and units is None else name
        row: dict[str, Any] = {"n_train": len(parts[0]), "n_test": len(parts[1])}
        found: dict[str, Verdict] = {}
        for key, prepare in prepared.items():
            test = PermutationTest(prepare, split.scheme, settings, len(table.names))
            found[key] = verdict = tests.setdefault((key, kind), test).verdict(split)
            row |= {key: verdict.observed[0], f"{key}_pvalue": verdict.pvalue}
        verdicts.append(found[statistic])
        rows.append(row | {"passed": found[statistic].passed})
        remarks = [split.violation] if split.violation else []
        remarks += [
            f"It passes by {statistic!r}, but would fail by {key!r}."
            for key, verdict in found.items()
            if found[statistic].passed and not verdict.passed
        ]
        notes += [f"{name}: {note}" for note in (*remarks, *split.notes(alpha))]

    results = pd.DataFrame(
        rows, index=pd.Index(list(named), name="splitter", tupleize_cols=False)
    )
    if refitter is not None:
        results[["train_score", "test_score"]] = refitter.score(
            splits, len(splits), settings.workers
        )
    null = verdicts[0].null
    return SplitterComparison(
        table=results,
        statistic_name=statistic,
        notes=(*table.notes, *prepared["lambda"]().notes, *notes),
        _null_distribution=null.values,
        _threshold=null.threshold(alpha),
    )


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
