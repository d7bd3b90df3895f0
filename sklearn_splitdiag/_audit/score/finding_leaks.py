"""Are the test rows new? The search as a call of its own."""

from dataclasses import replace
from typing import Any

import numpy as np

from ..._leaks.result import Leaks, make_leaks
from ..._leaks.search import accepting, check_leaks, search_leaks
from ..._permutation.settings import as_random_state
from ..._permutation.workers import Workers
from ..._schemes.split import Split
from ..._scores.evaluation import evaluate
from ..._scores.fitting import Request
from ..._table.dataset import Dataset
from .folds import group_labels
from .refits import Refits

# The engine asks for a level, though no interval is shown here.
_CONFIDENCE = 0.95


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
    search = search_leaks([split], check_leaks(True), workers, raises=True)
    leaks = make_leaks(search, [split])
    if estimator is None:
        return leaks

    options = {"scoring": scoring, "groups": group_labels(dataset), "workers": workers}
    request = Request(X=dataset.X, splits=[split], **options)
    models = {type(estimator).__name__: estimator}
    reported = evaluate(models, request, _CONFIDENCE, np.random.default_rng(seed))
    tested = reported.ranking.leader.tested
    leaks = replace(
        leaks,
        score=tested.score,
        score_without_leaks=tested.score,
        scoring=reported.ranking.scoring,
        _metric=tested.metric,
    )
    closed, run = Refits(models, reported).close(search.findings or search.conditions)
    if closed is None:
        return leaks
    other = float(run.ranking.table["estimate"].iloc[0]) if run else np.nan
    if not leaks.found:
        return replace(leaks, _otherwise=((closed.otherwise, other),) if run else ())
    no_score = [] if run else [f"There is no score without leaks. {closed.reason}"]
    return replace(
        leaks,
        score_without_leaks=other,
        _holds_for=closed.holds_for,
        notes=(*no_score, *leaks.notes),
    )
