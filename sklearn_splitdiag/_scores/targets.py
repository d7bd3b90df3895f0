"""Draw a plausible y for any row, from pilots that never saw that row."""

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


class ClassTargets:
    """Draws classes by the pilots' chances, at the rates that the tested rows have."""

    def __init__(self, pilots: Pilots, y: np.ndarray, tested: np.ndarray) -> None:
        chances = pilots.chances(y)
        # The other rows may have been resampled.
        counts = y[tested].sum(axis=0) + y.mean(axis=0)
        for _ in range(10):
            chances *= counts / np.maximum(chances[tested].sum(axis=0), 1e-12)
            chances /= chances.sum(axis=1, keepdims=True)
        self.cumulative = chances.cumsum(axis=1)[:, :-1]

    def draw(self, rows: np.ndarray, quantiles: np.ndarray) -> np.ndarray:
        return (self.cumulative[rows] < quantiles[:, None]).sum(axis=1)


class NumberTargets:
    """Draws the pilots' prediction, plus the error of a row that is about as hard."""

    def __init__(self, pilots: Pilots, y: np.ndarray) -> None:
        self.low, self.high, scale = y.min(axis=0), y.max(axis=0), y.std(axis=0)
        scale[scale == 0] = 1
        centres = pilots.numbers((y - y.mean(axis=0)) / scale)
        self.centres = centres * scale + y.mean(axis=0)
        errors = y - self.centres[: len(y)]
        sizes = np.abs(errors / scale).mean(axis=1, keepdims=True)
        # Errors often grow with the prediction, or with its distance from the middle.
        X = np.hstack([pilots.X, centres, np.abs(centres - np.median(centres, axis=0))])
        pilots = replace(pilots, X=X.astype(np.float32, order="C"))
        spread = pilots.numbers(sizes, (_LINEAR, _FOREST, _BOOSTING))
        least = max(np.quantile(spread, 0.02), sizes.mean() / 20, 1e-12)
        self.spread = np.maximum(spread, least)
        order = np.argsort(self.spread[: len(y), 0], kind="stable")
        self.errors = (errors / self.spread[: len(y)])[order]
        self.n_donors = max(int(_DONORS * len(y)), min(len(y), 30))
        places = np.searchsorted(self.spread[order, 0], self.spread[:, 0])
        self.first = np.clip(places - self.n_donors // 2, 0, len(y) - self.n_donors)

    def draw(self, rows: np.ndarray, quantiles: np.ndarray) -> np.ndarray:
        donors = self.first[rows] + (quantiles * self.n_donors).astype(np.intp)
        drawn = self.centres[rows] + self.spread[rows] * self.errors[donors]
        return np.clip(drawn, self.low, self.high)
