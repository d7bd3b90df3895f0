"""All the checks as one statistic: each check's worst standardised contrast."""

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


def prepare(pooled: Pooled) -> tuple[list[Contrast], "AuditStatistic"]:
    """List every contrast that suits the table, and make the statistic of them all."""
    most = int(np.clip(_BLOCK_CELLS // pooled.table.n_rows, 8, 1024))
    waiting: dict[type, list[tuple[Contrast, int, Any]]] = defaultdict(list)
    contrasts: list[Contrast] = []
    blocks, checks = [], []

    def close(kind: type) -> None:
        members, numbers, sources = zip(*waiting.pop(kind), strict=True)
        contrasts.extend(members)
        checks.append(np.array(numbers))
        blocks.append(kind(sources))

    for number, check in enumerate(CHECKS.values()):
        for contrast, kind, source in check(pooled):
            waiting[kind].append((contrast, number, source))
            if len(waiting[kind]) == most:
                close(kind)
    for kind in list(waiting):
        close(kind)
    return contrasts, AuditStatistic(tuple(blocks), tuple(checks))


@dataclass(frozen=True, eq=False)
class AuditStatistic:
    """Blocks of contrasts: their checks and, once calibrated, centres and scales."""

    blocks: tuple[ZScores, ...]
    checks: tuple[np.ndarray, ...]
    centres: tuple[np.ndarray, ...] = ()
    scales: tuple[np.ndarray, ...] = ()
    notes: tuple[str, ...] = ()

    def moments(self, labels: np.ndarray) -> np.ndarray:
        """Sum each contrast's values, and their squares, over some splits."""
        batch = Batch(labels)
        values = (block.evaluate(batch) for block in self.blocks)
        return np.hstack([(z.sum(axis=1), (z * z).sum(axis=1)) for z in values])

    def calibrated(self, moments: np.ndarray, count: int) -> "AuditStatistic":
        """Learn each contrast's centre and scale from `count` random splits.

        Values are z-scores under row-wise splitting, so differences from 0 and 1
        that are within the pilot's own noise are ignored. No scale is below 1, or
        the rare moves of a contrast that hardly varies would swamp its check.
        """
        mean, square = moments / count
        spread = np.sqrt(np.maximum(square - mean * mean, 0))
        noise = 2 / np.sqrt(count)
        centres = mean - np.clip(mean, -noise * spread, noise * spread)
        scales = np.maximum(spread * (1 - noise / np.sqrt(2)), 1)
        cuts = np.cumsum([len(checks) for checks in self.checks[:-1]], dtype=int)
        return replace(
            self,
            centres=tuple(np.split(centres[:, None], cuts)),
            scales=tuple(np.split(scales[:, None], cuts)),
        )

    def standardised(self, batch: Batch) -> Iterator[np.ndarray]:
        """Yield each block's values. Their size is the evidence, not their sign."""
        for block, centre, scale in zip(
            self.blocks, self.centres, self.scales, strict=True
        ):
            z = (block.evaluate(batch) - centre) / scale
            yield z if block.two_sided else np.maximum(z, 0)

    def evaluate(self, batch: Batch) -> np.ndarray:
        """Give splits × checks."""
        worst = np.zeros((len(CHECKS), len(batch)))
        for z, checks in zip(self.standardised(batch), self.checks, strict=True):
            np.abs(z, out=z)
            for check in np.unique(checks):
                np.maximum(
                    worst[check], z[checks == check].max(axis=0), out=worst[check]
                )
        return worst.T
