"""Gather the checks, the leaks and the scores into one `ScoreAudit`."""

from collections.abc import Iterator
from dataclasses import replace
from importlib.metadata import version
from itertools import pairwise
from typing import Any

import numpy as np
import pandas as pd

from ..._display.names import quote_columns
from ..._display.words import counted
from ..._leaks.closing import ClosedSplits
from ..._leaks.result import Leaks
from ..._leaks.search import check_leaks
from ..._scores.folds import Evaluation
from ..report import name_findings, not_told_by
from ..tables import findings_frame
from .folds import CheckedFolds
from .result import ScoreAudit, Step

_ESTIMATES = ["estimate", "low", "high"]
_DIFFERENCES = ["difference", "difference_low", "difference_high"]
_STAGES = "score", "plain", "without_search", "without_choice"
_STEP_WORDS = (
    "on all test rows together",
    "without the search's luck",
    "without the luck of picking a model",
)
# Settings that a sentence can carry. `to_dict` has them all.
_NAMED_SETTINGS = 4
_KINDS = check_leaks(True)


def summarise(
    folds: CheckedFolds,
    leaks: Leaks | None,
    closed: ClosedSplits | None,
    reported: Evaluation,
    expected: Evaluation | None,
    confidence: float,
) -> ScoreAudit:
    """`expected` is on the folds without leaks, or None if there can be none."""
    final, checks = expected or reported, folds.checks
    table = _table(reported, expected)
    best = table.iloc[0]
    failures = [
        f for f in (*reported.findings, *final.findings) if f.kind not in _KINDS
    ]
    failures = list({found.message: found.detached() for found in failures}.values())
    new_rows = final.new_rows
    uncovered = [found.detached() for found in new_rows.findings] if new_rows else []
    findings = (*checks.findings, *failures, *uncovered)
    if leaks is not None:
        leaks = replace(
            leaks,
            score=float(best["score"]),
            score_without_leaks=float(best["estimate" if closed else "score"]),
            scoring=final.scoring,
            _holds_for=closed.holds_for if closed else "",
        )
    subject = _subject(folds, closed, final)
    notes = [
        *_unused_columns(closed, reported, final),
        *final.notes,
        *checks.notes,
        checks.caveat,
    ]
    notes += [checks.groups_note] if leaks is None else leaks.notes
    return ScoreAudit(
        score=float(best["score"]),
        estimate=float(best["estimate"]),
        low=float(best["low"]),
        high=float(best["high"]),
        passed=checks.passed and not failures,
        pvalue=checks.pvalue,
        leaks=leaks,
        findings=findings_frame(findings),
        table=table,
        folds=reported.folds,
        methods=" ".join(_methods(folds, leaks, closed, final)),
        scoring=final.scoring,
        confidence=confidence,
        alpha=checks.alpha,
        notes=tuple(dict.fromkeys(filter(None, notes))),
        _findings=tuple(not_told_by(leaks, findings)),
        _metric=final.metric,
        _subject=subject,
        _steps=_steps(reported, final, closed, subject, best),
        _description=folds.description,
        _were_compared=bool(checks.check_pvalues),
        _obstacle=closed.reason if closed else "",
        _lines=(
            *_search_lines(final, bool(closed)),
            *(new_rows.lines if new_rows else ()),
        ),
        _searches=_searches(final),
        _new_rows=new_rows.summary if new_rows else None,
        _covers_new_rows=not uncovered,
        _has_new_folds=bool(closed and closed.moves_rows),
        _n_fits=reported.n_fits + (final.n_fits if final is not reported else 0),
    )


def _unused_columns(
    closed: ClosedSplits | None, reported: Evaluation, final: Evaluation
) -> Iterator[str]:
    if closed and closed.blanked and final.folds.equals(reported.folds):
        yield (
            f"The scores are the same without {quote_columns(closed.blanked)}. If the "
            "model drops that anyway, drop it from X before the audit."
        )


def _table(reported: Evaluation, expected: Evaluation | None) -> pd.DataFrame:
    """Set scikit-learn's scores beside what is expected, best model first."""
    table = (expected or reported).table
    table = table[["model", "scoring", "score", *_ESTIMATES, *_DIFFERENCES]].copy()
    table["score"] = [
        _row(reported, model, scoring)["score"]
        for model, scoring in zip(table["model"], table["scoring"], strict=True)
    ]
    if expected is None:
        table[_ESTIMATES + _DIFFERENCES] = np.nan
    return table


def _row(evaluation: Evaluation, model: Any, scoring: str) -> dict[str, Any]:
    rows = evaluation.table.to_dict("records")
    return next(r for r in rows if (r["model"], r["scoring"]) == (model, scoring))


def _subject(
    folds: CheckedFolds, closed: ClosedSplits | None, final: Evaluation
) -> str:
    """Name the rows that the estimate is for."""
    dataset = folds.splits[0].dataset
    if final.new_rows:
        return final.new_rows.description
    if closed and closed.holds_for:
        return closed.holds_for
    if dataset.time is not None:
        return "later rows"
    if dataset.points is not None:
        return "new places"
    if dataset.groups is None:
        return "new rows"
    names = dataset.roles.get("groups")
    return f"new values of `{'`, `'.join(map(str, names))}`" if names else "new groups"


