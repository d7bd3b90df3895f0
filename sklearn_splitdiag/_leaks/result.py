"""The result of a search for leaks."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import cycle
from typing import Any

import numpy as np
import pandas as pd

from .._display.plots import plot_leaks
from .._display.report import Report, Result
from .._display.words import counted, metric_words, number, shorten
from .._findings.figures import Figure, cells
from .._findings.finding import NEGLIGIBLE_COST, Finding
from .._schemes.split import Split
from .._table.dataset import Dataset
from .columns import Dummies, cell_text
from .kind import LeakSearch
from .rows import table_rows
from .snippets import Call, with_code

# What fits in a table of example rows, and in a title.
_SHOWN_COLUMNS, _NAME_LETTERS = 7, 40
# The kinds whose columns a user can vouch for.
_OF_COLUMNS = {"target", "encoding", "column", "time"}


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Leaks(Result):
    """What gives the test rows' answers away. Print it for a plain reading.

    It is returned by `find_leaks` and `trace_leaks` and held by the audits, and is not
    meant to be built by hand. Its truth value is `found`. It keeps some cells of the
    example rows, to show them.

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
        Rows go by the index of X, or else by position in the table passed.
    conditions : tuple of str
        What must be true of new rows for the score to hold, where the table cannot
        tell: "new rows come from the same 25 values of `hospital`". They are no
        findings, and each has a note with its evidence.
    score, score_without_leaks : float or None
        The estimator's score on this split, and with the leaks closed. They are None
        without an estimator, and equal if nothing was found. The second is NaN if the
        table cannot tell, and a note then says what to run again.
    scoring : str or None
        The name of that score.
    kinds : tuple of str
        The kinds that were judged. Without dates, "time" is not among them.
    is_complete : bool
        False if the search for some kind failed with an error, inside an audit.
    n_train, n_test : int or None
        The rows on each side, or their mean over folds. None after `trace_leaks`.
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
    n_train: int | None
    n_test: int | None
    notes: tuple[str, ...]
    conditions: tuple[str, ...] = ()
    is_complete: bool = True
    score: float | None = None
    score_without_leaks: float | None = None
    scoring: str | None = None
    _findings: tuple[Finding, ...] = ()
    _n_splits: int = 1
    # What the scores measure, which `scoring` may not say.
    _metric: str = ""
    # Whether some kind that applies could not be judged.
    _is_partial: bool = False
    # For whom `score_without_leaks` holds.
    _holds_for: str = ""
    # The score if a condition fails, as in ("without `vis`", 0.33).
    _otherwise: tuple[tuple[str, float], ...] = ()
    # The leaks that were measured to cost the model nothing, in words.
    _harmless: tuple[str, ...] = ()

    def __bool__(self) -> bool:
        return self.found

    def plot(self, *, ax: Any = None) -> Any:
        """Draw the evidence for the worst leak, or else the kinds that were judged.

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
        verdict = self._verdict().replace("`", "")
        if self.found and (worst := self._findings[0]).title:
            verdict += f": {worst.title[0].lower()}{worst.title[1:]}"
            if worst.columns:
                verdict += f" ({shorten(worst.column, _NAME_LETTERS)})"
        title = " ".join([f"{verdict}.", *self._price()])
        return plot_leaks(self._findings, self.kinds, title, ax)

    def _verdict(self) -> str:
        if self.found:
            return f"Found {counted(len(self.findings), 'leak')}"
        if not self.is_complete:
            return "The search for leaks failed, so a leak is not ruled out"
        verdict = "No leak found" + " that matters to this model" * bool(self._harmless)
        if self._is_partial:
            verdict += ", in a partial search"
        if self.conditions:
            verdict += f", if {' and '.join(self.conditions)}"
        return verdict

    def _price(self) -> list[str]:
        if self.score is None or self.score_without_leaks is None:
            return []
        metric, sign = metric_words(self._metric or self.scoring or "score")
        others = list(self._otherwise)
        if self.found and not math.isnan(self.score_without_leaks):
            rows = f"for {self._holds_for}" if self._holds_for else "without leaks"
            others.insert(0, (rows, self.score_without_leaks))
        cases = [("on this split", self.score), *others]
        scores = (f"{number(sign * score + 0.0)} {case}" for case, score in cases)
        return [f"The model's {metric} is {', and '.join(scores)}."]

    def _report(self) -> Report:
        sizes = ""
        if self.n_train is not None:
            folds = f"{self._n_splits:,} folds of " if self._n_splits > 1 else ""
            sizes = f" ({folds}{self.n_train:,} training and {self.n_test:,} test rows)"
        return Report(
            headline=f"{self._verdict()}{sizes}.",
            sound=not self.found if self.found or self.is_complete else None,
            lines=self._price(),
            findings=self._findings,
            notes=self.notes,
        )

    def _to_dict(self) -> dict[str, Any]:
        names = "found n_train n_test kinds findings pairs conditions is_complete"
        names += " scoring score score_without_leaks notes"
        plain = {name: getattr(self, name) for name in names.split()}
        otherwise = [{"case": words, "score": s} for words, s in self._otherwise]
        return plain | {"otherwise": otherwise}

    @classmethod
    def _migrate(cls, state: dict[str, Any], version: int) -> dict[str, Any]:
        """Release 0.2.0 kept one message for each finding, and its example rows."""
        state["_findings"] = [
            {
                "kind": found.kind,
                "columns": () if found.column is None else (found.column,),
                "size": found.share,
                "fact": found.message,
                "figures": (_stored_examples(pairs),) if pairs else (),
            }
            for found, pairs in zip(
                state["findings"].itertuples(), state.pop("_examples"), strict=True
            )
        ]
        always_judged = {"copies", "target", "near_copies", "column", "neighbours"}
        state["_is_partial"] = not always_judged <= set(state["kinds"])
        state["is_complete"] = not any(
            note.startswith("The search for leaks failed") for note in state["notes"]
        )
        return state


def _stored_examples(pairs: list[dict[str, Any]]) -> dict[str, Any]:
    lines = [
        [line[0][0], *(cell for _, *both in line for cell in both)]
        for line in zip(*(pair["cells"] for pair in pairs), strict=True)
    ]
    return _examples([label for pair in pairs for label in pair["rows"]], lines)


def make_leaks(
    search: LeakSearch, splits: Sequence[Split] = (), call: Call | None = None
) -> Leaks:
    """Keep what a search found, without the table. A trace of code has no splits."""
    findings, pairs, n_train, n_test = list(search.findings), [], None, None
    if splits:
        dataset = splits[0].dataset
        findings = with_code(map(_with_accept, findings), dataset, call)
        for place, each in enumerate(findings):
            if each.pairs is not None and len(each.pairs):
                findings[place] = _with_example_rows(each, dataset)
                labels = zip(*map(dataset.labels, each.pairs.T), strict=True)
                pairs += [(test, train, each.kind) for test, train in labels]
        sizes = [(len(split.train), len(split.test)) for split in splits]
        n_train, n_test = map(round, np.mean(sizes, axis=0).tolist())
    holdout = splits[0] if len(splits) == 1 else None
    lines = [(each.kind, each.column, each.size, each.message) for each in findings]
    names = ["kind", "column", "share", "message"]
    return Leaks(
        found=bool(findings),
        findings=pd.DataFrame(lines, columns=names, dtype=object).astype(
            {"share": float}
        ),
        pairs=pd.DataFrame(pairs, columns=["test_row", "train_row", "kind"]),
        kinds=tuple(search.kinds),
        n_train=n_train,
        n_test=n_test,
        notes=(
            *map(_condition_note, search.conditions),
            *map(_harmless_note, search.harmless),
            *search.notes,
        ),
        conditions=tuple(dict.fromkeys(each.condition for each in search.conditions)),
        _otherwise=tuple(search.otherwise),
        _harmless=tuple(each.name for each in search.harmless),
        is_complete=not search.failed,
        _findings=tuple(finding.detached(holdout) for finding in findings),
        _n_splits=len(splits),
        _is_partial=bool(search.skipped),
    )


def _with_accept(leak: Finding) -> Finding:
    """Add the remedy of vouching for the columns, where that would lift the leak."""
    if leak.kind not in _OF_COLUMNS or leak.rank(leak.columns) != "accepted":
        return leak
    names = list(leak.columns)
    accept = f"If new rows will have that advantage too, pass accept={names!r}."
    # A remedy that ends in a colon leads into its code.
    both = [leak.remedy, accept][:: -1 if leak.remedy.endswith(":") else 1]
    return replace(leak, remedy=" ".join(both).strip())


def _condition_note(leak: Finding) -> str:
    """Give a condition's evidence and remedies. Only findings have lines of code."""
    said = [leak.harm, leak.fact, _with_accept(leak).remedy]
    note, change = " ".join(filter(None, said)), leak.change
    if note.endswith(":"):
        note = f"{note[:-1]}."
    if change is not None and change.keywords and not change.setup:
        options = ", ".join(f"{k}={value}" for k, value in change.keywords.items())
        note += f" To audit that case, pass {options}."
    return note or f"The score holds only if {leak.condition}."


