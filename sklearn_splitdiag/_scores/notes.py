"""What a holdout's result says beside its numbers."""

from collections.abc import Hashable, Mapping
from typing import Any

import numpy as np

from .._exceptions import quote, warn
from .._schemes.given import shared_group_rows
from .assessment import Assessment, ModelScore
from .influence.matrices import as_matrix, class_codes, classes_of

# With fewer rows, one of them moves its class's recall by over a tenth.
_FEW_OF_CLASS = 10
# An interval this lopsided is set by the rows that might be unseen.
_LOPSIDED = 4


def _heavy_tail(assessment: Assessment, found: ModelScore) -> str:
    if not found.measured.extremes.any():
        return ""
    uncertainty = assessment.uncertainty(found)
    if (
        max(uncertainty.most_up, uncertainty.most_down) ** 2
        <= _LOPSIDED * uncertainty.variance
    ):
        return ""
    return (
        "A few rows have far larger errors than the rest, so the interval allows for "
        "worse ones and is wide. Check those rows, or use a scoring that they sway "
        "less, such as 'neg_median_absolute_error'."
    )


def _rare_class(found: ModelScore) -> str:
    known, replay = found.rows.formulated, found.rows.replay
    # Where each row counts alike, a rare class has little weight in the score.
    if replay.y is None or (known and not known.metric.is_by_class):
        return ""
    if not (classes := classes_of(replay.outputs, y := as_matrix(replay.y))):
        return ""
    counts = np.bincount(class_codes(y, classes), minlength=len(classes))
    if counts.min() >= _FEW_OF_CLASS:
        return ""
    return (
        f"Class {classes[counts.argmin()]!r} has too few test rows to show how the "
        f"model does on it: {counts.min()}. Hold out more rows, or cross-validate with "
        "audit_score."
    )


def _of_models(
    assessment: Assessment, scores: Mapping[Hashable, ModelScore]
) -> list[str]:
    """Give each distinct note once, with its models unless it holds for all."""
    names: dict[str, list[Hashable]] = {}
    for name, found in scores.items():
        refusal = found.refusal and f"Not corrected: {found.refusal}."
        for text in (refusal, _heavy_tail(assessment, found), _rare_class(found)):
            names.setdefault(text, []).append(name)
    names.pop("", None)
    return [
        text if len(own) == len(scores) else f"{quote(own)}: {text}"
        for text, own in names.items()
    ]


def _of_split(assessment: Assessment) -> list[str]:
    split, leaks, notes = assessment.split, assessment.leaks, []
    for units in assessment.units(None):
        if len(units) == 1:
            notes.append(
                f"The test side is a single {units.name.replace('s', '', 1)}, which "
                "cannot show how much the score varies. Hold out more."
            )
            warn(notes[-1])
    if leaks is not None and leaks.found:
        return notes
    if differs := assessment.difference:
        notes.append(
            "The score holds only for rows like the test rows, which differ from the "
            f"training rows by far more than chance, most of all in {differs}. If that "
            "is not intended, audit_split names the cause."
        )
    if (time := split.dataset.time) is not None:
        last = time.values[split.train].max()
        if early := np.count_nonzero(time.values[split.test] < last):
            notes.append(
                f"{early:,} of the {len(split.test):,} test rows are older than the "
                "last training row, so the score may be too high for future rows. "
                "ForwardSplit holds out the latest."
            )
    elif shared := shared_group_rows(split)[0]:
        notes.append(
            f"Groups on both sides: {quote(shared)}. The score may be too high for new "
            "groups. Split with groups=, to keep each on one side."
        )
        warn(notes[-1])
    if leaks is None and assessment.kinds:
        notes.append(
            f"Leaks were not looked for, as X is no table ({assessment.unreadable}). "
            "Call find_leaks with columns=, a function that turns X into features."
        )
    elif leaks is not None and (leaks.conditions or not leaks.is_complete):
        notes += leaks.notes
    return notes


def shared_fields(
    assessment: Assessment, scores: Mapping[Hashable, ModelScore], subjects: list[str]
) -> dict[str, Any]:
    """Give the fields that `ScoreEstimate` and `ModelComparison` both have."""
    models = (found.model for found in scores.values())
    findings = assessment.findings(dict(zip(subjects, models, strict=True)))
    leaks, new = assessment.leaks, assessment.new_rows
    kinds = [units for units in assessment.units(None) if units.name != "rows"]
    return {
        "corrected": any(found.corrected for found in scores.values()),
        "confidence": assessment.confidence,
        "sound": not findings and (leaks is None or leaks.is_complete),
        "leaks": leaks,
        "notes": (*_of_models(assessment, scores), *_of_split(assessment)),
        "_findings": findings,
        "_sides_differ": bool(assessment.difference),
        "_units": " and ".join(f"{len(units):,} {units.name}" for units in kinds),
        "_new_rows": new
        and new.summary | {"name": new.description, "lines": new.lines},
    }
