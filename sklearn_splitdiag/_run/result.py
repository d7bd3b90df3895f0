"""The result of auditing a run, and its words."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from .._display.charts import interval_text
from .._display.plots import plot_figure
from .._display.report import Report, ResultWithPage
from .._display.words import metric_words
from .._findings.figures import Figure, cells, intervals
from .._findings.finding import Finding
from .events import Score, grouped
from .faults import Fault

_COLUMNS = "file", "line", "model", "scoring", "score", "estimate", "low", "high"


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class RunAudit(ResultWithPage):
    """The scores that a run computed, what to expect instead, and the lines at fault.

    It is returned by the ``audit()`` of a `watch` and by ``%audit``, and is not meant
    to be built by hand. Its truth value is `sound`.

    Attributes
    ----------
    sound : bool
        Whether a score on held-out rows was seen, the audit is complete, and there is
        no finding.
    findings : pandas.DataFrame
        A row for each cause: ``kind``, ``file``, ``line`` and ``message``.
    scores : pandas.DataFrame
        A row for each score: ``file``, ``line``, ``model``, ``scoring`` and ``score``,
        then the ``estimate`` for new rows and its 95% interval, ``low`` to ``high``,
        all with the sign that the script got. They are NaN for a training score, and
        where a fault has no price.
    notes : tuple of str
        What was seen but does not count, and what could not be seen or priced.

    Examples
    --------
    >>> from sklearn.datasets import load_diabetes
    >>> from sklearn.linear_model import Ridge
    >>> from sklearn.model_selection import cross_val_score
    >>> from sklearn_splitdiag import watch
    >>> with watch() as run:
    ...     scores = cross_val_score(Ridge(0.1), *load_diabetes(return_X_y=True))
    >>> run.audit().scores[["model", "scoring"]].values.tolist()
    [['Ridge', 'r2']]
    """

    sound: bool
    findings: pd.DataFrame
    scores: pd.DataFrame
    notes: tuple[str, ...]
    _findings: tuple[Finding, ...]
    # The headline, and what follows it.
    _lines: tuple[str, ...]
    # The leading score and the table of all. There is none without a held-out score.
    _figures: tuple[Figure, ...]

    def plot(self, *, ax: Any = None) -> Any:
        """Draw the leading score beside the one to expect.

        Parameters
        ----------
        ax : matplotlib Axes, default=None
            Where to draw. By default, on a new figure.

        Returns
        -------
        matplotlib Axes

        Examples
        --------
        >>> from sklearn.metrics import r2_score
        >>> from sklearn_splitdiag import watch
        >>> with watch() as run:
        ...     score = r2_score([1, 2, 3, 5], [1, 3, 3, 4])
        >>> ax = run.audit().plot()
        """
        if not self._figures:
            raise ValueError("There is nothing to plot: no held-out score was seen.")
        return plot_figure(self._figures[0], ax, self._lines[0])

    def _report(self) -> Report:
        return Report(
            headline=self._lines[0],
            sound=self.sound,
            lines=self._lines[1:],
            figures=self._figures[:1],
            tables=self._figures[1:] if len(self.scores) > 1 else (),
            findings=self._findings,
            notes=self.notes,
        )

    def _to_dict(self) -> dict[str, Any]:
        names = "sound", "findings", "scores", "notes"
        return {name: getattr(self, name) for name in names}


def make_audit(
    scores: list[Score], lead: Score | None, faults: list[Fault], *texts: list[str]
) -> RunAudit:
    """`lead` is the score to quote. `texts` are lines after it, errors and notes."""
    lines, errors, notes = texts
    verdict = "The audit is incomplete" if errors else "Looks sound"
    opening, figures = ["No score on held-out rows was seen, so none is sound."], []
    if lead is not None:
        figures = _figures(scores, lead)
        own, expected = _texts(lead)
        ending = f"should expect {expected}"
        if np.isnan(lead.expected[0]):
            ending = "this run cannot show what to expect"
        best = f", the best of {lead.rivals:,} on those rows" * (lead.rivals > 1)
        unseen = "a model whose fit was not seen, and so not checked,"
        opening = [
            f"{'Not sound' if faults else verdict}: you print {_metric(lead)} {own}, "
            f"and {ending}.",
            f"That is the score of {lead.fit.name if lead.fit else unseen} at "
            f"{lead.place}{best}.",
        ]
    causes = [(f.kind, *f.place[:2], f.finding.message) for f in faults]
    names = ("neg_" * (s.sign != s.scorer.sign) + s.scoring for s in scores)
    table = [(*s.place[:2], s.model, next(names), *_signed(s, s.sign)) for s in scores]
    return RunAudit(
        sound=lead is not None and not errors and not faults,
        findings=pd.DataFrame(causes, columns=["kind", "file", "line", "message"]),
        scores=pd.DataFrame(table, columns=_COLUMNS),
        notes=tuple(dict.fromkeys(errors + notes)),
        _findings=tuple(replace(f.finding, code=f.place.source) for f in faults),
        _lines=(*opening, *dict.fromkeys(lines)),
        _figures=tuple(figures),
    )


def _signed(score: Score, sign: int) -> list[float]:
    estimate, *ends = score.expected
    return [sign * number for number in (score.value, estimate, *ends[::sign])]


def _steps(score: Score) -> list[Any]:
    value, *expected = _signed(score, score.scorer.sign)
    return [("printed", value, np.nan, np.nan), ("to expect", *expected)]


def _texts(score: Score) -> list[str]:
    return interval_text(np.array([step[1:] for step in _steps(score)]))


def _metric(score: Score) -> str:
    name, bracket, options = score.scoring.partition("(")
    words = metric_words(name)[0].replace("_", " ")
    return f"{words} ({options}" if bracket else words


def _figures(scores: list[Score], lead: Score) -> list[Figure]:
    """Draw the leading score, and list each line's best with the size of its loop."""
    rows = []
    for loop in grouped(scores, lambda s: (s.place, s.scoring)):
        best = max(loop, key=lambda s: (s is lead, s.expected[0] > -np.inf, s.value))
        own, expected = _texts(best)
        if len(loop) > 1:
            is_best = best.value == max(score.value for score in loop)
            own += f", {'the best' if is_best else 'one'} of {len(loop):,}"
        rows.append([best.place, best.model, _metric(best), own, expected])
    title = "The score to quote, with its 95% interval."
    table = cells("", ["where", "model", "metric", "printed", "to expect"], rows)
    return [intervals(title, _steps(lead), x_label=_metric(lead)), table]
