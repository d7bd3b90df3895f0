"""Gather the checks, the leaks and the scores into one `ScoreAudit`."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from ..._display.words import counted, metric_words, quote_columns, to_precision
from ..._leaks.closing import ClosedSplits
from ..._leaks.result import Leaks
from ..._leaks.search import check_leaks
from ..._scores.evaluation import Evaluation, describe_model
from ..._scores.meaning import shared_fields
from ..._scores.ranking import DIFFERENCES, ESTIMATES
from ..._scores.remarks import describe_rows, on_leaks
from ..._scores.segments import Segment
from ..result import findings_frame, not_told_by
from .folds import CheckedFolds
from .reliance import Reliance
from .result import ScoreAudit, Step

# Settings that a sentence can carry. `to_dict` has them all.
_NAMED_SETTINGS = 4
_KINDS = check_leaks(True)
# The splits with their leaks closed, or None if there is no leak.
Closed = ClosedSplits | None


def summarise(
    folds: CheckedFolds,
    leaks: Leaks | None,
    closed: Closed,
    reported: Evaluation,
    expected: Evaluation | None,
    reliance: Reliance,
    n_fits: int,
    by: list[Segment] | bool,
) -> ScoreAudit:
    """`expected` is on the folds without leaks, or None if there can be none."""
    final, checks = expected or reported, folds.checks
    ranking, table = final.ranking, final.ranking.table.copy()
    table["score"] = [*map(reported.reported, table["model"], table["scoring"])]
    if expected is None:
        table[ESTIMATES + DIFFERENCES] = np.nan
    best, metric = table.iloc[0], ranking.leader.tested.metric
    told = [f for f in (*reported.findings, *final.findings) if f.kind not in _KINDS]
    failures = list({found.message: found.detached() for found in told}.values())
    new_rows = final.new_rows if expected else None
    uncovered = [found.detached() for found in new_rows.findings] if new_rows else []
    findings = (*checks.findings, *failures, *uncovered)
    if leaks is not None:
        leaks = replace(
            leaks,
            score=float(best["score"]),
            score_without_leaks=float(best["estimate" if closed else "score"]),
            scoring=ranking.scoring,
            _metric=metric,
            _holds_for=closed.holds_for if closed else "",
        )
    subject, searches = _subject(folds, closed, final), _searches(final)
    notes = [*final.notes, *checks.notes, checks.caveat, reliance.note]
    notes += [checks.groups_note] if leaks is None else leaks.notes
    methods = _methods(folds, leaks, closed, final)
    return ScoreAudit(
        **best[["score", *ESTIMATES]].astype(float).to_dict(),
        passed=checks.passed and not failures,
        pvalue=checks.pvalue,
        leaks=leaks,
        findings=findings_frame(findings),
        table=table,
        folds=reported.folds,
        relies_on=reliance.falls,
        scoring=ranking.scoring,
        alpha=checks.alpha,
        _findings=tuple(not_told_by(leaks, findings)),
        _metric=metric,
        _subject=subject,
        _steps=_steps(reported, final, closed, subject, best),
        _description=folds.description,
        _were_compared=bool(checks.check_pvalues),
        _obstacle=closed.reason if closed else "",
        _lines=(
            *_search_lines(searches.get(ranking.best), final, bool(closed)),
            *(new_rows.lines if new_rows else ()),
            *_on_reliance(reliance, leaks, folds.splits[0].accepted),
        ),
        _searches=[*searches.values()],
        _new_rows=new_rows.summary if new_rows else None,
        _covers_new_rows=not uncovered,
        _has_new_folds=bool(closed and closed.moves_rows),
        _n_fits=n_fits,
        _metrics={s: e.tested.metric for s, e in ranking.entries[ranking.best].items()},
        **shared_fields(ranking, by, methods, notes, is_honest=bool(expected)),
    )


def _subject(folds: CheckedFolds, closed: Closed, run: Evaluation) -> str:
    """Name the rows that the estimate is for."""
    dataset, splits = folds.splits[0].dataset, run.request.splits
    names, subject = quote_columns(dataset.roles.get("groups") or ()), "new rows"
    are_forward = (len(split.train) and split.forward_time for split in splits)
    if run.new_rows:
        subject = run.new_rows.description
    elif closed and closed.holds_for:
        subject = closed.holds_for
    elif dataset.time is not None or all(are_forward):
        subject = "later rows"
    elif dataset.points is not None:
        subject = "new places"
    elif dataset.groups is not None:
        return f"new values of {names}" if names else "new groups"
    if dataset.groups is None or not splits[-1].forward_time:
        return subject
    # Forward folds keep no group out of training, unless it had yet to begin.
    codes, groups = dataset.groups[0], f"groups ({names})" if names else "groups"
    known = np.concatenate([np.isin(codes[s.test], codes[s.train]) for s in splits])
    if not known.any():
        return subject if "new" in subject else f"{subject} of new {groups}"
    share = " of" if known.mean() > 0.5 else ", some from"
    return f"{subject}{share} the same {groups}"


def _on_reliance(reliance: Reliance, leaks: Leaks | None, accepted: Any) -> list[str]:
    """Ask about the column that the score rests on, as only the user knows it."""
    if not reliance.is_clear:
        return []
    column, fall = next(reliance.falls.items())
    if leaks is not None and (
        any(column in found.columns for found in leaks._findings)
        or any(f"`{column}`" in condition for condition in leaks.conditions)
    ):
        return []
    question = "" if column in accepted else " Is it known when you predict?"
    return [
        f"The score relies most on `{column}`, and gets worse by "
        f"{to_precision([fall], fall)[0]} when that is shuffled.{question}"
    ]


def _steps(
    reported: Evaluation,
    final: Evaluation,
    closed: Closed,
    subject: str,
    best: pd.Series,
) -> list[Step]:
    """Walk from the reported score to the estimate, one cause at a time."""
    name, scoring = best["model"], best["scoring"]
    entry, fitted = reported.ranking.entries[name][scoring], reported.fitted[name]
    inside = "without the search's luck"
    if fitted.reads_y:
        inside = "with every step inside the folds"
    is_pooled = not fitted.is_nested and entry.tested.plain != entry.tested.score
    stages = {
        "on all test rows together": entry.tested.plain if is_pooled else best["score"],
        inside: entry.without_search,
        "without the luck of picking a model": entry.without_search - entry.optimism,
    }
    steps, last_value = {"reported": best["score"]}, best["score"]
    for label, value in stages.items():
        is_same = np.isclose(value, last_value, rtol=1e-9, atol=1e-12)
        if not (is_same or np.isnan(value)):
            steps[label] = last_value = value
    if closed and not closed.reason and final.new_rows:
        steps["without the leaks"] = final.ranking.leader.without_search
    if len(steps) == 1 or closed or final.new_rows:
        steps[f"for {subject}"] = best["estimate"]
    *before, last = steps
    estimate, low, high = map(float, best[ESTIMATES])
    earlier = [(label, float(steps[label]), np.nan, np.nan) for label in before]
    return [*earlier, (last, estimate, low, high)]


def _spelled(setting: dict[str, Any]) -> dict[str, Any]:
    """Spell a setting, as it may hold estimators that a result should not."""
    kept = bool | int | float | str | np.number | None
    return {k: v if isinstance(v, kept) else repr(v) for k, v in setting.items()}


def _searches(final: Evaluation) -> dict[Any, dict[str, Any]]:
    return {
        model: {
            "model": model,
            "n_settings": len(one.settings) + len(one.failures),
            "best": _spelled(one.settings[0]),
            "tied": [_spelled(one.settings[k]) for k in final.ranking.tied[model]],
        }
        for model, one in final.fitted.items()
        if one.settings
    }


def _in_words(setting: dict[str, Any]) -> str:
    return ", ".join(
        f"{name}={value:.4g}" if isinstance(value, float) else f"{name}={value}"
        for name, value in _spelled(setting).items()
    )


def _search_lines(search: Any, final: Evaluation, is_closed: bool) -> Iterator[str]:
    """Say which setting the best model's search takes, and which may be as good."""
    if search is None or search["n_settings"] == 1:
        return
    name, best = search["model"], _in_words(search["best"])
    leader = np.argmax([one.score for one in final.ranking.settings[name]])
    tied = [f"({_in_words(one)})" for one in search["tied"] if one != search["best"]]
    start = "Without the leak, the" if is_closed else "The"
    line = f"{start} best of {search['n_settings']:,} settings is {best}"
    if is_closed and leader:
        yield (
            f"The estimate is for the setting that the search picks, {best}. Without "
            f"the leak, {_in_words(final.fitted[name].settings[leader])} does better, "
            "so tune again."
        )
    elif tied:
        named = ", ".join(tied[:_NAMED_SETTINGS])
        if len(tied) > _NAMED_SETTINGS:
            named += f", and {len(tied) - _NAMED_SETTINGS:,} more"
        others = counted(len(tied), "other")
        yield f"{line}. It cannot be told apart from {others}: {named}."
    else:
        yield f"{line}, and it is clearly ahead."