def _steps(
    reported: Evaluation,
    final: Evaluation,
    closed: ClosedSplits | None,
    subject: str,
    best: pd.Series,
) -> list[Step]:
    """Walk from the reported score to the estimate, one cause at a time."""
    row = _row(reported, final.best, final.scoring)
    steps = {"reported": row["score"]}
    words = list(_STEP_WORDS)
    if any(found.kind == "selection" for found in reported.findings):
        words[1] = "with every step inside the folds"
    for (earlier, later), label in zip(pairwise(_STAGES), words, strict=True):
        if not np.isclose(row[earlier], row[later], rtol=1e-9, atol=1e-12):
            steps[label] = row[later]
    if closed and final.new_rows:
        steps["without the leaks"] = final.headline["without_choice"]
    if len(steps) == 1 or closed or final.new_rows:
        steps[f"for {subject}"] = best["estimate"]
    *before, last = steps
    return [
        *((label, float(steps[label]), np.nan, np.nan) for label in before),
        (last, *(float(best[name]) for name in _ESTIMATES)),  # type: ignore[list-item]
    ]


def _spelled(setting: dict[str, Any]) -> dict[str, Any]:
    """Spell a setting, as it may hold estimators that a result should not."""
    kept = bool | int | float | str | np.number | None
    return {k: v if isinstance(v, kept) else repr(v) for k, v in setting.items()}


def _searches(final: Evaluation) -> list[dict[str, Any]]:
    return [
        {
            "model": model,
            "n_settings": final.n_settings[model],
            "best": _spelled(best),
            "tied": [_spelled(setting) for setting in final.tied_params[model]],
        }
        for model, best in final.best_params.items()
    ]


def _search_lines(final: Evaluation, is_closed: bool) -> Iterator[str]:
    def words(setting: dict[str, Any]) -> str:
        return ", ".join(
            f"{name}={value:.4g}" if isinstance(value, float) else f"{name}={value}"
            for name, value in setting.items()
        )

    for search in _searches(final):
        if search["model"] != final.best or search["n_settings"] == 1:
            continue
        if better := final.better_params.get(final.best):
            yield (
                f"The estimate is for the setting that the search picks, "
                f"{words(search['best'])}. Without the leak, {words(_spelled(better))} "
                "does better, so tune again."
            )
            continue
        line = (
            f"{'Without the leak, the' if is_closed else 'The'} best of "
            f"{search['n_settings']:,} settings is {words(search['best'])}"
        )
        tied = [words(each) for each in search["tied"] if each != search["best"]]
        if not tied:
            yield f"{line}, and it is clearly ahead."
            continue
        named = [f"({each})" for each in tied[:_NAMED_SETTINGS]]
        if len(tied) > len(named):
            named.append(f"and {len(tied) - len(named):,} more")
        yield (
            f"{line}. It cannot be told apart from {counted(len(tied), 'other')}: "
            f"{', '.join(named)}."
        )


def _methods(
    folds: CheckedFolds,
    leaks: Leaks | None,
    closed: ClosedSplits | None,
    final: Evaluation,
) -> Iterator[str]:
    dataset, checks = folds.splits[0].dataset, folds.checks
    rows = counted(dataset.n_rows, "row")
    if dataset.weights is not None:
        rows = f"{dataset.n_rows:,} weighted rows"
    if dataset.groups is not None:
        rows += f" in {counted(len(dataset.groups[1]), 'group')}"
    yield (
        f"The model ({final.description}) was cross-validated on {rows}, with "
        f"{folds.description}, and scored by {final.metric}."
    )
    if checks.compared_with:
        yield (
            f"The folds were compared with {checks.compared_with}, and "
            f"{'passed' if checks.passed else 'failed'} (p = {checks.pvalue:.3g}, "
            f"alpha = {checks.alpha:g})."
        )
    if folds.were_redrawn:
        yield "They replace an earlier draw that failed, before any model was fitted."
    if leaks is None:
        yield "Leaks were not looked for."
    else:
        found = name_findings(leaks._findings) if leaks else "none"
        kinds = ", ".join(leaks.kinds).replace("_", " ")
        yield (
            f"A search for {counted(len(leaks.kinds), 'kind')} of leak ({kinds}) "
            f"found {found}."
        )
    if closed and closed.reason:
        yield "The leaks could not be closed from the table, so there is no estimate."
    else:
        if closed:
            yield (
                f"The estimate is from {counted(len(closed.splits), 'fold')} that "
                "were fitted again with the leaks closed."
            )
        yield from final.methods
    if final.new_rows:
        yield (
            f"The estimate was adjusted to {final.new_rows.description} by a model of "
            "each row's loss, assuming that y given X is unchanged."
        )
    yield (
        f"The software was sklearn-splitdiag {version('sklearn-splitdiag')} with "
        f"scikit-learn {version('scikit-learn')}."
    )
