"""Several splitters' splits of one table, side by side."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from .._rendering import html, plots, text


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class SplitterComparison:
    """How the splits of several splitters fare under the tests.

    It is returned by `compare_splitters`, and is not meant to be built by hand.

    Attributes
    ----------
    table : pandas.DataFrame
        One row for each splitter, by name: ``n_train``, ``n_test``, ``lambda``,
        ``lambda_pvalue``, ``ks``, ``ks_pvalue``, ``passed`` and, given an estimator,
        ``train_score`` and ``test_score``.
    statistic_name : {"lambda", "ks"}
        The test that gives ``passed``, and that `plot` draws.
    notes : tuple of str
        What was left out, pooled, reduced or assumed.

    Examples
    --------
    >>> from sklearn.datasets import load_wine
    >>> from sklearn_splitdiag import AdversarialSplit, compare_splitters
    >>> X, y = load_wine(return_X_y=True)
    >>> comparison = compare_splitters([AdversarialSplit()], X, y, random_state=0)
    >>> comparison.table["passed"].to_dict()
    {'AdversarialSplit': False}
    """

    table: pd.DataFrame
    statistic_name: str
    notes: tuple[str, ...]
    # Those of the first splitter's sizes.
    _null_distribution: np.ndarray
    _threshold: float

    def __repr__(self) -> str:
        return text.describe_comparison(self)

    def _repr_html_(self) -> str:
        return html.comparison_fragment(self)

    def plot(self, *, ax: Any = None) -> Any:
        """Place every splitter's statistic on the null distribution.

        The null drawn is that of the first splitter. A split of other sizes is
        judged against its own null, so its marker, not its place, gives the verdict.

        Parameters
        ----------
        ax : matplotlib Axes, default=None
            Where to draw. By default, on a new figure.

        Returns
        -------
        matplotlib Axes

        Examples
        --------
        >>> from sklearn.datasets import load_wine
        >>> from sklearn_splitdiag import DuplexSplit, compare_splitters
        >>> ax = compare_splitters([DuplexSplit()], load_wine().data).plot()
        """
        return plots.plot_comparison(self, ax)
