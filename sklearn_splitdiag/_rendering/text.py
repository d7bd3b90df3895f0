"""Results in plain words. The library's own text is ASCII, for any console."""

import math
from collections.abc import Iterable
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from .._exceptions import quote

if TYPE_CHECKING:
    from .._results.audit import Audit
    from .._results.comparison import SplitterComparison
    from .._results.diagnosis import Diagnosis
    from .._results.performance import Performance

STATISTIC_NAMES = {"lambda": "Lambda", "ks": "KS"}
_PRINTED_FINDINGS = 10
_TIME_UNITS = {"days": 86_400, "hours": 3600, "minutes": 60}


def percent(share: float) -> str:
    """Give one decimal, or more where a share would otherwise read as none."""
    return f"{100 * share:.1g}%" if 0 < share < 0.0005 else f"{share:.1%}"


def number(value: float) -> str:
    return f"{value:,.0f}" if 1000 <= abs(value) < 1e15 else f"{value:.4g}"


def spell(kind: str, value: float) -> str:
    """Write a column's value. Dates are seconds since 1970, and durations seconds."""
    if kind == "date" and math.isfinite(value):
        moment = np.datetime_as_string(np.datetime64(round(value), "s"), unit="m")
        return str(moment).replace("T", " ").removesuffix(" 00:00")
    if kind == "duration":
        for unit, seconds in _TIME_UNITS.items():
            if abs(value) >= 2 * seconds:
                return f"{number(value / seconds)} {unit}"
        return f"{number(value)} seconds"
    # Years are such values, and need neither a comma nor rounding.
    return f"{value:.6g}" if 1000 <= abs(value) < 10_000 else number(value)


def _with_notes(lines: list[str], notes: Iterable[str]) -> str:
    return "\n".join([*lines, *(f"Note: {note}" for note in notes)])


def _worst_columns(distances: pd.Series) -> list[str]:
    worst = distances[distances > 0].nlargest(3)
    listed = ", ".join(f"{name!r} {value:.2g}" for name, value in worst.items())
    return [f"Columns that differ most, by KS distance: {listed}."] if listed else []


def describe_diagnosis(diagnosis: "Diagnosis") -> str:
    d, name = diagnosis, STATISTIC_NAMES[diagnosis.statistic_name]
    verdict = f"The split {'passes' if d.passed else 'fails'} the {name} test"
    if d.threshold == -np.inf:
        lines = [f"{verdict}, because groups are on both sides (p = {d.pvalue:.3g})."]
    else:
        lines = [
            f"{verdict} (p = {d.pvalue:.3g}, alpha = {d.alpha:g}).",
            f"{name} is {number(d.statistic)}, {'within' if d.passed else 'above'} the "
            f"threshold of {number(d.threshold)} set by {len(d.null_distribution):,} "
            f"random splits ({d.n_train:,} training and {d.n_test:,} test rows).",
        ]
    if d.statistic == np.inf:
        lines.append("Some column, or mix of columns, separates the two sides exactly.")
    lines += _worst_columns(d.column_distances)
    if d.performance is not None:
        lines.append(d.performance.reading)
    lines.append(
        "This test gives no reason to split again. audit_split checks for more faults."
        if d.passed
        else "Find the cause with audit_split, or draw a sound split with "
        "diagnosed_train_test_split."
    )
    return _with_notes(lines, d.notes)


def describe_shift(diagnosis: "Diagnosis") -> str:
    d = diagnosis
    return " ".join(
        [
            f"This batch of {d.n_test:,} rows differs from the training rows, by the "
            f"{STATISTIC_NAMES[d.statistic_name]} test (p = {d.pvalue:.3g}).",
            *_worst_columns(d.column_distances),
            "Find the cause with audit(), and leave ids out with columns=. Up to "
            f"{100 * d.alpha:g}% of honest batches are flagged too: lower alpha for "
            "fewer.",
        ]
    )


def read_performance(performance: "Performance") -> str:
    p = performance
    others = p.simulations["test_score"].dropna().to_numpy()
    if math.isnan(p.test_score) or not len(others):
        return "The fits failed, so this test score cannot be placed among others."
    sign = 1 if p.greater_is_better else -1
    beats = np.mean(sign * p.test_score > sign * others)
    trails = np.mean(sign * p.test_score < sign * others)
    place = (
        f"better than {beats:.0%}" if beats >= trails else f"worse than {trails:.0%}"
    )
    if not beats and not trails:
        place = "equal to all"
    median = np.sort(others)[len(others) // 2]
    reading = (
        f"This test score ({p.scoring} {number(p.test_score)}"
        f"{'' if p.greater_is_better else '; lower is better'}) is {place} of random "
        f"splits' ({len(others):,} refits, median {number(median)})."
    )
    if max(beats, trails) >= 0.95:
        effect = "flatters" if beats > trails else "understates"
        reading += f" It probably {effect} the model."
    return reading


def describe_performance(performance: "Performance") -> str:
    p = performance
    return f"{p.reading}\nThe training score is {number(p.train_score)}."


def comparison_headline(comparison: "SplitterComparison") -> str:
    passed = comparison.table["passed"]
    name = STATISTIC_NAMES[comparison.statistic_name]
    return f"Splits that pass the {name} test: {passed.sum()} of {len(passed)}."


def describe_comparison(comparison: "SplitterComparison") -> str:
    table = comparison.table.to_string(float_format=number)
    return _with_notes([comparison_headline(comparison), table], comparison.notes)


def audit_headline(audit: "Audit") -> str:
    verdict = "passes" if audit.passed else "fails"
    evidence = f"p = {audit.pvalue:.3g}, alpha = {audit.alpha:g}"
    return f"The split {verdict} the audit ({evidence})."


def audit_scope(audit: "Audit") -> str:
    return (
        f"{'Nothing stands out' if audit.passed else 'It stands out'} among "
        f"{audit._n_simulations:,} random splits ({audit.n_train:,} training and "
        f"{audit.n_test:,} test rows)."
    )


def audit_blame(audit: "Audit") -> str:
    flagged = audit.flagged_columns
    return f"Flagged columns, worst first: {quote(flagged, 8)}." if flagged else ""


def describe_audit(audit: "Audit") -> str:
    lines = [audit_headline(audit), audit_scope(audit)]
    lines += [
        f"{found.Index + 1}. [{found.check}, p = {found.pvalue:.3g}] {found.message}"
        for found in audit.findings.head(_PRINTED_FINDINGS).itertuples()
    ]
    if (more := len(audit.findings) - _PRINTED_FINDINGS) > 0:
        lines.append(f"{more:,} more are in .findings and in .to_html().")
        lines.append(audit_blame(audit))
    return _with_notes(lines, audit.notes)
