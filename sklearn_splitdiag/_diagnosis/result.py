"""The result of testing one split with one statistic, and of refitting a model."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from .._display import plots
from .._display.report import Report, Result
from .._display.words import STATISTIC_NAMES, metric_words, number, shorten
from .._findings.figures import Figure
from .._storage import Stored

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


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Diagnosis(Result):
    """The verdict on one split. Print it for a plain reading.

    It is returned by `diagnose_split` and the ``diagnose`` methods, and is not meant
    to be built by hand. Its truth value is `passed`.

    Attributes
    ----------
    statistic_name : {"lambda", "ks", "jump"}
        The statistic that was tested. With ``time=`` it is the largest jump from the
        cut on, as a ratio to those at earlier cuts.
    statistic : float
        Its value on this split. Λ is infinite if the sides can be separated exactly.
    threshold : float
        The split fails exactly when `statistic` is larger. It is ``-inf`` for a split
        that fails whatever its statistic: a random one with a group on both sides, or
        a forward one that is out of time order.
    pvalue : float
        The share of random splits, this one included, with a statistic as large.
    passed : bool
        Whether ``pvalue > alpha``. A pass is an absence of evidence, not a proof.
    alpha : float
        The share of honest random splits that fail.
    n_train, n_test : int
        The rows on each side.
    null_distribution : ndarray of shape (n_simulations,)
        The statistic on random splits made the same way. Read-only. With ``time=``,
        quantiles of its approximate law in a series without a break.
    column_distances : pandas.Series
        Each column's KS distance, in the table's order, with the target last.
    notes : tuple of str
        What was left out, pooled, reduced or assumed. With ``time=``, what fails the
        split comes first.
    performance : Performance or None
        What the split does to a model's score, if an estimator was given.

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> from sklearn_splitdiag import diagnose_split
    >>> X = load_iris(as_frame=True).data
    >>> diagnosis = diagnose_split(X[:120], X[120:], random_state=0)
    >>> diagnosis.passed, diagnosis.pvalue
    (False, 0.001)
    >>> diagnosis.column_distances.idxmax()
    'petal length (cm)'
    """

    statistic_name: str
    statistic: float
    threshold: float
    pvalue: float
    passed: bool
    alpha: float
    n_train: int
    n_test: int
    null_distribution: np.ndarray
    column_distances: pd.Series
    notes: tuple[str, ...]
    performance: Performance | None = None
    _profiles: tuple[Figure, ...] = ()

    def _report(self) -> Report:
        is_forward = self.statistic_name == "jump"
        headline, *lines = _read_breaks(self) if is_forward else _read_distance(self)
        return Report(
            headline=headline,
            sound=self.passed,
            lines=lines,
            figures=() if self.passed else self._profiles[:1],
            notes=self.notes,
        )

    def _to_dict(self) -> dict[str, Any]:
        distances = self.column_distances.items()
        rows = [{"column": name, "distance": value} for name, value in distances]
        return super()._to_dict() | {"column_distances": rows}

    def plot(self, *, ax: Any = None) -> Any:
        """Draw the null distribution, the rejection region and the observed value.

        Parameters
        ----------
        ax : matplotlib Axes, default=None
            Where to draw. By default, on a new figure.

        Returns
        -------
        matplotlib Axes

        Examples
        --------
        >>> from sklearn.datasets import load_iris
        >>> from sklearn_splitdiag import diagnose_split
        >>> X = load_iris().data
        >>> ax = diagnose_split(X[::2], X[1::2], random_state=0).plot()
        """
        null = self.statistic_name, self.null_distribution, self.threshold
        ax = plots.NullAxis(*null, np.array([self.statistic])).plot(ax)
        verdict = "passes" if self.passed else "fails"
        ax.set_title(f"The split {verdict} (p = {self.pvalue:.3g})")
        return ax

    def plot_columns(self, columns: Any = None, *, ax: Any = None) -> Any:
        """Draw columns' distributions, train against test, with the KS gap marked.

        Parameters
        ----------
        columns : name or list of names, default=None
            Labels of `column_distances`, among the 500 that differ most. By default
            the worst four, or as many as there are Axes in `ax`.
        ax : matplotlib Axes or array of Axes, default=None
            Where to draw. A single Axes is divided if there are several columns.

        Returns
        -------
        matplotlib Axes for one column, or else an ndarray of Axes

        Examples
        --------
        >>> from sklearn.datasets import load_iris
        >>> from sklearn_splitdiag import diagnose_split
        >>> X = load_iris(as_frame=True).data
        >>> diagnosis = diagnose_split(X[:120], X[120:], random_state=0)
        >>> ax = diagnosis.plot_columns("petal width (cm)")
        """
        return plots.plot_columns(self._profiles, columns, ax)


class _Score(Stored, float):
    """A batch's p-value, which also carries the statistic and its threshold."""

    statistic: float
    threshold: float

    @classmethod
    def of(cls, pvalue: float, statistic: float, threshold: float) -> "_Score":
        score = cls(pvalue)
        score.statistic, score.threshold = statistic, threshold
        return score

    @property
    def pvalue(self) -> float:
        return float(self)


def worst_columns(distances: pd.Series) -> list[str]:
    worst = distances[distances > 0].nlargest(3)
    listed = ", ".join(f"{name!r} {value:.2g}" for name, value in worst.items())
    return [f"Columns that differ most, by KS distance: {listed}."] if listed else []


def _read_distance(d: Diagnosis) -> list[str]:
    if d.threshold == -np.inf:
        return [
            "The split fails: groups are on both sides, so the score does not hold for "
            f"new groups (p = {d.pvalue:.3g})."
        ]
    lines = [
        "The split passes: its sides are as alike as random splitting makes them."
        if d.passed
        else "The split fails: its sides differ more than random splitting explains, "
        "so the score may mislead.",
        f"Their {STATISTIC_NAMES[d.statistic_name]} distance is {number(d.statistic)}, "
        f"{'within' if d.passed else 'above'} the threshold of {number(d.threshold)} "
        f"set by {len(d.null_distribution):,} random splits ({_evidence(d)}).",
    ]
    if d.statistic == np.inf:
        lines.append("Some column, or mix of columns, separates the sides exactly.")
    reading = [] if d.performance is None else [d.performance.reading]
    if d.passed:
        advice = "audit_split checks for leaks and for more faults."
        return [*lines, *reading, f"There is no reason to split again. {advice}"]
    advice = "or draw a sound split with diagnosed_train_test_split."
    lines += [*worst_columns(d.column_distances), *reading]
    return [*lines, f"Find the cause with audit_split, {advice}"]


def _read_breaks(d: Diagnosis) -> list[str]:
    if d.threshold == -np.inf:
        return [
            "The forward split fails: the model would train on the test rows' future "
            f"(p = {d.pvalue:.3g})."
        ]
    if d.statistic == 0:
        return ["The forward split is in time order, but gave nothing else to judge."]
    return [
        "The forward split passes: no column changes suddenly in the test period."
        if d.passed
        else "The forward split fails: the data changes suddenly in the test period, "
        "so the score may mislead.",
        f"The largest change is {d.statistic:.3g} times the size of those at earlier "
        f"cuts, {'within' if d.passed else 'above'} the threshold of {d.threshold:.3g} "
        f"(approximate {_evidence(d)}).",
    ]


def _evidence(d: Diagnosis) -> str:
    return (
        f"p = {d.pvalue:.3g}, alpha = {d.alpha:g}; {d.n_train:,} training and "
        f"{d.n_test:,} test rows"
    )
