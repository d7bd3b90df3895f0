"""The result of checking one split in every way."""

import os
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from .._display import audit_plots
from .._display.profiles import Profile
from .._display.words import verdict_title
from .._exceptions import warn_if_asserted
from .._leaks.result import Leaks
from .._storage import Stored, plain
from .outcome import Entry, lone_entry
from .report import Report


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Audit(Stored):
    """One verdict on a split, with what is wrong. Print it for a plain reading.

    It is returned by `audit_split` and `SplitDiagnostic.audit`, and is not meant to
    be built by hand.

    Attributes
    ----------
    sound : bool
        Whether the split passed and no leak was found: what a CI job should assert.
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
    _profiles: tuple[Profile, ...]
    leaks: Leaks | None = None
    _entries: list[Entry] | None = None
    _tolerance: float = 0.0
    _is_forward: bool = False

    @property
    def sound(self) -> bool:
        """Whether the split passed, and no leak was found."""
        return self.passed and not (self.leaks is not None and self.leaks.found)

    def __bool__(self) -> bool:
        return warn_if_asserted(self, "sound" if self.passed else "passed")

    @property
    def _report(self) -> Report:
        entries = self._entries
        if entries is None:
            # Format 1 has findings alone.
            entries = [
                lone_entry(
                    f.check, f.column, f.effect, f.pvalue, f.message, size=np.nan
                )
                for f in self.findings.itertuples()
            ]
        against = (
            "earlier cuts of the series"
            if self._is_forward
            else f"{self._n_simulations:,} random splits"
        )
        return Report(
            passed=self.passed,
            evidence=f"p = {self.pvalue:.3g}, alpha = {self.alpha:g}"
            + f", tolerance = {self._tolerance:g}" * bool(self._tolerance),
            against=f"{against} ({self.n_train:,} training and "
            f"{self.n_test:,} test rows)",
            entries=entries,
            leaks=self.leaks,
            profiles=self._profiles,
            influential_rows=self.influential_rows,
            notes=self.notes,
        )

    def __repr__(self) -> str:
        return self._report.text()

    def _repr_html_(self) -> str:
        return self._report.fragment()

    def to_html(self, path: str | os.PathLike[str] | None = None) -> str:
        """Make one self-contained page, with a chart of each flagged column.

        Parameters
        ----------
        path : path, default=None
            Where to save the page, as UTF-8. By default it is only returned.

        Returns
        -------
        str

        Examples
        --------
        >>> from sklearn.datasets import load_iris
        >>> from sklearn_splitdiag import audit_split
        >>> X = load_iris(as_frame=True).data
        >>> audit_split(X[:120], X[120:]).to_html()[:15]
        '<!DOCTYPE html>'
        """
        page = self._report.page()
        if path is not None:
            Path(path).write_text(page, encoding="utf-8")
        return page

    def to_dict(self) -> dict[str, Any]:
        """Give the audit as plain values that are valid JSON.

        Returns
        -------
        dict
            See :ref:`audit-format`.

        Examples
        --------
        >>> from sklearn.datasets import load_iris
        >>> from sklearn_splitdiag import audit_split
        >>> X = load_iris(as_frame=True).data
        >>> stored = audit_split(X[:120], X[120:]).to_dict()
        >>> stored["format_version"], stored["passed"]
        (2, False)
        """
        return {
            "format_version": 2,
            "passed": self.passed,
            "pvalue": self.pvalue,
            "alpha": self.alpha,
            "n_simulations": self._n_simulations,
            "n_train": self.n_train,
            "n_test": self.n_test,
            "checks": dict(self._check_pvalues),
            "findings": plain(self.findings.to_dict("records")),
            "flagged_columns": plain(self.flagged_columns),
            "influential_rows": plain(self.influential_rows),
            "notes": list(self.notes),
            "sound": self.sound,
            "leaks": None if self.leaks is None else self.leaks.to_dict(),
            "tolerance": self._tolerance,
            "entries": plain(self._report.entries),
        }

    def plot(self, *, ax: Any = None) -> Any:
        """Draw each check's adjusted p-value against `alpha`, with the column blamed.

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
        # Each entry's own column comes before those of the symptoms.
        leads = [entry["findings"][0] for entry in self._report.entries]
        columns: dict[str, dict[Any, None]] = {}
        for found in (*leads, *self.findings.to_dict("records")):
            if found["column"] is not None:
                columns.setdefault(found["check"], {})[found["column"]] = None
        pvalues = dict(self._check_pvalues)
        if "order" in columns:
            # It is stored under the distribution check, which may have its own finding.
            least_of = self.findings.groupby("check")["pvalue"].min()
            del pvalues["distribution"]
            pvalues |= least_of.filter(["order", "distribution"]).to_dict()
        least = 1 / (1 + self._n_simulations)
        ax = audit_plots.plot_checks(pd.Series(pvalues), columns, self.alpha, least, ax)
        title = verdict_title(self.passed, self.pvalue)
        if self.leaks is not None and self.leaks.found:
            kinds = ", ".join(dict.fromkeys(self.leaks.findings["kind"]))
            title = f"Not sound: the split leaks ({kinds})\n" + (
                f"Its sides look alike (p = {self.pvalue:.3g})"
                if self.passed
                else title
            )
        ax.set_title(title)
        return ax
