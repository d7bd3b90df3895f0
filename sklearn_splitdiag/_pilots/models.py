"""The pilots: cheap models of several kinds, and the rows that they are fitted on."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass

import numpy as np
from sklearn.tree import DecisionTreeRegressor

from .smooth import ridge_slopes

# Bounds the distances that are held at once.
_BLOCK_ROWS = 2048
# Between scikit-learn's default of 5 and what noisy classes need.
_NEIGHBOURS = 7
# Only enough to solve collinear tables: the pilot should fit as least squares does.
_RIDGE = 0.3
# Features tried at each node: more make better trees, and slower ones.
_TREE_FEATURES = 32
# With this penalty, kernel ridge is about as smooth as scikit-learn's default SVM.
_KERNEL_RIDGE = 0.7
# A few long steps end near where default boosting does, at a fifth of the cost.
_BOOSTING_STEPS, _BOOSTING_RATE = 12, 0.35

Predict = Callable[[np.ndarray], np.ndarray]


def _linear(X: np.ndarray, y: np.ndarray, rng: np.random.Generator) -> Predict:
    centre, mean = X.mean(axis=0), y.mean(axis=0)
    X = (X - centre).astype(float)
    slopes = ridge_slopes(X.T @ X, X.T @ (y - mean), _RIDGE).astype(np.float32)
    return lambda rows: (rows - centre) @ slopes + mean


def _neighbours(X: np.ndarray, y: np.ndarray, rng: np.random.Generator) -> Predict:
    count = min(_NEIGHBOURS, len(X))
    half_norms = (X * X).sum(axis=1) / 2

    def predict(rows: np.ndarray) -> np.ndarray:
        nearest = np.argpartition(half_norms - rows @ X.T, count - 1, axis=1)
        return y[nearest[:, :count]].mean(axis=1)

    return predict


def _kernel(X: np.ndarray, y: np.ndarray, rng: np.random.Generator) -> Predict:
    norms, mean = (X * X).sum(axis=1), y.mean(axis=0)
    # The rows are centred, so this is their total variance.
    width = float(norms.mean()) or 1.0

    def similarities(rows: np.ndarray) -> np.ndarray:
        exponent = rows @ X.T
        exponent *= 2
        exponent -= norms
        exponent -= (rows * rows).sum(axis=1, keepdims=True)
        exponent /= width
        # Below this, float32 turns subnormal and slow.
        return np.exp(np.clip(exponent, -15, 0, out=exponent), out=exponent)

    weights = ridge_slopes(similarities(X).astype(float), y - mean, _KERNEL_RIDGE)
    return lambda rows: similarities(rows) @ weights.astype(np.float32) + mean


def _grow(
    X: np.ndarray, y: np.ndarray, rng: np.random.Generator, **shape: int
) -> Predict:
    tree = DecisionTreeRegressor(random_state=int(rng.integers(2**31)), **shape)
    tree.fit(X, y, check_input=False)
    return lambda rows: tree.predict(rows, check_input=False).reshape(len(rows), -1)


def _tree(X: np.ndarray, y: np.ndarray, rng: np.random.Generator) -> Predict:
    offered = int(np.clip(X.shape[1] // 2, 1, _TREE_FEATURES))
    return _grow(X, y, rng, min_samples_leaf=2, max_features=offered)


def _boosting(X: np.ndarray, y: np.ndarray, rng: np.random.Generator) -> Predict:
    mean, trees = y.mean(axis=0), []
    residuals = y - mean
    for _ in range(_BOOSTING_STEPS):
        tree = _grow(
            X,
            residuals,
            rng,
            min_samples_leaf=min(18, 1 + len(X) // 10),
            max_leaf_nodes=12,
            max_features=min(X.shape[1], 2 * _TREE_FEATURES),
        )
        residuals = residuals - _BOOSTING_RATE * tree(X)
        trees.append(tree)
    return lambda rows: mean + _BOOSTING_RATE * sum(tree(rows) for tree in trees)


@dataclass(frozen=True)
class Pilot:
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

    def predictions(
        self,
        X: np.ndarray,
        y: np.ndarray,
        units: np.ndarray,
        rng: np.random.Generator,
        is_train: np.ndarray | None = None,
    ) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        """Yield rows with what one fit predicts for them, a block at a time.

        Given `is_train`, only those rows are learnt from, and y less its mean. The
        others are dealt into the folds too, so every row is predicted by as many fits.
        """
        for seen, unseen in self.samples(units, rng):
            seen = seen if is_train is None else seen[is_train[seen]]
            if not len(seen):
                yield unseen, np.zeros_like(y[unseen])
                continue
            centre = 0 if is_train is None else y[seen].mean(axis=0)
            predict = self.fit(X[seen], y[seen] - centre, rng)
            for start in range(0, len(unseen), _BLOCK_ROWS):
                block = unseen[start : start + _BLOCK_ROWS]
                yield block, predict(X.take(block, axis=0))


# Fits and rows trade time against noise. They were set on the yardstick's tables.
LINEAR = Pilot(_linear, n_folds=5, fits=(2, 20), training_rows=(10_000, 10_000))
NEIGHBOURS = Pilot(_neighbours, n_folds=5, fits=(2, 20), training_rows=(200, 2000))
FOREST = Pilot(
    _tree, n_folds=3, fits=(9, 60), training_rows=(4000, 4000), is_ensemble=True
)
KERNEL = Pilot(_kernel, n_folds=10, fits=(2, 10), training_rows=(500, 1200))
BOOSTING = Pilot(_boosting, n_folds=6, fits=(2, 6), training_rows=(3000, 3000))
