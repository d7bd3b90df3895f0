"""Are the test rows new? The search as a call of its own."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from .._permutation.settings import as_random_state
from .._permutation.workers import Workers
from .._pilots.refits import Refitter
from .._schemes.split import Split
from .._table.dataset import Dataset
from .closing import ClosedSplits, Sides, close_leaks
from .result import Leaks, make_leaks
from .search import accepting, check_leaks, search_leaks


def find_leaks(
    X_train: Any,
    X_test: Any,
    y_train: Any = None,
    y_test: Any = None,
    *,
    groups_train: Any = None,
    groups_test: Any = None,
    time: Any = None,
    coords: Any = None,
    degrees: bool = False,
    accept: Any = None,
    estimator: Any = None,
    scoring: Any = None,
    columns: Any = None,
    n_jobs: int | None = None,
    random_state: Any = None,
    verbose: bool = False,
) -> Leaks:
    """Find what gives the test rows' answers away, even in a split that is random.

    It looks for test rows that are copies or relatives of training rows, and for
    columns that were made from y: see :ref:`leak-kinds`. Each finding says for whom
    the score is too high, and what to do.

    Parameters
    ----------
    X_train, X_test : table
        The two sides: frames, arrays, sparse matrices, or lists of rows or texts.
    y_train, y_test : array-like, default=None
        The target. Without it only copies and near copies can be found.
    groups_train, groups_test : array-like, default=None
        Each row's group. A group on both sides is a finding. If there is none, a
        leak along another axis is only a note.
    time : column name, position or (train, test) pair of arrays, default=None
        When each row was seen. By default, the columns of dates are tried.
    coords : column names or (train, test) pair of arrays, default=None
        Where each row lies. Test rows that lie too near training rows are a finding.
    degrees : bool, default=False
        Whether `coords` are longitude and latitude, in that order.
    accept : column names or positions, default=None
        Columns that you vouch for: they are known when you predict, and their values
        recur. They and the entities that they mark draw no finding or condition.
    estimator : estimator, default=None
        If given, clones are fitted on the raw X, at most six times, to score this
        split and one with the leaks closed, or else with the conditions failing.
    scoring : str, callable or None, default=None
        Any scikit-learn scoring. None means the estimator's own ``score``.
    columns, n_jobs, random_state, verbose
        See :ref:`shared-options`. `n_jobs` spreads the estimator's fits. The search
        gives one result for every `random_state`.

    Returns
    -------
    Leaks

    See Also
    --------
    find_groups : Gives the groups that cure a leak.
    audit_split : Runs this search, and also tests whether the sides differ.

    Examples
    --------
    >>> from sklearn.datasets import load_diabetes
    >>> from sklearn.model_selection import train_test_split
    >>> from sklearn.utils import resample
    >>> from sklearn_splitdiag import find_leaks
    >>> X, y = resample(*load_diabetes(return_X_y=True), random_state=0)
    >>> leaks = find_leaks(*train_test_split(X, y, random_state=0), random_state=0)
    >>> leaks.found, leaks.findings["kind"].tolist()
    (True, ['copies'])
    """
    workers = Workers(n_jobs, bool(verbose))
    seed = as_random_state(random_state).randint(2**31, size=4).tolist()
    if estimator is None and scoring is not None:
        raise ValueError(
            f"scoring={scoring!r} was given without an estimator. Pass estimator= too."
        )
    dataset = Dataset.of_sides(
        (X_train, X_test),
        (y_train, y_test),
        groups=(groups_train, groups_test),
        time=time,
        coords=coords,
        degrees=degrees,
        columns=columns,
    )
    dataset.inputs.require_rows()
    split = Split.holdout(accepting(dataset, accept))
    search = search_leaks([split], check_leaks(True), seed, workers, raises=True)
    leaks = make_leaks(search, [split])
    if estimator is None:
        return leaks

    def refitter(X: Any) -> Refitter:
        return Refitter(estimator, Dataset.read(X, dataset.y), scoring, None, np.nan)

    own = refitter(dataset.X)
    score = float(own.score([(split.train, split.test)], 1, workers)[0, 1])
    leaks = replace(
        leaks, score=score, score_without_leaks=score, scoring=own.scoring.name
    )
    if not (to_close := search.findings or search.conditions):
        return leaks
    closed = close_leaks(to_close, [split])
    scores = [
        score
        for X, splits in _tables(closed)
        for score in refitter(X).score(splits, len(splits), workers)[:, 1]
        if not np.isnan(score)
    ]
    if not leaks.found:
        otherwise = [(closed.otherwise, float(np.mean(scores)))] if scores else []
        return replace(leaks, _otherwise=tuple(otherwise))
    reason = closed.reason or "The metric is undefined on the rows that are left."
    no_score = f"There is no score without leaks. {reason}"
    return replace(
        leaks,
        score_without_leaks=float(np.mean(scores)) if scores else np.nan,
        _holds_for=closed.holds_for,
        notes=leaks.notes if scores else (no_score, *leaks.notes),
    )


def _tables(closed: ClosedSplits) -> Iterator[tuple[Any, Sequence[Sides]]]:
    """Give each version of X, with the splits that are scored on it."""
    if closed.recomputes:
        yield from ((closed.X_for(sides[0]), [sides]) for sides in closed.splits)
    elif closed.splits:
        yield closed.X, closed.splits
