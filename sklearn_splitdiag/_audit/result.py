"""The result of checking one split in every way."""

import math
import os
from dataclasses import dataclass
from html import escape
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from .._display import audit_plots, html
from .._display.profiles import Profile
from .._display.words import verdict_title, with_notes
from .._exceptions import quote
from .._storage import Stored

FORMAT_VERSION = 1
# What fits on a screen. The page has them all.
_PRINTED_FINDINGS = _NOTEBOOK_COLUMNS = 10


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Audit(Stored):
    """One verdict on a split, with what is wrong. Print it for a plain reading.

    It is returned by `audit_split` and `SplitDiagnostic.audit`, and is not meant to
    be built by hand.

    Attributes
    ----------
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

    def _headline(self) -> str:
        verdict = "passes" if self.passed else "fails"
        evidence = f"p = {self.pvalue:.3g}, alpha = {self.alpha:g}"
        return f"The split {verdict} the audit ({evidence})."

    def _scope(self) -> str:
        return (
            f"{'Nothing stands out' if self.passed else 'It stands out'} among "
            f"{self._n_simulations:,} random splits ({self.n_train:,} training and "
            f"{self.n_test:,} test rows)."
        )

    def _blame(self) -> str:
        flagged = self.flagged_columns
        return f"Flagged columns, worst first: {quote(flagged, 8)}." if flagged else ""

    def __repr__(self) -> str:
        lines = [self._headline(), self._scope()]
        lines += [
            f"{row.Index + 1}. [{row.check}, p = {row.pvalue:.3g}] {row.message}"
            for row in self.findings.head(_PRINTED_FINDINGS).itertuples()
        ]
        if (more := len(self.findings) - _PRINTED_FINDINGS) > 0:
            lines.append(f"{more:,} more are in .findings and in .to_html().")
            lines.append(self._blame())
        return with_notes(lines, self.notes)

    def _html(self, most: int | None) -> str:
        by_column: dict[object, list[str]] = {}
        for found in self.findings.itertuples():
            by_column.setdefault(found.column, []).append(_finding(found))
        profiles = {profile["name"]: profile for profile in self._profiles}
        parts = [
            f'<div class="verdict{"" if self.passed else " fails"}">'
            f"<h1>{self._headline()}</h1><p>{self._scope()}</p>"
            f"<p>{escape(self._blame())}</p></div>"
        ]
        for name, messages in list(by_column.items())[:most]:
            figure = html.figure(profiles[name]) if name in profiles else ""
            title = "Whole rows" if name is None else name
            parts.append(html.section(title, html.items(messages) + figure))
        if most is not None and len(by_column) > most:
            parts.append(f"<p>to_html() shows {len(by_column) - most:,} more.</p>")
        if not self.passed:
            rows = escape(", ".join(map(str, self.influential_rows)))
            parts.append(html.section("Test rows that add most to Λ", f"<p>{rows}</p>"))
        return "".join(parts) + html.notes(self.notes)

    def _repr_html_(self) -> str:
        return html.fragment(self._html(_NOTEBOOK_COLUMNS))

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
        page = html.page(
            f"Split audit: {'passed' if self.passed else 'failed'}", self._html(None)
        )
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
        (1, False)
        """
        return {
            "format_version": FORMAT_VERSION,
            "passed": self.passed,
            "pvalue": self.pvalue,
            "alpha": self.alpha,
            "n_simulations": self._n_simulations,
            "n_train": self.n_train,
            "n_test": self.n_test,
            "checks": dict(self._check_pvalues),
            "findings": [
                {key: _plain(value) for key, value in finding.items()}
                for finding in self.findings.to_dict("records")
            ],
            "flagged_columns": [_plain(name) for name in self.flagged_columns],
            "influential_rows": [_plain(label) for label in self.influential_rows],
            "notes": list(self.notes),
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
        blamed = self.findings.dropna(subset="column").drop_duplicates("check")
        columns = dict(zip(blamed["check"], blamed["column"], strict=True))
        pvalues = pd.Series(self._check_pvalues)
        if "order" in columns:
            pvalues = pvalues.rename({"distribution": "order"})
        least = 1 / (1 + self._n_simulations)
        ax = audit_plots.plot_checks(pvalues, columns, self.alpha, least, ax)
        ax.set_title(verdict_title(self.passed, self.pvalue))
        return ax


def _finding(found: pd.Series) -> str:
    label = f"{found.check}, p = {found.pvalue:.3g}"
    return f"{escape(found.message)} <small>({label})</small>"


def _plain(value: Any) -> Any:
    if isinstance(value, np.number | np.bool_):
        value = value.item()
    if isinstance(value, tuple):
        return [_plain(part) for part in value]
    if isinstance(value, float):
        return value if math.isfinite(value) else None
    return value if value is None or isinstance(value, int) else str(value)
