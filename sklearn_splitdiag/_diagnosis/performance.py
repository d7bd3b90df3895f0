"""Where a split's score lies among the scores of random splits."""

import math
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from .._display import plots
from .._display.report import Report
from .._display.result import Result
from .._display.words import metric_words, number, shorten

# A one-sided rank test at the usual 5%.
_UNUSUAL = 0.95
_WHY_UNDEFINED = "If a side lacks a class, split with stratify=, and pass it here too."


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
        return _read(self._as_shown())

    def _as_shown(self) -> "Performance":
        """Name the metric in words, and make an error positive."""
        metric, sign = metric_words(self._metric or self.scoring)
        sides = self.simulations[["train_score", "test_score"]] * sign + 0.0
        return replace(
            self,
            scoring=metric,
            greater_is_better=self.greater_is_better and sign > 0,
            train_score=sign * self.train_score + 0.0,
            test_score=sign * self.test_score + 0.0,
            simulations=self.simulations.assign(**sides),
        )

    def _report(self) -> Report:
        training = f"The training score is {number(self._as_shown().train_score)}."
        return Report(headline=self.reading, lines=[training])

    def _to_dict(self) -> dict[str, Any]:
        return {k: v for k, v in vars(self).items() if not k.startswith("_")}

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
        shown = self._as_shown()
        direction = "higher" if shown.greater_is_better else "lower"
        return plots.plot_scores(
            self._statistic_name,
            self._null_distribution,
            self._threshold,
            self._statistic,
            (shown.train_score, shown.test_score),
            shown.simulations,
            f"{shorten(shown.scoring, 32)} ({direction} is better)",
            ax,
        )


def _read(p: Performance) -> str:
    others = p.simulations["test_score"].dropna().to_numpy()
    total, count = len(p.simulations), len(others)
    undefined = (
        f"The score is undefined, or the fit failed, on {total - count:,} of the "
        f"{total:,} random splits."
    )
    if math.isnan(p.test_score):
        return (
            f"This test score ({p.scoring}) is undefined, or the fit failed, so it "
            f"cannot be placed among others. {undefined} {_WHY_UNDEFINED}"
        )
    score = (
        f"This test score ({p.scoring} {number(p.test_score)}"
        f"{'' if p.greater_is_better else '; lower is better'})"
    )
    if not count:
        return f"{score} cannot be placed among others. {undefined} {_WHY_UNDEFINED}"
    sign = 1 if p.greater_is_better else -1
    beats = int(np.sum(sign * p.test_score > sign * others))
    trails = int(np.sum(sign * p.test_score < sign * others))
    place = f"better than {beats:,}" if beats >= trails else f"worse than {trails:,}"
    if not beats and not trails:
        place = f"equal to {count:,}"
    median = np.sort(others)[count // 2]
    reading = (
        f"{score} is {place} of {count:,} random splits' (median {number(median)})."
    )
    if count < total:
        reading += f" {undefined} Those are left out. {_WHY_UNDEFINED}"
    # The split itself counts as one more, so that a few refits cannot show this.
    if max(beats, trails) / (count + 1) >= _UNUSUAL:
        effect = "flatters" if beats > trails else "understates"
        reading += f" It probably {effect} the model."
    return reading
