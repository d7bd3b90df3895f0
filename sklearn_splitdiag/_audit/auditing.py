"""The audit of a split: the checks that suit it, and the search for leaks."""

from numbers import Real
from typing import Any

import numpy as np

from .._leaks.result import make_leaks
from .._leaks.search import accepting, check_leaks, search_leaks
from .._permutation.settings import Settings
from .._permutation.workers import one_blas_thread
from .._schemes.split import Split
from .._table.dataset import Dataset
from .contrast import Pooled
from .result import Audit, findings_frame
from .verdict import check_splits

# As many as a reader will look up.
_INFLUENTIAL_ROWS = 10


def audit_split(
    X_train: Any,
    X_test: Any,
    y_train: Any = None,
    y_test: Any = None,
    *,
    target: Any = None,
    groups_train: Any = None,
    groups_test: Any = None,
    stratify: Any = None,
    time: Any = None,
    coords: Any = None,
    degrees: bool = False,
    leaks: Any = True,
    accept: Any = None,
    tolerance: float = 0.0,
    alpha: float = 0.05,
    n_simulations: int = 999,
    columns: Any = None,
    n_jobs: int | None = None,
    random_state: Any = None,
    verbose: bool = False,
) -> Audit:
    """Tell whether a training and a test table differ or leak, and why.

    All checks run on the same random splits and are calibrated together. So at most
    a share `alpha` of honest splits fails, however many columns there are. Leaks are
    judged apart from that test: ``sound`` asks for both.

    Parameters
    ----------
    X_train, X_test : table
        The two sides: frames, arrays, sparse matrices or lists of rows.
    y_train, y_test : array-like, default=None
        The target. Its relation to X is checked too.
    target : column name, position or a list of them, default=None
        The column that holds the target, where the sides are whole tables. It takes
        the place of y.
    groups_train, groups_test : array-like, default=None
        Each row's group. The split is then compared with splits that hold out as
        many groups. It fails if a group is on both sides, unless `time` is given.
    stratify : True, column names or (train, test) pair of arrays, default=None
        What the split was stratified by. True means y.
    time : column name, position or (train, test) pair of arrays, default=None
        Each row's time, if the test rows are meant to be the latest. The cut is then
        judged against earlier cuts of the series, the p-value is approximate, and
        `alpha` must be 0.05 or more.
    coords : column names or (train, test) pair of arrays, default=None
        Each row's place. A split that holds out whole areas is then compared with
        others that do, and one that does not is searched for the leak "space".
    degrees : bool, default=False
        Whether `coords` are longitude then latitude, and not plain distances.
    leaks : bool or list of kinds, default=True
        Whether to look for leaks too, as `find_leaks` does; or the kinds to look for.
    accept : column names or positions, default=None
        Columns that you vouch for, as in `find_leaks`. The sides are still compared.
    tolerance : float, default=0.0
        Differences that a smaller share of the rows would undo become notes, and do
        not fail. See :ref:`audit-tolerance`.
    alpha, n_simulations, columns, n_jobs, random_state, verbose
        See :ref:`shared-options`.

    Returns
    -------
    Audit

    See Also
    --------
    audit_score : Starts from a model and one table, and checks its folds.

    Examples
    --------
    >>> from sklearn.datasets import load_diabetes
    >>> from sklearn.model_selection import train_test_split
    >>> from sklearn_splitdiag import audit_split
    >>> X = load_diabetes(as_frame=True).data
    >>> train, test = train_test_split(X, random_state=0)
    >>> test = test.assign(bmi=test["bmi"].mask(test.index % 10 == 0))
    >>> audit = audit_split(train, test, random_state=0)
    >>> audit.passed, audit.flagged_columns
    (False, ['bmi'])
    """
    settings = Settings.of(alpha, n_simulations, random_state, n_jobs, verbose)
    kinds, tolerance = check_leaks(leaks), check_tolerance(tolerance)
    dataset = Dataset.of_sides(
        (X_train, X_test),
        (y_train, y_test),
        groups=(groups_train, groups_test),
        target=target,
        time=time,
        coords=coords,
        degrees=degrees,
        columns=columns,
    )
    split = Split.holdout(accepting(dataset, accept), stratify)
    return audit_holdout(split, settings, kinds, tolerance)


def check_tolerance(tolerance: Any) -> float:
    is_number = isinstance(tolerance, Real) and not isinstance(tolerance, bool)
    if not (is_number and 0 <= tolerance < 1):
        raise ValueError(
            "tolerance must be a share of the rows, from 0 to under 1, such as 0.05; "
            f"got {tolerance!r}."
        )
    return float(tolerance)


def audit_holdout(
    split: Split,
    settings: Settings,
    kinds: tuple[str, ...],
    tolerance: float,
    remarks: tuple[str, ...] = (),
) -> Audit:
    checks, leaks = check_splits([split], settings, tolerance), None
    if kinds:
        leaks = make_leaks(search_leaks([split], kinds, settings.workers), [split])
    # The search for shared entities tells of the groups itself.
    groups_note = "" if "column" in kinds else checks.groups_note
    notes = [*remarks, checks.caveat, groups_note, *checks.notes]
    findings = findings_frame(checks.findings)
    flagged = dict.fromkeys([*findings["column"], *checks.further_columns])
    return Audit(
        passed=checks.passed,
        pvalue=checks.pvalue,
        alpha=settings.alpha,
        n_train=len(split.train),
        n_test=len(split.test),
        findings=findings,
        flagged_columns=[name for name in flagged if name is not None],
        influential_rows=_influential_rows(split),
        notes=tuple(filter(None, notes)),
        leaks=leaks,
        _findings=checks.findings,
        _n_simulations=checks.n_simulations,
        _check_pvalues=checks.check_pvalues,
        _compared_with=checks.compared_with,
        _caveat=checks.caveat,
        _tolerance=tolerance,
    )


def _influential_rows(split: Split) -> list[Any]:
    if split.dataset.time is not None:
        return []
    with one_blas_thread():
        leverage = split.dataset.derived(Pooled).leverage[split.test]
    order = np.argsort(-leverage, kind="stable")
    return split.dataset.labels(split.test[order[:_INFLUENTIAL_ROWS]])
