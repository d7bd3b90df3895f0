"""The result of auditing a score."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd

from ..._display.charts import interval_text
from ..._display.figures import plot_figure
from ..._display.report import Report
from ..._display.result import ResultWithPage
from ..._display.words import level
from ..._findings.figures import Figure, cells, intervals
from ..._findings.finding import Finding
from ..._leaks.result import Leaks
from ..report import name_findings
from .reliance import no_falls

# Words such as "reported", a score, and the ends of its interval or NaN.
Step = tuple[str, float, float, float]
# The table's figures, each with the ends of its interval.
_SHOWN = [
    *("score", "none", "none"),
    *("estimate", "low", "high"),
    *("difference", "difference_low", "difference_high"),
]


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class ScoreAudit(ResultWithPage):
    """A cross-validated score, the score to expect, and why they differ.

    It is returned by `audit_score`, and is not meant to be built by hand. Its truth
    value is `sound`. Signs are scikit-learn's, so errors are negative and higher is
    better. The single numbers are for the best model, on the first scoring.

    Attributes
    ----------
    score : float
        What ``cross_val_score(...).mean()`` gives; for a search, its ``best_score_``.
    estimate, low, high : float
        What the model, refitted on all rows, should score on new rows, and its
        interval. They are NaN if a leak cannot be closed from the table.
    sound : bool
        Whether the folds passed, no leak was found, and the table covers any
        ``X_new``: what a CI job should assert.
    passed : bool
        Whether ``pvalue > alpha``, and every fold has an honest score.
    pvalue : float
        The share of random folds that differ from their training rows as much.
    leaks : Leaks or None
        What the search for leaks found, or None if there was no search.
    findings : pandas.DataFrame
        What is wrong with the folds, as in an `Audit`.
    table : pandas.DataFrame
        A row for each ``model`` and ``scoring``, the best model first: ``score``,
        ``estimate``, ``low`` and ``high``, and the ``difference`` from the best model
        with ``difference_low`` and ``difference_high``.
    folds : pandas.DataFrame
        A row for each ``fold`` and ``model``: ``n_train``, ``n_test`` and the scores.
    relies_on : pandas.Series
        For up to eight leading columns, how far the reported score falls when that
        column is shuffled, largest first. A large fall is no leak, unless the column
        is not known when you predict. It is empty if X has no columns to shuffle.
    methods : str
        A paragraph for a paper, on the data, the folds, the checks and the interval.
    scoring : str
        The name of the first scoring.
    confidence, alpha : float
        As they were passed.
    notes : tuple of str
        What was assumed or left out.

    Examples
    --------
    >>> from sklearn.datasets import load_diabetes
    >>> from sklearn.linear_model import Ridge
    >>> from sklearn_splitdiag import audit_score
    >>> models = {"loose": Ridge(0.1), "tight": Ridge(100)}
    >>> report = audit_score(models, *load_diabetes(return_X_y=True), random_state=0)
    >>> report.table["model"].tolist()
    ['loose', 'tight']
    """

    score: float
    estimate: float
    low: float
    high: float
    passed: bool
    pvalue: float
    leaks: Leaks | None
    findings: pd.DataFrame
    table: pd.DataFrame
    folds: pd.DataFrame
    methods: str
    scoring: str
    confidence: float
    alpha: float
    notes: tuple[str, ...]
    # Those that no leak tells of.
    _findings: tuple[Finding, ...]
    # The metric, the rows that the estimate is for and the folds, in words.
    _metric: str
    _subject: str
    _description: str
    _were_compared: bool
    _steps: list[Step]
    # Why a leak cannot be closed, or nothing.
    _obstacle: str
    _lines: tuple[str, ...]
    _searches: list[dict[str, Any]]
    _new_rows: dict[str, Any] | None
    _covers_new_rows: bool
    # Whether closing a leak took other folds than those that were checked.
    _has_new_folds: bool
    _n_fits: int
    relies_on: pd.Series = field(default_factory=no_falls)

    def __setstate__(self, state: dict[str, Any]) -> None:
        # A default that is a Series cannot stand on the class.
        super().__setstate__({"relies_on": no_falls()} | state)

    @property
    def sound(self) -> bool:
        """Whether the folds passed, no leak was found, and `X_new` is covered."""
        is_clean = self.leaks is None or (self.leaks.is_complete and not self.leaks)
        return self.passed and is_clean and self._covers_new_rows and not self._obstacle

    def plot(self, *, ax: Any = None) -> Any:
        """Draw each step from the reported score to the one to expect.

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
        >>> from sklearn.linear_model import Ridge
        >>> from sklearn_splitdiag import audit_score
        >>> ax = audit_score(Ridge(), *load_diabetes(return_X_y=True)).plot()
        """
        title = self._headline().replace(". Expect ", ".\nExpect ")
        return plot_figure(self._figure(), ax, title)

    @property
    def _promises(self) -> bool:
        """Whether the estimate says anything about new rows."""
        are_fair = self.passed or self._has_new_folds
        return are_fair and self._covers_new_rows and not self._obstacle

    def _walk(self) -> list[Step]:
        """Give the steps, without those between that are too small to show."""
        texts = interval_text(np.array([step[1:] for step in self._steps]))
        *earlier, (label, value, low, high) = self._steps
        earlier = [
            s for k, s in enumerate(earlier) if not k or texts[k] != texts[k - 1]
        ]
        if label == f"for {self._subject}" and not (self._promises or self._obstacle):
            label = "by these folds, which may not hold"
        return [*earlier, (label, value, low, high)]

    def _step_texts(self) -> list[str]:
        return interval_text(np.array([step[1:] for step in self._walk()]))

    def _figure(self) -> Figure:
        interval = f"with its {level(self.confidence)} interval"
        title = f"From the reported score to the estimate, {interval}."
        rows = [(step[0].replace("`", "'"), *step[1:]) for step in self._walk()]
        table = self.table[self.table["scoring"] == self.scoring]
        if self._promises:
            rows += [
                (f"{row.model}, for comparison", row.estimate, row.low, row.high)
                for row in table.iloc[1:].itertuples()
            ]
        return intervals(title, rows, x_label=self._metric)

    def _faults(self) -> list[str]:
        faults = []
        if self.leaks:
            faults.append(
                f"the score leaks through {name_findings(self.leaks._findings)}"
            )
        if "early_stopping" in (kinds := {found.kind for found in self._findings}):
            faults.append("the model stops early on its test rows")
        elif "time" in kinds:
            faults.append("the folds train on their test rows' future")
        elif self.pvalue <= self.alpha:
            faults.append("the folds' test rows differ from their training rows")
        elif not self.passed:
            faults.append("some folds have no score")
        if not self._covers_new_rows:
            faults.append("the table does not cover the new rows")
        if self._obstacle:
            faults.append("this table cannot show the true score")
        return faults

    def _headline(self) -> str:
        expect = f"{self._metric} {self._step_texts()[-1]} for {self._subject}"
        if self.table["model"].nunique() > 1:
            expect += f" from the best model, {self.table['model'].iloc[0]}"
        is_conditional = self.leaks is not None and bool(self.leaks.conditions)
        expect += self._conditions() if is_conditional else "."
        if faults := ", and ".join(self._faults()):
            verdict = f"Not sound: {faults}."
            return f"{verdict} Expect {expect}" if self._promises else verdict
        if self.leaks is None:
            return f"The folds pass. If nothing leaks, expect {expect}"
        if not self.leaks.is_complete:
            return "Not shown to be sound: the search for leaks failed."
        return f"Expect {expect}" if is_conditional else f"Looks sound: expect {expect}"

    def _conditions(self) -> str:
        """End the headline with what must hold, and with the score if it does not."""
        assert self.leaks is not None
        others = [(score, np.nan, np.nan) for _, score in self.leaks._otherwise]
        texts = interval_text(np.array([*others, self._steps[-1][1:]]))
        cases = (
            f" {case[0].upper()}{case[1:]}, {text}."
            for (case, _), text in zip(self.leaks._otherwise, texts, strict=False)
        )
        return f", if {' and '.join(self.leaks.conditions)}.{''.join(cases)}"

    def _reading(self) -> Iterator[str]:
        steps = zip(self._step_texts(), self._walk(), strict=True)
        walk = "; ".join(f"{text} {label}" for text, (label, *_) in steps)
        basis = "That is scikit-learn's own score, from"
        if not self.sound or len(self._steps) > 2 or self.score != self.estimate:
            walk = walk.replace("not known reported", "NaN reported")
            yield f"{self._metric[0].upper()}{self._metric[1:]}: {walk}."
            basis = "The reported score is from"
        basis += f" {self._description}"
        if self._were_compared:
            verdict = "pass" if self.pvalue > self.alpha else "fail"
            basis += f", which {verdict} the audit (p = {self.pvalue:.3g})"
        is_clean = self.leaks is not None and self.leaks.is_complete and not self.leaks
        if is_clean and not (self._has_new_folds or self.leaks._harmless):  # type: ignore[union-attr]
            basis += ". No leak was found"
        ending = f"The interval is at {level(self.confidence)}."
        yield f"{basis}. {self._obstacle or ending}"
        yield from self._lines

    def _cells(self) -> Figure:
        best, rows = self.table["model"].iloc[0], []
        for scoring, part in self.table.groupby("scoring", sort=False):
            # One call, so that all of a scoring's figures have the same digits.
            figures = part.assign(none=np.nan)[_SHOWN].to_numpy(float)
            texts = np.reshape(interval_text(figures.reshape(-1, 3)), (-1, 3)).tolist()
            for row, (score, estimate, gap) in zip(
                part.itertuples(), texts, strict=True
            ):
                if row.model == best:
                    gap = ""
                elif row.difference_low <= 0 <= row.difference_high:
                    gap += ", too close to call"
                rows.append([row.model, scoring, score, estimate, gap])
        header = ["model", "scoring", "reported", "estimate", "against the best model"]
        width = len(header) if self.table["model"].nunique() > 1 else -1
        return cells("", header[:width], [row[:width] for row in rows])

    def _report(self) -> Report:
        return Report(
            headline=self._headline(),
            sound=self.sound,
            lines=list(self._reading()),
            figures=[self._figure()],
            tables=[self._cells()],
            prints_tables=len(self.table) > 1,
            findings=[*(self.leaks._findings if self.leaks else ()), *self._findings],
            sections={"Methods": self.methods},
            notes=self.notes,
        )

    def _to_dict(self) -> dict[str, Any]:
        names = "sound score estimate low high scoring confidence passed pvalue alpha"
        names += " table folds findings leaks methods notes"
        steps = [{"step": label, "value": value} for label, value, *_ in self._walk()]
        return {name: getattr(self, name) for name in names.split()} | {
            "steps": steps,
            "searches": self._searches,
            "new_rows": self._new_rows,
            "n_fits": self._n_fits,
            "relies_on": [
                {"column": name, "fall": fall} for name, fall in self.relies_on.items()
            ],
        }
