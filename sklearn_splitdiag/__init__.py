"""Test whether a train/test split is sound, and draw splits that are."""

from ._exceptions import SplitError, SplitWarning
from ._faces.comparing import compare_splitters
from ._faces.designed import (
    AdversarialSplit,
    ClusterSplit,
    DuplexSplit,
    KennardStoneSplit,
    SPXYSplit,
    SupportPointSplit,
)
from ._faces.distances import ks_distance, lambda_distance
from ._faces.estimator import SplitDiagnostic
from ._faces.holdouts import (
    DiagnosedTrainTestSplit,
    diagnosed_train_test_split,
    diagnosed_train_val_test_split,
)
from ._faces.splitters import DiagnosedKFold, DiagnosedShuffleSplit
from ._faces.testing import audit_split, diagnose_split
from ._results.audit import Audit
from ._results.comparison import SplitterComparison
from ._results.diagnosis import Diagnosis, _Score
from ._results.performance import Performance

__version__ = "0.1.0"

__all__ = [
    "AdversarialSplit",
    "Audit",
    "ClusterSplit",
    "DiagnosedKFold",
    "DiagnosedShuffleSplit",
    "DiagnosedTrainTestSplit",
    "Diagnosis",
    "DuplexSplit",
    "KennardStoneSplit",
    "Performance",
    "SPXYSplit",
    "SplitDiagnostic",
    "SplitError",
    "SplitWarning",
    "SplitterComparison",
    "SupportPointSplit",
    "audit_split",
    "compare_splitters",
    "diagnose_split",
    "diagnosed_train_test_split",
    "diagnosed_train_val_test_split",
    "ks_distance",
    "lambda_distance",
]

# Pickles name a class by its module. With this one, private modules are free to move.
for _stored in (_Score, *(globals()[name] for name in __all__)):
    _stored.__module__ = __name__
