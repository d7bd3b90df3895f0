"""The audit's checks. Each module's `contrasts` yields what it compares.

A check is one family of the calibration. Every family costs power, so kindred
contrasts share one.
"""

from importlib import import_module

_NAMES = [
    "copies",
    "missing",
    "unseen",
    "levels",
    "distribution",
    "location",
    "spread",
    "relation",
    "target",
    "outliers",
]

CHECKS = {name: import_module(f".{name}", __name__).contrasts for name in _NAMES}
