"""The audit's checks. Each is a function that yields what it compares."""

from collections.abc import Callable, Iterable
from typing import NamedTuple

from ..contrast import Prepared
from ..pooled import Pooled
from . import counts, quantiles, relations


class Check(NamedTuple):
    """Every check costs the others some power. One whose faults leave overwhelming
    evidence therefore sets `chance`, and counts only what fewer than that share of
    row-wise splits give. That leaves most of alpha to the biases that are faint.
    """

    contrasts: Callable[[Pooled], Iterable[Prepared]]
    chance: float | None = None


# Four extreme rows that all lie in a test fifth have a chance of 0.0016. A relation
# that is broken in half of those rows leaves less evidence than such a fault.
_OF_FEW_ROWS, _OF_RELATIONS = 0.003, 0.01
# A join repeats many rows, and five pairs that are all tested have a chance of 1e-7.
_OF_JOINS = 0.001

CHECKS = {
    "copies": Check(counts.copies),
    "repeats": Check(counts.repeats, _OF_JOINS),
    "missing": Check(counts.missing),
    "unseen": Check(counts.unseen),
    "levels": Check(counts.levels),
    "distribution": Check(quantiles.distribution, _OF_FEW_ROWS),
    "location": Check(quantiles.location),
    "spread": Check(quantiles.spread),
    "relation": Check(relations.relation, _OF_RELATIONS),
    "target": Check(relations.target, _OF_RELATIONS),
    "outliers": Check(relations.outliers, _OF_FEW_ROWS),
    "extremes": Check(quantiles.extremes, _OF_FEW_ROWS),
    "spikes": Check(counts.spikes, _OF_FEW_ROWS),
    "rounding": Check(counts.rounding, _OF_FEW_ROWS),
    "bands": Check(quantiles.bands, _OF_FEW_ROWS),
    "corners": Check(relations.corners, _OF_FEW_ROWS),
}
