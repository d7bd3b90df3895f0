"""Cross-validate models once, and give the score to expect with its interval."""

from .evaluation import Evaluation, evaluate
from .searches import any_search, own_search

__all__ = ["Evaluation", "any_search", "evaluate", "own_search"]
