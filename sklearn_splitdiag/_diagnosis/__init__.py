"""Is this split one that random splitting could well have given?"""

from .distance_test import ks_distance, lambda_distance
from .holdout import diagnose_split
from .performance import Performance
from .result import Diagnosis

__all__ = [
    "Diagnosis",
    "Performance",
    "diagnose_split",
    "ks_distance",
    "lambda_distance",
]
