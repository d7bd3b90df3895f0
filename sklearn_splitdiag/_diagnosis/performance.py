"""Where a split's score lies among the scores of random splits."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from .._display import plots
from .._display.report import Report
from .._display.result import Result
from .._display.words import metric_words, number, shorten

# A one-sided rank test at the usual 5%.
_UNUSUAL = 0.95
_WHY = "If a side lacks a class, split with stratify=, and pass it here too."


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Performance(Result):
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
    # What the scores measure, which `scoring` may not say.
    _metric: str = ""

    @property
    def reading(self) -> str:
        """A sentence that places the test score among those of random splits."""
        metric, sign = metric_words(self._metric or self.scoring)
        others = self.simulations["test_score"].dropna().to_numpy()
        total, count = len(self.simulations), len(others)
        undefined = (
            f"The score is undefined, or the fit failed, on {total - count:,} of the "
            f"{total:,} random splits."
        )
        if math.isnan(self.test_score):
            return (
                f"This test score ({metric}) is undefined, or the fit failed, so it "
                f"cannot be placed among others. {undefined} {_WHY}"
            )
        aim = "" if self.greater_is_better and sign > 0 else "; lower is better"
        score = f"This test score ({metric} {number(sign * self.test_score + 0)}{aim})"
        if not count:
            return f"{score} cannot be placed among others. {undefined} {_WHY}"
        above, below = sum(self.test_score > others), sum(self.test_score < others)
        wins, losses = (above, below) if self.greater_is_better else (below, above)
        place = f"better than {wins:,}" if wins >= losses else f"worse than {losses:,}"
        if not wins and not losses:
            place = f"equal to {count:,}"
        median = number(np.sort(sign * others + 0)[count // 2])
        reading = f"{score} is {place} of {count:,} random splits' (median {median})."
        if count < total:
            reading += f" {undefined} Those are left out. {_WHY}"
        # The split itself counts as one more, so that a few refits cannot show this.
        if max(wins, losses) / (count + 1) >= _UNUSUAL:
            effect = "flatters" if wins > losses else "understates"
            reading += f" It probably {effect} the model."
        return reading

    def _report(self) -> Report:
        sign = metric_words(self._metric or self.scoring)[1]
        training = f"The training score is {number(sign * self.train_score + 0)}."
        return Report(headline=self.reading, lines=[training])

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
        metric, sign = metric_words(self._metric or self.scoring)
        aim = "higher" if self.greater_is_better and sign > 0 else "lower"
        statistics = np.append(self._statistic, self.simulations["statistic"])
        axis = plots.NullAxis(
            self._statistic_name, self._null_distribution, self._threshold, statistics
        )
        others = self.simulations[["train_score", "test_score"]]
        scores = sign * np.vstack([(self.train_score, self.test_score), others])
        return axis.plot_scores(scores, f"{shorten(metric, 32)} ({aim} is better)", ax)
