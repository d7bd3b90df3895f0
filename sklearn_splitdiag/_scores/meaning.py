"""What a score means: against a baseline, by segment, and as probabilities."""

from collections.abc import Iterable, Iterator
from functools import cache
from importlib.metadata import version
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import expit, logit

from .._display.words import metric_words
from .._exceptions import ignoring_warnings
from .._findings.figures import Figure, chart, series
from .._table import containers
from .._table.model import Column
from .baseline import Guess, beats, find_guesses
from .intervals import Score
from .ranking import ESTIMATES, Ranking
from .segments import Segment, score_segments
from .uncertainty import Measured, Scale, Uncertainty

# A probability of 0 or 1 has no logit, and would rule the slope.
_LEAST_CHANCE = 1e-6
# Newton's method takes about six steps, unless the classes are parted perfectly.
_STEPS = 25
# Probabilities that are off by less than this share change no decision.
_NEGLIGIBLE = 0.1
_BINS = 10
_WORDS = {
    "slope": ("calibration slope", "extreme", "timid"),
    "ratio": ("ratio of observed to expected events", "high", "low"),
}


def shared_fields(
    ranking: Ranking,
    by: list[Segment] | bool,
    methods: Iterable[str],
    notes: Iterable[str],
    is_honest: bool,
) -> dict[str, Any]:
    """Give the fields of a `ScoreResult`, for the best model on the first scoring.

    They add to the caller's `methods` and `notes`. Leaky predictions beat no baseline.
    """
    leader, confidence = ranking.leader, ranking.confidence
    score, methods, notes = leader.tested, [*methods], [*notes]
    fields: dict[str, Any] = {"_figures": (figures := {})}
    guesses = [] if score.metric == "mean mark" else find_guesses(score)
    if guesses:
        best, luck = guesses[0].score, leader.optimism + leader.luck
        # It is averaged over the folds, or pooled, as the model's own score is.
        is_mean = score.plain == score.score and np.isfinite(best.score)
        fields["baseline"] = best.score if is_mean else best.centre
        fields["_guess"] = words = guesses[0].words
        methods.append(f"The model was compared row by row with {words}.")
        with ignoring_warnings():
            gains = (beats(score, guess, luck, confidence) for guess in guesses)
            fields["beats_baseline"] = all(gains) if is_honest else None
    if by:
        lacks_losses = score.predictions.dataset.y is None or score.values is None
        if score.pooled is None or (by is True and lacks_losses):
            notes.append(
                "There are no segments, since this scoring cannot be taken apart by "
                "rows. Choose one that needs only y and one kind of prediction."
            )
        else:
            fields["segments"] = score_segments(score, by, confidence, ranking.rng)
            methods.append(
                "Weak segments were sought among rules of one or two columns, against "
                "shuffled losses, and the optimism of that search was removed."
                if by is True
                else "The segments' differences hold jointly (Bonferroni)."
            )
    if score.predictions.is_forward and len(score.folds) > 1:
        figures["folds"] = _folds_over_time(score, guesses)
    if all(fold.chances is not None for fold in score.folds):
        fields["calibration"], figures["calibration"] = _calibrate(score, confidence)
        # Whoever scores labels reads no probability.
        if "predict" not in score.folds[0].responses:
            notes += _calibration_notes(fields["calibration"], _positive_class(score))
    return fields | {
        "confidence": confidence,
        "methods": " ".join([*methods, _software()]),
        "notes": tuple(dict.fromkeys(filter(None, notes))),
        "predictions": _predictions(ranking),
        "_is_searched": by is True,
        "_reference": [] if ranking.reference is None else [ranking.reference],
    }


@cache
def _software() -> str:
    ours, theirs = version("sklearn-splitdiag"), version("scikit-learn")
    return f"The software was sklearn-splitdiag {ours} with scikit-learn {theirs}."


def _folds_over_time(score: Score, guesses: list[Guess]) -> Figure:
    predictions = score.predictions
    time = predictions.dataset.time or Column("row", "number", predictions.time)
    words, sign = metric_words(score.metric)
    times = (time.values[split.test] + time.offset for split in predictions.splits)
    spans = np.array([(own.min(), own.max()) for own in times])
    middles, scores = spans.mean(axis=1), sign * score.scores
    pairs = zip(spans, scores, strict=True)
    layers = [series("", span, [value] * 2, style="line") for span, value in pairs]
    layers.append(series("each fold, over its test rows", middles, scores))
    for guess in guesses[:1]:
        label = f"baseline: {guess.words}"
        layers.append(series(label, middles, sign * guess.score.scores, role="mark"))
    title = "The folds over time"
    return chart(title, layers, x_kind=time.kind, x_label=str(time.name), y_label=words)


def _positive_class(score: Score) -> Any:
    """Give the class that the scoring names, or else the greater."""
    lesser, greater = score.folds[0].classes.tolist()
    named = score.folds[0].scorer.options.get("pos_label")
    return lesser if named == lesser else greater


