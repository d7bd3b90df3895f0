"""The result of a search for leaks."""

import math
from dataclasses import dataclass, field
from html import escape
from itertools import cycle
from typing import Any

import pandas as pd

from .._display import html
from .._display.leak_plots import plot_leaks
from .._display.words import number, with_notes
from .._storage import Stored, plain

FORMAT_VERSION = 1
_TITLES = {
    "copies": "Copies",
    "near_copies": "Near copies",
    "column": "A shared entity",
    "neighbours": "Siblings",
    "time": "Shuffled time",
    "target": "A restated target",
}


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Leaks(Stored):
    """What gives the test rows' answers away. Print it for a plain reading.

    It is returned by `find_leaks` and held in ``Audit.leaks``, and is not meant to be
    built by hand. It keeps some cells of the example rows, to show them.

    Attributes
    ----------
    found : bool
        Whether there is any finding. False is an absence of evidence: see `notes`
        for what could not be judged.
    findings : pandas.DataFrame
        One row for each cause, worst first: ``kind``, ``column`` (or None), ``share``
        of test rows touched, and ``message``. See :ref:`leak-kinds`.
    pairs : pandas.DataFrame
        Up to ten examples of each finding: ``test_row``, ``train_row`` and ``kind``.
        Rows go by the index of X, or else by position in their side.
    score, score_without_leaks : float or None
        The estimator's score on this split, and with the leaks closed. They are None
        without an estimator, and equal if nothing was found.
    scoring : str or None
        The name of that score.
    kinds : tuple of str
        The kinds that were looked for. Without dates, "time" is not among them.
    n_train, n_test : int
        The rows on each side.
    notes : tuple of str
        What could not be judged, and what was seen but does not count.

    Examples
    --------
    >>> from sklearn.datasets import load_diabetes
    >>> from sklearn_splitdiag import find_leaks
    >>> X = load_diabetes(as_frame=True).data
    >>> leaks = find_leaks(X[:350], X[340:], random_state=0)
    >>> leaks.found, leaks.pairs.iloc[0].tolist()[2]
    (True, 'copies')
    """

    found: bool
    findings: pd.DataFrame
    pairs: pd.DataFrame
    kinds: tuple[str, ...]
    n_train: int
    n_test: int
    notes: tuple[str, ...]
    score: float | None = None
    score_without_leaks: float | None = None
    scoring: str | None = None
    # For each finding, a few pairs: their row labels, and some columns' cells in words.
    _examples: list[list[dict[str, Any]]] = field(default_factory=list)

    def __repr__(self) -> str:
        return with_notes(
            [_headline(self), *leak_lines(self), *_price(self)], self.notes
        )

    def _repr_html_(self) -> str:
        price = "".join(f"<p>{escape(line)}</p>" for line in _price(self))
        verdict = (
            f'<div class="verdict{" fails" * self.found}">'
            f"<h1>{_headline(self)}</h1>{price}</div>"
        )
        return html.fragment(verdict + leak_sections(self) + html.notes(self.notes))

    def to_dict(self) -> dict[str, Any]:
        """Give the result as plain values that are valid JSON.

        Returns
        -------
        dict
            See :ref:`leaks-format`.

        Examples
        --------
        >>> from sklearn.datasets import load_diabetes
        >>> from sklearn_splitdiag import find_leaks
        >>> X = load_diabetes().data
        >>> find_leaks(X[:350], X[340:]).to_dict()["findings"][0]["kind"]
        'copies'
        """
        return {
            "format_version": FORMAT_VERSION,
            "found": self.found,
            "n_train": self.n_train,
            "n_test": self.n_test,
            "kinds": list(self.kinds),
            "findings": _records(self.findings),
            "pairs": _records(self.pairs),
            "scoring": self.scoring,
            "score": plain(self.score),
            "score_without_leaks": plain(self.score_without_leaks),
            "notes": list(self.notes),
        }

    def plot(self, *, ax: Any = None) -> Any:
        """Draw the share of test rows that each kind of leak touches, and the price.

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
        >>> from sklearn_splitdiag import find_leaks
        >>> X = load_diabetes().data
        >>> ax = find_leaks(X[:350], X[340:]).plot()
        """
        found = self.findings[["kind", "column", "share"]].to_numpy().tolist()
        quiet = [kind for kind in self.kinds if kind not in set(self.findings["kind"])]
        title = "\n".join([_verdict(self), *_price(self)])
        return plot_leaks(found, quiet, title, ax)


def _records(frame: pd.DataFrame) -> list[dict[str, Any]]:
    return [
        {key: plain(value) for key, value in row.items()}
        for row in frame.to_dict("records")
    ]


def _verdict(leaks: Leaks) -> str:
    count = len(leaks.findings)
    if count:
        return f"Found {count} leak{'s' * (count > 1)}"
    # A table without dates has no time to leak.
    is_whole = {*leaks.kinds, "time"} == set(_TITLES)
    return "No leak found" if is_whole else "No leak found, in a partial search"


def _headline(leaks: Leaks) -> str:
    sizes = f"{leaks.n_train:,} training and {leaks.n_test:,} test rows"
    return f"{_verdict(leaks)} ({sizes})."


def _price(leaks: Leaks) -> list[str]:
    if leaks.score is None or leaks.score_without_leaks is None:
        return []
    metric = "" if leaks.scoring == "score" else f" ({leaks.scoring})"
    line = f"The model scores {number(leaks.score)}{metric} on this split"
    if leaks.found and not math.isnan(leaks.score_without_leaks):
        line += f", and {number(leaks.score_without_leaks)} without leaks"
    return [f"{line}."]


def leak_lines(leaks: Leaks) -> list[str]:
    """Give one numbered line of text for each finding."""
    return [
        f"{place}. [{found.kind}] {found.message}"
        for place, found in enumerate(leaks.findings.itertuples(), 1)
    ]


def _line(tag: str, name: str, cells: list[str]) -> str:
    style = "text-align:left;vertical-align:top;padding:0 .5rem"
    rules = cycle([";border-left:1px solid #8886", ""])
    inner = "".join(
        f'<{tag} style="{style}{next(rules)}">{escape(c)}</{tag}>' for c in cells
    )
    return f'<tr><th style="{style}">{escape(name)}</th>{inner}</tr>'


def _table(pairs: list[dict[str, Any]]) -> str:
    """Set example pairs side by side, with a line for each column."""
    if not pairs:
        return ""
    heads = [
        f"{side} row {label}"
        for pair in pairs
        for side, label in zip(("test", "training"), pair["rows"], strict=True)
    ]
    lines = [
        _line("td", cells[0][0], [cell for _, *both in cells for cell in both])
        for cells in zip(*(pair["cells"] for pair in pairs), strict=True)
    ]
    style = "font-size:.8rem;border-collapse:collapse;overflow-wrap:break-word"
    return f'<table style="{style}">{_line("th", "", heads)}{"".join(lines)}</table>'


def leak_sections(leaks: Leaks) -> str:
    """Give one section of HTML for each finding, with example rows."""
    return "".join(
        html.section(
            f"Leak: {_TITLES[found.kind].lower()}"
            + ("" if found.column is None else f" ({found.column})"),
            html.items([escape(found.message)]) + _table(pairs),
        )
        for found, pairs in zip(
            leaks.findings.itertuples(), leaks._examples, strict=True
        )
    )
