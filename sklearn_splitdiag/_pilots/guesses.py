"""What the pilots predict for every row from other rows, and blends of that.

`pilots` is rows × columns × pilots. A blend turns them into one prediction.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse
from scipy.optimize import minimize, nnls
from scipy.special import log_softmax, softmax
from sklearn.feature_extraction.text import HashingVectorizer

from .._table.containers import as_columns
from .._table.dataset import Dataset
from .._table.model import Column
from .models import BOOSTING, FOREST, KERNEL, LINEAR, NEIGHBOURS, Pilot

Blend = Callable[[np.ndarray], np.ndarray]

# Texts are reduced to 64 components, which more buckets than this hardly change.
_BUCKETS = 2**14
# Keeps a blend's weights finite where the pilots separate the labels exactly.
_PENALTY = 0.003
# A few weights are well known from this many rows.
_BLEND_ROWS = 5000
_TREES = FOREST, BOOSTING
# These are linear in y, so one fit serves y and the noise. Finer folds keep the linear
# pilot close to a linear model of all training rows, even where columns are many.
_SMOOTHERS = (
    replace(LINEAR, n_folds=20),
    # With balancing's 2,000 rows this took half the time, and it adds the least.
    replace(NEIGHBOURS, fits=(2, 10), training_rows=(200, 600)),
    KERNEL,
)


def _words(X: Any) -> Any:
    hashing = HashingVectorizer(n_features=_BUCKETS, alternate_sign=False)
    columns = (pd.Series(cells).map(str) for _, cells in as_columns(X, "X"))
    return sparse.hstack([hashing.transform(texts) for texts in columns])


def unit_codes(dataset: Dataset) -> np.ndarray:
    """Number the groups, or else the rows. No pilot predicts one that it has seen."""
    return np.arange(dataset.n_rows) if dataset.groups is None else dataset.groups[0]


def pilot_features(dataset: Dataset) -> list[Column]:
    """Read X as a table or, where it is nothing but text, as its words."""
    table = dataset.table
    if table.text and not table.features:
        table = replace(dataset, columns=_words, use_target=False).table
    return table.features


@dataclass(frozen=True, eq=False)
class PilotPredictions:
    """Centred predictions, rows × targets × pilots, and one draw of their noise.

    `noise` is how they would change if the other rows' targets were drawn again.
    Leaving a training row out moves the mean away from it. That `lean` is kept apart,
    since it belongs in the row's own loss, but not in its rank among other rows.
    """

    values: np.ndarray
    noise: np.ndarray
    lean: np.ndarray

    def mirrored(self) -> "PilotPredictions":
        """Turn the predictions for one of two classes into those for both."""
        return PilotPredictions(
            *(np.hstack([-part, part]) for part in vars(self).values())
        )


def out_of_sample(
    pilot: Pilot,
    X: np.ndarray,
    y: np.ndarray,
    units: np.ndarray,
    is_train: np.ndarray,
    rng: np.random.Generator,
) -> np.ndarray:
    """Predict y less its mean, for each row from the training rows of other units."""
    sums, counts = np.zeros(y.shape), np.zeros((len(y), 1))
    for rows, predicted in pilot.predictions(X, y, units, rng, is_train):
        sums[rows] += predicted
        counts[rows] += 1
    return (sums / counts).astype(np.float32)


def _lean(y: np.ndarray, units: np.ndarray, is_train: np.ndarray) -> np.ndarray:
    """Give how far the mean of the training rows moves without each row's unit."""
    lean, units = np.zeros((*y.shape, 1), dtype=np.float32), units[is_train]
    others = len(units) - np.bincount(units)[units]
    for k, values in enumerate(y[is_train].T):
        own = np.bincount(units, values - values.mean())[units]
        lean[is_train, k, 0] = -own / others
    return lean


def predict_rows(
    X: np.ndarray,
    y: np.ndarray,
    units: np.ndarray,
    is_train: np.ndarray,
    rng: np.random.Generator,
) -> PilotPredictions:
    """Predict all rows from the training rows, but never from a row's own unit."""
    X = X.astype(np.float32, order="C")
    trees = [out_of_sample(pilot, X, y, units, is_train, rng) for pilot in _TREES]
    residuals = y - y.mean(axis=0) - np.mean(trees, axis=0)
    signs = rng.choice([-1.0, 1.0], units.max() + 1)[units, None]
    both = np.hstack([y, signs * residuals])
    fitted = [out_of_sample(p, X, both, units, is_train, rng) for p in _SMOOTHERS]
    values, noise = zip(*(np.hsplit(f, 2) for f in fitted), strict=True)
    # The trees' own noise would take a second fit. It measured about 1.2 times the
    # kernel's, on eleven tables.
    tree_noise = [1.2 * noise[-1]] * len(trees)
    return PilotPredictions(
        np.dstack([*trees, *values]),
        np.dstack([*tree_noise, *noise]),
        _lean(y, units, is_train),
    )


def blend_rows(n_rows: int) -> slice:
    return slice(0, n_rows, 1 + n_rows // _BLEND_ROWS)


def blend_scores(pilots: np.ndarray, scores: np.ndarray) -> Blend:
    """Blend by non-negative least squares, with the same weights in every column."""
    centre, mean = pilots.mean(axis=0, dtype=float), scores.mean(axis=0)
    centred = (pilots - centre).reshape(scores.size, -1)
    weights = nnls(centred, (scores - mean).ravel(), maxiter=1000)[0]
    return lambda rows: rows @ weights + (mean - centre @ weights)


def blend_numbers(pilots: np.ndarray, numbers: np.ndarray) -> Blend:
    """Blend each target on its own."""
    blends = [
        blend_scores(pilots[:, [k]], numbers[:, [k]]) for k in range(numbers.shape[1])
    ]
    return lambda rows: np.hstack([b(rows[:, [k]]) for k, b in enumerate(blends)])


def blend_chances(pilots: np.ndarray, chances: np.ndarray) -> Blend:
    """Blend on the logit scale, by the cross-entropy with the given chances.

    Given labels, which are chances of 0 and 1, it gives the chance of each label.
    """
    centre = pilots.mean(axis=0, dtype=float)
    spread = np.sqrt(np.square(pilots - centre).mean(axis=(0, 1)))
    spread[spread < 1e-9] = np.inf
    scaled, (n_rows, n_classes, n_pilots) = (pilots - centre) / spread, pilots.shape

    def cost(terms: np.ndarray) -> tuple[float, np.ndarray]:
        logs = log_softmax(scaled @ terms[:n_pilots] + terms[n_pilots:], axis=1)
        excess = np.exp(logs) - chances
        slopes = np.append(np.tensordot(excess, scaled, 2), excess.sum(axis=0))
        total = _PENALTY * terms @ terms / 2 - (chances * logs).sum()
        return total / n_rows, (slopes + _PENALTY * terms) / n_rows

    bounds = [(0, None)] * n_pilots + [(None, None)] * n_classes
    terms = minimize(cost, np.zeros(len(bounds)), jac=True, bounds=bounds).x
    weights = terms[:n_pilots] / spread
    offsets = terms[n_pilots:] - centre @ weights
    return lambda rows: softmax(rows @ weights + offsets, axis=1)
