"""All the audit's probes as one statistic: each check's worst standardised reading."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from itertools import chain
from typing import Any

import numpy as np

from .._schemes.batch import Batch
from .._table.model import Column, Table
from . import probes
from .gauges import Distances, Gauge
from .kolmogorov import KolmogorovSmirnov
from .probes import CHECK_OF_KIND, Probe, Wired

CHECKS = tuple(dict.fromkeys(CHECK_OF_KIND.values()))
_GAUGE_CELLS = 2**25


def _gauges(wired: Iterable[Wired], n_rows: int) -> Iterator[tuple[list[Probe], Gauge]]:
    """Gather probes into gauges, few enough in each to bound a reading's memory."""
    most = int(np.clip(_GAUGE_CELLS // n_rows, 8, 1024))
    waiting: dict[type, list[tuple[Probe, Any]]] = defaultdict(list)

    def close(gauge: type) -> tuple[list[Probe], Gauge]:
        members, inputs = zip(*waiting.pop(gauge), strict=True)
        return list(members), gauge(inputs)

    for probe, gauge, source in wired:
        waiting[gauge].append((probe, source))
        if len(waiting[gauge]) == most:
            yield close(gauge)
    yield from map(close, list(waiting))


def _distances(table: Table) -> Iterator[tuple[list[Probe], Gauge]]:
    amounts = tuple(c for c in table.columns if not c.has_levels and c.values_differ)
    # Text is looked at for its order alone.
    text = {c.name: Column(c.name, "number", c.in_order()) for c in table.text}
    statistic = KolmogorovSmirnov(replace(table, columns=amounts), text.values())
    if statistic.names:
        # By name, since the columns of a sparse table are read only if flagged.
        members = [Probe("distance", text.get(n), n) for n in statistic.names]
        yield members, Distances(statistic)


def wire(table: Table, leverage: np.ndarray) -> tuple[list[Probe], "Battery"]:
    """Prepare every probe that suits the table, and the battery that reads them."""
    wired = chain(
        [probes.of_leverage(leverage)],
        probes.of_targets(table),
        probes.of_copies(table),
        probes.of_columns(table),
    )
    members, gauges = zip(
        *_gauges(wired, table.n_rows), *_distances(table), strict=True
    )
    checks = [np.array([CHECKS.index(p.check) for p in group]) for group in members]
    return list(chain.from_iterable(members)), Battery(gauges, tuple(checks))


@dataclass(frozen=True, eq=False)
class Battery:
    """Gauges, each probe's check and, once calibrated, its centre and scale."""

    gauges: tuple[Gauge, ...]
    checks: tuple[np.ndarray, ...]
    centres: tuple[np.ndarray, ...] = ()
    scales: tuple[np.ndarray, ...] = ()
    notes: tuple[str, ...] = ()

    def moments(self, labels: np.ndarray) -> np.ndarray:
        """Sum each probe's readings, and their squares, over some splits."""
        batch = Batch(labels)
        readings = (gauge.read(batch) for gauge in self.gauges)
        return np.hstack([(z.sum(axis=1), (z * z).sum(axis=1)) for z in readings])

    def calibrated(self, moments: np.ndarray, count: int) -> "Battery":
        """Learn each probe's centre and scale from `count` random splits.

        Readings are z-scores under row-wise splitting, so differences from 0 and 1
        that are within the pilot's own noise are ignored. No scale is below 1, or
        the rare moves of a probe that hardly varies would swamp its check.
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
        """Yield each gauge's readings. Their size is the evidence, not their sign."""
        for gauge, centre, scale in zip(
            self.gauges, self.centres, self.scales, strict=True
        ):
            z = (gauge.read(batch) - centre) / scale
            yield z if gauge.two_sided else np.maximum(z, 0)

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
