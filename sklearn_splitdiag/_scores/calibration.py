"""Whether the probabilities of two classes mean what they say."""

from collections.abc import Iterator

import numpy as np
import pandas as pd
from scipy.special import expit, logit

from .._findings.figures import Figure, chart, series
from .intervals import Score
from .metrics import as_matrix
from .uncertainty import Measured, Scale, Uncertainty

# A probability of 0 or 1 has no logit, and would rule the slope.
_LEAST_CHANCE = 1e-6
# Newton's method takes about six steps, unless the classes are parted perfectly.
_STEPS = 25
# Probabilities that are off by less than this share change no decision.
_NEGLIGIBLE = 0.1
_BINS = 10


class Calibration:
    """The chance that each test row was given of the greater class, and its outcome."""

    def __init__(self, score: Score) -> None:
        self.score, predictions = score, score.predictions
        self.chances = np.concatenate([fold.chances for fold in score.folds]).astype(
            float
        )
        self.label = np.asarray(score.folds[0].classes).tolist()[-1]
        y = as_matrix(predictions.y_of(predictions.stacked))[:, 0]
        self.events, given = (
            (y == self.label).astype(float),
            predictions.dataset.weights,
        )
        self.weights = np.ones(len(y)) if given is None else given[predictions.stacked]

    def table(self, confidence: float) -> pd.DataFrame:
        observed, expected = self.weights @ self.events, self.weights @ self.chances
        with np.errstate(all="ignore"):
            # The ratio's interval is laid on the log scale, as for a count.
            of_ratio = self.weights * (self.events / observed - self.chances / expected)
            ratio = np.exp(
                self._ends(np.log(observed / expected), of_ratio, confidence)
            )
            slope = self._ends(*self._slope(), confidence)
        return pd.DataFrame(
            [slope, ratio], ["slope", "ratio"], ["estimate", "low", "high"]
        )

    def _ends(
        self, value: float, influence: np.ndarray, confidence: float
    ) -> list[float]:
        units, places = self.score.units, np.concatenate(self.score.predictions.places)
        measured = Measured(
            0, Scale(0, 1, is_share=True), np.bincount(places, influence), np.zeros(0)
        )
        found = Uncertainty.of(measured, units)
        reach = (
            found.quantile(confidence) * found.variance**0.5
            if np.isfinite(influence).all()
            else np.nan
        )
        return [value, value - reach, value + reach]

    def _slope(self) -> tuple[float, np.ndarray]:
        """Regress the outcome on the logit, and give each row's influence on that."""
        x = logit(self.chances.clip(_LEAST_CHANCE, 1 - _LEAST_CHANCE))
        X, terms = np.stack([np.ones(len(x)), x - x.mean()]), np.zeros(2)
        for _ in range(_STEPS if np.ptp(x) and np.ptp(self.events) else 0):
            fitted = expit(terms @ X)
            errors = self.weights * (self.events - fitted)
            inverse = np.linalg.pinv((X * (self.weights * fitted * (1 - fitted))) @ X.T)
            terms += (step := inverse @ (X @ errors))
            if np.abs(step).max() < 1e-3:
                return float(terms[1]), (inverse[1] @ X) * errors
        return np.nan, np.full(len(x), np.nan)

    def figure(self) -> Figure:
        """Draw the share of events in each tenth of the rows, by their chances."""
        edges = np.quantile(self.chances, np.arange(1, _BINS) / _BINS)
        bins = np.searchsorted(edges, self.chances)
        totals, *sums = (
            np.bincount(bins, self.weights * v) for v in (1, self.chances, self.events)
        )
        said, seen = (own[totals > 0] / totals[totals > 0] for own in sums)
        ends = [0, max(said.max(), seen.max())]
        layers = [
            series("perfect", ends, ends, style="line", role="mark"),
            series("", said, seen, style="line"),
            series("each tenth of the rows", said, seen),
        ]
        labels = {
            "x_label": f"predicted probability of {self.label}",
            "y_label": "observed share",
        }
        return chart("Do the probabilities mean what they say?", layers, **labels)


def calibration_notes(table: pd.DataFrame) -> Iterator[str]:
    if table.loc["slope", "high"] < 0:
        yield (
            "The probabilities run against y: the calibration slope is "
            f"{table.loc['slope', 'estimate']:.2f}, where 1 is right. Check that they "
            "are those of the positive class, and not of the other."
        )
        return
    words = {"slope": ("extreme", "timid"), "ratio": ("high", "low")}
    names = {
        "slope": "calibration slope",
        "ratio": "ratio of observed to expected events",
    }
    is_off = (table["high"] < 1 - _NEGLIGIBLE) | (table["low"] > 1 + _NEGLIGIBLE)
    faults = {}
    for name, value, low, high in table[is_off].itertuples():
        figure = f"{value:.2f} ({low:.2f} to {high:.2f})"
        faults[f"too {words[name][low > 1]}"] = f"the {names[name]} is {figure}"
    if faults:
        yield (
            f"The probabilities are {' and '.join(faults)}: "
            f"{', and '.join(faults.values())}, where 1 is right. Calibrate them, as "
            "CalibratedClassifierCV does, before you read them as risks."
        )
