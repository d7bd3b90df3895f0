"""Are the test rows new, and were the features made without their answers?"""

from . import related, tracing
from .related import *  # noqa: F403
from .result import Leaks
from .tracing import *  # noqa: F403

__all__ = ["Leaks"]
__all__ += related.__all__
__all__ += tracing.__all__
