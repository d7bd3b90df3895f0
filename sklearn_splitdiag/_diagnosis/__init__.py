"""Is this split one that random splitting could well have given?"""

from .holdout import diagnose_split, ks_distance, lambda_distance
from .result import Diagnosis, Performance

__all__ = [
    "Diagnosis",
    "Performance",
    "diagnose_split",
    "ks_distance",
    "lambda_distance",
]
