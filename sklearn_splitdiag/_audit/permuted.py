"""Run the checks on some splits, against random splits that are made the same way."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import chain
from typing import Any

import numpy as np
from scipy.stats import false_discovery_control

from .._diagnosis.catalogue import SplitChecks
from .._leaks.copies.exact import leaking_copies
from .._permutation.null import Null
from .._permutation.settings import Settings, Stream
from .._permutation.simulation import chunk_sizes, simulate
from .._permutation.test import PermutationTest
from .._permutation.workers import one_blas_thread
from .._schemes.base import Scheme
from .._schemes.batch import Batch
from .._schemes.given import MixedScheme
from .._schemes.split import Split
from .blame import described
from .checks import CHECKS
from .contrast import WATCHED_COLUMNS, Contrast, Pooled
from .explanation import Reading

# These give each contrast's scale to about 6%, for an eighth more simulations.
_PILOT_SPLITS = 128
# What is evaluated together: more is faster, and takes more memory.
_BLOCK_CELLS, _BLOCK_SOURCES = 2**25, (8, 1024)
# Near z = 4, the two tails of a normal deviate hold this many times exp(-z²/2).
_TAIL = 0.2
# From here, and on folds, the simulations outlast a model's fit. So they stop once a
# pass is clear: when the p-value lies this many standard errors above alpha.
MANY_ROWS, _CLEAR = 2**16, 4
# The part of alpha that folds may spend. An imbalance by chance averages out over
# them, so the rest is better left to the search for leaks.
_FOLDS_SHARE = 0.5


def check_against_random(
    splits: Sequence[Split], schemes: list[Scheme], settings: Settings, tolerance: float
) -> SplitChecks:
    """Judge splits that cover their table by one null, and describe the worst."""
    pooled = (dataset := splits[0].dataset).derived(Pooled)
    scheme = MixedScheme(schemes) if len(schemes) > 1 else schemes[0]
    with one_blas_thread():
        statistic = AuditStatistic(pooled)
        statistic.calibrate(scheme, settings, len(pooled.table.names))
        tested = np.column_stack([split.is_test for split in splits]).view(np.uint8)
        z = np.concatenate([z for _, z in statistic.standardised(Batch(tested))])
    evidence = statistic.evidence(slice(None), z)
    observed = np.zeros((len(CHECKS), len(splits)))
    np.maximum.at(observed, statistic.checks, evidence)

    def is_enough(simulated: np.ndarray) -> bool:
        if dataset.n_rows < MANY_ROWS and len(splits) == 1:
            return False
        found = [Null(simulated, each).pvalue for each in observed.T]
        return _is_clear_pass(found, settings.alpha, len(simulated))

    test = PermutationTest(lambda: statistic, scheme, settings, len(pooled.table.names))
    simulated = test.simulate_until(is_enough)
    nulls = [Null(simulated, each) for each in observed.T]
    own = np.array([null.pvalue for null in nulls])
    fold = int(np.lexsort((-observed.sum(axis=0), own))[0])
    z, evidence, pvalues = z[:, fold], evidence[:, fold], np.ones(len(z))
    in_check = {name: statistic.checks == number for number, name in enumerate(CHECKS)}
    for number, members in enumerate(in_check.values()):
        pvalues[members] = nulls[fold].adjusted(number, evidence[members])
    if len(splits) > 1:
        # The worst fold's findings allow for its being the worst.
        pvalues = np.minimum(pvalues / own[fold] * _simes(own) / _FOLDS_SHARE, 1)
    # The audit reports no copies that the search for leaks does not.
    copied = in_check["copies"] & (pvalues <= settings.alpha)
    if copied.any() and splits[fold].derived(leaking_copies) is None:
        pvalues[copied] = 1
    capped = (
        "Relations, extremes, bands and rounding are checked in the last "
        f"{WATCHED_COLUMNS:,} columns only. Choose others with columns=."
    )
    units = " of whole groups" if dataset.coords is None else " of whole areas"
    units = "" if schemes[0].unit_of_row is None else units
    least = {name: float(pvalues[m].min()) for name, m in in_check.items() if m.any()}
    checks = SplitChecks(
        alpha=settings.alpha,
        check_pvalues=least,
        notes=(capped,) if len(pooled.watched_columns) < len(pooled.ranks) else (),
        n_simulations=len(simulated),
        compared_with=f"{len(simulated):,} random splits{units}",
        fold=fold,
    )
    if not (examined := pvalues < 1 if tolerance else pvalues <= settings.alpha).any():
        return checks
    notable = np.flatnonzero(examined | (z**2 > 2))
    names = np.array(list(CHECKS), dtype=object)[statistic.checks]
    readings = [
        Reading(statistic.contrasts[i], names[i], z.item(i), pvalues.item(i))
        for i in notable[np.lexsort((-evidence[notable], pvalues[notable]))]
    ]
    with one_blas_thread():
        return described(checks, readings, splits[fold], tolerance)


def _simes(pvalues: Sequence[float] | np.ndarray) -> float:
    """Combine p-values by Simes' rule, which holds for those that share a null."""
    return float(false_discovery_control(pvalues).min())


