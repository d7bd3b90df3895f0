"""All the checks as one statistic: each check's strongest evidence."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from .._schemes.batch import Batch
from .._statistics.zscores import ZScores
from .checks import CHECKS
from .contrast import Contrast
from .pooled import Pooled

# Rows × contrasts that are evaluated together: more is faster, and takes more memory.
_BLOCK_CELLS = 2**25
# Near z = 4, the two tails of a normal deviate hold this many times exp(-z²/2).
_TAIL = 0.2


def prepare(pooled: Pooled) -> tuple[list[Contrast], "AuditStatistic"]:
    """List every contrast that suits the table, and make the statistic of them all."""
    most = int(np.clip(_BLOCK_CELLS // pooled.table.n_rows, 8, 1024))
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
        if hasattr(check, "CHANCE"):
            penalties[members] += 2 * np.log(_TAIL / check.CHANCE)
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
            z = (block.evaluate(batch) - self.centres[place, None]) / self.scales[
                place, None
            ]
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
