"""Test a train/test split, draw a sound one, and take the luck out of its score."""

from . import _audit, _diagnosis, _leaks, _scores, _splitters
from ._audit import *
from ._diagnosis import *
from ._estimator import SplitDiagnostic, _Score
from ._exceptions import SplitError, SplitWarning
from ._leaks import *
from ._scores import *
from ._splitters import *

__version__ = "0.2.0"

__all__ = ["SplitDiagnostic", "SplitError", "SplitWarning"]
__all__ += _audit.__all__
__all__ += _diagnosis.__all__
__all__ += _leaks.__all__
__all__ += _scores.__all__
__all__ += _splitters.__all__

# Pickles name a class by its module. With this one, private modules are free to move.
for _stored in (_Score, *(globals()[name] for name in __all__)):
    _stored.__module__ = __name__
