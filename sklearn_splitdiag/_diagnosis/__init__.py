"""Is this split one that random splitting could well have given?"""

from .distances import ks_distance, lambda_distance
from .performance import Performance
from .result import Diagnosis
from .testing import diagnose_split

__all__ = [
    "Diagnosis",
    "Performance",
    "diagnose_split",
    "ks_distance",
    "lambda_distance",
]
