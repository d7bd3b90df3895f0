"""Run the checks on a split, against random splits that are made the same way."""

import numpy as np
import pandas as pd

from .._permutation.settings import Settings, Stream
from .._permutation.simulation import chunk_sizes, simulate
from .._permutation.test import PermutationTest
from .._permutation.workers import one_blas_thread
from .._schemes.batch import Batch
from .._schemes.given import GivenSplit
from .._statistics.mahalanobis import Lambda
from .._table.model import Table
from .checks import CHECKS
from .checks.relation import Offset
from .entries import excused_notes, to_entry
from .faults import gather
from .finding import Sides
from .flags import Blame, Flag, Signal
from .outcome import Outcome, lone_entry
from .pooled import WATCHED_COLUMNS, Pooled
from .statistic import AuditStatistic, prepare

# These give each contrast's scale to about 6%, for an eighth more simulations.
_PILOT_SPLITS = 128
# Each finding costs a pass over its column, and nobody reads more.
_MOST_FINDINGS = 1000
# As many as a reader will look up.
_INFLUENTIAL_ROWS = 10


def run_checks(
    table: Table,
    split: GivenSplit,
    settings: Settings,
    tolerance: float,
    labels: list[pd.Index],
) -> Outcome:
    """`labels` are those of the training rows and of the test rows."""
    batch = Batch(split.labels[:, None])
    sides = Sides(*batch.sides())
    with one_blas_thread():
        pooled = Pooled(table, Lambda(table).leverage)
        contrasts, statistic = prepare(pooled)
    statistic = _calibrate(statistic, table, split, settings)
    test = PermutationTest(lambda: statistic, split.scheme, settings, len(table.names))
    verdict = test.verdict(split)

    with one_blas_thread():
        z = np.concatenate([each for _, each in statistic.standardised(batch)])
    evidence = statistic.evidence(slice(None), z)[:, 0]
    pvalues, names = np.ones(len(contrasts)), list(CHECKS)
    outcome = Outcome({}, [], [*table.notes, *split.notes(settings.alpha)])
    if len(pooled.closely_binned) < len(pooled.binned):
        outcome.notes.append(
            "Relations, extremes, bands and rounding are checked in the last "
            f"{WATCHED_COLUMNS:,} columns only."
        )
    for number in np.unique(statistic.checks):
        members = statistic.checks == number
        pvalues[members] = verdict.null.adjusted(number, evidence[members])
        outcome.check_pvalues[names[number]] = float(pvalues[members].min())

    examined = pvalues < 1 if tolerance else pvalues <= settings.alpha
    if examined.any():
        notable = np.flatnonzero(examined | (z[:, 0] ** 2 > 2))
        signals = [
            Signal(
                contrasts[i],
                names[statistic.checks[i]],
                float(z[i, 0]),
                float(pvalues[i]),
            )
            for i in notable[np.lexsort((-evidence[notable], pvalues[notable]))]
        ]
        with one_blas_thread():
            _report(
                outcome,
                signals,
                int(examined.sum()),
                pooled,
                sides,
                settings.alpha,
                tolerance,
                labels,
            )

    if split.violation:
        outcome.check_pvalues["groups"] = least = verdict.least_pvalue
        share = split.share_in_shared_groups
        outcome.entries.insert(
            0, lone_entry("groups", None, share, least, split.violation, size=share)
        )
    influential = np.argsort(-pooled.leverage[sides.test], kind="stable")
    outcome.influential_rows = labels[1][influential[:_INFLUENTIAL_ROWS]].tolist()
    return outcome


def _report(
    outcome: Outcome,
    signals: list[Signal],
    n_examined: int,
    pooled: Pooled,
    sides: Sides,
    alpha: float,
    tolerance: float,
    labels: list[pd.Index],
) -> None:
    """Add the entries of the first signals, which are sorted worst first."""
    flagged = [signal for signal in signals if signal.pvalue <= alpha]
    blame = Blame(signals, flagged, pooled, sides)
    counted: list[Flag] = []
    excused: list[Flag] = []
    for flag in blame.flags(signals[:n_examined], tolerance):
        (excused if flag.is_excused else counted).append(flag)
        if len(counted) == _MOST_FINDINGS:
            outcome.notes.append(
                f"Only the worst {_MOST_FINDINGS:,} findings are listed."
            )
            outcome.further_columns = blame.columns(flagged)
            break
    is_offset = any(isinstance(flag.signal.contrast, Offset) for flag in excused)
    if is_offset and all(
        f.check == "outliers" for f in counted if f.signal.pvalue <= alpha
    ):
        # The slightest shift against a close partner makes rows outlying.
        counted = [flag for flag in counted if flag.check != "outliers"]
    if tolerance:
        outcome.check_pvalues = dict.fromkeys(outcome.check_pvalues, 1.0) | {
            flag.signal.check: flag.signal.pvalue for flag in reversed(counted)
        }
    failing, trifling = (
        [f for f in flags if f.signal.pvalue <= alpha] for flags in (counted, excused)
    )
    outcome.entries = [
        to_entry(fault, sides, labels) for fault in gather(failing, blame)
    ]
    outcome.notes += excused_notes(trifling, failing, tolerance)


def _calibrate(
    statistic: AuditStatistic, table: Table, split: GivenSplit, settings: Settings
) -> AuditStatistic:
    """Standardise the contrasts on splits of their own, to keep the test exact."""
    # A long table's chunks are small and slow, so one will do.
    count = max(chunk_sizes(table.n_rows, _PILOT_SPLITS)[0], _PILOT_SPLITS // 2)
    chunks = simulate(
        split.scheme,
        statistic.moments,
        count,
        settings,
        (Stream.SCALES,),
        n_columns=len(table.names),
        title="Calibrating the checks",
    )
    return statistic.calibrated(np.sum(list(chunks), axis=0), count)
