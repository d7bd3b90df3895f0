"""Run the checks on some splits, against random splits that are made the same way."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from scipy.stats import false_discovery_control

from .._findings.finding import Finding
from .._permutation.null import Null
from .._permutation.settings import Settings, Stream
from .._permutation.simulation import chunk_sizes, simulate
from .._permutation.test import PermutationTest
from .._permutation.workers import one_blas_thread
from .._schemes.base import Scheme
from .._schemes.batch import Batch
from .._schemes.split import Split
from .blame import Blame, Reading
from .checks import CHECKS
from .checks.relation import Offset
from .explanation import explain
from .outcome import SplitChecks
from .pooled import WATCHED_COLUMNS, Pooled
from .statistic import AuditStatistic, prepare
from .wording import excused_notes, kept, told

# These give each contrast's scale to about 6%, for an eighth more simulations.
_PILOT_SPLITS = 128
# Each finding costs a pass over its column, and nobody reads more.
_MOST_FINDINGS = 1000
# From here the simulations outlast a model's fit, so they stop once a pass is clear:
# when the p-value lies this many standard errors above alpha.
_MANY_ROWS, _CLEAR = 2**16, 4
# The part of alpha that folds may spend. An imbalance by chance averages out over
# them, so the rest is better left to the search for leaks.
_FOLDS_SHARE = 0.5


def check_against_random(
    splits: Sequence[Split], scheme: Scheme, settings: Settings, tolerance: float
) -> SplitChecks:
    """Judge splits that cover their table by one null, and describe the worst."""
    pooled = splits[0].dataset.derived(Pooled)
    with one_blas_thread():
        contrasts, statistic = prepare(pooled)
        statistic = _calibrated(statistic, pooled, scheme, settings)
        tested = np.column_stack([split.is_test for split in splits]).view(np.uint8)
        z = np.concatenate([z for _, z in statistic.standardised(Batch(tested))])
    evidence = statistic.evidence(slice(None), z)
    observed = np.zeros((len(CHECKS), len(splits)))
    np.maximum.at(observed, statistic.checks, evidence)

    def is_enough(simulated: np.ndarray) -> bool:
        if pooled.table.n_rows < _MANY_ROWS:
            return False
        found = [Null(simulated, each).pvalue for each in observed.T]
        return _is_clear_pass(found, settings.alpha, len(simulated))

    test = PermutationTest(lambda: statistic, scheme, settings, len(pooled.table.names))
    simulated = test.simulate_until(is_enough)
    nulls = [Null(simulated, each) for each in observed.T]
    own = np.array([null.pvalue for null in nulls])
    fold = int(np.lexsort((-observed.sum(axis=0), own))[0])

    pvalues, names = np.ones(len(contrasts)), list(CHECKS)
    in_check = {n: statistic.checks == n for n in np.unique(statistic.checks).tolist()}
    for number, members in in_check.items():
        pvalues[members] = nulls[fold].adjusted(number, evidence[members, fold])
    if len(splits) > 1:
        # The worst fold's findings allow for its being the worst.
        pvalues = np.minimum(pvalues / own[fold] * _simes(own) / _FOLDS_SHARE, 1)
    for i in np.flatnonzero(pvalues <= settings.alpha):
        pvalues[i] = pvalues[i] if contrasts[i].may_fail(splits[fold]) else 1
    capped = (
        "Relations, extremes, bands and rounding are checked in the last "
        f"{WATCHED_COLUMNS:,} columns only. Choose others with columns=."
    )
    checks = SplitChecks(
        alpha=settings.alpha,
        check_pvalues={names[n]: float(pvalues[m].min()) for n, m in in_check.items()},
        notes=(capped,) if len(pooled.closely_binned) < len(pooled.binned) else (),
        n_simulations=len(simulated),
        fold=fold,
    )
    examined = pvalues < 1 if tolerance else pvalues <= settings.alpha
    if not examined.any():
        return checks
    notable = np.flatnonzero(examined | (z[:, fold] ** 2 > 2))
    readings = [
        Reading(
            contrasts[i],
            names[statistic.checks[i]],
            float(z[i, fold]),
            float(pvalues[i]),
        )
        for i in notable[np.lexsort((-evidence[notable, fold], pvalues[notable]))]
    ]
    with one_blas_thread():
        return _described(
            checks, readings, int(examined.sum()), splits[fold], tolerance
        )


def _simes(pvalues: Sequence[float] | np.ndarray) -> float:
    """Combine p-values by Simes' rule, which holds for those that share a null."""
    return float(false_discovery_control(pvalues).min())


def _is_clear_pass(pvalues: list[float], alpha: float, count: int) -> bool:
    """Whether more simulations would fail neither all splits together nor any one."""
    bounds = np.array([alpha, alpha / len(pvalues)])
    bounds += _CLEAR * np.sqrt(bounds / count) + 1 / count
    return bool(_simes(pvalues) > bounds[0] and min(pvalues) > bounds[1])


def _calibrated(
    statistic: AuditStatistic, pooled: Pooled, scheme: Scheme, settings: Settings
) -> AuditStatistic:
    """Standardise the contrasts on splits of their own, to keep the test exact."""
    # A long table's chunks are small and slow, so one will do.
    count = max(chunk_sizes(pooled.table.n_rows, _PILOT_SPLITS)[0], _PILOT_SPLITS // 2)
    chunks = simulate(
        scheme,
        statistic.moments,
        count,
        settings,
        (Stream.SCALES,),
        n_columns=len(pooled.table.names),
        title="Calibrating the checks",
    )
    return statistic.calibrated(np.sum(list(chunks), axis=0), count)


def _described(
    checks: SplitChecks,
    readings: list[Reading],
    n_examined: int,
    split: Split,
    tolerance: float,
) -> SplitChecks:
    """Add the findings of the first readings, which come worst first."""
    blame, alpha = Blame(readings, split, checks.alpha), checks.alpha
    counted: list[tuple[str, Finding]] = []
    excused: list[Finding] = []
    for check, found, is_excused in blame.findings(readings[:n_examined], tolerance):
        if is_excused:
            excused.append(found)
            continue
        counted.append((check, found))
        if len(counted) == _MOST_FINDINGS:
            note = f"Only the worst {_MOST_FINDINGS:,} findings are listed."
            further = tuple(blame.failing_columns())
            checks = replace(
                checks, notes=(*checks.notes, note), further_columns=further
            )
            break
    is_offset = any(isinstance(found.evidence.contrast, Offset) for found in excused)
    if is_offset and all(c == "outliers" for c, f in counted if f.pvalue <= alpha):
        # The slightest shift against a close partner makes rows outlying.
        counted = [(check, found) for check, found in counted if check != "outliers"]
    if tolerance:
        left = {check: found.pvalue for check, found in reversed(counted)}
        pvalues = dict.fromkeys(checks.check_pvalues, 1.0) | left
        checks = replace(checks, check_pvalues=pvalues)
    failing = [found for _, found in counted if found.pvalue <= alpha]
    excused = [found for found in excused if found.pvalue <= alpha]
    return replace(
        checks,
        findings=kept((told(root, split) for root in explain(failing, split)), split),
        notes=(*checks.notes, *excused_notes(excused, failing, tolerance)),
    )
