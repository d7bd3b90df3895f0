"""The audit's checks. Each module's `contrasts` yields what it compares.

Every check costs the others some power. One whose faults leave overwhelming evidence
therefore sets `CHANCE`, and counts only what fewer than that share of row-wise splits
give. That leaves most of `alpha` to the biases that are faint.
"""

from importlib import import_module

_NAMES = [
    "copies",
    "repeats",
    "missing",
    "unseen",
    "levels",
    "distribution",
    "location",
    "spread",
    "relation",
    "target",
    "outliers",
    "extremes",
    "spikes",
    "rounding",
    "bands",
    "corners",
]

CHECKS = {name: import_module(f".{name}", __name__) for name in _NAMES}
