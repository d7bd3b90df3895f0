"""Whether the probabilities of two classes mean what they say."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import expit, logit

from .._findings.figures import Figure, chart, series
from .intervals import Score
from .ranking import ESTIMATES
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


def calibrate(score: Score, confidence: float) -> tuple[pd.DataFrame, Figure]:
    """Hold each test row's chance of the greater class against its outcome."""
    predictions, label = score.predictions, score.folds[0].classes.tolist()[-1]
    rows, given = predictions.stacked, predictions.dataset.weights
    chances = np.concatenate([fold.chances for fold in score.folds]).astype(float)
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
    return table, _curve(chances, events, weights, label)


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


def _curve(chances: Any, events: Any, weights: Any, label: Any) -> Figure:
    """Draw the share of events in each tenth of the rows, by their chances."""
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
    return chart(title, layers, x_label=x_label, y_label="observed share")


def calibration_notes(table: pd.DataFrame) -> Iterator[str]:
    if table.loc["slope", "high"] < 0:
        yield (
            "The probabilities run against y: the calibration slope is "
            f"{table.loc['slope', 'estimate']:.2f}, where 1 is right. Check that they "
            "are those of the positive class, and not of the other."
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
