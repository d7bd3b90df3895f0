"""Random holdouts that are tested or optimised."""

from dataclasses import KW_ONLY, dataclass
from functools import partial

from ..._schemes.holdout import Holdout
from ..._table.dataset import Dataset
from .base import DiagnosedSplitter
from .choosing import Chosen, choose


@dataclass(eq=False, repr=False)
class DiagnosedShuffleSplit(DiagnosedSplitter):
    """Random train/test splits that are sound, in place of `ShuffleSplit`.

    Parameters
    ----------
    n_splits : int, default=10
        The number of splits.
    test_size, train_size : float or int, default=None
        Shares or numbers of rows, also with groups. By default a tenth is tested.
    criterion, n_candidates, stratify, sample_weight, use_target
        How splits are chosen: see :ref:`splitter-options`.
    alpha, n_simulations, columns, n_jobs, random_state, verbose
        See :ref:`shared-options`.

    Examples
    --------
    >>> from sklearn.datasets import load_diabetes
    >>> from sklearn.linear_model import Ridge
    >>> from sklearn.model_selection import cross_val_score
    >>> from sklearn_splitdiag import DiagnosedShuffleSplit
    >>> X, y = load_diabetes(return_X_y=True)
    >>> cv = DiagnosedShuffleSplit(3, test_size=0.2, random_state=0)
    >>> cross_val_score(Ridge(), X, y, cv=cv).shape
    (3,)
    >>> [diagnosis.passed for diagnosis in cv.diagnose(X, y)]
    [True, True, True]
    """

    n_splits: int = 10
    _: KW_ONLY
    test_size: float | None = None
    train_size: float | None = None

    def _choose(self, dataset: Dataset) -> Chosen:
        sizes = partial(
            Holdout.of,
            test_size=self.test_size,
            train_size=self.train_size,
            default=0.1,
        )
        return choose(self, dataset, sizes, self.n_splits)
