"""Are the test rows new, and were the features made without their answers?"""

from . import tracing
from .related.grouping import find_groups
from .result import Leaks
from .tracing import *  # noqa: F403

__all__ = ["Leaks", "find_groups"]
__all__ += tracing.__all__
