"""The result of testing one split with one statistic."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from .._display import plots
from .._display.report import Report
from .._display.result import Result
from .._display.words import STATISTIC_NAMES, number, worst_columns
from .._findings.figures import Figure
from .._storage import Stored
from .performance import Performance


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


def _read_distance(d: Diagnosis) -> list[str]:
    if d.threshold == -np.inf:
        return [
            "The split fails: groups are on both sides, so the score does not hold for "
            f"new groups (p = {d.pvalue:.3g})."
        ]
    name = STATISTIC_NAMES[d.statistic_name]
    lines = [
        "The split passes: its sides are as alike as random splitting makes them."
        if d.passed
        else "The split fails: its sides differ more than random splitting explains, "
        "so the score may mislead.",
        f"Their {name} distance is {number(d.statistic)}, "
        f"{'within' if d.passed else 'above'} the threshold of {number(d.threshold)} "
        f"set by {len(d.null_distribution):,} random splits ({_evidence(d)}).",
    ]
    if d.statistic == np.inf:
        lines.append("Some column, or mix of columns, separates the sides exactly.")
    if not d.passed:
        lines += worst_columns(d.column_distances)
    if d.performance is not None:
        lines.append(d.performance.reading)
    advice = (
        "There is no reason to split again. audit_split checks for leaks and for more "
        "faults."
        if d.passed
        else "Find the cause with audit_split, or draw a sound split with "
        "diagnosed_train_test_split."
    )
    return [*lines, advice]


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
        f"({_evidence(d, 'approximate p')}).",
    ]


def _evidence(d: Diagnosis, p: str = "p") -> str:
    return (
        f"{p} = {d.pvalue:.3g}, alpha = {d.alpha:g}; {d.n_train:,} training and "
        f"{d.n_test:,} test rows"
    )
