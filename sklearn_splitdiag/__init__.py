"""Find out whether a score can be trusted, test a split, and draw a sound one."""

from . import _audit, _diagnosis, _leaks, _run, _scores, _splitters
from ._audit import *
from ._diagnosis import *
from ._estimator import SplitDiagnostic, _Score
from ._exceptions import SplitError, SplitWarning
from ._ipython import load_ipython_extension as load_ipython_extension
from ._ipython import unload_ipython_extension as unload_ipython_extension
from ._leaks import *
from ._run import *
from ._scores import *
from ._splitters import *
from ._storage import _new as _new

__version__ = "0.4.0"

__all__ = ["SplitDiagnostic", "SplitError", "SplitWarning"]
__all__ += _audit.__all__
__all__ += _diagnosis.__all__
__all__ += _leaks.__all__
__all__ += _run.__all__
__all__ += _scores.__all__
__all__ += _splitters.__all__

# Pickles name these by their module. Public classes see to that themselves.
for _named in (_Score, *(globals()[name] for name in __all__)):
    if _named is _Score or not isinstance(_named, type):
        _named.__module__ = __name__
