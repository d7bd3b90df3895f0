"""How much of a score is luck?"""

from .comparing import compare_models
from .comparison import ModelComparison
from .estimate import ScoreEstimate
from .estimating import estimate_score

__all__ = ["ModelComparison", "ScoreEstimate", "compare_models", "estimate_score"]
