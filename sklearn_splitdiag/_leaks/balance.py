"""What the sizes of the classes say about resampling."""

from dataclasses import dataclass

import numpy as np

# ADASYN and dropped rows leave classes this nearly equal.
_NEARLY = 0.98
# In standard errors. A random split exceeds it once in 30,000.
_CLEAR = 4.0


def _are_equal(sizes: np.ndarray) -> bool:
    return len(sizes) > 1 and bool(np.sort(sizes)[-2] >= _NEARLY * sizes.max())


@dataclass(frozen=True)
class Balance:
    """Whether the whole table looks resampled, or else its training side alone."""

    of_table: bool = False
    of_training: bool = False

    @classmethod
    def of(cls, classes: np.ndarray | None, is_test: np.ndarray) -> "Balance":
        if classes is None:
            return cls()
        sizes = np.bincount(classes)
        train = np.bincount(classes[~is_test], minlength=len(sizes))
        if np.sum(train == train.max()) > np.sum(sizes == sizes.max()):
            return cls(of_training=True)
        if _are_equal(sizes):
            return cls(of_table=True)
        share, common = 1 - is_test.mean(), sizes / sizes.sum()
        spread = np.sqrt(sizes * (1 - common) * share * (1 - share))
        has_grown = (train - share * sizes > _CLEAR * spread).any()
        return cls(of_training=bool(has_grown) or _are_equal(train))


def is_of_one_class(marked: np.ndarray, classes: np.ndarray) -> bool:
    """Whether some rows hold other classes under a third as often as all rows do."""
    if not len(marked):
        return False
    label = np.bincount(marked).argmax()
    expected = np.mean(classes != label) * len(marked)
    return bool(np.sum(marked != label) + 1 < expected / 3)
