"""Names that are on their way out."""

from dataclasses import replace
from typing import Any

from .distance_test import STATISTICS, DistanceTest, diagnose_parts, with_performance

__all__ = ["STATISTICS", "DistanceTest", "diagnose", "diagnose_with_refits"]


def diagnose(test: Any, split: Any, remarks: Any = ()) -> Any:
    return diagnose_parts(test, split.labels, remarks, split.violation)


def diagnose_with_refits(test: Any, split: Any, refitter: Any, n_refits: int) -> Any:
    (diagnosis,) = diagnose(test, split)
    own = tuple((split.labels == side).nonzero()[0] for side in range(2))
    if refitter is None:
        return replace(diagnosis)
    return with_performance(diagnosis, test, own, refitter, n_refits)
