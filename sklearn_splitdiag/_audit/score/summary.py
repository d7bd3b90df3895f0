"""Gather the checks, the leaks and the scores into one `ScoreAudit`."""

from collections.abc import Iterator
from dataclasses import replace
from importlib.metadata import version
from typing import Any

import numpy as np
import pandas as pd

from ..._display.words import counted, quote_columns
from ..._leaks.closing import ClosedSplits
from ..._leaks.result import Leaks
from ..._leaks.search import check_leaks
from ..._scores.evaluation import Evaluation, describe_model
from ..._scores.ranking import DIFFERENCES, ESTIMATES
from ..report import name_findings, not_told_by
from ..tables import findings_frame
from .folds import CheckedFolds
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
    new_rows = final.new_rows
    uncovered = [found.detached() for found in new_rows.findings] if new_rows else []
    findings = (*checks.findings, *failures, *uncovered)
    if leaks is not None:
        leaks = replace(
            leaks,
            score=float(best["score"]),
            score_without_leaks=float(best["estimate" if closed else "score"]),
            scoring=ranking.scoring,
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
    if closed and final.new_rows:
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
) -> Iterator[str]:
    dataset, checks = folds.splits[0].dataset, folds.checks
    rows = counted(dataset.n_rows, "row")
    if dataset.weights is not None:
        rows = f"{dataset.n_rows:,} weighted rows"
    if dataset.groups is not None:
        rows += f" in {counted(len(dataset.groups[1]), 'group')}"
    yield (
        f"The model ({describe_model(final.fitted[final.ranking.best].model)}) was "
        f"cross-validated on {rows}, with {folds.description}, and scored by "
        f"{final.ranking.leader.tested.metric}."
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
