"""How much of a score is luck?"""

from .comparison import ModelComparison, compare_models
from .estimate import ScoreEstimate, estimate_score

__all__ = ["ModelComparison", "ScoreEstimate", "compare_models", "estimate_score"]
