"""How hard each row is to predict, by cheap models that never see that row."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy.linalg import solve
from sklearn.tree import DecisionTreeRegressor

from .._permutation.workers import Workers
from .._table.coding import code_columns
from .._table.model import Table
from .._table.reduction import N_COMPONENTS, leading_components

# Bounds the distances that are held at once.
_BLOCK_ROWS = 2048
# Past this many targets, one summed loss is easier to balance than one for each.
_SEPARATE_TARGETS = 8
# Between scikit-learn's default of 5 and what noisy classes need.
_NEIGHBOURS = 7
# Only enough to solve collinear tables: the pilot should fit as least squares does.
_RIDGE = 0.3
# Features tried at each node: more make better trees, and slower ones.
_TREE_FEATURES = 32

Predict = Callable[[np.ndarray], np.ndarray]


def _linear(X: np.ndarray, y: np.ndarray, rng: np.random.Generator) -> Predict:
    centre, mean = X.mean(axis=0), y.mean(axis=0)
    X = (X - centre).astype(float)
    slopes = solve(
        X.T @ X + _RIDGE * np.eye(X.shape[1]), X.T @ (y - mean), assume_a="pos"
    )
    slopes = slopes.astype(np.float32)
    return lambda rows: (rows - centre) @ slopes + mean


def _neighbours(X: np.ndarray, y: np.ndarray, rng: np.random.Generator) -> Predict:
    count = min(_NEIGHBOURS, len(X))
    half_norms = (X * X).sum(axis=1) / 2

    def predict(rows: np.ndarray) -> np.ndarray:
        nearest = np.argpartition(half_norms - rows @ X.T, count - 1, axis=1)
        return y[nearest[:, :count]].mean(axis=1)

    return predict


def _tree(X: np.ndarray, y: np.ndarray, rng: np.random.Generator) -> Predict:
    tree = DecisionTreeRegressor(
        min_samples_leaf=2,
        max_features=int(np.clip(X.shape[1] // 2, 1, _TREE_FEATURES)),
        random_state=int(rng.integers(2**31)),
    ).fit(X, y, check_input=False)
    return lambda rows: tree.predict(rows, check_input=False).reshape(len(rows), -1)


@dataclass(frozen=True)
class _Pilot:
    """A model, fitted many times on random parts of a table, fewer if it is large."""

    fit: Callable[[np.ndarray, np.ndarray, np.random.Generator], Predict]
    n_folds: int
    fits: tuple[int, int]
    training_rows: tuple[int, int]
    # A forest is scored by its mean prediction. Other fits are each a model.
    is_ensemble: bool = False

    def n_fits(self, n_rows: int) -> int:
        least, most = self.fits
        return int(np.clip(most * 2000 // n_rows, least, most))

    def samples(
        self, units: np.ndarray, rng: np.random.Generator
    ) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        """Yield rows to fit on, and the rows of all other units to score."""
        sizes, n_fits = np.bincount(units), self.n_fits(len(units))
        n_folds = min(self.n_folds, n_fits, len(sizes))
        most = int(np.clip(2**24 // len(units), *self.training_rows))
        for number in range(n_fits):
            if number % n_folds == 0:
                folds = np.array_split(rng.permutation(len(sizes)), n_folds)
            folds = [*folds[1:], folds[0]]
            offered = np.concatenate([fold[:most] for fold in folds[1:]])
            seen = np.zeros(len(sizes), dtype=bool)
            seen[offered[: np.searchsorted(sizes[offered].cumsum(), most) + 1]] = True
            seen = seen[units]
            yield rng.permutation(np.flatnonzero(seen))[:most], np.flatnonzero(~seen)


# Fits and rows trade time against noise in the losses. Set on the yardstick's tables.
_PILOTS = (
    _Pilot(_linear, n_folds=5, fits=(2, 20), training_rows=(10_000, 10_000)),
    _Pilot(_neighbours, n_folds=5, fits=(2, 20), training_rows=(200, 2000)),
    _Pilot(
        _tree,
        n_folds=3,
        fits=(9, 60),
        training_rows=(4000, 4000),
        is_ensemble=True,
    ),
)


def _targets(table: Table) -> tuple[np.ndarray, np.ndarray]:
    """Code y, and give the 0/1 matrix that sums its columns' losses by target."""
    coded = code_columns(table.targets, table.n_rows)
    y = coded.matrix
    if y.shape[1] > N_COMPONENTS:
        y = leading_components(y)
    elif 0 < len(set(coded.sources)) <= _SEPARATE_TARGETS:
        owners = pd.factorize(pd.Series(coded.sources, dtype=object))[0]
        return y, np.eye(owners.max() + 1)[owners]
    return y, np.ones((y.shape[1], 1))


def row_losses(
    table: Table, units: np.ndarray, rng: np.random.Generator, workers: Workers
) -> np.ndarray:
    """Give each row's squared loss, by the mean and by each pilot: rows × losses."""
    y, by_target = _targets(table)
    X = code_columns(table.features, table.n_rows).matrix.astype(np.float32, order="C")
    losses = [y**2 @ by_target]
    if not X.size or not y.size:
        return losses[0]
    bounds = y.min(axis=0), y.max(axis=0)
    total = sum(pilot.n_fits(len(y)) for pilot in _PILOTS)
    with workers.progress("Fitting pilot models", total) as bar:
        for pilot in _PILOTS:
            sums, counts = np.zeros(y.shape), np.zeros((len(y), 1))
            for seen, unseen in pilot.samples(units, rng):
                predict = pilot.fit(X[seen], y[seen], rng)
                for start in range(0, len(unseen), _BLOCK_ROWS):
                    rows = unseen[start : start + _BLOCK_ROWS]
                    predicted = predict(X.take(rows, axis=0))
                    errors = np.clip(predicted, *bounds) - y[rows]
                    sums[rows] += errors if pilot.is_ensemble else errors**2
                counts[unseen] += 1
                bar.update()
            mean = sums / counts
            losses.append((mean**2 if pilot.is_ensemble else mean) @ by_target)
    return np.hstack(losses)
