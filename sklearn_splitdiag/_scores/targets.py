"""Draw a plausible y for any row, from pilots that never saw that row."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from .._pilots.guesses import blend_chances, blend_numbers, blend_rows, out_of_sample
from .._pilots.models import BOOSTING, FOREST, KERNEL, LINEAR, Pilot

# Fewer fits than the correction's, since no difference between the sides is measured.
_LINEAR, _FOREST = replace(LINEAR, fits=(2, 5)), replace(FOREST, fits=(9, 30))
_BOOSTING = replace(BOOSTING, n_folds=5, fits=(2, 5))
_PILOTS = _LINEAR, _FOREST, _BOOSTING, replace(KERNEL, n_folds=4, fits=(2, 4))
# The share of the rows, nearest in spread, from which a row borrows its error.
_DONORS = 0.1
# A pilot's chance below this is noise, and its logarithm would be more so.
_LEAST_CHANCE = 0.01
# From rows and a quantile for each, their y.
Draw = Callable[[np.ndarray, np.ndarray], np.ndarray]


@dataclass(frozen=True, eq=False)
class Pilots:
    """The coded rows of the table and then the new ones, with their units."""

    X: np.ndarray
    units: np.ndarray
    rng: np.random.Generator

    def predict(self, y: np.ndarray, pilots: tuple[Pilot, ...] = _PILOTS) -> np.ndarray:
        """Learn the y of the first rows, and give all rows × columns × pilots."""
        is_known = np.arange(len(self.X)) < len(y)
        padded = np.pad(y, ((0, len(self.X) - len(y)), (0, 0)))
        fits = [
            out_of_sample(p, self.X, padded, self.units, is_known, self.rng)
            for p in pilots
        ]
        return np.dstack(fits) + y.mean(axis=0)[:, None]

    def chances(self, y: np.ndarray, pilots: tuple[Pilot, ...] = _PILOTS) -> np.ndarray:
        """Give each row's chance of each class, from indicators of the first rows'."""
        fits = self.predict(y[:, 1:] if y.shape[1] == 2 else y, pilots)
        if y.shape[1] == 2:
            fits = np.hstack([1 - fits, fits])
        least = np.minimum(_LEAST_CHANCE, y.mean(axis=0) / 5 + 1e-9)[:, None]
        inputs = np.dstack([fits, np.log(np.maximum(fits, least))])
        sample = blend_rows(len(y))
        return blend_chances(inputs[sample], y[sample])(inputs)

    def numbers(self, y: np.ndarray, pilots: tuple[Pilot, ...] = _PILOTS) -> np.ndarray:
        fits, sample = self.predict(y, pilots), blend_rows(len(y))
        return blend_numbers(fits[sample], y[sample])(fits)

    def odds(self, is_second: np.ndarray) -> np.ndarray:
        """Give how much likelier each row is among the second of two sets of rows."""
        y = np.column_stack([~is_second, is_second]).astype(float)
        chances = self.chances(y, (_LINEAR, _FOREST)) / y.mean(axis=0)
        return chances[:, 1] / np.maximum(chances[:, 0], 1e-9)


def drawing_classes(pilots: Pilots, y: np.ndarray, tested: np.ndarray) -> Draw:
    """Draw classes by the pilots' chances, at the rates that the tested rows have."""
    chances = pilots.chances(y)
    # The other rows may have been resampled.
    counts = y[tested].sum(axis=0) + y.mean(axis=0)
    for _ in range(10):
        chances *= counts / np.maximum(chances[tested].sum(axis=0), 1e-12)
        chances /= chances.sum(axis=1, keepdims=True)
    cumulative = chances.cumsum(axis=1)[:, :-1]
    return lambda rows, quantiles: (cumulative[rows] < quantiles[:, None]).sum(axis=1)


def drawing_numbers(pilots: Pilots, y: np.ndarray) -> Draw:
    """Draw the pilots' prediction, plus the error of a row that is about as hard."""
    scale = np.where(y.std(axis=0) == 0, 1, y.std(axis=0))
    standard = pilots.numbers((y - y.mean(axis=0)) / scale)
    centres = standard * scale + y.mean(axis=0)
    errors = y - centres[: len(y)]
    sizes = np.abs(errors / scale).mean(axis=1, keepdims=True)
    # Errors often grow with the prediction, or with its distance from the middle.
    X = np.hstack([pilots.X, standard, np.abs(standard - np.median(standard, axis=0))])
    pilots = replace(pilots, X=X.astype(np.float32, order="C"))
    spread = pilots.numbers(sizes, (_LINEAR, _FOREST, _BOOSTING))
    spread = spread.clip(max(np.quantile(spread, 0.02), sizes.mean() / 20, 1e-12))
    order = np.argsort(spread[: len(y), 0], kind="stable")
    errors = (errors / spread[: len(y)])[order]
    n_donors = max(int(_DONORS * len(y)), min(len(y), 30))
    places = np.searchsorted(spread[order, 0], spread[:, 0])
    first = np.clip(places - n_donors // 2, 0, len(y) - n_donors)

    def draw(rows: np.ndarray, quantiles: np.ndarray) -> np.ndarray:
        donors = first[rows] + (quantiles * n_donors).astype(np.intp)
        drawn = centres[rows] + spread[rows] * errors[donors]
        return np.clip(drawn, y.min(axis=0), y.max(axis=0))

    return draw