def _calibrate(score: Score, confidence: float) -> tuple[pd.DataFrame, Figure]:
    """Hold each test row's chance of the positive class against its outcome."""
    predictions, label = score.predictions, _positive_class(score)
    rows, given = predictions.stacked, predictions.dataset.weights
    chances = np.concatenate([fold.chances for fold in score.folds]).astype(float)
    chances = chances if label == score.folds[0].classes[-1] else 1 - chances
    events = (predictions.y[rows, 0] == label).astype(float)
    weights = np.ones(len(rows)) if given is None else given[rows]

    def with_ends(value: float, influence: np.ndarray) -> list[float]:
        by_row = np.bincount(predictions.places, influence)
        measured = Measured(0, Scale(0, 1, is_share=True), by_row, np.zeros(0))
        found, reach = Uncertainty.of(measured, score.units), np.nan
        if np.isfinite(influence).all():
            reach = found.quantile(confidence) * found.error
        return [value, value - reach, value + reach]

    observed, expected = weights @ events, weights @ chances
    with np.errstate(all="ignore"):
        # The ratio's interval is laid on the log scale, as for a count.
        of_ratio = weights * (events / observed - chances / expected)
        ratio = np.exp(with_ends(np.log(observed / expected), of_ratio))
        slope = with_ends(*_slope(chances, events, weights))
    table = pd.DataFrame([slope, ratio], ["slope", "ratio"], ESTIMATES)
    # The figure has the share of events in each tenth of the rows, by their chances.
    bins = np.searchsorted(np.quantile(chances, np.arange(1, _BINS) / _BINS), chances)
    totals, *sums = (np.bincount(bins, weights * v) for v in (1, chances, events))
    said, seen = (own[totals > 0] / totals[totals > 0] for own in sums)
    ends = [0, max(said.max(), seen.max())]
    layers = [
        series("perfect", ends, ends, style="line", role="mark"),
        series("", said, seen, style="line"),
        series("each tenth of the rows", said, seen),
    ]
    title = "Do the probabilities mean what they say?"
    x_label = f"predicted probability of {label}"
    return table, chart(title, layers, x_label=x_label, y_label="observed share")


def _slope(chances: Any, events: Any, weights: Any) -> tuple[float, np.ndarray]:
    """Regress the outcome on the logit, and give each row's influence on that."""
    x = logit(chances.clip(_LEAST_CHANCE, 1 - _LEAST_CHANCE))
    X, terms = np.stack([np.ones(len(x)), x - x.mean()]), np.zeros(2)
    for _ in range(_STEPS if np.ptp(x) and np.ptp(events) else 0):
        fitted = expit(terms @ X)
        errors = weights * (events - fitted)
        inverse = np.linalg.pinv((X * (weights * fitted * (1 - fitted))) @ X.T)
        terms += (step := inverse @ (X @ errors))
        if np.abs(step).max() < 1e-3:
            return float(terms[1]), (inverse[1] @ X) * errors
    return np.nan, np.full(len(x), np.nan)


def _calibration_notes(table: pd.DataFrame, label: Any) -> Iterator[str]:
    if table.loc["slope", "high"] < 0:
        yield (
            "The probabilities run against y: the calibration slope is "
            f"{table.loc['slope', 'estimate']:.2f}, where 1 is right. They were read "
            f"as those of class {label!r}. If they are the other's, pass 1 - p."
        )
        return
    is_off = (table["high"] < 1 - _NEGLIGIBLE) | (table["low"] > 1 + _NEGLIGIBLE)
    faults = {}
    for row, value, low, high in table[is_off].itertuples():
        name, below, above = _WORDS[row]
        figure = f"the {name} is {value:.2f} ({low:.2f} to {high:.2f})"
        faults[f"too {above if low > 1 else below}"] = figure
    if faults:
        yield (
            f"The probabilities are {' and '.join(faults)}: "
            f"{', and '.join(faults.values())}, where 1 is right. Calibrate them, as "
            "CalibratedClassifierCV does, before you read them as risks."
        )


def _predictions(ranking: Ranking) -> pd.DataFrame:
    predictions = ranking.predictions
    dataset, order = predictions.dataset, np.argsort(predictions.stacked, kind="stable")
    rows, sizes = predictions.stacked[order], predictions.sizes
    # A holdout's test rows are all on its second side.
    labels = containers.row_labels(dataset.inputs.X[-1], "X")
    columns: dict[Any, Any] = {
        "row": labels[rows - (dataset.n_rows - len(labels))].to_flat_index(),
        "fold": np.arange(len(sizes)).repeat(sizes)[order],
    }
    has_y = dataset.y is not None and ranking.leader.tested.metric != "mean mark"
    columns |= _columns("y", predictions.y[rows]) if has_y else {"y": np.nan}
    for name in predictions.models:
        score = ranking.entries[name][ranking.scoring].tested
        key = f"model {name}" if name in ("row", "fold", "y") else name
        key = "prediction" if name is None else key
        chances: list[Any] = [fold.chances for fold in score.folds]
        reads_labels = "predict" in score.folds[0].responses
        if not reads_labels and all(own is not None for own in chances):
            columns[key] = np.concatenate(chances)[order]
        elif (values := score.values) is not None:
            columns |= _columns(key, values[order], score.folds[0].classes)
    return pd.DataFrame(columns, copy=False)


def _columns(name: Any, values: np.ndarray, classes: Any = None) -> dict[Any, Any]:
    if values.shape[1] == 1:
        return {name: values[:, 0]}
    is_by_class = isinstance(classes, np.ndarray) and len(classes) == values.shape[1]
    labels = classes if is_by_class else range(values.shape[1])
    return {f"{name}: {label}": values[:, k] for k, label in enumerate(labels)}
