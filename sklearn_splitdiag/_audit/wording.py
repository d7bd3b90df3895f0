"""Put a resolved finding into the form that a result keeps: words, rows and figures.

In that form the symptoms are all of its checks' findings, the leading one first.
"""

import re
from collections.abc import Hashable, Iterable
from dataclasses import replace
from typing import Any

import numpy as np

from .._diagnosis.catalogue import exact_value
from .._display.profiles import profile
from .._display.words import percent, quote_columns
from .._findings.finding import Finding
from .._schemes.split import Split
from .contrast import difference, standard_error, z_score
from .explanation import cause_of, is_certain, marked_rows, members, size_of, step_of

# These causes show best in the column's own values, whichever check saw them.
_OF_ALL_VALUES = ("shift", "factor", "sign", "logarithm")
# As many as a reader will look up.
_NAMED_ROWS = 8
# In standard deviations: half of what is by convention a small effect.
_TINY = 0.1
# A rare level that grows by more than this ratio is no trifle, however few its rows.
_TINY_RATIO = 1.25
# Columns that get a note each, and classes that a note lists.
_NOTED = 5


def told(root: Finding, split: Split) -> Finding:
    """Word a finding that `explain` has let stand."""
    cause, marked = cause_of(root), marked_rows(root)
    if marked is not None and cause is None:
        marked = marked & (split.is_test == (difference(split, marked) > 0))
    head = replace(root, size=size_of(root))
    if not is_certain(root) and all(_is_tiny(each, split) for each in members(root)):
        head = replace(
            head,
            harm="This difference is real but tiny, and will hardly move the score.",
            remedy="Set tolerance=0.05 to let such differences pass.",
        )
    elif cause is not None:
        head = with_cause(head, cause)
    alike = {s.column: None for s in root.symptoms if step_of(s) == step_of(root) != ""}
    if others := [name for name in alike if name not in {root.column}]:
        head = replace(
            head, fact=f"{head.fact} The same goes for {quote_columns(others)}."
        )
    head = with_rows(head, marked, split)
    # A cause's sentence says all that these two checks do.
    is_repeated = head.cause is None or root.kind in ("spikes", "rounding")
    lead = replace(root, fact=head.fact if is_repeated else root.fact, symptoms=())
    return replace(head, symptoms=(lead, *root.symptoms))


def with_cause(found: Finding, cause: Finding) -> Finding:
    names = "cause", "title", "harm", "fact", "remedy"
    return replace(found, **{name: getattr(cause, name) for name in names})


def prefixed(words: str, found: Finding) -> Finding:
    """Say of which rows a kept finding holds."""
    lead, *others = found.symptoms
    if lead.fact == found.fact:
        lead = replace(lead, fact=words + lead.fact)
    return replace(found, fact=words + found.fact, symptoms=(lead, *others))


def with_rows(found: Finding, marked: np.ndarray | None, split: Split) -> Finding:
    """Name the first few of the marked rows, and keep the positions of all."""
    if marked is None:
        return found
    fact = found.fact
    for side, rows in (("Test", split.test), ("Training", split.train)):
        if len(rows := rows[marked[rows]]):
            labels = ", ".join(map(str, split.dataset.labels(rows[:_NAMED_ROWS])))
            n_more = len(rows) - _NAMED_ROWS
            more = f" and {n_more:,} more" if n_more > 0 else ""
            fact += f" {side} rows: {labels}{more}."
    return replace(found, fact=fact, rows=np.flatnonzero(marked))


def _is_tiny(found: Finding, split: Split) -> bool:
    scores = found.evidence.scores
    if abs(z_score(split, scores)) * standard_error(split) >= _TINY:
        return False
    if scores.dtype != bool:
        return True
    rarer = scores if scores.mean() < 0.5 else ~scores
    low, high = sorted(rarer[rows].mean() for rows in (split.test, split.train))
    return bool(high < _TINY_RATIO * low)


def kept(findings: Iterable[Finding], split: Split) -> tuple[Finding, ...]:
    """Give each flagged column one figure, and let go of the table."""
    drawn: set[Hashable] = set()
    results = []
    for found in findings:
        symptoms = found.symptoms or (found,)
        figures: list[Any] = []
        for each in symptoms:
            if each.column not in drawn and (each.columns or not figures):
                own = () if found.cause in _OF_ALL_VALUES else each.figures
                figures += own or _profiles(each, split)
                drawn.update(each.columns)
        symptoms = tuple(
            replace(each, fact=_with_terms(each.fact, split), figures=())
            for each in symptoms
        )
        fact = _with_terms(found.fact, split)
        found = replace(found, fact=fact, figures=tuple(figures), symptoms=symptoms)
        results.append(found.detached(split))
    return tuple(results)


def _profiles(found: Finding, split: Split) -> list[Any]:
    columns = map(split.dataset.table.column, found.columns)
    return [profile(column, split.train, split.test) for column in columns]


def _terms(split: Split) -> dict[int, str]:
    vectoriser = getattr(split.dataset.columns, "__self__", None)
    terms = {i: term for term, i in getattr(vectoriser, "vocabulary_", {}).items()}
    return terms if len(terms) <= len(split.dataset.table.names) else {}


def _with_terms(fact: str, split: Split) -> str:
    """Add the words to the positions, where `columns` is a vectoriser's method."""
    if not (terms := split.derived(_terms)):
        return fact
    return re.sub(r"`(\d+)`", lambda m: f"{m[0]} ({terms.get(int(m[1]))!r})", fact)


def excused_notes(
    excused: list[Finding], failing: list[Finding], tolerance: float
) -> list[str]:
    """Note the largest excused difference of each column that does not fail anyway."""
    failed = {found.column for found in failing}
    by_column: dict[Hashable, Finding] = {}
    for found in sorted(excused, key=lambda found: -found.size):
        if found.column not in failed:
            by_column.setdefault(found.column, found)
    largest = list(by_column.values())
    notes = [
        f"Within tolerance={tolerance:g}, at about {percent(found.size)} of rows: "
        f"{found.fact}"
        for found in largest[:_NOTED]
    ]
    if others := [found.column for found in largest[_NOTED:] if found.columns]:
        notes.append(
            f"Smaller differences are within tolerance too, in {quote_columns(others)}."
        )
    return notes


def untested_classes(split: Split) -> list[str]:
    """Name the classes that a side lacks, however often chance does that."""
    notes = []
    for column in split.dataset.table.targets:
        if not column.holds_classes:
            continue
        train, test = (np.unique(column.values[r]) for r in (split.train, split.test))
        for absent, side, outcome in (
            (np.setdiff1d(train, test), "test", "the score says nothing of"),
            (np.setdiff1d(test, train), "training", "no model can learn"),
        ):
            if names := [exact_value(column, v) for v in absent[~np.isnan(absent)]]:
                listed = ", ".join(names[:_NOTED])
                if len(names) > _NOTED:
                    listed += f" and {len(names) - _NOTED:,} more"
                notes.append(
                    f"No {side} row has `{column.name}` equal to {listed}, so "
                    f"{outcome} {'that class' if len(names) == 1 else 'those classes'}."
                    " Split with stratify=, or use cross-validation."
                )
    return notes[: 2 * _NOTED]
