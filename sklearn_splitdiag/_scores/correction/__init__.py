"""Take the luck of the test rows out of a score, with `correct=True`."""

from .control import Corrected
from .pilots import Correction

__all__ = ["Corrected", "Correction"]
