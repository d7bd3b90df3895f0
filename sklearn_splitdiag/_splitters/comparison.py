"""Several splitters' splits of one table, side by side."""

from dataclasses import dataclass
from html import escape
from typing import Any

import numpy as np
import pandas as pd

from .._display import html, null_plots
from .._display.words import STATISTIC_NAMES, number, with_notes
from .._storage import Stored


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class SplitterComparison(Stored):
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

    def _headline(self) -> str:
        passed, name = self.table["passed"], STATISTIC_NAMES[self.statistic_name]
        return f"Splits that pass the {name} test: {passed.sum()} of {len(passed)}."

    def __repr__(self) -> str:
        table = self.table.to_string(float_format=number)
        return with_notes([self._headline(), table], self.notes)

    def _repr_html_(self) -> str:
        table = self.table.to_html(float_format=number, escape=True)
        notes = html.items(map(escape, self.notes))
        return f"<div><p>{self._headline()}</p>{table}{notes}</div>"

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
        return null_plots.plot_comparison(
            self.statistic_name,
            self._null_distribution,
            self._threshold,
            self.table,
            ax,
        )
