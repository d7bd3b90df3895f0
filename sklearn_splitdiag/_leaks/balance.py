"""Whether classes were resampled: by their sizes, or by marks that one class has."""

from dataclasses import dataclass

import numpy as np
from scipy import stats

# A table is put to a few of these tests, and should fail none by chance.
ALPHA = 1e-3
# ADASYN and dropped rows leave classes this nearly equal.
_NEARLY = 0.98
# Nobody resamples to change a class's odds by less.
_LEAST_ODDS_RATIO = 1.25
# A class that was not added to shows what chance gives, up to this factor.
_TIMES_OTHER = 2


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
        if np.sum(sizes >= _NEARLY * sizes.max()) > 1:
            return cls(of_table=True)
        return cls(of_training=is_evened_out(train, sizes - train))


def is_evened_out(train: np.ndarray, test: np.ndarray) -> bool:
    """Whether the training side's class counts are those of a resampled test side.

    Resampling evens the classes out. It never reverses them, as flipped labels do.
    """
    common = test.argmax()
    if not train.all() or train[common] < _NEARLY * train.max():
        return False
    kept, before = train[common], test[common]
    others, others_before = train.sum() - kept, test.sum() - before
    if not others_before or before * others < _LEAST_ODDS_RATIO * kept * others_before:
        return False
    total = train.sum() + test.sum()
    return bool(stats.hypergeom.cdf(kept, total, kept + before, train.sum()) <= ALPHA)


def class_with_excess(
    labels: np.ndarray, is_marked: np.ndarray, sizes: np.ndarray
) -> tuple[int, float, float] | None:
    """Find a class with far more rows that bear a sampler's mark than another has.

    `labels` and `is_marked` are of some rows, and `sizes` count all. Give the class,
    its share of marked rows, and the other's.
    """
    seen = np.bincount(labels, minlength=len(sizes))
    hits = np.bincount(labels[is_marked], minlength=len(sizes))
    rates = hits / np.maximum(seen, 1)
    # A sampler leaves one of the largest classes alone.
    other = np.where(sizes * _LEAST_ODDS_RATIO >= sizes.max(), rates, np.inf).argmin()
    if not (is_ahead := rates > _TIMES_OTHER * rates[other]).any():
        return None
    label = int(np.argmax(hits * is_ahead))
    n_seen, n_hits = (counts[label] + counts[other] for counts in (seen, hits))
    null = stats.nchypergeom_fisher(n_seen, n_hits, seen[label], _TIMES_OTHER)
    if null.sf(hits[label] - 1) * (len(sizes) - 1) > ALPHA:
        return None
    return label, rates[label], rates[other]
