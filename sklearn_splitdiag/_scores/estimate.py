"""A fitted model's score on new rows, with its interval."""

import math
from bisect import bisect_left
from dataclasses import dataclass
from html import escape
from typing import Any

import numpy as np

from .._display import html, score_plots, words
from .._display.score_words import level, to_precision
from .._storage import Stored
from .intervals import Scale, Uncertainty

_MOST_ROWS = 10**15


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class ScoreEstimate(Stored):
    """A test score, and the score to expect on new rows.

    It is returned by `estimate_score`, and is not meant to be built by hand. Signs are
    scikit-learn's, so errors are negative and higher is better.

    Attributes
    ----------
    score : float
        What the scorer gives on the test rows.
    estimate : float
        The best estimate of this fitted model's score on new rows.
    low, high : float
        Its interval, with ``low <= estimate <= high``.
    corrected : bool
        False where the estimate is just the score. The notes then give the reason.
    scoring : str
        The metric, in words.
    confidence : float
        How often such an interval should hold the true score.
    n_train, n_test : int
        The rows on each side.
    notes : tuple of str
        What was assumed, and what the interval does not cover.

    Examples
    --------
    >>> from sklearn.datasets import load_diabetes
    >>> from sklearn.linear_model import LinearRegression
    >>> from sklearn.model_selection import train_test_split
    >>> from sklearn_splitdiag import estimate_score
    >>> split = train_test_split(*load_diabetes(return_X_y=True), random_state=0)
    >>> e = estimate_score(LinearRegression().fit(split[0], split[2]), *split)
    >>> e.scoring, e.low < e.estimate < e.high
    ('R2', True)
    """

    score: float
    estimate: float
    low: float
    high: float
    corrected: bool
    scoring: str
    confidence: float
    n_train: int
    n_test: int
    notes: tuple[str, ...]
    # What the interval was computed from. A bootstrap has none.
    _terms: dict[str, Any] | None

    def rows_needed(self, width: float) -> int:
        """Count the test rows, in all, for an interval of a given full width.

        The model and its training rows stay as they are. Those help less as the test
        side outgrows them, so halving a corrected interval takes more than four times
        the rows. New rows are taken to come in groups or blocks like the present ones.

        Parameters
        ----------
        width : float
            The wanted ``high - low``, in the units of the score.

        Returns
        -------
        int

        Examples
        --------
        >>> from sklearn.datasets import load_diabetes
        >>> from sklearn.linear_model import LinearRegression
        >>> from sklearn.model_selection import train_test_split
        >>> from sklearn_splitdiag import estimate_score
        >>> split = train_test_split(*load_diabetes(return_X_y=True), random_state=0)
        >>> e = estimate_score(LinearRegression().fit(split[0], split[2]), *split)
        >>> e.rows_needed(0.02) > 10_000
        True
        """
        if not isinstance(width, int | float | np.number) or not width > 0:
            raise ValueError(f"width must be a number above 0; got {width!r}.")
        if math.isinf(self._width(_MOST_ROWS)):
            raise ValueError(
                "This test side is too small to show how much its score varies. Hold "
                "out more rows or groups, and ask again."
            )
        counts = range(2, _MOST_ROWS)
        # The margin keeps rounding from adding a row to the present width's answer.
        wanted = float(width) * (1 + 1e-9)
        return 2 + bisect_left(counts, True, key=lambda m: self._width(m) <= wanted)

    def _width(self, n_test: int) -> float:
        ratio, terms = self.n_test / n_test, self._terms
        if terms is None:
            return (self.high - self.low) * math.sqrt(ratio)
        share, n_train = terms["table_share"], self.n_train
        ratio += share * ((n_train + self.n_test) / (n_train + n_test) - ratio)
        uncertainty = Uncertainty(**terms["uncertainty"]).rescaled(ratio)
        if math.isinf(uncertainty.variance):
            return math.inf
        scale = Scale(**terms["scale"])
        low, high = uncertainty.of_score(terms["loss"], scale, self.confidence)
        return high - low

    def _reading(self) -> str:
        score, estimate, low, high = to_precision(
            [self.score, self.estimate, self.low, self.high], self.high - self.low
        )
        luck = ""
        if self.corrected:
            # A loss that is scored without its minus sign falls as rows get easier.
            factor = self._terms["scale"]["factor"] if self._terms else -1
            easier = (self.score - self.estimate) * factor < 0
            luck = f", which were {'easier' if easier else 'harder'} than most"
            gap = abs(self.score - self.estimate)
            if score == estimate or gap < (self.high - self.low) / 20:
                luck = ", which were about as hard as most"
        # The name of a bootstrapped scorer is the user's own, and stays as it is.
        name = self.scoring
        if self._terms or name == "score":
            name = name[0].upper() + name[1:]
        return (
            f"{name} {score} on the test rows"
            f"{luck}; expect {estimate} ({low} to {high}) on new rows."
        )

    def _basis(self) -> str:
        train = f" and {self.n_train:,} training" * self.corrected
        return (
            f"That is a {level(self.confidence)} interval, from {self.n_test:,} "
            f"test{train} row{'s' * (self.n_test > 1)}."
        )

    def __repr__(self) -> str:
        return words.with_notes([self._reading(), self._basis()], self.notes)

    def _repr_html_(self) -> str:
        lines = f"<h1>{escape(self._reading())}</h1><p>{self._basis()}</p>"
        return html.fragment(lines + html.notes(self.notes))

    def plot(self, *, ax: Any = None) -> Any:
        """Draw the estimate and its interval, beside the score on the test rows.

        Parameters
        ----------
        ax : matplotlib Axes, default=None
            Where to draw. By default, on a new figure.

        Returns
        -------
        matplotlib Axes

        Examples
        --------
        >>> from sklearn.datasets import load_diabetes
        >>> from sklearn.linear_model import LinearRegression
        >>> from sklearn.model_selection import train_test_split
        >>> from sklearn_splitdiag import estimate_score
        >>> split = train_test_split(*load_diabetes(return_X_y=True), random_state=0)
        >>> model = LinearRegression().fit(split[0], split[2])
        >>> ax = estimate_score(model, *split).plot()
        """
        ends = self.low, self.estimate, self.high
        return score_plots.plot_estimate(
            self.score, ends, self.scoring, self.confidence, ax
        )
