"""The audit of a split: the checks that suit it, and the search for leaks."""

from numbers import Real
from typing import Any

import numpy as np

from .._diagnosis.forward import read_forward
from .._display.profiles import profile_columns
from .._leaks.search import check_leaks, search_leaks
from .._permutation.settings import Settings
from .._schemes.given import read_split
from .._table.containers import row_labels
from .._table.dataset import Dataset
from .._table.reading import Inputs
from .forward import run_forward
from .notes import name_terms, untested_classes
from .outcome import findings_frame
from .result import Audit
from .shuffled import run_checks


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
    leaks: Any = True,
    tolerance: float = 0.0,
    alpha: float = 0.05,
    n_simulations: int = 999,
    columns: Any = None,
    n_jobs: int | None = None,
    random_state: Any = None,
    verbose: bool = False,
) -> Audit:
    """Check a split in every way, for one verdict, its causes and any leak.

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
        many groups. It fails if a group is on both sides.
    stratify : True, column names or (train, test) pair of arrays, default=None
        What the split was stratified by. True means y.
    time : column name, position or (train, test) pair of arrays, default=None
        Each row's time, if the test rows are meant to be the latest. The cut is then
        judged against earlier cuts of the series, and the p-value is approximate.
    leaks : bool or list of kinds, default=True
        Whether to look for leaks too, as `find_leaks` does; or the kinds to look for.
    tolerance : float, default=0.0
        Differences that a smaller share of the rows would undo become notes, and do
        not fail. See :ref:`audit-tolerance`.
    alpha, n_simulations, columns, n_jobs, random_state, verbose
        See :ref:`shared-options`.

    Returns
    -------
    Audit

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
        columns=columns,
    )
    time = dataset.roles.get("time", [time])[0]
    return audit(
        dataset.inputs, settings, dataset.columns, stratify, time, kinds, tolerance
    )


def check_tolerance(tolerance: Any) -> float:
    if (
        isinstance(tolerance, bool)
        or not isinstance(tolerance, Real)
        or not 0 <= float(tolerance) < 1
    ):
        raise ValueError(
            "tolerance must be a share of the rows, from 0 to under 1, such as 0.05; "
            f"got {tolerance!r}."
        )
    return float(tolerance)


def audit(
    data: Inputs,
    settings: Settings,
    columns: Any,
    stratify: Any,
    time: Any,
    kinds: tuple[str, ...],
    tolerance: float,
    remarks: tuple[str, ...] = (),
) -> Audit:
    times = None
    if time is None:
        table, split = read_split(data, columns, stratify)
        labels = [row_labels(side, "X") for side in data.X]
        outcome = run_checks(table, split, settings, tolerance, labels)
    else:
        table, times = read_forward(data, time, columns, stratify)
        outcome = run_forward(data, table, times, settings, tolerance)
    name_terms(outcome.entries, columns, table)
    findings = findings_frame(outcome.entries)
    shown = dict.fromkeys(name for name in findings["column"] if name is not None)
    flagged = dict.fromkeys([*shown, *outcome.further_columns])
    # The time may be an index level, or constant.
    varying = {column.name for column in table.columns + table.text}
    drawn = [
        name
        for name in shown
        if name in varying or (table.wide_sparse is not None and name in table.names)
    ]
    train, test = np.split(np.arange(data.n_rows), data.sizes[:1])
    pvalue = min(outcome.check_pvalues.values())
    found = None
    if kinds:
        found = search_leaks(
            data, table, times, kinds, settings.entropy, settings.workers
        )
    return Audit(
        passed=pvalue > settings.alpha,
        pvalue=pvalue,
        alpha=settings.alpha,
        n_train=len(train),
        n_test=len(test),
        findings=findings,
        flagged_columns=[name for name in flagged if name is not None],
        influential_rows=outcome.influential_rows,
        notes=(*remarks, *outcome.notes, *untested_classes(table, train, test)),
        leaks=found,
        _n_simulations=settings.n_simulations,
        _check_pvalues=outcome.check_pvalues,
        _profiles=profile_columns(table, drawn, train, test),
        _entries=outcome.entries,
        _tolerance=tolerance,
        _is_forward=time is not None,
    )
