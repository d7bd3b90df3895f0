"""The result of checking one split in every way."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from math import nan
from typing import Any

import pandas as pd

from .._diagnosis.catalogue import EARLIER_CUTS
from .._display.plots import plot_figure, titled
from .._display.report import Report, ResultWithPage
from .._findings.figures import intervals
from .._findings.finding import Finding, name_findings
from .._leaks.result import Leaks

# That of the dict, to which keys have only been added since.
_DICT_FORMAT = 2
# The kind of leak that says all that a check's finding does.
_TOLD_BY = {"copies": "copies", "groups": "column", "time": "time"}
_TYPES = {"check": str, "column": object, "effect": float, "pvalue": float}
# The fields of a finding that formats 1 and 2 kept, by their names then.
_STORED = {"check": "kind", "test_rows": "test_labels", "train_rows": "train_labels"}
_STORED |= {n: n for n in ("cause", "size", "effect", "pvalue", "fact", "remedy")}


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
        is_tight = leaks is None or (leaks.is_complete and not leaks.found)
        return self.passed and is_tight

    def _headline(self, findings: Sequence[Finding]) -> str:
        leaks, caveat = self.leaks, self._caveat
        differs = f"the audit found {name_findings(findings)}" if findings else ""
        if leaks is not None and leaks.found:
            leaking = f"the split leaks through {name_findings(leaks._findings)}"
            return f"Not sound: {', and '.join(filter(None, [leaking, differs]))}."
        if [found.cause for found in findings] == ["resampled"]:
            return (
                "The split fails the audit, but only as it must if the training rows "
                "were resampled."
            )
        if findings:
            return f"Not sound: {differs}."
        if leaks is not None and not leaks.is_complete:
            return "Not shown to be sound: the search for leaks failed."
        is_forward = self._compared_with == EARLIER_CUTS
        alike = "nothing changes suddenly" if is_forward else "the sides look alike"
        alike = "the sides could hardly be compared" if caveat else alike
        if leaks is None or not leaks.kinds:
            return f"The split passes the audit: {alike}. Leaks were not looked for."
        verdict = f", if {' and '.join(leaks.conditions)}" if leaks.conditions else ""
        link = "but" if caveat else "and"
        return f"Looks sound{verdict}: no leak was found, {link} {alike}."

    def _report(self) -> Report:
        leaks, findings = self.leaks, not_told_by(self.leaks, self._findings)
        tolerance = f", tolerance = {self._tolerance:g}" if self._tolerance else ""
        evidence = (
            f"The {self.n_train:,} training and {self.n_test:,} test rows differ "
            f"{'no more' if self.passed else 'more'} than is usual among "
            f"{self._compared_with} (p = {self.pvalue:.3g}, alpha = {self.alpha:g}"
            f"{tolerance})."
        )
        notes = [note for note in self.notes if note != self._caveat]
        return Report(
            headline=self._headline(findings),
            sound=self.sound,
            lines=[self._caveat if self.passed and self._caveat else evidence],
            findings=findings if leaks is None else [*leaks._findings, *findings],
            notes=notes if leaks is None else [*leaks.notes, *notes],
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
            "entries": list(map(_entry, self._findings)),
        }

    @classmethod
    def _migrate(cls, state: dict[str, Any], version: int) -> dict[str, Any]:
        """Format 2 kept entries beside the columns' profiles, and format 1 a frame."""

        def fields(old: dict[str, Any]) -> dict[str, Any]:
            return {new: old[name] for name, new in _STORED.items() if name in old}

        rows = state["findings"].rename(columns={"message": "fact"}).to_dict("records")
        undrawn = {profile["name"]: profile for profile in state.pop("_profiles")}
        state["_findings"] = []
        for entry in state.pop("_entries", None) or [{"findings": [r]} for r in rows]:
            own, figures = [], []
            for row in entry["findings"]:
                columns = () if row["column"] is None else (row["column"],)
                own.append(fields(row) | {"columns": columns})
                figures += [undrawn.pop(name) for name in columns if name in undrawn]
            parts = {"symptoms": own, "figures": tuple(figures)}
            state["_findings"].append(own[0] | fields(entry) | parts)
        random = f"{state['_n_simulations']:,} random splits"
        is_forward = state.pop("_is_forward", False)
        state["_compared_with"] = EARLIER_CUTS if is_forward else random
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
        pvalues = sorted(self._check_pvalues.items(), key=lambda pair: pair[1])
        rows = [(check, p, nan, nan) for check, p in pvalues or [("all", 1.0)]]
        label = "Each check's p-value (left of the dashes fails)"
        reference = f"alpha = {self.alpha:g}", self.alpha
        figure = intervals("", rows, x_label=label, reference=reference)
        return titled(plot_figure(figure, ax), title)


def not_told_by(leaks: Leaks | None, findings: Sequence[Finding]) -> list[Finding]:
    """Leave copies, shared groups and shuffled time to the leak that tells of them."""
    kinds = set() if leaks is None else set(leaks.findings["kind"])
    return [found for found in findings if _TOLD_BY.get(found.kind) not in kinds]


def _row(found: Finding, **words: str) -> dict[str, Any]:
    values = found.kind, found.column, found.effect, found.pvalue
    return dict(zip(_TYPES, values, strict=True)) | words


def findings_frame(findings: Iterable[Finding]) -> pd.DataFrame:
    """List every check's finding, by p-value."""
    rows, types = [], _TYPES | {"message": str}
    for found in findings:
        lead, *others = found.symptoms or (found,)
        detail = "" if lead.fact in found.fact else lead.fact
        said = [found.harm, found.fact, detail, found.remedy, found.code]
        rows.append(_row(lead, message=" ".join(filter(None, said))))
        reason = f"It goes with this: {found.fact}" if found.cause else found.remedy
        rows += [_row(each, message=f"{each.fact} {reason}") for each in others]
    rows.sort(key=lambda row: row["pvalue"])
    return pd.DataFrame(rows, columns=list(types), dtype=object).astype(types)


def _entry(found: Finding) -> dict[str, Any]:
    """Give a cause with its symptoms, as `to_dict` has them."""
    names = "cause", "column", "size", "harm", "fact", "remedy"
    return {name: getattr(found, name) for name in names} | {
        "test_rows": found.test_labels,
        "train_rows": found.train_labels,
        "findings": [_row(each, fact=each.fact) for each in found.symptoms or (found,)],
    }
