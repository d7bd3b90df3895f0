"""Are the test rows new?"""

from .finding_groups import find_groups
from .finding_leaks import find_leaks
from .result import Leaks

__all__ = ["Leaks", "find_groups", "find_leaks"]
