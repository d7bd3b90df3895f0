"""What each pilot predicts for every row, having learnt from other training rows."""

from dataclasses import dataclass, replace

import numpy as np

from .models import BOOSTING, FOREST, KERNEL, LINEAR, NEIGHBOURS, Pilot, in_blocks

_TREES = FOREST, BOOSTING
# These are linear in y, so one fit serves y and the noise. Finer folds keep the linear
# pilot close to a linear model of all training rows, even where columns are many.
_SMOOTHERS = (
    replace(LINEAR, n_folds=20),
    # With balancing's 2,000 rows this took half the time, and it adds the least.
    replace(NEIGHBOURS, fits=(2, 10), training_rows=(200, 600)),
    KERNEL,
)


@dataclass(frozen=True, eq=False)
class Predictions:
    """Centred predictions, rows × targets × pilots, and one draw of their noise.

    `noise` is how they would change if the other rows' targets were drawn again.
    Leaving a training row out moves the mean away from it. That `lean` is kept apart,
    since it belongs in the row's own loss, but not in its rank among other rows.
    """

    values: np.ndarray
    noise: np.ndarray
    lean: np.ndarray

    def mirrored(self) -> "Predictions":
        """Turn the predictions for one of two classes into those for both."""
        return Predictions(*(np.hstack([-part, part]) for part in vars(self).values()))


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
    # Test rows are dealt into the folds too, and then not learnt from. So a row of
    # either side is predicted by as many fits, on as many rows.
    for offered, unseen in pilot.samples(units, rng):
        counts[unseen] += 1
        if len(seen := offered[is_train[offered]]):
            predict = pilot.fit(X[seen], y[seen] - y[seen].mean(axis=0), rng)
            for rows, predicted in in_blocks(predict, X, unseen):
                sums[rows] += predicted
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
) -> Predictions:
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
    return Predictions(
        np.dstack([*trees, *values]),
        np.dstack([*tree_noise, *noise]),
        _lean(y, units, is_train),
    )
