"""Where a split's score lies among the scores of random splits."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from .._rendering import plots, text


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Performance:
    """A model's scores on one split, and on random splits made the same way.

    It is the ``performance`` of a `Diagnosis`, and is not meant to be built by hand.

    Attributes
    ----------
    scoring : str
        The name of the score.
    greater_is_better : bool
        False for the normalised AIC, which is not negated.
    train_score, test_score : float
        The scores on this split.
    simulations : pandas.DataFrame
        One row for each random split: ``statistic``, ``train_score``, ``test_score``.

    Examples
    --------
    >>> from sklearn.datasets import load_diabetes
    >>> from sklearn.linear_model import LinearRegression
    >>> from sklearn.model_selection import train_test_split
    >>> from sklearn_splitdiag import diagnose_split
    >>> X, y = load_diabetes(return_X_y=True)
    >>> split = train_test_split(X, y, test_size=0.3, random_state=9)
    >>> performance = diagnose_split(
    ...     *split, estimator=LinearRegression(), scoring="r2", random_state=0
    ... ).performance
    >>> round(performance.test_score, 2), performance.simulations.shape
    (0.59, (100, 3))
    """

    scoring: str
    greater_is_better: bool
    train_score: float
    test_score: float
    simulations: pd.DataFrame
    _statistic_name: str
    _statistic: float
    _threshold: float
    _null_distribution: np.ndarray

    @property
    def reading(self) -> str:
        """A sentence that places the test score among those of random splits."""
        return text.read_performance(self)

    def __repr__(self) -> str:
        return text.describe_performance(self)

    def plot(self, *, ax: Any = None) -> Any:
        """Draw the scores against the statistic, beside the statistic's null.

        Parameters
        ----------
        ax : pair of matplotlib Axes, default=None
            Where to draw. A single Axes is divided in two.

        Returns
        -------
        ndarray of two matplotlib Axes

        Examples
        --------
        >>> from sklearn.datasets import load_diabetes
        >>> from sklearn.linear_model import Ridge
        >>> from sklearn_splitdiag import diagnose_split
        >>> X, y = load_diabetes(return_X_y=True)
        >>> result = diagnose_split(X[90:], X[:90], y[90:], y[:90], estimator=Ridge())
        >>> left, right = result.performance.plot()
        """
        return plots.plot_performance(self, ax)
