"""What the user must be told of scores, whoever made the predictions."""

from collections.abc import Hashable, Iterator
from typing import Any

import numpy as np
import pandas as pd

from .._display.words import counted, metric_words, number, quote_columns
from .._exceptions import quote
from .._findings.finding import NEGLIGIBLE_COST, Finding, name_findings
from .._leaks.result import Leaks
from .._table.containers import shape_of
from .intervals import FEW_ROWS, STEEP, Score
from .metrics import class_codes, classes_of
from .ranking import Ranking
from .uncertainty import tail_index

# An interval this lopsided is set by the rows that might be unseen.
_LOPSIDED = 4
# What the search for a kind can see, where its name says more or less than that.
_MARKS = {
    "column": "shared entities",
    "selection": "columns screened one by one",
    "target": "a restated target",
    "encoding": "encodings of the target",
}


def undefined(score: Score, scoring: str, subject: str) -> Iterator[Finding]:
    """Report folds that have no score, or are too small to be pooled."""
    sizes = score.predictions.sizes
    lacking = np.delete(sizes, score.defined)
    if score.is_spoilt_by_pooling:
        yield Finding(
            kind="undefined",
            title="Folds too small to rank their rows",
            harm=f"These folds cannot show the {scoring} of {subject}.",
            fact="Each fit gives less chance to the class that it is tested on, since "
            "it has fewer such rows to train on. Here that decides the ranking of all "
            "test rows together.",
            remedy="Use stratified folds, such as StratifiedKFold(5).",
        )
    elif lacking.max(initial=0) > 1:
        basis = "all test rows together" if score.pools else "the other folds"
        yield Finding(
            kind="undefined",
            title="Folds without a score",
            harm=f"The mean {scoring} is {score.score}, so the estimate is that of "
            f"{basis}.",
            fact=why_undefined(score),
            remedy="Use fewer folds, or a scoring that any rows have, such as "
            "'neg_brier_score'. If the rows are independent, shuffle and stratify.",
            size=lacking.sum() / sizes.sum(),
        )


def why_undefined(score: Score) -> str:
    count = len(score.scores) - len(score.defined)
    problem = next((fold.problem for fold in score.folds if fold.problem), "")
    cause = f". {problem}" if problem else ", as with one row or with one class"
    folds = counted(len(score.scores), "fold")
    return f"The scoring has no value in {count:,} of the {folds}{cause}."


def notes(ranking: Ranking) -> list[str]:
    """Give each distinct note once, with its models unless it holds for all."""
    names: dict[str, dict[Hashable, None]] = {}
    for name, entries in ranking.entries.items():
        for scoring, entry in entries.items():
            for text in _notes(entry.tested, scoring):
                names.setdefault(text, {})[name] = None
    return [
        text if len(own) == len(ranking.entries) else f"{quote(own)}: {text}"
        for text, own in names.items()
    ]


def _notes(score: Score, scoring: str) -> Iterator[str]:
    if score.is_spoilt_by_pooling:
        return
    if not np.isfinite(score.score):
        if np.delete(score.predictions.sizes, score.defined).max() == 1:
            yield (
                f"A fold of one row has no {scoring}, so the score is NaN, as in "
                "scikit-learn. The estimate is that of all test rows together."
            )
    elif score.plain != score.score:
        scoring, sign = metric_words(score.metric)
        yield (
            f"The folds are too small or too unlike for their mean {scoring} to hold "
            f"on new rows. It is {number(sign * score.score)}, and all test rows "
            f"together give {number(sign * score.plain)}, which is used."
        )
    if score.loss_of_refit < STEEP:
        yield (
            "For its many coefficients, the model has few rows, so it may do much "
            "better when it is fitted on all of them. The interval allows for that. "
            "More folds would narrow it."
        )
    units, predictions = score.units, score.predictions
    if len(units) == 1:
        yield (
            f"The test rows are a single {units.name.replace('s', '', 1)}, which "
            "cannot show how much the score varies. Hold out more."
        )
    elif not np.allclose(score.scores, score.score) and units is predictions.folds:
        yield (
            "The interval is wide, as the folds differ by more than chance. If the "
            "rows come in groups or in order of time, pass groups= or time=."
        )
    spread, extremes = score.uncertainty, score.measured.extremes
    most = max(spread.most_up, spread.most_down)
    is_lopsided = most**2 > _LOPSIDED * spread.variance
    is_heavy = tail_index(extremes[-len(predictions.rows) :]) > 0.5
    if extremes.any() and (is_lopsided or is_heavy):
        yield (
            "A few rows have far larger errors than the rest, and a sample cannot "
            "bound such a tail. The interval allows for worse ones, but may still be "
            "too short. Check those rows, or use a scoring that they sway less, such "
            "as 'neg_median_absolute_error'."
        )
    yield from _rare_class(score)


