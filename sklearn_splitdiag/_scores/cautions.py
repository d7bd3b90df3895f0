"""The notes and warnings that say where an interval cannot be trusted."""

from collections.abc import Callable, Hashable, Mapping
from typing import Any

import numpy as np

from .._exceptions import quote, warn
from .assessing import Assessment, ByInfluence
from .holdout import Holdout

_LIMITS = (
    "No interval covers a leak (see find_leaks), or a model that was tuned on these "
    "test rows."
)
# With fewer rows, one of them moves its class's recall by over a tenth.
_FEW_OF_CLASS = 10
# Normal errors put 14% of the squared loss on the worst 2% of the rows. Nearly three
# times that is beyond chance, and is met on tables such as wages and prices.
_HEAVY = 0.4


def _carried(losses: np.ndarray, rows: str) -> str:
    count = min(-(-len(losses) // 50), 20)
    share = np.partition(losses, -count)[-count:].sum() / (losses.sum() or 1)
    # Among a handful of rows, one always carries much of the loss.
    if share <= max(_HEAVY, 12 / len(losses)):
        return ""
    verb = "carries" if count == 1 else "carry"
    return f"{count} of the {len(losses):,} {rows} {verb} {share:.0%} of the loss"


def _heavy_tail(found: Assessment) -> str:
    if not isinstance(found, ByInfluence) or found.metric.row_loss is None:
        return ""
    carried = _carried(
        np.add(*found.metric.row_loss(found.y[-len(found.output) :], found.output)),
        "test rows",
    )
    if not carried and (control := found.estimated.control) is not None:
        losses = np.add(*found.metric.row_loss(found.y, control))
        carried = _carried(losses, "rows on both sides")
    return carried


def _heavy_tails(assessed: Mapping[Hashable, Assessment]) -> list[str]:
    """Give one sentence for all models, since the same rows are mostly to blame."""
    found = {name: text for name in assessed if (text := _heavy_tail(assessed[name]))}
    if not found:
        return []
    name, example = next(iter(found.items()))
    if len(assessed) > 1:
        example = f"for {name!r}, {example}"
    return [
        f"A few rows carry the loss{f' of {quote(found)}' * (len(found) > 1)}: "
        f"{example}. Worse rows may not have been seen yet, so the interval may be too "
        "narrow. Check those rows, hold out more, or use a scoring that they sway less."
    ]


def _no_width(found: Assessment) -> str:
    return (
        "The score is the same on every part of the test rows, so the interval has no "
        "width. New rows may still differ."
    ) * (found.low == found.high)


def _rare_classes(holdout: Holdout) -> str:
    targets = holdout.targets
    counts = targets.test_counts
    rare = sorted(np.flatnonzero(counts < _FEW_OF_CLASS), key=counts.__getitem__)
    if not rare:
        return ""
    others = f" ({len(rare)} classes have under {_FEW_OF_CLASS})" * (len(rare) > 1)
    return (
        f"Class {targets.classes[rare[0]]!r} has too few test rows to show how the "
        f"model does on it: {counts[rare[0]]}{others}. The interval is rough. Hold out "
        "more rows, or cross-validate."
    )


def _by_text(
    assessed: Mapping[Hashable, Assessment], say: Callable[[Assessment], str]
) -> list[str]:
    """Give each distinct sentence once, with its models unless it holds for all."""
    names: dict[str, list[Hashable]] = {}
    for name, found in assessed.items():
        names.setdefault(say(found), []).append(name)
    return [
        text if len(own) == len(assessed) else f"{quote(own)}: {text}"
        for text, own in names.items()
        if text
    ]


def cautions(
    holdout: Holdout, assessed: Mapping[Hashable, Assessment], model: Any
) -> tuple[str, ...]:
    """Give a result's notes, and warn of those that call for action."""
    first = next(iter(assessed.values()))
    faults = _heavy_tails(assessed)
    if isinstance(first, ByInfluence):
        has_classes = first.metric.output != "amounts"
        by_class = first.metric.by_class
    else:
        has_classes = by_class = hasattr(model, "classes_")
    rare = [*filter(None, [_rare_classes(holdout)])] if has_classes else []
    # Where each row counts alike, a rare class has little weight in the score.
    for fault in (*faults, *(rare if by_class else [])):
        warn(fault)
    refusals = _by_text(
        assessed, lambda f: f.refusal and f"Not corrected: {f.refusal}."
    )
    widths = _by_text(assessed, _no_width)
    return (*refusals, *faults, *rare, *widths, *holdout.notes(), _LIMITS)
