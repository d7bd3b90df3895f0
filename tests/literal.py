"""The definitions, written out slowly."""

import numpy as np
from scipy.spatial.distance import cdist


def lambda_(train, test):
    k, m = len(train), len(test)
    scatter = sum(
        (side - side.mean(0)).T @ (side - side.mean(0)) for side in (train, test)
    )
    precision = np.linalg.inv(scatter / (k + m - 2))

    def mean_square(rows, centre):
        return np.mean([(row - centre) @ precision @ (row - centre) for row in rows])

    return (mean_square(train, test.mean(0)) + mean_square(test, train.mean(0))) / 2


def ks_by_column(train, test):
    def distance(a, b):
        values = np.unique(np.append(a, b))[:, None]
        return np.abs((a <= values).mean(axis=1) - (b <= values).mean(axis=1)).max()

    return np.array([distance(a, b) for a, b in zip(train.T, test.T, strict=True)])


def distances(points):
    points = points.reshape(len(points), -1)
    points = (points - points.mean(0)) / points.std(0)
    return cdist(points, points)


def _farthest_pair(matrix, free):
    first, second = divmod(matrix[np.ix_(free, free)].argmax(), len(free))
    return [free[first], free[second]]


def _farthest_row(matrix, free, chosen):
    return free[matrix[np.ix_(free, chosen)].min(axis=1).argmax()]


def kennard_stone(matrix, n_train):
    rows = np.arange(len(matrix))
    chosen = _farthest_pair(matrix, rows)
    while len(chosen) < n_train:
        chosen.append(_farthest_row(matrix, np.setdiff1d(rows, chosen), chosen))
    return set(chosen)


def duplex(matrix, n_train):
    rows = np.arange(len(matrix))
    train = _farthest_pair(matrix, rows)
    test = _farthest_pair(matrix, np.setdiff1d(rows, train))
    while len(train) < n_train and len(test) < len(rows) - n_train:
        side = train if len(train) == len(test) else test
        side.append(_farthest_row(matrix, np.setdiff1d(rows, train + test), side))
    return set(train) if len(train) == n_train else set(rows) - set(test)


def energy_distance(matrix, rows):
    return 2 * matrix[rows].mean() - matrix[np.ix_(rows, rows)].mean() - matrix.mean()
