"""Run the audit's checks on a split, and turn what stands out into an `Audit`."""

from typing import Any

import numpy as np
import pandas as pd

from .._display.profiles import profile_columns
from .._permutation.settings import Settings, Stream
from .._permutation.simulation import simulate
from .._permutation.test import PermutationTest
from .._permutation.workers import one_blas_thread
from .._schemes.batch import Batch
from .._schemes.given import GivenSplit, read_split
from .._statistics.mahalanobis import Lambda
from .._table.containers import row_labels
from .._table.model import Table
from .._table.reading import Data
from .checks import CHECKS
from .finding import Sides
from .flags import describe, find_flags, to_frame
from .pooled import Pooled
from .result import Audit
from .statistic import AuditStatistic, prepare

# These give each contrast's scale to about 6%, for an eighth more simulations.
_PILOT_SPLITS = 128
# Each finding costs a pass over its column, and nobody reads more.
_MOST_FINDINGS = 1000
# As many as a reader will look up.
_INFLUENTIAL_ROWS = 10


def audit_split(
    X_train: Any,
    X_test: Any,
    y_train: Any = None,
    y_test: Any = None,
    *,
    groups_train: Any = None,
    groups_test: Any = None,
    stratify: Any = None,
    alpha: float = 0.05,
    n_simulations: int = 999,
    columns: Any = None,
    n_jobs: int | None = None,
    random_state: Any = None,
    verbose: bool = False,
) -> Audit:
    """Check a split in every way, for one verdict and the columns to blame.

    All checks run on the same random splits and are calibrated together. So at most
    a share `alpha` of honest splits fails, however many columns there are.

    Parameters
    ----------
    X_train, X_test : table
        The two sides: frames, arrays, sparse matrices or lists of rows.
    y_train, y_test : array-like, default=None
        The target. Its relation to X is checked too.
    groups_train, groups_test : array-like, default=None
        Each row's group. The split is then compared with splits that hold out as
        many groups. It fails if a group is on both sides.
    stratify : True, column names or (train, test) pair of arrays, default=None
        What the split was stratified by. True means y.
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
    data = Data.split((X_train, X_test), (y_train, y_test), (groups_train, groups_test))
    table, split = read_split(data, columns, stratify)
    return audit(table, split, settings, row_labels(X_test, "X_test"))


def audit(
    table: Table, split: GivenSplit, settings: Settings, test_labels: pd.Index
) -> Audit:
    batch = Batch(split.labels[:, None])
    sides = Sides(*batch.sides())
    with one_blas_thread():
        leverage = Lambda(table).leverage
        contrasts, statistic = prepare(Pooled(table, leverage))
    statistic = _calibrate(statistic, table, split, settings)
    test = PermutationTest(lambda: statistic, split.scheme, settings, len(table.names))
    verdict = test.verdict(split)
    z = np.concatenate(list(statistic.standardised(batch)))[:, 0]

    pvalues, check_pvalues = np.ones(len(contrasts)), {}
    checks = np.array(list(CHECKS))[np.concatenate(statistic.checks)]
    for number, check in enumerate(CHECKS):
        if (members := checks == check).any():
            pvalues[members] = verdict.null.adjusted(number, np.abs(z[members]))
            check_pvalues[check] = float(pvalues[members].min())
    flags = find_flags(contrasts, checks.tolist(), z, pvalues, settings.alpha)
    described = describe(flags[:_MOST_FINDINGS], sides)
    rows = [
        (f.check, f.contrast.name, e.effect, f.pvalue, f"{e.fact} {e.remedy}")
        for f, e in described
    ]
    if split.shared_groups:
        check_pvalues["groups"] = least = verdict.least_pvalue
        message = split.violation
        rows.insert(0, ("groups", None, split.share_in_shared_groups, least, message))

    notes = [*table.notes, *split.notes(settings.alpha)]
    if len(flags) > _MOST_FINDINGS:
        notes.append(
            f"Of {len(flags):,} findings, the worst {_MOST_FINDINGS:,} are listed."
        )
    shown = dict.fromkeys(flag.contrast.name for flag, _ in described)
    flagged = dict.fromkeys([*shown, *(flag.contrast.name for flag in flags)])
    influential = np.argsort(-leverage[sides.test], kind="stable")[:_INFLUENTIAL_ROWS]
    return Audit(
        passed=verdict.passed,
        pvalue=verdict.pvalue,
        alpha=settings.alpha,
        n_train=len(sides.train),
        n_test=len(sides.test),
        findings=to_frame(rows),
        flagged_columns=[name for name in flagged if name is not None],
        influential_rows=test_labels[influential].tolist(),
        notes=tuple(notes),
        _n_simulations=settings.n_simulations,
        _check_pvalues=check_pvalues,
        _profiles=profile_columns(
            table, [name for name in shown if name is not None], sides.train, sides.test
        ),
    )


def _calibrate(
    statistic: AuditStatistic, table: Table, split: GivenSplit, settings: Settings
) -> AuditStatistic:
    """Standardise the contrasts on splits of their own, to keep the test exact."""
    chunks = simulate(
        split.scheme,
        statistic.moments,
        _PILOT_SPLITS,
        settings,
        (Stream.SCALES,),
        n_columns=len(table.names),
        title="Calibrating the checks",
    )
    return statistic.calibrated(np.sum(list(chunks), axis=0), _PILOT_SPLITS)
