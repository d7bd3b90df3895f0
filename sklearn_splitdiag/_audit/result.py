"""The result of checking one split in every way."""

from dataclasses import dataclass
from typing import Any

import pandas as pd

from .._display.figures import plot_figure, titled
from .._display.plots import plot_checks
from .._display.report import Report
from .._display.result import ResultWithPage
from .._findings.finding import Finding
from .._leaks.result import Leaks
from .outcome import EARLIER_CUTS
from .report import headline, not_told_by
from .tables import entries, entries_of_frame, stored_findings

# That of the dict, to which keys have only been added since.
_DICT_FORMAT = 2


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Audit(ResultWithPage):
    """One verdict on a split, with what is wrong. Print it for a plain reading.

    It is returned by `audit_split` and `SplitDiagnostic.audit`, and is not meant to
    be built by hand. Its truth value is `sound`.

    Attributes
    ----------
    sound : bool
        Whether the split passed and no leak was found: what a CI job should assert.
        It is False if the search for leaks failed.
    leaks : Leaks or None
        What the search for leaks found, or None if there was no search.
    passed : bool
        Whether ``pvalue > alpha``. A pass is an absence of evidence, not a proof.
    pvalue : float
        The share of random splits, this one included, whose worst check is as bad.
    alpha : float
        The share of honest random splits that fail.
    n_train, n_test : int
        The rows on each side.
    findings : pandas.DataFrame
        What stands out, worst first: ``check``, ``column``, ``effect``, ``pvalue``
        and ``message``. The p-values are adjusted for all checks and columns. It is
        empty for a split that passes. See :ref:`audit-checks`.
    flagged_columns : list
        The columns that the findings blame, worst first.
    influential_rows : list
        The ten test rows that add most to Λ, most first, by the index of ``X_test``
        or else by position in it. Every split has such rows, even a sound one.
        With ``time=`` it is empty.
    notes : tuple of str
        What was left out, reduced or assumed.

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> from sklearn_splitdiag import audit_split
    >>> X = load_iris(as_frame=True).data
    >>> audit = audit_split(X[:120], X[120:], random_state=0)
    >>> audit.passed, list(audit.findings)
    (False, ['check', 'column', 'effect', 'pvalue', 'message'])
    """

    passed: bool
    pvalue: float
    alpha: float
    n_train: int
    n_test: int
    findings: pd.DataFrame
    flagged_columns: list[Any]
    influential_rows: list[Any]
    notes: tuple[str, ...]
    _n_simulations: int
    _check_pvalues: dict[str, float]
    _findings: tuple[Finding, ...]
    _compared_with: str
    leaks: Leaks | None = None
    _caveat: str = ""
    _tolerance: float = 0.0

    @property
    def sound(self) -> bool:
        """Whether the split passed, and a search for leaks, if any, found none."""
        leaks = self.leaks
        return self.passed and (
            leaks is None or (leaks.is_complete and not leaks.found)
        )

    def _report(self) -> Report:
        leaks = self.leaks
        options = f"alpha = {self.alpha:g}"
        if self._tolerance:
            options += f", tolerance = {self._tolerance:g}"
        evidence = (
            f"The {self.n_train:,} training and {self.n_test:,} test rows differ "
            f"{'no more' if self.passed else 'more'} than is usual among "
            f"{self._compared_with} (p = {self.pvalue:.3g}, {options})."
        )
        return Report(
            headline=headline(
                self._findings, leaks, self._caveat, self._compared_with == EARLIER_CUTS
            ),
            sound=self.sound,
            lines=[self._caveat if self.passed and self._caveat else evidence],
            findings=[
                *(() if leaks is None else leaks._findings),
                *not_told_by(leaks, self._findings),
            ],
            notes=[
                *(() if leaks is None else leaks.notes),
                *(note for note in self.notes if note != self._caveat),
            ],
        )

    def _to_dict(self) -> dict[str, Any]:
        return {
            "format_version": _DICT_FORMAT,
            "passed": self.passed,
            "pvalue": self.pvalue,
            "alpha": self.alpha,
            "n_simulations": self._n_simulations,
            "n_train": self.n_train,
            "n_test": self.n_test,
            "checks": self._check_pvalues,
            "findings": self.findings,
            "flagged_columns": self.flagged_columns,
            "influential_rows": self.influential_rows,
            "notes": self.notes,
            "sound": self.sound,
            "leaks": self.leaks,
            "tolerance": self._tolerance,
            "entries": entries(self._findings),
        }

    @classmethod
    def _migrate(cls, state: dict[str, Any], version: int) -> dict[str, Any]:
        """Format 2 kept entries beside the columns' profiles, and format 1 a frame."""
        stored = state.pop("_entries", None) or entries_of_frame(state["findings"])
        state["_findings"] = stored_findings(stored, state.pop("_profiles"))
        state["_compared_with"] = (
            EARLIER_CUTS
            if state.pop("_is_forward", False)
            else f"{state['_n_simulations']:,} random splits"
        )
        return state

    def plot(self, *, ax: Any = None) -> Any:
        """Draw the first finding of the headline or, if none, each check's p-value.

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
        >>> from sklearn_splitdiag import audit_split
        >>> X = load_iris(as_frame=True).data
        >>> ax = audit_split(X[:120], X[120:]).plot()
        """
        report = self._report()
        title = report.headline.replace("`", "")
        if self.leaks is not None and self.leaks.found:
            return titled(self.leaks.plot(ax=ax), title)
        if report.findings and (figures := report.findings[0].figures):
            return titled(plot_figure(figures[0], ax), title)
        ax = plot_checks(self._check_pvalues, self.alpha, ax)
        return titled(ax, title)
