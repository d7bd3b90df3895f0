"""Are the test rows new? The search as a call of its own."""

from functools import partial
from typing import Any

import numpy as np

from .._permutation.settings import as_random_state
from .._permutation.workers import Workers
from .._pilots.refits import Refitter
from .._table.keys import read_time
from .._table.reading import Inputs, read_table
from .kinds import KINDS
from .price import priced
from .result import Leaks
from .search import report, run


def find_leaks(
    X_train: Any,
    X_test: Any,
    y_train: Any = None,
    y_test: Any = None,
    *,
    groups_train: Any = None,
    groups_test: Any = None,
    time: Any = None,
    estimator: Any = None,
    scoring: Any = None,
    columns: Any = None,
    n_jobs: int | None = None,
    random_state: Any = None,
    verbose: bool = False,
) -> Leaks:
    """Find what gives the test rows' answers away, even in a split that is random.

    It looks for copies, near copies, a shared entity, siblings, shuffled time and a
    column that restates y. Each is judged by a rule, not by a p-value, and each
    finding says for whom the score is too high.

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
    estimator : estimator, default=None
        If given, clones are fitted on the raw X, at most six times, to score this
        split and one with the leaks closed.
    scoring : str, callable or None, default=None
        Any scikit-learn scoring. None means the estimator's own ``score``.
    columns, n_jobs, random_state, verbose
        See :ref:`shared-options`. `n_jobs` spreads the estimator's fits.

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
    data = Inputs.split(
        (X_train, X_test), (y_train, y_test), (groups_train, groups_test)
    )
    data.require_rows()
    table = read_table(data, columns, allow_text_only=True)
    clock = None if time is None else read_time(time, data)
    refitter_for = partial(
        Refitter, estimator, scoring=scoring, n_parameters=None, error_score=np.nan
    )
    if estimator is None and scoring is not None:
        raise ValueError(
            f"scoring={scoring!r} was given without an estimator. Pass estimator= too."
        )
    rows, findings, kinds, notes = run(data, table, clock, tuple(KINDS), seed, workers)
    leaks = report(data, rows, findings, kinds, notes)
    if estimator is None:
        return leaks
    rng = np.random.default_rng([*seed, 1])
    return priced(
        leaks, findings, data, refitter_for, not callable(columns), rng, workers
    )