def _rare_class(score: Score) -> Iterator[str]:
    predictions, known = score.predictions, score.known
    # Where each row counts alike, a rare class has little weight in the score.
    if predictions.dataset.y is None or (known and not known.metric.is_by_class):
        return
    if known and known.y.sum(axis=0).min() >= FEW_ROWS * len(score.folds):
        return
    y = predictions.y[predictions.rows]
    if classes := classes_of(score.folds[0], y):
        counts = np.bincount(class_codes(y, classes), minlength=len(classes))
        if counts.min() < FEW_ROWS:
            yield (
                f"Class {classes[counts.argmin()]!r} has too few test rows to show how "
                f"the model does on it: {counts.min()}. Test more rows of it."
            )


def methods(ranking: Ranking) -> Iterator[str]:
    """Describe the estimate and its interval, in sentences for a paper."""
    score = ranking.leader.tested
    if score.plain != score.score and score.pools:
        yield "The estimate pools the predictions of all folds."
    n_settings = len(ranking.settings.get(ranking.best, ()))
    n_models = len(ranking.entries) - (ranking.reference is not None)
    picks = {"settings": n_settings, "models": n_models}
    if among := " and of ".join(f"{n:,} {what}" for what, n in picks.items() if n > 1):
        yield (
            f"The optimism of picking the best of {among} was removed by perturbing "
            "their scores, a first-order form of bootstrap bias correction "
            "(Tsamardinos et al. 2018)."
        )
    if len(ranking.entries) > 1:
        yield (
            f"The intervals of the paired differences among {quote(ranking.entries)} "
            "hold jointly (Bonferroni)."
        )
    shared = ", with an allowance for the training rows that the folds share"
    yield (
        f"The {100 * ranking.confidence:g}% interval comes from how far each test "
        "prediction moves the score (its influence value), and counts "
        f"{len(score.units):,} {score.units.name} as independent"
        f"{shared if len(score.folds) > 1 else ''}."
    )


def describe_rows(score: Score) -> str:
    """Count the rows, events, columns and groups that a score rests on."""
    predictions, classes = score.predictions, score.folds[0].classes
    dataset = predictions.dataset
    is_holdout = len(dataset.inputs.sizes) > 1
    rows = predictions.rows if is_holdout else np.arange(dataset.n_rows)
    words = counted(len(rows), "row" if dataset.weights is None else "weighted row")
    if isinstance(classes, np.ndarray) and dataset.y is not None:
        counts = pd.Series(predictions.y[rows, 0]).value_counts()
        events = f"{len(classes):,} classes, the rarest of {counts.min():,} rows"
        if len(counts) == 2:
            (usual, others), (rare, count) = counts.items()
            events = f"{counted(count, 'event')} of class {rare}, {others:,} of {usual}"
        words += f" ({events})"
    if predictions.has_X and len(shape := shape_of(dataset.inputs.X[0], "X")) > 1:
        words += f" of {counted(int(np.prod(shape[1:])), 'column')}"
    if dataset.groups is not None:
        words += f" in {counted(len(np.unique(dataset.groups[0][rows])), 'group')}"
    return words


def on_leaks(leaks: Leaks | None, accepted: list[Any]) -> Iterator[str]:
    """Say what was looked for, and what was assumed or could not be tested."""
    if leaks is None or not leaks.kinds:
        yield "Leaks were not looked for."
        return
    nothing = "none that matters" if leaks._harmless else "none"
    found = name_findings(leaks._findings) if leaks else nothing
    kinds = ", ".join(_MARKS.get(kind, kind.replace("_", " ")) for kind in leaks.kinds)
    yield (
        f"A search of the table for the marks of {counted(len(leaks.kinds), 'kind')} "
        f"of leak ({kinds}) found {found}. It cannot rule out what leaves no mark "
        "there, such as columns that a model chose on all rows, or that are known only "
        "later."
    )
    if not leaks.is_complete:
        yield "The search for other kinds failed."
    if leaks._harmless:
        yield (
            f"It showed {' and '.join(leaks._harmless)}, but closing that raised the "
            f"loss by under {NEGLIGIBLE_COST:.0%}."
        )
    if leaks.conditions:
        yield f"The estimate assumes that {' and '.join(leaks.conditions)}."
    if accepted:
        yield (
            f"The values of {quote_columns(accepted, len(accepted))} were taken to be "
            "known when predicting, and to recur."
        )
