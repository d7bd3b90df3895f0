"""The splitters, a file for each, and a comparison of their splits."""

from .comparison import SplitterComparison, compare_splitters
from .crossed_split import CrossedSplit
from .designed.adversarial_split import AdversarialSplit
from .designed.cluster_split import ClusterSplit
from .designed.duplex_split import DuplexSplit
from .designed.kennard_stone_split import KennardStoneSplit
from .designed.spxy_split import SPXYSplit
from .designed.support_point_split import SupportPointSplit
from .diagnosed.kfold import DiagnosedKFold
from .diagnosed.shuffle_split import DiagnosedShuffleSplit
from .diagnosed.three_way_split import diagnosed_train_val_test_split
from .diagnosed.train_test_split import (
    DiagnosedTrainTestSplit,
    diagnosed_train_test_split,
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