def _methods(
    folds: CheckedFolds, leaks: Leaks | None, closed: Closed, final: Evaluation
) -> Iterator[str]:
    checks, model = folds.checks, final.fitted[final.ranking.best].model
    score = final.ranking.leader.tested
    rows, metric = describe_rows(score), metric_words(score.metric)[0]
    if model is None:
        yield f"Predictions for {rows} in {folds.description} were scored by {metric}."
    else:
        yield (
            f"The model ({describe_model(model)}) was cross-validated on {rows}, with "
            f"{folds.description}, and scored by {metric}."
        )
    if checks.compared_with:
        yield (
            f"The folds were compared with {checks.compared_with}, and "
            f"{'passed' if checks.passed else 'failed'} (p = {checks.pvalue:.3g}, "
            f"alpha = {checks.alpha:g})."
        )
    if folds.were_redrawn:
        yield "They replace an earlier draw that failed, before any model was fitted."
    yield from on_leaks(leaks, folds.splits[0].accepted)
    if closed and closed.reason:
        yield "The leaks could not be closed from the table, so there is no estimate."
        return
    if closed:
        yield (
            f"The estimate is from {counted(len(closed.splits), 'fold')} that were "
            "fitted again with the leaks closed."
        )
    yield from final.methods
    if final.new_rows:
        yield final.new_rows.methods