def _harmless_note(leak: Finding) -> str:
    remedy = f" {leak.remedy}" if leak.kind == "encoding" else ""
    return (
        f"The table shows {leak.name}, but closing that raises this model's "
        f"loss by under {NEGLIGIBLE_COST:.0%}. So it is not counted as a leak, though "
        f"another model may gain more from it. {leak.fact}{remedy}"
    )


def _with_example_rows(finding: Finding, dataset: Dataset) -> Finding:
    """Show a few columns of a finding's first pairs, the blamed column first."""
    rows, shown = dataset.derived(table_rows), np.asarray(finding.pairs)[:2].ravel()
    columns = [*rows.text, *rows.features]
    if rows.time is not None and all(c.name != rows.time.name for c in columns):
        columns.insert(0, rows.time)
    columns.sort(key=lambda column: column.name != finding.column)
    lines = [
        ["one-hot" if isinstance(c.name, Dummies) else shorten(c.name, _NAME_LETTERS)]
        + [cell_text(c, row) for row in shown]
        for c in (*columns[:_SHOWN_COLUMNS], *rows.targets[:2])
    ]
    figure = _examples(dataset.labels(shown), lines)
    return replace(finding, figures=(*finding.figures, figure))


def _examples(labels: list[Any], lines: list[list[Any]]) -> Figure:
    """Give the table of example rows, which come as a test and a training row each."""
    header = map("{} row {}".format, cycle(["test", "training"]), labels)
    return cells("Example rows", ["", *header], lines)
