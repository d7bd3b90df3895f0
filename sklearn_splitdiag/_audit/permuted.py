"""Run the checks on some splits, against random splits that are made the same way."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from scipy.stats import false_discovery_control

from .._permutation.null import Null
from .._permutation.settings import Settings, Stream
from .._permutation.simulation import chunk_sizes, simulate
from .._permutation.test import PermutationTest
from .._permutation.workers import one_blas_thread
from .._schemes.base import Scheme
from .._schemes.batch import Batch
from .._schemes.split import Split
from .._statistics.zscores import ZScores
from .blame import Reading, described
from .checks import CHECKS
from .contrast import Contrast
from .outcome import SplitChecks
from .pooled import WATCHED_COLUMNS, Pooled

# These give each contrast's scale to about 6%, for an eighth more simulations.
_PILOT_SPLITS = 128
# What is evaluated together: more is faster, and takes more memory.
_BLOCK_CELLS, _BLOCK_CONTRASTS = 2**25, 1024
# Near z = 4, the two tails of a normal deviate hold this many times exp(-z²/2).
_TAIL = 0.2
# From here, and on folds, the simulations outlast a model's fit. So they stop once a
# pass is clear: when the p-value lies this many standard errors above alpha.
MANY_ROWS, _CLEAR = 2**16, 4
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
        if pooled.table.n_rows < MANY_ROWS and len(splits) == 1:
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
        return described(checks, readings, int(examined.sum()), splits[fold], tolerance)


def _simes(pvalues: Sequence[float] | np.ndarray) -> float:
    """Combine p-values by Simes' rule, which holds for those that share a null."""
    return float(false_discovery_control(pvalues).min())


def _is_clear_pass(pvalues: list[float], alpha: float, count: int) -> bool:
    """Whether more simulations would fail neither all splits together nor any one."""
    bounds = np.array([alpha, alpha / len(pvalues)])
    bounds += _CLEAR * np.sqrt(bounds / count) + 1 / count
    return bool(_simes(pvalues) > bounds[0] and min(pvalues) > bounds[1])


def _calibrated(
    statistic: "AuditStatistic", pooled: Pooled, scheme: Scheme, settings: Settings
) -> "AuditStatistic":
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


def prepare(pooled: Pooled) -> tuple[list[Contrast], "AuditStatistic"]:
    """List every contrast that suits the table, and make the statistic of them all."""
    most = max(min(_BLOCK_CELLS // pooled.table.n_rows, _BLOCK_CONTRASTS), 1)
    waiting: dict[Any, list[tuple[Any, int, Any]]] = defaultdict(list)
    contrasts: list[Contrast] = []
    numbers: list[int] = []
    blocks, bounds = [], [0]

    def close(make: Any) -> None:
        prepared = waiting.pop(make)
        for members, number, _ in prepared:
            contrasts.extend([members] if isinstance(members, Contrast) else members)
            numbers.extend([number] * (len(contrasts) - len(numbers)))
        blocks.append(make([source for *_, source in prepared]))
        bounds.append(len(contrasts))

    for number, check in enumerate(CHECKS.values()):
        for members, make, source in check.contrasts(pooled):
            waiting[make].append((members, number, source))
            if len(waiting[make]) >= most and isinstance(members, Contrast):
                close(make)
    for make in list(waiting):
        close(make)
    checks = np.array(numbers)
    return contrasts, AuditStatistic(
        blocks=tuple(zip(map(slice, bounds, bounds[1:]), blocks, strict=True)),
        checks=checks,
        penalties=_penalties(contrasts, checks),
        two_sided=np.array([contrast.two_sided for contrast in contrasts]),
        centres=np.array([contrast.usual for contrast in contrasts]),
        scales=np.ones(len(contrasts)),
    )


def _penalties(contrasts: list[Contrast], checks: np.ndarray) -> np.ndarray:
    """Give what is taken off each z², by a weighted Bonferroni bound in its check."""
    weights = np.array([contrast.weight for contrast in contrasts])
    counts = np.array([contrast.multiplicity for contrast in contrasts])
    penalties = 2 * np.log(counts * np.bincount(checks, weights)[checks] / weights)
    for number, check in enumerate(CHECKS.values()):
        members = checks == number
        if check.chance:
            penalties[members] += 2 * np.log(_TAIL / check.chance)
        else:
            penalties[members] -= penalties[members].min(initial=np.inf)
    return penalties


@dataclass(frozen=True, eq=False)
class AuditStatistic:
    """Blocks of z-scores, each with its place in the arrays, which are by contrast.

    Until it is calibrated, `centres` are the means that row-wise splits give.
    """

    blocks: tuple[tuple[slice, ZScores], ...]
    checks: np.ndarray
    penalties: np.ndarray
    two_sided: np.ndarray
    centres: np.ndarray
    scales: np.ndarray
    notes: tuple[str, ...] = ()

    def moments(self, labels: np.ndarray) -> np.ndarray:
        """Sum each contrast's values, and their squares, over some splits."""
        batch = Batch(labels)
        values = (block.evaluate(batch).astype(float) for _, block in self.blocks)
        return np.hstack([(z.sum(axis=1), (z * z).sum(axis=1)) for z in values])

    def calibrated(self, moments: np.ndarray, count: int) -> "AuditStatistic":
        """Learn each contrast's centre and scale from `count` random splits.

        Values are z-scores under row-wise splitting, so differences from that which
        are within the pilot's own noise are ignored. No scale is below 1, or the rare
        moves of a contrast that hardly varies would swamp its check.
        """
        mean, square = moments / count
        spread = np.sqrt(np.maximum(square - mean * mean, 0))
        noise = 2 / np.sqrt(count)
        mean -= self.centres
        centres = mean - np.clip(mean, -noise * spread, noise * spread)
        return replace(
            self,
            centres=np.where(self.two_sided, centres, np.maximum(centres, 0)),
            scales=np.maximum(spread * (1 - noise / np.sqrt(2)), 1),
        )

    def standardised(self, batch: Batch) -> Iterator[tuple[slice, np.ndarray]]:
        for place, block in self.blocks:
            z = block.evaluate(batch) - self.centres[place, None]
            z /= self.scales[place, None]
            floor = np.where(self.two_sided[place, None], -np.inf, 0)
            yield place, np.maximum(z, floor, out=z)

    def evidence(self, place: slice, z: np.ndarray) -> np.ndarray:
        """Give z² less its penalty."""
        return np.maximum(z * z - self.penalties[place, None], 0)

    def evaluate(self, batch: Batch) -> np.ndarray:
        """Give splits × checks."""
        worst = np.zeros((len(CHECKS), len(batch)))
        for place, z in self.standardised(batch):
            evidence, checks = self.evidence(place, z), self.checks[place]
            for check in np.unique(checks):
                strongest = evidence[checks == check].max(axis=0)
                np.maximum(worst[check], strongest, out=worst[check])
        return worst.T
