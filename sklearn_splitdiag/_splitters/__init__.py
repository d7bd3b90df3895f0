"""Splitters: diagnosed, balanced, forward, hashed and designed."""

from .comparing import compare_splitters
from .comparison import SplitterComparison
from .crossed import CrossedSplit
from .designed import (
    AdversarialSplit,
    ClusterSplit,
    DuplexSplit,
    KennardStoneSplit,
    SPXYSplit,
    SupportPointSplit,
)
from .diagnosed import DiagnosedKFold, DiagnosedShuffleSplit
from .forward import ForwardSplit
from .hashed import HashSplit
from .holdouts import (
    DiagnosedTrainTestSplit,
    diagnosed_train_test_split,
    diagnosed_train_val_test_split,
)
from .spatial import SpatialKFold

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