def _is_clear_pass(pvalues: list[float], alpha: float, count: int) -> bool:
    """Whether more simulations would fail neither all splits together nor any one."""
    bounds = np.array([alpha, alpha / len(pvalues)])
    bounds += _CLEAR * np.sqrt(bounds / count) + 1 / count
    return bool(_simes(pvalues) > bounds[0] and min(pvalues) > bounds[1])


class AuditStatistic:
    """Every contrast that suits a table, as blocks of z-scores.

    Each block has its place in the arrays, which are by contrast. `penalties` are taken
    off each z², by a weighted Bonferroni bound in its check.
    """

    notes: tuple[str, ...] = ()

    def __init__(self, pooled: Pooled) -> None:
        by_maker = defaultdict(list)
        for number, check in enumerate(CHECKS.values()):
            for members, make, source in check.contrasts(pooled):
                own = [members] if isinstance(members, Contrast) else members
                by_maker[make].append(([(number, each) for each in own], source))
        most = np.clip(_BLOCK_CELLS // pooled.table.n_rows, *_BLOCK_SOURCES)
        numbered: list[tuple[int, Contrast]] = []
        self.blocks = []
        for make, waiting in by_maker.items():
            while waiting:
                lists, sources = zip(*waiting[:most], strict=True)
                del waiting[:most]
                start = len(numbered)
                numbered += chain(*lists)
                self.blocks.append((slice(start, len(numbered)), make(sources)))
        self.checks = checks = np.array([number for number, _ in numbered])
        self.contrasts = contrasts = [contrast for _, contrast in numbered]
        traits = [(c.weight, c.multiplicity, c.usual, c.two_sided) for c in contrasts]
        weights, counts, self.usual, self.two_sided = np.array(traits, dtype=float).T
        shares = weights / np.bincount(checks, weights)[checks]
        self.penalties = penalties = 2 * np.log(counts / shares)
        for number, check in enumerate(CHECKS.values()):
            rows = checks == number
            if check.chance:
                penalties[rows] += 2 * np.log(_TAIL / check.chance)
            else:
                penalties[rows] -= penalties[rows].min(initial=np.inf)

    def __getstate__(self) -> dict[str, Any]:
        """Spare the workers the contrasts, which hold the table."""
        return vars(self) | {"contrasts": []}

    def moments(self, labels: np.ndarray) -> np.ndarray:
        """Sum each contrast's values, and their squares, over some splits."""
        batch = Batch(labels)
        values = (block.evaluate(batch).astype(float) for _, block in self.blocks)
        return np.hstack([(z.sum(axis=1), (z * z).sum(axis=1)) for z in values])

    def calibrate(self, scheme: Scheme, settings: Settings, n_columns: int) -> None:
        """Learn each contrast's centre and scale on splits of their own, to stay exact.

        Values are z-scores under row-wise splitting, so differences from that which
        are within the pilot's own noise are ignored. No scale is below 1, or the rare
        moves of a contrast that hardly varies would swamp its check.
        """
        # A long table's chunks are small and slow, so one will do.
        chunk = chunk_sizes(scheme.layout.n_rows, _PILOT_SPLITS)[0]
        count, key = max(chunk, _PILOT_SPLITS // 2), (Stream.SCALES,)
        work: Any = {"n_columns": n_columns, "title": "Calibrating the checks"}
        chunks = simulate(scheme, self.moments, count, settings, key, **work)
        mean, square = np.sum(list(chunks), axis=0) / count
        spread, noise = np.sqrt(np.maximum(square - mean * mean, 0)), 2 / np.sqrt(count)
        mean -= self.usual
        centres = mean - np.clip(mean, -noise * spread, noise * spread)
        self.centres = np.where(self.two_sided, centres, np.maximum(centres, 0))
        self.scales = np.maximum(spread * (1 - noise / np.sqrt(2)), 1)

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
