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
from ..._scores.meaning import Meaning
from ..._scores.ranking import DIFFERENCES, ESTIMATES
from ..._scores.remarks import on_leaks
from ..._scores.segments import Segment
from ..report import not_told_by
from ..tables import findings_frame
from .folds import CheckedFolds
from .reliance import Reliance
from .result import ScoreAudit, Step

# Settings that a sentence can carry. `to_dict` has them all.
_NAMED_SETTINGS = 4
_KINDS = check_leaks(True)


def summarise(
    folds: CheckedFolds,
    leaks: Leaks | None,
    closed: ClosedSplits | None,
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
    best = table.iloc[0]
    failures = [
        f for f in (*reported.findings, *final.findings) if f.kind not in _KINDS
    ]
    failures = list({found.message: found.detached() for found in failures}.values())
    new_rows = final.new_rows if expected else None
    uncovered = [found.detached() for found in new_rows.findings] if new_rows else []
    findings = (*checks.findings, *failures, *uncovered)
    if leaks is not None:
        leaks = replace(
            leaks,
            score=float(best["score"]),
            score_without_leaks=float(best["estimate" if closed else "score"]),
            scoring=ranking.scoring,
            _metric=ranking.leader.tested.metric,
            _holds_for=closed.holds_for if closed else "",
        )
    meaning = Meaning(
        ranking, by, is_honest=expected is not None, has_X=final.request.X is not None
    )
    subject = _subject(folds, closed, final)
    notes = [
        *final.notes,
        *meaning.notes,
        *checks.notes,
        checks.caveat,
        reliance.note,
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
        relies_on=reliance.falls,
        methods=" ".join(_methods(folds, leaks, closed, final, meaning)),
        scoring=ranking.scoring,
        confidence=ranking.confidence,
        alpha=checks.alpha,
        notes=tuple(dict.fromkeys(filter(None, notes))),
        _findings=tuple(not_told_by(leaks, findings)),
        _metric=final.ranking.leader.tested.metric,
        _subject=subject,
        _steps=_steps(reported, final, closed, subject, best),
        _description=folds.description,
        _were_compared=bool(checks.check_pvalues),
        _obstacle=closed.reason if closed else "",
        _lines=(
            *_search_lines(final, bool(closed)),
            *(new_rows.lines if new_rows else ()),
            *_reliance_lines(reliance, leaks, folds.splits[0].accepted),
        ),
        _searches=_searches(final),
        _new_rows=new_rows.summary if new_rows else None,
        _covers_new_rows=not uncovered,
        _has_new_folds=bool(closed and closed.moves_rows),
        _n_fits=n_fits,
        _metrics={
            s: entry.tested.metric for s, entry in ranking.entries[ranking.best].items()
        },
        **meaning.fields(),
    )


def _subject(
    folds: CheckedFolds, closed: ClosedSplits | None, final: Evaluation
) -> str:
    """Name the rows that the estimate is for."""
    dataset, splits = folds.splits[0].dataset, final.request.splits
    names = dataset.roles.get("groups")
    subject = "new rows"
    if final.new_rows:
        subject = final.new_rows.description
    elif closed and closed.holds_for:
        subject = closed.holds_for
    elif dataset.time is not None or all(
        len(s.train) and s.forward_time for s in splits
    ):
        subject = "later rows"
    elif dataset.points is not None:
        subject = "new places"
    elif dataset.groups is not None:
        return f"new values of {quote_columns(names)}" if names else "new groups"
    if dataset.groups is None or not splits[-1].forward_time:
        return subject
    # Forward folds keep no group out of training, unless it had yet to begin.
    codes, groups = (
        dataset.groups[0],
        "groups" + f" ({quote_columns(names or ())})" * bool(names),
    )
    known = np.concatenate([np.isin(codes[s.test], codes[s.train]) for s in splits])
    if not known.any():
        return subject if "new" in subject else f"{subject} of new {groups}"
    return (
        f"{subject}{' of' if known.mean() > 0.5 else ', some from'} the same {groups}"
    )


def _reliance_lines(
    reliance: Reliance, leaks: Leaks | None, accepted: list[Any]
) -> Iterator[str]:
    """Ask about the column that the score rests on, as only the user knows it."""
    if not reliance.is_clear:
        return
    column, fall = reliance.falls.index[0], reliance.falls.iloc[0]
    is_told = leaks is not None and (
        any(column in found.columns for found in leaks._findings)
        or any(f"`{column}`" in condition for condition in leaks.conditions)
    )
    if not is_told:
        question = "" if column in accepted else " Is it known when you predict?"
        yield (
            f"The score relies most on `{column}`, and gets worse by "
            f"{to_precision([fall], fall)[0]} when that is shuffled.{question}"
        )


def _steps(
    reported: Evaluation,
    final: Evaluation,
    closed: ClosedSplits | None,
    subject: str,
    best: pd.Series,
) -> list[Step]:
    """Walk from the reported score to the estimate, one cause at a time."""
    name, scoring = best["model"], best["scoring"]
    entry, fitted = reported.ranking.entries[name][scoring], reported.fitted[name]
    table = reported.ranking.table
    row = table[
        (table["model"].map(lambda key: key == name)) & (table["scoring"] == scoring)
    ]
    of_choice = entry.expected - row["estimate"].iloc[0]
    inside = (
        "with every step inside the folds"
        if fitted.reads_y
        else "without the search's luck"
    )
    is_pooled = not fitted.is_nested and entry.tested.plain != entry.tested.score
    stages = {
        "on all test rows together": entry.tested.plain if is_pooled else best["score"],
        inside: entry.without_search,
        "without the luck of picking a model": entry.without_search - of_choice,
    }
    steps, last_value = {"reported": best["score"]}, best["score"]
    for label, value in stages.items():
        if not (
            np.isnan(value) or np.isclose(value, last_value, rtol=1e-9, atol=1e-12)
        ):
            steps[label] = last_value = value
    if closed and not closed.reason and final.new_rows:
        steps["without the leaks"] = final.ranking.leader.without_search
    if len(steps) == 1 or closed or final.new_rows:
        steps[f"for {subject}"] = best["estimate"]
    *before, last = steps
    return [
        *((label, float(steps[label]), np.nan, np.nan) for label in before),
        (last, *(float(best[name]) for name in ESTIMATES)),  # type: ignore[list-item]
    ]


def _spelled(setting: dict[str, Any]) -> dict[str, Any]:
    """Spell a setting, as it may hold estimators that a result should not."""
    kept = bool | int | float | str | np.number | None
    return {k: v if isinstance(v, kept) else repr(v) for k, v in setting.items()}


def _searches(final: Evaluation) -> list[dict[str, Any]]:
    return [
        {
            "model": model,
            "n_settings": len(one.settings) + len(one.failures),
            "best": _spelled(one.settings[0]),
            "tied": [_spelled(one.settings[k]) for k in final.ranking.tied[model]],
        }
        for model, one in final.fitted.items()
        if one.settings
    ]


def _search_lines(final: Evaluation, is_closed: bool) -> Iterator[str]:
    def words(setting: dict[str, Any]) -> str:
        return ", ".join(
            f"{name}={value:.4g}" if isinstance(value, float) else f"{name}={value}"
            for name, value in setting.items()
        )

    for search in _searches(final):
        if search["model"] != final.ranking.best or search["n_settings"] == 1:
            continue
        scores = [one.score for one in final.ranking.settings[search["model"]]]
        if is_closed and (leader := np.argmax(scores)):
            better = final.fitted[search["model"]].settings[leader]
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
    meaning: Meaning,
) -> Iterator[str]:
    checks, model = folds.checks, final.fitted[final.ranking.best].model
    rows, metric = meaning.describe_rows(), metric_words(meaning.score.metric)[0]
    if model is None:
        yield f"Predictions for {rows} ({folds.description}) were scored by {metric}."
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
    else:
        if closed:
            yield (
                f"The estimate is from {counted(len(closed.splits), 'fold')} that "
                "were fitted again with the leaks closed."
            )
        yield from final.methods
    if final.new_rows and not (closed and closed.reason):
        yield final.new_rows.methods
    yield from meaning.methods()
