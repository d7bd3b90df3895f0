"""A partition into folds that is tested or optimised."""

from dataclasses import dataclass
from functools import partial

from ..._schemes.folds import Folds
from ..._table.dataset import Dataset
from .base import DiagnosedSplitter
from .choosing import Chosen, choose


@dataclass(eq=False, repr=False)
class DiagnosedKFold(DiagnosedSplitter):
    """A sound partition into folds, in place of a shuffled `KFold`.

    Every row is tested once, so `cross_val_predict` and stacking work. A partition is
    judged by its worst fold, against the worst folds of random partitions.

    Parameters
    ----------
    n_splits : int, default=5
        The number of folds, at least 2.
    criterion, n_candidates, stratify, sample_weight, use_target
        How the partition is chosen: see :ref:`splitter-options`.
    alpha, n_simulations, columns, n_jobs, random_state, verbose
        See :ref:`shared-options`.

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> from sklearn_splitdiag import DiagnosedKFold
    >>> X, y = load_iris(return_X_y=True)
    >>> cv = DiagnosedKFold(3, stratify=True, random_state=0)
    >>> [len(test) for train, test in cv.split(X, y)]
    [50, 50, 50]
    """

    n_splits: int = 5

    def _choose(self, dataset: Dataset) -> Chosen:
        return choose(self, dataset, partial(Folds.of, n_splits=self.n_splits))
