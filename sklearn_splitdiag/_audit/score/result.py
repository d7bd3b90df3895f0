"""The result of auditing a score."""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from typing import Any

import pandas as pd

from ..._display.report import Report
from ..._display.words import level, metric_words
from ..._findings.figures import Figure
from ..._findings.finding import name_findings
from ..._scores.result import ScoreResult
from .reliance import no_falls

# Words such as "reported", a score, and the ends of its interval or NaN.
Step = tuple[str, float, float, float]


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class ScoreAudit(ScoreResult):
    """A cross-validated score, the score to expect, and why they differ.

    It is returned by `audit_score` and `audit_predictions`, and is not meant to be
    built by hand. Its truth value is `sound`.
    Signs are scikit-learn's, so errors are negative and higher is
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
        ``estimate``, ``low`` and ``high``, and the ``difference`` from the reference
        with ``difference_low`` and ``difference_high``.
    folds : pandas.DataFrame
        A row for each ``fold`` and ``model``: ``n_train``, ``n_test`` and the scores.
    relies_on : pandas.Series
        For up to eight leading columns, how far the reported score falls when that
        column is shuffled, largest first. A large fall is no leak, unless the column
        is not known when you predict. It is empty if X has no columns to shuffle.
    baseline : float
        The score of the best guess without X, or NaN if the scoring allows none.
    beats_baseline : bool or None
        Whether the paired interval shows a gain. It does not change `sound`. It is None
        without a baseline or without an estimate.
    segments : pandas.DataFrame or None
        With ``by=``: each ``segment``, its ``rows``, ``score``, ``low`` and ``high``,
        and its ``difference`` from the other rows, with an interval.
    calibration : pandas.DataFrame or None
        For probabilities of two classes: the ``estimate``, ``low`` and ``high`` of the
        "slope", and of the "ratio" of observed to expected events. Both should be 1.
    predictions : pandas.DataFrame or None
        Each tested ``row``, its ``fold``, ``y`` and each model's outputs. This is your
        data, so it is neither pickled nor in `to_dict`.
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
    findings: pd.DataFrame
    table: pd.DataFrame
    folds: pd.DataFrame
    alpha: float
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
    # Each scoring's metric.
    _metrics: dict[str, str] | None = None
    relies_on: pd.Series = field(default_factory=no_falls)

    def __setstate__(self, state: dict[str, Any]) -> None:
        # A default that is a Series cannot stand on the class.
        super().__setstate__({"relies_on": no_falls()} | state)

    @property
    def sound(self) -> bool:
        """Whether the folds passed, no leak was found, and `X_new` is covered."""
        is_clean = self.leaks is None or (self.leaks.is_complete and not self.leaks)
        return self.passed and is_clean and self._covers_new_rows and not self._obstacle

    @property
    def _measure(self) -> str:
        return self._metric

    def _models(self) -> pd.DataFrame:
        return self.table[self.table["scoring"] == self.scoring].set_index("model")

    @property
    def _promises(self) -> bool:
        """Whether the estimate says anything about new rows."""
        are_fair = self.passed or self._has_new_folds
        return are_fair and self._covers_new_rows and not self._obstacle

    def _walk(self) -> tuple[list[Step], list[str]]:
        """Give the steps and their numbers, but for those too small to show."""
        texts = self._texts(*(step[1:] for step in self._steps))
        *earlier, (label, value, low, high) = self._steps
        kept = [k for k in range(len(earlier)) if not k or texts[k] != texts[k - 1]]
        if label == f"for {self._subject}" and not (self._promises or self._obstacle):
            label = "by these folds, which may not hold"
        steps = [*(earlier[k] for k in kept), (label, value, low, high)]
        return steps, [texts[k] for k in (*kept, -1)]

    def _figure(self) -> Figure:
        steps, texts = self._walk()
        rows = [(label.replace("`", "'"), *ends) for label, *ends in steps]
        if len(rows) > 1 and texts[-2] == texts[-1].split()[0]:
            # The estimate stands for an earlier step with the same number.
            del rows[-2]
        (best, *_), *others = self._model_rows()
        if others and self._promises:
            rows = [(f"{best}, {label}", *ends) for label, *ends in rows] + others
        return self._intervals("From the reported score to the one to expect", rows)

    def _faults(self) -> list[str]:
        faults = []
        if self.leaks:
            names = name_findings(self.leaks._findings)
            faults.append(f"the score leaks through {names}")
        if "early_stopping" in (kinds := {found.kind for found in self._findings}):
            faults.append("the model stops early on its test rows")
        elif "time" in kinds:
            faults.append("the folds train on their test rows' future")
        elif "column" in kinds:
            faults.append("groups are on both sides of the folds")
        elif self.pvalue <= self.alpha:
            faults.append("the folds' test rows differ from their training rows")
        elif not self.passed:
            faults.append("some folds have no score")
        if not self._covers_new_rows:
            faults.append("the table does not cover the new rows")
        if self._obstacle:
            source = "this table" if self._n_fits else "these predictions"
            faults.append(f"{source} cannot show the true {self._words}")
        return faults

    def _headline(self) -> str:
        leaks, models = self.leaks, self._models().index
        number, (words, sign) = self._walk()[1][-1], metric_words(self._metric)
        is_amount = sign < 0 or "mean" in words
        expect = f"a {words} of {number}" if is_amount else f"{words} {number}"
        expect += f" for {self._subject}"
        if len(models) > 1:
            role = "reference" if models[0] in self._reference else "best model"
            expect += f" from the {role}, {models[0]}"
        conditions = self._conditions()
        promise = f"{expect}{conditions or '.'}{self._ending()}"
        if faults := ", and ".join(self._faults()):
            return f"Not sound: {faults}." + f" Expect {promise}" * bool(self._promises)
        if leaks is None and not self._n_fits:
            promise = promise.replace(" for new rows", "", 1)
            return f"If these rows were new to the model, expect {promise}"
        if leaks is None:
            return f"The folds pass. If nothing leaks, expect {promise}"
        if not leaks.is_complete:
            return "Not shown to be sound: the search for leaks failed."
        if self.beats_baseline is False and not conditions:
            verdict, baseline = self._against_baseline()
            return (
                f"The score holds, but the model {verdict}: {expect}, against "
                f"{baseline}.{self._against_reference()}"
            )
        return f"Expect {promise}" if conditions else f"Looks sound: expect {promise}"

    def _conditions(self) -> str:
        """End the promise with what must hold, and with the score if it does not."""
        if self.leaks is None or not self.leaks.conditions:
            return ""
        cases = self.leaks._otherwise
        texts = self._texts(*(score for _, score in cases), self._steps[-1][1:])
        otherwise = "".join(
            f" {case[0].upper()}{case[1:]}, {text}."
            for (case, _), text in zip(cases, texts, strict=False)
        )
        return f", if {' and '.join(self.leaks.conditions)}.{otherwise}"

    def _reading(self) -> Iterator[str]:
        steps = zip(*self._walk(), strict=True)
        walk = "; ".join(f"{text} {label}" for (label, *_), text in steps)
        basis = "That is " + "scikit-learn's own score, " * bool(self._n_fits) + "from"
        if not self.sound or len(self._steps) > 2 or self.score != self.estimate:
            walk = walk.replace("not known reported", "NaN reported")
            yield f"{self._words[0].upper()}{self._words[1:]}: {walk}."
            basis = "The reported score is from"
        basis += f" {self._description}"
        if self._were_compared:
            verdict = "pass" if self.pvalue > self.alpha else "fail"
            basis += f", which {verdict} the audit (p = {self.pvalue:.3g})"
        leaks = None if self._has_new_folds else self.leaks
        if leaks is not None and leaks.is_complete and not (leaks or leaks._harmless):
            basis += ". No leak was found"
        ending = f"The interval is at {level(self.confidence)}."
        yield f"{basis}. {self._obstacle or ending}"
        yield from self._meaning()
        yield from self._lines

    def _report(self) -> Report:
        metrics = self._metrics or {self.scoring: self._metric}
        parts = {
            metrics.get(scoring, scoring): part.set_index("model")
            for scoring, part in self.table.groupby("scoring", sort=False)
        }
        models = [self._model_cells(parts)] if len(self.table) > 1 else []
        findings = [*(self.leaks._findings if self.leaks else ()), *self._findings]
        report = self._report_of(self._figure(), models, findings=findings)
        return replace(report, sound=self.sound, lines=list(self._reading()))

    def _to_dict(self) -> dict[str, Any]:
        names = "sound score estimate low high passed pvalue alpha table folds findings"
        steps = [{"step": step[0], "value": step[1]} for step in self._walk()[0]]
        falls = [{"column": k, "fall": fall} for k, fall in self.relies_on.items()]
        shared = self._values(names) | super()._to_dict()
        return shared | {
            "steps": steps,
            "searches": self._searches,
            "new_rows": self._new_rows,
            "n_fits": self._n_fits,
            "relies_on": falls,
        }
