"""The splitters, and a comparison of their splits."""

from .comparison import SplitterComparison, compare_splitters
from .crossed_split import CrossedSplit
from .designed import (
    AdversarialSplit,
    ClusterSplit,
    DuplexSplit,
    KennardStoneSplit,
    SPXYSplit,
    SupportPointSplit,
)
from .diagnosed import (
    DiagnosedKFold,
    DiagnosedShuffleSplit,
    DiagnosedTrainTestSplit,
    diagnosed_train_test_split,
    diagnosed_train_val_test_split,
)
from .forward_split import ForwardSplit
from .hash_split import HashSplit
from .spatial_kfold import SpatialKFold

__all__ = [
    "AdversarialSplit",
    "ClusterSplit",
    "CrossedSplit",
    "DiagnosedKFold",
    "DiagnosedShuffleSplit",
    "DiagnosedTrainTestSplit",
    "DuplexSplit",
    "ForwardSplit",
    "HashSplit",
    "KennardStoneSplit",
    "SPXYSplit",
    "SpatialKFold",
    "SplitterComparison",
    "SupportPointSplit",
    "compare_splitters",
    "diagnosed_train_test_split",
    "diagnosed_train_val_test_split",
]
