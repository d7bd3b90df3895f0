"""How hard each row is to predict, by cheap models that never see that row."""

from collections.abc import Callable
from functools import partial

import numpy as np
from scipy.linalg import solve
from sklearn.tree import DecisionTreeRegressor

from .._simulation.workers import Workers
from .._table.coding import code_columns
from .._table.model import Table
from .._table.reduction import N_COMPONENTS, leading_components
import os

E = lambda k, d: float(os.environ.get(k, d))

_FOLDS = int(E("FOLDS", 10))
_BLOCK_ROWS = 1024

Predict = Callable[[np.ndarray], np.ndarray]


def _linear(X: np.ndarray, y: np.ndarray, rng: np.random.Generator) -> Predict:
    centre, mean = X.mean(axis=0), y.mean(axis=0)
    X = (X - centre).astype(float)
    slopes = solve(
        X.T @ X + E("RIDGE", 1) * np.eye(X.shape[1]), X.T @ (y - mean), assume_a="pos"
    )
    return lambda rows: (rows - centre) @ slopes + mean


def _neighbours(X: np.ndarray, y: np.ndarray, rng: np.random.Generator) -> Predict:
    count = min(int(E("K", 10)), len(X))
    half_norms = (X * X).sum(axis=1) / 2

    def predict(rows: np.ndarray) -> np.ndarray:
        nearest = np.argpartition(half_norms - rows @ X.T, count - 1, axis=1)[:, :count]
        return y[nearest].mean(axis=1)

    return predict


def _trees(X: np.ndarray, y: np.ndarray, rng: np.random.Generator) -> Predict:
    trees = []
    for _ in range(int(E("TREES", 8))):
        tree = DecisionTreeRegressor(
            min_samples_leaf=3,
            max_features=E("MF", 0.5),
            random_state=rng.integers(2**31),
        )
        trees.append(
            tree.fit(
                X,
                y,
                sample_weight=np.bincount(
                    rng.integers(len(X), size=len(X)), minlength=len(X)
                ),
            )
        )
    return lambda rows: np.mean(
        [t.predict(rows, check_input=False) for t in trees], axis=0
    ).reshape(len(rows), -1)


def difficulty(table: Table, units: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    X = code_columns(table.features, table.n_rows).matrix
    y = code_columns(table.targets, table.n_rows).matrix
    if E("STD", 0):
        X = X / X.std(axis=0)
    X = np.ascontiguousarray(X, dtype=np.float32)
    folds = (rng.permutation(units.max() + 1) % _FOLDS)[units]
    pilots = [
        dict(l=_linear, n=_neighbours, t=_trees)[c]
        for c in os.environ.get("PILOTS", "lnt")
    ]
    squared = np.empty((table.n_rows, len(pilots) + 1))
    squared[:, -1] = (y * y).sum(axis=1)
    for fold in np.unique(folds):
        held, seen = np.flatnonzero(folds == fold), np.flatnonzero(folds != fold)
        for i, pilot in enumerate(pilots):
            p = pilot(X[seen], y[seen], rng)(X[held])
            if E("CLIP", 1):
                p = np.clip(p, y.min(axis=0), y.max(axis=0))
            squared[held, i] = ((p - y[held]) ** 2).sum(axis=1)
    return squared
