"""Is this split sound, by one statistic?"""

from typing import Any

import numpy as np

from .._limits import check_choice, check_draws
from .._permutation.settings import Settings
from .._pilots.refits import Refitter
from .._schemes.given import read_split
from .._table.reading import Inputs
from .diagnosing import STATISTICS, DistanceTest, diagnose_with_refits
from .forward import diagnose_forward, read_forward
from .result import Diagnosis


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
        many groups. It fails if a group is on both sides.
    stratify : True, column names or (train, test) pair of arrays, default=None
        What the split was stratified by. True means y.
    time : column name or position, or (train, test) pair of arrays, default=None
        Says that the split is forward in time. It is then judged against earlier cuts
        of the series, by its largest jump and not by `statistic`, and the p-value is
        approximate. It fails if a test row is dated before a training row, or if a
        column breaks at or after the cut. An index level's name works too.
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
    data = Inputs.split(
        (X_train, X_test), (y_train, y_test), (groups_train, groups_test)
    )
    if time is not None:
        table, times = read_forward(data, time, columns, stratify, estimator)
        return diagnose_forward(data, table, times, settings)
    table, split = read_split(data, columns, stratify)
    refitter = None
    if estimator is not None:
        refitter = Refitter(estimator, data, scoring, n_parameters, error_score)
    test = DistanceTest(statistic, table, split.scheme, settings)
    return diagnose_with_refits(test, split, refitter, n_refits)
