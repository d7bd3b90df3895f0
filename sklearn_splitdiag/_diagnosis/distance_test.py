from .holdout import STATISTICS as STATISTICS
from .holdout import DistanceTest as DistanceTest
from .holdout import diagnose_parts as diagnose_parts
