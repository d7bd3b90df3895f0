"""Cross-validate models once, and give the score to expect with its interval."""

from .evaluation import Evaluation, evaluate
from .metadata import last_step_prefix
from .searches import any_search

__all__ = ["Evaluation", "any_search", "evaluate", "last_step_prefix"]
