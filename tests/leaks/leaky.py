"""Small tables with a known leak, or with none."""

import numpy as np
import pandas as pd
from sklearn.model_selection import train_test_split

from sklearn_splitdiag import find_leaks


def independent(n=400, seed=0):
    rng = np.random.default_rng(seed)
    X = pd.DataFrame(rng.normal(size=(n, 5)), columns=list("abcde"))
    return X, (X["a"] + X["b"] + rng.normal(size=n)).rename("y")


def imbalanced(n=400, seed=0):
    X, y = independent(n, seed)
    return X, (y > y.quantile(0.8)).astype(int)


def panel(n_entities=80, size=5, noise=0.05, seed=0):
    """Give X, y and the entities, whose traits show in X and whose effect does not."""
    rng = np.random.default_rng(seed)
    ids = rng.permutation(np.repeat(np.arange(n_entities), size))
    traits = rng.normal(size=(n_entities, 5))[ids]
    X = pd.DataFrame(traits + rng.normal(0, noise, traits.shape), columns=list("abcde"))
    X["f"] = rng.normal(size=len(X))
    y = X["f"] + 2 * rng.normal(size=n_entities)[ids] + rng.normal(0, 0.5, len(X))
    return X, y.rename("y"), ids


def series(n=400, seed=0):
    X, y = independent(n, seed)
    drift = np.random.default_rng(seed + 1).normal(size=n).cumsum()
    return X.assign(date=pd.date_range("2020", periods=n)), y + drift / 2


def oversampled(X, y, interpolate=False, seed=0):
    """Fill up the rare class with copies, or with points between near neighbours."""
    rng = np.random.default_rng(seed)
    X, y = np.asarray(X), np.asarray(y)
    rare = X[y == 1]
    own = rng.integers(len(rare), size=len(X) - 2 * len(rare))
    near = np.linalg.norm(rare[:, None] - rare, axis=2).argsort(axis=1)
    other = near[own, rng.integers(1, 6, len(own))]
    step = rng.random((len(own), 1)) * interpolate
    made = rare[own] + step * (rare[other] - rare[own])
    return np.vstack([X, made]), np.r_[y, np.ones(len(made), dtype=int)]


def texts(n=300, seed=0):
    rng = np.random.default_rng(seed)
    words = ["".join(rng.choice(list("abcdefghijklmnop"), 5)) for _ in range(200)]
    return [" ".join(rng.choice(words, 10)) for _ in range(n)]


def split(*arrays):
    return train_test_split(*arrays, test_size=0.2, random_state=0)


def held_out(X, y, ids):
    test = ids % 5 == 0
    return X[~test], X[test], y[~test], y[test]


def search(*sides, **options):
    return find_leaks(*sides, random_state=0, **options)


def causes(leaks):
    return list(zip(leaks.findings["kind"], leaks.findings["column"], strict=True))


def survey(n=3000, seed=0):
    """Give answers so coarse that most rows repeat by nature, and a rare class."""
    rng = np.random.default_rng(seed)
    X = rng.binomial([1, 1, 1, 4, 40], [0.5, 0.2, 0.1, 0.3, 0.5], (n, 5))
    X[:, -1] += rng.geometric(0.15, n)
    return X, (rng.random(n) < 0.15 + 0.05 * X[:, 3]).astype(int)
